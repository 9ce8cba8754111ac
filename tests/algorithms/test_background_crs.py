"""QGIS ends an idle background thread after half a minute, and empties the CRSs made on it."""

import pytest
import rasterio
from qgis.core import QgsCoordinateReferenceSystem, QgsVectorLayer

import lithocluster
from lithocluster.tests.support import surveys
from lithocluster.tests.support.every_tool import run_in_background


def map_in(crs, folder):
    """Each test takes a CRS that no other uses, since QGIS remembers them."""
    path = str(folder / "map.tif")
    layers = surveys.write_all(folder / "in", surveys.units()[0], crs=crs)
    lithocluster.kmeans(layers, clusters=3, spatial=0, output=path)
    with rasterio.open(path) as raster:
        assert raster.crs == crs
    return path


def in_background(qgis, project, name, **given):
    return run_in_background(qgis.processingRegistry().algorithmById(name), given, project)


def end_idle_threads(qgis):
    assert qgis.taskManager().threadPool().waitForDone(10_000)


def test_polygons_keep_their_crs_after_a_run_in_the_background(qgis, processing, project, tmp_path):
    given = {"INPUT": map_in("EPSG:32741", tmp_path), "OUTPUT": "TEMPORARY_OUTPUT"}
    in_background(qgis, project, "lithocluster:polygons", **given)
    processing.run("lithocluster:polygons", given | {"OUTPUT": str(tmp_path / "first.gpkg")})
    end_idle_threads(qgis)
    made = processing.run("lithocluster:polygons", given | {"OUTPUT": str(tmp_path / "last.gpkg")})
    assert "UTM zone 41S" in QgsVectorLayer(made["OUTPUT"]).crs().toWkt()


@pytest.mark.parametrize(
    "crs, drawn_in", [("EPSG:32742", "UTM zone 42S"), ("EPSG:3395", "Lambert_Azimuthal")]
)
def test_a_sheet_keeps_its_crs_when_its_thread_has_ended(qgis, project, tmp_path, crs, drawn_in):
    in_background(qgis, project, "lithocluster:mapsheet", RESULT=map_in(crs, tmp_path))
    end_idle_threads(qgis)
    (layout,) = project.layoutManager().printLayouts()
    view = layout.referenceMap()
    assert drawn_in in view.crs().toWkt()
    assert all(layer.crs().toWkt() for layer in view.layers())
    assert QgsCoordinateReferenceSystem(crs).toWkt()
