import numpy as np
import pytest
from scipy.signal import convolve2d
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from lithocluster.core.demo import generate_survey, gravity_anomaly, magnetic_anomaly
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
        ("Mag", -1000, 2000),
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


def column_of_points():
    """One cell of 50 m, and the metres east, north and down from each cell to points under it."""
    body = np.zeros((101, 101))
    body[50, 50] = 1
    row, column = np.indices(body.shape)[..., None]
    return body, *np.broadcast_arrays(
        50.0 * (50 - column), 50.0 * (row - 50), np.arange(5.0, 2000, 10)
    )


def test_the_magnetics_are_the_field_of_dipoles_at_an_inclination_of_minus_52():
    body, east, north, down = column_of_points()
    dip, azimuth = np.radians([-52, 6])
    field = [np.cos(dip) * np.sin(azimuth), np.cos(dip) * np.cos(azimuth), np.sin(dip)]
    offsets = np.array([east, north, down + 80])
    distance = np.linalg.norm(offsets, axis=0)
    cosine = np.tensordot(field, offsets, 1) / distance
    exact = (51_000 * 50 * 50 * 10 / (4 * np.pi) * (3 * cosine**2 - 1) / distance**3).sum(axis=2)
    anomaly = magnetic_anomaly(body)
    assert np.abs(anomaly - exact).max() < 0.02 * exact.max()
    assert anomaly[:50].max() == anomaly.max() and anomaly[51:].min() < -0.15 * anomaly.max()


def test_the_gravity_is_the_pull_of_the_masses():
    body, east, north, down = column_of_points()
    exact = (6.674e-6 * 50 * 50 * 10 * down / (east**2 + north**2 + down**2) ** 1.5).sum(axis=2)
    wide = np.ones((9, 9))  # so that neither the cell's shape nor its edges count
    pulls = [convolve2d(grid, wide, "same")[50, 58:75] for grid in (gravity_anomaly(body), exact)]
    np.testing.assert_allclose(*pulls, rtol=0.05)


def test_gravity_is_too_broad_to_show_the_dykes(survey):
    steps = {
        name: np.nanstd(np.diff(survey.layers[name], axis=0)) / np.nanstd(survey.layers[name])
        for name in ("Gravity", "Mag")
    }
    assert steps["Gravity"] < 0.05 < 0.15 < steps["Mag"]


def test_uranium_is_striped_along_the_flight_lines(survey):
    across, along = (
        np.nanmean(np.diff(survey.layers["U"][90:390, 90:550], axis=axis), axis=1 - axis)
        for axis in (1, 0)
    )
    assert across.std() > 2.5 * along.std()


def test_patches_of_sand_hide_the_rhyolites_potassium(survey):
    assert 0.1 < np.mean(survey.cover > 0.5) < 0.25
    rhyolite = survey.truth == survey.units.index("Rhyolite") + 1
    bare, buried = (survey.layers["K"][rhyolite & (survey.cover == share)] for share in (0, 1))
    assert np.median(buried) < 1 and np.median(bare) > 3.5


def test_sphered_kmeans_recovers_the_units_only_in_part(sphered_sample):
    features, truth = sphered_sample
    assert 0.4 < adjusted_rand_score(truth, kmeans(features, 7)) < 0.8


def test_a_grid_too_small_for_the_geology_is_refused():
    with pytest.raises(SettingError, match="at least 16"):
        generate_survey((1, 100))
