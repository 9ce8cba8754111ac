"""Refitting a model's classes with spatial context, by expectation-maximisation on patches."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..cells import Sample, grow_box
from ..feedback import Feedback
from ..model.classes import class_order
from ..model.mixture import Mixture, shrink_covariances, whitening
from ..model.model import Model
from ..model.predict import label_sample, scaled_features
from ..model.silhouette import fit_silhouette, mean_silhouette
from ..model.spatial import (
    Smoothing,
    SpatialContext,
    fit_smoothing,
    gaussian_costs,
    longest_reach,
    posterior,
)
from ..prototypes import append_norms, argmin_rows, nearest
from ..threads import Workers
from .centres import distinct_cells, ranked_starts, ward_groups

# Steps of expectation-maximisation from each start
_EM_STEPS = 5
# How many classes too many each fresh start begins with
_SURPLUS = (4, 2, 8, 0)
_REPLICATES = 10
_START_CELLS = 6000
_SILHOUETTE_CELLS = 30_000
_MEAN_CELLS = 1500
# By how much a mixture's own classes must lower the loss
_LEAST_GAIN = 0.2

_QUICK_UPDATES = 2
# What a contact between two cells costs, in −2 log likelihood, when solutions are compared
_CONTACT = 8
_RIDGE = 1e-4
# A class of a mixture has its own shape once it has well over this many cells for each feature.
_POOLED = 10

# A patch's side in cells, by the number of axes
_SIDES = {2: 24, 3: 10}
# The most cells, and cells × classes or layers, in the patches
_MOST_CELLS = 100_000
_MOST_VALUES = 3_000_000


@dataclass(frozen=True)
class RefitSettings:
    """The strength of context, the classes' kind of covariance, and the silhouette's metric.

    Layers that the user `weighted` make the classes round, as a fitted shape would undo that.
    """

    strength: float
    covariance: str
    metric: str
    seed: int
    weighted: bool = False


def add_spatial_context(
    model: Model, sample: Sample, settings: RefitSettings, workers: Workers, feedback: Feedback
) -> tuple[Model, float]:
    """Return the model, fitted again with each cell's neighbours, and its mean silhouette.

    If some class is only speckle, the classes stay as they were, and the silhouette is given as 1.
    """
    count, axes, strength = len(model.prototypes), sample.axes, settings.strength
    sampled, centres = (
        np.nan_to_num(label_sample(sample, model, feedback).features),
        model.prototypes,
    )
    if model.mixture and distinct_cells(sampled, count) >= count:
        # K-means is the surer way to a rare unit, which a stretched class can swallow.
        quiet = feedback.stage(0, 0)
        centres = ranked_starts(sampled, count, _REPLICATES, settings.seed, workers, quiet)[0]
    alone = nearest(centres, append_norms(sampled))
    margin = longest_reach(axes, strength)
    patches = draw_patches(sample, alone, model, margin, workers, feedback.stage(0, 0.4))
    shared = "round" if settings.weighted else "tied"
    weights = patches.cores(patches.weights)
    shapes = shared if settings.covariance == "tied" else settings.covariance
    unsmoothed = patches.cores(patches.features)
    raw = PatchCells(unsmoothed, weights, shapes, strength)
    first = model.winners(raw.augmented)
    smoothing = fit_smoothing(unsmoothed, raw.present, first.reshape(weights.shape), strength)
    features = patches.cores(smoothing.apply(patches.features, patches.present))
    smoothed = PatchCells(features, weights, shapes, strength)

    tied = smoothed if shapes == shared else PatchCells(features, weights, shared, strength)
    start = nearest(centres, raw.augmented)
    best = _best_fit(
        tied, start, count, smoothing, settings.seed, workers, feedback.stage(0.4, 0.9)
    )
    if smoothed is not tied:
        # For the same reason, a mixture's own classes must be clearly better than these.
        best, rival = (
            smoothed.run_em(solution, _EM_STEPS, feedback)
            for solution in (
                smoothed.estimate(best.posteriors),
                smoothed.from_classes(first, count),
            )
        )
        best = rival if smoothed.loss(rival) < smoothed.loss(best) - _LEAST_GAIN else best
    context = SpatialContext(
        strength, smoothing, raw.estimate(best.posteriors, best.means).covariances, best.covariances
    )
    classes = argmin_rows(
        -raw.posteriors(context.costs(best.means, raw.augmented, smoothed.augmented))
    )
    random = np.random.default_rng(settings.seed)
    drawn = _draw_weighted(raw.weights, _SILHOUETTE_CELLS, random)
    # A strong body has its class already. A further class of clipped cells has gathered spikes.
    clipped = patches.cores(patches.clipped).ravel()[drawn]
    before, after = (_count_clipped_classes(each[drawn], clipped) for each in (first, classes))
    if len(np.unique(classes[drawn])) < count or after > before:
        feedback.warn(
            "With their neighbours, some classes keep hardly any cells: they were only speckle. "
            "Ask for fewer classes, or for less spatial context."
        )
        kept = raw.estimate(raw.from_classes(first, count).posteriors, model.prototypes).covariances
        return replace(model, context=SpatialContext(strength, smoothing, kept, kept)), 1.0
    note = "Spatial context: each cell is weighed with those that touch it."
    if smoothing.rounds.any():
        note += (
            f" Correlated noise is averaged over up to {smoothing.reach(axes)} cells each way, "
            "short of any contact."
        )
    feedback.note(note)
    values = patches.cores(patches.values).reshape(len(patches.values), -1).take(drawn, axis=1)
    order = class_order(values, classes[drawn], model.scaling)
    classes = np.argsort(order)[classes[drawn]]
    if len(context.own) > 1:
        context = replace(context, own=context.own[order], smoothed=context.smoothed[order])
    features = smoothed.features.take(drawn, axis=1)
    model = replace(
        model,
        prototypes=best.means[order],
        mixture=model.mixture
        and Mixture(
            np.resize(context.own, (count, *context.own.shape[1:])),
            best.sizes[order] / best.sizes.sum(),
        ),
        silhouette=fit_silhouette(
            features, classes, sample.population, settings.metric, workers, feedback.stage(0.9, 1)
        ),
        context=context,
    )
    values = np.where(np.isfinite(values), values, model.scaling.centre[:, None])
    model = model.with_usual_distances(raw.augmented.take(drawn, axis=1), classes, values)
    return model, mean_silhouette(features[:, :_MEAN_CELLS], classes[:_MEAN_CELLS])


def _count_clipped_classes(classes: Integers, clipped: Mask) -> int:
    """Return how many classes hold mostly cells that are `clipped`."""
    return int((2 * np.bincount(classes, clipped) > np.bincount(classes)).sum())


def _best_fit(
    cells: PatchCells,
    first: Integers,
    count: int,
    smoothing: Smoothing,
    seed: int,
    workers: Workers,
    feedback: Feedback,
) -> SpatialFit:
    """Fit from the method's classes and from fresh starts, and return the best."""
    drawn = _draw_weighted(cells.weights, _START_CELLS, np.random.default_rng(seed))
    quiet = feedback.quiet()

    def fresh(number: int) -> Integers | None:
        coherent = smoothing.coherent(cells.features, drawn)
        if distinct_cells(coherent[:, drawn], number) < number:
            return None
        centres = ranked_starts(coherent[:, drawn], number, _REPLICATES, seed, workers, quiet)[0]
        return nearest(centres, append_norms(coherent))

    def solve(classes: Integers) -> SpatialFit:
        number = max(int(classes.max()) + 1, count)
        solution = cells.from_classes(classes, number)
        if number > count:  # too many classes, merged, find a small unit that others would miss
            solution = cells.run_em(solution, 2, feedback)
            scores = solution.means @ whitening(solution.covariances.mean(axis=0)).T
            groups = ward_groups(scores, solution.sizes, count, feedback)
            merged = (groups == np.arange(count)[:, None]).astype(np.float32) @ solution.posteriors
            solution = cells.estimate(merged)
        return cells.run_em(solution, _EM_STEPS, feedback)

    starts = [start for more in _SURPLUS if (start := fresh(count + more)) is not None]
    return min(workers.map(solve, [first, *starts], feedback), key=cells.loss)


