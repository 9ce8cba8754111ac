"""Grid eXchange Files, by Geosoft's definition of GXF revision 3.

GDAL drops the rotation and the scale of plain values, and reads no grid that is stored by column.
"""

from __future__ import annotations

import io
import re
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

import numpy as np

from ...arrays import Floats
from ...feedback import Feedback
from ..driver import Band, Driver, DriverError
from ..number_stream import parse_number
from .base import (
    HeldGrid,
    header_number,
    is_dummy,
    open_ascii,
    read_values,
    require_count,
    require_shape,
)
from .position import grid_on_nodes

# By #SENSE: whether stored rows run up or down, and whether they start at the top and the right.
_SENSES = {
    1: (False, False, False),
    -1: (True, False, False),
    2: (True, True, False),
    -2: (False, True, False),
    3: (False, True, True),
    -3: (True, True, True),
    4: (True, False, True),
    -4: (False, False, True),
}
_CRS_LABELS = ("UNIT_LENGTH", "MAP_PROJECTION", "MAP_DATUM_TRANSFORM")
# Compressed values are in base 90. Each is a dummy, a repeat mark, or digits that count from "%".
_DUMMY, _REPEAT, _ZERO = b'!"%'
_MOST_DIGITS = 8

# The lines under each label, by its `_key`
Header = Mapping[str, list[str]]


def recognises(opening: bytes) -> bool:
    """Return whether a file's opening has the two labels that every GXF grid must have."""
    return all(re.search(rb"(?im)(^|\r|\xbf)#%s" % key, opening) for key in (b"POIN", b"ROWS"))


def read(path: Path, driver: Driver, feedback: Feedback) -> HeldGrid:
    """Read a plain or compressed grid, with its top row first."""
    with open_ascii(path) as file:
        header, line = _read_header(file)
        shape = require_shape(path, _number(header, "ROWS", 0), _number(header, "POINTS", 0))
        sense, digits = _number(header, "SENSE", 1), _number(header, "GTYPE", 0)
        if sense not in _SENSES or digits not in range(_MOST_DIGITS + 1):
            raise DriverError(f"GXF has no #SENSE {sense:g} with #GTYPE {digits:g}")
        dummy_text = "" if digits else next(iter(_words(header, "DUMMY")), "")
        dummy = parse_number(dummy_text)
        if digits:
            values = _decompress(file, int(digits), shape[0] * shape[1])
        else:
            body = _with_nan(file, dummy_text) if dummy_text and dummy is None else file
            values = read_values(body, path, line, shape[0] * shape[1], feedback)
    if dummy is not None:
        values[is_dummy(values, dummy)] = dummy
    by_column, from_top, from_right = _SENSES[int(sense)]
    values = values.reshape(shape).T if by_column else values.reshape(shape)
    values = values[:: 1 if from_top else -1, :: -1 if from_right else 1]
    along, across = _number(header, "PTSEPARATION", 1), _number(header, "RWSEPARATION", 1)
    grid = grid_on_nodes(
        values.shape,
        complex(_number(header, "XORIGIN", 0), _number(header, "YORIGIN", 0)),
        (across, along) if by_column else (along, across),
        _number(header, "ROTATION", 0),
    )
    if not header.keys() >= {_key("XORIGIN"), _key("YORIGIN")}:
        feedback.warn(f'"{path.name}" has no position: it lacks #XORIGIN or #YORIGIN, taken as 0.')
    elif from_top or from_right:
        feedback.warn(
            f'The origin of "{path.name}" is taken as its bottom left node, as GXF defines it. '
            f"With #SENSE {sense:g}, some programs mean the first stored node: check its position."
        )
    scale, offset = _number(header, "TRANSFORM", 1), _number(header, "TRANSFORM", 0, position=1)
    # Compressed values are whole numbers, which can have more digits than a Float32.
    band = Band("float64" if digits else "float32", nodata=dummy, scale=scale, offset=offset)
    with np.errstate(over="ignore"):
        values = values.astype(band.dtype)
    return HeldGrid(values, replace(grid, crs=_read_crs(header, driver)), (band,))


def _read_header(file: TextIO) -> tuple[Header, int]:
    """The objects before #GRID, and the number of the line after it."""
    header: dict[str, list[str]] = {}
    lines: list[str] = []
    for number, line in enumerate(iter(file.readline, ""), 1):
        if label := re.match(r"#(\S+)(.*)", line):
            if label[1].upper() == "GRID":
                return header, number + 1
            lines = header[_key(label[1])] = []
            line = label[2]
        if line.strip() and not line.startswith("!"):
            lines.append(line.strip())
    raise DriverError("it has no #GRID. Copy or export it again")


def _key(label: str) -> str:
    """Labels may be cut to four letters, apart from those that these do not tell apart."""
    return label.upper()[: 5 if label.upper().startswith("MAP_") else 4]


def _words(header: Header, label: str) -> list[str]:
    """The values of an object, which may be in quotes. Any further lines are comments."""
    return re.findall(r'[^\s,"]+', next(iter(header.get(_key(label), ())), ""))


def _number(header: Header, label: str, default: float, position: int = 0) -> float:
    words = _words(header, label)
    return header_number(words[position], f"its #{label}") if position < len(words) else default


def _with_nan(file: TextIO, dummy: str) -> TextIO:
    """The rest of a file, with NaN for a dummy that is a word or a sign, such as "*"."""
    text = re.sub(rf"(?<!\S){re.escape(dummy)}(?!\S)", "NaN", file.read())
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")


def _decompress(file: TextIO, digits: int, count: int) -> Floats:
    """Decode base 90. A repeat mark is followed by a number of times, and the value to repeat."""
    text = "".join(line.strip() for line in file if not line.startswith("$")).rstrip("\x1a")
    codes = np.frombuffer(text.encode(), np.uint8)
    damaged = DriverError("its compressed values are damaged. Copy or export it again")
    if len(codes) % digits:
        raise damaged
    words = codes.reshape(-1, digits)
    is_number = ((words >= _ZERO) & (words < _ZERO + 90)).all(axis=1)
    marks = np.flatnonzero(words[:, 0] == _REPEAT)
    if (
        not (is_number | np.isin(words[:, 0], (_DUMMY, _REPEAT))).all()
        or (np.diff(marks, append=len(words)) < 3).any()
        or not is_number[marks + 1].all()
    ):
        raise damaged
    values = np.where(is_number, (words - _ZERO) @ 90.0 ** np.arange(digits)[::-1], np.nan)
    times = np.ones(len(words))
    times[marks + 2] = values[marks + 1]
    times[marks] = times[marks + 1] = 0
    require_count(int(times.sum()), count)
    return np.repeat(values, times.astype(np.intp))


def _read_crs(header: Header, driver: Driver) -> str:
    """GDAL knows GXF's projections. It is given them in a grid that it is sure to open."""
    if _key("MAP_PROJECTION") not in header:
        return ""
    lines = ["#TITLE", "The projection of a grid", "#POINTS", "1", "#ROWS", "1"]
    for label in _CRS_LABELS:
        if values := header.get(_key(label)):
            lines += [f"#{label}", *values]
    with TemporaryDirectory() as folder, suppress(DriverError):
        path = Path(folder, "projection.gxf")
        path.write_text("\n".join([*lines, "#GRID", "0", ""]), "ascii", "replace")
        with closing(driver.open_raster(str(path))) as reader:
            return reader.describe().grid.crs
    return ""
