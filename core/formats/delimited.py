"""Large tables of delimited text, as software exports them and spreadsheets save them."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..feedback import Feedback
from ..names import one_line
from .delimited_layout import COMMENTS, TextLayout, find_layout, is_comment, rejoined, split
from .numbers import is_number
from .text import open_text

Columns = dict[int, NDArray[Any]]

TOTALS = ("total", "totals", "sum")
_OPENING_CHARACTERS = 2**17
_CHUNK_CHARACTERS = 2**20
_SURVEY_LINE = re.compile(r"\s*(line|tie|trend|test|base|random)\s+\S+\s*", re.I)


@dataclass(frozen=True)
class NumericTable:
    """The columns that hold numbers, by position, with NaN where missing."""

    layout: TextLayout
    numbers: Mapping[int, NDArray[np.float64]]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError, csv.Error) as error:
        raise InputError(f'"{path.name}" cannot be read as a table: {error}') from error


def read_layout(path: Path, known: Callable[[str], bool] = lambda heading: False) -> TextLayout:
    """`known` recognises the headings that such a table usually has."""
    with reading(path), open_text(path, whole=True) as file:
        return find_layout(path.name, read_opening(file), known)


def read_opening(file: TextIO) -> list[str]:
    """Enough whole lines to judge the layout from."""
    lines = file.read(_OPENING_CHARACTERS).split("\n")
    return lines[:-1] if file.read(1) else lines


def read_table(path: Path, layout: TextLayout, feedback: Feedback) -> NumericTable:
    parts = list(read_chunks(path, layout, feedback, layout.numeric, ()))
    if not parts:
        raise InputError(f'"{path.name}" has no rows.')
    return NumericTable(
        layout, {i: np.concatenate([p.pop(i) for p in parts]) for i in layout.numeric}
    )


def read_chunks(
    path: Path,
    layout: TextLayout,
    feedback: Feedback,
    numbers: Collection[int],
    texts: Collection[int],
) -> Iterator[Columns]:
    """Runs of rows. Which lines count as rows does not depend on the columns asked for."""
    skipped: list[int] = []
    with reading(path), open_text(path, whole=True) as file:
        size, first = path.stat().st_size, 1 + sum(1 for _ in islice(file, layout.start))
        while lines := file.readlines(_CHUNK_CHARACTERS):
            try:
                yield _regular(lines, layout, numbers, texts)
            except ValueError:
                rows = _rows(path.name, lines, first, layout, skipped)
                if rows:
                    yield _irregular(path.name, rows, layout, numbers, texts)
            first += len(lines)
            feedback.advance(min(file.buffer.tell() / size, 1))
    note_skipped(path.name, skipped, feedback)


def note_skipped(name: str, skipped: Sequence[int], feedback: Feedback) -> None:
    if skipped:
        feedback.note(
            f'Lines of "{name}" that hold no data are left out: {len(skipped):,}, starting '
            f"with line {skipped[0]:,}."
        )


def wrong_width(name: str, line: int, cells: int, width: int) -> InputError:
    return InputError(
        f'Line {line:,} of "{name}" has {cells} cells, where the table has {width} columns. Check '
        "that the file is complete, and that any value that holds the separator is in quotes."
    )


def _regular(
    lines: list[str], layout: TextLayout, numbers: Collection[int], texts: Collection[int]
) -> Columns:
    """At numpy's speed, or `ValueError` unless every line is a plain row."""
    text, delimiter = "".join(lines), layout.delimiter
    if text.isspace() or any(m in text and any(map(is_comment, lines)) for m in COMMENTS):
        raise ValueError
    if layout.notation.mark == "," and numbers:
        if texts or delimiter == "," or "." in text:
            raise ValueError
        lines = text.replace(",", ".").split("\n")
    width = len(layout.names)
    spare = range(width, max(width, len(split(lines[0], delimiter))))
    kinds = ["f8" if i in numbers else "O" if i in texts else "U1" for i in range(spare.stop)]
    table = np.loadtxt(
        lines,
        [(str(i), kind) for i, kind in enumerate(kinds)],
        comments=None,
        delimiter=None if delimiter == " " else delimiter,
        quotechar='"',
        ndmin=1,
    )
    if any((table[str(i)] != "").any() for i in spare):
        raise ValueError
    if '"' in text and len(table) != sum(1 for line in lines if line.strip()):
        raise ValueError  # an unclosed quote has swallowed rows
    columns = {i: table[str(i)].copy() for i in numbers}
    columns |= {i: np.array(list(map(str.strip, table[str(i)])), object) for i in texts}
    # Where nothing was parsed, a repeated header or an empty row would pass for data.
    if not numbers and not any(all(map(is_number, set(columns[i]))) for i in texts):
        raise ValueError
    return columns


def _rows(
    name: str, lines: list[str], first: int, layout: TextLayout, skipped: list[int]
) -> dict[int, list[str]]:
    """Cells by line number. Lines of words or totals go to `skipped`."""
    rows, width = {}, len(layout.names)
    for number, line in enumerate(rejoined(lines), first):
        cells = split(line, layout.delimiter)
        if not any(cells) or is_comment(line) or _SURVEY_LINE.fullmatch(line):
            continue
        if cells[0].lower() in TOTALS or not any(map(is_number, cells)):
            skipped.append(number)
        elif len(cells) < width or any(cells[width:]):
            raise wrong_width(name, number, len(cells), width)
        else:
            rows[number] = cells
    return rows


def _irregular(
    name: str,
    rows: Mapping[int, Sequence[str]],
    layout: TextLayout,
    numbers: Collection[int],
    texts: Collection[int],
) -> Columns:
    columns: Columns = {i: np.array([row[i] for row in rows.values()], object) for i in texts}
    notation = layout.notation
    for i in numbers:
        cells, values = [row[i] for row in rows.values()], {}
        if notation.mark == ".":
            with suppress(ValueError):
                columns[i] = np.array(cells, float)
                continue
        for cell in dict.fromkeys(cells):
            try:
                values[cell] = notation.read(cell)
            except ValueError as error:
                raise InputError(
                    f'Line {list(rows)[cells.index(cell)]:,} of "{name}", column '
                    f'{layout.label(i)}: "{one_line(cell[:40])}" {error}.'
                ) from None
        columns[i] = np.array([values[cell] for cell in cells])
    return columns
