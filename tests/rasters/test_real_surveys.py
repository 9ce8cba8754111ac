"""Surveys as contractors and agencies deliver them."""

import shutil

import numpy as np
import pytest
import rasterio
from osgeo import gdal
from rasterio import Affine

import lithocluster
from lithocluster.core.errors import InputError
from lithocluster.tests.support.surveys import DIAMANTINA, agreement, read, real, units, warp, write

LAYERS, TRUTH = units()
K, TH, U = LAYERS.values()
ROW = np.indices(K.shape)[0]


@pytest.mark.parametrize(
    ("folder", "pattern", "layers", "share", "note"),
    [
        ("sir-samuel", "*.tif", 7, 0.95, ['left out: holds class codes ("er_depg: use"']),
        ("lapland", "*.tif", 3, 0.5, ['"dst_strcu_2km"', "resampled"]),
        ("mississippi", "*.tif", 6, 0.49, ['"mag_aligned" has spikes']),
        ("queensland", "*.nc", 2, 0.97, ["resampled"]),
        ("queensland", "*.ers", 2, 0.97, ["resampled"]),
    ],
)
def test_public_surveys_run_with_the_defaults(kmeans, log, folder, pattern, layers, share, note):
    result = kmeans(real(folder, pattern=pattern), clusters=0)
    assert len(result.model.layers) == layers
    assert (result.classes > 0).mean() >= share
    assert min(result.legend.cells) > 0.005 * sum(result.legend.cells)
    assert log.mentions(*note)
    assert not log.mentions("resistivity", "logarithm")


def resaved(path, folder, way):
    with rasterio.open(path) as raster:
        values, profile = raster.read(1, masked=True).astype(float).filled(np.nan), raster.profile
    grid, missing, span = profile["transform"], np.isnan(values), np.nanmax(np.abs(values))
    options = {"crs": profile["crs"], "transform": grid}
    if way == 0:
        values = np.where(missing, -9999, values * 1000 / span).astype("float32")
    elif way == 1:
        values = np.where(missing, -32768, np.rint(values / span * 32000)).astype("int16")
        options |= {"nodata": -32768, "scales": (span / 32000,)}
    elif way == 2:
        values = np.where(missing, 1.70141e38, values * 1e-6)[::-1].astype("float32")
        options["transform"] = Affine(grid.a, 0, grid.c, 0, -grid.e, grid.f + grid.e * len(values))
    elif way == 3:
        values = np.where(missing, -1e32, values + 50_000)
        options |= {"tiled": True, "blockxsize": 32, "blockysize": 16, "compress": "lzw"}
    else:
        values = np.where(missing, np.finfo("float32").min, values).astype("float32")
        options["nodata"] = -3.4e38
    return write(folder / path.name, values, **options)


SURVEYS = [("diamantina", *DIAMANTINA), ("mississippi",)]


@pytest.mark.parametrize("survey", SURVEYS, ids=lambda each: each[0])
def test_a_stack_saved_in_other_ways_gives_the_same_classes(figure, tmp_path, kmeans, survey):
    paths = real(*survey)
    clean = kmeans(paths, clusters=6).classes
    messy = kmeans(
        [resaved(p, tmp_path, i % 5) for i, p in enumerate(paths)][::-1], clusters=6
    ).classes
    np.testing.assert_array_equal(messy > 0, clean > 0)
    assert figure((messy == clean)[clean > 0].mean()) >= 0.995


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:32724"])
@pytest.mark.parametrize("layer", range(5))
def test_a_stack_with_one_layer_reprojected_gives_nearly_the_same_classes(
    figure, tmp_path, kmeans, crs, layer
):
    paths = real("diamantina", *DIAMANTINA)
    moved = warp(
        shutil.copy(paths[layer], tmp_path), tmp_path / "moved" / paths[layer].name, dstSRS=crs
    )
    stacks = paths, [*paths[:layer], moved, *paths[layer + 1 :]]
    clean, other = (kmeans(stack, clusters=6, spatial=0).classes for stack in stacks)
    assert figure((other == clean)[clean > 0].mean(), "cells alone") >= 0.97
    # Resampling changes a layer's texture, so domains agree less.
    clean, other = (kmeans(stack, clusters=6).classes for stack in stacks)
    assert figure(agreement(other[clean > 0], clean[clean > 0]), "domains") >= 0.9


@pytest.mark.parametrize("kind", ["GSAG", "GSBG", "ERS", "AAIGrid", "netCDF", "ZMap"])
def test_grid_formats_are_told_apart_by_content(tmp_path, survey, kmeans, kind):
    values = np.where(ROW == 7, -99999, K)
    # ER Mapper's header is found by its ending; everything else is called .grd by someone.
    path = tmp_path / ("K.ers" if kind == "ERS" else "K.grd")
    gdal.Translate(
        str(path), str(write(survey[0], values, nodata=-99999)), format=kind
    ).FlushCache()
    assert agreement(kmeans([path, *survey[1:]]).classes, TRUTH * (ROW != 7)) == 1


