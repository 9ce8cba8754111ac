"""Small inputs, and a working set of parameters for every tool but `install`.

    @pytest.mark.parametrize("name", TOOLS)
    def test_it(name, inputs, processing):
        processing.run(algorithm(name), parameters(name, inputs) | temporary_outputs(name))

`inputs` is a fixture in conftest.py. Every value is a plain string, number
or list, so that it can also go into a model or a batch table.
"""

import json

import numpy as np
import rasterio
from qgis.core import (
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
)
from qgis.PyQt.QtCore import QEventLoop

import lithocluster
from lithocluster.tests.support import surveys
from lithocluster.tests.support.casts import casts, save
from lithocluster.tests.support.geosoft_grids import RAMP, grd
from lithocluster.tests.support.models3d import bodies, logged_holes, write_mesh, write_model
from lithocluster.tests.support.seismic_lines import layers, write_segy
from lithocluster.tests.support.waveforms import write_volcanoes

ROCKS = np.array(["Granite", "Basalt", "Shale"])

# "@name" stands for that file in the folder of inputs.
_GRIDS = {"INPUT": ["@K.tif", "@Th.tif", "@U.tif"]}
_VOLUME = {"INPUT": ["@density.den", "@resistivity.res"], "MESH": "@mesh.msh", "CRS": surveys.CRS}
_TABLE = {"INPUT": "@samples.geojson", "FIELDS": ["K", "Th", "U"]}
_CASTS = {"INPUT": "@casts.csv", "DATE": "date", "STATION": "stn", "DEPTH": "depth"}
_VERBS = {
    "kmeans": {"CLUSTERS": 3},
    "iwkmeans": {"CLUSTERS": 3},
    "gmm": {"CLUSTERS": 3},
    "som": {"COLUMNS": 3, "ROWS": 2},
    "choosek": {"MAX_CLUSTERS": 4},
}
TOOLS = {
    **{
        verb + ending: data | settings
        for ending, data in (("", _GRIDS), ("3d", _VOLUME), ("table", _TABLE))
        for verb, settings in _VERBS.items()
    },
    "apply": _GRIDS | {"MODEL": "@grids.json"},
    "apply3d": _VOLUME | {"MODEL": "@volume.json"},
    "applytable": _TABLE | {"MODEL": "@grids.json"},
    "prepare": _GRIDS,
    "derive": _GRIDS | {"FILTERS": "Th/K; U: rtp, vd", "INCLINATION": -50, "DECLINATION": 0},
    "importgeosoft": {"INPUT": "@ramp.grd", "CRS": surveys.CRS},
    "classify": _GRIDS | {"TRAINING": "@samples.geojson", "CLASS_FIELD": "rock"},
    "classify3d": _VOLUME | {"TRAINING": "@holes.csv", "CLASS_FIELD": "rock"},
    "classifytable": _TABLE | {"TRAINING": "@samples.geojson", "CLASS_FIELD": "rock"},
    "visits": {"RESULT": "@mapped.tif", "COUNT": 5},
    "lvq": _GRIDS | {"TRAINING": "@samples.geojson", "CLASS_FIELD": "rock"},
    "lvqtable": _TABLE | {"TRAINING": "@samples.geojson", "CLASS_FIELD": "rock"},
    "group": _GRIDS | {"MODEL": "@grids.json", "CLUSTERS": 2},
    "subdivide": _GRIDS | {"MODEL": "@grids.json", "CLASS": 1, "CLUSTERS": 2},
    "grouptable": _TABLE | {"MODEL": "@grids.json", "CLUSTERS": 2},
    "subdividetable": _TABLE | {"MODEL": "@grids.json", "CLASS": 1, "CLUSTERS": 2},
    "similar": _GRIDS | {"TARGETS": "@target.geojson"},
    "compare": {"INPUT": "@classes.tif", "KNOWN": "@samples.geojson", "CLASS_FIELD": "rock"},
    "report": {"RESULT": "@classes.tif", "KNOWN": "@samples.geojson", "CLASS_FIELD": "rock"},
    "nameclasses": {"INPUT": "@classes.tif", "UNITS": "@units.csv"},
    "polygons": {"INPUT": "@classes.tif"},
    "anomalies": {"INPUT": "@distance.tif", "TOP_PERCENT": 5, "MIN_CELLS": 1},
    "mapsheet": {"RESULT": "@classes.tif", "PAPER": 0},
    "export": {"RESULT": "@classes.tif"},
    "slice3d": {"INPUT": "@levels.tif", "MEASURE": 1, "AT": 720},
    "section3d": {"INPUT": "@levels.tif", "LINE": "@line.geojson", "HOLES": "@placed.csv"},
    "body3d": {"INPUT": "@levels.tif", "CLASSES": "1"},
    "desurvey": {"COLLARS": "@collars.csv", "INTERVALS": "@intervals.csv", "CRS": surveys.CRS},
    "soundings": {"INPUT": "@soundings.csv", "CRS": surveys.CRS},
    "backflag": {"RESULT": "@levels.tif", "INTERVALS": "@placed.csv"},
    "profiles": _CASTS | {"FIELDS": ["temp", "sal"], "CLUSTERS": 3, "REPLICATES": 5},
    "applyprofiles": _CASTS | {"MODEL": "@casts.json"},
    "attributes": {"INPUT": ["@line.sgy"], "CRS": "EPSG:32632"},
    "trainnoise": {"FOLDER": "@volcanoes", "FOLDS": 2, "EPOCHS": 5, "MAX_WINDOWS": 100},
    "classifynoise": {"FOLDER": "@new", "MODEL": "@noise.json", "STATIONS": "@stations.csv"},
}

