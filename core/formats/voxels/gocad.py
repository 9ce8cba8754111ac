"""GOCAD voxets: a header of keywords, with values in it, in a table, or in a file per property."""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats
from ...errors import InputError
from ...feedback import Feedback
from ...grid import NO_TRANSFORM
from ...lengths import metres_in
from ...mesh import Mesh, edges_around, require_size, require_sound
from ...names import one_line
from ..measurements import CODES
from ..staging import writing
from ..text import open_text
from .base import StoredOrder, Voxels, in_mesh_order

_NO_DATA = -99999
_BATCH_LINES = 2**16
_AXES = ("AXIS_O", "AXIS_U", "AXIS_V", "AXIS_W", "AXIS_MIN", "AXIS_MAX", "AXIS_N", "ZPOSITIVE")

OBJECT = re.compile(r"\W*GOCAD\s+(\w+)(\s+[\d.]+)?\s*$", re.IGNORECASE)
_SYSTEM = "ORIGINAL_COORDINATE_SYSTEM"
# In radians. GOCAD prints its axes in single precision, so right angles are not exact.
_ASKEW = 1e-4


@dataclass(frozen=True)
class VoxetHeader:
    """A voxet's header, as the text after each keyword.

    Keywords belong to the grid, its coordinate system, or a property by its number. `name` is the
    file's.
    """

    name: str
    grid: dict[str, str] = field(default_factory=dict)
    system: dict[str, str] = field(default_factory=dict)
    properties: dict[str, dict[str, str]] = field(default_factory=dict)

    def triple(self, keyword: str, default: str = "") -> Floats:
        """Return the three numbers after a keyword, or raise `InputError`."""
        text = self.grid.get(keyword, default)
        try:
            numbers = np.array([float(word) for word in text.split()])
        except ValueError:
            numbers = np.empty(0)
        if len(numbers) != 3 or not (np.abs(numbers) < 1e12).all():
            fault = f'has "{text[:60]}"' if text else "has none"
            raise InputError(
                f'"{self.name}" needs three numbers after {keyword}, but {fault}. Export it again.'
            )
        return numbers

    @property
    def counts(self) -> tuple[int, ...]:
        """The numbers of nodes along U, V and W. U varies fastest in the data."""
        counts = self.triple("AXIS_N")
        if (counts % 1).any():
            raise InputError(f'"{self.name}" needs whole numbers after AXIS_N. Export it again.')
        return tuple(int(count) for count in counts)


def recognises(lines: list[str]) -> bool:
    """Return whether lines start any GOCAD object, so that `read` can say if it is no voxet."""
    return any(OBJECT.match(line) for line in lines)


def read(path: Path, feedback: Feedback) -> Voxels:
    """Read every property of a voxet."""
    try:
        with open_text(path) as file, np.errstate(over="ignore", invalid="ignore"):
            return _read_voxet(path, file, feedback)
    except (OSError, UnicodeError) as error:
        raise InputError(f'"{path.name}" cannot be read: {error}.') from error


def _read_voxet(path: Path, lines: Iterator[str], feedback: Feedback) -> Voxels:
    header = read_header(path.name, lines)
    mesh, order = voxet_mesh(header)
    described = list(header.properties.values())
    count = math.prod(header.counts)
    files = [path]
    columns = None
    if "DATA" in header.grid:
        described = described or [{"PROPERTY": path.stem}]
        lines = chain([header.grid["DATA"]], lines)
        columns = _read_inline(path.name, lines, count, len(described), feedback)
    elif "ASCII_DATA_FILE" in header.grid and described:
        files.append(_find_data_file(path, header.grid["ASCII_DATA_FILE"]))
        columns = _read_table(files[-1], header.counts, len(described), feedback)

    properties: dict[str, Floats] = {}
    coded, units = {}, {}
    for index, keywords in enumerate(described):
        feedback.check()
        name = one_line(keywords.get("PROPERTY", ""))
        if not name or name in properties:
            raise InputError(f'"{path.name}" has a PROPERTY with no name of its own. Rename it.')
        if columns is not None:
            values = columns[index]
        elif "PROP_FILE" not in keywords or keywords.get("PROP_STORAGE_TYPE", "").upper() == "RGBA":
            feedback.warn(f'"{name}" of "{path.name}" is left out: it has no file of numbers.')
            continue
        else:
            files.append(_find_data_file(path, keywords["PROP_FILE"]))
            values = _read_binary(files[-1], keywords, count)
        marker = np.float32(_keyword_number(path.name, keywords, "PROP_NO_DATA_VALUE", math.nan))
        # The header may print the marker with fewer digits than the data hold.
        slack = 1e-5 * abs(marker) if abs(marker) > 1e9 else 0
        values[(np.abs(values - marker) <= slack) | np.isinf(values)] = np.nan
        properties[name] = np.ascontiguousarray(order.to_mesh(values.reshape(header.counts[::-1])))
        if keywords.get("PROPERTY_SUBCLASS", "").upper().startswith("ROCK"):
            coded[name] = CODES
        units[name] = keywords.get("PROP_UNIT", "").strip('"')
    if not properties:
        raise InputError(f'"{path.name}" holds no property with values. Export it again with them.')
    if "ZPOSITIVE" in header.system | header.grid:
        feedback.note(f'"{path.name}": Z is {mesh.vertical}, as its ZPOSITIVE says.')
    else:
        feedback.warn(f'"{path.name}" has no ZPOSITIVE, so Z is taken as elevation, positive up.')
    native = _VoxetWriter(header, order, columns is not None)
    return Voxels(mesh, properties, tuple(map(str, files)), native, coded, units)


