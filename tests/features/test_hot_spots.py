"""A small body in a direction that otherwise holds only noise."""

import numpy as np
import pytest

import lithocluster
from lithocluster.core.features.scaling import holds_body
from lithocluster.core.interpret.anomalies import find_anomalies
from lithocluster.tests.support.surveys import agreement

SHAPE = (200, 200)
ROW, COLUMN = np.indices(SHAPE)
UNIT = COLUMN * 3 // SHAPE[1]
BODY = np.hypot(ROW - 100, COLUMN - 100) < 4
METHODS = {
    "kmeans": (lithocluster.kmeans, {"clusters": 3}),
    "spatial": (lithocluster.kmeans, {"clusters": 3, "spatial": 1}),
    "iwkmeans": (lithocluster.iwkmeans, {"clusters": 3}),
    "gmm": (lithocluster.gmm, {"clusters": 3}),
    "som": (lithocluster.som, {"columns": 4, "rows": 3}),
}


def survey(uranium=0.0, potassium=0.0):
    """Three units along one K-Th trend, and U that is white noise."""
    noise = np.random.default_rng(0).normal(size=(3, *SHAPE))
    return {
        "K": 1 + UNIT + 0.05 * noise[0] + potassium * BODY,
        "Th": 5 + 6 * UNIT + 0.3 * noise[1],
        "U": 2 + 0.4 * noise[2] + uranium * BODY,
    }


@pytest.mark.parametrize("body", [{"uranium": 8}, {"uranium": -8}, {"potassium": 1.5}])
def test_a_strong_body_gets_its_own_class(body):
    classes = lithocluster.kmeans(survey(**body), clusters=6).classes
    assert np.array_equal(classes == classes[100, 100], BODY)


@pytest.mark.parametrize("body", [{"uranium": 3.2}, {"uranium": 8}, {"potassium": 0.5}])
@pytest.mark.parametrize("verb", ["kmeans", "iwkmeans"])
def test_a_body_with_no_class_to_spare_leaves_the_units_whole_and_is_the_first_anomaly(verb, body):
    result = getattr(lithocluster, verb)(survey(**body), clusters=3)
    assert agreement(result.classes, UNIT + 1) > 0.99
    assert np.mean(find_anomalies(result.distance).ranks[BODY] == 1) > 0.95


@pytest.mark.parametrize("body", [{"uranium": 3.2}, {"potassium": 0.5}])
@pytest.mark.parametrize("method", METHODS)
def test_distance_sees_a_body_in_a_direction_that_the_model_left_out(method, body, tmp_path):
    fit, options = METHODS[method]
    fitted = fit(survey(), model=tmp_path / "model.json", **options)
    assert fitted.model.scaling.left_out is not None
    usual = np.quantile(fitted.distance, [0.5, 0.9, 0.99])
    assert fitted.model.usual_distances == pytest.approx(usual, rel=0.03)
    distance = lithocluster.apply(survey(**body), tmp_path / "model.json").distance
    assert np.mean(find_anomalies(distance).ranks[BODY] == 1) > 0.95


def test_distance_sees_a_left_out_layer_where_another_is_missing():
    model, layers = lithocluster.kmeans(survey(), clusters=3).model, survey(uranium=3.2)
    layers["Th"][90:110] = layers["U"][:20] = np.nan
    distance = lithocluster.apply(layers, model, partial=True).distance
    assert distance[BODY].min() > np.quantile(distance, 0.99)


@pytest.mark.parametrize("cells", [30, 500, 50_000])
@pytest.mark.parametrize("kind", ["normal", "lognormal", "standard_cauchy", "poisson"])
def test_white_noise_holds_no_body(kind, cells):
    draw = getattr(np.random.default_rng(0), kind)
    assert not any(holds_body(*draw(size=(2, cells)).astype(float)) for _ in range(20))
