"""Wrong labels, damaged headers and interrupted runs."""

import random
from contextlib import closing

import numpy as np
import pytest
import rasterio
from segyio import TraceField as Field

import lithocluster
from lithocluster.core.errors import Cancelled, InputError, OutputError, SettingError
from lithocluster.core.formats.segy import Segy
from lithocluster.tests.support.folders import disk_that_holds
from lithocluster.tests.support.seismic_lines import layers, write_segy


def amplitudes(path):
    with closing(Segy(path)) as file:
        return file.read(np.arange(file.count)), file.true_floats


@pytest.mark.parametrize("endian", ["big", "little"])
@pytest.mark.parametrize(("code", "label"), [(5, 1), (1, 5), (1, 1), (5, 5)])
@pytest.mark.parametrize(
    "values", [layers(10) * 1e-9, layers(10) * 3e4, (layers(10) * 42).round()], ids=range(3)
)
def test_floats_are_read_as_what_they_are(tmp_path, values, code, label, endian):
    path = write_segy(tmp_path / "line.sgy", values, code=code, endian=endian)
    stored = bytearray(path.read_bytes())
    stored[3224:3226] = label.to_bytes(2, endian)
    path.write_bytes(stored)
    found, true_floats = amplitudes(path)
    np.testing.assert_allclose(found, values, rtol=2e-6)
    assert true_floats == ("" if code == label else {1: "IBM", 5: "IEEE"}[code])


@pytest.mark.parametrize("values", [np.sign(layers(10)), 1.6 + layers(10) / 10])
def test_floats_of_a_narrow_range_keep_their_label(tmp_path, values):
    found, _ = amplitudes(write_segy(tmp_path / "line.sgy", values))
    np.testing.assert_allclose(found, values, rtol=2e-6)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("unit", "scalar"), [(3, -10_000), (4, -100)])
def test_degrees_and_their_minutes_and_seconds(tmp_path, unit, scalar, sign):
    seconds = 60 * 3600 - 18 + 0.36 * np.arange(120)  # northwards across 60°
    packed = seconds // 3600 * 10_000 + seconds % 3600 // 60 * 100 + seconds % 60
    x, y = (9.5, seconds / 3600) if unit == 3 else (93_000, packed)
    fields = {
        Field.CDP_X: np.round(sign * x * -scalar),
        Field.CDP_Y: np.round(sign * y * -scalar),
        Field.SourceGroupScalar: scalar,
        Field.CoordinateUnits: unit,
    }
    line = write_segy(tmp_path / "LINE.SGY", layers(), fields)
    (trace,) = lithocluster.attributes(line, tmp_path / "OUT.TIF").traces
    assert trace.crs == "EPSG:4326"
    np.testing.assert_allclose(sign * trace.points, np.c_[[9.5] * 120, seconds / 3600], atol=1e-6)
    assert trace.length == pytest.approx(119 * 0.36 * 1852 / 60, rel=0.005)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_damaged_headers_give_a_section_or_a_refusal(tmp_path):
    path = write_segy(tmp_path / "line.sgy", layers(10)[:24, :12])
    whole, length, outcomes = path.read_bytes(), 240 + 4 * 24, set()
    binary = (3216, 3220, 3224, 3254, 3268, 3270, 3500, 3502, 3504, 3506)
    fields = (20, 28, 36, 70, 72, 88, 108, 114, 116, 180, 182, 184, 186, 188, 192, 214)
    for seed in range(100):
        chance, stored = random.Random(seed), bytearray(whole)
        for _ in range(chance.randint(1, 3)):
            word = chance.choice([0, 1, 2, 3, 4, 0x7FFF, 0x8000, 0xFFFF, chance.getrandbits(16)])
            every = range(3600 + chance.choice(fields), len(whole), length)
            for at in chance.choice([[chance.choice(binary)], every, [chance.choice(every)]]):
                stored[at : at + 2] = word.to_bytes(2, "big")
        path.write_bytes(stored)
        try:
            lithocluster.attributes(path, tmp_path / "out.tif", threads=1)
            outcomes.add("section")
        except (InputError, SettingError):
            outcomes.add("refusal")
    assert outcomes == {"section", "refusal"}


