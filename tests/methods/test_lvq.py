"""The engine of LVQ: its rules, folds, characters and models."""

import json
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import mahalanobis
from sklearn.metrics import precision_recall_fscore_support

from lithocluster.core.errors import Cancelled, InputError, ModelError, OutputError
from lithocluster.core.features.labels import TrainingLabels
from lithocluster.core.features.recipe import TransformSettings
from lithocluster.core.feedback import Feedback
from lithocluster.core.formats.driver import Layer, load_driver
from lithocluster.core.methods import Gmm
from lithocluster.core.methods.codebook import Codebook
from lithocluster.core.methods.lvq import (
    LVQ_VARIANTS,
    HeldOut,
    Lvq,
    assign_folds,
    validation_scores,
)
from lithocluster.core.model.model import character_names, character_shares
from lithocluster.core.model.storage import read_model, write_model
from lithocluster.core.pipeline.clustering import MatchSettings, apply_model, cluster
from lithocluster.core.pipeline.run import Outputs, Run
from lithocluster.core.rasters.source import RasterDataset
from lithocluster.core.tables.records import field_values, read_records
from lithocluster.core.tables.source import PRESETS, TableDataset
from lithocluster.tests.support.surveys import read, real, units, write_all

ELEMENTS = PRESETS["basalt-elements"].split()


def labelled(values, classes, groups=None, names="ABCDEF"):
    nowhere = np.zeros((2, len(classes)))
    return TrainingLabels(values, nowhere, classes, tuple(names[: classes.max() + 1]), groups)


@dataclass(frozen=True)
class LabelledTable(TableDataset):
    labels: TrainingLabels | None = None

    def training_labels(self, source, seed, feedback):
        return self.labels


@dataclass(frozen=True)
class LabelledRasters(RasterDataset):
    labels: TrainingLabels | None = None

    def training_labels(self, source, seed, feedback):
        return self.labels


def table(values, fields=None, labels=None):
    fields = fields or [f"v{row}" for row in range(len(values))]
    records = read_records(dict(zip(fields, values, strict=True)), Feedback())
    return LabelledTable(records, fields, labels=labels)


def trained(samples, values=None, feedback=None, fields=None, **method):
    dataset = table(samples.values if values is None else values, fields, samples)
    every_field = TransformSettings(transforms="*: use")  # the labels are given for them all
    return cluster(dataset, Lvq(**method), every_field, Run(feedback=feedback))


def clouds(sizes, gap=6.0, seed=0):
    classes = np.arange(len(sizes)).repeat(sizes)
    return np.random.default_rng(seed).normal(size=(3, len(classes))) + gap * classes, classes


@pytest.mark.parametrize(
    ("variant", "class_of", "sample", "expected"),
    [
        # The sample is of class 0. The rate is 0.1, and OLVQ1's are 0.25.
        ("lvq1", [0, 1], [1.8, 1], [[0.18, 0.1], [4, 0]]),
        ("lvq1", [1, 0], [1.8, 1], [[-0.18, -0.1], [4, 0]]),
        ("lvq1", [0, 1], [3, np.nan], [[0, 0], [4.1, 0]]),
        ("olvq1", [0, 1], [1.8, 1], [[0.45, 0.25], [4, 0]]),
        ("lvq2.1", [1, 0], [1.8, 1], [[-0.18, -0.1], [3.78, 0.1]]),
        ("lvq2.1", [1, 0], [1, 0], [[0, 0], [4, 0]]),  # 1/3 is outside the window of 0.7/1.3
        ("lvq2.1", [0, 0], [1.8, 1], [[0, 0], [4, 0]]),
        ("lvq3", [0, 1], [1.8, 1], [[0.18, 0.1], [4.22, -0.1]]),
        ("lvq3", [0, 0], [1.8, 1], [[0.036, 0.02], [3.956, 0.02]]),
    ],
)
def test_one_step_matches_a_hand_calculation(variant, class_of, sample, expected):
    book = Codebook(np.array([[0.0, 0], [4, 0]]), np.array(class_of), np.full(2, 0.25))
    samples = np.array([sample], float)
    squared = book.squared_distances(samples, np.diag(1.0 * np.isfinite(sample))[None])
    book.step(variant, samples, np.array([0]), squared, 0.1)
    np.testing.assert_allclose(book.prototypes, expected)


def test_an_olvq1_rate_falls_when_right_and_rises_when_wrong():
    book = Codebook(np.array([[0.0], [4]]), np.array([0, 1]), np.full(2, 0.2))
    samples = np.array([[1.0], [3]])
    book.step(
        "olvq1", samples, np.array([0, 0]), book.squared_distances(samples, np.eye(1)[None]), 0
    )
    np.testing.assert_allclose(book.rates, [0.2 / 1.2, 0.2 / 0.8])


