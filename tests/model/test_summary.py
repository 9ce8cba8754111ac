import csv

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import (
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
    QgsRasterLayer,
)

import lithocluster
from lithocluster.core.formats.table import Table
from lithocluster.core.report import page
from lithocluster.tests.support.surveys import read, units

LAYERS, TRUTH = units()
Source = QgsProcessingModelChildParameterSource


def rows_of(table):
    return [dict(zip(dict(table.columns), row, strict=True)) for row in table.rows]


def test_the_table_gives_area_quartiles_and_levels_in_field_units(survey, kmeans):
    result = kmeans(survey, transforms="K: log")
    for row in rows_of(result.summary):
        own = result.classes == row["Class"]
        assert (row["Cells"], row["Area km2"]) == (1800, 4.5)
        assert row["Silhouette"] == pytest.approx(result.silhouette[own].mean(), 1e-4)
        expected = np.percentile(LAYERS["K"][own], [25, 50, 75])
        assert [row["Q1 K"], row["Median K"], row["Q3 K"]] == pytest.approx(expected, 1e-5)
    by_uranium = sorted(rows_of(result.summary), key=lambda row: row["Median U"])
    assert [row["Level U"] for row in by_uranium] == ["low", "medium", "high"]


def test_an_angles_quartiles_lie_either_side_of_north():
    wobble = np.random.default_rng(0).uniform(-10, 10, TRUTH.shape)
    result = lithocluster.kmeans(
        {"dip": (120 * TRUTH + wobble) % 360}, clusters=3, transforms="dip: angle"
    )
    north = rows_of(result.summary)[result.classes[0, -1] - 1]
    assert north["Q3 dip"] - north["Q1 dip"] == pytest.approx(10, abs=1)
    assert min(north["Median dip"], 360 - north["Median dip"]) < 1


