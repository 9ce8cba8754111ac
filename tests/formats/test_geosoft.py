"""Geosoft grids: real samples, files written here from the format's description, and the tool."""

import gc
import shutil
import struct
import tempfile
import tracemalloc
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from osgeo import gdal
from qgis.core import (
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
    QgsProcessingOutputLayerDefinition,
)
from qgis.PyQt.QtCore import QEventLoop

import lithocluster
from lithocluster.algorithms import packages
from lithocluster.core.errors import Cancelled, InputError, OutputError, SettingError
from lithocluster.core.feedback import Feedback
from lithocluster.core.formats.driver import DriverError, load_driver
from lithocluster.core.formats.geosoft import GeosoftReader, is_geosoft
from lithocluster.core.grid import Window
from lithocluster.core.pipeline.run import Outputs, Run
from lithocluster.core.rasters.export import import_geosoft
from lithocluster.tests.support.geosoft_grids import RAMP, grd
from lithocluster.tests.support.rendering import legend_rows, render, result_layers
from lithocluster.tests.support.surveys import agreement, read, real, units, write

Source = QgsProcessingModelChildParameterSource
TOOL = "lithocluster:importgeosoft"
DUMMIES = {
    "uint8": 255,
    "int8": -127,
    "uint16": 65535,
    "int16": -32767,
    "uint32": 4294967295,
    "int32": -2147483647,
    "float32": -1e32,
    "float64": -1e32,
}
storage = pytest.mark.parametrize("order, block", [(1, 0), (-1, 0), (1, 5), (-1, 5)])


def patch(path, offset, code, *numbers):
    data = bytearray(path.read_bytes())
    struct.pack_into(code, data, offset, *numbers)
    path.write_bytes(data)
    return path


def sidecar(path, attributes='wellknown_epsg="28354"', wkt="", inside="", before=""):
    text = f"""<?xml version="1.0" encoding="UTF-8"?>
<gmd:MD_Metadata xmlns:gmd="http://www.isotc211.org/2005/gmd"
 xmlns:gco="http://www.isotc211.org/2005/gco">
<geosoft xmlns="http://www.geosoft.com/schema/geo"><dataset version="1">
<title>Levé aéromagnétique</title>
<lineage><projection type="PROJECTED" wellknown_epsg="32601"/></lineage>
<georeference>{before}
<projection type="PROJECTED" name="Mine grid" {attributes}>{inside}</projection>
</georeference></dataset></geosoft>
<gmd:referenceSystemInfo><gmd:MD_ReferenceSystem><gmd:referenceSystemIdentifier>
<gmd:RS_Identifier><gmd:code><gco:CharacterString>{wkt}</gco:CharacterString></gmd:code>
</gmd:RS_Identifier></gmd:referenceSystemIdentifier></gmd:MD_ReferenceSystem>
</gmd:referenceSystemInfo></gmd:MD_Metadata>"""
    Path(f"{path}.xml").write_text(text, encoding="utf-8")
    return Path(f"{path}.xml")


def esri(unit='"Meter",1.0', authority=""):
    return (
        'PROJCS["Mine_grid",GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",'
        '6378137.0,298.257223563]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]],'
        'PROJECTION["Transverse_Mercator"],PARAMETER["False_Easting",500000.0],'
        'PARAMETER["False_Northing",0.0],PARAMETER["Central_Meridian",17.5],'
        'PARAMETER["Scale_Factor",0.9996],PARAMETER["Latitude_Of_Origin",0.0],'
        f"UNIT[{unit}]{authority}]"
    )


def stored(path, window=None):
    """(description, stored numbers)."""
    with closing(GeosoftReader(str(path))) as reader:
        raster = reader.describe()
        window = window or raster.grid.window
        out = np.empty((1, *window.shape))
        reader.read([1], window, out)
    return raster, out[0]


def imported(path, driver="gdal", feedback=None, crs=""):
    output = path.with_suffix(".tif")
    with Run(Outputs({"output": output}), feedback) as run:
        import_geosoft(path, crs, load_driver(driver), run)
    return output


