"""Geosoft (Oasis montaj) grids, which GDAL cannot read, behind the drivers' reader protocol."""

from __future__ import annotations

import os
import struct
import tempfile
import threading
import weakref
import zlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Mask
from ..grid import Window
from .driver import DriverError, RasterInfo
from .geosoft_header import HEADER_BYTES, GeosoftHeader, parse_header, read_sidecar, starts_a_grid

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
    """By content: Surfer and GMT also call their grids .grd."""
    try:
        if not Path(source).is_file():
            return False
        with Path(source).open("rb") as file:
            return starts_a_grid(file.read(HEADER_BYTES))
    except (OSError, ValueError):
        return False


class GeosoftReader:
    """One band, with the northern row first. If it has no CRS, `sidecar.problem` says why."""

    def __init__(self, path: str) -> None:
        self._path = path
        with _checked(), ExitStack() as cleanup:
            self._file = cleanup.enter_context(Path(path).open("rb", buffering=0))
            self.header = parse_header(self._file.read(HEADER_BYTES))
            self._vectors = open_vectors(self._file, self.header)
            self.sidecar = read_sidecar(Path(path), self.header)
            cleanup.pop_all()

    def describe(self) -> RasterInfo:
        return RasterInfo(
            replace(self.header.grid, crs=self.sidecar.crs),
            (self.header.band,),
            tuple(str(file) for file in (self._path, self.sidecar.path) if file),
            why_no_crs=self.sidecar.problem,
            striped=not self.header.by_column,
        )

    def read(self, bands: Sequence[int], window: Window, out: Floats) -> None:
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
        with _checked(), closing(pieces), np.errstate(over="ignore", invalid="ignore"):
            for piece in pieces:
                target[:, done : done + len(piece)] = piece
                done += len(piece)
            if header.dtype.kind == "f":
                out[out < _LOWEST] = header.band.nodata

    def read_mask(self, band: int, window: Window) -> Mask:
        return np.ones(window.shape, bool)

    def close(self) -> None:
        self._file.close()
        vars(self).pop("_vectors", None)  # which may hold a temporary file


@contextmanager
def _checked() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DriverError(error.strerror or str(error)) from error


def open_vectors(
    file: IO[bytes], header: GeosoftHeader
) -> PlainVectors | CompressedVectors | UnpackedVectors:
    """Refuses a header that claims more than the file can hold."""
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
        dtype, stride = self._header.dtype, self._header.vector_bytes
        start, size = self._start + elements.start * dtype.itemsize, len(elements) * dtype.itemsize
        step = max(1, _PIECE_BYTES // size)
        for first in vectors[::step]:
            some = range(first, min(first + step, vectors.stop))
            if size == stride:
                data = _read(self._file, start + first * stride, len(some) * size)
            else:
                data = b"".join([_read(self._file, start + n * stride, size) for n in some])
            yield np.frombuffer(data, dtype).reshape(len(some), -1)


class CompressedVectors:
    """Vectors in blocks that are compressed separately, and listed in a table."""

    def __init__(self, file: IO[bytes], header: GeosoftHeader) -> None:
        self._file = file
        self._header = header
        length = os.fstat(file.fileno()).st_size
        signature, _, count, self._step = struct.unpack("<I3i", _read(file, HEADER_BYTES, 16))
        damaged = DriverError("its table of compressed blocks is damaged")
        if (
            signature != _SIGNATURE
            or not 0 < self._step * header.vector_bytes <= _MAX_BLOCK_BYTES
            or count != -(-header.vectors // self._step)
        ):
            raise damaged
        table = _read(file, HEADER_BYTES + 16, 12 * count)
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
        for number in range(vectors.start // self._step, -(-vectors.stop // self._step)):
            first = number * self._step
            some = slice(max(vectors.start - first, 0), vectors.stop - first)
            yield self._inflate(number)[some, elements.start : elements.stop]

    def _inflate(self, number: int) -> NDArray[Any]:
        header = self._header
        packed = _read(self._file, int(self._offsets[number]), int(self._sizes[number]))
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
    """Compressed columns. Every row crosses every block, so blocks are inflated only once, into a
    temporary file that all readers of the grid share and that goes with the last of them."""

    def __init__(self, file: IO[bytes], header: GeosoftHeader) -> None:
        self._blocks = CompressedVectors(file, header)
        self._header = header
        status = os.fstat(file.fileno())
        identity = file.name, status.st_ino, status.st_size, status.st_mtime_ns
        self._scratch = _SCRATCH.setdefault(identity, _Scratch())

    def pieces(self, vectors: range, elements: range) -> Pieces:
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


def _read(file: IO[bytes], offset: int, size: int) -> bytes:
    file.seek(offset)
    data = file.read(size)
    if len(data) < size:
        raise DriverError(_CUT_SHORT)
    return data
