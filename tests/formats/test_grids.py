"""Grids have the position and the values that their formats define, through either driver."""

import gzip
import tempfile
import zipfile
from contextlib import closing
from types import SimpleNamespace

import netCDF4
import numpy as np
import pytest
from osgeo import gdal
from rasterio.crs import CRS

from lithocluster.core.errors import InputError
from lithocluster.core.feedback import Feedback
from lithocluster.core.formats.driver import Layer, load_driver
from lithocluster.core.rasters.layer import OpenLayer
from lithocluster.tests.support import surveys
from lithocluster.tests.support.delivered_grids import (
    EAST,
    NORTH,
    TRANSFORM,
    VALUES,
    ers,
    gxf,
    lines,
    netcdf,
    nodes,
    xyz,
    zmap,
)

HOLED = np.where(VALUES < 2, np.nan, VALUES)
COS, SIN = 3**0.5 / 2, 0.5


@pytest.fixture
def read(driver):
    def read(source):
        library, warnings = load_driver(driver), []
        feedback = Feedback(warning=warnings.append)
        with library.session(), closing(OpenLayer(Layer(str(source)), library, feedback)) as layer:
            values = np.empty((len(layer.bands), *layer.grid.window.shape))
            layer.read(list(layer.bands), layer.grid.window, values)
        names = [band.description for band in layer.bands.values()]
        return SimpleNamespace(
            values=values, grid=layer.grid, warnings=" ".join(warnings), names=names
        )

    return read


def check(layer, values=VALUES, warning=""):
    np.testing.assert_allclose(layer.values[0], values, rtol=1e-6)
    np.testing.assert_allclose(layer.grid.transform, TRANSFORM, rtol=0, atol=1e-6)
    assert warning in layer.warnings if warning else not layer.warnings


def position(layer, column, row):
    return (layer.grid.matrix @ [column, row, 1])[:2]


@pytest.mark.parametrize(
    ("sense", "rows"),
    [
        (1, VALUES[::-1]),
        (-1, VALUES[::-1].T),
        (2, VALUES.T),
        (-2, VALUES),
        (3, VALUES[:, ::-1]),
        (-3, VALUES[:, ::-1].T),
        (4, VALUES[::-1, ::-1].T),
        (-4, VALUES[::-1, ::-1]),
    ],
)
def test_gxf_in_every_sense(tmp_path, read, sense, rows):
    spacing = {"PTSEPARATION": 20, "RWSEPARATION": 50} if len(rows) == 8 else {}
    layer = read(gxf(tmp_path / "a.gxf", rows, SENSE=sense, **spacing))
    check(layer, warning="" if abs(sense) == 1 else "bottom left")


def test_gxf_is_turned_anticlockwise_about_its_origin(tmp_path, read):
    layer = read(gxf(tmp_path / "a.gxf", ROTATION=30))
    north_east = EAST[0] + 350 * COS - 100 * SIN, NORTH[-1] + 350 * SIN + 100 * COS
    assert position(layer, 7.5, 0.5) == pytest.approx(north_east, abs=1e-6)
    assert position(layer, 0.5, 5.5) == pytest.approx((EAST[0], NORTH[-1]), abs=1e-6)


def test_gxf_with_quotes_a_scale_and_a_dummy(tmp_path, read):
    stored = np.nan_to_num((HOLED[::-1] - 10) * 2, nan=-99)
    path = gxf(tmp_path / "a.txt", stored, quote='"', TRANSFORM="0.5, 10", DUMMY="-9.9E1")
    check(read(path), HOLED)


def test_gxf_values_that_start_like_the_dummy_are_data(tmp_path, read):
    values = np.arange(-20, 28).reshape(6, 8)
    check(read(gxf(tmp_path / "a.gxf", values[::-1], DUMMY=-1999)), values)


def test_gxf_with_short_labels_and_a_star_for_dummies(tmp_path, read):
    path = gxf(tmp_path / "a.gxf", body=lines(HOLED[::-1]).replace("nan", "*"), DUMMY="*")
    path.write_text(
        path.read_text(encoding="utf-8").replace("SEPARATION", "SE").replace("ORIGIN", "ORI"),
        encoding="utf-8",
    )
    check(read(path), HOLED)


