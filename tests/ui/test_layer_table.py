"""The table of layers, in QGIS's own dialog of each kind of tool."""

import gc
import time

import numpy as np
import pytest
from qgis.core import QgsRasterLayer
from qgis.PyQt import sip
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QComboBox, QMainWindow, QMessageBox

from lithocluster.algorithms import packages
from lithocluster.tests.support.every_tool import parameters
from lithocluster.tests.support.surveys import write_all
from lithocluster.ui.layer_table.dialogs import LayerTables
from lithocluster.ui.layer_table.table import (
    DECISION,
    HISTOGRAM,
    NAME,
    STEPS,
    UNIT,
    WEIGHTS,
    LayerTable,
)

READY = "Double-click"


def wait(until):
    deadline = time.monotonic() + 30
    while not until():
        assert time.monotonic() < deadline
        QTest.qWait(10)


def column(table, number):
    return [table.grid.item(row, number).text() for row in range(table.grid.rowCount())]


def settle(table, words=READY):
    wait(lambda: table.message.text() not in ("", "Reading…"))
    assert words in table.message.text()


def texts(dialog):
    given = dialog.createProcessingParameters()
    return given["NAMES"], given["TRANSFORMS"]


@pytest.fixture
def open_dialog(qgis, processing):
    from processing.gui.AlgorithmDialog import AlgorithmDialog

    window = QMainWindow()
    tables = LayerTables(window)

    def open_dialog(tool, given):
        algorithm = qgis.processingRegistry().createAlgorithmById(f"lithocluster:{tool}")
        dialog = algorithm.createCustomParametersWidget(window) or AlgorithmDialog(
            algorithm, parent=window
        )
        dialog.setParameters(given)
        dialog.show()
        wait(lambda: dialog.findChild(LayerTable))
        gc.collect()
        return dialog, dialog.findChild(LayerTable)

    yield open_dialog
    tables.close()
    assert window.findChild(LayerTable) is None
    wait(lambda: not qgis.taskManager().countActiveTasks())
    sip.delete(window)


@pytest.fixture
def layers(project, tmp_path):
    """The ids of a plain layer, one that spans decades, and a constant one."""
    noise = np.random.default_rng(0).normal(size=(2, 60, 60))
    grids = {"Th_ppm": 10 + noise[0], "Res": 10 ** (np.linspace(0, 4, 60) + noise[1] / 20)}
    paths = write_all(tmp_path / "in", grids | {"Flat": np.ones((60, 60))})
    names = ("Th_ppm", "Res", "Flat")
    return [
        project.addMapLayer(QgsRasterLayer(str(path), name)).id()
        for path, name in zip(paths, names, strict=True)
    ]


def test_the_table_shows_what_the_defaults_would_do_and_writes_nothing(open_dialog, layers):
    dialog, table = open_dialog("kmeans", {"INPUT": layers})
    settle(table)
    assert column(table, NAME) == ["Th_ppm", "Res", "Flat"]
    assert column(table, UNIT) == ["ppm", "", ""]
    used = ["as it is", "in logarithm, as it spans decades", "left out: is constant"]
    assert column(table, DECISION) == used
    assert table.grid.item(2, NAME).checkState() == Qt.CheckState.Unchecked
    counts = table.grid.item(1, HISTOGRAM).data(Qt.ItemDataRole.UserRole)
    assert max(counts) < 2 * np.median(counts)  # even in logarithm, as it was made
    assert not any(texts(dialog))


def test_edits_reach_the_parameters_and_stay_with_their_layers(open_dialog, layers):
    dialog, table = open_dialog("kmeans", {"INPUT": layers[:2]})
    settle(table)
    table.grid.item(0, WEIGHTS).setText("2")
    table.grid.item(0, NAME).setText("Th")
    table.grid.item(1, UNIT).setText("ohm m")
    table.grid.editItem(table.grid.item(1, STEPS))
    box = table.grid.findChild(QComboBox)
    QTest.keyClick(box, Qt.Key.Key_Down)
    assert texts(dialog) == ("Th, Res [ohm m]", "Th: weight 2\nRes [ohm m]: none")
    dialog.setParameters({"INPUT": layers[1::-1]})
    assert not texts(dialog)[0]  # not even for a moment on the wrong layers
    settle(table)
    assert texts(dialog)[0] == "Res [ohm m], Th"
    assert (column(table, UNIT)[0], column(table, DECISION)) == ("ohm m", ["as it is", "weight 2"])


