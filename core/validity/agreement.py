"""How well classes agree with known ones, from contingency tables."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Integers
from ..errors import InputError
from ..feedback import Feedback

MAX_UNITS = 500


@dataclass(frozen=True)
class Agreement:
    """How classes compare with known units.

    `counts` is (classes, units), with class 1 in row 0.

    `matches` gives each class's unit in the one-to-one pairing that gets the most cells right, or
    None, and `accuracy` is the share that it gets right. `ari` and `ami` are the adjusted Rand
    index and adjusted mutual information: 1 for the same partition, about 0 for chance.
    """

    units: tuple[str, ...]
    counts: Integers
    matches: tuple[str | None, ...]
    accuracy: float
    ari: float
    ami: float

    @property
    def class_shares(self) -> Floats:
        """The counts normalised so that each class sums to 1."""
        return self.counts / self.counts.sum(axis=1, keepdims=True).clip(1)

    @property
    def unit_shares(self) -> Floats:
        """The counts normalised so that each unit sums to 1."""
        return self.counts / self.counts.sum(axis=0).clip(1)

    @property
    def dominant(self) -> tuple[str, ...]:
        """Each class's commonest unit: "A or B" for a tie, and empty if it meets none."""
        return tuple(
            " or ".join(self.units[unit] for unit in np.flatnonzero((row == row.max()) & (row > 0)))
            for row in self.counts
        )


def check_unit_count(count: int) -> None:
    """Raise an `InputError` if the known geology has more than `MAX_UNITS` units."""
    if count > MAX_UNITS:
        raise InputError(
            f"The known geology has at least {count:,} different units, over the limit of "
            f"{MAX_UNITS}. Check that it gives units, not identifiers or measurements."
        )


def contingency(classes: Integers, units: Integers, rows: int, columns: int) -> Integers:
    """Return (rows, columns) counts of pairs. Both count from 1, and pairs with a 0 are left
    out."""
    pairs = classes.ravel().astype(np.intp) * (columns + 1) + units.ravel()
    return np.bincount(pairs, minlength=(rows + 1) * (columns + 1)).reshape(rows + 1, -1)[1:, 1:]


def score_agreement(
    counts: ArrayLike, units: Sequence[str], feedback: Feedback | None = None
) -> Agreement:
    """Score (classes, units) of counts. Units that meet no class are dropped."""
    from scipy.optimize import linear_sum_assignment

    table = np.asarray(counts, np.int64)
    if not table.any():
        raise InputError(
            "No place has both a class and a known unit. Check that the two overlap, "
            "and check the CRS of each."
        )
    met = np.flatnonzero(table.any(axis=0))
    table, names = table[:, met], tuple(units[index] for index in met.tolist())
    rows, columns = linear_sum_assignment(table, maximize=True)
    pairs = {r: names[c] for r, c in zip(rows, columns, strict=True) if table[r, c]}
    occupied = table[table.any(axis=1)]
    return Agreement(
        names,
        table,
        tuple(pairs.get(row) for row in range(len(table))),
        float(table[rows, columns].sum() / table.sum()),
        _adjusted_rand(occupied),
        _adjusted_mutual_information(occupied, feedback or Feedback()),
    )


