import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
from osgeo import gdal

import lithocluster
from lithocluster.core.errors import Cancelled, InputError, OutputError
from lithocluster.core.formats.driver import load_driver
from lithocluster.core.formats.geotiff import create_geotiff, float_layout
from lithocluster.core.grid import Grid, Window
from lithocluster.tests.support.folders import contents, disk_that_holds
from lithocluster.tests.support.surveys import TRANSFORM, read, units, write, write_all


@pytest.fixture
def run(tmp_path, survey, driver):
    def run(layers=survey, **options):
        paths = {"output": "out.tif", "distance": "distance.tif", "model": "model.json"}
        defaults = {name: tmp_path / path for name, path in paths.items()} | {"clusters": 3}
        return lithocluster.kmeans(layers, driver=driver, **defaults | options)

    return run


def test_the_output_is_a_tiled_compressed_palette_with_alpha(tmp_path, run):
    colours = [each.colour for each in run().model.classes]
    with rasterio.open(tmp_path / "out.tif") as raster:
        assert (raster.dtypes, raster.nodata) == (("uint8", "uint8"), 0)
        assert [each.name for each in raster.colorinterp] == ["palette", "alpha"]
        assert (raster.block_shapes[0], raster.compression.name) == ((256, 256), "deflate")
        assert (raster.transform, raster.crs.to_epsg()) == (TRANSFORM, 32754)
        assert [raster.colormap(1)[value][:3] for value in (1, 2, 3)] == colours
    names = {"in", "out.tif", "out.qml", "out.tif.aux.xml", "distance.tif", "distance.qml"}
    assert {path.name for path in tmp_path.iterdir()} == names | {
        "model.json",
        "out.tif.model.json",
    }


def test_the_legend_gives_character_share_and_medians_in_field_units(tmp_path, run):
    column = np.broadcast_to(np.arange(100), (20, 100))
    jitter = np.random.default_rng(0).normal(0, 0.01, (2, 20, 100))
    layers = {"K": np.where(column < 12, 4.0, 1.0), "MDT": np.where(column < 12, 300.0, 900.0)}
    layers = {name: values + e for (name, values), e in zip(layers.items(), jitter, strict=True)}
    run(write_all(tmp_path / "two", layers), clusters=2)
    dataset = gdal.Open(str(tmp_path / "out.tif"))
    dataset.GetGeoTransform()  # makes GDAL load the sidecar
    value = int(read(tmp_path / "out.tif")[0, 0])
    names = dataset.GetRasterBand(1).GetCategoryNames()
    assert names[value] in (f"{value} · {c} · 12%" for c in ("high K, low MDT", "low MDT, high K"))
    assert names[3 - value] == f"{3 - value} · near average · 88%"
    table = dataset.GetRasterBand(1).GetDefaultRAT()
    columns = range(table.GetColumnCount())
    row = {table.GetNameOfCol(i): table.GetValueAsDouble(value - 1, i) for i in columns}
    assert row["Area km2"] == pytest.approx(240 * 0.05**2)
    assert (row["Cells"], round(row["Median K"], 1), round(row["Median MDT"])) == (240, 4, 300)


def test_the_rgb_picture_fades_to_white_as_in_the_paper(tmp_path, run):
    layers = write_all(tmp_path / "noisy", units(noise=0.7)[0])
    outputs = {"rgb": tmp_path / "rgb.tif", "silhouette": tmp_path / "s.tif"}
    result = run(layers, clusters=2, spatial=0, **outputs)
    picture, silhouette = np.dstack(read(tmp_path / "rgb.tif", [1, 2, 3])), read(tmp_path / "s.tif")
    colours = np.array([each.colour for each in result.model.classes])[
        read(tmp_path / "out.tif") - 1
    ]
    strength = np.interp(silhouette, [0, 0.5], [0, 1])[..., None]
    assert np.abs(picture - (strength * colours + (1 - strength) * 255)).max() <= 0.51
    assert strength.min() == 0


@pytest.mark.parametrize("min_opacity", [25, 100])
def test_with_context_the_rgb_picture_is_pale_only_where_the_map_is(tmp_path, run, min_opacity):
    layers = write_all(tmp_path / "noisy", units(noise=1.6)[0])
    result = run(layers, clusters=3, min_opacity=min_opacity, rgb=tmp_path / "rgb.tif")
    classes, opacity = read(tmp_path / "out.tif", [1, 2])
    colours = np.array([each.colour for each in result.model.classes])[classes - 1]
    strength = np.interp(opacity, [0.25 * 255, 255], [0, 1])[..., None]
    picture = np.dstack(read(tmp_path / "rgb.tif", [1, 2, 3]))
    assert np.abs(picture - (strength * colours + (1 - strength) * 255)).max() <= 0.51
    assert (strength.min() < 0.01) == (min_opacity == 25)


def test_any_name_stays_text_in_styles(tmp_path, run):
    names = ["<script>&\"'", "=1+1", "Potássio 钾"]
    layers = write_all(tmp_path / "área 1", dict(zip(names, units()[0].values(), strict=True)))
    result = run(layers, output=tmp_path / "área 1" / "карта 1.tif")
    assert result.model.layers == tuple(names)
    entries = ElementTree.parse(tmp_path / "área 1" / "карта 1.qml").iter("paletteEntry")
    labels = [entry.get("label") for entry in entries]
    assert labels == result.legend.labels()
    assert all(name in " ".join(labels) for name in names)


