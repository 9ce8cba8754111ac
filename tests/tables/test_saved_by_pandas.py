"""Tables as pandas saves them, and as papers print them."""

import numpy as np
import pandas
import pytest

import lithocluster
from lithocluster.core.errors import InputError
from lithocluster.core.feedback import Feedback
from lithocluster.core.tables.records import read_records

ELEMENTS = ["SiO2", "MgO", "Zr", "Sr"]


@pytest.fixture
def assays():
    values = np.random.default_rng(0).uniform(5, 50, (30, 4)).round(2)
    return pandas.DataFrame(values, columns=ELEMENTS)


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
@pytest.mark.parametrize("named_rows", [False, True])
@pytest.mark.parametrize(
    "column",
    [["A-1", 131687, *["B-2"] * 28], ["<LOD", *range(100, 129)]],
    ids=["mixed names", "limit"],
)
def test_the_first_sample_is_not_taken_for_the_headings(
    assays, tmp_path, ending, named_rows, column
):
    table = assays.set_axis(["Mag", "Density", "Porosity", "Gamma"], axis=1).assign(Other=column)
    table = table.rename(index="DH{}".format) if named_rows else table
    path = tmp_path / f"table.{ending}"
    (table.to_csv if ending == "csv" else table.to_excel)(path)
    records = read_records(path, Feedback())
    assert list(records.columns)[1:] == list(table.columns) and len(records) == 30


def test_row_numbers_do_not_head_a_table_whose_first_sample_is_a_standard(assays, tmp_path):
    table = assays.add_prefix("total ").assign(Sample=["Check", *range(100, 129)])
    table.to_csv(tmp_path / "table.csv")
    assert list(read_records(tmp_path / "table.csv", Feedback()).columns)[1:] == list(table.columns)


def test_another_sheet_is_named_and_can_be_chosen(assays, tmp_path):
    path = tmp_path / "assays.xlsx"
    with pandas.ExcelWriter(path) as book:
        assays[ELEMENTS[:2]].to_excel(book, sheet_name="Majors", index=False)
        assays[ELEMENTS[2:]].to_excel(book, sheet_name="Traces", index=False)
    with pytest.warns(UserWarning, match='"Majors" .* is read, and not "Traces"'):
        assert lithocluster.kmeanstable(path, clusters=2).model.layers == ("SiO2", "MgO")
    traces = f"{path}|layername=Traces"
    assert lithocluster.kmeanstable(traces, clusters=2).model.layers == ("Zr", "Sr")
    with pytest.raises(lithocluster.LithoClusterError, match="input"):
        lithocluster.kmeanstable(traces, clusters=2, output=path)
    with pytest.raises(InputError, match="Minors does not exist"):
        lithocluster.kmeanstable(f"{path}|layername=Minors")


def test_a_row_for_each_element_is_refused(assays):
    printed = assays.rename(index="DH{}".format).T.reset_index()
    with pytest.raises(InputError, match="Transpose"):
        lithocluster.kmeanstable(printed, clusters=2)
    deposits = assays.assign(Commodity=["Au", "Cu", "Zn", "Pb", "Ni"] * 6)
    assert lithocluster.kmeanstable(deposits, clusters=2).model.layers == tuple(ELEMENTS)
