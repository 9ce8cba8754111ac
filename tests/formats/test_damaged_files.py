"""Damaged models and files give a result or one of our own messages, and nothing else."""

import copy
import json
import os
import random
import shutil
import traceback
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from qgis.core import QgsProcessingException

import lithocluster
from lithocluster import Feedback, LithoClusterError
from lithocluster.core.formats.dates import dates
from lithocluster.core.formats.delimited import read_rows
from lithocluster.core.formats.driver import load_driver
from lithocluster.core.formats.voxels import netcdf
from lithocluster.core.formats.voxels.base import VoxelSettings
from lithocluster.core.interpret.explore import open_result
from lithocluster.core.interpret.group import read_groups
from lithocluster.core.interpret.rock_table import read_rock_units
from lithocluster.core.model.storage import read_model
from lithocluster.core.profiles.model import read_profile_model
from lithocluster.core.seismic.noise.files import read_plain
from lithocluster.core.seismic.noise.model import read_fingerprint
from lithocluster.core.seismic.noise.settings import RecordSettings as WaveformReading
from lithocluster.core.tables.records import read_records
from lithocluster.core.tables.values import numbers
from lithocluster.tests.support.every_tool import (
    TOOLS,
    algorithm,
    parameters,
    temporary_outputs,
)
from lithocluster.tests.support.fuzzing import mutations
from lithocluster.tests.support.netcdf_models import FORMATS
from lithocluster.tests.support.netcdf_models import model as write_netcdf

EFFORT = int(os.environ.get("LITHOCLUSTER_EFFORT", "1"))
SEED = int(os.environ.get("LITHOCLUSTER_SEED", "7"))
ODD_VALUES = [
    *(None, True, 0, -1, 1, 2, 0.5, 1e-320, 1e30, -1e30, 1e308, 10**400, np.nan, np.inf),
    *("", "granite", "\ud800", [], [0], [[]], ["a"], {}, {"a": 1}),
]
LAYERS = ["K", "Th", "U"]


def altered(document, count):
    """Copies that are still JSON, with one entry changed, dropped or repeated, and which it was."""
    chance = random.Random(SEED)
    for _ in range(count):
        changed = copy.deepcopy(document)
        trail, entry = [], changed
        while not trail or (entry and isinstance(entry, dict | list) and chance.random() < 0.85):
            parent = entry
            keys = list(entry) if isinstance(entry, dict) else range(len(entry))
            trail.append(chance.choice(keys))
            entry = parent[trail[-1]]
        if (luck := chance.random()) < 0.1:
            del parent[trail[-1]]
            trail.append("dropped")
        elif luck < 0.15 and isinstance(parent, list):
            parent.append(entry)
            trail.append("repeated")
        else:
            parent[trail[-1]] = value = chance.choice(ODD_VALUES)
            trail.append(ascii(value)[:20])
        yield trail, json.dumps(changed).encode()


def survives(cases, path, use):
    """Gives how many cases were accepted."""
    accepted, faults = 0, []
    for label, data in cases:
        path.write_bytes(data)
        try:
            use(path)
            accepted += 1
        except LithoClusterError:
            pass
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)
            ours = [each for each in place if "site-packages" not in each.filename][-1]
            faults.append(f"{label}: {error!a:.120} at {ours.filename}:{ours.lineno}")
    assert not faults, "\n".join(faults)
    return accepted


def damaged(data, count):
    return enumerate(mutations(data, count * EFFORT, SEED))


