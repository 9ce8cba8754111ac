"""Finding an undeclared border of cells that are 0 in every band."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..feedback import Feedback
from ..grid import TILE, Window
from ..wording import quoted
from .bands import MOST_SCANNED_CELLS, InputBand
from .layer import Outline

# A band with no more values than this, such as a mask or a count, may well be 0 over wide areas.
# See test_zeros_that_are_measurements_stay.
_FEW_VALUES = 32
# A lone band has a border only if no other value is below this share of its mean size.
_NEAR_ZERO = 0.1
# Rows whose two end cells are looked at for a border, besides the whole first and last row
_PROBED_ROWS = 5
# Fewer zeros than this among those cells are chance, and no border.
_FEWEST_ON_EDGE = 3


def blank_zero_borders(bands: Sequence[InputBand], feedback: Feedback) -> None:
    """Make the bands read as missing where all are 0, from the edge of their grid inwards.

    The bands of a file are judged together, and so are files of one band that share a grid.
    """
    groups: dict[object, list[InputBand]] = defaultdict(list)
    for band in bands:
        groups[band.layer if len(band.layer.bands) > 1 else band.layer.grid].append(band)
    for group in groups.values():
        # A declared 0 is either missing already, or the user has switched it off.
        declared = any(band.layer.bands[band.number].nodata == 0 for band in group)
        if not declared and _edge_has_zeros(group) and (outline := _trace_outline(group)):
            for band in group:
                band.layer.outlines[band.number] = outline
            feedback.note(
                f"{quoted([band.name for band in group])}: the border of cells that are 0 in every "
                'band is taken as missing. To keep it, add the transform "*: none".'
            )


def _read(band: InputBand, window: Window) -> Floats:
    """Return a window's values less the band's offset, so that a stored 0 is 0."""
    return band.read(window) - band.layer.bands[band.number].offset


def _edge_has_zeros(bands: Sequence[InputBand]) -> bool:
    height, width = bands[0].layer.grid.window.shape
    if height * width > MOST_SCANNED_CELLS:
        return False
    rows = np.linspace(0, height - 1, _PROBED_ROWS).astype(int).tolist()
    windows = [Window(row, 0, 1, width) for row in (0, height - 1)]
    windows += [Window(row, column, 1, 1) for row in rows[1:-1] for column in (0, width - 1)]
    count = 0
    for window in windows:
        zero = np.ones(window.shape, bool)
        for band in bands:
            zero &= _read(band, window) == 0
            if not zero.any():
                break
        count += int(zero.sum())
    return count >= _FEWEST_ON_EDGE


def _trace_outline(bands: Sequence[InputBand]) -> Outline | None:
    """Return the outline of the cells that are not 0, or None if 0 is an ordinary value."""
    whole = bands[0].layer.grid.window
    height, width = whole.shape
    left, right = np.full(height, width), np.full(height, -1)
    top, bottom = np.full(width, height), np.full(width, -1)
    seen = [np.empty(0) for _ in bands]
    least, total, count = np.inf, 0.0, 0
    for window in whole.split(TILE, 8 * TILE):
        data = np.zeros(window.shape, bool)
        for index, band in enumerate(bands):
            sizes = np.abs(_read(band, window))
            data |= sizes > 0
            if len(seen[index]) <= _FEW_VALUES:
                seen[index] = np.union1d(seen[index], sizes[sizes > 0])[: _FEW_VALUES + 1]
        if len(bands) == 1:
            least = min(least, sizes[data].min(initial=np.inf))
            total, count = total + float(sizes[data].sum()), count + int(data.sum())
        down, across = window.slices
        rows, columns = np.ogrid[down, across]
        left[down] = np.minimum(left[down], np.where(data, columns, width).min(axis=1))
        right[down] = np.maximum(right[down], np.where(data, columns, -1).max(axis=1))
        top[across] = np.minimum(top[across], np.where(data, rows, height).min(axis=0))
        bottom[across] = np.maximum(bottom[across], np.where(data, rows, -1).max(axis=0))
    varied = sum(len(values) > _FEW_VALUES for values in seen)
    if varied < min(len(bands), 2) or (count and least < _NEAR_ZERO * total / count):
        return None
    return Outline(left, right, top, bottom)
