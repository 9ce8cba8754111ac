"""Large rasters, tried at small sizes: overviews, BigTIFF, and inputs stored in strips."""

import errno
import shutil
import tempfile
from collections import Counter
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from osgeo import gdal

from lithocluster.core.errors import Cancelled, OutputError
from lithocluster.core.feedback import Feedback
from lithocluster.core.formats import geotiff
from lithocluster.core.formats.driver import Layer, load_driver
from lithocluster.core.grid import Grid, Window
from lithocluster.core.rasters.layer import OpenLayer, UnpackedStrips
from lithocluster.tests.support.surveys import TRANSFORM, units, write, write_all


@pytest.fixture
def library(driver):
    with load_driver(driver).session():
        yield load_driver(driver)


@pytest.fixture
def all_large(monkeypatch):
    monkeypatch.setattr(geotiff, "OVERVIEWS_ABOVE", 1000)


def grid_of(height, width):
    return Grid(height, width, TRANSFORM.to_gdal())


@pytest.mark.parametrize(
    ("shape", "factors"),
    [((4096, 4096), []), ((5000, 5001), [4, 8, 16, 32]), ((3000, 9000), [4, 8, 16, 32, 64])],
)
def test_only_large_rasters_get_overviews(shape, factors):
    assert geotiff.overview_factors(grid_of(*shape)) == factors


@pytest.mark.parametrize("classes", [250, 1600])
def test_an_overview_takes_class_and_opacity_from_one_nearby_cell(
    tmp_path, library, all_large, classes
):
    grid = grid_of(1031, 2503)
    layout = geotiff.class_layout(grid, "Class", [(1, 2, 3)] * classes)
    # The two bands tell a cell's row and column, so a mean or a mismatch would show.
    rows, columns = np.indices(grid.window.shape) % 250
    with geotiff.create_geotiff(tmp_path / "a.tif", layout, library) as file:
        file.write(1, grid.window, (rows + 1).astype(layout.dtype))
        file.write(2, grid.window, ((columns + 7 * rows) % 250).astype(layout.dtype))
    assert [path.name for path in tmp_path.iterdir()] == ["a.tif"]
    for level, factor in enumerate([4, 8, 16]):
        with rasterio.open(tmp_path / "a.tif", overview_level=level) as overview:
            first, second = overview.read().astype(int)
        found = np.array([first - 1, second - 7 * (first - 1)])
        step = np.divide(grid.window.shape, first.shape)[:, None, None]
        away = (found - (np.indices(first.shape) + 0.5) * step + 125) % 250 - 125
        assert np.abs(away).max() <= factor


def test_qgis_draws_the_overview_in_the_maps_colours_and_fade(tmp_path, kmeans, all_large, qgis):
    from qgis.core import QgsRasterLayer

    layers = units(shape=(256, 512), noise=1)[0]
    layers["K"][:64, :64] = np.nan
    path = tmp_path / "classes.tif"
    kmeans(
        write_all(tmp_path / "in", layers), spatial=0, output=path, silhouette=tmp_path / "s.tif"
    )
    with rasterio.open(tmp_path / "s.tif") as raster:
        assert raster.overviews(1) == [4]
    with rasterio.open(path, "r+") as raster:
        colours = np.array([raster.colormap(1)[value][:3] for value in range(4)])
        raster.write(np.zeros((2, 256, 512), "uint8"))  # so only the overview can be drawn
    with rasterio.open(path, overview_level=0) as overview:
        classes, opacity = overview.read()
    layer = QgsRasterLayer(str(path))
    block = layer.renderer().block(1, layer.extent(), 128, 64)
    drawn = np.frombuffer(bytes(block.data()), "uint8").reshape(64, 128, 4)
    assert set(classes.ravel()) == {0, 1, 2, 3}
    assert 0.1 < (opacity[classes > 0] < 255).mean() < 1
    np.testing.assert_allclose(drawn[..., 3], opacity, atol=1)
    premultiplied = colours[classes] * (opacity / 255)[..., None]
    np.testing.assert_allclose(drawn[..., 2::-1], premultiplied, atol=1.5)


