import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from rasterio import Affine
from rasterio.warp import transform
from scipy import ndimage

import lithocluster
from lithocluster.core.errors import InputError
from lithocluster.core.rasters import resampling, stack
from lithocluster.core.rasters.resampling import box_margin, resample
from lithocluster.tests.support.surveys import (
    CRS,
    TRANSFORM,
    agreement,
    read,
    units,
    warp,
    write,
    write_all,
)

LAYERS, TRUTH = units()
K, TH, U = LAYERS.values()
WEST, NORTH = 500_000, 7_000_000


def centres(shape, grid):
    row, column = np.indices(shape) + 0.5
    return grid.c + grid.a * column + grid.b * row, grid.f + grid.d * column + grid.e * row


def plane(shape, grid, crs=CRS):
    """A surface that interpolation and averaging both reproduce exactly."""
    east, north = centres(shape, grid)
    east, north = np.reshape(transform(crs, CRS, east.ravel(), north.ravel()), (2, *shape))
    return (east - WEST) + 2 * (north - NORTH)


COS, SIN = 60 * np.cos(0.5), 60 * np.sin(0.5)
GRIDS = {
    "shifted by part of a cell": ((70, 100), Affine(50, 0, WEST - 113, 0, -50, NORTH + 122), CRS),
    "shifted by whole cells": ((70, 100), Affine(50, 0, WEST - 100, 0, -50, NORTH + 150), CRS),
    "coarser": ((20, 30), Affine(220, 0, WEST - 500, 0, -220, NORTH + 500), CRS),
    "south-up": ((60, 90), Affine(50, 0, WEST, 0, 50, NORTH - 3000), CRS),
    "rotated": ((150, 150), Affine(COS, SIN, WEST - 3500, SIN, -COS, NORTH), CRS),
    "next zone": ((100, 130), Affine(55, 0, -96_500, 0, -55, 6_986_500), "EPSG:32755"),
    "geographic": ((90, 130), Affine(6e-4, 0, 140.99, 0, -6e-4, -27.115), "EPSG:4326"),
}


@pytest.mark.parametrize("name", GRIDS)
def test_a_layer_on_another_grid_is_read_at_the_right_places(tmp_path, prepared, survey, log, name):
    shape, grid, crs = GRIDS[name]
    other = write(tmp_path / "plane.tif", plane(shape, grid, crs), transform=grid, crs=crs)
    bands, profile = prepared([other, *survey])
    assert (profile["transform"], profile["crs"]) == (TRANSFORM, CRS)
    np.testing.assert_allclose(bands[0], plane(K.shape, TRANSFORM), atol=0.1)  # metres
    np.testing.assert_array_equal(bands[1:], [K, TH, U])
    assert log.mentions('"K", "Th", "U": cells of 50 × 50 m, used as they are')
    assert log.mentions('"plane": cells of', "as they are" if "whole" in name else "resampled")
    assert log.mentions("reprojected") == (crs != CRS)


def test_the_finest_grid_is_used_over_the_common_overlap(tmp_path, prepared, survey, log):
    grid = Affine(25, 0, WEST + 1000, 0, -25, NORTH + 500)
    bands, profile = prepared(
        [*survey, write(tmp_path / "fine.tif", plane((60, 400), grid), transform=grid)]
    )
    assert profile["transform"] == Affine(25, 0, WEST + 1000, 0, -25, NORTH)
    assert bands.shape == (4, 40, 140)
    assert np.isfinite(bands).all()
    assert log.mentions('"fine" covers', "costs")


def test_a_reference_or_a_cell_size_coarsens_by_averaging(tmp_path, prepared, survey, log):
    expected = np.array([K, TH, U]).reshape(3, 20, 3, 30, 3).mean(axis=(2, 4))
    grid = Affine(150, 0, WEST - 300, 0, -150, NORTH)
    reference = write(tmp_path / "reference.tif", np.zeros((50, 50), "uint8"), transform=grid)
    for options in ({"cell_size": 150}, {"reference": reference}):
        bands, profile = prepared(survey, **options)
        assert profile["transform"] == Affine(150, 0, WEST, 0, -150, NORTH)
        np.testing.assert_allclose(bands, expected, rtol=1e-6)
    assert log.mentions("averaged over 3 × 3 cells")


def test_reprojection_agrees_with_gdalwarp(tmp_path, prepared, survey):
    moved = warp(survey[0], tmp_path / "moved.tif", dstSRS="EPSG:32753")
    bounds = WEST, NORTH - 3000, WEST + 4500, NORTH
    options = {
        "outputBounds": bounds,
        "xRes": 50,
        "yRes": 50,
        "warpOptions": ["XSCALE=1", "YSCALE=1"],
    }
    expected = read(warp(moved, tmp_path / "back.tif", dstSRS=CRS, **options))
    np.testing.assert_allclose(prepared([moved, *survey[1:]])[0][0], expected, atol=2e-3)


