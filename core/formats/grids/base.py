"""What the readers of grids share: a grid held in memory, its position, and its numbers."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TextIO

import numpy as np

from ...arrays import Floats, Mask
from ...feedback import Feedback
from ...grid import Grid
from ...limits import require_memory
from ..driver import ArrayReader, Band, DriverError, RasterInfo
from ..number_stream import NumberStream, parse_number

# A dummy is often written with other digits in the header than in the grid, or via a Float32.
_DUMMY_TOLERANCE = 2e-7


class HeldGrid(ArrayReader):
    """A `RasterReader` of (bands, rows, columns) in memory, which threads may share."""

    def __init__(self, values: Floats, grid: Grid, bands: tuple[Band, ...]) -> None:
        super().__init__(values)
        self._info = RasterInfo(grid, bands)

    def describe(self) -> RasterInfo:
        """Return the grid and its bands."""
        return self._info


def open_ascii(path: Path) -> TextIO:
    """Open a file of a format that is defined as ASCII. Only its comments may be anything else."""
    return path.open(encoding="utf-8-sig", errors="replace")


def header_number(word: str, what: str) -> float:
    """Return a finite number of a header, or raise `DriverError` with `what` it should be."""
    number = parse_number(word)
    if number is None or not math.isfinite(number):
        raise DriverError(f'{what} is "{word[:40]}", which is not a number')
    return number


def require_shape(path: Path, rows: float, columns: float) -> tuple[int, int]:
    """Return a header's numbers of rows and columns, if they are whole and the grid fits."""
    if min(rows, columns) < 1 or rows % 1 or columns % 1:
        raise DriverError(f"its header is damaged: it claims {columns:g} × {rows:g} nodes")
    require_memory(f'"{path.name}"', 16 * int(rows) * int(columns))
    return int(rows), int(columns)


def read_values(file: TextIO, path: Path, line: int, count: int, feedback: Feedback) -> Floats:
    """Return the `count` numbers in the rest of a file, whose next line is `line`."""
    stream = NumberStream(file, path, feedback.quiet(), line)
    values = stream.take(count, np.float64)
    require_count(len(values) + stream.count_rest(), count)
    return values


def require_count(count: int, expected: int) -> None:
    """Refuse a grid that has another number of values than its header says."""
    if count != expected:
        raise DriverError(
            f"it holds {count:,} values, and its header says {expected:,}. Copy or export it again"
        )


def is_dummy(values: Floats, dummy: float) -> Mask:
    """Return a mask of the values that are the header's dummy."""
    return np.abs(values - dummy) <= _DUMMY_TOLERANCE * abs(dummy)
