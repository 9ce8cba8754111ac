"""From labelled samples to the sites that are fitted, with their statistics."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from ...arrays import Floats, Integers
from ...cells import Sample, grow_box
from ...features.labels import draw_balanced, ranks_within
from ...features.outcrops import Outcrops
from ...features.training import TrainingData
from ...features.transforms import Transforms
from ...feedback import Feedback
from ...model.surroundings import Surroundings, fill_gaps, transformed_block
from ...threads import Workers
from ..context import width_in_cells
from ..domains import first_neighbourhood
from ..squares import cell_side
from .folds import block_folds

# The most sites on a grid. The time of a fit grows with their cube.
MOST_SITES = 1500
# A class keeps this many sites before its shapes are thinned.
_ENOUGH_SITES = 20
# The most sites of one line or polygon on a map
_SITES_OF_SHAPE = 80
# With fewer shapes, a class is tested on quarters of them.
_ENOUGH_SHAPES = 4
# The wider neighbourhood, as a share of a map's side and between limits in cells, and the narrower
# as a share of that. An inversion is smooth already, so 3D grids get the least.
_SHARE_OF_SIDE, _LEAST_WIDTH, _MOST_WIDTH, _NARROW = 1 / 60, 3.0, 6.0, 0.4
# With more rows than this, a cell is known by its own values alone.
_MOST_ROWS = 60
# Of a layer's mean squared step: what counts as no texture at all
_TEXTURE_FLOOR = 0.1
# Scores are cut only where they could overflow, so that strange cells stay strange.
_LARGEST_SCORE = 1e4
# Sites in one square of this side are read together.
_SQUARE = 64
# For filling gaps: the rounds of expectation-maximisation, their samples, and the ridge
_ROUNDS, _ROUND_SAMPLES, _RIDGE = 6, 4000, 0.05


def fit_surroundings(sample: Sample, training: TrainingData, scale: float) -> Surroundings:
    """Return how cells are to be measured. `scale` is the wider width in map units, or 0."""
    cell = cell_side(sample) if sample.axes == 2 else 1.0
    first = first_neighbourhood(training.values, training.values, 1.0, cell)
    limits = first.centre[:, None] + np.outer(first.spread, [-_LARGEST_SCORE, _LARGEST_SCORE])
    steps = [
        first.scores(here, row) - first.scores(beside, row)
        for row, (here, beside) in enumerate(zip(training.values, training.neighbours, strict=True))
    ]
    squares = np.nansum(np.square(steps), axis=1) / np.isfinite(steps).sum(axis=1).clip(1)
    floor = (_TEXTURE_FLOOR * squares.astype(np.float64)).clip(1e-12)
    neighbourhood = replace(first, limits=limits, floor=floor)
    if not sample.axes or len(steps) > _MOST_ROWS:
        return Surroundings(neighbourhood, ())
    width = _LEAST_WIDTH
    if sample.axes == 2:
        usual = np.clip(_SHARE_OF_SIDE * np.sqrt(sample.population), _LEAST_WIDTH, _MOST_WIDTH)
        width = width_in_cells(scale, cell) if scale else round(float(usual), 1)
    return Surroundings(neighbourhood, (_NARROW * width, width))


def thin_outcrops(outcrops: Outcrops, surroundings: Surroundings, seed: int) -> Outcrops:
    """Return the cells to fit, in random order, in groups that can be held out.

    Cells of one shape that share a neighbourhood say the same thing, so only one is kept. The
    order and the groups' numbers follow from the cells' places, so a new outcrop changes no other.
    """
    lots = _lots(outcrops.cells, seed)
    outcrops, lots = outcrops.take(np.argsort(lots)), np.sort(lots)
    shapes = np.arange(len(lots)) if outcrops.groups is None else outcrops.groups
    on_map, groups, kept = len(outcrops.cells) == 2, shapes * 4, []
    for index in range(len(outcrops.names)):
        members = np.flatnonzero(outcrops.classes == index)
        side = round(2 * max(surroundings.widths, default=1)) if on_map else 1
        while True:
            keys = np.vstack([shapes[members], outcrops.cells[:, members] // side])
            firsts = members[np.unique(keys, axis=1, return_index=True)[1]]
            if side == 1 or len(firsts) >= _ENOUGH_SITES:
                break
            side //= 2
        if on_map:
            firsts = firsts[ranks_within(shapes[firsts], firsts) < _SITES_OF_SHAPE]
        kept.append(firsts)
        if on_map and len(few := np.unique(shapes[firsts])) < _ENOUGH_SHAPES:
            for cells in (firsts[shapes[firsts] == shape] for shape in few):
                groups[cells] += block_folds(outcrops.locations[:, cells], 2)
    chosen = np.sort(np.concatenate(kept))
    chosen = chosen[draw_balanced(outcrops.classes[chosen], MOST_SITES)]
    _, first, which = np.unique(groups[chosen], return_index=True, return_inverse=True)
    cut = np.unique(outcrops.classes[groups != shapes * 4]).tolist()
    return replace(
        outcrops.take(chosen),
        groups=lots[chosen][first][which],
        quartered=tuple(outcrops.names[index] for index in cut),
    )


def _lots(cells: Integers, seed: int) -> Integers:
    """Return a random number for each of (axes, cells) that depends on its place alone."""
    mixed = np.full(cells.shape[1], seed + 1, np.uint64)
    for indices in (*cells, *cells):
        mixed = (mixed + indices.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(31)
    return (mixed >> np.uint64(2)).astype(np.int64)


class StatisticsReader:
    """Reads the statistics of cells on a grid, and remembers them."""

    def __init__(self, sample: Sample, transforms: Transforms, surroundings: Surroundings) -> None:
        self._sample, self._transforms, self._surroundings = sample, transforms, surroundings
        self._known: dict[tuple[int, ...], Floats] = {}

    def read(self, cells: Integers, workers: Workers, feedback: Feedback) -> Floats:
        """Return (statistics, cells) for (axes, cells) of indices."""
        wanted = list(map(tuple, cells.T.tolist()))
        squares: dict[tuple[int, ...], list[tuple[int, ...]]] = {}
        for cell in sorted(set(wanted) - self._known.keys()):
            squares.setdefault(tuple(index // _SQUARE for index in cell), []).append(cell)
        for found in workers.map(self._read_square, list(squares.values()), feedback):
            self._known.update(found)
        return np.column_stack([self._known[cell] for cell in wanted])

    def _read_square(self, cells: list[tuple[int, ...]]) -> dict[tuple[int, ...], Floats]:
        low, high = np.min(cells, axis=0), np.max(cells, axis=0) + 1
        box = tuple(map(slice, low.tolist(), high.tolist()))
        block = self._sample.read(grow_box(box, self._surroundings.reach))
        values = transformed_block(self._transforms, block, Counter())
        statistics = self._surroundings.around(values)
        found = statistics[(slice(None), *(cells - low).T)]
        return dict(zip(cells, found.T, strict=True))


def complete(statistics: Floats) -> tuple[Floats, Floats]:
    """Return (statistics, samples) with its gaps filled in, and the covariance that fills them.

    That is estimated by expectation-maximisation (Dempster, Laird and Rubin, 1977).
    """
    statistics = statistics.astype(np.float64)
    some = statistics[:, :_ROUND_SAMPLES]
    counts = np.isfinite(some).sum(axis=1).clip(1)
    centre = np.nansum(some, axis=1) / counts
    covariance = np.diag(np.nansum(np.square(some - centre[:, None]), axis=1) / counts + 1e-6)
    for _ in range(_ROUNDS if np.isnan(some).any() else 1):
        filled, errors = fill_gaps(some, centre, covariance)
        centre = filled.mean(axis=1)
        covariance = np.atleast_2d(np.cov(filled, ddof=0)) + errors / some.shape[1]
        covariance = (1 - _RIDGE) * covariance + np.diag(_RIDGE * covariance.diagonal() + 1e-6)
    return fill_gaps(statistics, centre, covariance)[0], covariance
