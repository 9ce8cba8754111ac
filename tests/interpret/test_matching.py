"""Which classes of two runs are the same."""

import numpy as np
import pytest

from lithocluster.core.interpret.rerun import matching_classes


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        pytest.param([[0, 90], [70, 0]], {0: 1, 1: 0}, id="renumbered"),
        pytest.param([[55, 45], [0, 300]], {0: 0, 1: 1}, id="a contact moved"),
        pytest.param([[55, 45, 0], [0, 0, 300]], {1: 2}, id="an even merger"),
        pytest.param([[70, 30, 0], [0, 0, 300]], {0: 0, 1: 2}, id="a small class absorbed"),
        pytest.param([[45, 55], [0, 300]], {1: 1}, id="mostly other ground"),
        pytest.param([[52, 48], [48, 52]], {}, id="unrelated"),
        pytest.param([[0]], {}, id="no shared cell"),
    ],
)
def test_classes_match_when_they_are_mostly_the_same_ground(cells, expected):
    """`cells` has a row for each new class, and a column for each earlier one."""
    new, earlier = (index.ravel().repeat(np.ravel(cells)) for index in np.indices(np.shape(cells)))
    assert matching_classes(new, earlier) == expected
    assert matching_classes(earlier, new) == {old: at for at, old in expected.items()}
