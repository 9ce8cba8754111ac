"""3D grids given as rasters: a band per level, or a file per slice."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path, PurePath
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..errors import InputError, SettingError
from ..feedback import Feedback
from ..formats.driver import Driver, Layer, RasterLayout
from ..formats.geotiff import CREATION_OPTIONS, create_geotiff, float_layout
from ..formats.voxels.base import IF_WRONG, MEANINGS, Voxels, VoxelSettings
from ..grid import NO_TRANSFORM, Grid
from ..lengths import UNITS, metres_in
from ..mesh import Mesh, Vertical, edges_around, require_size, require_sound
from ..names import name_key
from ..rasters.alignment import AlignmentSettings, Region
from ..rasters.bands import InputBand, open_bands
from ..rasters.stack import RasterStack
from ..wording import quoted

ASK = 'Give them in "Depths of raster slices", in the order of the bands, as in: 0-5, 5-10, 10-20.'

# A hyphen straight after a letter or digit joins words; anywhere else it is a minus sign.
_NUMBER = r"(?:(?<![^\W_])[-−])?\d+(?:[.,p]\d+)?"
_UNIT = r"(?:km|m|ft|feet|met(?:er|re)s?)(?=[ab]sl|bgl|rl|[^a-z]|$)"
_NAMED = re.compile(
    r"(?:(?P<word>depth|elev(?:ation)?|(?<![a-z])(?:rl|z|altitude))[\s_=:]*(?:-(?=\d))??)?"
    rf"(?<!log)(?<!\d)(?P<first>{_NUMBER})(?:[\s_]?(?P<early>{_UNIT}))?"
    rf"(?:(?:[\s_]*to[\s_]*|\s*[-–—]\s+|\s*[-–—]|_)(?P<last>{_NUMBER})"
    # Neither "01_0" of "01_0_5m" nor "100m_2019" is an interval.
    rf"(?![\d.]*[_-]\d[\d.]*{_UNIT})(?(early)(?=[\s_]?{_UNIT})))?"
    rf"(?:[\s_]?(?P<unit>{_UNIT}))?"
    r"(?:[\s_]?(?P<after>[ab]sl|bgl|rl|depth|elev(?:ation)?|below datum)(?![a-z]))?",
    re.IGNORECASE,
)
_FIGURE = r"[-+]?(?:\d+[.,]?\d*|\.\d+)"
_TYPED = re.compile(rf"({_FIGURE})([a-z]*)(?:(?:-|~)({_FIGURE})([a-z]*))?")


@dataclass(frozen=True)
class Depth:
    """An interval of depth, or one depth if its ends are equal.

    `unit` is in metres, or 0 if not given. `kind` is what the name says it is, if anything.
    """

    first: float
    last: float
    unit: float = 0.0
    kind: str = ""

    @property
    def single(self) -> bool:
        """Whether it is one depth, and not an interval."""
        return self.first == self.last

    def label(self, vertical: Vertical) -> str:
        """Return a band description that `split_depth` reads back."""
        ends = [self.first] if self.single else [self.first, self.last]
        numbers = " to ".join(np.format_float_positional(end, trim="-") for end in ends)
        unit = next((f" {u}" for u in ("m", "km", "ft") if metres_in(u) == self.unit), "")
        datum = " below datum" if vertical == "depth" else ""
        return f"{'Elevation' if vertical == 'elevation' else 'Depth'} {numbers}{unit}{datum}"


@dataclass(frozen=True)
class _Slices:
    """One property's slices in the order given, with a depth each as far as they are known."""

    name: str
    bands: list[InputBand]
    depths: list[Depth]


def read(
    layers: Sequence[Layer], reading: VoxelSettings, driver: Driver, feedback: Feedback
) -> list[Voxels]:
    """Read a 3D grid per property, followed by any lone maps on the levels of the first."""
    typed = parse_depths(reading.levels)
    with open_bands(layers, "", driver, feedback) as bands:
        properties = _group_slices(bands, bool(typed))
        stacks = [slices for slices in properties if len(slices.bands) > 1] or properties
        maps = [slices for slices in properties if slices not in stacks]
        if typed:
            stacks = _assign_typed_depths(stacks, typed, feedback)
        for slices in stacks:
            if len(slices.depths) < len(slices.bands):
                raise InputError(f'The names in "{slices.name}" do not tell its depths. {ASK}')
        for slices in maps:
            say = feedback.warn if slices.depths else feedback.note
            say(f'"{slices.bands[0].layer.name}" is a lone map, so it applies to every level.')
        maps = [_Slices(m.bands[0].layer.name, m.bands, stacks[0].depths) for m in maps]
        kinds = [_choose_vertical(slices, reading.vertical, feedback) for slices in stacks]
        kinds += kinds[:1] * len(maps)
        return [
            _read_slices(slices, kind, driver, feedback)
            for slices, kind in zip(stacks + maps, kinds, strict=True)
        ]


