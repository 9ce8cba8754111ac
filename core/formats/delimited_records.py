"""Delimited tables whose cells are kept as written: words, numbers and dates alike."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, repeat
from pathlib import Path
from typing import TextIO

from ..errors import InputError
from ..feedback import Feedback
from .delimited import TOTALS, note_skipped, read_opening, reading
from .delimited_layout import DELIMITERS, are_units, with_units
from .delimited_numbers import is_missing, is_number
from .text import one_line, open_text

Row = tuple[int, list[str]]

_ROWS_JUDGED = 200
_ROWS_AT_ONCE = 2**9
_CHARACTERS_AT_ONCE = 2**15
_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods", ".gpkg", ".shp", ".dbf")


def read_cells(path: Path, feedback: Feedback) -> tuple[list[str], list[list[str]]]:
    """The headings, which may repeat or be empty, and the cells of each column."""
    if path.suffix.lower() in _SPREADSHEETS:
        raise InputError(f'"{path.name}" is not text. Save it as CSV, or use it in QGIS.')
    opening = read_opening(path)
    delimiter, sample = max(
        ((d, _sample(opening, d)) for d in DELIMITERS), key=lambda pair: _merit(*pair)
    )
    headings, start = _header(path.name, sample)
    width, named = len(headings), max(i + 1 for i, heading in enumerate(headings) if heading)
    header = next(cells for line, cells in sample if line == start[0])
    # Some programs leave out the empty cells that end a row. Otherwise a short row is damage.
    ragged = sum(len(cells) < named for line, cells in sample if line > start[-1] and cells[1:]) > 1
    columns: list[list[str]] = [[] for _ in headings]
    skipped: list[int] = []

    def judged(rows: Iterable[Row]) -> Iterator[list[str]]:
        for line, cells in rows:
            if line <= start[-1]:
                continue
            if _is_aside(cells, header):
                skipped.append(line)
            elif len(cells) == width:
                yield cells
            elif "".join(cells[width:]).strip() or (len(cells) < named and not ragged):
                raise InputError(
                    f'Line {line:,} of "{path.name}" has {len(cells)} cells, where the table '
                    f"has {width} columns. Check that the file is complete, and that any "
                    "value that holds the separator is in quotes."
                )
            else:
                yield (cells + [""] * width)[:width]

    def runs(file: TextIO) -> Iterator[Iterable[Sequence[str]]]:
        """The columns of a few rows at a time."""
        line = 1
        while lines := file.readlines(_CHARACTERS_AT_ONCE):
            if line > start[-1] and (plain := _plain_columns(lines, delimiter, header)):
                yield plain
            else:
                # A quoted cell may run on past these lines.
                source = chain(lines, file) if '"' in "".join(lines) else lines
                rows = _rows(path.name, source, delimiter, line)
                while chunk := list(islice(rows, _ROWS_AT_ONCE)):
                    yield zip(*judged(chunk), strict=True)
            line += len(lines)

    with reading(path), open_text(path) as file:
        size = path.stat().st_size
        for run in runs(file):
            for column, part in zip(columns, run, strict=False):
                column.extend(part)
            feedback.advance(min(file.buffer.tell() / size, 1))
    if not columns[0]:
        raise InputError(f'"{path.name}" has headings, but no rows.')
    note_skipped(path.name, skipped, feedback)
    used = [i for i in range(width) if headings[i] or any(map(str.strip, columns[i]))]
    return [headings[i] for i in used], [columns[i] for i in used]


def _plain_columns(lines: list[str], delimiter: str, header: list[str]) -> list[list[str]]:
    """The columns in bulk, or none if any line might be other than a whole row of bare cells."""
    text, width = "".join(lines).removesuffix("\n").replace("\n", delimiter), len(header)
    if delimiter == " " or width == 1 or len(text) > csv.field_size_limit():
        return []
    if '"' in text or (" " in text and f"{delimiter} " in delimiter + text):
        return []
    if set(map(str.count, lines, repeat(delimiter))) != {width - 1}:
        return []
    cells = text.split(delimiter)
    columns = ["\n".join(cells[place::width]) for place in range(width)]
    firsts = map(str.strip, columns[0].lower().split("\n"))
    if "# " in columns[0] or not {"", header[0].strip().lower(), *TOTALS}.isdisjoint(firsts):
        return []
    # Split anew, a column's cells lie together in memory, which speeds up every later pass.
    return [column.split("\n") for column in columns]


def _rows(name: str, lines: Iterable[str], delimiter: str, first: int = 1) -> Iterator[Row]:
    """Rows that hold anything, each with the number of its first line."""
    ended = False

    def source() -> Iterator[str]:
        nonlocal ended
        yield from (" ".join(line.split()) + "\n" for line in lines) if delimiter == " " else lines
        ended = True

    reader, line = csv.reader(source(), delimiter=delimiter, skipinitialspace=True), first
    with suppress(csv.Error):
        for cells in reader:
            if ended:
                break
            if any(map(str.strip, cells)) and cells != ["\x1a"]:
                yield line, cells
            line = reader.line_num + first
        else:
            return
    raise InputError(f'Line {line:,} of "{name}" opens a quote (") that is never closed.')


def _sample(lines: Sequence[str], delimiter: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(InputError):  # the opening may end within quotes
        rows.extend(islice(_rows("", (f"{line}\n" for line in lines), delimiter), _ROWS_JUDGED))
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
