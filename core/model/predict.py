"""Applying a model to blocks of cells, and to a sample."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..cells import Block, Box, Labels, Sample
from ..features.missing import missing_patterns
from ..feedback import Feedback
from ..prototypes import append_norms, argmin_rows, chunks
from ..threads import one_core
from .characters import confidence, min_by_class
from .mixture import entropy, margin, probabilities
from .model import Model
from .spatial import SpatialContext, neighbourhood_sum, posterior

# Features past this would overflow float32 when squared.
_LARGEST = 1e12


_Known = tuple[Floats, Floats] | None
_Marginal = Callable[[tuple[bool, ...]], Model]

# Classes × cells that are worked on at once. A strip is also at least this many halos wide.
_STRIP_VALUES = 1_200_000
_STRIP_HALOS = 4


@dataclass(frozen=True)
class _Cells:
    """Results in a flat run. `classes` counts from 1, and 0 is none. `probabilities` is
    (classes, cells), with no rows unless it is wanted. LVQ's confidence is its `margin`."""

    classes: Any
    characters: Any
    probabilities: Floats
    silhouette: Floats
    distance: Floats
    margin: Floats
    entropy: Floats


@dataclass(frozen=True)
class SpatialPosterior:
    """What spatial context has found of every cell in a block: its `lifted` smoothed features and
    its (prototypes, cells) of `beliefs`. `even` evens out a measure in the block's shape."""

    lifted: Floats
    beliefs: Floats
    even: Callable[[Floats], Floats]


class Labeller:
    """Gives classes and opacity, and on request the silhouette and the distance, and a mixture's
    probabilities and entropy. A mixture's margin comes with its silhouette. An LVQ model always
    gives confidence and characters."""

    def __init__(
        self,
        model: Model,
        silhouette: bool,
        distance: bool,
        feedback: Feedback,
        probabilities: bool = False,
        entropy: bool = False,
    ) -> None:
        self._bands = len(model.classes) if probabilities and model.mixture else 0
        self._entropy = entropy and model.mixture is not None
        self.model = model
        self._silhouette = silhouette and model.silhouette is not None
        self._distance = distance
        self._feedback = feedback
        self.marginal = lru_cache(256)(lambda present: model.marginal(np.array(present)))

    def groups(self, values: Floats) -> Iterator[tuple[Model, Integers]]:
        return _groups(self.model, values, self.marginal)

    def label(
        self, block: Block, floored: Counter[int], informed: SpatialPosterior | None = None
    ) -> Labels:
        """`floored` counts, by row, the cells that a logarithm could not take."""
        model, whole = self.model, bool(block.mask.all())

        def chosen(values: Floats) -> Floats:
            values = values.reshape(len(values), -1)
            return values if whole else values.compress(block.mask.ravel(), axis=1)

        def spread(results: Any, missing: float) -> Any:
            shape = results.shape[:-1] + block.mask.shape
            if whole:
                return results.reshape(shape)
            full = np.full(shape, missing, results.dtype)
            full[(slice(None),) * (results.ndim - 1) + (block.mask,)] = results
            return full

        values = model.transforms.apply(
            chosen(block.values), lambda: chosen(block.locations()), floored
        )
        known = (chosen(informed.lifted), chosen(informed.beliefs)) if informed else None
        cells = (
            self._with_gaps(values, known) if block.gaps else self._complete(model, values, known)
        )
        classes = spread(cells.classes, 0)
        sureness = spread(cells.margin, np.nan) if model.characters else None
        if sureness is not None:
            opacity = model.fade.opacity(np.nan_to_num(sureness))
        elif not model.silhouette:
            opacity = np.full(classes.shape, 255, np.uint8)
        else:
            certainty = spread(cells.margin if model.mixture else cells.silhouette, 0)
            certainty = np.nan_to_num(certainty) if block.gaps else certainty
            opacity = model.fade.opacity(informed.even(certainty) if informed else certainty)
        if block.gaps or not whole:
            opacity *= classes > 0
        return Labels(
            classes,
            opacity,
            spread(cells.silhouette, np.nan) if self._silhouette else None,
            spread(cells.distance, np.nan) if self._distance else None,
            spread(cells.margin, np.nan) if self._silhouette and model.mixture else None,
            spread(cells.probabilities, np.nan) if self._bands else None,
            spread(cells.entropy, np.nan) if self._entropy else None,
            sureness,
            spread(cells.characters, 0) if model.characters else None,
        )

    def _cells(self, blank: Floats) -> _Cells:
        model, count = self.model, blank.shape[1]
        codes = np.zeros(count, model.characters.code_type if model.characters else np.uint8)
        return _Cells(np.zeros(count, model.class_type), codes, blank[4:], *blank[:4])

    def _with_gaps(self, values: Floats, known: _Known) -> _Cells:
        count = values.shape[1]
        blank = np.full((4 + self._bands, count), np.nan, np.float32)
        cells = self._cells(blank)
        for model, which in self.groups(values):
            theirs = known and (known[0][:, which], known[1][:, which])
            found = self._complete(model, _centred_gaps(model, values[:, which]), theirs)
            for name, results in vars(found).items():
                getattr(cells, name)[..., which] = results
        return cells

    def _complete(self, model: Model, values: Floats, known: _Known) -> _Cells:
        count = values.shape[1]
        blank = np.empty((4 + self._bands, count), np.float32)
        cells = self._cells(blank)
        parts = model.silhouette.weights.size if model.silhouette else 0
        # With prototypes in order of class, a tie among classes falls as it does among prototypes.
        in_order = not model.splits and bool((model.class_of[:-1] <= model.class_of[1:]).all())
        for run in chunks(count, max(len(model.all_prototypes), parts, len(values))):
            self._feedback.check()
            if known:
                lifted, table = known[0][:, run], -2 * np.log(known[1][:, run].clip(1e-30))
            else:
                lifted = _lifted(model, model.transforms.tame(values[:, run]))
                table = model.costs(lifted)
            if model.characters:
                squared = min_by_class(table, model.class_of, len(model.classes))
                used = int(model.scaling.matrix.any(axis=0).sum())
                cells.margin[run] = confidence(squared)
                cells.characters[run] = model.characters.codes(squared, used) if used else 1
            if model.characters and in_order and not self._distance:
                own = argmin_rows(squared)
            else:
                winners = model.winners(lifted, table)
                own = model.all_class_of.take(winners)
            cells.classes[run] = own
            if model.mixture:
                self._weigh(model.class_costs(lifted, table), own, cells, run)
            if model.silhouette and (self._silhouette or not model.mixture):
                cells.silhouette[run] = model.silhouette.of(lifted, own)
            if self._distance:
                if model.transforms.spike_limits or known:
                    lifted = _lifted(model, values[:, run])
                cells.distance[run] = model.distances(lifted, winners, values[:, run])
        np.add(cells.classes, 1, out=cells.classes)
        return cells

    def _weigh(self, table: Floats, own: Integers, cells: _Cells, run: slice) -> None:
        """Fill in all that follows from (classes, cells) of −2 log probability."""
        shares = probabilities(table)
        cells.margin[run] = margin(shares, own)
        if self._bands:
            cells.probabilities[:, run] = shares
        if self._entropy:
            cells.entropy[run] = entropy(shares)


