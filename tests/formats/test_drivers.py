"""The contract that both raster drivers keep."""

from contextlib import closing

import numpy as np
import pytest
import rasterio
from rasterio.crs import CRS

from lithocluster.core.formats.driver import Band, DriverError, RasterLayout, Variable, load_driver
from lithocluster.core.grid import Grid, Window
from lithocluster.tests.support.surveys import TRANSFORM, write

VALUES = np.arange(2 * 5 * 7, dtype="int16").reshape(2, 5, 7)


@pytest.fixture
def library(driver):
    with load_driver(driver).session():
        yield load_driver(driver)


def test_a_raster_is_described_as_it_was_written(tmp_path, library):
    path = write(
        tmp_path / "a.tif", VALUES, nodata=-9, descriptions=("K", ""), scales=(2, 1), offsets=(5, 0)
    )
    with closing(library.open_raster(str(path))) as reader:
        raster = reader.describe()
    assert raster.bands == (
        Band("int16", "K", -9, 2, 5, "gray"),
        Band("int16", "", -9, 1, 0, "undefined"),
    )
    assert raster.grid == Grid(5, 7, TRANSFORM.to_gdal(), raster.grid.crs)
    assert CRS.from_wkt(raster.grid.crs).to_epsg() == 32754
    assert raster.files == (str(path),)


@pytest.mark.parametrize("bands", [[2], [2, 1]])
def test_a_window_is_read_into_the_callers_array(tmp_path, library, bands):
    out = np.empty((len(bands), 2, 3), "float32")
    with closing(library.open_raster(str(write(tmp_path / "a.tif", VALUES)))) as reader:
        reader.read(bands, Window(1, 4, 2, 3), out)
    np.testing.assert_array_equal(out, VALUES[np.array(bands) - 1, 1:3, 4:7])


def test_a_created_raster_reads_back(tmp_path, library):
    grid = Grid(5, 7, TRANSFORM.to_gdal(), CRS.from_epsg(32754).to_wkt())
    layout = RasterLayout(
        grid, "uint8", ("Class",), 0, {"COMPRESS": "DEFLATE"}, [(0, 0, 0), (9, 8, 7)]
    )
    with closing(library.create_raster(tmp_path / "a.tif", layout)) as writer:
        for window in grid.window.split(3, 4):
            writer.write(1, window, VALUES[0][window.slices].astype("uint8"))
    with rasterio.open(tmp_path / "a.tif") as raster:
        np.testing.assert_array_equal(raster.read(1), VALUES[0])
        assert (raster.transform, raster.crs.to_epsg()) == (TRANSFORM, 32754)
        assert (raster.nodata, raster.descriptions) == (0, ("Class",))
        assert raster.colormap(1)[1] == (9, 8, 7, 255)


def test_a_crs_is_the_same_in_any_spelling(library):
    utm = CRS.from_epsg(32754)
    assert library.same_crs(utm.to_wkt(), utm.to_wkt(version="WKT1_ESRI"))
    assert not library.same_crs(utm.to_wkt(), CRS.from_epsg(32755).to_wkt())


@pytest.mark.parametrize("exceptions", [False, True])
@pytest.mark.parametrize("layout", [{}, {"tiled": True}, {"compress": "lzw"}])
def test_failures_are_driver_errors_and_leave_gdals_mode_alone(
    tmp_path, library, exceptions, layout
):
    from osgeo import gdal

    path = write(
        tmp_path / "a.tif", np.random.default_rng(0).random((300, 300), "float32"), **layout
    )
    path.write_bytes(path.read_bytes()[:100_000])
    with gdal.ExceptionMgr(useExceptions=exceptions):
        with pytest.raises(DriverError, match=r"absent\.tif"):
            library.open_raster(str(tmp_path / "absent.tif"))
        with pytest.raises(DriverError), closing(library.open_raster(str(path))) as reader:
            reader.read([1], Window(0, 0, 300, 300), np.empty((1, 300, 300), "float32"))
        with pytest.raises(DriverError):
            library.create_raster(
                tmp_path / "no" / "a.tif", RasterLayout(Grid(1, 1), "uint8", ("",), 0, {})
            )
        assert bool(gdal.GetUseExceptions()) == exceptions


@pytest.mark.parametrize("exceptions", [False, True])
@pytest.mark.parametrize("format", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_netcdf_variables_come_as_they_are_stored(tmp_path, library, format, exceptions):
    import netCDF4
    from osgeo import gdal

    with netCDF4.Dataset(tmp_path / "a.nc", "w", format=format) as file:
        for name, size in zip("zyx", VALUES.shape, strict=True):
            file.createDimension(name, size)
        file.createVariable("vp", "i2", ("z", "y", "x"), fill_value=3)[:] = VALUES
        file["vp"].setncatts({"units": "km/s", "scale_factor": 0.5, "valid_range": [1, 9]})
        file.createVariable("crs", "i4")
    attributes = {
        "_FillValue": (3,),
        "units": "km/s",
        "scale_factor": (0.5,),
        "valid_range": (1, 9),
    }
    with gdal.ExceptionMgr(useExceptions=exceptions):
        with closing(library.open_netcdf(tmp_path / "a.nc")) as file:
            assert file.describe() == {
                "vp": Variable(("z", "y", "x"), (2, 5, 7), True, attributes),
                "crs": Variable((), (), True, {}),
            }
            np.testing.assert_array_equal(file.read("vp"), VALUES, strict=True)
        with pytest.raises(DriverError):
            library.open_netcdf(tmp_path / "absent.nc")
        assert bool(gdal.GetUseExceptions()) == exceptions
