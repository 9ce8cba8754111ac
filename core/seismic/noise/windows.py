"""From waveform files to screened, resampled and filtered windows."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache
from itertools import count, groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ...arrays import Floats
from ...errors import InputError, SettingError
from ...feedback import Feedback
from ...wording import counted, listed
from .files import SECOND, Trace, TraceIndexEntry, load, scan
from .settings import HIGH_PASS, LOWEST_BAND, RATE, USABLE, RecordSettings

# Windows are filtered an hour at a time, with seconds to spare on each side for the filters to
# settle. The hours count from the start of the stretch, so the split into files changes nothing.
_BATCH_WINDOWS, _SPARE_SECONDS = 180, 20

# Seconds between the starts of windows
STEP = 20
# A window's length in seconds and in samples, and the samples that are tapered at each end
SECONDS = 24
LENGTH = RATE * SECONDS
_TAPERED = RATE // 4


@dataclass(frozen=True)
class Windows:
    """A batch of windows from one channel.

    `samples` is (n, 2400) float32, in counts at 100 Hz. `rate` is the record's own, in Hz, and
    `starts` is (n,) datetime64[ms], in UTC. `channel` is NET.STA.LOC.CHA.
    """

    channel: str
    rate: float
    starts: NDArray[np.datetime64]
    samples: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.starts)

    def subset(self, rows: NDArray[Any]) -> Windows:
        """Return the windows that a mask or indices choose."""
        return replace(self, starts=self.starts[rows], samples=self.samples[rows])


@dataclass
class ReadStats:
    """What was found in reading one channel.

    `windows` were kept, and `dead` and `clipped` ones were not. `short` counts stretches.
    """

    windows: int = 0
    dead: int = 0
    clipped: int = 0
    gaps: int = 0
    overlaps: int = 0
    short: int = 0
    rates: set[float] = field(default_factory=set)


def read_windows(
    paths: Sequence[Path | str], feedback: Feedback, reading: RecordSettings | None = None
) -> Iterator[Windows]:
    """Yield the windows in these files and folders, by channel and then in order of time."""
    reading, read_stats = reading or RecordSettings(), dict[str, ReadStats]()
    entries = scan([Path(path) for path in paths], reading, feedback.stage(0, 0.05))
    yield from stream_windows(entries, reading, read_stats, feedback.stage(0.05, 1))
    log_read_stats(read_stats, feedback)


def stream_windows(
    entries: Sequence[TraceIndexEntry],
    reading: RecordSettings,
    read_stats: dict[str, ReadStats],
    feedback: Feedback,
    high_pass: bool = True,
) -> Iterator[Windows]:
    """Yield batches of up to an hour, none empty. Add each channel's counts to `read_stats`."""
    ordered = sorted(entries, key=lambda entry: (entry.channel, entry.start, -entry.rate))
    total, done = sum(entry.end - entry.start for entry in ordered) / SECOND, 0
    for channel, channel_entries in groupby(ordered, lambda entry: entry.channel):
        stats = read_stats.setdefault(channel, ReadStats())
        for windows in _join_and_cut(
            _traces_in_order(list(channel_entries), reading, feedback), stats, high_pass
        ):
            done += len(windows) * STEP
            feedback.advance(min(done / max(total, 1), 1))
            if len(windows):
                yield windows


def _traces_in_order(
    entries: list[TraceIndexEntry], reading: RecordSettings, feedback: Feedback
) -> Iterator[Trace]:
    """Yield one channel's traces by their starts, reading no more files than that takes."""
    waiting: list[tuple[int, int, Trace]] = []
    arrival = count()
    for entry in entries:
        while waiting and waiting[0][0] <= entry.start:
            yield heapq.heappop(waiting)[2]
        feedback.check()
        try:
            for trace in load(entry, reading, feedback):
                heapq.heappush(waiting, (trace.start, next(arrival), trace))
        except InputError as error:
            feedback.warn(f"Left out: {error}")
    while waiting:
        yield heapq.heappop(waiting)[2]


def _join_and_cut(traces: Iterator[Trace], stats: ReadStats, high_pass: bool) -> Iterator[Windows]:
    """Join traces into stretches, and yield their windows. In an overlap the earlier stands."""
    stretch: _Stretch | None = None
    for trace in traces:
        stats.rates.add(trace.rate)
        if stretch:
            late = round((trace.start - stretch.end) * trace.rate / SECOND)
            stats.gaps += late > 0
            stats.overlaps += late < 0
            if -late >= len(trace.samples):
                continue
            # An overlap that disagrees means a jump of the clock.
            follows = late == 0 or (late < 0 and trace.samples[-late - 1] == stretch.last)
            if late < 0:
                trace = replace(trace, start=trace.time(-late), samples=trace.samples[-late:])
            if not (follows and stretch.keeps_time(trace)):
                yield from stretch.windows(stats, ended=True)
                stretch = None
        if len(trace.samples):
            stretch = stretch or _Stretch(trace, high_pass)
            stretch.extend(trace)
            yield from stretch.windows(stats, ended=False)
    if stretch:
        yield from stretch.windows(stats, ended=True)


