"""One input raster: its bands in field units, with NaN wherever data are missing."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..arrays import Floats, Integers, Mask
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
from ..formats.grids.opening import RasterSource
from ..formats.nodata import FillValues
from ..formats.truncation import is_truncated
from ..grid import NO_TRANSFORM, TILE, Window
from ..redaction import default_names, public_path, redact_source
from .strips import UnpackedStrips, has_costly_strips

_SCAN_WIDTH = 16 * TILE


@dataclass(frozen=True, eq=False)
class Outline:
    """The first and last column with data in each row, and likewise the rows in each column."""

    left: Integers
    right: Integers
    top: Integers
    bottom: Integers

    def excludes(self, rows: Integers, columns: Integers) -> Mask:
        """Return which cells have no data between them and an edge of the grid."""
        return (
            (columns < self.left.take(rows, mode="clip"))
            | (columns > self.right.take(rows, mode="clip"))
            | (rows < self.top.take(columns, mode="clip"))
            | (rows > self.bottom.take(columns, mode="clip"))
        )


class OpenLayer:
    """An open raster that any thread can read.

    `bands` holds the measurements by band number, and `fills` their undeclared fill values.
    A band with an entry in `outlines` is missing outside it.
    `second_band` is that of a raster of just two, even if it is alpha, as a map's opacity is.
    `files` are those that it is read from, with no secret of an address among them.
    """

    def __init__(self, layer: Layer, driver: Driver, feedback: Feedback) -> None:
        self._layer = layer
        self._driver = driver
        self._feedback = feedback
        self._readers: list[RasterReader] = []
        self._idle: list[RasterReader] = []
        self._lock = threading.Lock()
        self._strips: UnpackedStrips | None = None
        source = layer.source
        self._source = (
            RasterSource(source, layer.open_options, driver, feedback)
            if isinstance(source, str)
            else source
        )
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
        self.outlines: dict[int, Outline] = {}
        if is_truncated(raster):
            self.close()
            raise InputError(f'"{self.name}" cannot be read: the file is cut short. Copy it again.')
        if not self.bands or any("complex" in band.dtype for band in raster.bands):
            self.close()
            hint = (
                f" Name one of its grids, such as {self._redact(raster.subdatasets[0])}"
                if raster.subdatasets
                else ""
            )
            raise InputError(f'"{self.name}" has no bands of real numbers.{hint}')
        if isinstance(source, str) and self.grid.transform == NO_TRANSFORM:
            feedback.warn(
                f'"{self.name}" has no position, so its cells are placed by row and column. '
                "Georeference it if it is a map."
            )
        if has_costly_strips(stored := self._describe_storage(raster)):
            self._strips = UnpackedStrips(
                self._decode, self.grid.window, len(self.bands), stored.strip_rows, self.dtype
            )
        # Whether reading a window costs as much as reading its whole rows
        self.striped = stored.striped and not self._strips

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The smallest floating type that holds every band without loss."""
        return float_type(self.bands.values())

    def read(self, numbers: Sequence[int], window: Window, out: Floats) -> None:
        """Fill `out`, of (bands, height, width), with NaN beyond the layer's edges."""
        self._read_stored(numbers, window, out)
        self._to_field_units(numbers, out)
        if self.outlines:
            self._blank_outside(numbers, out, *np.ogrid[window.slices])

    def read_cells(self, numbers: Sequence[int], window: Window, cells: Integers) -> Floats:
        """Return (bands, cells) of values at flat indices into the window."""
        stored = np.empty((len(numbers), *window.shape), self.dtype)
        self._read_stored(numbers, window, stored)
        values = stored.reshape(len(numbers), -1).take(cells, axis=1)
        self._to_field_units(numbers, values)
        if self.outlines:
            rows, columns = np.divmod(cells, window.width)
            self._blank_outside(numbers, values, rows + window.row, columns + window.column)
        return values

    def read_opacity(self, window: Window) -> Floats:
        """Return (height, width) of `second_band` as it is stored, from 0 to 255."""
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

    def _blank_outside(
        self, numbers: Sequence[int], bands: Floats, rows: Integers, columns: Integers
    ) -> None:
        for number, values in zip(numbers, bands, strict=True):
            if outline := self.outlines.get(number):
                values[outline.excludes(rows, columns)] = np.nan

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
        """Close every reader, and remove any temporary file."""
        while self._readers:
            self._readers.pop().close()
        if self._strips:
            self._strips.close()
        if isinstance(self._source, RasterSource):
            self._source.close()

    def _describe_storage(self, raster: RasterInfo) -> RasterInfo:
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
        source = self._source
        if isinstance(source, RasterSource):
            return source.open()
        return self._layer.reader or ArrayReader(source)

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
            reason = self._redact(str(error))
            raise InputError(f'"{self.name}" cannot be read: {reason}') from None

    def _redact(self, text: str) -> str:
        source = self._layer.source if isinstance(self._layer.source, str) else ""
        return redact_source(text, source, self._layer.open_options.values())


def _as_stored(value: float, band: Band) -> float:
    """A tag is decimal text, but a Float32 band holds its nearest Float32."""
    with np.errstate(over="ignore"):
        return float(np.float32(value)) if band.dtype == "float32" else value
