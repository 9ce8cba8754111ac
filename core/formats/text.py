"""Users' text."""

import re
from pathlib import Path
from typing import TextIO

_OPENING_BYTES = 2**18
# UTF-32 and UTF-16 need their byte-order marks. Latin-1 decodes any bytes.
_ENCODINGS = ["utf_32", "utf_16", "utf_8", "cp1252", "latin_1"]
# Persian and Indic words are spelled with joiners, and emoji with joiners and tags.
_JOINER = "[\u200c\u200d\U000e0020-\U000e007f]"
_SPELLING = re.compile(rf"(?<=[^\x00-\x7f]){_JOINER}")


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


def one_line(text: str) -> str:
    """The text with single spaces, and without the characters that XML cannot hold or that
    cannot be seen. A joiner stays, unless it has strayed into ASCII."""
    if not text.isprintable():
        text = "".join(
            c if c.isprintable() or _SPELLING.match(text, at) else " " for at, c in enumerate(text)
        )
    return " ".join(text.split())


def unjoined(text: str) -> str:
    """With spaces for joiners, as many type them, so that names can be compared."""
    return text if text.isascii() else re.sub(_JOINER, " ", text)
