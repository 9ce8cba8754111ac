"""Carrying the numbers, colours, names and notes of an earlier result over to a new run.

Two classes match if each has most of its cells in the other. So no class has two
matches, and a name is never put on a class that is mostly something else.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..arrays import Floats, Integers, group_quantiles
from ..cells import Block, Sample, Source
from ..errors import InputError, ModelError
from ..feedback import SILENT, Aside, Feedback
from ..formats.driver import Driver, Edits, Layer
from ..formats.sidecars import file_identity
from ..methods.domains import draw_domain_cells
from ..model.classes import FormerClass, MapClass, former_classes
from ..model.model import Model
from ..model.predict import Labeller
from ..names import name_key
from ..pipeline.run import Run
from ..prototypes import append_norms, group_members
from ..rasters.stack import RasterStack
from ..threads import workers
from ..wording import listed, percent, quoted
from .stored import StoredResult, open_stored
from .subdivide import unused_colours

# The least share of each of two classes that lies in the other, if they match. At a half, an even
# merger of two rocks would take the name of one.
_MOST = 0.6
# A former class is back if, in every layer, its median is within this many interquartile ranges
# of a new class's. See test_a_name_comes_back_with_its_class.
_SAME_MEDIAN = 0.25
# With more classes than this, as in a SOM, only those that the user interpreted are logged.
_LOGGED_CLASSES = 30

# The earlier class of each new one that has a match. Both count from 0.
Pairs = dict[int, int]


@dataclass(frozen=True)
class Continuation:
    """The `Follow` of a run that continues from an `earlier` result.

    Classes are renumbered and recoloured only in a fresh fit, as a saved model has its own. `also`
    is another result, which the run replaces: what was typed for that is kept as former classes.
    """

    earlier: StoredResult
    driver: Driver
    fresh_fit: bool
    also: StoredResult | None = None

    def __call__(self, model: Model, source: Source, sample: Sample, run: Run) -> Model:
        old, count = self.earlier.model, len(model.classes)
        cells = _classify_some(model, sample, run)
        shared = _SharedCells(cells.classes, self._earlier_classes(cells, source, sample))
        pairs = _same_labels(model, old) if model.supervised else shared.matches()
        aligned = self.fresh_fit and not (
            model.supervised or _is_lattice(model) or _is_lattice(old)
        )

        classes = matched_colours(model.classes, old, pairs) if aligned else list(model.classes)
        for new, earlier in pairs.items():
            match = old.classes[earlier]
            if aligned or model.supervised or match.interpreted:
                classes[new] = (
                    classes[new] if classes[new].interpreted else classes[new].interpreted_as(match)
                )
        typed = [*(self.also.model.interpretation if self.also else ()), *old.interpretation]
        back = _returned(former_classes(old.former, classes), classes, model, cells)
        for new, former in back.items():
            classes[new] = _take_back(classes, new, former.map_class)

        order = _order(pairs, count) if aligned else np.arange(count)
        self._log(shared, pairs, back, np.argsort(order) + 1, run.feedback)
        model = replace(
            model, classes=tuple(classes), former=former_classes([*typed, *model.former], classes)
        )
        return renumbered(model, order)

    def _earlier_classes(self, cells: _Cells, source: Source, sample: Sample) -> Integers:
        """Return each cell's earlier class from 0, or −1 for none.

        A map is read, so that its layers need not be the new run's. Any other result's model
        classifies the cells by the layers that the two runs share.
        """
        earlier, driver, old = self.earlier, self.driver, self.earlier.model
        unknown = np.full(len(cells.classes), -1)
        if earlier.kind != {0: "table", 2: "map", 3: "3D model"}[sample.axes]:
            return unknown
        if isinstance(source, RasterStack):
            from .class_raster import open_classes  # which loads the readers of 3D grids

            with (
                suppress(InputError),
                open_classes(Layer(str(earlier.path)), driver, SILENT) as raster,
            ):
                found = raster.at(cells.locations, source.grid.crs, driver, SILENT)
                return np.where(found <= len(old.classes), found - 1, -1)
            return unknown
        values = np.full((len(old.layers), len(unknown)), np.nan, cells.values.dtype)
        here, there = _shared_layers(sample.names, old.layers)
        values[there] = cells.values[here]
        return _classify_alone(old, values, cells.locations) if here else unknown

    def _log(
        self,
        shared: _SharedCells,
        pairs: Pairs,
        back: dict[int, FormerClass],
        numbers: Integers,
        feedback: Feedback,
    ) -> None:
        """`numbers` are those that the new classes end up with."""
        old, new_of = self.earlier.classes, {earlier: new for new, earlier in pairs.items()}
        feedback.note(
            f'{len(pairs)} of the {len(old)} classes of "{self.earlier.path.name}" match.'
        )
        for index, item in enumerate(old):
            if len(old) > _LOGGED_CLASSES and not item.interpreted:
                continue
            title = f'Class {index + 1}, "{item.character}",'
            if index not in new_of:
                parts = [f"{percent(s)} in class {numbers[new]}" for new, s in shared.parts(index)]
                fate = f": it now lies {listed(parts)}" if parts else ""
                if item.interpreted:
                    feedback.warn(
                        Aside(
                            f"{title} has no match{fate}. What you typed for it is kept with the "
                            "result, and returns if a later run finds the class again."
                        )
                    )
                else:
                    feedback.note(f"{title} has no match{fate}.")
            elif numbers[new_of[index]] != index + 1:
                feedback.note(f"{title} is now class {numbers[new_of[index]]}.")
        if back:
            names = [former.map_class.character for former in back.values()]
            feedback.note(f"Found again from a run before: {quoted(names)}.")
        fresh = sorted(n for new, n in enumerate(numbers.tolist()) if new not in {*pairs, *back})
        if fresh and len(numbers) <= _LOGGED_CLASSES:
            feedback.note(f"New classes: {', '.join(map(str, fresh))}.")


def replaced_result(output: Path | None, edits: Edits | None = None) -> StoredResult | None:
    """Return the result that writing to `output` would replace, if there is one with a model."""
    with suppress(InputError, ModelError):
        if output and (stored := open_stored(output, edits)).saved_model:
            return stored
    return None


def follow_fit(
    given: StoredResult | None, replaced: StoredResult | None, driver: Driver, run: Run
) -> Continuation | None:
    """Return how a fit follows the result that it was `given`, or else the one that it replaces."""
    if given is None:
        return Continuation(replaced, driver, True) if replaced else None
    if replaced and file_identity(replaced.path) == file_identity(given.path):
        return Continuation(given, driver, True)
    run.staging.protect([str(given.path)])
    return Continuation(given, driver, True, replaced)


def follow_saved(replaced: StoredResult | None, driver: Driver) -> Continuation | None:
    """Return how a run with a saved model keeps what was typed for the result that it replaces."""
    typed = replaced and replaced.model.interpretation
    return Continuation(replaced, driver, False) if replaced and typed else None


def matching_classes(new: Integers, earlier: Integers) -> Pairs:
    """Return the classes that match, given two classes for each cell: from 0, or −1 for none."""
    return _SharedCells(new, earlier).matches()


def matched_colours(classes: Sequence[MapClass], old: Model, pairs: Pairs) -> list[MapClass]:
    """Return new classes in the colours of their matches, and the rest in colours not yet used."""
    if not pairs:
        return list(classes)
    spare = iter(unused_colours(old, len(classes)).tolist())
    return [
        replace(item, colour=old.classes[pairs[at]].colour if at in pairs else tuple(next(spare)))
        for at, item in enumerate(classes)
    ]


def renumbered(model: Model, order: Integers) -> Model:
    """Return a fresh fit, which has a prototype for each class, with its classes in that order."""
    if np.array_equal(order, np.arange(len(order))):
        return model
    mixture, context, domains = model.mixture, model.context, model.domains

    def by_class(covariances: Floats) -> Floats:
        return covariances if len(covariances) == 1 else covariances[order]

    return replace(
        model,
        prototypes=model.prototypes[order],
        classes=tuple(model.classes[index] for index in order),
        silhouette=model.silhouette and model.silhouette.renumbered(order),
        mixture=mixture
        and replace(
            mixture, covariances=mixture.covariances[order], weights=mixture.weights[order]
        ),
        context=context
        and replace(context, own=by_class(context.own), smoothed=by_class(context.smoothed)),
        domains=domains and replace(domains, model=renumbered(domains.model, order)),
    )


@dataclass(frozen=True)
class _Cells:
    """Sampled cells: (layers, cells) of values, their locations, and classes from 0 or −1."""

    values: Floats
    locations: Floats
    classes: Integers


class _SharedCells:
    """The cells in each pair of a new and an earlier class. Few pairs of SOM nodes have any."""

    def __init__(self, new: Integers, earlier: Integers) -> None:
        both = (new >= 0) & (earlier >= 0)
        (self._new, self._earlier), self._counts = np.unique(
            np.stack([new[both], earlier[both]]), axis=1, return_counts=True
        )
        self._of_new = self._counts / np.bincount(new[both])[self._new]
        self._of_earlier = self._counts / np.bincount(earlier[both])[self._earlier]

    def matches(self) -> Pairs:
        """Return the pairs that share most of both classes.

        Over half will do for one of the two if a contact has only moved: no third class lies
        mainly in either, as it would after a merger or a split.
        """
        lesser, greater = np.sort([self._of_new, self._of_earlier], axis=0)
        absorbed = np.bincount(self._new, self._of_earlier > 0.5)[self._new]
        parts = np.bincount(self._earlier, self._of_new > 0.5)[self._earlier]
        moved = (lesser > 0.5) & (greater >= _MOST) & (absorbed == 1) & (parts == 1)
        mutual = (lesser >= _MOST) | moved
        return dict(zip(self._new[mutual].tolist(), self._earlier[mutual].tolist(), strict=True))

    def parts(self, earlier: int) -> list[tuple[int, float]]:
        """Return the new classes that have a tenth or more of an earlier one, with their shares."""
        large = np.flatnonzero((self._earlier == earlier) & (self._of_earlier >= 0.1))
        large = large[np.argsort(-self._counts[large], kind="stable")]
        return list(zip(self._new[large].tolist(), self._of_earlier[large].tolist(), strict=True))


def _classify_some(model: Model, sample: Sample, run: Run) -> _Cells:
    """Return cells with the classes that they will have on the map, speckle apart."""
    if not model.domains or sample.axes != 2:
        classes = _classify_alone(model, sample.values, sample.locations)
        return _Cells(sample.values, sample.locations, classes)
    neighbourhood, inner = model.domains.neighbourhood, model.domains.model
    with workers(run.threads) as pool:
        around = draw_domain_cells(sample, model.transforms, neighbourhood, pool, run.feedback)
    winners = inner.winners(append_norms(inner.scaling.apply(around.statistics)))
    return _Cells(around.field_values, around.locations, inner.all_class_of[winners])


def _classify_alone(model: Model, values: Floats, locations: Floats) -> Integers:
    present = np.isfinite(values)
    block = Block(values, present.any(axis=0), not present.all(), lambda: locations, np.nan)
    return Labeller(model, (), SILENT).label(block, Counter()).classes.astype(np.intp) - 1


def _same_labels(model: Model, old: Model) -> Pairs:
    """Supervised classes match by the labels that they were learned from."""
    earlier = {item.description or item.character: index for index, item in enumerate(old.classes)}
    labels = [item.description or item.character for item in model.classes]
    return {new: earlier[label] for new, label in enumerate(labels) if label in earlier}


def _is_lattice(model: Model) -> bool:
    """A SOM's nodes have their numbers and colours from their places in its lattice."""
    return model.on_lattice and not model.revised


