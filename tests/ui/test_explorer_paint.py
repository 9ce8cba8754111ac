"""Painting units in the dock, with the mouse, and judged by the picture on the canvas."""

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import QgsCoordinateReferenceSystem, QgsPointXY, QgsRasterLayer, QgsVectorLayer
from qgis.PyQt.QtCore import QPointF, Qt
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtTest import QTest

import lithocluster
from lithocluster.core.interpret.stored import open_stored
from lithocluster.tests.support import surveys
from lithocluster.tests.support.every_tool import write_shapes
from lithocluster.tests.support.outcrops import outcrops, place, twins
from lithocluster.tests.ui.test_explorer import LEFT, desktop, drag, until  # noqa: F401


class Artist:
    """Does in the dock what a user would."""

    def __init__(self, window, project, folder):
        self.window, self.project, self.folder = window, project, folder
        self.canvas, self.page = window.canvas, window.dock.paint
        layers, self.truth = twins()
        self.paths = surveys.write_all(folder / "in", layers)
        self.grids = [self.load(path) for path in self.paths]
        self.canvas.setDestinationCrs(self.grids[0].crs())
        self.canvas.setLayers(self.grids)
        self.canvas.setExtent(self.grids[0].extent().buffered(200))
        self.frames = []

    def load(self, path):
        kind = QgsRasterLayer if str(path).endswith(".tif") else QgsVectorLayer
        return self.project.addMapLayer(kind(str(path), str(path).rsplit("/")[-1][:-4]))

    def open_form(self, active=None):
        self.window.setActiveLayer(active)
        QTest.mouseClick(self.page.switch, LEFT)
        return self.page.form

    def start(self):
        QTest.mouseClick(self.page.form.starter, LEFT)
        self.panel = panel = self.page.panel
        self.strokes, self.done = panel.session.strokes.layer, False
        panel.session.preview.drawn.connect(self.frames.append)
        panel.session.preview.finished.connect(lambda: setattr(self, "done", True))
        return panel

    def start_from_nothing(self):
        grids = self.open_form().grids
        for row in range(grids.count()):
            grids.item(row).setCheckState(Qt.CheckState.Checked)
        return self.start()

    def paint(self, unit, *cells):
        if unit:
            self.panel.name.setText(unit)
            QTest.keyClick(self.panel.name, Qt.Key.Key_Return)
        settings = self.canvas.mapSettings()
        points = [
            settings.layerToMapCoordinates(self.grids[0], QgsPointXY(*place(*c))) for c in cells
        ]
        pixels = map(self.canvas.getCoordinateTransform().transform, points)
        drag(self.canvas.viewport(), [QPointF(at.x(), at.y()) for at in pixels])

    def seen(self):
        """The unit of every cell, once the canvas has settled, told by its hue in the picture."""
        QTest.qWait(1)  # for the end of any work on the strokes as they were
        self.done = False
        until(lambda: self.done)
        layer = self.panel.session.preview.layer
        assert layer in self.canvas.layers()
        tints = 255.0 - gdal.Open(layer.source()).ReadAsArray()[:3]
        units = self.panel.session.strokes.units()
        inks = 255.0 - np.array(list(units.values()))
        inks /= np.linalg.norm(inks, axis=1, keepdims=True)
        return np.array(list(units))[np.tensordot(inks, tints, 1).argmax(axis=0)]

    def save(self, name):
        self.panel.save(self.folder / name)
        until(lambda: not self.panel.busy)
        return self.folder / name


@pytest.fixture
def artist(processing, project, desktop, tmp_path):  # noqa: F811
    return Artist(desktop, project, tmp_path)


def square(top, left, bottom, right):
    return (top, left), (top, right), (bottom, right), (bottom, left)


def names_of(path):
    return np.array(["", *(unit.character for unit in open_stored(path).classes)])[
        surveys.read(path)
    ]


