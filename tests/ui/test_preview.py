"""The live preview, judged by the layers on the canvas and by what they draw."""

import threading

import pytest
from qgis.core import QgsPointXY, QgsRasterLayer, QgsRectangle
from qgis.gui import QgsMapCanvas

import lithocluster
from lithocluster.core.errors import InputError
from lithocluster.core.formats.driver import load_driver
from lithocluster.core.rasters.view import Viewer
from lithocluster.tests.ui.test_explorer import until
from lithocluster.ui.explorer.preview import LivePreview


@pytest.fixture
def shown(project, survey, tmp_path):
    lithocluster.kmeans(survey, output=tmp_path / "map.tif", clusters=3, spatial=0)
    stored = lithocluster.open_result(tmp_path / "map.tif").recoloured({1: (1, 2, 3)})
    layer, under = (project.addMapLayer(QgsRasterLayer(str(p))) for p in (stored.path, survey[0]))
    canvas = QgsMapCanvas()
    canvas.setDestinationCrs(layer.crs())
    canvas.setLayers([layer, under])
    canvas.setExtent(layer.extent())
    preview = LivePreview(canvas, layer.crs(), layer)
    yield preview, canvas, Viewer(stored.dataset(load_driver("gdal"))), stored.model
    preview.close()
    canvas.setLayers([])


def test_it_stands_in_for_the_layer_and_follows_the_view(shown, project):
    preview, canvas, viewer, model = shown
    layer, under = canvas.layers()
    preview.show(viewer, lambda feedback: [model])
    until(lambda: preview.layer is not None)
    assert canvas.layers() == [preview.layer, under]
    assert len(project.mapLayers()) == 2
    points = [QgsPointXY(x, 6_999_000) for x in (500_500, 502_200, 504_000)]
    first = next(point for point in points if layer.dataProvider().sample(point, 1)[0] == 1)
    assert [preview.layer.dataProvider().sample(first, band)[0] for band in (1, 2, 3)] == [1, 2, 3]

    canvas.setExtent(QgsRectangle(501_000, 6_998_000, 501_500, 6_998_500))
    until(lambda: preview.layer.width() < 30)
    canvas.setLayers([under, layer])  # as the Layers panel does
    assert canvas.layers() == [under, preview.layer]
    preview.clear()
    assert canvas.layers() == [under, layer]


def test_a_new_request_cancels_the_last_and_an_error_is_told(shown):
    preview, _, viewer, model = shown
    drawn, problems, begun = [], [], threading.Event()
    preview.drawn.connect(drawn.append)
    preview.failed.connect(problems.append)

    def endless(feedback):
        begun.set()
        while not feedback.cancelled():
            begun.wait()
        yield model

    def refused(feedback):
        raise InputError("No such classes.")

    preview.show(viewer, endless)
    until(begun.is_set)
    preview.show(viewer, refused)
    until(lambda: problems)
    assert (drawn, problems) == ([], ["No such classes."])
