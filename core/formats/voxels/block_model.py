"""XYZ and CSV block models: a row for each cell, with its coordinates and its properties."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, Integers, Mask
from ...errors import InputError
from ...feedback import SILENT, Feedback
from ...grid import GEOGRAPHIC
from ...lengths import SPELLINGS, UNITS, metres_in
from ...mesh import Mesh, Vertical, require_sound
from ...names import heading_key, one_line
from ..delimited import NumericTable, TableFile, open_table, read_numbers
from ..delimited_layout import Layout
from ..driver import Driver
from ..measurements import ROWS_JUDGED, non_measurements
from ..table import TextColumns, write_table
from ..units import column_unit
from .base import IF_WRONG, MEANINGS, Voxels, VoxelSettings
from .block_mesh import PointLattice, find_degrees, find_lattice, place_on_map

_METRES_FROM_DATUM = ("masl", "mbsl", "mbgl")
_UNIT_WORDS = "|".join([*SPELLINGS.values(), *_METRES_FROM_DATUM, "deg|degrees|dd"])
_UNIT = re.compile(rf"[\W_]+({_UNIT_WORDS})(?![a-z0-9/])")
_AFFIX = (
    r"(?:c|cent(?:re|er|roid)?|mid(?:point)?|world|coord(?:inate)?s?|utm|mga|loc(?:ation)?|"
    r"pos(?:ition)?|point|block|cell|grid|local|m|km|ft|wgs84|nad83|gda94)"
)
_SIZE = r"d{0}|{0}(?:inc|size|dim|len|length|width)|(?:dim|size|inc|len|delta|width|blocksize){0}"
_ROLES = {
    **{f"d{axis}": _SIZE.format(axis) for axis in "xyz"},
    **{
        role: rf"{_AFFIX}{{0,2}}(?:{words}){_AFFIX}{{0,2}}"
        for role, words in {
            "x": "x|east(?:ing)?",
            "y": "y|north(?:ing)?",
            "lon": "lon|long|longitude",
            "lat": "lat|latitude",
            "elevation": "z?(?:elev|elevation|rl|altitude|alt|height)(?:asl|msl)?",
            "depth": "z?(?:depth|dep|tvdss)(?:below[a-z]*|b[gs][ls])?",
            "z": "z",
        }.items()
    },
    "e": "(?:utm|mga)?e",
    "n": "(?:utm|mga)?n",
    "index": r"ijk|i[xyz]|[ijk]?(?:index|idx)[ijkxyz]?|[xyz](?:index|idx)|"
    r"(?:block|cell|object|f)?id|"
    r"row|col|column|no|(?:block|cell)?vol(?:ume)?|[xyz]morig|n[xyz]|unnamed0",
}


def read(path: Path, reading: VoxelSettings, driver: Driver, feedback: Feedback) -> Voxels:
    """Read a block model. Lengths are in the file's unit, or in metres if degrees place it."""
    name, version = path.name, stamp(path)
    file = open_table(path, lambda heading: bool(heading_role(heading)))
    table = read_numbers(file, feedback.stage(0, 0.8))
    layout, numbers = table.layout, table.numbers
    roles = find_roles(name, layout, reading.coordinates, _has_row_numbers(table))
    _require_positions(name, table, [*roles.plan], [*roles.sizes.values()])
    plan = np.array([numbers[column] for column in roles.plan])
    # A second kind of height may have gaps. The one that is used may not.
    thirds = {role: i for role, i in roles.thirds.items() if _is_coordinate(numbers[i]).all()}
    _require_positions(name, table, [] if thirds else [*roles.thirds.values()], [])
    third, vertical, heights = find_vertical(name, table, thirds, plan, reading.vertical, feedback)
    geographic = roles.plan == roles.degrees
    if geographic:
        plan = _unwrap_longitudes(name, plan)
    kept = {*roles.plan, *roles.thirds.values(), *roles.sizes.values(), *(roles.degrees or ())}
    columns = [i for i in numbers if i not in kept | roles.ignored]
    unnamed = [i for i in columns if not layout.names[i]]
    pairs = [roles.degrees] if roles.degrees else [*pairwise(unnamed), *pairwise(unnamed[::-1])]
    degrees = find_degrees(plan, numbers, pairs) if pairs and not geographic else None
    kept |= set(degrees[0] if degrees else ())
    columns = [i for i in columns if i not in kept and np.isfinite(numbers[i]).any()]
    if not columns:
        raise InputError(f'"{name}" has coordinates, but no column of numbers to cluster.')
    if unused := [i for i in range(len(layout.names)) if i not in {*kept, *columns}]:
        labels = ", ".join(map(layout.label, unused))
        feedback.note(f'Columns of "{name}" that are not properties: {labels}.')
    east, north = map(layout.label, roles.plan)
    feedback.note(f'Columns {east} and {north} of "{name}" are read as easting and northing.')

    units = [heading_unit(layout.names[i]) for i in (*roles.plan, third)]
    # Beside degrees, a block's width could be in degrees or in metres.
    sizes = {
        axis: numbers[i] * ((heading_unit(layout.names[i]) or units[axis]) / units[axis])
        if units[axis]
        else numbers[i]
        for axis, i in roles.sizes.items()
        if axis == 2 or not geographic
    }
    lattice = find_lattice(name, plan, heights, sizes, feedback)
    mesh = replace(lattice.mesh, vertical=vertical)
    across, _, down = units
    if geographic:
        mesh = replace(mesh, crs=GEOGRAPHIC, unit=down)
    else:
        mesh = _in_one_unit(mesh, degrees[1] if degrees else across, down)
    if degrees:
        positions = np.array([numbers[column] for column in degrees[0]])
        mesh = place_on_map(name, mesh, plan, positions, driver, feedback)
    properties = {}
    titled = dict(zip(_titles(path, layout.names, columns), columns, strict=True))
    reasons = non_measurements({title: numbers[i][:ROWS_JUDGED] for title, i in titled.items()})
    for title, column in titled.items():
        feedback.check()
        properties[title] = _cells(name, lattice, numbers[column], plan)
    feedback.advance(1)
    native = BlockTable(file, version, tuple(sorted(kept)), lattice.middles, table.wordy_lines)
    files = tuple(map(str, (file.path, *file.companions)))
    stated = {title: column_unit(title) for title in titled}
    return Voxels(require_sound(name, mesh), properties, files, native, reasons, stated)


