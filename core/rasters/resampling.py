"""Reading bands on the target grid. Missing cells take no part, so they never smear into data.

In the functions, `source` is (bands, rows, columns) with NaN where missing, and has a margin of
`box_margin(box)` cells around the positions `x` and `y`. Results are (bands, positions).
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import groupby

import numpy as np

from ..arrays import Floats, Integers
from ..grid import Grid, Window
from ..prototypes import chunks
from .bands import InputBand
from .coordinates import Coordinates, short_way
from .layer import OpenLayer

# Positions are transformed exactly at every so many cells, and in between wherever interpolation
# would be out by more than the tolerance, in cells. Both are tied to the grid, not to blocks.
_STEP = 32
_TOLERANCE = 0.02
# The most source values that are held at once.
_SOURCE_VALUES = 2**22

# (columns, rows) of source cells averaged at each position; (1, 1) is bilinear interpolation.
SourceBox = tuple[int, int]


class Resampler:
    """Reads the bands that share one native grid, on the target grid.

    `bands`, and the `periods` of those that are angles, are keyed by their row in the stack.
    """

    def __init__(
        self,
        bands: Mapping[int, InputBand],
        periods: Mapping[int, float],
        native: Grid,
        target: Grid,
        blur: float,
        coordinates: Coordinates,
    ) -> None:
        """`blur` is the width, in native cells, to which the layers are to be smoothed."""
        self._bands = bands
        self._periods = [periods.get(row, 0) for row in bands]
        self._native, self._target, self._coordinates = native, target, coordinates
        self._dtype = np.result_type(*{band.layer.dtype for band in bands.values()})
        period = coordinates.columns_per_turn(native)
        # The columns after which the native cells repeat, if they fit round the globe
        self._repeat = round(period) if abs(period - round(period)) < 0.01 else 0
        spans = self._spans(period).clip(1, max(native.width, native.height))
        self.coarsening = bool(spans.max() >= 1.5)
        across, down = np.floor(np.maximum(spans, blur) + 0.5).astype(int).tolist()
        self.box = across, down
        offsets = self._transform_exactly(target.lattice(3)) - target.lattice(3)
        shift = np.rint(offsets[:, 4:5])  # at the middle
        errors = short_way(offsets - shift, self._repeat)
        in_step = self.box == (1, 1) and bool(np.all(np.abs(errors) < 0.01))
        self._shift = shift.ravel().astype(int).tolist() if in_step else None

    @property
    def resampled(self) -> bool:
        """Whether values are interpolated or averaged, and not copied cell for cell."""
        return self._shift is None

    def read(self, block: Window, out: Floats) -> None:
        """Fill these bands' rows of `out`, which is (bands of the stack, height, width)."""
        if self._shift is None:
            values = self._values_at(*self._positions(block, None))
            out[list(self._bands)] = values.reshape(-1, *block.shape)
        else:
            for layer, bands, rows in self._band_runs(list(self._bands)):
                self._read(layer, bands, block.moved(*self._shift), out[rows])

    def read_cells(self, block: Window, cells: Integers, out: Floats) -> None:
        """Fill these bands' rows of `out`, of (bands of the stack, cells), at flat indices."""
        if self._shift is None:
            out[list(self._bands)] = self._values_at(*self._positions(block, cells))
        else:
            for layer, bands, rows in self._band_runs(list(self._bands)):
                out[rows] = self._read_cells(layer, bands, block.moved(*self._shift), cells)

    def _spans(self, period: float) -> Floats:
        """The native columns and rows that a target cell usually spans where the grids overlap.
        No one cell can tell: beside a pole it spans a quarter of all longitudes."""
        native, target = self._native, self._target
        points = target.lattice(8, margin=-1 / 16)
        points = points[:, native.holds(self._transform_exactly(points))]
        if not points.size:
            points = self._coordinates.between(native.lattice(8, margin=-1 / 16), native, target)
        steps = np.hstack([points + np.array(step)[:, None] for step in ((0, 0), (1, 0), (0, 1))])
        here, right, below = np.hsplit(self._transform_exactly(steps), 3)
        spans = np.hypot(short_way(right - here, period), short_way(below - here, period))
        spans = spans[:, np.isfinite(spans).all(axis=0)]
        return np.median(spans, axis=1) if spans.size else np.ones(2)

    def _split_at_seam(self, window: Window) -> list[Window]:
        """The window from left to right, in pieces: past the seam it goes on at the other side."""
        if not self._repeat:
            return [window]
        columns, width = window.column + np.arange(window.width), self._native.width
        wrapped = columns % self._repeat
        columns = np.where(
            ((columns < 0) | (columns >= width)) & (wrapped < width), wrapped, columns
        )
        runs = np.split(columns, np.flatnonzero(np.diff(columns) != 1) + 1)
        return [Window(window.row, int(run[0]), window.height, len(run)) for run in runs]

    def _read(self, layer: OpenLayer, bands: list[int], window: Window, out: Floats) -> None:
        pieces = self._split_at_seam(window)
        if len(pieces) == 1:
            layer.read(bands, pieces[0], out)
            return
        parts = [np.empty((len(bands), *piece.shape), out.dtype) for piece in pieces]
        for piece, part in zip(pieces, parts, strict=True):
            layer.read(bands, piece, part)
        np.concatenate(parts, axis=2, out=out)

    def _read_cells(
        self, layer: OpenLayer, bands: list[int], window: Window, cells: Integers
    ) -> Floats:
        pieces = self._split_at_seam(window)
        if len(pieces) == 1:
            return layer.read_cells(bands, pieces[0], cells)
        values = np.empty((len(bands), *window.shape), layer.dtype)
        self._read(layer, bands, window, values)
        return values.reshape(len(bands), -1).take(cells, axis=1)

    def _band_runs(self, rows: list[int]) -> Iterator[tuple[OpenLayer, list[int], slice]]:
        """Bands of one layer that go to consecutive rows, and so can be read in one call."""
        items = list(enumerate(zip(rows, self._bands.values(), strict=True)))
        for (layer, _), run in groupby(
            items, lambda item: (item[1][1].layer, item[1][0] - item[0])
        ):
            pairs = [pair for _, pair in run]
            yield layer, [band.number for _, band in pairs], slice(pairs[0][0], pairs[-1][0] + 1)

    def _transform_exactly(self, positions: Floats) -> Floats:
        # Rounded, so that grids which share cell centres give back exactly the stored values.
        return self._coordinates.between(positions, self._target, self._native).round(6)

    def _positions(self, block: Window, cells: Integers | None) -> tuple[Floats, Floats]:
        """Return the native positions of the centres of some or all of a block's cells."""
        top, left = block.row // _STEP, block.column // _STEP
        band, down = np.divmod(np.arange(block.height) + block.row - top * _STEP, _STEP)
        strip, across = np.divmod(np.arange(block.width) + block.column - left * _STEP, _STEP)
        corners = (
            np.mgrid[top : top + band[-1] + 2, left : left + strip[-1] + 2][::-1] * _STEP + 0.5
        )
        knots, middles = (
            self._transform_exactly(points.reshape(2, -1)).reshape(points.shape)
            for points in (corners, corners[:, :-1, :-1] + _STEP / 2)
        )
        guesses = (
            knots[:, :-1, :-1] + knots[:, 1:, :-1] + knots[:, :-1, 1:] + knots[:, 1:, 1:]
        ) / 4
        curved = ~(np.abs(guesses - middles).max(axis=0) <= _TOLERANCE)

        lines = knots[:, band] + (down / _STEP)[:, None] * np.diff(knots, axis=1)[:, band]
        slopes = np.diff(lines) / _STEP
        if cells is None:
            positions = slopes.take(strip, axis=2)
            positions *= across
            positions += lines.take(strip, axis=2)
            positions = positions.reshape(2, -1)
        else:
            row, column = np.divmod(cells, block.width)
            positions = (
                slopes[:, row, strip[column]] * across[column] + lines[:, row, strip[column]]
            )
        if curved.any():
            row, column = np.divmod(
                np.arange(positions.shape[1]) if cells is None else cells, block.width
            )
            redo = curved[band[row], strip[column]]
            if redo.any():
                centres = np.array([column[redo] + block.column, row[redo] + block.row]) + 0.5
                positions[:, redo] = self._transform_exactly(centres)
        return positions[0], positions[1]

    def _values_at(self, x: Floats, y: Floats) -> Floats:
        inside = (x >= 0) & (x <= self._native.width) & (y >= 0) & (y <= self._native.height)
        if len(x) and inside.all():
            return self._values_inside(x, y)
        values = np.full((len(self._bands), len(x)), np.nan, self._dtype)
        if inside.any():
            values[:, inside] = self._values_inside(x[inside], y[inside])
        return values

    def _values_inside(self, x: Floats, y: Floats) -> Floats:
        margin = box_margin(self.box)
        window = Window.around(x, y, margin)
        count = len(self._bands)
        if (
            window.height * window.width * count > _SOURCE_VALUES
            and max(window.shape) > 4 * margin + 256
        ):
            # Too much to hold at once, as when coarsening a lot: take each half in turn.
            along = x if window.width > window.height else y
            first = along < (along.min() + along.max()) / 2
            values = np.empty((count, len(x)), self._dtype)
            for half in (first, ~first):
                values[:, half] = self._values_inside(x[half], y[half])
            return values
        return self._from_window(window, x, y)

    def _from_window(self, window: Window, x: Floats, y: Floats) -> Floats:
        """Return (bands, positions), from a window of the native grid that holds them all."""
        count = len(self._bands)
        source = np.empty((count, *window.shape), self._dtype)
        for layer, bands, rows in self._band_runs(list(range(count))):
            self._read(layer, bands, window, source[rows])
        x, y = x - window.column, y - window.row
        values = resample(source, x, y, self.box, self.coarsening)
        for row, period in enumerate(self._periods):
            if period:  # halfway between 355° and 5° is 0°, not 180°
                turn = source[row] * (2 * np.pi / period)
                vector = np.array([np.sin(turn), np.cos(turn)])
                mean = np.arctan2(*resample(vector, x, y, self.box, self.coarsening))
                values[row] = mean * (period / (2 * np.pi)) % period
        return values


