"""Refitting a model's classes with their neighbours, by expectation-maximisation on patches."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..arrays import Floats, Integers
from ..errors import SettingError
from ..examination import examine
from ..feedback import Feedback
from ..methods.kmeans import ranked_starts
from ..methods.partition import Partition, class_order, distinct_cells
from ..methods.ward import cut, ward_merges
from ..mixture import Mixture, whitening
from ..model import Model
from ..prototypes import cheapest, lift, nearest
from ..sources.source import Sample
from ..threads import Workers
from ..validity.silhouette import fit_silhouette
from .context import Context
from .patches import draw_patches
from .smoothing import Smoothing, fit_smoothing, longest_reach
from .solutions import PatchCells, Solution

_STEPS = 5
# How many classes too many each fresh start begins with
_SURPLUS = (4, 2, 8, 0)
_REPLICATES = 10
_START_CELLS = 6000
_MEASURED = 30_000
# By how much a mixture's own classes must lower the loss
_CLEARLY = 0.2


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
        quiet = feedback.stage(0, 0)
        centres = ranked_starts(sampled, count, _REPLICATES, method.seed, workers, quiet)[0]
    alone = nearest(centres, lift(sampled))
    margin = longest_reach(axes, strength)
    patches = draw_patches(sample, alone, model, margin, workers, feedback.stage(0, 0.4))
    weights, shapes = patches.cores(patches.weights), getattr(method, "covariance", "tied")
    unsmoothed = patches.cores(patches.features)
    own = PatchCells(unsmoothed, weights, shapes, strength)
    first = model.winners(own.lifted)
    smoothing = fit_smoothing(unsmoothed, own.present, first.reshape(weights.shape), strength)
    features = patches.cores(smoothing.apply(patches.features, patches.present))
    smoothed = PatchCells(features, weights, shapes, strength)

    tied = smoothed if shapes == "tied" else PatchCells(features, weights, "tied", strength)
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
    drawn = _drawn(own.weights, _MEASURED, random)
    if len(np.unique(classes[drawn])) < count:
        feedback.warn(
            "With their neighbours, some classes keep hardly any cells: they were only speckle. "
            "Ask for fewer classes, or for less spatial context."
        )
        kept = own.given(own.sorted_into(first, count).beliefs, model.prototypes).covariances
        return replace(model, context=Context(strength, smoothing, kept, kept))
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
            features, classes, sample.population, method.metric, workers, feedback.stage(0.9, 1)
        ),
        context=context,
    )
    values = np.where(np.isfinite(values), values, model.scaling.centre[:, None])
    return model.measured_on(own.lifted.take(drawn, axis=1), classes, values)


def _best(
    cells: PatchCells,
    first: Integers,
    count: int,
    smoothing: Smoothing,
    seed: int,
    workers: Workers,
    feedback: Feedback,
) -> Solution:
    """From the method's own classes, or from fresh ones if speckle had misled it."""
    drawn = _drawn(cells.weights, _START_CELLS, np.random.default_rng(seed))
    quiet = feedback.quiet()

    def fresh(number: int) -> Integers | None:
        coherent = smoothing.coherent(cells.features, drawn)
        if distinct_cells(coherent[:, drawn], number) < number:
            return None
        centres = ranked_starts(coherent[:, drawn], number, _REPLICATES, seed, workers, quiet)[0]
        return nearest(centres, lift(coherent))

    def solve(classes: Integers) -> Solution:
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
