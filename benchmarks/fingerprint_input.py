"""Write a miniSEED record of coloured noise at 100 Hz: a folder, its hours and a seed."""

import sys
from pathlib import Path

import numpy as np
from obspy import Trace
from scipy.signal import lfilter


def write(path: Path, hours: int, seed: int, station: str = "ONE", damping: float = 0.7) -> None:
    noise = np.random.default_rng(seed).normal(0, 100, hours * 360_000)
    counts = lfilter([1], [1, -1.5, damping], noise).astype(np.int32)
    header = {"sampling_rate": 100, "network": "XX", "station": station, "channel": "HHZ"}
    Trace(counts, header).write(str(path), "MSEED", encoding="STEIM2")


if __name__ == "__main__":
    write(Path(sys.argv[1]) / "record.mseed", int(sys.argv[2]), int(sys.argv[3]))
