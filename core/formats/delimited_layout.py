"""How a delimited table is laid out, judged from its opening lines."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ..errors import InputError
from ..names import one_line
from .numbers import Notation, is_missing, is_number

COMMENTS = ("#", "/", "!", "%")
# A space stands for any run of blanks. The first wins a tie.
DELIMITERS = "\t;,| "
_ERROR_CELL = re.compile(r'"?#(N/A|DIV/0!|VALUE!|NUM!|REF!|NAME\?)')
_OPEN_QUOTE = re.compile(r'(^|[\t;,|]) *"[^"]*$')
_CLOSING_QUOTE = re.compile(r'[^"]*"([\t;,|]|$)')
_UNIT = re.compile(
    r"[(\[].*[)\]]|k?m|ft|feet|(kilo)?met(re|er)s?|deg(rees)?|pp[mb]|(wt\.? ?)?%|pct|psu|°C|"
    r"[mµμuk]?g/\w+",
    re.I,
)


@dataclass(frozen=True)
class TextLayout:
    """`names` has one entry per column, empty where there is no heading, with any units row in
    brackets. `start` lines precede the data. `marker` is what makes the header a comment."""

    delimiter: str
    notation: Notation
    names: tuple[str, ...]
    numeric: tuple[int, ...]
    start: int
    marker: str = ""

    def label(self, column: int) -> str:
        return f'"{self.names[column]}"' if self.names[column] else str(column + 1)


def split(line: str, delimiter: str) -> list[str]:
    """The cells of one line, without their quotes and padding."""
    if '"' not in line:
        return line.split() if delimiter == " " else [c.strip() for c in line.split(delimiter)]
    line = " ".join(line.split()) if delimiter == " " else line
    return [c.strip() for c in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def in_quotes(cell: str, delimiter: str) -> str:
    """The cell as it is written: in quotes, if it needs them."""
    if delimiter in cell or '"' in cell or "\n" in cell or "\r" in cell:
        return '"' + cell.replace('"', '""') + '"'
    return cell


def rejoined(lines: Sequence[str]) -> list[str]:
    """Quoted cells that span lines, on their first. Blank lines keep the numbering."""
    whole = list(lines)
    odd = [n for n, line in enumerate(lines) if line.count('"') % 2 and not is_comment(line)]
    for first, last in pairwise(odd):
        opens = _OPEN_QUOTE.search(whole[first].replace('""', ""))
        if opens and _CLOSING_QUOTE.match(whole[last].replace('""', "")):
            joined = " ".join(line.rstrip("\n") for line in whole[first : last + 1])
            whole[first : last + 1] = [joined, *[""] * (last - first)]
    return whole


def is_comment(line: str) -> bool:
    return line.lstrip(' \t"').startswith(COMMENTS) and not _ERROR_CELL.match(line)


def find_layout(name: str, lines: Sequence[str], known: Callable[[str], bool]) -> TextLayout:
    """`known` recognises a heading, which tells a header from a title of as many words."""
    lines = rejoined(lines)
    body = {n: line for n, line in enumerate(lines) if line.strip() and not is_comment(line)}
    ending = list(body.values())[-50:]
    delimiter = max(
        DELIMITERS, key=lambda d: sum(is_number(c) for line in ending for c in split(line, d))
    )
    rows = {n: split(line, delimiter) for n, line in body.items()}
    counts = {n: sum(map(is_number, cells)) for n, cells in rows.items()}
    most = max(counts.values(), default=0)
    if not most:
        raise InputError(f'"{name}" is not a table of numbers, or has no rows.')
    full = [rows[n] for n in rows if 2 * counts[n] > most]
    width = Counter(map(len, reversed(full))).most_common(1)[0][0]
    full = [cells for cells in full if len(cells) == width]
    numeric = [i for i, column in enumerate(zip(*full, strict=True)) if _holds_numbers(column)]
    start = next((n for n in rows if _is_data(rows[n], numeric, width, delimiter)), None)
    if start is None:
        raise InputError(f'"{name}" is not a table: no column holds numbers throughout.')
    # A slip in the first cell of the first rows must be reported, not taken for a title.
    for n in reversed([n for n in rows if n < start]):
        if len(rows[n]) != width or counts[n] < max(len(numeric) - 1, 3):
            break
        start = n
    filled = max(i + 1 for cells in full for i, cell in enumerate(cells) if cell)
    names, marker = _header(name, lines[:start], delimiter, range(filled, width + 1), known)
    names = names or [""] * filled
    numeric = [i for i in numeric if i < len(names)]
    notation = Notation.of(cells[i] for cells in full for i in numeric)
    return TextLayout(delimiter, notation, tuple(names), tuple(numeric), start, marker)


def _holds_numbers(cells: Sequence[str]) -> bool:
    return 2 * sum(map(is_number, cells)) >= sum(not is_missing(cell) for cell in cells)


def _is_data(cells: list[str], numeric: list[int], width: int, delimiter: str) -> bool:
    # Between blanks, a short line of numbers is a title or a count of cells.
    if delimiter == " " and len(cells) < width:
        return False
    own = [is_number(cells[i]) for i in numeric if i < len(cells) and not is_missing(cells[i])]
    return bool(own) and own[0] and sum(own) >= max(len(own) / 2, min(2, len(numeric)))


def _header(
    name: str, lines: Sequence[str], delimiter: str, widths: range, known: Callable[[str], bool]
) -> tuple[list[str], str]:
    """The headings, if there are any, and the comment marker before them."""
    rows = []
    for number, line in enumerate(lines, 1):
        marker = line.lstrip()[:1] if line.lstrip().startswith(COMMENTS) else ""
        text = re.sub(r"(?i)^ *(columns|fields) *[:=]", "", line.lstrip(" " + marker))
        for d in (delimiter, ",", " ") if marker else (delimiter,):
            cells = [one_line(cell) for cell in split(text, d)]
            units = cells[:]
            if d == " " and len(cells) not in widths:
                cells = re.findall(r"\S+(?: [(\[].*?[)\]])?", one_line(text))
            while cells and not cells[-1] and len(cells) > widths[0]:
                cells.pop()
            if len(cells) >= widths[0]:
                break
        if any(map(str.isalpha, text)):
            rows.append((number, marker, cells, units))
    scores = {}
    for index, (_, marker, cells, _) in enumerate(rows):
        score = sum(map(known, cells))
        if len(cells) in widths and (score > 1 or (not marker and all(cells[1:]))):
            scores[index] = (score, not are_units(cells), index)
    if not scores or not max(scores.values())[0]:
        for number, marker, cells, _ in rows:
            if not marker and sum(map(known, cells)) > 2:
                raise InputError(
                    f'Line {number} of "{name}" has {len(cells)} headings, but the rows have '
                    f"{widths[0]} cells. Give each column one heading, and put quotes around any "
                    "heading or number that holds a space or a comma."
                )
    if not scores:
        return [], ""
    index = max(scores.values())[2]
    _, marker, names, _ = rows[index]
    for *_, units in rows[index + 1 : index + 2]:
        if are_units(units):
            names = with_units(names, units)
    return names, marker


def with_units(names: Sequence[str], units: Sequence[str]) -> list[str]:
    units = [unit.strip("()[]-") for unit in units] + [""] * len(names)
    return [f"{n} ({u})" if u else n for n, u in zip(names, units, strict=False)]


def are_units(cells: Sequence[str]) -> bool:
    return sum(bool(_UNIT.fullmatch(cell)) for cell in cells) > 1
