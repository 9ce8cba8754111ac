"""Squares of a map to learn from, and what they show of its grain. No seed takes part."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers, quantiles
from ..cells import Block, Sample, grow_box
from ..features.transforms import Transforms
from ..feedback import Feedback
from ..threads import Workers

# A square's side in cells, and the most values (cells × layers) in all of them
SIDE = 96
_MOST_VALUES = 8_000_000
_FEWEST_SQUARES = 24
# The squares that the grain is judged on, and the side of the tiles that they are cut into
_JUDGED_SQUARES = 32
_TILE = 12
_FEWEST_TILES, _MOST_TILES = 4, 600
_LEAST_FILLED = 0.6
# A layer has texture if its rough tiles have steps this many times those of its quiet ones. Even
# noise gives up to 1.8, and surveys from 2.2. See test_real_surveys_are_mapped_as_domains.
_UNEVEN = 2.0
# In white noise, cells that touch differ as much as cells that are two apart.
_WHITE = 0.85
_LAGS = (2, 3, 4, 6, 8, 12, 16, 24)


def choose_squares(sample: Sample) -> Integers:
    """Return (squares, 2): the row and column of those squares of a fixed lattice to learn from.

    They are in a fixed random order, so that any leading part is spread over the map.
    """
    keys = np.unique((sample.cells[0] // SIDE << 32) + sample.cells[1] // SIDE)
    mixed = keys.astype(np.uint64) + np.uint64(1)
    for _ in range(3):
        mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    most = max(_MOST_VALUES // (SIDE**2 * len(sample.names)), _FEWEST_SQUARES)
    return np.column_stack(np.divmod(keys[np.argsort(mixed)[:most]], 1 << 32))


def read_square(
    sample: Sample, transforms: Transforms, square: Integers, halo: int = 0
) -> tuple[Block, Floats]:
    """Return a square with its halo, and its (rows, height, width) of transformed values."""
    box = tuple(slice(at * SIDE, (at + 1) * SIDE) for at in square.tolist())
    block = sample.read(grow_box(box, halo))
    values = transforms.apply(block.values.reshape(len(block.values), -1), block.locations)
    values = np.where(block.mask.ravel(), transforms.clip_spikes(values), np.nan)
    return block, values.reshape(-1, *block.mask.shape)


def adjacent_cells(squares: Floats, most: int) -> tuple[Floats, Floats]:
    """Return (rows, cells) of some complete cells in (rows, squares, height, width), and the same
    of a neighbour of each."""
    complete = np.isfinite(squares).all(axis=0)
    places = np.nonzero(complete[:, :-1, :-1] & complete[:, 1:, :-1] & complete[:, :-1, 1:])
    drawn = np.random.default_rng(0).choice(len(places[0]), min(most, len(places[0])), False)
    square, row, column = (indices[drawn] for indices in places)
    down = np.arange(len(drawn)) % 2
    return squares[:, square, row, column], squares[:, square, row + down, column + 1 - down]


def cell_side(sample: Sample) -> float:
    """Return the side of a map's cells in map units, or that of a square of the same area."""
    places = sample.patch(0, 1).locations().reshape(2, 3, 3)
    across, down = places[:, 0, 1] - places[:, 0, 0], places[:, 1, 0] - places[:, 0, 0]
    return float(f"{abs(across[0] * down[1] - across[1] * down[0]) ** 0.5:.6g}")


@dataclass(frozen=True)
class Grain:
    """How a map's layers vary from cell to cell.

    It is `textured` if some layer is much rougher in some places than in others, and `white` if
    every layer's finest detail is independent from cell to cell. Over `length` cells, the layers'
    mean correlation falls to half that of adjacent cells.
    """

    textured: bool
    white: bool
    length: float


def read_some_squares(
    sample: Sample, transforms: Transforms, workers: Workers, feedback: Feedback
) -> Floats:
    """Return (rows, squares, height, width) of transformed values, enough to judge a map by."""
    squares = list(choose_squares(sample)[:_JUDGED_SQUARES])
    read = workers.map(lambda at: read_square(sample, transforms, at)[1], squares, feedback)
    return np.stack(read, axis=1)


def measure_grain(squares: Floats, workers: Workers, feedback: Feedback) -> Grain:
    """Return the grain of a map, from what `read_some_squares` gave."""
    layers = list(squares)
    steps = workers.map(_usual_steps, layers, feedback.quiet())
    textured, white = False, True
    for adjacent, further in steps:
        if len(adjacent) >= _FEWEST_TILES:
            quiet, rough = quantiles(adjacent, [0.1, 0.9])
            textured |= bool(rough > _UNEVEN * quiet)
            white &= bool(np.mean(adjacent >= _WHITE * further) >= 0.75)
    if not textured:
        return Grain(False, white, np.inf)
    adjacent, *further = np.mean(workers.map(_correlations, layers, feedback.quiet()), axis=0)
    lags = (lag for lag, found in zip(_LAGS, further, strict=True) if found < adjacent / 2)
    return Grain(True, white, next(lags, np.inf))


def _usual_steps(squares: Floats) -> Floats:
    """Return (2, tiles): the median step over one cell and over two, in some tiles with data."""
    count = SIDE // _TILE
    tiles = squares.reshape(-1, count, _TILE, count, _TILE).swapaxes(2, 3).reshape(-1, _TILE, _TILE)
    tiles = tiles[np.isfinite(tiles).mean(axis=(1, 2)) > _LEAST_FILLED]
    tiles = tiles[:: len(tiles) // _MOST_TILES + 1]
    medians = []
    for lag in (1, 2):
        down, across = tiles[:, lag:] - tiles[:, :-lag], tiles[:, :, lag:] - tiles[:, :, :-lag]
        steps = np.hstack([step.reshape(-1, _TILE * (_TILE - lag)) for step in (down, across)])
        medians.append(quantiles(np.abs(steps), [0.5])[0])
    return np.array(medians)


def _correlations(squares: Floats) -> list[float]:
    """Return one layer's correlation at a lag of 1 and at each of `_LAGS`, with its tails cut."""
    known = squares[:, ::3, ::3][np.isfinite(squares[:, ::3, ::3])]
    if not len(known) or not np.ptp(limits := quantiles(known, [0.02, 0.98])):
        return [0.0] * (1 + len(_LAGS))
    cells = (squares.clip(*limits) - limits[0]) / np.ptp(limits)
    variance, correlations = np.nanvar(cells[:, ::3, ::3]), []
    for lag in (1, *_LAGS):
        down = cells[:, lag::3, ::3] - cells[:, :-lag:3, ::3]
        across = cells[:, ::3, lag::3] - cells[:, ::3, :-lag:3]
        steps = np.concatenate([step[np.isfinite(step)] for step in (down, across)])
        correlations.append(1 - float(steps @ steps) / (2 * variance * len(steps) or np.inf))
    return correlations
