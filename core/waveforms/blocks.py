"""The bytes of a waveform file, a block at a time, whether or not it is packed with gzip."""

from __future__ import annotations

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path

from ..errors import InputError

BLOCK = 2**22
# gzip can reach a block only by unpacking all that comes before it.
MOST_UNPACKED = 100 * 10**6
# Every miniSEED record is a multiple of this long, and starts with a number, a letter and codes.
_STEP = 128
_RECORD = re.compile(rb"[0-9 \0]{6}[DRQM][ \0][ -\xff\0]{12}")
# The control headers of full SEED, and the blank records that pad a file, start with a number and
# a letter or a space. They hold only text.
_CONTROL = re.compile(rb"[0-9]{6}[VAST ][ *]")
_TEXT = re.compile(rb"[ -\xff\0\t\n\r]{%d}" % _STEP)


@contextmanager
def opened(path: Path) -> Iterator[BufferedIOBase]:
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


def blocks(path: Path, in_records: bool) -> Iterator[tuple[int, bytes]]:
    """Each block's offset and bytes. A block is whole miniSEED records, or else the whole file."""
    with opened(path) as file:
        offset, head = 0, b""
        while block := bytearray(head + file.read(BLOCK)):
            while True:
                if isinstance(file, gzip.GzipFile) and file.tell() > MOST_UNPACKED:
                    raise InputError(
                        f'"{path.name}" unpacks to over {MOST_UNPACKED // 10**6} MB. Unpack it '
                        "first."
                    )
                head = file.read(_STEP if in_records else BLOCK)
                if not head or (in_records and _RECORD.match(head)):
                    break
                block += head
            yield offset, bytes(block)
            offset += len(block)


def control_bytes(block: bytes) -> tuple[int, int]:
    """How many bytes of control headers and blank records open a block, and how many lie later."""
    leading = later = 0
    in_control = False
    for offset in range(0, len(block), _STEP):
        in_control = bool(
            (in_control or _CONTROL.match(block, offset))
            and _TEXT.match(block, offset)
            and not _RECORD.match(block, offset)
        )
        if in_control and offset == leading:
            leading += _STEP
        elif in_control:
            later += _STEP
    return leading, later
