"""Dates as people and spreadsheets write them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, SettingError
from ..names import one_line
from .columns import distinct_texts
from .numbers import is_missing

ORDERS = ("auto", "dmy", "mdy")

# How the months begin in English, Spanish, Portuguese, French, German and Italian.
_MONTHS = (
    "jan|ene|gen", "feb|fev", "mar|mrz", "apr|abr|avr", "ma[yig]", "jun|juin|giu", "jul|juil|lug",
    "aug|ago|aou", "se[pt]", "o[ckut]t", "nov", "de[cz]|dic",
)  # fmt: skip
_TIME = re.compile(
    r"(?:t|\b)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(?:([ap])\.? ?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:[-+]\d\d(?::?\d\d)?)?$"
)
_ZONE = re.compile(
    r"(.*\d:\d\d(?:[.,]\d+)?(?: ?[ap]m)?) ?(?:UTC|GMT)? ?([-+−])(\d\d?)(?::?(\d\d))?", re.IGNORECASE
)
_FILLER = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th|er)\b|\b(of|del?|at)\b"
)
_COMPACT = re.compile(r"((?:1[89]|2[01])\d\d)(\d\d)(\d\d)(?:t?(\d\d)(\d\d)(\d\d)?z?|\.0+)?")
_SERIAL = re.compile(r"[0-9]{5}([.,][0-9]+)?")
_PART = re.compile(r"[0-9]+|[^\W0-9_]+")
_EXCEL_EPOCH = "1899-12-30"
_DAY = 86_400
# As in Excel since 2019: 49 is 2049, and 50 is 1950.
_PIVOT = 50


def dates(
    name: str, column: NDArray[Any], order: str | None = None, utc: bool = False
) -> NDArray[np.datetime64]:
    """Return the field's dates and times to the second, with NaT where a cell is empty.

    `order` is the user's setting, one of `ORDERS`, or None for a tool that has no such setting.
    With `utc`, a time that states its offset is converted. Otherwise it is kept as written.
    """
    if order not in (*ORDERS, None):
        raise SettingError(f'The order of dates must be auto, dmy or mdy, not "{order}".')
    if column.dtype.kind == "M":
        return column.astype("datetime64[s]")
    texts, rows = distinct_texts(column)

    def where(text: str) -> str:
        row = np.argmax(rows == texts.index(text))
        return f'row {row + 1:,}: "{one_line(text[:40])}"'

    # Where every row has its own time of day, the days are still few.
    split = list(map(_day_and_utc_time if utc else _day_and_time, texts))
    firsts: dict[str, str] = {}
    for text, (day, _) in zip(texts, split, strict=True):
        if day is not None:
            firsts.setdefault(day, text)
    readings = {text: _readings(day) for day, text in firsts.items()}
    chosen = np.array(list(_choose_dates(name, readings, order, where)), "datetime64[s]")
    places = {day: place for place, day in enumerate([*firsts, None])}
    days = np.append(chosen, np.datetime64("NaT", "s"))[[places[day] for day, _ in split]]
    return np.asarray(days + np.array([time for _, time in split], "timedelta64[s]"))[rows]


def _choose_dates(
    name: str, readings: dict[str, dict[str, date]], order: str | None, where: Callable[[str], str]
) -> Iterator[date]:
    """Each text's one date, in the `order` of day and month or else in that which they show."""
    remedy = ". Set the order of dates (dmy or mdy), or write" if order else ". Write"
    order = order or "auto"
    shown: dict[str, str] = {}
    for text, options in readings.items():
        if not options:
            raise InputError(
                f'Field "{name}", {where(text)} is not a date. Write it as 2024-03-31, or leave '
                "the cell empty."
            )
        if len(options) == 1 and "" not in options:
            shown.setdefault(next(iter(options)), text)
    if order != "auto" and (against := [text for key, text in shown.items() if key != order]):
        first = "day" if order == "dmy" else "month"
        raise InputError(
            f'Field "{name}", {where(against[0])} does not have the {first} first. Correct it, or '
            "change the order of dates."
        )
    order = next(iter(shown)) if order == "auto" and len(shown) == 1 else order
    for text, options in readings.items():
        candidates = {options[order]} if order in options else set(options.values())
        if len(candidates) > 1:
            mixed = " and ".join(f'"{one_line(example)}"' for example in shown.values())
            raise InputError(
                f'Field "{name}", {where(text)} could have the day or the month first'
                + (f", as the field has both {mixed}. Write" if shown else remedy)
                + " the dates as 2024-03-31."
            )
        yield candidates.pop()


def _day_and_utc_time(text: str) -> tuple[str | None, int]:
    if not (zone := _ZONE.fullmatch(text.strip())):
        return _day_and_time(text)
    day, seconds = _day_and_time(zone[1])
    offset = 3600 * int(zone[3]) + 60 * int(zone[4] or 0)
    return day, seconds - offset if zone[2] == "+" else seconds + offset


def _day_and_time(text: str) -> tuple[str | None, int]:
    """The words for a day, and the seconds after its start. The day is None for an empty cell,
    and has no words if the time is impossible."""
    text = unicodedata.normalize("NFKD", one_line(text[:80]).lower()).lstrip("'")
    if not text.isascii():
        text = "".join(c for c in text if not unicodedata.combining(c))
    if is_missing(text) or text == "nat":
        return None, 0
    if _SERIAL.fullmatch(text):
        return _EXCEL_EPOCH, round(float(text.replace(",", ".")) * _DAY)
    if compact := _COMPACT.fullmatch(text):
        day, clock, half = "-".join(compact.group(1, 2, 3)), compact.groups("0")[3:], None
    elif time := _TIME.search(text):
        day, clock, half = text[: time.start()], time.groups("0")[:3], time[4]
    else:
        return text, 0
    hour, minute, second = map(int, clock)
    hour = hour % 12 + 12 * (half == "p") if half else hour
    possible = hour < 24 and minute < 60 and second < 60
    return day if possible else "", 3600 * hour + 60 * minute + second


def _readings(text: str) -> dict[str, date]:
    """The days that the words could mean, under "dmy" and "mdy" where the order matters."""
    parts = _PART.findall(_FILLER.sub(" ", text.removesuffix(".0")))
    readings = {}
    for order, (year, month, day) in _arrangements(parts).items():
        with suppress(ValueError, OverflowError):
            century = 0 if len(year) == 4 else 2000 if int(year) < _PIVOT else 1900
            if len(year) in (2, 4):
                readings[order] = date(century + int(year), int(month), int(day))
    return readings


def _arrangements(parts: list[str]) -> dict[str, tuple[str, str, str]]:
    """Year, month and day. A month or a year alone stands for its first day."""
    words = [part for part in parts if not part.isdigit()]
    figures = [part for part in parts if part.isdigit()]
    if words:
        months = [str(i) for i, start in enumerate(_MONTHS, 1) if re.match(start, words[0])]
        figures = ["1", *figures] if [len(figure) for figure in figures] == [4] else figures
        if len(words) > 1 or not months or len(figures) != 2:
            return {}
        day, year = figures[::-1] if len(figures[0]) == 4 else figures
        return {"": (year, months[0], day)}
    if len(parts) == 3:
        a, b, c = parts
        return {"": (a, b, c)} if len(a) == 4 else {"dmy": (c, b, a), "mdy": (c, a, b)}
    year, month = [*sorted(parts, key=len, reverse=True), "1", "1"][:2]
    return {"": (year, month, "1")} if len(parts) < 3 and re.fullmatch(r"[12]...", year) else {}
