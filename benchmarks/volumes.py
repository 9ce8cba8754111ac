"""The 3D suite: two UBC models of 100 levels, text in and text out. A side of 317 is 10 million
cells. Every cell is rock and none is padding, so both contenders cluster all of them."""

from __future__ import annotations

import sys
from pathlib import Path

from .suite import Contender, Suite

LEVELS = 100
UNITS = 6

SUITE = Suite(
    [
        Contender(
            "discretize",
            "python -m lithocluster.benchmarks.plain_discretize out.mod mesh.msh den.mod res.mod",
            output="out.mod",
        ),
        Contender(
            "kmeans3d",
            f"lithocluster kmeans3d den.mod res.mod --mesh mesh.msh --clusters {UNITS} "
            "--native out.mod --output out.tif",
            peer="discretize",
            output="out.mod",
        ),
    ],
    generator="volumes",
    side=317,
)


def write_models(folder: Path, side: int, seed: int) -> None:
    """Density contrast and log resistivity of folded units, blurred as an inversion blurs them,
    in the fixed-width format that UBC's programs write."""
    import numpy as np
    from scipy import ndimage

    random = np.random.default_rng(seed)
    shape = np.array([side, side, LEVELS])  # north, east, down: the order of the file

    def smooth(cells: int) -> np.ndarray:
        coarse = ndimage.gaussian_filter(random.normal(size=(cells,) * 3), 1.5)
        return ndimage.zoom((coarse / coarse.std()).astype("float32"), shape / cells, order=1)

    field = smooth(16)
    units = np.digitize(field, np.quantile(field, np.linspace(0, 1, UNITS + 1)[1:-1]))
    (folder / "mesh.msh").write_text(
        f"{side} {side} {LEVELS}\n450000 6000000 400\n{side}*25\n{side}*25\n{LEVELS}*12.5\n"
    )
    for name, middle, spread in (("den", 0, 0.12), ("res", 2.5, 0.7)):
        rock = random.permutation(np.linspace(-1.5, 1.5, UNITS)).astype("float32")[units]
        values = middle + spread * (ndimage.gaussian_filter(rock, 1.5) + 0.3 * smooth(48))
        with (folder / f"{name}.mod").open("w") as file:
            for section in values:
                file.write("%14.6E\n" * section.size % tuple(section.ravel().tolist()))


if __name__ == "__main__":
    write_models(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