def test_a_file_of_no_known_format_is_named_with_the_way_in(tmp_path, read):
    (tmp_path / "a.bin").write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match=r"a\.bin.*export the grid as a GeoTIFF"):
        read(tmp_path / "a.bin")


def test_compressed_gxf(tmp_path, read):
    # 40 dummies, then 0, 1, 90, and 91 five times
    body = '$ a comment\n""%M!!\n%%%&&%""\n%*&&\n'
    layer = read(gxf(tmp_path / "a.gxf", body=body, GTYPE=2, TRANSFORM="0.5 3"))
    check(layer, np.vstack([[3, 3.5, 48, *[48.5] * 5], np.full((5, 8), np.nan)]))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"body": "1 2 3\n"}, "3 values, and its header says 48"),
        ({"body": lines(VALUES) * 2}, "96 values"),
        ({"body": '%%""%M\n', "GTYPE": 2}, "damaged"),
        ({"XORIGIN": "west"}, '#XORIGIN is "west"'),
        ({"SENSE": 5}, "#SENSE 5"),
        ({"ROWS": -1}, "damaged"),
    ],
)
def test_a_damaged_gxf_is_refused_with_the_cause(tmp_path, read, changes, cause):
    with pytest.raises(InputError, match=f'"a" cannot be read: .*{cause}'):
        read(gxf(tmp_path / "a.gxf", **changes))


def test_zmap_limits_are_nodes(tmp_path, read):
    check(read(zmap(tmp_path / "a.dat")))


@pytest.mark.parametrize(
    ("fields", "body", "values", "warning"),
    [
        ("5, -99.0, , 1, 1", lines(-10 - VALUES.T, "{:5.1f}", ""), -10 - VALUES, ""),
        ("15, , -77.0, 4, 1", lines(np.nan_to_num(HOLED.T, nan=-77)), HOLED, ""),
        ("15, 1E30, , 4, 1", "+ Grid data starts after this line\n" + lines(VALUES.T), VALUES, ""),
        ("8, -9999, , 2, 1", lines(VALUES.T * 100, "{:8.0f}", ""), VALUES, "no decimal point"),
    ],
    ids=["touching", "null as text", "free format", "implied decimals"],
)
def test_zmap_fields(tmp_path, read, fields, body, values, warning):
    check(read(zmap(tmp_path / "a.dat", body, fields)), values, warning)


def test_zmap_that_gdal_wrote_stays_where_it_was(tmp_path, read):
    source = gdal.GetDriverByName("MEM").Create("", 8, 6, 1, gdal.GDT_Float32)
    source.SetGeoTransform(TRANSFORM)
    source.WriteArray(VALUES)
    gdal.Translate(str(tmp_path / "a.dat"), source, format="ZMap").FlushCache()
    check(read(tmp_path / "a.dat"))


def test_zmap_limits_that_look_like_edges_get_a_warning(tmp_path, read):
    layer = read(zmap(tmp_path / "a.dat", limits=(0, 400, 0, 120)))
    assert layer.grid.cell_size == pytest.approx((400 / 7, 24))
    assert "If its cells are 50 wide" in layer.warnings


def test_ers_registered_in_metres(tmp_path, read):
    check(read(ers(tmp_path / "a.ers")))
    layer = read(ers(tmp_path / "b.ers", "MetersX = 500125\nMetersY = 6999880", (2.5, 6)))
    check(layer)
    assert CRS.from_wkt(layer.grid.crs).to_epsg() == 28355


def test_ers_is_turned_about_its_registration_point(tmp_path, read):
    point = "Eastings = 1000\nNorthings = 2000"
    layer = read(ers(tmp_path / "a.ers", point, (0, 6), "-29:59:60"))
    assert position(layer, 8, 6) == pytest.approx((1000 + 400 * COS, 2000 - 400 * SIN))
    assert "Rotation" in layer.warnings