@pytest.mark.parametrize("name", [name for name, given in TOOLS.items() if "MODEL" in given])
def test_every_tool_names_a_damaged_model(name, inputs, processing, tmp_path):
    given = parameters(name, inputs) | temporary_outputs(name)
    whole, path = Path(given["MODEL"]).read_bytes(), tmp_path / "broken.json"
    document = json.loads(whole)
    other = inputs / ("grids.json" if name == "classifynoise" else "noise.json")
    emptied = dict.fromkeys(document, 0) | {"format": document["format"], "version": 1}
    for data in (
        b"",
        whole[: len(whole) // 2],
        bytes(len(whole)),
        b"[" * 100_000,
        (inputs / "K.tif").read_bytes(),
        other.read_bytes(),
        json.dumps(document | {"version": 99}).encode(),
        json.dumps(emptied).encode(),
    ):
        path.write_bytes(data)
        with pytest.raises(QgsProcessingException, match=r'^"broken\.json" (is|has) '):
            processing.run(algorithm(name), given | {"MODEL": str(path)})


FITS = {
    "kmeans": lambda layers, shapes, **to: lithocluster.kmeans(layers, clusters=0, **to),
    "iwkmeans": lambda layers, shapes, **to: lithocluster.iwkmeans(layers, clusters=3, **to),
    "gmm": lambda layers, shapes, **to: lithocluster.gmm(layers, clusters=3, spatial=1, **to),
    "som": lambda layers, shapes, **to: lithocluster.som(layers, columns=3, rows=2, **to),
    "lvq": lambda layers, shapes, **to: lithocluster.lvq(layers, shapes, class_field="rock", **to),
}


@pytest.mark.parametrize("method", FITS)
def test_a_model_that_loads_also_applies(method, inputs, tmp_path):
    layers, path = [inputs / f"{name}.tif" for name in LAYERS], tmp_path / "model.json"
    FITS[method](layers, inputs / "samples.geojson", model=path)
    whole = path.read_bytes()
    survives(damaged(whole, 100), path, read_model)

    def apply(path):
        lithocluster.apply(layers, path, output=tmp_path / "map.tif")

    assert survives(altered(json.loads(whole), 100 * EFFORT), path, apply)


def test_a_profile_model_that_loads_also_applies(inputs, tmp_path):
    whole, path = (inputs / "casts.json").read_bytes(), tmp_path / "model.json"
    survives(damaged(whole, 100), path, read_profile_model)

    def apply(path):
        roles = {"date": "date", "station": "stn", "depth": "depth"}
        lithocluster.applyprofiles(inputs / "casts.csv", path, output=tmp_path / "a.csv", **roles)

    assert survives(altered(json.loads(whole), 150 * EFFORT), path, apply)


def test_a_fingerprint_that_loads_also_applies(inputs, tmp_path):
    def apply(path):
        read_fingerprint(path)
        lithocluster.classifynoise(inputs / "new", path, output=tmp_path / "windows.csv")

    document = json.loads((inputs / "noise.json").read_bytes())
    assert survives(altered(document, 80 * EFFORT), tmp_path / "model.json", apply)


@pytest.mark.parametrize("ending", [".aux.xml", ".model.json"])
def test_a_results_sidecars(ending, inputs, tmp_path):
    for file in [*inputs.glob("classes.*"), *(inputs / f"{name}.tif" for name in LAYERS)]:
        shutil.copy(file, tmp_path)
    raster, path = tmp_path / "classes.tif", tmp_path / f"classes.tif{ending}"
    whole = path.read_bytes()
    cases = altered(json.loads(whole), 200 * EFFORT) if "json" in ending else damaged(whole, 300)
    assert survives(cases, path, lambda _: open_result(raster, load_driver("gdal")))


def test_tables_of_samples(tmp_path):
    def read(path):
        for name, column in read_records(path, Feedback()).columns.items():
            with suppress(LithoClusterError):
                numbers(name, column, Feedback())
            with suppress(LithoClusterError):
                dates(name, column)

    rows = [f'S{n} ; 2020-03-1{n} ; 1{n}/04/2021 ; <0,{n} ; "1 {n}00" ; {n}e2' for n in range(9)]
    text = "\n".join(["id ; day ; date ; Au ; Cu ; Zn", *rows])
    assert survives(damaged(text.encode(), 400), tmp_path / "samples.csv", read)


def test_tables_of_rock_properties(tmp_path):
    text = "Unit , K , Th min , Th max , U\nGranite , 2 - 4 , 10 , 30 , > 3\n"
    text += "Basalt , 1 ± 0.5 , 0 , 4 , < 1"

    def read(path):
        read_rock_units(read_rows(path), LAYERS)

    assert survives(damaged(text.encode(), 600), tmp_path / "units.csv", read)


def test_lists_of_groups(tmp_path):
    def read(path):
        read_groups(path.read_text("latin-1"), 9)

    assert survives(damaged(b"Granite: 1 , 2 - 4\nBasalt: 5 6\n7 - 9", 600), tmp_path / "a", read)


def test_waveforms_as_text(tmp_path):
    def read(path):
        read_plain(path, WaveformReading(), Feedback())

    text = "Start 2020-01-02T03:04:05.5+01:00\nSampling rate: 100 Hz\n" + "12\n-3.5\n" * 40
    assert survives(damaged(text.encode(), 600), tmp_path / "record.txt", read)


@pytest.mark.parametrize("kind", FORMATS[:3])
def test_netcdf(kind, tmp_path):
    path = write_netcdf(tmp_path / "a.nc", format=kind, z={"positive": "down"})
    driver = load_driver("gdal")

    def read(path):
        with driver.session():
            netcdf.read(path, VoxelSettings(), driver, Feedback())

    assert survives(damaged(path.read_bytes(), 150), path, read)
