"""Fitted transforms: plain data that take layers from field units to what is scaled and clustered.

Rows are layers, followed by one more for each angle. NaN stays NaN.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers
from ..formats.units import DIMENSIONLESS
from ..prototypes import group_members

# The steps that take several rows together, as the parts of a composition
LOG_RATIOS = ("clr", "ilr")
KINDS = ("log", "asinh", "clip", "normal", "angle", *LOG_RATIOS, "detrend", "depth")
# Gives the (2, cells) eastings and northings, and in 3D a row of depths, which few steps need.
Locations = Callable[[], Floats]

# The order of the polynomial, by the count of its numbers
ORDERS = {7: 1, 10: 2, 14: 3}
# A trend is used out to this many half-sizes from the centre of the area that it was fitted on.
_OVERHANG = 1.2
# The most depths in a trend with depth
_MOST_SLABS = 40

# Iterations that estimate the typical log-ratios where parts are missing
_CLR_ITERATIONS = 20
# Points on the curve from values to normal scores
_SCORE_KNOTS = 129


@dataclass(frozen=True)
class Step:
    """One transform of some rows. Only log-ratios have several. `numbers` are, for

    log: the floor and the base; asinh: the scale; clip: the two limits; normal: values, then their
    scores; angle: the period; clr and ilr: a floor per row; detrend and depth: see `fit_trend`
    and `fit_profile`.

    `typical` is clr's mean log-ratio of each row. Without it, a cell needs every one of the rows.
    """

    kind: str
    rows: tuple[int, ...]
    numbers: tuple[float, ...]
    typical: tuple[float, ...] = ()

    def is_sound(self) -> bool:
        """Return whether the numbers suit the kind, for steps read from a file."""
        count, positive = len(self.numbers), min(self.numbers) > 0
        fits = {
            "log": count == 2 and positive and self.numbers[1] > 1,
            "asinh": count == 1 and positive,
            "clip": count == 2,
            "normal": count % 2 == 0,
            "depth": count % 2 == 0,
            "angle": count == 1 and positive,
            "clr": count == len(self.rows) and positive and len(self.typical) in (0, count),
            "ilr": count == len(self.rows) > 1 and positive,
            "detrend": count in ORDERS and min(self.numbers[2:4]) > 0,
        }
        return fits.get(self.kind, False) and (len(self.rows) == 1 or self.kind in LOG_RATIOS)

    def apply(self, values: Floats, locations: Locations, floored: Counter[int]) -> Floats:
        """Change `values`, and count by row the cells that a logarithm could not take."""
        first = values[self.rows[0]]
        if self.kind in ("log", *LOG_RATIOS):
            for row, floor in zip(self.rows, self.numbers, strict=False):
                low = values[row] <= 0
                floored[row] += int(low.sum())
                values[row] = np.log(np.where(low, floor, values[row]))
            if self.kind == "log":
                first /= float(np.log(self.numbers[1]))
            elif self.kind == "ilr":
                values[list(self.rows)] = pivot_coordinates(values[list(self.rows)])
            else:
                values[list(self.rows)] = centred_log_ratios(values[list(self.rows)], self.typical)
        elif self.kind == "asinh":
            first[:] = np.arcsinh(first / self.numbers[0])
        elif self.kind == "clip":
            first.clip(*self.numbers, out=first)
        elif self.kind == "normal":
            scores = np.interp(first, *np.reshape(self.numbers, (2, -1)))
            first[:] = np.where(np.isnan(first), np.nan, scores)
        elif self.kind == "detrend":
            first -= trend_at(self.numbers, locations())
        elif self.kind == "depth":
            first -= np.interp(locations()[2], *np.reshape(self.numbers, (2, -1)))
        else:
            turn = first * (2 * np.pi / self.numbers[0])
            first[:] = np.cos(turn)
            return np.vstack([values, np.sin(turn)])
        return values


@dataclass(frozen=True)
class Transforms:
    """A model's steps, in order, and the `spike_limits` (row, low, high) that follow them."""

    steps: tuple[Step, ...] = ()
    spike_limits: tuple[tuple[int, float, float], ...] = ()

    @property
    def angles(self) -> list[Step]:
        """The steps that turn an angle into its cosine and sine."""
        return [step for step in self.steps if step.kind == "angle"]

    @property
    def periods(self) -> dict[int, float]:
        """The period of each angle, by row."""
        return {step.rows[0]: step.numbers[0] for step in self.angles}

    @property
    def compositions(self) -> list[list[int]]:
        """The rows of each clr step."""
        return [list(step.rows) for step in self.steps if step.kind == "clr"]

    def row_names(self, layers: Sequence[str]) -> tuple[str, ...]:
        """Return the names of the transformed rows: an angle has a "cos" and a "sin"."""
        names = list(layers)
        for step in self.angles:
            names[step.rows[0]] += " cos"
            names.append(f"{layers[step.rows[0]]} sin")
        return tuple(names)

    def row_units(self, units: Sequence[str]) -> tuple[str, ...]:
        """Return the units of the transformed rows, given the layers'. "" stays unknown."""
        rows = list(units)
        for step in self.steps:
            for row in step.rows:
                if rows[row] and step.kind == "log":
                    base = "ln" if np.isclose(step.numbers[1], np.e) else f"log{step.numbers[1]:g}"
                    rows[row] = f"{base}({rows[row]})"
                elif rows[row] and step.kind not in ("clip", "detrend", "depth"):
                    rows[row] = DIMENSIONLESS
        return (*rows, *(rows[step.rows[0]] for step in self.angles))

    def apply(
        self, values: Floats, locations: Locations, floored: Counter[int] | None = None
    ) -> Floats:
        """Transform (layers, cells) into (rows, cells), with spikes at their full height."""
        values = values.copy() if self.steps else values
        for step in self.steps:
            values = step.apply(values, locations, Counter() if floored is None else floored)
        return values

    def clip_spikes(self, values: Floats) -> Floats:
        """Return transformed values with spikes cut down to their limits."""
        values = values.copy() if self.spike_limits else values
        for row, low, high in self.spike_limits:
            values[row].clip(low, high, out=values[row])
        return values


