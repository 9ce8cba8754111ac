"""A long table, read as measurements that each belong to a campaign, a station and a depth."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Integers
from ..errors import InputError, SettingError
from ..feedback import Feedback
from ..tables.dates import dates
from ..tables.fields import find_field
from ..tables.records import Records
from ..tables.values import categories, numbers
from .settings import Roles

MAX_CAMPAIGNS = 20_000
_DATE = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?\b.*|\d\d?([-/.])(\d\d?|[A-Za-z]{3})\2\d{2,4}\b.*")


@dataclass(frozen=True)
class Campaigns:
    """What is clustered, in order of date or name. `noun` is "campaign" or "hole"; `days` holds
    each one's first day, or NaT."""

    noun: str
    names: tuple[str, ...]
    days: NDArray[np.datetime64]

    @property
    def dated(self) -> bool:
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
    records: Records, fields: Sequence[str], roles: Roles, date_order: str, feedback: Feedback
) -> Casts:
    if not roles.depth:
        raise SettingError("Name the field that holds the depth.")
    if not (roles.date or roles.campaign or roles.station):
        raise SettingError("Name a date or campaign field or, for logs, the field of the hole.")
    if not fields:
        raise SettingError("Name the fields that hold the variables, such as temperature.")
    columns = records.columns
    roles = Roles(**{k: find_field(name, columns) for k, name in asdict(roles).items() if name})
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
    values = np.array([numbers(name, columns[name], feedback)[placed] for name in variables])
    where = campaign[placed], station[placed], top[placed], base[placed]
    return Casts(campaigns, stations, variables, *where, values)


def station_key(name: str) -> str:
    """The same for "St 21" and "st21", and for "03" and the 3 that a spreadsheet makes of it."""
    return re.sub(r"^0+(?=\d+$)", "", "".join(name.casefold().split()))


def _stations(column: NDArray[Any]) -> tuple[Integers, tuple[str, ...]]:
    codes, names = categories(column)
    first: dict[str, int] = {}
    same = [first.setdefault(station_key(name), code) for code, name in enumerate(names)]
    kept, merged = np.unique(np.array(same, int), return_inverse=True)
    return np.append(merged, -1)[codes], tuple(names[each] for each in kept)


def _campaigns(records: Records, roles: Roles, order: str) -> tuple[Integers, Campaigns]:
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
    campaigns = Campaigns(noun, tuple(names[each] for each in ranked), first[ranked])
    return np.append(np.argsort(ranked), -1)[codes], campaigns


def _depths(records: Records, roles: Roles, feedback: Feedback) -> tuple[Floats, Floats]:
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
    depths = numbers(name, records.columns[name], feedback)
    if (depths < 0).sum() <= (depths > 0).sum():
        return depths
    feedback.note(f'"{name}" is negative downwards, so its sign is reversed.')
    return -depths
