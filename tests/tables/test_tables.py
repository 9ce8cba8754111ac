import csv
import doctest

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import lithocluster
from lithocluster import LithoClusterError, cli
from lithocluster.api import tables
from lithocluster.core.names import find_field
from lithocluster.core.tables.records import parts_of
from lithocluster.tests.support import surveys
from lithocluster.tests.support.assays import MEANS, TRUTH, assays

ELEMENTS = "K2O, Sc, Rb, Sr, Y, Zr, Nb, Ba, La, Ce, Nd, Sm, Eu, Yb"


@pytest.mark.parametrize("verb", ["kmeanstable", "iwkmeanstable", "gmmtable"])
def test_known_groups_are_found_without_identifiers_or_positions(verb):
    result = getattr(lithocluster, verb)(assays(), clusters=3)
    assert result.model.layers == tuple(MEANS) and adjusted_rand_score(TRUTH, result.classes) == 1


def test_the_number_of_groups_is_recommended_and_nodes_keep_them_apart():
    assert lithocluster.choosektable(assays()).clusters == 3
    nodes = lithocluster.somtable(assays(), columns=4, rows=3).classes
    assert len(set(zip(nodes, TRUTH, strict=True))) == len(set(nodes))


@pytest.mark.parametrize("verb", ["kmeanstable", "iwkmeanstable", "gmmtable"])
def test_a_table_with_no_complete_row_is_classified_from_what_each_row_has(verb):
    table = assays(0.15)
    for offset, name in enumerate(MEANS):
        table[name][offset::4] = np.nan
    result = getattr(lithocluster, verb)(table, clusters=3)
    used = sum(np.isfinite(table[name]) for name in MEANS)
    assert np.array_equal(result.used, used) and np.array_equal(result.classes > 0, used >= 2)
    assert surveys.agreement(result.classes[used >= 2], TRUTH[used >= 2]) > 0.97


def test_the_fewest_values_can_be_set_and_a_model_keeps_it():
    table = assays(0.3)
    result = lithocluster.kmeanstable(table, clusters=3, min_values=4)
    assert np.array_equal(result.classes > 0, result.used == 4)
    assert np.array_equal(lithocluster.applytable(table, result.model).classes, result.classes)


def test_a_ratio_is_a_feature_like_any_field(tmp_path):
    table = assays()
    table["Nb"][0] = 0
    named = lithocluster.kmeanstable(table, fields="Zr/Nb", clusters=3, model=tmp_path / "m.json")
    ratio = np.append(np.nan, table["Zr"][1:] / table["Nb"][1:])
    assert np.array_equal(named.classes, lithocluster.kmeanstable({"r": ratio}, clusters=3).classes)
    other = {"NB (ppm)": table["Nb"], "zr_ppm": table["Zr"]}
    assert np.array_equal(
        lithocluster.applytable(other, tmp_path / "m.json").classes, named.classes
    )


def test_skewed_concentrations_are_taken_in_logarithm_and_others_are_not():
    random = np.random.default_rng(0)
    table = {"Cu": random.lognormal(3, 0.7, 300), "SiO2": random.normal(50, 3, 300)}
    table["d13C"] = random.lognormal(0, 1, 300) - 2
    steps = lithocluster.kmeanstable(table, clusters=2).model.transforms.steps
    assert [(step.kind, step.rows) for step in steps] == [("log", (0,))]


def test_a_few_samples_that_agree_are_a_class_and_a_typing_error_is_not():
    values = np.random.default_rng(0).normal(size=1000) + 8 * (np.arange(1000) % 2)
    values[:12] += 80
    values[20] = -900
    classes = lithocluster.kmeanstable({"a": values}, clusters=3).classes
    assert np.flatnonzero(classes == 3).tolist() == list(range(12)) and classes[20] == 1


def test_a_field_of_noise_gets_no_weight():
    table = assays() | {"noise": np.random.default_rng(1).normal(size=600)}
    weights = lithocluster.iwkmeanstable(table, clusters=3).model.diagnostics["weights"]
    assert weights.pop("noise") < 0.01 < min(weights.values())


def test_a_raster_model_classifies_samples():
    layers = surveys.units()[0]
    result = lithocluster.kmeans(layers, clusters=3)
    rows = lithocluster.applytable({n: v.ravel() for n, v in layers.items()}, result.model)
    assert np.array_equal(rows.classes, result.classes.ravel())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fields": "Zr, Hf"}, 'no field "Hf"'),
        ({"fields": "Zr/Hf"}, 'no field "Hf"'),
        ({"transforms": "Zr: detrend"}, "for grids"),
        ({"cell_size": 1}, "no option called 'cell_size'"),
        ({"preset": "basalt"}, 'no field "K2O"'),
    ],
)
def test_what_cannot_be_done_is_named(options, cause):
    with pytest.raises(LithoClusterError, match=cause):
        lithocluster.kmeanstable(assays(), clusters=3, **options)


@given(
    st.sampled_from(["{}", " {} ", "{} (ppm)", "{}_ppm", "{} [ppm]"]),
    st.sampled_from([str, str.upper, str.lower]),
)
def test_a_field_is_found_whatever_its_case_spaces_or_unit(form, case):
    heading = case(form.format("Zr"))
    assert find_field("Zr", ["Zn", heading, "Zr/Nb"]) == heading


def test_a_slash_in_a_name_and_another_unit_are_not_misread():
    assert parts_of("Sr87/Sr86", ["Sr87/Sr86", "Sr"]) == ["Sr87/Sr86"]
    assert parts_of("Sr87/Sr86/Sr", ["Sr87/Sr86", "Sr"]) == ["Sr87/Sr86", "Sr"]
    with pytest.raises(LithoClusterError, match="no field"):
        find_field("Cu_ppm", ["Cu_pct"])


def test_the_command_keeps_every_basalt_and_field(tmp_path):
    (path,) = surveys.real("basalts", pattern="training.csv")
    output = tmp_path / "out.csv"
    arguments = [str(path), "--fields", ELEMENTS, "--clusters=3", f"--output={output}"]
    assert cli.run(["kmeanstable", *arguments, f"--report={tmp_path / 'r.html'}"]) == 0
    with path.open(encoding="utf-8") as first, output.open(encoding="utf-8-sig") as second:
        before, after = list(csv.DictReader(first)), list(csv.DictReader(second))
    assert [row["Zr"] for row in after] == [row["Zr"] for row in before]
    counts = [sum(bool(row[name]) for name in ELEMENTS.split(", ")) for row in before]
    assert [row["cluster"] != "" for row in after] == [count >= 3 for count in counts]
    assert (tmp_path / "r.html").exists()


def test_the_example_in_the_api_runs():
    assert doctest.testmod(tables) == (0, 1)


def test_the_last_part_of_ilr_is_not_said_to_be_constant(log):
    parts = np.random.default_rng(0).lognormal(size=(3, 60))
    table = dict(zip(["Si", "Al", "Fe"], parts, strict=True))
    lithocluster.kmeanstable(table, clusters=3, transforms="*: ilr", feedback=log.feedback)
    assert log.mentions("ilr")
    assert not log.mentions("constant")