class _Stretch:
    """A record without a break, which keeps only the samples that it has yet to cut."""

    def __init__(self, first: Trace, high_pass: bool) -> None:
        self._high_pass = high_pass
        self._held = replace(first, samples=first.samples[:0].copy())
        self._dropped = self._cut = 0

    def extend(self, trace: Trace) -> None:
        self.end, self.last = trace.time(len(trace.samples)), trace.samples[-1]
        self._held = replace(
            self._held, samples=np.concatenate([self._held.samples, trace.samples])
        )

    def keeps_time(self, trace: Trace) -> bool:
        """Whether counting samples still gives the time of this trace, to a tenth of a second."""
        reached = self._held.time(self._dropped + len(self._held.samples))
        same_rate = abs(trace.rate / self._held.rate - 1) < 1e-4
        return same_rate and abs(trace.start - reached) < SECOND / 10

    def windows(self, stats: ReadStats, ended: bool) -> Iterator[Windows]:
        held = self._held
        length, spare = int(SECONDS * held.rate), round(_SPARE_SECONDS * held.rate)
        while True:
            firsts = np.rint((self._cut + np.arange(_BATCH_WINDOWS)) * STEP * held.rate).astype(
                np.intp
            )
            firsts -= self._dropped
            low = max(int(firsts[0]) - spare, 0)
            if not ended and firsts[-1] + length + spare > len(held.samples):
                break
            firsts = firsts[firsts + length <= len(held.samples)]
            if not len(firsts):
                break
            samples = held.samples[low : firsts[-1] + length + spare]
            start = held.time(self._dropped + low)
            batch = replace(held, start=start, samples=samples)
            yield cut_windows(batch, firsts - low, stats, self._high_pass)
            self._cut += len(firsts)
        stats.short += ended and not self._cut
        self._held = replace(held, samples=held.samples[low:].copy())
        self._dropped += low


