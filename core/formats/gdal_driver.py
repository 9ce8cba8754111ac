"""The `Driver` on `osgeo`: inside QGIS, the GDAL that QGIS itself uses."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from osgeo import gdal, gdal_array, ogr, osr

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


@contextmanager
def _as_driver_error() -> Iterator[None]:
    """Raise GDAL's failures in either exception mode, which is process-wide and not ours to set."""
    failures = []

    def collect(level: int, number: int, message: str) -> None:
        if level >= gdal.CE_Failure:
            failures.append(message)

    gdal.PushErrorHandler(collect)
    try:
        yield
    except RuntimeError as error:
        failures.append(str(error))
    finally:
        gdal.PopErrorHandler()
    if failures:
        raise DriverError(failures[0])


@contextmanager
def quiet_gdal() -> Iterator[None]:
    """Keep GDAL from printing on this thread, as its messages quote addresses and their secrets."""
    gdal.PushErrorHandler("CPLQuietErrorHandler")
    try:
        yield
    finally:
        gdal.PopErrorHandler()


class _GdalReader:
    def __init__(self, dataset: Any, options: Mapping[str, str]) -> None:
        self._dataset, self._options = dataset, options

    def describe(self) -> RasterInfo:
        # GDAL looks for sidecars here, and would print the address of any that is refused.
        try:
            with quiet_gdal():
                return self._raster()
        except RuntimeError as error:
            raise DriverError(str(error)) from error

    def _raster(self) -> RasterInfo:
        dataset = self._dataset
        bands = _bands(dataset)
        shapes = [band.GetBlockSize() for band in bands]
        whole = dataset.RasterXSize
        strips = [rows for width, rows in shapes if width == whole]
        format = dataset.GetDriver().ShortName
        return RasterInfo(
            Grid(
                dataset.RasterYSize,
                dataset.RasterXSize,
                dataset.GetGeoTransform(can_return_null=True) or NO_TRANSFORM,
                dataset.GetProjection(),
            ),
            tuple(_describe_band(band, format, self._options) for band in bands),
            tuple(dataset.GetFileList() or ()),
            tuple(name for name, _ in dataset.GetSubDatasets()),
            bool(strips),
            format,
            strip_rows=max(strips, default=0),
            compressed=format in ENCODED
            or bool(dataset.GetMetadataItem("COMPRESSION", "IMAGE_STRUCTURE")),
        )

    def read(self, bands: Sequence[int], window: Window, out: Floats) -> None:
        with _as_driver_error():
            target = out if len(bands) > 1 else out[0]
            self._dataset.ReadAsArray(*_box(window), buf_obj=target, band_list=list(bands))
            # The block cache is shared with QGIS, so drop our blocks instead of capping it.
            self._dataset.FlushCache()

    def read_mask(self, band: int, window: Window) -> Mask:
        with _as_driver_error():
            mask = self._dataset.GetRasterBand(band).GetMaskBand()
            values = mask.ReadAsArray(*_box(window))
            mask.FlushCache()
        return values > 0

    def close(self) -> None:
        with quiet_gdal():
            self._dataset = None


class _GdalWriter:
    def __init__(self, dataset: Any) -> None:
        self._dataset, self.bands = dataset, _bands(dataset)

    def write(self, band: int, window: Window, values: NDArray[Any]) -> None:
        with _as_driver_error():
            self.bands[band - 1].WriteArray(values, window.column, window.row)
            self.bands[band - 1].FlushCache()

    def close(self) -> None:
        dataset, self._dataset, self.bands = self._dataset, None, []
        if dataset is not None:
            # Were Close to raise, GDAL 3.10 would free the dataset twice and crash.
            with _as_driver_error(), _no_exceptions(gdal):
                getattr(dataset, "Close", dataset.FlushCache)()  # Close is new in GDAL 3.8


