"""Runs onto loaded results, under Windows' rule that an open file cannot be moved."""

import os
from pathlib import Path

import pytest
from qgis.core import (
    QgsProcessingException,
    QgsProcessingOutputLayerDefinition,
    QgsRasterLayer,
    QgsVectorLayer,
)

import lithocluster
from lithocluster.algorithms import open_files
from lithocluster.algorithms.backdrops import backdrop_of
from lithocluster.core.errors import OutputError
from lithocluster.tests.support.every_tool import algorithm, parameters, run_in_background
from lithocluster.tests.support.folders import contents

DESCRIPTORS = Path("/proc/self/fd")


@pytest.fixture(autouse=True)
def files_lock(project, monkeypatch):
    if os.name == "nt":
        return
    if not DESCRIPTORS.is_dir():
        pytest.skip("needs Linux's list of open files")
    replace = Path.replace

    def unless_open(source, target):
        if source.resolve() in {link.resolve() for link in DESCRIPTORS.iterdir()}:
            raise PermissionError(13, "The file is in use")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", unless_open)
    monkeypatch.setattr(open_files, "FILES_LOCK", True)


def highest(layer):
    return layer.dataProvider().bandStatistics(1).maximumValue


@pytest.mark.parametrize("background", [False, True])
def test_a_loaded_map_is_replaced_in_its_layer(background, processing, project, inputs, tmp_path):
    path = str(tmp_path / "map.tif")
    given = parameters("kmeans", inputs) | {"OUTPUT": path}
    loaded = {"OUTPUT": QgsProcessingOutputLayerDefinition(path, project), "CLUSTERS": 2}
    run_in_background(algorithm("kmeans"), given | loaded, project)
    (layer,) = project.mapLayersByName("map")
    assert highest(layer) == 2 and backdrop_of(layer).isValid()
    if background:
        run_in_background(algorithm("kmeans"), given, project)
    else:
        processing.run("lithocluster:kmeans", given)
    assert project.mapLayersByName("map") == [layer] and len(project.mapLayers()) == 2
    assert highest(layer) == len(layer.renderer().classes()) == 3
    assert backdrop_of(layer).isValid()


@pytest.mark.parametrize("source", ["out.gpkg", "out.gpkg|layername=out", "out.shp"])
def test_loaded_polygons_are_replaced(source, processing, project, inputs, survey, tmp_path):
    output = {"OUTPUT": str(tmp_path / source.partition("|")[0])}
    lithocluster.kmeans(survey, clusters=2, output=tmp_path / "two.tif")
    processing.run("lithocluster:polygons", {"INPUT": str(tmp_path / "two.tif")} | output)
    layer = project.addMapLayer(QgsVectorLayer(str(tmp_path / source), "units"))
    assert {unit["class"] for unit in layer.getFeatures()} == {1, 2}
    run_in_background(algorithm("polygons"), parameters("polygons", inputs) | output, project)
    assert {unit["class"] for unit in layer.getFeatures()} == {1, 2, 3}
    assert layer.source() == str(tmp_path / source)

    layer.startEditing()
    with pytest.raises(QgsProcessingException, match='"units" is being edited'):
        processing.run("lithocluster:polygons", parameters("polygons", inputs) | output)
    assert layer.isEditable()
    layer.rollBack()


def test_after_a_failure_the_layer_is_as_it_was(project, survey, tmp_path):
    path = tmp_path / "map.tif"
    lithocluster.kmeans(survey, clusters=2, output=path)
    layer = project.addMapLayer(QgsRasterLayer(str(path), "mine"))
    layer.setOpacity(0.4)
    before = contents(tmp_path)
    with path.with_suffix(".qml").open("rb"), pytest.raises(OutputError, match=r"map\.qml"):
        lithocluster.kmeans(survey, clusters=3, output=path)
    assert contents(tmp_path) == before
    assert (layer.isValid(), layer.name(), layer.opacity()) == (True, "mine", 0.4)
    assert highest(layer) == len(layer.renderer().classes()) == 2