def test_smoothing_brings_fine_layers_to_the_coarsest(tmp_path, prepared, survey):
    coarse = write(tmp_path / "c.tif", K[::5, ::5], transform=Affine(250, 0, WEST, 0, -250, NORTH))
    sharp, smooth = (prepared([survey[1], coarse], smooth=each)[0] for each in (False, True))
    expected = ndimage.generic_filter(TH, np.nanmean, 5, mode="constant", cval=np.nan)
    np.testing.assert_allclose(smooth[0], expected, rtol=1e-5)
    np.testing.assert_array_equal(smooth[1], sharp[1])


@pytest.mark.parametrize("options", [{}, {"cell_size": 170}, {"cell_size": 20}])
@pytest.mark.parametrize("profile", [{"nodata": -99999}, {"nodata": 0}, {}])
def test_resampling_never_smears_a_fill_value(tmp_path, prepared, survey, profile, options):
    values = np.random.default_rng(0).uniform(7, 8, K.shape).astype("float32")
    values[20:40, 30:60], values[5, 5] = -99999, 1.70141e38
    grid = Affine(50, 0, WEST + 20, 0, -50, NORTH - 20)
    holed = write(tmp_path / "holed.tif", values, transform=grid, **profile)
    band = prepared([holed, *survey], **options)[0][0]
    assert 7 <= np.nanmin(band) < np.nanmax(band) <= 8
    assert np.isnan(band).mean() == pytest.approx(601 / 5400, abs=0.035)


@given(st.integers(1, 7), st.integers(1, 7), st.integers(0, 999))
def test_a_box_mean_weights_cells_by_the_area_covered(width, height, seed):
    random = np.random.default_rng(seed)
    source = np.where(random.random((20, 20)) < 0.2, np.nan, random.random((20, 20)))
    margin = box_margin((width, height))
    x, y = random.uniform(margin, 20 - margin, (2, 30))

    def cover(middle, size):
        edges = np.clip(np.arange(21), middle - size / 2, middle + size / 2)
        return np.diff(edges)

    for value, *at in zip(
        resample(source[None], x, y, (width, height), False)[0], x, y, strict=True
    ):
        weights = np.outer(cover(at[1], height), cover(at[0], width)) * np.isfinite(source)
        if np.isnan(source[int(at[1]), int(at[0])]):
            assert np.isnan(value)
        else:
            assert value == pytest.approx(np.nansum(weights * source) / weights.sum(), 1e-5)


@pytest.mark.parametrize("options", [{}, {"cell_size": 160}, {"smooth": True}])
def test_block_size_threads_and_driver_do_not_change_a_resampled_map(
    tmp_path, monkeypatch, options
):
    paths = write_all(tmp_path, units(shape=(400, 700), noise=0.7)[0])
    paths[0] = warp(
        paths[0], tmp_path / "moved" / "K.tif", dstSRS="EPSG:4326", xRes=1e-3, yRes=1e-3
    )
    first = lithocluster.kmeans(paths, clusters=5, threads=1, **options)
    monkeypatch.setattr(stack, "_BLOCK_TILES", 1)
    monkeypatch.setattr(resampling, "_SOURCE_VALUES", 1000)
    second = lithocluster.kmeans(paths, clusters=5, threads=3, driver="gdal", **options)
    np.testing.assert_array_equal(first.classes, second.classes)


def test_layers_that_are_all_rotated_or_south_up_give_a_north_up_map(tmp_path, prepared):
    for name in ("rotated", "south-up"):
        shape, grid, _ = GRIDS[name]
        bands, profile = prepared(write(tmp_path / "a.tif", plane(shape, grid), transform=grid))
        out = profile["transform"]
        assert (out.b, out.d, out.a + out.e) == (0, 0, 0)
        assert np.isfinite(bands).sum() == pytest.approx(np.prod(shape), rel=0.01)
        assert np.nanmedian(np.abs(bands[0] - plane(bands[0].shape, out))) < 1e-3


def test_a_world_grid_from_0_to_360_serves_a_survey_across_greenwich(tmp_path, prepared):
    world, local = Affine(1, 0, 0, 0, -1, 90), Affine(5000, 0, 400_000, 0, -5000, 5_800_000)
    values = np.sin(np.radians(centres((180, 360), world)[0]))
    layers = [
        write(tmp_path / "world.tif", values, transform=world, crs="EPSG:4326"),
        write(tmp_path / "local.tif", K, transform=local, crs="EPSG:32630"),
    ]
    longitude = transform("EPSG:32630", "EPSG:4326", *(c.ravel() for c in centres(K.shape, local)))[
        0
    ]
    # Half a world cell, at the seam itself.
    np.testing.assert_allclose(
        prepared(layers)[0][0].ravel(), np.sin(np.radians(longitude)), atol=0.009
    )


def test_layers_with_no_crs_work_in_their_own_coordinates(tmp_path, prepared, kmeans):
    shape, grid, _ = GRIDS["coarser"]
    paths = write_all(tmp_path, LAYERS, crs=None)
    assert kmeans(paths).legend.areas == ()
    bands, profile = prepared(
        [write(tmp_path / "p.tif", plane(shape, grid), transform=grid, crs=None), *paths]
    )
    assert profile["crs"] is None
    np.testing.assert_allclose(bands[0], plane(K.shape, TRANSFORM), atol=1e-3)


