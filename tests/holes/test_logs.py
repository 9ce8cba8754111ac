"""Tables whose rows lie down holes: weights, context and normalising."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import lithocluster
from lithocluster.core.errors import ModelError, SettingError
from lithocluster.core.feedback import SILENT
from lithocluster.core.model.beds import chain_posteriors, even_affinities
from lithocluster.tests.support.holes import count_beds, wells
from lithocluster.tests.support.surveys import real

LOGS = wells()
BEDS = 4 * 15


def kmeans(table=LOGS, **options):
    return lithocluster.kmeanstable(table, **{"clusters": 3} | options)


@given(st.integers(0, 10_000))
def test_the_chain_gives_the_sums_over_every_sequence(seed):
    random = np.random.default_rng(seed)
    logs, joined = random.normal(0, 2, (3, 5)), np.append(False, random.random(4) < 0.7)
    affinities = random.normal(0, 1, (3, 3))
    affinities += affinities.T
    sums = np.zeros((3, 5))
    for path in map(np.array, itertools.product(range(3), repeat=5)):
        contacts = affinities[path[:-1], path[1:]] @ joined[1:]
        sums[path, range(5)] += np.exp(logs[path, range(5)].sum() + contacts)
    found = chain_posteriors(logs, joined, affinities, SILENT)
    np.testing.assert_allclose(found, sums / sums.sum(axis=0), atol=1e-4)


def test_a_long_chain_has_no_seams():
    logs, affinities = np.random.default_rng(0).normal(0, 1, (3, 4000)), even_affinities(3, 2)
    whole = chain_posteriors(logs, np.arange(4000) > 0, affinities, SILENT)
    part = chain_posteriors(logs[:, 1500:2700], np.arange(1200) > 0, affinities, SILENT)
    np.testing.assert_allclose(whole[:, 1700:2500], part[:, 200:1000], atol=1e-4)


@pytest.mark.parametrize("verb", ["kmeanstable", "gmmtable", "iwkmeanstable"])
def test_context_turns_speckle_into_the_true_beds(verb):
    alone, together = (
        getattr(lithocluster, verb)(LOGS, clusters=3, **options).classes
        for options in ({"spatial": 0}, {})
    )
    assert count_beds(LOGS, alone) > 4 * BEDS
    assert count_beds(LOGS, together) < 2 * BEDS
    assert adjusted_rand_score(LOGS["rock"], together) > 0.85


def test_the_order_of_rows_and_the_sign_of_depths_change_nothing():
    result = kmeans()
    mixed = LOGS.sample(frac=1, random_state=0).assign(depth=lambda table: -table["depth"])
    again = lithocluster.applytable(mixed, result.model)
    assert (again.classes == result.classes[mixed.index]).all()


def test_a_table_with_no_holes_or_with_none_named_takes_each_row_alone():
    alone = kmeans(spatial=0).classes
    assert (kmeans(LOGS[["gamma", "sonic"]]).classes == alone).all()
    assert (kmeans(hole_field="none", fields=["gamma", "sonic"]).classes == alone).all()


def test_context_that_was_asked_for_in_vain_is_reported(log):
    kmeans(LOGS[["gamma", "sonic"]], spatial=2, feedback=log.feedback)
    assert log.mentions("spatial context does nothing")


def test_a_heading_of_many_digits_does_not_stall_the_search_for_coordinates():
    assert kmeans(LOGS.rename(columns={"sonic": "1" * 60 + "q"})).model.layers[0] == "gamma"


def test_a_blind_well_gets_beds_like_those_that_were_logged():
    logs = wells(count=5, noise=0.9)
    blind, training = logs[logs["well"] == "W0"], logs[logs["well"] != "W0"]
    alone, together = (
        lithocluster.classifytable(
            blind.drop(columns="rock"), training, class_field="rock", spatial=strength
        ).to_frame()["class"]
        for strength in (0, 1)
    )
    assert (together == blind["rock"]).mean() > (alone == blind["rock"]).mean() + 0.1
    assert 0.75 * 15 <= count_beds(blind, together) <= 1.25 * 15


def test_intervals_count_by_their_length():
    lengths = np.tile([9.0, 1, 1, 1], 30)
    grades = np.tile([1.0, 2, 20, 20], 30) + np.random.default_rng(0).normal(0, 0.01, 120)
    bases = lengths.cumsum()
    table = {"hole": ["A"] * 120, "from": bases - lengths, "to": bases, "grade": grades}
    result = kmeans(table, clusters=2, spatial=0, transforms="*: none")
    low = result.classes[0] - 1
    assert result.legend.shares[low] == pytest.approx(10 / 12)
    assert result.legend.classes[low].medians[0] == pytest.approx(1, abs=0.02)


def test_normalising_removes_a_tool_s_calibration_and_goes_with_the_model():
    logs = wells(noise=0.2)
    shifted = logs.assign(
        gamma=np.where(logs["well"] < "W2", logs["gamma"] * 1.3 + 30, logs["gamma"])
    )
    assert adjusted_rand_score(logs["rock"], kmeans(shifted).classes) < 0.7
    result = kmeans(shifted, normalise=True)
    assert adjusted_rand_score(logs["rock"], result.classes) > 0.98
    assert (lithocluster.applytable(logs, result.model).classes == result.classes).all()
    with pytest.raises(SettingError, match="HOLE_FIELD"):
        lithocluster.applytable(logs[["gamma", "sonic"]], result.model)


@pytest.fixture
def stored(tmp_path):
    """A result whose hole and depth had to be named, and its classes."""
    table, path = LOGS.rename(columns={"well": "poço", "depth": "prof"}), tmp_path / "classes.csv"
    options = {"hole_field": "poço", "depth_field": "prof", "normalise": True, "spatial": 2}
    return path, kmeans(table, output=path, **options).classes


def test_a_stored_result_keeps_its_holes(stored):
    path, classes = stored
    assert (lithocluster.applytable(result=path).classes == classes).all()
    assert (kmeans(None, result=path, spatial=2).classes == classes).all()


def test_merging_classes_moves_no_contact(stored):
    path, classes = stored
    merged = lithocluster.group(result=path, groups="1, 2").classes
    assert adjusted_rand_score(classes == 3, merged) == 1


@pytest.mark.parametrize(
    "damage",
    [{"beds": 3}, {"beds": {"strength": -1}}, {"normalised": {"gamma": [1]}}, {"hole_field": 3}],
)
def test_a_damaged_model_is_refused(tmp_path, damage):
    path = tmp_path / "model.json"
    kmeans(model=path)
    document = json.loads(path.read_text("utf-8"))
    document["reading"] |= damage
    path.write_text(json.dumps(document), "utf-8")
    with pytest.raises(ModelError):
        lithocluster.applytable(LOGS, path)


def test_blind_wells_of_panoma_get_about_as_many_beds_as_the_core():
    logs = pd.read_csv(*real("holes/panoma", pattern="logs.csv"))
    logs = logs.rename(columns={"Well Name": "well"})
    blind = logs[logs["well"].isin(sorted(set(logs["well"]))[::2])]
    result = lithocluster.classifytable(
        blind.drop(columns="Facies"), logs.drop(blind.index), class_field="Facies"
    )
    beds = count_beds(blind, result.classes)
    assert beds == pytest.approx(count_beds(blind, blind["Facies"]), rel=0.25)
