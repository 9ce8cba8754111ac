import csv
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score, silhouette_samples
from sklearn.metrics.pairwise import nan_euclidean_distances

import lithocluster as lc
from lithocluster import cli
from lithocluster.core.errors import InputError, ModelError, OutputError, SettingError
from lithocluster.core.model.storage import read_model
from lithocluster.core.profiles.casts import BinLayout
from lithocluster.core.profiles.model import MaskedVectors, ProfileModel
from lithocluster.core.profiles.result import season
from lithocluster.tests.support.browser import PROGRAM, Browser
from lithocluster.tests.support.casts import casts, save
from lithocluster.tests.support.surveys import real

ROLES = {"date": "date", "station": "stn", "depth": "depth"}
QUICK = {"clusters": 3, "replicates": 5}
FIELDS = ["temp", "sal"]


def logs(count=30):
    """500 m holes in uneven intervals, with a dense layer at one of three depths."""
    random, rows = np.random.default_rng(1), []
    for hole in range(count):
        edges = np.append(0, random.uniform(0.5, 4, random.integers(200, 240)).cumsum())
        inside = abs(edges[:-1] - 80 - 130 * (hole % 3) - random.normal(0, 8)) < 50
        density = 2.7 + 0.4 * inside + random.normal(0, 0.05, len(inside))
        rows += [(f"DH{hole}", *each) for each in zip(edges, edges[1:], density, strict=False)]
    columns = map(np.array, zip(*rows, strict=True))
    return dict(zip(["hole", "from", "to", "density"], columns, strict=True)), np.arange(count) % 3


def where(table, rows):
    return {name: column[rows] for name, column in table.items()}


def read(path):
    with Path(path).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    path = tmp_path_factory.mktemp("profiles") / "states.json"
    return lc.profiles(casts()[0], FIELDS, **ROLES, **QUICK, model=path), path


@pytest.fixture
def bay(tmp_path):
    return str(shutil.copy(real("sf-bay-ctd", pattern="sfbay_ctd.csv")[0], tmp_path))


def test_the_number_of_states_is_chosen():
    table, truth = casts()
    result = lc.profiles(table, FIELDS, **ROLES, replicates=5)
    assert result.choice.clusters == 3
    assert adjusted_rand_score(truth, result.predictions.classes) == 1


def test_silhouettes_are_those_of_scikit_learn(fitted):
    table, truth = casts()
    parts = [table[name][table["depth"] > 2].reshape(45, -1) for name in FIELDS]
    expected = silhouette_samples(np.hstack([part / part.std() for part in parts]), truth)
    assert fitted[0].predictions.silhouette == pytest.approx(expected)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.floats(0, 0.8))
def test_distances_across_gaps_are_those_of_scikit_learn(seed, missing):
    random = np.random.default_rng(seed)
    gaps = (random.random((5, 11)) < missing)[random.integers(5, size=20)]
    first, second = np.split(np.where(gaps, np.nan, random.normal(size=gaps.shape)), [7])
    expected = nan_euclidean_distances(first, second) / np.sqrt(11)
    assert MaskedVectors.from_nan(first).distances(MaskedVectors.from_nan(second)) == pytest.approx(
        expected, nan_ok=True
    )


def test_faint_states_in_many_bins_are_found():
    random = np.random.default_rng(0)
    truth = np.arange(180) % 6
    values = 0.3 * random.normal(size=(6, 400))[truth] + random.normal(size=(180, 400))
    hole, depth = np.indices(values.shape).reshape(2, -1)
    table = {"hole": hole, "depth": depth, "density": values.ravel()}
    result = lc.profiles(table, "density", station="hole", depth="depth", clusters=6, bin_size=1)
    assert adjusted_rand_score(truth, result.predictions.classes) > 0.9


def test_intervals_count_by_their_length_in_each_bin():
    table = {"hole": list("aabbcc"), "from": [0, 1.5] * 3, "to": [1.5, 4] * 3}
    table["Cu"] = [10, 30, 11, 31, 50, 90]
    roles = {"station": "hole", "depth": "from", "depth_to": "to"}
    result = lc.profiles(table, "Cu", **roles, clusters=2, bin_size=2)
    assert result.vectors.tolist() == [[15, 30], [16, 31], [60, 90]]


