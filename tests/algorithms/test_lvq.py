"""LVQ's training samples, its tools in QGIS, its verbs and its report."""

import csv
import json
import re
import shutil
from collections import Counter

import numpy as np
import pytest
from qgis.core import QgsProcessingException, QgsProcessingFeedback, QgsVectorLayer
from rasterio.warp import transform_geom

import lithocluster
from lithocluster import LithoClusterError, cli
from lithocluster.api.rasters import raster_dataset
from lithocluster.core.features.recipe import TransformSettings
from lithocluster.core.pipeline.run import Run
from lithocluster.core.rasters.training import labelled_shapes, labels_from_shapes
from lithocluster.core.tables.records import read_records
from lithocluster.core.tables.source import TableSource, labels_from_table
from lithocluster.tests.support.browser import PROGRAM, Browser
from lithocluster.tests.support.surveys import CRS, TRANSFORM, read, real, units, write_all


def feature(label, kind, coordinates):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "properties": {"unit": label}, "geometry": geometry}


def box(label, left, top, right, bottom):
    """Its edges are in cells."""
    ring = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
    return feature(label, "Polygon", [[TRANSFORM @ corner for corner in ring]])


def point(label, column, row):
    return feature(label, "Point", TRANSFORM @ (column + 0.5, row + 0.5))


STRIPES = [box("granite", 5, 5, 25, 55), box("shale", 35, 5, 55, 55), box("tuff", 65, 5, 85, 55)]


def geojson(path, features):
    moved = [f | {"geometry": transform_geom(CRS, "EPSG:4326", f["geometry"])} for f in features]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": moved}))
    return path


@pytest.fixture
def picked(tmp_path, driver, log):
    """Training cells from a grid whose two layers are each cell's column and row."""

    def picked(features):
        row, column = np.indices((300, 300), "float32")
        row[:, 290:] = np.nan
        paths = write_all(tmp_path, {"column": column, "row": row})
        dataset = raster_dataset(paths, {"driver": driver})
        with Run() as run, dataset.open(run) as survey:
            stack = survey.source(TransformSettings())[0]
            return labels_from_shapes(
                labelled_shapes(features, "unit"), stack, dataset.driver, 0, log.feedback
            )

    return picked


def test_the_smaller_of_two_overlapping_polygons_labels_a_cell(picked, log):
    found = picked([box("pipe", 250, 250, 260, 260), box("host", 240, 240, 270, 270)])
    inside = ((found.values >= 250) & (found.values < 260)).all(axis=0)
    assert (found.names, len(found.classes)) == (("host", "pipe"), 900)
    assert (found.classes == inside).all()
    assert np.allclose(found.locations, TRANSFORM @ tuple(found.values.astype(float) + 0.5))
    assert log.mentions("overlap on 100 cells")


def test_a_class_shares_its_cap_among_its_polygons(picked):
    found = picked(
        [
            *(box("a", 0, 0, 280, 100), box("a", 0, 200, 40, 300), box("a", 0, 150, 10, 160)),
            box("b", 100, 150, 110, 160),
        ]
    )
    column, row = found.values[:, found.classes == 0]
    assert np.bincount(np.digitize(row, [150, 200])).tolist() == [950, 100, 950]
    assert column[row < 100].mean() == pytest.approx(139.5, abs=8)


def test_shapes_without_data_or_a_class_are_counted(picked, log):
    lost = [box("a", 400, 0, 410, 10), box("c", 292, 0, 298, 10), box(" ", 50, 50, 60, 60)]
    found = picked([box("a", 0, 0, 10, 10), box("B", 20.1, 0.1, 20.3, 0.3), *lost])
    assert (found.names, np.bincount(found.classes).tolist()) == (("a", "B", "c"), [100, 1])
    assert log.mentions("2 of 5", "outside") and log.mentions("1 of 5", "blank")