def features_of(model: Model, values: Floats, marginal: _Marginal | None = None) -> Floats:
    """From transformed values, which may have gaps. A cell with no value at all gets zeros."""
    values = model.transforms.tame(values)
    present = np.isfinite(values)
    features = _lifted(model, values if present.all() else _centred_gaps(model, values))[:-2]
    some = np.flatnonzero(present.any(axis=0) & ~present.all(axis=0))
    marginal = marginal or (lambda rows: model.marginal(np.array(rows)))
    for each, which in _groups(model, values[:, some], marginal):
        cells = some[which]
        features[:, cells] = _lifted(each, _centred_gaps(model, values[:, cells]))[:-2]
    return features


def _groups(model: Model, values: Floats, marginal: _Marginal) -> Iterator[tuple[Model, Integers]]:
    """The cells that have the same rows, and the model for them."""
    for present, which in missing_patterns(values):
        if present.any():
            yield model if present.all() else marginal(tuple(present)), which


def _centred_gaps(model: Model, values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, model.scaling.centre[:, None].astype(values.dtype))


def _lifted(model: Model, values: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        lifted = append_norms(model.scaling.apply(values))
        if lifted[-2].max() < _LARGEST**2:
            return lifted
    return append_norms(np.nan_to_num(lifted[:-2], nan=_LARGEST).clip(-_LARGEST, _LARGEST))


def label_with_halo(labeller: Labeller, context: SpatialContext, block: Block) -> Labels:
    """Labels for the block without its halo. They do not depend on where the block ends."""
    shape, halo = block.mask.shape, context.reach(block.mask.ndim)
    rows = max(len(labeller.model.prototypes), len(block.values))
    width = max(_STRIP_VALUES // (rows * block.mask[..., 0].size), _STRIP_HALOS * halo)
    inner = shape[-1] - 2 * halo
    edges = np.linspace(0, inner, -(-inner // width) + 1).astype(int).tolist()
    strips = [
        _label(labeller, context, block.part((..., slice(start, stop + 2 * halo))))
        for start, stop in pairwise(edges)
    ]
    core = (..., *[slice(halo, -halo)] * len(shape))
    joined = {
        name: np.concatenate([getattr(strip, name)[core] for strip in strips], axis=-1)
        for name, values in vars(strips[0]).items()
        if values is not None
    }
    return Labels(**joined)


def _label(labeller: Labeller, context: SpatialContext, block: Block) -> Labels:
    if not block.mask.any():
        return labeller.label(block, Counter())
    model, shape = labeller.model, block.mask.shape
    values = model.transforms.apply(block.values.reshape(len(block.values), -1), block.locations)
    if not block.mask.all():
        values = np.where(block.mask.ravel(), values, np.nan)
    present = np.isfinite(values).any(axis=0).reshape(shape) if block.gaps else block.mask
    features = features_of(model, values, labeller.marginal)
    smoothed = context.smoothing.apply(features.reshape(-1, *shape), present)
    own, wide = append_norms(features), append_norms(smoothed.reshape(features.shape))
    costs = context.costs(model.prototypes, own, wide)
    for each, cells in labeller.groups(values) if block.gaps else ():
        if each.context and each is not model:
            costs[:, cells] = each.context.costs(each.prototypes, own[:, cells], wide[:, cells])
    beliefs = posterior(costs.reshape(-1, *shape), present, context.strength)
    informed = SpatialPosterior(
        wide, beliefs.reshape(costs.shape), lambda sure: _evened(sure, present)
    )
    return labeller.label(replace(block, mask=present), Counter(), informed)


def _evened(certainty: Floats, present: Mask) -> Floats:
    """The mean over each cell and those that touch it, or speckle would come back as opacity."""
    sums, counts = neighbourhood_sum(np.array([np.nan_to_num(certainty), present], np.float32))
    return sums / np.maximum(counts, 1)


@dataclass(frozen=True)
class LabelledSample:
    """Sampled cells in random order, so that any leading part is a sample too.

    `values` is (layers, cells) in field units. `transformed` is (features, cells) after the
    transforms and before scaling, and `features` after both; `names` names their rows. All three
    are NaN where a layer is missing. `classes` counts from 1. A SOM has no `silhouette`, and
    only a mixture has a `margin`. LVQ has `confidence` and `characters`, and no silhouette.
    """

    names: tuple[str, ...]
    values: Floats
    transformed: Floats
    features: Floats
    classes: Integers
    silhouette: Floats | None
    distance: Floats
    margin: Floats | None = None
    confidence: Floats | None = None
    characters: Integers | None = None


class SampleRecorder:
    """Gathers the sampled cells' labels from the blocks of a map, where neighbours had a say."""

    def __init__(self, sample: Sample) -> None:
        self._cells = sample.cells
        self.found: dict[str, Any] = {}

    def record(self, box: Box, labels: Labels) -> None:
        starts, stops = np.array([(run.start, run.stop) for run in box]).T[:, :, None]
        inside = np.flatnonzero(((self._cells >= starts) & (self._cells < stops)).all(axis=0))
        for name in ("classes", "silhouette", "margin"):
            if (values := getattr(labels, name)) is not None:
                found = self.found.setdefault(name, np.zeros(self._cells.shape[1], values.dtype))
                found[inside] = values[tuple(self._cells[:, inside] - starts)]


@one_core()
def label_sample(
    sample: Sample, model: Model, feedback: Feedback, on_map: Mapping[str, Any] | None = None
) -> LabelledSample:
    """Each cell is labelled alone, unless its labels are given as `SampleRecorder` found them."""
    gaps = not np.isfinite(sample.values).all()
    everywhere = np.ones(sample.values.shape[1], bool)
    block = Block(sample.values, everywhere, gaps, lambda: sample.locations, np.nan)
    labels = Labeller(model, True, True, feedback).label(block, Counter())
    labels = replace(labels, **on_map or {})
    kept = labels.classes > 0

    def classified(cells: Any) -> Any:
        return cells if cells is None or kept.all() else cells.compress(kept, axis=-1)

    transformed = model.transforms.tame(model.transforms.apply(sample.values, block.locations))
    return LabelledSample(
        model.transforms.row_names(model.layers),
        classified(sample.values),
        classified(transformed),
        model.scaling.apply(classified(transformed)),
        classified(labels.classes),
        classified(labels.silhouette),
        classified(labels.distance),
        classified(labels.margin),
        classified(labels.confidence),
        classified(labels.characters),
    )