@pytest.mark.parametrize("marked", [False, True])
@pytest.mark.parametrize("order", ["YX", "XY"])
@pytest.mark.parametrize(("down", "across"), [(1, 1), (-1, 1), (1, -1)])
def test_netcdf_axes_in_any_order(tmp_path, read, marked, order, down, across):
    axes = {"Y": ("northing", NORTH[::down]), "X": ("UTM_E", EAST[::across])}
    values = VALUES[::down, ::across]
    stored = values if order == "YX" else values.T
    path = netcdf(tmp_path / "a.nc", stored, dict(map(axes.get, order)), order * marked)
    for layer in read(path), read(f'NETCDF:"{path}":tmi'):
        rows, columns = np.unravel_index(layer.values[0].argsort(axis=None), (6, 8))
        centres = (layer.grid.matrix @ [columns + 0.5, rows + 0.5, np.ones(48)])[:2]
        np.testing.assert_allclose(centres, [np.tile(EAST, 6), np.repeat(NORTH, 8)], rtol=1e-12)
        assert not layer.warnings


def test_netcdf_with_two_missing_values_and_a_scale(tmp_path, read):
    stored = VALUES / 2
    stored[0, :2] = 7.7, 8.8
    marks = {"fill": 7.7, "missing_value": np.float32(8.8), "scale_factor": 2.0}
    check(read(netcdf(tmp_path / "a.nc", stored, marked="YX", **marks)), HOLED)


def test_netcdf_in_kilometres_takes_the_unit_of_its_crs(tmp_path, read):
    axes = {"northing": NORTH / 1000, "easting": EAST / 1000}
    with netCDF4.Dataset(netcdf(tmp_path / "a.nc", axes=axes), "a") as file:
        file["northing"].units = file["easting"].units = "km"
        file.createVariable("crs", "i4").epsg_code = "EPSG:32754"
    layer = read(tmp_path / "a.nc")
    check(layer)
    assert layer.grid.crs == "EPSG:32754"


def test_a_layer_with_no_position_gets_a_warning(tmp_path, read):
    uneven = netcdf(tmp_path / "a.nc", axes={"northing": 2.0 ** np.arange(6), "easting": EAST})
    assert '"northing" of "a.nc" is not evenly spaced' in read(uneven).warnings
    assert '"a" has no position' in read(uneven).warnings
    gdal.GetDriverByName("GTiff").Create(str(tmp_path / "b.tif"), 8, 6).FlushCache()
    assert '"b" has no position' in read(tmp_path / "b.tif").warnings


@pytest.mark.parametrize(
    ("heading", "separator"), [("", " "), ("X,Y,Z\n", ","), ("/ X Y TMI\n", "\t"), ("", ";")]
)
def test_xyz_in_any_order_with_holes(tmp_path, read, heading, separator):
    rows = nodes()[nodes()[:, 2] > 2]
    check(read(xyz(tmp_path / "a.xyz", rows, heading, separator)), HOLED)


def test_every_value_column_of_an_xyz_grid_is_a_band(tmp_path, read):
    rows = [(north, east, value, -value) for east, north, value in sorted(nodes().tolist())]
    layer = read(xyz(tmp_path / "a.csv", rows, "Northing,Easting,K,Th\n", ","))
    check(layer)
    np.testing.assert_array_equal(layer.values[1], -VALUES)
    assert layer.names == ["K", "Th"]


