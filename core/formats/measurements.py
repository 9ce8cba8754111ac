"""Which columns of a table or a block model are measurements.

The values are asked first. A heading decides only where they could be either, and an identifier's
heading counts only over whole numbers.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from ..arrays import Floats, Integers
from ..lengths import metres_in
from ..wording import quoted
from .headings import heading_words, is_analyte, is_concentration, split_unit

CODES = "holds class codes"
# Patterns are looked for in so many rows from the top.
ROWS_JUDGED = 20_000
# Fewer rows than this can show a pattern by chance. See tests/tables/test_measurements.py.
_FEWEST_ROWS = 20
# The share of rows that must follow a pattern, which starts again in each hole or line
_MOST = 0.8

_RECORD = (
    "samp(?:le)?|hole|[bd]h|well|station|stn|site|line|flight|survey|rec(?:ord)?|row|index|"
    "fid(?:ucial)?|o(?:gc)?fid|[og]id|year|date|time|batch|job|(?:work)?order|d[ei]spatch|cert(?:ificate)?|"
    "tray|rack"
)
_NUMBERING = "id|no|nr|num|number"
_IDENTIFIER = re.compile(rf"(?:{_RECORD}|object|unique|lab|block|cell)(?:{_NUMBERING})")
_CODE = re.compile(
    r"code?|class|type|flag|(?:rock|lith(?:o|ology)?|unit|facies|formation|strat|domain|zone|"
    r"geol(?:ogy)?)(?:code|type|id)?"
)
_OF_SAMPLE = "sample|core|pulp|total|dry|wet|net|rec(?:eive|v)?d|rec|of|as|kg|pct"
# How much was drilled, received or ground, which says nothing of the rock
_HANDLING = re.compile(
    rf"(?:{_OF_SAMPLE}){{0,2}}(?:weight|wg?h?t|mass|recov(?:ery)?|interval|dilution|"
    rf"(?<=sample)length|(?<=core)length|pass(?:ing)?\d*(?:[uμm]m)?)(?:{_OF_SAMPLE}){{0,2}}|wei\d+"
)
# How long and how well an analyser counted. Away from analyses, a duration may be a measurement.
_ANALYSER = re.compile(
    r"(?:duration|(?:live|real|dead|elapsed|test|beam|count|shape|exposure)\d?time)(?:\d|total)?|"
    r"e(?:nergy)?scale|resolution"
)
_CRAFT = (
    "tx|rx|bird|loop|sensor|aircraft|heli(?:copter)?|flight|flying|rad(?:ar)?|las(?:er)?|gps|"
    "baro|terrain|ground|inv(?:erted)?|delta"
)
_ATTITUDE = "[rl]?alt(?:itude|imeter)?|height|hg?t|clearance|roll|pitch|yaw|heading|speed"
# How an instrument was carried. Alone, "tilt" and "dz" are derivatives of a field.
_GEOMETRY = re.compile(
    rf"(?P<craft>(?:{_CRAFT}){{0,3}})(?:{_ATTITUDE}|(?P<doubtful>tilt|d[xyz]|[hv]?sep(?:aration)?))"
    rf"(?P<after>(?:{_CRAFT})?)(?:agl|raw|std)?"
)
_SURVEY_LINE = re.compile(rf"(?:line|flight|flt|fid(?:ucial)?)(?:{_NUMBERING})?")
_UNCERTAINTY = re.compile(
    r"err(?:or)?[123]?s?|unc(?:ertainty)?|[123](?:s[de]?|sigma|σ)|[lm]?dl|lo[drq]"
)
_GRID = r"utm|mga|amg|wgs|gda|nad|coord(?:inate)?s?"
_QUALIFIER = (
    rf"{_GRID}|point|collar|cent(?:re|er|roid)|mid|top|base|bottom|local|world|grid|gps|sample|"
    r"dd|dec|m|ft|\d{2,}[ns]?"
)
_AXIS = (
    r"[xyz]c?|(?:east|north)(?:ing)?|lat(?:itude)?|lon(?:g|gitude)?|elev(?:ation)?|altitude|rl|"
    r"dept|(?:depth)?(?:from|to)|depth|tvd(?:ss)?"
)
_POSITION = re.compile(
    rf"(?:{_QUALIFIER}){{0,3}}(?:{_AXIS})(?:{_QUALIFIER}){{0,3}}|"
    rf"[xyen](?:{_GRID}).*|(?:{_GRID}).*[xyen]|shape(?:area|len(?:g|gth)?)"
)
_RESULTS = "cluster class silhouette confidence novelty characters entropy distance n_used opacity"
_SHAPEFILE_NAME = 10


def non_measurements(
    numbers: Mapping[str, Floats], labels: Mapping[str, Integers] | None = None
) -> dict[str, str]:
    """Return the reason for each column of `numbers` that is no measurement.

    The rows are in the table's order, with NaN where missing. `labels` are its columns of names,
    each as a number for the name, or -1.
    """
    reasons = {}
    for (first, a), (second, b) in pairwise(numbers.items()):
        if not (is_concentration(first) and is_concentration(second)) and _are_positions(a, b):
            reasons[first] = reasons[second] = "position"
    keys = {name: "".join(heading_words(name)) for name in numbers}
    has_x = any("x" in key and _POSITION.fullmatch(key) for key in keys.values())
    headings = {_words(name): name for name in numbers}
    has_headings = not all(map(_is_unnamed, numbers))
    has_analyses = sum(map(is_analyte, numbers)) > 1
    has_lines = not has_analyses and any(map(_SURVEY_LINE.fullmatch, keys.values()))
    for name, values in numbers.items():
        present = values[np.isfinite(values)]
        whole = bool((present == np.rint(present)).all())
        twins = (label for label, codes in (labels or {}).items() if is_twin(values, codes))
        if name in reasons:
            continue
        if _is_result(name, numbers):
            reasons[name] = "earlier result"
        elif _names_position(name, keys[name]) and (keys[name] != "y" or has_x):  # or yttrium
            reasons[name] = "position"
        elif subject := _qualified(name, headings):
            reasons[name] = f'error or limit of "{subject}"'
        elif is_analyte(name):
            continue
        elif _counts_rows(present):
            reasons[name] = "rises in even steps, like a row number or a depth"
        elif whole and (twin := next(twins, None)):
            reasons[name] = f'code for "{twin}"'
        elif re.fullmatch(f"(?:lab)?(?:{_RECORD})", keys[name]) or (
            whole and _names_identifier(name, keys[name])
        ):
            reasons[name] = "identifier"
        elif _HANDLING.fullmatch(keys[name]) or (has_analyses and _ANALYSER.fullmatch(keys[name])):
            reasons[name] = "a record of the sampling"
        elif _names_geometry(keys[name], has_lines):
            reasons[name] = "geometry of the survey"
        elif whole and not split_unit(name)[1] and any(map(_CODE.fullmatch, heading_words(name))):
            reasons[name] = CODES
        elif has_headings and _is_unnamed(name):
            reasons[name] = "no heading"
    return {name: reasons[name] for name in numbers if name in reasons}


def describe_left_out(reasons: Mapping[str, str]) -> str:
    """Return the columns grouped by their reason, as in '"X", "Y" (position); "Note" (text)'."""
    groups: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        groups.setdefault(reason, []).append(name)
    return "; ".join(f"{quoted(names)} ({reason})" for reason, names in groups.items())


def is_twin(values: Floats, codes: Integers) -> bool:
    """Whether each class among `codes` has one value of its own, as a rock's number has."""
    known = np.isfinite(values) & (codes >= 0)
    count = len(np.unique(codes[known]))
    if count < 2 or known.sum() < max(_FEWEST_ROWS, 3 * count):
        return False
    pairs = np.array([values[known], codes[known]])
    return len(np.unique(pairs[0])) == count and np.unique(pairs, axis=1).shape[1] == count


