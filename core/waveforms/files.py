"""Waveform files: finding them, listing what they hold, and loading their samples."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from gzip import GzipFile
from importlib.metadata import distribution
from io import BytesIO
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..extras import need
from ..feedback import Feedback
from ..formats.delivery import file_identity
from ..formats.text import one_line
from .blocks import BLOCK, blocks, control_bytes, opened
from .plain import read_plain
from .settings import Reading
from .traces import SECOND, Holding, Trace, channel_of_file

TEXT = "TEXT"
# Left to guess, obspy would also try formats that unpickle.
_FORMATS = ("MSEED", "SAC")
_DAY = 86_400 * SECOND


def find_files(paths: Sequence[Path]) -> list[Path]:
    """The files, and all that are in the folders and their subfolders, once each."""
    found: dict[object, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f'"{path}" does not exist.')
        for file in _within(path) if path.is_dir() else [path]:
            if file.is_file():
                found.setdefault(file_identity(file), file)
    return list(found.values())


def _within(top: Path) -> Iterator[Path]:
    seen = {file_identity(top)}
    for folder, folders, names in os.walk(top, followlinks=True):
        inner = {file_identity(Path(folder, n)): n for n in sorted(folders) if n[0] != "."}
        folders[:] = [name for identity, name in inner.items() if identity not in seen]
        seen |= inner.keys()
        yield from (Path(folder, name) for name in sorted(names) if name[0] != ".")


def holdings_of(path: Path, reading: Reading, feedback: Feedback) -> list[Holding]:
    """A holding for each channel in each block, of a day at most. Empty for other files."""
    if not (kind := _format(path)):
        plain = _plain(path, reading, feedback)
        if not plain:
            return []
        end = plain.time(len(plain.samples))
        return [Holding(path, TEXT, plain.channel, plain.rate, plain.start, end)]
    holdings, unread = [], 0
    for offset, block in blocks(path, kind == "MSEED"):
        feedback.check()
        leading, later = control_bytes(block) if kind == "MSEED" else (0, 0)
        # obspy passes over control headers only if they are few, and as long as a data record.
        if not (records := block[leading:]):
            continue
        try:
            traces = _read(path, records, kind, headonly=True)
        except InputError:
            if not offset:
                raise
            traces = []
        holdings += _held(path, kind, traces, (offset + leading, len(records)))
        if kind == "MSEED":
            # obspy passes over records that are cut short or garbled.
            facts = [each.stats.mseed for each in traces]
            read = sum(f.number_of_records * f.record_length for f in facts)
            unread += len(records) - later - read
    if holdings and unread > 0:
        feedback.warn(f'"{path.name}" may be damaged: {unread:,} bytes of it hold no samples.')
    return holdings


def _plain(path: Path, reading: Reading, feedback: Feedback) -> Trace | None:
    try:
        return read_plain(path, reading, feedback)
    except OSError as error:
        raise InputError(f'"{path.name}" cannot be read: {error.strerror}.') from error


def _held(path: Path, kind: str, traces: Any, block: tuple[int, int]) -> list[Holding]:
    spans: dict[tuple[str, float], list[tuple[int, int]]] = {}
    place = None
    for trace in traces:
        stats = trace.stats
        span = stats.starttime.ns, stats.endtime.ns + round(stats.delta * SECOND)
        nameless = kind == "SAC" and not stats.station
        channel = channel_of_file(path) + stats.channel if nameless else trace.id
        spans.setdefault((channel, float(stats.sampling_rate)), []).append(span)
        if {"stlo", "stla"} <= stats.get("sac", {}).keys():
            place = float(stats.sac.stlo), float(stats.sac.stla)
    return [
        Holding(path, kind, channel, rate, start, end, place, block)
        for (channel, rate), own in spans.items()
        for start, end in (_days(own) if kind == "MSEED" else own)
    ]


def _days(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Periods of at most 25 hours that cover the spans."""
    periods: list[tuple[int, int]] = []
    longest = _DAY * 25 // 24
    for start, end in sorted(spans):
        if periods and (start < periods[-1][1] or end - periods[-1][0] <= longest):
            start, reached = periods.pop()
            end = max(end, reached)
        while end - start > longest:
            periods.append((start, start + _DAY))
            start += _DAY
        periods.append((start, end))
    return periods


def load(holding: Holding, reading: Reading, feedback: Feedback) -> list[Trace]:
    if holding.format == TEXT:
        plain = _plain(holding.path, reading, feedback)
        return [replace(plain, channel=holding.channel)] if plain else []
    part: dict[str, Any] = {}
    if holding.format == "MSEED":
        from obspy import UTCDateTime

        # Halfway between samples, so that rounding can neither drop nor repeat one.
        half = round(SECOND / holding.rate / 2)
        part = {
            "starttime": UTCDateTime(ns=holding.start - half),
            "endtime": UTCDateTime(ns=holding.end - half),
            "nearest_sample": False,
        }
        if holding.channel.replace(".", "").isalnum():
            # obspy drops a code's non-ASCII bytes from the name, but not from what this must match.
            part["sourcename"] = f"*{'*'.join(holding.channel)}*"
    with opened(holding.path) as file:
        file.seek(holding.block[0])
        block = file.read(holding.block[1])
    return [
        Trace(holding.channel, holding.rate, trace.stats.starttime.ns, trace.data)
        for trace in _read(holding.path, block, holding.format, **part)
        if holding.format == "SAC"
        or (trace.id, trace.stats.sampling_rate) == (holding.channel, holding.rate)
    ]


@cache
def _plugin(kind: str, name: str) -> Any:
    """One of the functions that obspy registers for a format."""
    need("obspy")
    points = distribution("obspy").entry_points
    return points.select(group=f"obspy.plugin.waveform.{kind}")[name].load()


def _format(path: Path) -> str:
    for kind in _FORMATS:
        with opened(path) as file:
            # obspy seeks to the end, which would unpack the whole file.
            opening = BytesIO(file.read(BLOCK)) if isinstance(file, GzipFile) else file
            if _plugin(kind, "isFormat")(opening):
                return kind
    return ""


def _read(path: Path, block: bytes, kind: str, **options: Any) -> Any:
    from obspy import read

    # Given a name instead of an open file, obspy would expand wildcards and fetch URLs.
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return read(BytesIO(block), kind, check_compression=False, **options)
    except MemoryError:
        raise
    except Exception as error:  # obspy raises bare Exceptions
        raise InputError(f'"{path.name}" is damaged: {one_line(str(error))[:150]}') from error