def test_a_stray_position_at_the_end_is_refused(tmp_path):
    scalars = {Field.SourceGroupScalar: [-100] * 119 + [-1000]}
    line = write_segy(tmp_path / "line.sgy", layers(), scalars)
    with pytest.raises(InputError, match=r"Trace 120 .* coordinates are wrong"):
        lithocluster.attributes(line, tmp_path / "out.tif")


def section_of(folder, delays):
    """The bands, their place, and the warnings."""
    line = write_segy(folder / "line.sgy", layers(10), {Field.DelayRecordingTime: delays})
    warnings = []
    feedback = lithocluster.Feedback(warning=warnings.append)
    lithocluster.attributes(line, folder / "out.tif", feedback=feedback)
    with rasterio.open(folder / "out.tif") as raster:
        return raster.read(), raster.transform, warnings


@pytest.mark.parametrize("stray", [30_000, -30_000, 0, 540])
@pytest.mark.parametrize("traces", [[0], [40], [119], [1, 2, 3], [20, 21, 22, 23, 90]], ids=str)
def test_stray_delays_give_the_clean_section(tmp_path, traces, stray):
    delays = np.repeat([500, 600], [100, 20])
    clean, place, _ = section_of(tmp_path, delays)
    delays[traces] = stray
    bands, transform, (warning,) = section_of(tmp_path, delays)
    np.testing.assert_array_equal(bands, clean)
    assert transform == place
    assert f"Trace {traces[0] + 1} " in warning and f"{stray:,} ms" in warning


@pytest.mark.parametrize(
    "delays",
    [
        20 * np.arange(120),
        np.repeat([0, 150, 300, 150], [50, 5, 60, 5]),
        np.random.default_rng(0).integers(0, 40, 120),
    ],
    ids=["slope", "windows", "statics"],
)
def test_delays_that_follow_the_ground_are_kept(tmp_path, delays):
    bands, _, warnings = section_of(tmp_path, delays)
    assert not warnings
    assert bands.shape[1] == np.ptp(delays) + 160
    rows = np.arange(bands.shape[1])[:, None] - (delays - delays.min())
    assert np.isnan(bands[:, (rows < 0) | (rows >= 160)]).all()


def test_a_long_run_of_distant_delays_is_kept_and_named(tmp_path):
    bands, _, (warning,) = section_of(tmp_path, np.repeat([0, 2000], [100, 20]))
    assert bands.shape[1] == 2160
    assert "delay" in warning and "2,000 ms at trace 101" in warning


def test_a_full_disk_or_a_cancel_leaves_the_earlier_result(tmp_path):
    line, output = write_segy(tmp_path / "line.sgy", layers(10)), tmp_path / "out.tif"
    lithocluster.attributes(line, output)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for room in (100, len(before[output]) // 2, len(before[output]) - 10):
        with pytest.raises(OutputError, match="disk has room"), disk_that_holds(room):
            lithocluster.attributes(line, output)
    writing = lithocluster.Feedback(cancelled=lambda: any(tmp_path.glob(".*/draft/*.tif")))
    with pytest.raises(Cancelled):
        lithocluster.attributes(line, output, feedback=writing)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_mislabelled_floats_after_an_extended_header_are_read_with_a_warning(tmp_path):
    path, warnings = write_segy(tmp_path / "line.sgy", layers(10)), []
    stored = bytearray(path.read_bytes())
    stored[3225] = stored[3505] = 1
    path.write_bytes(stored[:3600] + b" " * 3200 + stored[3600:])
    np.testing.assert_allclose(amplitudes(path)[0], layers(10), rtol=2e-6)
    feedback = lithocluster.Feedback(warning=warnings.append)
    lithocluster.attributes(path, tmp_path / "out.tif", feedback=feedback)
    assert "read as IEEE" in warnings[0]
