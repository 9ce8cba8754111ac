"""The classes of a record's periods, and the positions of its stations."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...arrays import Integers
from ...errors import InputError
from ...feedback import Feedback
from ...formats.categories import categories
from ...formats.columns import cell_texts
from ...formats.dates import dates
from ...names import heading_key, name_key, one_line
from ...tables.records import Records
from ...wording import counted, listed, quoted
from .files import SECOND, TraceIndexEntry, channel_name
from .windows import SECONDS, Windows

UNLABELLED, DISPUTED = -1, -2
# The folders of an SDS archive: year, network, station, and channel with its type.
_SDS = re.compile(r"(?:.*/)?(\d{4})/[^/]+/[^/]+/(\w{3}\.[A-Z])")

STATION = ("station", "sta", "stationcode", "code")

StationPosition = tuple[float, float]


class Period(NamedTuple):
    """A stretch of one channel that belongs to the class `name`, in nanoseconds since 1970."""

    channel: str
    name: str
    start: int
    end: int


class PeriodLabels:
    """A short period within a longer one takes precedence, as an event does within noise."""

    def __init__(self, periods: Iterable[Period]) -> None:
        merged: list[Period] = []
        for period in sorted(periods):
            if merged and merged[-1][:2] == period[:2] and period.start <= merged[-1].end + SECOND:
                merged[-1] = merged[-1]._replace(end=max(merged[-1].end, period.end))
            else:
                merged.append(period)
        self.names = sorted({period.name for period in merged})
        codes, rows = {name: code for code, name in enumerate(self.names)}, defaultdict(list)
        for period in sorted(merged, key=lambda period: period.end - period.start):
            rows[period.channel].append((codes[period.name], period.start, period.end))
        self.periods = {channel: np.array(periods, np.int64) for channel, periods in rows.items()}

    def touches(self, holding: TraceIndexEntry) -> bool:
        """Whether any period overlaps the trace."""
        periods = self.periods.get(holding.channel, np.empty((0, 3), np.int64))
        return bool(((periods[:, 1] < holding.end) & (periods[:, 2] > holding.start)).any())

    def of(self, windows: Windows) -> Integers:
        """Return each window's class. It must hold half of the period, or lie half within it."""
        firsts = windows.starts.astype("datetime64[ns]").astype(np.int64)[:, None]
        lasts, periods = firsts + SECONDS * SECOND, self.periods[windows.channel]
        code, start, end = periods[(periods[:, 1] < lasts.max()) & (periods[:, 2] > firsts.min())].T
        if not len(code):
            return np.full(len(windows), UNLABELLED)
        shared = np.minimum(lasts, end) - np.maximum(firsts, start)
        best, span = (shared > 0).argmax(axis=1), end - start
        enough = 2 * shared[np.arange(len(best)), best] >= np.minimum(span[best], SECONDS * SECOND)
        around = (start <= start[best, None]) & (end >= end[best, None]) & (span > span[best, None])
        disputed = ((shared > 0) & (code != code[best, None]) & ~around).any(axis=1)
        return np.where(disputed, DISPUTED, np.where(enough, code[best], UNLABELLED))


def by_station(holdings: Sequence[TraceIndexEntry]) -> list[Period]:
    """Return a period for each trace, whose class is its station."""
    return [
        Period(holding.channel, holding.station, holding.start, holding.end) for holding in holdings
    ]


def by_folder(
    holdings: Sequence[TraceIndexEntry], given: Sequence[Path], alone: bool
) -> list[Period]:
    """The classes are the folders given or, if there is only one, the folders within it.
    `alone` is whether a single class will do."""
    tops = sorted({_whole(path if path.is_dir() else path.parent) for path in given}, reverse=True)
    folders = [_whole(holding.path.parent) for holding in holdings]
    if len({top.name for top in tops}) > 1:
        names = [next(top.name for top in tops if folder.is_relative_to(top)) for folder in folders]
    else:
        root = Path(os.path.commonpath(folders)) if len({f.anchor for f in folders}) == 1 else None
        inner = [folder.relative_to(root).parts if root else folder.parts for folder in folders]
        names = [parts[0] if parts else "" for parts in inner]
    archived = [_SDS.fullmatch(folder.as_posix()) for folder in folders]
    if all(sds and name in sds.groups() for sds, name in zip(archived, names, strict=True)):
        raise InputError(
            "The records are an SDS archive, whose folders are years and channels, not classes. "
            "Take one class for each station (class_by), or give a table of labels."
        )
    if alone and not any(names):
        names = [folder.name for folder in folders]
    if not any(names):
        raise InputError(
            "The records are all in one folder, which makes one class. Put each class in a folder "
            "of its own, take one class for each station (class_by), or give a table of labels."
        )
    return [
        Period(holding.channel, one_line(name), holding.start, holding.end)
        for holding, name in zip(holdings, names, strict=True)
        if name
    ]


def _whole(path: Path) -> Path:
    """Links keep their own names."""
    return Path(os.path.normpath(path.absolute()))


