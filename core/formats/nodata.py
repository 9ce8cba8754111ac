"""Numbers that stand for "no data" in a band, although no tag says so."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable

import numpy as np

from ..arrays import Floats

# No measurement is this large: it covers −1e32, 1.70141e38 and every rounding of ±3.4e38.
_HUGE = 0.99e30
_WHOLE = (-(2**31), -9999999, -999999, -99999, -32768, -32767, -9999, -999)
_INEXACT = (-1e10, -9999.9, -999.9, -999.25)
_SENTINELS = sorted(
    {*_WHOLE, *_INEXACT, *np.array(_INEXACT, "f4").tolist(), 9999, 32767, 65535, 99999, 999999}
)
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
            if _HUGE <= abs(extreme) < np.inf:
                self.found.add(float(f"{extreme:.6g}"))
        if low <= -_HUGE or high >= _HUGE:
            values[np.abs(values) >= _HUGE] = np.nan
        for sentinel in _SENTINELS:
            if low <= sentinel <= high:
                hits = values == sentinel
                if hits.any() and self._is_fill(sentinel):
                    values[hits] = np.nan
                    self.found.add(round(sentinel, 2))

    def _is_fill(self, sentinel: float) -> bool:
        """Judged once, on the whole band: fill outnumbers the ordinary cells near or beyond it."""
        with self._lock:
            if sentinel not in self.verdicts:
                counts = np.zeros(4)
                margin = _NEAR * abs(sentinel)
                for values in self._scan():
                    ordinary = values[(np.abs(values) < _HUGE) & ~np.isin(values, _SENTINELS)]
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
