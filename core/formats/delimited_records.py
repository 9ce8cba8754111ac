"""Delimited tables whose cells are kept as written: words, numbers and dates alike."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..feedback import Feedback
from ..names import one_line
from .delimited import TOTALS, note_skipped, read_opening, reading, wrong_width
from .delimited_layout import DELIMITERS, are_units, with_units
from .numbers import is_missing, is_number
from .packed_text import WIDTH, bytes_of, is_packed, joined, packed, unpacked
from .text import open_text

Row = tuple[int, list[str]]

_ROWS_JUDGED = 200
_ROWS_AT_ONCE = 2**9
_CHARACTERS_AT_ONCE = 2**17
_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods", ".gpkg", ".shp", ".dbf")


def read_cells(path: Path, feedback: Feedback) -> tuple[list[str], list[NDArray[Any]]]:
    """The headings, which may repeat or be empty, and each column, packed if its cells fit."""
    if path.suffix.lower() in _SPREADSHEETS:
        raise InputError(f'"{path.name}" is not text. Save it as CSV, or use it in QGIS.')
    with reading(path), open_text(path, whole=True) as file:
        return _read(path, file, feedback)


def _read(path: Path, file: TextIO, feedback: Feedback) -> tuple[list[str], list[NDArray[Any]]]:
    opening = [f"{line}\n" for line in read_opening(file)]
    file.seek(0)
    delimiter, sample = max(
        ((d, _sample(opening, d)) for d in DELIMITERS), key=lambda pair: _merit(*pair)
    )
    headings, start = _header(path.name, sample)
    width, named = len(headings), max(i + 1 for i, heading in enumerate(headings) if heading)
    header = next(cells for line, cells in sample if line == start[0])
    # Some programs leave out the empty cells that end a row. Otherwise a short row is damage.
    ragged = sum(len(cells) < named for line, cells in sample if line > start[-1] and cells[1:]) > 1
    parts: list[list[NDArray[Any]]] = [[] for _ in headings]
    skipped: list[int] = []

    def judged(rows: Iterable[Row]) -> Iterator[list[str]]:
        for line, cells in rows:
            if _is_aside(cells, header):
                skipped.append(line)
            elif len(cells) == width:
                yield cells
            elif "".join(cells[width:]).strip() or (len(cells) < named and not ragged):
                raise wrong_width(path.name, line, len(cells), width)
            else:
                yield (cells + [""] * width)[:width]

    def runs() -> Iterator[Iterable[NDArray[Any]]]:
        """The columns of a few rows at a time."""
        last = next(cells for line, cells in sample if line == start[-1])
        line = 1 + len(list(islice(file, start[-1] + "".join(last).count("\n"))))
        while lines := file.readlines(_CHARACTERS_AT_ONCE):
            if whole := _whole_rows(lines, delimiter, header):
                yield whole
            else:
                rows = _rows(path.name, lines, delimiter, line, file)
                while chunk := list(islice(rows, _ROWS_AT_ONCE)):
                    yield map(packed, zip(*judged(chunk), strict=True))
            line += len(lines)

    size = path.stat().st_size
    for run in runs():
        for column, part in zip(parts, run, strict=False):
            column.append(part)
        feedback.advance(min(file.buffer.tell() / size, 1))
    if not parts[0]:
        raise InputError(f'"{path.name}" has headings, but no rows.')
    note_skipped(path.name, skipped, feedback)
    columns = [joined(parts.pop(0)) for _ in headings]
    used = [i for i in range(width) if headings[i] or any(map(str.strip, unpacked(columns[i])))]
    return [headings[i] for i in used], [columns[i] for i in used]


def _whole_rows(lines: list[str], delimiter: str, header: list[str]) -> list[NDArray[Any]]:
    """The columns as numpy splits them, or none if any line needs to be judged."""
    lines = [line for line in _spaced(lines, delimiter) if line != "\n"]
    text, width = "".join(lines), len(header)
    if width == 1 or "\0" in text or not lines:
        return []
    # The last line sets the width, and is lost if a quote is left open.
    lines.append(delimiter.join("0" * width))
    split = partial(np.loadtxt, delimiter=delimiter, quotechar='"', comments=None, ndmin=2)
    try:
        # Read as Latin-1, the bytes of UTF-8 pass through unchanged.
        encoded = lines if text.isascii() else list(map(str.encode, lines))
        table: NDArray[Any] = split(encoded, f"S{WIDTH}", encoding="latin-1")
    except ValueError:
        return []
    if len(table) != len(lines):
        return []
    table = table[:-1]
    cells = table.view(np.uint8).reshape(-1, width, WIDTH)
    sizes = np.count_nonzero(cells.max(axis=0), axis=1).tolist()
    if (cells[:, :, 0] == ord(" ")).any():
        if '"' in text or WIDTH in sizes:
            return []
        table = np.char.lstrip(table, b" ")
    columns = [table[:, i].astype(f"S{size or 1}") for i, size in enumerate(sizes)]
    if long := [i for i, size in enumerate(sizes) if size == WIDTH]:
        for i, column in zip(long, split(lines, object, usecols=long)[:-1].T, strict=True):
            columns[i] = column
    return [] if _has_asides(columns, header) else columns


def _has_asides(columns: list[NDArray[Any]], header: list[str]) -> bool:
    """Whether any row is blank or an aside. The first cell clears most: one with a digit is
    neither blank nor a total."""
    firsts, rows = columns[0], np.arange(len(columns[0]))
    if is_packed(firsts):
        text = np.ascontiguousarray(bytes_of(firsts).T)
        numbered = ((text >= ord("0")) & (text <= ord("9"))).any(axis=0)
        rows = rows[~numbered | (text[0] == ord("#")) | (firsts == header[0].encode())]
    starts = {"", header[0].strip().lower(), *TOTALS}
    rows = rows[[c.strip().lower() in starts or c[0] == "#" for c in unpacked(firsts[rows])]]
    doubtful = map(list, zip(*(unpacked(column[rows]) for column in columns), strict=True))
    return any(_is_blank(cells) or _is_aside(cells, header) for cells in doubtful)


def _rows(
    name: str, lines: list[str], delimiter: str, first: int = 1, rest: Iterable[str] = ()
) -> Iterator[Row]:
    """Rows that hold anything, each with the number of its first line. A quoted cell that runs on
    past the `lines` moves more to them from the `rest`."""
    ended = False

    def source() -> Iterator[str]:
        nonlocal ended
        yield from lines
        for line in rest:
            lines.append(line)
            yield line
        ended = True

    reader = csv.reader(_spaced(source(), delimiter), delimiter=delimiter, skipinitialspace=True)
    line = first
    with suppress(csv.Error):
        while reader.line_num < len(lines):
            cells = next(reader)
            if ended:
                break
            if not _is_blank(cells):
                yield line, cells
            line = reader.line_num + first
        else:
            return
    raise InputError(f'Line {line:,} of "{name}" opens a quote (") that is never closed.')


def _spaced(lines: Iterable[str], delimiter: str) -> Iterable[str]:
    """Where blanks separate the cells, any run of them is one."""
    return (" ".join(line.split()) + "\n" for line in lines) if delimiter == " " else lines


def _is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip() or cells == ["\x1a"]


def _sample(lines: list[str], delimiter: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(InputError):  # the opening may end within quotes
        rows.extend(islice(_rows("", lines, delimiter), _ROWS_JUDGED))
    return rows


def _merit(delimiter: str, rows: Sequence[Row]) -> tuple[bool, float]:
    """Rows of one width under a row of words. Blanks and commas also occur within cells."""
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    if 2 * widths.total() <= len(rows):
        return False, 0
    width, count = widths.most_common(1)[0]
    headed = any(len(cells) >= width - 1 and _is_worded(cells) for _, cells in rows)
    if delimiter == " ":
        return False, count / len(rows) - 0.8
    return headed, count / len(rows) + (0.5 if delimiter in "\t;" else 0)


def _is_worded(cells: Sequence[str]) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    return len(filled) > 1 and not any(map(is_number, filled))


def _header(name: str, rows: Sequence[Row]) -> tuple[list[str], list[int]]:
    """The headings, and the lines that they and any units are on."""
    if not rows:
        raise InputError(f'"{name}" is empty, or is not a table of text.')
    counts = [sum(bool(cell.strip()) for cell in cells) for _, cells in rows]
    full = sorted(counts)[len(counts) * 3 // 4]
    wide = [i for i, count in enumerate(counts) if 2 * count > full]
    plain = [i for i in wide if not rows[i][1][0].startswith("#")]
    first = plain[0] if plain else wide[0]
    # Of the rows of words above the numbers, the fullest. It may be marked as a comment.
    data = next((i for i in plain if any(is_number(c.strip()) for c in rows[i][1])), None)
    above = [i for i in wide if data is not None and i < data]
    above = [i for i in above if i in plain] or above[-1:]
    index = next((i for i in above if counts[i] >= full - 1), above[0] if above else first)
    line, cells = rows[index]
    headings = [one_line(cell) for cell in cells]
    if index not in plain:
        headings[0] = headings[0].lstrip("# ")
    if not any(re.search(r"[^\W\d]", cell) and not is_number(cell) for cell in headings) or (
        index == data and _is_like(headings, rows[index + 1 :])
    ):
        raise InputError(
            f'"{name}" has no headings. Name each column in its first row, with words and not '
            "numbers alone."
        )
    for below, units in rows[index + 1 : index + 2]:
        units = [one_line(unit) for unit in units]
        if _holds_units(units, rows[index + 2 :]):
            return with_units(headings, units), [line, below]
    return headings, [line]


def _holds_units(cells: Sequence[str], rows: Sequence[Row]) -> bool:
    """Whether a row has no numbers, but known units, or words over columns of numbers alone."""
    if any(map(is_number, cells)):
        return False
    numeric = {i for _, row in rows for i, cell in enumerate(row) if is_number(cell.strip())}
    filled = {i for i, cell in enumerate(cells) if not is_missing(cell)}
    worded = not any(re.search(r"[<>]|^b\.?d", cell, re.I) for cell in cells)
    dashes = {cell.strip("-") for cell in cells} == {""}
    return dashes or are_units(cells) or (worded and len(filled) > 1 and filled <= numeric)


def _is_like(cells: Sequence[str], rows: Sequence[Row]) -> bool:
    """Whether a row has numbers wherever the next has."""
    pairs = zip(cells, rows[0][1] if rows else (), strict=False)
    return all(is_number(a) for a, b in pairs if a and is_number(b.strip()))


def _is_aside(cells: list[str], header: list[str]) -> bool:
    """A repeated header, totals, a comment or a footnote."""
    first = cells[0]
    if cells == header or first.strip().lower() in TOTALS:
        return True
    if len(cells) == 1:
        return len(header) > 1 and not is_number(first.strip())
    return first.startswith("# ") and (len(cells) != len(header) or not any(cells[1:]))
