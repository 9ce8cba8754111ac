"""Detecting truncated rasters, whose missing end GDAL reads as zeros without an error."""

from __future__ import annotations

import math
from pathlib import Path
from typing import BinaryIO

import numpy as np

from .driver import RasterInfo

NETCDF_MAGIC = (b"CDF\x01", b"CDF\x02", b"CDF\x05")
_TYPE_BYTES = dict(enumerate((1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8), 1))


def is_truncated(raster: RasterInfo) -> bool:
    """Return whether an ENVI or classic NetCDF raster is cut short. Drivers report the others."""
    if raster.format not in ("ENVI", "netCDF") or not raster.files:
        return False
    path = Path(raster.files[0])
    try:
        return (
            _is_truncated_envi(path, raster)
            if raster.format == "ENVI"
            else is_truncated_netcdf(path)
        )
    except OSError:  # inside an archive
        return False


def _is_truncated_envi(path: Path, raster: RasterInfo) -> bool:
    with path.open("rb") as file:
        gzipped = file.read(2) == b"\x1f\x8b"
    cell_bytes = sum(np.dtype(band.dtype).itemsize for band in raster.bands)
    return not gzipped and path.stat().st_size < cell_bytes * raster.grid.height * raster.grid.width


def is_truncated_netcdf(path: Path) -> bool:
    """Return whether a classic NetCDF file is cut short or has a damaged header; else False."""
    length = path.stat().st_size
    with path.open("rb") as file:
        magic = file.read(4)
        try:
            return (
                magic in NETCDF_MAGIC
                and _NetcdfHeader(file, magic[3], length).end_of_data() > length
            )
        except (EOFError, LookupError):
            return True


class _NetcdfHeader:
    """Follows the grammar of Unidata's file format specification, for CDF-1, -2 and -5."""

    def __init__(self, file: BinaryIO, version: int, length: int) -> None:
        self._file = file
        self._length = length
        self._count_bytes = 8 if version == 5 else 4
        self._offset_bytes = 4 if version == 1 else 8

    def end_of_data(self) -> int:
        records = self._number()
        dimensions = []
        for _ in self._list():
            self._skip(self._number())
            dimensions.append(self._number())
        self._skip_attributes()
        fixed: list[tuple[int, int]] = []
        recorded: list[tuple[int, int]] = []
        for _ in self._list():
            self._skip(self._number())
            shape = [dimensions[self._number()] for _ in range(self._number())]
            self._skip_attributes()
            size = _TYPE_BYTES[self._number(4)] * math.prod(side or 1 for side in shape)
            self._number()
            start = self._number(self._offset_bytes)
            (recorded if shape[:1] == [0] else fixed).append((start, size))
        # Records interleave their variables, padded unless there is only one.
        stride = sum(size + -size % 4 * (len(recorded) > 1) for _, size in recorded)
        fixed += [(start + (records - 1) * stride, size) for start, size in recorded if records]
        return max((start + size for start, size in fixed), default=0)

    def _number(self, size: int = 0) -> int:
        size = size or self._count_bytes
        data = self._file.read(size)
        if len(data) < size:
            raise EOFError
        return int.from_bytes(data, "big")

    def _list(self) -> range:
        self._number(4)
        count = self._number()
        if count > self._length:
            raise EOFError
        return range(count)

    def _skip(self, size: int) -> None:
        if size > self._length:
            raise EOFError
        self._file.seek(size + -size % 4, 1)

    def _skip_attributes(self) -> None:
        for _ in self._list():
            self._skip(self._number())
            self._skip(_TYPE_BYTES[self._number(4)] * self._number())
