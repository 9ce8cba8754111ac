"""Numbers as tables spell them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Mask

# Words for a missing value, in any case
MISSING_WORDS = {"", "*", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "nd", "nan", "-nan"}
MISSING_WORDS |= {"null", "none", "nodata", "inf", "-inf", "+inf"}
MISSING_WORDS |= {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?"}
# What laboratories write, here without its dots, slashes and spaces: "n.s.", "I/S", "not analysed"
_NOT_MEASURED = re.compile(
    r"n[adsrm]|ins|is|nss|lnr|missing|nodata|not(analy[sz]ed|sampled|measured|determined)"
)
# "Na" may be sodium and "None" a kind of alteration, so fewer words leave a class empty.
_NO_CLASS = {"", "-", "--", "–", "—", "NA", "N/A", "n/a", "n.a.", "NULL", "null", "NaN", "nan"}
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
    """Whether the cell is a word for a missing value, or Fortran's row of stars."""
    word = cell.lower()
    if word in MISSING_WORDS or not word.strip("*"):
        return True
    return not word[-1].isdigit() and bool(_NOT_MEASURED.fullmatch(re.sub(r"[\s./]", "", word)))


def is_missing_class(label: str) -> bool:
    """Whether a cell in a column of names is empty, by a narrower rule than for numbers."""
    return label in _NO_CLASS or (label.startswith("#") and is_missing(label))


def is_number(cell: str) -> bool:
    """Whether the cell is a number in any notation."""
    return bool(
        _PLAIN.fullmatch(cell) or _GROUPED["."].fullmatch(cell) or _GROUPED[","].fullmatch(cell)
    )


def is_ambiguous(cell: str) -> bool:
    """Whether the cell's one mark could start decimals or group thousands."""
    return bool(_EITHER.fullmatch(cell))


def shown_marks(cells: Iterable[str]) -> set[str]:
    """Return the decimal marks of the cells that have only one reading: 2,61 but not 1,295."""
    marked = (cell for cell in cells if "." in cell or "," in cell)
    return {Notation.of([c]).mark for c in marked if not is_ambiguous(c) and is_number(c)}


@dataclass(frozen=True)
class Notation:
    """The decimal mark, and whether the other mark is known to group thousands."""

    mark: str = "."
    grouped: bool = False

    @classmethod
    def of(cls, cells: Iterable[str]) -> Notation:
        """Return the notation of the cells that can be read in only one way."""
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
        """The mark that is not the decimal one."""
        return "," if self.mark == "." else "."

    def read_plain(self, cells: Sequence[str]) -> tuple[Floats, Mask]:
        """Read many cells quickly. Return their values, and a mask of those that are left as NaN
        because they are not plainly numbers."""
        mark, other, is_grouped = self.mark, self.other, _GROUPED[self.mark].fullmatch

        joined = "\0".join(cells)
        if other not in joined and "_" not in joined:  # Python would read 1_2 as 12
            with suppress(ValueError):  # unless every cell is plain
                pointed = joined.replace(",", ".").split("\0")
                values = np.array(pointed, np.float64).reshape(len(cells))
                return values, np.isnan(values)

        def read_one(cell: str) -> float:
            if other in cell:
                if not (is_grouped(cell) and (self.grouped or mark in cell)):
                    return math.nan
                cell = cell.replace(other, "")
            try:
                return math.nan if "_" in cell else float(cell.replace(",", "."))
            except ValueError:
                return math.nan

        values = np.fromiter(map(read_one, cells), float, len(cells))
        return values, np.isnan(values)

    def read(self, cell: str) -> float:
        """Return the cell's value, or NaN if it is missing. The message of a `ValueError` ends a
        sentence that starts with the cell."""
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
