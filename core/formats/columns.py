"""A table's column as text, whatever its cells hold."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Integers


def cell_texts(column: NDArray[Any]) -> list[str]:
    """Return every cell as text, which is empty for None, NaN and pandas' NA."""
    cells: list[Any] = column.tolist()
    if column.dtype.kind in "iuf" and not np.ma.is_masked(column) and np.isfinite(column).all():
        return list(map(str, cells))
    if set(map(type, cells)) == {str}:
        return cells
    return [cell if type(cell) is str else _cell_text(cell) for cell in cells]


def _cell_text(cell: object) -> str:
    text = "" if cell is None else str(cell)
    return "" if text in ("nan", "NaT", "<NA>") else text


def distinct_texts(column: NDArray[Any]) -> tuple[list[str], Integers]:
    """Return the different `cell_texts` in order of first use, and each row's index among them."""
    if column.dtype.kind in "iuf" and not np.ma.isMaskedArray(column):
        _, first, codes = np.unique(column, return_index=True, return_inverse=True)
        return cell_texts(column[np.sort(first)]), first.argsort().argsort()[codes]
    return factorize(cell_texts(column))


def factorize(texts: list[str]) -> tuple[list[str], Integers]:
    """Do as `pandas.factorize` does, for the raster tools too, which run without pandas."""
    index = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    return list(index), np.fromiter(map(index.get, texts), np.intp, len(texts))
