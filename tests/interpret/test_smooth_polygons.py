"""Smooth polygons and contacts, checked by Shapely. Cells are one unit square."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage

from lithocluster.core.errors import Cancelled
from lithocluster.core.feedback import Feedback
from lithocluster.core.formats.driver import load_driver
from lithocluster.core.grid import Grid
from lithocluster.core.interpret import smoothing
from lithocluster.core.interpret.linework import SmoothLines
from lithocluster.core.interpret.tracing import Ground
from lithocluster.core.rasters.patches import find_patches

UPRIGHT = (0.0, 1.0, 0.0, 0.0, 0.0, -1.0)
TURNED = (5e5, 0.8, 0.6, 7e6, 0.6, -0.8)


def draw(classes, corners=False, transform=UPRIGHT, feedback=None):
    """The patch numbers, the polygons, the contacts and the patches on their sides."""
    classes, feedback = np.asarray(classes, "uint8"), feedback or Feedback()
    patches = find_patches(classes, corners=classes > 0 if corners else None)
    height, width = classes.shape
    grid = Grid(width=width, height=height, transform=transform, crs="")
    lines = SmoothLines(patches, Ground(grid, load_driver("rasterio")), feedback)
    contacts = lines.contacts(feedback)
    polygons = shapely.from_wkb(lines.polygons(feedback))
    return patches.numbers, polygons, shapely.from_wkb(contacts.lines), contacts.patches


def assert_tiles(classes, corners, tolerance=1e-6):
    # With no data as a class too, the polygons must fill the raster's rectangle.
    for cells in classes, classes + 1:
        if not cells.any():
            continue
        numbers, polygons, contacts, sides = draw(cells, corners)
        assert shapely.is_valid(polygons).all()
        assert shapely.coverage_is_valid(polygons)
        assert shapely.area(polygons) == pytest.approx(np.bincount(numbers.ravel())[1:], tolerance)
        whole = shapely.union_all(polygons)
        assert whole.area == pytest.approx(shapely.area(polygons).sum(), rel=1e-9)
        for side in sides.T:
            assert shapely.covers(shapely.boundary(polygons)[side - 1], contacts).all()
        shared = (shapely.length(polygons).sum() - whole.length) / 2
        assert shapely.length(contacts).sum() == pytest.approx(shared, abs=1e-6)
    assert whole.equals(shapely.box(0, -classes.shape[0], classes.shape[1], 0))


def blobs(seed, blur, count, side=30):
    noise = np.random.default_rng(seed).normal(size=(count, side, side))
    return ndimage.gaussian_filter(noise, (0, blur, blur)).argmax(axis=0)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    arrays("uint8", array_shapes(min_dims=2, max_dims=2, max_side=12), elements=st.integers(0, 3)),
    st.booleans(),
)
def test_any_small_map_is_tiled_and_each_patch_keeps_its_area(classes, corners):
    assert_tiles(classes, corners)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.floats(0, 2), st.integers(2, 5), st.booleans())
def test_speckle_and_blobs_are_tiled_and_each_patch_keeps_its_area(seed, blur, count, corners):
    assert_tiles(blobs(seed, blur, count), corners)


@pytest.mark.parametrize("corners", [False, True])
def test_a_chequerboard_and_nested_rings_are_tiled(corners):
    row, column = np.indices((11, 11)) - 5
    for distance in abs(row) + abs(column), np.maximum(abs(row), abs(column)):
        assert_tiles(distance % 2, corners)
        assert_tiles(distance % 3, corners)


def test_arcs_that_are_given_up_still_tile_the_map(monkeypatch):
    monkeypatch.setattr(smoothing, "_MOST_FAULTS", 1)
    assert_tiles(blobs(0, 0.5, 3), corners=True, tolerance=0.5)


def test_neighbours_share_their_vertices_on_a_turned_grid():
    polygons = draw(blobs(1, 1, 4), transform=TURNED)[1]
    assert shapely.is_valid(polygons).all()
    assert shapely.coverage_is_valid(polygons)


def test_no_line_moves_by_much_more_than_a_cell():
    numbers, polygons, *_ = draw(blobs(2, 1, 3) + 1)
    for number, polygon in enumerate(polygons, 1):
        row, column = np.nonzero(numbers == number)
        cells = shapely.union_all(shapely.box(column, -row - 1, column + 1, -row))
        assert shapely.hausdorff_distance(polygon.boundary, cells.boundary) < 1.25


def test_a_disc_is_round_and_has_few_vertices():
    (contact,) = draw(1 + (np.hypot(*np.indices((100, 100)) - 49.5) < 40))[2]
    radii = np.hypot(*(shapely.get_coordinates(contact) - [50, -50]).T)
    assert radii == pytest.approx(40, abs=0.3)  # the corners of its steps are 0.7 out
    assert contact.length == pytest.approx(2 * np.pi * 40, rel=0.003)
    assert len(radii) < 90  # its steps have 188


@pytest.mark.parametrize("slope", [1, 0.5, 0.3, 0.1])
def test_an_oblique_contact_and_an_oblique_outline_are_straight(slope):
    row, column = np.indices((140, 100)) + 0.5
    below = row > 20.2 + slope * column
    line = 100 * np.hypot(1, slope)
    assert draw(1 + below)[2][0].length == pytest.approx(line, rel=0.01)
    assert draw(~below)[1][0].length == pytest.approx(line + 140 + 100 * slope, rel=0.01)


@pytest.mark.parametrize("degrees", [45, 30, 10, 120])
def test_a_dyke_of_one_cell_is_one_band_of_even_width(degrees):
    row, column = np.indices((80, 80)) - 39.7
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    width = max(abs(cos), abs(sin))  # one cell in each row or column
    dyke = (abs(row * cos - column * sin) < width / 2) & (np.hypot(row, column) < 35)
    host, band = draw(1 + dyke, corners=True)[1]
    assert len(band.geoms) == len(host.geoms) == 1
    core = band.buffer(-0.3 * width)
    assert core.geom_type == "Polygon"
    assert core.length > 2 * 64
    assert band.buffer(-0.75 * width).is_empty


def test_a_survey_keeps_its_square_corners():
    classes = np.pad(np.ones((20, 20)), 3)
    classes[:10, :10] = 0
    (polygon,) = draw(classes)[1]
    assert polygon.equals(shapely.box(3, -23, 23, -3) - shapely.box(0, -10, 10, 0))


def test_three_units_meet_where_their_cells_do():
    row, column = np.indices((40, 40))
    polygons = draw(np.where(row < 20, 1 + (column >= row), 3))[1]
    assert shapely.intersection_all(polygons).equals(shapely.Point(19, -20))


def test_smoothing_can_be_cancelled():
    with pytest.raises(Cancelled):
        draw(blobs(0, 1, 3), feedback=Feedback(cancelled=lambda: True))
