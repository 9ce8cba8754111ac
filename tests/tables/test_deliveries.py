"""Certificates, workbooks, logs and line data, as laboratories and contractors send them."""

import csv
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from qgis.core import QgsVectorLayer

import lithocluster
from lithocluster import cli
from lithocluster.core.errors import InputError
from lithocluster.core.feedback import Feedback
from lithocluster.core.tables.records import read_records

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
ROCK = np.arange(30) % 2
SCATTER = np.random.default_rng(0).lognormal(0, 0.1, (30, 3))
VALUES = (np.array([[40, 30, 2], [3000, 100, 6]])[ROCK] * SCATTER).round(2)
UNITS = {"Cu (ppm)": "ppm", "Zn (ppm)": "ppm", "Fe (%)": "%"}


def rows(form):
    return "".join(form.format(n, *row) + "\n" for n, row in enumerate(VALUES))


SAMPLES = rows("S{},{},{},{}")
PLAIN = "Sample,Cu,Zn,Fe\n,ppm,ppm,%\n" + SAMPLES
LAS = (
    "~Version\nVERS. 2.0 :\nWRAP. NO :\n~Well\nNULL. 7777 :\n"
    "~Curve\nDEPT.M :\nCu.ppm :\nZn.ppm :\nFe.% :\n~A\n"
)
DFN = (
    "DEFN ST=RECD,RT=COMM;RT:A4;COMMENTS:A76\nDEFN 1 ST=RECD,RT=;LINE:I6\n"
    "DEFN 2 ST=RECD,RT=;Cu:F7.2:UNIT=ppm,NULL=7777.0;Zn:F6.2:UNITS=ppm\n"
    "DEFN 3 ST=RECD,RT=; Fe : F6.2 : UNITS = % , Iron; total\nDEFN 4 ST=RECD,RT=;END DEFN\n"
)
FILES = {
    "units.csv": PLAIN,
    "methods above.csv": "JOB 1 - final\nCLIENT : none\n,ME-MS61,Zn-OG62,Fe-VOL51\n"
    "SAMPLE,Cu,Zn,Fe\nDESCRIPTION,ppm,ppm,%\n" + SAMPLES,
    "labelled.csv": "Report Date: 3/4/2020\nAnalyte Symbol,Cu,Zn,Fe\nUnit Symbol,ppm,ppm,%\n"
    "Lower Limit,0.2,2,0.01\nUpper Limit,10000,10000,50\nAnalysis Method,ICP,ICP,XRF\n" + SAMPLES,
    "headings last.csv": "Method,4A/MS,4A/OE,FB1/XRF\nDetection,1,2,0.01\nUnits,ppm,ppm,%\n"
    "Sample,Cu,Zn,Fe\n" + SAMPLES,
    "unlabelled.csv": "Sample,Cu,Zn,Fe\n,AR10,AR10,XF20\n,ppm,ppm,%\n,1,2,0.01\n" + SAMPLES,
    "unknown label.csv": "Cu,Zn,Fe,Probe\nppm,ppm,%,\n1,2,0.01,Nachweisgrenze\n"
    + rows("{1},{2},{3},S{0}"),
    "statistics.csv": PLAIN
    + "Mean,1520,65,4\nStd. dev.,1500,35,2\nstd,1500,35,2\nGrand\xa0total,45600,1950,120\n",
    "lines.xyz": "/ ------\n/ made from a database\n/\n/ FID Cu Zn Fe\n/ m ppm ppm %\nLine 10\n"
    + rows(" {} {} {} {}"),
    "hole.las": LAS + rows("{} {} {} {}"),
    "survey.dat": "COMM flown in May\n" + rows("   100{1:7.2f}{2:6.2f}{3:6.2f}"),
}


def save_workbook(path):
    """A cover sheet, then the table at C4, between a title and a footnote."""
    book = openpyxl.Workbook()
    for row in (["Certificate"], ["Job", 1234], ["Samples", 30]):
        book.active.append(row)
    sheet = book.create_sheet("Results")
    sheet["A1"] = "Final results"
    table = [["Sample", "Cu", "Zn", "Fe"], [None, "ppm", "ppm", "%"], ["LOR", 1, 2, 0.01]]
    table += [[f"S{n}", *row] for n, row in enumerate(VALUES.tolist())]
    for down, row in enumerate([*table, [], [None, "Checked by the chemist"]], 4):
        for across, cell in enumerate(row, 3):
            sheet.cell(down, across, cell)
    book.save(path)


@pytest.fixture(params=[*FILES, "book.xlsx"])
def path(request, tmp_path):
    path = tmp_path / request.param
    if path.suffix == ".xlsx":
        save_workbook(path)
    else:
        path.write_text(FILES[path.name])
        (tmp_path / "survey.dfn").write_text(DFN)
    return path


