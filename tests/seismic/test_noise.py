import csv
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import lithocluster
from lithocluster import cli
from lithocluster.core.errors import InputError, OutputError
from lithocluster.tests.support.browser import PROGRAM, Browser
from lithocluster.tests.support.surveys import real
from lithocluster.tests.support.waveforms import (
    QUICK,
    START,
    hiss,
    save,
    sound,
    trace,
    write_volcanoes,
)


def sizes(model):
    return dict(zip(model.names, model.validation.confusion.sum(axis=1).tolist(), strict=True))


def test_folders_stations_and_files_name_the_classes(site):
    def train(records=site / "volcanoes", **options):
        return sizes(lithocluster.trainnoise(records, folds=2, epochs=1, **options))

    assert train() == train(list((site / "volcanoes").iterdir())) == {"Etna": 120, "Teide": 120}
    assert train(class_by="station", max_windows=100) == {"XX.ONE": 50, "XX.TWO": 50}
    labels = {"file": ["Etna\\2024\\ONE.mseed", "two.mseed"], "label": ["a", "b"]}
    assert train(labels=labels) == {"a": 120, "b": 120}
    with pytest.raises(InputError, match="all in one folder"):
        train(site / "new")
    with pytest.raises(InputError, match="matches a record"):
        train(labels={"station": ["SIX"], "class": ["a"]})


def test_short_events_can_be_marked_in_continuous_records(site):
    times = START + np.arange(105, 2400, 200) * np.timedelta64(1, "s")
    labels = {
        "station": ["ONE"] * 13,
        "class": ["quiet"] + ["shock"] * 12,
        "start (UTC)": ["", *map(str, times)],
        "end": ["", *map(str, times + np.timedelta64(7, "s"))],
    }
    model = lithocluster.trainnoise(site / "volcanoes", labels, folds=2, epochs=1)
    assert sizes(model) == {"quiet": 108, "shock": 12}


def test_a_record_in_two_classes_teaches_neither(site, tmp_path):
    shutil.copytree(site / "volcanoes" / "Etna", tmp_path / "copy")
    with pytest.raises(InputError, match="no usable window of Etna and copy"):
        lithocluster.trainnoise([*(site / "volcanoes").iterdir(), tmp_path / "copy"])


def test_events_are_a_class_without_the_noise_around_them(site, tmp_path):
    shutil.copytree(site / "volcanoes", tmp_path / "all")
    for number in range(10):
        samples = sound("Etna", 64, number)
        samples[2600:3300] += 20 * (sound("strange", 7, number) - 5000)
        save(tmp_path / "all" / "events" / str(number), trace(samples, 200 * number))
    model = lithocluster.trainnoise(tmp_path / "all", events=tmp_path / "all" / "events", **QUICK)
    assert sizes(model) == {"Etna": 110, "Teide": 120, "transient event": 10}


def test_events_shorter_than_a_window_are_refused(site, tmp_path):
    save(tmp_path / "event", trace(hiss(7)))
    with pytest.raises(InputError, match=r"1 record shorter than 24 s.*Cut each event again"):
        lithocluster.trainnoise(site / "volcanoes", events=tmp_path)


def test_the_command_finds_when_a_station_changes(site, tmp_path):
    (tmp_path / "stations.csv").write_text("Station;Lat;Lon\nONE;37,75;14,99\n")
    arguments = [site / "new", "--model", site / "model.json", "--output", tmp_path / "out.csv"]
    arguments += ["--stations", tmp_path / "stations.csv"]
    assert cli.run(["classifynoise", *map(str, arguments)]) == 0
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [row["station"] for row in rows] == ["XX.ONE"] * 50 + ["XX.TWO"] * 50
    assert (rows[1]["time"], rows[1]["longitude"]) == ("2024-03-01T00:00:20.000Z", "14.99")
    assert {row["novel"] for row in rows[20:29]} == {"1"}
    assert sum(row["novel"] == "1" for row in rows[:19] + rows[30:]) <= 4
    assert {row["class"] for row in rows[:19]} == {"Etna"}
    assert {(row["class"], row["latitude"]) for row in rows[50:]} == {("<b>Teide", "")}


def test_a_station_that_only_sounds_like_another_has_changed(site, tmp_path):
    model = lithocluster.trainnoise(site / "volcanoes", class_by="station", **QUICK)
    save(tmp_path / "a", trace(sound("<b>Teide", 204, 9), code="XX.ONE..EHZ"))
    (change,) = lithocluster.classifynoise(tmp_path, model).tracks[0].changes
    assert (change.start, change.end) == (START, START + np.timedelta64(204, "s"))


def test_many_stretches_keep_their_channel_and_order_on_any_threads(site, tmp_path):
    starts = START + np.arange(11) * np.timedelta64(100, "s")
    for code, name in (("ONE", "Etna"), ("TWO", "<b>Teide")):
        for seed in range(11):
            record = trace(sound(name, 30, seed), code=f"XX.{code}..EHZ")
            record.stats.starttime += 100 * seed
            save(tmp_path / f"{code}{seed}.mseed", record)
    alone, shared = (
        lithocluster.classifynoise(tmp_path, site / "model.json", threads=each) for each in (1, 3)
    )
    assert alone.table == shared.table
    assert [shared.names[each.usual] for each in shared.tracks] == ["Etna", "<b>Teide"]
    assert all(np.array_equal(each.starts, starts) for each in shared.tracks)


def test_the_commands_in_the_manual_run(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/guide/seismic.md").read_text(encoding="utf-8")
    write_volcanoes(tmp_path)
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"^ +lithocluster (\w+noise .+)$", manual, re.MULTILINE)
    assert [cli.run(each.split()) for each in commands] == [0, 0]


