import warnings

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from lithocluster.core.arrays import group_quantiles, quantiles

VALUES = st.floats(-1e6, 1e6, width=32) | st.just(np.nan)
SHARES = st.lists(st.floats(0, 1), min_size=1, max_size=4)


@given(arrays("float32", array_shapes(max_dims=2, max_side=30), elements=VALUES), SHARES)
def test_quantiles_are_numpys(values, shares):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # of rows that are all missing
        expected = np.nanquantile(values.astype(float), shares, axis=-1)
    np.testing.assert_allclose(quantiles(values, shares), expected, atol=1e-6)


def test_a_group_with_no_values_has_no_median():
    values = np.array([[1, 2, 4, np.inf], [np.nan, np.nan, 5, 7]])
    groups = [np.array(each, int) for each in ([0, 1], [], [2, 3])]
    expected = [[[1.5, np.nan, 4], [np.nan, np.nan, 6]]]
    np.testing.assert_array_equal(group_quantiles(values, groups, [0.5]), expected)