def test_a_delivery_gives_its_samples_and_units(path):
    records = read_records(path, Feedback())
    assert UNITS.items() <= records.units.items()
    np.testing.assert_equal([records.numbers(name, Feedback()) for name in UNITS], VALUES.T)


def test_every_interface_gives_the_same_classes(processing, path, tmp_path):
    result = lithocluster.kmeanstable(path, clusters=2)
    assert list(result.model.layers) == list(UNITS)
    output = tmp_path / "out.csv"
    assert cli.run(["kmeanstable", str(path), "--clusters", "2", "--output", str(output)]) == 0
    saved = csv.DictReader(output.read_text("utf-8-sig").splitlines())
    given = {"INPUT": str(path), "CLUSTERS": 2, "OUTPUT": "memory:"}
    features = processing.run("lithocluster:kmeanstable", given)["OUTPUT"].getFeatures()
    assert result.classes.tolist() == (1 + ROCK).tolist()
    for table in (saved, features):
        assert [int(row["cluster"]) for row in table] == (1 + ROCK).tolist()


@pytest.mark.parametrize(
    "above", [",g/cm3,m/s,ppm", ",M-61,X-2,Q-17", "Method,Balance,Pulse,Coil", "Lab,Dry,Dry,Dry"]
)
def test_headings_that_name_no_element_are_found_under_another_row(tmp_path, above):
    (path := tmp_path / "in.csv").write_text(f"{above}\nSample,Density,Vp,Susc\n{SAMPLES}")
    names = [name.split()[0] for name in read_records(path, Feedback()).columns]
    assert names == ["Sample", "Density", "Vp", "Susc"]


def test_a_first_sample_below_every_limit_is_not_a_row_of_units(tmp_path):
    (path := tmp_path / "in.csv").write_text("Sample,Cu,Zn,Fe\nA1,X,X,X\n" + SAMPLES)
    records = read_records(path, Feedback())
    assert (len(records), records.units) == (31, {})


def test_a_layer_of_points_leaves_its_units_limits_and_means_unclassified(processing, tmp_path):
    (path := tmp_path / "in.csv").write_text(
        "Sample,X,Y,Cu,Zn\n,,,ppm,ppm\nLOR,,,1,2\n"
        + rows("S{0},{0},5,{1},{2}")
        + "Mean,,,1520,65\n"
    )
    layer = QgsVectorLayer(f"{path.as_uri()}?xField=X&yField=Y", "in", "delimitedtext")
    given = {"INPUT": layer, "CLUSTERS": 2, "OUTPUT": "memory:"}
    features = processing.run("lithocluster:kmeanstable", given)["OUTPUT"].getFeatures()
    assert [row["cluster"] or 0 for row in features] == [0, 0, *(1 + ROCK), 0]


def test_a_class_called_min_is_not_a_row_of_minima(tmp_path):
    (path := tmp_path / "in.csv").write_text("Zone,Cu,Zn,Fe\n" + rows("MIN,{1},{2},{3}"))
    assert len(read_records(path, Feedback())) == 30


@pytest.mark.parametrize(
    ("name", "text"), [("a.las", LAS + "1 7777 2 3\n2 5 2 3\n"), ("a.dat", "1 7777 2 3\n1 5 2 3\n")]
)
def test_a_declared_null_is_missing(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    (tmp_path / "a.dfn").write_text(DFN)
    values = read_records(tmp_path / name, Feedback()).numbers("Cu (ppm)", Feedback())
    np.testing.assert_equal(values, [np.nan, 5])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.las", "LASF", "point cloud"),
        ("a.las", "a,b\n1,2\n", "cannot be read as a LAS log"),
        ("a.las", LAS, "has no data"),
        ("a.las", LAS + "1 2 3 4\n2 3 4 5\n3 4\n", "cannot be read as a LAS log"),
        ("a.las", LAS + "1 2 3\n2 3 4\n", "columns"),
        ("a.dat", "1 2 3 4\n1 2\n", "Line 2 .* ASEG-GDF2"),
    ],
)
def test_a_damaged_delivery_is_refused_with_its_format(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    (tmp_path / "a.dfn").write_text(DFN)
    with pytest.raises(InputError, match=message):
        read_records(tmp_path / name, Feedback())


@pytest.mark.skipif(not DATA.is_dir(), reason="needs the real data")
@pytest.mark.parametrize(
    ("name", "count", "field", "first"),
    [
        ("holes/las/6038187_v1.2.las", 2732, "CALI (MM)", 49.765),
        ("soundings/ausaem/inversion.dat", 100, "conductivity_2 (S/m)", 2.245640e-02),
        ("soundings/aarhus/pro_MOD_inv.xyz", 7, "RHO_I_1", 11.75),
    ],
)
def test_real_deliveries(name, count, field, first):
    records = read_records(DATA / name, Feedback())
    assert (len(records), records.numbers(field, Feedback())[0]) == (count, first)