def read_header(name: str, lines: Iterable[str]) -> VoxetHeader:
    """Parse lines up to END, or up to DATA, after which the values follow."""
    header = VoxetHeader(name)
    section, kind, braced = header.grid, "", False
    for line in lines:
        keyword, text = _first_word(line)
        keyword = keyword.upper()
        if braced or text.endswith("{") or keyword.endswith("{"):
            braced = "}" not in line
        elif not kind and (match := OBJECT.match(line)):
            kind = match[1]
            if kind.lower() != "voxet":
                raise InputError(
                    f'"{name}" is a GOCAD {kind}, and only voxets can be read. In GOCAD, transfer '
                    "the properties to a voxet, or export them as a table of X, Y, Z and values."
                )
        elif keyword.endswith(_SYSTEM):
            section = header.grid if keyword.startswith("END") else header.system
        elif keyword.startswith("PROP"):
            number, text = _first_word(text)
            header.properties.setdefault(number, {})[keyword] = text.strip('"')
        else:
            section[keyword] = text
            if keyword in ("END", "DATA"):
                return header
    # Its missing lines could have said how the values are stored, or which mean no data.
    raise InputError(f'"{name}" is cut short or is no GOCAD voxet: it has no END. Copy it again.')


def _first_word(line: str) -> tuple[str, str]:
    first, rest, *_ = *line.split(maxsplit=1), "", ""
    return first, rest.strip()


def voxet_mesh(header: VoxetHeader) -> tuple[Mesh, StoredOrder]:
    """Return the mesh of cells centred on the nodes, and the order of an array of (W, V, U)."""
    name, counts = header.name, header.counts
    if set(header.grid.get("AXIS_TYPE", "").lower().replace('"', "").split()) - {"even"}:
        raise InputError(f'"{name}" has an AXIS_TYPE that is not even. Resample it in GOCAD.')
    positive = header.system.get("ZPOSITIVE", header.grid.get("ZPOSITIVE", "Elevation"))
    positive = positive.strip('"').lower()
    if positive not in ("elevation", "depth"):
        raise InputError(f'"{name}" needs Elevation or Depth after ZPOSITIVE. Export it again.')
    unit, scale = _axis_units(header)
    scale[2] *= -1 if positive == "depth" else 1
    origin = header.triple("AXIS_O") * scale
    vectors = np.array([header.triple(f"AXIS_{letter}") for letter in "UVW"]) * scale
    lengths = np.linalg.norm(vectors, axis=1)
    if not lengths.all():
        raise InputError(f'"{name}" has an axis of no length. Export it again.')
    directions = vectors / lengths[:, None]
    up = int(np.abs(directions[:, 2]).argmax())
    north, east = sorted({0, 1, 2} - {up}, key=lambda axis: abs(directions[axis, 0]))
    square = np.abs(directions @ directions.T - np.eye(3)).max() < _ASKEW
    if not square or np.abs(directions[up, :2]).max() > _ASKEW:
        raise InputError(
            f'"{name}" is tilted or sheared. A voxet may be rotated only about the vertical: '
            "in GOCAD, transfer its properties to an upright one."
        )
    require_size(name, counts[up], counts[north], counts[east])

    low, high = header.triple("AXIS_MIN", "0 0 0"), header.triple("AXIS_MAX", "1 1 1")
    rotated = abs(directions[east, 1]) > 1e-9
    stored = []
    for axis, component in ((up, 2), (north, 1), (east, 0)):
        sign = np.sign(directions[axis, component])
        directions[axis] *= sign
        nodes = sign * lengths[axis] * np.linspace(low[axis], high[axis], counts[axis])
        start = 0 if rotated and axis != up else origin[component]
        stored.append(start + edges_around(nodes, lengths[axis] * (high[axis] - low[axis]) or 1.0))
    edges, backwards = in_mesh_order(stored)
    (a, c), (b, d) = directions[[east, north], :2].tolist()
    mesh = Mesh(
        edges[0],
        edges[1],
        edges[2],
        (float(origin[0]), a, b, float(origin[1]), c, d) if rotated else NO_TRANSFORM,
        vertical="depth" if positive == "depth" else "elevation",
        unit=unit,
    )
    return require_sound(name, mesh), StoredOrder((2 - up, 2 - north, 2 - east), backwards)


