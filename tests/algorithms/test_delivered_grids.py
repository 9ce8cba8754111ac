"""Processing takes every grid that the command and the API take, and virtual rasters too."""

import zipfile

import numpy as np
import pytest
import rasterio
from qgis.core import QgsProcessingException, QgsRasterLayer

import lithocluster
from lithocluster import cli
from lithocluster.tests.support import delivered_grids as grids
from lithocluster.tests.support import surveys
from lithocluster.tests.support.geosoft_grids import grd


def zipped(folder):
    with zipfile.ZipFile(folder / "sent.zip", "w") as archive:
        archive.write(grd(folder / "a.grd", grids.VALUES), "grids/a.grd")
    return f"/vsizip/{folder}/sent.zip/grids/a.grd"


DELIVERIES = {
    "ers": lambda folder: grids.ers(folder / "a.ers"),
    "netcdf": lambda folder: grids.netcdf(folder / "a.nc"),
    "rotated gxf": lambda folder: grids.gxf(folder / "a.gxf", ROTATION=30),
    "quoted gxf": lambda folder: grids.gxf(folder / "a.gxf", quote='"'),
    "zmap": lambda folder: grids.zmap(folder / "a.dat"),
    "xyz": lambda folder: grids.xyz(folder / "a.xyz"),
    "csv": lambda folder: grids.xyz(folder / "a.csv", heading="X,Y,TMI\n", separator=","),
    "geosoft": lambda folder: grd(folder / "a.grd", grids.VALUES),
    "zipped geosoft": zipped,
}


@pytest.mark.parametrize("kind", DELIVERIES)
def test_every_interface_gives_the_same_classes(tmp_path, processing, kind):
    source = str(DELIVERIES[kind](tmp_path))
    paths = [str(tmp_path / f"{name}.tif") for name in ("tool", "command", "api")]
    given = {"INPUT": [source], "REFERENCE": source, "CLUSTERS": 3, "OUTPUT": paths[0]}
    processing.run("lithocluster:kmeans", given)
    assert (
        cli.run(["kmeans", source, "--reference", source, "--clusters", "3", "--output", paths[1]])
        == 0
    )
    lithocluster.kmeans([source], reference=source, clusters=3, output=paths[2])
    maps = []
    for path in paths:
        with rasterio.open(path) as raster:
            maps.append((raster.read(1).tolist(), raster.transform))
    assert maps[0] == maps[1] == maps[2]
    assert set(np.ravel(maps[0][0])) >= {1, 2, 3}


def test_a_geosoft_grid_is_imported_from_a_zip(tmp_path, processing):
    given = {"INPUT": zipped(tmp_path), "OUTPUT": str(tmp_path / "out.tif")}
    output = processing.run("lithocluster:importgeosoft", given)["OUTPUT"]
    np.testing.assert_array_equal(surveys.read(output), grids.VALUES)


def test_a_file_that_cannot_be_read_is_named(tmp_path, processing, survey):
    path = grids.gxf(tmp_path / "mag.gxf", body="1 2\n", quote='"')
    given = {"INPUT": [str(survey[0]), str(path)], "OUTPUT": str(tmp_path / "out.tif")}
    with pytest.raises(QgsProcessingException, match='"mag" cannot be read: it holds 2 values'):
        processing.run("lithocluster:kmeans", given)


def test_a_grid_that_qgis_cannot_open_is_not_overwritten(tmp_path, processing):
    path = grd(tmp_path / "a.tif", grids.VALUES)
    before = path.read_bytes()
    with pytest.raises(QgsProcessingException, match="input"):
        processing.run("lithocluster:kmeans", {"INPUT": [str(path)], "OUTPUT": str(path)})
    assert path.read_bytes() == before


@pytest.fixture
def ratio(tmp_path, processing, project):
    """A virtual raster of 1 / K, where K lacks its first cell."""
    values = np.where(grids.VALUES < 1, -9, grids.VALUES).astype("float32")
    layer = QgsRasterLayer(str(surveys.write(tmp_path / "K.tif", values, nodata=-9)), "K")
    project.addMapLayer(layer)
    given = {"LAYERS": [layer], "EXPRESSION": '1 / "K@1"', "LAYER_NAME": "ratio"}
    return processing.run("native:virtualrastercalc", given)["OUTPUT"]


def test_a_virtual_raster_is_read_like_any_layer(tmp_path, processing, ratio):
    given = {"INPUT": [ratio], "TRANSFORMS": "*: none", "OUTPUT": str(tmp_path / "out.tif")}
    with rasterio.open(processing.run("lithocluster:prepare", given)["OUTPUT"]) as raster:
        expected = np.where(grids.VALUES < 1, np.nan, 1 / grids.VALUES)
        np.testing.assert_allclose(raster.read(1), expected, rtol=1e-6)
        assert (raster.transform, raster.descriptions) == (surveys.TRANSFORM, ("ratio",))


def test_the_layers_behind_a_virtual_raster_are_not_overwritten(tmp_path, processing, ratio):
    with pytest.raises(QgsProcessingException, match="input"):
        processing.run(
            "lithocluster:prepare", {"INPUT": [ratio], "OUTPUT": str(tmp_path / "K.tif")}
        )
