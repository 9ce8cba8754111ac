import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, silhouette_score

from lithocluster.core.demo import generate_survey
from lithocluster.core.errors import SettingError


@pytest.fixture(scope="module")
def survey():
    return generate_survey()


@pytest.fixture(scope="module")
def sphered_sample(survey):
    cells = np.random.default_rng(0).choice(np.flatnonzero(survey.truth), 2000, replace=False)
    readings = np.column_stack([layer.flat[cells] for layer in survey.layers.values()])
    return PCA(whiten=True).fit_transform(readings), survey.truth.flat[cells]


def kmeans(features, clusters):
    return KMeans(clusters, n_init=5, random_state=0).fit_predict(features)


def mean_over(survey, unit, layer):
    return survey.layers[layer][survey.truth == survey.units.index(unit) + 1].mean()


@pytest.mark.parametrize("shape", [(16, 16), (61, 47), (30, 200)])
def test_six_layers_have_data_exactly_inside_the_outline(shape):
    survey = generate_survey(shape)
    assert list(survey.layers) == ["K", "Th", "U", "Mag", "Gravity", "Resistivity"]
    assert (survey.truth.shape, survey.truth.dtype) == (shape, np.uint8)
    assert 0 < np.mean(survey.truth == 0) < 0.5
    for layer in survey.layers.values():
        assert layer.dtype == np.float32
        np.testing.assert_array_equal(np.isnan(layer), survey.truth == 0)


def test_the_grid_is_north_up_with_50_m_cells_in_a_utm_zone(survey):
    _, width, row_skew, _, column_skew, height = survey.transform
    assert (width, row_skew, column_skew, height) == (50, 0, 0, -50)
    assert survey.crs.startswith(("EPSG:326", "EPSG:327"))


def test_each_of_seven_units_covers_enough_ground_to_be_found(survey):
    shares = np.bincount(survey.truth.ravel())[1:] / survey.truth.size
    assert len(shares) == len(survey.units) == 7
    assert shares.min() > 0.015


@pytest.mark.parametrize(
    ("layer", "low", "high"),
    [
        ("K", 0, 7),
        ("Th", 0, 50),
        ("U", 0, 12),
        ("Mag", -500, 2000),
        ("Gravity", -30, 30),
        ("Resistivity", 0, 5),
    ],
)
def test_readings_stay_in_the_range_of_ordinary_rocks(survey, layer, low, high):
    assert low < np.nanmin(survey.layers[layer]) < np.nanmax(survey.layers[layer]) < high


@pytest.mark.parametrize(
    ("layer", "lower", "higher"),
    [
        ("K", "Basalt", "Rhyolite"),
        ("Th", "Basalt", "Granite"),
        ("U", "Sandstone", "Black shale"),
        ("Mag", "Sandstone", "Dolerite"),
        ("Gravity", "Granite", "Basalt"),
        ("Resistivity", "Alluvium", "Granite"),
    ],
)
def test_units_show_their_textbook_contrasts(survey, layer, lower, higher):
    assert mean_over(survey, lower, layer) < mean_over(survey, higher, layer)


def test_the_seed_decides_the_readings():
    first, again, other = (generate_survey((48, 64), seed).layers["K"] for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other, equal_nan=True)


def test_a_smaller_grid_shows_the_same_map(survey):
    assert np.mean(generate_survey((120, 160)).truth == survey.truth[2::4, 2::4]) > 0.8


def test_sphered_kmeans_recovers_the_units_well_but_not_perfectly(sphered_sample):
    features, truth = sphered_sample
    assert 0.8 < adjusted_rand_score(truth, kmeans(features, 7)) < 0.96


def test_the_silhouette_peaks_at_the_true_number_of_units(sphered_sample):
    features, _ = sphered_sample
    assert max(range(2, 13), key=lambda k: silhouette_score(features, kmeans(features, k))) == 7


def test_a_grid_too_small_for_the_geology_is_refused():
    with pytest.raises(SettingError, match="at least 16"):
        generate_survey((1, 100))