def nodes(path):
    """Eastings and northings of a GeoTIFF's cell centres."""
    with rasterio.open(path) as raster:
        rows, columns = np.indices(raster.shape)
        return np.reshape(raster.xy(rows.ravel(), columns.ravel()), (2, *raster.shape))


@pytest.fixture
def samples(tmp_path):
    for path in real("formats-2d/geosoft-grd", pattern="om_*"):
        shutil.copyfile(path, tmp_path / path.name)
    return tmp_path


@pytest.fixture
def expected(samples):
    """Values with the northern row first, eastings and northings, as Harmonica has them."""
    file = gdal.OpenEx(str(samples / "om_expected.nc"), gdal.OF_MULTIDIM_RASTER)
    names = "__xarray_dataarray_variable__", "easting", "northing"
    values, east, north = (file.GetRootGroup().OpenMDArray(n).ReadAsArray() for n in names)
    return values[::-1], *np.meshgrid(east, north[::-1])


@pytest.fixture
def mag(tmp_path):
    return grd(tmp_path / "mag.grd", RAMP)


# Real files


@pytest.mark.parametrize("name", ["float", "compress", "short", "order", "rotate"])
def test_oasis_montaj_samples_have_the_expected_values(samples, expected, name, driver):
    output = imported(samples / f"om_{name}.grd", driver)
    half_a_step = 0.5 / 1275 if name == "short" else 0
    np.testing.assert_allclose(read(output), expected[0], rtol=0, atol=half_a_step + 4e-6)
    if name != "rotate":
        np.testing.assert_allclose(nodes(output), expected[1:])


def test_the_rotated_sample_has_the_extent_that_oasis_montaj_gives(samples, driver, log):
    east, north = nodes(imported(samples / "om_rotate.grd", driver, log.feedback))
    extent = ElementTree.parse(samples / "om_rotate.grd.xml").find(".//{*}extent2d")
    found = {"minx": east.min(), "maxx": east.max(), "miny": north.min(), "maxy": north.max()}
    assert found == pytest.approx({key: float(text) for key, text in extent.items()})
    assert (east[-1, 0], north[-1, 0]) == pytest.approx((1, -24))
    assert log.mentions("50 × 49 cells of 1 × 1", "30° clockwise")
    assert log.mentions("no CRS", "om_rotate.grd.xml")


def test_the_warp_that_repeats_a_rotation_does_not_cost_the_crs(samples):
    xml = samples / "om_rotate.grd.xml"
    xml.write_text(
        xml.read_text(encoding="utf-8").replace('type="UNKNOWN"', 'wellknown_epsg="28354"'),
        encoding="utf-8",
    )
    assert stored(samples / "om_rotate.grd")[0].grid.crs == "EPSG:28354"


def test_no_other_sample_format_is_taken_for_geosoft():
    paths = real("formats-2d", pattern="*/*")
    taken = {path.name for path in paths if is_geosoft(str(path))}
    maps = {f"om_{n}.grd" for n in ("float", "compress", "short", "order", "rotate")}
    assert taken == maps | {"X_Slices.grd"}


def test_a_real_section_is_not_put_on_the_map(processing, tmp_path):
    (path,) = real("formats-2d/geosoft-section", pattern="*.grd")
    given = {"INPUT": str(path), "OUTPUT": str(tmp_path / "section.tif")}
    with pytest.raises(QgsProcessingException, match=r"cannot take a CRS.*vertical section"):
        processing.run(TOOL, given | {"CRS": "EPSG:29192"})
    with rasterio.open(processing.run(TOOL, given)["OUTPUT"]) as raster:
        assert not raster.crs
    along, up = nodes(given["OUTPUT"])
    extent = along.min(), up.min(), along.max(), up.max()
    assert extent == pytest.approx((-13802, -5213.777, 14198, 1036.223))  # as in its sidecar
    assert "vertical section" in stored(path)[0].why_no_crs


# Reading


