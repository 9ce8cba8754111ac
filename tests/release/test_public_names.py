"""The names that the manual of release 1.0.0 shows. Users' scripts and models rely on them."""

import inspect
import re
from operator import attrgetter

import numpy as np
import pytest

import lithocluster
from lithocluster import cli

RASTER = "INPUT CELL_SIZE SMOOTH PARTIAL REFERENCE EXTENT MASK NAMES"
VOLUME = """INPUT MESH CRS DEM DEM_UNIT REMOVE_DEPTH_TREND MIN_DEPTH MAX_DEPTH RESOLVED_FROM NAMES
    KEEP_PADDING PARTIAL SENSITIVITY EXTENT VERTICAL UNIT COORDINATES LEVELS"""
TABLE = "INPUT FIELDS RATIOS PRESET MIN_VALUES"
FIT = "TRANSFORMS KEEP_SPIKES SEED SAMPLE_SIZE"
MAP = "OUTPUT MODEL SUMMARY REPORT"
PARTITION = f"{FIT} {MAP} CLUSTERS REPLICATES METRIC MIN_OPACITY SOLID_FROM"
# verb: its parameters for any data, and those for grids alone
METHODS = {
    "kmeans": (f"{PARTITION} SCALING MINI_BATCH", "SPATIAL SILHOUETTE DISTANCE"),
    "iwkmeans": (f"{PARTITION} VARIANT", "SPATIAL SILHOUETTE DISTANCE"),
    "gmm": (f"{PARTITION} SCALING COVARIANCE", "SPATIAL SILHOUETTE DISTANCE PROBABILITIES ENTROPY"),
    "som": (f"{FIT} {MAP} COLUMNS ROWS SCALING TRAINER EPOCHS", "DISTANCE"),
    "apply": (f"{MAP} BY_ORDER", "SILHOUETTE DISTANCE PROBABILITIES ENTROPY"),
}
SWEEP = f"{FIT} METHOD MIN_CLUSTERS MAX_CLUSTERS SUMMARY REPORT"
LVQ = f"{FIT} {MAP} TRAINING CLASS_FIELD VARIANT PROTOTYPES EPOCHS SCALING FOLDS ACCEPTANCE"
REVISE = f"{RASTER} {MAP} BY_ORDER CLUSTERS OUTPUT_MODEL SILHOUETTE DISTANCE RGB"
CASTS = f"INPUT {MAP} DATE CAMPAIGN STATION DEPTH DEPTH_TO MIN_COVERAGE DATE_ORDER CENTROIDS"
NOISE = "FOLDER FILES CHANNELS TEXT_RATE TEXT_START MODEL REPORT"
# The tools that are also verbs of the command and of the API
VERBS = {
    **{verb: f"{RASTER} {both} {grids} RGB" for verb, (both, grids) in METHODS.items()},
    **{f"{v}3d": f"{VOLUME} {both} {grids} NATIVE VTK" for v, (both, grids) in METHODS.items()},
    **{f"{verb}table": f"{TABLE} {both}" for verb, (both, _) in METHODS.items()},
    "choosek": f"{RASTER} {SWEEP}",
    "choosek3d": f"{VOLUME} {SWEEP}",
    "choosektable": f"{TABLE} {SWEEP}",
    "lvq": f"{RASTER} {LVQ} DISTANCE CONFIDENCE CHARACTERS RGB",
    "lvqtable": f"{TABLE} {LVQ}",
    "prepare": f"{RASTER} {FIT} SCALING OUTPUT",
    "derive": f"{RASTER} FILTERS INCLINATION DECLINATION OUTPUT",
    "group": f"{REVISE} GROUPS SOLID",
    "subdivide": f"{REVISE} CLASS SEED",
    "slice3d": "INPUT DEM DEM_UNIT MEASURE AT OUTPUT",
    "section3d": "INPUT DEM DEM_UNIT LINE EXAGGERATION OUTPUT AXES",
    "body3d": "INPUT DEM DEM_UNIT CLASSES TOP BASE THICKNESS",
    "profiles": f"{CASTS} FIELDS CLUSTERS BIN_SIZE SKIP_TOP LOG_SKEWED REPLICATES SEED",
    "applyprofiles": CASTS,
    "attributes": """INPUT LAYERS GATE STEP_OUT GREY_LEVELS SIGNED_DIP DOMAIN VELOCITY CRS OUTPUT
        TRACE_SPACING SAMPLE_INTERVAL EXAGGERATION AXES TRACE""",
    "trainnoise": f"{NOISE} CLASS_BY MAX_WINDOWS LABELS EVENTS NETWORK FOLDS_BY HIGHEST_FREQUENCY",
    "classifynoise": f"{NOISE} STATIONS OUTPUT",
}
TOOLS = VERBS | {
    "similar": f"{RASTER} {FIT} TARGETS SCALING OUTPUT DISTANCE",
    "compare": "INPUT KNOWN CLASS_FIELD KNOWN_RASTER ELEVATION_FIELD DEPTH_FIELD TABLE OUTPUT",
    "nameclasses": "INPUT UNITS TABLE OUTPUT",
    "polygons": "INPUT MIN_AREA SILHOUETTE OUTPUT CONTACTS",
    "anomalies": "INPUT TOP_PERCENT MIN_CELLS MAX_COUNT SCORE OUTPUT",
    "importgeosoft": "INPUT CRS OUTPUT",
    "install": "SEGYIO OBSPY TORCH WHEELS",
}
TOOL_RESULTS = {
    "choosek": "CLUSTERS CLEAR",
    "iwkmeans": "WEIGHTS",
    "lvq": "ACCURACY",
    "compare": "ACCURACY AMI ARI",
    "section3d": "LENGTH",
    "body3d": "VOLUME",
    "trainnoise": "ACCURACY",
    "classifynoise": "WINDOWS NOVEL",
}
NOT_FLAGS = {"INPUT", "FOLDER", "FILES", "LAYERS", "MASK", "AXES", "TRACE"}
OTHER_FLAGS = {"CLASS": "--class-number", "LINE": "--through"}
# function: its first arguments
FUNCTIONS = {
    "lvq": "layers training class_field",
    "attributes": "lines output",
    "profiles": "table fields",
    "applyprofiles": "table model",
    "trainnoise": "records labels events",
    "classifynoise": "records model stations",
    "find_patches": "classes cell_areas",
    "find_contacts": "patches",
    "find_anomalies": "distance search cell_areas",
    **dict.fromkeys(["similar", "compare_labels", "read_rock_units", "rank_units"], ""),
}