@pytest.mark.parametrize("variant", LVQ_VARIANTS)
def test_every_variant_learns_a_ring_that_centroids_cannot(variant):
    random = np.random.default_rng(0)
    classes, turn = np.arange(400) % 2, random.uniform(0, 2 * np.pi, 400)
    values = 3 * classes * np.array([np.cos(turn), np.sin(turn)]) + random.normal(0, 0.4, (2, 400))
    scores = trained(labelled(values, classes), variant=variant).model.diagnostics["validation"]
    assert scores["accuracy"] > 0.97
    assert scores["baseline"]["accuracy"] < 0.8


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), max_size=60), st.integers(2, 6))
def test_no_group_is_split_and_no_fold_is_empty(pairs, count):
    classes, groups = np.array([*pairs, (0, 0), (1, 1)]).T
    folds = assign_folds(labelled(np.zeros((1, len(classes))), classes, groups), count)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(folds.max() + 1))
    assert 2 <= len(set(folds)) <= count


def test_folds_by_group_do_not_reward_memorising():
    random = np.random.default_rng(0)
    groups = np.arange(40).repeat(15)
    values = random.normal(size=(6, 40))[:, groups] + random.normal(0, 0.05, (6, 600))
    leaky, honest = (
        trained(labelled(values, groups % 2, each), prototypes=20).model.diagnostics["validation"]
        for each in (None, groups)
    )
    assert leaky["accuracy"] > 0.95
    assert honest["accuracy"] < 0.7


def test_scores_are_those_of_scikit_learn():
    known, predicted = np.random.default_rng(0).integers(3, size=(2, 200))
    scores = validation_scores(
        HeldOut(5, predicted, known, *np.ones((2, 200))), labelled(known[None], known)
    )
    expected = precision_recall_fscore_support(known, predicted)[:3]
    np.testing.assert_allclose([scores[key] for key in ("precision", "recall", "f1")], expected)


def test_a_class_accepts_99_percent_of_new_samples_and_no_stranger():
    values, classes = clouds([2000, 2000], seed=1)
    values = np.hstack([values, [[40], [-40], [0]]])
    result = trained(labelled(*clouds([1000, 1000])), values)
    names = character_names(result.characters, result.model)
    assert np.mean(names[:-1] == np.array(["A", "B"])[classes]) == pytest.approx(0.99, abs=0.008)
    assert names[-1] == "none"


def test_a_sparse_row_is_measured_over_the_values_it_has():
    values, classes = clouds([100, 100])
    values[2] += values[0]
    result = trained(labelled(values, classes), np.array([[1, 0], [np.nan, 0], [4, 0]]))
    model, has = result.model, [0, 2]
    prototypes = np.linalg.solve(model.scaling.matrix, model.prototypes.T).T + model.scaling.centre
    inverse = np.linalg.inv(model.characters.covariance[np.ix_(has, has)])
    each = np.array([mahalanobis([1, 4], prototype[has], inverse) for prototype in prototypes])
    near, far = sorted(each[model.class_of == index].min() ** 2 for index in (0, 1))
    assert result.distance[0] == pytest.approx(near**0.5, rel=1e-3)
    assert result.confidence[0] == pytest.approx((far - near) / (far + near), rel=1e-3)


def test_a_small_class_is_not_pushed_aside():
    values, classes = clouds([500, 500], gap=1.5, seed=1)
    right = trained(labelled(*clouds([67, 4839], gap=1.5)), values).classes == classes + 1
    assert min(right[:500].mean(), right[500:].mean()) > 0.75


def test_a_class_of_one_sample_is_learned_and_said_to_be_untested(log):
    values, classes = clouds([30, 2, 1])
    result = trained(labelled(values, classes), feedback=log.feedback)
    np.testing.assert_array_equal(result.classes, classes + 1)
    assert character_names(result.characters, result.model)[-1] == "C"
    assert any('"C" cannot be tested' in line for line in log)


@pytest.mark.parametrize("variant", LVQ_VARIANTS)
def test_one_sample_of_each_class_is_enough(variant):
    assert trained(labelled(*clouds([1, 1])), variant=variant).classes.tolist() == [1, 2]


def test_training_needs_no_complete_row_and_ignores_a_constant_field():
    values, classes = clouds([60, 60])
    values[np.arange(120) % 3, np.arange(120)] = np.nan
    result = trained(labelled(np.vstack([values, np.ones(120)]), classes))
    np.testing.assert_array_equal(result.classes, classes + 1)


def test_one_class_is_refused():
    with pytest.raises(InputError, match='two or more classes, but only those of "A"'):
        trained(labelled(*clouds([20])))


