"""Rasters stored in wide strips, decoded once into a temporary file that windows are cut from.

A library decodes a whole strip to give any part of it. Read block by block, a file would be decoded
again for every block across, and for every block down as well if it is a single strip.
"""

from __future__ import annotations

import math
import shutil
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import IO, Any

import numpy as np

from ..arrays import Floats
from ..formats.driver import (
    RasterInfo,
)
from ..grid import TILE, Window

# The widest strips that are cheaper to read again than to copy
_WIDEST_COMPRESSED = 4 * TILE
_WIDEST_PLAIN = 32 * TILE
_BELT_BYTES = 2 * 2**20
_LEAST_ROWS = 16
_PIECE_WIDTH = 2 * TILE

# Fills (bands, height, width) for those band numbers and that window.
Read = Callable[[Sequence[int], Window, Floats], None]


def has_costly_strips(raster: RasterInfo) -> bool:
    """Return whether reading a raster block by block would decode its strips many times over."""
    widest = _WIDEST_COMPRESSED if raster.compressed else _WIDEST_PLAIN
    wide, tall = raster.grid.width > widest, raster.compressed and raster.strip_rows > 4 * TILE
    return raster.strip_rows > 0 and (wide or tall)


class UnpackedStrips:
    """A `Read` for any thread. Each belt of whole strips is decoded when it is first wanted.

    Once half of the temporary folder's free space is gone, further belts are read directly.
    """

    def __init__(
        self, read: Read, whole: Window, bands: int, strip_rows: int, dtype: np.dtype[Any]
    ) -> None:
        self._read, self._whole, self._dtype = read, whole, dtype
        rows = max(_BELT_BYTES // (whole.width * bands * dtype.itemsize), _LEAST_ROWS)
        self._rows = -(-rows // strip_rows) * strip_rows
        self._reserve = _free_bytes() / 2
        self._file: IO[bytes] | None = None
        self._offsets: dict[tuple[int, int], int] = {}  # by band and first row
        self._belt_locks: dict[int, threading.Lock] = defaultdict(threading.Lock)
        self._lock = threading.Lock()

    def read(self, numbers: Sequence[int], window: Window, out: Floats) -> None:
        """Fill `out`, of (bands, height, width), unpacking any belts that the window needs."""
        tops = range(window.row // self._rows * self._rows, window.row + window.height, self._rows)
        belts = [
            Window(top, 0, self._rows, self._whole.width).clipped(*self._whole.shape)
            for top in tops
        ]
        # Threads want the same belts at the same time, so they share them out before any waits.
        for wait in (False, True):
            for belt in belts:
                self._unpack(numbers, belt, wait)
        if not all((number, top) in self._offsets for number in numbers for top in tops):
            self._read(numbers, window, out)
            return
        for number, values in zip(numbers, out, strict=True):
            for belt in belts:
                self._cut(self._offsets[number, belt.row], belt, window, values)

    def close(self) -> None:
        """Remove the temporary file."""
        if self._file:
            self._file.close()
        self._file = None
        self._offsets.clear()

    def _unpack(self, numbers: Sequence[int], belt: Window, wait: bool) -> None:
        with self._lock:
            lock = self._belt_locks[belt.row]
        if not lock.acquire(wait):
            return
        try:
            missing = [number for number in numbers if (number, belt.row) not in self._offsets]
            size = len(missing) * belt.height * belt.width * self._dtype.itemsize
            if missing and _free_bytes() - size > self._reserve:
                values = np.empty((len(missing), *belt.shape), self._dtype)
                self._read(missing, belt, values)
                for number, band in zip(missing, values, strict=True):
                    self._store(number, belt, band)
        finally:
            lock.release()

    def _store(self, number: int, belt: Window, values: Floats) -> None:
        """In pieces from left to right, so that a window's rows of each piece lie together."""
        with self._lock:
            try:
                # Unbuffered, or a write that failed would fail again at the next read.
                self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                offset = self._file.seek(0, 2)
                for left in range(0, belt.width, _PIECE_WIDTH):
                    self._file.write(values[:, left : left + _PIECE_WIDTH].tobytes())
                complete = self._file.tell() == offset + values.nbytes
            except OSError:
                complete = False
            if complete:
                self._offsets[number, belt.row] = offset
            else:
                self._reserve = math.inf

    def _cut(self, offset: int, belt: Window, window: Window, out: Floats) -> None:
        top = max(belt.row, window.row)
        height = min(belt.row + belt.height, window.row + window.height) - top
        right = window.column + window.width
        for left in range(window.column // _PIECE_WIDTH * _PIECE_WIDTH, right, _PIECE_WIDTH):
            piece = np.empty((height, min(_PIECE_WIDTH, belt.width - left)), self._dtype)
            cells = left * belt.height + (top - belt.row) * piece.shape[1]
            file: Any = self._file
            with self._lock:
                file.seek(offset + cells * piece.itemsize)
                file.readinto(piece)
            first = max(left, window.column)
            part = piece[:, first - left : right - left]
            out[Window(top - window.row, first - window.column, *part.shape).slices] = part


def _free_bytes() -> int:
    try:
        return shutil.disk_usage(tempfile.gettempdir()).free
    except OSError:
        return 0
