"""Long runs of numbers as text, read and written a chunk at a time.

numpy's own text readers convert one number at a time under the interpreter's lock, and know no
Fortran. Here a chunk's characters are handled as arrays, so several files can be read at once.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import DTypeLike, NDArray

from ..arrays import Floats, Integers, Mask
from ..errors import InputError
from ..feedback import Feedback
from ..names import one_line
from .text import open_text

_CHUNK = 2**19
_WIDEST = 32
_LARGEST = float(np.finfo(np.float32).max)
_POWERS = 10.0 ** np.arange(-200, 201)
_COMMENT = re.compile(r"[!#].*")
# Fortran drops the letter from an exponent of three digits.
_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+))(?:[de]([-+]?\d+)|([-+]\d{3}))?", re.I | re.A)
_NO_DATA = re.compile(r"[-+]?(nan|inf|infinity)", re.I)


def bare(text: str) -> str:
    """The text without comments, and with plain spaces and minus signs."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("\ufeff", " ")
    return _COMMENT.sub("", text) if "!" in text or "#" in text else text


def parse_number(word: str) -> float | None:
    """One number in any spelling that Fortran or C writes, or None."""
    if len(word) < 500 and (match := _NUMBER.fullmatch(word)) and ("." in word or not match[3]):
        return float(f"{match[1]}e{match[2] or match[3] or 0}")
    return np.nan if _NO_DATA.fullmatch(word) else None


def not_a_number(path: Path, line: int, word: str) -> InputError:
    advice = "Correct that line, or export the file again."
    if "," in word:
        advice = "Save the file with decimal points, and with no commas."
    return InputError(
        f'Line {line:,} of "{path.name}" has "{one_line(word[:40])}" where a number should be. '
        + advice
    )


@contextmanager
def open_numbers(path: Path) -> Iterator[TextIO]:
    try:
        with open_text(path) as file:
            yield file
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or "it is not text"
        raise InputError(f'"{path.name}" cannot be read: {reason}.') from error


