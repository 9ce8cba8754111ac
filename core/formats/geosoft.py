"""Geosoft (Oasis montaj) grids, which GDAL cannot read: their values, header and .xml metadata."""

from __future__ import annotations

import cmath
import math
import os
import re
import struct
import tempfile
import threading
import weakref
import zlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import Element  # nosec B405 # only a type

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Mask
from ..grid import Grid, Window
from ..names import one_line
from .documents import read_xml
from .driver import Band, DriverError, RasterInfo
from .grids.position import grid_on_nodes

HEADER_BYTES = 512
MAX_SIDE = 1_000_000

_COMPRESSED = 0x400
_COLOUR = (4, 3)
# (bytes per element, sign flag): (type, dummy)
_ELEMENTS = {
    (1, 0): ("u1", 255),
    (1, 1): ("i1", -127),
    (2, 0): ("<u2", 65535),
    (2, 1): ("<i2", -32767),
    (4, 0): ("<u4", 4294967295),
    (4, 1): ("<i4", -2147483647),
    (4, 2): ("<f4", float(np.float32(-1e32))),
    (8, 2): ("<f8", -1e32),
}

_MAX_SIDECAR_BYTES = 32 * 2**20
# Only this one is current: the lineage holds the projections of earlier grids.
_PROJECTION = ".//{*}dataset/{*}georeference/{*}projection"


# The lowest valid float. A dummy that has been a Float32 is no longer exactly -1e32.
_LOWEST = -0.9e32

# Vectors in the file's order, a few at a time, each cut to the elements asked for.
Pieces = Generator[NDArray[Any], None, None]

_PIECE_BYTES = 2**20
_SIGNATURE = 0xF8E7D8C7
_BLOCK_PREFIX = 16  # bytes before each zlib stream, which Geosoft's description leaves out
_MAX_BLOCK_BYTES = 64 * 2**20  # Geosoft writes 64 kB, or one vector
_BEST_RATIO = 1032  # of deflate
_CUT_SHORT = "it is cut short, or its header is damaged. Copy or download it again"


_SCRATCH: weakref.WeakValueDictionary[object, _Scratch] = weakref.WeakValueDictionary()


def is_geosoft(source: str) -> bool:
    """Return whether a file's content is a Geosoft grid. Surfer and GMT also use .grd."""
    try:
        if not Path(source).is_file():
            return False
        with Path(source).open("rb") as file:
            return starts_a_grid(file.read(HEADER_BYTES))
    except (OSError, ValueError):
        return False


class GeosoftReader:
    """A `RasterReader` of a Geosoft grid.

    One band, with the northern row first. If it has no CRS, `sidecar.problem` says why.
    """

    def __init__(self, path: str) -> None:
        self._path = path
        with _as_driver_error(), ExitStack() as cleanup:
            self._file = cleanup.enter_context(Path(path).open("rb", buffering=0))
            self.header = parse_header(self._file.read(HEADER_BYTES))
            self._vectors = open_vectors(self._file, self.header)
            self.sidecar = read_sidecar(Path(path), self.header)
            cleanup.pop_all()

    def describe(self) -> RasterInfo:
        """Return the grid, with any CRS from its .xml file, and its one band."""
        return RasterInfo(
            replace(self.header.grid, crs=self.sidecar.crs),
            (replace(self.header.band, unit=self.sidecar.unit),),
            tuple(str(file) for file in (self._path, self.sidecar.path) if file),
            why_no_crs=self.sidecar.problem,
            striped=not self.header.by_column,
        )

    def read(self, bands: Sequence[int], window: Window, out: Floats) -> None:
        """Fill (1, height, width) with the stored numbers, unscaled."""
        header = self.header
        north = header.grid.height - window.row
        rows = range(north - window.height, north)
        columns = range(window.column, window.column + window.width)
        vectors, elements = (columns, rows) if header.by_column else (rows, columns)
        # A view of `out` in the file's order.
        target = out[:, ::-1].swapaxes(1, 2) if header.by_column else out[:, ::-1]
        if not target.size:
            return
        done = 0
        pieces = self._vectors.pieces(vectors, elements)
        with _as_driver_error(), closing(pieces), np.errstate(over="ignore", invalid="ignore"):
            for piece in pieces:
                target[:, done : done + len(piece)] = piece
                done += len(piece)
            if header.dtype.kind == "f":
                out[out < _LOWEST] = header.band.nodata

    def read_mask(self, band: int, window: Window) -> Mask:
        """Return all true, as the format marks missing cells by a dummy value."""
        return np.ones(window.shape, bool)

    def close(self) -> None:
        """Close the file."""
        self._file.close()
        vars(self).pop("_vectors", None)  # which may hold a temporary file