def _draw_weighted(weights: Floats, most: int, random: np.random.Generator) -> Integers:
    """Return cells in random order, in proportion to their weights."""
    ends = np.cumsum(weights, dtype=np.float64)
    count = min(most, int(np.count_nonzero(weights)))
    return random.permutation(ends.searchsorted((np.arange(count) + 0.5) * ends[-1] / count))


@dataclass(frozen=True)
class SpatialFit:
    """`posteriors` is (classes, cells), and the moments are those that it gives."""

    posteriors: Floats
    means: Floats
    covariances: Floats
    sizes: Floats


class PatchCells:
    """Features of the patches' cores. `shapes` is the kind of covariance, as in `Gmm`, or "round"
    for one that all classes share and that is the same in every direction."""

    def __init__(self, features: Floats, weights: Floats, shapes: str, strength: float) -> None:
        self.present: Mask = weights > 0
        self.weights = (weights / weights[self.present].mean()).ravel().astype(np.float32)
        self.features = features.reshape(len(features), -1)
        self.augmented = append_norms(self.features)
        self._shapes, self._strength = shapes, strength
        self._weighted = (self.features * self.weights).astype(np.float64)
        self._squares = self._weighted @ self.features.T
        # Keeps a class of identical cells from being infinitely narrow.
        self._ridge = _RIDGE * self._squares / self.weights.sum()

    def estimate(self, posteriors: Floats, means: Floats | None = None) -> SpatialFit:
        """Return the moments that (classes, cells) of posteriors give: the M step.

        Covariances are about `means`, or else about the classes' centroids.
        """
        sizes = (posteriors @ self.weights).astype(np.float64) + 1e-9
        centroids = posteriors @ self._weighted.T / sizes[:, None]
        means = centroids if means is None else means
        offsets = np.einsum("kf,kg->kfg", centroids - means, centroids - means)
        offsets -= np.einsum("kf,kg->kfg", centroids, centroids)
        pooled = (self._squares + np.tensordot(sizes, offsets, 1)) / sizes.sum() + self._ridge
        if self._shapes == "round":
            pooled = np.linalg.eigvalsh(pooled)[-1] * np.eye(len(pooled))
        if self._shapes in ("tied", "round"):
            return SpatialFit(posteriors, means, pooled[None], sizes)
        prior, counts = _POOLED * len(self.features), sizes[:, None, None]
        squares = np.array([(self._weighted * row) @ self.features.T for row in posteriors])
        scatters = squares + counts * offsets
        shapes = shrink_covariances(scatters, counts, prior * pooled, prior) + self._ridge
        if self._shapes != "full":
            variances = np.einsum("kff->kf", shapes)
            if self._shapes == "spherical":
                used = variances > 0
                variances = used * (variances.sum(axis=1) / used.sum(axis=1))[:, None]
            shapes = variances[:, :, None] * np.eye(len(pooled))
        return SpatialFit(posteriors, means, shapes, sizes)

    def from_classes(self, classes: Integers, count: int) -> SpatialFit:
        """Return the moments of hard classes, counted from 0."""
        return self.estimate((classes == np.arange(count)[:, None]).astype(np.float32))

    def run_em(self, solution: SpatialFit, steps: int, feedback: Feedback) -> SpatialFit:
        """Return a solution after so many steps of expectation-maximisation."""
        for _ in range(steps):
            feedback.check()
            costs = gaussian_costs(solution.means, solution.covariances, self.augmented)
            solution = self.estimate(self.posteriors(costs, _QUICK_UPDATES))
        return solution

    def posteriors(self, costs: Floats, updates: int = 0) -> Floats:
        """Return (classes, cells) of probabilities from costs and neighbours: the E step."""
        shaped = costs.reshape(-1, *self.present.shape)
        return posterior(shaped, self.present, self._strength, updates).reshape(costs.shape)

    def loss(self, solution: SpatialFit) -> float:
        """Return the classes' log width plus the cost of contacts, or infinity if one is empty."""
        classes = argmin_rows(-solution.posteriors).reshape(self.present.shape)
        if len(np.unique(classes[self.present])) < len(solution.means):
            return np.inf
        onto = whitening(self._squares)
        widths = np.linalg.slogdet(onto @ solution.covariances @ onto.T)[1]
        contacts = pairs = 0
        for axis in range(classes.ndim):
            along, there = np.moveaxis(classes, axis, 0), np.moveaxis(self.present, axis, 0)
            both = there[1:] & there[:-1]
            contacts += int((both & (along[1:] != along[:-1])).sum())
            pairs += int(both.sum())
        width = np.average(widths, weights=solution.sizes if len(widths) > 1 else None)
        return float(width + _CONTACT * contacts / max(pairs, 1))


