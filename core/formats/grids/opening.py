"""Opening a raster as its format defines it, whichever driver is in use."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...arrays import Floats, Mask
from ...feedback import Feedback
from ...grid import Grid, Window
from ..driver import Driver, DriverError, RasterInfo, RasterReader
from ..geosoft import GeosoftReader, starts_a_grid
from ..truncation import is_truncated
from .archive import GridFile

_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_NETCDF_VARIABLE = re.compile(r'NETCDF:"?(.+?)"?:/?([^:"\\]+)', re.I)
# GDAL's names for the formats whose files must be at hand to be read rightly
_CHECKED = ("GXF", "ZMap", "XYZ", "ERS", "netCDF")
# Readings that differ by less than this share of a cell are the same.
_SAME_PLACE = 0.01


class RasterSource:
    """A path or other GDAL source, which gives a reader to each thread that asks.

    The first call of `open` finds the format by content, and reports any doubt about the grid.
    """

    def __init__(
        self, source: str, options: Mapping[str, str], driver: Driver, feedback: Feedback
    ) -> None:
        self._source, self._options = source, options
        self._driver, self._feedback = driver, feedback
        subdataset = _NETCDF_VARIABLE.fullmatch(source)
        self._file_source, self._variable = subdataset.groups() if subdataset else (source, "")
        self._file = GridFile(self._file_source)
        self._open: Callable[[], RasterReader] = partial(driver.open_raster, source, options)
        self._examined = False
        self._info: RasterInfo | None = None

    def open(self) -> RasterReader:
        """Return a reader, or raise `DriverError`. Call it from one thread at a time."""
        if not self._examined:
            try:
                reader = self._examine()
            except BaseException as error:
                self.close()
                if isinstance(error, OSError):
                    raise DriverError(error.strerror or str(error)) from error
                raise
            self._examined = True
            if reader:
                return reader
        return _Described(self._open(), self._info) if self._info else self._open()

    def close(self) -> None:
        """Remove any temporary file, once the readers are closed."""
        self._file.close()

    def _examine(self) -> RasterReader | None:
        """Choose how readers are opened. Return the driver's own, if that is open and right."""
        opening = self._file.opening()
        if opening.startswith(_TIFF):
            return None
        if starts_a_grid(opening):
            self._open = partial(GeosoftReader, str(self._file.path()))
            if self._file.archive:
                with closing(self._open()) as unpacked:
                    self._info = replace(unpacked.describe(), files=(self._file.archive,))
            return None
        from . import gxf, zmap

        for module in (gxf, zmap):
            if b"\0" not in opening and module.recognises(opening):
                self._hold(module.read(self._file.path(), self._driver, self._feedback))
                return None
        try:
            reader = self._open()
        except DriverError as error:
            self._read_refused(opening, error)
            return None
        try:
            if not self._correct(reader.describe(), bool(opening)):
                return reader
        except BaseException:
            reader.close()
            raise
        reader.close()
        return None

    def _correct(self, seen: RasterInfo, at_hand: bool) -> bool:
        """Mend what GDAL makes of a file. Return whether there was anything to mend."""
        if seen.format not in _CHECKED or not seen.bands or is_truncated(seen):
            return False
        if not at_hand:
            self._feedback.warn(
                f"A {seen.format} grid that is neither a plain file nor in a .zip is read as GDAL "
                "reads it, which can misplace it. Copy it to disk, unpacked, to have it checked."
            )
        elif seen.format == "ERS":
            from . import ers

            grid = ers.place(self._file.path(), seen.grid, self._feedback)
            self._info = replace(seen, grid=grid) if grid != seen.grid else None
            self._note_move(grid, seen.grid)
        elif seen.format == "netCDF":
            from . import netcdf

            path = self._file.path()
            if held := netcdf.read(path, self._variable, seen, self._driver, self._feedback):
                self._hold(held, seen)
        elif seen.format == "XYZ" and not self._options:  # an option may give the columns' order
            from . import xyz

            self._hold(xyz.read(self._file.path(), self._driver, self._feedback), seen)
        return self._info is not None

    def _read_refused(self, opening: bytes, error: DriverError) -> None:
        """Read a table that GDAL refused as an XYZ grid, or else say what the way in is."""
        from . import xyz

        if self._file.archive and not opening:
            self._file.path()  # says what is wrong with the archive, or what it holds
        if opening.startswith(b"PK\3\4") and self._source.lower().endswith(".zip"):
            raise DriverError(
                f"it is a .zip archive. Unpack it, or name a grid in it as /vsizip/{self._source}"
                "/ followed by the grid's path"
            ) from error
        is_text = b"\0" not in opening or opening.startswith((b"\xff\xfe", b"\xfe\xff"))
        if is_text and xyz.recognises(opening):
            held = xyz.read(self._file.path(), self._driver, self._feedback)
            self._hold(held, held.describe())
        elif opening and Path(f"{self._source}.ers").is_file():
            raise DriverError(
                "it holds the cells of an ER Mapper grid. Choose the .ers file beside it"
            ) from error
        elif self._source.lower().endswith((".csv", ".xyz")):
            raise DriverError(
                "it has no rows of three numbers, which an XYZ grid needs: easting, northing, value"
            ) from error
        elif opening:
            raise DriverError(
                f"{str(error).rstrip('.')}. If the file is whole, export the grid as a GeoTIFF "
                "from the program that made it"
            ) from error
        else:
            raise error

    def _hold(self, held: RasterReader, seen: RasterInfo | None = None) -> None:
        """Serve a grid from memory, with any CRS and files that GDAL finds beside it."""
        info = held.describe()
        if seen is None:
            with suppress(DriverError), closing(self._open()) as reader:
                seen = reader.describe()
        seen = seen or info
        # A NetCDF grid's coordinates are already in the unit of the CRS that it was given.
        crs = info.grid.crs if seen.format == "netCDF" else seen.grid.crs or info.grid.crs
        files = seen.files or (self._file.archive or self._file_source,)
        bands = info.bands
        if seen.format == "XYZ" and len(files) > 1:  # the format has no nodata, but a sidecar may
            bands = tuple(replace(band, nodata=seen.bands[0].nodata) for band in bands)
        self._info = RasterInfo(replace(info.grid, crs=crs), bands, files)
        self._open = lambda: held
        self._note_move(info.grid, seen.grid)

    def _note_move(self, grid: Grid, drawn: Grid) -> None:
        transforms = grid.north_up().transform, drawn.north_up().transform
        if math.dist(*transforms) > _SAME_PLACE * min(grid.cell_size):
            self._feedback.note(
                f'"{self._file.path().name}" is placed as its format defines. QGIS and GDAL draw '
                'it elsewhere: "Prepare stack" makes a copy that they draw in its place.'
            )


class _Described:
    """A `RasterReader` with another's cells and its own description."""

    def __init__(self, reader: RasterReader, info: RasterInfo) -> None:
        self._reader, self._info = reader, info

    def describe(self) -> RasterInfo:
        return self._info

    def read(self, bands: Sequence[int], window: Window, out: Floats) -> None:
        self._reader.read(bands, window, out)

    def read_mask(self, band: int, window: Window) -> Mask:
        return self._reader.read_mask(band, window)

    def close(self) -> None:
        self._reader.close()