class NumberStream:
    """The numbers in the rest of an open file, whose next line is `line`.

    What is infinite, or too large for float32, is NaN.
    """

    def __init__(self, file: TextIO, path: Path, feedback: Feedback, line: int = 1) -> None:
        self._size = path.stat().st_size
        self._chunks = self._read(file, path, feedback, line)
        self._held: Floats = np.empty(0)

    def take(self, count: int, dtype: DTypeLike = np.float32) -> Floats:
        """The next `count` numbers, or as many as there are."""
        values = np.empty(min(count, self._size // 2 + 1), dtype)
        filled = 0
        while True:
            part, self._held = np.split(self._held, [len(values) - filled])
            values[filled : filled + len(part)] = part
            filled += len(part)
            if filled == len(values) or (chunk := next(self._chunks, None)) is None:
                return values[:filled]
            self._held = chunk

    def count_rest(self) -> int:
        return len(self._held) + sum(map(len, self._chunks))

    def _read(self, file: TextIO, path: Path, feedback: Feedback, line: int) -> Iterator[Floats]:
        # Once it has freed a block this large, glibc keeps each chunk's scratch memory for the
        # next, instead of asking the system for it again. That halves the time.
        np.empty(48 * _CHUNK, np.uint8)
        rest = ending = ""
        while (fresh := file.read(_CHUNK)) or rest:
            feedback.advance(file.buffer.tell() / self._size)
            text, rest = _whole_words(rest + fresh) if fresh else (rest, "")
            if len(rest) > _CHUNK:
                raise not_a_number(path, line, rest)
            text = bare(text)
            ending = (ending + text[-2000:])[-2000:]
            codes = np.frombuffer(f" {text}{' ' * _WIDEST}".encode(errors="replace"), np.uint8)
            yield _parse(codes, path, line)
            line += int(np.count_nonzero(codes == ord("\n")))
        if _cut_short(ending):
            raise InputError(
                f'"{path.name}" stops in the middle of a number, on line {line:,}. Copy or export '
                "it again. If that number is whole, add a line break after it."
            )


def _whole_words(text: str) -> tuple[str, str]:
    """Split where neither a number nor a comment is cut."""
    end = text.rfind("\n") + 1
    if not end and not _COMMENT.search(text):
        end = max(text.rfind(" "), text.rfind("\t")) + 1
    return text[:end], text[end:]


def _cut_short(ending: str) -> bool:
    """Whether the last number is only the start of the fixed format that those before it have."""
    words = ending.lower().split()[1:]
    if len(words) < 8 or ending[-1].isspace() or _NO_DATA.fullmatch(words[-1]):
        return False
    *before, last = (re.sub(r"[-+\d]", "0", word.partition(".")[2]) for word in words)
    fixed = not before[0].isdigit() or any(word.endswith("0") for word in words[:-1])
    return fixed and len(set(before)) == 1 and len(before[0]) > max(len(last), 1)


def _parse(codes: NDArray[np.uint8], path: Path, line: int) -> Floats:
    """The numbers in text that starts on `line`, with a space before it and `_WIDEST` after."""
    filled = codes > ord(" ")
    bounds = np.flatnonzero(filled[1:] != filled[:-1]) + 1
    if not len(bounds):
        return np.empty(0)
    starts, ends = bounds[::2], bounds[1::2]
    lengths = np.minimum(ends - starts, _WIDEST + 1).astype(np.uint8)
    width = min(-(-int(lengths.max()) // 4) * 4, _WIDEST)
    words = sliding_window_view(codes, width).view(f"V{width}")[:, 0][starts]
    values, plain = _convert(words.view(np.uint8).reshape(-1, width).T.copy(), lengths)
    for odd in np.flatnonzero(~plain):
        word = codes[starts[odd] : ends[odd]].tobytes().decode(errors="replace")
        if (value := parse_number(word)) is None:
            line += int(np.count_nonzero(codes[: starts[odd]] == ord("\n")))
            raise not_a_number(path, line, word)
        values[odd] = value
    values[np.abs(values) > _LARGEST] = np.nan
    return values


def _convert(characters: NDArray[np.uint8], lengths: Integers) -> tuple[Floats, Mask]:
    """(width, words) of characters → the values, and which words were ordinary enough to trust."""

    def total(rows: NDArray[Any]) -> NDArray[np.uint8]:
        return rows.view(np.uint8).sum(axis=0, dtype=np.uint8)

    place = np.arange(len(characters), dtype=np.uint8)[:, None]
    characters *= (place < lengths).view(np.uint8)
    digits = characters - np.uint8(ord("0"))
    digit, point, minus = digits < 10, characters == ord("."), characters == ord("-")
    sign = minus | (characters == ord("+"))
    letter = (characters | np.uint8(33)) == ord("e")  # d, D, e or E
    points, letters = total(point), total(letter)
    letter_at = total(letter.view(np.uint8) * place) + (letters == 0) * lengths
    point_at = total(point.view(np.uint8) * place)
    leading = digit & (place < letter_at)
    trailing = digit & ~leading
    signs = total(sign[1:] & letter[:-1]) + sign[0]
    plain = (total(digit) + points + letters + signs == lengths) & (total(leading) > 0)
    plain &= (points <= 1) & (letters <= 1) & (point_at <= letter_at)
    plain &= (total(trailing) >= letters) & (total(trailing) <= 2)

    shift = ((letter_at - point_at - 1) * points).astype(np.int16)
    if letters.any():
        falling = total(minus[1:]).astype(np.int16)
        shift += _integers(digits, trailing, np.int16) * (2 * falling - 1)
    values = _integers(digits, leading, np.float64)
    values /= _POWERS.take(shift + 200, mode="clip")
    values *= 1 - 2 * minus[0].view(np.int8)
    # Some programs write NaN in every air cell, which is too many to take singly.
    first, second, third = characters[:3] | np.uint8(32)
    missing = (lengths == 3) & (first == ord("n")) & (second == ord("a")) & (third == ord("n"))
    values[missing] = np.nan
    return values, plain | missing


def _integers(digits: NDArray[np.uint8], chosen: Mask, dtype: DTypeLike) -> NDArray[Any]:
    """Each column's chosen digits as one number. Rows are joined in pairs while they are small."""
    values: NDArray[Any] = digits * chosen.view(np.uint8)
    scales: NDArray[Any] = chosen.view(np.uint8) * np.uint8(9) + np.uint8(1)
    for small in (np.uint8, np.uint16):
        later = scales[1::2].astype(small, copy=False)
        values, scales = values[::2] * later + values[1::2], scales[::2] * later
    result = values[0].astype(dtype)
    for value, scale in zip(values[1:], scales[1:], strict=True):
        result *= scale.astype(dtype)
        result += value.astype(dtype)
    return result


def as_text(values: NDArray[Any], no_data: str, per_line: int = 1) -> bytes:
    """Unsigned classes or float32, in C order, in columns. Nine digits keep a float32 exact."""
    values = values.ravel()
    if values.dtype.kind == "f":
        text = _scientific(values)
        text[~np.isfinite(values)] = list(f"{no_data:>15} ".encode())
    else:
        top = int(values.max())
        table = np.array([f"{each:{len(str(top))}} " for each in range(top + 1)], "S")
        text = table.take(values).view(np.uint8).reshape(len(values), -1)
    text[per_line - 1 :: per_line, -1] = ord("\n")
    return text.tobytes()


def _scientific(values: Floats) -> NDArray[np.uint8]:
    """(values, 16) characters, as in "-1.23456789E+00 "."""
    size = np.abs(np.where(np.isfinite(values), values, 0), dtype=np.float64)
    exponent = np.floor(np.log10(np.where(size > 0, size, 1)) + 3e-10).astype(np.int32)
    mantissa = np.rint(size * _POWERS[208 - exponent]).astype(np.uint32)
    text = np.tile(np.frombuffer(b" 0.00000000E+00 ", np.uint8), (len(values), 1))
    text[values < 0, 0] = text[exponent < 0, 12] = ord("-")
    for left, columns in ((mantissa, (*range(10, 2, -1), 1)), (np.abs(exponent), (14, 13))):
        for column in columns:
            tens = left // 10
            text[:, column] = left - 10 * tens + ord("0")
            left = tens
    return text