# Only a supervised model gives these, and the saved models are mixtures.
_REFUSED = dict.fromkeys(
    ("apply", "apply3d", "group", "subdivide"), ("CONFIDENCE", "NOVELTY", "CHARACTERS")
)
# The known geology is points.
_REFUSED["compare"] = ("DISAGREEMENT",)


def algorithm(name):
    return QgsApplication.processingRegistry().createAlgorithmById(f"lithocluster:{name}")


def parameters(name, folder):
    """The tool's inputs and settings, without its outputs."""

    def placed(value):
        if isinstance(value, list):
            return list(map(placed, value))
        return str(folder / value[1:]) if str(value).startswith("@") else value

    return {key: placed(value) for key, value in TOOLS[name].items()}


def temporary_outputs(name):
    """Every output that its inputs can give, optional or not."""
    return dict.fromkeys(to_load(algorithm(name), None), "TEMPORARY_OUTPUT")


def to_load(tool, project):
    """Every output of a tool or a model as a dialog gives it: temporary, and to be loaded."""
    return {
        each.name(): "TEMPORARY_OUTPUT"
        if each.type() == "fileDestination"
        else QgsProcessingOutputLayerDefinition("TEMPORARY_OUTPUT", project)
        for each in tool.destinationParameterDefinitions()
        if each.name() not in _REFUSED.get(tool.name(), ())
    }


def run_in_background(tool, given, project):
    """Run a tool or a model as its dialog does, load its layers, and give its results."""
    from processing.gui.Postprocessing import handleAlgorithmResults

    context, feedback = QgsProcessingContext(), QgsProcessingFeedback()
    context.setProject(project)
    valid, why_not = tool.checkParameterValues(given, context)
    assert valid, why_not
    waiting, ended = QEventLoop(), []
    task = QgsProcessingAlgRunnerTask(tool, given, context, feedback)
    task.executed.connect(lambda *outcome: (ended.extend(outcome), waiting.quit()))
    QgsApplication.taskManager().addTask(task)
    waiting.exec()
    assert ended[0], feedback.textLog()
    assert handleAlgorithmResults(tool, context, feedback, given), feedback.textLog()
    return ended[1]


def write_inputs(folder):
    folder.mkdir()
    for write in (_write_survey, _write_volume, _write_records):
        write(folder)
    return folder