def _adjusted_rand(table: Integers) -> float:
    """Hubert and Arabie (1985), in Python's integers: products of pair counts pass 64 bits."""

    def pairs(sizes: Integers) -> int:
        return sum(n * (n - 1) // 2 for n in sizes[sizes > 1].tolist())

    both, first, second = pairs(table), pairs(table.sum(axis=1)), pairs(table.sum(axis=0))
    if both == first == second:
        return 1.0
    every = pairs(np.array([table.sum()]))
    return 2 * (both * every - first * second) / ((first + second) * every - 2 * first * second)


def _adjusted_mutual_information(table: Integers, feedback: Feedback) -> float:
    """Vinh, Epps and Bailey (2010), normalised by the mean of the two entropies."""
    if np.count_nonzero(table) == table.shape[0] == table.shape[1]:
        return 1.0
    if 1 in table.shape:
        return 0.0

    def entropy(sizes: Integers) -> float:
        shares = sizes[sizes > 0] / sizes.sum()
        return float(-(shares * np.log(shares)).sum())

    rows, columns = table.sum(axis=1), table.sum(axis=0)
    apart = entropy(rows) + entropy(columns)
    chance = _expected_information(rows, columns, feedback)
    return (apart - entropy(table) - chance) / (apart / 2 - chance)


def _expected_information(rows: Integers, columns: Integers, feedback: Feedback) -> float:
    """The mean mutual information of random tables with these margins.

    Each count is hypergeometric. Summing over all its values, as scikit-learn does, takes time in
    proportion to the cells; those far from the mean add nothing, and are skipped.
    """
    from scipy.special import gammaln

    total, expected = float(rows.sum()), 0.0
    sizes, copies = np.unique(columns.astype(float), return_counts=True)
    for size, repeats in zip(*np.unique(rows.astype(float), return_counts=True), strict=True):
        feedback.check()
        mean = size * sizes / total
        reach = 9 * np.sqrt(mean) + 20
        first = np.maximum(np.floor(mean - reach), size + sizes - total).clip(0)
        last = np.minimum(np.ceil(mean + reach), sizes).clip(max=size)
        lengths = (last - first + 1).astype(np.intp)
        starts, column = lengths.cumsum() - lengths, np.repeat(np.arange(len(sizes)), lengths)
        n, other = np.arange(len(column)) + (first - starts)[column], sizes[column]
        cells = n, size - n, other - n, total - size - other + n
        log_odds = -np.sum([gammaln(terms + 1) for terms in cells], axis=0)
        odds = np.exp(log_odds - np.maximum.reduceat(log_odds, starts)[column])
        information = n / total * np.log(n.clip(1) / mean[column])
        terms = np.add.reduceat(odds * information, starts) / np.add.reduceat(odds, starts)
        expected += float(repeats * (copies * terms).sum())
    return expected


@dataclass(frozen=True)
class Score:
    """A cross-validated score.

    `value` is for all held-out samples together, 0 to 1. `spread` is the standard deviation
    over the folds in which the score has a meaning.
    """

    value: float
    spread: float


def confusion_matrices(folds: Sequence[tuple[Integers, Integers]], classes: int) -> Integers:
    """Return (folds, true, predicted) counts from each fold's true and predicted classes, from
    0."""
    return np.array([contingency(true + 1, given + 1, classes, classes) for true, given in folds])


@dataclass(frozen=True)
class Scores:
    """Cross-validated scores, from `confusions`: (folds, true class, predicted class) of counts."""

    confusions: Integers

    @property
    def folds(self) -> int:
        """The number of folds."""
        return len(self.confusions)

    @property
    def confusion(self) -> Integers:
        """(true class, given class), over all folds."""
        return np.asarray(self.confusions.sum(axis=0))

    @property
    def accuracy(self) -> Score:
        """The share of all samples that were classified correctly."""
        return _score(self._right.sum(axis=1), self.confusions.sum(axis=(1, 2)))

    @property
    def precision(self) -> tuple[Score, ...]:
        """For each class, the share of the samples given to it that belong to it."""
        return self._per_class(self.confusions.sum(axis=1))

    @property
    def recall(self) -> tuple[Score, ...]:
        """For each class, the share of its samples that were given to it."""
        return self._per_class(self.confusions.sum(axis=2))

    @property
    def f1(self) -> tuple[Score, ...]:
        """For each class, the harmonic mean of precision and recall."""
        return self._per_class((self.confusions.sum(axis=1) + self.confusions.sum(axis=2)) / 2)

    @property
    def _right(self) -> Integers:
        return self.confusions.diagonal(axis1=1, axis2=2)

    def _per_class(self, totals: Floats | Integers) -> tuple[Score, ...]:
        return tuple(map(_score, self._right.T, totals.T))


def confusion_scores(known: Integers, predicted: Integers, count: int) -> dict[str, Any]:
    """Return how well classes from 0 were predicted, as plain data for a model's diagnostics."""
    scores = Scores(confusion_matrices([(known, predicted)], count))
    recall = [score.value for score in scores.recall]
    return {
        "accuracy": scores.accuracy.value,
        "balanced_accuracy": float(np.mean(recall)),
        "precision": [score.value for score in scores.precision],
        "recall": recall,
        "f1": [score.value for score in scores.f1],
        "confusion": scores.confusion.tolist(),
    }


def _score(right: Integers, totals: Floats | Integers) -> Score:
    shares = right[totals > 0] / totals[totals > 0]
    if not len(shares):
        return Score(0.0, 0.0)
    spread = shares.std(ddof=1) if len(shares) > 1 else 0
    return Score(float(right.sum() / totals.sum()), float(spread))
