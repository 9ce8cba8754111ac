"""XYZ and CSV block models."""

from contextlib import suppress
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lithocluster.core.errors import InputError
from lithocluster.core.feedback import SILENT, Feedback
from lithocluster.core.formats.driver import load_driver
from lithocluster.core.formats.voxels import block_model
from lithocluster.core.formats.voxels.base import VoxelSettings
from lithocluster.core.mesh import cell_at
from lithocluster.tests.support.fuzzing import mutations
from lithocluster.tests.support.surveys import real

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
DRIVER = load_driver("gdal")


def points(x=(0, 10, 25, 45, 70, 100), y=(0, 20, 45, 75, 110), z=(-5, -20, -50), degrees=0):
    """Rows of easting, northing, elevation and a value of their own."""
    u, v, w = np.array(list(product(x, y, z)), float).T
    plan = (u + 1j * v) * np.exp(1j * np.radians(degrees)) + 500_000 + 7_000_000j
    return np.column_stack([plan.real, plan.imag, w, np.arange(len(w)) + 0.5])


def save(folder, rows, header="X,Y,Z,rho", delimiter=",", name="model.csv"):
    header = header.replace(",", delimiter)
    np.savetxt(folder / name, rows, "%.2f", delimiter, header=header, comments="")
    return folder / name


def read(path, feedback=None, **reading):
    return block_model.read(path, VoxelSettings(**reading), DRIVER, feedback or SILENT)


def values_at(voxels, rows):
    mesh, (values,) = voxels.mesh, voxels.properties.values()
    levels = values.reshape(len(values), -1)
    return levels[cell_at(mesh.levels, rows[:, 2]), mesh.under(rows[:, :2].T)]


def test_edges_lie_halfway_and_the_first_cell_is_top_north_west(tmp_path):
    voxels = read(save(tmp_path, points(x=(0, 10, 25), y=(0, 20))))
    assert list(voxels.mesh.columns - 500_000) == [-5, 5, 17.5, 32.5]
    assert list(voxels.mesh.levels) == [2.5, -12.5, -35, -65]
    assert voxels.properties["rho"][0, 0, 0] == 3.5


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(0, 999),
    st.sampled_from([0, 0.5, 45, 90]) | st.integers(-180, 180),
    st.sampled_from(",;\t "),
    st.floats(0, 0.4),
)
def test_any_order_holes_angle_and_delimiter(tmp_path_factory, seed, degrees, delimiter, holes):
    folder, whole = tmp_path_factory.mktemp("blocks"), points(degrees=degrees)
    rows = np.random.default_rng(seed).permutation(whole)[int(holes * len(whole)) :]
    voxels = read(save(folder, rows, delimiter=delimiter))
    np.testing.assert_array_equal(values_at(voxels, rows), rows[:, 3])
    assert voxels.mesh.rotated == bool(degrees % 90)
    assert voxels.mesh.coincides(read(save(folder, whole, name="whole.csv")).mesh)
    voxels.native.write(folder / "out.csv", "rho", voxels.properties["rho"])
    assert (folder / "out.csv").read_text(encoding="utf-8").count("\n") == len(rows) + 1
    np.testing.assert_equal(read(folder / "out.csv").properties, voxels.properties)


@pytest.mark.parametrize("degrees", [0, 1, 17, 33, 45])
def test_coordinates_rounded_to_a_metre_still_form_the_grid(tmp_path, degrees):
    rows = points(np.arange(60) * 12.5, np.arange(40) * 20, degrees=degrees)
    rows[:, :2] = rows[:, :2].round()
    voxels = read(save(tmp_path, rows))
    assert sorted(voxels.mesh.shape) == [3, 40, 60]
    np.testing.assert_array_equal(values_at(voxels, rows), rows[:, 3])


def test_noise_and_a_missing_plane_leave_a_regular_grid(tmp_path):
    rows = points(x=(0, 10, 20, 40, 50))
    rows[:, :3] += np.random.default_rng(0).uniform(-0.02, 0.02, (len(rows), 3))
    voxels = read(save(tmp_path, rows))
    assert (voxels.mesh.shape, voxels.mesh.rotated) == ((3, 5, 6), False)
    assert np.isnan(voxels.properties["rho"][:, :, 3]).all()


def test_sub_blocks_go_on_the_finest_mesh_and_need_their_sizes(tmp_path):
    rows = [[*p, 10, 10, 10, 1] for p in product((5, 15, 25), repeat=3) if p != (15, 15, 15)]
    rows = np.array(rows + [[*p, 5, 5, 5, 2] for p in product((12.5, 17.5), repeat=3)])
    voxels = read(save(tmp_path, rows, "XC,YC,ZC,XINC,YINC,ZINC,au"))
    assert list(voxels.mesh.columns) == [0, 10, 15, 20, 30]
    expected = np.pad(np.full((2, 2, 2), 2), 1, constant_values=1)
    np.testing.assert_equal(voxels.properties, {"au": expected})
    with pytest.raises(InputError, match="block sizes"):
        read(save(tmp_path, rows[:, [0, 1, 2, 6]]))


