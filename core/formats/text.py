"""Users' text."""

from pathlib import Path
from typing import TextIO

_OPENING_BYTES = 2**18
# UTF-32 and UTF-16 need their byte-order marks. Latin-1 decodes any bytes.
_ENCODINGS = ["utf_32", "utf_16", "utf_8", "cp1252", "latin_1"]


def text_encoding(path: Path, size: int = -1) -> str:
    """The first of `_ENCODINGS` that can decode the file, or its first `size` bytes."""
    from charset_normalizer import from_bytes

    with path.open("rb") as file:
        # With no chunks to score, the library goes by validity alone. Its scores are made for
        # prose, and mislead in a table of numbers with a few accents.
        match = from_bytes(
            file.read(size),
            steps=1,
            chunk_size=0,
            cp_isolation=_ENCODINGS,
            preemptive_behaviour=False,
        )[0]
    return match.encoding.replace("utf_8", "utf_8_sig")  # a byte-order mark is not text


def read_text(path: Path) -> str:
    return path.read_bytes().decode(text_encoding(path))


def open_text(path: Path, whole: bool = False) -> TextIO:
    """Open a file in the encoding of its opening, which suits a heading followed by numbers, or
    in that of the `whole` file, for words that may come anywhere."""
    encoding = text_encoding(path, -1 if whole else _OPENING_BYTES)
    return path.open(encoding=encoding, errors="replace")
