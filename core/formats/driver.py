"""The narrow protocol behind which a library reads and writes rasters. Drivers decide nothing."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cache, wraps
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Mask
from ..errors import SettingError
from ..grid import Grid, Window
from ..redaction import file_name, public_layer_name

DRIVERS = ("rasterio", "gdal")
# Formats whose rows must be decoded, although they declare no compression
ENCODED = ("AAIGrid", "GRASSASCIIGrid", "GSAG", "GXF", "PNG", "XYZ", "ZMap")


Transformer = Callable[[Floats, str, str], Floats]

# By class number, the name and colour that it has on the map
Edits = Mapping[int, tuple[str, tuple[int, int, int]]]


class DriverError(Exception):
    """A failure in the library's own words. Callers say which file it concerns."""


@dataclass(frozen=True)
class Layer:
    """A file, any other source that GDAL opens, or an array.

    The rest is what a user can set on a QGIS layer: a CRS as WKT, further ranges of missing
    values by band, the bands whose declared nodata value is to count as data, GDAL's options,
    and the look of its classes. A name that was made from an address loses its secrets.
    """

    source: str | NDArray[Any]
    name: str = ""
    crs: str = ""
    missing_ranges: Mapping[int, Sequence[tuple[float, float]]] = field(default_factory=dict)
    ignore_nodata: frozenset[int] = frozenset()
    open_options: Mapping[str, str] = field(default_factory=dict)
    edits: Edits = field(default_factory=dict)
    # For an array with coordinates: the reader of a raster, or the variables of a 3D grid
    reader: RasterReader | None = None
    variables: Variables | None = None

    def __post_init__(self) -> None:
        if isinstance(self.source, str):
            object.__setattr__(self, "name", public_layer_name(self.name, self.source))

    @property
    def file_name(self) -> str:
        """The name of the source's file, without its folder or any secret."""
        return file_name(self.source) if isinstance(self.source, str) else "array"


@dataclass(frozen=True)
class Band:
    """The description of one band.

    `colour` is GDAL's interpretation in lower case; `masked` means a mask or alpha band. Stored
    numbers outside `valid_range` are missing.
    """

    dtype: str
    description: str = ""
    nodata: float | None = None
    scale: float = 1.0
    offset: float = 0.0
    colour: str = "gray"
    masked: bool = False
    valid_range: tuple[float, float] | None = None
    unit: str = ""


@dataclass(frozen=True)
class RasterInfo:
    """The description of a raster.

    `files` is everything on disk that the raster is read from. A `striped` one is stored in whole
    rows, of which the library decodes `strip_rows` at a time, if that is known.
    """

    grid: Grid
    bands: tuple[Band, ...]
    files: tuple[str, ...] = ()
    subdatasets: tuple[str, ...] = ()
    striped: bool = False
    format: str = ""
    why_no_crs: str = ""
    strip_rows: int = 0
    compressed: bool = False


@dataclass(frozen=True)
class RasterLayout:
    """A GeoTIFF to create. `palette` holds the colours of values 0, 1, … of the first band."""

    grid: Grid
    dtype: str
    descriptions: tuple[str, ...]
    nodata: float | None
    options: Mapping[str, str]
    palette: Sequence[tuple[int, int, int]] = ()
    units: tuple[str, ...] = ()


@dataclass(frozen=True)
class CrsUnit:
    """The unit of a CRS's coordinates. `size` is in radians if it is `angular`, else in metres."""

    angular: bool
    size: float


@dataclass(frozen=True)
class Variable:
    """An array in a NetCDF file. Each attribute is text or a tuple of numbers."""

    dimensions: tuple[str, ...]
    shape: tuple[int, ...]
    numeric: bool
    attributes: Mapping[str, Any]


class Variables(Protocol):
    """The root group of an open NetCDF file."""

    def describe(self) -> dict[str, Variable]:
        """Return every variable's description, by name."""

    def read(self, name: str) -> NDArray[Any]:
        """Return the stored numbers in the stored order, neither masked nor scaled."""

    def close(self) -> None:
        """Close the file."""


class RasterReader(Protocol):
    """An open raster, for one thread at a time. Bands count from 1."""

    def describe(self) -> RasterInfo:
        """Return the raster's grid, bands and files."""

    def read(self, bands: Sequence[int], window: Window, out: Floats) -> None:
        """Fill (bands, height, width) with the stored numbers, unscaled."""

    def read_mask(self, band: int, window: Window) -> Mask:
        """Return (height, width), true where a masked band has data."""

    def close(self) -> None:
        """Close the raster."""


class RasterWriter(Protocol):
    """A raster that is being written. Bands count from 1."""

    def write(self, band: int, window: Window, values: NDArray[Any]) -> None:
        """Write (height, width) values to a window of one band."""

    def close(self) -> None:
        """Finish the file."""