@contextmanager
def _as_driver_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DriverError(error.strerror or str(error)) from error


def open_vectors(
    file: IO[bytes], header: GeosoftHeader
) -> PlainVectors | CompressedVectors | UnpackedVectors:
    """Return the reader for the way a grid is stored. Refuse a file too short for its header."""
    if header.compressed:
        return (UnpackedVectors if header.by_column else CompressedVectors)(file, header)
    if os.fstat(file.fileno()).st_size < HEADER_BYTES + header.vectors * header.vector_bytes:
        raise DriverError(_CUT_SHORT)
    return PlainVectors(file, header, HEADER_BYTES)


class PlainVectors:
    """Vectors one after another, from byte `start`."""

    def __init__(self, file: IO[bytes], header: GeosoftHeader, start: int) -> None:
        self._file = file
        self._header = header
        self._start = start

    def pieces(self, vectors: range, elements: range) -> Pieces:
        """Yield (vectors, elements) arrays of about a megabyte, in the file's order."""
        dtype, stride = self._header.dtype, self._header.vector_bytes
        start, size = self._start + elements.start * dtype.itemsize, len(elements) * dtype.itemsize
        step = max(1, _PIECE_BYTES // size)
        for first in vectors[::step]:
            some = range(first, min(first + step, vectors.stop))
            if size == stride:
                data = _read_exactly(self._file, start + first * stride, len(some) * size)
            else:
                data = b"".join([_read_exactly(self._file, start + n * stride, size) for n in some])
            yield np.frombuffer(data, dtype).reshape(len(some), -1)


class CompressedVectors:
    """Vectors in blocks that are compressed separately, and listed in a table."""

    def __init__(self, file: IO[bytes], header: GeosoftHeader) -> None:
        self._file = file
        self._header = header
        length = os.fstat(file.fileno()).st_size
        signature, _, count, self._step = struct.unpack(
            "<I3i", _read_exactly(file, HEADER_BYTES, 16)
        )
        damaged = DriverError("its table of compressed blocks is damaged")
        if (
            signature != _SIGNATURE
            or not 0 < self._step * header.vector_bytes <= _MAX_BLOCK_BYTES
            or count != -(-header.vectors // self._step)
        ):
            raise damaged
        table = _read_exactly(file, HEADER_BYTES + 16, 12 * count)
        self._offsets = np.frombuffer(table, "<i8", count)
        self._sizes = np.frombuffer(table, "<i4", count, 8 * count).astype(np.int64)
        if self._offsets.min() < HEADER_BYTES or self._sizes.min() <= _BLOCK_PREFIX:
            raise damaged
        if (
            self._offsets > length - self._sizes
        ).any() or header.vectors * header.vector_bytes > _BEST_RATIO * length:
            raise DriverError(_CUT_SHORT)
        if self._sizes.max() > 2 * _MAX_BLOCK_BYTES:
            raise damaged

    def pieces(self, vectors: range, elements: range) -> Pieces:
        """Yield a (vectors, elements) array from each block, in the file's order."""
        for number in range(vectors.start // self._step, -(-vectors.stop // self._step)):
            first = number * self._step
            some = slice(max(vectors.start - first, 0), vectors.stop - first)
            yield self._inflate(number)[some, elements.start : elements.stop]

    def _inflate(self, number: int) -> NDArray[Any]:
        header = self._header
        packed = _read_exactly(self._file, int(self._offsets[number]), int(self._sizes[number]))
        count = min(self._step, header.vectors - number * self._step)
        most = self._step * header.vector_bytes  # the last block may be padded
        damaged = f"its compressed block {number + 1} is damaged"
        stream = zlib.decompressobj()
        try:
            data = stream.decompress(packed[_BLOCK_PREFIX:], most + 1)
        except zlib.error as error:
            # The stated method cannot be trusted: real zlib files give the number of LZRW1.
            if packed[_BLOCK_PREFIX] != 0x78:
                damaged += ", or is LZRW1, which is not read. Save the grid without compression"
            raise DriverError(damaged) from error
        if not stream.eof or not count * header.vector_bytes <= len(data) <= most:
            raise DriverError(f"{damaged}: it does not unpack to its stated size")
        return np.frombuffer(data, header.dtype, count * header.elements).reshape(count, -1)


class UnpackedVectors:
    """Compressed columns, inflated only once because every row crosses every block.

    They go into a temporary file that all readers of the grid share, and that is removed with the
    last of them.
    """

    def __init__(self, file: IO[bytes], header: GeosoftHeader) -> None:
        self._blocks = CompressedVectors(file, header)
        self._header = header
        status = os.fstat(file.fileno())
        identity = file.name, status.st_ino, status.st_size, status.st_mtime_ns
        self._scratch = _SCRATCH.setdefault(identity, _Scratch())

    def pieces(self, vectors: range, elements: range) -> Pieces:
        """Yield (vectors, elements) arrays, first unpacking any that are not yet unpacked."""
        scratch, header = self._scratch, self._header
        with scratch.lock:
            if scratch.vectors < vectors.stop:
                self._unpack(range(scratch.vectors, vectors.stop))
            yield from PlainVectors(scratch.file, header, 0).pieces(vectors, elements)

    def _unpack(self, vectors: range) -> None:
        scratch, header = self._scratch, self._header
        for piece in self._blocks.pieces(vectors, range(header.elements)):
            scratch.file.seek(scratch.vectors * header.vector_bytes)
            if scratch.file.write(piece.tobytes()) != piece.nbytes:
                raise DriverError("the temporary folder has no room to unpack it")
            scratch.vectors += len(piece)


class _Scratch:
    """A temporary file that holds a grid's first `vectors`."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.vectors = 0
        self.lock = threading.Lock()
        weakref.finalize(self, self.file.close)


def _read_exactly(file: IO[bytes], offset: int, size: int) -> bytes:
    file.seek(offset)
    data = file.read(size)
    if len(data) < size:
        raise DriverError(_CUT_SHORT)
    return data


@dataclass(frozen=True)
class GeosoftHeader:
    """The layout and position of a grid.

    The file holds `vectors` of `elements`: rows from the south or, `by_column`, columns from the
    west. Both start at `origin`, the south-western node, as easting + i × northing. `spacing` is
    along a row and along a column; `rotation` is in degrees anticlockwise.
    """

    band: Band
    dtype: np.dtype[Any]
    compressed: bool
    by_column: bool
    vectors: int
    elements: int
    origin: complex
    spacing: tuple[float, float]
    rotation: float

    @property
    def vector_bytes(self) -> int:
        """The size of one stored row or column."""
        return self.elements * self.dtype.itemsize

    @property
    def grid(self) -> Grid:
        """The grid, with the northern row first and each cell centred on its node."""
        shape = (self.vectors, self.elements)[:: -1 if self.by_column else 1]
        return grid_on_nodes(shape, self.origin, self.spacing, self.rotation)

    @property
    def turn(self) -> complex:
        """The rotation as a complex factor."""
        return cmath.rect(1, math.radians(self.rotation % 360))


def starts_a_grid(data: bytes) -> bool:
    """Return whether bytes are the start of a Geosoft grid.

    The format has no signature, but its first five integers can take few values.
    """
    if len(data) < 8:
        return False
    size, sign = struct.unpack_from("<2i", data)
    known = (size & ~_COMPRESSED, sign) in (*_ELEMENTS, _COLOUR)
    return known and (len(data) < 20 or 1 <= abs(struct.unpack_from("<i", data, 16)[0]) <= 4)


def parse_header(data: bytes) -> GeosoftHeader:
    """Parse a grid's first 512 bytes. Raise `DriverError` if they are damaged or unsupported."""
    if not starts_a_grid(data):
        raise DriverError("it is not a Geosoft grid")
    if len(data) < HEADER_BYTES:
        raise DriverError("it is cut short, within its header. Copy or download it again")
    size, sign, elements, vectors, order = struct.unpack_from("<5i", data)
    along, across, east, north, rotation, base, factor = struct.unpack_from("<7d", data, 20)
    element = size & ~_COMPRESSED, sign
    if element == _COLOUR:
        raise DriverError(
            "it is a colour grid, which holds a picture and not measurements. "
            "Use the grid that it was made from"
        )
    if abs(order) != 1:
        raise DriverError(f"its storage order is {order}, and Geosoft only writes 1 and -1")
    if not (0 < elements <= MAX_SIDE and 0 < vectors <= MAX_SIDE):
        raise DriverError(f"its header is damaged: it claims {elements} × {vectors} nodes")
    # Comparisons that NaN and the dummy, -1e32, both fail.
    if not (1e-30 < along < 1e30 and 1e-30 < across < 1e30):
        raise DriverError(f"its header is damaged: the nodes are {along:g} × {across:g} apart")
    if not all(abs(number) < 1e30 for number in (east, north, rotation)):
        raise DriverError("its header is damaged: the origin or the rotation is not a number")
    if not (abs(base) < 1e30 and 1e-300 < abs(factor) < 1e300):
        raise DriverError(f"its header is damaged: the base is {base:g} and the factor {factor:g}")
    code, dummy = _ELEMENTS[element]
    dtype = np.dtype(code)
    return GeosoftHeader(
        band=Band(dtype.name, nodata=dummy, scale=1 / factor, offset=base),
        dtype=dtype,
        compressed=bool(size & _COMPRESSED),
        by_column=order < 0,
        vectors=vectors,
        elements=elements,
        origin=complex(east, north),
        spacing=(across, along) if order < 0 else (along, across),
        rotation=rotation,
    )


@dataclass(frozen=True)
class GeosoftSidecar:
    """What a grid's .xml file says: either `crs`, or the `problem` that leaves it without one.

    A grid that is not `on_map`, such as a section, has coordinates that no CRS can describe.
    """

    path: Path | None
    crs: str = ""
    problem: str = ""
    on_map: bool = True
    unit: str = ""  # of the values


class _Unusable(Exception):
    """Completes a sentence that starts with the sidecar's name."""


def read_sidecar(grid: Path, header: GeosoftHeader) -> GeosoftSidecar:
    """Read a grid's .xml file. This never fails, as the CRS can also come from elsewhere."""
    names = [grid.with_name(grid.name + ending) for ending in (".xml", ".XML")]
    path, unit = None, ""
    try:
        path = next(filter(Path.is_file, names), None)
        if path is None:
            return GeosoftSidecar(None, problem=f'there is no "{names[0].name}" beside it')
        if path.stat().st_size > _MAX_SIDECAR_BYTES:
            raise _Unusable("is too large to be a grid's metadata")
        root = read_xml(path)
        unit = one_line(root.findtext(".//{*}dataset/{*}unitofmeasurement", ""))
        if plane := _non_map_plane(root):
            problem = f'"{path.name}" describes {plane}, whose X and Y are not map coordinates'
            return GeosoftSidecar(path, problem=problem, on_map=False, unit=unit)
        return GeosoftSidecar(path, _sidecar_crs(root, header), unit=unit)
    except _Unusable as error:
        reason = str(error)
    except (OSError, ValueError, LookupError) as error:
        reason = f"cannot be read ({error})"
    return GeosoftSidecar(path, problem=f'"{(path or names[0]).name}" {reason}', unit=unit)


def _non_map_plane(root: Element) -> str:
    """What the grid is, if its coordinates lie in a plane of its own; empty for a map."""
    orientation = root.find(_PROJECTION + "/{*}orientation")
    if orientation is None:
        return ""
    kind = orientation.get("type", "DEFAULT").upper()
    if "SECTION" in kind:
        return "a vertical section"
    if kind not in ("DEFAULT", "PLAN"):
        return "a plane oriented in 3D"
    # A level slice is still a map if it is only raised or lowered.
    moves = [
        float(value)
        for element in orientation.iter()
        for name, value in element.attrib.items()
        if name in ("x", "y") or name.startswith("rot")
    ]
    return "a shifted or turned plan" if any(moves) else ""


def _sidecar_crs(root: Element, header: GeosoftHeader) -> str:
    projection = root.find(_PROJECTION)
    if projection is None or projection.get("type", "").upper() == "UNKNOWN":
        raise _Unusable("names none")
    _check_extent(root, header)
    _check_warp(projection, header)
    code, wkt = projection.get("wellknown_epsg", "").strip(), _esri_wkt(root)
    name = one_line(projection.get("name", ""))[:100]
    units = projection.find("{*}units")
    metres = 1.0 if units is None else float(units.get("unit_scale", 1))
    if metres != 1:
        # Geosoft lets any CRS take any unit, so only a text that states the unit will do.
        stated = re.findall(r'UNIT\["[^"]*",\s*([\d.eE+-]+)', wkt)
        if stated and math.isclose(float(stated[-1]), metres, rel_tol=1e-7):
            return re.sub(r",\s*AUTHORITY\[[^]]*\]\s*\]$", "]", wkt)
        raise _Unusable(f'gives "{name}" in units of {metres:g} m, with no definition to match')
    if re.fullmatch(r"[1-9][0-9]{3,4}", code):
        return f"EPSG:{code}"
    if wkt:
        return wkt
    raise _Unusable(f'gives "{name}" with neither an EPSG code nor a definition')


def _esri_wkt(root: Element) -> str:
    for code in root.iterfind("{*}referenceSystemInfo//{*}code"):
        text = one_line("".join(code.itertext()))
        if text.startswith(("PROJCS[", "GEOGCS[")) and text.count("[") == text.count("]"):
            return text
    return ""


def _check_extent(root: Element, header: GeosoftHeader) -> None:
    """A program that replaces the grid may leave the old metadata."""
    extent = root.find(".//{*}dataset/{*}georeference//{*}extent2d")
    if extent is None:
        return
    low, high = ([float(extent.get(end + axis, "nan")) for axis in "xy"] for end in ("min", "max"))
    corners = header.grid.locate(header.grid.lattice(2))
    if (corners.max(axis=1) < low).any() or (corners.min(axis=1) > high).any():
        raise _Unusable("describes a grid that lies elsewhere")


def _check_warp(projection: Element, header: GeosoftHeader) -> None:
    """A rotated grid repeats its rotation as a warp. Any other warp moves it off its header."""
    for point in projection.iterfind("{*}warp/{*}warp_point"):
        before, after = (
            complex(*(float(point.get(side + axis, "nan")) for axis in "xy")) for side in "io"
        )
        turned = header.origin + (before - header.origin) * header.turn
        if not abs(turned - after) < 0.1 * min(header.spacing):
            raise _Unusable("places the grid by a warp, which is not applied")
