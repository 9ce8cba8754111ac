"""Which units each class could be, from its medians and the units' ranges of rock properties."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..errors import InputError
from ..feedback import Feedback
from ..formats.categories import number_units
from ..formats.numbers import Notation, is_ambiguous, is_missing, shown_marks
from ..formats.table import Cell, Table
from ..model.classes import NO_FIT
from ..wording import quoted

# Medians come from Float32 grids, so one on the end of a range may be a rounding outside it.
_ROUNDING = 2e-7

Range = tuple[float, float]

_DIGITS = r"(?:\d{1,3}(?:[ '’]\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)*|[.,]\d+)"
_NUMBER = rf"([-+]?{_DIGITS}(?:e[-+]?\d+)?)"
_MEASURE = r"%|pp[mb]|g/cm[3³]|g/cc|[kt]g?/m[3³]|(?:ohm|ω)[ .·-]?m|m?s/m|km/s|nt|mgal|si|cps"


@dataclass(frozen=True)
class RockUnit:
    """`ranges` maps layer names to (low, high) in field units; an open end is infinite."""

    name: str
    ranges: Mapping[str, Range]


@dataclass(frozen=True)
class UnitMatch:
    """A unit for a class. Tied units share a `rank`. `misfit` is 0 if every median that could be
    `judged` lies in its range, and otherwise in typical widths of a range."""

    unit: str
    rank: int
    tied: bool
    misfit: float
    judged: int
    outside: tuple[str, ...]


@dataclass(frozen=True)
class Ranking:
    """The candidates for one class, best first."""

    candidates: tuple[UnitMatch, ...]

    @property
    def fitting(self) -> list[str]:
        """The units whose ranges hold all of the class's medians."""
        return [match.unit for match in self.candidates if not match.outside]

    @property
    def verdict(self) -> str:
        """The fitting units, or why there is none, as a name for the class."""
        if not self.candidates:
            return "no values to judge"
        return " or ".join(self.fitting) or NO_FIT


def rank_units(
    medians: ArrayLike,
    layers: Sequence[str],
    units: Sequence[RockUnit],
    feedback: Feedback | None = None,
) -> tuple[Ranking, ...]:
    """Return a ranking per row of `medians`, which is (classes, layers) with NaN where unknown.

    Units that fit tie for first place: ranges say nothing of what is likely within them. The rest
    follow by the root of the summed squares of their misfits. A unit listed twice takes its better
    row.

    >>> rank_units([[2.65]], ["density"], [RockUnit("Granite", {"density": (2.6, 2.7)})])[0].verdict
    'Granite'
    """
    feedback = feedback or Feedback()
    values = np.array(medians, float, ndmin=2)
    if values.shape[1] != len(layers):
        raise InputError(f"There are {values.shape[1]} medians a class, but {len(layers)} layers.")
    if strange := sorted({name for unit in units for name in unit.ranges} - set(layers)):
        raise InputError(f"The units have ranges for {quoted(strange)}, not {quoted(layers)}.")
    misfits = np.full((len(values), len(units), len(layers)), np.nan)
    for index, layer in enumerate(layers):
        if given := [row for row, unit in enumerate(units) if layer in unit.ranges]:
            bounds = np.sort(np.array([units[row].ranges[layer] for row in given], float))
            misfits[:, given, index] = _misfits(layer, values[:, index], bounds, feedback)
    names, codes = number_units([unit.name for unit in units])
    if not codes.all():
        raise InputError("Every unit needs a name.")
    rankings = []
    for class_misfits in misfits:
        feedback.check()
        rankings.append(_ranking(class_misfits, [names[code - 1] for code in codes], layers))
    return tuple(rankings)


