import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from lithocluster.core.prototypes import append_norms, argmin_rows, costs, distance_rows, nearest


@given(st.integers(1, 300), st.integers(1, 12), st.integers(0, 999))
def test_costs_are_squared_distances_and_the_nearest_prototype_wins(count, width, seed):
    random = np.random.default_rng(seed)
    prototypes, points = random.normal(size=(count, width)), random.normal(size=(width, 500))
    exact = cdist(prototypes, points.T, "sqeuclidean")
    np.testing.assert_allclose(
        costs(distance_rows(prototypes), append_norms(points)), exact, atol=2e-4
    )
    chosen = exact[nearest(prototypes, append_norms(points)), np.arange(500)]
    np.testing.assert_allclose(chosen, exact.min(axis=0), atol=1e-4)


@given(st.integers(1, 60), st.integers(0, 999))
def test_ties_go_to_the_first_prototype(count, seed):
    table = np.random.default_rng(seed).integers(3, size=(count, 50)).astype("float32")
    assert argmin_rows(table).tolist() == table.argmin(axis=0).tolist()


@given(st.integers(1, 100), st.floats(1e-3, 1e4), st.integers(0, 999))
def test_a_cell_on_its_prototype_never_costs_less_than_nothing(width, scale, seed):
    points = (scale * np.random.default_rng(seed).normal(size=(width, 300))).astype("float32")
    assert costs(distance_rows(points.T.astype(float)), append_norms(points)).min() >= 0
