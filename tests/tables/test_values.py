from datetime import date, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lithocluster.core.errors import InputError
from lithocluster.core.feedback import Feedback
from lithocluster.core.formats.categories import categories
from lithocluster.core.formats.dates import dates
from lithocluster.core.formats.nodata import FillValues
from lithocluster.core.tables.values import looks_numeric, numbers

NAN = np.nan


def cells(*values):
    return np.array(values, object)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ([" 1.5", "2\xa0", "−3.25", "1e3", 4, 2.5], [1.5, 2, -3.25, 1000, 4, 2.5]),
        (["1,5", "2,345", "1.234,5", "1\xa0234,5", 1.125], [1.5, 2.345, 1234.5, 1234.5, 1.125]),
        (["1,234.5", "2,345", "1'000"], [1234.5, 2345, 1000]),
        (["850.5", "1,234"], [850.5, 1234]),
        (["1.5", "2,5"], [1.5, 2.5]),
        (["1 234,567", "2,345"], [1234.567, 2.345]),
        (["1", "", None, "NA", "NULL", "-", "n.a.", "n.s.", "#N/A", "inf"], [1] + [NAN] * 9),
        (["1\ufffd234,5", "\ufffd"], [1234.5, NAN]),  # a Windows file, as QGIS hands it over
        (["3", "<0,5", "< 2", "b.d.l.", ">1000", "n.d."], [3, 0.25, 1, 0.25, 1000, NAN]),
        (["3", "8", "<LOD"], [3, 8, 1.5]),
    ],
)
def test_text_gives_the_numbers_that_were_meant(column, expected):
    np.testing.assert_array_equal(numbers("value", cells(*column), Feedback()), expected)


@pytest.mark.parametrize("cell", ["1,234", "about 5", "1_2", "5-10", "(3)"])
def test_a_doubtful_cell_is_named_with_its_field_and_row(cell):
    with pytest.raises(InputError) as error:
        numbers("Zr", cells("12", cell), Feedback())
    assert f'Field "Zr", row 2: "{cell}"' in str(error.value)


def test_one_note_counts_each_kind_of_replacement():
    notes = []
    numbers("Nb", cells("3", "<1", "<1", "-2", "bdl", "nd", ">9", "-9999"), Feedback(notes.append))
    assert notes == [
        'Values of "Nb": 1 of -9999 taken as missing; 2 below a detection limit set to half of it; '
        "1 negative (-2) taken as detection limits, set to half; 1 below an unstated detection "
        'limit set to 0.5; 1 above an upper limit set to that limit; 1 "n.d." taken as not '
        "determined, so missing."
    ]


@pytest.mark.parametrize(
    ("name", "coded"),
    [
        *((name, True) for name in ("Au_ppb", "TiO2 (wt%)", "grade")),
        *((name, False) for name in ("δ13C", "d18O", "εNd", "eNd", "Elevation", "Bouguer", "LOI")),
    ],
)
def test_negative_values_are_limits_only_in_concentrations(name, coded):
    column = np.array([-5.0, -5, 6, 7, 9, 14, 30, 200])
    assert numbers(name, column, Feedback())[0] == (2.5 if coded else -5)
    assert column[0] == -5


def test_a_quantity_that_passes_through_zero_keeps_its_sign():
    column = np.repeat(np.arange(-2.0, 30), 3)
    np.testing.assert_array_equal(numbers("value", column, Feedback()), column)


@pytest.mark.parametrize(
    ("column", "first"),
    [([-9999, -20, 40], NAN), ([-999.25, 2, 3], NAN), ([1e30, 2], NAN), ([-999, -950, 40], -999)],
)
def test_a_fill_is_missing_only_if_it_stands_apart(column, first):
    np.testing.assert_equal(numbers("Elevation", np.array(column), Feedback())[0], first)


@pytest.mark.parametrize("fill", [-99, -99.99, -999.25, -9999, -32768, -1e10, 9999, 65535, 1e20])
@pytest.mark.parametrize("stored", ["f4", "f8"])
def test_a_fill_is_the_same_in_a_table_and_in_a_band(fill, stored):
    values = np.array([fill, fill, 2.5, 3, 4], stored).astype(float)
    expected = [NAN, NAN, 2.5, 3, 4]
    np.testing.assert_equal(numbers("Elevation", values, Feedback()), expected)
    band = values.copy()
    FillValues(lambda: [values]).blank(band)
    np.testing.assert_equal(band, expected)


