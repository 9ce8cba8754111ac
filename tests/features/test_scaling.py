import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from sklearn.preprocessing import RobustScaler, StandardScaler

import lithocluster
from lithocluster.core.features.scaling import fit_scaling, is_multimodal
from lithocluster.core.features.training import TrainingData
from lithocluster.tests.support.surveys import agreement, units


def features(values, kind):
    names = tuple(map(str, range(len(values))))
    nowhere = np.full_like(values, np.nan)
    training = TrainingData(names, values, nowhere, values, values.shape[1], np.ones(len(values)))
    return fit_scaling(training, kind, lithocluster.Feedback()).apply(values)


def mixed(width, seed):
    random = np.random.default_rng(seed)
    mixing = np.eye(width) + 0.5 * random.random((width, width))
    scales = 10.0 ** random.integers(-6, 5, size=(width, 1))
    return (mixing @ random.normal(size=(width, 2000)) + 50) * scales


@given(st.integers(1, 8), st.integers(0, 999))
def test_sphering_gives_identity_covariance_in_any_units(width, seed):
    covariance = np.cov(features(mixed(width, seed), "sphere-all"), ddof=0)
    np.testing.assert_allclose(np.atleast_2d(covariance), np.eye(width), atol=1e-3)


def test_the_other_scalings_match_scikit_learn():
    values = mixed(4, 0)
    references = {
        "zscore": StandardScaler(),
        "robust": RobustScaler(unit_variance=True),
        "none": StandardScaler(with_std=False),
    }
    for kind, scaler in references.items():
        expected = scaler.fit_transform(values.T).T
        np.testing.assert_allclose(features(values, kind), expected, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("scattered", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_units_that_differ_along_a_direction_of_0_4_percent_are_found(figure, seed, scattered):
    random = np.random.default_rng(seed)
    truth = np.broadcast_to(np.arange(120) >= 60, (100, 120))
    if scattered:
        truth = random.random(truth.shape) < 0.5
    common = random.normal(size=truth.shape)
    weak = 0.0625 * (2 * truth - 1) + 0.012 * random.normal(size=truth.shape)
    layers = {"a": common + weak, "b": common - weak}
    variances = np.linalg.eigvalsh(np.corrcoef([each.ravel() for each in layers.values()]))
    assert variances[0] / variances.sum() == pytest.approx(0.004, abs=0.0003)
    assert figure(agreement(lithocluster.kmeans(layers, clusters=2).classes, truth)) > 0.999


def total_count(residual):
    layers = units(4)[0]
    return layers | {"TC": sum(layers.values()) + 0.08 * residual / residual.std()}


def rank(result):
    return np.linalg.matrix_rank(result.model.scaling.matrix, tol=1e-6)


def test_a_weak_direction_of_white_noise_is_left_out_and_logged(log):
    layers = total_count(np.random.default_rng(1).normal(size=(60, 90)))
    assert rank(lithocluster.kmeans(layers, clusters=4, feedback=log.feedback)) == 3
    assert log.mentions("leaves out", "only noise", '"TC"')
    assert rank(lithocluster.kmeans(layers, clusters=4, scaling="sphere-all")) == 4


def test_a_weak_direction_that_is_smooth_in_space_is_kept():
    layers = total_count(ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(60, 90)), 2))
    assert rank(lithocluster.kmeans(layers, clusters=4)) == 4


def test_the_scaling_depends_on_neither_the_method_nor_the_number_of_classes():
    layers = units(3)[0]
    layers["noise"] = np.random.default_rng(1).normal(size=(60, 90))
    results = [
        lithocluster.kmeans(layers, clusters=3, spatial=0),
        lithocluster.kmeans(layers, clusters=13, spatial=0),
        lithocluster.gmm(layers, clusters=3, spatial=0),
    ]
    for result in results:
        np.testing.assert_array_equal(result.model.scaling.matrix, results[0].model.scaling.matrix)
        assert rank(result) == 2


def test_a_mixture_finds_units_that_differ_only_in_how_noisy_a_layer_is():
    truth = np.broadcast_to(np.arange(90) // 30, (60, 90))
    noise = np.random.default_rng(0).normal(size=(2, 60, 90))
    layers = {"a": 10 * (truth == 2) + noise[0], "b": noise[1] * np.where(truth == 1, 30, 1)}
    assert agreement(lithocluster.gmm(layers, clusters=3, spatial=0).classes, truth) > 0.9


def test_a_rough_difference_between_two_smooth_layers_makes_no_speckle():
    random = np.random.default_rng(0)
    common = ndimage.gaussian_filter(random.normal(size=(100, 100)), 8)
    common /= common.std()
    rough = ndimage.gaussian_filter(random.normal(size=(100, 100)), 0.55)
    rough *= 0.15 / rough.std()

    def speckle(layers):
        classes = lithocluster.kmeans(layers, clusters=4, spatial=0).classes
        return np.mean(classes[1:] != classes[:-1])

    assert speckle({"vp": common + rough, "vs": common - rough}) < 1.5 * speckle({"vp": common})


@pytest.mark.parametrize("method", [lithocluster.kmeans, lithocluster.iwkmeans])
def test_constant_and_repeated_layers_change_nothing(method, log):
    layers, truth = units(4)
    layers |= {"flat": np.full(truth.shape, 0.1, "float32"), "again": layers["K"]}
    assert agreement(method(layers, clusters=4, feedback=log.feedback).classes, truth) > 0.999
    assert log.mentions("flat", "is constant")


@given(st.integers(0, 9999), st.integers(50, 50_000))
def test_one_hump_is_never_multimodal(seed, size):
    random = np.random.default_rng(seed)
    normal = random.normal(size=size)
    whole = random.integers(2 + seed % 100, size=size)
    for values in (normal, np.exp(normal), random.random(size), np.rint(3 * normal), whole):
        assert not is_multimodal(values)
