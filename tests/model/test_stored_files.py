"""Files of each format version, which every later release must open.

Release 1.0.0 wrote version 1, and 2.0.0 version 2.
Never write a folder of tests/stored again. A new format version gets a folder of its own.
"""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import lithocluster
from lithocluster.core.formats.driver import load_driver
from lithocluster.core.interpret.explore import open_result
from lithocluster.core.model.storage import read_model, write_model

STORED = Path(__file__).parents[1] / "stored" / "1"
# Its maps are of the layers in version 1's folder.
STORED_2 = STORED.with_name("2")
LAYERS = ("K.tif", "Th.tif", "Res.tif")


@pytest.fixture
def stored(tmp_path):
    """A copy, since GDAL may write beside what it opens."""
    return shutil.copytree(STORED, tmp_path / "1")


@pytest.fixture
def stored_2(stored):
    return shutil.copytree(STORED_2, stored.with_name("2"))


def classes(name, folder=STORED):
    return np.loadtxt(folder / f"{name}.classes.txt", int).tolist()


@pytest.mark.parametrize("name", ["kmeans", "iwkmeans", "gmm-spatial", "som", "revised", "lvq"])
def test_a_model_gives_the_map_that_it_gave(stored, name, driver):
    layers = [stored / layer for layer in reversed(LAYERS)]
    result = lithocluster.apply(layers, stored / f"{name}.json", driver=driver)
    assert result.classes.tolist() == classes(name)


@pytest.mark.parametrize("name, part", [("domains", "domains"), ("classify", "classifier")])
def test_a_model_of_version_2_gives_the_map_that_it_gave(stored, name, part, driver):
    layers = [stored / layer for layer in reversed(LAYERS)]
    result = lithocluster.apply(layers, STORED_2 / f"{name}.json", driver=driver)
    assert getattr(result.model, part)
    assert result.classes.tolist() == classes(name, STORED_2)


def test_a_classifier_of_logs_gives_the_beds_that_it_gave():
    result = lithocluster.applytable(STORED_2 / "logs.csv", STORED_2 / "classifytable.json")
    assert result.classes.tolist() == classes("classifytable", STORED_2)


def test_a_map_keeps_its_interpretation_and_its_inputs(stored_2, driver):
    result = lithocluster.open_result(stored_2 / "result.tif")
    assert [each.character for each in result.classes] == ["Granite + Shale", "Sand", "Dolérite"]
    sand = result.classes[1]
    assert (sand.colour, sand.note) == ((250, 220, 10), "Sampled at the creek")
    assert {each.map_class.character for each in result.former} == {"Shale", "Granite"}
    assert [step.tool for step in result.steps] == ["kmeans", "group"]
    again = lithocluster.apply(
        [layer.source for layer in result.inputs()], result.model, driver=driver
    )
    assert again.classes.tolist() == classes("result", STORED_2)


def test_a_table_keeps_its_names_and_its_beds(stored_2):
    result = lithocluster.open_result(stored_2 / "beds.csv")
    assert result.classes[0].character == "Sand"
    written = np.loadtxt(
        stored_2 / "beds.csv", int, delimiter=",", skiprows=1, usecols=5, encoding="utf-8"
    )
    again = lithocluster.applytable(stored_2 / "logs.csv", result.model)
    assert again.classes.tolist() == written.tolist()


def test_a_3d_result_keeps_its_names_and_its_inputs(stored_2):
    result = lithocluster.subdivide(result=stored_2 / "volume.tif", class_number=1, clusters=2)
    names = [each.character for each in result.model.classes]
    assert np.count_nonzero(result.classes == names.index("Gabbro") + 1) == 40


def test_a_profile_model_gives_the_states_that_it_gave(stored):
    roles = {"date": "date", "station": "stn", "depth": "depth"}
    result = lithocluster.applyprofiles(stored / "casts.csv", stored / "profiles.json", **roles)
    assert result.predictions.classes.tolist() == classes("profiles")


def test_a_noise_model_gives_the_classes_that_it_gave(stored):
    pytest.importorskip("obspy")
    result = lithocluster.classifynoise(stored / "noise.mseed", stored / "noise.json")
    assert result.names == ("Etna", "Teide")
    assert [track.classes.tolist() for track in result.tracks] == [classes("noise")]


def test_a_result_opens_with_its_legend_its_model_and_its_inputs(stored, driver):
    result = open_result(stored / "result.tif", load_driver(driver))
    assert result.layers == ("K", "Th", "Res")
    characters = ["low K, low Th", "low Res", "high Th, high K", "high Res, high K"]
    assert [row.character for row in result.rows] == characters
    assert [row.cells for row in result.rows] == [
        np.equal(classes("result"), number).sum() for number in (1, 2, 3, 4)
    ]
    inputs = [Path(layer.source) for layer in result.provenance.files["input"]]
    assert inputs == [stored.resolve() / layer for layer in LAYERS]
    again = lithocluster.apply(inputs, result.model_path, driver=driver)
    assert again.classes.tolist() == classes("result")


def test_qgis_draws_a_result_in_its_style(stored, qgis):
    from qgis.core import QgsRasterLayer

    layer = QgsRasterLayer(str(stored / "result.tif"))
    assert layer.renderer().alphaBand() == 2
    assert layer.renderer().classes()[1].label == "2 · low Res · 23%"


@pytest.mark.parametrize("folder", [STORED, STORED_2], ids=["1", "2"])
def test_the_files_are_of_their_version_small_and_free_of_paths(folder):
    versions = {json.loads(path.read_bytes())["version"] for path in folder.glob("*.json")}
    assert versions == {int(folder.name)}
    assert sum(path.stat().st_size for path in folder.iterdir()) < 400_000
    for path in folder.iterdir():
        assert not re.search(rb'[">](/\w+){2,}[/."<]', path.read_bytes()), path.name


def holds(new, old):
    """Whether a document has every entry of an older one. It may have more."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize(
    "name",
    [f"1/{name}" for name in ("kmeans", "iwkmeans", "gmm-spatial", "som", "revised", "lvq")]
    + [f"2/{name}" for name in ("domains", "classify", "classifytable")],
)
def test_a_model_is_saved_again_under_the_same_keys(tmp_path, name):
    path = STORED.parent / f"{name}.json"
    write_model(read_model(path), tmp_path / "again.json")
    files = tmp_path / "again.json", path
    new, old = (json.loads(file.read_bytes()) for file in files)
    assert holds(new, old | {"version": 2})