def test_folds_go_by_polygon_when_every_class_has_enough(picked):
    found = picked([box("ab"[n % 2], 20 * n, 0, 20 * n + 10, 10) for n in range(10)])
    assert len({*zip(found.groups, found.values[0] // 20, strict=True)}) == 10
    assert len(set(found.groups)) == 10


def test_folds_go_by_block_when_a_class_has_one_polygon(picked):
    found = picked([box("a", 0, 0, 40, 40), box("b", 40, 0, 80, 40)])
    spans = [np.ptp(found.values[:, found.groups == group], axis=1) for group in set(found.groups)]
    assert 30 <= len(spans) <= 45 and np.max(spans) < 11


def test_points_in_one_cell_count_once_and_neighbours_share_a_block(picked):
    sites = [(20 * (n % 8), 40 * (n // 8)) for n in range(40)]
    found = picked([point("ab"[c > 70], c, r) for c, r in sites * 2] + [point("a", 1, 1)])
    assert sorted(map(tuple, found.values.T.tolist())) == sorted([*sites, (1, 1)])
    assert len(set(found.groups[found.values.max(axis=0) <= 1])) == 1


def test_training_rows_are_matched_by_name_and_copies_share_a_group(log):
    table = {
        "NB": [2, 4, 2, 1, None],
        "zr (ppm)": ["10", "40", "10", "5", ""],
        "Rock": ["MORB", "OIB", " morb", "", "OIB"],
    }
    samples = TableSource(("Zr", "Zr/Nb"), np.ones((2, 1)), 1)
    found = labels_from_table(read_records(table, log.feedback), "rock", samples, log.feedback)
    assert found.values.tolist() == [[10, 40, 10], [5, 10, 5]]
    assert found.classes.tolist() == [0, 1, 0]
    assert found.groups[0] == found.groups[2] != found.groups[1]
    assert log.mentions("1 of 5", "blank") and log.mentions("1 training row ", "fewer")


def rocks(count=90):
    """Two measurements that tell three rocks apart, of which every third row has no label."""
    truth = np.arange(count) // 3 % 3
    values = np.array([[10, 20, 30], [5, 9, 2]])[:, truth]
    values = values + np.random.default_rng(0).normal(0, 0.4, values.shape)
    labels = [None if n % 3 == 0 else int(each) + 1 for n, each in enumerate(truth)]
    return {"Zr": values[0], "Nb": values[1], "rock": labels}, truth + 1


def write_csv(path, columns):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return str(path)


@pytest.mark.parametrize("fields", [None, "Zr, Nb, rock"])
def test_a_numeric_class_is_never_a_measurement(fields):
    table, truth = rocks()
    result = lithocluster.lvqtable(table, class_field="rock", fields=fields)
    assert result.model.layers == ("Zr", "Nb")
    assert result.classes.tolist() == truth.tolist()


def test_a_field_that_training_lacks_is_named():
    table = rocks()[0]
    with pytest.raises(LithoClusterError, match=r'training table.*no field "Y"'):
        lithocluster.lvqtable(table | {"Y": table["Zr"]}, table, class_field="rock", fields="Zr,Y")


def test_the_commands_classify_and_never_overwrite_their_training(survey, tmp_path):
    shapes, output = geojson(tmp_path / "units.geojson", STRIPES), tmp_path / "map.tif"
    command = ["lvq", *map(str, survey), "--training", str(shapes), "--class-field", "unit"]
    command += ["--output", str(output)]
    assert cli.run([*command, "--model", str(shapes)]) == 1
    assert cli.run(command) == 0
    assert (read(output) == units()[1]).mean() > 0.999
    table, known = (write_csv(tmp_path / name, rocks()[0]) for name in ("new.csv", "known.csv"))
    command = ["lvqtable", table, "--training", known, "--class-field", "rock", "--output"]
    assert [cli.run([*command, path]) for path in (known, str(tmp_path / "out.csv"))] == [1, 0]


def test_the_raster_tool_maps_the_units_and_its_model_applies(processing, survey, tmp_path):
    inputs = {"INPUT": list(map(str, survey)), "MODEL": str(tmp_path / "model.json")}
    training = {"TRAINING": str(geojson(tmp_path / "u.geojson", STRIPES)), "CLASS_FIELD": "unit"}
    first = processing.run("lithocluster:lvq", inputs | training | {"OUTPUT": "TEMPORARY_OUTPUT"})
    again = processing.run("lithocluster:apply", inputs | {"OUTPUT": "TEMPORARY_OUTPUT"})
    assert first["ACCURACY"] > 0.99
    assert (read(first["OUTPUT"]) == units()[1]).mean() > 0.999
    assert (read(first["OUTPUT"]) == read(again["OUTPUT"])).all()


def test_training_off_the_map_is_refused(processing, survey, tmp_path):
    far = geojson(tmp_path / "far.geojson", [point("a", 900, 0), point("b", 950, 0)])
    parameters = {"INPUT": list(map(str, survey)), "TRAINING": str(far), "CLASS_FIELD": "unit"}
    with pytest.raises(QgsProcessingException, match="None of the training points lies on"):
        processing.run("lithocluster:lvq", parameters | {"OUTPUT": "TEMPORARY_OUTPUT"})


@pytest.mark.parametrize("separate", [False, True])
def test_the_table_tool_names_the_unlabelled_rows(processing, tmp_path, separate):
    table, truth = rocks()
    parameters = {"INPUT": write_csv(tmp_path / "a.csv", table), "FIELDS": ["Zr", "Nb"]}
    parameters |= {"TRAINING": write_csv(tmp_path / "b.csv", table)} if separate else {}
    parameters |= {"CLASS_FIELD": "rock", "OUTPUT": "memory:"}
    results = processing.run("lithocluster:lvqtable", parameters)
    assert [row["class"] for row in results["OUTPUT"].getFeatures()] == list(map(str, truth))
    assert results["ACCURACY"] == 1


def test_diamantina_from_its_lithology_polygons(processing, tmp_path, figure):
    for path in real("diamantina", pattern="*"):
        if path.suffix == ".tif" or path.stem == "lithology":
            shutil.copy(path, tmp_path)
    feedback, model = QgsProcessingFeedback(), tmp_path / "model.json"
    parameters = {
        "INPUT": sorted(map(str, tmp_path.glob("*.tif"))),
        "TRAINING": QgsVectorLayer(str(tmp_path / "lithology.shp")),
        "CLASS_FIELD": "Unidades",
        "OUTPUT": "TEMPORARY_OUTPUT",
        "MODEL": str(model),
    }
    results = processing.run("lithocluster:lvq", parameters, feedback=feedback)
    validation = json.loads(model.read_text(encoding="utf-8"))["diagnostics"]["validation"]
    baseline = figure(validation["baseline"]["accuracy"], "nearest centroid")
    assert figure(results["ACCURACY"], "blocked accuracy") > baseline
    assert "block" in feedback.textLog()


@pytest.mark.skipif(not PROGRAM, reason="Chromium is absent")
def test_a_sparse_table_s_report_gives_the_scores_and_characters(tmp_path):
    table, truth = rocks()
    names = np.array(["<b>N</b>-MORB", "%{x} $a$", "OIB"])[truth - 1]
    table |= {"rock": [*names[:-1], ""], "Y": np.where(np.arange(90) % 20, np.nan, table["Zr"] + 1)}
    result = lithocluster.lvqtable(table, class_field="rock", report=tmp_path / "report.html")
    browser = Browser(tmp_path / "profile")
    try:
        browser.open(tmp_path / "report.html")
        text = browser.ask("document.body.innerText")
        confusion = browser.ask("document.getElementById('confusion').data[0].text")
    finally:
        browser.close()
    assert not browser.errors
    assert np.sum(confusion, axis=1).tolist() == [30, 30, 29]
    assert f"{np.trace(confusion) / 89:.1%} of held-out" in text and "1 of 90 training rows" in text
    assert "<b>N</b>-MORB" in text and "Too few rows have every field" in text
    assert f"{max(Counter(result.characters.tolist()).values()) / 90:.0%} " in text
    assert not re.search(r"\b(cell|layer|map)s?\b", text.split("To repeat this run")[1], re.I)
