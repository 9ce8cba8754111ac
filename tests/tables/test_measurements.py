"""Which columns are measurements, and which negative numbers are detection limits."""

from pathlib import Path

import numpy as np
import pytest

import lithocluster
from lithocluster.core.errors import InputError, ModelError
from lithocluster.core.feedback import Feedback
from lithocluster.core.tables.default_fields import measured_fields
from lithocluster.core.tables.limits import stored_limits
from lithocluster.core.tables.records import read_records

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
ROCK = np.arange(90) % 3
NOISE = np.random.default_rng(0).normal(size=(4, 90))
CU, ZN = 10 + 40 * ROCK + NOISE[0], np.array([5, 1, 3])[ROCK] + NOISE[1] / 10
WHOLE = np.rint(450_000 + 20_000 * NOISE[2])


def judged(columns):
    return measured_fields(read_records(columns | {"Zn": ZN}, Feedback()))


def used(columns):
    return judged(columns)[0]


@pytest.mark.parametrize(
    "name",
    [
        "SampleID",
        "SampleNo",
        "HOLEID",
        "BHID",
        "UTM_E",
        "MGA_E",
        "POINT_X",
        "xcoord",
        "Easting_m",
        "LONG_DD",
        "FROM_M",
        "depth_m",
        "Elev_m",
        "Shape_Area",
        "field_1",
        "XCOLLAR",
        "E_GDA94",
        "LINE",
        "fiducial",
        "LITH_CODE",
        "silhouett",
        "silhouet_2",
    ],
)
def test_identifiers_and_positions_are_left_out_and_named(name):
    fields, reasons = judged({name: WHOLE})
    assert fields == ["Zn"] and reasons[name]


@pytest.mark.parametrize(
    "name", ["Mg number", "Y", "Y_ppm", "Z (nT)", "fluid", "dz", "Fe_ppm", "TC", "C_TO", "Dy"]
)
def test_measurements_with_misleading_names_are_used(name):
    assert used({name: WHOLE}) == [name, "Zn"]


@pytest.mark.parametrize(
    "columns",
    [
        {"Probe": np.random.default_rng(0).permutation(90) + 1000},
        {"Teufe": np.tile(np.arange(30) * 0.1524, 3)},
        {"Rechtswert": WHOLE + 0.5, "Hochwert": 7e6 + 1e4 * NOISE[3]},
        {"von": np.r_[0, np.cumsum(CU)[:-1]], "bis": np.cumsum(CU)},
        {"roche": np.array(["a", "b", "c"])[ROCK], "numéro": 10 * ROCK},
    ],
)
def test_the_values_show_what_an_unknown_heading_does_not(columns):
    assert used(columns) == ["Zn"]


@pytest.mark.parametrize(("cell", "value"), [("X", CU[1::3].min() / 2), ("<0.5 ppm", 0.25)])
def test_a_field_with_many_laboratory_marks_is_used(cell, value):
    table = {"Au": [str(cu) if rock else cell for cu, rock in zip(CU, ROCK, strict=True)]}
    assert used(table) == ["Au", "Zn"]
    assert read_records(table, Feedback()).numbers("Au", Feedback())[0] == value


def test_a_field_with_many_unknown_words_is_refused_and_not_dropped():
    table = {"Au": [str(cu) if rock == 1 else "lost" for cu, rock in zip(CU, ROCK, strict=True)]}
    with pytest.raises(InputError, match='"Au", row 1: "lost"'):
        lithocluster.kmeanstable(table | {"Zn": ZN}, clusters=2)


def test_the_twin_of_a_numbered_class_is_not_learnt_from():
    table = {"Cu": CU, "Zn": ZN, "target": ROCK, "other": 7.5 - ROCK}
    assert lithocluster.lvqtable(table, class_field="target").model.layers == ("Cu", "Zn")


@pytest.mark.skipif(not DATA.is_dir(), reason="needs the real data")
def test_the_diamantina_table_is_learnt_from_its_measurements_alone():
    model = lithocluster.lvqtable(DATA / "diamantina/data_nb1.csv", class_field="COD_UNID").model
    expected = "SIGNAL K_PERC TH_PPM U_PPM TC_EXP U_K TH_K U_TH MDT B02 B03 B04 B06 B07"
    assert list(model.layers) == expected.split()


