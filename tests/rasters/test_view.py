"""The quick picture of a view, against the map that a whole run writes."""

import numpy as np
import pytest
import rasterio

import lithocluster
from lithocluster.core.feedback import SILENT
from lithocluster.core.formats.driver import load_driver
from lithocluster.core.rasters.view import Viewer
from lithocluster.tests.support import surveys

SETTINGS = {"alone": {"spatial": 0}, "contacts": {}, "domains": {"spatial_scale": 250}}


@pytest.fixture(scope="module", params=SETTINGS)
def made(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("view")
    layers = surveys.units(shape=(120, 180), noise=0.6)[0]
    for values in layers.values():
        values[40:60, 50:80] = np.nan
    paths, path = surveys.write_all(folder, layers), folder / "map.tif"
    lithocluster.kmeans(paths, output=path, clusters=3, **SETTINGS[request.param])
    with rasterio.open(path) as raster:
        bands = raster.read()
    stored = lithocluster.open_result(path)
    kinds = {"contacts": stored.model.context, "domains": stored.model.domains}
    assert kinds.get(request.param, True)
    return stored.dataset(load_driver("gdal")), stored.model, bands


def test_a_small_view_is_the_map_itself(made):
    dataset, model, (classes, opacity) = made
    # Columns 30 to 99 and rows 20 to 69, in cells of 50 m
    bounds = (501_510, 6_996_510, 504_990, 6_998_990)
    picture = Viewer(dataset).picture(model, bounds, SILENT)
    assert picture.grid.transform == (501_500, 50, 0, 6_999_000, 0, -50)
    assert np.array_equal(picture.classes, classes[20:70, 30:100])
    assert np.abs(picture.colours[3] - opacity[20:70, 30:100].astype(int)).max() <= 1
    assert tuple(picture.colours[:3, 0, 0]) == model.classes[classes[20, 30] - 1].colour


def test_a_large_view_is_thinned_and_nearly_the_map(made):
    dataset, model, (classes, _) = made
    picture = Viewer(dataset, most_cells=2500).picture(model, None, SILENT)
    assert picture.grid.transform == (500_000, 150, 0, 7_000_000, 0, -150)
    assert np.array_equal(picture.classes == 0, classes[1::3, 1::3] == 0)
    assert np.mean(picture.classes == classes[1::3, 1::3]) > 0.95


def test_a_view_off_the_map_has_no_picture(made):
    assert Viewer(made[0]).picture(made[1], (0, 0, 100, 100), SILENT) is None
