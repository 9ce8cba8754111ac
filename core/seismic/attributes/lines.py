"""A seismic line from SEG-Y or a raster: where its samples lie, and how to read them."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...arrays import Floats, Integers
from ...errors import InputError, SettingError
from ...feedback import Feedback
from ...formats.driver import CrsUnit, Driver, DriverError, Layer
from ...formats.segy import Segy, is_segy
from ...grid import GEOGRAPHIC, NO_TRANSFORM, TILE, Window
from ...lengths import EARTH_RADIUS, UNITS
from ...rasters.layer import OpenLayer
from ...settings import Settings, setting
from ...wording import counted
from .measures import window_sum

LINES_HELP = (
    "Stacked 2D lines as SEG-Y (.sgy, .segy or .seg), or one-band raster sections. Several are "
    "laid side by side, so that they are clustered together."
)
OUTPUT_HELP = "Energy, similarity, dip and entropy, as four bands to cluster."
CRS_HELP = "The CRS of the traces' coordinates, which SEG-Y does not record."

# The fewest traces, and samples, on which a gradient can be measured
_MIN_SIDE = 3
# No depth section is sampled in millimetres so finely, so such an interval is in whole units.
_MAX_WHOLE_UNIT_INTERVAL = 50

# A delay is judged among this many live traces, so one that holds for five in a row is believed.
_DELAY_NEIGHBOURS = 9
# It is stray if it is off their median by this share of a trace's length, beyond this many of their
# median deviations. That leaves steps, slopes and statics as they are. See
# test_stray_delays_give_the_clean_section and test_delays_that_follow_the_ground_are_kept.
_STRAY_SHARE, _STRAY_DEVIATIONS = 0.1, 6

# Legs are this many times longer than the rounding of the coordinates, which would lengthen them.
# See test_coordinates_rounded_to_metres_do_not_lengthen_the_line.
_LEG_ROUNDINGS = 20
# A line longer than this many times its own extent runs to and fro.
_MAX_WINDING = 4
# A line longer than this many times what its traces cover has a stray position, and not a gap.
_MAX_GAP_RATIO = 20

# Traces on which a line's gain is measured
_SAMPLED_TRACES = 256
# Zeros within a trace are a mute where they run for this many samples to either side.
_MUTE_SAMPLES = 5


@dataclass(frozen=True, kw_only=True)
class WindowSettings(Settings):
    """The window in which the attributes are measured."""

    gate: int = setting(
        11,
        "Gate (samples)",
        "The window's height: about one wavelet. 11 samples span 10 m at 1 m, or 40 ms at 4 ms. "
        "An even number is raised by one.",
        low=3,
        high=201,
        advanced=False,
    )
    step_out: int = setting(
        3,
        "Step-out (traces)",
        "The traces on each side that dip and entropy are measured over.",
        low=1,
        high=25,
        advanced=False,
    )
    grey_levels: int = setting(
        32, "Grey levels", "The side of the co-occurrence matrix for entropy.", low=2, high=256
    )
    signed_dip: bool = setting(
        False,
        "Signed dip",
        "Dip is positive where reflectors deepen to the right and negative to the left, so the "
        "two limbs of a fold fall in different classes.",
    )


@dataclass(frozen=True, kw_only=True)
class GeometrySettings(Settings):
    """The section's scales, where the files lack them or have them wrong."""

    domain: str = setting(
        "auto",
        "Vertical axis",
        "Automatic takes SEG-Y as time unless its text header says depth, and a raster as depth.",
        choices={"auto": "Automatic", "time": "Two-way time", "depth": "Depth"},
        advanced=False,
    )
    velocity: float = setting(
        2000.0,
        "Velocity (m/s)",
        "Turns two-way time into depth, for the dip and the section's shape. At 2,000 m/s a "
        "millisecond is a metre.",
        low=100,
        high=3e8,
        advanced=False,
    )
    trace_spacing: float = setting(
        0.0, "Trace spacing (m)", "0 takes it from the coordinates.", low=0, high=1e5
    )
    sample_interval: float = setting(
        0.0, "Sample interval (ms or m)", "0 takes it from the file.", low=0, high=1e4
    )
    exaggeration: float = setting(
        0.0,
        "Vertical exaggeration",
        "0 keeps true scale, unless the section would be too thin to read. Dip is not affected.",
        low=0,
        high=1e4,
    )