def test_missing_stations_do_not_drive_the_states():
    table, truth = casts(90)
    week = np.repeat(np.arange(90), 36)
    lost = np.array(["A", "<b>C", "", ""])[week // 3 % 4]
    result = lc.profiles(where(table, table["stn"] != lost), FIELDS, **ROLES, **QUICK)
    assert adjusted_rand_score(truth, result.predictions.classes) == 1
    assert result.predictions.fits_none.sum() <= 2


@settings(max_examples=4, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.sampled_from([1, -1]), st.floats(0.001, 1000))
def test_row_order_units_and_the_sign_of_depth_change_nothing(fitted, seed, sign, unit):
    table = casts()[0]
    table |= {"depth": sign * table["depth"], "sal": unit * table["sal"]}
    table = where(table, np.random.default_rng(seed).permutation(len(table["sal"])))
    result = lc.profiles(table, FIELDS, **ROLES, **QUICK)
    assert result.predictions.classes.tolist() == fitted[0].predictions.classes.tolist()


def test_dates_given_as_the_campaign_are_still_dates(fitted):
    result = lc.applyprofiles(casts()[0], fitted[1], campaign="date", station="stn", depth="depth")
    assert str(result.campaigns.days[1]) == "2020-01-08"
    assert result.predictions.distance == pytest.approx(fitted[0].predictions.distance)


def test_each_row_may_have_its_own_time_of_day(fitted):
    table = casts()[0]
    times = [f"{day} {row % 24}:{row % 60:02}" for row, day in enumerate(table["date"])]
    result = lc.applyprofiles(table | {"date": times}, fitted[1], **ROLES)
    assert result.campaigns.names == fitted[0].campaigns.names
    times[99] = times[99].split()[0] + " 24:30"
    with pytest.raises(InputError, match=r'row 100: ".* 24:30" is not a date'):
        lc.applyprofiles(table | {"date": times}, fitted[1], **ROLES)


def test_a_named_campaign_may_last_several_days(fitted):
    table = casts()[0]
    table["cruise"] = np.repeat([f"C{99 - each}" for each in range(45)], 36)
    table["date"] = (table["date"].astype("datetime64[D]") + (table["stn"] == "B")).astype(str)
    result = lc.applyprofiles(table, fitted[1], campaign="cruise", **ROLES)
    assert result.output.rows[0][:2] == ("C99", "2020-01-01")
    assert result.predictions.classes.tolist() == fitted[0].predictions.classes.tolist()


def test_new_campaigns_fit_their_state_and_a_doctored_one_fits_none(fitted):
    table = casts(seed=5)[0]
    table["temp"][:36] += 0.8 * (table["depth"][:36] - 7)  # the same mean, in another shape
    predictions = lc.applyprofiles(table, fitted[1], **ROLES).predictions
    assert predictions.classes.tolist() == fitted[0].predictions.classes.tolist()
    assert predictions.fits_none[0]
    assert predictions.fits_none.sum() <= 2


def test_a_thin_campaign_keeps_its_row_and_can_be_classified_on_request(fitted, log):
    table = casts(3, seed=5)[0]
    table["stn"] = np.where(table["stn"] == "A", " a", "New")
    feedback = lc.Feedback(note=log.append)
    result = lc.applyprofiles(table, fitted[1], **ROLES, feedback=feedback)
    assert [(row[2], round(row[-1])) for row in result.output.rows] == [(None, 33)] * 3
    assert log.mentions("does not know", "New")
    predictions = lc.applyprofiles(table, fitted[1], **ROLES, min_coverage=30).predictions
    assert predictions.classes.tolist() == fitted[0].predictions.classes[:3].tolist()


def test_drill_holes_are_grouped_by_the_depth_of_their_layer():
    table, truth = logs()
    roles = {"station": "hole", "depth": "from", "depth_to": "to"}
    result = lc.profiles(table, "density", **roles, replicates=5)
    assert adjusted_rand_score(truth, result.predictions.classes) == 1
    assert (result.model.layout.top, result.model.layout.size) == (0, 5)
    first = result.model.characters[result.predictions.classes[0] - 1]
    depths = re.fullmatch(r"high density at (\d+)–(\d+)", first).groups()
    assert list(map(int, depths)) == pytest.approx([30, 130], abs=15)


def test_vectors_may_be_longer_than_any_stack():
    table, truth = logs(9)
    roles = {"station": "hole", "depth": "from", "depth_to": "to"}
    result = lc.profiles(table, "density", **roles, **QUICK, bin_size=0.25)
    assert result.vectors.shape[1] > 1500
    assert adjusted_rand_score(truth, result.predictions.classes) == 1


HOLES = {"station": "hole", "depth": "from", "depth_to": "to"}


def test_nuggets_do_not_decide_the_states(tmp_path):
    table, truth = logs()
    noise = np.random.default_rng(0).lognormal(-4, 1.8, len(table["to"]))
    table["Au"] = noise * np.where(table["density"] > 2.9, 10, 1)
    result = lc.profiles(table, "Au", **HOLES, **QUICK, model=tmp_path / "m.json")
    assert adjusted_rand_score(truth, result.predictions.classes) == 1
    depths = re.findall(r"\d+", result.model.characters[result.predictions.classes[0] - 1])
    assert list(map(int, depths)) == pytest.approx([30, 130], abs=15)
    own = result.vectors[result.predictions.classes == 1, 0]
    assert result.model.centroids[0, 0] == pytest.approx(np.exp(np.log(own).mean()), rel=1e-3)
    again = lc.applyprofiles(table, tmp_path / "m.json", **HOLES, report=tmp_path / "r.html")
    assert again.predictions.distance == pytest.approx(result.predictions.distance)
    assert re.search(
        r'"type": ?"log"',
        (tmp_path / "r.html").read_text(encoding="utf-8").split("centroids-0-0")[-1],
    )
    assert re.search(r'"name": ?"State 3"', (tmp_path / "r.html").read_text(encoding="utf-8"))
    assert not lc.profiles(table, "Au", **HOLES, **QUICK, log_skewed=False).model.floors.any()


def test_a_thermocline_is_not_taken_in_logarithm():
    table = casts()[0]
    table["temp"] *= 0.15 + 5 * np.exp(-table["depth"] / 2)
    assert not lc.profiles(table, FIELDS, **ROLES, **QUICK).model.floors.any()


def test_a_station_of_thin_campaigns_alone_is_not_averaged_in_as_zero(log):
    table = casts()[0]
    table["date"] = (table["date"].astype("datetime64[D]") + (table["stn"] == "B")).astype(str)
    result = lc.profiles(table, FIELDS, **ROLES, **QUICK, feedback=lc.Feedback(note=log.append))
    assert result.model.means[0] == pytest.approx([12, 18], abs=0.3)
    assert log.mentions("lasts several days")


def test_shallow_casts_keep_their_top():
    table = casts()[0]
    table["depth"] /= 5
    assert lc.profiles(table, FIELDS, **ROLES, **QUICK).model.layout.tops.min() == 0


def test_a_station_number_may_lose_its_zero():
    table = casts()[0] | {"stn": np.tile(np.repeat(["01", "02", "10"], 12), 45)}
    table["stn"][:12] = "1"
    model = lc.profiles(table, FIELDS, **ROLES, **QUICK).model
    table["stn"] = table["stn"].astype(int)
    assert len(model.layout.stations) == 3
    assert (lc.applyprofiles(table, model, **ROLES).predictions.coverage == 1).all()


def test_odd_interval_ends_are_read_or_refused():
    table = logs(9)[0]

    def vectors(change):
        return lc.profiles(table | change, "density", **HOLES, **QUICK).vectors

    clean = vectors({})
    np.testing.assert_allclose(vectors({"from": -table["from"]}), clean)
    blank = np.where(np.arange(len(table["to"])) == 50, 0, table["to"])
    np.testing.assert_allclose(vectors({"to": blank})[:, :10], clean[:, :10])
    with pytest.raises(InputError, match="If it is a length"):
        vectors({"to": table["to"] - table["from"]})


@pytest.mark.parametrize(
    "change", [{"members": [[None] * 60] * 45}, {"class_of": [0] * 45}, {"floors": [-1, 0]}]
)
def test_a_model_of_the_right_shape_may_still_be_damaged(fitted, tmp_path, change):
    path = tmp_path / "bad.json"
    path.write_text(
        json.dumps(json.loads(fitted[1].read_text(encoding="utf-8")) | change), encoding="utf-8"
    )
    with pytest.raises(ModelError, match="damaged"):
        lc.applyprofiles(casts(1)[0], path, **ROLES)


def test_qgis_takes_the_field_named_depth_unasked(processing, tmp_path):
    asked = {"INPUT": save(casts()[0], tmp_path / "casts.csv"), "DATE": "date", "FIELDS": FIELDS}
    results = processing.run("lithocluster:profiles", asked | {"CLUSTERS": 3, "OUTPUT": "memory:"})
    assert results["OUTPUT"].featureCount() == 45


def test_a_season_may_span_the_new_year():
    assert season(np.array([9, 9, 0, 0, 0, 1, 0, 0, 0, 0, 9, 9])) == "Nov–Feb"


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"depth": ""}, SettingError, "holds the depth"),
        ({"date": "", "station": ""}, SettingError, "date or campaign"),
        ({"depth": "temp"}, SettingError, "cannot be a variable"),
        ({"station": "site"}, InputError, 'no field "site"'),
        ({"skip_top": 50}, InputError, "below a depth of 50"),
        ({"clusters": 45}, InputError, "only 45 can be used"),
        ({"bin_size": 1e-7}, InputError, "too many bins"),
    ],
)
def test_a_mistake_is_named(change, error, words):
    with pytest.raises(error, match=words):
        lc.profiles(casts()[0], FIELDS, **ROLES | QUICK | change)


