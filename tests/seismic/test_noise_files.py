import gzip
import pickle
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lithocluster.core.errors import Cancelled, InputError
from lithocluster.core.feedback import Feedback
from lithocluster.core.seismic.noise import files
from lithocluster.core.seismic.noise.files import scan
from lithocluster.core.seismic.noise.settings import RecordSettings
from lithocluster.core.seismic.noise.training_set import BalancedReservoir
from lithocluster.core.seismic.noise.windows import Windows, read_windows, stream_windows
from lithocluster.tests.support.surveys import real
from lithocluster.tests.support.waveforms import START, hiss, obspy, save, trace


def read(path, log=None, **settings):
    """Each window's start in seconds, and its samples."""
    feedback = Feedback() if log is None else log.feedback
    found = list(read_windows([path], feedback, RecordSettings(**settings)))
    starts = np.concatenate([each.starts for each in found])
    return (starts - START) / np.timedelta64(1, "s"), np.vstack([each.samples for each in found])


def test_windows_match_obspys_own_filter(tmp_path):
    record = trace(hiss(7300))
    starts, samples = read(save(tmp_path / "a[1].mseed", record))
    whole = record.detrend("linear").filter("highpass", freq=0.5, corners=4).data
    assert starts.tolist() == list(range(0, 7277, 20))
    expected = [whole[first : first + 2400] for first in range(2000, 727_700, 2000)]
    np.testing.assert_allclose(samples[1:], expected, atol=0.01)


@pytest.mark.parametrize("rate", [40, 50, 62.5, 100, 125, 200])
def test_any_rate_gives_the_same_wave_at_the_same_time(tmp_path, rate):
    def wave(rate):
        seconds = np.arange(round(200 * rate)) / rate
        return (1000 * np.sin(seconds * 21.7) + 700 * np.sin(seconds * 40.3)).astype("float32")

    starts, samples = read(save(tmp_path / "a", trace(wave(rate), rate=rate)))
    expected = trace(wave(100)).filter("highpass", freq=0.5, corners=4).data
    assert starts[3] == 60
    np.testing.assert_allclose(samples[3], expected[6000:8400], atol=5)


@given(st.lists(st.tuples(st.integers(1, 379_000), st.integers(0, 5000)), max_size=4))
def test_files_may_split_overlap_and_repeat_a_record(cuts):
    samples = hiss(3800)
    edges = [(0, 0), *sorted(dict(cuts).items()), (len(samples), 0)]
    with TemporaryDirectory() as name:
        folder = Path(name)
        expected = read(save(folder / "whole", trace(samples)))
        for place in range(len(edges) - 1):
            first, (last, more) = edges[place][0], edges[place + 1]
            piece = trace(samples[first : last + more], first / 100)
            save(folder / "parts" / f"{9 - place}", piece)
        save(folder / "parts" / "copy", piece)
        for found, wanted in zip(read(folder / "parts"), expected, strict=True):
            np.testing.assert_array_equal(found, wanted)


def test_no_window_spans_a_gap_or_a_change_of_rate(tmp_path, log):
    save(tmp_path / "a", trace(hiss(70)), trace(hiss(10), 100), trace(hiss(50), 200))
    save(tmp_path / "b", trace(hiss(50, 50), 250, 50))
    assert read(tmp_path, log)[0].tolist() == [0, 20, 40, 200, 220, 250, 270]
    assert log.mentions("50 and 100 Hz", "2 gaps", "0 overlaps", "1 stretch shorter")


def test_dead_and_clipped_windows_are_counted_and_spoil_no_other(tmp_path, log):
    samples = hiss(204) + 10**6
    samples[4500:5990] = 0
    samples[12_500:13_000] = samples[12_500:13_000].clip(10**6 + 3000) * 4 - 3 * (10**6 + 5000)
    samples = samples.clip(max=10**6 + 6500)
    starts, windows = read(save(tmp_path / "a", trace(samples)), log)
    assert starts.tolist() == [0, 20, 60, 80, 100, 140, 160, 180]
    assert log.mentions("1 dead and 1 clipped")
    assert np.abs(windows).max() < 2000


