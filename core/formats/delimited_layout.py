"""How a table is laid out: its delimiter, its headings and units, and which lines are rows."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from ..errors import InputError
from ..names import one_line
from .headings import is_analyte, is_unit, split_unit, with_unit
from .numbers import Notation, is_missing, is_number
from .row_labels import class_abbreviations, is_row_label

COMMENTS = ("#", "/", "!", "%")
# A space stands for any run of blanks. The first wins a tie.
DELIMITERS = "\t;,| "
# In a Geosoft XYZ file, "Line 10" starts the rows of a survey line.
SURVEY_LINES = ("line", "tie", "trend", "test", "base", "random")

_ROWS_JUDGED = 200
_ERROR_CELL = re.compile(r"#(N/A|DIV/0!|VALUE!|NUM!|REF!|NAME\?)")
_LIMIT = re.compile(r"[<>]|^b\.?d", re.I)

IsHeading = Callable[[str], bool]


class Row(NamedTuple):
    """The cells of a row, and the numbers of its first and last lines, counted from 1."""

    line: int
    end: int
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    """What `find_layout` makes of a table's opening lines."""

    delimiter: str
    names: tuple[str, ...]  # with any units in brackets; empty for a column without a heading
    header: tuple[str, ...]  # the heading row as written, to know it if it is repeated
    marker: str  # the comment marker before the headings, if any
    start: int  # the number of lines above the data
    width: int  # the cells in a usual row, with any empty ones beyond the last column
    shortest: int  # a row with fewer cells is damaged
    numeric: tuple[int, ...]  # the columns that hold mostly numbers
    notation: Notation
    classes: frozenset[str] = frozenset()  # first cells that only look like labels, such as MIN

    def label(self, column: int) -> str:
        """Return the column's heading in quotes, or else its number, for a message."""
        return f'"{self.names[column]}"' if self.names[column] else str(column + 1)

    def is_aside(self, cells: Sequence[str]) -> bool:
        """Whether a line below the headings is no data: a comment, a footnote, a row labelled as
        totals, limits or the like, the start of a survey line, or the headings again."""
        cells, numbered = _stripped(cells), 0 in self.numeric
        if tuple(cells) == self.header or _is_labelled(cells, self.classes):
            return True
        filled = [i for i, cell in enumerate(cells) if cell]
        if len(filled) == 1 < len(self.names) and filled[0] in self.numeric:
            return _is_word(cells[filled[0]]) or is_comment(cells, self.width, numbered)
        if is_comment(cells, self.width, numbered):
            return True
        if len(cells) == 1:
            return len(self.names) > 1 and not is_number(cells[0])
        if self.shortest <= len(cells) <= self.width:
            return numbered and _is_survey_line(cells)
        is_prose = (numbered or self.delimiter == " ") and not any(map(is_number, cells))
        return is_prose or _is_survey_line(cells)


def split_rows(
    name: str, lines: Iterable[str], delimiter: str, first_line: int = 1
) -> Iterator[Row]:
    """Yield the rows of lines that end in newlines. A quoted cell may span several lines."""
    exhausted = False

    def source() -> Iterator[str]:
        nonlocal exhausted
        yield from map(single_spaced, lines) if delimiter == " " else lines
        exhausted = True

    reader = csv.reader(source(), delimiter=delimiter, skipinitialspace=True)
    line = first_line
    with suppress(csv.Error):  # an open quote outgrows the module's limit for a cell
        for cells in reader:
            if exhausted:
                break
            yield Row(line, first_line + reader.line_num - 1, cells)
            line = first_line + reader.line_num
        else:
            return
    raise InputError(f'Line {line:,} of "{name}" opens a quote (") that is never closed.')


def single_spaced(line: str) -> str:
    """Return the line with one space for each run of blanks, and none at its ends."""
    return " ".join(line.split()) + "\n"


def is_blank(cells: Sequence[str]) -> bool:
    """Whether a row holds nothing, or only the Ctrl-Z that ends a DOS file."""
    return "".join(cells).strip() in ("", "\x1a")


def is_comment(cells: Sequence[str], width: int, numbered: bool) -> bool:
    """Whether a row is a comment, in a table of `width` cells. Unless the first column is
    `numbered`, a whole row may start with a marker, as sample "#1" or the file "/data/a" does."""
    if not _is_marked(cells):
        return False
    first = cells[0]
    if numbered or len(cells) != width or not any(cells[1:]) or not first.strip("".join(COMMENTS)):
        return True
    return first[1] == " " and not any(map(is_number, cells))


