"""Attributes of synthetic sections whose answers are known, and SEG-Y as it is really written."""

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from segyio import BinField as Bin
from segyio import TraceField as Field

import lithocluster
from lithocluster import cli
from lithocluster.benchmarks.attributes_run import per_window
from lithocluster.core.errors import Cancelled, InputError, OutputError, SettingError
from lithocluster.core.seismic.attributes.measures import entropy
from lithocluster.tests.support.seismic_lines import (
    NOWHERE,
    SECONDS,
    STEPS,
    layers,
    write_raster,
    write_segy,
)

ENERGY, SIMILARITY, DIP, ENTROPY = range(4)
INNER = np.s_[15:-15, 8:-8]


@pytest.fixture
def segy(tmp_path):
    return lambda values, name="line", **more: write_segy(tmp_path / f"{name}.sgy", values, **more)


@pytest.fixture
def run(tmp_path):
    def run(lines, **options):
        run.section = lithocluster.attributes(lines, tmp_path / "out.tif", **options)
        with rasterio.open(tmp_path / "out.tif") as raster:
            assert raster.descriptions == ("Energy", "Similarity", "Dip", "Entropy")
            run.transform = raster.transform
            return raster.read()

    return run


def labels(section, kind):
    return [each.label for each in section.axes if each.kind == kind]


@pytest.mark.parametrize("dip", [0, 5, -20, 35, -50])
def test_a_planar_dip_is_recovered_and_stays_similar(segy, run, figure, dip):
    bands = run(segy(layers(dip)), signed_dip=True)
    assert figure(np.abs(bands[DIP][INNER] - dip).max(), "error in degrees") < 1
    assert figure(bands[SIMILARITY][INNER].min(), "similarity") > 0.93
    np.testing.assert_array_equal(run(segy(layers(dip)))[DIP], np.abs(bands[DIP]))


def test_dip_in_time_follows_the_velocity_and_not_the_exaggeration(segy, run):
    line = segy(layers(20))
    dips = run(line, velocity=4000, exaggeration=5)[DIP][INNER]
    assert np.median(dips) == pytest.approx(36.05, abs=0.5)  # atan(2 tan 20°)
    assert (run.transform.a, run.transform.e) == pytest.approx((2, -10))
    assert np.median(run(line, velocity=4000, domain="depth")[DIP]) == pytest.approx(20, abs=0.5)


def test_a_fault_is_a_narrow_band_of_low_similarity(segy, run, figure):
    similarity = run(segy(layers(throw=7)))[SIMILARITY, 15:-15].mean(axis=0)
    assert figure(similarity[59:61].max()) < 0.5
    assert np.delete(similarity, range(55, 65)).min() > 0.99


def test_a_noisy_patch_has_low_similarity_and_high_entropy(segy, run, figure):
    values = layers()
    values[50:110, 40:80] = np.random.default_rng(0).normal(0, values.std(), (60, 40))
    bands = run(segy(values))
    noisy, clean = bands[:, 60:100, 46:74], bands[:, 15:-15, 5:30]
    # Independent traces of equal energy give 1 − √2 / 2.
    assert figure(noisy[SIMILARITY].mean(), "similarity") == pytest.approx(0.293, abs=0.04)
    # Flat layers have at most a level for each of the gate's 11 samples.
    assert clean[ENTROPY].max() <= np.log(11) + 1e-6 < 4 < noisy[ENTROPY].min()


def test_twice_the_amplitude_is_six_decibels(segy, run):
    wave = np.sin(2 * np.pi * (np.arange(110) + 0.3) / 11)[:, None]
    energy = run(segy(wave * np.repeat([1, 2], 20)))[ENERGY, 5:-5]
    np.testing.assert_allclose(energy[:, 20:], 10 * np.log10(4 / 2.5), atol=0.01)
    np.testing.assert_allclose(energy[:, :20], 10 * np.log10(1 / 2.5), atol=0.01)


@given(st.integers(0, 99), st.integers(1, 6), st.integers(1, 4), st.sampled_from([2, 8, 32, 64]))
def test_entropy_is_that_of_scikit_image(seed, half, step_out, levels):
    random = np.random.default_rng(seed)
    greys = random.integers(0, levels, random.integers(3, 16, 2))
    expected = per_window(greys, half, step_out, levels)
    np.testing.assert_allclose(entropy(greys, half, step_out), expected, atol=1e-10)


def test_blocks_and_threads_leave_no_seams(segy, run, monkeypatch):
    line = segy(np.random.default_rng(0).normal(size=(600, 300)))
    tiled = run(line, threads=2)
    monkeypatch.setattr("lithocluster.core.seismic.attributes.run.TILE", 1024)
    np.testing.assert_allclose(run(line, threads=1), tiled, atol=1e-5)


