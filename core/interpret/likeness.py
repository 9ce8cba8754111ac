"""How like a few signatures each cell is, as a rank among the cells of the area."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..arrays import Floats
from ..features.gaps import Compositions, marginal, patterns
from ..features.scaling import Scaling
from ..feedback import Feedback
from ..methods.partition import distinct_cells
from ..prototypes import lift, nearest, squared_distances
from ..threads import Workers

_MOST_SIGNATURES = 500
_PARTS = 3
_PART_CELLS = 10
_PART_SHARE = 0.2
# Shares of the area, closest together among the most alike, where they matter.
_KNOTS = np.linspace(0, 1, 500) ** 2


def signatures_of(targets: Sequence[Floats], workers: Workers, feedback: Feedback) -> Floats:
    """(signatures, features) from each target's (features, cells).

    Targets are never averaged together, since the mean of two kinds of rock is like neither.
    """
    found = workers.map(_main_parts, targets, feedback)
    signatures = np.unique(np.vstack(found).astype(np.float64), axis=0)
    if len(signatures) <= _MOST_SIGNATURES:
        return signatures
    feedback.note(
        f"Of {len(signatures):,} signatures, the {_MOST_SIGNATURES} most varied are used."
    )
    chosen, apart = [0], np.full(len(signatures), np.inf)
    while len(chosen) < _MOST_SIGNATURES:
        apart = np.minimum(apart, np.square(signatures - signatures[chosen[-1]]).sum(axis=1))
        chosen.append(int(apart.argmax()))
    return signatures[chosen]


def _main_parts(cells: Floats) -> Floats:
    """The medians of a target's larger parts, so that a rim of host rock does not count."""
    count = min(_PARTS, cells.shape[1] // _PART_CELLS)
    if count < 2 or distinct_cells(cells, count) < count:
        return np.median(cells, axis=1)[None]
    from sklearn.cluster import KMeans

    parts = KMeans(count, n_init=3, random_state=0).fit_predict(cells.T)
    large = np.flatnonzero(np.bincount(parts) >= _PART_SHARE * len(parts))
    return np.array([np.median(cells[:, parts == part], axis=1) for part in large])


class _Scale:
    """Distance and rank for the cells that have one set of rows."""

    def __init__(self, scaling: Scaling, signatures: Floats, sample: Floats) -> None:
        self._scaling, self._signatures = scaling, signatures
        ordered = np.sort(self.distances(sample))
        self.knots = np.unique(np.append(0, np.quantile(ordered, _KNOTS, method="lower")))
        self.ranks = 100 * (1 - ordered.searchsorted(self.knots) / len(ordered))

    def distances(self, values: Floats) -> Floats:
        features = self._scaling.apply(values).clip(-1e12, 1e12)
        winners = nearest(self._signatures, lift(features))
        return np.sqrt(squared_distances(self._signatures, features, winners))

    def of(self, values: Floats) -> Floats:
        distances = self.distances(values)
        return np.array([np.interp(distances, self.knots, self.ranks), distances], np.float32)


class Likeness:
    """`sample` is (rows, cells) of transformed, complete values from the whole area.

    A cell that lacks layers has fewer ways to differ, so it is ranked against the sample as seen
    through its own layers. Otherwise the poorest coverage would look the most promising.
    """

    def __init__(
        self, scaling: Scaling, signatures: Floats, sample: Floats, compositions: Compositions = ()
    ) -> None:
        self._scaling, self._signatures, self._sample = scaling, signatures, sample
        self._compositions = compositions
        self._whole = _Scale(scaling, signatures, sample)
        self._partial = lru_cache(256)(self._scale_for)

    def distance_at(self, similarity: float) -> float:
        return float(np.interp(similarity, self._whole.ranks[::-1], self._whole.knots[::-1]))

    def of(self, values: Floats) -> Floats:
        """(2, cells): the percentage of the area that is no more alike, and the distance."""
        if np.isfinite(values).all():
            return self._whole.of(values)
        results = np.full((2, values.shape[1]), np.nan, np.float32)
        for present, which in patterns(values):
            if present.any():
                scale = self._whole if present.all() else self._partial(tuple(present))
                some = values.take(which, axis=1)
                some[~present] = self._scaling.centre[~present, None]
                results[:, which] = scale.of(some)
        return results

    def _scale_for(self, present: tuple[bool, ...]) -> _Scale:
        matrix, projection = marginal(self._scaling, np.array(present), self._compositions)
        scaling = replace(self._scaling, matrix=matrix)
        return _Scale(scaling, self._signatures @ projection.T, self._sample)
