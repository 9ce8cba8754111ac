"""Air in models of susceptibility."""

import numpy as np
import pytest

from lithocluster.core.feedback import Feedback
from lithocluster.core.volumes.selection import blank_air


@pytest.mark.parametrize(
    ("column", "missing"),
    [
        ([-1, -1, 0, 0.05], [True, True, False, False]),
        ([-1, -0.4, 0, 0.3], [False] * 4),
        ([0, -1, 0, 0.3], [False] * 4),
    ],
)
def test_minus_one_is_air_only_on_top_of_a_property_that_is_never_negative(column, missing):
    values = np.tile(np.array(column, np.float32)[:, None, None], (1, 2, 3))
    blank_air("model", values, Feedback())
    assert np.isnan(values[:, 0, 0]).tolist() == missing
