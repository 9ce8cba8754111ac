"""Axes, the ternary diagram and the search for K, Th and U."""

import numpy as np
import pytest

from lithocluster.core.grid import Grid
from lithocluster.core.interpret.linking import LitCells
from lithocluster.core.interpret.plots import fit_axis, fit_ternary
from lithocluster.core.interpret.radioelements import Quantity, find_radioelements


@pytest.mark.parametrize(
    ("names", "values"),
    [
        (["eU ppm", "mag", "K_pct", "eTh"], [3, 9, 2, 12]),
        (["potassium_pct", "thorium_ppm", "u_over_th"], [2, 12, 0.25]),
        (["U_15v1", "U_TH_15", "k_15v5", "depth"], [3, 0.25, 2, 9]),
        (["ThK", "UTh", "Th"], [6, 0.25, 12]),
        (["TH_K", "U2_Th", "K_texture", "K", "TH", "U"], [9, 9, 9, 2, 12, 3]),
    ],
)
def test_the_radioelements_are_found_or_worked_out(names, values):
    found = find_radioelements(names, names)
    column = np.array(values, float)[:, None]
    assert {key: found[key].of(column)[0] for key in found} == {"K": 2, "Th": 12, "U": 3}


@pytest.mark.parametrize("seed", range(5))
def test_axes_spread_out_the_middle_half_whatever_the_tails(seed):
    random = np.random.default_rng(seed)
    normal, cauchy = random.normal(size=9000), random.standard_cauchy(9000)
    cases = [("linear", normal), ("log", np.exp(2 * normal)), ("asinh", 58000 + 20 * cauchy)]
    for scale, values in cases:
        axis = fit_axis(np.append(values, np.nan))
        low, high = axis.place(np.quantile(values, [0.25, 0.75]))
        assert axis.scale == scale and high - low > 0.1
        ticks = axis.ticks(5)
        assert len(ticks) > 2 and np.all(np.diff([axis.low, *ticks, axis.high]) >= 0)


@pytest.mark.parametrize("values", [[], [np.nan], [0, 0], [7, 7]])
def test_a_layer_with_no_spread_has_an_axis(values):
    axis = fit_axis(np.array(values, float), True)
    assert axis.low < axis.high and axis.ticks(4)


def test_typical_ground_is_in_the_middle_of_the_ternary_and_potassium_at_the_top():
    quantities = tuple(Quantity(name, row) for row, name in enumerate(["K", "Th", "U"]))
    plot = fit_ternary(quantities, np.array([[1, 2, 9], [5, 12, 30], [1, 3, 4.0]]))
    cells = np.array([[2, 12, 3], [4, 24, 6], [1, 0, -1], [0, 5, 0], [0, 0, 0.0]]).T
    middle = [0.5, 3**0.5 / 6]
    expected = [middle, middle, [0.5, 3**0.5 / 2], [0, 0], [np.nan, np.nan]]
    np.testing.assert_allclose(plot.place(cells).T, expected)


def test_a_lone_lit_cell_shows_when_zoomed_out():
    classes = np.zeros((1000, 1000), np.uint8)
    classes[333, 777] = 4
    cells = LitCells(Grid(1000, 1000, (0, 1, 0, 1000, 0, -1)), classes, np.zeros(5, int))
    drawn = cells.draw(Grid(100, 100, (0, 10, 0, 1000, 0, -10)))
    assert drawn.max() == 4 and np.abs(np.argwhere(drawn) - [33, 77]).max() <= 1


def test_a_log_axis_has_the_usual_ticks():
    assert fit_axis(np.geomspace(0.8, 60, 99), True).ticks(5) == [1, 2, 5, 10, 20, 50]
    assert fit_axis(np.geomspace(0.8, 2000, 99), True).ticks(4) == [1, 10, 100, 1000]
