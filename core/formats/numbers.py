"""Numbers as tables spell them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

_MISSING = {"", "*", "-", "--", "–", "—", ".", "?", "na", "n/a", "#n/a", "nan", "-nan", "null"}
_MISSING |= {"none", "nd", "n.a.", "nodata", "inf", "-inf", "+inf", "#div/0!", "#value!", "#num!"}
_MISSING |= {"#ref!", "#name?"}
_SPELLING = str.maketrans("dD−", "ee-", " '’\xa0\u202f")
_PLAIN = re.compile(r"[-+−]?(\d+([.,]\d+|\.)?|[.,]\d+)([eEdD][-+]?\d+)?", re.ASCII)
_EITHER = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
# One separator throughout, so that 1 234,567 has decimals.
_GROUPED = {
    mark: re.compile(
        rf"[-+−]?[1-9]\d{{0,2}}([{other} '’\xa0\u202f])\d{{3}}(\1\d{{3}})*([{mark}]\d+)?", re.ASCII
    )
    for mark, other in ((".", ","), (",", "."))
}


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING or not cell.strip("*")


def is_number(cell: str) -> bool:
    """Whether the cell is a number in any notation."""
    return bool(
        _PLAIN.fullmatch(cell) or _GROUPED["."].fullmatch(cell) or _GROUPED[","].fullmatch(cell)
    )


def is_ambiguous(cell: str) -> bool:
    """Whether the cell's one mark could start decimals or group thousands."""
    return bool(_EITHER.fullmatch(cell))


def shown_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks of the cells that can be read in only one way: 2,61 but not 1,295."""
    marked = (cell for cell in cells if "." in cell or "," in cell)
    return {Notation.of([c]).mark for c in marked if not is_ambiguous(c) and is_number(c)}


@dataclass(frozen=True)
class Notation:
    """The decimal mark, and whether the other mark is known to group thousands."""

    mark: str = "."
    grouped: bool = False

    @classmethod
    def of(cls, cells: Iterable[str]) -> Notation:
        """What the cells that can be read in only one way show."""
        marks, grouped = set(), False
        for cell in cells:
            if _PLAIN.fullmatch(cell):
                marks |= set() if _EITHER.fullmatch(cell) else set(cell) & {".", ","}
            elif set(cell) & {".", ","}:
                fits = {mark for mark, pattern in _GROUPED.items() if pattern.fullmatch(cell)}
                marks |= fits
                grouped |= any(set(cell) & {".", ","} - {mark} for mark in fits)
        return cls("," if marks == {","} else ".", grouped)

    @property
    def other(self) -> str:
        return "," if self.mark == "." else "."

    def read(self, cell: str) -> float:
        """NaN for a missing value. The `ValueError` ends a sentence that starts with the cell."""
        cell = cell.strip()
        if is_missing(cell):
            return math.nan
        if self.other in cell and _EITHER.fullmatch(cell) and not self.grouped:
            raise ValueError(
                "could have decimals or thousands. Save the table with decimal points and no "
                "thousands separators"
            )
        if _GROUPED[self.mark].fullmatch(cell):
            cell = cell.replace(self.other, "")
        elif not _PLAIN.fullmatch(cell):
            raise ValueError("is not a number. Correct it, or leave the cell empty")
        elif self.other in cell:
            raise ValueError("has another decimal mark than the rest. Use one throughout")
        return float(cell.translate(_SPELLING).replace(",", "."))
