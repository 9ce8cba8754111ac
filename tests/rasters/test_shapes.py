"""Overlapping polygons as cells, against rectangles painted with numpy."""

import numpy as np
import pytest

from lithocluster.core.feedback import Feedback
from lithocluster.core.formats.driver import load_driver
from lithocluster.core.grid import Window
from lithocluster.core.rasters.shapes import burn_polygons


def rectangle(left, top, width, height):
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)], float)
    return [corners * (width, height) + (left, top)]


def burnt(polygons, marks, units, driver, **options):
    whole, disputed = np.zeros((50, 50), int), 0
    places, driver = list(Window(0, 0, 50, 50).split(16, 32)), load_driver(driver)
    with driver.session():
        for place, cells, count in burn_polygons(
            polygons, marks, units, places, driver, Feedback(), **options
        ):
            whole[place.slices] = cells
            disputed += count
    return whole, disputed


@pytest.mark.parametrize("by_unit", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_the_smallest_polygon_takes_a_cell_and_disputes_are_counted(driver, by_unit, seed):
    random = np.random.default_rng(seed)
    boxes = np.hstack([random.integers(0, 45, (30, 2)), random.integers(1, 20, (30, 2))])
    units = random.integers(0, 3, 30)
    marks = units if by_unit else np.arange(1, 31) * (units > 0)
    expected, covered = np.zeros((50, 50), int), np.zeros((3, 50, 50), bool)
    for index in sorted(np.flatnonzero(units), key=lambda i: (-boxes[i, 2:].prod(), units[i])):
        left, top, width, height = boxes[index]
        expected[top : top + height, left : left + width] = marks[index]
        covered[units[index], top : top + height, left : left + width] = True
    cells, disputed = burnt([rectangle(*box) for box in boxes], marks, units, driver)
    assert (cells == expected).all()
    assert disputed == (covered[1] & covered[2]).sum() > 0


@pytest.mark.parametrize(("keep", "cells"), [(True, [[3, 2], [9, 8]]), (False, [])])
def test_polygons_that_miss_every_centre_take_a_cell_only_if_asked(driver, keep, cells):
    specks, ones = [rectangle(2.1, 3.1, 0.2, 0.2), rectangle(8.6, 9.6, 0.2, 0.2)], np.ones(2, int)
    assert np.argwhere(burnt(specks, ones, ones, driver, keep_tiny=keep)[0]).tolist() == cells