def test_the_input_is_never_overwritten(tmp_path):
    path = save(casts()[0], tmp_path / "casts.csv")
    with pytest.raises(OutputError, match="overwrite the input"):
        lc.profiles(path, FIELDS, **ROLES, centroids=path)


def test_each_kind_of_model_names_the_tool_for_it(fitted, tmp_path):
    with pytest.raises(ModelError, match="applyprofiles"):
        read_model(fitted[1])
    lc.kmeanstable(casts()[0], fields=FIELDS, clusters=2, model=tmp_path / "rows.json")
    with pytest.raises(ModelError, match="applytable"):
        lc.applyprofiles(casts()[0], tmp_path / "rows.json", **ROLES)


@pytest.mark.parametrize("key", ["layout", "scales", "centroids", "members", "class_of"])
@pytest.mark.parametrize("value", [None, [[1, "a"]], [7]])
def test_a_damaged_model_is_refused(fitted, tmp_path, key, value):
    path = tmp_path / "bad.json"
    path.write_text(
        json.dumps(json.loads(fitted[1].read_text(encoding="utf-8")) | {key: value}),
        encoding="utf-8",
    )
    with pytest.raises(ModelError, match="damaged"):
        lc.applyprofiles(casts(1)[0], path, **ROLES)


def test_the_commands_of_the_manual_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(casts(12)[0], tmp_path / "casts.csv")
    save(casts(2, seed=1)[0], tmp_path / "new.csv")
    save(logs(9)[0], tmp_path / "logs.csv")
    text = (Path(__file__).parents[2] / "docs/guide/tables.md").read_text(encoding="utf-8")
    commands = re.findall(r"^ +lithocluster (\w*profiles .+)$", text, re.MULTILINE)
    assert [cli.run(shlex.split(command)) for command in commands] == [0, 0, 0]


