"""The four seismic attributes of Bernardinetti and Bruno (2019).

Amplitudes and results are (samples, traces), and NaN is missing. A window reaches `half` samples up
and down and `step_out` traces to each side. At an edge or beside a gap it takes whatever it holds.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...arrays import Floats, Integers, Mask

# The floor of the mean square, which is −80 dB
_QUIETEST = 1e-8
# How many pairs of grey levels are sorted at once: few enough to stay in the cache.
_BATCH = 2**17
# Above the code of any pair of 8-bit grey levels
_NO_PAIR = 2**16


def window_sum(values: Floats, half: int, step_out: int = 0) -> Floats:
    """Return the sum over the window around each sample.

    Summed in a fixed order, so that a cell's result does not depend on where its block lies.
    """
    height, width = values.shape
    padded = np.pad(values, ((half, half), (step_out, step_out)))
    down = padded[:height].copy()
    for row in range(1, 2 * half + 1):
        down += padded[row : row + height]
    total = down[:, :width].copy()
    for column in range(1, 2 * step_out + 1):
        total += down[:, column : column + width]
    return total


def energy(amplitudes: Floats, half: int) -> Floats:
    """Return the mean square along the trace, in decibels."""
    live = np.isfinite(amplitudes)
    squares = window_sum(np.where(live, amplitudes, 0) ** 2, half)
    counts = window_sum(live.astype(amplitudes.dtype), half)
    return 10 * np.log10(np.maximum(squares / np.maximum(counts, 1), _QUIETEST))


def slope(amplitudes: Floats, steps: Floats, half: int, step_out: int) -> Floats:
    """Return the reflectors' slope.

    Samples per column by which reflectors deepen to the right, from the structure tensor. `steps`
    is the spacing at each trace, in columns.
    """
    padded = np.pad(amplitudes, 1, constant_values=np.nan)
    across, down = padded[:, 2:] - padded[:, :-2], padded[2:] - padded[:-2]
    # Scharr's weights keep the gradient's direction true down to four samples a cycle.
    across = (3 * (across[:-2] + across[2:]) + 10 * across[1:-1]) / steps
    down = 3 * (down[:, :-2] + down[:, 2:]) + 10 * down[:, 1:-1]
    known = np.isfinite(across + down)
    across, down = np.where(known, across, 0), np.where(known, down, 0)
    mixed = window_sum(across * down, half, step_out)
    excess = window_sum(down**2 - across**2, half, step_out)
    slopes = np.tan(np.arctan2(-2 * mixed, excess).astype(np.float64) / 2)
    return np.where(window_sum(known.astype(np.float32), half, step_out) > 0, slopes, np.nan)


def similarity(amplitudes: Floats, slopes: Floats, half: int) -> Floats:
    """Return how alike the neighbouring traces are, from 0 to 1.

    1 − |a − b| / (|a| + |b|) for the traces on either side, followed along the reflectors so that
    dip alone does not lower it. A trace stands in for one missing neighbour.
    """
    padded = np.pad(amplitudes, ((half, half + 1), (1, 1)), constant_values=np.nan)
    shift = np.nan_to_num(slopes).clip(-half, half)
    left, right = (
        _shift_traces(padded[:, :-2], -shift, half),
        _shift_traces(padded[:, 2:], shift, half),
    )
    left, right = (
        np.where(np.isnan(left) & np.isfinite(right), amplitudes, left),
        np.where(np.isnan(right) & np.isfinite(left), amplitudes, right),
    )
    known = np.isfinite(left + right)
    apart, first, second = (
        np.sqrt(window_sum(np.where(known, values, 0) ** 2, half))
        for values in (left - right, left, right)
    )
    with np.errstate(invalid="ignore"):
        return (1 - apart / (first + second)).clip(0, 1)


def _shift_traces(padded: Floats, shift: Floats, margin: int) -> Floats:
    whole = np.floor(shift)
    rows = whole.astype(np.intp) + np.arange(margin, margin + len(shift))[:, None]
    upper, lower = (np.take_along_axis(padded, rows + offset, axis=0) for offset in (0, 1))
    return upper + (shift - whole).astype(padded.dtype) * (lower - upper)


def grey(amplitudes: Floats, limit: float, levels: int) -> Integers:
    """Return grey levels from 0, in even steps from −`limit` to `limit`, and −1 where missing."""
    steps = np.floor((amplitudes / limit + 1) * (levels / 2)).clip(0, levels - 1)
    return np.nan_to_num(steps, nan=-1).astype(np.int32)


def entropy(greys: Integers, half: int, step_out: int) -> Floats:
    """Return −Σ p ln p of the symmetric co-occurrence matrix of neighbouring traces' greys.

    A window holds far fewer pairs than the matrix has cells, so its pairs are sorted and counted.
    """
    padded = np.pad(greys.astype(np.int32), ((half,) * 2, (step_out,) * 2), constant_values=-1)
    low, high = (pick(padded[:, :-1], padded[:, 1:]) for pick in (np.minimum, np.maximum))
    shape, (height, width) = (2 * half + 1, 2 * step_out), greys.shape
    size = shape[0] * shape[1]
    windows = sliding_window_view(np.where(low < 0, _NO_PAIR, low << 8 | high), shape)
    counts = np.arange(size + 1.0)
    weights = counts * np.log(np.maximum(counts, 1))
    sums = np.empty((height, width))
    columns = min(max(_BATCH // size, 1), width)
    rows = max(_BATCH // (size * columns), 1)
    for row in range(0, height, rows):
        for column in range(0, width, columns):
            part = np.s_[row : row + rows, column : column + columns]
            pairs = windows[part].copy().reshape(-1, size)
            sums[part] = _run_sums(pairs, weights).reshape(sums[part].shape)

    def count_pairs(chosen: Mask) -> Floats:
        down = window_sum(chosen.astype(np.float32), half)[half : half + height]
        return sliding_window_view(down, shape[1], axis=1).sum(axis=2, dtype=np.float64)

    total, unequal = count_pairs(low >= 0), count_pairs((low >= 0) & (low != high))
    sums -= weights[size - total.astype(int)]
    # A pair of unequal levels is shared between two cells of the matrix.
    with np.errstate(divide="ignore", invalid="ignore"):
        entropies = np.log(total) + (unequal * math.log(2) - sums) / total
    return np.where(total > 0, entropies.clip(0), np.nan)


def _run_sums(pairs: Integers, weights: Floats) -> Floats:
    """For each row, which is sorted in place, the sum of `weights` at each value's count."""
    pairs.sort(axis=1)
    flat, size = pairs.ravel(), pairs.shape[1]
    starts = np.ones(flat.size + 1, bool)
    np.not_equal(flat[1:], flat[:-1], out=starts[1:-1])
    starts[::size] = True
    places = np.flatnonzero(starts)
    firsts = np.searchsorted(places, np.arange(0, flat.size, size))
    return np.add.reduceat(weights[np.diff(places)], firsts)