def _axis_units(header: VoxetHeader) -> tuple[float, Floats]:
    """The metres in the unit of X, or 0; and the factors that put X, Y and Z in that unit."""
    words = header.system.get("AXIS_UNIT", "").replace('"', " ").lower().split()
    if {"s", "ms"} & set(words):
        raise InputError(f'"{header.name}" is in travel time. Convert it to depth in GOCAD.')
    sizes = np.array([metres_in(word) for word in words])
    if len(sizes) != 3 or not sizes.all():
        return 0.0, np.ones(3)
    return float(sizes[0]), sizes / sizes[0]


def _find_data_file(header: Path, named: str) -> Path:
    """Folders in the name are those of another computer, and are never followed."""
    name = PureWindowsPath(named.strip('"')).name
    # A voxet made on Windows need not spell its files in their own case.
    alike = [file for file in header.parent.iterdir() if file.name.lower() == name.lower()]
    for file in sorted(alike, key=lambda file: file.name != name):
        if file.is_file():
            return file
    raise InputError(
        f'"{header.name}" keeps its values in "{name[:100]}", which is not beside it. '
        "Copy that file to the same folder."
    )


def _keyword_number(name: str, keywords: dict[str, str], keyword: str, default: float) -> float:
    try:
        return float(keywords.get(keyword, default))
    except ValueError:
        raise InputError(
            f'{keyword} for "{name}" is "{keywords[keyword][:40]}", which is not a number.'
        ) from None


def _read_binary(path: Path, keywords: dict[str, str], count: int) -> Floats:
    storage = keywords.get("PROP_STORAGE_TYPE", "").lower()
    size = _keyword_number(
        path.name, keywords, "PROP_ESIZE", {"octet": 1, "short": 2}.get(storage, 4)
    )
    offset = _keyword_number(path.name, keywords, "PROP_OFFSET", 0)
    encoding = keywords.get("PROP_ETYPE", "IEEE").upper()
    layout = keywords.get("PROP_FORMAT", "RAW").upper()
    if size not in (1, 2, 4, 8) or encoding not in ("IEEE", "IBM") or layout != "RAW":
        raise InputError(
            f'"{path.name}" is stored as {layout[:20]} {encoding[:20]} numbers of {size:g} bytes, '
            "which cannot be read. Export the voxet as RAW IEEE, or as ASCII."
        )
    needed, file_bytes = offset + count * size, path.stat().st_size
    # Only properties that share a file, at their offsets, may leave whole grids of it unread.
    if offset < 0 or offset % 1 or file_bytes < needed or (not offset and file_bytes % count):
        raise InputError(
            f'"{path.name}" has {file_bytes:,} bytes, but its header describes {needed:,.0f}. '
            "It is cut short or belongs to another voxet. Copy it again."
        )
    whole = size < 4 or storage.startswith(("int", "long"))
    signed = _keyword_number(path.name, keywords, "PROP_SIGNED", size > 1)
    ibm = encoding == "IBM" and size == 4 and not whole
    kind = "u" if ibm or (whole and not signed) else "i" if whole else "f"
    stored = np.fromfile(path, f">{kind}{size:.0f}", count, offset=int(offset))
    if not ibm:
        return stored.astype(np.float32)
    # A sign bit, a power of 16 in excess of 64, and a fraction of 24 bits.
    power = 4 * (((stored >> 24) & 0x7F).astype(np.int32) - 64) - 24
    values = np.ldexp((stored & 0xFFFFFF).astype(np.float32), power)
    return np.where(stored >> 31, -values, values)


def _read_inline(
    name: str, lines: Iterator[str], count: int, width: int, feedback: Feedback
) -> Floats:
    """(properties, nodes) from values that run on, node by node, until END."""
    parts = []
    while batch := list(islice(lines, _BATCH_LINES)):
        feedback.check()
        text, end, _ = " ".join(line.partition("#")[0] for line in batch).upper().partition("END")
        try:
            parts.append(np.array(text.split(), np.float32))
        except ValueError as error:
            raise InputError(f'The DATA of "{name}" must be numbers: {str(error)[:80]}.') from None
        if end:
            break
    values = np.concatenate(parts)
    if len(values) != count * width or not end:
        raise InputError(
            f'"{name}" needs {count * width:,} values and then END after DATA, and has '
            f"{len(values):,}. Copy or export it again."
        )
    return values.reshape(count, width).T


