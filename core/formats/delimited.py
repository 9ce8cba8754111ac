"""The reader of tables, from delimited text, a workbook, a LAS log or ASEG-GDF2 line data.

`open_table` finds the layout. The rows are then read in chunks: lines that are no data are taken
out, the width of the rest is checked, as pandas pads a short row silently, and pandas parses them.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Integers, Mask
from ..errors import InputError, import_table_package
from ..feedback import Feedback
from ..names import one_line
from ..wording import quoted
from .aseg_gdf2 import gdf2_files, read_gdf2
from .columns import distinct_texts
from .delimited_layout import (
    COMMENTS,
    DELIMITERS,
    SURVEY_LINES,
    IsHeading,
    Layout,
    find_delimiter,
    find_layout,
    is_blank,
    is_comment,
    split_rows,
)
from .las import is_las, read_las
from .numbers import MISSING_WORDS, Notation, is_number
from .row_labels import LABEL_START
from .table import in_quotes
from .text import text_encoding
from .workbook import is_workbook, read_sheet

_OPENING_CHARACTERS = 2**17
# Within a chunk pandas makes one object of equal cells, so large chunks save time and memory.
_CHUNK_CHARACTERS = 2**23
_OTHER_FORMATS = (".xls", ".ods", ".gpkg", ".shp", ".dbf")


class Chunk(NamedTuple):
    """Some rows of a table: the number of each one's line, and their columns by position."""

    lines: Integers
    columns: dict[int, NDArray[Any]]


@dataclass(frozen=True)
class TableFile:
    """A table whose layout is known. Any format but delimited text is held as tab-delimited
    `text`. `companions` are the other files that were read, and `other_sheets` hold tables
    that were not."""

    path: Path
    layout: Layout
    encoding: str = ""
    text: str = field(default="", repr=False)
    sheet: str = ""
    companions: tuple[Path, ...] = ()
    other_sheets: tuple[str, ...] = ()

    def chunks(
        self, feedback: Feedback, texts: Collection[int], numbers: Collection[int] = ()
    ) -> Iterator[Chunk]:
        """Yield the rows. The columns `texts` hold `str` objects, as written. Those of `numbers`
        are numeric where pandas can parse all of the chunk's cells, and else hold text too."""
        name, layout, skipped = self.path.name, self.layout, list[int]()
        if self.other_sheets:
            feedback.warn(
                f'Sheet "{self.sheet}" of "{name}" is read, and not {quoted(self.other_sheets)}.'
            )
        elif self.sheet:
            feedback.note(f'Sheet "{self.sheet}" of "{name}" is read.')
        with _reading(self.path), self._open() as file:
            size, done = len(self.text) or self.path.stat().st_size, 0
            first = 1 + len(list(islice(file, layout.start)))
            while lines := file.readlines(_CHUNK_CHARACTERS):
                rows = _data_rows(name, lines, file, first, layout, skipped)
                if text := "".join(rows):
                    kept = np.flatnonzero(_where(rows))
                    yield Chunk(first + kept, _parse(text, layout, texts, numbers))
                first, done = first + len(rows), done + _CHUNK_CHARACTERS
                feedback.advance(min(done / size, 1))
        _note_skipped(name, skipped, feedback)

    def _open(self) -> TextIO:
        return self.path.open(encoding=self.encoding) if self.encoding else io.StringIO(self.text)


@dataclass(frozen=True)
class NumericTable:
    """The columns that hold numbers, by position, with NaN where missing. `wordy_lines` are those
    of the rows that had no number at all, and were left out."""

    layout: Layout
    numbers: Mapping[int, Floats]
    wordy_lines: Sequence[int]


def open_table(path: Path, is_heading: IsHeading | None = None, sheet: str = "") -> TableFile:
    """Find the layout of a table. Of a workbook, `read_sheet` chooses the `sheet` if none is."""
    if is_workbook(path):
        sheet, rows, others = read_sheet(path, sheet)
        text = _as_text(rows)
        layout = find_layout(path.name, _opening(io.StringIO(text)), is_heading, "\t")
        return TableFile(path, layout, text=text, sheet=sheet, other_sheets=others)
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f'"{path.name}" is not text. Save it as CSV or .xlsx, or use it in QGIS.')
    with _reading(path):
        if is_las(path):
            return _defined_table(path, *read_las(path))
        if pair := gdf2_files(path):
            return replace(_defined_table(pair[0], *read_gdf2(*pair)), companions=pair[1:])
        encoding = text_encoding(path)
        with path.open(encoding=encoding) as file:
            return TableFile(path, find_layout(path.name, _opening(file), is_heading), encoding)


