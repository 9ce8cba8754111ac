"""Small seismic records."""

import numpy as np
import pytest
from scipy.signal import butter, sosfilt

import lithocluster

BANDS = {"Etna": (1, 3), "<b>Teide": (6, 10), "strange": (14, 16)}
QUICK = {"folds": 2, "epochs": 60}

obspy = pytest.importorskip("obspy")
START = np.datetime64("2024-03-01T00:00:00", "ms")


def sound(name, seconds, seed=0):
    band = butter(2, BANDS[name], "bandpass", fs=100, output="sos")
    tone = 10 * sosfilt(band, hiss(seconds, seed=seed) - 5000)
    return (tone + hiss(seconds, seed=seed + 100)).astype("int32")


def write_volcanoes(folder):
    """`volcanoes` has two classes. In `new`, ONE is strange from 400 to 600 s."""
    for seed, (name, code) in enumerate([("Etna", "ONE"), ("<b>Teide", "TWO")]):
        record = trace(sound(name, 2404, seed), code=f"XX.{code}..EHZ")
        save(folder / "volcanoes" / name.removeprefix("<b>") / "2024" / f"{code}.mseed", record)
    parts = [sound("Etna", 400, 5), sound("strange", 200, 6), sound("Etna", 404, 7)]
    save(folder / "new" / "one.mseed", trace(np.concatenate(parts)))
    save(folder / "new" / "two.mseed", trace(sound("<b>Teide", 1004, 8), code="XX.TWO..EHZ"))


def write_site(folder):
    write_volcanoes(folder)
    outputs = {"model": folder / "model.json", "report": folder / "training.html"}
    labels = {"Station": ["one", "XX.TWO"], "Class": ["Etna", "<b>Teide"]}
    lithocluster.trainnoise(folder / "volcanoes", labels, **outputs, **QUICK)
    return folder


def hiss(seconds, rate=100, seed=0):
    return np.random.default_rng(seed).normal(5000, 300, round(seconds * rate)).astype("int32")


def trace(samples, at=0.0, rate=100, code="XX.ONE..EHZ", **header):
    header |= dict(zip(("network", "station", "location", "channel"), code.split("."), strict=True))
    header |= {"sampling_rate": rate, "starttime": obspy.UTCDateTime(str(START)) + at}
    return obspy.Trace(samples, header)


def save(path, *traces, kind="MSEED"):
    path.parent.mkdir(parents=True, exist_ok=True)
    obspy.Stream(list(traces)).write(str(path), kind)
    return path
