"""Amplitudes on one scale whatever a line's gain, and without its dead traces and mutes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from .line import Line
from .measures import window_sum

_SAMPLED_TRACES = 256
# Zeros within a trace are a mute where they run for this many samples to either side.
_SILENCE = 5


@dataclass(frozen=True)
class Gain:
    """`rms` is about `centre`, in the file's units. 99% of samples are within `limit` × `rms`."""

    centre: float
    rms: float
    limit: float

    def remove(self, stored: Floats) -> Floats:
        # A wild sample would overflow when squared.
        scaled = ((live(stored) - self.centre) / self.rms).clip(-1e6, 1e6)
        return scaled.astype(np.float32)


def measure_gain(line: Line) -> Gain:
    """From traces spread along the line, and from the rest only if those are all dead."""
    count = len(line.distances)
    stride = -(-count // _SAMPLED_TRACES)
    for first in range(stride):
        values = live(line.read(np.arange(first, count, stride)))
        if (values := values[np.isfinite(values)]).size:
            break
    else:
        raise InputError(f'"{line.name}" has no signal: every trace is dead or constant.')
    # Unsigned samples, as in a grey image, swing about their middle and not about 0.
    centre = float(np.median(values)) if values.min() >= 0 else 0.0
    sizes = np.abs(values - centre)
    limit = float(np.quantile(sizes[sizes > 0], 0.99))
    rms = float(np.sqrt(np.mean(np.minimum(sizes, limit) ** 2)))
    return Gain(centre, rms, limit / rms)


def live(stored: Floats) -> Floats:
    """(samples, traces) with NaN for constant traces, zeros at either end, and runs of zeros."""
    values = np.where(np.isfinite(stored), stored, np.nan).astype(np.float64)
    signal = np.abs(values) > 0
    begun = np.logical_or.accumulate(signal) & np.logical_or.accumulate(signal[::-1])[::-1]
    silent = window_sum(signal.astype(np.float32), _SILENCE) == 0
    values[~begun | (window_sum(silent.astype(np.float32), _SILENCE) > 0)] = np.nan
    values[:, np.fmin.reduce(values) == np.fmax.reduce(values)] = np.nan
    return values
