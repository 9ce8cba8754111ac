"""Input past a limit is refused by a process that has little memory and little processor time."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio
from qgis.core import QgsProcessingException
from segyio import TraceField

import lithocluster
from lithocluster.core import limits
from lithocluster.core.errors import InputError
from lithocluster.core.limits import MAX_LVQ_CLASSES
from lithocluster.tests.support.every_tool import algorithm, parameters, temporary_outputs
from lithocluster.tests.support.models3d import write_mesh
from lithocluster.tests.support.seismic_lines import write_segy

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

MANUAL = (Path(__file__).resolve().parents[2] / "docs/reference/limits.md").read_text(
    encoding="utf-8"
)
STATED = {
    what: int(number.replace(",", ""))
    for what, number in re.findall(r"\| ([^|]+) \| ([\d,]+) \|$", MANUAL, re.MULTILINE)
}
CAPS = "ulimit -d 600000 -t 15 && OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 exec"


def capped(folder, *command):
    """What a failing command says. It must leave no file behind."""
    before = set(folder.iterdir())
    done = subprocess.run(
        ["bash", "-c", f'{CAPS} "$@"', "bash", *command],
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode in (1, 2), done.stderr
    assert "Traceback" not in done.stderr
    assert set(folder.iterdir()) == before
    return done.stderr


def refusal(folder, arguments, output="out.tif"):
    return capped(folder, "lithocluster", *arguments.split(), "--threads", "2", "--output", output)


def names(text, number):
    return bool(re.search(rf"\b{number}\b", text.replace(",", "")))


def blank_raster(folder, width=10, height=10, bands=1):
    band = '<VRTRasterBand dataType="Float32"/>'
    (folder / "a.vrt").write_text(
        f'<VRTDataset rasterXSize="{width}" rasterYSize="{height}">'
        f"<GeoTransform>0, 1, 0, 0, 0, -1</GeoTransform>{band * bands}</VRTDataset>"
    )


def test_the_manual_states_the_limits_in_force():
    from lithocluster.core.formats import geosoft
    from lithocluster.core.interpret import shapes, tracing
    from lithocluster.core.interpret.sheet import MAX_CREDIT, MAX_TITLE
    from lithocluster.core.methods import sweep
    from lithocluster.core.model import characters, storage
    from lithocluster.core.profiles import casts
    from lithocluster.core.seismic.attributes import sheet
    from lithocluster.core.seismic.noise import files, training_set
    from lithocluster.core.validity import agreement

    assert list(STATED.values()) == [
        *(limits.MAX_LAYERS, limits.MAX_CLUSTERS, sweep._LIMIT, limits.MAX_SOM_SIDE),
        *(storage.MAX_CLASSES, limits.MAX_SAMPLE, limits.MAX_MODEL_BYTES / 2**20),
        *(limits.MAX_CELLS, limits.MAX_DERIVED_CELLS, geosoft.MAX_SIDE),
        *(limits.MAX_VOXELS, limits.MAX_LEVELS),
        *(limits.MAX_OCTREE_CELLS, limits.MAX_OCTREE_SIDE, limits.MAX_SURFACE_FACES),
        *(tracing.MAX_TRACED_CELLS, shapes.MAX_POLYGONS, MAX_TITLE, MAX_CREDIT),
        agreement.MAX_UNITS,
        *(MAX_LVQ_CLASSES, characters.MAX_RASTER_CLASSES),
        *(casts.MAX_CAMPAIGNS, casts.MAX_VALUES, sheet.MAX_COLUMNS, sheet.MAX_ROWS),
        *(training_set.MAX_NOISE_CLASSES, training_set.MAX_SOURCES, files.MOST_UNPACKED / 10**6),
    ]


@pytest.mark.parametrize(
    ("what", "arguments"),
    [
        ("Classes", "kmeans a.vrt --clusters {}"),
        ("SOM nodes along a side", "som a.vrt --rows 2 --columns {}"),
        ("Cells in the sample", "kmeans a.vrt --sample-size {}"),
    ],
)
def test_settings(tmp_path, what, arguments):
    blank_raster(tmp_path, 200_000, 200_000)
    assert names(refusal(tmp_path, arguments.format(STATED[what] + 1)), STATED[what])


@pytest.mark.parametrize(
    ("what", "size"),
    [
        ("Bands, fields or properties", (100_000, 100_000, 501)),
        ("Cells in the result", (250_000, 200_001)),
        ("Cells in the result", (2**31 - 1, 2**31 - 1)),
    ],
)
def test_rasters(tmp_path, what, size):
    blank_raster(tmp_path, *size)
    assert names(refusal(tmp_path, "kmeans a.vrt"), STATED[what])


def test_a_model_file(tmp_path):
    blank_raster(tmp_path)
    megabytes = STATED["Model file, in MB"]
    with (tmp_path / "model.json").open("wb") as file:
        file.truncate(megabytes * 2**20 + 1)
    assert names(refusal(tmp_path, "apply a.vrt --model model.json"), megabytes)


@pytest.mark.parametrize(
    ("what", "sides"), [("Cells", (1000, 1000, 501)), ("Levels", (2, 2, 5001))]
)
def test_3d_grids(tmp_path, what, sides):
    write_mesh(tmp_path / "a.msh", *([10] * side for side in sides))
    (tmp_path / "a.den").write_text("1\n" * 100)
    assert names(refusal(tmp_path, "kmeans3d a.den --mesh a.msh"), STATED[what])


def test_a_3d_grid_within_the_limits_that_does_not_fit_in_memory(tmp_path):
    import netCDF4

    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        for name, size in {"depth": 400, "y": 1000, "x": 1000}.items():
            file.createDimension(name, size)
            file.createVariable(name, "f8", (name,))[:] = 10 * np.arange(size)
            file[name].units = "m"
        values = file.createVariable("density", "f4", ("depth", "y", "x"), chunksizes=(1, 500, 500))
        values[0] = 1
    assert "not enough memory" in refusal(tmp_path, "kmeans3d a.nc")


def test_more_memory_than_the_machine_has_is_refused_before_it_is_asked_for():
    limits.require_memory("a small model", 10**6)
    with pytest.raises(InputError, match=r"for a huge model: 1000000\.0 GB is needed"):
        limits.require_memory("a huge model", 10**15)


@pytest.mark.parametrize("tool", ["kmeans", "apply"])
def test_arrays_that_cannot_be_kept_are_refused_before_any_cell_is_read(
    tmp_path, monkeypatch, tool
):
    model = lithocluster.kmeans({"a": np.arange(400.0).reshape(20, 20)}, clusters=2).model
    monkeypatch.setattr(limits, "_free_memory", lambda: 10**9)
    # Reading would find the raster empty, and say that instead.
    blank_raster(tmp_path, 200_000, 200_000)
    options = {"model": model} if tool == "apply" else {"clusters": 2}
    with pytest.raises(InputError, match=r"memory for the results: 240\.0 GB"):
        getattr(lithocluster, tool)(tmp_path / "a.vrt", **options)


def test_a_mixtures_kept_probabilities_count_too(monkeypatch):
    layers = dict(zip("ab", np.random.default_rng(0).normal(size=(2, 40, 50)), strict=True))
    monkeypatch.setattr(limits, "_free_memory", lambda: 2000 * 20)
    assert lithocluster.kmeans(layers, clusters=5).classes.shape == (40, 50)
    with pytest.raises(InputError, match="memory for the results"):
        lithocluster.gmm(layers, clusters=5)


def test_fields_of_a_table(tmp_path):
    most = STATED["Bands, fields or properties"]
    fields = [f"f{number}" for number in range(most + 1)]
    rows = np.random.default_rng(0).random((20, len(fields)))
    np.savetxt(tmp_path / "a.csv", rows, "%.3f", ",", header=",".join(fields), comments="")
    said = refusal(tmp_path, f"kmeanstable a.csv --fields {','.join(fields)}", "out.csv")
    assert names(said, most)


def test_campaigns(tmp_path):
    rows = [f"c{number},{number % 7},{number % 11}" for number in range(STATED["Campaigns"] + 1)]
    (tmp_path / "a.csv").write_text("\n".join(["cruise,depth,salt", *rows]))
    arguments = "profiles a.csv --campaign cruise --depth depth --fields salt"
    assert names(refusal(tmp_path, arguments, "out.csv"), STATED["Campaigns"])


def test_a_seismic_section(tmp_path):
    values = np.random.default_rng(0).normal(size=(6000, 20))
    delays = {TraceField.DelayRecordingTime: np.linspace(-32_500, 32_500, 20)}
    write_segy(tmp_path / "a.sgy", values, delays)
    assert names(refusal(tmp_path, "attributes a.sgy"), STATED["Samples in a trace"])


def test_cells_to_be_traced(tmp_path):
    blank_raster(tmp_path, 100_000, 100_000)
    (tmp_path / "out").mkdir()
    command = "qgis_process run lithocluster:polygons -- INPUT=a.vrt OUTPUT=out/a.gpkg"
    assert names(capped(tmp_path, *command.split()), STATED["Cells traced"])


def test_cells_to_be_derived(tmp_path):
    blank_raster(tmp_path, 25_000, 20_001)
    assert names(refusal(tmp_path, "derive a.vrt --filters vd"), STATED["Cells in a derived grid"])


def test_cells_to_be_exported(tmp_path, inputs):
    with rasterio.open(inputs / "classes.tif") as small:
        profile = small.profile | {"width": 100_000, "height": 100_000, "sparse_ok": True}
    tiles = {"tiled": True, "blockxsize": 2048, "blockysize": 2048}
    rasterio.open(tmp_path / "classes.tif", "w", **profile | tiles).close()
    shutil.copy(inputs / "classes.tif.model.json", tmp_path)
    said = capped(tmp_path, "lithocluster", "export", "classes.tif", "--output", "out.gpkg")
    assert names(said, STATED["Cells traced"])


# Each limit, by the module that enforces it, with the tools whose small inputs have over 2
_ENFORCED = {
    "interpret.tracing.MAX_TRACED_CELLS": "polygons anomalies export mapsheet",
    "interpret.shapes.MAX_POLYGONS": "polygons export mapsheet",
    "features.labels.MAX_LVQ_CLASSES": "classify classify3d classifytable lvq lvqtable",
    "validity.agreement.MAX_UNITS": "compare report",
    "mesh.MAX_VOXELS": "classify3d",
    "mesh.MAX_LEVELS": "classify3d",
}


@pytest.mark.parametrize(
    ("limit", "name"),
    [(limit, name) for limit, tools in _ENFORCED.items() for name in tools.split()],
)
def test_each_tool_keeps_to_a_lowered_limit(limit, name, inputs, processing, monkeypatch):
    monkeypatch.setattr(f"lithocluster.core.{limit}", 2)
    with pytest.raises(QgsProcessingException, match=r"(at most|limits?\b.*) 2\b"):
        processing.run(algorithm(name), parameters(name, inputs) | temporary_outputs(name))
