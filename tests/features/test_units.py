"""Units, from the inputs to every output, and the table that opens a run."""

import json

import numpy as np
import pytest
import rasterio

import lithocluster
from lithocluster.core.errors import ModelError
from lithocluster.core.formats.units import layer_unit, units_differ
from lithocluster.tests.support import delivered_grids as grids
from lithocluster.tests.support.geosoft_grids import grd
from lithocluster.tests.support.sources import SOURCES, cluster, smooth
from lithocluster.tests.support.surveys import units, write_all

LAYERS, TRUTH = units(shape=(24, 30))
K, TH, U = LAYERS.values()


def declare(paths, *stated):
    for path, unit in zip(paths, stated, strict=False):
        with rasterio.open(path, "r+") as raster:
            raster.units = [unit]
    return paths


def table(log):
    return [[cell.strip() for cell in line.split("|")] for line in log if " | " in line]


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("Mag (nT)", "nT"),
        ("K_pct", "pct"),
        ("Grav (µm/s²)", "µm/s²"),
        ("Gamma [API]", "API"),
        ("TMI (rtp)", ""),
        ("K (2)", ""),
        ("slice 10 m", ""),
        ("Th_ppm/K_pct", ""),
    ],
)
def test_a_name_may_state_a_unit(name, unit):
    assert layer_unit(name) == unit


def test_only_other_units_differ():
    same = [("ppm", "g/t"), ("Ohm.m", "Ω·m"), ("wt%", "pct"), ("µm/s²", "um/s^2"), ("nT", "")]
    assert not any(units_differ(*pair) for pair in same)
    assert all(units_differ(*pair) for pair in [("ppm", "%"), ("S/m", "mS/m"), ("nT", "pT")])


def test_units_reach_the_log_the_class_table_the_report_and_the_model(
    survey, kmeans, log, tmp_path
):
    model, report = tmp_path / "model.json", tmp_path / "report.html"
    result = kmeans(declare(survey, "%", "<b>ppm"), model=model, report=report)
    assert json.loads(model.read_text(encoding="utf-8"))["units"] == ["%", "<b>ppm", ""]
    first = dict(zip(dict(result.summary.columns), result.summary.rows[0], strict=True))
    assert first["Unit K"] == "%" and "Unit U" not in first
    assert log.mentions("medians: K (%) ")
    page = report.read_text("utf-8")
    assert "Th (&lt;b&gt;ppm)" in page and "<b>ppm" not in page and "What was used" in page


def geosoft(folder):
    (folder / "a.grd.xml").write_text(
        '<metadata><geosoft xmlns="http://www.geosoft.com/schema/geo"><dataset>'
        "<unitofmeasurement>nT</unitofmeasurement></dataset></geosoft></metadata>"
    )
    return grd(folder / "a.grd", grids.VALUES)


@pytest.mark.parametrize(
    "make",
    [
        geosoft,
        lambda folder: grids.netcdf(folder / "a.nc", units="nT"),
        lambda folder: grids.netcdf(folder / "a.nc", marked="YX", units="nT"),
        lambda folder: grids.xyz(folder / "a.csv", heading="X,Y,TMI (nT)\n", separator=","),
    ],
)
def test_a_grid_format_gives_its_unit(tmp_path, kmeans, make):
    assert kmeans([make(tmp_path)], spatial=0).model.units == ("nT",)


def test_the_user_overrules_a_file(survey, kmeans):
    result = kmeans(declare(survey, "%", "ppm"), names="K [cps], Th, U (ppb)", transforms="U: log")
    assert result.model.units == ("cps", "ppm", "ppb")


@pytest.mark.parametrize(("unit", "warned"), [("ppm", True), ("wt %", False), ("", False)])
def test_apply_warns_of_another_unit(survey, kmeans, log, unit, warned):
    model = kmeans(declare(survey, "%")).model
    lithocluster.apply(declare(survey, unit), model=model, feedback=log.feedback)
    assert log.mentions('"K" is in', "fitted on %") == warned


def test_a_model_finds_a_layer_that_has_gained_a_unit_but_not_one_with_another(survey, kmeans):
    fitted = kmeans(survey, names="K, Th (ppm), U")
    applied = lithocluster.apply(survey, model=fitted.model, names="K (%), Th, U")
    np.testing.assert_array_equal(applied.classes, fitted.classes)
    with pytest.raises(ModelError, match="The model needs"):
        lithocluster.apply(survey, model=fitted.model, names="K, Th (ppb), U")


def test_derived_and_prepared_bands_have_their_own_units(tmp_path, driver):
    paths = declare(write_all(tmp_path, {"Mag": U, "Th": TH, "K": K}), "nT", "ppm", "%")
    output = tmp_path / "out.tif"
    filters = "Mag: up 100, vd, vd then vd, tilt, tilt then thd; Th/K"
    lithocluster.derive(paths, filters=filters, output=output, driver=driver)
    with rasterio.open(output) as raster:
        assert raster.units == ("nT", "nT/m", "nT/m2", "rad", "rad/m", "ppm/%")
    lithocluster.prepare(paths, output, transforms="Mag: clip 2; Th: log; K: normal", driver=driver)
    with rasterio.open(output) as raster:
        assert raster.units == ("nT", "log10(ppm)", "1")


@pytest.mark.parametrize("source", SOURCES)
def test_a_run_opens_with_a_table_of_what_was_decided(source, tmp_path, log):
    gappy = np.where(np.arange(30) < 3, np.nan, TH)
    resistivity = 100 + 5 * smooth(TRUTH.shape, 1)
    layers = {"K_pct": K, "Th": gappy, "Res_ohmm": resistivity, "U": U, "flat": K * 0 + 7}
    steps = "K: clip 2; U: skip"
    cluster(source, layers, tmp_path, clusters=3, transforms=steps, feedback=log.feedback)
    assert table(log)[1:4] == [
        ["K_pct", "pct", "0%", "clip 2"],
        ["Th", "–", "10%", "as it is"],
        ["Res_ohmm", "ohmm", "0%", "in logarithm, as it is in ohmm"],
    ]
    assert ["U", "–", "–", "left out: skipped"] in table(log)
    assert ["flat", "–", "–", "left out: is constant"] in table(log)


def test_a_ratio_of_fields_has_the_ratio_of_their_units():
    columns = {"Th (ppm)": TH.ravel(), "K (%)": K.ravel(), "U_ppm": U.ravel()}
    result = lithocluster.kmeanstable(columns, fields=["K"], ratios="Th/K, Th/U", clusters=2)
    assert result.model.units == ("%", "ppm/%", "1")