@dataclass(frozen=True)
class PatchMosaic:
    """Transformed `values` and `features` are (rows, *shape), with margins.

    `weights` has the shape, and is 0 in the margins and wherever no cell is `present`.
    A cell is `clipped` if one of its values lay beyond the limits for spikes.
    """

    values: Floats
    features: Floats
    present: Mask
    clipped: Mask
    weights: Floats
    side: int
    margin: int

    def cores(self, array: np.ndarray) -> np.ndarray:
        """Return an array that ends in the patches' shape, without their margins."""
        axes, width = self.present.ndim, self.side + 2 * self.margin + 1
        lead = array.shape[:-axes]
        apart = array.reshape(*lead, -1, width, *array.shape[1 - axes :])
        core = slice(self.margin, self.margin + self.side)
        # The line after each core keeps it from the next, as its weight is 0.
        box: tuple[Any, ...] = (..., slice(core.start, core.stop + 1), *[core] * (axes - 1))
        kept = apart[box]
        return kept.reshape(*lead, -1, *kept.shape[1 - axes :])


def draw_patches(
    sample: Sample,
    classes: Integers,
    model: Model,
    margin: int,
    workers: Workers,
    feedback: Feedback,
) -> PatchMosaic:
    """Return the squares of a fixed lattice that hold the first sampled cells, and each class's
    first."""
    axes = sample.axes
    side = _SIDES[axes]
    cells = min(_MOST_CELLS, _MOST_VALUES // max(len(model.classes), len(model.layers)))
    squares, first = np.unique(sample.cells // side, axis=1, return_index=True)
    count = cells // side**axes
    whole = len(first) <= count
    if not whole:
        chosen = np.append(np.sort(first)[:count], np.unique(classes, return_index=True)[1])
        squares = np.unique(sample.cells[:, chosen] // side, axis=1)

    def read(square: Integers) -> list[np.ndarray]:
        box = tuple(slice(at * side, (at + 1) * side) for at in square.tolist())
        block = sample.read(grow_box(box, margin))
        weights, core = np.zeros(block.mask.shape), (slice(margin, margin + side),) * axes
        weights[core] = (np.nan_to_num(block.sizes, nan=1) * block.mask)[core]
        if not whole:  # the patch was drawn in proportion to its size already
            weights /= weights[weights > 0].mean()
        values = model.transforms.apply(
            block.values.reshape(len(block.values), -1), block.locations
        )
        line = [(0, 0), (0, 1), *[(0, 0)] * (axes - 1)]
        parts = values.reshape(-1, *block.mask.shape), block.mask[None], weights[None]
        return [np.pad(part, line) for part in parts]

    parts = zip(*workers.map(read, list(squares.T), feedback), strict=True)
    values, present, weights = (np.concatenate(arrays, axis=1) for arrays in parts)
    flat = np.where(present, values, np.nan).reshape(len(values), -1)
    features = scaled_features(model, flat).reshape(values.shape)
    present = present[0] & np.isfinite(flat).any(axis=0).reshape(present.shape[1:])
    values = model.transforms.clip_spikes(flat).reshape(values.shape)
    clipped = (np.abs(values - flat.reshape(values.shape)) > 0).any(axis=0)
    return PatchMosaic(values, features, present, clipped, weights[0] * present, side, margin)
