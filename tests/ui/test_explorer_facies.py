"""Facies saved from a SOM, judged by the files that are written."""

import json

import numpy as np
import pytest
import rasterio
from qgis.core import QgsFeature, QgsGeometry, QgsRasterLayer, QgsVectorLayer
from qgis.PyQt.QtCore import QEventLoop, QObject, QTimer
from rasterio.warp import transform

import lithocluster
from lithocluster.core.formats.driver import load_driver
from lithocluster.core.interpret.explore import Inspector, open_result
from lithocluster.tests.support.rendering import legend_rows
from lithocluster.tests.support.surveys import read, units, write_all
from lithocluster.ui.explorer.facies import FaciesMaker, facies_map


@pytest.fixture
def save(project, processing):
    def save(path, facies):
        som = project.addMapLayer(QgsRasterLayer(str(path), "som"))
        result, owner, loop = open_result(path, load_driver("gdal")), QObject(), QEventLoop()
        maker, problems = FaciesMaker(owner), []
        maker.ended.connect(problems.append)
        maker.ended.connect(loop.quit)
        QTimer.singleShot(30_000, loop.quit)
        maker.start(som, result, Inspector(result, load_driver("gdal")).inputs(), facies)
        loop.exec()
        maker.close()
        assert problems == [""]
        return facies_map(som)

    return save


def test_names_reach_the_model_and_the_legend_as_typed(tmp_path, survey, save):
    lithocluster.som(survey, columns=4, rows=3, output=tmp_path / "som.tif")
    facies = {'Unit 2: basalt; 7-9 = "altered"': [1, 2], "12": [5], "[% 6 * 7 %]": [7]}
    layer = save(tmp_path / "som.tif", facies)
    model = json.loads((tmp_path / "som_facies_1.tif.model.json").read_text("utf-8"))
    assert [each["character"] for each in model["classes"][:3]] == list(facies)
    names = [row.split(" · ")[1] for row in legend_rows(layer)[:3]]
    assert [name.replace("\u2060", "") for name in names] == list(facies)
    assert "[%" not in names[2]


@pytest.mark.parametrize("crs", ["", "EPSG:4326"])
def test_facies_cover_exactly_the_cells_of_a_masked_som(tmp_path, survey, save, processing, crs):
    rings = []
    with rasterio.open(survey[0]) as raster:
        for corners in (
            [(2, 3), (38, 6), (30, 40), (2, 3)],
            [(20, 12), (28, 12), (26, 20), (20, 12)],
        ):
            points = raster.xy(*zip(*corners, strict=True))
            points = transform(raster.crs, crs, *points) if crs else points
            rings.append(", ".join(f"{x} {y}" for x, y in zip(*points, strict=True)))
    mask, feature = QgsVectorLayer(f"Polygon?crs={crs}", "mask", "memory"), QgsFeature()
    feature.setGeometry(QgsGeometry.fromWkt("POLYGON(({}), ({}))".format(*rings)))
    mask.dataProvider().addFeature(feature)
    path, inputs = tmp_path / "som.tif", list(map(str, survey))
    given = {"INPUT": inputs, "MASK": mask, "COLUMNS": 4, "ROWS": 3, "OUTPUT": str(path)}
    processing.run("lithocluster:som", given)
    nodes, classes = read(path), read(save(path, {"a": [1, 2]}).source())
    assert 0.2 < (nodes > 0).mean() < 0.6
    np.testing.assert_array_equal(classes > 0, nodes > 0)
    np.testing.assert_array_equal(classes == 1, np.isin(nodes, [1, 2]))


def test_facies_cover_the_gaps_that_an_applied_som_did(tmp_path, save):
    layers, path = units()[0], tmp_path / "som.tif"
    layers["K"][:9] = np.nan
    inputs = write_all(tmp_path / "in", layers)
    model = lithocluster.som(inputs, columns=4, rows=3).model
    lithocluster.apply(inputs, model, partial=True, output=path)
    assert read(save(path, {"a": [1, 2]}).source()).all()


def test_the_map_of_facies_does_not_show_through_the_som(tmp_path, survey, save, project):
    lithocluster.som(survey, columns=4, rows=3, output=tmp_path / "som.tif")
    save(tmp_path / "som.tif", {"a": [1, 2]})
    nodes = project.layerTreeRoot().findLayers()
    assert [(node.name(), node.isVisible()) for node in nodes] == [
        ("som", True),
        ("som: 1 facies", False),
    ]
