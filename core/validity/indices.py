"""Indices of a whole clustering of (features, cells). The standard ones are scikit-learn's."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from ..arrays import Floats, Integers
from ..features.scaling import is_valley
from ..prototypes import group_members

# Stands for "no separation at all", and unlike infinity can be stored in JSON.
_WORST_DAVIES_BOULDIN = 1e6
# Cells are counted within this share of the line between two centres, at its ends and middle.
_WINDOW = 0.15
# A gap holds no more than this share of the cells at either end, and is this significant.
_GAP_SHARE = 0.4
_GAP_SIGMAS = 3
# An empty stretch is a gap if it is this share of two classes' span and this many standard
# deviations wide, is this unlikely by chance, and has this many cells on each side. See
# test_the_rock_types_of_a_small_table_are_counted.
_EMPTY_SHARE = 1 / 3
_EMPTY_SPREADS = 3
_EMPTY_CHANCE = 0.01
_FEWEST_MEMBERS = 3
# Cells needed for each independent feature before the classes' covariance is trusted
_CELLS_PER_FEATURE = 7


def inertia(features: Floats, classes: Integers) -> float:
    """Return the mean squared distance from a cell to the mean of its class."""
    groups = [group for group in group_members(classes, int(classes.max()) + 1) if len(group)]
    sums = (len(group) * features[:, group].var(axis=1, dtype=np.float64).sum() for group in groups)
    return float(sum(sums)) / len(classes)


def davies_bouldin(features: Floats, classes: Integers) -> float:
    """Return the Davies-Bouldin index (Eq. 6 of the IW k-means++ paper). Lower is better."""
    from sklearn.metrics import davies_bouldin_score

    if not _is_scorable(classes):
        return _WORST_DAVIES_BOULDIN
    return float(davies_bouldin_score(features.T.astype(np.float64), classes))


def calinski_harabasz(features: Floats, classes: Integers) -> float:
    """Return variance between classes over variance within them. It grows with the number of
    cells."""
    from sklearn.metrics import calinski_harabasz_score

    return float(calinski_harabasz_score(features.T, classes)) if _is_scorable(classes) else 0.0


def adjusted_rand(first: Integers, second: Integers) -> float:
    """Return 1 for the same partition however numbered, and about 0 for unrelated ones."""
    from sklearn.metrics import adjusted_rand_score

    return float(adjusted_rand_score(first, second))


def separation(features: Floats, classes: Integers, count: int) -> float:
    """Return the share of classes that a gap parts from every other: along the line between two
    centres, there are far fewer of their cells halfway than at either end, or a wide stretch
    with none."""
    groups = [features[:, group] for group in group_members(classes, count)]
    if not all(group.size for group in groups):
        return 0.0
    centres = [group.mean(axis=1) for group in groups]
    within = sum(np.atleast_2d(np.cov(group, ddof=0)) * group.shape[1] for group in groups)
    # The line is drawn as the classes' own shape suggests, if there are cells enough to know it.
    inverse = np.eye(len(features))
    rank = np.linalg.matrix_rank(features[:, : _CELLS_PER_FEATURE * len(features)])
    if len(classes) > _CELLS_PER_FEATURE * rank:
        inverse = np.linalg.inv(within + (1e-3 * np.trace(within) / len(features) + 1e-9) * inverse)
    parted = np.ones(count, bool)
    for i, j in combinations(range(count), 2):
        if parted[i] or parted[j]:
            line = inverse @ (centres[j] - centres[i])
            line /= max(float(line @ (centres[j] - centres[i])), 1e-30)
            lower, upper = (line @ groups[side] - line @ centres[i] for side in (i, j))
            along = np.append(lower, upper)
            start, middle, end = (np.count_nonzero(abs(along - at) < _WINDOW) for at in (0, 0.5, 1))
            valley = is_valley(middle, min(start, end), _GAP_SHARE, _GAP_SIGMAS)
            spread = float(np.sqrt(abs(line @ within @ line) / len(classes)))
            if not (valley or _is_empty_between(lower, upper, spread)):
                parted[[i, j]] = False
    return float(parted.mean())


def _is_empty_between(lower: Floats, upper: Floats, spread: float) -> bool:
    """Return whether two groups of positions on a line leave a wider stretch empty than evenly
    scattered points would. Unlike a count of cells, this can be significant in a small table.

    `spread` is the standard deviation along the line within all the classes.
    """
    gap, span = float(upper.min() - lower.max()), float(upper.max() - lower.min())
    narrow = gap <= max(_EMPTY_SHARE * span, _EMPTY_SPREADS * spread)
    if narrow or min(len(lower), len(upper)) < _FEWEST_MEMBERS:
        return False
    spacings = len(lower) + len(upper) - 1
    return bool(spacings * (1 - gap / span) ** (spacings - 1) < _EMPTY_CHANCE)


def _is_scorable(classes: Integers) -> bool:
    return 1 < int(np.count_nonzero(np.bincount(classes))) < len(classes)
