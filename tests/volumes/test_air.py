"""Air in 3D models."""

import numpy as np
import pytest

from lithocluster.core.feedback import Feedback
from lithocluster.core.volumes.selection import blank_air
from lithocluster.tests.support.sources import smooth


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


LEVEL, ROW, COLUMN = np.indices((12, 20, 20))
FIELD = smooth(LEVEL.shape, 2, 1)
SIGMA = 0.01 * 10 ** (0.3 * FIELD)
SKY, BASIN = LEVEL < COLUMN // 5, (LEVEL < 4) & (COLUMN < 10)


@pytest.mark.parametrize(
    ("where", "mark", "rock", "is_air"),
    [
        *((SKY, mark, SIGMA, True) for mark in (1e-6, 1e-7, 1e-10)),
        (SKY, np.log(1e-7), np.log(SIGMA), True),
        (SKY, -100, 60 * FIELD, True),
        (BASIN, 1e12, 1 / SIGMA, True),
        (BASIN, -100, 0.1 * FIELD, True),
        (BASIN, 1e-8, SIGMA, False),
        (BASIN, -100, np.clip(40 * FIELD, -90, 200), False),
        (BASIN & (ROW < 5), 12, 5.5 + 0.5 * FIELD, False),
    ],
)
def test_air_is_told_from_rock(where, mark, rock, is_air):
    values = np.where(where, mark, rock).astype(np.float32)
    blank_air("model", values, Feedback())
    np.testing.assert_array_equal(np.isnan(values), where & is_air)
