"""The rule for fill values: numbers that stand for "no data" although no tag says so.

Bands, 3D properties and fields of tables all use it. tests/features/test_fills.py fixes its limits.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, Literal

import numpy as np

from ..arrays import Floats, quantiles

Verdict = Literal["fill", "doubtful", "data"]

# No measurement is this large: it covers 1e20, −1e32, 1.70141e38 and every rounding of ±3.4e38.
HUGE = 0.99e20
# Sea-Bird marks a bad scan with this, which lies among the values rather than beyond them.
_BAD_SCAN = -9.99e-29

# What people type for "none". Smaller round numbers, such as 1000 ohm-m, are too often meant.
_NINES = {
    float(f"{sign}{'9' * digits}{decimals}")
    for sign, fewest in (("-", 2), ("+", 3))
    for digits in range(fewest, 16)
    for decimals in ("", ".9", ".99", ".999", ".25")
}
_ROUND = {*(-(10.0**n) for n in range(2, 20)), *(10.0**n for n in range(6, 20)), 255.0}
_TYPE_LIMITS = {
    float(limit)
    for bits in (16, 32, 64)
    for half in [2 ** (bits - 1)]
    for limit in (-half, 1 - half, half - 1, 2 * half - 1)
}

# Ordinary cells within this share of a value are near it, and this many run up to a bound.
_NEAR = 0.05
_RUN_UP = 20
# A value this many times the size of all others is far from them, however skewed they are.
_FAR = 30
# The ordinary values are summed up from at most this many of them.
_SAMPLE = 100_000


class FillValues:
    """Blanks one band's fill values. `scan` yields all of its stored numbers, in pieces.

    `real` is a value that the user has declared to be data.
    """

    def __init__(self, scan: Callable[[], Iterable[Floats]], real: float | None = None) -> None:
        self.found: set[float] = set()
        self._scan = scan
        self.verdicts: dict[float, Verdict] = {} if real is None else {real: "data"}
        self._lock = threading.Lock()

    def blank(self, values: Floats) -> dict[float, int]:
        """Set fill values and infinities to NaN. Return how many cells held each fill value."""
        low = np.fmin.reduce(values, axis=None, initial=np.inf)
        high = np.fmax.reduce(values, axis=None, initial=-np.inf)
        counts = {}
        for side, extreme in ((-1, float(low)), (1, float(high))):
            if side * extreme >= HUGE and (hits := side * values >= HUGE).any():
                values[hits] = np.nan
                counts[float(f"{extreme:.6g}")] = int(hits.sum())
        stored, typed = _placeholders(values.dtype)
        for index in range(stored.searchsorted(low), stored.searchsorted(high, "right")):
            value, meant = float(stored[index]), float(typed[index])
            if self.verdicts.get(value) in ("data", "doubtful"):
                continue
            hits = values == stored[index]
            if hits.any() and self._verdict(value, meant) == "fill":
                values[hits] = np.nan
                counts[meant] = int(hits.sum())
        self.found.update(filter(np.isfinite, counts))
        return counts

    def warnings(self, name: str) -> list[str]:
        """Return a sentence for each value that was kept although it may be a fill."""
        return [
            f'"{name}" repeats {value:.7g}, well above its other values. It is kept as a ceiling. '
            "If it means no data, declare it as nodata or empty those cells."
            for value, verdict in sorted(self.verdicts.items())
            if verdict == "doubtful"
        ]

    def _verdict(self, value: float, meant: float) -> Verdict:
        """Judge a value once, on the whole band, so that no block's answer differs."""
        with self._lock:
            if value not in self.verdicts:
                self.verdicts[value] = _judge(value, meant, self._scan())
            return self.verdicts[value]


def blank_fills(name: str, values: Floats, warn: Callable[[str], None]) -> dict[float, int]:
    """Blank the fills of a layer that is in memory whole, and return the count of each."""
    pieces = np.array_split(values, min(len(values), values.size // _SAMPLE) or 1)
    fills = FillValues(lambda: pieces)
    counts = fills.blank(values)
    for warning in fills.warnings(name):
        warn(warning)
    return counts


@cache
def _placeholders(dtype: np.dtype[Any]) -> tuple[Floats, Floats]:
    """Return the placeholders in order as this type may hold them, and each as it was typed."""
    typed = [_BAD_SCAN, *sorted({*_NINES, *_TYPE_LIMITS}), *_ROUND]
    # A value may have passed through float32. Where two then coincide, the exact one is meant.
    meant = dict(zip(np.array(typed, np.float32).tolist(), typed, strict=True))
    meant |= {value: value for value in typed if float(dtype.type(value)) == value}
    stored = sorted(meant)
    return np.array(stored, dtype), np.array([meant[value] for value in stored])


def _judge(value: float, meant: float, pieces: Iterable[Floats]) -> Verdict:
    """Decide whether a placeholder stands apart from the ordinary values of its layer."""
    if meant == _BAD_SCAN:
        return "fill"
    # Instruments and inversions stop at ceilings and round bounds, but not at −999.
    may_be_bound = value > 0 or meant in _ROUND
    margin = _NEAR * abs(value)
    equal = below = above = near = 0
    sample, stride = np.empty(0), 1
    for piece in pieces:
        ordinary = piece[(np.abs(piece) < HUGE) & ~np.isin(piece, _placeholders(piece.dtype)[0])]
        lower, higher = ordinary < value + margin, ordinary > value - margin
        equal += int(np.count_nonzero(piece == value))
        below += int(lower.sum())
        above += int(higher.sum())
        near += int((lower & higher).sum())
        if may_be_bound and near >= _RUN_UP:
            return "data"
        sample = np.append(sample, ordinary[::stride])
        while len(sample) > _SAMPLE:
            sample, stride = sample[::2], 2 * stride
    if not len(sample):
        return "data" if meant in _ROUND else "fill"
    low, high = quantiles(sample, [0.001, 0.999])
    gap = max(low - value, value - high)
    if equal <= min(below, above) or (equal == 1 and gap < abs(value) / 2):
        return "data"
    if may_be_bound and near > 0.01 * len(sample):
        return "data"
    if not may_be_bound or meant in _TYPE_LIMITS:
        return "fill"
    # A long tail, as of resistivity, can reach a ceiling that is many times its highest value.
    top, median = max(abs(low), abs(high)), float(np.median(np.abs(sample)))
    reach = top * (min(_FAR, (top / median) ** 2) if median else _FAR)
    apart = gap > high - low and not top < abs(value) <= reach
    if meant in _ROUND:
        return "fill" if apart and high > low else "data"
    return "fill" if apart else "doubtful" if equal > 1 and value > high else "data"
