"""The unit of a layer's values: the user's text, which is shown and compared but not converted."""

from __future__ import annotations

import re
import unicodedata

from ..names import one_line
from .headings import is_unit, split_unit, with_unit

# The unit of a pure number, as CF writes it
DIMENSIONLESS = "1"
_LONGEST = 40
_UNSTATED = ("none", "unknown", "n/a", "-")
# Spellings of one unit, in lower case and without spaces or punctuation
_SPELLINGS = (
    r"ppm|g/t|gpt|mg/kg|[μu]g/g",
    r"ppb|mg/t|[μu]g/kg|ng/g",
    r"(wt)?(%|pct|perc(ent)?)",
    r"nt|nanoteslas?|gammas?",
    r"mgals?|milligals?",
    r"[μu]m/s2|gu",
    r"(ohm|ω)/?m(et(re|er)s?)?",
    r"g/cm3|g/cc|t/m3",
    r"m|met(re|er)s?",
    r"ft|foot|feet",
    r"°|deg(rees?)?",
)


def layer_unit(name: str, declared: str = "", renamed: bool = False) -> str:
    """Return a layer's unit, or "": the one that its file has `declared`, or else that in its name.
    If the user has `renamed` the layer, the name comes first."""
    declared = one_line(declared)[:_LONGEST]
    declared = "" if declared.casefold() in _UNSTATED else declared
    return (_unit_in(name) or declared) if renamed else (declared or _unit_in(name))


def column_unit(heading: str) -> str:
    """Return a column's unit, or "". Readers put any text from a row of units in brackets."""
    unit = split_unit(heading)[1]
    return "" if unit.isdigit() else layer_unit("", unit)


def _unit_in(name: str) -> str:
    """A name may also end in a remark or a depth, as "TMI (rtp)" and "slice 10 m" do."""
    quantity, unit = split_unit(name)
    if name.endswith("]") or (name.endswith(")") and "/" in unit):
        return "" if unit.isdigit() else unit
    is_depth = quantity[-1:].isdigit() and unit in ("m", "km", "ft")
    return unit if is_unit(unit) and not is_depth and "/" not in quantity else ""


def without_stated_unit(name: str) -> str:
    """Return a layer's name without any unit that ends it."""
    return split_unit(name)[0] if _unit_in(name) else name


def labelled(name: str, unit: str) -> str:
    """Return a heading such as "Mag (nT)", which never has its unit twice."""
    return name if unit in (DIMENSIONLESS, split_unit(name)[1]) else with_unit(name, unit)


def ratio_unit(numerator: str, denominator: str) -> str:
    """Return the unit of a ratio, or "" if that of either part is unknown."""
    if not (numerator and denominator):
        return ""
    if not units_differ(numerator, denominator):
        return DIMENSIONLESS
    return f"{numerator}/({denominator})" if "/" in denominator else f"{numerator}/{denominator}"


def units_differ(first: str, second: str) -> bool:
    """Whether both units are known, and are not spellings of the same one."""
    return bool(first and second) and _unit_key(first) != _unit_key(second)


def is_electrical(unit: str) -> bool:
    """Whether a unit is that of resistivity or of conductivity."""
    return _unit_key(unit) in (_unit_key("ohm m"), "s/m", "ms/m")


def _unit_key(unit: str) -> str:
    text = re.sub(r"[\s._*^·-]", "", unicodedata.normalize("NFKC", unit).casefold())
    return next((spellings for spellings in _SPELLINGS if re.fullmatch(spellings, text)), text)