def _defined_table(path: Path, names: Sequence[str], rows: Iterable[Sequence[str]]) -> TableFile:
    """Return the table of a format that defines its columns, so that no layout is guessed."""
    text, width = _as_text(rows), len(names)
    opening = list(csv.reader(_opening(io.StringIO(text)), delimiter="\t"))
    numeric = tuple(
        i
        for i, cells in enumerate(zip(*opening, strict=False))
        if any(map(is_number, cells)) or not any(cells)
    )
    layout = Layout("\t", tuple(names), (), "", 0, width, width, numeric, Notation())
    return TableFile(path, layout, text=text)


def _as_text(rows: Iterable[Sequence[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()


def read_texts(table: TableFile, feedback: Feedback) -> list[NDArray[Any]]:
    """Return every column as `str` objects, one for each row."""
    positions = range(len(table.layout.names))
    parts = [chunk.columns for chunk in table.chunks(feedback, positions)]
    if not parts:
        raise InputError(f'"{table.path.name}" has headings, but no rows.')
    return [np.concatenate([part.pop(i) for part in parts]) for i in positions]


def read_numbers(table: TableFile, feedback: Feedback) -> NumericTable:
    """Return the columns of numbers, without ever holding a large table's text."""
    name, layout = table.path.name, table.layout
    if not layout.numeric:
        raise InputError(f'"{name}" is not a table of numbers, or has no rows.')
    parts, wordy_lines = [], []
    for chunk in table.chunks(feedback, (), layout.numeric):
        read = {i: _as_numbers(column, layout) for i, column in chunk.columns.items()}
        has_number = ~np.logical_and.reduce([np.isnan(values) for values, _ in read.values()])
        for i, (_, problems) in read.items():
            for row in (row for row in problems if has_number[row]):
                raise InputError(
                    f'Line {chunk.lines[row]:,} of "{name}", column {layout.label(i)}: '
                    f"{problems[row]}."
                )
        wordy_lines += chunk.lines[~has_number].tolist()
        parts.append({i: values[has_number] for i, (values, _) in read.items()})
    numbers = {i: np.concatenate([[], *(part.pop(i) for part in parts)]) for i in layout.numeric}
    if not len(numbers[layout.numeric[0]]):
        raise InputError(f'"{name}" has no rows.')
    _note_skipped(name, wordy_lines, feedback)
    return NumericTable(layout, numbers, wordy_lines)


def read_rows(path: Path) -> list[list[str]]:
    """Return all rows of a small table that has headings of its own kind, titles included.
    Comments are left empty, so that the rows keep their numbers."""
    if is_workbook(path):
        lines, delimiter = io.StringIO(_as_text(read_sheet(path).rows)).readlines(), "\t"
    else:
        with _reading(path), path.open(encoding=text_encoding(path)) as file:
            lines = file.readlines()
        delimiter = find_delimiter(lines, DELIMITERS.strip(" "))
    rows = [row.cells or [""] for row in split_rows(path.name, lines, delimiter)]
    return [[] if is_comment(row, len(row), False) and not any(row[1:]) else row for row in rows]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError, csv.Error) as error:
        raise InputError(f'"{path.name}" cannot be read as a table: {error}') from error


def _opening(file: TextIO) -> list[str]:
    return file.readlines(_OPENING_CHARACTERS)


def _data_rows(
    name: str, lines: list[str], rest: TextIO, first: int, layout: Layout, skipped: list[int]
) -> list[str]:
    """Return the text of the row that starts on each line, with `layout.width` cells, or "" where
    no data starts. A quoted cell may run on into the `rest` of the file. The numbers of lines that
    hold something other than data are added to `skipped`."""
    delimiter, count = layout.delimiter, len(lines)
    rows = lines
    if delimiter == " ":
        rows = "\n".join([*map(" ".join, map(str.split, lines)), ""]).splitlines(keepends=True)
    text, aside_start = "".join(rows), _aside_start(layout)
    if '"' in text:
        doubtful = ~_where(map(_whole_row(layout).fullmatch, rows))
    else:
        doubtful = np.fromiter(map(str.count, rows, repeat(delimiter)), int) != layout.width - 1
    later_aside = re.compile(f"\n{aside_start}").search(text, 0, len(text) - text.endswith("\n"))
    if later_aside or re.match(aside_start, text):
        doubtful |= _where(map(re.compile(aside_start).match, rows))
    if spare := delimiter * (layout.width - len(layout.names)):
        doubtful |= ~_where(map(str.endswith, rows, repeat(f"{spare}\n")))
    for index in np.flatnonzero(doubtful).tolist():
        if not rows[index]:
            continue  # within a quoted cell of an earlier row
        following = chain(map(rows.__getitem__, range(index, count)), rest)
        if _is_prose(rows[index], layout):
            following = chain([rows[index].replace('"', "")])
        line, end, cells = next(split_rows(name, following, delimiter, first + index))
        rows[index : index + 1 + end - line] = [""] * (1 + end - line)
        if is_blank(cells):
            continue
        if layout.is_aside(cells):
            skipped.append(line)
        elif len(cells) < layout.shortest or not is_blank(cells[len(layout.names) :]):
            raise InputError(
                f'Line {line:,} of "{name}" has {len(cells)} cells, where the table has '
                f"{len(layout.names)} columns. Check that the file is complete, and that any value "
                "that holds the separator is in quotes."
            )
        else:
            cells = (cells + [""] * layout.width)[: layout.width]
            rows[index] = delimiter.join(in_quotes(cell, delimiter) for cell in cells) + "\n"
    return rows


def _where(tests: Iterable[object]) -> Mask:
    return np.array(list(tests), object).astype(bool)


def _is_prose(line: str, layout: Layout) -> bool:
    """Whether the line is surely a comment, in which a quote opens no cell."""
    return 0 in layout.numeric and line.startswith(COMMENTS) and line[1:2] == " "


def _whole_row(layout: Layout) -> re.Pattern[str]:
    """Return the pattern of a line with the usual number of cells, and no quote left open."""
    delimiter = re.escape(layout.delimiter)
    cell = rf'(?:"[^"]*"|[^"{delimiter}]*)'
    return re.compile(rf"{cell}(?:{delimiter}{cell}){{{layout.width - 1}}}\n?")


def _aside_start(layout: Layout) -> str:
    """Return a pattern that is quick to try, and that every blank line and aside starts with."""
    words = [*COMMENTS, LABEL_START, *(SURVEY_LINES if 0 in layout.numeric else ())]
    delimiter = re.escape(layout.delimiter)
    empty = rf'[ \t\xa0"\x1a{delimiter}]*'
    lone_cell = rf"[^{delimiter}\n]*{delimiter}*(?m:$)"
    starts = [
        rf'(?![A-Za-z]?[-\d]){empty}(?![ \t"{delimiter}])(?:(?i:{"|".join(words)})|{lone_cell})'
    ]
    if layout.header:
        starts.append(empty + empty.join(map(re.escape, filter(None, layout.header))))
    return f"(?:{'|'.join(starts)})"


def _parse(
    text: str, layout: Layout, texts: Collection[int], numbers: Collection[int]
) -> dict[int, NDArray[Any]]:
    frame = import_table_package("pandas").read_csv(
        # pandas would end a cell at a NUL, and so make 1 of a damaged 1␀5.
        io.BytesIO(text.replace("\0", "␀").encode()),
        sep=layout.delimiter,
        header=None,
        names=range(layout.width),
        usecols=[*texts, *numbers],
        dtype=dict.fromkeys(texts, object),
        decimal="." if layout.delimiter == "," else layout.notation.mark,
        na_filter=bool(numbers),
        na_values={i: [*MISSING_WORDS, "NaN", "NA", "NULL"] for i in numbers},
        keep_default_na=False,
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
    )
    return {i: frame[i].to_numpy() for i in frame.columns}


def _as_numbers(column: NDArray[Any], layout: Layout) -> tuple[Floats, dict[int, str]]:
    """Return the values, and by row what is wrong with each cell that could not be read."""
    if column.dtype.kind in "iuf":
        return column.astype(np.float64), {}
    texts, codes = distinct_texts(column)
    values, unread = layout.notation.read_plain(texts)
    problems = {}
    for code in np.flatnonzero(unread).tolist():
        try:
            values[code] = layout.notation.read(texts[code])
        except ValueError as error:
            problems[code] = f'"{one_line(texts[code][:40])}" {error}'
    rows = np.flatnonzero(np.isin(codes, list(problems))).tolist()
    return values[codes], {row: problems[codes[row]] for row in rows}


def _note_skipped(name: str, lines: Sequence[int], feedback: Feedback) -> None:
    if lines:
        feedback.note(
            f'Lines of "{name}" that hold no data are left out: {len(lines):,}, starting '
            f"with line {lines[0]:,}."
        )