class Driver(Protocol):
    """What a raster library must do. `gdal_driver` and `rasterio_driver` implement it."""

    def session(self) -> AbstractContextManager[Any]:
        """Return the context in which a whole run takes place."""

    def open_raster(self, source: str, options: Mapping[str, str] | None = None) -> RasterReader:
        """Open a path or other GDAL source for reading, with GDAL's open options."""

    def create_raster(self, path: Path, layout: RasterLayout) -> RasterWriter:
        """Create a GeoTIFF."""

    def add_overviews(self, path: Path, factors: Sequence[int], stop: Callable[[], bool]) -> None:
        """Add internal overviews of the nearest cell. If `stop` turns true, the file is spoilt."""

    def open_netcdf(self, path: Path) -> Variables:
        """Open a NetCDF file, to read arrays of any number of dimensions."""

    def same_crs(self, first: str, second: str) -> bool:
        """Return whether two texts describe the same CRS."""

    def crs_unit(self, crs: str) -> CrsUnit:
        """Return the unit of a CRS's coordinates."""

    def transform(self, points: Floats, source: str, target: str) -> Floats:
        """Convert (2, n) eastings and northings between CRSs; not finite where that fails."""

    def rasterize(self, polygons: Sequence[Sequence[Floats]], window: Window) -> Mask:
        """Return a mask of the cells whose centres lie in any polygon.

        Rings are (n, 2) of column and row.
        """


def float_type(bands: Collection[Band]) -> np.dtype[Any]:
    """Return the smallest floating type that holds the bands' scaled values without loss."""
    scaled = any((band.scale, band.offset) != (1, 0) for band in bands)
    return np.result_type(np.float64 if scaled else np.float32, *{band.dtype for band in bands})


def valid_range(
    format: str, dtype: str, metadata: Mapping[str, str], options: Mapping[str, str]
) -> tuple[float, float] | None:
    """Return the CF conventions' limits on a NetCDF band's stored numbers, or None.

    GDAL applies them only if both are given. A copy in another format keeps the metadata, but its
    numbers may have been unpacked.
    """
    honoured = options.get("HONOUR_VALID_RANGE", "").upper() not in ("NO", "FALSE", "OFF", "0")
    if format != "netCDF" or not honoured or not any(key.startswith("valid_") for key in metadata):
        return None
    ends = f"{metadata.get('valid_min', -math.inf)},{metadata.get('valid_max', math.inf)}"
    try:
        low, high = map(float, metadata.get("valid_range", ends).strip("{}").split(","))
    except ValueError:
        return None
    kind = np.dtype(dtype)
    if metadata.get("_Unsigned") == "true" and kind.kind == "u":  # the limits are signed too
        low, high = (end + 256**kind.itemsize if end < 0 else end for end in (low, high))
    if kind.kind == "f":  # GDAL's text for a limit lacks its last digit
        slack = 4 * float(np.finfo(kind).eps)
        low, high = low - slack * abs(low), high + slack * abs(high)
    return (low, high) if low <= high else None


def attribute_value(value: Any) -> str | tuple[Any, ...]:
    """Convert a library's value of an attribute to text or a tuple, as `Variable` holds it."""
    items = np.ravel(() if value is None else value).tolist()
    return " ".join(items) if items and isinstance(items[0], str) else tuple(items)


def on_lasting_thread(transform: Transformer) -> Transformer:
    """Wrap a driver's `transform` so that it always runs on one thread, which never ends.

    GDAL 3.10 keeps transformations, and can crash on one whose thread has ended.
    """

    @cache
    def thread(process: int) -> ThreadPoolExecutor:  # a forked process inherits no threads
        return ThreadPoolExecutor(1, "lithocluster-coordinates")

    @wraps(transform)
    def guarded(points: Floats, source: str, target: str) -> Floats:
        return thread(os.getpid()).submit(transform, points, source, target).result()

    return guarded


def load_driver(name: str) -> Driver:
    """Import only the driver named: rasterio's own GDAL can crash QGIS."""
    if name not in DRIVERS:
        raise SettingError(f"The driver must be one of {', '.join(DRIVERS)}, not {name!r}.")
    return import_module(f".{name}_driver", __package__)


class ArrayReader:
    """A `RasterReader` of (rows, columns) or (bands, rows, columns). It honours an array's mask."""

    def __init__(self, array: NDArray[Any]) -> None:
        if array.ndim not in (2, 3) or array.dtype.kind not in "biuf" or not array.size:
            raise DriverError(
                "an array must hold numbers in the shape (rows, columns) or (bands, rows, "
                f"columns), and this one holds {array.dtype} in the shape {array.shape}"
            )
        self._array = array if array.ndim == 3 else array[None]

    def describe(self) -> RasterInfo:
        """Return a grid without coordinates, and the bands."""
        count, height, width = self._array.shape
        band = Band(self._array.dtype.name, masked=np.ma.isMaskedArray(self._array))
        return RasterInfo(Grid(height, width), (band,) * count)

    def read(self, bands: Sequence[int], window: Window, out: Floats) -> None:
        """Fill (bands, height, width) with the array's numbers."""
        for band, target in zip(bands, out, strict=True):
            target[:] = np.ma.getdata(self._array[band - 1][window.slices])

    def read_mask(self, band: int, window: Window) -> Mask:
        """Return (height, width), true where the array is not masked."""
        return ~np.ma.getmaskarray(self._array[band - 1][window.slices])

    def close(self) -> None:
        """Do nothing, as no file is open."""