def fit_step(
    kind: str, asked: tuple[float, ...], rows: tuple[int, ...], values: Floats, locations: Floats
) -> Step:
    """Fit a step, with the numbers that the user gave, to a sample of its rows."""
    present = np.isfinite(values[rows[0]])
    first = values[rows[0], present].astype(np.float64)
    numbers: Floats | list[float]
    if kind in ("log", *LOG_RATIOS):
        # Half the least positive value, as for assays below the detection limit.
        numbers = [float(values[row][values[row] > 0].min()) / 2 for row in rows]
        if kind == "clr":
            logs = np.log(np.maximum(values[list(rows)], np.array(numbers)[:, None]))
            return Step(kind, rows, tuple(numbers), tuple(typical_log_ratios(logs).tolist()))
        if kind == "log":
            numbers += list(asked or (10,))
    elif kind == "asinh":
        numbers = list(asked) or [float(np.median(np.abs(first[first != 0]))) if first.any() else 1]
    elif kind == "clip":
        low = (*asked, 1)[0]
        numbers = np.percentile(first, [low, asked[1] if len(asked) > 1 else 100 - low])
    elif kind == "normal":
        numbers = _normal_scores(np.sort(first))
    elif kind == "detrend":
        numbers = fit_trend(first, locations[:, present], int((*asked, 1)[0]))
    elif kind == "depth":
        numbers = fit_profile(first, locations[2, present])
    else:
        numbers = list(asked or (360,))
    return Step(kind, rows, tuple(map(float, numbers)))


def _normal_scores(ordered: Floats) -> Floats:
    """Return knots that are evenly spaced in score, so that the tails are resolved. Ties share a
    rank."""
    from statistics import NormalDist

    normal, count = NormalDist(), len(ordered)
    extreme = normal.inv_cdf(0.5 / count)
    shares = [normal.cdf(score) for score in np.linspace(extreme, -extreme, _SCORE_KNOTS)]
    knots = np.unique(np.quantile(ordered, shares, method="inverted_cdf"))
    ranks = (ordered.searchsorted(knots, "left") + ordered.searchsorted(knots, "right")) / 2
    return np.append(knots, [normal.inv_cdf(rank / count) for rank in ranks])


def fit_trend(values: Floats, locations: Floats, order: int) -> Floats:
    """Fit a polynomial in easting and northing to (cells,) of values, ignoring spikes.

    Returns the centre and half-size of the area (two numbers each), then the coefficients of 1, x,
    y, x², xy, y², … in coordinates that run from −1 to 1 over that area.
    """
    low, high = locations[:2].min(axis=1), locations[:2].max(axis=1)
    frame = np.append((low + high) / 2, np.where(high > low, (high - low) / 2, 1))
    terms = _polynomial_terms(frame, locations, order).T
    # Spikes must not tilt the surface, so each fit leaves out what the last one missed by far.
    misfit = np.abs(values - np.median(values))
    for _ in range(3):
        usual = misfit <= 5 * np.quantile(misfit, 0.9)
        coefficients = np.linalg.lstsq(terms[usual], values[usual], rcond=None)[0]
        misfit = np.abs(values - terms @ coefficients)
    return np.append(frame, coefficients)