def _has_row_numbers(table: NumericTable) -> bool:
    """Whether the first column has no heading, and only numbers the rows."""
    first = table.numbers.get(0)
    if first is None or table.layout.names[0] or len(table.numbers) < 5:
        return False
    return any(table.layout.names) or bool(
        _is_coordinate(first).all() and (np.diff(first) == 1).all()
    )


def _is_coordinate(values: Floats) -> Mask:
    return np.abs(values) < 1e11


def _require_positions(name: str, table: NumericTable, places: list[int], sizes: list[int]) -> None:
    for column in places + sizes:
        values = table.numbers[column]
        good = _is_coordinate(values) & ((values > 0) | (column in places))
        if not good.all():
            raise InputError(
                f'Row {good.argmin() + 1:,} of the data in "{name}" has no usable '
                f"{'coordinate' if column in places else 'block size'} in column "
                f"{table.layout.label(column)}. Correct the row, or remove it."
            )


def _unwrap_longitudes(name: str, plan: Floats) -> Floats:
    """Longitudes that do not jump within the grid, and lie within ±180° if they can."""
    lon, lat = plan
    if np.abs(lon).max() > 360 or np.abs(lat).max() > 90:
        raise InputError(
            f'The longitudes or latitudes of "{name}" are not degrees. Check their headings.'
        )
    if np.diff(np.unique(lon)).max(initial=0) > 180:
        lon = np.where(lon > (lon.min() + lon.max()) / 2, lon, lon + 360)
    return np.array([lon - 360 * (lon.min() >= 180), lat])