@pytest.mark.parametrize("name", TOOLS)
def test_a_tool_has_its_parameters_and_results(name, qgis):
    tool = qgis.processingRegistry().algorithmById(f"lithocluster:{name}")
    assert set(TOOLS[name].split()) <= {item.name() for item in tool.parameterDefinitions()}
    results = {item.name() for item in tool.outputDefinitions()}
    assert set(TOOL_RESULTS.get(name, "").split()) <= results


@pytest.mark.parametrize("verb", VERBS)
def test_a_command_has_its_flags(verb, capsys):
    names = {*VERBS[verb].split(), "QUIET"} - NOT_FLAGS
    names |= {"THREADS"} if verb in METHODS else set()
    names |= {"SCHEDULER"} if verb in (*METHODS, "lvq", "group", "subdivide") else set()
    names |= {"TRAINING_CRS"} if verb == "lvq" else set()
    flags = {OTHER_FLAGS.get(name, "--" + name.lower().replace("_", "-")) for name in names}
    with pytest.raises(SystemExit, match="0"):
        cli.run([verb, "--help"])
    assert flags <= set(re.findall(r"--[\w-]+", capsys.readouterr().out))


@pytest.mark.parametrize("name", VERBS | FUNCTIONS)
def test_a_function_has_its_arguments(name):
    expected = FUNCTIONS.get(name, "").split()
    arguments = list(inspect.signature(getattr(lithocluster, name)).parameters)
    assert arguments[: len(expected)] == expected


def assert_has(result, names):
    for name in names.split():
        assert attrgetter(name)(result) is not None, name


def test_results_of_clustering_have_their_attributes(inputs):
    grids = [inputs / f"{name}.tif" for name in ("K", "Th", "U")]
    notes = []
    feedback = lithocluster.Feedback(note=notes.append)
    result = lithocluster.kmeans(grids, clusters=3, feedback=feedback, driver="gdal", mask=None)
    assert_has(result, "model summary classes opacity silhouette distance")
    assert len(result.legend.labels()) == 3
    assert notes
    assert_has(lithocluster.choosek(grids, max_clusters=4), "clusters clear reason candidates")
    volume = lithocluster.kmeans3d(inputs / "density.den", mesh=inputs / "mesh.msh", clusters=2)
    assert_has(volume, "classes mesh")
    table = {"Zr": [62, 70, 66, 74, 231, 250, 244, 262], "rock": ["MORB"] * 4 + ["OIB"] * 4}
    assert_has(lithocluster.kmeanstable(table, fields=["Zr"], clusters=2), "silhouette used")
    model = lithocluster.lvqtable(table, class_field="rock").model
    assert [item.character for item in model.classes] == ["MORB", "OIB"]
    assert model.diagnostics["validation"]["accuracy"] == 1
    with pytest.raises(lithocluster.LithoClusterError):
        lithocluster.kmeans(grids, clusters=-1)


def test_other_results_have_their_attributes(inputs):
    roles = {"date": "date", "station": "stn", "depth": "depth"}
    states = lithocluster.applyprofiles(inputs / "casts.csv", inputs / "casts.json", **roles)
    assert_has(states, "output summary centroids model")
    assert_has(lithocluster.classifynoise(inputs / "new", inputs / "noise.json"), "table")
    classes = np.array([[1, 1, 2], [1, 1, 2]])
    patches = lithocluster.find_patches(classes, cell_areas=2.0)
    assert patches.numbers.tolist() == classes.tolist()
    assert patches.areas().tolist() == [8, 4]
    assert patches.means(values=classes * 1.5).tolist() == [1.5, 3]
    assert patches.classes(classes=classes).tolist() == [1, 2]
    assert [contact[:2] for contact in lithocluster.find_contacts(patches)] == [(1, 2)]
    search = lithocluster.AnomalySearch(top_percent=10, min_cells=1)
    anomalies = lithocluster.find_anomalies(np.arange(100.0).reshape(10, 10), search)
    assert_has(anomalies, "ranks threshold")