class NearestResampler(Resampler):
    """Reads one band of codes, which cannot be averaged: a position takes the cell it lies in."""

    def _from_window(self, window: Window, x: Floats, y: Floats) -> Floats:
        (band,) = self._bands.values()
        cells = window.indices(x.astype(np.intp), y.astype(np.intp))
        return self._read_cells(band.layer, [band.number], window, cells)


def box_margin(box: SourceBox) -> int:
    """Return the number of source cells that `resample` needs on each side of a position."""
    return max(box) // 2 + 2


def resample(source: Floats, x: Floats, y: Floats, box: SourceBox, coarsening: bool) -> Floats:
    """Return the mean over a box around each position.

    A position has a value if its own cell has, or when `coarsening` if half of the box has.
    """
    if box == (1, 1):
        result = _bilinear(source, x - 0.5, y - 0.5)
        ragged = np.flatnonzero(np.isnan(result).any(axis=0))
        nearest = _nearest(source, x[ragged], y[ragged])
        ragged = ragged[(np.isnan(result[:, ragged]) & np.isfinite(nearest)).any(axis=0)]
        if len(ragged):
            mended = _mean_of_present(source, x[ragged], y[ragged], box, coarsening)
            result[:, ragged] = np.where(np.isnan(result[:, ragged]), mended, result[:, ragged])
        return result
    return _mean_of_present(source, x, y, box, coarsening)


