"""3D grids in NetCDF, written and checked with the netCDF4 package."""

from itertools import permutations

import netCDF4
import numpy as np
import pytest
from rasterio.crs import CRS

from lithocluster import Feedback
from lithocluster.core.errors import InputError
from lithocluster.core.formats.driver import load_driver
from lithocluster.core.formats.voxels import netcdf
from lithocluster.core.formats.voxels.base import VoxelSettings
from lithocluster.tests.support.netcdf_models import FORMATS, NODES, model


@pytest.fixture
def read(driver, log):
    def read(path, feedback=log.feedback, **reading):
        with load_driver(driver).session():
            return netcdf.read(path, VoxelSettings(**reading), load_driver(driver), feedback)

    return read


@pytest.mark.parametrize("order", [*permutations("zyx"), ("time", "z", "y", "x")])
@pytest.mark.parametrize(("format", "positive"), [("NETCDF4", "down"), (FORMATS[0], "up")])
def test_every_value_lies_at_its_coordinates_and_is_written_back(
    tmp_path, read, order, format, positive
):
    path = model(tmp_path / "a.model", order, format, z={"positive": positive})
    assert netcdf.recognises(path.read_bytes()[:16])
    voxels = read(path)
    z, edges = (
        ([1, 2, 6], [-0.5, -1.5, -4, -8]) if positive == "down" else ([6, 2, 1], [8, 4, 1.5, 0.5])
    )
    assert voxels.mesh.levels.tolist() == edges
    assert voxels.mesh.rows.tolist() == [100, 60, 35, 20, 0]
    assert voxels.mesh.columns.tolist() == [50, 150, 300, 550, 800, 1000]
    truth = sum(np.ix_(z, [80, 40, 30, 10], [100, 200, 400, 700, 900]))
    np.testing.assert_array_equal(voxels.properties["vp"], truth)
    for dtype in ("uint16", "float32"):
        voxels.native.write(tmp_path / "b.nc", "class", truth.astype(dtype))
        with netCDF4.Dataset(path) as before, netCDF4.Dataset(tmp_path / "b.nc") as after:
            assert after["class"].dimensions == order
            np.testing.assert_array_equal(after["class"][:], before["vp"][:])
        assert read(tmp_path / "b.nc").mesh.coincides(voxels.mesh)


def test_bounds_packing_missing_values_and_codes_are_honoured(tmp_path, read):
    path = model(tmp_path / "a.nc", z={"bounds": "ends", "standard_name": "depth"})
    with netCDF4.Dataset(path, "a") as file:
        file.createDimension("two", 2)
        file.createVariable("ends", "f8", ("z", "two"))[:] = [[0, 1.25], [1.25, 3], [3, 9]]
        packed = file.createVariable("packed", "i2", ("x", "y", "z"), fill_value=-1)
        packed[:] = np.broadcast_to([-1, -2, 10], (5, 4, 3))
        packed.setncatts({"scale_factor": 0.5, "add_offset": 100, "missing_value": np.int16(-2)})
        file.createVariable("rock", "i1", ("z", "y", "x")).flag_values = [1, 2]
        file.createVariable("unwritten", "f4", ("z", "y", "x"))
    voxels = read(path)
    assert (voxels.mesh.levels.tolist(), set(voxels.coded)) == ([0, -1.25, -3, -9], {"rock"})
    np.testing.assert_array_equal(voxels.properties["packed"][:, 1, 2], [np.nan, np.nan, 105])
    assert np.isnan(voxels.properties["unwritten"]).all()
    voxels.native.write(tmp_path / "b.nc", "fit", voxels.properties["vp"])
    assert read(tmp_path / "b.nc").mesh.coincides(voxels.mesh)


@pytest.mark.parametrize("format", [FORMATS[0], "NETCDF4"])
@pytest.mark.parametrize(
    ("dtype", "stored", "attributes", "expected"),
    [
        ("f4", [-1, 0, 0.1, 0.2], {"valid_range": [0, 0.1]}, [np.nan, 0, 0.1, np.nan]),
        ("f8", [-1, 0, 5, 9], {"valid_min": 0.0}, [np.nan, 0, 5, 9]),
        ("i4", [-1, 0, 5, 9], {"valid_max": np.int32(5)}, [-1, 0, 5, np.nan]),
        ("i1", [-9, -5, 5, 9], {"valid_range": np.int8([-5, 5])}, [np.nan, -5, 5, np.nan]),
        (
            "i2",
            [-1, 0, 10, 11],
            {"valid_range": np.int16([0, 10]), "scale_factor": -0.5, "add_offset": 100.0},
            [np.nan, 100, 95, np.nan],
        ),
        ("i2", [0, 4, 9, 40], {"valid_max": 4.5, "scale_factor": 0.5}, [0, 2, 4.5, np.nan]),
        (
            "i1",
            [0, 1, -6, -5],
            {"valid_range": np.int8([1, -6]), "_Unsigned": "true"},
            [np.nan, 1, 250, np.nan],
        ),
    ],
)
def test_stored_values_outside_the_valid_range_are_missing(
    tmp_path, read, format, dtype, stored, attributes, expected
):
    path = model(tmp_path / "a.nc", format=format, x={"valid_max": 180.0})
    with netCDF4.Dataset(path, "a") as file:
        limited = file.createVariable("limited", dtype, ("z", "x", "y"))
        limited[:] = np.broadcast_to(stored, (3, 5, 4))
        limited.setncatts(attributes)
    south_to_north = read(path).properties["limited"][0, ::-1, 0]
    np.testing.assert_array_equal(south_to_north, np.float32(expected))


