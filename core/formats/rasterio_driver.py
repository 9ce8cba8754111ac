"""The `Driver` on rasterio, for the command and the API. It is never imported inside QGIS."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio._err import CPLE_AppDefinedError, CPLE_BaseError
from rasterio.crs import CRS
from rasterio.enums import MaskFlags, Resampling
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError

from ..arrays import Floats, Mask
from ..grid import NO_TRANSFORM, Grid, Window
from ..limits import within_memory
from .driver import (
    ENCODED,
    Band,
    CrsUnit,
    DriverError,
    RasterInfo,
    RasterLayout,
    Variable,
    attribute_value,
    on_lasting_thread,
    valid_range,
)

_CACHE_BYTES = 32 * 2**20


@contextmanager
def _as_driver_error() -> Iterator[None]:
    try:
        # Each thread needs an environment, or GDAL prints its errors as well.
        with rasterio.Env():
            yield
    except (RasterioError, CRSError, CPLE_BaseError, UnicodeError) as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        raise DriverError(str(cause)) from error


class _RasterioReader:
    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset

    def describe(self) -> RasterInfo:
        dataset = self._dataset
        crs = dataset.crs.to_wkt() if dataset.crs else ""
        bands = zip(
            [dtype.replace("complex_int16", "complex64") for dtype in dataset.dtypes],
            [text or "" for text in dataset.descriptions],
            dataset.nodatavals if dataset.count else (),
            dataset.scales,
            dataset.offsets,
            [colour.name for colour in dataset.colorinterp],
            [not {MaskFlags.all_valid, MaskFlags.nodata} & {*f} for f in dataset.mask_flag_enums],
            [
                valid_range(dataset.driver, dtype, dataset.tags(number), dataset.options)
                for number, dtype in enumerate(dataset.dtypes, 1)
            ],
            [text or "" for text in dataset.units],
            strict=True,
        )
        subdatasets = dataset.tags(ns="SUBDATASETS")
        strips = [rows for rows, width in dataset.block_shapes if width == dataset.width]
        return RasterInfo(
            Grid(dataset.height, dataset.width, dataset.transform.to_gdal(), crs),
            tuple(Band(*band) for band in bands),
            tuple(dataset.files),
            tuple(name for key, name in subdatasets.items() if key.endswith("_NAME")),
            bool(strips),
            dataset.driver,
            strip_rows=max(strips, default=0),
            compressed=dataset.driver in ENCODED
            or "COMPRESSION" in dataset.tags(ns="IMAGE_STRUCTURE"),
        )

    def read(self, bands: Sequence[int], window: Window, out: Floats) -> None:
        with _as_driver_error():
            self._dataset.read(list(bands), window=_box(window), out=out)

    def read_mask(self, band: int, window: Window) -> Mask:
        with _as_driver_error():
            return self._dataset.read_masks(band, window=_box(window)) > 0

    def close(self) -> None:
        self._dataset.close()


class _RasterioWriter:
    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset

    def write(self, band: int, window: Window, values: NDArray[Any]) -> None:
        with _as_driver_error():
            self._dataset.write(values[None], [band], window=_box(window))

    def close(self) -> None:
        with _as_driver_error():
            self._dataset.close()


@contextmanager
def _netcdf_as_driver_error() -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, AttributeError, UnicodeError) as error:  # netCDF4 raises each
        raise DriverError(getattr(error, "strerror", None) or str(error)) from error


class _Netcdf4Variables:
    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset
        dataset.set_auto_maskandscale(False)

    def describe(self) -> dict[str, Variable]:
        with _netcdf_as_driver_error():
            return {
                name: Variable(
                    array.dimensions,
                    array.shape,
                    getattr(array.datatype, "kind", "") in ("i", "u", "f"),
                    {key: attribute_value(array.getncattr(key)) for key in array.ncattrs()},
                )
                for name, array in self._dataset.variables.items()
            }

    def read(self, name: str) -> NDArray[Any]:
        with _netcdf_as_driver_error():
            return np.asarray(self._dataset.variables[name][...])

    def close(self) -> None:
        self._dataset.close()


@contextmanager
def session() -> Iterator[None]:
    """Cap GDAL's block cache, which would otherwise grow with the raster."""
    with rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES), warnings.catch_warnings(), within_memory():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        warnings.filterwarnings("ignore", "Setting the shape", DeprecationWarning)
        yield