def _mean_of_present(
    source: Floats, x: Floats, y: Floats, box: SourceBox, coarsening: bool
) -> Floats:
    present = np.isfinite(source)
    # Interpolating between sums of whole cells gives the exact sum over a box that cuts cells.
    corner = x - box[0] / 2, y - box[1] / 2
    total, count = (
        _bilinear(_moving_sum(_moving_sum(plane, box[0], 2), box[1], 1), *corner)
        for plane in (np.where(present, source, 0).astype(np.float64), present.astype(np.float32))
    )
    half = 0.499 * box[0] * box[1]
    enough = count >= half if coarsening else np.isfinite(_nearest(source, x, y))
    return np.divide(total, count, out=np.full_like(total, np.nan), where=enough)


def _nearest(source: Floats, x: Floats, y: Floats) -> Floats:
    return source[:, y.astype(np.intp), x.astype(np.intp)]


def _bilinear(source: Floats, x: Floats, y: Floats) -> Floats:
    """At fractional indices. NaN if any of the four cells is."""
    width = source.shape[2]
    flat = source.reshape(len(source), -1)
    result = np.empty((len(source), len(x)), source.dtype)
    for run in chunks(len(x), 4 * len(source)):
        left, top = np.floor(x[run]), np.floor(y[run])
        across, down = (x[run] - left).astype(source.dtype), (y[run] - top).astype(source.dtype)
        index = (top * width + left).astype(np.intp)
        for band, out in zip(flat, result, strict=True):
            a, b, c, d = (band[step:].take(index) for step in (0, 1, width, width + 1))
            a += across * (b - a)
            c += across * (d - c)
            out[run] = a + down * (c - a)
    return result


def _moving_sum(values: Floats, length: int, axis: int) -> Floats:
    """Entry i is the sum of `length` entries from i. A running total would be quicker to write,
    but one spike would then cost the rest of its row their precision."""
    if length == 1:
        return values
    lines = np.moveaxis(values, axis, 0)
    half = np.moveaxis(_moving_sum(values, length // 2, axis), axis, 0)
    count = len(lines) - length + 1
    total = half[:count] + half[length // 2 :][:count]
    if length % 2:
        total += lines[length - 1 :]
    return np.moveaxis(total, 0, axis)