class _GdalVariables:
    def __init__(self, dataset: Any) -> None:
        self._root = dataset.GetRootGroup()

    def describe(self) -> dict[str, Variable]:
        everything = ["SHOW_ALL=YES"]
        with _as_driver_error():
            arrays = {
                n: self._root.OpenMDArray(n) for n in self._root.GetMDArrayNames(everything) or ()
            }
            return {
                name: Variable(
                    tuple(dimension.GetName() for dimension in array.GetDimensions()),
                    tuple(dimension.GetSize() for dimension in array.GetDimensions()),
                    array.GetDataType().GetClass() == gdal.GEDTC_NUMERIC,
                    {
                        a.GetName(): attribute_value(a.Read())
                        for a in array.GetAttributes(everything)
                    },
                )
                for name, array in arrays.items()
                if array is not None
            }

    def read(self, name: str) -> NDArray[Any]:
        with _as_driver_error():
            values = self._root.OpenMDArray(name).ReadAsArray()
        if values is None:
            raise DriverError(f"{name} cannot be read")
        return values

    def close(self) -> None:
        self._root = None


def session() -> AbstractContextManager[None]:
    """Return the context of a run. The block cache is QGIS's, and is left alone."""
    return within_memory()


def open_raster(source: str, options: Mapping[str, str] | None = None) -> _GdalReader:
    """Open a path or other GDAL source for reading."""
    try:
        with _as_driver_error():
            dataset = None
            dataset = gdal.OpenEx(
                source,
                gdal.OF_RASTER | gdal.OF_VERBOSE_ERROR,
                open_options=_option_list(options or {}),
            )
    except DriverError:
        # GDAL also reports failures, such as an unknown CRS, in files that it opens well.
        if dataset is None:
            raise
    return _GdalReader(dataset, options or {})


def create_raster(path: Path, layout: RasterLayout) -> _GdalWriter:
    """Create a GeoTIFF."""
    grid = layout.grid
    kind = gdal_array.NumericTypeCodeToGDALTypeCode(np.dtype(layout.dtype))
    options = _option_list(layout.options)
    with _as_driver_error():
        dataset = gdal.GetDriverByName("GTiff").Create(
            str(path), grid.width, grid.height, len(layout.descriptions), kind, options
        )
    with _as_driver_error():
        writer = _GdalWriter(dataset)
        if grid.transform != NO_TRANSFORM:
            dataset.SetGeoTransform(grid.transform)
        if grid.crs:
            dataset.SetSpatialRef(_spatial_reference(grid.crs))
        for band, description in zip(writer.bands, layout.descriptions, strict=True):
            band.SetDescription(description)
            if layout.nodata is not None:
                band.SetNoDataValue(layout.nodata)
        for band, unit in zip(writer.bands, layout.units, strict=False):
            band.SetUnitType(unit)
        if layout.palette:
            table = gdal.ColorTable()
            for value, colour in enumerate(layout.palette):
                table.SetColorEntry(value, colour)
            writer.bands[0].SetColorTable(table)
    return writer


def add_overviews(path: Path, factors: Sequence[int], stop: Callable[[], bool]) -> None:
    """Add internal overviews of the nearest cell, unless `stop` turns true."""
    with _as_driver_error():
        dataset = gdal.OpenEx(str(path), gdal.OF_RASTER | gdal.OF_UPDATE | gdal.OF_VERBOSE_ERROR)
    writer = _GdalWriter(dataset)

    def proceed(*progress: Any) -> bool:
        for band in writer.bands:  # or the whole raster would pass into QGIS's block cache
            band.FlushCache()
        return not stop()

    with closing(writer), _as_driver_error():
        # With GDAL's exceptions on, the calls in `proceed` wipe its record of a failure.
        if dataset.BuildOverviews("NEAREST", list(factors), proceed):
            raise DriverError("its overviews could not be added")


def open_netcdf(path: Path) -> _GdalVariables:
    """Open a NetCDF file through GDAL's multidimensional API."""
    with _as_driver_error():
        flags = gdal.OF_MULTIDIM_RASTER | gdal.OF_VERBOSE_ERROR
        # Without the prefix, GDAL gives NetCDF-4 files of other endings to its HDF5 driver.
        dataset = gdal.OpenEx(f"NETCDF:{path}", flags, ["netCDF"])
    if dataset is None:
        raise DriverError(f"{path.name} is not a NetCDF file")
    return _GdalVariables(dataset)