def _in_one_unit(mesh: Mesh, across: float, down: float) -> Mesh:
    """The levels in the unit of the map. Either unit may be unknown, which is 0."""
    if not across and down == UNITS["km"] and np.abs(mesh.plan()).max() > 10_000:
        across = UNITS["m"]  # no map reaches so many kilometres
    unit = across or down
    return replace(mesh.scaled(1, down / unit if down else 1), unit=unit)


def _titles(path: Path, names: Sequence[str], columns: list[int]) -> list[str]:
    titles: list[str] = []
    for i in columns:
        title = names[i] or (path.stem if len(columns) == 1 else f"{path.stem} {i + 1}")
        while title in titles:
            title += f" {i + 1}"
        titles.append(title)
    return titles


def _cells(name: str, lattice: PointLattice, column: Floats, plan: Floats) -> Floats:
    usable = np.abs(column) <= np.finfo(np.float32).max
    values = np.where(usable, column, np.nan).astype(np.float32)[lattice.rows]
    cells = np.full(np.prod(lattice.mesh.shape), np.nan, np.float32)
    cells[lattice.cells] = values
    stored = cells[lattice.cells]
    lost = (stored != values) & ~(np.isnan(stored) & np.isnan(values))
    if lost.any():
        first, second, *_ = lattice.rows[lattice.cells == lattice.cells[lost.argmax()]]
        raise InputError(
            f'Rows {first + 1:,} and {second + 1:,} of the data in "{name}" are the same cell, at '
            f"{plan[0, first]:.10g}, {plan[1, first]:.10g}, which is given different values. Keep "
            'one row for each cell, or check "Coordinate columns of a table".'
        )
    return cells.reshape(lattice.mesh.shape)


@dataclass(frozen=True)
class ColumnRoles:
    """Column positions. `thirds` are the candidates for the third coordinate, by role."""

    plan: tuple[int, int]
    thirds: dict[str, int]
    sizes: dict[int, int]
    degrees: tuple[int, int] | None
    ignored: frozenset[int]


def _key(heading: str) -> str:
    return heading_key(_UNIT.sub("", re.sub(r"[(\[].*?[)\]]", "", heading.lower())))


def heading_role(heading: str) -> str:
    """Return what the heading says a column is: a key of `_ROLES`, or "" for a property."""
    key = _key(heading[:100])
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, key)), "")


def heading_unit(heading: str) -> float:
    """Return the metres in the heading's unit of length, or 0."""
    match = _UNIT.search(heading.lower())
    word = match[1] if match else ""
    return UNITS["m"] if word in _METRES_FROM_DATUM else metres_in(word)