@pytest.mark.skipif(not PROGRAM, reason="Chromium is absent")
def test_the_report_draws_in_a_browser_and_names_stay_text(fitted, tmp_path):
    lc.applyprofiles(casts(6)[0], fitted[1], **ROLES, report=tmp_path / "report.html")
    browser = Browser(tmp_path / "profile")
    try:
        browser.open(tmp_path / "report.html")
        assert browser.errors == []
        assert browser.ask("document.querySelectorAll('.js-plotly-plot').length") == 10
        assert "Station <b>C" in browser.ask("document.body.innerText")
    finally:
        browser.close()


def test_the_bay_has_three_seasonal_states_in_qgis_and_from_the_command(
    bay, processing, tmp_path, figure
):
    asked = {"INPUT": bay, "DATE": "date", "STATION": "stn", "DEPTH": "depth"}
    files = {name: str(tmp_path / f"{name}.csv") for name in ("OUTPUT", "SUMMARY", "CENTROIDS")}
    model = {"MODEL": str(tmp_path / "bay.json")}
    processing.run(
        "lithocluster:profiles", asked | files | model | {"FIELDS": FIELDS, "CLUSTERS": 3}
    )
    means = [(float(row["Mean temp"]), float(row["Mean sal"])) for row in read(files["SUMMARY"])]
    assert np.array(means) == pytest.approx(np.array([(14, 18), (13.5, 27), (19, 29)]), abs=0.8)
    rows = read(files["OUTPUT"])
    assert len(rows) == 398
    for state, months in (("1", range(1, 6)), ("3", range(5, 11))):
        inside = [int(row["date"][5:7]) in months for row in rows if row["cluster"] == state]
        assert figure(np.mean(inside), f"state {state} in season") > 0.8

    states = [row["cluster"] for row in rows]
    flags = "--date date --station stn --depth depth --fields sal temp --clusters 3 --output"
    assert cli.run(["profiles", bay, *flags.split(), str(tmp_path / "command.csv")]) == 0
    assert [row["cluster"] for row in read(tmp_path / "command.csv")] == states
    again = processing.run("lithocluster:applyprofiles", asked | model | {"OUTPUT": "memory:"})
    assert [str(each["cluster"] or "") for each in again["OUTPUT"].getFeatures()] == states


