import numpy as np
import pytest
import rasterio
from osgeo import gdal

import lithocluster
from lithocluster.core.errors import InputError
from lithocluster.core.formats.driver import Layer, load_driver
from lithocluster.core.rasters import stack as stack_module
from lithocluster.core.rasters.alignment import AlignmentSettings, Region
from lithocluster.core.rasters.bands import open_bands
from lithocluster.core.threads import workers
from lithocluster.tests.support.surveys import agreement, units, write, write_all

LAYERS, TRUTH = units()
K, TH, U = LAYERS.values()
HOLE = np.zeros(TRUTH.shape, bool)
HOLE[10:20, 20:50] = True


def test_every_band_is_used_under_a_readable_unique_name(tmp_path, kmeans, survey):
    expected = kmeans(survey).classes
    both = write(tmp_path / "radiometrics.tif", np.array([K, TH]))
    gdal.BuildVRT(str(tmp_path / "all.vrt"), list(map(str, survey)), separate=True).FlushCache()
    for layers, names in [
        ([tmp_path / "all.vrt"], ("band 1", "band 2", "band 3")),
        ([both, survey[2]], ("radiometrics band 1", "radiometrics band 2", "U")),
        (
            [write(tmp_path / "d.tif", np.array([K, TH, U]), descriptions=("K", "Th", "Th"))],
            ("K", "Th", "Th (2)"),
        ),
        ([survey[0], write(tmp_path / "old" / "K.tif", TH), survey[2]], ("in K", "old K", "U")),
    ]:
        result = kmeans(layers)
        assert result.model.layers == names
        np.testing.assert_array_equal(result.classes, expected)


def with_mask(path):
    write(path, np.where(HOLE, 77, K))
    with rasterio.open(path, "r+") as raster:
        raster.write_mask(~HOLE)


def with_alpha(path):
    bands = np.array([np.where(HOLE, 77, K * 1000), ~HOLE * 65535], "uint16")
    write(path, bands, alpha="YES", scales=(0.001, 1))


HOLED = {
    "nan": lambda path: write(path, np.where(HOLE, np.nan, K)),
    "infinity": lambda path: write(path, np.where(HOLE, -np.inf, K)),
    "tag": lambda path: write(path, np.where(HOLE, 77, K), nodata=77),
    "inexact tag": lambda path: write(path, np.where(HOLE, np.float32(-99.9), K), nodata=-99.9),
    "scaled integers": lambda path: write(
        path,
        np.where(HOLE, 2**31 - 1, (K - 5) * 1e6).astype(float).clip(max=2**31 - 1).astype("int32"),
        nodata=2**31 - 1,
        scales=(1e-6,),
        offsets=(5,),
    ),
    "mask": with_mask,
    "alpha": with_alpha,
}


@pytest.mark.parametrize("form", HOLED)
def test_missing_cells_get_no_class_and_values_keep_their_units(kmeans, survey, form):
    HOLED[form](survey[0])
    result = kmeans(survey)
    assert result.model.layers == ("K", "Th", "U")
    assert agreement(result.classes, TRUTH * ~HOLE) == 1
    for missing in (result.classes == 0, result.opacity == 0, np.isnan(result.silhouette)):
        np.testing.assert_array_equal(missing, HOLE)
    for value, each in enumerate(result.model.classes, 1):
        assert each.medians[0] == pytest.approx(np.median(K[result.classes == value]), abs=0.002)


def test_masked_arrays_are_honoured_and_inputs_stay_untouched():
    values = np.ma.array(np.array([K, TH, U]), mask=[HOLE, HOLE & False, HOLE & False])
    np.testing.assert_array_equal(lithocluster.kmeans(values, clusters=3).classes == 0, HOLE)
    np.testing.assert_array_equal(values.data[0], K)


def test_an_empty_layer_is_left_out_and_is_named_if_it_is_the_only_one(kmeans, survey):
    write(survey[2], np.zeros_like(U), nodata=0)
    assert kmeans(survey).model.layers == ("K", "Th")
    with pytest.raises(InputError, match='"U" holds no data'):
        kmeans(survey[2:])


def test_a_file_that_is_no_raster_is_named(kmeans, survey):
    survey[0].write_text("K grid, to follow")
    with pytest.raises(InputError, match='"K" cannot be read'):
        kmeans(survey)


def test_too_many_bands_are_refused():
    with pytest.raises(InputError, match="more than 500 bands"):
        lithocluster.kmeans(np.zeros((501, 2, 2)))


@pytest.mark.parametrize("verb", ["kmeans", "iwkmeans", "som"])
def test_threads_tiling_block_size_and_driver_change_nothing(tmp_path, monkeypatch, verb):
    layers = units(4, shape=(300, 700), noise=0.8)[0]
    layers["K"][100:200, 250:300] = np.nan
    options = {"sample_size": 20_000} | ({} if verb == "som" else {"clusters": 6})
    method = getattr(lithocluster, verb)
    first = method(write_all(tmp_path / "strips", layers), threads=1, **options)
    monkeypatch.setattr(stack_module, "_BLOCK_TILES", 1)
    tiled = write_all(tmp_path / "tiles", layers, tiled=True, blockxsize=48, blockysize=80)
    second = method(tiled, threads=5, driver="gdal", **options)
    assert first.legend == second.legend
    np.testing.assert_array_equal(first.classes, second.classes)
    np.testing.assert_array_equal(first.opacity, second.opacity)


@pytest.mark.parametrize("side", [1500, 200, 20])
def test_the_sample_is_even_and_large_enough_however_little_of_the_extent_is_surveyed(side):
    position = np.indices((1500, 1500), "float64")
    position[:, side:] = position[:, :, side:] = np.nan
    driver, feedback = load_driver("gdal"), lithocluster.Feedback()
    with open_bands([Layer(position)], "", driver, feedback) as columns, workers() as pool:
        stack = stack_module.RasterStack(
            columns, {}, AlignmentSettings(), Region(), driver, feedback
        )
        sample = stack.sample(10_000, 0, pool, feedback)
    np.testing.assert_array_equal(sample.locations, sample.values[::-1] + 0.5)
    count = sample.values.shape[1]
    assert min(side**2, 5000) <= count <= 10_000
    assert np.unique(sample.values, axis=1).shape[1] == count
    assert sample.population == pytest.approx(side**2, rel=0.02)
    quarters = np.histogram2d(*sample.values, 2, [(0, side)] * 2)[0] / count
    np.testing.assert_allclose(quarters, 0.25, atol=0.02)
    steps = np.abs(sample.values - sample.neighbours).sum(axis=0)
    assert set(steps[np.isfinite(steps)]) == {1}