def by_table(
    holdings: Sequence[TraceIndexEntry], table: Records, feedback: Feedback
) -> list[Period]:
    """Rows give a class to a file or a station, and optionally from a start to an end."""
    codes, names = categories(table.columns[required_column(table, ("class", "label", "volcano"))])
    field = required_column(table, ("file", "filename", "path", *STATION, "channel"))
    starts = _times(table, ("start", "starttime", "from", "begin"))
    ends = _times(table, ("end", "endtime", "to", "stop"))
    known = defaultdict(list)
    for holding in holdings:
        parts = _whole(holding.path).parts
        paths = ["/".join(parts[first:]).replace("//", "/") for first in range(len(parts))]
        others = [holding.path.stem, channel_name(holding.channel), *spellings(holding.station)]
        for key in set(map(_key, [*paths, *others])):
            known[key].append(holding)
    periods, unknown = [], []
    texts = cell_texts(table.columns[field])
    if field == column_for(table, STATION):
        # Records with no network of their own match a row of any network.
        bare = {_key(key) for e in holdings if "." not in e.station for key in spellings(e.station)}
        texts = station_codes(table, field)
        texts = [code if _key(code := text.rpartition(".")[2]) in bare else text for text in texts]
    rows = zip(texts, codes, starts, ends, strict=True)
    for row, (text, code, start, end) in enumerate(rows, 1):
        if start is not None and end is not None and end <= start:
            raise InputError(f'"{table.name}", row {row:,}: the end must come after the start.')
        if code < 0:
            continue
        if _key(text) not in known:
            unknown.append(one_line(text))
        for holding in known.get(_key(text), ()):
            first = holding.start if start is None else max(start, holding.start)
            last = holding.end if end is None else min(end, holding.end)
            if first < last:
                periods.append(Period(holding.channel, names[code], first, last))
    if not periods:
        raise InputError(
            f'No row of "{table.name}" matches a record. Check its field "{field}", and that any '
            f'times are in UTC. One record is "{holdings[0].path.name}", of {holdings[0].station}.'
        )
    if unknown:
        feedback.warn(
            f'{counted(len(unknown), "row")} of "{table.name}" matched no record: '
            f"{listed(list(dict.fromkeys(unknown)))}."
        )
    return periods


def _key(text: str) -> str:
    return name_key(one_line(text)).replace("\\", "/").removeprefix("./")


def _times(table: Records, names: Sequence[str]) -> list[int | None]:
    if not (field := column_for(table, names)):
        return [None] * len(table)
    times = dates(field, table.columns[field], utc=True)
    return [None if np.isnat(time) else int(time.astype(np.int64)) * SECOND for time in times]


def column_for(table: Records, names: Sequence[str]) -> str:
    """Return the field with the first of these names, whatever its case, spaces or unit, or ""."""
    fields = {heading_key(re.sub(r"(?i)\(.*\)|utc", "", field)): field for field in table.columns}
    return next((fields[name] for name in names if name in fields), "")


def station_codes(table: Records, field: str) -> list[str]:
    """Return each row's code, as NET.STA if the table gives its network."""
    texts = cell_texts(table.columns[field])
    codes = [re.sub(r"^(\d+)[.,]0*$", r"\1", text.strip()) for text in texts]
    if not (network := column_for(table, ("network", "net"))):
        return codes
    pairs = zip(map(str.strip, cell_texts(table.columns[network])), codes, strict=True)
    return [f"{net}.{code}" if net and code and "." not in code else code for net, code in pairs]


def spellings(station: str) -> list[str]:
    """How a table may name NET.STA, the most exact first. Spreadsheets turn 001 into 1."""
    network, dot, code = station.rpartition(".")
    codes = [code, code.lstrip("0") or "0"] if code.isdigit() else [code]
    return [*(network + dot + text for text in codes), *codes]


def required_column(table: Records, names: Sequence[str]) -> str:
    """Return the field that `column_for` finds, or raise an error that lists the names."""
    if field := column_for(table, names):
        return field
    raise InputError(
        f'"{table.name}" needs a field with one of these names: {", ".join(names)}. Its fields '
        f"are {quoted(list(table.columns))}."
    )


def locate(
    holdings: Sequence[TraceIndexEntry], table: Records | None, feedback: Feedback
) -> dict[str, StationPosition]:
    """Return each station's longitude and latitude: from the table, or else from SAC headers."""
    places = {holding.station: holding.place for holding in holdings if holding.place}
    stations = sorted({holding.station for holding in holdings})
    if table is not None:
        rows = _listed_places(table, feedback)
        for station in stations:
            positions = next((rows[key] for key in spellings(station.upper()) if key in rows), [])
            if not positions and "." not in station:
                ends = tuple(f".{key}" for key in spellings(station.upper()))
                positions = [
                    place
                    for key, listed_at in rows.items()
                    if key.endswith(ends)
                    for place in listed_at
                ]
            # A station has a row for each channel or epoch, and those lie close together.
            if positions and np.ptp(positions, axis=0).max() > 0.01:
                raise InputError(
                    f'"{table.name}" puts {station} in several places. Keep one row for it, or add '
                    'a field "network".'
                )
            places |= {station: positions[-1]} if positions else {}
        if not places:
            raise InputError(f'"{table.name}" locates none of the stations: {listed(stations, 8)}.')
    if places and (lost := [station for station in stations if station not in places]):
        feedback.warn(f"Without coordinates, and so not on the map: {listed(lost, 8)}.")
    return places


def _listed_places(table: Records, feedback: Feedback) -> dict[str, list[StationPosition]]:
    names = station_codes(table, required_column(table, (*STATION, "name", "id")))
    fields = [
        required_column(table, headings)
        for headings in (("longitude", "lon", "long", "lng", "x"), ("latitude", "lat", "y"))
    ]
    east, north = (table.numbers(field, feedback).tolist() for field in fields)
    places = defaultdict(list)
    for name, x, y in zip(names, east, north, strict=True):
        if abs(x) > 360 or abs(y) > 90:
            raise InputError(
                f'"{table.name}" puts {name} at {x:g}, {y:g}, which are not longitude and latitude '
                "in degrees."
            )
        if np.isfinite(x + y):
            places[name.strip().upper()].append((x - 360 * (x > 180), y))
    return places
