"""From measurements to one vector per campaign: every station's depth bins, for every variable."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..errors import InputError
from ..feedback import Feedback
from ..wording import quoted
from .casts import Casts, station_key
from .settings import Profiling

MAX_BINS = 1_000_000
MAX_VALUES = 20_000_000
_SURFACE = 2.0
_USUAL_BINS = 100
_FEWEST_BINS = 5
# Of a bin. Without it, 0.3 / 0.1 falls in the bin above.
_SLACK = 1e-6


@dataclass(frozen=True)
class Layout:
    """What each feature is: an index into `variables` and into `stations`, and a bin, which runs
    down from `top + bin * size`. Features are sorted by those three."""

    variables: tuple[str, ...]
    stations: tuple[str, ...]
    top: float
    size: float
    variable: Integers
    station: Integers
    bin: Integers

    @property
    def tops(self) -> Floats:
        return self.top + self.bin * self.size


def lay_out(casts: Casts, settings: Profiling, least: float, feedback: Feedback) -> Layout:
    """The bins that the share `least` of the campaigns have a value in."""
    noun = casts.campaigns.noun
    top = settings.skip_top if settings.skip_top >= 0 else _usual_top(casts)
    size = settings.bin_size or _bin_size(casts)
    found = []
    measured = np.zeros(len(casts.campaigns.names), bool)
    for places, campaign, _ in _binned(casts, top, size, feedback):
        measured[campaign] = True
        found.append(np.unique(places, return_counts=True))
    kept = [places[counts >= least * measured.sum()] for places, counts in found]
    if not measured.any():
        raise InputError(
            f"Nothing was measured below a depth of {top:g}. Check the variables, or lower the "
            "depth to start from (skip_top)."
        )
    if not any(map(len, kept)):
        raise InputError(
            f"No depth bin has values in {least:.0%} of the {noun}s. If a campaign lasts several "
            "days, name its campaign field; for logs, name the hole and no date. Otherwise use "
            "larger bins (bin_size) or lower the least coverage (min_coverage)."
        )
    above = np.count_nonzero((casts.top < top) & (casts.base <= top))
    total, used = sum(len(places) for places, _ in found), sum(map(len, kept))
    feedback.note(
        f"Bins are {size:g} deep, starting at {top:g}, and {above:,} rows lie above them. "
        f"Kept {used:,} of {total:,} bins, counting each station and variable; the other "
        f"{total - used:,} have values in under {least:.0%} of the {noun}s."
    )
    variable: Integers = np.repeat(np.arange(len(kept)), list(map(len, kept)))
    station, bins = np.divmod(np.concatenate(kept), MAX_BINS)
    variables, variable = _in_use(casts.variables, variable, feedback)
    stations, station = _in_use(casts.stations, station, feedback)
    return Layout(variables, stations, top, size, variable, station, bins)


def vectors_of(casts: Casts, layout: Layout, feedback: Feedback) -> Floats:
    """(campaigns, features) in field units, with NaN gaps. `casts` has the layout's variables,
    in its order."""
    shape = len(casts.campaigns.names), len(layout.bin)
    if shape[0] * shape[1] > MAX_VALUES:
        raise InputError(
            f"{shape[0]:,} {casts.campaigns.noun}s of {shape[1]:,} bins are over the limit of "
            f"{MAX_VALUES:,} values. Use larger bins (bin_size) or fewer variables."
        )
    known = {station_key(name): index for index, name in enumerate(layout.stations)}
    station = np.array([known.get(station_key(name), len(known)) for name in casts.stations])
    casts = replace(casts, station=station[casts.station])
    vectors = np.full(shape, np.nan)
    for index, (places, campaign, means) in enumerate(
        _binned(casts, layout.top, layout.size, feedback)
    ):
        features = np.flatnonzero(layout.variable == index)
        wanted = layout.station[features] * MAX_BINS + layout.bin[features]
        at = wanted.searchsorted(places).clip(max=len(wanted) - 1)
        hit = wanted[at] == places
        vectors[campaign[hit], features[at[hit]]] = means[hit]
    return vectors


def narrowed(layout: Layout, kept: Mask, feedback: Feedback) -> Layout:
    """With only those features."""
    variables, variable = _in_use(layout.variables, layout.variable[kept], feedback)
    stations, station = _in_use(layout.stations, layout.station[kept], feedback)
    return Layout(variables, stations, layout.top, layout.size, variable, station, layout.bin[kept])


def _usual_top(casts: Casts) -> float:
    """Campaigns lose the surface layer, unless it holds most of their rows, as in a lagoon."""
    deep = np.median(casts.base) > _SURFACE
    return _SURFACE if deep and casts.campaigns.noun == "campaign" else 0.0


def _in_use(
    names: tuple[str, ...], indices: Integers, feedback: Feedback
) -> tuple[tuple[str, ...], Integers]:
    used, indices = np.unique(indices, return_inverse=True)
    if unused := np.delete(np.array(names, object), used).tolist():
        feedback.warn(f"Too seldom measured to be used: {quoted(unused)}.")
    return tuple(names[each] for each in used), indices


def _bin_size(casts: Casts) -> float:
    """1 for ordinary casts; else the next of 1, 2, 5, 10… that leaves few bins empty."""
    cast = casts.campaign.astype(np.int64) * len(casts.stations) + casts.station
    order = np.lexsort((casts.top, cast))
    same = np.diff(cast[order]) == 0
    reach = float(np.median(casts.base[order][np.append(~same, True)]))
    # An interval fills every bin that it crosses, so only the gaps between rows count.
    steps = (casts.top[order][1:] - casts.base[order][:-1])[same & (np.diff(casts.top[order]) > 0)]
    spacing = float(np.median(steps)) if len(steps) else 0.0
    wanted = 0.9 * max(spacing, reach / _USUAL_BINS, min(1, reach / _FEWEST_BINS))
    if wanted <= 0:
        return 1.0
    decade = 10.0 ** np.floor(np.log10(wanted))
    return next(float(step * decade) for step in (1, 2, 5, 10) if step * decade >= wanted)


def _binned(
    casts: Casts, top: float, size: float, feedback: Feedback
) -> Iterator[tuple[Integers, Integers, Floats]]:
    """For each variable: the places (station × MAX_BINS + bin) and campaigns that have a value,
    and its mean. Intervals count by the length that lies in the bin."""
    start, end = (((each - top) / size).clip(-1, MAX_BINS) for each in (casts.top, casts.base))
    first = np.floor(start + _SLACK).astype(np.int64)
    last = np.maximum(np.ceil(end - _SLACK).astype(np.int64) - 1, first)
    counts = last - first.clip(0) + 1
    if counts.sum() > max(MAX_VALUES, 2 * len(counts)) or last.max() >= MAX_BINS - 1:
        raise InputError(
            f"Depths down to {casts.base.max():g} make too many bins of {size:g}. Check the "
            "depths, or use larger bins (bin_size)."
        )
    row = np.repeat(np.arange(len(counts)), counts)
    bins = first.clip(0)[row] + np.arange(len(row)) - (counts.cumsum() - counts)[row]
    lengths = np.minimum(end[row], bins + 1) - np.maximum(start[row], bins)
    weights = np.where(lengths > 0, lengths, 1)
    count = len(casts.campaigns.names)
    keys = (casts.station[row].astype(np.int64) * MAX_BINS + bins) * count + casts.campaign[row]
    keys, slot = np.unique(keys, return_inverse=True)
    for values in casts.values:
        feedback.check()
        own = values[row]
        present = np.isfinite(own)
        weight = np.bincount(slot, weights * present)
        sums = np.bincount(slot, weights * np.where(present, own, 0))
        filled = weight > 0
        yield keys[filled] // count, keys[filled] % count, sums[filled] / weight[filled]