def test_an_inputs_style_is_not_overwritten_by_an_output_of_the_same_stem(tmp_path, run, survey):
    survey[0] = survey[0].rename(tmp_path / "out.tiff")
    (tmp_path / "out.qml").write_text("the user's own")
    with pytest.raises(OutputError, match=r'overwrite the input "out\.qml"'):
        run(survey)


def test_sidecars_of_an_earlier_raster_do_not_survive_it(tmp_path, run):
    run()
    stale = [tmp_path / name for name in ("distance.tif.aux.xml", "out.tif.ovr", "out.qml")]
    for path in stale:
        path.write_text("stale")
    run()
    assert [path.exists() and b"stale" in path.read_bytes() for path in stale] == [False] * 3


def test_an_output_that_is_an_input_is_refused_before_any_work(tmp_path, run, survey, log):
    (tmp_path / "link.tif").symlink_to(survey[0])
    (tmp_path / "link.json").symlink_to(survey[2])
    vrt = str(tmp_path / "all.vrt")
    gdal.BuildVRT(vrt, list(map(str, survey)), separate=True).FlushCache()
    outer = tmp_path / "outer.vrt"
    outer.write_text(
        Path(vrt)
        .read_text(encoding="utf-8")
        .replace("in/K.tif", "all.vrt")
        .replace("in/Th.tif", "all.vrt"),
        encoding="utf-8",
    )
    before = contents(tmp_path)
    for layers, options in [
        (survey, {"output": survey[1]}),
        (survey, {"distance": tmp_path / "in" / ".." / "link.tif"}),
        (survey, {"model": tmp_path / "link.json"}),
        ([vrt], {"output": survey[0]}),
        ([outer], {"output": survey[0]}),
    ]:
        with pytest.raises(OutputError, match="would overwrite the input"):
            run(layers, feedback=log.feedback, **options)
    assert contents(tmp_path) == before
    assert not log.mentions("Fitting")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "absent/out.tif"}, "folder exists"),
        ({"model": "in/K.tif/model.json"}, "cannot be written"),
        ({"model": "in"}, "is a folder"),
        ({"output": "out.png"}, r"must end in \.tif"),
        ({"distance": "out.tif"}, "Two outputs"),
    ],
)
def test_an_unusable_output_is_refused_and_leaves_nothing(tmp_path, run, options, message):
    before = contents(tmp_path)
    with pytest.raises(OutputError, match=message):
        run(**{name: tmp_path / path for name, path in options.items()})
    assert contents(tmp_path) == before


@pytest.mark.parametrize("moment", [0.0, 0.2, 0.3, 0.44, 0.9, 1.0])
def test_cancelling_leaves_the_earlier_result_intact(tmp_path, run, moment):
    run(clusters=2)
    before, seen = contents(tmp_path), [0.0]
    feedback = lithocluster.Feedback(progress=seen.append, cancelled=lambda: seen[-1] >= moment)
    with pytest.raises(Cancelled):
        run(feedback=feedback, clusters=0)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("share", [0.001, 0.3, 0.9, 0.9999])
def test_a_full_disk_is_reported_and_leaves_the_earlier_result_intact(tmp_path, run, share):
    layers = write_all(tmp_path / "large", units(shape=(400, 600))[0])
    run(layers)
    before = contents(tmp_path)
    room = int(share * (tmp_path / "distance.tif").stat().st_size)
    with pytest.raises(OutputError, match="disk has room"), disk_that_holds(room):
        run(layers)
    assert contents(tmp_path) == before


def test_a_disk_that_is_full_for_a_moment_loses_no_tile_unnoticed(tmp_path, driver):
    grid = Grid(2048, 1024, (0, 1, 0, 0, 0, -1), "")
    rows = np.random.default_rng(0).random((256, 1024), "float32")
    chosen, layout = load_driver(driver), float_layout(grid, ["noise"])

    def write():
        with (
            chosen.session(),
            create_geotiff(tmp_path / "a.tif", layout, chosen, threads=2) as file,
        ):
            for top in range(0, 2048, 256):
                with disk_that_holds(1000) if top == 512 else nullcontext():
                    file.write(1, Window(top, 0, 256, 1024), rows)

    with pytest.raises(OutputError, match="disk has room"):
        write()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot fork")
def test_a_forked_process_can_write_after_its_parent(tmp_path):
    layers = write_all(tmp_path / "in", units(shape=(600, 600))[0])
    script = f"""
import lithocluster, multiprocessing
def run(name):
    lithocluster.prepare({list(map(str, layers))}, name, threads=2)
run("parent.tif")
child = multiprocessing.get_context("fork").Process(target=run, args=["child.tif"], daemon=True)
child.start()
child.join(30)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "child.tif").read_bytes() == (tmp_path / "parent.tif").read_bytes()


def test_one_locked_file_undoes_the_whole_delivery(tmp_path, run, monkeypatch):
    run(clusters=2)
    before, replace = contents(tmp_path), Path.replace

    def locked(self, target):
        if self == tmp_path / "model.json":
            raise PermissionError(13, "The file is in use")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(OutputError, match=r"model\.json.*in use"):
        run()
    assert contents(tmp_path) == before


def test_a_truncated_input_is_named_and_leaves_the_earlier_result_intact(tmp_path, run, survey):
    run()
    survey[1].write_bytes(write(tmp_path / "x.tif", read(survey[1])).read_bytes()[:12_000])
    before = contents(tmp_path)
    with pytest.raises(InputError, match='"Th" cannot be read'):
        run()
    assert contents(tmp_path) == before