def _shared_layers(first: Sequence[str], second: Sequence[str]) -> tuple[list[int], list[int]]:
    """Return the indices in each list of the layers that both have."""
    rows = {name_key(name): row for row, name in enumerate(second)}
    both = [row for row, name in enumerate(first) if name_key(name) in rows]
    return both, [rows[name_key(first[row])] for row in both]


def _returned(
    former: Sequence[FormerClass], classes: Sequence[MapClass], model: Model, cells: _Cells
) -> dict[int, FormerClass]:
    """Return the former classes that are back, by the index of the uninterpreted class each is."""
    if not former:
        return {}
    known = cells.classes >= 0
    groups = group_members(cells.classes[known], len(classes))
    low, median, high = group_quantiles(cells.values[:, known], groups, (0.25, 0.5, 0.75))
    back: dict[int, FormerClass] = {}
    for candidate in reversed(former):  # the latest first
        here, there = _shared_layers(model.layers, candidate.layers)
        if 2 * len(here) <= len(candidate.layers):
            continue
        medians = np.array(candidate.map_class.medians, float)[there, None]
        gaps = np.abs(median[here] - medians) / (high - low)[here].clip(1e-30)
        worst = np.nan_to_num(gaps, nan=np.inf).max(axis=0)
        index = int(worst.argmin())
        if worst[index] <= _SAME_MEDIAN and not classes[index].interpreted:
            back.setdefault(index, candidate)
    return back


def _take_back(classes: Sequence[MapClass], index: int, former: MapClass) -> MapClass:
    """Return a class as it was interpreted before, in its old colour unless that is now taken."""
    taken = any(item.colour == former.colour for item in classes)
    return classes[index].interpreted_as(
        replace(former, colour=classes[index].colour) if taken else former
    )


def _order(pairs: Pairs, count: int) -> Integers:
    """Return the new class that gets each number. A match keeps its own, if there are so many."""
    at = {earlier: new for new, earlier in pairs.items() if earlier < count}
    rest = iter(sorted(set(range(count)) - set(at.values())))
    return np.array([at[place] if place in at else next(rest) for place in range(count)])
