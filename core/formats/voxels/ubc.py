"""UBC-GIF tensor and octree meshes, and their models.

A mesh gives the cells east, north and down, the top south-west corner, and the widths. A model
runs down fastest, then east, then north.

An octree gives the same of its base mesh, whose cells are even. Then come the number of its own
cells and, for each, its first base cell east, north and down, from 1, and its size in base cells.
A model follows that list.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats
from ...errors import InputError
from ...feedback import SILENT, Feedback
from ...limits import require_memory
from ...mesh import Mesh, require_size, require_sound
from ...octree import Octree, build_octree, require_octree_size
from ..number_stream import NumberStream, as_text, bare, not_a_number, open_numbers, parse_number
from .base import Voxels

# A few bytes of `n*width` can claim any length, so the file's size is no bound.
_MAX_SIDE = 100_000
_COUNT = re.compile(r"\+?\d{1,30}", re.A)

# A line's number, and its words
MeshLine = tuple[int, list[str]]


def is_mesh(lines: list[str]) -> bool:
    """Return whether first lines are those of a mesh."""
    rows = [words for _, words in _split_lines(lines)]
    if _is_octree(rows[:5]):
        return True
    if len(rows) < 3 or not _are_counts(rows[0], 3) or len(rows[1]) not in range(3, 7):
        return False
    counts = [int(word) for word in rows[0]]
    # Three columns of whole numbers would run on past the widths that the first row promises.
    table = all(len(row) == 3 for row in rows) and 3 * (len(rows) - 2) > sum(counts)
    return min(counts) > 0 and not table


def is_model(lines: list[str]) -> bool:
    """Return whether first lines are mostly lone numbers. The reader names any that is not."""
    rows = [words for line in lines if (words := bare(line).split())]
    lone = sum(len(row) == 1 and parse_number(row[0].replace(",", ".")) is not None for row in rows)
    return 2 * lone > len(rows) and not is_mesh(lines)


def read_mesh(path: Path, feedback: Feedback = SILENT) -> Mesh | Octree:
    """Read a tensor mesh or an octree."""
    with open_numbers(path) as file:
        lines = _split_lines(file)
        head = list(islice(lines, 5))
        if _is_octree([words for _, words in head]):
            return _read_octree(path, head, file, feedback)
        if len(head) < 3 or not _are_counts(head[0][1], 3):
            raise InputError(
                f'"{path.name}" is not a whole UBC mesh. That has a line with the numbers of cells '
                "east, north and down, a line with the top south-west corner, and the cell widths."
            )
        columns, rows, levels = map(int, head[0][1])
        require_size(path.name, levels, rows, columns)
        if max(rows, columns) > _MAX_SIDE:
            raise InputError(
                f'"{path.name}" claims {max(rows, columns):,} cells along one side. The limit is '
                f"{_MAX_SIDE:,}. Check its first line."
            )
        west, south, top = _parse_corner(path, *head[1])
        widths = _parse_widths(path, chain(head[2:], lines), columns + rows + levels)
    with np.errstate(all="ignore"):
        east, north, down = (
            np.append(0, part.cumsum()) for part in np.split(widths, [columns, columns + rows])
        )
        return require_sound(path.name, Mesh(top - down, south + north[::-1], west + east))


def _read_octree(path: Path, head: list[MeshLine], file: TextIO, feedback: Feedback) -> Octree:
    """Read the cells after the first, which ends the five lines of `head`."""
    (_, sides), corner, (widths_line, widths), (_, (stated,)), (line, first) = head
    counts, count = [int(word) for word in sides[:3]], int(stated)
    require_octree_size(path.name, counts, count)
    west, south, top = _parse_corner(path, *corner)
    numbers = NumberStream(file, path, feedback, line + 1)
    listed = np.append(np.array(first, np.float32), numbers.take(4 * (count - 1)))
    if (found := len(listed) + numbers.count_rest()) != 4 * count:
        raise InputError(
            f'"{path.name}" should list {count:,} cells of four numbers each, but has {found:,} '
            "numbers. Check that it is whole."
        )
    with np.errstate(all="ignore"):
        whole = listed.astype(np.int32)
        east, north, down = (
            _parse_value(path, widths_line, width) * np.arange(side + 1)
            for width, side in zip(widths, counts, strict=True)
        )
        base = Mesh(top - down, south + north[::-1], west + east)
    if (wrong := (whole != listed) | (whole > max(counts))).any():
        raise InputError(
            f'Cell {wrong.argmax() // 4 + 1:,} of "{path.name}" is not four whole numbers within '
            "the octree's base. Export the mesh again."
        )
    i, j, k, sizes = whole.reshape(-1, 4).T
    corners = np.array([k - 1, counts[1] - (j - 1) - sizes, i - 1])
    return build_octree(path.name, base, corners, sizes.copy())


def _count_cells(mesh: Mesh | Octree) -> int:
    return len(mesh) if isinstance(mesh, Octree) else math.prod(mesh.shape)


def _are_alike(first: Mesh | Octree, second: Mesh | Octree) -> bool:
    if isinstance(first, Octree) and isinstance(second, Octree):
        return first.has_cells_of(second) and first.mesh.coincides(second.mesh)
    return isinstance(first, Mesh) and isinstance(second, Mesh) and first.coincides(second)


def read_model(path: Path, meshes: Mapping[Path, Mesh | Octree], feedback: Feedback) -> Voxels:
    """Read a model, on whichever of `meshes` has as many cells as it has values."""
    if not meshes:
        raise InputError(
            f'"{path.name}" is a UBC model, which does not say where its cells are. Give its mesh '
            "file too."
        )
    most = max(map(_count_cells, meshes.values()))
    require_memory(f'"{path.name}"', 8 * most)
    with open_numbers(path) as file:
        numbers = NumberStream(file, path, feedback)
        values = numbers.take(most)
        source = _match_mesh(path, len(values) + numbers.count_rest(), meshes)
    mesh, files, native = meshes[source], (str(path), str(source)), UbcWriter(path.suffix or ".mod")
    if isinstance(mesh, Octree):
        return Voxels(mesh.mesh, {path.stem: values[None, None]}, files, native, octree=mesh)
    levels, rows, columns = mesh.shape
    cells = np.empty((levels, rows, columns), np.float32)
    # A section at a time stays in the processor's cache.
    for row, section in enumerate(values.reshape(rows, columns, levels)[::-1]):
        cells[:, row] = section.T
    return Voxels(mesh, {path.stem: cells}, files, native)


def _match_mesh(path: Path, count: int, meshes: Mapping[Path, Mesh | Octree]) -> Path:
    sizes = {source: _count_cells(mesh) for source, mesh in meshes.items()}
    fitting = [source for source, size in sizes.items() if size == count]
    if not fitting:
        offers = " and ".join(
            f'"{source.name}" has {size:,} cells' for source, size in sizes.items()
        )
        advice = "Give the mesh that it was made on, and check that the file is whole."
        if count < min(sizes.values()):
            advice += " A model of only the active cells needs a value such as nan in the others."
        if count in (3 * size for size in sizes.values()):
            advice = (
                "With three values to a cell it looks like a vector model. Export its amplitude, "
                "or each component, as a model of its own."
            )
        raise InputError(f'"{path.name}" has {count:,} values, but {offers}. {advice}')

    def kinship(source: Path) -> tuple[bool, bool]:
        return source.stem == path.stem, source.absolute().parent == path.absolute().parent

    nearest = max(map(kinship, fitting))
    first, *others = (source for source in fitting if kinship(source) == nearest)
    for other in others:
        if not _are_alike(meshes[first], meshes[other]):
            raise InputError(
                f'"{path.name}" fits both "{first.name}" and "{other.name}", which differ. Give '
                "each model the name of its mesh, or put each in a folder with its mesh."
            )
    return first


def _split_lines(lines: Iterable[str]) -> Iterator[MeshLine]:
    # Fortran takes commas as separators. A decimal comma then shows as a wrong count.
    for line, text in enumerate(lines, 1):
        if words := re.sub(r" ?\* ?", "*", bare(text)).replace(",", " ").split():
            yield line, words


def _are_counts(words: list[str], length: int) -> bool:
    return len(words) == length and all(map(_COUNT.fullmatch, words))


def _is_octree(rows: list[list[str]]) -> bool:
    """After the corner come the smallest cell, the number of cells, and i, j, k, size for each.

    UBC's own programs add counts of padding cells to the first line.
    """
    return (
        len(rows) == 5
        and _are_counts(rows[0][:3], 3)
        and all(int(word).bit_count() == 1 for word in rows[0][:3])
        and len(rows[2]) == 3
        and "*" not in "".join(rows[2])
        and _are_counts(rows[3], 1)
        and _are_counts(rows[4], 4)
        # A tensor mesh's widths may happen to be laid out so.
        and (len(rows[0]) > 3 or sum(map(int, rows[0])) != 8 or rows[4][:3] == ["1"] * 3)
    )


def _parse_corner(path: Path, line: int, words: list[str]) -> list[float]:
    if len(words) != 3:
        raise InputError(
            f'Line {line} of "{path.name}" should be the easting, northing and elevation of the '
            "top south-west corner: three numbers, with decimal points and not commas."
        )
    return [_parse_value(path, line, word) for word in words]


def _parse_widths(path: Path, lines: Iterable[MeshLine], expected: int) -> Floats:
    repeats, widths, count = [], [], 0
    for line, words in lines:
        for word in words:
            times, star, width = word.rpartition("*")
            if star and not _COUNT.fullmatch(times):
                raise not_a_number(path, line, word)
            repeats.append(int(times or 1))
            widths.append(_parse_value(path, line, width))
        count += sum(repeats[-len(words) :])
        if count > expected + _MAX_SIDE:
            break
    if count != expected:
        raise InputError(
            f'"{path.name}" gives {count:,} cell widths, but its first line calls for '
            f"{expected:,}. Check that it is whole, and has decimal points and not commas."
        )
    return np.repeat(widths, repeats)


def _parse_value(path: Path, line: int, word: str) -> float:
    if (value := parse_number(word)) is None:
        raise not_a_number(path, line, word)
    return value


class UbcWriter:
    """Writes a model for the mesh that was read."""

    def __init__(self, suffix: str) -> None:
        self.suffix = suffix

    def companions(self, path: Path) -> list[Path]:
        """Return no files, as the mesh is not written again."""
        return []

    def write(self, path: Path, name: str, values: NDArray[Any]) -> None:
        """Write one property of the mesh's shape, with -99999 for no data."""
        with path.open("wb") as file:
            for section in values.transpose(1, 2, 0)[::-1]:
                file.write(as_text(section, "-99999"))