def find_roles(name: str, layout: Layout, coordinates: str, counted: bool) -> ColumnRoles:
    """Find the columns of coordinates and sizes. If `counted`, the first only numbers the rows."""
    roles = {i: heading_role(layout.names[i]) for i in layout.numeric}
    # Beside better candidates, "Alt" is alteration. Alone, "Dy" is dysprosium.
    heights = [i for i in roles if roles[i] in ("z", "elevation", "depth")]
    roles |= {i: "" for i in heights if len(heights) > 1 and _key(layout.names[i]) == "alt"}
    roles |= {i: "" for i in roles if roles[i] == "dy" and "dx" not in roles.values()}
    # Of a mine's grid and the world's, the world's.
    order = sorted(roles, key=lambda i: "world" not in layout.names[i].lower())
    first = {roles[i]: i for i in reversed(order)}
    keys = {_key(layout.names[i]): i for i in roles}
    ignored = {i for i, role in roles.items() if role not in ("", "e", "n")}
    ignored |= {keys[k] for k in "ijk"} if keys.keys() >= set("ijk") else set()  # or potassium
    ignored |= {0} if counted else set()
    pairs = [
        (first[a], first[b]) for a, b in ("xy", "en", ("lon", "lat")) if {a, b} <= first.keys()
    ]
    thirds: dict[str, int] = {r: first[r] for r in ("z", "elevation", "depth") if r in first}
    if coordinates.strip():
        east, north, third = _chosen_columns(name, layout, coordinates)
    elif pairs and thirds:
        (east, north), third = pairs[0], None
    else:
        free = [i for i in roles if roles[i] != "index" and not (counted and i == 0)][:3]
        fitting = (("x", "e", "lon"), ("y", "n", "lat"), ("z", "elevation", "depth"))
        if (
            len(free) < 3
            or pairs
            or any(roles[i] not in ("", *fit) for i, fit in zip(free, fitting, strict=True))
        ):
            _require_numbers(name, layout)
            raise InputError(
                f'"{name}" does not show three columns of coordinates. Head them X, Y and '
                'Elevation or Depth, or name them in "Coordinate columns of a table".'
            )
        east, north, third = free
    if third is not None:
        thirds = {roles[third] if roles[third] in ("elevation", "depth") else "z": third}
    return ColumnRoles(
        (east, north),
        thirds,
        {axis: first[role] for axis, role in enumerate(("dx", "dy", "dz")) if role in first},
        (first["lon"], first["lat"]) if {"lon", "lat"} <= first.keys() else None,
        frozenset(ignored),
    )


def _require_numbers(name: str, layout: Layout) -> None:
    for i, heading in enumerate(layout.names):
        if i not in layout.numeric and heading_role(heading) not in ("", "index"):
            raise InputError(
                f'Column "{heading}" of "{name}" does not hold plain numbers, such as -12.5. '
                "Remove any units, brackets or other marks from its cells."
            )


def _chosen_columns(name: str, layout: Layout, coordinates: str) -> list[int]:
    spellings = {str(i + 1): i for i in layout.numeric}
    spellings |= {_key(layout.names[i]): i for i in reversed(layout.numeric) if layout.names[i]}
    spellings |= {layout.names[i].lower(): i for i in layout.numeric if layout.names[i]}
    words = re.split("[,;]" if re.search("[,;]", coordinates) else r"\s+", coordinates.strip())
    columns = [spellings.get(word.strip(' "').lower(), -1) for word in words]
    if len(columns) != 3 or len(set(columns) - {-1}) != 3:
        raise InputError(
            f'The coordinate columns "{coordinates}" must be three different columns of numbers in '
            f'"{name}", which has {", ".join(map(layout.label, layout.numeric))}.'
        )
    return columns


def find_vertical(
    name: str,
    table: NumericTable,
    thirds: Mapping[str, int],
    plan: Floats,
    given: str,
    feedback: Feedback,
) -> tuple[int, Vertical, Floats]:
    """Return the third coordinate's column, its kind, and heights that rise upwards."""
    role, draped = _choose(table, thirds, plan, given)
    column = thirds[role]
    values, heading = table.numbers[column], table.layout.names[column].lower()
    say, reason = feedback.note, "its heading says so"
    if given != "auto":
        kind, reason = given, "that was set"
    elif draped:
        kind, reason = "draped", "its layers follow the terrain"
    elif role == "depth" or "depth" in heading or "down" in heading:
        kind = "draped" if re.search("ground|surface|bg[ls]", heading) else "depth"
    elif role == "elevation" or re.search(r"elev|asl|\bup\b", heading):
        kind = "elevation"
    elif values.max() <= 0:
        kind, reason = "elevation", "none of its values is positive"
    elif _deepens(np.unique(values)):
        kind, reason = "depth", "it starts near 0 and the cells thicken as it rises"
    else:
        kind, say, reason = "elevation", feedback.warn, f"nothing shows otherwise. {IF_WRONG}"
    downward = kind != "elevation"
    if downward and values.max() <= 0 and values.min() < 0:
        downward, say = False, feedback.warn
        reason += ". None of its values is positive, so the most negative is taken as the deepest"
    say(f'Column {table.layout.label(column)} of "{name}" is read as {MEANINGS[kind]}: {reason}.')
    return column, cast("Vertical", kind), -values if downward else values


