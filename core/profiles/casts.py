"""From a long table of measurements to one vector of depth bins for each campaign."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Integers, Mask
from ..errors import InputError, SettingError
from ..feedback import Feedback
from ..formats.categories import categories
from ..formats.dates import dates
from ..limits import MAX_CLUSTERS
from ..names import find_field, name_key
from ..settings import Settings, setting
from ..tables.records import Records
from ..validity.choose_k import MOST_CLUSTERS
from ..wording import quoted

_DEEPEST = 100_000

MAX_CAMPAIGNS = 20_000
_DATE = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?\b.*|\d\d?([-/.])(\d\d?|[A-Za-z]{3})\2\d{2,4}\b.*")

MAX_BINS = 1_000_000
MAX_VALUES = 20_000_000
_SURFACE = 2.0
_USUAL_BINS = 100
_FEWEST_BINS = 5
# Of a bin. Without it, 0.3 / 0.1 falls in the bin above.
_SLACK = 1e-6


def _field(label: str, help: str) -> Any:
    return setting("", label, help, advanced=False)


@dataclass(frozen=True, kw_only=True)
class CastFieldSettings(Settings):
    """Which field says when, where and how deep."""

    date: str = _field("Date", "Without a campaign field, each day is one campaign.")
    campaign: str = _field("Campaign", "Its name or number, for campaigns that last several days.")
    station: str = _field(
        "Station or hole", "With no date and no campaign, the stations or holes are clustered."
    )
    depth: str = _field("Depth", "Or the top of each interval. It may be negative downwards.")
    depth_to: str = _field("Base of each interval", "For logs with from and to depths.")


@dataclass(frozen=True, kw_only=True)
class ScreeningSettings(Settings):
    min_coverage: float = setting(
        50.0,
        "Least coverage (%)",
        "A campaign with less of the bins stays unclassified. In fitting, a bin that less of the "
        "campaigns reach is left out too.",
        low=1,
        high=100,
    )
    date_order: str = setting(
        "auto",
        "Order of day and month",
        "Needed only if no date in the table shows which comes first.",
        choices={"auto": "As the dates show", "dmy": "Day first", "mdy": "Month first"},
    )


@dataclass(frozen=True, kw_only=True)
class ProfileSettings(Settings):
    clusters: int = setting(
        0,
        "Number of states (0 chooses it)",
        f"With 0, numbers from 2 to {MOST_CLUSTERS} are tried and the best stable one used.",
        low=0,
        high=MAX_CLUSTERS,
        advanced=False,
    )
    bin_size: float = setting(
        0.0,
        "Height of a depth bin (0 chooses it)",
        "With 0 it is 1 m; more for logs over 100 m or samples further apart, less for short "
        "cores.",
        low=0,
        high=_DEEPEST,
        advanced=False,
    )
    skip_top: float = setting(
        -1.0,
        "Depth to start from (-1 chooses it)",
        "With -1, campaigns lose their top 2 m, which follow the day's weather, unless most "
        "rows lie there. Holes lose nothing.",
        low=-1,
        high=_DEEPEST,
    )
    log_skewed: bool = setting(
        True,
        "Take skewed variables in logarithm",
        "Otherwise the few richest samples of an assay decide the states.",
    )
    replicates: int = setting(
        100,
        "Replicates",
        "How many different starts are tried. The best is kept.",
        low=1,
        high=1000,
    )
    seed: int = setting(
        0,
        "Random seed",
        "The same table and seed always give the same states, numbers and colours.",
        low=0,
        high=2**31 - 1,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.clusters == 1:
            raise SettingError(
                "One state tells nothing. Ask for 2 or more, or 0 to have it chosen."
            )


@dataclass(frozen=True)
class Campaigns:
    """What is clustered, in order of date or name. `noun` is "campaign" or "hole"; `days` holds
    each one's first day, or NaT."""

    noun: str
    names: tuple[str, ...]
    days: NDArray[np.datetime64]

    @property
    def dated(self) -> bool:
        """Whether any campaign has a date."""
        return not np.isnat(self.days).all()


@dataclass(frozen=True)
class Casts:
    """An entry per row. `values` is (variables, rows). Depths are positive downwards, and `base`
    equals `top` for a point."""

    campaigns: Campaigns
    stations: tuple[str, ...]
    variables: tuple[str, ...]
    campaign: Integers
    station: Integers
    top: Floats
    base: Floats
    values: Floats


