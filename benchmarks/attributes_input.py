"""Write a noisy, folded section, and its grey levels: a folder, a side and a seed."""

import sys
from pathlib import Path

import numpy as np
import rasterio

from ..core.seismic.attributes.measures import grey


def write(folder: Path, side: int, seed: int) -> None:
    rows, columns = np.mgrid[:side, :side]
    values = np.sin((rows + 20 * np.sin(columns / 50)) / 2)
    values += np.random.default_rng(seed).normal(0, 0.3, values.shape)
    np.save(folder / "greys.npy", grey(values, np.quantile(np.abs(values), 0.99), 32))
    place = rasterio.Affine(2, 0, 0, 0, -1, 0)
    with rasterio.open(
        folder / "line.tif", "w", "GTiff", side, side, 1, dtype="float32", transform=place
    ) as raster:
        raster.write(values, 1)


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