def test_geosoft_is_told_by_content(tmp_path, mag):
    (tmp_path / "empty.grd").touch()
    (tmp_path / "zeros.grd").write_bytes(bytes(1000))
    others = [tmp_path / "empty.grd", tmp_path / "zeros.grd", tmp_path, tmp_path / "absent.grd"]
    others += [write(tmp_path / "tiff.grd", RAMP), "", "a\0b", "x" * 9999, 'NETCDF:"a.nc":z']
    assert not any(is_geosoft(str(other)) for other in others)
    (tmp_path / "part.dat").write_bytes(mag.read_bytes()[:12])
    assert is_geosoft(str(tmp_path / "part.dat"))


@storage
@pytest.mark.parametrize("dtype", DUMMIES)
def test_every_type_comes_back_as_stored_with_its_dummy(tmp_path, dtype, order, block):
    values = (RAMP % 120 - (0 if dtype[0] == "u" else 60)).astype(dtype)
    values[2, 3] = DUMMIES[dtype]
    raster, found = stored(grd(tmp_path / "a.grd", values, order, block, base=7, factor=4))
    np.testing.assert_array_equal(found, values)
    (band,) = raster.bands
    assert (band.dtype, band.nodata, band.scale, band.offset) == (dtype, found[2, 3], 0.25, 7)
    assert raster.grid.transform == (499_975, 50, 0, 7_000_450, 0, -20)


@pytest.mark.parametrize("order", [1, -1])
def test_a_quarter_turn_points_the_rows_north(tmp_path, order):
    east, north = nodes(imported(grd(tmp_path / "a.grd", RAMP, order, rotation=90)))
    assert (east[-1, 1], north[-1, 1]) == pytest.approx((500_000, 7_000_050), abs=1e-6)
    assert (east[-2, 0], north[-2, 0]) == pytest.approx((499_980, 7_000_000), abs=1e-6)


@storage
@given(data=st.data())
def test_any_run_of_windows_matches_the_array(tmp_path_factory, order, block, data):
    path = grd(tmp_path_factory.mktemp("windows") / "a.grd", RAMP, order, block)
    with closing(GeosoftReader(str(path))) as reader:
        for _ in range(3):
            row, column = (data.draw(st.integers(0, side - 1)) for side in RAMP.shape)
            shape = [data.draw(st.integers(1, most)) for most in RAMP[row:, column:].shape]
            window, out = Window(row, column, *shape), np.empty((1, *shape), "float32")
            reader.read([1], window, out)
            np.testing.assert_array_equal(out[0], RAMP[window.slices])


def test_a_float32_dummy_in_a_grid_of_doubles_is_missing(tmp_path):
    values = np.array([[1, np.float32(-1e32), -1e32]], "float64")
    np.testing.assert_array_equal(
        read(imported(grd(tmp_path / "a.grd", values))), [[1, *[np.nan] * 2]]
    )


def test_padding_after_the_last_vector_is_ignored(tmp_path, mag):
    mag.write_bytes(mag.read_bytes() + bytes(300))
    whole = grd(tmp_path / "a.grd", RAMP, block=5, pack=lambda part: zlib.compress(part.ljust(340)))
    for path in (mag, whole):
        np.testing.assert_array_equal(stored(path)[1], RAMP)


@storage
def test_a_window_needs_far_less_memory_than_the_grid(tmp_path, order, block):
    values = np.add.outer(np.arange(3000), np.zeros(2000)).astype("float32")
    path = grd(tmp_path / "a.grd", values, order, block, pack=lambda part: zlib.compress(part, 1))
    tracemalloc.start()
    found = stored(path, Window(1000, 0, 256, 2000))[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(found, values[1000:1256])
    assert peak - found.nbytes < values.nbytes / 4


def test_compressed_columns_are_unpacked_once_for_all_threads(tmp_path, monkeypatch):
    path = grd(tmp_path / "a.grd", RAMP, order=-1, block=5)
    streams, files = [], []

    def recorded(make, made):
        return lambda **options: made.append(make(**options)) or made[-1]

    monkeypatch.setattr(zlib, "decompressobj", recorded(zlib.decompressobj, streams))
    monkeypatch.setattr(tempfile, "TemporaryFile", recorded(tempfile.TemporaryFile, files))
    with closing(GeosoftReader(str(path))), ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(lambda row: stored(path, Window(row, 0, 1, 17))[1], range(23)))
    np.testing.assert_array_equal(np.vstack(rows), RAMP)
    assert len(streams) == 4  # 17 columns, in fives
    assert all(file.closed for file in files)


