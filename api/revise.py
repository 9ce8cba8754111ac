"""The verbs that revise the classes of a model, and map the result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..core.interpret.group import GroupSettings, group_classes
from ..core.interpret.subdivide import SubdivideSettings, subdivide_class
from ..core.model.model import Model
from ..core.pipeline.clustering import MatchSettings
from ..core.settings import Settings
from .common import Argument, File, Keywords, new_run, read_outputs
from .kinds import model_or_path
from .rasters import KIND, Rasters
from .result import Result, as_result
from .signatures import verb

_OPTIONS = (*KIND.options_for("apply"), Argument("output_model", "Where to save the new model."))


@verb(GroupSettings, *_OPTIONS)
def group(layers: Rasters, model: Model | File, **options: Any) -> Result:
    """Merge a model's classes or nodes into groups, and map the groups over the rasters.

    `layers` and `model` are as in `apply`. List the groups, as in `groups="1-4, 13-16: fluid"`, or
    give their number as `clusters`.
    """
    return _revise_model(group_classes, GroupSettings, layers, model, options)


@verb(SubdivideSettings, *_OPTIONS)
def subdivide(layers: Rasters, model: Model | File, **options: Any) -> Result:
    """Split the class `class_number` of a model into `clusters` classes, and map the result.

    `layers` and `model` are as in `apply`. The other classes stay as they are.
    """
    return _revise_model(subdivide_class, SubdivideSettings, layers, model, options)


def _revise_model(
    revise: Callable[..., Any],
    settings_class: type[Settings],
    layers: Rasters,
    model: Model | File,
    options: Keywords,
) -> Result:
    outputs = KIND.dataset.output_names(None)
    settings, matching = settings_class.from_mapping(options), MatchSettings.from_mapping(options)
    dataset = KIND.read(layers, options)
    with new_run(options, read_outputs(options, outputs, model="output_model")) as run:
        result = revise(dataset, model_or_path(model), matching, settings, run)
    return as_result(result, layers, dataset, options)
