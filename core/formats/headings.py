"""What a column's heading says: its words, its unit, and whether it names a concentration."""

from __future__ import annotations

import re

_ELEMENTS = (
    "Li|Be|B|C|N|F|Na|Mg|Al|Si|P|S|Cl|K|Ca|Sc|Ti|V|Cr|Mn|Fe|Co|Ni|Cu|Zn|Ga|Ge|As|Se|Br|Rb|Sr|Y|Zr|"
    "Nb|Mo|Ru|Rh|Pd|Ag|Cd|In|Sn|Sb|Te|Cs|Ba|La|Ce|Pr|Nd|Sm|Eu|Gd|Tb|Dy|Ho|Er|Tm|Yb|Lu|Hf|Ta|W|Re|"
    "Os|Ir|Pt|Au|Hg|Tl|Pb|Bi|Th|U|gold|silver|copper|lead|zinc|nickel|grade"
)
# Words that happen to spell an oxide. "SnO" is one, and "SNo" is a serial number.
_WORDS = r"(?:not?|rho|geo|bio|bot|(?-i:SN[oO]|Sno))(?![^\W_])"
_ANALYTE = re.compile(rf"(?!{_WORDS})({_ELEMENTS})(\d?O\d?T?|\d)?(pp[mb]|pct)?(?![^\W_])", re.I)
# Alone, these may as well be a northing, or the components of a current.
_AXES = ("Y", "y", "N", "n", "u", "v", "w")
_TRACE_UNITS = r"pp[mbt]|g/t|gpt|[mµμu]g/(?:k?g|l)"
_UNITS = (
    rf"{_TRACE_UNITS}|(?:wt[ ._]*)?(?:%|pct)|perc(?:ent)?|[kcm]?m|ft|feet|(?:kilo)?met(?:re|er)s?|"
    r"deg(?:rees)?|psu|°C|k?g|k?g/\w+|[mk]?[ms]/[ms]|nT|mGal|cps|ohm[ ._-]?m"
)
_UNIT = re.compile(rf"[(\[].*[)\]]|{_UNITS}", re.I)
_UNIT_AT_END = re.compile(
    rf"[\s_][(\[](.+)[)\]]$|(?<=.)[(\[]({_UNITS})[)\]]$|(?:[\s_]|(?<=.)(?=%))({_UNITS})$", re.I
)


def is_unit(cell: str) -> bool:
    """Whether a cell holds just a well-known unit, or anything in brackets."""
    return bool(_UNIT.fullmatch(cell))


def split_unit(heading: str) -> tuple[str, str]:
    """Return the quantity and the unit, which may be "", of "Cu (ppm)", "Cu_ppm" or "Cu%"."""
    heading = heading.strip()
    match = _UNIT_AT_END.search(heading[:200])
    if not match:
        return heading, ""
    return heading[: match.start()].strip(" _"), next(filter(None, match.groups())).strip()


def with_unit(quantity: str, unit: str) -> str:
    """Return the heading from which `split_unit` gives these back."""
    return f"{quantity} ({unit})" if quantity and unit else quantity


def heading_words(heading: str) -> list[str]:
    """Return the words of a heading in lower case, without its unit: "SampleID" has two."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", split_unit(heading)[0])
    return re.findall(r"[^\W_]+", spaced.casefold())


def is_analyte(heading: str) -> bool:
    """Whether a heading starts with an element or an oxide, as "Au_FA" and "SiO2 (%)" do."""
    return heading.strip() not in _AXES and bool(_ANALYTE.match(heading.strip()))


def is_formula(cell: str) -> bool:
    """Whether a cell is just an element or an oxide, with any unit. "B1" may be a sample."""
    return bool(re.fullmatch(rf"({_ELEMENTS})(\d?O\d?[Tt]?)?", split_unit(cell)[0]))


def is_concentration(heading: str) -> bool:
    """Whether a heading names an analyte, or has a unit such as ppm."""
    return is_analyte(heading) or bool(re.fullmatch(_TRACE_UNITS, split_unit(heading)[1], re.I))
