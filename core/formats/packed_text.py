"""Columns of text that numpy can work on whole.

A packed column is an array of UTF-8 bytes, padded with zeros to its widest cell. Since one long
cell would widen them all, a column that has any is kept as `str` objects instead.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Integers
from .numbers import is_missing

# A packed cell has fewer bytes than this.
WIDTH = 32
# "Na" may be sodium and "None" a kind of alteration, so few words leave a class empty.
_EMPTY = {"", "-", "--", "–", "—", "NA", "N/A", "n/a", "n.a.", "#N/A", "NULL", "null", "NaN", "nan"}


def is_packed(column: NDArray[Any]) -> bool:
    return column.dtype.kind == "S"


def fitting(text: str) -> bool:
    return len(text.encode(errors="replace")) < WIDTH and "\0" not in text


def packed(texts: Sequence[str]) -> NDArray[Any]:
    """The texts as a column, packed if they all fit."""
    whole = "".join(texts)
    cells = texts if whole.isascii() else [text.encode(errors="replace") for text in texts]
    width = max(map(len, cells), default=0)
    if width >= WIDTH or "\0" in whole:
        return np.fromiter(texts, object, len(texts))
    return np.array(cells, f"S{width or 1}")


def unpacked(column: NDArray[Any]) -> list[str]:
    """The texts of a column of either kind."""
    cells: list[Any] = column.tolist()
    return list(map(bytes.decode, cells)) if is_packed(column) else cells


def joined(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """The parts end to end. Packed text is unpacked if any part is not."""
    if not all(map(is_packed, parts)):
        parts = [np.array(unpacked(part), object) if is_packed(part) else part for part in parts]
    return np.concatenate(parts)


def bytes_of(column: NDArray[Any]) -> NDArray[np.uint8]:
    """(cells, width) of a packed column."""
    return np.ascontiguousarray(column).view(np.uint8).reshape(len(column), column.itemsize)


def distinct_cells(column: NDArray[Any]) -> tuple[list[str], Integers]:
    """A packed column's different texts in order of first use, and each cell's place among them."""
    # Whole numbers sort far sooner than text, so cells are compared eight bytes at a time.
    count = -(-column.itemsize // 8)
    words = column.astype(f"S{8 * count}").view(np.uint64).reshape(-1, count).T
    codes = _ranks(words[0])
    for word in words[1:]:
        codes = _ranks(codes * len(column) + _ranks(word))
    first = np.empty(codes.max(initial=-1) + 1, np.intp)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    order = first.argsort()
    return unpacked(column[first[order]]), order.argsort().take(codes)


def _ranks(keys: NDArray[Any]) -> Integers:
    """As `np.unique` gives its inverse, in half the time where few keys differ."""
    ordered = np.sort(keys)
    return ordered[1:][ordered[1:] != ordered[:-1]].searchsorted(keys, "right")


def cell_texts(column: NDArray[Any]) -> list[str]:
    """Every cell as text, which is empty for None, NaN and pandas' NA."""
    if is_packed(column):
        return unpacked(column)
    cells: list[Any] = column.tolist()
    if column.dtype.kind in "iuf" and not np.ma.is_masked(column) and np.isfinite(column).all():
        return list(map(str, cells))
    if set(map(type, cells)) == {str}:
        return cells
    return [cell if type(cell) is str else _text(cell) for cell in cells]


def _text(cell: object) -> str:
    text = "" if cell is None else str(cell)
    return "" if text in ("nan", "NaT", "<NA>") else text


def distinct_texts(column: NDArray[Any]) -> tuple[list[str], Integers]:
    """The different `cell_texts` in order of first use, and each row's place among them."""
    if is_packed(column):
        return distinct_cells(column)
    if column.dtype.kind in "iuf" and not np.ma.isMaskedArray(column):
        _, first, codes = np.unique(column, return_index=True, return_inverse=True)
        return cell_texts(column[np.sort(first)]), first.argsort().argsort()[codes]
    texts = cell_texts(column)
    places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    return list(places), np.fromiter(map(places.get, texts), np.intp, len(texts))


def is_empty(label: str) -> bool:
    return label in _EMPTY or (label.startswith("#") and is_missing(label))
