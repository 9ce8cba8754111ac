"""Fill values, zero borders and layers that add nothing, from every kind of source."""

import numpy as np
import pytest
from rasterio import Affine

import lithocluster
from lithocluster.core.rasters import stack
from lithocluster.tests.support.sources import SOURCES, cluster, smooth
from lithocluster.tests.support.surveys import agreement, units, write, write_all

LAYERS, TRUTH = units(shape=(24, 30))
ROW, COLUMN = np.indices(TRUTH.shape)
HOLE = ROW + COLUMN < 12


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    "fill", [-99, -999.99, -99999.9, -1000, -1e6, 999, 9999, 1e10, 1e20, -2147483647, 2**32 - 1]
)
def test_a_fill_is_missing_in_every_source(source, fill, tmp_path, log):
    layers = {name: np.where(HOLE, fill, values.astype(float)) for name, values in LAYERS.items()}
    classes = cluster(source, layers, tmp_path, clusters=3, feedback=log.feedback)[1]
    np.testing.assert_array_equal(classes == 0, HOLE)
    assert agreement(classes, TRUTH * ~HOLE) == 1
    assert log.mentions('"K"', "missing")


REAL = {
    "saturated": np.where(COLUMN < 9, 9999, 10 ** (2 + 0.3 * smooth(TRUTH.shape, 1))),
    "capped": np.minimum(np.hypot(ROW, COLUMN) * 500, 9999),
    "contrast": np.where(ROW > 19, -100, 20 * smooth(TRUTH.shape, 1)),
    "block": np.where(HOLE, 1e6, 12.5),
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("form", REAL)
def test_a_ceiling_or_a_round_value_within_reach_is_data(source, form, tmp_path, log):
    layers = LAYERS | {"value": REAL[form]}
    result, classes = cluster(source, layers, tmp_path, clusters=3, feedback=log.feedback)
    assert classes.all() and "value" in result.model.layers
    assert not log.mentions("taken as missing")
    assert log.mentions('"value" repeats 9999') == (form == "saturated")


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("value", [np.nan, -9999, 7.5])
def test_an_empty_or_constant_layer_is_left_out_and_costs_no_cells(source, value, tmp_path, log):
    layers = LAYERS | {"extra": np.where(HOLE, np.nan, value)}
    result, classes = cluster(source, layers, tmp_path, clusters=3, feedback=log.feedback)
    assert result.model.layers == tuple(LAYERS)
    assert agreement(classes, TRUTH) == 1
    assert log.mentions("extra", "left out") or log.mentions("extra", "not properties")


@pytest.mark.parametrize("source", ["raster", "block model"])
def test_codes_are_left_out_but_not_an_indicator_or_whole_metres(source, tmp_path, log):
    extra = {"rock": 100.0 * TRUTH, "altered": 1.0 * HOLE, "dem": 1.0 * ((ROW + COLUMN) // 9)}
    result = cluster(source, LAYERS | extra, tmp_path, clusters=3, feedback=log.feedback)[0]
    assert result.model.layers == (*LAYERS, "altered", "dem")
    assert log.mentions("rock ", "left out", "class codes")


@pytest.mark.parametrize("files", ["one", "several", "single band"])
def test_a_zero_border_is_missing_but_a_zero_inside_is_not(files, tmp_path, monkeypatch, log):
    monkeypatch.setattr(stack, "_BLOCK_TILES", 1)
    layers = units(shape=(300, 540))[0]
    row, column = np.indices((300, 540))
    border = (row + column < 280) | (row + column > 700)
    bands = np.where(border, 0, np.rint(300 * np.array(list(layers.values())))).astype("uint16")
    bands[:, 150, 270] = 0
    paths = [write(tmp_path / "scene.tif", bands[0] if files == "single band" else bands)]
    if files == "several":
        paths = write_all(tmp_path, dict(zip(layers, bands, strict=True)))
    options = {"clusters": 3, "spatial": 0, "sample_size": 2000}
    result = lithocluster.kmeans(paths, feedback=log.feedback, **options)
    np.testing.assert_array_equal(result.classes == 0, border)
    assert log.mentions("0 in every band")
    np.testing.assert_array_equal(lithocluster.apply(paths, result.model).classes, result.classes)
    kept = lithocluster.kmeans(paths, transforms="*: none", **options)
    assert kept.classes.all() and lithocluster.apply(paths, kept.model).classes.all()


def test_resampling_does_not_smear_a_zero_border(tmp_path, prepared):
    bands = np.where(HOLE, 0, np.array(list(LAYERS.values())))
    path = write(tmp_path / "scene.tif", bands, transform=Affine(50, 0, 5e5, 0, -50, 7e6))
    assert np.nanmin(prepared([path], cell_size=20)[0]) >= bands[bands > 0].min() - 1e-5


@pytest.mark.parametrize(
    "layers",
    [
        {"a": 1.0 * (COLUMN > 20), "b": 1.0 * (ROW > 12)},
        {"K": smooth(TRUTH.shape, 2).clip(0)},
        {"K": LAYERS["K"] * ~HOLE, "Th": LAYERS["Th"]},
    ],
    ids=["indicators", "a floor", "one band of two"],
)
def test_zeros_that_are_measurements_stay(layers):
    assert lithocluster.kmeans(layers, clusters=2).classes.all()
