"""Every tool as a step of a model and in the batch dialog, with temporary outputs."""

import sys
from collections import Counter
from pathlib import Path

import pytest
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsFeature,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
    QgsTask,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QDateTime, QEventLoop, Qt, QTimer
from qgis.PyQt.QtWidgets import QTextEdit

from lithocluster.algorithms import sinks
from lithocluster.tests.support.casts import casts
from lithocluster.tests.support.every_tool import (
    TOOLS,
    algorithm,
    parameters,
    run_in_background,
    temporary_outputs,
    to_load,
)
from lithocluster.tests.support.rendering import result_layers

every_tool = pytest.mark.parametrize("name", TOOLS)


def check(name, rows, project):
    """Each row's files exist, and its layers are in the project, with data and their styles."""
    tool = algorithm(name)
    loaded = {
        key: each for each in project.mapLayers().values() for key in (each.id(), each.source())
    }
    made = Counter()
    for row, asked in rows:
        for output in map(tool.parameterDefinition, asked):
            made[value := row[output.name()]] += 1
            if output.type() == "fileDestination":
                assert Path(value).stat().st_size > 0
            elif output.type() == "sink":
                assert loaded[value].featureCount() > 0
                if loaded[value].isSpatial():
                    assert is_styled(loaded[value]), output.name()
            elif (style := Path(value).with_suffix(".qml")).exists():
                assert f'type="{loaded[value].renderer().type()}"' in style.read_text(
                    encoding="utf-8"
                )
            else:
                assert name in ("prepare", "importgeosoft") and loaded[value].isValid()
    assert set(made.values()) == {1}
    layouts = project.layoutManager().printLayouts()
    on_sheets = {layer for layout in layouts for layer in layout.referenceMap().layers()}
    assert len(set(result_layers(project)) - on_sheets) == len(made.keys() & loaded.keys())


def is_styled(layer):
    """QGIS's own style is a single symbol, with one layer and no labels."""
    renderer = layer.renderer()
    return (
        renderer.type() != "singleSymbol"
        or layer.labelsEnabled()
        or renderer.symbol().symbolLayerCount() > 1
    )


def test_every_tool_has_parameters(qgis):
    tools = qgis.processingRegistry().providerById("lithocluster").algorithms()
    assert {each.name() for each in tools} - {"install"} == set(TOOLS)
    for name, given in TOOLS.items():
        tool = algorithm(name)
        assert [key for key in given if tool.parameterDefinition(key) is None] == []


@every_tool
def test_as_a_step_of_a_model(name, inputs, project, tmp_path):
    step = QgsProcessingModelChildAlgorithm(f"lithocluster:{name}")
    step.setChildId("step")
    for key, value in parameters(name, inputs).items():
        source = QgsProcessingModelChildParameterSource.fromStaticValue(value)
        step.addParameterSources(key, [source])
    outputs = {key: QgsProcessingModelOutput(key, key) for key in temporary_outputs(name)}
    for key, output in outputs.items():
        output.setChildId("step")
        output.setChildOutputName(key)
    step.setModelOutputs(outputs)
    built, model = QgsProcessingModelAlgorithm("chain"), QgsProcessingModelAlgorithm()
    built.addChildAlgorithm(step)
    assert built.toFile(str(tmp_path / "chain.model3"))
    assert model.fromFile(str(tmp_path / "chain.model3"))
    assert model.validate() == (True, [])
    results = run_in_background(model, to_load(model, project), project)
    check(name, [({key: results[key.lower()] for key in outputs}, outputs)], project)


def wait_unless_a_task_is_lost(waiting):
    """Run the loop, and return False if QGIS left a task queued with no thread to take it.

    On a busy machine its task manager now and then loses a batch's next row, before the tool runs.
    """
    queued, lost, timer = [], [], QTimer()

    def look():
        tasks = QgsApplication.taskManager().tasks()
        now = [task for task in tasks if task.status() == QgsTask.TaskStatus.Queued]
        for task in now:
            if task in queued:
                lost.append(task.description())
                task.cancel()
        queued[:] = now
        if lost and not tasks:  # a cancelled batch has no summary
            waiting.quit()

    timer.timeout.connect(look)
    timer.start(5000)
    waiting.exec()
    timer.stop()
    return not lost