def write_shapes(path, kind, rows, crs=surveys.CRS):
    """GeoJSON from (coordinates, attributes) pairs."""
    features = [
        {"type": "Feature", "geometry": {"type": kind, "coordinates": at}, "properties": cells}
        for at, cells in rows
    ]
    named = {"type": "name", "properties": {"name": crs}}
    path.write_text(json.dumps({"type": "FeatureCollection", "crs": named, "features": features}))
    return str(path)


def _write_survey(folder):
    grids, truth = surveys.units(shape=(24, 36))
    outputs = {"output": folder / "classes.tif", "distance": folder / "distance.tif"}
    paths = surveys.write_all(folder, grids)
    lithocluster.gmm(paths, clusters=3, model=folder / "grids.json", **outputs)
    samples = [
        (
            surveys.TRANSFORM @ (column + 0.5, row + 0.5),
            {name: float(grid[row, column]) for name, grid in grids.items()}
            | {"rock": ROCKS[truth[row, column] - 1]},
        )
        for row in range(0, 24, 2)
        for column in range(0, 36, 3)
    ]
    write_shapes(folder / "samples.geojson", "Point", samples)
    write_shapes(folder / "target.geojson", "Point", samples[:2])
    lithocluster.classify(paths, folder / "samples.geojson", "rock", output=folder / "mapped.tif")
    potassium = [grids["K"][truth == unit] for unit in (1, 2, 3)]
    ranges = {"K min": list(map(np.min, potassium)), "K max": list(map(np.max, potassium))}
    save({"Unit": ROCKS} | ranges, folder / "units.csv")
    grd(folder / "ramp.grd", RAMP)


def _write_volume(folder):
    density, resistivity, truth = bodies()
    mesh, models = folder / "mesh.msh", [folder / "density.den", folder / "resistivity.res"]
    write_mesh(mesh, [100] * 16, [100] * 12, [50] * 10)
    write_model(models[0], density)
    write_model(models[1], resistivity)
    outputs = {"output": folder / "levels.tif", "model": folder / "volume.json"}
    result = lithocluster.gmm3d(models, mesh=mesh, crs=surveys.CRS, clusters=3, **outputs)
    save(logged_holes(truth, result.mesh), folder / "holes.csv")
    with rasterio.open(outputs["output"]) as raster:
        ends = [raster.xy(1, 1), raster.xy(raster.height - 2, raster.width - 2)]
    write_shapes(folder / "line.geojson", "LineString", [(ends, {"name": "A"})])
    _write_holes(folder, *np.mean(ends, axis=0))


def _write_holes(folder, x, y):
    collar = {"hole": ["A"], "x": [x], "y": [y], "z": [800], "azimuth": [0], "dip": [-88]}
    logs = {"hole": ["A"] * 3, "from": [0, 100, 200], "to": [100, 200, 300], "rock": ROCKS}
    tables = save(collar, folder / "collars.csv"), None, save(logs, folder / "intervals.csv")
    lithocluster.desurvey(*tables, output=folder / "placed.csv")
    layered = {"rho_1": [10, 12], "rho_2": [200, 300], "thk_1": [5, 6], "topo": [800, 801]}
    save({"line": [1, 1], "x": [x, x + 30], "y": [y, y]} | layered, folder / "soundings.csv")


def _write_records(folder):
    roles = {"date": "date", "station": "stn", "depth": "depth", "fields": ["temp", "sal"]}
    table = save(casts(18)[0], folder / "casts.csv")
    lithocluster.profiles(table, clusters=3, replicates=5, model=folder / "casts.json", **roles)
    write_segy(folder / "line.sgy", layers(10))
    write_volcanoes(folder)
    lithocluster.trainnoise(folder / "volcanoes", model=folder / "noise.json", folds=2, epochs=5)
    places = {"station": ["ONE", "TWO"], "longitude": [15, 16], "latitude": [37, 38]}
    save(places, folder / "stations.csv")