def test_a_layer_with_no_crs_works_only_on_a_grid_that_coincides(survey, kmeans, prepared):
    write(survey[0], K, crs=None)
    assert prepared(survey)[1]["crs"] == CRS
    write(survey[0], K, crs=None, transform=GRIDS["shifted by whole cells"][1])
    with pytest.raises(InputError, match=r'"K" has no CRS.*Set its CRS'):
        kmeans(survey)


def test_arrays_of_different_shapes_are_never_stacked_by_index():
    with pytest.raises(InputError, match='"b" has no CRS or no coordinates'):
        lithocluster.kmeans({"a": K, "b": TH[:30]})


@pytest.mark.parametrize(
    "profile", [{"crs": "EPSG:32633"}, {"transform": Affine(50, 0, 0, 0, -50, 0)}]
)
@pytest.mark.parametrize("position", [0, 2])
def test_a_layer_that_overlaps_nothing_is_named(survey, kmeans, profile, position):
    write(survey[position], K, **profile)
    with pytest.raises(InputError, match=f'^"{survey[position].stem}" does not overlap'):
        kmeans(survey)


def test_a_mine_grid_beside_a_map_projection_is_refused(survey, kmeans):
    write(survey[0], K, crs='LOCAL_CS["mine",UNIT["metre",1]]')
    with pytest.raises(InputError, match="cannot be converted"):
        kmeans(survey)


def test_an_absurd_cell_size_is_refused_at_once(survey, kmeans):
    with pytest.raises(InputError, match="over the limit"):
        kmeans(survey, cell_size=0.0005)


def test_an_extent_crops_and_polygons_mask(survey, prepared, kmeans):
    bands, profile = prepared(survey, extent=(WEST + 500, NORTH - 2000, WEST + 9000, NORTH - 1000))
    assert profile["transform"] == Affine(50, 0, WEST + 500, 0, -50, NORTH - 1000)
    np.testing.assert_array_equal(bands[0], K[20:40, 10:])

    def ring(left, top, right, bottom):
        corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
        return [(WEST + 50 * column, NORTH - 50 * row) for column, row in corners]

    shapes = [[ring(10, 5, 50, 45), ring(20, 20, 25, 25)], [ring(40, 5, 58, 10)]]
    mask = [{"type": "Polygon", "coordinates": rings} for rings in shapes]
    inside = np.zeros(K.shape, bool)
    inside[5:45, 10:50] = inside[5:10, 40:58] = True
    inside[20:25, 20:25] = False
    # Two classes fit only if the third unit, outside the mask, was not sampled.
    classes = kmeans(survey, mask=mask, clusters=2).classes
    assert agreement(classes, (TRUTH * inside)[5:45, 10:58]) == 1
    with pytest.raises(InputError, match="The extent holds no cell"):
        kmeans(survey, extent=(0, 0, 10, 10))


def test_areas_in_latitude_and_longitude_are_true(tmp_path, kmeans):
    # From the equator to 60° N, in two bands of equal height; on a sphere, area ∝ Δ sin(latitude).
    values = (np.arange(60) < 30)[:, None] + np.random.default_rng(0).normal(0, 0.01, (60, 90))
    path = write(tmp_path / "a.tif", values, crs="EPSG:4326", transform=Affine(1, 0, 0, 0, -1, 60))
    legend = kmeans([path], clusters=2).legend
    expected = 6371**2 * np.pi / 2 * np.diff(np.sin(np.radians([0, 30, 60])))
    np.testing.assert_allclose(legend.areas, expected, rtol=0.005)
    assert [row.split(" · ")[2] for row in legend.labels()] == ["58%", "42%"]


def test_areas_are_true_in_feet_and_in_web_mercator(tmp_path, kmeans):
    feet = kmeans(
        write_all(tmp_path, LAYERS, crs="EPSG:2263", transform=Affine(50, 0, 1e6, 0, -50, 2e5))
    )
    assert sum(feet.legend.areas) == pytest.approx(5400 * (50 * 0.3048 / 1000) ** 2, 1e-4)
    # At 60° N the map's scale is 2.
    web = write_all(
        tmp_path, LAYERS, crs="EPSG:3857", transform=Affine(50, 0, 0, 0, -50, 8_401_238)
    )
    assert sum(kmeans(web).legend.areas) == pytest.approx(5400 * 0.025**2, 0.01)


def test_apply_reads_the_layers_as_the_fit_did(tmp_path, survey, kmeans, driver):
    with rasterio.open(survey[0], "r+") as raster:
        raster.write(np.where(TRUTH == 1, np.nan, K), 1)
    fitted = kmeans(survey, cell_size=100, partial=True, model=tmp_path / "m.json")
    applied = lithocluster.apply(survey, tmp_path / "m.json", driver=driver)
    assert applied.classes.shape == (30, 45)
    np.testing.assert_array_equal(applied.classes, fitted.classes)