def test_text_in_a_csv_is_never_a_formula(tmp_path):
    Table((("=Name", str), ("x", float)), (("=1+1", -1.5), ("Tório", None))).write_csv(
        tmp_path / "t.csv"
    )
    with (tmp_path / "t.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file)) == [["'=Name", "x"], ["'=1+1", "-1.5"], ["Tório", ""]]


@pytest.mark.parametrize("tool", ["kmeans", "som"])
def test_the_table_is_a_layer_and_the_rasters_attribute_table(processing, survey, tool):
    outputs = dict.fromkeys(["OUTPUT", "SUMMARY"], "TEMPORARY_OUTPUT")
    results = processing.run(f"lithocluster:{tool}", {"INPUT": list(map(str, survey)), **outputs})
    classes = read(results["OUTPUT"])
    raster = QgsRasterLayer(results["OUTPUT"])
    attached = raster.attributeTable(1)
    names = [field.name for field in attached.fields()]
    assert results["SUMMARY"].featureCount() == len(attached.data()) >= classes.max()
    for feature, row in zip(results["SUMMARY"].getFeatures(), attached.data(), strict=True):
        own = classes == feature["Class"]
        assert feature["Cells"] == row[names.index("Cells")] == own.sum()
        if own.any():
            expected = pytest.approx(np.percentile(LAYERS["Th"][own], 75), 1e-5)
            assert feature["Q3 Th"] == expected
            assert row[names.index("Q3 Th")] == expected


def test_the_table_never_overwrites_a_geopackage_that_holds_an_input(processing, survey, tmp_path):
    path = str(tmp_path / "survey.gpkg")
    gdal.Translate(path, str(survey[0])).FlushCache()
    with pytest.raises(QgsProcessingException, match="would overwrite the input"):
        processing.run(
            "lithocluster:kmeans", {"INPUT": [path], "OUTPUT": "TEMPORARY_OUTPUT", "SUMMARY": path}
        )


@pytest.mark.parametrize("form", ["link", "table", "no folder"])
def test_a_table_that_would_harm_the_mask_or_fail_is_refused_first(
    processing, survey, tmp_path, form
):
    mask = str(tmp_path / "geo.gpkg")
    processing.run("native:polygonfromlayerextent", {"INPUT": str(survey[0]), "OUTPUT": mask})
    (tmp_path / "link").symlink_to(tmp_path)
    summary = {"link": f"{tmp_path}/link/geo.gpkg", "table": f"ogr:dbname='{mask}' table=\"geo\""}
    parameters = {
        "INPUT": list(map(str, survey)),
        "MASK": QgsProcessingFeatureSourceDefinition(mask, False),
        "OUTPUT": str(tmp_path / "out.tif"),
        "SUMMARY": summary.get(form, f"{tmp_path}/absent/a.gpkg"),
    }
    with pytest.raises(QgsProcessingException, match=r"overwrite the input|folder exists"):
        processing.run("lithocluster:kmeans", parameters)
    assert not (tmp_path / "out.tif").exists()


def test_polygons_never_replace_the_geopackage_of_their_raster(processing, survey, tmp_path):
    path = str(tmp_path / "r.gpkg")
    gdal.Translate(path, str(survey[0]), creationOptions=["RASTER_TABLE=b"]).FlushCache()
    with pytest.raises(QgsProcessingException, match="would overwrite the input"):
        processing.run("lithocluster:anomalies", {"INPUT": f"GPKG:{path}:b", "OUTPUT": path})


def test_the_default_minimum_area_does_not_swallow_a_som(processing, survey, tmp_path):
    lithocluster.som(survey, output=tmp_path / "som.tif")
    parameters = {"INPUT": str(tmp_path / "som.tif"), "OUTPUT": "TEMPORARY_OUTPUT"}
    polygons = list(processing.run("lithocluster:polygons", parameters)["OUTPUT"].getFeatures())
    weights = [each["area_km2"] for each in polygons]
    assert np.average([each["purity"] for each in polygons], weights=weights) >= 80


def test_a_model_passes_the_chosen_number_on(processing, survey):
    model = QgsProcessingModelAlgorithm("choose, then cluster")
    for name in ("choosek", "kmeans"):
        step = QgsProcessingModelChildAlgorithm(f"lithocluster:{name}")
        step.setChildId(name)
        step.addParameterSources("INPUT", [Source.fromStaticValue(str(path)) for path in survey])
        if name == "choosek":  # a range without the true number shows that it is passed on
            step.addParameterSources("MIN_CLUSTERS", [Source.fromStaticValue(5)])
            step.addParameterSources("MAX_CLUSTERS", [Source.fromStaticValue(5)])
        else:
            step.addParameterSources("CLUSTERS", [Source.fromChildOutput("choosek", "CLUSTERS")])
            output = QgsProcessingModelOutput("map", "map")
            output.setChildId(name)
            output.setChildOutputName("OUTPUT")
            step.setModelOutputs({"map": output})
        model.addChildAlgorithm(step)
    model.updateDestinationParameters()
    name = model.destinationParameterDefinitions()[0].name()
    assert read(processing.run(model, {name: "TEMPORARY_OUTPUT"})[name]).max() == 5


@pytest.mark.parametrize("fault", ["crash", "no folder"])
def test_the_layers_are_delivered_when_the_report_fails(
    tmp_path, survey, kmeans, log, monkeypatch, fault
):
    report = tmp_path / ("x/r.html" if fault == "no folder" else "r.html")
    if fault == "crash":
        monkeypatch.setattr(page, "write_report", lambda *_: 1 / 0)
    before = report.exists() and report.read_bytes()
    kmeans(survey, output=tmp_path / "out.tif", report=report)
    assert read(tmp_path / "out.tif").max() == 3
    assert log.mentions("The report failed")
    assert (report.exists() and report.read_bytes()) == before


def test_a_report_that_would_replace_an_input_is_refused_before_any_work(tmp_path, survey, kmeans):
    (tmp_path / "r.html").symlink_to(survey[0])
    with pytest.raises(lithocluster.LithoClusterError, match=r'overwrite the input "K\.tif"'):
        kmeans(survey, output=tmp_path / "out.tif", report=tmp_path / "r.html")
    assert not (tmp_path / "out.tif").exists()


def test_new_layers_are_not_left_beside_an_earlier_report(tmp_path, survey, kmeans, monkeypatch):
    paths = {"output": tmp_path / "out.tif", "report": tmp_path / "r.html"}
    for path in paths.values():
        path.write_text("earlier")
    monkeypatch.setattr(page, "write_report", lambda *_: 1 / 0)
    with pytest.raises(lithocluster.LithoClusterError, match="nothing was replaced"):
        kmeans(survey, **paths)
    assert [path.read_text(encoding="utf-8") for path in paths.values()] == ["earlier"] * 2


@pytest.mark.parametrize("verb", ["kmeans", "iwkmeans", "som"])
@pytest.mark.parametrize("shift", [0.5, 4, 400])
def test_apply_warns_of_a_survey_that_is_levelled_differently_and_of_no_other(log, verb, shift):
    model = getattr(lithocluster, verb)(LAYERS).model
    lithocluster.apply(
        {name: values[:, :30] for name, values in LAYERS.items()}, model, feedback=log.feedback
    )
    assert not log.mentions("outside")
    lithocluster.apply(LAYERS | {"Th": LAYERS["Th"] + shift}, model, feedback=log.feedback)
    assert log.mentions("outside what the model was fitted on", '"Th" is higher')
    assert not log.mentions("outside", '"K"')


def test_classes_of_one_layer_that_would_share_a_name_carry_their_medians():
    values = np.repeat([1.0, 2, 3, 4, 5, 6], 50)[None]
    names = [
        each.character for each in lithocluster.kmeans({"K": values}, clusters=6).legend.classes
    ]
    assert names[:2] == ["low K (1)", "low K (2)"] and len(set(names)) == 6
