"""Files that release 1.0.0 wrote, in format version 1, which every later release must open.

Never write tests/stored/1 again. A new format version gets a folder of its own.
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
LAYERS = ("K.tif", "Th.tif", "Res.tif")


@pytest.fixture
def stored(tmp_path):
    """A copy, since GDAL may write beside what it opens."""
    return shutil.copytree(STORED, tmp_path / "stored")


def classes(name):
    return np.loadtxt(STORED / f"{name}.classes.txt", int).tolist()


@pytest.mark.parametrize("name", ["kmeans", "iwkmeans", "gmm-spatial", "som", "revised", "lvq"])
def test_a_model_gives_the_map_that_it_gave(stored, name, driver):
    layers = [stored / layer for layer in reversed(LAYERS)]
    result = lithocluster.apply(layers, stored / f"{name}.json", driver=driver)
    assert result.classes.tolist() == classes(name)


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


def test_the_files_are_of_version_1_small_and_free_of_paths():
    assert {json.loads(path.read_bytes())["version"] for path in STORED.glob("*.json")} == {1}
    assert sum(path.stat().st_size for path in STORED.iterdir()) < 400_000
    for path in STORED.iterdir():
        assert not re.search(rb'[">](/\w+){2,}[/."<]', path.read_bytes()), path.name


def holds(new, old):
    """Whether a document has every entry of an older one. It may have more."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("name", ["kmeans", "iwkmeans", "gmm-spatial", "som", "revised", "lvq"])
def test_a_model_is_saved_again_under_the_same_keys(tmp_path, name):
    write_model(read_model(STORED / f"{name}.json"), tmp_path / "again.json")
    files = tmp_path / "again.json", STORED / f"{name}.json"
    new, old = (json.loads(file.read_bytes()) for file in files)
    assert holds(new, old | {"version": 2})
