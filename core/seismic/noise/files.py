"""Waveform files: finding them, indexing their traces, and loading their samples."""

from __future__ import annotations

import gzip
import os
import re
import warnings
import zlib
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from gzip import GzipFile
from importlib.metadata import distribution
from io import BufferedIOBase, BytesIO
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError, SettingError, import_extra
from ...feedback import Feedback
from ...formats.dates import dates
from ...formats.numbers import Notation, is_missing, is_number
from ...formats.sidecars import file_identity
from ...formats.text import open_text
from ...names import one_line
from ...wording import counted, listed
from .settings import RecordSettings

# Times are whole nanoseconds since 1970, in UTC.
SECOND = 10**9

TEXT = "TEXT"
# Left to guess, obspy would also try formats that unpickle.
_FORMATS = ("MSEED", "SAC")
_DAY = 86_400 * SECOND

# Bytes that are read at once
BLOCK = 2**22
# gzip can reach a block only by unpacking all that comes before it.
MOST_UNPACKED = 100 * 10**6
# Every miniSEED record is a multiple of this long, and starts with a number, a letter and codes.
_RECORD_UNIT = 128
_RECORD = re.compile(rb"[0-9 \0]{6}[DRQM][ \0][ -\xff\0]{12}")
# The control headers of full SEED, and the blank records that pad a file, start with a number and
# a letter or a space. They hold only text.
_CONTROL = re.compile(rb"[0-9]{6}[VAST ][ *]")
_PRINTABLE = re.compile(rb"[ -\xff\0\t\n\r]{%d}" % _RECORD_UNIT)

# A text file is a record if its first 200 lines, of up to 1,000 characters, hold 50 numbers.
_OPENING_LINES, _MIN_NUMBERS, _LONGEST_LINE = 200, 50, 1000
_RATE = re.compile(r"(?:rate|frequency)\W{0,4}(?:hz\W{0,4})?(\d+(?:[.,]\d+)?)", re.IGNORECASE)
_TIME = re.compile(r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d)?)(\.\d+)?([-+]\d\d:\d\d)?")

# The lowest sampling rate that is read, in Hz
LEAST_RATE = 20


@dataclass(frozen=True)
class Trace:
    """Samples without a break. `channel` is NET.STA.LOC.CHA, `rate` is in Hz and `start` in ns."""

    channel: str
    rate: float
    start: int
    samples: NDArray[Any]

    def time(self, sample: int) -> int:
        """Return the time of a sample, in ns since 1970."""
        return self.start + round(sample * SECOND / self.rate)


@dataclass(frozen=True)
class TraceIndexEntry:
    """What a file holds of one channel. `place` is longitude and latitude, from a SAC header.
    `block` is the offset and size of the bytes that hold it."""

    path: Path
    format: str
    channel: str
    rate: float
    start: int
    end: int
    place: tuple[float, float] | None = None
    block: tuple[int, int] = (0, -1)

    @property
    def station(self) -> str:
        """The code of the channel's station."""
        return station_code(self.channel)


def channel_of_file(path: Path) -> str:
    """Return a channel code from a file's name, for a record that names no station."""
    return f".{one_line(path.stem).replace('.', '_')}.."


def channel_name(channel: str) -> str:
    """Return the code, without the dots of any parts that are missing at its ends."""
    return channel.strip(".")


def station_code(channel: str) -> str:
    """Return a channel's NET.STA, or STA where there is no network."""
    return channel.rsplit(".", 2)[0].removeprefix(".")


