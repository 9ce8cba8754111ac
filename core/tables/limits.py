"""Values beyond a detection limit, and numbers that stand for something else."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import numpy as np

from ..arrays import Floats
from ..feedback import Feedback

_FILL = re.compile(r"-99+(\.9+|\.25)?|-3276[78]|-214748364[78]|99999+(\.9+)?")
_HUGE = 1e20
# Sea-Bird marks a bad scan with this, which lies among the values rather than beyond them.
_BAD_SCAN = -9.99e-29
_MOST_CODES = 6
_ELEMENTS = (
    "Li|Be|B|C|F|Na|Mg|Al|Si|P|S|Cl|K|Ca|Sc|Ti|V|Cr|Mn|Fe|Co|Ni|Cu|Zn|Ga|Ge|As|Se|Br|Rb|Sr|Y|Zr|Nb|"
    "Mo|Ru|Rh|Pd|Ag|Cd|In|Sn|Sb|Te|Cs|Ba|La|Ce|Pr|Nd|Sm|Eu|Gd|Tb|Dy|Ho|Er|Tm|Yb|Lu|Hf|Ta|W|Re|Os|"
    "Ir|Pt|Au|Hg|Tl|Pb|Bi|Th|U"
)
_ASSAY = re.compile(rf"({_ELEMENTS})(\d?O\d?T?)?([\W_]*(pp[mb]|pct|wt|g/?p?t|mg/kg)?[\W_]*)", re.I)
_SIGNED = re.compile(
    r"[δΔεγ‰°]|delta|eps|elev|alti|height|depth|grav|boug|anom|resid|temp|magn|susc|score|"
    r"(?<![a-z])(d\d+[a-z]+|dd|e(nd|hf|sr)|log\w*|ln|lat\w*|lon\w*|east\w*|north\w*|pc\d+|"
    r"[xz]|rl|dem|dip|loi|eh|orp|sp|tmi|rtp|mag|mgal|nt|mv|m|ft)(?![a-z])",
    re.I,
)


def apply_limits(
    name: str, values: Floats, marked: Mapping[str, Sequence[int]], feedback: Feedback
) -> Floats:
    """`values`, changed in place. `marked` has the rows written as "<", ">", "bdl" and "nd".

    Below a limit x, the value is x/2. Above one, it is x. Without a stated limit, x is the field's
    least limit or else its least positive value.
    """
    below, above, unstated, undecided = (list(marked.get(k, ())) for k in ("<", ">", "bdl", "nd"))
    said = [f"{count:,} of {fill:.10g} taken as missing" for fill, count in _clear_fills(values)]
    limits = values[below]
    values[below] = np.where(limits > 0, limits / 2, limits)
    if below:
        said.append(f"{len(below):,} below a detection limit set to half of it")
    if _has_codes(name, values):
        coded = values < 0
        limits = np.concatenate([limits, -values[coded]])
        codes = ", ".join(f"{code:g}" for code in np.unique(values[coded]))
        values[coded] /= -2
        said.append(f"{coded.sum():,} negative ({codes}) taken as detection limits, set to half")
    if unstated:
        known = limits[limits > 0] if (limits > 0).any() else values[values > 0]
        values[unstated] = half = known.min() / 2 if known.size else np.nan
        outcome = f"set to {half:g}" if known.size else "taken as missing"
        said.append(f"{len(unstated):,} below an unstated detection limit {outcome}")
    if above:
        said.append(f"{len(above):,} above an upper limit set to that limit")
    if undecided:
        said.append(f'{len(undecided):,} "n.d." taken as not determined, so missing')
    if said:
        feedback.note(f'Values of "{name}": {"; ".join(said)}.')
    return values


def _ends(values: Floats) -> tuple[float, float]:
    return np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)


def _clear_fills(values: Floats) -> list[tuple[float, int]]:
    """Each fill and its count. A fill stands far from the rest: -999 m may be the sea floor."""
    cleared: list[tuple[float, int]] = []
    if (rows := np.abs(values - _BAD_SCAN) < 1e-34).any():
        values[rows] = np.nan
        cleared.append((_BAD_SCAN, int(rows.sum())))
    for _ in range(_MOST_CODES):
        before = len(cleared)
        for end in _ends(values):
            huge = abs(end) >= _HUGE
            if not (huge or _FILL.fullmatch(f"{end:.7g}") or _FILL.fullmatch(f"{end:.10g}")):
                continue
            rows = values == end
            low, high = _ends(values[~rows])
            if rows.any() and (huge or (low > end / 2 if end < 0 else high < end / 10)):
                values[rows] = np.nan
                cleared.append((end, int(rows.sum())))
        if len(cleared) == before:
            break
    return cleared


def _has_codes(name: str, values: Floats) -> bool:
    """Whether the negative values are a laboratory's way of writing "less than"."""
    if not _ends(values)[0] < 0 or _SIGNED.search(name):
        return False
    negative = values[values < 0]
    if len(np.unique(negative[:1000])) > _MOST_CODES:
        return False
    limits, counts = np.unique(-negative, return_counts=True)
    positive = values[values > 0]
    digits = [f"{limit:.5e}"[:7].replace(".", "").rstrip("0") for limit in limits]
    if len(limits) > _MOST_CODES or not positive.size or max(map(len, digits)) > 2:
        return False
    # These may as well be a northing, or the components of a current.
    if _ASSAY.fullmatch(name.strip()) and name.strip() not in ("Y", "y", "u", "v", "w"):
        return True
    # A signed quantity passes through zero, where a concentration stops at its limit.
    return bool(
        counts.min() > 1
        and all(len(each) == 1 or each == "25" for each in digits)
        and not (values == 0).any()
        and positive.min() >= limits[0] * (1 - 1e-6)
        and len(np.unique(positive)) > 2 * len(limits) + 2
    )