def _choose(
    table: NumericTable, thirds: Mapping[str, int], plan: Floats, given: str
) -> tuple[str, bool]:
    """The role of the column that is in levels, and whether those follow the terrain."""
    if len(thirds) == 1:
        return next(iter(thirds)), False
    below = (plan == plan[:, [len(plan[0]) // 2]]).all(axis=0)

    def merit(role: str) -> tuple[bool, bool, int]:
        values = table.numbers[thirds[role]]
        unwanted = given != "auto" and (role == "depth") == (given == "elevation")
        # The ground's elevation is the same all down a column of cells.
        return bool(np.ptp(values[below]) == 0), unwanted, len(np.unique(values))

    role = min(thirds, key=merit)
    others = [table.numbers[column] for other, column in thirds.items() if other != role]
    count = merit(role)[2]
    return role, role == "depth" and any(len(np.unique(v)) not in (1, count) for v in others)


def _deepens(nodes: Floats) -> bool:
    gaps = np.diff(nodes)
    if len(gaps) < 2:
        return False
    # A model that takes in the hills starts a little above its datum.
    near = -0.15 * nodes[-1] <= nodes[0] <= 1.01 * gaps[0]
    return bool(near and gaps[-1] > 1.2 * gaps[0] and gaps[0] < 2.01 * gaps.min())


def stamp(path: Path) -> tuple[int, int] | None:
    """Return the file's size and time, which change when it does."""
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.is_file() else None


@dataclass(frozen=True, eq=False)
class BlockTable:
    """The `kept` columns are copied from the source as text. `cells` has each row's flat index."""

    source: TableFile
    stamp: tuple[int, int] | None
    kept: tuple[int, ...]
    cells: Integers
    wordy_lines: Sequence[int]

    @property
    def layout(self) -> Layout:
        """The layout of the source, which outputs follow."""
        return self.source.layout

    @property
    def suffix(self) -> str:
        """The ending of the source, for outputs in its format."""
        return self.source.path.suffix.replace(".xlsm", ".xlsx") or ".txt"

    def companions(self, path: Path) -> list[Path]:
        """Return the files that are written beside `path`: none."""
        return []

    def write(self, path: Path, name: str, values: NDArray[Any]) -> None:
        """Write the source's rows, with the value of each one's cell in the column `name`."""
        source, layout = self.source.path, self.source.layout
        if stamp(source) != self.stamp:
            raise InputError(f'"{source.name}" has changed since it was read. Run again.')
        names = [layout.names[i] for i in self.kept]
        names.append(one_line(name) if any(layout.names) else "")
        chunks, count = self._chunks(values.ravel()), len(self.cells)
        write_table(path, names, chunks, count, layout.delimiter, layout.notation, layout.marker)

    def _chunks(self, values: NDArray[Any]) -> Iterator[TextColumns]:
        done = 0
        for chunk in self.source.chunks(SILENT, self.kept):
            rows = ~np.isin(chunk.lines, self.wordy_lines)
            columns = [list(map(str.strip, chunk.columns[i][rows].tolist())) for i in self.kept]
            yield [*columns, self._spell(values[self.cells[done : done + len(columns[0])]])]
            done += len(columns[0])

    def _spell(self, values: NDArray[Any]) -> list[str]:
        distinct, index = np.unique(values, return_inverse=True)
        missing = "*" if self.layout.marker == "/" else "NaN"
        mark = self.layout.notation.mark
        words = [missing if w == "nan" else w.replace(".", mark) for w in map(str, distinct)]
        if mark == ",":  # "1,234" could be a thousand and more
            words = [f"{word}0" if word[-4:-3] == "," else word for word in words]
        return list(np.array(words, object)[index].tolist())
