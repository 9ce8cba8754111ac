"""Refitting a model's classes with their neighbours, by expectation-maximisation on patches."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..errors import SettingError
from ..examination import examine
from ..features.training import Training
from ..feedback import Feedback
from ..methods.kmeans import ranked_starts
from ..methods.partition import Partition, class_order, distinct_cells
from ..methods.ward import cut, ward_merges
from ..mixture import Mixture, whitening
from ..model import Model
from ..prototypes import cheapest, lift, nearest
from ..sources.source import Sample
from ..style.legend import describe_classes
from ..threads import Workers
from ..validity.silhouette import fit_silhouette
from .context import Context, gaussian_costs
from .neighbours import posterior
from .patches import draw_patches
from .smoothing import Smoothing, fit_smoothing, longest_reach

_STEPS = 5
_QUICK_UPDATES = 2
# How many classes too many each fresh start begins with
_SURPLUS = (4, 2, 8, 0)
_REPLICATES = 10
_START_CELLS = 6000
_DESCRIBED = 30_000
# What a contact between two cells costs, in −2 log likelihood, when solutions are compared
_CONTACT = 8
_CLEARLY = 0.2
_RIDGE = 1e-4
# A class of a mixture has its own shape once it has well over this many cells for each feature.
_POOLED = 10


@dataclass(frozen=True)
class _Solution:
    """`beliefs` is (classes, cells), and the moments are those that it gives."""

    beliefs: Floats
    means: Floats
    covariances: Floats
    sizes: Floats


class _Cells:
    """Features of the patches' cores. `shapes` is the kind of covariance, as in `Gmm`."""

    def __init__(self, features: Floats, weights: Floats, shapes: str, strength: float) -> None:
        self.present: Mask = weights > 0
        self.weights = (weights / weights[self.present].mean()).ravel().astype(np.float32)
        self.features = features.reshape(len(features), -1)
        self.lifted = lift(self.features)
        self._shapes, self._strength = shapes, strength
        self._weighted = (self.features * self.weights).astype(np.float64)
        self._squares = self._weighted @ self.features.T
        # Keeps a class of identical cells from being infinitely narrow.
        self._ridge = _RIDGE * self._squares / self.weights.sum()

    def given(self, beliefs: Floats, means: Floats | None = None) -> _Solution:
        """Covariances are about `means`, or else the classes' own."""
        sizes = (beliefs @ self.weights).astype(np.float64) + 1e-9
        own = beliefs @ self._weighted.T / sizes[:, None]
        means = own if means is None else means
        offsets = np.einsum("kf,kg->kfg", own - means, own - means)
        offsets -= np.einsum("kf,kg->kfg", own, own)
        pooled = (self._squares + np.tensordot(sizes, offsets, 1)) / sizes.sum() + self._ridge
        if self._shapes == "tied":
            return _Solution(beliefs, means, pooled[None], sizes)
        prior, counts = _POOLED * len(self.features), sizes[:, None, None]
        squares = np.array([(self._weighted * row) @ self.features.T for row in beliefs])
        shapes = (squares + counts * offsets + prior * pooled) / (counts + prior) + self._ridge
        if self._shapes != "full":
            variances = np.einsum("kff->kf", shapes)
            if self._shapes == "spherical":
                used = variances > 0
                variances = used * (variances.sum(axis=1) / used.sum(axis=1))[:, None]
            shapes = variances[:, :, None] * np.eye(len(pooled))
        return _Solution(beliefs, means, shapes, sizes)

    def sorted_into(self, classes: Integers, count: int) -> _Solution:
        return self.given((classes == np.arange(count)[:, None]).astype(np.float32))

    def improved(self, solution: _Solution, steps: int, feedback: Feedback) -> _Solution:
        for _ in range(steps):
            feedback.check()
            costs = gaussian_costs(solution.means, solution.covariances, self.lifted)
            solution = self.given(self.beliefs(costs, _QUICK_UPDATES))
        return solution

    def beliefs(self, costs: Floats, updates: int = 0) -> Floats:
        shaped = costs.reshape(-1, *self.present.shape)
        return posterior(shaped, self.present, self._strength, updates).reshape(costs.shape)

    def loss(self, solution: _Solution) -> float:
        """Per cell: how wide the classes are, and how long their contacts. None may be empty."""
        classes = cheapest(-solution.beliefs).reshape(self.present.shape)
        if len(np.unique(classes[self.present])) < len(solution.means):
            return np.inf
        onto = whitening(self._squares)
        widths = np.linalg.slogdet(onto @ solution.covariances @ onto.T)[1]
        contacts = pairs = 0
        for axis in range(classes.ndim):
            own, there = np.moveaxis(classes, axis, 0), np.moveaxis(self.present, axis, 0)
            both = there[1:] & there[:-1]
            contacts += int((both & (own[1:] != own[:-1])).sum())
            pairs += int(both.sum())
        width = np.average(widths, weights=solution.sizes if len(widths) > 1 else None)
        return float(width + _CONTACT * contacts / max(pairs, 1))