def scan(
    paths: Sequence[Path], reading: RecordSettings, feedback: Feedback
) -> list[TraceIndexEntry]:
    """Index the wanted channels in files and folders. Raise `InputError` if there are none."""
    given_start(reading)
    files, named = find_files(paths), set(paths)
    entries, strays, faults = [], [], []
    for done, file in enumerate(files):
        feedback.advance(done / len(files))
        try:
            held = index_file(file, reading, feedback)
        except InputError as error:
            faults.append(str(error))
            continue
        entries += held
        if not held:
            strays.append(file)
    if not entries:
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
    if undated := [
        entry.path.name for entry in entries if entry.format == TEXT and not entry.start
    ]:
        feedback.warn(
            f"Times in {listed(undated)} count from 1970. Give the start of text files "
            "(text_start)."
        )
    return _select_channels(_number_namesakes(entries), reading, feedback)


def _number_namesakes(entries: list[TraceIndexEntry]) -> list[TraceIndexEntry]:
    """Text files are named after themselves, and two of one name are not one channel."""
    names = Counter(entry.channel for entry in entries if entry.format == TEXT)
    seen: Counter[str] = Counter()
    for index, entry in enumerate(entries):
        if names[entry.channel] > 1:
            seen[entry.channel] += 1
            entries[index] = replace(entry, channel=f".{entry.station} ({seen[entry.channel]})..")
    return entries


def _select_channels(
    entries: list[TraceIndexEntry], reading: RecordSettings, feedback: Feedback
) -> list[TraceIndexEntry]:
    """Return the entries whose rate is high enough, and whose channels the settings choose."""

    def channels(some: list[TraceIndexEntry]) -> list[str]:
        return sorted({entry.channel for entry in some})

    fast = [entry for entry in entries if entry.rate >= LEAST_RATE]
    if slow := channels([entry for entry in entries if not entry.rate >= LEAST_RATE]):
        if not fast:
            raise InputError(f"Records need at least {LEAST_RATE} Hz, unlike {listed(slow)}.")
        feedback.warn(f"Left out for a rate under {LEAST_RATE} Hz: {listed(slow)}.")
    if patterns := reading.channels.upper().replace(",", " ").replace(";", " ").split():
        patterns = [pattern if "." in pattern else f"*.{pattern}" for pattern in patterns]
        kept = [
            entry
            for entry in fast
            if entry.format == TEXT or any(fnmatchcase(entry.channel.upper(), p) for p in patterns)
        ]
    else:
        upright = {entry.station for entry in fast if entry.channel.endswith("Z")}
        kept = [
            entry for entry in fast if entry.channel.endswith("Z") or entry.station not in upright
        ]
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


def find_files(paths: Sequence[Path]) -> list[Path]:
    """Return the files, and all that are in the folders and their subfolders, once each."""
    files: dict[object, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f'"{path}" does not exist.')
        for file in _walk(path) if path.is_dir() else [path]:
            if file.is_file():
                files.setdefault(file_identity(file), file)
    return list(files.values())


def _walk(top: Path) -> Iterator[Path]:
    seen = {file_identity(top)}
    for folder, folders, names in os.walk(top, followlinks=True):
        inner = {file_identity(Path(folder, n)): n for n in sorted(folders) if n[0] != "."}
        folders[:] = [name for identity, name in inner.items() if identity not in seen]
        seen |= inner.keys()
        yield from (Path(folder, name) for name in sorted(names) if name[0] != ".")


def index_file(path: Path, reading: RecordSettings, feedback: Feedback) -> list[TraceIndexEntry]:
    """Return an entry for each channel in each block, of a day at most. Other files give none."""
    if not (kind := _detect_format(path)):
        plain = _read_text(path, reading, feedback)
        if not plain:
            return []
        end = plain.time(len(plain.samples))
        return [TraceIndexEntry(path, TEXT, plain.channel, plain.rate, plain.start, end)]
    entries, unread = [], 0
    for offset, block in read_blocks(path, kind == "MSEED"):
        feedback.check()
        leading, later = control_bytes(block) if kind == "MSEED" else (0, 0)
        # obspy passes over control headers only if they are few, and as long as a data record.
        if not (records := block[leading:]):
            continue
        try:
            traces = _read_with_obspy(path, records, kind, headonly=True)
        except InputError:
            if not offset:
                raise
            traces = []
        entries += _index_traces(path, kind, traces, (offset + leading, len(records)))
        if kind == "MSEED":
            # obspy passes over records that are cut short or garbled.
            facts = [trace.stats.mseed for trace in traces]
            read = sum(f.number_of_records * f.record_length for f in facts)
            unread += len(records) - later - read
    if entries and unread > 0:
        feedback.warn(f'"{path.name}" may be damaged: {unread:,} bytes of it hold no samples.')
    return entries


