"""Numbers that stand for "no data" in a band or a field, although no tag says so."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable

import numpy as np

from ..arrays import Floats

# No measurement is this large: it covers 1e20, −1e32, 1.70141e38 and every rounding of ±3.4e38.
HUGE = 0.99e20
_NINES = [10**digits - 1 for digits in range(2, 11)]
_LISTED = [
    *(-nines for nines in _NINES),
    *(nines for nines in _NINES if nines >= 9999),
    *(-99.9, -99.99, -99.999, -999.9, -999.99, -999.999, -9999.9, -9999.99, -9999.999),
    *(-99999.9, -99999.99, -999999.9, 99999.9, 99999.99, 999999.9),
    *(-999.25, -9999.25, -1e10),
    *(-(2**31), 1 - 2**31, -32768, -32767, 32767, 65535),  # the ends of the integer types
]
# The one list, for every source, with each value also as float32 holds it, unless that makes it
# a round number. A value is fill only where it stands apart from the data. The tests that fix this
# are in tests/tables/test_values.py.
FILL_VALUES = sorted(
    {*_LISTED, *(single for single in np.array(_LISTED, "f4").tolist() if single % 10)}
)
# Sea-Bird marks a bad scan with this, which lies among the values rather than beyond them.
BAD_SCAN = -9.99e-29
# Ordinary cells within 2% of a value are near it, and 20 of them show a sensor at its ceiling.
_RUN_UP = 20
_NEAR = 0.02


class FillValues:
    """Blanks one band's fill values. `scan` yields all of its stored numbers, in pieces."""

    def __init__(self, scan: Callable[[], Iterable[Floats]], real: float | None = None) -> None:
        self.found: set[float] = set()
        self._scan = scan
        self.verdicts: dict[float, bool] = {} if real is None else {real: False}
        self._lock = threading.Lock()

    def blank(self, values: Floats) -> None:
        """Set fill values and infinities to NaN."""
        low = np.fmin.reduce(values, axis=None, initial=np.inf)
        high = np.fmax.reduce(values, axis=None, initial=-np.inf)
        for extreme in (float(low), float(high)):
            if HUGE <= abs(extreme) < np.inf:
                self.found.add(float(f"{extreme:.6g}"))
        if low <= -HUGE or high >= HUGE:
            values[np.abs(values) >= HUGE] = np.nan
        for sentinel in FILL_VALUES:
            if low <= sentinel <= high:
                hits = values == sentinel
                if hits.any() and self._is_fill(sentinel):
                    values[hits] = np.nan
                    self.found.add(min(_LISTED, key=lambda listed: abs(listed - sentinel)))

    def _is_fill(self, sentinel: float) -> bool:
        """Judged once, on the whole band: fill outnumbers the ordinary cells near or beyond it."""
        with self._lock:
            if sentinel not in self.verdicts:
                counts = np.zeros(4)
                margin = _NEAR * abs(sentinel)
                for values in self._scan():
                    ordinary = values[(np.abs(values) < HUGE) & ~np.isin(values, FILL_VALUES)]
                    sides = ordinary < sentinel + margin, ordinary > sentinel - margin
                    counts += [
                        np.count_nonzero(mask)
                        for mask in (values == sentinel, *sides, sides[0] & sides[1])
                    ]
                equal, below, above, near = counts
                # A sensor that saturates has values running all the way up to its ceiling.
                saturated = sentinel > 0 and near >= max(_RUN_UP, equal / _RUN_UP)
                self.verdicts[sentinel] = bool(equal > min(below, above) and not saturated)
            return self.verdicts[sentinel]