def test_rock_codes_in_a_block_model_are_used_only_on_request(tmp_path):
    rows = [
        f"{n % 5},{n // 5 % 6},{-(n // 30)},{100 * ROCK[n]},{ZN[n]:.3f},{CU[n]:.2f}\n"
        for n in range(90)
    ]
    (path := tmp_path / "blocks.csv").write_text("X,Y,Z,ROCK,Zn,Cu\n" + "".join(rows))
    assert lithocluster.kmeans3d(path, clusters=2).model.layers == ("Zn", "Cu")
    assert "ROCK" in lithocluster.kmeans3d(path, clusters=2, transforms="ROCK: use").model.layers


@pytest.mark.parametrize(
    ("name", "values", "code", "expected"),
    [
        ("density", 2.6 + 0.1 * ROCK + NOISE[0] / 100, -1, np.nan),
        ("SiO2", 50 + 10 * ROCK + NOISE[0], -9, np.nan),
        ("SiO2", 50 + 10 * ROCK + NOISE[0], -1, np.nan),
        ("Cu_ppm", CU, -1, 0.5),
        ("Au_FA", CU, -5, 2.5),
        ("chargeability", CU, -5, -5),
    ],
)
def test_a_negative_number_is_a_limit_a_gap_or_a_value(name, values, code, expected):
    table = read_records({name: np.where(np.arange(90) % 10, values, code)}, Feedback())
    np.testing.assert_equal(table.numbers(name, Feedback())[0], expected)


@pytest.mark.parametrize("decimals", [1, 2])
def test_radiometric_noise_keeps_its_sign(decimals):
    values = np.round(1.5 * ROCK + 0.15 * NOISE[0], decimals)
    assert values.min() < 0
    np.testing.assert_equal(
        read_records({"K": values}, Feedback()).numbers("K", Feedback()), values
    )


def test_a_saved_model_reads_limits_as_it_did_in_its_own_table(tmp_path):
    table = {"Co": ["<8", *CU[1:]], "K": np.round(1.5 * ROCK + 0.15 * NOISE[0], 1)}
    fitted = lithocluster.kmeanstable(table, clusters=3, model=tmp_path / "model.json")
    notes = []
    new = {"Co": ["bdl", "90"], "K": [-0.2, 3]}
    applied = lithocluster.applytable(new, tmp_path / "model.json", feedback=Feedback(notes.append))
    assert applied.classes.tolist() == fitted.classes[[0, 2]].tolist()
    assert [note for note in notes if note.startswith("Values")] == [
        'Values of "Co": 1 below an unstated detection limit set to 4.'
    ]


@pytest.mark.parametrize("limits", [[], {"Co": 3}, {"Co": [{"least": "low"}]}, {"Co": [{"a": 1}]}])
def test_damaged_limits_are_named(limits):
    with pytest.raises(ModelError, match="limits"):
        stored_limits({"limits": limits}, "Co")


def test_a_last_row_of_totals_is_known_by_its_values():
    table = {"Cu": [*CU, CU.sum()], "Zn": [*ZN, ZN.sum()]}
    assert (
        np.bincount(lithocluster.kmeanstable(table, clusters=3).classes).tolist() == [1] + [30] * 3
    )


@pytest.mark.parametrize(
    "name", ["tx_height (m)", "inverted_txrx_dz", "RadAlt", "INVALTSTD", "HEIGHT_LASER", "RxPitch"]
)
def test_how_an_instrument_was_flown_is_no_measurement(name):
    assert judged({name: CU}) == (["Zn"], {name: "geometry of the survey"})


@pytest.mark.parametrize("name", ["ALT", "Height", "Pitch"])
def test_a_bare_word_is_geometry_only_in_a_survey_along_lines(name):
    assert used({name: CU}) == [name, "Zn"]
    assert used({"Line": ROCK, name: CU, "Tilt": NOISE[2], "dz": NOISE[3]}) == ["Tilt", "dz", "Zn"]


@pytest.mark.parametrize("name", ["No", "No.", "NO", "SNo", "GEO_ID"])
def test_a_word_that_spells_an_oxide_may_number_the_rows(name):
    rows = np.arange(90.0)
    assert used({name: rows, "NO3": rows, "SnO": CU}) == ["NO3", "SnO", "Zn"]