def test_no_output_replaces_a_record(site, tmp_path):
    (tmp_path / "r.html").symlink_to(site / "new/one.mseed")
    with pytest.raises(OutputError, match="overwrite the input"):
        lithocluster.classifynoise(site / "new", site / "model.json", report=tmp_path / "r.html")


def test_the_real_tremor_is_novel(tmp_path):
    known = [*real("waveforms", pattern="gareloi"), *real("waveforms", pattern="st-helens")]
    model = lithocluster.trainnoise(known, folds=2, epochs=10)
    result = lithocluster.classifynoise(real("waveforms", pattern="redoubt"), model)
    assert result.novel > result.windows / 2 == 22


@pytest.mark.skipif(PROGRAM is None or sys.platform == "win32", reason="needs chromium")
def test_both_reports_in_a_browser(site, tmp_path):
    lithocluster.classifynoise(site / "new", site / "model.json", report=tmp_path / "new.html")
    browser = Browser(tmp_path / "profile")
    try:
        browser.open(site / "training.html")
        text = browser.ask("document.body.innerText")
        assert "100.0 ± 0.0% of held-out windows" in text and "optimistic" not in text
        assert "<b>Teide" in browser.ask("document.querySelector('#spectra').textContent")
        lines = browser.ask("document.querySelector('#spectra').data.filter(each => each.name)")
        peaks = sorted(line["x"][np.argmax(line["y"])] for line in lines)
        assert 1 < peaks[0] < 3 and 6 < peaks[1] < 10
        browser.open(tmp_path / "new.html")
        assert "Lasting change at XX.ONE..EHZ\n" in browser.ask("document.body.innerText")
        spell = browser.ask("document.querySelector('#timeline-0').layout.shapes[0]")
        assert "00:06:20" <= spell["x0"][11:] <= "00:06:40" < "00:09:40" < spell["x1"][11:]
        assert not browser.errors
    finally:
        browser.close()


def test_shuffled_folds_are_called_optimistic(site, tmp_path):
    report = tmp_path / "report.html"
    lithocluster.trainnoise(site / "volcanoes", folds_by="shuffled", report=report, **QUICK)
    assert "are right (optimistic)" in report.read_text(encoding="utf-8")


@pytest.mark.parametrize("end", ["2024-03-01 05:40:02+05:30", "2024-02-29T17:10:02 UTC-7"])
def test_times_with_an_offset_are_converted(site, end):
    labels = {"station": ["ONE", "TWO"], "class": ["a", "b"], "end": [end, ""]}
    model = lithocluster.trainnoise(site / "volcanoes", labels, folds=2, epochs=1)
    assert sizes(model) == {"a": 30, "b": 120}


def test_station_codes_as_spreadsheets_keep_them(tmp_path):
    for seed, code in enumerate(["XX.001", "XX.NA", "NA.NA", ".OLD"]):
        save(tmp_path / str(seed), trace(hiss(604, seed=seed), code=f"{code}..EHZ"))
    table = {"network": ["XX", "XX", "NA", "XX"], "station": [1.0, "NA", "NA", "OLD"]}
    model = lithocluster.trainnoise(tmp_path, table | {"class": list("abcd")}, folds=2, epochs=1)
    assert sizes(model) == dict.fromkeys("abcd", 30)
    table |= {"lon": [1, 2, 3, 4], "lat": [0] * 4}
    places = lithocluster.classifynoise(tmp_path, model, table).places
    assert places == {"XX.001": (1, 0), "XX.NA": (2, 0), "NA.NA": (3, 0), "OLD": (4, 0)}


def test_the_years_of_an_sds_archive_are_not_classes(tmp_path):
    for year, code in ((2024, "ONE"), (2025, "TWO")):
        path = tmp_path / f"{year}/XX/{code}/EHZ.D/XX.{code}..EHZ.D.{year}.061"
        save(path, trace(hiss(604), (year - 2024) * 366 * 86_400, code=f"XX.{code}..EHZ"))
    with pytest.raises(InputError, match="SDS archive"):
        lithocluster.trainnoise(tmp_path)
    model = lithocluster.trainnoise(tmp_path, class_by="station", folds=2, epochs=1)
    assert sizes(model) == {"XX.ONE": 30, "XX.TWO": 30}


def test_an_ambiguous_date_names_a_remedy_that_exists(site):
    labels = {"station": ["ONE"], "class": ["a"], "start": ["01/03/2024 00:00"]}
    with pytest.raises(InputError, match=r"month first\. Write the dates as"):
        lithocluster.trainnoise(site / "volcanoes", labels)


def test_sources_that_differ_only_below_the_high_pass_are_told_apart_with_it_off(tmp_path):
    def record(frequency, seed, code):
        swell = 400 * np.sin(2 * np.pi * frequency * np.arange(120_400) / 100 + seed)
        return trace((hiss(1204, seed=seed) + swell).astype("int32"), code=f"XX.{code}..EHZ")

    for seed, (name, frequency) in enumerate([("calm", 0), ("swell", 0.11)]):
        save(tmp_path / "known" / name / "a.mseed", record(frequency, seed, name.upper()))
    new = save(tmp_path / "new.mseed", record(0.11, 2, "NEW"))
    outputs = {"model": tmp_path / "model.json", "report": tmp_path / "report.html"}
    filtered = lithocluster.trainnoise(tmp_path / "known", **QUICK)
    whole = lithocluster.trainnoise(tmp_path / "known", high_pass=False, **outputs, **QUICK)
    assert filtered.validation.accuracy.value < 0.7 < 0.95 < whole.validation.accuracy.value
    assert "0\N{EN DASH}40 Hz" in outputs["report"].read_text(encoding="utf-8")
    (track,) = lithocluster.classifynoise(new, outputs["model"]).tracks
    assert np.mean(track.classes == whole.names.index("swell")) > 0.95