def test_an_earth_model_in_degrees_may_cross_the_date_line(tmp_path, read):
    units = {"x": {"units": "degrees_east"}, "y": {"units": "degrees_north"}}
    nodes = NODES | {"x": [178, 180, -178]}
    path = model(tmp_path / "a.nc", nodes=nodes, z={"units": "km", "positive": "down"}, **units)
    mesh = read(path).mesh
    assert (mesh.crs, mesh.unit, mesh.vertical) == ("EPSG:4326", 1000, "depth")
    assert (mesh.columns.tolist(), mesh.levels[-1]) == ([177, 179, 181, 183], -8)


@pytest.mark.parametrize("parameters", [False, True])
def test_a_grid_mapping_gives_the_crs_and_its_unit(tmp_path, read, parameters):
    crs = {"crs_wkt": CRS.from_epsg(32754).to_wkt()}
    if parameters:
        crs = {
            "grid_mapping_name": "transverse_mercator",
            "longitude_of_central_meridian": 141.0,
            "latitude_of_projection_origin": 0.0,
            "scale_factor_at_central_meridian": 0.9996,
            "false_easting": 5e5,
            "false_northing": 1e7,
            "semi_major_axis": 6378137.0,
            "inverse_flattening": 298.257223563,
        }
    across = {a: {"units": "m", "standard_name": f"projection_{a}_coordinate"} for a in "xy"}
    voxels = read(model(tmp_path / "a.nc", crs=crs, z={"units": "kilometres"}, **across))
    voxels.native.write(tmp_path / "b.nc", "fit", voxels.properties["vp"])
    for mesh in (voxels.mesh, read(tmp_path / "b.nc").mesh):
        assert "+proj=utm +zone=54 +south" in CRS.from_user_input(mesh.crs).to_proj4()
        assert (mesh.unit, mesh.levels[0], mesh.columns[0]) == (1, 8000, 50)


def test_a_false_origin_in_kilometres_is_not_taken_for_metres(tmp_path, read, log):
    crs = {"grid_mapping_name": "transverse_mercator", "false_easting": 500.0}
    across = {a: {"units": "km", "standard_name": f"projection_{a}_coordinate"} for a in "xy"}
    mesh = read(model(tmp_path / "a.nc", crs=crs, **across)).mesh
    assert (mesh.crs, mesh.unit) == ("", 1000)
    assert log.mentions("Give the CRS")


def test_an_unstated_vertical_is_warned_of_and_can_be_set(tmp_path, read):
    path, warnings = model(tmp_path / "a.nc"), []
    feedback = Feedback(warning=warnings.append)
    assert read(path, feedback, vertical="draped").mesh.levels[-1] == -8
    assert not warnings
    assert read(path, feedback).mesh.vertical == "elevation"
    assert "does not say which way" in warnings[0]


@pytest.mark.parametrize(
    ("order", "nodes", "words"),
    [
        ("yx", {}, "no variable of three"),
        (("time", "y", "x"), {"time": [0, 1]}, "one time"),
        (("time", "z", "y", "x"), {"time": [0, 1]}, "one time"),
        ("zyx", {"z": [1, 3, 2]}, "all rise or all fall"),
    ],
)
def test_what_is_no_3d_grid_is_refused(tmp_path, read, order, nodes, words):
    with pytest.raises(InputError, match=words):
        read(model(tmp_path / "a.nc", order, nodes=NODES | nodes))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("order", ["zyx", ("time", "z", "y", "x")])
def test_a_file_cut_anywhere_is_refused(tmp_path, read, format, order):
    data = model(tmp_path / "a.nc", order, format).read_bytes()
    assert read(tmp_path / "a.nc").mesh.shape == (3, 4, 5)
    for length in [len(data) - 1, *np.random.default_rng(0).integers(len(data), size=25)]:
        (tmp_path / "cut.nc").write_bytes(data[:length])
        with pytest.raises(InputError):
            read(tmp_path / "cut.nc")


def test_a_file_name_stays_text(tmp_path, read, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = model(tmp_path / "a.nc").rename(tmp_path / "a $(touch ran).nc")
    assert read(path).mesh.shape == (3, 4, 5) and list(tmp_path.iterdir()) == [path]