def test_nodata_that_is_declared_beside_an_xyz_grid_is_missing(tmp_path, read):
    band = '<PAMRasterBand band="1"><NoDataValue>0.5</NoDataValue></PAMRasterBand>'
    (tmp_path / "a.xyz.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    rows = nodes()[nodes()[:, 2].argsort()]
    check(read(xyz(tmp_path / "a.xyz", rows)), np.where(VALUES < 1, np.nan, VALUES))


def test_the_log_says_when_qgis_draws_a_grid_elsewhere(tmp_path, kmeans, log):
    kmeans([gxf(tmp_path / "a.gxf")])
    assert not log.mentions("elsewhere")
    kmeans([gxf(tmp_path / "a.gxf", ROTATION=30)])
    assert log.mentions('"a.gxf"', "elsewhere")


def test_a_rotated_xyz_grid_with_rounded_coordinates(tmp_path, read):
    rows = nodes()
    rows[:, :2] = ((rows[:, :2] - (EAST[0], NORTH[-1])) @ [[COS, SIN], [-SIN, COS]]).round(1)
    layer = read(xyz(tmp_path / "a.xyz", rows))
    np.testing.assert_array_equal(layer.values[0], VALUES)
    assert position(layer, 7.5, 5.5) == pytest.approx((350 * COS, 350 * SIN), abs=0.1)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (np.random.default_rng(0).integers(0, 999, (300, 3)), "do not form a regular grid"),
        (np.vstack([nodes(), nodes() + np.array([0, 0, 1])]), "different values for the same"),
    ],
)
def test_points_that_form_no_grid_are_refused(tmp_path, read, rows, cause):
    with pytest.raises(InputError, match=f'"a" cannot be read: .*{cause}'):
        read(xyz(tmp_path / "a.xyz", rows))


@pytest.mark.parametrize(
    ("write", "name"), [(gxf, "a.gxf"), (zmap, "a.dat"), (ers, "a.ers"), (xyz, "a.xyz")]
)
def test_a_grid_in_a_zip_is_the_same(tmp_path, monkeypatch, read, write, name):
    write(tmp_path / name)
    with zipfile.ZipFile(tmp_path / "sent.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in tmp_path.glob("a*"):
            archive.write(path, f"grids/{path.name}")
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    check(read(f"/vsizip/{tmp_path}/sent.zip/grids/{name}"))
    assert not list((tmp_path / "temp").iterdir())
    with pytest.raises(InputError, match=f"which has .*grids/{name}"):
        read(f"/vsizip/{tmp_path}/sent.zip/other.grd")
    with pytest.raises(InputError, match="name a grid in it as /vsizip/"):
        read(tmp_path / "sent.zip")


def test_a_grid_that_only_gdal_can_reach_gets_a_warning(tmp_path, read):
    (tmp_path / "a.gz").write_bytes(gzip.compress(zmap(tmp_path / "a.dat").read_bytes()))
    assert "read as GDAL reads it" in read(f"/vsigzip/{tmp_path}/a.gz").warnings


def test_real_gxf_agrees_with_gdal(read):
    (path,) = surveys.real("formats-2d/gxf", pattern="*.gxf")
    layer, dataset = read(path), gdal.Open(str(path))
    expected = dataset.ReadAsArray()
    np.testing.assert_array_equal(layer.values[0], np.where(expected < -1e31, np.nan, expected))
    assert layer.grid.transform == dataset.GetGeoTransform()
    assert CRS.from_wkt(layer.grid.crs) == CRS.from_wkt(dataset.GetProjection())


def test_a_quoted_gxf_keeps_its_crs(tmp_path, read):
    projection = (
        '"NAD27 / UTM zone 13N"\nNAD27,6378206.4,0.08227185422,0\n'
        '"Transverse Mercator",0,-105,0.9996,500000,0'
    )
    layer = read(gxf(tmp_path / "a.gxf", POINTS='"8"', MAP_PROJECTION=projection))
    assert CRS.from_wkt(layer.grid.crs).to_dict()["zone"] == 13


def test_real_zmap_has_square_cells(read):
    (path,) = surveys.real("formats-2d/zmap", pattern="*.dat")
    layer, expected = read(path), gdal.Open(str(path)).ReadAsArray()
    assert layer.grid.transform == (-631_500, 3000, 0, 2_622_500, 0, -3000)
    np.testing.assert_allclose(layer.values[0], np.where(expected > 1e29, np.nan, expected))
    assert not layer.warnings


@pytest.mark.parametrize("text", ["", "X,Y,TMI\n", "X,Y\n1,2\n3,4\n"])
def test_an_xyz_grid_without_values_is_refused_with_the_cause(tmp_path, kmeans, text):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match="no rows of three numbers"):
        kmeans([tmp_path / "a.csv"])
