"""SEG-Y files, through segyio: their headers as arrays, and their traces from any thread.

segyio cannot step over an open-ended run of text headers or, from revision 2, further headers on
each trace, a stated offset of the first trace, and trailers. A file that has any is read from a
temporary copy without them.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np

from .. import errors
from ..arrays import Floats, Integers
from ..errors import InputError

_IBM, _IEEE = 1, 5
_FLOAT_NAMES = {_IBM: "IBM", _IEEE: "IEEE"}
# IBM and IEEE floats are told apart on this many traces, if they hold this many distinct values.
_SAMPLED_TRACES, _FEWEST_VALUES = 32, 200
# Fields of the trace header, by their first byte
_KIND, _OFFSET, _SCALAR, _UNITS, _DELAY, _INTERVAL, _TIME_SCALAR = 29, 37, 71, 89, 109, 117, 215
_CDP, _INLINE, _CROSSLINE = 21, 189, 193
_CDP_X, _SOURCE_X, _GROUP_X = 181, 73, 81
_DEAD_KINDS = (2, 3)
_ARC_SECONDS, _DEGREES, _SEXAGESIMAL = 2, 3, 4
# "Depth" alone is in most marine headers, for the source and the streamer.
_DEPTH = re.compile(
    r"PSDM|DEPTH[ -](MIGRAT|CONVER|DOMAIN|SECTION|STACK)|(DOMAIN|Z.AXIS)\W{1,9}DEPTH", re.I
)
_BACK_TO_TIME = re.compile(r"(TO|IN) TIME|TIME[ -](DOMAIN|CONVER)|DOMAIN\W{1,9}TIME|\bTWT", re.I)

TEXT_BYTES, HEADER_BYTES, TRACE_HEADER_BYTES = 3200, 3600, 240
# By the codes of the sample formats that segyio decodes
SAMPLE_BYTES = {1: 4, 2: 4, 3: 2, 5: 4, 6: 8, 8: 1, 9: 8, 10: 4, 11: 2, 12: 8, 16: 1}
_MOST_TEXT_HEADERS = 2**15


def is_segy(source: str) -> bool:
    """Return whether a source has the ending of a SEG-Y file."""
    return Path(source).suffix.lower() in (".sgy", ".segy", ".seg")


class Segy:
    """An open SEG-Y file.

    `interval` is as stored: microseconds, or millimetres, or 0 if unknown. `true_floats` is "IBM"
    or "IEEE" if the header names the other, and else empty.
    """

    def __init__(self, path: Path) -> None:
        segyio = errors.import_extra("segyio")
        self.name, self._path = path.stem, path
        self._lock = threading.Lock()
        with self._as_input_error(), path.open("rb") as file:
            head = file.read(HEADER_BYTES)
        order = self._byte_order(head)
        with self._as_input_error(), ExitStack() as cleanup:
            if layout := extended_layout(path, head, order):
                self._path = Path(cleanup.enter_context(TemporaryDirectory()), "plain.sgy")
                write_plain(path, head, layout, self._path)
            self._file: Any = cleanup.enter_context(
                segyio.open(str(self._path), ignore_geometry=True, endian=order)
            )
            self._cleanup = cleanup.pop_all()
        text = " ".join(head[:TEXT_BYTES].decode(code) for code in ("latin-1", "cp037"))
        self.says_depth = bool(_DEPTH.search(text)) and not _BACK_TO_TIME.search(text)
        self.count, self.samples = int(self._file.tracecount), len(self._file.samples)
        binary = self._file.bin
        self.in_feet = binary[segyio.BinField.MeasurementSystem] == 2
        # Before revision 1, the bytes of the time scalar were free for any use.
        self._revised = any(head[3500:3502])
        # segyio reads these unsigned fields as signed.
        stated = binary[segyio.BinField.Interval] or self._file.header[0][_INTERVAL]
        self.interval = int(stated) & 0xFFFF
        self._word = np.dtype(">u4" if order == "big" else "<u4")
        self._format = labelled = int.from_bytes(head[3224:3226], order)
        if labelled in _FLOAT_NAMES:
            spread = np.unique(np.linspace(0, self.count - 1, _SAMPLED_TRACES).astype(int))
            self._format = _float_format(self._words(spread)) or labelled
        self.true_floats = _FLOAT_NAMES[self._format] if self._format != labelled else ""

    def read(self, traces: Integers) -> Floats:
        """Return (samples, traces) of amplitudes."""
        if self.true_floats:
            stored = self._words(traces).view(np.float32)
            return np.asarray(errors.import_extra("segyio").tools.native(stored, self._format)).T
        values = np.empty((len(traces), self.samples), np.float32)
        with self._lock, self._as_input_error(), np.errstate(over="ignore"):
            for row, trace in enumerate(traces.tolist()):
                values[row] = self._file.trace.raw[trace]
        return values.T

    def dead(self) -> Integers:
        """Return the indices of the traces that are marked as dead or as dummies."""
        return np.flatnonzero(np.isin(self._field(_KIND), _DEAD_KINDS))

    def delays(self) -> Floats:
        """Return the time in ms, or the depth, of each trace's first sample."""
        delays = self._field(_DELAY).astype(float)
        return delays * _scalar_factors(self._field(_TIME_SCALAR)) if self._revised else delays

    def coordinates(self) -> tuple[Floats, Floats, bool] | None:
        """Return the traces' coordinates, their rounding steps, and whether they are in degrees.

        Coordinates are (2, traces), with NaN where a trace has none. Returns None unless they
        change along the line.
        """
        for byte in (_CDP_X, _SOURCE_X, _GROUP_X):
            stored = np.array([self._field(byte), self._field(byte + 4)], float)
            known = stored.any(axis=0)
            if known.any() and np.ptp(stored[:, known], axis=1).any():
                break
        else:
            return None
        step, unit = (
            _scalar_factors(self._field(_SCALAR)),
            int(np.median(self._field(_UNITS)[known])),
        )
        points = np.where(known, stored * step, np.nan)
        if unit == _SEXAGESIMAL:
            degrees, rest = np.divmod(np.abs(points), 10_000)
            points = np.sign(points) * (3600 * degrees + 60 * (rest // 100) + rest % 100)
        if unit in (_ARC_SECONDS, _SEXAGESIMAL):
            points, step = points / 3600, step / 3600
        # Projected coordinates are often marked as angles by mistake.
        angular = unit in (_ARC_SECONDS, _DEGREES, _SEXAGESIMAL)
        if angular and (np.nanmax(np.abs(points), axis=1) > (360, 90)).any():
            step, angular = _scalar_factors(self._field(_SCALAR)), False
            points = np.where(known, stored * step, np.nan)
        return points, step, angular

    def refuse_unless_line(self) -> None:
        """Raise `InputError` if the file holds gathers or a 3D volume."""
        offsets, midpoints = self._field(_OFFSET), self._field(_CDP)
        # Gathers repeat their offsets, or their midpoints, many times over.
        if len(np.unique(offsets)) > 2 and 1 < len(np.unique(midpoints)) <= self.count / 2:
            raise InputError(
                f'"{self.name}" holds gathers, with several offsets at each midpoint. Stack it '
                "first."
            )
        bins = np.unique([self._field(_INLINE), self._field(_CROSSLINE)], axis=1)
        inlines, crosslines = (len(np.unique(numbers)) for numbers in bins)
        # A line, however it crosses a survey, enters one new inline or crossline at each bin.
        if bins.shape[1] > 1.5 * (inlines + crosslines):
            raise InputError(
                f'"{self.name}" is a 3D volume of {inlines:,} inlines and {crosslines:,} '
                "crosslines. Export one line from it as SEG-Y."
            )

    def close(self) -> None:
        """Close the file, and remove any temporary copy."""
        self._cleanup.close()

    def _field(self, byte: int) -> Integers:
        with self._lock, self._as_input_error():
            return np.asarray(self._file.attributes(byte)[:])

    def _words(self, traces: Integers) -> Integers:
        """(traces, samples) of undecoded floats, big-endian. segyio gives only decoded ones."""
        first = HEADER_BYTES + TEXT_BYTES * self._file.ext_headers + TRACE_HEADER_BYTES
        size = self._word.itemsize * self.samples
        words = np.empty((len(traces), self.samples), ">u4")
        with self._as_input_error(), self._path.open("rb") as file:
            for row, trace in enumerate(traces.tolist()):
                file.seek(first + trace * (TRACE_HEADER_BYTES + size))
                words[row] = np.frombuffer(file.read(size), self._word)
        return words

    def _byte_order(self, head: bytes) -> Literal["big", "little"]:
        """The format's code is small, so it makes sense in only one order."""
        orders: tuple[Literal["big", "little"], ...] = ("big", "little")
        for order in orders:
            if len(head) == HEADER_BYTES and int.from_bytes(head[3224:3226], order) in SAMPLE_BYTES:
                return order
        raise InputError(
            f'"{self.name}" is not SEG-Y, or its header names no usable sample format. Export it '
            "again with IBM or IEEE floats."
        )

    @contextmanager
    def _as_input_error(self) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, IndexError, ValueError, OSError) as error:
            reason = getattr(error, "strerror", None) or (
                "it is cut short, or its traces are not all of the length that its header gives. "
                "Copy or export it again"
            )
            raise InputError(f'"{self.name}" cannot be read: {reason}.') from error


def _float_format(words: Integers) -> int | None:
    """IBM or IEEE, if the bits tell. An IBM float is normalised: the first hexadecimal digit of its
    fraction is never 0. Of IEEE floats that swing through zero, about one in twelve has 0 there."""
    words = np.unique(words[(words & 0xFFFFFF) > 0])
    exponents, signs = np.unique(words >> 24 & 0x7F), np.unique(words >> 31)
    # Some writers store whole numbers as IBM floats with one exponent, not normalised.
    if len(words) < _FEWEST_VALUES or len(exponents) < 2:
        return None
    share = np.mean((words & 0xF00000) == 0)
    if share == 0 and len(signs) == 2:
        return _IBM
    return _IEEE if 0.02 < share < 0.25 else None


def _scalar_factors(scalars: Integers) -> Floats:
    """A negative scalar divides, a positive one multiplies, and 0 is 1."""
    size = np.maximum(np.abs(scalars.astype(float)), 1)
    return np.where(scalars < 0, 1 / size, size)


@dataclass(frozen=True)
class TraceLayout:
    """Where a file's traces lie.

    `count` traces from the offset `start`. Each has a standard header, `extension_bytes` of further
    headers, and `data_bytes` of samples.
    """

    start: int
    count: int
    extension_bytes: int
    data_bytes: int


def extended_layout(path: Path, head: bytes, order: Literal["big", "little"]) -> TraceLayout | None:
    """Return the layout of a file with parts that segyio cannot step over, or else None.

    Parts that the header states, but the file's size rules out, are ignored.
    """

    def field(byte: int, size: int, signed: bool = True) -> int:
        return int.from_bytes(head[byte - 1 : byte - 1 + size], order, signed=signed)

    def revision_2_field(byte: int, size: int) -> int:
        """These bytes were free for any use before."""
        return field(byte, size) if 2 in head[3500:3502] else 0

    samples = revision_2_field(3269, 4) or field(3221, 2, signed=False)
    data_bytes = samples * SAMPLE_BYTES[field(3225, 2)]
    texts, trailers = field(3505, 2), revision_2_field(3529, 4)
    usual_start = HEADER_BYTES + TEXT_BYTES * texts
    start = revision_2_field(3521, 8) or (_end_of_text(path) if texts == -1 else usual_start)
    room = path.stat().st_size - start - TEXT_BYTES * max(trailers, 0)
    if start < HEADER_BYTES or room <= 0 or data_bytes <= 0:
        return None
    # Revision 2.1 counts the further headers in two bytes, and writers of 2.0 in two or four.
    widths = (2,) if 1 in head[3500:3502] else (2, 4)
    stated = [revision_2_field(3507, width) for width in widths]
    for extensions in sorted(stated, key=lambda number: number == 0):
        if extensions < 0:
            continue
        size = TRACE_HEADER_BYTES * (1 + extensions) + data_bytes
        # Where the number of trailers is not stated, the number of traces must be.
        count = revision_2_field(3513, 8) if trailers < 0 else room // size
        rest = room - count * size
        fits = rest >= 0 and rest % TEXT_BYTES == 0 if trailers < 0 else rest == 0
        if count > 0 and fits and (extensions or trailers or start != usual_start):
            return TraceLayout(start, count, TRACE_HEADER_BYTES * extensions, data_bytes)
    return None


def write_plain(path: Path, head: bytes, layout: TraceLayout, copy: Path) -> None:
    """Write a copy of a file with only its standard headers and its samples."""
    with path.open("rb") as source, copy.open("wb") as target:
        # The fields from byte 3505 on describe what is left out.
        target.write(head[:3504].ljust(HEADER_BYTES, b"\0"))
        source.seek(layout.start)
        for _ in range(layout.count):
            target.write(source.read(TRACE_HEADER_BYTES))
            source.seek(layout.extension_bytes, 1)
            target.write(source.read(layout.data_bytes))


def _end_of_text(path: Path) -> int:
    """The offset after the text header that has the closing stanza, or 0 if none has."""
    with path.open("rb") as file:
        file.seek(HEADER_BYTES)
        for _ in range(_MOST_TEXT_HEADERS):
            header = file.read(TEXT_BYTES)
            if any("ENDTEXT))" in header.decode(code).upper() for code in ("latin-1", "cp037")):
                return file.tell()
    return 0
