"""The verbs that revise the classes of a model, and map the result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..core.errors import SettingError
from ..core.interpret.group import GroupSettings, group_classes
from ..core.interpret.rerun import follow_saved, replaced_result
from ..core.interpret.subdivide import SubdivideSettings, subdivide_class
from ..core.model.model import Model
from ..core.pipeline.clustering import MatchSettings
from ..core.settings import Settings
from . import all_kinds
from .common import Argument, File, Keywords, new_run, read_driver, read_outputs, read_path
from .kinds import Kind, read_dataset, read_saved
from .rasters import KIND, Rasters
from .result import Result, as_result
from .signatures import verb
from .stored import read_result

OUTPUT_MODEL = Argument("output_model", "Where to save the new model.")
_OPTIONS = (*KIND.options_for("apply"), OUTPUT_MODEL)


@verb(GroupSettings, *_OPTIONS)
def group(
    layers: Rasters | None = None, model: Model | File | None = None, **options: Any
) -> Result:
    """Merge a result's classes or nodes into groups. It may be a map, a 3D model or a table.

    Give the `result`, or else `layers` and `model` as in `apply`. List the groups, as in
    `groups="1-4, 13-16: fluid"`, or give their number as `clusters`.
    """
    return revise_classes(KIND, group_classes, GroupSettings, layers, model, options)


@verb(SubdivideSettings, *_OPTIONS)
def subdivide(
    layers: Rasters | None = None, model: Model | File | None = None, **options: Any
) -> Result:
    """Split the class `class_number` of a map, a 3D model or a table into `clusters` classes.

    Give the `result`, or else `layers` and `model` as in `apply`. The other classes stay as they
    are.
    """
    return revise_classes(KIND, subdivide_class, SubdivideSettings, layers, model, options)


def revise_classes(
    kind: Kind,
    revise: Callable[..., Any],
    settings_class: type[Settings],
    layers: Any,
    model: Model | File | None,
    options: Keywords,
) -> Result:
    """Change the classes of a result, or of a model on data of that kind, and map them."""
    stored = read_result(options)
    if stored and kind is KIND and stored.kind != "map":
        kind = next(other for other in all_kinds() if other.dataset.result_kind == stored.kind)
    outputs = kind.dataset.output_names(None)
    for name in KIND.dataset.output_names(None):
        if stored and options.get(name) and name not in outputs:
            raise SettingError(f"A {stored.kind} has no output {name}. Leave it out.")
    settings, matching = settings_class.from_mapping(options), MatchSettings.from_mapping(options)
    dataset = read_dataset(kind, layers, stored, options)
    follow = follow_saved(replaced_result(read_path(options, "output")), read_driver(options))
    with new_run(options, read_outputs(options, outputs, model="output_model")) as run:
        result = revise(dataset, read_saved(model, stored, run), matching, settings, run, follow)
    return as_result(result, layers, dataset, options)