@pytest.mark.parametrize(
    ("folder", "name", "shape"),
    [
        ("gxf", "brtpgrd.gxf", {629, 707}),
        ("zmap", "NStopo.dat", {435, 208}),
        ("surfer-ascii-esri-asc", "surfer-grid.grd", {222, 182}),
        ("surfer-ascii-esri-asc", "vd2.asc", {5, 9}),
        ("surfer-binary-tiny", "sample1.surfer7.grd", {4, 3}),
        ("geosoft-grd", "om_compress.grd", {50, 49}),
    ],
)
def test_real_files_in_each_format_are_clustered(kmeans, folder, name, shape):
    result = kmeans(real(f"formats-2d/{folder}", pattern=name), clusters=2)
    assert set(result.classes.shape) == shape
    assert all(abs(each.medians[0]) < 1e6 for each in result.model.classes)


@pytest.mark.parametrize("form", ["palette", "bytes", "floats on another grid"])
def test_a_categorical_layer_is_left_out_unless_asked_for(tmp_path, survey, kmeans, log, form):
    codes = np.array([3, 40, 7, 12])[ROW // 15]
    path = tmp_path / "geology.tif"
    if form == "palette":
        shuffled = np.random.default_rng(0).permutation(256)[(K * 20).astype(int)]
        with rasterio.open(write(path, shuffled.astype("uint8")), "r+") as raster:
            raster.write_colormap(1, {0: (1, 2, 3)})
    elif form == "bytes":
        write(path, codes.astype("uint8"))
    else:
        write(path, codes.astype("float32"), transform=Affine(20, 0, 500_010, 0, -20, 7_000_000))
    assert agreement(kmeans([*survey, path]).classes, TRUTH) == 1
    assert log.mentions("left out", '"geology: use"')
    assert "geology" in kmeans([*survey, path], transforms="geology: use").model.layers


def test_a_measurement_in_whole_numbers_is_not_taken_for_codes(tmp_path, survey, kmeans):
    plain = write(tmp_path / "DEM.tif", (300 + ROW // 4).astype("int16"))
    counts = write(tmp_path / "counts.tif", np.rint(K * 3).astype("uint8"))
    with rasterio.open(counts, "r+") as raster:
        raster.write_colormap(1, {grey: (grey, grey, grey) for grey in range(256)})
    assert kmeans([*survey, plain, counts]).model.layers[3:] == ("DEM", "counts")


@pytest.mark.parametrize(
    ("kind", "name"), [("netCDF", "K.nc"), ("ENVI", "K.dat"), ("ERS", "K.ers")]
)
def test_a_truncated_file_is_refused_in_any_format(tmp_path, survey, kmeans, kind, name):
    gdal.Translate(str(tmp_path / name), str(survey[0]), format=kind).FlushCache()
    assert kmeans([tmp_path / name]).classes.all()
    data = tmp_path / name.removesuffix(".ers")
    data.write_bytes(data.read_bytes()[:-2000])
    with pytest.raises(InputError, match='"K" cannot be read'):
        kmeans([tmp_path / name])


def test_an_rgb_picture_is_noted(tmp_path, kmeans, log):
    kmeans([write(tmp_path / "ternary.tif", (np.array([K, TH, U]) * 20).astype("uint8"))])
    assert log.mentions('"ternary" is an RGB picture', "not measurements")


def test_a_constant_band_a_repeat_and_a_total_count_add_no_noise(tmp_path, survey, kmeans, log):
    total = np.rint(100 * (K + TH + U))
    extra = [write(tmp_path / "flat.tif", 0 * K + 1), survey[0], write(tmp_path / "TC.tif", total)]
    result = kmeans([*survey, *extra])
    assert agreement(result.classes, TRUTH) == 1
    assert result.silhouette.mean() > 0.8
    assert log.mentions("flat ", "is constant")
    assert log.mentions("redundant", '"TC"')


def test_a_prepared_stack_clusters_like_its_layers(tmp_path, survey, kmeans, driver):
    recipe = "K: log; U: clip 5"
    lithocluster.prepare(survey, tmp_path / "stack.tif", transforms=recipe, driver=driver)
    chained = kmeans([tmp_path / "stack.tif"], output=tmp_path / "out.tif")
    assert chained.model.layers == ("K", "Th", "U")
    np.testing.assert_array_equal(
        read(tmp_path / "out.tif"), kmeans(survey, transforms=recipe).classes
    )
