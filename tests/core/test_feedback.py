"""Where a warning goes."""

import warnings

import numpy as np
import pytest

import lithocluster

GRID = np.random.default_rng(0).normal(size=(20, 20))
LAYERS = {"K": GRID, "Th": GRID.T, "empty": GRID * np.nan}
PROGRAM = "import lithocluster\nlithocluster.kmeans(layers, clusters=2, spatial=0, **options)"


@pytest.mark.parametrize("options", [{}, {"feedback": lithocluster.Feedback(progress=float)}])
def test_a_warning_is_a_python_warning_at_the_users_line(options):
    with pytest.warns(lithocluster.LithoClusterWarning, match='"empty" holds no data') as caught:
        exec(compile(PROGRAM, "mine.py", "exec"), {"layers": LAYERS, "options": options})
    assert (caught[0].filename, caught[0].lineno) == ("mine.py", 2)


@pytest.mark.parametrize("callback", ["note", "warning"])
def test_a_program_that_takes_the_warnings_gets_no_python_warning(callback):
    said = []
    feedback = lithocluster.Feedback(**{callback: said.append})
    with warnings.catch_warnings():
        warnings.simplefilter("error", lithocluster.LithoClusterWarning)
        lithocluster.kmeans(LAYERS, clusters=2, spatial=0, feedback=feedback)
    assert any('"empty" holds no data' in line for line in said)