def test_a_quiet_station_is_neither_dead_nor_clipped(tmp_path):
    assert len(read(save(tmp_path / "a", trace(hiss(3604) // 100)))[0]) >= 179


def test_the_vertical_channel_is_the_default(tmp_path, log):
    codes = ["XX.ONE..EHZ", "XX.ONE..EHN", "XX.ONE..EHE", "XX.TWO..HDF"]
    slow = trace(hiss(500, 1), rate=1, code="XX.ONE..LHZ")
    path = save(tmp_path / "a", *(trace(hiss(30), code=code) for code in codes), slow)

    def channels(pattern):
        return {
            w.channel for w in read_windows([path], log.feedback, RecordSettings(channels=pattern))
        }

    assert channels("") == {"XX.ONE..EHZ", "XX.TWO..HDF"}
    assert log.mentions("2 other channels") and log.mentions("under 20 Hz", "LHZ")
    assert channels("*") == set(codes)
    assert channels("ehn, EHE") == set(codes[1:3])
    with pytest.raises(InputError, match='No channel matches "BHZ"'):
        channels("BHZ")


@pytest.mark.parametrize(
    ("encoding", "newline", "mark"),
    [("utf-8", "\n", "."), ("utf-8-sig", "\r\n", ","), ("utf-16", "\r\n", ".")],
)
def test_sac_and_text_read_like_miniseed(tmp_path, encoding, newline, mark):
    samples = hiss(50)
    expected = read(save(tmp_path / "a", trace(samples)))
    lines = ["# UTC 2024-03-01T00:00:00", "# sample rate = 100.0 Hz", "counts"]
    lines += [f"{value}{mark}0" for value in samples]
    (tmp_path / "a.txt").write_bytes(newline.join(lines).encode(encoding))
    for path in (tmp_path / "a.txt", save(tmp_path / "a.sac", trace(samples), kind="SAC")):
        for found, wanted in zip(read(path), expected, strict=True):
            np.testing.assert_array_equal(found, wanted)


def test_bare_text_needs_a_rate(tmp_path):
    np.savetxt(tmp_path / "a.txt", hiss(25))
    with pytest.raises(InputError, match="text_rate"):
        read(tmp_path)
    assert read(tmp_path, text_rate=50, text_start="2024-03-01 00:01")[0].tolist() == [60, 80]


def test_two_columns_are_not_decimal_commas(tmp_path):
    np.savetxt(tmp_path / "a.csv", list(enumerate(hiss(25))), "%d", ",")
    with pytest.raises(InputError, match="one value on each line"):
        read(tmp_path, text_rate=100)


def test_other_files_are_left_out_and_no_pickle_is_opened(tmp_path, log):
    good = save(tmp_path / "good", trace(hiss(30)))
    (tmp_path / "stream.mseed").write_bytes(pickle.dumps(obspy.Stream([trace(hiss(30), 99)]), 2))
    (tmp_path / "empty").touch()
    (tmp_path / "notes.txt").write_text("Serviced in\n2024\n")
    (tmp_path / "stub").write_bytes(good.read_bytes()[:200])
    assert read(tmp_path, log)[0].tolist() == [0]
    assert log.mentions("no waveforms", "empty", "notes.txt", "stream.mseed")
    assert log.mentions("Left out", "stub")


def test_a_file_cut_short_is_reported(tmp_path, log):
    path = save(tmp_path / "a", trace(hiss(300)))
    path.write_bytes(path.read_bytes()[:-5000])
    assert 10 < len(read(path, log)[0]) < 14
    assert log.mentions('"a"', "damaged")


def test_a_file_of_several_days_is_read_whole(tmp_path, log):
    path = save(tmp_path / "a", trace(hiss(100_004, 20), rate=20))
    assert sum(map(len, read_windows([path], log.feedback))) == 5000
    assert log.mentions("0 gaps", "0 overlaps")


def test_memory_does_not_grow_with_the_number_of_files(tmp_path):
    paths = [save(tmp_path / str(n), trace(hiss(7200, seed=n), 7200 * n)) for n in range(12)]

    def peak(count):
        tracemalloc.start()
        assert sum(map(len, read_windows(paths[:count], Feedback()))) == 360 * count - 1
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(3) * 1.2 > peak(12)


def test_the_draw_is_even_over_classes_channels_and_time():
    draw = BalancedReservoir(300)
    offers = [("a", "A", 5000), ("a", "B", 1000), ("b", "C", 2000), ("c", "D", 20)]
    for name, station, count in offers:
        for batch in np.array_split(np.arange(count), 20):
            starts = START + batch * np.timedelta64(20, "s")
            draw.offer(name, Windows(f".{station}..", 100, starts, batch[:, None]))
    examples = draw.examples()
    assert np.unique(examples.stations, return_counts=True)[1].tolist() == [70, 70, 140, 20]
    drawn = examples.samples[examples.stations == "A", 0]
    assert np.diff([0, *drawn, 5000]).max() < 2.1 * 5000 / 70


def test_the_real_records(log):
    real("waveforms")
    found = {w.channel: w for w in read_windows(real("waveforms", pattern="*/"), log.feedback)}
    assert len(found["AV.GAEA..BHZ"]) == 179
    assert found[".tremor_100Hz.."].starts[0] == np.datetime64("2009-03-28T03:20")
    # YEL reaches its digitiser's limit 624 times, and JUN never.
    assert len(found["UW.YEL..EHZ"]) < len(found["UW.JUN..EHZ"]) == 176


def test_a_long_file_is_not_read_again_for_each_day(tmp_path, monkeypatch, log):
    days = [trace(hiss(600, seed=day), 86_400 * day) for day in range(20)]
    for day, each in enumerate(days):
        each.write(str(tmp_path / f"{day:02}"), "MSEED", reclen=(512, 4096)[day % 2])
    expected = read(tmp_path)
    path = tmp_path / "all"
    path.write_bytes(b"".join(each.read_bytes() for each in sorted(tmp_path.iterdir())))
    sizes, parse = [], files._read_with_obspy
    monkeypatch.setattr(files, "BLOCK", 2**15)
    monkeypatch.setattr(
        files, "_read_with_obspy", lambda *a, **k: sizes.append(len(a[1])) or parse(*a, **k)
    )
    for found, wanted in zip(read(path, log), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)
    assert sum(sizes) < 3 * path.stat().st_size
    assert log.mentions("19 gaps", "0 overlaps") and not log.mentions("damaged")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", ["MSEED", "SAC"])
def test_gzip_and_either_byte_order(tmp_path, kind, order, monkeypatch):
    record, path = trace(hiss(500)), tmp_path / "Popocatépetl 桜島"
    expected = read(save(tmp_path / "a", record))
    record.write(str(path), kind, byteorder=order)
    (tmp_path / "a.gz").write_bytes(packed := gzip.compress(path.read_bytes()))
    for each in (path, tmp_path / "a.gz"):
        np.testing.assert_array_equal(read(each)[1], expected[1])
    (tmp_path / "cut.gz").write_bytes(packed[:-500])
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path / "cut.gz")
    monkeypatch.setattr(files, "MOST_UNPACKED", 1000)
    with pytest.raises(InputError, match="Unpack it first"):
        read(tmp_path / "a.gz")


def test_sac_files_that_name_no_station_are_not_one_channel(tmp_path):
    for name in "ab":
        save(tmp_path / f"{name}.sac", trace(hiss(30), code="..."), kind="SAC")
    assert [each.channel for each in read_windows([tmp_path], Feedback())] == [".a..", ".b.."]


def test_cancel_stops_the_reading_of_long_text(tmp_path):
    (tmp_path / "a").write_text("1\n" * 60_000 + "never reached")
    with pytest.raises(Cancelled):
        files.index_file(
            tmp_path / "a", RecordSettings(text_rate=100), Feedback(cancelled=lambda: True)
        )


@pytest.mark.parametrize("code", [b"\xd6NE  ", b"ON\xc9  ", b"O\xc3\x91E "])
def test_a_station_code_need_not_be_ascii(tmp_path, code):
    path = save(tmp_path / "a.mseed", trace(hiss(200)))
    expected = read(path)[1]
    path.write_bytes(path.read_bytes().replace(b"ONE  ", code))
    np.testing.assert_array_equal(read(path)[1], expected)


def seed_warnings(path):
    warnings = []
    holdings = files.index_file(path, RecordSettings(), Feedback(warning=warnings.append))
    traces = [
        part for holding in holdings for part in files.load(holding, RecordSettings(), Feedback())
    ]
    return warnings, sum(len(part.samples) for part in traces)


@pytest.mark.parametrize(
    "name", ["fullseed.mseed", "various_noise_records.mseed", "gecko_non_ascii_header.ms"]
)
def test_obspys_sound_samples_are_read_whole_without_a_warning(name):
    path = Path(obspy.__file__).parent / "io" / "mseed" / "tests" / "data" / name
    if not path.exists():
        pytest.skip("obspy is installed without its samples")
    assert seed_warnings(path) == ([], sum(map(len, obspy.read(path))))


@pytest.mark.parametrize("headers", [1, 1100])
def test_full_seed_is_called_damaged_only_if_it_is(tmp_path, headers):
    path = save(tmp_path / "a.seed", trace(hiss(200)))
    volume = b"000001V 0100018 2.412~~~~~".ljust(4096)
    stations = b"".join((b"%06dS*1.25E-03" % n).ljust(4096) for n in range(2, headers + 2))
    path.write_bytes(volume + stations + path.read_bytes())
    assert seed_warnings(path) == ([], 20_000)
    path.write_bytes(path.read_bytes()[:-1000])
    assert "3,096 bytes" in seed_warnings(path)[0][0]


@pytest.mark.parametrize("rate", [100, 50])
def test_without_the_high_pass_a_window_keeps_its_swell_and_loses_its_trend(rate, tmp_path):
    def swell(seconds):  # even about each window's middle, so it has no trend of its own there
        return 1000 * np.cos(2 * np.pi * 0.25 * seconds)

    seconds = np.arange(200 * rate) / rate
    path = save(tmp_path / "a.mseed", trace(swell(seconds) + 1e6 + 300 * seconds, rate=rate))
    reading = RecordSettings()
    entries = scan([path], reading, Feedback())
    (kept,) = stream_windows(entries, reading, {}, Feedback(), high_pass=False)
    assert np.abs(kept.samples[1:] - swell(np.arange(2400) / 100)).max() < 5
    assert np.abs(read(path)[1][1:]).max() < 70  # an octave below a fourth-order corner: 1/16
