"""Versions of a result: each step writes a new file beside it, and no file is ever replaced.

So a step can be undone at once, and works on Windows, where an open file cannot be replaced.
"""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..feedback import SILENT, Feedback
from ..formats.driver import Driver, Layer
from ..formats.sidecars import backdrop_path
from ..formats.staging import Staging, writing
from ..methods import Method
from ..model.classes import FormerClass
from ..model.model import Model
from ..pipeline.clustering import MatchSettings, apply_model, cluster
from ..pipeline.run import Outputs, Run
from .class_raster import open_classes
from .group import GroupSettings, group_classes, spans_text
from .rerun import Pairs, follow_fit, follow_saved, matching_classes, replaced_result
from .stored import StoredResult, open_stored
from .subdivide import SubdivideSettings, subdivide_class

# Writes the next version of a result to the run's output.
Change = Callable[[StoredResult, Driver, Run], object]

_VERSION = re.compile(r"_v\d{1,6}$")
# Two fits are compared on a lattice with so many points a side.
_COMPARED_SIDE = 250


def merge(numbers: Collection[int], stored: StoredResult, driver: Driver, run: Run) -> None:
    """Merge classes into the first of them. The others stay in their order."""
    members = sorted(number - 1 for number in numbers)
    rest = [[index] for index in range(len(stored.classes)) if index not in members]
    groups = GroupSettings(groups="; ".join(map(spans_text, sorted([members, *rest]))))
    group_classes(stored.dataset(driver), stored.model, MatchSettings(), groups, run)


def split(number: int, parts: int, stored: StoredResult, driver: Driver, run: Run) -> None:
    """Split a class into so many parts, or with 0, as many as it seems to have."""
    settings = SubdivideSettings(class_number=number, clusters=parts)
    subdivide_class(stored.dataset(driver), stored.model, MatchSettings(), settings, run)


def refit(method: Method, stored: StoredResult, driver: Driver, run: Run) -> None:
    """Cluster the result's data again. Classes that match keep what was typed for them."""
    follow = follow_fit(stored, None, driver, run)
    cluster(stored.dataset(driver), method, stored.transforms(), run, follow)


def copy(stored: StoredResult, driver: Driver, run: Run) -> None:
    """Write the result as it is. What was typed for any that it replaces is kept."""
    follow = follow_saved(replaced_result(run.outputs.paths["output"]), driver)
    apply_model(stored.dataset(driver), stored.model, MatchSettings(), run, follow=follow)


def next_version(path: Path) -> Path:
    """Return the path after the last version of a result: map.tif, map_v2.tif, map_v3.tif."""
    stem = _VERSION.sub("", path.stem)
    # Any file of such a name counts, since a style or polygons may have outlived their map.
    pattern = re.compile(rf"{re.escape(stem)}_v(\d{{1,6}})\.", re.IGNORECASE)
    taken = (pattern.match(file.name) for file in path.parent.iterdir())
    last = max((int(match[1]) for match in taken if match), default=1)
    return path.with_name(f"{stem}_v{last + 1}{path.suffix}")


def write_version(
    change: Change, stored: StoredResult, path: Path, driver: Driver, feedback: Feedback
) -> None:
    """Write the changed result to `path`, with the backdrop that it has now."""
    with Run(Outputs({"output": path}), feedback) as run:
        run.staging.protect([str(stored.path)])
        change(stored, driver, run)
    if backdrop_path(stored.path).is_file():
        with Staging() as staging, writing(backdrop_path(path)):
            shutil.copyfile(backdrop_path(stored.path), staging.reserve(backdrop_path(path)))


def carry_over(source: StoredResult, path: Path, driver: Driver) -> None:
    """Give another version the names, colours and notes of the classes that it shares with this.

    Whatever else was typed in either is kept among that version's former classes.
    """
    target = open_stored(path)
    classes, typed = list(target.classes), list(source.model.interpretation)
    for there, here in _same_classes(target, source, driver).items():
        item = source.classes[here]
        if not item.interpreted:
            typed.append(FormerClass(target.layers, classes[there]))
        named = classes[there].renamed(item.character if item.description else "")
        classes[there] = replace(named, colour=item.colour, note=item.note)
    replace(target, classes=tuple(classes)).remembering(typed).save()


def _same_classes(first: StoredResult, second: StoredResult, driver: Driver) -> Pairs:
    """Return the class of `second` for each of `first` that it has too, both from 0.

    Within one fit those have the same prototypes. Otherwise they match as in a re-run.
    """
    one, other = (m.domains.model if m.domains else m for m in (first.model, second.model))
    if one.prototypes.shape == other.prototypes.shape and np.allclose(
        one.prototypes, other.prototypes, atol=1e-4
    ):
        known = {key: index for index, key in enumerate(_prototype_sets(other))}
        return {at: known[key] for at, key in enumerate(_prototype_sets(one)) if key in known}
    if first.kind != "map":
        return {}
    with (
        driver.session(),
        open_classes(Layer(str(first.path)), driver, SILENT) as here,
        open_classes(Layer(str(second.path)), driver, SILENT) as there,
    ):
        points = here.grid.locate(here.grid.lattice(_COMPARED_SIDE))
        classes = [raster.at(points, here.grid.crs, driver, SILENT) - 1 for raster in (here, there)]
    return matching_classes(*classes)


def _prototype_sets(model: Model) -> list[tuple[int, ...]]:
    return [tuple(model.class_prototypes(at).tolist()) for at in range(len(model.classes))]