def _are_positions(first: Floats, second: Floats) -> bool:
    """Whether neighbouring columns are the tops and bases of intervals, or map coordinates."""
    known = np.isfinite(first) & np.isfinite(second)
    first, second = first[known], second[known]
    if len(first) < _FEWEST_ROWS:
        return False
    if np.mean((first[1:] == second[:-1]) & (first[1:] > first[:-1])) > _MOST:
        return True
    # A survey is small beside its distance from the origin of a national grid.
    lows, highs = zip(*(np.percentile(column, [5, 95]) for column in (first, second)), strict=True)
    narrow = all(high / 2 < low < high for low, high in zip(lows, highs, strict=True))
    return bool(narrow and min(lows) > 1e5 and 1e6 < max(highs) < 4e7)


def _counts_rows(values: Floats) -> bool:
    """Whether the values advance by one step from row to row, or are 1, 2, 3… in any order."""
    if len(values) < _FEWEST_ROWS:
        return False
    steps = np.diff(values)
    step = np.median(steps)
    even = step != 0 and np.mean(np.abs(steps - step) < 0.01 * abs(step)) > _MOST
    return bool(even or (np.diff(np.sort(values)) == 1).all())


def _names_position(name: str, key: str) -> bool:
    """A position has a length or an angle for its unit, if any: "Y (ppm)" and "Z (nT)" are none."""
    unit = split_unit(name)[1].casefold()
    is_place = not unit or metres_in(unit) or re.match(rf"deg|dd|°|f$|m ?[ab]|{_GRID}", unit)
    return bool(is_place and _POSITION.fullmatch(key[:60]))


def _names_geometry(key: str, has_lines: bool) -> bool:
    """Whether a heading is like "tx_roll" or, in a survey along lines, just like "roll"."""
    match = _GEOMETRY.fullmatch(key)
    if not match:
        return False
    return bool(match["craft"] or match["after"] or (has_lines and not match["doubtful"]))


def _names_identifier(name: str, key: str) -> bool:
    words = heading_words(name) or [""]
    numbered = re.fullmatch(_NUMBERING, words[-1]) or words[0] == "id"
    return bool(numbered or _IDENTIFIER.fullmatch(key))


def _words(heading: str) -> tuple[str, ...]:
    return tuple(heading_words(re.sub(r"±|\+/?-", " error ", heading)))


def _qualified(name: str, headings: Mapping[tuple[str, ...], str]) -> str:
    """Return the heading whose error or limit a column holds, as "Cu Error" holds that of "Cu"."""
    words = _words(name)
    rest = words[:1] + tuple(word for word in words[1:] if not _UNCERTAINTY.fullmatch(word))
    return headings.get(rest, "") if rest != words else ""


def _is_unnamed(name: str) -> bool:
    """Whether QGIS or pandas made the name up."""
    return bool(re.fullmatch(r"field_?\d+|unnamed: \d+", name, re.I))


def _is_result(name: str, numbers: Mapping[str, Floats]) -> bool:
    """Whether a run appended the field, perhaps numbered, or cut short by a shapefile."""
    stem = re.sub(r"(_\d+)+$", "", name.casefold())
    if stem == "p":  # without a mixture's results, p_1 may be phosphorus
        return (
            name != stem and name.startswith("p_") and bool({"entropy", "novelty"} & numbers.keys())
        )
    may_be_cut = len(name) >= _SHAPEFILE_NAME - 1 and len(stem) > 5
    return any(stem == full or (may_be_cut and full.startswith(stem)) for full in _RESULTS.split())