def test_overviews_stop_when_cancelled(tmp_path, library, all_large, capfd):
    grid, asked = grid_of(2048, 4096), Counter()
    values = np.random.default_rng(0).integers(1, 4, grid.window.shape, "uint8")

    def run(name, patience):
        def cancelled():
            asked[name] += 1
            return asked[name] > patience

        layout = geotiff.class_layout(grid, "Class", [(1, 2, 3)] * 3)
        with geotiff.create_geotiff(
            tmp_path / name, layout, library, Feedback(cancelled=cancelled)
        ) as out:
            out.write(1, grid.window, values)
            out.write(2, grid.window, values)

    run("whole.tif", np.inf)
    with pytest.raises(Cancelled):
        run("cut.tif", asked["whole.tif"] // 3)
    assert asked["cut.tif"] < asked["whole.tif"]
    assert "Traceback" not in capfd.readouterr().err


@pytest.mark.parametrize("share", [0.01, 0.5, 0.99])
def test_a_disk_that_fills_during_overviews_is_an_error(tmp_path, library, monkeypatch, share):
    from lithocluster.tests.support.folders import disk_that_holds

    grid = grid_of(600, 2100)
    values = np.random.default_rng(0).random(grid.window.shape, "float32")

    def size_of(name):
        with geotiff.create_geotiff(
            tmp_path / name, geotiff.float_layout(grid, ["a"]), library
        ) as file:
            file.write(1, grid.window, values)
        return (tmp_path / name).stat().st_size

    plain = size_of("plain.tif")
    monkeypatch.setattr(geotiff, "OVERVIEWS_ABOVE", 1000)
    room = plain + int(share * (size_of("whole.tif") - plain))
    with disk_that_holds(room), pytest.raises(OutputError, match=r"cut\.tif"):
        size_of("cut.tif")


@pytest.mark.parametrize(("side", "magic"), [(4096, b"II*\0"), (28_000, b"II+\0")])
def test_a_file_that_might_pass_4_gb_with_its_overviews_is_a_bigtiff(
    tmp_path, library, side, magic
):
    layout = geotiff.float_layout(grid_of(side, side), ["a"])
    layout.options["SPARSE_OK"] = "YES"
    library.create_raster(tmp_path / "a.tif", layout).close()
    assert (tmp_path / "a.tif").read_bytes()[:4] == magic


STRIPS = {
    "compressed": ((40, 9000), {"compress": "lzw"}),
    "plain": ((40, 9000), {}),
    "single": ((1100, 600), {"compress": "deflate", "blockysize": 1100}),
}


@pytest.mark.parametrize("virtual", [False, True])
@pytest.mark.parametrize("kind", STRIPS)
def test_each_strip_is_decoded_once(tmp_path, library, monkeypatch, kind, virtual):
    shape, options = STRIPS[kind]
    values = np.random.default_rng(0).random((2, *shape), "float32")
    path = write(tmp_path / "a.tif", values, **options)
    if virtual:
        gdal.BuildVRT(str(path := tmp_path / "a.vrt"), [str(tmp_path / "a.tif")]).FlushCache()
    with closing(library.open_raster(str(path))) as reader:
        decoded, read = np.zeros(shape[0]), type(reader).read

    def counted(self, bands, window, out):
        decoded[window.slices[0]] += 1
        read(self, bands, window, out)

    monkeypatch.setattr(type(reader), "read", counted)
    found = np.empty_like(values)
    with closing(OpenLayer(Layer(str(path)), library, Feedback())) as layer:
        for window in layer.grid.window.split(256, 256):
            layer.read([1, 2], window, found[(..., *window.slices)])
    np.testing.assert_array_equal(found, values)
    assert set(decoded) == {1}


def test_strips_give_the_same_map_as_tiles(tmp_path, kmeans):
    layers = units(shape=(300, 2300), noise=0.5)[0]
    layers["K"][100:120, 500:1500] = -9999
    tiles, strips = (
        kmeans(write_all(tmp_path / name, layers, **options), spatial=1, threads=4).classes
        for name, options in {"a": {"tiled": True}, "b": {"compress": "deflate"}}.items()
    )
    np.testing.assert_array_equal(tiles, strips)


CELLS = np.arange(3 * 70 * 12_000, dtype="float32").reshape(3, 70, 12_000)


def unpacked(strip_rows):
    def read(numbers, window, out):
        out[:] = CELLS[(..., *window.slices)][np.array(numbers) - 1]

    return closing(UnpackedStrips(read, Window(0, 0, 70, 12_000), 3, strip_rows, CELLS.dtype))


@st.composite
def windows(draw):
    row, column = draw(st.integers(0, 69)), draw(st.integers(0, 11_999))
    height, width = draw(st.integers(1, 70 - row)), draw(st.integers(1, 12_000 - column))
    return Window(row, column, height, width)


@given(
    st.integers(1, 70),
    st.lists(st.tuples(windows(), st.lists(st.integers(1, 3), min_size=1, max_size=3)), max_size=4),
)
def test_any_window_of_any_bands_can_be_cut(strip_rows, requests):
    with unpacked(strip_rows) as strips:
        for window, numbers in requests:
            out = np.empty((len(numbers), *window.shape))
            strips.read(numbers, window, out)
            np.testing.assert_array_equal(out, CELLS[np.array(numbers) - 1][(..., *window.slices)])


@pytest.mark.parametrize("fault", ["no room", "unwritable"])
def test_strips_are_read_directly_without_temporary_space(monkeypatch, fault):
    def refuse(**options):
        raise OSError(errno.EACCES, "Permission denied")

    if fault == "no room":
        monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    else:
        monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    out = np.empty((1, 70, 600))
    with unpacked(1) as strips:
        strips.read([2], Window(0, 100, 70, 600), out)
    np.testing.assert_array_equal(out[0], CELLS[1, :, 100:700])