# Damage


@pytest.mark.parametrize(
    "block, change, cause",
    [
        (0, (4, "<i", 3), "colour grid"),
        (0, (16, "<i", 2), "storage order is 2"),
        (0, (8, "<2i", 2**31 - 1, 2**31 - 1), "claims 2147483647"),
        (0, (8, "<i", -17), "claims -17"),
        (0, (8, "<2i", 900_000, 900_000), "cut short"),
        (0, (20, "<d", 0), "apart"),
        (0, (36, "<d", np.nan), "origin"),
        (0, (68, "<d", 0), "factor 0"),
        (5, (8, "<i", 900_000), "cut short"),
        (5, (12, "<i", 900_000), "table"),
        (5, (512, "<i", 0), "table"),
        (5, (520, "<i", 2**31 - 1), "table"),
        (5, (524, "<i", 2**31 - 1), "table"),
        (5, (528, "<q", 2**63 - 1), "cut short"),
    ],
)
def test_a_bad_header_is_refused_on_opening_with_its_cause(tmp_path, block, change, cause):
    path = patch(grd(tmp_path / "a.grd", RAMP, block=block), *change)
    assert is_geosoft(str(path))
    with pytest.raises(DriverError, match=cause):
        GeosoftReader(str(path))


def test_a_block_that_inflates_past_its_size_is_refused_without_the_memory(tmp_path):
    packed = zlib.compress(bytes(20 * 2**20))
    path = grd(tmp_path / "a.grd", RAMP, block=23, pack=lambda part: packed)
    tracemalloc.start()
    with pytest.raises(DriverError, match="stated size"):
        stored(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20


def test_another_compression_is_refused_with_what_to_do(tmp_path):
    with pytest.raises(DriverError, match="without compression"):
        stored(grd(tmp_path / "a.grd", RAMP, block=5, pack=bytes))


@storage
def test_every_truncation_is_refused(tmp_path, order, block):
    path = grd(tmp_path / "a.grd", RAMP[:7, :6], order, block)
    data = path.read_bytes()
    for length in range(len(data)):
        path.write_bytes(data[:length])
        with pytest.raises(DriverError):
            stored(path)


@storage
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_mutations_give_only_our_own_error(tmp_path, order, block):
    random = np.random.default_rng(0)
    path = grd(tmp_path / "a.grd", RAMP, order, block)
    data = np.fromfile(path, "uint8")
    for _ in range(150):
        changed = data.copy()
        for start, end in (0, 76), (512, 600), (512, len(data)):
            if random.random() < 0.6:
                changed[random.integers(start, end)] = random.integers(256)
        changed.tofile(path)
        with suppress(InputError):
            imported(path)


def test_a_damaged_compressed_block_never_gives_wrong_values(tmp_path):
    path = grd(tmp_path / "a.grd", RAMP, block=23)
    data = path.read_bytes()
    for offset in range(512, len(data)):
        path.write_bytes(data[:offset] + bytes([data[offset] ^ 16]) + data[offset + 1 :])
        with suppress(DriverError):
            np.testing.assert_array_equal(stored(path)[1], RAMP)


# CRS


def test_the_current_epsg_code_is_read_and_the_sidecar_listed(mag, driver, log):
    extent = (
        '<dataextents><extent2d minx="5e5" miny="7e6" maxx="500800" maxy="7000440"/></dataextents>'
    )
    xml = sidecar(mag, before=extent, inside='<units name="m" unit_scale="1"/>')
    assert stored(mag)[0].files == (str(mag), str(xml))
    with rasterio.open(imported(mag, driver, log.feedback)) as raster:
        assert raster.crs.to_epsg() == 28354
    assert log.mentions("EPSG:28354", "mag.grd.xml")


def test_a_crs_with_no_code_comes_from_the_esri_definition(mag, driver):
    sidecar(mag, "", esri())
    with rasterio.open(imported(mag, driver)) as raster:
        assert raster.crs.to_dict().items() >= {"proj": "tmerc", "lon_0": 17.5}.items()


def test_a_grid_in_feet_does_not_take_a_code_in_metres(mag, driver):
    wkt = esri('"Foot",0.3048', ',AUTHORITY["EPSG",28354]')
    sidecar(mag, wkt=wkt, inside='<units name="ft" unit_scale="0.3048"/>')
    with rasterio.open(imported(mag, driver)) as raster:
        assert raster.crs.linear_units_factor[1] == pytest.approx(0.3048)


@pytest.mark.parametrize(
    "parts, cause",
    [
        ({"attributes": ""}, '"Mine grid" with neither'),
        ({"attributes": 'wellknown_epsg="0"', "wkt": esri()[:-30]}, "with neither"),
        ({"attributes": "", "wkt": "other.prj"}, "with neither"),
        ({"attributes": 'wellknown_epsg="99999"'}, "not a known one"),
        ({"attributes": "", "wkt": 'PROJCS["Mine"]'}, "not a known one"),
        ({"inside": '<units unit_scale="1000"/>', "wkt": esri()}, "units of 1000 m"),
        ({"inside": '<units unit_scale="0,3048"/>'}, "cannot be read"),
        ({"inside": '<warp><warp_point ix="0" iy="0" ox="900" oy="0"/></warp>'}, "warp"),
        ({"before": '<extent2d minx="0" miny="0" maxx="9" maxy="9"/>'}, "lies elsewhere"),
        ({"before": "<unclosed>"}, "cannot be read"),
        ({"inside": '<orientation type="SECTION_CROOKED"/>'}, "vertical section"),
        ({"inside": '<orientation type="3D"/>'}, "oriented in 3D"),
        ({"inside": '<orientation type="PLAN"><origin x="9"/></orientation>'}, "shifted"),
    ],
)
def test_a_doubtful_sidecar_gives_no_crs_and_says_why(mag, driver, log, parts, cause):
    sidecar(mag, **parts)
    with rasterio.open(imported(mag, driver, log.feedback)) as raster:
        assert not raster.crs
    assert log.mentions("no CRS", "mag.grd.xml", cause)


def test_a_level_slice_keeps_its_crs(mag):
    sidecar(mag, inside='<orientation type="PLAN"><origin x="0" y="0" z="-1000"/></orientation>')
    assert stored(mag)[0].grid.crs == "EPSG:28354"


def test_a_sidecar_with_entities_is_not_expanded(mag):
    xml = sidecar(mag, 'wellknown_epsg="&code;"')
    xml.write_bytes(xml.read_bytes().replace(b"?>", b'?><!DOCTYPE a [<!ENTITY code "28354">]>'))
    assert stored(mag)[0].grid.crs == ""


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "windows-1252"])
def test_a_sidecar_is_read_in_the_encoding_it_declares(mag, encoding):
    xml = sidecar(mag)
    text = xml.read_text("utf-8").replace("UTF-8", encoding.removesuffix("-sig"))
    xml.unlink()
    mag.with_name("mag.grd.XML").write_text(text, encoding, newline="\r\n")
    assert stored(mag)[0].grid.crs == "EPSG:28354"