def test_the_bad_scan_flag_of_a_ctd_is_missing_and_zero_is_not():
    column = cells("-9.990e-29", "0", "-1.5", "12")
    np.testing.assert_equal(numbers("temp", column, Feedback()), [NAN, 0, -1.5, 12])


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(0, 9 * 10**6), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_numbers_survive_any_locale(hundredths, marks):
    texts = [f"{n / 100:,.2f}".translate(str.maketrans(",.", marks)) for n in hundredths]
    assert numbers("value", cells(*texts), Feedback()).tolist() == [n / 100 for n in hundredths]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.floats(-1e18, -1e-20) | st.floats(0, 1e18), min_size=1),
    st.sampled_from([".0f", ".2f", "012.4f", ".12f", ".15g", ".17g", ".2e", ".40f"]),
    st.sampled_from(".,"),
)
def test_every_number_is_the_float_that_python_reads(values, spelling, mark):
    texts = ["0.5", "-5e19", "5e19", *(format(value, spelling) for value in values)]
    found = numbers("anomaly", cells(*(text.replace(".", mark) for text in texts)), Feedback())
    assert found.tolist() == list(map(float, texts))


def test_cells_of_one_form_keep_their_own_values():
    column = cells("<0,25", "<0,75", "1 234,5", "9 870,6", "<1e-2", "<4e-2", "7" + " " * 40)
    expected = [0.125, 0.375, 1234.5, 9870.6, 0.005, 0.02, 7]
    assert numbers("value", column, Feedback()).tolist() == expected


def test_limits_look_numeric_but_names_and_dates_do_not():
    assert looks_numeric(cells("<0,5", "bdl", "3", ""))
    assert not any(map(looks_numeric, [cells("A1", "7"), cells("2020-01-02"), cells("", None)]))


def test_classes_that_differ_in_case_or_spaces_are_one_under_the_commonest_spelling():
    codes, names = categories(cells("n-morb", "N-MORB ", "N-MORB", "N - MORB", "", "S10", "S2"))
    assert (codes.tolist(), names) == ([0, 0, 0, 0, -1, 2, 1], ("N-MORB", "S2", "S10"))


def test_a_numbered_class_is_one_however_it_is_stored():
    codes, names = categories(cells(21, "21.0", " 21", "2.10E+01", 3.5, NAN, None))
    assert (codes.tolist(), names) == ([1, 1, 1, 1, 0, -1, -1], ("3.5", "21"))


def test_every_spelling_of_a_date_gives_that_date():
    column = cells(
        *("1985-01-23", " 1/23/1985", "23.1.85", "23-Jan-85", "January 23rd, 1985", "19850123"),
        *("Wed, 23 Jan 1985", "23 de enero de 1985", "1985/1/23", 31070, 19850123.0),
        *(date(1985, 1, 23), datetime(1985, 1, 23)),
    )
    assert set(dates("date", column).tolist()) == {datetime(1985, 1, 23)}


def test_times_are_kept_and_empty_dates_are_unknown():
    column = cells("1985-01-23T18:00:00Z", "1/23/85 6:00 PM", "31070,75", "", None)
    assert dates("date", column).tolist() == [datetime(1985, 1, 23, 18)] * 3 + [None] * 2


def test_an_offset_is_applied_only_where_utc_is_asked_for():
    column = cells("2020-01-01 01:30+02:00", "31/12/2019 6:30 pm UTC-5", "2019-12-31T23:30Z")
    assert dates("start", column, utc=True).tolist() == [datetime(2019, 12, 31, 23, 30)] * 3
    assert dates("start", column[:1]).tolist() == [datetime(2020, 1, 1, 1, 30)]


def test_the_order_of_day_and_month_comes_from_other_rows_or_the_setting():
    assert dates("date", cells("3/4/2020", "23/4/2020"))[0] == np.datetime64("2020-04-03")
    assert dates("date", cells("3/4/2020"), "mdy")[0] == np.datetime64("2020-03-04")


@pytest.mark.parametrize(
    ("column", "order", "message"),
    [
        (["1/1/2020", "3/4/2020"], "auto", 'row 2: "3/4/2020" could have the day or the month'),
        (["3/4/2020", "23/4/2020", "4/23/2020"], "auto", 'both "23/4/2020" and "4/23/2020"'),
        (["23/4/2020"], "mdy", "does not have the month first"),
        (["30/2/2020"], "auto", "is not a date"),
    ],
)
def test_doubtful_dates_get_a_message(column, order, message):
    with pytest.raises(InputError, match=message):
        dates("date", cells(*column), order)
