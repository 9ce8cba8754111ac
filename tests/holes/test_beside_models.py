"""Holes in QGIS and in the command: desurveyed, then set beside a 3D model."""

import numpy as np
import pandas as pd
import pytest
from qgis.core import QgsFeature, QgsGeometry, QgsPointXY, QgsProcessingException, QgsVectorLayer

import lithocluster
from lithocluster import cli
from lithocluster.core.formats.vector import read_vector
from lithocluster.core.interpret.hole_traces import unit_colours
from lithocluster.tests.support.holes import bent_line, count_beds, in_uneven_model, wells
from lithocluster.tests.support.level_models import NORTH, UTM, WEST, numbered, uneven, written

# The cells of `numbered` that hold the middles: "down" in its column, and "slant" at 10, 25, 50
# and 90 m from the west
CELLS = [1, 13, 25, 37, 9, 22, 35, 48]
ALONG_SLANT = [(WEST, NORTH - 50), (WEST + 100, NORTH - 50)]


def saved(table, path):
    table.to_csv(path, index=False)
    return str(path)


@pytest.fixture
def tables(tmp_path):
    pairs = zip(("COLLARS", "SURVEYS", "INTERVALS"), in_uneven_model(), strict=True)
    return {name: saved(table, tmp_path / f"{name.lower()}.csv") for name, table in pairs}


@pytest.fixture
def model(tmp_path):
    return written(tmp_path / "model.tif", uneven(), numbered()).source


@pytest.fixture
def run(processing):
    def run(tool, **parameters):
        return processing.run(f"lithocluster:{tool}", {"OUTPUT": "TEMPORARY_OUTPUT"} | parameters)

    return run


@pytest.fixture
def placed(run, tables):
    return run("desurvey", CRS=UTM, **tables)["OUTPUT"]


def values(layer, field):
    return [feature[field] for feature in layer.getFeatures()]


def test_desurvey_gives_points_with_a_z_in_the_collars_crs(placed):
    last = list(placed.getFeatures())[-1].geometry().constGet()
    assert (last.x(), last.y(), last.z()) == pytest.approx((WEST + 90, NORTH - 50, 15), abs=1e-3)
    assert placed.crs().authid() == UTM
    assert values(placed, "rock")[-1] == "granite"


def test_collars_in_a_crs_of_feet_take_depths_in_metres(run, tables):
    layer = run("desurvey", CRS="EPSG:2227", DEPTH_UNIT=1, **tables)["OUTPUT"]
    assert values(layer, "z")[0] == pytest.approx(100 - 5 * 3937 / 1200, abs=1e-3)


def test_collars_in_degrees_are_refused(run, tables):
    with pytest.raises(QgsProcessingException, match="Reproject"):
        run("desurvey", CRS="EPSG:4326", **tables)


def test_each_interval_gets_the_class_of_its_cell(run, placed, model):
    flagged = run("backflag", RESULT=model, INTERVALS=placed)["OUTPUT"]
    assert values(flagged, "model_class") == CELLS
    assert values(flagged, "model_name")[0] == "rock <1>"


def test_the_command_desurveys_flags_and_compares(tables, model, tmp_path):
    placed, flagged, matrix = (str(tmp_path / f"{name}.csv") for name in "abc")
    others = ["--surveys", tables["SURVEYS"], "--intervals", tables["INTERVALS"]]
    assert cli.run(["desurvey", tables["COLLARS"], *others, "--output", placed]) == 0
    assert cli.run(["backflag", model, "--intervals", placed, "--output", flagged]) == 0
    assert pd.read_csv(flagged)["model_class"].tolist() == CELLS
    known = ["--known", placed, "--class-field", "rock"]
    assert cli.run(["compare", model, *known, "--table", matrix]) == 0
    assert pd.read_csv(matrix).query("`n granite` > 0")["class"].tolist() == [37, 48]


@pytest.mark.parametrize("as_table", [False, True])
def test_desurveyed_holes_are_compared_with_a_model(run, placed, model, tmp_path, as_table):
    if as_table:
        placed = saved(lithocluster.desurvey(*in_uneven_model()).to_frame(), tmp_path / "a.csv")
    matrix = tmp_path / "matrix.csv"
    run("compare", RESULT=model, KNOWN=placed, CLASS_FIELD="rock", TABLE=str(matrix))
    assert pd.read_csv(matrix).query("`n shale` > 0")["class"].tolist() == [25, 35]