def _read_text(path: Path, reading: RecordSettings, feedback: Feedback) -> Trace | None:
    try:
        return read_plain(path, reading, feedback)
    except OSError as error:
        raise InputError(f'"{path.name}" cannot be read: {error.strerror}.') from error


def _index_traces(
    path: Path, kind: str, traces: Any, block: tuple[int, int]
) -> list[TraceIndexEntry]:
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
        TraceIndexEntry(path, kind, channel, rate, start, end, place, block)
        for (channel, rate), channel_spans in spans.items()
        for start, end in (_day_periods(channel_spans) if kind == "MSEED" else channel_spans)
    ]


def _day_periods(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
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


def load(entry: TraceIndexEntry, reading: RecordSettings, feedback: Feedback) -> list[Trace]:
    """Read the samples of one entry of the index."""
    if entry.format == TEXT:
        plain = _read_text(entry.path, reading, feedback)
        return [replace(plain, channel=entry.channel)] if plain else []
    part: dict[str, Any] = {}
    if entry.format == "MSEED":
        from obspy import UTCDateTime

        # Halfway between samples, so that rounding can neither drop nor repeat one.
        half = round(SECOND / entry.rate / 2)
        part = {
            "starttime": UTCDateTime(ns=entry.start - half),
            "endtime": UTCDateTime(ns=entry.end - half),
            "nearest_sample": False,
        }
        if entry.channel.replace(".", "").isalnum():
            # obspy drops a code's non-ASCII bytes from the name, but not from what this must match.
            part["sourcename"] = f"*{'*'.join(entry.channel)}*"
    with open_waveform(entry.path) as file:
        file.seek(entry.block[0])
        block = file.read(entry.block[1])
    return [
        Trace(entry.channel, entry.rate, trace.stats.starttime.ns, trace.data)
        for trace in _read_with_obspy(entry.path, block, entry.format, **part)
        if entry.format == "SAC"
        or (trace.id, trace.stats.sampling_rate) == (entry.channel, entry.rate)
    ]


@cache
def _obspy_plugin(kind: str, name: str) -> Any:
    """One of the functions that obspy registers for a format."""
    import_extra("obspy")
    points = distribution("obspy").entry_points
    return points.select(group=f"obspy.plugin.waveform.{kind}")[name].load()


def _detect_format(path: Path) -> str:
    for kind in _FORMATS:
        with open_waveform(path) as file:
            # obspy seeks to the end, which would unpack the whole file.
            opening = BytesIO(file.read(BLOCK)) if isinstance(file, GzipFile) else file
            if _obspy_plugin(kind, "isFormat")(opening):
                return kind
    return ""


def _read_with_obspy(path: Path, block: bytes, kind: str, **options: Any) -> Any:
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


@contextmanager
def open_waveform(path: Path) -> Iterator[BufferedIOBase]:
    """Open a file for reading bytes, and unpack it if it is gzip."""
    try:
        with path.open("rb") as file:
            if file.peek(3)[:3] == b"\x1f\x8b\x08":
                with gzip.GzipFile(fileobj=file) as unpacked:
                    yield unpacked
            else:
                yield file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f'"{path.name}" is damaged, and cannot be unpacked.') from error
    except OSError as error:
        raise InputError(f'"{path.name}" cannot be read: {error.strerror}.') from error


