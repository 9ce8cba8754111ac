"""The records among some files and folders, known from their headers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from ..errors import InputError
from ..feedback import Feedback
from ..wording import counted, listed
from .files import TEXT, find_files, holdings_of
from .plain import given_start
from .settings import Reading
from .traces import Holding

LEAST_RATE = 20


def scan(paths: Sequence[Path], reading: Reading, feedback: Feedback) -> list[Holding]:
    """What the files hold of the wanted channels. There is at least one holding."""
    given_start(reading)
    files, named = find_files(paths), set(paths)
    holdings, strays, faults = [], [], []
    for done, file in enumerate(files):
        feedback.advance(done / len(files))
        try:
            held = holdings_of(file, reading, feedback)
        except InputError as error:
            faults.append(str(error))
            continue
        holdings += held
        strays += [file] * (not held)
    if not holdings:
        where = listed([f'"{path.name or path}"' for path in paths]) or "the input"
        raise InputError(
            faults[0]
            if faults
            else f"There are no records in {where}. Give miniSEED or SAC files, or text with one "
            "value on each line."
        )
    for fault in faults[:10]:
        feedback.warn(f"Left out: {fault}")
    if faults[10:]:
        feedback.warn(f"Left out: {counted(len(faults) - 10, 'more unreadable file')}.")
    if strays:
        names = listed([file.name for file in strays])
        text = f"Left out {counted(len(strays), 'file')} with no waveforms: {names}."
        (feedback.warn if named.intersection(strays) else feedback.note)(text)
    if undated := [each.path.name for each in holdings if each.format == TEXT and not each.start]:
        feedback.warn(
            f"Times in {listed(undated)} count from 1970. Give the start of text files "
            "(text_start)."
        )
    return _wanted(_told_apart(holdings), reading, feedback)


def _told_apart(holdings: list[Holding]) -> list[Holding]:
    """Text files are named after themselves, and two of one name are not one channel."""
    names = Counter(each.channel for each in holdings if each.format == TEXT)
    seen: Counter[str] = Counter()
    for place, each in enumerate(holdings):
        if names[each.channel] > 1:
            seen[each.channel] += 1
            holdings[place] = replace(each, channel=f".{each.station} ({seen[each.channel]})..")
    return holdings


def _wanted(holdings: list[Holding], reading: Reading, feedback: Feedback) -> list[Holding]:
    def channels(some: list[Holding]) -> list[str]:
        return sorted({each.channel for each in some})

    fast = [each for each in holdings if each.rate >= LEAST_RATE]
    if slow := channels([each for each in holdings if not each.rate >= LEAST_RATE]):
        if not fast:
            raise InputError(f"Records need at least {LEAST_RATE} Hz, unlike {listed(slow)}.")
        feedback.warn(f"Left out for a rate under {LEAST_RATE} Hz: {listed(slow)}.")
    if patterns := reading.channels.upper().replace(",", " ").replace(";", " ").split():
        patterns = [each if "." in each else f"*.{each}" for each in patterns]
        kept = [
            each
            for each in fast
            if each.format == TEXT or any(fnmatchcase(each.channel.upper(), p) for p in patterns)
        ]
    else:
        upright = {each.station for each in fast if each.channel.endswith("Z")}
        kept = [each for each in fast if each.channel.endswith("Z") or each.station not in upright]
    if not kept:
        raise InputError(
            f'No channel matches "{reading.channels}". There are {listed(channels(fast), 8)}.'
        )
    if rest := sorted({*channels(fast)} - {*channels(kept)}):
        feedback.note(
            f"Left out {counted(len(rest), 'other channel')}: {listed(rest)}. To use them, set "
            "the channels."
        )
    return kept