def test_a_section_has_the_holes_that_are_near_it(run, placed, model, tmp_path):
    line = QgsVectorLayer(f"LineString?crs={UTM}", "line", "memory")
    line.dataProvider().addFeature(_line_feature(ALONG_SLANT))
    options = {"HOLES": placed, "CLASS_FIELD": "rock", "TRACES": "TEMPORARY_OUTPUT"}
    traces = run("section3d", RESULT=model, LINE=line, EXAGGERATION=2, **options)["TRACES"]
    assert values(traces, "unit") == ["sand", "shale", "granite"]
    assert values(traces, "label") == ["slant", "", ""]
    shale = [(at.x(), at.y()) for at in list(traces.getFeatures())[1].geometry().vertices()]
    np.testing.assert_allclose(shale, [(35, 2 * 70), (65, 2 * 40)], atol=0.01)


def test_a_hole_has_a_class_s_colour_only_where_it_logs_that_class():
    logs = wells()
    result = lithocluster.kmeanstable(logs, fields=["gamma", "sonic"], clusters=3)
    classes = result.model.classes
    colours = unit_colours(["ore", "", classes[1].character.upper(), "waste", "ore"], classes)
    assert colours.pop(classes[1].character.upper()) == classes[1].colour
    assert list(colours) == ["ore", "waste"]
    assert len({*colours.values(), *(item.colour for item in classes)}) == 5


def _line_feature(points):
    feature = QgsFeature()
    feature.setGeometry(QgsGeometry.fromPolylineXY([QgsPointXY(*point) for point in points]))
    return feature


def test_a_wider_corridor_takes_in_more_holes(model, tmp_path):
    holes = lithocluster.desurvey(*in_uneven_model()).to_frame()
    section = lithocluster.section3d(
        model, ALONG_SLANT, tmp_path / "section.tif", holes=holes, hole_distance=45
    )
    assert section.traces.values("hole") == ["down", "slant"]
    assert section.traces.values("offset") == pytest.approx([40, 0], abs=0.5)


def test_desurveyed_holes_train_a_3d_classification(tmp_path):
    rocks = np.repeat(["cover", "basement"], 10)
    density = np.where(rocks == "cover", 2.0, 2.8)[:, None, None]
    density = density + np.random.default_rng(0).normal(0, 0.05, (20, 12, 12))
    z, y, x = np.indices(density.shape).reshape(3, -1) * 10.0 + 5
    cells = pd.DataFrame({"x": x, "y": y, "z": -z, "density": density.ravel()})
    tops = {"hole": list("ABCD"), "x": [25, 95, 25, 95], "y": [25, 25, 95, 95], "z": [0] * 4}
    depths = np.tile(np.arange(20) * 10, 4)
    logs = {"hole": np.repeat(list("ABCD"), 20), "from": depths, "to": depths + 10}
    training = lithocluster.desurvey(tops, None, logs | {"rock": np.tile(rocks, 4)}).to_frame()
    result = lithocluster.classify3d(saved(cells, tmp_path / "m.csv"), training, class_field="rock")
    names = np.array(["", *(unit.character for unit in result.model.classes)])
    assert (names[result.classes] == rocks[:, None, None]).mean() > 0.99


def test_soundings_become_points_that_cluster(run, tmp_path):
    layers = run("soundings", INPUT=saved(bent_line(), tmp_path / "aem.csv"), CRS=UTM)["OUTPUT"]
    assert [f.geometry().constGet().z() for f in layers.getFeatures()] == [195, 180, 160] * 5
    assert (
        values(run("kmeanstable", INPUT=layers, CLUSTERS=3)["OUTPUT"], "cluster") == [1, 2, 3] * 5
    )


def test_named_holes_give_beds_and_go_with_the_result(run, tmp_path):
    logs, output = wells(), tmp_path / "classes.gpkg"
    table = saved(logs.rename(columns={"well": "poco"}), tmp_path / "logs.csv")
    options = {"FIELDS": ["gamma", "sonic"], "HOLE_FIELD": "poco", "CLUSTERS": 3}
    run("kmeanstable", INPUT=table, OUTPUT=str(output), **options)
    classes = values(QgsVectorLayer(str(output)), "cluster")
    assert count_beds(logs, classes) < 2 * count_beds(logs, logs["rock"])
    assert values(run("applytable", RESULT=str(output))["OUTPUT"], "cluster") == classes
    assert (
        values(run("kmeanstable", RESULT=str(output), CLUSTERS=3)["OUTPUT"], "cluster") == classes
    )


@pytest.mark.filterwarnings("error::UserWarning")
def test_traces_are_written_with_no_crs_and_no_warning_of_that(model, tmp_path):
    holes, path = lithocluster.desurvey(*in_uneven_model()).to_frame(), tmp_path / "traces.gpkg"
    lithocluster.section3d(model, ALONG_SLANT, tmp_path / "section.tif", holes=holes, traces=path)
    written = read_vector(path)
    assert not written.crs
    assert [line["properties"]["hole"] for line in written.shapes] == ["slant"]
