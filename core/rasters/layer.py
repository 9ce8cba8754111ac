"""One input raster: its bands in field units, with NaN wherever data are missing.

Rasters stored in wide strips, decoded once into a temporary file that windows are cut from.

A library decodes a whole strip to give any part of it. Read block by block, a file would be decoded
again for every block across, and for every block down as well if it is a single strip.
"""

from __future__ import annotations

import math
import shutil
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import IO, Any

import numpy as np

from ..arrays import Floats, Integers
from ..errors import InputError
from ..feedback import Feedback
from ..formats.driver import (
    ArrayReader,
    Band,
    Driver,
    DriverError,
    Layer,
    RasterInfo,
    RasterReader,
    float_type,
)
from ..formats.geosoft import GeosoftReader, is_geosoft
from ..formats.nodata import FillValues
from ..formats.truncation import is_truncated
from ..grid import TILE, Window
from ..redaction import default_names, public_path, redact_source

_SCAN_WIDTH = 16 * TILE

# The widest strips that are cheaper to read again than to copy
_WIDEST_COMPRESSED = 4 * TILE
_WIDEST_PLAIN = 32 * TILE
_BELT_BYTES = 2 * 2**20
_LEAST_ROWS = 16
_PIECE_WIDTH = 2 * TILE

# Fills (bands, height, width) for those band numbers and that window.
Read = Callable[[Sequence[int], Window, Floats], None]


