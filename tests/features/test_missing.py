import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import lithocluster
from lithocluster.core.errors import InputError
from lithocluster.tests.support.surveys import agreement, units, write, write_all

LAYERS, TRUTH = units()
K, TH, U = LAYERS.values()
HOLE = np.zeros(TRUTH.shape, bool)
HOLE[10:20, 20:50] = True


@pytest.mark.parametrize(
    ("fill", "dtype"),
    [
        (-9999, "float32"),
        (-99999, "int32"),
        (-32768, "int16"),
        (-9999.9, "float32"),
        (65535, "uint16"),
        (-1e32, "float32"),
        (1.70141e38, "float32"),
        (3.4e38, "float64"),
        (-3.4e38, "float32"),
    ],
)
def test_untagged_fill_is_missing_and_noted(survey, kmeans, log, fill, dtype):
    write(survey[0], np.where(HOLE, fill, 1000 * K.astype(float)).astype(dtype))
    assert agreement(kmeans(survey).classes, TRUTH * ~HOLE) == 1
    assert log.mentions('"K"', f"{fill:g}", "missing")


def test_each_layer_has_its_own_nodata_even_a_rounded_one(survey, kmeans, log):
    lowest = np.finfo("float32").min
    write(survey[0], np.where(HOLE, lowest, K), nodata=-3.4e38)
    write(survey[1], np.where(np.roll(HOLE, 5, 0), 0, TH), nodata=0)
    assert agreement(kmeans(survey).classes, TRUTH * ~(HOLE | np.roll(HOLE, 5, 0))) == 1
    assert log.mentions('"K" lacks 300 cells', "the only gap in 150 of them")
    assert log.mentions('"Th" lacks 300 cells')
    assert not log.mentions('"U" lacks')


def test_a_real_value_that_equals_a_fill_value_stays(survey, kmeans, log):
    depths = np.rint(np.interp(K, [K.min(), K.max()], [-11_000, -8000])).astype("int16")
    depths[0, :20] = -9999
    write(survey[0], depths)
    assert kmeans(survey).classes.all()
    assert not log.mentions("missing")


def test_a_sensor_that_saturates_keeps_its_cells(survey, kmeans):
    write(survey[0], np.minimum(K / np.quantile(K, 0.9) * 9999, 9999))
    assert kmeans(survey).classes.all()


def test_fill_is_still_fill_when_a_spike_reaches_past_it(survey, kmeans):
    values = np.where(HOLE, -9999, K)
    values[0, 0] = -12_000
    write(survey[0], values)
    np.testing.assert_array_equal(kmeans(survey).classes == 0, HOLE)


def test_a_layer_of_nothing_but_fill_is_named(survey, kmeans):
    write(survey[1], np.full_like(K, -99999))
    with pytest.raises(InputError, match='"Th" holds no data'):
        kmeans(survey[1:2])


@pytest.mark.parametrize("cropped", [False, True])
def test_a_layer_over_half_the_area_is_noted_and_on_request_leaves_no_contact(
    survey, kmeans, log, cropped
):
    write(survey[1], TH[:30] if cropped else np.where(np.arange(60)[:, None] < 30, TH, np.nan))
    assert np.count_nonzero(kmeans(survey).classes) == 2700
    assert log.mentions('"Th"', "2,700 cells")
    result = kmeans(survey, partial=True)
    assert agreement(result.classes, TRUTH) > 0.999
    assert abs(result.opacity[25:30].mean() - result.opacity[30:35].mean()) < 5


@pytest.mark.parametrize("verb", ["kmeans", "iwkmeans"])
def test_a_unit_wholly_outside_one_layer_gets_its_own_class(verb):
    layers = LAYERS | {"Th": np.where(TRUTH == 3, np.nan, TH)}
    result = getattr(lithocluster, verb)(layers, clusters=3, partial=True)
    assert agreement(result.classes, TRUTH) > 0.999
    assert result.model.classes[result.classes[0, -1] - 1].medians[1] is None


@given(st.integers(0, 999))
def test_a_cell_with_gaps_is_measured_by_the_marginal_mahalanobis_distance(seed):
    random = np.random.default_rng(seed)
    values = np.einsum(
        "ij,jkl->ikl", np.eye(4) + random.random((4, 4)) / 2, random.normal(size=(4, 20, 20))
    )
    model = lithocluster.kmeans(
        values, clusters=3, scaling="sphere-all", replicates=1, spatial=0
    ).model
    present = random.permutation([True, False, *(random.random(2) < 0.5)])
    holed = values.copy()
    holed[~present, :10] = np.nan
    result = lithocluster.apply(holed, model, partial=True)

    table = values.reshape(4, -1).T
    centres = model.prototypes @ np.linalg.inv(model.scaling.matrix).T + model.scaling.centre
    inverse = np.linalg.inv(np.atleast_2d(np.cov(table[:, present].T, ddof=0)))
    expected = cdist(table[:200, present], centres[:, present], "mahalanobis", VI=inverse)
    np.testing.assert_allclose(result.distance.ravel()[:200], expected.min(axis=1), atol=0.01)


def test_scattered_gaps_in_every_layer_are_classified_through_a_saved_model(tmp_path, kmeans):
    layers = units(layers=6)[0]
    random = np.random.default_rng(0)
    for values in layers.values():
        values[(random.random(K.shape) < 0.2) | HOLE] = np.nan
    paths = write_all(tmp_path, layers)
    fitted = kmeans(paths, partial=True, model=tmp_path / "m.json")
    assert agreement(fitted.classes, TRUTH * ~HOLE) > 0.99
    np.testing.assert_array_equal(fitted.opacity == 0, fitted.classes == 0)
    np.testing.assert_array_equal(
        lithocluster.apply(paths, tmp_path / "m.json").classes, fitted.classes
    )