SOURCES = NOWHERE | {Field.SourceX: 100 + 2 * STEPS, Field.SourceGroupScalar: 0}
FEET = {Field.CDP_X: 1e7 + STEPS * 2e4 / 0.3048, Field.CDP_Y: 5, Field.SourceGroupScalar: -10_000}
VARIANTS = {
    "IBM": {"code": 1},
    "little-endian": {"endian": "little"},
    "little-endian IBM": {"endian": "little", "code": 1},
    "16-bit": {"code": 3},
    "interval in the traces": {
        "binary": {Bin.Interval: 0},
        "fields": {Field.TRACE_SAMPLE_INTERVAL: 1000},
    },
    "source coordinates": {"fields": SOURCES},
    "some missing": {"fields": SOURCES | {Field.SourceX: (100 + 2 * STEPS) * (STEPS % 7 > 0)}},
    "repeated": {"fields": SOURCES | {Field.SourceX: 100 + 8 * (STEPS // 4)}},
    "arc seconds": {"fields": SECONDS},
    "feet": {"fields": FEET, "binary": {Bin.MeasurementSystem: 2}},
    "whole metres of depth": {"text": "C01 PSDM STACK", "binary": {Bin.Interval: 1}},
    "a line across a survey": {"fields": {189: STEPS, 193: STEPS // 2}},
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_way_to_write_a_line_gives_the_same(segy, run, variant):
    values = (layers(20) * 5000).round()
    expected = run(segy(values))
    np.testing.assert_allclose(run(segy(values, **VARIANTS[variant])), expected, atol=0.02)
    assert run.transform.a == pytest.approx(2, rel=1e-3)


@pytest.mark.parametrize("down", [-1, 1])
def test_a_raster_section_gives_the_same(segy, run, tmp_path, driver, down):
    expected, place = run(segy(layers(20))), run.transform
    raster = write_raster(tmp_path / "line.tif", layers(20).astype("float32"), down)
    np.testing.assert_allclose(run(raster, driver=driver), expected, atol=1e-4)
    assert run.transform.almost_equals(place)
    assert labels(run.section, "title")[0].startswith("Depth")


def test_coordinates_rounded_to_metres_do_not_lengthen_the_line(segy, run):
    rounded = {Field.CDP_X: (1000 + 1.2 * STEPS).round(), Field.CDP_Y: (1.6 * STEPS).round()}
    dips = run(segy(layers(20), fields=rounded | {Field.SourceGroupScalar: 1}))[DIP][INNER]
    assert run.section.traces[0].length == pytest.approx(238, abs=1)
    np.testing.assert_allclose(dips, 20, atol=1)


def test_uneven_spacing_and_a_gap_keep_their_places(segy, run):
    x = np.r_[np.arange(0, 160, 2), np.arange(160, 250, 3), np.arange(300, 360, 2)]
    bands = run(segy(layers(20, x), fields=SOURCES | {Field.SourceX: 100 + x}))
    assert np.flatnonzero(np.isnan(bands[DIP, 80])).tolist() == list(range(125, 150))
    fine = {Field.SourceX: 100 + 100 * x, Field.SourceGroupScalar: -100}
    dips = run(segy(layers(20, x), fields=SOURCES | fine))[DIP][INNER]
    assert np.nanmax(np.abs(dips - 20)) < 1.5


def test_traces_hang_from_their_delays(segy, run):
    delays = 100 + 5 * (STEPS % 3)
    values = np.column_stack([layers(z=delay + np.arange(160.0))[:, 0] for delay in delays])
    bands = run(segy(values, fields={Field.DelayRecordingTime: delays}))
    assert run.transform.f == pytest.approx(-99.5)
    assert bands[SIMILARITY, 25:-25].min() > 0.999


def test_dead_traces_and_mutes_are_nodata_and_spoil_nothing(segy, run):
    values, missing = layers(10), np.zeros((160, 120), bool)
    missing[:, 30] = missing[:4] = missing[70:90, 80:100] = True
    missing |= np.arange(160)[:, None] < STEPS // 4
    values[missing] = 0
    missing[:, 50] = True
    bands = run(segy(values, fields={Field.TraceIdentificationCode: 1 + (STEPS == 50)}))
    assert np.isnan(bands[:, missing]).all()
    assert np.isnan(bands[:, ~missing]).mean() < 0.002
    assert np.nanmax(np.abs(bands[DIP] - 10)) < 1.5


def test_lines_share_classes_whatever_their_gain_and_sampling(segy, run, tmp_path):
    values = layers(10, np.arange(240.0), np.arange(0, 160, 0.5))
    values[100:220, 80:160] = np.random.default_rng(0).normal(0, 1, (120, 80))
    fine = {"fields": SOURCES | {Field.SourceX: 1 + np.arange(240)}, "binary": {Bin.Interval: 500}}
    run([segy(values[::2, ::2], "west"), segy(1e9 * values, "east", **fine)])
    assert labels(run.section, "name") == ["west", "east"]
    lithocluster.kmeans([tmp_path / "out.tif"], clusters=3, output=tmp_path / "classes.tif")
    with rasterio.open(tmp_path / "classes.tif") as raster:
        classes, start = raster.read(1), round(run.section.origins[1] / 2)
    assert start > 120
    assert not classes[:, 120:start].any()
    assert classes[:, :120].all()
    assert (classes[:, :120] == classes[:, start : start + 120]).mean() > 0.97


def test_a_long_shallow_line_is_stretched_to_be_read(segy, run):
    run(segy(layers()), trace_spacing=50)
    assert 1 < 120 * run.transform.a / (160 * -run.transform.e) < 4
    assert "exaggeration × 20" in labels(run.section, "title")[0]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"fields": NOWHERE}, "trace spacing"),
        ({"binary": {Bin.Interval: 0}}, "sample interval"),
        ({"binary": {Bin.Format: 0}}, "sample format"),
        ({"fields": {189: STEPS // 12, 193: STEPS % 12}}, "3D volume of 10 inlines and 12"),
        ({"fields": {Field.CDP_X: 999 * (STEPS // 12), Field.CDP_Y: 999 * (STEPS % 12)}}, "3D"),
        ({"fields": {Field.CDP: STEPS // 12, Field.offset: STEPS % 12}}, "gathers"),
    ],
)
def test_what_is_not_a_usable_line_is_refused(segy, run, tmp_path, written, message):
    with pytest.raises(InputError, match=message):
        run(segy(layers(), **written))
    assert [path.name for path in tmp_path.iterdir()] == ["line.sgy"]


@pytest.mark.parametrize("size", [0, 3000, 3600, 3700, 50_001])
def test_a_truncated_file_is_refused(segy, run, size):
    line = segy(layers())
    line.write_bytes(line.read_bytes()[:size])
    with pytest.raises(InputError, match=r"cut short|not SEG-Y"):
        run(line)


def test_other_refusals(segy, run, tmp_path, driver):
    with pytest.raises(InputError, match="no signal"):
        run(segy(0 * layers()))
    with pytest.raises(InputError, match="No such file"):
        run(tmp_path / "absent.sgy")
    with pytest.raises(InputError, match=r"in time and .* in depth"):
        run([segy(layers()), segy(layers(), "deep", text="DEPTH MIGRATED")])
    for crs in ("EPSG:4326", "nonsense"):
        with pytest.raises(SettingError, match="CRS"):
            run(segy(layers()), crs=crs, driver=driver)
    with pytest.raises(Cancelled):
        run(segy(layers()), feedback=lithocluster.Feedback(cancelled=lambda: True))
    assert not (tmp_path / "out.tif").exists()
    with pytest.raises(OutputError, match="overwrite the input"):
        run(write_raster(tmp_path / "out.tif", layers()))


def test_the_command_takes_what_the_headers_lack(segy, run, tmp_path):
    expected = run(segy(layers(20)))
    bare = segy(layers(20), fields=NOWHERE, binary={Bin.Interval: 0})
    sampling = ["--trace-spacing", "2", "--sample-interval", "1"]
    assert cli.run(["attributes", str(bare), *sampling, "--output", str(tmp_path / "c.tif")]) == 0
    with rasterio.open(tmp_path / "c.tif") as raster:
        np.testing.assert_allclose(raster.read(), expected, atol=1e-4)


@pytest.mark.parametrize("endian", ["big", "little"])
@pytest.mark.parametrize(
    ("minor", "fields", "text", "extensions", "trailers"),
    [
        (0, {(3507, 4): 1}, b"", 1, 0),
        (0, {(3507, 2): 2}, b"", 2, 0),
        (1, {(3507, 2): 1, (3509, 2): 9, (3505, 2): 1}, b" " * 3200, 1, 0),
        (1, {(3509, 2): 1}, b"", 0, 0),
        (0, {(3505, 2): -1}, b" " * 3200 + "((SEG: EndText))".ljust(3200).encode("cp037"), 0, 0),
        (0, {(3521, 8): 4096, (3529, 4): 2}, b" " * 496, 0, 2),
        (0, {(3513, 8): 120, (3529, 4): -1}, b"", 0, 1),
    ],
    ids=range(7),
)
def test_revision_2_reads_like_revision_1(
    segy, run, endian, minor, fields, text, extensions, trailers
):
    line = segy(layers(dip=10), endian=endian)
    expected, plain = run(line), line.read_bytes()
    head = bytearray(plain[:3600])
    head[3500:3502] = 2, minor
    for (byte, size), value in fields.items():
        head[byte - 1 : byte - 1 + size] = value.to_bytes(size, endian, signed=True)
    further = b"SEG00001".rjust(240, b"\0") * extensions
    traces = [plain[start : start + 880] for start in range(3600, len(plain), 880)]
    body = b"".join(trace[:240] + further + trace[240:] for trace in traces)
    line.write_bytes(head + text + body + b" " * 3200 * trailers)
    np.testing.assert_array_equal(run(line), expected)
    line.write_bytes(line.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut short"):
        run(line)