def test_a_mutated_sidecar_never_stops_the_grid_or_gives_an_earlier_crs(mag):
    random = np.random.default_rng(0)
    xml = sidecar(mag, inside='<units name="m" unit_scale="1"/>')
    data = np.fromfile(xml, "uint8")
    for _ in range(500):
        changed = data[: random.choice([len(data), random.integers(1, len(data))])].copy()
        changed[random.integers(len(changed))] = random.choice(list(b'\0\xff<>&"x '))
        changed.tofile(xml)
        assert stored(mag)[0].grid.crs in ("", "EPSG:28354")


def test_a_chosen_crs_replaces_the_sidecar_and_must_be_known(mag, driver):
    sidecar(mag)
    with rasterio.open(imported(mag, driver, crs="EPSG:32754")) as raster:
        assert raster.crs.to_epsg() == 32754
    with pytest.raises(SettingError, match="EPSG:99999"):
        imported(mag, driver, crs="EPSG:99999")


# Importing


def test_an_import_is_a_tiled_geotiff_in_real_units(tmp_path, driver):
    values = np.random.default_rng(0).integers(-30_000, 30_000, (600, 300), "int16")
    values[:300, :9] = -32767
    path = grd(tmp_path / "gravity.grd", values, -1, 40, base=978_000, factor=1000)
    with rasterio.open(imported(path, driver)) as raster:
        milligals = np.where(values == -32767, np.nan, 978_000 + values / 1000)
        np.testing.assert_allclose(raster.read(1), milligals, rtol=0, atol=1e-6)
        assert np.isnan(raster.nodata)
        assert (raster.block_shapes, raster.compression.name) == ([(256, 256)], "deflate")