def read_casts(
    records: Records,
    fields: Sequence[str],
    roles: CastFieldSettings,
    date_order: str,
    feedback: Feedback,
) -> Casts:
    if not roles.depth:
        raise SettingError("Name the field that holds the depth.")
    if not (roles.date or roles.campaign or roles.station):
        raise SettingError("Name a date or campaign field or, for logs, the field of the hole.")
    if not fields:
        raise SettingError("Name the fields that hold the variables, such as temperature.")
    columns = records.columns
    roles = CastFieldSettings(
        **{k: find_field(name, columns) for k, name in asdict(roles).items() if name}
    )
    variables = tuple(dict.fromkeys(find_field(name, columns) for name in fields))
    if twice := [name for name in variables if name in asdict(roles).values()]:
        raise SettingError(f'"{twice[0]}" places the measurements, so it cannot be a variable too.')

    campaign, campaigns = _campaigns(records, roles, date_order)
    if len(campaigns.names) > MAX_CAMPAIGNS:
        raise InputError(
            f'"{records.name}" has {len(campaigns.names):,} {campaigns.noun}s, and the limit is '
            f"{MAX_CAMPAIGNS:,}. Check that the right field names them."
        )
    stations: tuple[str, ...] = ("",)
    station: Integers = np.zeros(len(records), int)
    if roles.station and campaigns.noun != "hole":
        station, stations = _stations(columns[roles.station])
    top, base = _depths(records, roles, feedback)
    placed = (campaign >= 0) & (station >= 0) & np.isfinite(top)
    if not placed.any():
        raise InputError(f'No row of "{records.name}" has both a depth and a {campaigns.noun}.')
    if not placed.all():
        feedback.warn(f"Rows left out for lack of a depth, date or name: {(~placed).sum():,}.")
    values = np.array([records.numbers(name, feedback)[placed] for name in variables])
    where = campaign[placed], station[placed], top[placed], base[placed]
    return Casts(campaigns, stations, variables, *where, values)


def station_key(name: str) -> str:
    """Return one key for "St 21" and "st21", and for "03" and a spreadsheet's 3."""
    return re.sub(r"^0+(?=\d+$)", "", "".join(name_key(name).split()))


def _stations(column: NDArray[Any]) -> tuple[Integers, tuple[str, ...]]:
    codes, names = categories(column)
    first: dict[str, int] = {}
    same = [first.setdefault(station_key(name), code) for code, name in enumerate(names)]
    kept, merged = np.unique(np.array(same, int), return_inverse=True)
    return np.append(merged, -1)[codes], tuple(names[index] for index in kept)


def _campaigns(
    records: Records, roles: CastFieldSettings, order: str
) -> tuple[Integers, Campaigns]:
    date, group = roles.date, roles.campaign or ("" if roles.date else roles.station)
    if group:
        codes, names = categories(records.columns[group])
        if roles.campaign and date in ("", group) and names and all(map(_DATE.fullmatch, names)):
            date, group = group, ""
    days = np.full(len(records), "NaT", "datetime64[D]")
    if date:
        days = dates(date, records.columns[date], order).astype("datetime64[D]")
    known = ~np.isnat(days)
    if not group:
        first = np.unique(days[known])
        codes = np.where(known, first.searchsorted(days), -1)
        return codes, Campaigns("campaign", tuple(map(str, first)), first)
    first = np.full(len(names), "NaT", "datetime64[D]")
    np.fmin.at(first, codes[known & (codes >= 0)], days[known & (codes >= 0)])
    ranked = np.argsort(first, kind="stable")
    noun = "campaign" if roles.campaign else "hole"
    campaigns = Campaigns(noun, tuple(names[index] for index in ranked), first[ranked])
    return np.append(np.argsort(ranked), -1)[codes], campaigns


def _depths(
    records: Records, roles: CastFieldSettings, feedback: Feedback
) -> tuple[Floats, Floats]:
    top = _downwards(roles.depth, records, feedback)
    if not roles.depth_to:
        return top, top
    base = _downwards(roles.depth_to, records, feedback)
    if (base < top / 2).sum() > (base >= top / 2).sum():
        raise InputError(
            f'"{roles.depth_to}" is mostly far less than "{roles.depth}", so it cannot be the base '
            "of each interval. If it is a length, add the top to it first."
        )
    # A blank that was saved as 0 would spread its row's values up to the collar.
    if (base > top).sum() > (base < top).sum() and (blank := (base == 0) & (top > 0)).any():
        feedback.warn(f'Rows taken as points, as "{roles.depth_to}" is 0: {blank.sum():,}.')
        base[blank] = np.nan
    return np.fmin(top, base), np.fmax(top, base)


def _downwards(name: str, records: Records, feedback: Feedback) -> Floats:
    depths = records.numbers(name, feedback)
    if (depths < 0).sum() <= (depths > 0).sum():
        return depths
    feedback.note(f'"{name}" is negative downwards, so its sign is reversed.')
    return -depths


@dataclass(frozen=True)
class BinLayout:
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
        """The depth of the top of each feature's bin."""
        return self.top + self.bin * self.size


