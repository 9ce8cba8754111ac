"""The class explorer, driven by the mouse, and judged by the map that QGIS draws."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsFeature,
    QgsGeometry,
    QgsGradientFillSymbolLayer,
    QgsHillshadeRenderer,
    QgsLayerTreeModel,
    QgsPointXY,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.gui import (
    QgsColorDialog,
    QgsLayerTreeMapCanvasBridge,
    QgsLayerTreeView,
    QgsMapCanvas,
    QgsMapToolPan,
    QgsVertexMarker,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QEvent, QPoint, QPointF, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QMouseEvent
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QLabel, QLineEdit, QMainWindow

from lithocluster.core.demo import generate_volume, write_models
from lithocluster.tests.support import surveys
from lithocluster.tests.support.rendering import legend_rows, render
from lithocluster.ui.explorer.class_list import zones
from lithocluster.ui.explorer.dock import Explorer
from lithocluster.ui.task import Reader

LEFT = Qt.MouseButton.LeftButton
PLAIN, CTRL = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ControlModifier


class Desktop(QMainWindow):
    """As much of QGIS's window as the dock uses."""

    currentLayerChanged = pyqtSignal(object)

    def __init__(self):
        super().__init__()
        self.canvas, self.layer = QgsMapCanvas(), None
        self.setCentralWidget(self.canvas)
        self.dock = Explorer(self)
        self.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.dock)
        self.resize(900, 620)
        self.resizeDocks([self.dock], [290], Qt.Orientation.Horizontal)
        self.show()

    def mainWindow(self):
        return self

    def mapCanvas(self):
        return self.canvas

    def activeLayer(self):
        return self.layer

    def setActiveLayer(self, layer):
        self.layer = layer
        self.currentLayerChanged.emit(layer)

    def explore(self, layer):
        self.canvas.setDestinationCrs(layer.crs())
        self.canvas.setLayers([layer])
        self.canvas.setExtent(layer.extent().buffered(layer.extent().width() / 10))
        self.setActiveLayer(layer)
        until(lambda: self.dock.view)
        QTest.qWait(20)
        return self.dock.view

    def inspect(self, point):
        view = self.dock.view
        if not view.pick.isChecked():
            QTest.mouseClick(view.pick, LEFT)
        before = view.cell
        pixel = self.canvas.getCoordinateTransform().transform(point)
        click(self.canvas.viewport(), QPointF(pixel.x(), pixel.y()))
        until(lambda: view.cell is not before or view.card.heading.text() == "No class here")
        return view.cell

    def markers(self):
        return [item for item in self.canvas.scene().items() if isinstance(item, QgsVertexMarker)]


def until(condition):
    for _ in range(3000):
        if condition():
            return
        QTest.qWait(10)
    pytest.fail("The dock never got there.")


def click(widget, point, keys=PLAIN):
    QTest.mouseClick(widget, LEFT, keys, point.toPoint())


def drag(widget, points):
    QTest.mousePress(widget, LEFT, PLAIN, points[0].toPoint())
    for point in points[1:]:  # QTest's own moves hold no button
        move = QMouseEvent(QEvent.Type.MouseMove, point, Qt.MouseButton.NoButton, LEFT, PLAIN)
        QApplication.sendEvent(widget, move)
    QTest.mouseRelease(widget, LEFT, PLAIN, points[-1].toPoint())


def slide(slider, start, end):
    """From one end to the other: 0 is the left."""
    ends = [QPointF(5 + at * (slider.width() - 10), slider.height() / 2) for at in (start, end)]
    drag(slider, ends)
    QTest.qWait(120)


def part(view, number, zone):
    """The middle of a row's eye (0), colour (1) or name (2)."""
    return zones(view.list.visualRect(view.list.model().index(number - 1)))[zone].center()


def centre(layer, row, column):
    with rasterio.open(layer.source()) as raster:
        return QgsPointXY(*raster.xy(row, column))


@pytest.fixture
def desktop(project):
    window = Desktop()
    yield window
    window.dock.shut_down()
    window.canvas.setLayers([])
    sip.delete(window.dock)
    sip.delete(window)


@pytest.fixture
def made(processing, project, desktop, tmp_path):
    paths = surveys.write_all(tmp_path / "in", surveys.units(noise=0.4)[0])

    def made(tool, **options):
        given = {"INPUT": list(map(str, paths)), "OUTPUT": str(tmp_path / f"{tool}.tif")} | options
        path = processing.run(f"lithocluster:{tool}", given)["OUTPUT"]
        layer = project.addMapLayer(QgsRasterLayer(path, tool))
        view = desktop.explore(layer)
        return SimpleNamespace(layer=layer, view=view, classes=surveys.read(path), given=given)

    return made