def test_the_ramp_ignores_spikes_and_dummies(tmp_path):
    values = np.linspace(0, 100, 10_000, dtype="float32").reshape(100, 100)
    values[50, :2] = 1e9, -1e32
    style = ElementTree.parse(imported(grd(tmp_path / "a.grd", values)).with_suffix(".qml"))
    levels = [float(item.get("value")) for item in style.iter("item")]
    assert 0 <= levels[0] < 5 < 95 < levels[-1] <= 100


def test_a_grid_of_dummies_is_imported_with_a_note(tmp_path, log):
    path = grd(tmp_path / "a.grd", np.full((3, 3), 255, "uint8"))
    assert np.isnan(read(imported(path, feedback=log.feedback))).all()
    assert log.mentions("only dummies")


def test_cancelling_or_late_damage_leaves_nothing(tmp_path, driver):
    path = grd(tmp_path / "a.grd", np.ones((600, 9), "float32"), block=100)
    progress = []
    with pytest.raises(Cancelled):
        imported(path, driver, Feedback(progress=progress.append, cancelled=lambda: any(progress)))
    assert progress == [pytest.approx(1 / 3)]
    patch(path, 528 + 12 * 6 + 20, "<i", -1)  # the southern block, which is read last
    with pytest.raises(InputError, match=r'"a.grd" cannot be read: .* block 1 is damaged'):
        imported(path, driver)
    assert list(tmp_path.iterdir()) == [path]


def test_a_grid_can_be_imported_again_under_its_own_name(mag):
    imported(mag)
    np.testing.assert_array_equal(read(imported(grd(mag, RAMP + 1))), RAMP + 1)


def test_the_api_gives_the_same_classes_from_grids_as_from_their_imports(tmp_path):
    layers, truth = units()
    ways = zip(layers.items(), [(1, 0), (-1, 0), (-1, 7)], strict=True)
    grids = [grd(tmp_path / f"{name}.grd", values, *way) for (name, values), way in ways]
    for name, paths in ("direct", grids), ("imported", list(map(imported, grids))):
        lithocluster.kmeans(paths, clusters=3, output=tmp_path / f"{name}.tif")
    np.testing.assert_array_equal(read(tmp_path / "direct.tif"), read(tmp_path / "imported.tif"))
    assert agreement(read(tmp_path / "direct.tif"), truth) > 0.99


def test_an_import_never_replaces_its_source(tmp_path):
    with pytest.raises(OutputError, match="overwrite"):
        imported(grd(tmp_path / "misnamed.tif", RAMP))


# The tool


