"""3D grids given as raster slices."""

import shutil

import numpy as np
import pytest
import rasterio

from lithocluster.core.errors import InputError, SettingError
from lithocluster.core.formats.driver import Layer, load_driver
from lithocluster.core.formats.voxels.base import VoxelSettings
from lithocluster.core.volumes import slice_stack
from lithocluster.core.volumes.slice_stack import split_depth
from lithocluster.tests.support.surveys import load, real, write

VALUES = np.arange(1, 61, dtype="float32").reshape(3, 4, 5)


@pytest.fixture
def read(driver, log):
    def read(paths, **reading):
        layers, library = [Layer(str(path)) for path in paths], load_driver(driver)
        with library.session():
            return slice_stack.read(layers, VoxelSettings(**reading), library, log.feedback)

    return read


def files(folder, names):
    return [write(folder / f"{n}.tif", v) for n, v in zip(names, VALUES, strict=False)]


@pytest.mark.parametrize("multiband", [False, True])
@pytest.mark.parametrize(
    ("names", "edges", "vertical"),
    [
        (["res_0_5m", "res_5_10m", "res_10_30m"], [0, -5, -10, -30], "draped"),
        (["res-0-5m", "Res 5 to 10 m", "res_10m_30m"], [0, -5, -10, -30], "draped"),
        (["res depth 0-2.5", "res depth 2.5-5", "res depth 5 - 9"], [0, -2.5, -5, -9], "draped"),
        (["res_-100m", "res_-200m", "res_-400m"], [-50, -150, -300, -500], "draped"),
        (["res_0m", "res_500m", "res_1.5km"], [0, -250, -1000, -2000], "draped"),
        (["res_Elev_250", "res_Elev_50", "res_Elev_-50"], [350, 150, 0, -100], "elevation"),
        (["res_10_0mRL", "res_0_-5mRL", "res_-5_-20mRL"], [10, 0, -5, -20], "elevation"),
        (["res_100mbsl", "res_200mbsl", "res_400mbsl"], [-50, -150, -300, -500], "depth"),
    ],
)
def test_names_put_every_value_in_place_and_results_read_back(
    tmp_path, read, multiband, names, edges, vertical
):
    given = [2, 0, 1]
    paths = [files(tmp_path, names)[index] for index in given]
    if multiband:
        paths = [write(tmp_path / "res.tif", VALUES[given], descriptions=[names[i] for i in given])]
    (voxels,) = read(paths)
    mesh = voxels.mesh
    assert (mesh.levels.tolist(), mesh.vertical, mesh.rotated) == (edges, vertical, False)
    assert mesh.plan()[:, 7].tolist() == [500_125, 6_999_925]
    np.testing.assert_array_equal(voxels.properties["res"], VALUES)
    voxels.native.write(tmp_path / "out.tif", "class", VALUES.astype("uint8"))
    with rasterio.open(tmp_path / "out.tif") as raster:
        np.testing.assert_array_equal(raster.read(), VALUES[given])
    (again,) = read([tmp_path / "out.tif"])
    assert again.mesh.coincides(mesh) and again.mesh.vertical == vertical


@pytest.mark.parametrize(
    "levels",
    [
        "0-2.5, 2.5-10, 10-20",
        "0-2.5,2.5-10,10-20,",
        "0 – 2,5; 2,5 – 10; 10 – 20",
        "0 to 2.5 m, 2.5 to 10 m, 10 to 20 m",
        "0 2.5 10 20",
        "0,2.5,10,20m",
        "0, 2.5,10, 20",
    ],
)
def test_one_typed_list_serves_every_property(tmp_path, read, levels):
    paths = [write(tmp_path / "vp.tif", VALUES), *files(tmp_path, ["vs_1", "vs_2", "vs_3"])]
    found = read(paths, levels=levels)
    assert [list(voxels.properties) for voxels in found] == [["vp"], ["vs"]]
    assert [voxels.mesh.levels.tolist() for voxels in found] == [[0, -2.5, -10, -20]] * 2


@pytest.mark.parametrize(
    ("name", "ends"),
    [("res_log10_100m", (100, 100)), ("res_01_0_5m", (0, 5)), ("res_100m_2019", (100, 100))],
)
def test_other_numbers_in_a_name_are_not_depths(name, ends):
    _, depth = split_depth(name)
    assert (depth.first, depth.last) == ends


def test_folders_tell_properties_apart(tmp_path, read):
    paths = [path for name in ("vp", "vs") for path in files(tmp_path / name, ["0_5m", "5_9m"])]
    assert [list(voxels.properties) for voxels in read(paths)] == [["vp"], ["vs"]]


def test_a_gap_between_slices_stays_empty(tmp_path, read, log):
    (voxels,) = read(files(tmp_path, ["res_0_5m", "res_20_25m"]))
    assert voxels.mesh.levels.tolist() == [0, -5, -20, -25]
    np.testing.assert_array_equal(voxels.properties["res"][:, 0, 0], [1, np.nan, 21])
    assert log.mentions("gaps")


def test_a_south_up_raster_is_turned(tmp_path, read):
    transform = rasterio.Affine(50, 0, 0, 0, 50, 1000)
    (voxels,) = read([write(tmp_path / "a.tif", VALUES, transform=transform)], levels="1 2 3")
    assert voxels.mesh.rows[0] == 1200
    np.testing.assert_array_equal(voxels.properties["a"], VALUES[:, ::-1])


@pytest.mark.parametrize(
    ("names", "levels", "error", "words"),
    [
        (["res_1", "res_2"], "", InputError, "do not tell"),
        (["res_0_5m", "res_3_9m"], "", InputError, "overlap"),
        (["res_1", "res_2"], "1 2 3 4", SettingError, "4 depths were given"),
        (["res_1", "res_2"], "1,000 2,000", SettingError, "comma"),
        (["res_1", "res_2"], "shallow, deep", SettingError, "not a depth"),
        (["r_0_5m", "r_10_15m", "r_5_10m"], "0 5 10 15", SettingError, "not in the order"),
    ],
)
def test_unclear_depths_are_asked_for(tmp_path, read, names, levels, error, words):
    with pytest.raises(error, match=words):
        read(files(tmp_path, names), levels=levels)


def test_mississippi_is_five_levels_and_a_map(tmp_path, read, log):
    paths = [tmp_path / path.name for path in real("mississippi")]
    for path in real("mississippi"):
        shutil.copy(path, tmp_path)
    resistivity, magnetics = read(paths)
    maps = load(paths)
    assert resistivity.mesh.levels.tolist() == [0, -5, -10, -15, -20, -25]
    assert magnetics.mesh.coincides(resistivity.mesh)
    levels = resistivity.properties["resistivity"]
    np.testing.assert_array_equal(levels[1], maps["resistivity_5_10m"])
    np.testing.assert_array_equal(magnetics.properties["mag_aligned"][4], maps["mag_aligned"])
    assert log.mentions("mag_aligned", "every level")
