"""Decoding users' text files."""

import re
from pathlib import Path
from typing import TextIO

_OPENING_BYTES = 2**18
# UTF-32 and UTF-16 need their byte-order marks. Latin-1 decodes any bytes.
_ENCODINGS = ["utf_32", "utf_16", "utf_8", "cp1252", "latin_1"]


def text_encoding(path: Path) -> str:
    """Return the first of `_ENCODINGS` that can decode the whole file."""
    return bytes_encoding(path.read_bytes())


def read_text(path: Path) -> str:
    """Return a whole file as text."""
    data = path.read_bytes()
    return data.decode(bytes_encoding(data))


def open_text(path: Path) -> TextIO:
    """Open a file in the encoding of its opening, which suits a heading followed by numbers."""
    with path.open("rb") as file:
        opening = file.read(_OPENING_BYTES)
        # Half a character is not UTF-8, so take the rest of the last one. UTF-16 and UTF-32, which
        # start with a byte-order mark, must keep their even length.
        if not opening.startswith((b"\xff\xfe", b"\xfe\xff", b"\0\0")):
            opening += re.split(rb"[^\x80-\xbf]", file.read(3))[0]
    return path.open(encoding=bytes_encoding(opening), errors="replace")


def bytes_encoding(data: bytes) -> str:
    """Return the first of `_ENCODINGS` that can decode the bytes."""
    from charset_normalizer import from_bytes

    # With no chunks to score, the library goes by validity alone. Its scores are made for prose,
    # and mislead in a table of numbers with a few accents.
    match = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )[0]
    return match.encoding.replace("utf_8", "utf_8_sig")  # a byte-order mark is not text