def _misfits(layer: str, values: Floats, bounds: Floats, feedback: Feedback) -> Floats:
    """(classes, units): how far each median is below (−) or above (+) each (low, high)."""
    slack = _ROUNDING * abs(values[:, None])
    inside = (values[:, None] + slack >= bounds[:, 0]) & (values[:, None] - slack <= bounds[:, 1])
    if not inside.any() and np.isfinite(values).any():
        feedback.note(
            f'No class lies in any range of "{layer}": their medians run from '
            f"{np.nanmin(values):.6g} to {np.nanmax(values):.6g}. Check the units of measurement."
        )
    if _spans_decades(bounds):
        feedback.note(f'The ranges of "{layer}" span decades, so they are judged in logarithm.')
        least = min(bounds[bounds > 0].min(), values[values > 0].min(initial=math.inf))
        values = np.log10(np.maximum(values, least / 10))
        with np.errstate(divide="ignore"):
            bounds = np.log10(bounds.clip(0))
    widths = np.diff(bounds).ravel()
    widths = widths[np.isfinite(widths) & (widths > 0)]
    numbers = np.append(bounds, values)
    numbers = numbers[np.isfinite(numbers)]
    scale = np.median(widths) if len(widths) else np.ptp(numbers) if len(numbers) else 1
    beyond = values[:, None] - values[:, None].clip(bounds[:, 0], bounds[:, 1])
    return np.where(inside, 0, beyond / (scale or 1))


def _spans_decades(bounds: Floats) -> bool:
    """Whether a positive property has a range of tenfold, or ranges a hundredfold apart."""
    ends = bounds[np.isfinite(bounds)]
    if (ends < 0).any() or (bounds[:, 1] <= 0).any() or not (ends > 0).any():
        return False
    low, high = bounds[(bounds[:, 0] > 0) & np.isfinite(bounds[:, 1])].T
    return bool((high >= 10 * low).any() or ends.max() >= 100 * ends[ends > 0].min())


def _ranking(misfits: Floats, names: Sequence[str], layers: Sequence[str]) -> Ranking:
    """From one class's (units, layers) misfits."""
    judged = np.isfinite(misfits).sum(axis=1)
    totals = [float(f"{total:.9g}") for total in np.sqrt(np.nansum(misfits**2, axis=1))]
    best: dict[str, int] = {}
    rows: list[int] = np.flatnonzero(judged).tolist()
    for row in sorted(rows, key=lambda r: (totals[r], -judged[r], names[r])):
        best.setdefault(names[row], row)
    scores = [totals[row] for row in best.values()]
    return Ranking(
        tuple(
            UnitMatch(
                name,
                scores.index(totals[row]) + 1,
                scores.count(totals[row]) > 1,
                totals[row],
                int(judged[row]),
                tuple(
                    f"{layer} too {'high' if misfit > 0 else 'low'}"
                    for layer, misfit in zip(layers, misfits[row], strict=True)
                    if abs(misfit) > 0
                ),
            )
            for name, row in best.items()
        )
    )


def ranking_table(rankings: Sequence[Ranking], names: Sequence[str]) -> Table:
    """Return a row per class and candidate."""
    columns: dict[str, type] = {"class": int, "class_name": str, "verdict": str, "rank": int}
    columns |= {"unit": str, "fits": str, "tied": str, "misfit": float}
    columns |= {"judged": int, "outside": str}
    rows: list[list[Cell]] = []
    for number, (ranking, name) in enumerate(zip(rankings, names, strict=True), 1):
        start: list[Cell] = [number, name, ranking.verdict]
        for match in ranking.candidates:
            fits, tied = "no" if match.outside else "yes", "yes" if match.tied else "no"
            outside = ", ".join(match.outside) or None
            rows.append(
                [*start, match.rank, match.unit, fits, tied, match.misfit, match.judged, outside]
            )
        if not ranking.candidates:
            rows.append([*start, *[None] * 7])
    return Table(tuple(columns.items()), rows)


def ranking_lines(units: Sequence[RockUnit], rankings: Sequence[Ranking]) -> Iterator[str]:
    """Yield the ranges as they were understood, then each class's verdict."""
    for unit in units:
        spans = (f"{name} {low:.10g} to {high:.10g}" for name, (low, high) in unit.ranges.items())
        yield f"Read {unit.name}: {'; '.join(spans)}"
    for number, ranking in enumerate(rankings, 1):
        line = f"Class {number}: {ranking.verdict}"
        if len(ranking.fitting) > 1:
            line += " (a tie)"
        elif ranking.candidates and not ranking.fitting:
            nearest = (match for match in ranking.candidates if match.rank == 1)
            line += ". Nearest: " + " or ".join(
                f"{match.unit} ({', '.join(match.outside)})" for match in nearest
            )
        yield f"{line}."


