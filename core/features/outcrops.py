"""Outcrops: the cells of a grid whose unit has been seen."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from ..arrays import Floats, Integers
from .labels import TrainingLabels

# Places this close, in map units, are the middle of one cell.
_SAME_PLACE = 1e-6


@dataclass(frozen=True)
class KnownRuns:
    """The known cells of a map, as runs along its rows.

    `runs` is (runs, 4) of row, first column, length and class from 0, in the order of the cells.
    `matrix` is (2, 3), and takes (easting, northing, 1) to a column and a row.
    """

    matrix: Floats
    runs: Integers

    def classes_at(self, locations: Floats) -> Integers:
        """Return the class at each of (2, cells), or −1 where none is known."""
        column, row = np.floor(self.matrix[:, :2] @ locations + self.matrix[:, 2:]).astype(np.int64)
        classes = np.full(len(row), -1)
        rows, firsts, lengths, _ = self.runs.T
        near = (rows >= row.min()) & (rows <= row.max())
        near &= (firsts <= column.max()) & (firsts + lengths > column.min())
        if near.any():
            rows, firsts, lengths, known = self.runs[near].T
            starts, cells = (rows << 32) + firsts, (row << 32) + column
            run = starts.searchsorted(cells, "right") - 1
            inside = (run >= 0) & (cells < (starts + lengths)[run])
            classes[inside] = known[run[inside]]
        return classes


@dataclass(frozen=True)
class KnownVoxels:
    """The known cells of a 3D grid: their (3, cells) `locations`, and their `classes` from 0."""

    locations: Floats
    classes: Integers

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.locations.T)

    def classes_at(self, locations: Floats) -> Integers:
        """Return the class at each of (3, cells), or −1 where none is known."""
        found = self._tree.query(locations.T, distance_upper_bound=_SAME_PLACE)[1]
        return np.append(self.classes, -1)[found]


@dataclass(frozen=True, kw_only=True)
class Outcrops(TrainingLabels):
    """Training samples on a grid. Each of `groups` is one point, line, polygon or drill hole.

    `cells` is (axes, samples) of indices into the grid. `known` has every cell whose class was
    given, of which the samples may be only a part.
    """

    cells: Integers
    known: KnownRuns | KnownVoxels

    def take(self, samples: Integers) -> Outcrops:
        """Return the samples at these indices."""
        return replace(cast(Outcrops, super().take(samples)), cells=self.cells[:, samples])
