"""Records as text: a heading, and then one value on each line."""

from __future__ import annotations

import re
from array import array
from datetime import datetime, timezone
from itertools import chain, islice, pairwise
from pathlib import Path

import numpy as np

from ..errors import InputError, SettingError
from ..feedback import Feedback
from ..formats.delimited_numbers import is_missing
from ..formats.text import one_line, open_text
from .settings import Reading
from .traces import SECOND, Trace, channel_of_file

_OPENING, _PROOF, _LONGEST_LINE = 200, 50, 1000
_RATE = re.compile(r"(?:rate|frequency)\W{0,4}(?:hz\W{0,4})?(\d+(?:[.,]\d+)?)", re.IGNORECASE)
_TIME = re.compile(r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d)?)(\.\d+)?([-+]\d\d:\d\d)?")


def read_plain(path: Path, reading: Reading, feedback: Feedback) -> Trace | None:
    """The record, named after its file, or None if the file is no column of numbers."""
    with open_text(path) as file:
        opening = list(islice(iter(lambda: file.readline(_LONGEST_LINE), ""), _OPENING))
        first = _first_value(opening)
        if first is None:
            return None
        heading = "".join(opening[:first])
        stated = _RATE.search(heading)
        rate = float(stated[1].replace(",", ".")) if stated else reading.text_rate
        if not rate:
            raise InputError(
                f'"{path.name}" does not state its sampling rate. Give the sampling rate of text '
                "files (text_rate)."
            )
        # A blank line is a missing sample, unless the whole file is double spaced.
        spaced = sum(not line.strip() for line in opening[first:]) * 3 > len(opening) - first
        values = array("d")
        for number, line in enumerate(chain(opening[first:], file), first + 1):
            if not number % 50_000:
                feedback.check()
            if (value := _value(line)) is not None:
                values.append(value)
            elif is_missing(line.strip()) and (line.strip() or not spaced):
                values.append(np.nan)
            elif line.strip() and not line.startswith("#"):
                raise InputError(
                    f'"{path.name}", line {number:,}: "{one_line(line[:40])}" is not a number.'
                )
    start = _time(heading)
    start = given_start(reading) if start is None else start
    return Trace(channel_of_file(path), rate, start, np.frombuffer(values))


def given_start(reading: Reading) -> int:
    text = reading.text_start.strip()
    start = _time(text if ":" in text else f"{text} 00:00") if text else 0
    if start is None:
        raise SettingError(
            f'The start of text files (text_start) must be like 2009-03-28 03:20:00, not "{text}".'
        )
    return start


def _time(text: str) -> int | None:
    if not (found := _TIME.search(text)):
        return None
    try:
        time = datetime.fromisoformat(found[1] + (found[3] or ""))
    except ValueError:
        return None
    seconds = int(time.replace(tzinfo=time.tzinfo or timezone.utc).timestamp())
    return seconds * SECOND + round(float(found[2] or 0) * SECOND) if abs(seconds) < 9e9 else None


def _value(line: str) -> float | None:
    try:
        return float(line)
    except ValueError:
        try:
            return float(line.strip().strip('";,').replace(",", ".").replace("−", "-"))
        except ValueError:
            return None


def _first_value(opening: list[str]) -> int | None:
    numbers = [place for place, line in enumerate(opening) if _value(line) is not None]
    if len(numbers) < _PROOF:
        return None
    # "0,495", "1,434"… is a counter beside a value, and not a decimal comma.
    before = [_value(opening[place].partition(",")[0]) or 0 for place in numbers]
    if "," in opening[numbers[-1]].strip(",\r\n") and all(a < b for a, b in pairwise(before)):
        return None
    return numbers[0]