def find_delimiter(lines: Sequence[str], delimiters: str = DELIMITERS) -> str:
    """Return the delimiter that best splits the lines into rows of one width."""
    samples = {delimiter: _unmarked(_opening_rows(lines, delimiter)) for delimiter in delimiters}
    numbers = {
        delimiter: sum(is_number(cell) for row in rows[-50:] for cell in row.cells)
        for delimiter, rows in samples.items()
    }

    def merit(delimiter: str) -> tuple[bool, bool, float]:
        rows = [row.cells for row in samples[delimiter]]
        body = rows[-_ROWS_JUDGED:]
        widths = Counter(len(cells) for cells in reversed(body) if len(cells) > 1)
        if not widths:
            return False, False, 0
        width, count = widths.most_common(1)[0]
        share = count / len(body)
        if 2 * widths.total() <= len(body):
            return False, False, share / 10
        last = [cells for cells in body[len(body) // 2 :] if len(cells) == width]
        all_numbers = bool(last) and all(
            is_number(cell) or is_missing(cell) for cells in last for cell in cells
        )
        headed = any(len(cells) >= width - 1 and _is_worded(cells) for cells in rows)
        # Blanks and commas also occur within cells, so tabs and semicolons count for more.
        if delimiter == " " and any(numbers[d] >= numbers[" "] for d in delimiters if d != " "):
            return False, False, share - 0.8
        return all_numbers, headed, share + (0.5 if delimiter in "\t;" else 0)

    return max(delimiters, key=merit)


def find_layout(
    name: str, lines: Sequence[str], is_heading: IsHeading | None = None, delimiter: str = ""
) -> Layout:
    """Judge a table from its opening lines. The delimiter is found too, unless it is given.

    A table that may lack headings is given `is_heading`, which recognises its usual ones. A
    comment, or a row with numbers in it, is then the heading row only if it is recognised.
    """
    delimiter = delimiter or find_delimiter(lines)
    rows = _opening_rows(lines, delimiter)
    if not rows:
        raise InputError(f'"{name}" is empty, or is not a table of text: it has no rows.')
    usual = [row.cells for row in _unmarked(rows)[-_ROWS_JUDGED:]]
    usual = [cells for cells in usual if len(cells) > 1] or usual
    width = Counter(map(len, reversed(usual))).most_common(1)[0][0]
    usual = [cells for cells in usual if len(cells) == width]
    usual = [cells for cells in usual if any(map(is_number, cells))] or usual
    sample = [row.cells for row in _unmarked(rows) if len(row.cells) == width]
    sample = [cells for cells in sample if any(map(is_number, cells))] or usual
    numeric = [i for i, column in enumerate(zip(*sample, strict=True)) if _holds_numbers(column)]
    filled = max(i + 1 for cells in usual for i, cell in enumerate(cells) if cell)
    full = sorted(map(_count_filled, usual))[len(usual) * 3 // 4]

    body = [row for row in rows if not is_comment(row.cells, width, 0 in numeric)]
    body = [row for row in body if not (_is_survey_line(row.cells) and width > 2)] or rows
    wide = [row for row in body if 2 * _count_filled(row.cells) > full] or body
    # Between blanks, a short line of numbers is a title or a count of cells.
    whole = [row for row in wide if delimiter != " " or len(row.cells) >= width] or wide
    # So is any short line above the first full row, if that is all words, as headings are.
    first = next((row for row in whole[:-1] if _count_filled(row.cells) >= full), whole[0])
    titles_end = first.line if all(map(_is_word, filter(None, first.cells))) else 0
    classes = class_abbreviations(_first_filled(row.cells) for row in rows)
    samples = (
        row for row in whole if row.line > titles_end and not _is_labelled(row.cells, classes)
    )
    samples = (row for row in samples if not _is_keyed(row.cells, whole[-1].cells))
    data = next((row for row in samples if _is_data(row.cells, numeric)), None)
    above = [row for row in rows if row.line < data.line] if data else whole[:1]
    if data and not _is_like(data.cells, [row.cells for row in whole if row.line > data.line]):
        above.append(data)  # its numbers may be headings, such as years or wavelengths

    shape = _Shape(delimiter, filled, width, max(len(row.cells) for row in rows[-len(usual) :]))
    header, marker, names = _find_header(name, above, lines, shape, full, is_heading)
    start = header.end if header else (data or whole[0]).line - 1
    below = [row for row in body if row.line > start]
    preamble = _preamble(below, header.cells, numeric, classes) if header else []
    if preamble:
        start, below = preamble[-1].end, below[len(preamble) :]
    beside = [row for row in above if row != header and row in whole and row.line <= start]
    if header and (units := _find_units([*preamble, *beside], len(preamble))):
        names = _with_units(names, units)
    elif marker:
        following = next((row for row in above if row.line > start), None)
        units = _comment_cells(lines[following.line - 1], shape) if following else []
        if following and _are_units(units):
            names, start = _with_units(names, units), following.end
    names = names or [""] * filled
    named = max((i + 1 for i, heading in enumerate(names) if heading), default=filled)
    # Some programs leave out the empty cells that end a row. Otherwise a short row is damage.
    short = sum(1 < len(row.cells) < named for row in below[:_ROWS_JUDGED])
    numeric = [i for i in numeric if i < len(names)]
    return Layout(
        delimiter,
        tuple(names),
        tuple(header.cells) if header else (),
        marker,
        start,
        max(width, len(names)),
        1 if short > 1 and delimiter != " " else named,
        tuple(numeric),
        Notation.of(row.cells[i] for row in below for i in numeric if i < len(row.cells)),
        classes,
    )


class _Shape(NamedTuple):
    """Of the rows of data: the cells up to the last filled, in a usual row, and in the longest."""

    delimiter: str
    filled: int
    width: int
    longest: int

    def fits(self, headings: Sequence[str]) -> bool:
        return self.filled <= len(headings) and not any(headings[max(self.width, self.longest) :])


def _find_header(
    name: str,
    rows: Sequence[Row],
    lines: Sequence[str],
    shape: _Shape,
    full: int,
    is_heading: IsHeading | None,
) -> tuple[Row | None, str, list[str]]:
    """Choose the heading row among those above the data, whose rows have `full` filled cells.
    Return it, its comment marker and its headings."""
    spaced = shape.delimiter == " "
    candidates: list[tuple[tuple[int, ...], Row, str, list[str]]] = []
    misfits = []
    for row in rows:
        headings, marker = list(map(one_line, row.cells)), ""
        # "% Cu" is a heading, unless blanks would make two of it.
        is_percentage = headings[0][:1] == "%" and not spaced and shape.fits(headings)
        if _is_marked(headings) and not is_percentage:
            headings, marker = _comment_cells(lines[row.line - 1], shape), headings[0][0]
        elif spaced and not shape.fits(headings):
            headings = _spaced_headings(" ".join(headings))
        words = [cell for cell in headings if re.search(r"[^\W\d]", cell) and not is_number(cell)]
        if not words or 2 * _count_filled(headings) <= full:
            continue
        score = sum(map(is_heading, headings)) if is_heading else 0
        has_numbers = any(map(is_number, headings))
        if is_heading and score < 2 and (marker or has_numbers or not all(headings[1:])):
            continue
        # Without a check of the headings, columns that are empty throughout may be left off.
        too_long = len(headings) > shape.filled and not (spaced or is_heading or marker)
        if not (shape.fits(headings) or too_long):
            if not marker and (score > 2 or not is_heading):
                misfits.append((row, headings))
            continue
        # Between blanks, a title may have as many words as there are columns: take the last.
        is_last = spaced or bool(marker) or is_percentage
        rank = (
            score,
            not marker and not is_percentage,
            # A certificate has its methods and units in rows as full as that of the elements.
            2 * len({cell for cell in words if is_analyte(cell) and not _is_method(cell)}) >= full,
            not _are_units(headings),
            not re.match("(?i)method", _first_filled(headings)),
            3 * len(set(words)) > 2 * len(words),
            _count_filled(headings) >= full - 1,
            # pandas and R leave their column of row numbers without a heading.
            bool(headings[0]) and not is_number(headings[0]),
            not (is_last and (has_numbers or any(map(_LIMIT.search, headings)))),
            row.line if is_last else -row.line,
        )
        candidates.append((rank, row, marker, headings))
    best = max(candidates, default=None)
    if misfits and (best is None or (is_heading and not best[0][0])):
        row, headings = misfits[-1]
        raise InputError(
            f'Line {row.line} of "{name}" has {len(headings)} headings, but the rows have '
            f"{shape.filled} cells. Give each column one heading, and put quotes around any "
            "heading or number that holds a space or a comma."
        )
    if best is None:
        return None, "", []
    _, row, marker, headings = best
    while is_heading and len(headings) > shape.filled and not headings[-1]:
        headings.pop()
    return row, marker, headings


def _comment_cells(line: str, shape: _Shape) -> list[str]:
    """Split a comment, which may have commas or blanks whatever the rows have."""
    text = re.sub(rf'^ *("?)[ {"".join(COMMENTS)}]+', r"\1", line)
    text = re.sub(r"(?i)^(columns|fields) *[:=]", "", text)
    for delimiter in (shape.delimiter, ",", " "):
        rows = _opening_rows([text], delimiter)
        cells = list(map(one_line, rows[0].cells)) if rows else []
        if delimiter == " " and not shape.fits(cells):
            cells = _spaced_headings(text)
        if len(cells) >= shape.filled:
            break
    return cells


def _spaced_headings(text: str) -> list[str]:
    """Split at blanks, but keep a unit in brackets with the word before it."""
    return re.findall(r"\S+(?: [(\[].*?[)\]])?", one_line(text))


def _opening_rows(lines: Sequence[str], delimiter: str) -> list[Row]:
    rows = []
    with suppress(InputError):  # the opening may end within quotes
        for row in split_rows("", lines, delimiter):
            if not is_blank(row.cells):
                rows.append(row._replace(cells=_stripped(row.cells)))
            if len(rows) > 5 * _ROWS_JUDGED and not _is_marked(row.cells or [""]):
                break
    return rows


def _unmarked(rows: list[Row]) -> list[Row]:
    """Return the rows that are surely no comments, or all of them if hardly any is."""
    unmarked = [row for row in rows if not _is_marked(row.cells)]
    plain = [row for row in unmarked if not _is_survey_line(row.cells)]
    has_data = len(plain) > 1 or any(is_number(cell) for row in plain for cell in row.cells)
    return plain if has_data else rows


def _stripped(cells: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in cells]


def _count_filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _is_marked(cells: Sequence[str]) -> bool:
    return cells[0].startswith(COMMENTS) and not _ERROR_CELL.match(cells[0])


def _is_survey_line(cells: Sequence[str]) -> bool:
    words = " ".join(cells).split()
    return len(cells) <= 2 and len(words) == 2 and words[0].lower() in SURVEY_LINES


def _is_worded(cells: Sequence[str]) -> bool:
    return _count_filled(cells) > 1 and not any(map(is_number, cells))


def _holds_numbers(cells: Sequence[str]) -> bool:
    numbers = sum(map(is_number, cells))
    return 2 * numbers >= sum(not is_missing(cell) for cell in cells)


def _is_data(cells: Sequence[str], numeric: Sequence[int]) -> bool:
    """Whether at least half of the row's values in the columns of numbers are numbers."""
    values = [cells[i] for i in numeric if i < len(cells) and not is_missing(cells[i])]
    return bool(values) and 2 * sum(map(is_number, values)) >= len(values)


def _is_like(cells: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether a row has no word in any column in which those below it have just numbers."""
    for i, cell in enumerate(cells):
        below = [row[i] for row in rows[:_ROWS_JUDGED] if i < len(row)] if _is_word(cell) else []
        # The later rows may be footnotes.
        if below and is_number(below[0]) and not any(map(_is_word, below[: len(below) // 2])):
            return False
    return True


def _first_filled(cells: Sequence[str]) -> str:
    return next(filter(None, cells), "")


def _is_labelled(cells: Sequence[str], classes: frozenset[str]) -> bool:
    label = _first_filled(cells)
    return label not in classes and is_row_label(label)


def _is_word(cell: str) -> bool:
    """Whether a cell is neither a value, nor a limit, nor a word for a missing value."""
    return not (is_number(cell) or is_missing(cell) or _LIMIT.search(cell))


def _is_method(cell: str) -> bool:
    """Whether a cell is a laboratory's code, such as Au-AA23 or FA50."""
    return bool(re.search(r"[A-Z]-?\d\d", cell))


def _preamble(
    rows: Sequence[Row], header: Sequence[str], numeric: Sequence[int], classes: frozenset[str]
) -> list[Row]:
    """Return the rows under the headings that describe the columns: units, methods and limits."""
    numeric = [
        i for i in numeric if any(is_number(c) for row in rows for c in row.cells[i : i + 1])
    ]
    # Government templates number these rows on from the headings: H1000, H1001 and so on.
    series = (
        _series(header) if _series(header) not in {_series(r.cells) for r in rows[-10:]} else ""
    )
    for count, (_, _, cells) in enumerate(rows):
        if series and _series(cells) == series:
            continue
        values = [cells[i] for i in numeric if i < len(cells) and cells[i]]
        words = sum(map(_is_word, values))
        is_sample = any(map(is_number, cells)) or _has_sample_number(cells, numeric)
        worded = words > 1 or (words == 1 and any(map(is_unit, values))) or _are_units(cells)
        is_rule = {cell.strip("-=") for cell in cells} == {""}
        are_limits = _are_limits(cells, [row.cells for row in rows[-10:]], numeric, count > 0)
        if not (
            _is_keyed(cells, rows[-1].cells)
            or _is_labelled(cells, classes)
            or (worded and not is_sample)
            or is_rule
            or are_limits
        ):
            return list(rows[:count])
    return list(rows)


def _is_keyed(cells: Sequence[str], sample: Sequence[str] = ()) -> bool:
    """Whether a row starts with a key and a colon, as "Defaults:" does and a `sample` does not."""
    return _first_filled(cells).endswith(":") and not _first_filled(sample).endswith(":")


def _series(cells: Sequence[str]) -> str:
    """Return a row's first cell with its digits as zeros, or "" if it has none."""
    return re.sub(r"\d", "0", cells[0]) if re.search(r"\d", cells[0]) else ""


def _name_form(cells: Sequence[str], numeric: Sequence[int]) -> str:
    """Return the form of a row's first text, which is "a-0" for "DH-12"."""
    name = _first_filled([cell for i, cell in enumerate(cells) if i not in numeric])
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d_]+", "a", name))


def _has_sample_number(cells: Sequence[str], numeric: Sequence[int]) -> bool:
    return any(re.search(r"\d", cell) for i, cell in enumerate(cells) if i not in numeric)


def _are_limits(
    cells: Sequence[str], samples: Sequence[Sequence[str]], numeric: Sequence[int], follows: bool
) -> bool:
    """Whether a row holds limits, whatever its label: unlike the `samples`, it has numbers of one
    figure and a name of another form. It may have a name only if it `follows` units or methods."""

    def is_round(row: Sequence[str]) -> bool:
        values = [row[i] for i in numeric if i < len(row) and row[i]]
        return len(values) > 1 and all(len(re.sub(r"[\W0]", "", cell)) == 1 for cell in values)

    has_label = any(cell for i, cell in enumerate(cells) if i not in numeric)
    ordinary = sum(_has_sample_number(row, numeric) and not is_round(row) for row in samples)
    form = _name_form(cells, numeric)
    # A laboratory's limits are neither censored, as a blank's values are, nor named as samples are.
    is_named = "0" in form and (
        any(map(_LIMIT.search, cells)) or form in {_name_form(row, numeric) for row in samples}
    )
    is_unlike = is_round(cells) and not is_named and 2 * ordinary > len(samples)
    return is_unlike and (follows or not has_label)


def _find_units(rows: Sequence[Row], under: int) -> list[str]:
    """Return the cells of the row of units, if any. The first `under` rows are under the headings,
    where words that are neither methods nor limits are units, however unusual."""
    known = [row.cells for row in rows if _are_units(row.cells)]
    labelled = [row.cells for row in rows[:under] if re.match("(?i)unit", _first_filled(row.cells))]
    worded = [
        cells
        for _, _, cells in rows[:under]
        if not any(is_number(cell) or _is_method(cell) or is_row_label(cell) for cell in cells)
        and not _is_keyed(cells)
    ]
    cells = next(iter(labelled + known + worded), [])
    # The first cell may be the row's own label, or the rest of a heading, as in SAMPLE DESCRIPTION.
    return [c if is_unit(c) or (i and not is_row_label(c)) else "" for i, c in enumerate(cells)]


def _are_units(cells: Sequence[str]) -> bool:
    return sum(map(is_unit, cells)) > 1


def _with_units(names: Sequence[str], units: Sequence[str]) -> list[str]:
    units = [one_line(unit).strip("()[]-=") for unit in units] + [""] * len(names)
    return [
        name if split_unit(name)[1] == unit else with_unit(name, unit)
        for name, unit in zip(names, units, strict=False)
    ]
