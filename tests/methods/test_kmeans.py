import numpy as np
import pytest
from sklearn.cluster import KMeans

import lithocluster
from lithocluster.core.demo import generate_survey
from lithocluster.core.errors import InputError, SettingError
from lithocluster.tests.support.clear_survey import clear_survey
from lithocluster.tests.support.surveys import (
    DIAMANTINA,
    agreement,
    cells,
    features,
    load,
    real,
    sphered,
    units,
)


def inertia(table, classes):
    return sum(table[classes == c].var(axis=0).sum() * (classes == c).sum() for c in set(classes))


def excess_inertia(layers, clusters, **options):
    """Over scikit-learn's best of 20 on all cells, both on plainly sphered values."""
    classes = lithocluster.kmeans(
        layers, clusters=clusters, scaling="sphere-all", keep_spikes=True, spatial=0, **options
    ).classes
    table = sphered(cells(layers, classes > 0))
    best = KMeans(clusters, n_init=20, random_state=0).fit(table).inertia_
    return inertia(table, classes[classes > 0]) / best - 1


@pytest.mark.parametrize("names", [DIAMANTINA, ()], ids=["five layers", "all layers"])
@pytest.mark.parametrize("clusters", [4, 6, 10])
def test_inertia_on_diamantina_is_within_half_a_percent_of_the_best(figure, names, clusters):
    assert figure(excess_inertia(load(real("diamantina", *names)), clusters)) < 0.005


@pytest.mark.parametrize("survey", [("mississippi",), ("diamantina", *DIAMANTINA)])
@pytest.mark.parametrize("clusters", [4, 10])
def test_inertia_with_spikes_limited_is_within_half_a_percent_of_the_best(figure, survey, clusters):
    layers = load(real(*survey))
    result = lithocluster.kmeans(layers, clusters=clusters, spatial=0)
    table = features(result.model, cells(layers, result.classes > 0)).astype(float)
    best = KMeans(clusters, n_init=20, random_state=0).fit(table).inertia_
    assert figure(inertia(table, result.classes[result.classes > 0]) / best - 1) < 0.005


@pytest.mark.parametrize("mini_batch", [False, True])
def test_inertia_from_a_sample_is_within_half_a_percent_of_the_best_on_all_cells(
    figure, mini_batch
):
    assert figure(excess_inertia(generate_survey().layers, 8, mini_batch=mini_batch)) < 0.005


@pytest.mark.parametrize("count", [2, 3, 5, 8, 12])
def test_the_true_number_of_units_is_chosen(count):
    layers, truth = units(count, layers=min(count - 1, 4), noise=0.05, seed=count)
    result = lithocluster.kmeans(layers)
    assert len(result.model.classes) == count
    assert agreement(result.classes, truth) > 0.999


def test_the_defaults_map_a_survey_of_distinct_units():
    survey = clear_survey()
    result = lithocluster.kmeans(survey.layers)
    assert len(result.model.classes) == len(survey.units)
    assert agreement(result.classes, survey.truth) > 0.95


@pytest.mark.parametrize("method", [lithocluster.kmeans, lithocluster.iwkmeans])
def test_class_numbers_do_not_depend_on_seed_layer_order_or_units(method):
    layers = units(5, layers=4, noise=0.1)[0]
    expected = method(layers, clusters=5).classes
    changed = {name: values.astype(float) for name, values in reversed(layers.items())}
    changed["Mag"] += 50_000
    changed["K"] *= 1e-6
    np.testing.assert_array_equal(method(changed, clusters=5, seed=7).classes, expected)


def test_classes_are_numbered_from_low_to_high():
    classes = lithocluster.kmeans(np.array([[9.0, 9.1, 0.0, 0.1, 5.0, 5.1]]), clusters=3).classes
    assert classes.tolist() == [[3, 3, 1, 1, 2, 2]]


def test_distance_is_to_the_class_centre_in_sphered_space():
    layers = units()[0]
    result = lithocluster.kmeans(layers, clusters=3, scaling="sphere-all")
    table, classes = sphered(cells(layers, result.classes > 0)), result.classes.ravel()
    centres = np.array([table[classes == c].mean(axis=0) for c in (1, 2, 3)])
    expected = np.linalg.norm(table - centres[classes - 1], axis=1)
    np.testing.assert_allclose(result.distance.ravel(), expected, atol=1e-3)


@pytest.mark.parametrize("method", [lithocluster.kmeans, lithocluster.iwkmeans])
def test_too_few_distinct_values_give_both_numbers(method):
    with pytest.raises(InputError, match=r"5 classes .* only 3 distinct"):
        method(np.arange(900.0).reshape(30, 30) % 3, clusters=5)


@pytest.mark.parametrize("method", [lithocluster.kmeans, lithocluster.iwkmeans])
@pytest.mark.parametrize("clusters", [0, 3])
def test_as_many_classes_as_distinct_values_are_exact(method, clusters):
    values = np.arange(900.0).reshape(30, 30) // 300
    result = method(values, clusters=clusters)
    np.testing.assert_array_equal(result.classes, values + 1)
    assert result.silhouette.min() > 0.99


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clusters": 1}, "2 or more"),
        ({"clusters": 1001}, "from 0 to 1,000, not 1001"),
        ({"clusters": 2.5}, "whole number"),
        ({"scaling": "whiten"}, "one of sphere"),
        ({"solid_from": float("nan")}, "not nan"),
        ({"klusters": 3}, "no option called 'klusters'"),
    ],
)
def test_a_bad_setting_is_named(options, message):
    with pytest.raises(SettingError, match=message):
        lithocluster.kmeans(units()[0], **options)
