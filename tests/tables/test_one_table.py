"""One file gives the same table to every reader and through every interface."""

import csv
import subprocess
import sys

import numpy as np
import openpyxl
import pytest
from qgis.core import QgsVectorLayer

import lithocluster
from lithocluster import cli
from lithocluster.core.errors import InputError
from lithocluster.core.feedback import Feedback
from lithocluster.core.formats.delimited import open_table, read_numbers, read_rows
from lithocluster.core.formats.voxels.block_model import heading_role
from lithocluster.core.interpret.rock_properties import read_range
from lithocluster.core.tables.records import read_records

NAMES = ["X", "Y", "Z", "Zr"]
ROWS = [[n % 2 * 10, n // 2 % 3 * 10, -5 - n // 6 * 10, 2 + n % 2 * 8 + n / 8] for n in range(12)]


def lines(delimiter, rows=ROWS):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


TEXTS = {
    "plain": "X,Y,Z,Zr\n" + lines(","),
    "geosoft": "/ Made in 2020\n/ X Y Z Zr\n/ = = = =\n"
    + f"Line 10\n{lines('  ', ROWS[:6])}Tie 20\n{lines('  ', ROWS[6:])}",
    "percent": f"X,Y,Z,Zr\n{lines(',', ROWS[:6])}% comment,a,b,c\n{lines(',', ROWS[6:])}",
    "excel": "Estação 3;;;\n\nX;Y;Z;Zr\n" + lines(";").replace(".", ",") + ";;;\nTotal;;;99\n",
    "tabs": f"X\tY\tZ\tZr\n{lines(chr(9), ROWS[:6])}X\tY\tZ\tZr\n{lines(chr(9), ROWS[6:])}",
}


def save_workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


@pytest.fixture(params=[*TEXTS, "workbook", "titled workbook"])
def path(request, tmp_path):
    if request.param in TEXTS:
        (tmp_path / "in.csv").write_text(TEXTS[request.param], "cp1252")
        return tmp_path / "in.csv"
    titles = [["Assays"], []] if request.param == "titled workbook" else []
    return save_workbook(tmp_path / "in.xlsx", [*titles, NAMES, *ROWS])


def test_samples_and_block_models_are_read_alike(path):
    records = read_records(path, Feedback())
    assert list(records.columns) == NAMES
    np.testing.assert_equal([records.numbers(n, Feedback()) for n in NAMES], np.transpose(ROWS))
    blocks = read_numbers(open_table(path, lambda heading: bool(heading_role(heading))), Feedback())
    assert list(blocks.layout.names) == NAMES
    np.testing.assert_equal(list(blocks.numbers.values()), np.transpose(ROWS))


def test_every_interface_gives_the_same_rows_and_classes(processing, path, tmp_path):
    expected = [[*row, 1 + n % 2] for n, row in enumerate(ROWS)]

    def table(rows):
        cells = [[str(row[name]).replace(",", ".") for name in (*NAMES, "cluster")] for row in rows]
        return np.array(cells, float).tolist()

    def saved(name):
        text = (tmp_path / name).read_text("utf-8-sig")
        return table(csv.DictReader(text.splitlines(), delimiter=";" if ";" in text else ","))

    lithocluster.kmeanstable(path, fields=["Zr"], clusters=2, output=tmp_path / "api.csv")
    options = ["--fields", "Zr", "--clusters", "2", "--output", str(tmp_path / "command.csv")]
    assert cli.run(["kmeanstable", str(path), *options]) == 0
    assert saved("api.csv") == saved("command.csv") == expected
    inputs = [str(path), QgsVectorLayer(str(path))]
    if path.suffix == ".csv":
        inputs.append(QgsVectorLayer(f"{path.as_uri()}?geomType=none", "in", "delimitedtext"))
    for given in inputs:
        parameters = {"INPUT": given, "FIELDS": ["Zr"], "CLUSTERS": 2, "OUTPUT": "memory:"}
        layer = processing.run("lithocluster:kmeanstable", parameters)["OUTPUT"]
        assert table(layer.getFeatures()) == expected


def test_a_table_of_rock_properties_is_split_by_the_same_rules(tmp_path):
    rows = [["Unit", "K", "Th"], ["Granite, pink", "2,5-4", "10-30"], ["Basalt", "<1", "0-4"]]
    (tmp_path / "units.csv").write_text("% from the handbook\n" + lines(";", rows))
    assert read_rows(tmp_path / "units.csv") == [[], *rows]
    assert read_rows(save_workbook(tmp_path / "units.xlsx", rows)) == rows


def test_a_workbook_is_written_with_numbers_as_numbers_and_text_as_text(tmp_path):
    path, output, summary = (tmp_path / name for name in ("in.csv", "out.xlsx", "summary.xlsx"))
    path.write_text("id;=note;Zr\n007;=1+1;1,5\n008;;<2\n009;x;80,5\n010;y;81\n")
    lithocluster.kmeanstable(path, fields=["Zr"], clusters=2, output=output, summary=summary)
    sheet = openpyxl.load_workbook(output).active
    assert [row[:4] for row in sheet.values][:3] == [
        ("id", "=note", "Zr", "cluster"),
        ("007", "=1+1", 1.5, 1),
        ("008", None, "<2", 1),
    ]
    assert "f" not in {cell.data_type for row in sheet.rows for cell in row}
    assert openpyxl.load_workbook(summary).active.max_row == 3


def test_a_workbooks_numbers_keep_their_decimals_beside_text_with_commas(tmp_path):
    rows = [["Nb", "Density"], ["<0,5", 2.345], ["1,5", 2.871]]
    records = read_records(save_workbook(tmp_path / "in.xlsx", rows), Feedback())
    assert records.numbers("Density", Feedback()).tolist() == [2.345, 2.871]


def test_a_damaged_workbook_is_named(tmp_path):
    (tmp_path / "in.xlsx").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match=r'"in\.xlsx" cannot be read as a workbook'):
        read_records(tmp_path / "in.xlsx", Feedback())


def test_a_block_model_is_read_from_a_workbook(tmp_path):
    path = save_workbook(tmp_path / "in.xlsx", [NAMES, *ROWS])
    classes = lithocluster.kmeans3d([path], clusters=2, native=tmp_path / "out.xlsx").classes
    assert classes.tolist() == [[[1, 2]] * 3] * 2
    rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)
    assert rows[1:] == [(*row[:3], 1 + n % 2) for n, row in enumerate(ROWS)]


def test_a_raster_run_needs_no_pandas(tmp_path):
    """scikit-learn imports pandas wherever it is installed, so here it is made to be absent."""
    script = """
import sys, numpy

class Absent:
    def find_spec(self, name, *_):
        if name in ("pandas", "openpyxl"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Absent())
import lithocluster

layers = list(numpy.random.default_rng(0).normal(size=(2, 20, 20)))
lithocluster.kmeans(layers, clusters=2, summary=sys.argv[1])
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "summary.csv"], check=True)
    assert len((tmp_path / "summary.csv").read_text("utf-8-sig").splitlines()) == 3


@pytest.mark.parametrize("word", ["n.d.", "n.s.", "not analysed", "None", "#DIV/0!", "***"])
def test_a_word_for_a_missing_value_is_one_to_every_reader(tmp_path, word):
    path = tmp_path / "in.csv"
    path.write_text(f"X,Zr\n1,5\n2,{word}\n3,7\n")
    np.testing.assert_equal(
        read_records(path, Feedback()).numbers("Zr", Feedback()), [5, np.nan, 7]
    )
    np.testing.assert_equal(read_numbers(open_table(path), Feedback()).numbers[1], [5, np.nan, 7])
    assert read_range(word, set()) is None