class OpenLayer:
    """A layer that any thread can read. `bands` holds the measurements by band number.
    `second_band` is that of a raster of just two, even if it is alpha, as a map's opacity is.
    `files` are those that it is read from, with no secret of an address among them."""

    def __init__(self, layer: Layer, driver: Driver, feedback: Feedback) -> None:
        self._layer = layer
        self._driver = driver
        self._feedback = feedback
        self._readers: list[RasterReader] = []
        self._idle: list[RasterReader] = []
        self._lock = threading.Lock()
        self._strips: UnpackedStrips | None = None
        source = layer.source
        stem, self.own_name = default_names(source) if isinstance(source, str) else ("", "array")
        # QGIS calls every grid of a netCDF file after the file, unless the user chose a name.
        self.name = self.own_name if layer.name in ("", stem) else layer.name
        self.identity = layer.source if isinstance(layer.source, str) else id(layer.source)
        with self._reader() as reader:
            raster = reader.describe()
        self.files = tuple(map(public_path, (*raster.files, *self._nested_files(raster.files))))
        self.edits = layer.edits
        self.second_band = raster.bands[1] if len(raster.bands) == 2 else None
        self.grid = replace(raster.grid, crs=layer.crs or raster.grid.crs)
        if raster.why_no_crs and not self.grid.crs:
            feedback.note(f'"{self.name}" has no CRS: {raster.why_no_crs}.')
        self.bands = {n: band for n, band in enumerate(raster.bands, 1) if band.colour != "alpha"}
        # A declared value that the user has switched off is data, whatever it looks like.
        self.fills = {
            n: FillValues(partial(self._scan, n), b.nodata) for n, b in self.bands.items()
        }
        if is_truncated(raster):
            self.close()
            raise InputError(f'"{self.name}" cannot be read: the file is cut short. Copy it again.')
        if not self.bands or any("complex" in band.dtype for band in raster.bands):
            self.close()
            hint = (
                f" Name one of its grids, such as {self._redacted(raster.subdatasets[0])}"
                if raster.subdatasets
                else ""
            )
            raise InputError(f'"{self.name}" has no bands of real numbers.{hint}')
        if costly_strips(stored := self._underlying(raster)):
            self._strips = UnpackedStrips(
                self._decode, self.grid.window, len(self.bands), stored.strip_rows, self.dtype
            )
        # Whether reading a window costs as much as reading its whole rows
        self.striped = stored.striped and not self._strips

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return float_type(self.bands.values())

    def read(self, numbers: Sequence[int], window: Window, out: Floats) -> None:
        """Fill (bands, height, width). Cells beyond the layer's edges are missing."""
        self._read_stored(numbers, window, out)
        self._to_field_units(numbers, out)

    def read_cells(self, numbers: Sequence[int], window: Window, cells: Integers) -> Floats:
        """(bands, cells) at flat indices into the window."""
        stored = np.empty((len(numbers), *window.shape), self.dtype)
        self._read_stored(numbers, window, stored)
        values = stored.reshape(len(numbers), -1).take(cells, axis=1)
        self._to_field_units(numbers, values)
        return values

    def read_opacity(self, window: Window) -> Floats:
        """(height, width) of `second_band` as it is stored, from 0 to 255."""
        opacity = np.empty((1, *window.shape), np.float32)
        with self._reader() as reader:
            reader.read([2], window, opacity)
        return opacity.reshape(window.shape)

    def _read_stored(self, numbers: Sequence[int], window: Window, out: Floats) -> None:
        self._feedback.check()
        inner = window.clipped(self.grid.height, self.grid.width)
        if inner != window:
            out[:] = np.nan
            if inner.height and inner.width:
                part = np.empty((len(numbers), *inner.shape), out.dtype)
                self._read_stored(numbers, inner, part)
                out[(slice(None), *inner.moved(-window.column, -window.row).slices)] = part
            return
        (self._strips.read if self._strips else self._decode)(numbers, window, out)

    def _decode(self, numbers: Sequence[int], window: Window, out: Floats) -> None:
        self._feedback.check()
        with self._reader() as reader:
            reader.read(numbers, window, out)
            for number, values in zip(numbers, out, strict=True):
                if self.bands[number].masked:
                    values[~reader.read_mask(number, window)] = np.nan

    def _to_field_units(self, numbers: Sequence[int], stored: Floats) -> None:
        for number, values in zip(numbers, stored, strict=True):
            band = self.bands[number]
            self._blank_declared(number, values)
            self.fills[number].blank(values)
            if (band.scale, band.offset) != (1, 0):
                values *= band.scale
                values += band.offset
            for low, high in self._layer.missing_ranges.get(number, ()):
                inside = (values >= _as_stored(low, band)) & (values <= _as_stored(high, band))
                values[inside] = np.nan

    def _blank_declared(self, number: int, values: Floats) -> None:
        band = self.bands[number]
        if band.nodata is not None and number not in self._layer.ignore_nodata:
            values[values == _as_stored(band.nodata, band)] = np.nan
        if band.valid_range:
            low, high = band.valid_range
            values[(values < low) | (values > high)] = np.nan

    def _scan(self, number: int) -> Iterator[Floats]:
        for window in self.grid.window.split(TILE, _SCAN_WIDTH):
            values = np.empty((1, *window.shape), self.dtype)
            self._read_stored([number], window, values)
            self._blank_declared(number, values)
            yield values

    def close(self) -> None:
        while self._readers:
            self._readers.pop().close()
        if self._strips:
            self._strips.close()

    def _underlying(self, raster: RasterInfo) -> RasterInfo:
        """The first file behind a VRT, whose own blocks say nothing of how its cells are stored."""
        if raster.format == "VRT" and len(raster.files) > 1:
            with suppress(DriverError), closing(self._driver.open_raster(raster.files[1])) as file:
                return file.describe()
        return raster

    def _nested_files(self, files: Sequence[str]) -> set[str]:
        """GDAL lists a VRT's sources, but not those of a VRT among them."""
        known, waiting = set(files), list(files[1:])
        while waiting:
            file = waiting.pop()
            if file.lower().endswith(".vrt"):
                with suppress(DriverError), closing(self._driver.open_raster(file)) as reader:
                    waiting += (more := set(reader.describe().files) - known)
                    known |= more
        return known - set(files)

    def _open(self) -> RasterReader:
        source = self._layer.source
        if not isinstance(source, str):
            return ArrayReader(source)
        if is_geosoft(source):
            return GeosoftReader(source)
        return self._driver.open_raster(source, self._layer.open_options)

    @contextmanager
    def _reader(self) -> Iterator[RasterReader]:
        """A reader that no other thread is using."""
        try:
            with self._lock:
                if self._idle:
                    reader = self._idle.pop()
                else:
                    reader = self._open()
                    self._readers.append(reader)
            yield reader
            self._idle.append(reader)
        except DriverError as error:
            # Not chained, as a traceback would show the library's own words.
            reason = self._redacted(str(error))
            raise InputError(f'"{self.name}" cannot be read: {reason}') from None

    def _redacted(self, text: str) -> str:
        source = self._layer.source if isinstance(self._layer.source, str) else ""
        return redact_source(text, source, self._layer.open_options.values())


def _as_stored(value: float, band: Band) -> float:
    """A tag is decimal text, but a Float32 band holds its nearest Float32."""
    with np.errstate(over="ignore"):
        return float(np.float32(value)) if band.dtype == "float32" else value


def costly_strips(raster: RasterInfo) -> bool:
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