@pytest.fixture
def batch(inputs, project, monkeypatch):
    """Fills the real dialog's table, runs it with each row's outputs, and gives the results."""
    from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog as Original

    waiting, ended, raised = QEventLoop(), {}, []
    monkeypatch.setattr(sys, "excepthook", lambda _, error, __: raised.append(str(error)))

    class BatchAlgorithmDialog(Original):  # QGIS chooses the widgets by this name
        def createSummaryTable(self, results, errors):
            ended.update(results=[each["results"] for each in results], errors=errors)
            QTimer.singleShot(0, waiting.quit)
            super().createSummaryTable(results, errors)

    def batch(name, outputs):
        tool = algorithm(name)
        dialog = BatchAlgorithmDialog(tool)
        panel, context = dialog.mainWidget(), dialog.processingContext()
        panel.addRow(len(outputs) - panel.batchRowCount())
        rows = []
        # QGIS's widget takes files that are not layers only from its file chooser.
        files = {
            key: value
            for key, value in parameters(name, inputs).items()
            if tool.parameterDefinition(key).type() == "multilayer"
            and tool.parameterDefinition(key).layerType() == Qgis.ProcessingSourceType.File
        }
        for row, wanted in enumerate(outputs):
            for key, value in parameters(name, inputs).items():
                column = panel.parameter_to_column[key]
                panel.wrappers[row][column].setParameterValue(value, context)
            # The table of QGIS 3.40 has no way to ask for a temporary output.
            given, _ = panel.parametersForRow(row, context, project, False)
            rows.append(given | files | wanted)
        dialog.show()  # a hidden one deletes itself when it ends
        dialog.execute(rows)
        whole = wait_unless_a_task_is_lost(waiting)
        log = dialog.findChild(QTextEdit, "txtLog").toPlainText()
        dialog.close()
        if not whole:
            project.clear()
            return batch(name, outputs)
        assert [each["errors"] for each in ended["errors"]] == []
        assert len(ended["results"]) == len(outputs)
        assert "not correctly generated" not in log
        # QGIS's dialog fails to list the HTML output of any provider's tool, and carries on.
        assert [each for each in raised if "ProcessingResults.addResult()" not in each] == []
        return ended["results"]

    return batch


@every_tool
def test_in_the_batch_dialog(name, batch, project):
    """Two rows ask for everything, and a third leaves its extra outputs blank."""
    tool = algorithm(name)
    everything = to_load(tool, project)
    usual = {
        key: value
        for key, value in everything.items()
        if tool.parameterDefinition(key).createByDefault()
    }
    results = batch(name, [everything, everything, usual])
    check(name, zip(results, [everything, everything, usual], strict=True), project)


def test_an_empty_list_of_3d_models_is_named_as_the_fault(processing):
    tool = algorithm("kmeans3d")
    with pytest.raises(QgsProcessingException, match=r"Give .Model files. \(INPUT\)"):
        tool.run({"INPUT": []}, QgsProcessingContext(), QgsProcessingFeedback(), {}, False)


@pytest.mark.parametrize("ending", ["gpkg", "shp"])
@pytest.mark.parametrize("name", ["polygons", "anomalies"])
def test_a_failed_write_leaves_the_earlier_layer(
    name,
    ending,
    inputs,
    processing,
    tmp_path,
    monkeypatch,
):
    given = parameters(name, inputs) | {"OUTPUT": str(tmp_path / f"shapes.{ending}")}
    processing.run(algorithm(name), dict(given))
    before = {each.name: each.read_bytes() for each in tmp_path.iterdir()}

    def fill_disk(sink, batch):
        sink.addFeatures(batch[:1])
        raise OSError("No space left on device")

    monkeypatch.setattr(sinks, "_add", fill_disk)
    with pytest.raises(QgsProcessingException, match="No space left"):
        processing.run(algorithm(name), given)
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == before


@pytest.mark.parametrize("zone", ["", "Z", ".250-08:00"])
def test_casts_keep_the_day_on_their_own_clock(zone, processing):
    table = casts(18)[0]
    fields = "field=date:datetime&field=stn:string&field=depth:double&field=temp:double"
    layer = QgsVectorLayer(f"None?{fields}", "casts", "memory")
    for day, *rest in zip(*(table[key].tolist() for key in layer.fields().names()), strict=True):
        feature = QgsFeature(layer.fields())
        time = QDateTime.fromString(f"{day}T23:30:00{zone}", Qt.DateFormat.ISODateWithMs)
        feature.setAttributes([time, *rest])
        layer.dataProvider().addFeature(feature)
    given = TOOLS["profiles"] | {"INPUT": layer, "FIELDS": ["temp"], "OUTPUT": "memory:"}
    states = processing.run("lithocluster:profiles", given)["OUTPUT"]
    assert {each["date"] for each in states.getFeatures()} == set(table["date"])
