"""Text for streams that lack some characters, such as a pipe or a file on Windows."""

from __future__ import annotations

import codecs
import io
import sys

_PLAIN = {"−": "-", "≥": ">=", "≤": "<=", "≈": "~", "→": "->", "×": "x", "√": "sqrt"}
_PLAIN |= {"μ": "u", "σ": "sigma", "α": "alpha", "Ω": "ohm"}


def tolerate_any_text() -> None:
    """Have standard output and error write a plain form of whatever they cannot encode."""
    codecs.register_error("lithocluster", _plain_form)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="lithocluster")


def _plain_form(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    text = error.object[error.start : error.end].translate(str.maketrans(_PLAIN))
    return text.encode("ascii", "backslashreplace").decode("ascii"), error.end
