"""Spatial context: what a model needs in order to classify cells with their neighbours.

It works at two scales. `posterior` updates each cell's odds from those of the cells that touch it,
which removes white noise. `Smoothing` averages correlated noise away over a wider area, but never
across a contact or a gap.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Integers, Mask
from .mixture import Mixture, whitening

# The most that smoothed values can count against a class: odds of 55 to 1. So a thin body whose own
# values are clear survives, even where its edges are too gradual to stop the smoothing.
_OVERRULED = 8.0

# By the number of axes. Each reaches one cell further.
UPDATES = {2: 5, 3: 3}
# The share of its neighbours that a class is always granted, so that strong evidence stands alone
_GRANTED = 0.06
# At strength 1, a class's support is its share of the neighbours to this power.
_SUPPORT_POWER = 4
# Keeps odds within float32, and clear of its slow subnormal numbers.
_LEAST_LOG = -40.0

MOST_STRENGTH = 4
MOST_ROUNDS = 5
# The correlation between adjacent cells' residuals from which each further round is used
_CORRELATIONS = (0.35, 0.55, 0.7)
# A contact is this many deviations up the log-normal tail that the middle half of steps predicts.
_TAIL = 1.8 / 1.349
# The share of steps, shortest first, that are taken for noise and not for contacts
_USUAL_STEPS = 0.85
# Half the variance of a step. Leaving out the longest had shrunk that to about 0.8 of its size.
_HALF_STEP = 0.625
# Added to the variance of steps, as a share of the features' whole variance
_VARIANCE_FLOOR = 1e-5
_MOST_PAIRS = 60_000


@dataclass(frozen=True)
class SpatialContext:
    """A model's spatial context: its strength, its smoothing and its classes' covariances.

    `own` and `smoothed` are the covariances within classes of the features before and after
    smoothing: (1, features, features) if the classes share one, else one for each.
    """

    strength: float
    smoothing: Smoothing
    own: Floats
    smoothed: Floats

    def reach(self, axes: int) -> int:
        """Return the halo that a block needs. Opacity looks one cell further than classes do."""
        return self.smoothing.reach(axes) + UPDATES[axes] + 1

    def costs(self, means: Floats, raw: Floats, smoothed: Floats) -> Floats:
        """Return (classes, cells) from the cells' augmented features, before and after
        smoothing."""
        table = gaussian_costs(means, self.own, raw)
        if self.smoothing.rounds.any():
            wide = gaussian_costs(means, self.smoothed, smoothed)
            wide -= wide.min(axis=0)
            table += wide.clip(max=_OVERRULED, out=wide)
        return table

    def project(self, projection: Floats, noise: Floats) -> SpatialContext:
        """Return the context for projection @ features, plus noise of that covariance."""
        own, smoothed = (projection @ s @ projection.T + noise for s in (self.own, self.smoothed))
        return replace(self, own=own, smoothed=smoothed)


def gaussian_costs(means: Floats, covariances: Floats, augmented: Floats) -> Floats:
    """Return −2 log density, less a term that a cell has in every class. The neighbours are the
    prior."""
    if len(covariances) > 1:
        mixture = Mixture(covariances, np.ones(len(means)))
        return mixture.costs(mixture.rows(means), augmented)
    onto = whitening(covariances[0])
    scores = means @ onto.T
    rows = np.column_stack(
        [-2 * scores @ onto, np.zeros(len(means)), np.square(scores).sum(axis=1)]
    )
    return rows.astype(np.float32) @ augmented


def posterior(costs: Floats, present: Mask, strength: float, updates: int = 0) -> Floats:
    """Return (classes, *shape) of probabilities, from costs of −2 log likelihood; 0 where no cell
    is.

    It is a Potts prior solved by mean field, except that support grows as a power of the
    neighbours' share instead of exponentially. So two neighbours along a dyke count for nearly as
    much as six in its host, while a cell with none loses heavily.
    """
    likelihood = costs.min(axis=0) - costs
    likelihood *= 0.5
    np.exp(likelihood.clip(_LEAST_LOG, out=likelihood), out=likelihood)
    likelihood *= present
    posteriors = _normalise(likelihood.copy())
    # A missing neighbour has no vote, and the share is taken of those that are there.
    voters = neighbourhood_sum(present[None].astype(np.float32))[0] - present
    weight = 1 / np.maximum(voters, 1)
    for _ in range(updates or UPDATES[present.ndim]):
        for probability, evidence in zip(posteriors, likelihood, strict=True):
            support = neighbourhood_sum(probability[None])[0]
            support -= probability
            support *= weight
            support += _GRANTED
            if strength == 1:
                support *= support
                support *= support
            else:
                support **= _SUPPORT_POWER * strength
            np.multiply(support, evidence, out=probability)
        _normalise(posteriors)
    return posteriors


def neighbourhood_sum(values: Floats) -> Floats:
    """Return (layers, *shape): the sum of each cell and those that touch it."""
    values = np.ascontiguousarray(values)
    for axis in range(1, values.ndim):
        # Shifting the flat array is twice as fast as shifting rows. The ends are then put right.
        sums, step = np.empty_like(values), math.prod(values.shape[axis + 1 :])
        flat_sums, flat = sums.reshape(-1), values.reshape(-1)
        first, last = ((slice(None),) * axis + (end,) for end in (0, -1))
        np.add(flat[step:], flat[:-step], out=flat_sums[step:])
        sums[first] = values[first]
        ends = sums[last].copy()
        flat_sums[:-step] += flat[step:]
        sums[last] = ends
        values = sums
    return values


def _normalise(odds: Floats) -> Floats:
    odds *= 1 / np.maximum(odds.sum(axis=0), 1e-30)
    return odds


@dataclass(frozen=True)
class Smoothing:
    """A filter that averages correlated noise within units.

    Where noise is correlated, adjacent cells of one unit are nearly equal, so a contact stands out
    as a step that the noise cannot explain.

    `basis` (directions, features) turns features into directions in which the usual step between
    adjacent cells is 1, and `contact` is the squared length there of a step that is a contact.

    Round i averages each cell with those 2^i cells away. `rounds` holds how many each direction
    gets on a map, most first.
    """

    basis: Floats
    rounds: Integers
    contact: float

    def _rounds(self, axes: int) -> Integers:
        """A round in 3D takes in far more cells than one on a map, so the longest is left out."""
        return self.rounds.clip(max=max(self.rounds[0] + 2 - axes, 1))

    def reach(self, axes: int) -> int:
        """Return how many cells away a value can come from."""
        return 2 ** int(self._rounds(axes)[0]) - 1

    def apply(self, features: Floats, present: Mask) -> Floats:
        """Smooth (features, *shape), which must be 0 where no cell is `present`."""
        rounds = self._rounds(present.ndim)
        if not rounds[0]:
            return features
        flat = features.reshape(len(features), -1)
        along = self.basis.astype(np.float32) @ flat
        strides = [stride // present.itemsize for stride in np.ascontiguousarray(present).strides]
        paths = [self._openings(along, present, axis, step) for axis, step in enumerate(strides)]
        before, flow = along[rounds > 0], np.empty(flat.shape[1], np.float32)
        for done in range(rounds[0]):
            for axis, stride in enumerate(strides):
                far = stride * 2**done
                if done:  # a path is as open as its narrowest part
                    paths[axis] = np.minimum(paths[axis][: -far // 2], paths[axis][far // 2 :])
                moved = flow[: len(paths[axis])]
                for cells in along[: np.count_nonzero(rounds > done)] if len(moved) else ():
                    np.subtract(cells[far:], cells[:-far], out=moved)
                    moved *= paths[axis]
                    cells[:-far] += moved
                    cells[far:] -= moved
        change = np.subtract(along[: len(before)], before, out=before)
        back = np.linalg.pinv(self.basis)[:, : len(before)].astype(np.float32)
        return (flat + back @ change).reshape(features.shape)

    def coherent(self, features: Floats, drawn: Integers) -> Floats:
        """Return (features, cells), with the directions in which adjacent cells differ most played
        down.

        `drawn` indexes a fair sample of the cells.
        """
        along = self.basis @ features[:, drawn]
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(along)))
        correlations = (1 - _HALF_STEP / variances.clip(1e-9)).clip(0.2)
        keep = (axes * correlations**2) @ axes.T
        return (np.linalg.pinv(self.basis) @ keep @ self.basis).astype(np.float32) @ features

    def _openings(self, along: Floats, present: Mask, axis: int, stride: int) -> Floats:
        """For each cell and the next along an axis: ⅓ within a unit, and 0 at a contact or gap."""
        steps = along[:, stride:] - along[:, :-stride]
        sizes = np.einsum("fc,fc->c", steps, steps) / np.float32(self.contact)
        sizes.clip(max=100, out=sizes)
        for _ in range(3):
            sizes *= sizes
        inner = present.copy()
        np.moveaxis(inner, axis, 0)[-1] = False
        return (inner.ravel()[:-stride] & present.ravel()[stride:]) / (3 + 3 * sizes)


def longest_reach(axes: int, strength: float) -> int:
    """Return the most that any smoothing of this strength reaches."""
    rounds = np.array([len(_CORRELATIONS) + round(np.log2(strength))]).clip(1)
    return Smoothing(np.eye(1), rounds, 1).reach(axes)


def fit_smoothing(features: Floats, present: Mask, classes: Integers, strength: float) -> Smoothing:
    """Fit a smoothing to (features, *shape). `classes` are those that the cells get alone."""
    steps = _adjacent_steps(features, present)
    floor = _VARIANCE_FLOOR * np.trace(np.atleast_2d(np.cov(features[:, present], ddof=0))) + 1e-30
    if min(steps.shape[1], present.sum() - classes.max()) < 10 * len(features):
        return Smoothing(np.eye(len(features)), np.zeros(len(features), int), 1.0)
    whitening, sizes = _whiten_steps(steps, floor)
    low, middle, high = np.quantile(sizes, [0.25, 0.5, 0.75]) + 0.1
    # How much more do two cells of a class differ when they are not adjacent?
    present_classes = classes[present]
    order = np.lexsort([np.random.default_rng(0).random(len(present_classes)), present_classes])
    leaps = np.diff(features[:, present][:, order])[:, np.diff(present_classes[order]) == 0]
    apart = whitening @ np.linalg.inv(
        _whiten_steps(leaps[:, :: len(present_classes) // _MOST_PAIRS + 1], floor)[0]
    )
    ratios, axes = np.linalg.eigh(apart @ apart.T)
    correlations = 1 - 1 / ratios[::-1].clip(1e-9)
    rounds = np.searchsorted(_CORRELATIONS, correlations)
    rounds = np.where(rounds > 0, rounds + round(np.log2(strength)), 0).clip(0, MOST_ROUNDS)
    contact = max(middle * min(high / low, 6) ** _TAIL, 4)
    return Smoothing(axes[:, ::-1].T @ whitening, rounds, float(contact))


def _whiten_steps(steps: Floats, floor: float) -> tuple[Floats, Floats]:
    """The matrix that whitens all but the longest steps, such as contacts; and all their sizes."""
    steps, usual = steps.astype(np.float64), np.ones(steps.shape[1], bool)
    for _ in range(3):
        variances, axes = np.linalg.eigh(steps[:, usual] @ steps[:, usual].T / usual.sum())
        whitening = (axes / np.sqrt(variances.clip(0) + floor)).T
        sizes = np.square(whitening @ steps).sum(axis=0)
        usual = sizes <= np.quantile(sizes, _USUAL_STEPS)
    return whitening, sizes


def _adjacent_steps(features: Floats, present: Mask) -> Floats:
    """(features, pairs): some of the differences between adjacent cells."""
    steps = []
    for axis in range(present.ndim):
        cells, both = np.moveaxis(features, axis + 1, 1), np.moveaxis(present, axis, 0)
        steps.append((cells[:, 1:] - cells[:, :-1])[:, both[1:] & both[:-1]])
    every = np.hstack(steps)
    return every[:, :: every.shape[1] // _MOST_PAIRS + 1]