@pytest.fixture
def three(made):
    return made("kmeans", CLUSTERS=3)


@pytest.fixture
def som(made):
    return made("som", COLUMNS=6, ROWS=5)


def test_the_eye_hides_and_isolates_and_all_come_back(three):
    rows, before = three.view.list.viewport(), render(three.layer)
    click(rows, part(three.view, 2, 0))
    assert np.array_equal(render(three.layer)[..., 3] == 0, three.classes == 2)
    click(rows, part(three.view, 3, 0), CTRL)
    assert np.array_equal(render(three.layer)[..., 3] > 0, three.classes == 3)
    click(rows, part(three.view, 1, 2))
    QTest.mouseClick(three.view.isolate, LEFT)
    assert np.array_equal(render(three.layer)[..., 3] > 0, three.classes == 1)
    QTest.mouseClick(three.view.show_all, LEFT)
    assert np.array_equal(render(three.layer), before)


def test_a_name_is_typed_in_place_and_stays_text(three, desktop):
    rows, name = three.view.list.viewport(), "<b>Granite</b> & co"
    click(rows, part(three.view, 2, 2))
    QTest.mouseDClick(rows, LEFT, PLAIN, part(three.view, 2, 2).toPoint())
    editor = rows.findChild(QLineEdit)
    QTest.keyClicks(editor, name)
    QTest.keyClick(editor, Qt.Key.Key_Return)
    until(lambda: name in legend_rows(three.layer)[1])
    assert "&lt;b&gt;Granite" in three.view.list.classes.about(2)
    desktop.inspect(centre(three.layer, *np.argwhere(three.classes == 2)[0]))
    assert three.view.card.heading.text() == f"2 · {name}"
    labels = three.view.findChildren(QLabel)
    assert {each.textFormat() for each in labels} == {Qt.TextFormat.PlainText}


def test_the_swatch_recolours(three):
    click(three.view.list.viewport(), part(three.view, 1, 1))
    dialog = three.view.findChild(QgsColorDialog)
    dialog.setColor(QColor(255, 0, 255))
    dialog.accept()
    magenta = np.abs(render(three.layer)[..., :3] - (255, 0, 255)).max(axis=-1) < 4
    assert np.array_equal(magenta, three.classes == 1)