def same_crs(first: str, second: str) -> bool:
    """Return whether two texts describe the same CRS."""
    return bool(_spatial_reference(first).IsSame(_spatial_reference(second)))


def crs_unit(crs: str) -> CrsUnit:
    """Return the unit of a CRS's coordinates."""
    system = _spatial_reference(crs)
    angular = bool(system.IsGeographic())
    return CrsUnit(angular, system.GetAngularUnits() if angular else system.GetLinearUnits())


@on_lasting_thread
def transform(points: Floats, source: str, target: str) -> Floats:
    """Convert (2, n) eastings and northings between CRSs; not finite where that fails."""
    with _as_driver_error():
        transformation = osr.CreateCoordinateTransformation(
            _spatial_reference(source), _spatial_reference(target)
        )
    moved = np.full(points.shape, np.nan)
    # GDAL calls it a failure when some points have no answer; those come back as infinity.
    with suppress(DriverError), _as_driver_error(), _no_exceptions(osr):
        moved = np.array(transformation.TransformPoints(points.T.tolist())).T[:2]
    return moved


def rasterize(polygons: Sequence[Sequence[Floats]], window: Window) -> Mask:
    """Return a mask of the window's cells whose centres lie in any polygon."""
    with _as_driver_error():
        raster = gdal.GetDriverByName("MEM").Create("", window.width, window.height)
        raster.SetGeoTransform((window.column, 1, 0, window.row, 0, 1))
        store = (ogr.GetDriverByName("Memory") or ogr.GetDriverByName("MEM")).CreateDataSource("")
        layer = store.CreateLayer("outline")
        feature = ogr.Feature(layer.GetLayerDefn())
        feature.SetGeometry(ogr.CreateGeometryFromWkb(_multipolygon(polygons)))
        layer.CreateFeature(feature)
        gdal.RasterizeLayer(raster, [1], layer, burn_values=[1])
        return raster.ReadAsArray() > 0


def _multipolygon(polygons: Sequence[Sequence[Floats]]) -> bytes:
    """Encode polygons as WKB. GDAL draws each part alone, so they may overlap."""
    pieces = [struct.pack("<BII", 1, ogr.wkbMultiPolygon, len(polygons))]
    for rings in polygons:
        pieces.append(struct.pack("<BII", 1, ogr.wkbPolygon, len(rings)))
        pieces += [struct.pack("<I", len(ring)) + ring.astype("<f8").tobytes() for ring in rings]
    return b"".join(pieces)


def _bands(dataset: Any) -> list[Any]:
    return [dataset.GetRasterBand(number + 1) for number in range(dataset.RasterCount)]


def _describe_band(band: Any, format: str, options: Mapping[str, str]) -> Band:
    scale = band.GetScale()
    return Band(
        _type_name(band.DataType),
        band.GetDescription(),
        band.GetNoDataValue(),
        1.0 if scale is None else scale,
        band.GetOffset() or 0.0,
        gdal.GetColorInterpretationName(band.GetColorInterpretation()).lower(),
        not band.GetMaskFlags() & (gdal.GMF_ALL_VALID | gdal.GMF_NODATA),
        valid_range(format, _type_name(band.DataType), band.GetMetadata(), options),
        band.GetUnitType(),
    )


@cache
def _type_name(code: int) -> str:
    return str(np.dtype(gdal_array.GDALTypeCodeToNumericTypeCode(code)).name)


def _no_exceptions(module: Any) -> AbstractContextManager[Any]:
    """For this thread only, where GDAL (from 3.7) allows that."""
    manager = getattr(module, "ExceptionMgr", None)
    return manager(useExceptions=False) if manager else nullcontext()


def _spatial_reference(text: str) -> Any:
    crs = osr.SpatialReference()
    with _as_driver_error():
        if crs.SetFromUserInput(text):
            raise DriverError(f"{text[:80]} is not a known CRS")
    crs.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return crs


def _option_list(options: Mapping[str, str]) -> list[str]:
    return [f"{name}={value}" for name, value in options.items()]


def _box(window: Window) -> tuple[int, int, int, int]:
    return window.column, window.row, window.width, window.height