def test_later_bay_campaigns_fit_the_earlier_states_unless_doctored(bay, figure):
    rows = read(bay)
    table = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    late = np.array([int(day[-4:]) >= 2000 for day in table["date"]])
    model = lc.profiles(where(table, ~late), FIELDS, **ROLES, **QUICK).model
    table = where(table, late & (table["temp"] != ""))
    predictions = lc.applyprofiles(table, model, **ROLES).predictions
    assert figure(predictions.fits_none[predictions.classes > 0].mean(), "false alarms") < 0.05
    table["temp"] = table["temp"].astype(float) + 15
    predictions = lc.applyprofiles(table, model, **ROLES).predictions
    assert figure(predictions.fits_none[predictions.classes > 0].mean(), "15 °C warmer") > 0.9


def test_a_campaign_that_matches_two_states_has_no_silhouette():
    layout = BinLayout(("v",), ("",), 0, 1, np.zeros(12, int), np.zeros(12, int), np.arange(12))
    for seed in range(20):
        vector = np.random.default_rng(seed).normal(size=(1, 12))
        averaged = (vector + vector + vector) / 3  # the same, but for rounding
        members = np.where(np.arange(12) % 2 == [[0], [1]], averaged, np.nan)
        centroids = np.nan_to_num(members)
        model = ProfileModel(layout, np.zeros(1), np.ones(1), centroids, members, np.arange(2), {})
        assert model.predict(vector, 0.5, lc.Feedback()).silhouette == 0


@pytest.mark.parametrize(
    ("salinity", "fields"),
    [("sal", "temp, sal"), ("sal", ["temp,sal"]), ("sal, psu", ["temp", "sal, psu"])],
)
def test_fields_are_split_at_commas_unless_a_column_has_that_name(fitted, salinity, fields):
    table = casts()[0]
    table[salinity] = table.pop("sal")
    classes = lc.profiles(table, fields, **ROLES, **QUICK).predictions.classes
    assert classes.tolist() == fitted[0].predictions.classes.tolist()
