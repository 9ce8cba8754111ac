"""The fields that place a row in a drill hole, a well or a sounding, found by their headings."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any, NamedTuple

from ..arrays import Floats
from ..errors import InputError
from ..feedback import Feedback
from ..formats.headings import heading_words, split_unit, with_unit
from ..names import find_field
from ..settings import setting
from ..wording import quoted
from .limits import SIGNED, FieldLimits
from .records import Records

# "Y (ppm)" is yttrium.
_GRADE = re.compile("pp[mbt]|pct|%|g/", re.I)
_NUMBERED = re.compile(r"(.{0,80}[^\W\d_])[\s_.]?[(\[]?(\d{1,4})[)\]]?", re.ASCII)


class Role(NamedTuple):
    """What a field holds, in `words`. The `headings` are patterns, the most telling first, for a
    heading's letters and digits in lower case, without its unit."""

    words: str
    headings: tuple[str, ...]

    def candidates(self, names: Collection[str]) -> list[str]:
        """Return the fields that are named for this role, the likeliest first."""
        keys = {name: "".join(heading_words(name)) for name in names}
        return [
            name
            for pattern in self.headings
            for name, key in keys.items()
            if re.fullmatch(pattern, key) and not _GRADE.search(split_unit(name)[1])
        ]

    def find(self, names: Collection[str], given: str = "") -> str:
        """Return the field that was `given`, or else the likeliest, or else ""."""
        return find_field(given, names) if given else next(iter(self.candidates(names)), "")

    def require(self, records: Records, given: str = "") -> str:
        """Do as `find` does, but refuse a table that has no such field."""
        try:
            if name := self.find(records.columns, given):
                return name
        except InputError as error:
            raise InputError(f'In "{records.name}": {error}') from error
        raise InputError(
            f'"{records.name}" has no field for the {self.words} among '
            f"{quoted(list(records.columns)[:40])}. Name it in the tool's settings."
        )

    def setting(self, help: str = "") -> Any:
        """Declare a setting that names the field."""
        found = "Left blank, it is found by its heading."
        return setting("", f"Field of the {self.words}", f"{help} {found}".strip())


_NAMING = "(?:id|name|no|nr|num|number|code)?"
_DATUM = r"utm|mga|amg|gda|wgs|nad|grid|local|nat|\d[ns]?"
_FRAME = f"(?:collar|mid|best|orig|coord|loc|location|m|{_DATUM})*"
_OF_ROW = "(?:depth|dep|md|samp|sample|geol|geo|lith|interval|layer|m)?"

HOLE = Role("hole", (f"(?:(?:drill|bore)?hole|d?[bd]h|well(?:bore)?|uwi|boring){_NAMING}",))
SOUNDING = Role("sounding", (f"sounding{_NAMING}",))
LINE = Role("line", (f"(?:flight|survey)?line{_NAMING}",))
TOP = Role("top of each interval", (f"{_OF_ROW}from{_OF_ROW}", f"{_OF_ROW}top{_OF_ROW}"))
BASE = Role(
    "base of each interval", (f"{_OF_ROW}to{_OF_ROW}", f"{_OF_ROW}(?:base|bot|bottom){_OF_ROW}")
)
DEPTH = Role("depth down the hole", ("(?:measured|sample|downhole|mid)?dep(?:th?)?(?:md|m)?|md",))
SURVEYED = Role(
    "depth of each reading", (*DEPTH.headings, "at|surveydepth|dist(?:ance)?", *TOP.headings)
)
EASTING = Role("easting", (f"{_FRAME}east(?:ing)?{_FRAME}", f"{_FRAME}x{_FRAME}|(?:utm|mga)e"))
NORTHING = Role("northing", (f"{_FRAME}north(?:ing)?{_FRAME}", f"{_FRAME}y{_FRAME}|(?:utm|mga)n"))
LONGITUDE = Role("longitude", (f"{_FRAME}lon(?:g|gitude)?(?:dd)?{_FRAME}",))
LATITUDE = Role("latitude", (f"{_FRAME}lat(?:itude)?(?:dd)?{_FRAME}",))
ELEVATION = Role(
    "elevation",
    (f"{_FRAME}(?:z|rl|elev(?:ation)?){_FRAME}", "topo(?:graphy)?|dem|dtm|ground(?:elevation)?|kb"),
)
AZIMUTH = Role(
    "azimuth", ("(?:collar|grid|utm)?(?:az[im]{0,2}|azimuth?|bearing|brg)(?:grid|utm)?",)
)
DIP = Role("dip", ("(?:collar)?(?:dip|plunge)", "inc(?:l|lination)?|dev(?:i|iation)?"))


def position_fields(names: Collection[str]) -> tuple[str, str, str]:
    """Return the fields of easting, northing and elevation, with "" for any that is lacking.

    The x, y and z that `desurvey` appends come first. One whose name was taken has a number.
    """
    names = list(names)
    for x, y, z in reversed(list(zip(names, names[1:], names[2:], strict=False))):
        if re.fullmatch(r"x(_\d+)? y(_\d+)? z(_\d+)?", f"{x} {y} {z}"):
            return x, y, z
    x, y = EASTING.find(names), NORTHING.find(names)
    if not (x and y) and LONGITUDE.find(names):
        x, y = LONGITUDE.find(names), LATITUDE.find(names)
    return x, y, ELEVATION.find(names)


def signed_numbers(records: Records, field: str, feedback: Feedback) -> Floats:
    """Return a field of coordinates or angles, whose negative values are never codes."""
    return records.numbers(field, feedback, FieldLimits(negatives=SIGNED))


def layered_fields(names: Collection[str]) -> dict[str, list[str]]:
    """Return each run of numbered fields, in order, by their common heading.

    >>> layered_fields(["x", "rho_1 (ohm m)", "rho_2 (ohm m)", "thk[0]", "thk[1]"])
    {'rho (ohm m)': ['rho_1 (ohm m)', 'rho_2 (ohm m)'], 'thk': ['thk[0]', 'thk[1]']}
    """
    families: dict[str, dict[int, str]] = {}
    for name in names:
        quantity, unit = (name, "") if _NUMBERED.fullmatch(name) else split_unit(name)
        if match := _NUMBERED.fullmatch(quantity):
            families.setdefault(with_unit(match[1], unit), {})[int(match[2])] = name
    return {
        heading: [fields[number] for number in sorted(fields)]
        for heading, fields in families.items()
        if min(fields) <= 1 and len(fields) == max(fields) - min(fields) + 1
    }
