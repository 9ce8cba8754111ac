"""A 3D result as a CSV block model: a row for each classified cell, with its centre and size."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..arrays import Floats, Integers
from ..feedback import Feedback
from ..formats.output_checks import delimiter_for
from ..formats.table import TextColumns, write_table
from ..mesh import Mesh
from ..model.classes import Legend, hex_colour
from ..octree import Octree

_ROWS = 100_000


def write_blocks(
    path: Path,
    mesh: Mesh,
    octree: Octree | None,
    classes: Integers,
    legend: Legend,
    feedback: Feedback,
) -> None:
    """Write the cells of the octree, if there is one, or else of the mesh."""
    cells = np.flatnonzero(classes)
    draped = mesh.vertical == "draped"
    classes_as_text = np.array(
        [(str(n), c.character, hex_colour(c.colour)) for n, c in enumerate(legend.classes, 1)],
        object,
    )
    # A mesh's frame may stretch its axes as well as turn them.
    across, along = np.hypot(*mesh.matrix[:, :2])

    def chunks() -> Iterator[TextColumns]:
        for start in range(0, len(cells), _ROWS):
            feedback.check()
            some = cells[start : start + _ROWS]
            centres, widths = octree.boxes(mesh, some) if octree else _boxes(mesh, some)
            columns = [
                *mesh.to_map(centres[[2, 1]]),
                -centres[0] if draped else centres[0],
                *(widths[2] * across, widths[1] * along, widths[0]),
            ]
            yield [*map(_spell, columns), *classes_as_text[classes.take(some) - 1].T.tolist()]

    third = "depth below ground" if draped else "z"
    headings = ["x", "y", third, "dx", "dy", "dz", "class", "name", "colour"]
    write_table(path, headings, chunks(), len(cells), delimiter_for(path), marker="")


def _boxes(mesh: Mesh, cells: Integers) -> tuple[Floats, Floats]:
    indices = np.unravel_index(cells, mesh.shape)
    centres, widths = (
        np.array([axis[at] for axis, at in zip(axes, indices, strict=True)])
        for axes in (mesh.centres, mesh.widths)
    )
    return centres, widths


def _spell(values: Floats) -> list[str]:
    distinct, index = np.unique(values + 0.0, return_inverse=True)  # adding 0 turns −0 into 0
    return list(np.array([f"{value:.12g}" for value in distinct.tolist()], object)[index])