def lay_out(casts: Casts, settings: ProfileSettings, least: float, feedback: Feedback) -> BinLayout:
    """Return the bins that the share `least` of the campaigns have a value in."""
    noun = casts.campaigns.noun
    top = settings.skip_top if settings.skip_top >= 0 else _usual_top(casts)
    size = settings.bin_size or _bin_size(casts)
    row, place, _ = _pieces(casts, top, size)
    count, campaign = len(casts.campaigns.names), casts.campaign[row]
    keys = place * count + campaign
    counts_by_variable, measured = [], np.zeros(count, bool)
    for values in casts.values:
        feedback.check()
        present = np.isfinite(values)[row]
        measured[campaign[present]] = True
        sorted_keys = np.sort(keys[present])
        counts_by_variable.append(
            np.unique(
                sorted_keys[np.diff(sorted_keys, prepend=-1) > 0] // count, return_counts=True
            )
        )
    kept = [places[counts >= least * measured.sum()] for places, counts in counts_by_variable]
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
    total, used = sum(len(places) for places, _ in counts_by_variable), sum(map(len, kept))
    feedback.note(
        f"Bins are {size:g} deep, starting at {top:g}, and {above:,} rows lie above them. "
        f"Kept {used:,} of {total:,} bins, counting each station and variable; the other "
        f"{total - used:,} have values in under {least:.0%} of the {noun}s."
    )
    variable: Integers = np.repeat(np.arange(len(kept)), list(map(len, kept)))
    station, bins = np.divmod(np.concatenate(kept), MAX_BINS)
    variables, variable = _in_use(casts.variables, variable, feedback)
    stations, station = _in_use(casts.stations, station, feedback)
    return BinLayout(variables, stations, top, size, variable, station, bins)


def vectors_of(casts: Casts, layout: BinLayout, feedback: Feedback) -> Floats:
    """Return (campaigns, features) in field units, with NaN gaps. `casts` has the layout's
    variables, in its order."""
    shape = len(casts.campaigns.names), len(layout.bin)
    if shape[0] * shape[1] > MAX_VALUES:
        raise InputError(
            f"{shape[0]:,} {casts.campaigns.noun}s of {shape[1]:,} bins are over the limit of "
            f"{MAX_VALUES:,} values. Use larger bins (bin_size) or fewer variables."
        )
    known = {station_key(name): index for index, name in enumerate(layout.stations)}
    station = np.array([known.get(station_key(name), len(known)) for name in casts.stations])
    casts = replace(casts, station=station[casts.station])
    row, place, weights = _pieces(casts, layout.top, layout.size)
    wanted, column = np.unique(layout.station * MAX_BINS + layout.bin, return_inverse=True)
    at = wanted.searchsorted(place).clip(max=len(wanted) - 1)
    slot, hit = casts.campaign[row] * len(wanted) + at, wanted[at] == place
    vectors = np.empty(shape)
    for index, values in enumerate(casts.values):
        feedback.check()
        variable = values[row]
        used = hit & np.isfinite(variable)
        sums, lengths = (
            np.bincount(slot, np.where(used, summand, 0), shape[0] * len(wanted)).reshape(
                shape[0], -1
            )
            for summand in (weights * variable, weights)
        )
        features = layout.variable == index
        with np.errstate(invalid="ignore"):  # an empty bin is 0 / 0
            vectors[:, features] = (sums / lengths)[:, column[features]]
    return vectors


def narrow_layout(layout: BinLayout, kept: Mask, feedback: Feedback) -> BinLayout:
    """Return the layout with only the `kept` features."""
    variables, variable = _in_use(layout.variables, layout.variable[kept], feedback)
    stations, station = _in_use(layout.stations, layout.station[kept], feedback)
    return BinLayout(
        variables, stations, layout.top, layout.size, variable, station, layout.bin[kept]
    )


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
    return tuple(names[index] for index in used), indices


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


def _pieces(casts: Casts, top: float, size: float) -> tuple[Integers, Integers, Floats]:
    """The rows cut at the edges of the bins. For each piece: its row, its place (station ×
    MAX_BINS + bin) and its weight, which is 1 for a point and else its length in bins."""
    start, end = (((depth - top) / size).clip(-1, MAX_BINS) for depth in (casts.top, casts.base))
    first = np.floor(start + _SLACK).astype(np.int64)
    last = np.maximum(np.ceil(end - _SLACK).astype(np.int64) - 1, first)
    first = first.clip(0)
    counts = last - first + 1
    if counts.sum() > max(MAX_VALUES, 2 * len(counts)) or last.max() >= MAX_BINS - 1:
        raise InputError(
            f"Depths down to {casts.base.max():g} make too many bins of {size:g}. Check the "
            "depths, or use larger bins (bin_size)."
        )
    row = np.repeat(np.arange(len(counts)), counts)
    bins = np.arange(len(row)) + (first + counts - counts.cumsum())[row]
    lengths = np.minimum(end[row], bins + 1) - np.maximum(start[row], bins)
    place = casts.station[row].astype(np.int64) * MAX_BINS + bins
    return row, place, np.where(lengths > 0, lengths, 1)
