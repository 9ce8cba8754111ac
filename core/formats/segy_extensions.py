"""The parts of SEG-Y that segyio cannot step over, and a copy of a file without them.

They are an open-ended run of text headers and, from revision 2, further headers on each trace, a
stated offset of the first trace, and trailers.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

TEXT_BYTES, HEADER_BYTES, TRACE_HEADER_BYTES = 3200, 3600, 240
# By the codes of the sample formats that segyio decodes
SAMPLE_BYTES = {1: 4, 2: 4, 3: 2, 5: 4, 6: 8, 8: 1, 9: 8, 10: 4, 11: 2, 12: 8, 16: 1}
_MOST_TEXT_HEADERS = 2**15


@dataclass(frozen=True)
class TraceLayout:
    """`count` traces from the offset `start`. Each has a standard header, `extension_bytes` of
    further headers, and `data_bytes` of samples."""

    start: int
    count: int
    extension_bytes: int
    data_bytes: int


def extended_layout(path: Path, head: bytes, order: Literal["big", "little"]) -> TraceLayout | None:
    """None if the file has no such parts, or if its size belies them."""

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
    """Copy the standard headers and the samples."""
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