def _group_slices(bands: Sequence[InputBand], numbered: bool) -> list[_Slices]:
    """Slices that are merely `numbered` belong together too, as their depths are typed."""
    groups: dict[tuple[object, str], list[tuple[str, InputBand, Depth | None]]] = defaultdict(list)
    for band in bands:
        layer = band.layer
        if len(layer.bands) > 1:
            rest, depth = split_depth(layer.bands[band.number].description)
            groups[layer, _group_key(rest) if depth else ""].append((rest, band, depth))
            continue
        rest, depth = split_depth(layer.name)
        for other in (layer.own_name, layer.bands[band.number].description):
            depth = depth or split_depth(other)[1]
        if numbered and rest == layer.name:
            rest = re.sub(r"[\s_-]*\d+(?=\D*$)", "", rest)
        groups[None, _group_key(rest)].append((rest, band, depth))
    if numbered and all(len(members) == 1 for members in groups.values()):
        groups = {(None, ""): [("", *members[0][1:]) for members in groups.values()]}

    properties = []
    for (owner, _), members in groups.items():
        name, first, _ = members[0]
        if owner:
            several = sum(key[0] is owner for key in groups) > 1
            if several and len(members) == 1 and not numbered:
                raise InputError(f'The bands of "{first.layer.name}" do not tell its depths. {ASK}')
            name = name if several and name else first.layer.name
        # Where names repeat, or are nothing but depths, folders tell the properties apart.
        split = not name or len({(c.layer.name, c.number) for _, c, _ in members}) < len(members)
        parts = defaultdict(list)
        for _, band, depth in members:
            folder = PurePath(*band.layer.files[:1]).parent
            parts[folder if split else None].append((band, depth))
        for place, part in parts.items():
            title = f"{place.name if place else ''} {name}".strip() or "slices"
            properties.append(_Slices(title, [c for c, _ in part], [d for _, d in part if d]))
    return properties


def _group_key(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name_key(name))


def _assign_typed_depths(
    stacks: Sequence[_Slices], typed: Sequence[Depth], feedback: Feedback
) -> list[_Slices]:
    """One list may run through all the properties, or serve each of them."""
    counts = [len(slices.bands) for slices in stacks]
    starts = np.cumsum([0, *counts]).tolist()
    given = []
    for slices, start, count in zip(stacks, starts, counts, strict=False):
        depths = fit_depths(
            typed[start : start + count] if len(typed) == sum(counts) else typed, count
        )
        if depths is None and len(slices.depths) == count and len(stacks) > 1:
            feedback.warn(f'The depths given do not fit "{slices.name}", which keeps its own.')
        elif depths is None:
            raise SettingError(
                f'{len(typed)} depths were given, but "{slices.name}" has {count} slices. {ASK}'
            )
        elif len(slices.depths) == count:
            if _ranks(depths) != _ranks(slices.depths):
                raise SettingError(
                    "The depths given are not in the order of the slices "
                    f"({quoted([band.name for band in slices.bands])}). Reorder them, or "
                    "leave them out so that the names are used."
                )
            depths = [replace(depth, kind=slices.depths[0].kind) for depth in depths]
        given.append(replace(slices, depths=depths or slices.depths))
    return given


def _ranks(depths: Sequence[Depth]) -> list[int]:
    """The order of the slices, from whichever end comes first."""
    order = np.argsort([(d.first + d.last) * (d.unit or 1) for d in spread_unit(depths)]).tolist()
    return min(order, order[::-1])