def trend_at(numbers: Sequence[float], locations: Floats) -> Floats:
    """Return the trend that `fit_trend` gave, at (2, cells) of eastings and northings."""
    return np.array(numbers[4:]) @ _polynomial_terms(
        np.array(numbers[:4]), locations, ORDERS[len(numbers)]
    )


def trend_covers(numbers: Sequence[float], locations: Floats) -> bool:
    """Return whether the locations lie where the trend was fitted. Elsewhere it would be a
    guess."""
    return bool(np.abs(_polynomial_terms(np.array(numbers[:4]), locations, 1)).max() <= _OVERHANG)


def _polynomial_terms(frame: Floats, locations: Floats, order: int) -> Floats:
    x, y = (locations[:2] - frame[:2, None]) / frame[2:, None]
    return np.array([x ** (n - j) * y**j for n in range(order + 1) for j in range(n + 1)])


def fit_profile(values: Floats, depths: Floats) -> Floats:
    """Fit a trend with depth, and return its depths followed by the median at each.

    Medians, so that a body does not cast its shadow over the rest of its levels.
    """
    slabs = _slabs(depths)
    return np.array([np.median(array[slab]) for array in (depths, values) for slab in slabs])


def share_of_depth(values: Floats, depths: Floats) -> float:
    """Return how much of the variance depth alone explains, 0 to 1."""
    present = np.isfinite(values)
    values = values[present].astype(np.float64)
    within = sum(len(slab) * values[slab].var() for slab in _slabs(depths[present]))
    return float(1 - within / (len(values) * values.var())) if np.ptp(values) > 0 else 0.0


def _slabs(depths: Floats) -> list[Integers]:
    """Return the cells of each level, or of slabs with equally many cells where levels are too
    many."""
    tops = np.unique(depths)
    if len(tops) > _MOST_SLABS:
        shares = np.arange(_MOST_SLABS) / _MOST_SLABS
        tops = np.unique(np.quantile(depths, shares, method="lower"))
    return group_members(tops.searchsorted(depths, "right") - 1, len(tops))


def centred_log_ratios(logs: Floats, typical: Sequence[float]) -> Floats:
    """Return the centred log-ratios of (parts, cells) of logarithms.

    A missing part stays NaN, and the others are centred as if it stood in its `typical` ratio to
    them. That shift is only an estimate, and `missing.marginal` measures such a cell in a way that
    does not depend on it. A part that is alone has no ratio, so it is NaN.
    """
    ratios = logs - logs.mean(axis=0)
    if len(typical):
        present = np.isfinite(logs).sum(axis=0)
        partial = np.flatnonzero((present > 1) & (present < len(logs)))
        some = logs[:, partial]
        ratios[:, partial] = some - np.nanmean(some - np.array(typical)[:, None], axis=0)
    return ratios


def pivot_coordinates(logs: Floats) -> Floats:
    """Return the isometric log-ratios of (parts, cells) of logarithms (Hron et al. 2010).

    Each part is set against the geometric mean of the parts after it, and is NaN if any of them is
    missing. There is one coordinate fewer than parts, so the last row is 0.
    """
    ratios = np.empty_like(logs)
    for row in range(len(logs) - 1):
        after = len(logs) - row - 1
        ratios[row] = (after / (after + 1)) ** 0.5 * (logs[row] - logs[row + 1 :].mean(axis=0))
    ratios[-1] = np.where(np.isnan(ratios[-2]), np.nan, 0)
    return ratios


def typical_log_ratios(logs: Floats) -> Floats:
    """Return each part's mean centred log-ratio, from (parts, cells) of which none need be
    complete."""
    typical = np.zeros(len(logs))
    for _ in range(1 if np.isfinite(logs).all() else _CLR_ITERATIONS):
        ratios = centred_log_ratios(logs, typical.tolist())
        typical = np.nansum(ratios, axis=1) / np.isfinite(ratios).sum(axis=1).clip(1)
        typical -= typical.mean()
    return typical
