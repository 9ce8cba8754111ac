"""The plugin's own widgets, drawn and used on Qt 6."""

import pkgutil
import sys
from importlib import import_module
from unittest.mock import MagicMock

import numpy as np
import pytest
from PyQt6.QtCore import QEvent, QPoint, QPointF, Qt, QUrl
from PyQt6.QtGui import QColor, QContextMenuEvent, QDesktopServices, QEnterEvent, QHelpEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QComboBox, QLineEdit, QMenu, QWidget

import lithocluster
from lithocluster.algorithms.manual import DOCS, SCHEME
from lithocluster.core.formats.driver import load_driver
from lithocluster.core.interpret.explore import Inspector, open_result
from lithocluster.core.pipeline.preview import LayerPreview
from lithocluster.ui import manual
from lithocluster.ui.explorer import plot_panel, result_view, som_panel, trial_panel
from lithocluster.ui.explorer.display import Shown
from lithocluster.ui.explorer.fade import Look
from lithocluster.ui.explorer.paint import panel as paint_panel
from lithocluster.ui.layer_table import table

LEFT = Qt.MouseButton.LeftButton


def click(widget, point):
    QTest.mouseClick(widget, LEFT, pos=point)


def type_into(box, text):
    box.selectAll()
    QTest.keyClicks(box, text)
    QTest.keyClick(box, Qt.Key.Key_Return)
    QApplication.processEvents()


def draw_loop(widget):
    box = widget.rect()
    box.adjust(box.width() // 8, box.height() // 8, -box.width() // 8, -box.height() // 8)
    QTest.mousePress(widget, LEFT, pos=box.topLeft())
    for corner in (box.topRight(), box.bottomRight(), box.bottomLeft(), box.topLeft()):
        QTest.mouseMove(widget, corner)
    widget.grab()
    QTest.mouseRelease(widget, LEFT, pos=box.topLeft())


def wait_for(condition):
    for _ in range(6000):
        if condition():
            return
        QTest.qWait(10)
    pytest.fail("it never happened")


def colours_drawn(widget):
    """Draw a widget, after pointing at each of its parts, and return its colours."""
    for part in widget.findChildren(QWidget):
        if part.isVisible():
            middle = part.rect().center()
            QApplication.sendEvent(part, QEnterEvent(*3 * [QPointF(middle)]))
            QApplication.sendEvent(part, QHelpEvent(QEvent.Type.ToolTip, middle, middle))
    image = widget.grab().toImage()
    pixels = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint32)
    return {QColor(int(pixel)).getRgb()[:3] for pixel in np.unique(pixels)}


@pytest.fixture
def explore(survey, tmp_path, monkeypatch):
    """Gives the dock's view of a new result. What would change QGIS's layer is only recorded."""
    views = []

    def explore(verb, **settings):
        path, driver = tmp_path / "map.tif", load_driver("gdal")
        verb(survey, output=path, driver="gdal", **settings)
        result = open_result(path, driver)
        display = MagicMock(look=Look(), level=None)
        display.classes.return_value = [
            Shown(row.number, row.character, QColor(*row.colour), False) for row in result.rows
        ]
        monkeypatch.setattr(result_view, "Display", lambda *_: display)
        monkeypatch.setattr(plot_panel, "Outliner", MagicMock())
        monkeypatch.setattr(trial_panel, "LivePreview", MagicMock())
        monkeypatch.setattr(trial_panel.packages, "have", lambda names: False)
        monkeypatch.setattr("lithocluster.ui.explorer.editor.layer_file", lambda _: str(path))
        ramp = MagicMock(color=lambda at: QColor.fromHsvF(at / 2, 1, 1))
        styles = MagicMock(**{"defaultStyle.return_value.colorRamp.return_value": ramp})
        monkeypatch.setattr(som_panel, "QgsStyle", styles)
        layer = MagicMock(**{"name.return_value": "map"})
        editor = MagicMock(busy=False, message=lambda layer: "")
        inspector = Inspector(result, driver)
        view = result_view.ResultView(layer, result, MagicMock(), lambda: inspector, editor)
        views.append(view)
        view.resize(340, 900)
        view.show()
        view.show_cell(inspector.at(500_100, 6_999_900))
        QApplication.processEvents()
        return view

    yield explore
    for view in views:
        view.close_down()
        view.close()


def test_every_module_loads_without_qt_5():
    for top in (import_module("lithocluster.ui"), import_module("lithocluster.algorithms")):
        for module in pkgutil.walk_packages(top.__path__, f"{top.__name__}."):
            import_module(module.name)
    import_module("lithocluster.plugin")
    assert "lithocluster.ui.explorer.dock" in sys.modules
    assert not [name for name in sys.modules if name.startswith("PyQt5")]