@dataclass(frozen=True)
class MapTrace:
    """A line's course: (n, 2) points in `crs`, which is empty if unknown. `length` is metres."""

    name: str
    points: Floats
    crs: str
    length: float


@dataclass(frozen=True)
class Line:
    """An open seismic line.

    `distances` (m) and `tops` have a value per trace. `tops` and `interval` count downwards, in ms
    if `timed` and else in metres. `read` gives (samples, traces) for rising numbers.
    """

    name: str
    files: tuple[str, ...]
    timed: bool
    distances: Floats
    tops: Floats
    interval: float
    samples: int
    read: Callable[[Integers], Floats]
    course: MapTrace | None = None

    @property
    def spacing(self) -> float:
        """The mean of the usual steps, so that an even line has a column for every trace."""
        steps = np.diff(self.distances)
        usual = np.quantile(steps, 0.5, method="higher")
        return float(steps[np.abs(steps - usual) <= 0.1 * usual].mean())


@dataclass(frozen=True)
class Gain:
    """A line's level of amplitude.

    `rms` is about `centre`, in the file's units. 99% of samples are within `limit` × `rms`.
    """

    centre: float
    rms: float
    limit: float

    def remove(self, stored: Floats) -> Floats:
        """Return (samples, traces) in multiples of `rms`, with NaN where there is no signal."""
        # A wild sample would overflow when squared.
        scaled = ((live_amplitudes(stored) - self.centre) / self.rms).clip(-1e6, 1e6)
        return scaled.astype(np.float32)