def read_blocks(path: Path, in_records: bool) -> Iterator[tuple[int, bytes]]:
    """Yield each block's offset and bytes: whole miniSEED records, or else the whole file."""
    with open_waveform(path) as file:
        offset, head = 0, b""
        while block := bytearray(head + file.read(BLOCK)):
            while True:
                if isinstance(file, gzip.GzipFile) and file.tell() > MOST_UNPACKED:
                    raise InputError(
                        f'"{path.name}" unpacks to over {MOST_UNPACKED // 10**6} MB. Unpack it '
                        "first."
                    )
                head = file.read(_RECORD_UNIT if in_records else BLOCK)
                if not head or (in_records and _RECORD.match(head)):
                    break
                block += head
            yield offset, bytes(block)
            offset += len(block)


def control_bytes(block: bytes) -> tuple[int, int]:
    """Count the bytes of control headers and blank records at a block's start, and later in it."""
    leading = later = 0
    in_control = False
    for offset in range(0, len(block), _RECORD_UNIT):
        in_control = bool(
            (in_control or _CONTROL.match(block, offset))
            and _PRINTABLE.match(block, offset)
            and not _RECORD.match(block, offset)
        )
        if in_control and offset == leading:
            leading += _RECORD_UNIT
        elif in_control:
            later += _RECORD_UNIT
    return leading, later


def read_plain(path: Path, reading: RecordSettings, feedback: Feedback) -> Trace | None:
    """Read a text file of one number per line, or return None if it is something else."""
    with open_text(path) as file:
        opening = list(islice(iter(lambda: file.readline(_LONGEST_LINE), ""), _OPENING_LINES))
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
            if (value := _parse_sample(line)) is not None:
                values.append(value)
            elif is_missing(line.strip()) and (line.strip() or not spaced):
                values.append(np.nan)
            elif line.strip() and not line.startswith("#"):
                raise InputError(
                    f'"{path.name}", line {number:,}: "{one_line(line[:40])}" is not a number.'
                )
    start = _find_time(heading)
    start = given_start(reading) if start is None else start
    return Trace(channel_of_file(path), rate, start, np.frombuffer(values))


def given_start(reading: RecordSettings) -> int:
    """Return the setting `text_start` in ns since 1970, or 0 if it is empty."""
    text = reading.text_start.strip()
    start = _find_time(text if ":" in text else f"{text} 00:00") if text else 0
    if start is None:
        raise SettingError(
            f'The start of text files (text_start) must be like 2009-03-28 03:20:00, not "{text}".'
        )
    return start


def _find_time(text: str) -> int | None:
    """Return the first ISO time in the text, in nanoseconds since 1970 UTC."""
    if not (match := _TIME.search(text)):
        return None
    try:
        (time,) = dates("start", np.array([match[1] + (match[3] or "")], object), utc=True)
    except InputError:
        return None
    seconds = int(time.astype(np.int64))
    return seconds * SECOND + round(float(match[2] or 0) * SECOND) if abs(seconds) < 9e9 else None


def _parse_sample(line: str) -> float | None:
    """Return the number that is alone on the line, in which a comma can only be decimal."""
    with suppress(ValueError):
        return float(line)
    cell = line.strip().strip('";,').strip()
    with suppress(ValueError):
        if is_number(cell) and " " not in cell:  # "1 234" is a counter beside a value
            return Notation("," if "," in cell else ".").read(cell)
    return None


def _first_value(opening: list[str]) -> int | None:
    """Return the index of the first line of numbers, or None if this is no column of numbers."""
    numbers = [place for place, line in enumerate(opening) if _parse_sample(line) is not None]
    if len(numbers) < _MIN_NUMBERS:
        return None
    # "0,495", "1,434"… is a counter beside a value, and not a decimal comma.
    before = [_parse_sample(opening[place].partition(",")[0]) or 0 for place in numbers]
    if "," in opening[numbers[-1]].strip(",\r\n") and all(a < b for a, b in pairwise(before)):
        return None
    return numbers[0]
