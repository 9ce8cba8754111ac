"""The octree suite: two UBC models on an octree that is refined along hilly ground, text in and
text out. A side of 966 is 5 million cells. Both contenders cluster all of them."""

from __future__ import annotations

import sys
from pathlib import Path

from .suite import Contender, Suite
from .volumes import UNITS

# The base's levels, and the size of the largest cells
LEVELS, LARGEST = 256, 64
# The ground's relief, in base cells
RELIEF = 40

SUITE = Suite(
    [
        Contender(
            "discretize",
            "python -m lithocluster.benchmarks.plain_discretize out.mod mesh.oct den.mod res.mod",
            output="out.mod",
        ),
        Contender(
            "kmeans3d",
            f"lithocluster kmeans3d den.mod res.mod --mesh mesh.oct --clusters {UNITS} "
            "--keep-padding --native out.mod --output out.tif",
            peer="discretize",
            output="out.mod",
        ),
    ],
    generator="octree",
    side=966,
)


def write_models(folder: Path, side: int, seed: int) -> None:
    """Split the cells that lie near the ground within a square, and give all of them rock units."""
    import numpy as np
    from scipy import ndimage

    random, base = np.random.default_rng(seed), max(2 ** side.bit_length(), LEVELS)

    def smooth(cells: int, places: np.ndarray) -> np.ndarray:
        coarse = ndimage.gaussian_filter(random.normal(size=(cells,) * 3), 1.5)
        return ndimage.map_coordinates(coarse / coarse.std(), places * (cells - 1), order=1)

    corners = np.indices((base // LARGEST, base // LARGEST, LEVELS // LARGEST)).reshape(3, -1)
    corners, size, leaves = corners * LARGEST, LARGEST, []
    while corners.size:
        x, y, z = corners + size / 2
        ground = 2 * RELIEF + RELIEF / 2 * np.sin(x / 90) * np.cos(y / 130)
        # Neighbours then differ by a factor of two at most, or discretize would split more cells.
        reach = 2 * size - 2
        split = np.abs(z - ground) < reach
        split &= np.maximum(abs(x - base / 2), abs(y - base / 2)) < side / 2 + reach
        leaves.append(np.vstack([corners[:, ~split], np.full((~split).sum(), size)]))
        size //= 2
        children = size * np.indices((2, 2, 2)).reshape(3, 1, 8)
        corners = (corners[:, split, None] + children).reshape(3, -1)
    cells = np.hstack(leaves)
    cells = cells[:, np.lexsort(cells[:3])]
    count = cells.shape[1]
    print(f"{count:,} cells", file=sys.stderr)
    with (folder / "mesh.oct").open("w") as file:
        file.write(f"{base} {base} {LEVELS}\n450000 6000000 400\n25 25 12.5\n{count}\n")
        for part in np.array_split(np.add(cells.T, [1, 1, 1, 0]), 100):
            file.write("%d %d %d %d\n" * len(part) % tuple(part.ravel().tolist()))
    places = (cells[:3] + cells[3] / 2) / [[base], [base], [LEVELS]]
    field = smooth(16, places)
    units = np.digitize(field, np.quantile(field, np.linspace(0, 1, UNITS + 1)[1:-1]))
    for name, middle, spread in (("den", 0, 0.12), ("res", 2.5, 0.7)):
        rock = random.permutation(np.linspace(-1.5, 1.5, UNITS))[units]
        with (folder / f"{name}.mod").open("w") as file:
            for part in np.array_split(middle + spread * (rock + 0.3 * smooth(48, places)), 100):
                file.write("%14.6E\n" * part.size % tuple(part.tolist()))


if __name__ == "__main__":
    write_models(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