def _choose_vertical(stack: _Slices, asked: str, feedback: Feedback) -> Vertical:
    ends = [end for depth in stack.depths for end in (depth.first, depth.last)]
    kinds = {depth.kind for depth in stack.depths} - {""}
    say = feedback.note
    if asked != "auto":
        kind, why = asked, ", as you set"
    elif len(kinds) > 1:
        raise InputError(f'The names in "{stack.name}" mix depths and elevations. Rename them.')
    elif kinds:
        kind, why = kinds.pop(), ", as their names say"
    elif min(ends) < 0 < max(ends):
        kind, why, say = "elevation", f", as they have both signs. {IF_WRONG}", feedback.warn
    elif min(ends) < 0:
        kind, why, say = "draped", f", without their minus signs. {IF_WRONG}", feedback.warn
    else:
        kind, why = "draped", f". {IF_WRONG}"
    say(
        f'"{stack.name}" has {len(stack.depths)} slices, from {min(ends):g} to {max(ends):g}. '
        f"These are taken as {MEANINGS[kind]}{why}."
    )
    return cast(Vertical, kind)


def _read_slices(slices: _Slices, vertical: Vertical, driver: Driver, feedback: Feedback) -> Voxels:
    # Deep slices often cover less ground than shallow ones, and must not crop them.
    stack = RasterStack(
        slices.bands,
        {},
        AlignmentSettings(partial=True),
        Region(),
        driver,
        feedback if len({c.layer.grid for c in slices.bands}) > 1 else _quiet(feedback),
    )
    grid, depths = stack.grid, spread_unit(slices.depths)
    system = driver.crs_unit(grid.crs) if grid.crs else None
    unit = system.size if system and not system.angular else min(depths[0].unit, UNITS["m"])
    heights = np.array([[d.first, d.last] for d in depths])
    heights *= np.array([[d.unit / unit if d.unit else 1] for d in depths])
    if vertical == "depth" or (vertical == "draped" and heights.max() > 0):
        heights = 0 - heights
    edges, levels = slice_levels(slices.name, heights, vertical == "draped")
    require_size(slices.name, len(edges) - 1, grid.height, grid.width)
    if len(edges) - 1 > len(levels) == len(slices.bands):
        feedback.warn(f'The slices of "{slices.name}" leave gaps in depth, which stay empty.')
    west, across, _, north, _, down = grid.transform
    north = grid.height if grid.transform == NO_TRANSFORM else north
    rows = north - abs(down) * np.arange(grid.height + 1.0)
    columns = west + across * np.arange(grid.width + 1.0)
    mesh = Mesh(edges, rows, columns, crs=grid.crs, vertical=vertical, unit=unit)
    values = np.full(require_sound(slices.name, mesh).shape, np.nan, np.float32)
    for place in stack.places():
        values[(levels, *place.slices)] = stack.read(place).values
    for finding in stack.findings():
        feedback.note(finding)
    files = tuple(dict.fromkeys(file for band in slices.bands for file in band.layer.files))
    native = _SliceWriter(grid, levels, [depth.label(vertical) for depth in depths], driver)
    # A slice's name holds its depth, so only the file can tell the unit of its values.
    first = slices.bands[0]
    units = {slices.name: first.layer.bands[first.number].unit}
    return Voxels(mesh, {slices.name: values}, files, native, units=units)


def _quiet(feedback: Feedback) -> Feedback:
    return Feedback(cancelled=feedback.cancelled, warning=feedback.warn)


@dataclass(frozen=True)
class _SliceWriter:
    """`levels` and `labels` are those of the bands, in the order that the slices were given."""

    grid: Grid
    levels: Sequence[int]
    labels: Sequence[str]
    driver: Driver
    suffix: str = ".tif"

    def companions(self, path: Path) -> list[Path]:
        return []

    def write(self, path: Path, name: str, values: NDArray[Any]) -> None:
        if values.dtype.kind == "u":
            # Three or four bands of bytes would otherwise be taken for a picture.
            options = CREATION_OPTIONS | {"PHOTOMETRIC": "MINISBLACK"}
            layout = RasterLayout(self.grid, values.dtype.name, tuple(self.labels), 0, options)
        else:
            layout = float_layout(self.grid, self.labels)
        with create_geotiff(path, layout, self.driver) as writer:
            for band, level in enumerate(self.levels, 1):
                writer.write(band, self.grid.window, np.ascontiguousarray(values[level]))


