"""Classifying rows, and holding out whole wells."""

import numpy as np
import pytest

import lithocluster
from lithocluster.core.errors import InputError
from lithocluster.tests.support import surveys
from lithocluster.tests.support.outcrops import wells


def validation(verb, table, **options):
    return verb(table, class_field="rock", **options).model.diagnostics["validation"]


@pytest.mark.filterwarnings("ignore:No field helps")
@pytest.mark.parametrize("verb", [lithocluster.classifytable, lithocluster.lvqtable])
def test_a_field_of_wells_is_found_and_keeps_the_accuracy_honest(verb):
    found = validation(verb, wells())
    assert found["kind"] == 'by "Well Name"' and found["accuracy"] < 0.5
    assert validation(verb, wells(), group_field="none")["accuracy"] > 0.7
    named = validation(verb, wells("Forage"), group_field="forage")
    assert named["accuracy"] == found["accuracy"]


@pytest.mark.parametrize(
    ("heading", "found"),
    [("BHID", True), ("hole_id", True), ("HoleNo", True), ("Site", True), ("Whole rock", False)],
)
def test_usual_headings_of_groups_are_known(heading, found):
    kind = validation(lithocluster.lvqtable, wells(heading), epochs=1)["kind"]
    assert (kind == f'by "{heading}"') is found


def test_a_site_for_each_class_is_no_default_group():
    table = wells("note")
    table["site"] = table["rock"]
    assert "at random" in validation(lithocluster.lvqtable, table, epochs=1)["kind"]


@pytest.mark.parametrize(("name", "message"), [("rock", "holds the class"), ("pit", "group field")])
def test_a_wrong_group_field_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        lithocluster.classifytable(wells(), class_field="rock", group_field=name)


def test_probabilities_are_close_to_those_of_bayes_rule():
    random = np.random.default_rng(0)
    first = random.random(1500) < 0.7
    values = {"a": random.normal(2.0 * first), "b": random.normal(size=1500)}
    training, a = values | {"rock": np.where(first, "A", "B")}, np.linspace(-1, 3, 21)
    result = lithocluster.classifytable(
        {"a": a, "b": 0 * a}, training, class_field="rock", fields="a, b"
    )
    bayes = 1 / (1 + 0.3 / 0.7 * np.exp(2 - 2 * a))
    assert np.abs(result.probabilities[0] - bayes).mean() < 0.06


def test_a_saved_model_repeats_rows_with_gaps_and_its_columns_are_no_measurements(tmp_path):
    table = wells()
    table["GR"][::3] = np.nan
    options = {"model": tmp_path / "m.json", "output": tmp_path / "out.csv", "group_field": "none"}
    result = lithocluster.classifytable(table, class_field="rock", **options)
    assert np.mean(result.to_frame()["class"] == table["rock"]) > 0.95
    again = lithocluster.applytable(table, tmp_path / "m.json")
    np.testing.assert_array_equal(again.probabilities, result.probabilities)
    clustered = lithocluster.kmeanstable(tmp_path / "out.csv", clusters=2)
    assert clustered.model.layers == ("GR", "PE", "RHOB", "DT")


def test_basalts_are_classified_as_well_as_by_a_forest(figure):
    test, training = surveys.real("basalts", pattern="*.csv")
    frame = lithocluster.classifytable(test, training, class_field="AFFINITY").to_frame()
    # The forest of benchmarks/outcrops_tables.py gets 168 of the 182.
    assert figure((frame["class"] == frame["AFFINITY"]).sum()) >= 168
