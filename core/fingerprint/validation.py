"""Scores on held-out windows, and their spread over the folds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers

_KINDS = {"time": "by time block", "station": "by station", "shuffled": "shuffled (optimistic)"}


@dataclass(frozen=True)
class Score:
    """`value` is for all held-out windows together, 0 to 1. `spread` is the standard deviation
    over the folds in which the score has a meaning."""

    value: float
    spread: float


@dataclass(frozen=True)
class Validation:
    """`confusions` count windows: (folds, true class, given class)."""

    folds_by: str
    confusions: Integers

    @classmethod
    def of(
        cls, folds_by: str, classes: int, folds: Sequence[tuple[Integers, Integers]]
    ) -> Validation:
        """From each fold's true and given classes."""
        counts = [
            np.bincount(true.astype(np.intp) * classes + given, minlength=classes**2)
            for true, given in folds
        ]
        return cls(folds_by, np.reshape(counts, (-1, classes, classes)))

    @property
    def folds(self) -> int:
        return len(self.confusions)

    @property
    def kind(self) -> str:
        """The kind of folds, in words."""
        return _KINDS[self.folds_by]

    @property
    def confusion(self) -> Integers:
        """(true class, given class), over all folds."""
        return np.asarray(self.confusions.sum(axis=0))

    @property
    def accuracy(self) -> Score:
        return _score(self._right.sum(axis=1), self.confusions.sum(axis=(1, 2)))

    @property
    def precision(self) -> tuple[Score, ...]:
        return self._per_class(self.confusions.sum(axis=1))

    @property
    def recall(self) -> tuple[Score, ...]:
        return self._per_class(self.confusions.sum(axis=2))

    @property
    def f1(self) -> tuple[Score, ...]:
        return self._per_class((self.confusions.sum(axis=1) + self.confusions.sum(axis=2)) / 2)

    @property
    def _right(self) -> Integers:
        return self.confusions.diagonal(axis1=1, axis2=2)

    def _per_class(self, totals: Floats | Integers) -> tuple[Score, ...]:
        return tuple(map(_score, self._right.T, totals.T))


def _score(right: Integers, totals: Floats | Integers) -> Score:
    shares = right[totals > 0] / totals[totals > 0]
    if not len(shares):
        return Score(0.0, 0.0)
    spread = shares.std(ddof=1) if len(shares) > 1 else 0
    return Score(float(right.sum() / totals.sum()), float(spread))