def split_depth(name: str) -> tuple[str, Depth | None]:
    """Return a name without its depth, and the depth or None. A bare number is not a depth."""

    def evidence(match: re.Match[str]) -> tuple[bool, ...]:
        unit = match["unit"] or match["early"]
        return bool(match["word"] or match["after"]), bool(unit), bool(match["last"])

    match = max(reversed(list(_NAMED.finditer(name))), key=evidence, default=None)
    if not match or not any(evidence(match)):
        return name, None
    words = f"{name} {match['word'] or ''} {match['after'] or ''}".lower()
    kind = ""
    if re.search(r"bsl\b|below datum", words):
        kind = "depth"
    elif re.search(r"elev|\b(rl|asl|altitude)\b", words):
        kind = "elevation"
    first, last = (
        _parse_number(text) for text in (match["first"], match["last"] or match["first"])
    )
    unit = metres_in(match["unit"] or match["early"] or "")
    if unit and match["early"]:
        first *= metres_in(match["early"]) / unit
    rest = (part.strip(" _-–.,:()[]") for part in (name[: match.start()], name[match.end() :]))
    return "_".join(filter(None, rest)), Depth(first, last, unit, kind)


def parse_depths(text: str) -> list[Depth]:
    """Parse intervals or single depths between commas, semicolons or spaces."""
    plain = re.sub("[−–—]", "-", " ".join(text.lower().split())).strip("[]() ")
    plain = re.sub(r" ?to ?| - ", "~", plain)
    plain = re.sub(r"(?<=\d) (?=[a-z])", "", plain)
    # A comma is a decimal point only where something else parts the list.
    commas_part = ";" not in plain and (", " in plain or " " not in plain)
    if not commas_part and (grouped := re.search(r"[1-9]\d*,\d{3}\b", plain)):
        raise SettingError(f'The comma in the depth "{grouped[0]}" is unclear. Leave it out.')
    depths = []
    for item in filter(None, re.split("[, ]" if commas_part else "[; ]", plain)):
        match = _TYPED.fullmatch(item)
        if not match or any(unit and not metres_in(unit) for unit in match.group(2, 4)):
            raise SettingError(f'"{item[:40]}" is not a depth or a range of depths. {ASK}')
        first, unit = _parse_number(match[1]), metres_in(match[4] or match[2])
        first *= metres_in(match[2]) / unit if match[2] else 1
        depths.append(Depth(first, _parse_number(match[3]) if match[3] else first, unit))
    return depths


def fit_depths(typed: Sequence[Depth], count: int) -> list[Depth] | None:
    """Return a depth for each of `count` slices, from that many or their edges; else None."""
    if len(typed) == count + 1 and all(depth.single for depth in typed):
        unit = next((depth.unit for depth in reversed(typed) if depth.unit), 0.0)
        ends = [depth.first * (depth.unit / unit if depth.unit else 1) for depth in typed]
        return [Depth(first, last, unit) for first, last in pairwise(ends)]
    return list(typed) if len(typed) == count else None


def spread_unit(depths: Sequence[Depth]) -> list[Depth]:
    """Return the depths with a unit that is given once, as in "5, 10, 20 m", applied to all."""
    unit = next((depth.unit for depth in reversed(depths) if depth.unit), 0.0)
    return [replace(depth, unit=depth.unit or unit) for depth in depths]


def slice_levels(name: str, heights: Floats, draped: bool) -> tuple[Floats, list[int]]:
    """Return the falling edges of the levels, and the level of each slice.

    `heights` is (slices, 2) of their ends, positive up. A gap between intervals becomes a level
    that no slice has.
    """
    bottoms, tops = np.sort(heights, axis=1).T
    order = np.argsort(-tops, kind="stable")
    single = tops == bottoms
    if single.all() and len(tops) > 1 and np.diff(tops[order]).all():
        around = edges_around(tops[order])
        clipped = np.minimum(around, 0) if draped and tops.max() <= 0 else around
        return clipped, np.argsort(order).tolist()
    edges, levels = [tops.max()], [0] * len(tops)
    for index in order:
        gap, slack = edges[-1] - tops[index], 1e-3 * (tops[index] - bottoms[index])
        if single[index] or gap < -slack:
            raise InputError(
                f'The depths of the slices of "{name}" repeat or overlap, or leave a slice '
                f"without a thickness. {ASK}"
            )
        if gap > slack:
            edges.append(tops[index])
        levels[index] = len(edges) - 1
        edges.append(bottoms[index])
    return np.array(edges), levels


def _parse_number(text: str) -> float:
    return float(re.sub("[,pP]", ".", text).replace("−", "-"))