def test_the_manual_shows_every_page_and_answers_a_help_button():
    parent = QWidget()
    book = manual.Manual(parent)
    QDesktopServices.openUrl(QUrl(f"{SCHEME}:guide/install.md"))
    view = parent.findChild(manual.PageView)
    assert view.page == DOCS / "guide/install.md"
    for page in DOCS.glob("guide/*.md"):
        view.visit(page)
        title = page.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
        assert manual.anchor(title) in view.headings()
        view.grab()
    view.visit(DOCS / "guide/install.md")
    type_into(parent.findChild(QLineEdit), "wheels")
    assert view.textCursor().selectedText().lower() == "wheels"
    book.close()


def test_classes_are_drawn_hidden_chosen_and_renamed(explore):
    view = explore(lithocluster.kmeans, clusters=3)
    assert colours_drawn(view) > {tuple(row.colour) for row in view.result.rows}
    assert view.card.isVisible()
    rows, second = view.list.viewport(), view.list.visualRect(view.list.classes.index(1)).center()
    click(rows, QPoint(5, second.y()))
    view.display.set_hidden.assert_called_with([2], True)
    click(rows, second)
    assert view.list.numbers() == [2]
    QApplication.sendEvent(rows, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, second, second))
    menu = view.list.findChild(QMenu)
    menu.actions()[0].trigger()
    type_into(view.list.findChild(QLineEdit), "Granite")
    menu.close()
    view.display.rename.assert_called_with(2, "Granite")
    type_into(view.bench.note, "Sampled")
    assert lithocluster.open_result(view.result.path).classes[1].note == "Sampled"


def test_the_sliders_and_menus_answer(explore):
    view = explore(lithocluster.kmeans, clusters=3)
    view.look.fade.setValue(30)
    wait_for(lambda: view.display.set_look.called)
    assert view.display.set_look.call_args.args[0].strength == 0.3
    view.list.choose([1, 2])
    assert view.bench.merger.isEnabled() and not view.bench.splitter.isEnabled()
    view.bench.more.menu().aboutToShow.emit()
    assert "Save As…" in [action.text() for action in view.bench.more.menu().actions()]


@pytest.mark.parametrize("kind", [0, 1])
def test_a_lasso_on_a_plot_lights_cells(kind, explore):
    view = explore(lithocluster.kmeans, clusters=3)
    view.tabs.setCurrentWidget(view.plots)
    wait_for(lambda: view.plots.scatter.points is not None)
    view.plots.kind.setCurrentIndex(kind)
    assert colours_drawn(view.plots) > {tuple(row.colour) for row in view.result.rows}
    draw_loop(view.plots.scatter)
    wait_for(lambda: view.plots.scatter.lit is not None)
    assert len(view.plots.scatter.lit.classes) > 0


def test_a_loop_selects_nodes_of_a_som(explore):
    view = explore(lithocluster.som, columns=5, rows=4)
    pictures = set()
    for index in range(3):
        view.nodes.view.setCurrentIndex(index)
        pictures.add(frozenset(colours_drawn(view.nodes)))
    assert len(pictures) == 3
    draw_loop(view.nodes.honeycomb)
    assert len(view.list.numbers()) > 6


def test_the_table_of_layers_writes_transforms():
    layers = table.LayerTable(can_transform=True, can_rename=True)
    layers.choices.select([(1, "K"), (2, "Th")])
    layers.show_previews({"K": LayerPreview("%", "Used", (1, 5, 2), (0.0, 4.0))})
    layers.resize(700, 200)
    layers.show()
    assert layers.palette().highlight().color().getRgb()[:3] in colours_drawn(layers)
    grid = layers.grid
    click(grid.viewport(), grid.visualItemRect(grid.item(0, table.STEPS)).center())
    type_into(grid.findChild(QComboBox).lineEdit(), "log")
    grid.item(1, table.NAME).setCheckState(Qt.CheckState.Unchecked)
    assert layers.choices.transforms.splitlines() == ["K: log", "Th: skip"]


def test_the_painting_panel_lists_units_and_adds_one(monkeypatch):
    session = MagicMock()
    session.strokes.units.return_value = {"Granite": (200, 0, 0), "Shale": (0, 90, 40)}
    session.strokes.layer.undoStack.return_value = MagicMock(canUndo=bool, canRedo=bool)
    monkeypatch.setattr(paint_panel, "Session", lambda *_: session)
    monkeypatch.setattr(paint_panel, "Outliner", MagicMock())
    panel = paint_panel.PaintPanel(MagicMock(), MagicMock())
    panel.show()
    assert colours_drawn(panel) > {(200, 0, 0), (0, 90, 40)}
    type_into(panel.name, "Basalt")
    session.strokes.add_units.assert_called_with(("Basalt",))
