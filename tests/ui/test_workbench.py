"""Steps in the dock, judged by the files that the Processing tools write for the same request."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
from qgis.core import QgsPalettedRasterRenderer, QgsRasterLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtTest import QTest

import lithocluster
from lithocluster.core.demo import generate_volume, write_models
from lithocluster.core.errors import OutputError
from lithocluster.core.feedback import SILENT
from lithocluster.core.formats.driver import load_driver
from lithocluster.core.interpret.stored import StoredResult
from lithocluster.core.interpret.trials import Trials, adjustable_method, adjusted
from lithocluster.core.interpret.versions import next_version
from lithocluster.tests.support import surveys
from lithocluster.tests.support.rendering import render
from lithocluster.tests.ui.test_explorer import desktop, until  # noqa: F401 (a fixture)
from lithocluster.ui.explorer.fade import Look


def classes(path):
    with rasterio.open(path) as raster:
        return raster.read(1)


class Session:
    def __init__(self, window, layer):
        self.window, self.layer, self.first = window, layer, Path(layer.source())
        window.explore(layer)

    @property
    def view(self):
        until(lambda: not self.window.dock.editor.busy and self.window.dock.view)
        return self.window.dock.view

    @property
    def stored(self):
        return lithocluster.open_result(self.view.result.path)

    @property
    def names(self):
        return [item.character for item in self.stored.classes]

    def merge(self, *numbers):
        self.view.choose(list(numbers))
        self.view.bench.merger.click()
        return self.view

    def note(self, number, text):
        self.view.choose([number])
        self.view.bench.note.setText(text)


@pytest.fixture
def session(desktop, project, tmp_path):  # noqa: F811
    layers = surveys.write_all(tmp_path / "in", surveys.units(4)[0])
    path = tmp_path / "map.tif"
    lithocluster.kmeans(layers, output=path, clusters=4, spatial=0, replicates=3)
    lithocluster.open_result(path).renamed(dict(enumerate("ABCD", 1))).save()
    return Session(desktop, project.addMapLayer(QgsRasterLayer(str(path), "map")))


def test_steps_give_the_maps_of_their_tools_and_replace_no_raster(session, processing, tmp_path):
    before = session.first.stat()
    session.view.display.set_look(Look(0.2))
    session.layer.setOpacity(0.6)
    session.merge(2, 4).choose([2])
    session.view.bench.splitter.menu().actions()[0].trigger()
    assert [step.tool for step in session.stored.steps] == ["kmeans", "group", "subdivide"]
    assert (session.layer.name(), session.layer.opacity()) == ("map_v3", 0.6)
    assert session.view.display.look == Look(0.2)
    assert len(session.layer.renderer().classes()) == 4

    merged = np.array([0, 1, 2, 3, 2])[classes(session.first)]
    assert np.array_equal(classes(tmp_path / "map_v2.tif"), merged)
    given = {"RESULT": str(tmp_path / "map_v2.tif"), "CLASS": 2, "CLUSTERS": 2}
    split = processing.run("lithocluster:subdivide", given | {"OUTPUT": str(tmp_path / "s.tif")})
    assert np.array_equal(classes(session.layer.source()), classes(split["OUTPUT"]))
    after = session.first.stat()
    assert (before.st_ino, before.st_mtime_ns) == (after.st_ino, after.st_mtime_ns)


def test_the_preview_is_the_map_that_apply_makes_and_undo_keeps_later_names(session):
    trial = session.view.bench.trial
    trial.classes.setValue(7)
    trial.classes.setValue(3)
    trial.detail.setValue(trial.detail.value() - 4)
    until(lambda: trial.words.text().startswith("Preview."))
    assert trial.legend.count() == 3
    block = trial.preview.layer.dataProvider().block(1, session.layer.extent(), 90, 60)
    reds = np.frombuffer(bytes(block.data()), np.uint8).reshape(60, 90)
    trial.applier.click()
    stored = session.stored
    assert (stored.steps[0].settings["clusters"], stored.steps[0].settings["spatial"]) == (3, 1)
    palette = np.array([0, *(item.colour[0] for item in stored.classes)])
    assert np.array_equal(reds, palette[classes(stored.path)])
    assert session.window.canvas.layers() == [session.layer]

    number, old = next((n, name) for n, name in enumerate(session.names, 1) if name in "ABCD")
    session.view.display.rename(number, "Dolerite")
    session.view.bench.undoer.click()
    assert session.names == ["Dolerite" if name == old else name for name in "ABCD"]


def test_what_was_typed_for_an_undone_class_outlasts_the_next_step(session):
    session.merge(1, 2).display.rename(1, "Granites")
    session.view.display.recolour(3, QColor(1, 2, 3))
    session.note(2, "Drilled")  # with the cursor still in the box
    session.view.bench.undoer.click()
    assert session.names == list("ABCD")
    assert (session.stored.classes[2].note, session.stored.classes[3].colour) == (
        "Drilled",
        (1, 2, 3),
    )
    assert not session.merge(3, 4).bench.redoer.isEnabled()
    assert "Granites" in [former.map_class.character for former in session.stored.former]


def test_a_new_part_does_not_take_the_colour_of_a_class_that_was_merged_away(session):
    first = {item.colour for item in session.stored.classes}
    session.merge(1, 2).choose([3])
    session.view.bench.splitter.menu().actions()[0].trigger()
    assert session.stored.classes[3].colour not in first


def test_a_name_typed_in_the_legend_during_a_step_is_kept(session):
    session.view.choose([1, 2])
    session.view.bench.merger.click()
    rows = session.layer.renderer().classes()
    rows[3].label = "Dyke"
    session.layer.setRenderer(QgsPalettedRasterRenderer(None, 1, rows))
    assert session.names[1:] == ["C", "Dyke"]


def test_undo_makes_a_lost_version_again_from_the_recorded_steps(session):
    expected = classes(session.first)
    session.merge(1, 2).display.rename(3, "Dyke")
    session.first.unlink()
    session.view.bench.undoer.click()
    assert session.names == ["A", "B", "C", "Dyke"]
    assert np.array_equal(classes(session.layer.source()), expected)
    session.view.bench.redoer.click()
    assert session.stored.path.name == "map_v2.tif"


def test_a_step_that_fails_says_why_and_changes_nothing(session, tmp_path):
    (tmp_path / "in" / "K.tif").unlink()
    assert '"K" cannot be found' in session.merge(1, 2).bench.words.text()
    assert session.stored.path == session.first
    session.view.bench.trial.classes.setValue(5)
    assert '"K" cannot be found' in session.view.bench.trial.words.text()
    assert not list(tmp_path.glob("map_v*"))


def test_a_note_that_cannot_be_saved_stays_and_is_saved_later(session, monkeypatch):
    def refuse(stored):
        raise OutputError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(StoredResult, "save", refuse)
        session.note(1, "Sampled")
        session.view.choose([2])
        assert "The disk is full." in session.view.bench.words.text()
    session.view.choose([1])
    assert session.view.bench.note.text() == "Sampled"
    QTest.keyClick(session.view.bench.note, Qt.Key.Key_Return)
    assert session.stored.classes[0].note == "Sampled"


def test_save_as_moves_the_layer_to_a_copy_that_finds_its_inputs(session, tmp_path):
    (tmp_path / "kept").mkdir()
    editor, path = session.window.dock.editor, tmp_path / "kept" / "units.tif"
    editor.save_as(session.layer, session.first)
    assert "has that file open" in session.view.bench.words.text()
    editor.save_as(session.layer, path)
    assert (session.stored.path, session.names) == (path, list("ABCD"))
    assert np.array_equal(classes(path), classes(session.first))
    assert len(session.merge(1, 2).result.rows) == 3


def test_a_layer_that_is_removed_during_a_step_or_a_preview_is_let_go(session, project):
    trial = session.view.bench.trial
    trial.classes.setValue(3)
    until(lambda: trial.preview.layer is not None)
    trial.applier.click()
    project.removeMapLayer(session.layer)
    until(lambda: not session.window.dock.editor.busy)
    assert session.window.dock.view is None
    assert session.window.canvas.layers() == []


def test_classes_of_a_3d_model_are_merged_too(desktop, project, processing, tmp_path):  # noqa: F811
    volume = generate_volume()
    mesh, models = write_models(volume, tmp_path / "3d")
    given = {"INPUT": list(map(str, models)), "MESH": str(mesh), "CRS": volume.mesh.crs}
    given |= {"CLUSTERS": 4, "REPLICATES": 2, "OUTPUT": str(tmp_path / "model.tif")}
    path = processing.run("lithocluster:kmeans3d", given)["OUTPUT"]
    session = Session(desktop, project.addMapLayer(QgsRasterLayer(path)))
    assert session.view.bench.trial is None
    session.merge(1, 3).display.rename(2, "Cover")
    assert np.array_equal(classes(session.layer.source()), np.array([0, 1, 2, 1, 3])[classes(path)])
    assert np.array_equal(render(session.layer), render(QgsRasterLayer(session.layer.source())))
    session.view.bench.undoer.click()
    assert session.names[1] == "Cover"
    assert len(session.view.display.classes()) == 4


@pytest.mark.parametrize("method", ["kmeans", "gmm", "iwkmeans"])
@pytest.mark.parametrize("settings", [{}, {"spatial_scale": 100}])
def test_a_sketch_finds_the_units_that_the_map_had_joined(tmp_path, method, settings):
    layers, truth = surveys.units(4, shape=(40, 160))
    paths, path = surveys.write_all(tmp_path, layers), tmp_path / "map.tif"
    getattr(lithocluster, method)(paths, output=path, clusters=3, replicates=2, **settings)
    stored = lithocluster.open_result(path)
    trials, wanted = Trials(stored, load_driver("gdal")), adjustable_method(stored.model)
    sketch = next(trials.models(stored, adjusted(wanted, 4, 1), True, SILENT))
    assert surveys.agreement(trials.viewer.picture(sketch, None, SILENT).classes, truth) > 0.9
    assert len({c.colour for c in sketch.classes} & {c.colour for c in stored.classes}) >= 2


def test_the_next_version_follows_any_file_of_an_earlier_one(tmp_path):
    assert next_version(tmp_path / "a (1).tif").name == "a (1)_v2.tif"
    for name in ("A (1)_v7.gpkg", "a (1)_v2.tif", "ba (1)_v9.tif"):
        (tmp_path / name).touch()
    assert next_version(tmp_path / "a (1)_v2.tif").name == "a (1)_v8.tif"