def with_context(
    model: Model, sample: Sample, method: Partition, workers: Workers, feedback: Feedback
) -> Model:
    """The model, fitted again with each cell's neighbours, and carrying what that takes."""
    count, axes, strength = len(model.prototypes), len(sample.cells), method.spatial
    if not axes:
        raise SettingError("Spatial context needs a grid. Leave it out for a table.")
    sampled, centres = np.nan_to_num(examine(sample, model, feedback).features), model.prototypes
    if model.mixture and distinct_cells(sampled, count) >= count:
        # K-means is the surer way to a rare unit, which a stretched class can swallow.
        starts = ranked_starts(sampled, count, 10, method.seed, workers, feedback.stage(0, 0))
        centres = starts[0]
    alone = nearest(centres, lift(sampled))
    margin = longest_reach(axes, strength)
    patches = draw_patches(sample, alone, model, margin, workers, feedback.stage(0, 0.4))
    weights, shapes = patches.cores(patches.weights), getattr(method, "covariance", "tied")
    own = _Cells(patches.cores(patches.features), weights, shapes, strength)
    first = model.winners(own.lifted)
    smoothing = fit_smoothing(
        patches.cores(patches.features), own.present, first.reshape(weights.shape), strength
    )
    features = patches.cores(smoothing.apply(patches.features, patches.present))
    smoothed = _Cells(features, weights, shapes, strength)

    tied = smoothed if shapes == "tied" else _Cells(features, weights, "tied", strength)
    start = nearest(centres, own.lifted)
    best = _best(tied, start, count, smoothing, method.seed, workers, feedback.stage(0.4, 0.9))
    if smoothed is not tied:
        # For the same reason, a mixture's own classes must be clearly better than these.
        best, rival = (
            smoothed.improved(each, _STEPS, feedback)
            for each in (smoothed.given(best.beliefs), smoothed.sorted_into(first, count))
        )
        best = rival if smoothed.loss(rival) < smoothed.loss(best) - _CLEARLY else best
    context = Context(
        strength, smoothing, own.given(best.beliefs, best.means).covariances, best.covariances
    )
    classes = cheapest(-own.beliefs(context.costs(best.means, own.lifted, smoothed.lifted)))
    random = np.random.default_rng(method.seed)
    drawn = _drawn(own.weights, _DESCRIBED, random)
    if len(np.unique(classes[drawn])) < count:
        feedback.warn(
            "With their neighbours, some classes keep hardly any cells: they were only speckle. "
            "Ask for fewer classes, or for less spatial context."
        )
        kept = own.given(own.sorted_into(first, count).beliefs, model.prototypes).covariances
        return replace(model, context=Context(strength, smoothing, kept, kept))
    feedback.note(
        f"Spatial context: each cell is weighed with those that touch it. Correlated noise is "
        f"averaged over up to {smoothing.reach(axes)} cells each way, short of any contact."
        if smoothing.rounds.any()
        else "Spatial context: each cell is weighed with those that touch it."
    )
    values, field_values = (
        patches.cores(each).reshape(len(each), -1).take(drawn, axis=1)
        for each in (patches.values, patches.field_values)
    )
    order = class_order(values, classes[drawn], model.scaling)
    classes = np.argsort(order)[classes[drawn]]
    if len(context.own) > 1:
        context = replace(context, own=context.own[order], smoothed=context.smoothed[order])
    names = model.layers + tuple(model.layers[step.rows[0]] for step in model.transforms.angles)
    training = Training(names, values, values, field_values, sample.population, np.ones(len(names)))
    colours = np.array([each.colour for each in model.classes])
    features = smoothed.features.take(drawn, axis=1)
    model = replace(
        model,
        prototypes=best.means[order],
        mixture=model.mixture
        and Mixture(
            np.resize(context.own, (count, *context.own.shape[1:])),
            best.sizes[order] / best.sizes.sum(),
        ),
        classes=describe_classes(training, model.transforms, classes, colours),
        silhouette=fit_silhouette(
            features, classes, sample.population, method.metric, workers, feedback.stage(0.9, 1)
        ),
        context=context,
    )
    return model.measured_on(own.lifted.take(drawn, axis=1), classes)


def _best(
    cells: _Cells,
    first: Integers,
    count: int,
    smoothing: Smoothing,
    seed: int,
    workers: Workers,
    feedback: Feedback,
) -> _Solution:
    """From the method's own classes, or from fresh ones if speckle had misled it."""
    drawn = _drawn(cells.weights, _START_CELLS, np.random.default_rng(seed))
    quiet = Feedback(cancelled=feedback.cancelled)

    def fresh(number: int) -> Integers | None:
        coherent = smoothing.coherent(cells.features, drawn)
        if distinct_cells(coherent[:, drawn], number) < number:
            return None
        centres = ranked_starts(coherent[:, drawn], number, _REPLICATES, seed, workers, quiet)[0]
        return nearest(centres, lift(coherent))

    def solve(classes: Integers) -> _Solution:
        number = max(int(classes.max()) + 1, count)
        solution = cells.sorted_into(classes, number)
        if number > count:  # too many classes, merged, find a small unit that others would miss
            solution = cells.improved(solution, 2, feedback)
            scores = solution.means @ whitening(solution.covariances.mean(axis=0)).T
            groups = cut(ward_merges(scores, solution.sizes, feedback), count)
            merged = (groups == np.arange(count)[:, None]).astype(np.float32) @ solution.beliefs
            solution = cells.given(merged)
        return cells.improved(solution, _STEPS, feedback)

    starts = [each for more in _SURPLUS if (each := fresh(count + more)) is not None]
    return min(workers.map(solve, [first, *starts], feedback), key=cells.loss)


def _drawn(weights: Floats, most: int, random: np.random.Generator) -> Integers:
    """Cells in random order, in proportion to their weights."""
    ends = np.cumsum(weights, dtype=np.float64)
    count = min(most, int(np.count_nonzero(weights)))
    return random.permutation(ends.searchsorted((np.arange(count) + 0.5) * ends[-1] / count))
