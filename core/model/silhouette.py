"""A silhouette for every cell, at a cost linear in the number of cells.

The definition (Bernardinetti and Bruno, 2019, Eq. 3) needs a cell's mean distance to all members of
each class. Here a class is summarised by a few *parts*, and that mean is Σ weight · √(‖x − centre‖²
+ spread) over its parts, all fitted to exact mean distances. For squared Euclidean distance, one
part without the root is exact.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ..arrays import Floats, Integers
from ..feedback import Feedback
from ..prototypes import append_norms, distance_rows, group_members, group_sums
from ..threads import Workers

METRICS = {"euclidean": "Euclidean", "squared": "Squared Euclidean (as in MATLAB)"}

# A class gets up to this many parts, until its relative error is within the tolerance. See
# test_silhouettes_on_diamantina_match_scikit_learn.
_MOST_PARTS = 3
_TOLERANCE = 0.007
_REFINING_STEPS = 10
# Exact mean distances use all of this many farthest members, and a sample of the nearer ones.
_FAR_MEMBERS = 500
_NEAR_MEMBERS = 4000
# Cells of the class, and cells of any class, at which its parts are fitted
_PROBES = 300


@dataclass(frozen=True)
class Silhouette:
    """A summary of each class, from which any cell's silhouette follows.

    `centres` is (classes, parts, features); `spreads` and `weights` are (classes, parts). `sizes`
    is the number of cells in each class, since a cell is not its own neighbour.
    """

    metric: str
    centres: Floats
    spreads: Floats
    weights: Floats
    sizes: Floats

    @cached_property
    def _rows(self) -> Floats:
        # Part-major, with the weights folded in under the root, so that parts are simply added.
        centres = self.centres.transpose(1, 0, 2).reshape(-1, self.centres.shape[2])
        weights = self.weights.T.reshape(-1, 1) ** (2 if self.metric == "euclidean" else 1)
        return (weights * distance_rows(centres, self.spreads.T.ravel())).astype(np.float32)

    def renumbered(self, order: Integers) -> Silhouette:
        """Return the summaries of the classes in that order."""
        parts = (part[order] for part in (self.centres, self.spreads, self.weights, self.sizes))
        return Silhouette(self.metric, *parts)

    def scores(self, augmented: Floats, classes: Integers) -> Floats:
        """Return the silhouette of augmented cells whose classes, counted from 0, are given."""
        table = self._rows @ augmented
        if self.metric == "euclidean":
            np.sqrt(table, out=table)
        means, *others = table.reshape(-1, len(self.sizes), len(classes))
        for part in others:
            means += part
        return from_mean_distances(means, classes, self.sizes)


def from_mean_distances(means: Floats, classes: Integers, sizes: Floats | Integers) -> Floats:
    """Return (b − a) / max(a, b) from a (classes, cells) table of mean distances, which is
    overwritten."""
    flat = means.reshape(-1)
    assigned = classes * len(classes) + np.arange(len(classes))
    within = flat.take(assigned) * (sizes / np.maximum(sizes - 1, 1)).astype(flat.dtype).take(
        classes
    )
    flat[assigned] = np.inf
    nearest_other = means.min(axis=0)
    silhouette = (nearest_other - within) / np.maximum(np.maximum(within, nearest_other), 1e-30)
    if sizes.min() <= 1:
        silhouette[(sizes <= 1).take(classes)] = 0
    return silhouette


def mean_silhouette(features: Floats, classes: Integers) -> float:
    """Return the exact mean over a few thousand cells; −1 if they all share a class."""
    _, classes, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return -1.0
    augmented = append_norms(features)
    groups = group_members(classes, len(sizes))
    means = np.array([_mean_distances(features[:, group], augmented) for group in groups])
    return float(from_mean_distances(means, classes, sizes).mean())


def fit_silhouette(
    features: Floats,
    classes: Integers,
    population: int,
    metric: str,
    workers: Workers,
    feedback: Feedback,
) -> Silhouette:
    """Summarise each class of a shuffled sample drawn from `population` cells."""
    groups = [features[:, group] for group in group_members(classes, int(classes.max()) + 1)]
    sizes = np.array([members.shape[1] for members in groups]) * population / len(classes)
    if metric == "squared":
        centres = np.array([members.mean(axis=1, dtype=np.float64) for members in groups])
        spreads = np.array([members.var(axis=1, dtype=np.float64).sum() for members in groups])
        return Silhouette(
            metric, centres[:, None], spreads[:, None], np.ones((len(groups), 1)), sizes
        )
    targets = workers.map(
        lambda members: _exact_distances(members, features[:, :_PROBES]),
        groups,
        feedback.stage(0, 0.5),
    )
    # Every part costs time at every cell, so take no more than the accuracy needs.
    for count in range(1, _MOST_PARTS + 1):
        stage = feedback.stage(
            0.5 + (count - 1) / (2 * _MOST_PARTS), 0.5 + count / (2 * _MOST_PARTS)
        )
        fits = workers.map(partial(_fit_parts, count=count, feedback=feedback), targets, stage)
        if max(error for _, error in fits) <= _TOLERANCE:
            break
    parts = np.array([class_parts for class_parts, _ in fits])
    return Silhouette(metric, parts[..., 2:], parts[..., 1] ** 2, parts[..., 0] ** 2, sizes)


@dataclass(frozen=True)
class _Target:
    """What a class's parts must reproduce: `exact` mean distances from (probes, features), which
    are None if its cells are all alike. `core` is some of its cells, without outliers."""

    core: Floats
    probes: Floats
    exact: Floats | None


def _exact_distances(members: Floats, others: Floats) -> _Target:
    """Probes lie where the parts will be used: at the class's own cells, and at others."""
    reach = np.square(members - members.mean(axis=1, keepdims=True)).sum(axis=0)
    core = members[:, reach <= np.quantile(reach, 0.98)][:, :_PROBES]
    # The few farthest members can dominate a mean, so all of them count, and they are probed.
    order = np.argsort(-reach, kind="stable")
    far, near = order[:_FAR_MEMBERS], order[_FAR_MEMBERS:]
    probes = np.hstack([members[:, :_PROBES], others, members[:, far[:: max(len(far) // 30, 1)]]])
    if not np.ptp(members, axis=1).any():
        return _Target(core, probes.T, None)
    total = len(far) * _mean_distances(members[:, far], append_norms(probes))
    if len(near):
        total += len(near) * _mean_distances(
            members[:, near[:: len(near) // _NEAR_MEMBERS + 1]], append_norms(probes)
        )
    return _Target(core, probes.T, total / len(order))


def _fit_parts(target: _Target, count: int, feedback: Feedback) -> tuple[Floats, float]:
    """That many parts, and the root-mean-square relative error that they leave."""
    parts, error = _first_parts(target.core, count), 0.0
    if target.exact is not None:
        parts, error = _refine_parts(parts, target.probes, target.exact, feedback)
    return np.pad(parts, ((0, count - len(parts)), (0, 0))), error


def _first_parts(cells: Floats, count: int) -> Floats:
    """A row per part: the roots of its weight and spread, which keeps both positive; its centre."""
    part = np.zeros(cells.shape[1], int)
    for new in range(1, count):  # halve the most scattered part across its length
        offsets = cells - (group_sums(cells, part, new).T / np.bincount(part))[:, part]
        widest = part == np.bincount(part, np.square(offsets).sum(axis=0)).argmax()
        length = np.linalg.eigh(offsets[:, widest] @ offsets[:, widest].T)[1][:, -1]
        beyond = widest & (length @ offsets > 0)
        if not 0 < beyond.sum() < widest.sum():
            break
        part[beyond] = new
    count = part.max() + 1
    sizes = np.bincount(part)
    centres = group_sums(cells, part, count) / sizes[:, None]
    scatter = np.bincount(part, np.square(cells - centres[part].T).sum(axis=0), count) / sizes
    return np.column_stack([np.sqrt(sizes / sizes.sum()), np.sqrt(scatter), centres])


def _refine_parts(
    parts: Floats, probes: Floats, exact: Floats, feedback: Feedback
) -> tuple[Floats, float]:
    """Damped Gauss-Newton steps that shrink the relative error of the mean distances."""
    unit = float(np.median(exact))
    # A part's spread acts as one more coordinate, which is 0 for every probe.
    places = np.vstack([np.zeros(len(probes)), probes.T])

    def errors_and_slopes(parts: Floats) -> tuple[Floats, Floats]:
        """(probes,), and (the parts' numbers, probes)."""
        roots_of_weights, offsets = parts[:, :1], parts[:, 1:, None] - places
        distances = np.sqrt(np.einsum("pfc,pfc->pc", offsets, offsets)).clip(1e-30)
        slopes = np.empty((*parts.shape, len(probes)))
        slopes[:, 0] = 2 * roots_of_weights * distances / exact
        slopes[:, 1:] = offsets * (unit * roots_of_weights**2 / (distances * exact))[:, None]
        return parts[:, 0] ** 2 @ distances / exact - 1, slopes.reshape(parts.size, -1)

    errors, slopes = errors_and_slopes(parts)
    damping = 0.1
    for _ in range(_REFINING_STEPS):
        feedback.check()
        normal = slopes @ slopes.T + damping * np.eye(parts.size)
        step = np.linalg.solve(normal, slopes @ errors).reshape(parts.shape)
        step[:, 1:] *= unit
        trial = parts - step
        trial_errors, trial_slopes = errors_and_slopes(trial)
        if trial_errors @ trial_errors < errors @ errors:
            parts, errors, slopes, damping = trial, trial_errors, trial_slopes, damping / 2
        else:
            damping *= 10
    return parts, float(np.sqrt(np.mean(errors**2)))


def _mean_distances(group: Floats, augmented: Floats) -> Floats:
    table = distance_rows(group.T) @ augmented
    return np.sqrt(np.abs(table, out=table), out=table).mean(axis=0)