def test_the_sliders_fade_whiten_and_hide(made, tmp_path):
    noisy = surveys.write_all(tmp_path / "noisy", surveys.units(noise=1.6)[0])
    three = made("kmeans", CLUSTERS=3, INPUT=list(map(str, noisy)))
    look, opacity = three.view.look, surveys.read(three.layer.source(), 2)
    assert opacity.min() < 128
    QTest.mouseClick(look.to_white, LEFT, PLAIN, QPoint(6, look.to_white.height() // 2))
    assert render(three.layer)[..., 3].min() == 255
    QTest.mouseClick(look.to_white, LEFT, PLAIN, QPoint(6, look.to_white.height() // 2))
    slide(look.fade, 0.75, 0)
    assert render(three.layer)[..., 3].min() == 255
    slide(look.threshold, 0, 0.5)
    hidden = render(three.layer)[..., 3] == 0
    assert hidden.any()
    assert opacity[hidden].max() <= opacity[~hidden].min()


@pytest.mark.parametrize("crs", [surveys.CRS, "EPSG:4326"])
def test_a_click_on_the_map_shows_that_cell(three, desktop, project, crs):
    crs = QgsCoordinateReferenceSystem(crs)
    desktop.canvas.setDestinationCrs(crs)
    moved = QgsCoordinateTransform(three.layer.crs(), crs, project).transform
    cell = desktop.inspect(moved(centre(three.layer, 20, 70)))
    values = [surveys.read(path)[20, 70] for path in three.given["INPUT"]]
    assert three.view.card.heading.text().startswith(f"{three.classes[20, 70]} · ")
    assert three.view.card.ranges.values == pytest.approx(values)
    assert f"Silhouette {cell.certainty:.2f}" in three.view.card.facts.text().replace("−", "-")
    assert f"Runner-up: {cell.runner_up} · " in three.view.card.facts.text()
    assert desktop.inspect(moved(centre(three.layer, -3, 5))) is None
    QTest.mouseClick(three.view.card.closer, LEFT)
    assert not desktop.markers()


def test_nodes_light_up_their_cells(som):
    comb, before = som.view.nodes.honeycomb, render(som.layer)

    def lit():
        changed = (render(som.layer)[..., 3] < before[..., 3] - 5) & (before[..., 3] > 100)
        return set(np.unique(som.classes[before[..., 3] > 100])) - set(som.classes[changed])

    everything = lit()
    click(comb, comb.centre(1))
    assert lit() == {1}
    click(comb, comb.centre(30), CTRL)
    assert lit() == {1, 30}
    click(comb, comb.centre(1), CTRL)
    assert lit() == {30}
    drag(comb, [comb.centre(1), comb.centre(6)])
    assert lit() == {1, 2, 3, 4, 5, 6} & everything
    drag(comb, [comb.centre(number) for number in (1, 5, 29, 25, 1)])
    assert {9, 15, 21} < set(som.view.list.numbers())
    assert 18 not in som.view.list.numbers()
    QTest.keyClick(comb, Qt.Key.Key_Escape)
    assert np.array_equal(render(som.layer), before)


def test_the_honeycomb_is_key_and_heatmap_and_marks_a_clicked_cell(som, desktop):
    nodes, node = som.view.nodes, int(som.classes[10, 10])

    def painted(number):
        picture = nodes.honeycomb.grab().toImage()
        return picture.pixelColor(nodes.honeycomb.centre(number).toPoint())

    assert painted(node).getRgb()[:3] == pytest.approx(render(som.layer)[10, 10, :3], abs=3)
    nodes.view.setCurrentIndex(2)
    values = surveys.read(som.given["INPUT"][0])
    medians = {int(n): np.median(values[som.classes == n]) for n in np.unique(som.classes)}
    ends = [painted(end(medians, key=medians.get)).name() for end in (min, max)]
    assert ends == ["#440154", "#fde725"]  # those of viridis
    assert float(nodes.scale.ends[1]) == pytest.approx(max(medians.values()), abs=0.05)
    desktop.inspect(centre(som.layer, 10, 10))
    assert nodes.honeycomb.marked == node


def save(view, first, last, name):
    nodes = view.nodes
    drag(nodes.honeycomb, [nodes.honeycomb.centre(first), nodes.honeycomb.centre(last)])
    nodes.name.setText(name)
    QTest.mouseClick(nodes.saver, LEFT)


def test_facies_are_saved_in_turn_on_the_grid_of_the_som(made, desktop):
    extent = "500500,503500,6997500,6999500"
    som = made("som", COLUMNS=6, ROWS=5, EXTENT=extent, CELL_SIZE=100)
    names = ['Unit 2: basalt; 7-9 = "altered"', "12"]
    for name, (first, last) in zip(names, ((1, 6), (25, 28)), strict=True):
        save(som.view, first, last, name)
        until(lambda name=name: name in som.view.nodes.saved.text())
        QTest.qWait(20)
    QTest.mouseClick(som.view.nodes.opener, LEFT)
    facies = desktop.layer
    classes = surveys.read(facies.source())
    assert facies.extent() == som.layer.extent()
    assert np.array_equal(classes == 1, np.isin(som.classes, range(1, 7)))
    assert np.array_equal(classes == 2, np.isin(som.classes, range(25, 29)))
    assert [row.split(" · ")[1] for row in legend_rows(facies)[:2]] == names


def test_facies_that_cannot_be_made_say_why(som):
    som.view.choose(list(range(1, 31)))
    QTest.mouseClick(som.view.nodes.saver, LEFT)
    until(som.view.card.isVisible)
    assert som.view.card.facts.text().startswith("One group holds every class")
    assert som.view.nodes.saver.isEnabled()


def test_the_level_slider_draws_that_level(made, tmp_path):
    volume = generate_volume()
    mesh, models = write_models(volume, tmp_path / "3d")
    given = {"INPUT": list(map(str, models)), "MESH": str(mesh), "CRS": volume.mesh.crs}
    solid = made("kmeans3d", CLUSTERS=4, **given)
    slide(solid.view.look.level, 0, 0.25)
    band = solid.view.look.level.value() + 1
    with rasterio.open(solid.layer.source()) as raster:
        words, classes = raster.descriptions[band - 1], raster.read(band)
    assert band > 1
    assert solid.view.look.elevation.text().replace(",", "").replace("−", "-") == words
    click(solid.view.list.viewport(), part(solid.view, int(classes.max()), 0), CTRL)
    assert np.array_equal(render(solid.layer)[..., 3] > 0, classes == classes.max())


def test_other_layers_get_a_hint(three, desktop):
    desktop.setActiveLayer(QgsRasterLayer(three.given["INPUT"][0]))
    until(lambda: "Select a map of classes" in desktop.dock.message.text())
    desktop.setActiveLayer(QgsVectorLayer("Point?field=cluster:integer", "Samples", "memory"))
    assert "Symbology" in desktop.dock.message.text()
    assert desktop.dock.view is None


def test_it_follows_a_new_run_over_the_same_file(three, desktop, processing):
    processing.run("lithocluster:kmeans", three.given | {"CLUSTERS": 5})
    until(lambda: desktop.dock.view not in (None, three.view))
    assert desktop.dock.view.list.model().rowCount() == len(legend_rows(three.layer)) == 5


@pytest.mark.parametrize("ending", ["remove", "clear", "unload"])
def test_nothing_is_left_behind_in_the_middle_of_work(som, desktop, project, ending):
    pan, before = QgsMapToolPan(desktop.canvas), render(som.layer)
    desktop.canvas.setMapTool(pan)
    desktop.inspect(centre(som.layer, 10, 10))
    save(som.view, 1, 3, "late")
    if ending == "unload":
        desktop.dock.shut_down()
        desktop.setActiveLayer(som.layer)
        assert np.array_equal(render(som.layer), before)
        assert not [each for each in threading.enumerate() if "explorer" in each.name]
    elif ending == "clear":
        project.clear()
    else:
        project.removeMapLayer(som.layer)
    until(lambda: not QgsApplication.taskManager().countActiveTasks())
    QTest.qWait(100)
    assert desktop.dock.view is None
    assert desktop.canvas.mapTool() is pan
    assert not desktop.markers()
    assert project.count() == (ending == "unload")


def test_an_overtaken_answer_is_dropped(desktop):
    reader, answers, begun, free = Reader(desktop), [], threading.Event(), threading.Event()
    reader.answered.connect(answers.append)
    reader.ask(lambda: begun.set() or free.wait(10))
    begun.wait(10)
    reader.ask(lambda: "second")
    free.set()
    until(lambda: answers)
    reader.close()
    assert answers == ["second"]


def test_an_earlier_map_that_shows_through_is_switched_off_in_one_click(made, desktop, project):
    earlier, later = made("kmeans", CLUSTERS=3), made("iwkmeans", CLUSTERS=3)
    notice = later.view.overlap
    assert not notice.isVisible()
    relief = project.addMapLayer(QgsRasterLayer(earlier.given["INPUT"][0], "Relief"))
    relief.setRenderer(QgsHillshadeRenderer(relief.dataProvider(), 1, 315, 45))
    bridge = QgsLayerTreeMapCanvasBridge(project.layerTreeRoot(), desktop.canvas, desktop)
    bridge.setCanvasLayers()
    assert notice.isVisible() and "kmeans" in notice.clearer.toolTip()
    QTest.mouseClick(notice.clearer, LEFT)
    until(notice.isHidden)
    assert set(desktop.canvas.layers()) == {later.layer, relief}

    desktop.setActiveLayer(earlier.layer)
    until(lambda: desktop.dock.view)
    notice = desktop.dock.view.overlap
    assert notice.words.text() == "This layer is switched off."
    QTest.mouseClick(notice.clearer, LEFT)
    until(notice.isHidden)
    assert set(desktop.canvas.layers()) == {earlier.layer, relief}


def test_renaming_with_a_legend_row_selected_keeps_the_dock_on_the_layer(three, desktop, project):
    panel = QgsLayerTreeView(desktop)
    panel.setModel(QgsLayerTreeModel(project.layerTreeRoot(), panel))
    panel.currentLayerChanged.connect(desktop.setActiveLayer)
    rows = panel.layerTreeModel().layerLegendNodes(project.layerTreeRoot().findLayer(three.layer))
    panel.setCurrentIndex(panel.legendNode2index(rows[-1]))
    three.view.list.model().setData(three.view.list.model().index(0), "Granite")
    until(lambda: desktop.activeLayer() is None)
    assert desktop.dock.view is three.view
    sip.delete(panel)


def test_show_alone_leaves_a_saved_hillshade_and_outlines(three, desktop, project):
    grid = three.given["INPUT"][0]
    shade, _ = (project.addMapLayer(QgsRasterLayer(grid, name)) for name in ("dem_hillshade", "K"))
    (unseen := project.addMapLayer(QgsRasterLayer(grid, "Th"))).setOpacity(0)
    for name in ("geology", "graded", "tenements"):
        polygons = QgsVectorLayer(f"Polygon?crs={three.layer.crs().authid()}", name, "memory")
        feature = QgsFeature()
        feature.setGeometry(QgsGeometry.fromRect(three.layer.extent()))
        polygons.dataProvider().addFeature(feature)
        project.addMapLayer(polygons)
    graded = project.mapLayersByName("graded")[0]
    graded.renderer().symbol().changeSymbolLayer(0, QgsGradientFillSymbolLayer())
    polygons.renderer().symbol().symbolLayer(0).setBrushStyle(Qt.BrushStyle.NoBrush)
    bridge = QgsLayerTreeMapCanvasBridge(project.layerTreeRoot(), desktop.canvas, desktop)
    bridge.setCanvasLayers()
    QTest.mouseClick(three.view.overlap.clearer, LEFT)
    until(three.view.overlap.isHidden)
    assert set(desktop.canvas.layers()) == {three.layer, shade, unseen, polygons}


def test_a_profile_of_many_layers_has_those_that_name_its_class(made, tmp_path):
    layers, truth = surveys.units(count=6, layers=30)
    paths = surveys.write_all(tmp_path / "many", {f"b{name}": v for name, v in layers.items()})
    classes = made(
        "kmeans", CLUSTERS=int(truth.max()), INPUT=list(map(str, paths))
    ).view.list.classes
    for row in classes.result.rows:
        named = set(row.character.replace(",", "").split()) & set(classes.result.layers)
        profile = {classes.result.layers[at] for at in classes.profile(row.number)}
        assert named and named <= profile
    assert max(len(classes.profile(number)) for number in range(1, 7)) > 12


def open_plots(view):
    view.tabs.setCurrentWidget(view.plots)
    until(lambda: view.plots.scatter.plot)
    return view.plots


def test_a_lasso_lights_every_cell_in_it_and_not_only_the_sample(three, monkeypatch):
    monkeypatch.setattr("lithocluster.ui.explorer.plot_panel._POINTS", 500)
    before, plots = render(three.layer), open_plots(three.view)
    scatter, thorium = plots.scatter, surveys.read(three.given["INPUT"][1])
    assert [quantity.label for quantity in scatter.plot.quantities] == ["Th", "K"]
    assert len(scatter.points.classes) < 600
    corners = [(0.5, -0.02), (1.01, -0.02), (1.01, 1.01), (0.5, 1.01)]
    drag(scatter, [scatter.to_pixel(*corner) for corner in corners])
    until(lambda: scatter.lit)
    axis, lit = scatter.plot.axes[0], render(three.layer)[..., 3] == 255
    along = (thorium - axis.low) / (axis.high - axis.low)
    assert lit[along > 0.51].all() and not lit[along < 0.49].any() and lit.sum() > 600
    assert f"{lit.sum():,}" in plots.status.text()

    three.view.display.isolate([1])
    until(lambda: f"{(lit & (three.classes == 1)).sum():,} (" in plots.status.text())
    three.view.display.show_all()
    click(scatter, scatter.to_pixel(0.5, 0.5))
    assert scatter.lit is None and np.array_equal(render(three.layer), before)


def test_an_outline_on_the_map_lights_its_points_in_either_plot(three, desktop):
    plots = open_plots(three.view)
    QTest.mouseClick(plots.draw, LEFT)
    to_pixel = desktop.canvas.getCoordinateTransform().transform
    corners = [(9.5, 4.5), (9.5, 24.5), (19.5, 24.5), (19.5, 4.5)]
    with rasterio.open(three.layer.source()) as raster:
        points = [QgsPointXY(*(raster.xy(y, x))) for y, x in corners]
    drag(desktop.canvas.viewport(), [to_pixel(point).toQPointF() for point in points])
    until(lambda: plots.scatter.lit)
    plots.kind.setCurrentIndex(1)
    assert plots.kind.currentText() == "K-Th-U ternary" and not plots.scatter.grab().isNull()
    potassium = surveys.read(three.given["INPUT"][0])[10:20, 5:25]
    assert sorted(plots.scatter.lit.values[0]) == sorted(potassium.ravel())
    desktop.dock.hide()
    assert desktop.canvas.mapTool() is None
