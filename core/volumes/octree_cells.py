"""An octree's own cells, which are classified one by one however coarse its mesh is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..cells import Block, Box, Sample
from ..feedback import Feedback
from ..octree import Octree, no_value
from ..pipeline.blocks import BlockTask, ClassifiedBlock
from ..threads import Workers, workers
from .volume import BLOCK_VALUES, Volume


def blank_like_mesh(octree: Octree, cells: Floats, on_mesh: Floats) -> None:
    """Blank the cells that were found on the mesh to be air or fills, in place.

    So are those of the same values among the cells that the mesh skips.
    """
    blanked = octree.shown & np.isnan(on_mesh.take(octree.middles))
    marks = np.unique(cells[blanked & ~np.isnan(cells)])
    cells[blanked | (~octree.shown & np.isin(cells, marks))] = np.nan


@dataclass(frozen=True, eq=False)
class OctreeCells:
    """The cells as a source of shape (1, 1, cells). `values` is (layers, cells)."""

    volume: Volume
    octree: Octree
    values: Floats

    @property
    def names(self) -> tuple[str, ...]:
        """The layers' names."""
        return self.volume.names

    @property
    def partial(self) -> bool:
        """Whether cells that lack some layers are offered too."""
        return self.volume.partial

    @property
    def shape(self) -> tuple[int, int, int]:
        """The shape of an array with a value for each cell."""
        return 1, 1, len(self.octree)

    def gather(self, on_mesh: NDArray[Any]) -> NDArray[Any]:
        """Return the results on the mesh at the middles of the cells that have values."""
        flat = on_mesh.reshape(*on_mesh.shape[:-3], 1, 1, -1)
        wanted = self.read((slice(None),) * 3).mask
        return np.where(wanted, flat.take(self.octree.middles, axis=-1), no_value(flat.dtype))

    def sample(self, size: int, seed: int, workers: Workers, feedback: Feedback) -> Sample:
        """Draw cells in proportion to their volume, on the mesh, where they have neighbours."""
        return self.volume.sample(size, seed, workers, feedback)

    def places(self) -> Sequence[Box]:
        """Return runs of cells."""
        count, step = len(self.octree), BLOCK_VALUES // (len(self.names) + 8)
        runs = (slice(start, min(start + step, count)) for start in range(0, count, step))
        return [(slice(0, 1), slice(0, 1), run) for run in runs]

    def read(self, place: Box) -> Block:
        """Read a run of cells."""
        run, mesh = place[2], self.volume.mesh
        values = self.values[:, None, None, run]
        present = np.isfinite(values)

        def locations() -> Floats:
            (levels, rows, columns), _ = self.octree.boxes(mesh, run)
            ground = self.volume.ground.take(self.octree.middles[run] % self.volume.ground.size)
            return np.vstack([mesh.to_map(np.array([columns, rows])), ground - levels])

        first = self.volume.sizes((slice(0, 1),) * 3)
        base_cell = first / np.prod([float(faces[1]) for faces in self.octree.faces])
        return Block(
            values,
            present.any(axis=0) if self.partial else present.all(axis=0),
            self.partial and not present.all(),
            locations,
            base_cell * self.octree.sizes[run].astype(float) ** 3,
        )

    def box(self, place: Box) -> Box:
        """Return a run's cells."""
        return place

    def findings(self) -> list[str]:
        """Return no notes, as fill values are reported when the properties are read."""
        return []

    @contextmanager
    def classify(
        self, threads: int, task: BlockTask, feedback: Feedback
    ) -> Iterator[Iterator[ClassifiedBlock]]:
        """Do a task on the cells or, if it needs their surroundings, on the mesh."""
        source = self.volume if task.halo else self
        work = task.function(source, self.volume.read, feedback)
        with workers(threads) as pool, pool.stream(work, source.places(), feedback) as blocks:
            yield blocks