def test_training_can_be_cancelled():
    notes = []
    feedback = Feedback(notes.append, cancelled=lambda: any("Training on" in n for n in notes))
    with pytest.raises(Cancelled):
        trained(labelled(*clouds([50, 50])), feedback=feedback)
    assert "Training on" in notes[-1]


def test_a_saved_model_gives_the_same_results_and_a_damaged_one_is_refused(tmp_path):
    values, classes = clouds([50, 50], gap=2)
    values[0, ::3] = np.nan
    first, path = trained(labelled(values, classes)), tmp_path / "model.json"
    write_model(first.model, path)
    again = apply_model(table(values), path, MatchSettings(), Run())
    for name in ("classes", "confidence", "characters", "opacity"):
        np.testing.assert_array_equal(getattr(again, name), getattr(first, name))
    document = json.loads(path.read_text("utf-8"))
    document["characters"]["limits"].pop()
    path.write_text(json.dumps(document), "utf-8")
    with pytest.raises(ModelError, match="'limits'"):
        read_model(path)


def test_rasters_get_styled_confidence_and_characters(tmp_path, driver):
    layers, truth = units()
    values = np.array([each[::3].ravel() for each in layers.values()])
    samples = labelled(values, truth[::3].ravel() - 1)
    inputs = [Layer(str(path)) for path in write_all(tmp_path, layers)]
    outputs = {name: tmp_path / f"{name}.tif" for name in ("output", "confidence", "characters")}
    dataset = LabelledRasters(inputs, load_driver(driver), labels=samples)
    with Run(Outputs(outputs, keep=True)) as run:
        result = cluster(dataset, Lvq(epochs=3), TransformSettings(), run)
    np.testing.assert_array_equal(read(outputs["output"]), truth)
    np.testing.assert_array_equal(read(outputs["confidence"]), result.confidence)
    assert np.mean(read(outputs["characters"]) == 1 + 2 ** (truth - 1)) > 0.9
    entries = ElementTree.parse(tmp_path / "characters.qml").iter("paletteEntry")
    rows = {each.get("value"): each.get("label").split(" · ")[0] for each in entries}
    assert rows == {"1": "none", "2": "A", "3": "B", "5": "C"}
    assert "confidence" in result.model.fading
    assert "characters" not in RasterDataset.output_names(Gmm)
    run = Run(Outputs({"silhouette": tmp_path / "silhouette.tif"}))
    with pytest.raises(OutputError, match="model has no silhouette, which needs K-means"), run:
        apply_model(dataset, result.model, MatchSettings(), run)


def test_a_class_in_two_groups_is_never_wholly_in_one_fold():
    groups = np.arange(8).repeat([5, 40, 7, 9, 30, 30, 2, 11])
    classes = groups // 2
    folds = assign_folds(labelled(np.zeros((1, len(classes))), classes, groups), 5)
    assert [len(set(folds[classes == index])) for index in range(4)] == [2] * 4


def basalts(name):
    records = read_records(real("basalts", pattern=f"{name}.csv")[0], Feedback())
    names, classes = np.unique(np.array(records.columns["AFFINITY"], str), return_inverse=True)
    return labelled(field_values(records, ELEMENTS, Feedback()), classes, names=names.tolist())


def test_held_back_basalts_are_classified_and_show_their_own_character(figure):
    test = basalts("test")
    result = trained(basalts("training"), test.values, fields=ELEMENTS)
    assert len(result.classes) == 182
    assert figure(np.mean(result.classes == test.classes + 1), "right") >= 0.88
    shown = zip(test.classes, character_names(result.characters, result.model), strict=True)
    assert figure(np.mean([test.names[own] in text for own, text in shown]), "own") >= 0.9


@pytest.mark.parametrize("pair", [(0, 1), (0, 2), (1, 2)])
def test_mixed_basalts_show_both_characters_far_more_often_than_pure_ones(pair, figure):
    samples, random = basalts("training"), np.random.default_rng(0)
    rows = np.arange(len(samples.classes))
    unseen = samples.take(rows[(rows % 3 == 0) & (np.isfinite(samples.values).sum(axis=0) >= 10)])
    first, second = (
        unseen.values[:, random.choice(np.flatnonzero(unseen.classes == each), 300)]
        for each in pair
    )
    values = np.hstack([(first + second) / 2, first, second])
    result = trained(samples.take(rows[rows % 3 > 0]), values, fields=ELEMENTS)
    one, other = (samples.names[each] for each in pair)
    mixed, pure = (
        sum(
            share
            for name, share in character_shares(codes, result.model)
            if one in name and other in name
        )
        for codes in np.split(result.characters, [300])
    )
    assert figure(mixed, f"{one} + {other} mixed") > 2 * figure(pure, f"{one} + {other} pure")