class Unreadable(ValueError):
    """Says what to write instead. The caller says where."""


def decimal_marks(cells: Iterable[object]) -> set[str]:
    """Return the marks that these cells prove to be decimal: "2,61" does, "1,295" does not."""
    text = _plain(" ; ".join(cell for cell in cells if isinstance(cell, str)))
    return shown_marks(re.findall(r"\d+(?:[.,]\d+)+", text))


def read_range(cell: object, marks: set[str], end: str = "") -> Range | None:
    """Return (low, high), infinite at an open end, or None for a blank.

    `marks` are the decimal marks in use nearby. `end` is "min" or "max" for a cell that gives
    only that end.
    """
    if isinstance(cell, int | float):
        return None if math.isnan(cell) else _single(float(cell), end)
    text = _plain("" if cell is None else str(cell))
    if is_missing(text) or text == "any" or (end and text.lstrip("+-") in ("inf", "infinity", "∞")):
        return None
    if match := re.fullmatch(rf"(?:>=?|≥|over|above) ?{_NUMBER}|{_NUMBER} ?\+", text):
        low = _number(match[1] or match[2], marks)
        return (-math.inf, math.inf) if end == "max" else (low, math.inf)
    if match := re.fullmatch(rf"(?:<=?|≤|under|below|up to) ?{_NUMBER}", text):
        high = _number(match[1], marks)
        return (-math.inf, math.inf) if end == "min" else (-math.inf, high)
    if not end and re.fullmatch(r"\d{1,3} [1-9]\d\d", text):
        raise Unreadable("could be one number or two. Remove the space, or put a dash in it")
    if match := re.fullmatch(rf"[~≈]? ?{_NUMBER}", text):
        return _single(_number(match[1], marks), end)
    if end:
        raise Unreadable("is not a number. Write one, or leave the cell blank")
    if match := re.fullmatch(rf"{_NUMBER} ?(?:±|\+/?-) ?{_NUMBER}", text):
        middle, spread = _number(match[1], marks), abs(_number(match[2], marks))
        return middle - spread, middle + spread
    if match := re.fullmatch(rf"{_NUMBER} ?(?:-|to|a|à|bis|\.\.\.?|…|~) ?{_NUMBER}", text):
        low, high = _number(match[1], marks), _number(match[2], marks)
        if low > high and low >= 0:  # "-2 to -5" is usual, but "428-95" is shorthand or a slip
            raise Unreadable("runs from high to low. Write both ends in full, the lower first")
        return min(low, high), max(low, high)
    raise Unreadable('is not a range. Write it like "2.61–2.69", "-5 to 3" or ">100"')


def _plain(text: str) -> str:
    text = re.sub("[‐‑‒–—−]", "-", " ".join(text.casefold().split()))
    text = re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text)  # of other scripts
    text = re.sub(r" ?[x×*] ?10\^", "e", text)
    return re.sub(rf"(?<=\d) ?(?:{_MEASURE})(?![a-z])", "", text)


def _single(value: float, end: str) -> Range:
    return -math.inf if end == "max" else value, math.inf if end == "min" else value


def _number(text: str, marks: set[str]) -> float:
    notation = Notation.of([text])
    if is_ambiguous(text):
        candidates, bare = marks or set(text) & {"."}, text.lstrip("+-")
        if len(candidates) != 1:
            raise Unreadable(
                f"is ambiguous, as {bare} could have decimals or thousands. "
                f"Write {re.sub('[.,]', '', bare)} or {bare}0"
            )
        notation = Notation(min(candidates), grouped=True)
    try:
        return notation.read(text)
    except ValueError:
        raise Unreadable("is not a number. Check its points and commas") from None