def test_a_mistyped_name_is_shown_with_the_nearest_and_its_text_is_kept(open_dialog, layers):
    dialog, table = open_dialog("som", {"INPUT": layers, "TRANSFORMS": "Rez: log; # mine"})
    settle(table, 'Did you mean "Res"?')
    assert table.text.isVisible() and texts(dialog)[1] == "Rez: log; # mine"


def test_run_is_refused_while_a_name_is_mistyped(open_dialog, layers, monkeypatch):
    dialog, table = open_dialog("kmeans", {"INPUT": layers, "TRANSFORMS": "Rez: log"})
    settle(table, "Rez")
    refusals = []
    monkeypatch.setattr(QMessageBox, "warning", lambda *shown: refusals.append(shown[2]))
    dialog.runButton().click()
    assert 'Did you mean "Res"?' in refusals[0]
    assert dialog.runButton().isEnabled() and not dialog.wasExecuted()

    def check(**changes):
        given = dialog.createProcessingParameters() | changes
        return dialog.algorithm().checkParameterValues(given, dialog.processingContext())

    assert check(TRANSFORMS="Res: log") == check(NAMES="a, Rez, c") == (True, "")
    assert "2 names were given for 3" in check(NAMES="a, Rez")[1]


def test_the_table_has_the_names_and_transforms_of_an_earlier_result(
    open_dialog, layers, processing, tmp_path
):
    given = {"INPUT": layers[:2], "NAMES": "a, b", "TRANSFORMS": "a: weight 2", "CLUSTERS": 2}
    made = processing.run("lithocluster:kmeans", given | {"OUTPUT": str(tmp_path / "map.tif")})
    _, table = open_dialog("kmeans", {"INPUT": layers[::-1], "RESULT": made["OUTPUT"]})
    settle(table)
    assert (column(table, NAME), column(table, DECISION)[2]) == (["Flat", "b", "a"], "weight 2")


def test_without_the_packages_the_table_says_so_and_keeps_the_text(
    open_dialog, layers, monkeypatch
):
    monkeypatch.setitem(packages.PACKAGES, "gneiss", ("gneiss", "1"))
    dialog, table = open_dialog("kmeans", {"INPUT": layers, "TRANSFORMS": "Res: log"})
    settle(table, "lacks: gneiss")
    assert table.text.isVisible() and texts(dialog)[1] == "Res: log"


def test_names_for_a_saved_model_follow_their_layers(open_dialog, layers):
    dialog, table = open_dialog("apply", {"INPUT": layers[:2], "NAMES": "a, b"})
    settle(table)
    dialog.setParameters({"INPUT": layers[1::-1]})
    settle(table)
    assert dialog.mainWidget().wrappers["NAMES"].parameterValue() == "b, a"


@pytest.mark.parametrize("tool", ["kmeans3d", "kmeanstable", "lvqtable", "choosek", "prepare"])
def test_every_kind_of_data_has_its_histograms(tool, open_dialog, inputs):
    given = parameters(tool, inputs)
    dialog, table = open_dialog(tool, given)
    if tool == "kmeans3d":  # QGIS keeps files that are no layers only if they are picked by hand
        files = dialog.mainWidget().wrappers["INPUT"]
        files.parameterValue = lambda: given["INPUT"]
        files.widgetValueHasChanged.emit(files)
    settle(table)
    assert sum(table.grid.item(0, HISTOGRAM).data(Qt.ItemDataRole.UserRole)) > 20


@pytest.mark.parametrize("milliseconds", [0, 5, 30])
def test_a_dialog_and_its_layers_can_go_while_they_are_read(
    milliseconds, open_dialog, layers, project, qgis
):
    dialog, table = open_dialog("gmm", {"INPUT": layers})
    QTest.qWait(milliseconds)
    project.removeMapLayer(layers[0])
    sip.delete(dialog)
    wait(lambda: not qgis.taskManager().countActiveTasks())
    assert sip.isdeleted(table)