def _read_table(path: Path, counts: tuple[int, ...], width: int, feedback: Feedback) -> Floats:
    """(properties, nodes) from a row per node: in order, or after its indices I, J and K."""
    parts = []
    try:
        with open_text(path) as file, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "loadtxt")  # a batch may be only comments
            while batch := list(islice(file, _BATCH_LINES)):
                feedback.check()
                rows = [row for row in batch if not row.lstrip().startswith("*")]
                parts.append(np.loadtxt(rows, np.float32, ndmin=2))
        parts = [part for part in parts if part.size]
        table = np.concatenate(parts) if parts else np.empty((0, 0), np.float32)
    except ValueError as error:
        raise InputError(
            f'"{path.name}" must be rows of numbers between spaces, all as long: '
            f"{str(error).partition(' at row')[0][:80]}. Copy or export it again."
        ) from None
    count = math.prod(counts)
    if len(table) != count or table.shape[1] not in (width, width + 3):
        raise InputError(
            f'"{path.name}" has {len(table):,} rows of {table.shape[1]} numbers, but its header '
            f"describes {count:,} rows of {width + 3}. Copy or export it again."
        )
    if table.shape[1] == width:
        return table.T
    indices = table[:, :3]
    if ((indices >= 0) & (indices < counts) & (indices % 1 == 0)).all():
        nodes = np.ravel_multi_index(tuple(indices.T.astype(np.intp)), counts, order="F")
        if np.bincount(nodes).max() == 1:
            columns = np.empty((width, count), np.float32)
            columns[:, nodes] = table[:, 3:].T
            return columns
    raise InputError(
        f'The rows of "{path.name}" must begin with I, J and K, counted from 0, and give every '
        "node once. Export it again."
    )


@dataclass(frozen=True)
class _VoxetWriter:
    """A `NativeWriter` of voxets with the axes of the one that was read."""

    header: VoxetHeader
    order: StoredOrder
    ascii: bool
    suffix: str = ".vo"

    def companions(self, path: Path) -> list[Path]:
        stem = "_".join(path.stem.split())
        return [path.with_name(f"{stem}__{'ascii' if self.ascii else 'values'}@@")]

    def write(self, path: Path, name: str, values: NDArray[Any]) -> None:
        (data,) = self.companions(path)
        classes = values.dtype.kind == "u"
        stored = self.order.to_file(values)
        with writing(path):
            path.write_text("\n".join(self._keywords(name, data.name, classes)), encoding="utf-8")
            with data.open("wb") as file:
                if self.ascii:
                    file.write(f"*\n* I J K {_as_identifier(name)}\n*\n".encode())
                j, i = np.indices(stored.shape[1:]).reshape(2, -1).tolist()
                for k, sheet in enumerate(stored):
                    sheet = sheet if classes else np.where(np.isnan(sheet), _NO_DATA, sheet)
                    if self.ascii:
                        rows = map(f"{{}} {{}} {k} {{:.9g}}\n".format, i, j, sheet.ravel().tolist())
                        file.write("".join(rows).encode())
                    else:
                        file.write(sheet.astype(">i2" if classes else ">f4").tobytes())

    def _keywords(self, name: str, data: str, classes: bool) -> Iterator[str]:
        yield from ("GOCAD Voxet 1", "HEADER {", f"name: {_as_identifier(name)}")
        yield from (f"ascii: {'on' if self.ascii else 'off'}", "}")
        if self.header.system:
            yield "GOCAD_ORIGINAL_COORDINATE_SYSTEM"
            yield from (f"{keyword} {text}" for keyword, text in self.header.system.items())
            yield "END_ORIGINAL_COORDINATE_SYSTEM"
        yield from (f"{key} {self.header.grid[key]}" for key in _AXES if key in self.header.grid)
        yield "AXIS_TYPE even even even"
        if self.ascii:
            yield f"ASCII_DATA_FILE {data}"
        yield f"PROPERTY 1 {_as_identifier(name)}"
        yield f"PROPERTY_SUBCLASS 1 {'ROCK 0' if classes else 'QUANTITY Float'}"
        yield f"PROP_NO_DATA_VALUE 1 {0 if classes else _NO_DATA}"
        if classes:
            yield from ("PROP_STORAGE_TYPE 1 Short", "PROP_SIGNED 1 1")
        yield f"PROP_ESIZE 1 {2 if classes else 4}"
        if not self.ascii:
            yield from ("PROP_ETYPE 1 IEEE", "PROP_FORMAT 1 RAW", "PROP_OFFSET 1 0")
            yield f"PROP_FILE 1 {data}"
        yield "END\n"


def _as_identifier(name: str) -> str:
    return "".join(letter if letter.isalnum() else "_" for letter in name) or "values"