def test_from_nothing_a_stroke_of_each_unit_makes_a_map_that_is_saved_as_it_is_seen(
    artist, processing
):
    panel = artist.start_from_nothing()
    artist.paint("Granite", *square(5, 5, 55, 20))
    QTest.qWait(20)
    assert "two units" in panel.status.text() and panel.session.preview.layer is None
    artist.paint("<b>Shale</b>", *square(5, 38, 55, 52))
    artist.paint("Dune", (10, 80), (50, 80))
    seen = artist.seen()
    assert np.mean(seen == np.array(["", "Granite", "<b>Shale</b>", "Dune"])[artist.truth]) > 0.9
    assert "in more places" in panel.status.text() and "%" not in panel.status.text()

    panel.session.strokes.recolour("Dune", QColor(250, 220, 10))
    path = artist.save("map.tif")
    np.testing.assert_array_equal(names_of(path), seen)
    assert {u.character: u.colour for u in open_stored(path).classes}["Dune"] == (250, 220, 10)
    # The strokes are now a file, from which the tool makes the same map.
    given = {"INPUT": artist.grids, "TRAINING": str(artist.folder / "map_strokes.gpkg")}
    given |= {"CLASS_FIELD": "unit", "OUTPUT": str(artist.folder / "tool.tif")}
    assert (
        np.mean(names_of(processing.run("lithocluster:classify", given)["OUTPUT"]) == seen) > 0.999
    )

    artist.paint("Dune", *square(20, 8, 30, 16))
    assert (artist.seen()[21:30, 9:16] == "Dune").all()
    assert (names_of(artist.save("map.tif"))[21:30, 9:16] == "Dune").all()
    assert len(artist.project.mapLayersByName("map")) == 1
    assert QgsVectorLayer(given["TRAINING"]).featureCount() == 4

    QTest.mouseClick(artist.page.switch, LEFT)
    assert artist.canvas.layers() == artist.grids and artist.canvas.mapTool() is None
    until(lambda: artist.window.dock.view)
    form = artist.open_form(artist.window.layer)
    assert form.strokes.currentLayer() is artist.strokes and not form.seeded.isChecked()


def test_a_later_stroke_covers_an_earlier_and_undo_and_the_eraser_take_it_back(artist):
    artist.canvas.setDestinationCrs(QgsCoordinateReferenceSystem("EPSG:4326"))
    panel = artist.start_from_nothing()
    artist.paint("a", *square(20, 10, 30, 18))
    artist.paint("a", *square(45, 10, 55, 18))
    artist.paint("b", *square(5, 38, 55, 52))
    before = artist.seen()
    artist.paint("B ", *square(15, 5, 35, 23))
    assert (artist.seen()[16:35, 6:23] == "b").all() and panel.units.count() == 2
    QTest.mouseClick(panel.undo, LEFT)
    np.testing.assert_array_equal(artist.seen(), before)
    QTest.mouseClick(panel.redo, LEFT)
    QTest.mouseClick(panel.eraser, LEFT)
    artist.paint("", *square(12, 2, 38, 27))
    assert artist.strokes.featureCount() == 2 and np.mean(artist.seen()[16:35, 6:23] == "a") > 0.9


def test_a_clustered_maps_named_classes_are_the_start_and_its_file_is_kept(artist):
    path = artist.folder / "clusters.tif"
    lithocluster.kmeans(artist.paths, clusters=2, output=path)
    classes = surveys.read(path)
    middle = int(classes[30, 45])
    named = open_stored(path).renamed({middle: "Shale", 3 - middle: "Granite"})
    named.recoloured({middle: (0, 90, 0)}).save()
    form = artist.open_form(artist.load(path))
    assert form.seeded.isChecked()
    panel = artist.start()
    assert np.mean(artist.seen() == names_of(path)) > 0.95
    assert panel.session.strokes.units()["Shale"] == (0, 90, 0)
    artist.paint("Dune", *square(2, 64, 58, 88))
    assert (artist.seen()[3:58, 65:88] == "Dune").all()
    artist.save("clusters.tif")
    assert "input" in panel.saving.text()
    np.testing.assert_array_equal(surveys.read(path), classes)


def test_a_map_of_outcrops_finds_them_and_shows_itself_until_they_are_edited(artist):
    points = [
        (p["geometry"]["coordinates"], {"rock": f"u{p['properties']['unit']}"})
        for p in outcrops(artist.truth)
    ]
    file, path = (
        write_shapes(artist.folder / "stops.geojson", "Point", points),
        artist.folder / "m.tif",
    )
    lithocluster.classify(artist.paths, file, "rock", output=path)
    open_stored(path).renamed({2: "Shale"}).save()
    stops = artist.load(file)
    form = artist.open_form(artist.load(path))
    assert (form.outcrops.currentLayer(), form.field.currentField()) == (stops, "rock")
    artist.start()
    np.testing.assert_array_equal(artist.seen(), np.char.add("u", surveys.read(path).astype(str)))
    stops.setSubsetString("rock != 'u3'")
    assert set(artist.seen().ravel()) == {"u1", "u2"}
    assert set(names_of(artist.save("two.tif")).ravel()) == {"u1", "Shale"}
    artist.project.removeMapLayer(stops)
    assert artist.page.panel is None and artist.canvas.mapTool() is None


def test_what_is_lacking_is_named(artist):
    form = artist.open_form()
    QTest.mouseClick(form.starter, LEFT)
    assert "tick the layers" in form.status.text()
    form.grids.item(0).setCheckState(Qt.CheckState.Checked)
    panel = artist.start()
    artist.paint("", (5, 5))
    assert "name of a unit" in panel.status.text() and not artist.strokes.featureCount()
    artist.paint("a", (-2, 5))
    artist.paint("b", (-2, 50))
    until(lambda: "lies on the data" in panel.status.text())
    artist.project.clear()
    assert artist.page.panel is None
