import numpy as np

from lithocluster.core.arrays import asinh


def test_asinh_is_numpys_to_a_millionth():
    values = np.array([np.nan, -1e12, -3, -1e-9, 0, 0.2, 1, 1e4], np.float32)
    np.testing.assert_allclose(asinh(values), np.arcsinh(values), rtol=1e-6, atol=1e-6)
