"""A classifier learned from outcrops: regression kriging of each unit's indicator.

A unit's score at a cell is the sum of two parts. One is a kernel regression on the cell's
statistics, which holds anywhere. The other spreads what that leaves unexplained at each outcrop
over the ground nearby, and is exactly zero beyond its reach.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Integers
from ..features.outcrops import KnownRuns, KnownVoxels
from ..features.scaling import Scaling
from ..feedback import SILENT, Feedback
from ..prototypes import append_norms, chunks, distance_rows
from .surroundings import Surroundings, fill_gaps

# On a map, the part of position is computed at nodes and interpolated. They are this share of its
# reach apart, and at most so many cells.
_NODE_SPACING, _WIDEST_STRIDE = 1 / 100, 16
# A table of this many distances stays in the processor's cache.
_CACHED_VALUES = 150_000


def nearness(distances: Floats) -> Floats:
    """Turn distances, as shares of the reach, into Askey's kernel (1 − d)², in place."""
    np.subtract(1, np.minimum(distances, 1, out=distances), out=distances)
    return np.square(distances, out=distances)


@dataclass(frozen=True)
class Likeness:
    """The part of the scores that comes from the layers.

    It is `weights` (classes, landmarks) times exp(−distance) to each of `landmarks`, which are
    (landmarks, features) in the space of `scaling`.
    """

    scaling: Scaling
    landmarks: Floats
    weights: Floats

    @cached_property
    def _rows(self) -> Floats:
        return distance_rows(self.landmarks)

    def evaluate(self, statistics: Floats) -> Floats:
        """Return each class's scores, and as a last row the distance to the nearest landmark."""
        scaling, weights = self.scaling, self.weights.astype(np.float32)
        statistics = fill_gaps(statistics, scaling.centre, scaling.covariance)[0]
        augmented = append_norms(scaling.apply(statistics))
        results = np.empty((len(weights) + 1, statistics.shape[1]), np.float32)
        step = _CACHED_VALUES // len(self.landmarks)
        for start in range(0, statistics.shape[1], step):
            run = slice(start, start + step)
            table = self._rows @ augmented[:, run]
            # Rounding may take a square below zero.
            np.sqrt(np.abs(table, out=table), out=table)
            results[-1, run] = table.min(axis=0)
            results[:-1, run] = weights @ np.exp(np.negative(table, out=table), out=table)
        return results


@dataclass(frozen=True)
class Position:
    """The part of the scores that comes from where a cell is.

    It is `weights` (classes, sites) times the `nearness` to each of `sites`, which are (axes,
    sites). `reach` has a length for each axis, in map units.
    """

    sites: Floats
    reach: Floats
    weights: Floats

    def evaluate(self, locations: Floats, feedback: Feedback = SILENT) -> Floats:
        """Return each class's scores, and as a last row the distance to the nearest site as a
        share of the reach, up to 1."""
        from scipy.spatial.distance import cdist

        sites, cells = self.sites.T / self.reach, locations.T / self.reach
        results = np.zeros((len(self.weights) + 1, len(cells)), np.float32)
        for run in chunks(len(cells), 4 * len(sites)):
            feedback.check()
            low, high = cells[run].min(axis=0) - 1, cells[run].max(axis=0) + 1
            near = ((sites > low) & (sites < high)).all(axis=1)
            table = cdist(cells[run], sites[near])
            results[-1, run] = table.min(axis=1, initial=1)
            results[:-1, run] = self.weights[:, near] @ nearness(table).T
        return results

    def evaluate_map(
        self, corner: Floats, steps: Floats, shape: tuple[int, ...], coarseness: int = 1
    ) -> Floats:
        """Do as `evaluate` for a window of a map, and return (rows, *shape).

        `corner` is the middle of its first cell, and the columns of `steps` lead to the next cell
        down and across. The nodes are counted from the first site, so windows leave no seams.
        They are `coarseness` times as far apart as usual.
        """
        cell = np.linalg.norm(steps, axis=0).max()
        spacing = coarseness * _NODE_SPACING * self.reach[0] / cell
        stride = int(np.clip(spacing + 1e-6, 1, _WIDEST_STRIDE))
        first = np.floor(np.linalg.solve(steps, corner - self.sites[:, 0]) + 0.251).astype(int)
        starts = (first % stride).tolist()
        nodes = [
            np.arange(-start, side + stride, stride)
            for start, side in zip(starts, shape, strict=True)
        ]
        offsets = np.array(np.meshgrid(*nodes, indexing="ij"))
        values = self.evaluate(corner[:, None] + steps @ offsets.reshape(2, -1))
        values = values.reshape(-1, *offsets.shape[1:])
        for axis in (2, 1):
            node, past = np.divmod(np.arange(shape[axis - 1]) + starts[axis - 1], stride)
            shares = (past / stride).astype(np.float32).reshape(-1, *[1] * (2 - axis))
            slopes = np.diff(values, axis=axis).take(node, axis=axis)
            values = values.take(node, axis=axis) + shares * slopes
        return values


@dataclass(frozen=True)
class Area:
    """What holds only where a classifier was fitted: `position`, and the `known` cells.

    The area is recognised by its `marks`, which are (axes, cells) of locations, and the own scores
    of those cells in `mark_scores`.
    """

    position: Position
    known: KnownRuns | KnownVoxels
    marks: Floats
    mark_scores: Floats


@dataclass(frozen=True)
class Calibration:
    """How scores become probabilities: by a softmax, whose sharpness falls from `near` at an
    outcrop to `far` beyond the reach of all. There, a share `guess` is spread evenly over the
    classes, since ground that nobody has seen can be other than it looks.

    A cell is unlike any outcrop if it is farther than `familiar` from every landmark.
    """

    near: float
    far: float
    guess: float
    familiar: float

    def probabilities(self, scores: Floats, remoteness: Floats, novelty: Floats) -> Floats:
        """Return (classes, cells). `remoteness` runs from 0 at an outcrop to 1 out of reach."""
        fading = np.sqrt(remoteness)
        sharpness = self.near * np.exp(float(np.log(self.far / self.near)) * fading)
        sharpness /= np.square(np.maximum(novelty, 1))
        shares = np.exp((scores - scores.max(axis=0)) * sharpness)
        guessed = self.guess * fading
        shares *= (1 - guessed) / shares.sum(axis=0)
        return np.add(shares, guessed / len(shares), out=shares)


@dataclass(frozen=True)
class Classifier:
    """Gives each cell a probability of each class. Without an `area` it uses no position."""

    surroundings: Surroundings
    likeness: Likeness
    calibration: Calibration
    area: Area | None = None

    def predict(
        self, statistics: Floats, position: Floats | None, known: Integers | None
    ) -> tuple[Floats, Floats]:
        """Return (classes, cells) of probabilities, and each cell's novelty, which is over 1 if it
        is unlike any outcrop.

        `position` is what `Position.evaluate` gives, and `known` what `classes_at` gives.
        """
        found = self.likeness.evaluate(statistics)
        scores, novelty = found[:-1], found[-1] / self.calibration.familiar
        remoteness: Floats = np.ones(1, np.float32).repeat(len(novelty))
        if position is not None:
            scores += position[:-1]
            remoteness = position[-1].clip(0)
        probabilities = self.calibration.probabilities(scores, remoteness, novelty)
        if known is not None:
            cells = np.flatnonzero(known >= 0)
            probabilities[:, cells], novelty[cells] = 0, 0
            probabilities[known[cells], cells] = 1
        return probabilities, novelty
