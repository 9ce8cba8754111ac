import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_samples, silhouette_score

import lithocluster
from lithocluster.core.model.silhouette import mean_silhouette
from lithocluster.tests.support.surveys import (
    DIAMANTINA,
    cells,
    features,
    load,
    real,
    sphered,
    units,
)


def errors(layers, metric="euclidean", **options):
    result = lithocluster.kmeans(
        layers, scaling="sphere-all", keep_spikes=True, metric=metric, spatial=0, **options
    )
    valid = result.classes > 0
    metric = metric.replace("squared", "sqeuclidean")
    exact = silhouette_samples(sphered(cells(layers, valid)), result.classes[valid], metric=metric)
    return np.abs(result.silhouette[valid] - exact)


@pytest.mark.parametrize("names", [DIAMANTINA, ("K", "TH"), ()], ids=["five", "two", "all"])
def test_silhouettes_on_diamantina_match_scikit_learn(figure, names):
    error = errors(load(real("diamantina", *names)), clusters=7)
    assert figure(error.mean(), "mean") <= 0.01
    assert figure(np.quantile(error, 0.99), "99th percentile") <= 0.03


@pytest.mark.parametrize(
    ("verb", "count", "options"),
    [("kmeans", 7, {}), ("kmeans", 3, {"scaling": "zscore", "seed": 11}), ("iwkmeans", 4, {})],
)
def test_silhouettes_from_a_sample_match_the_definition_on_all_cells(figure, verb, count, options):
    layers = load(real("mississippi"))
    result = getattr(lithocluster, verb)(layers, clusters=count, spatial=0, **options)
    valid = result.classes > 0
    table = features(result.model, cells(layers, valid))
    classes = result.classes[valid] - 1
    some = np.random.default_rng(0).choice(len(table), 1000, replace=False)
    means = np.array([cdist(table[some], table[classes == c]).mean(axis=1) for c in range(count)])
    own = means[classes[some], np.arange(1000)]
    means[classes[some], np.arange(1000)] = np.inf
    exact = (means.min(axis=0) - own) / np.maximum(means.min(axis=0), own)
    error = np.abs(result.silhouette[valid][some] - exact)
    assert figure(error.mean(), "mean") <= 0.01
    assert figure(np.quantile(error, 0.99), "99th percentile") <= 0.03


def test_the_squared_silhouette_is_exact():
    assert errors(units(noise=1)[0], "squared", clusters=4).max() < 1e-3


def test_tiny_classes_do_not_count_a_cell_as_its_own_neighbour():
    layers = {"K": np.array([[0.0, 1, 2, 10, 12, 30]])}
    assert errors(layers, clusters=3).max() < 0.01


def test_the_mean_used_to_choose_k_is_scikit_learns():
    random = np.random.default_rng(0)
    table, classes = random.normal(size=(400, 3)), random.choice([0, 2, 5], 400)
    table[:, 0] += classes
    assert mean_silhouette(table.T, classes) == pytest.approx(
        silhouette_score(table, classes), 1e-3
    )


@pytest.mark.parametrize(
    ("options", "floor", "solid"), [({}, 25, 0.5), ({"min_opacity": 0, "solid_from": 0.3}, 0, 0.3)]
)
def test_opacity_follows_a_fixed_scale(options, floor, solid):
    result = lithocluster.kmeans(units(noise=1)[0], clusters=3, spatial=0, **options)
    expected = np.interp(result.silhouette, [0, solid], [2.55 * floor, 255])
    assert np.abs(result.opacity - expected).max() <= 0.501
    assert (result.opacity.min(), result.opacity.max()) == (round(2.55 * floor), 255)


def test_pure_noise_never_looks_confident():
    noise = np.random.default_rng(0).normal(size=(6, 60, 60))
    assert lithocluster.kmeans(noise, clusters=6).opacity.mean() < 128