@pytest.mark.parametrize(
    ("header", "z", "vertical", "top", "unit", "warns"),
    [
        ("x_m,y_m,Depth (km),v", (1, 2, 3), "depth", -500, 1, False),
        ("Easting,Northing,RL,v", (0, 10, 30), "elevation", 40, 0, False),
        ("", (0, 10, 30), "depth", 5, 0, False),
        ("X,Y,Z,v", (10, 20, 30), "elevation", 35, 0, True),
    ],
)
def test_the_third_coordinate_follows_the_evidence(tmp_path, header, z, vertical, top, unit, warns):
    warnings = []
    mesh = read(save(tmp_path, points(z=z), header), Feedback(warning=warnings.append)).mesh
    assert (mesh.vertical, mesh.levels[0], mesh.unit) == (vertical, top, unit)
    assert bool(warnings) == warns


def test_columns_can_be_chosen_and_lookalike_properties_are_kept(tmp_path):
    rows = points()
    path = save(tmp_path, rows[:, [3, 1, 0, 2]], "")
    voxels = read(path, coordinates="3, 2, 4", vertical="elevation")
    np.testing.assert_array_equal(values_at(voxels, rows), rows[:, 3])
    path = save(tmp_path, rows[:, [0, 1, 2, 3, 3, 3]], "X,Y,Z,K,Dy,Alt")
    assert list(read(path).properties) == ["K", "Dy", "Alt"]


def test_layers_that_follow_the_terrain_are_draped(tmp_path):
    rows = points(z=(5, 15, 25))
    rows = np.column_stack([rows, rows[:, 0] % 97 - rows[:, 2]])
    voxels = read(save(tmp_path, rows, "X,Y,Depth,rho,Elevation"))
    assert (voxels.mesh.vertical, list(voxels.properties)) == ("draped", ["rho"])


def test_native_keeps_the_spelling_of_the_coordinates(tmp_path):
    path = tmp_path / "model.csv"
    path.write_text("ID;lat;lon;Elev;rock;K\n1;1,50;2,0;0;a;7\n2;1,50;2,5;0;b;8\n")
    voxels = read(path)
    assert (voxels.mesh.crs, list(voxels.properties)) == ("EPSG:4326", ["K"])
    voxels.native.write(tmp_path / "out.csv", "s", np.array([[[0.5, np.nan]]], "float32"))
    assert (tmp_path / "out.csv").read_text(
        encoding="utf-8"
    ) == "lat;lon;Elev;s\n1,50;2,0;0;0,5\n1,50;2,5;0;NaN\n"


def test_scattered_points_and_conflicting_rows_are_refused(tmp_path):
    with pytest.raises(InputError, match="do not form a 3D grid"):
        read(save(tmp_path, np.random.default_rng(0).uniform(0, 1000, (5000, 4))))
    rows = points()
    assert read(save(tmp_path, [*rows, rows[0]])).mesh.shape == (3, 5, 6)
    with pytest.raises(InputError, match="Rows 1 and 91"):
        read(save(tmp_path, [*rows, rows[0] + [0, 0, 0, 1]]))


def test_parkfield_lies_where_its_latitudes_and_longitudes_say():
    paths = real("parkfield", pattern="v?table.txt")
    vp, vs = map(read, paths)
    assert (list(vp.properties), vp.mesh.vertical) == (["vptable"], "depth")
    assert vp.mesh.coincides(vs.mesh)
    _, _, depth, lat, lon, velocity = np.loadtxt(paths[0]).T
    east, north = DRIVER.transform(np.array([lon, lat]), "EPSG:4326", "EPSG:32610")
    found = values_at(vp, np.column_stack([east, north, -1000 * depth]))
    np.testing.assert_allclose(found, velocity, rtol=1e-6)


@pytest.mark.parametrize("header", ["", "X,Y,Z,v,dx,dy,dz"])
def test_damaged_files_give_only_our_own_error(tmp_path, header):
    rows = points((0, 10, 20), (0, 10, 20), (-5, -15), 20)
    path = save(tmp_path, np.column_stack([rows, np.full((len(rows), 3), 10)]), header)
    for data in mutations(path.read_bytes(), 150, 0):
        path.write_bytes(data)
        with suppress(InputError):
            assert read(path).properties