def open_raster(source: str, options: Mapping[str, str] | None = None) -> _RasterioReader:
    """Open a path or other GDAL source for reading."""
    with _as_driver_error():
        return _RasterioReader(rasterio.open(source, **(options or {})))


def create_raster(path: Path, layout: RasterLayout) -> _RasterioWriter:
    """Create a GeoTIFF."""
    grid = layout.grid
    located = grid.transform != NO_TRANSFORM
    with _as_driver_error():
        dataset = rasterio.open(
            path,
            "w",
            driver="GTiff",
            width=grid.width,
            height=grid.height,
            count=len(layout.descriptions),
            dtype=layout.dtype,
            nodata=layout.nodata,
            crs=grid.crs or None,
            transform=rasterio.Affine.from_gdal(*grid.transform) if located else None,
            **layout.options,
        )
        dataset.descriptions = layout.descriptions
        if layout.units:
            dataset.units = layout.units
        if layout.palette:
            dataset.write_colormap(1, dict(enumerate(layout.palette)))
    return _RasterioWriter(dataset)


def add_overviews(path: Path, factors: Sequence[int], stop: Callable[[], bool]) -> None:
    """Add internal overviews of the nearest cell, unless `stop` turns true.

    rasterio takes no callback here, so GDAL is stopped through the file that it reads.
    """
    failures: list[BaseException] = []

    class File(io.FileIO):
        # Nothing can be raised through GDAL, so failures are kept until it returns.
        def read(self, size: int | None = -1) -> bytes:
            try:
                return b"" if failures or stop() else super().read(size)
            except BaseException as error:
                failures.append(error)
                return b""

        def write(self, data: Any) -> int:
            try:
                written = super().write(data)
                # Only the write after a short one says why.
                return written + super().write(data[written:])
            except BaseException as error:
                failures.append(error)
                return 0

    def opener(name: str, mode: str = "r") -> File:
        return File(name, mode)

    try:
        with _as_driver_error(), rasterio.open(str(path), "r+", opener=opener) as dataset:
            dataset.build_overviews(list(factors), Resampling.nearest)
    finally:
        if failures:
            raise failures[0]


def open_netcdf(path: Path) -> _Netcdf4Variables:
    """Open a NetCDF file through netCDF4, as rasterio reads no arrays of over two dimensions."""
    import netCDF4

    with _netcdf_as_driver_error():
        return _Netcdf4Variables(netCDF4.Dataset(path.absolute()))


def same_crs(first: str, second: str) -> bool:
    """Return whether two texts describe the same CRS."""
    with _as_driver_error():
        return bool(CRS.from_user_input(first) == CRS.from_user_input(second))


def crs_unit(crs: str) -> CrsUnit:
    """Return the unit of a CRS's coordinates."""
    with _as_driver_error():
        system = CRS.from_user_input(crs)
        return CrsUnit(system.is_geographic, system.units_factor[1])


@on_lasting_thread
def transform(points: Floats, source: str, target: str) -> Floats:
    """Convert (2, n) eastings and northings between CRSs; not finite where that fails."""
    from rasterio import warp

    def convert(some: Floats) -> Floats:
        try:
            return np.array(warp.transform(source, target, *some))
        except CPLE_AppDefinedError:  # one point without an answer fails them all
            if some.shape[1] == 1:
                return np.full((2, 1), np.nan)
        return np.hstack([convert(half) for half in np.array_split(some, 2, 1)])

    with _as_driver_error():
        return convert(points)


def rasterize(polygons: Sequence[Sequence[Floats]], window: Window) -> Mask:
    """Return a mask of the window's cells whose centres lie in any polygon."""
    from rasterio import features

    origin = rasterio.Affine.translation(window.column, window.row)
    shapes = [{"type": "Polygon", "coordinates": [r.tolist() for r in rings]} for rings in polygons]
    with _as_driver_error():
        return features.geometry_mask(shapes, window.shape, origin, invert=True)


def _box(window: Window) -> Any:
    return rasterio.windows.Window(window.column, window.row, window.width, window.height)