def test_the_rotated_sample_is_drawn_rotated_in_colour(processing, project, samples, expected):
    parameters = {"INPUT": str(samples / "om_rotate.grd"), "CRS": "EPSG:32754"}
    processing.runAndLoadResults(TOOL, parameters | {"OUTPUT": "TEMPORARY_OUTPUT"})
    (layer,) = project.mapLayers().values()
    assert (layer.name(), layer.crs().authid()) == ("om_rotate", "EPSG:32754")
    # Turn each pixel back by 30° about the origin, to find the node that it should show.
    pixels, extent = render(layer), layer.extent()
    rows, columns = np.indices(pixels.shape[:2]) + 0.5
    east = extent.xMinimum() + columns * extent.width() / layer.width()
    north = extent.yMaximum() - rows * extent.height() / layer.height()
    place = (east - 1 + 1j * (north + 24)) * np.exp(1j * np.pi / 6)
    padded = np.pad(expected[0][::-1], 50, constant_values=np.nan)
    values = padded[place.imag.round().astype(int) + 50, place.real.round().astype(int) + 50]
    drawn, valid = pixels[..., 3] > 0, np.isfinite(values)
    assert (drawn == valid).mean() > 0.97
    assert np.corrcoef(pixels[drawn & valid, 1], values[drawn & valid])[0, 1] > 0.8


def test_a_batch_loads_each_grid_styled_under_its_own_name(qgis, project, tmp_path, monkeypatch):
    from processing.gui.Postprocessing import handleAlgorithmResults

    monkeypatch.setattr(packages, "require", lambda names: names and pytest.fail("None is needed"))
    tool = qgis.processingRegistry().algorithmById(TOOL)
    for name, path in ("Tmi.rtp", "TEMPORARY_OUTPUT"), ("Κάλιο %", str(tmp_path / "out2.tif")):
        context, feedback, waiting = QgsProcessingContext(), QgsProcessingFeedback(), QEventLoop()
        context.setProject(project)
        source = grd(tmp_path / f"{name}.grd", RAMP)
        sidecar(source)
        output = QgsProcessingOutputLayerDefinition(path, project)
        parameters = {"INPUT": str(source), "OUTPUT": output}
        task = QgsProcessingAlgRunnerTask(tool, parameters, context, feedback)
        task.executed.connect(waiting.quit)
        qgis.taskManager().addTask(task)
        waiting.exec()
        gc.collect()
        handleAlgorithmResults(tool, context, feedback)
        (layer,) = project.mapLayersByName(name)
        assert layer.renderer().type() == "singlebandpseudocolor"
        assert layer.crs().authid() == "EPSG:28354"


def test_a_model_carries_the_grids_names_into_the_legend(processing, project, tmp_path):
    model = QgsProcessingModelAlgorithm("import and cluster")
    layers = dict(zip(["Potassium", "Thorium"], units(layers=2)[0].values(), strict=True))
    for name, values in layers.items():
        step = QgsProcessingModelChildAlgorithm(TOOL)
        step.setChildId(f"step{len(name)}")
        path = grd(tmp_path / f"{name}.grd", values)
        step.addParameterSources("INPUT", [Source.fromStaticValue(str(path))])
        model.addChildAlgorithm(step)
    fit = QgsProcessingModelChildAlgorithm("lithocluster:kmeans")
    fit.setChildId("fit")
    fit.addParameterSources(
        "INPUT", [Source.fromChildOutput(step, "OUTPUT") for step in model.childAlgorithms()]
    )
    fit.addParameterSources("CLUSTERS", [Source.fromStaticValue(3)])
    output = QgsProcessingModelOutput("map", "map")
    output.setChildId("fit")
    output.setChildOutputName("OUTPUT")
    fit.setModelOutputs({"map": output})
    model.addChildAlgorithm(fit)
    model.updateDestinationParameters()
    (destination,) = model.destinationParameterDefinitions()
    processing.runAndLoadResults(model, {destination.name(): "TEMPORARY_OUTPUT"})
    (layer,) = result_layers(project)
    assert all(name in " ".join(legend_rows(layer)) for name in layers)


def test_the_tool_says_what_is_wrong(processing, tmp_path):
    output = {"OUTPUT": str(tmp_path / "out.tif")}
    (tmp_path / "surfer.grd").write_text("DSAA\n2 2\n0 1\n0 1\n0 1\n0 1\n1 0\n")
    for name, cause in ("surfer.grd", "need no import"), ("absent.grd", "No such file"):
        with pytest.raises(QgsProcessingException, match=cause):
            processing.run(TOOL, {"INPUT": str(tmp_path / name)} | output)