def cut_windows(
    trace: Trace, firsts: NDArray[np.intp], stats: ReadStats, high_pass: bool
) -> Windows:
    """Cut the windows that begin at the samples `firsts`, and leave out the dead and clipped.

    Without the `high_pass`, each window loses only its own straight trend.
    """
    from scipy.signal import detrend, sosfilt

    raw, length = trace.samples, int(SECONDS * trace.rate)
    dead_samples = _dead_samples(raw, round(trace.rate))
    dead = np.zeros(len(firsts), bool)
    if dead_samples.any():
        dead = sliding_window_view(dead_samples, length)[firsts].any(axis=1)
    firsts = firsts[~dead]
    clipped = _is_clipped(sliding_window_view(raw, length)[firsts])
    firsts = firsts[~clipped]
    stats.dead += int(dead.sum())
    stats.clipped += int(clipped.sum())
    stats.windows += len(firsts)
    samples = np.empty((0, LENGTH), np.float32)
    if len(firsts):
        ratio = Fraction(RATE / trace.rate).limit_denominator(1000)
        values = _resample(raw, dead_samples, ratio)
        if high_pass:
            values = sosfilt(_high_pass(), values).astype(np.float32)
        every = sliding_window_view(values, LENGTH)
        samples = every[np.rint(firsts * float(ratio)).astype(int).clip(max=len(every) - 1)]
        if not high_pass:
            samples = detrend(samples).astype(np.float32)
    starts = trace.start + np.rint(firsts * (SECOND / trace.rate)).astype(np.int64)
    milliseconds = ((starts + 500_000) // 10**6).astype("datetime64[ms]")
    return Windows(trace.channel, trace.rate, milliseconds, samples)


def _dead_samples(raw: NDArray[Any], second: int) -> NDArray[np.bool_]:
    """Samples that are missing, or stay the same for a second, as in a gap that was filled."""
    dead_samples: NDArray[np.bool_] = ~np.isfinite(raw)
    same = np.concatenate([[False], raw[1:] == raw[:-1], [False]])
    edges = np.flatnonzero(same[1:] != same[:-1]).reshape(-1, 2)
    for first, last in edges[edges[:, 1] - edges[:, 0] + 1 >= second]:
        dead_samples[first : last + 1] = True
    return dead_samples


def _is_clipped(windows: NDArray[Any]) -> NDArray[np.bool_]:
    """The digitiser's limit is unknown, but samples pile up at it: the extreme value is then more
    common than the next four together."""
    clipped = np.zeros(len(windows), bool)
    for extremes, order in ((windows.min(axis=1), 1), (windows.max(axis=1), -1)):
        for row in np.flatnonzero(np.count_nonzero(windows == extremes[:, None], axis=1) > 4):
            counts = np.unique(windows[row], return_counts=True)[1][::order]
            clipped[row] |= counts[0] > counts[1:5].sum()
    return clipped


def _resample(raw: NDArray[Any], dead_samples: NDArray[Any], ratio: Fraction) -> NDArray[Any]:
    """Return the samples detrended, and resampled by `ratio`."""
    from scipy.signal import resample_poly

    values = raw.astype(np.float64)
    if dead_samples.any():  # bridged, since a step would ring on into the next window
        live = np.flatnonzero(~dead_samples)
        values[dead_samples] = np.interp(np.flatnonzero(dead_samples), live, values[live])
    # With both ends at zero, neither filter meets a step.
    values -= np.linspace(values[0], values[-1], len(values))
    if ratio != 1:
        values = resample_poly(values, ratio.numerator, ratio.denominator)
    if len(values) < LENGTH:
        values = np.pad(values, (0, LENGTH - len(values)))
    return values


@cache
def _high_pass() -> Any:
    from scipy.signal import butter

    return butter(4, HIGH_PASS, "highpass", fs=RATE, output="sos")


def log_read_stats(read_stats: dict[str, ReadStats], feedback: Feedback) -> None:
    """Log the totals of all channels, and warn of any that is mostly dead or clipped."""

    def total(name: str) -> int:
        return sum(getattr(stats, name) for stats in read_stats.values())

    rates = [f"{r:g}" for r in sorted({r for stats in read_stats.values() for r in stats.rates})]
    feedback.note(
        f"Read {counted(total('windows'), 'window')} from {counted(len(read_stats), 'channel')} at "
        f"{listed(rates)} Hz, with {counted(total('gaps'), 'gap')} and "
        f"{counted(total('overlaps'), 'overlap')}. Left out: {total('dead'):,} dead and "
        f"{total('clipped'):,} clipped windows, and "
        f"{counted(total('short'), 'stretch', 'stretches')} shorter than a window."
    )
    if poor := [
        name for name, stats in read_stats.items() if stats.dead + stats.clipped > stats.windows
    ]:
        feedback.warn(f"Mostly dead or clipped: {listed(poor, 8)}.")


def highest_usable_frequency(rate: float) -> float:
    """Return the highest frequency that a record sampled at `rate` Hz holds soundly.

    It is in whole half hertz, so that a second holds a whole number of samples. A clock that runs
    slightly slow does not lower it.
    """
    return math.floor(2 * USABLE * min(rate, RATE) + 0.05) / 2


def common_band(rates: Floats, wanted: float) -> float:
    """Return the top of the band in Hz: `wanted`, or with 0 the highest that all `rates` have."""
    slowest = float(rates.min())
    common = highest_usable_frequency(slowest)
    if common < LOWEST_BAND:
        raise InputError(
            f"A record is sampled at {slowest:g} Hz, and a fingerprint needs at least "
            f"{LOWEST_BAND / USABLE:g} Hz. Leave that record out."
        )
    if wanted and not LOWEST_BAND <= wanted <= common:
        raise SettingError(
            f"Highest frequency (highest_frequency) must be 0, or from {LOWEST_BAND:g} to "
            f"{common:g} Hz, not {wanted:g}: the slowest record is sampled at {slowest:g} Hz."
        )
    return math.floor(2 * wanted) / 2 or common


def check_windows(samples: Floats) -> None:
    """Raise `InputError` unless the samples are (n, 2400) and finite."""
    if samples.ndim != 2 or samples.shape[1] != LENGTH:
        raise InputError(f"Windows must be rows of {LENGTH:,} samples, not {samples.shape}.")
    if not np.isfinite(samples).all():
        raise InputError("Some windows have missing or infinite samples. Leave them out.")


def band_limit(samples: Floats, band: float) -> Floats:
    """Resample windows (n, 2400) to twice `band` Hz, and scale to an RMS of 1: (n, 48 × band).

    Resampling leaves no empty band, on whose edge linear prediction would spend its coefficients.
    """
    from scipy import fft

    # Untapered, the jump between a window's ends would leak the removed band into the kept one.
    taper = np.ones(LENGTH, np.float32)
    taper[:_TAPERED] = np.sin(np.linspace(0, np.pi / 2, _TAPERED)) ** 2
    taper[-_TAPERED:] = taper[_TAPERED - 1 :: -1]
    # Counts and metres per second alike must survive squaring in single precision.
    peaks = np.abs(samples).max(axis=1, keepdims=True)
    scaled = (samples / np.where(peaks > 0, peaks, 1)).astype(np.float32, copy=False)
    length = round(2 * band * SECONDS)
    spectrum = fft.rfft(scaled * taper)[:, : length // 2 + 1]
    spectrum[:, [0, -1]] = 0
    waves: Floats = fft.irfft(spectrum, length)
    waves /= np.sqrt(np.einsum("ij,ij->i", waves, waves) / length).clip(1e-20)[:, None]
    return waves