def measure_gain(line: Line) -> Gain:
    """Measure the gain on traces spread along the line, and on others if those are dead."""
    count = len(line.distances)
    stride = -(-count // _SAMPLED_TRACES)
    for first in range(stride):
        values = live_amplitudes(line.read(np.arange(first, count, stride)))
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


def live_amplitudes(stored: Floats) -> Floats:
    """Return (samples, traces) with NaN for constant traces, zeros at either end, and mutes."""
    values = np.where(np.isfinite(stored), stored, np.nan).astype(np.float64)
    signal = np.abs(values) > 0
    begun = np.logical_or.accumulate(signal) & np.logical_or.accumulate(signal[::-1])[::-1]
    silent = window_sum(signal.astype(np.float32), _MUTE_SAMPLES) == 0
    values[~begun | (window_sum(silent.astype(np.float32), _MUTE_SAMPLES) > 0)] = np.nan
    values[:, np.fmin.reduce(values) == np.fmax.reduce(values)] = np.nan
    return values


@dataclass(frozen=True)
class LineOpener:
    """Opens lines, which stay open until `stack` closes. `crs` is that of their coordinates."""

    geometry: GeometrySettings
    crs: str
    driver: Driver
    feedback: Feedback
    stack: ExitStack

    def open(self, layer: Layer) -> Line:
        """Open a SEG-Y file or a raster section."""
        self.feedback.check()
        if isinstance(layer.source, str) and is_segy(layer.source):
            return self._open_segy(Path(layer.source))
        return self._open_raster(layer)

    def _open_segy(self, path: Path) -> Line:
        file = self.stack.enter_context(closing(Segy(path)))
        _refuse_small(file.name, file.count, file.samples)
        file.refuse_unless_line()
        if file.true_floats:
            self.feedback.warn(
                f'"{file.name}" holds {file.true_floats} floats, though its header says otherwise. '
                f"They are read as {file.true_floats}."
            )
        timed = self._is_timed(not file.says_depth)
        unit = UNITS["ft"] if file.in_feet and not timed else 1.0
        whole = not timed and file.interval <= _MAX_WHOLE_UNIT_INTERVAL
        interval = self._interval(file.name, unit * file.interval / (1 if whole else 1000))
        distances, course = self._navigation(file)
        dead = file.dead()

        def read(traces: Integers) -> Floats:
            values = file.read(traces)
            values[:, np.isin(traces, dead)] = np.nan
            return values

        length, files = interval * file.samples, (str(path),)
        tops = trace_tops(
            file.name, unit * file.delays(), dead, length, "ms" if timed else "m", self.feedback
        )
        return Line(file.name, files, timed, distances, tops, interval, file.samples, read, course)

    def _navigation(self, file: Segy) -> tuple[Floats, MapTrace | None]:
        """Return each trace's distance along the line in metres, and its course if it has one."""
        coordinates, unit = file.coordinates(), self._crs_unit()
        if coordinates is None:
            return self._even_distances(file.name, file.count, 0), None
        points, steps, angular = coordinates
        known = np.isfinite(points[0])
        in_degrees = bool(unit and unit.angular)
        if in_degrees and (np.abs(points[:, known]).max(axis=1) > (360, 90)).any():
            raise SettingError(
                f'The coordinates of "{file.name}" are not longitude and latitude. Choose the '
                "projected CRS that they are in."
            )
        metres = unit.size if unit else UNITS["ft"] if file.in_feet else 1.0
        header_degrees = angular and not in_degrees
        if self.geometry.trace_spacing:
            distances = self._even_distances(file.name, file.count, 0)
        else:
            size = None if angular or in_degrees else metres
            distances = distances_along(file.name, points, float(steps[known].max()), size)
        course = MapTrace(file.name, points[:, known].T, self.crs, float(distances[-1]))
        if header_degrees and self.crs:
            moved = self.driver.transform(points[:, known], GEOGRAPHIC, self.crs)
            return distances, replace(course, points=moved.T)
        return distances, replace(course, crs=GEOGRAPHIC) if header_degrees else course

    def _open_raster(self, layer: Layer) -> Line:
        raster = self.stack.enter_context(closing(OpenLayer(layer, self.driver, self.feedback)))
        grid, name, bands = raster.grid, raster.name, list(raster.bands)
        if len(bands) > 1 or grid.rotated or raster.bands[bands[0]].colour == "palette":
            raise InputError(
                f'"{name}" is not a section of amplitudes, which has one band, no palette, and a '
                "trace in each column. Save the amplitudes alone."
            )
        _refuse_small(name, grid.width, grid.height)
        if grid.crs:
            self.feedback.warn(f'"{name}" has a CRS, as a map does. It is read as a section.')
        across, down = (0.0, 0.0) if grid.transform == NO_TRANSFORM else grid.cell_size
        distances, interval = (
            self._even_distances(name, grid.width, across),
            self._interval(name, down),
        )
        # Rows run downwards, whether y is an elevation or a depth.
        edge = grid.transform[3] * np.sign(grid.transform[5])
        top = (edge / down + 0.5) * interval if down else 0.0

        def read(traces: Integers) -> Floats:
            parts = []
            for near in np.split(traces, np.flatnonzero(np.diff(traces // TILE)) + 1):
                window = Window(0, int(near[0]), grid.height, int(near[-1] - near[0]) + 1)
                values = np.empty((1, *window.shape), raster.dtype)
                raster.read(bands, window, values)
                parts.append(values[0][:, near - near[0]])
            return np.hstack(parts)

        tops, timed = np.full(grid.width, top), self._is_timed(False)
        return Line(name, raster.files, timed, distances, tops, interval, grid.height, read)

    def _crs_unit(self) -> CrsUnit | None:
        try:
            return self.driver.crs_unit(self.crs) if self.crs else None
        except DriverError as error:
            raise SettingError(f'"{self.crs}" is not a CRS. Give one like EPSG:32620.') from error

    def _is_timed(self, usually: bool) -> bool:
        return usually if self.geometry.domain == "auto" else self.geometry.domain == "time"

    def _even_distances(self, name: str, count: int, stated: float) -> Floats:
        if not (spacing := self.geometry.trace_spacing or stated):
            raise InputError(
                f'"{name}" has no coordinates, and dip depends on the distance between traces. '
                "Give the trace spacing (trace_spacing)."
            )
        return spacing * np.arange(count, dtype=float)

    def _interval(self, name: str, stated: float) -> float:
        if not (interval := self.geometry.sample_interval or stated):
            raise InputError(f'"{name}" states no sample interval. Give it (sample_interval).')
        return interval


def _refuse_small(name: str, traces: int, samples: int) -> None:
    if min(traces, samples) < _MIN_SIDE:
        raise InputError(
            f'"{name}" has {traces:,} traces of {samples:,} samples. A section needs at least '
            f"{_MIN_SIDE} of each."
        )


def trace_tops(
    name: str, delays: Floats, dead: Integers, length: float, unit: str, feedback: Feedback
) -> Floats:
    """Return the delays, with those of stray and `dead` traces replaced.

    Otherwise they would stretch the section. `length` is a trace's, and like the delays is in
    `unit`.
    """
    live = np.delete(np.arange(len(delays)), dead)
    if not len(live):
        return delays
    live_delays = delays[live]
    usual, deviation = _running_median(live_delays)
    stray = np.abs(live_delays - usual) > _STRAY_SHARE * length + _STRAY_DEVIATIONS * deviation
    if stray.any():
        first, others = stray.argmax(), int(stray.sum()) - 1
        feedback.warn(
            f'Trace {live[first] + 1:,} of "{name}" has a stray delay of '
            f"{live_delays[first]:,.10g} {unit}, so it takes its neighbours' "
            f"{usual[first]:,.10g} {unit}."
            + (f" The same goes for {counted(others, 'other trace')}." if others else "")
        )
    live_delays = np.where(stray, usual, live_delays)
    if (jumps := np.abs(np.diff(live_delays))).max(initial=0) > length:
        feedback.warn(
            f'The delay of "{name}" jumps by {jumps.max():,.10g} {unit} at trace '
            f"{live[jumps.argmax() + 1] + 1:,}, which is more than a trace's length. If the "
            "section is too tall, correct the delays in the trace headers (bytes 109–110)."
        )
    tops = np.full(len(delays), live_delays.min())  # a dead trace's header is often blank
    tops[live] = live_delays
    return tops


def _running_median(delays: Floats) -> tuple[Floats, Floats]:
    """The median of the traces nearest to each, and their median deviation from it."""
    width = min(
        _DELAY_NEIGHBOURS, (len(delays) - 1) // 2 * 2 + 1
    )  # odd, so the median is a real delay
    windows = sliding_window_view(delays, width)
    medians = np.median(windows, axis=1)
    deviations = np.median(np.abs(windows - medians[:, None]), axis=1)
    nearest = (np.arange(len(delays)) - width // 2).clip(0, len(windows) - 1)
    return medians[nearest], deviations[nearest]


def distances_along(name: str, points: Floats, step: float, metres: float | None) -> Floats:
    """Return each trace's distance from the first in metres, always rising.

    `points` is (2, traces), rounded to `step`, with NaN where unknown. `metres` is the size of
    their unit, or None for degrees.
    """
    known = np.flatnonzero(np.isfinite(points[0]))
    places = points[:, known]
    if metres is None:
        metres = math.radians(EARTH_RADIUS)
        places = _flatten_degrees(places)
    places, step = places * metres, step * metres
    # Where navigation is slower than the shots, traces repeat the last position.
    moved = np.r_[True, np.diff(places).any(axis=0)]
    known, places = known[moved], places[:, moved]
    lengths = np.hypot(*np.diff(places))
    if lengths.sum() > _MAX_WINDING * np.hypot(*np.ptp(places, axis=1)):
        raise InputError(
            f'The traces of "{name}" run to and fro, as in a 3D volume, or some coordinates are '
            "wrong. Export one line, or give the trace spacing (trace_spacing)."
        )
    if lengths.sum() > _MAX_GAP_RATIO * np.median(lengths) * points.shape[1]:
        raise InputError(
            f'Trace {known[lengths.argmax() + 1] + 1:,} of "{name}" lies {lengths.max():,.0f} m '
            "from the one before, so some coordinates are wrong. Correct them, or give the trace "
            "spacing (trace_spacing)."
        )
    knots = _knots(lengths, step)
    traces = known[knots]
    reached = np.r_[0, np.hypot(*np.diff(places[:, knots])).cumsum()]
    every = np.arange(points.shape[1])
    beyond = every - every.clip(traces[0], traces[-1])
    distances = np.interp(every, traces, reached) + beyond * reached[-1] / np.ptp(traces)
    return distances - distances[0]


def _knots(lengths: Floats, step: float) -> Integers:
    """The positions to measure between: spaced beyond the rounding, and on both sides of any
    length that rounding cannot explain."""
    usual = float(np.median(lengths))
    legs = max(len(lengths) // math.ceil(_LEG_ROUNDINGS * step / usual), 1)
    even = np.linspace(0, len(lengths), legs + 1).round().astype(int)
    odd = np.flatnonzero(np.abs(lengths - usual) > 3 * step)
    return np.unique(np.r_[even, odd, odd + 1])


def _flatten_degrees(degrees: Floats) -> Floats:
    """Longitude and latitude as degrees of a great circle, true between neighbours."""
    east = np.diff(np.unwrap(degrees[0], period=360)) * np.cos(np.radians(degrees[1, 1:]))
    return np.array([np.r_[0, east.cumsum()], degrees[1]])
