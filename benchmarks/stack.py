"""The benchmark's input: six Float32 GeoTIFFs of eight units under correlated noise."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import rasterio
from scipy import ndimage

LAYERS = 6
UNITS = 8
NODATA = -99999


def _smooth(random: np.random.Generator, cells: int, side: int) -> np.ndarray:
    coarse = ndimage.gaussian_filter(random.normal(size=(cells, cells)), 1.5)
    return ndimage.zoom((coarse / coarse.std()).astype("float32"), side / cells, order=1)


def true_units(random: np.random.Generator, side: int) -> np.ndarray:
    field = _smooth(random, 64, side)
    return np.digitize(field, np.quantile(field, np.linspace(0, 1, UNITS + 1)[1:-1]))


def layers(side: int, seed: int) -> Iterator[np.ndarray]:
    random = np.random.default_rng(seed)
    units = true_units(random, side)
    for _ in range(LAYERS):
        values = random.normal(0, 1.5, UNITS)[units] + 0.5 * _smooth(random, side // 4, side)
        values += random.normal(0, 0.5, values.shape)
        yield (100 + 10 * values).astype("float32")


def write_layer(path: Path, values: np.ndarray, **options: object) -> None:
    """(rows, columns) or (bands, rows, columns), with GDAL's creation options."""
    bands = values.reshape(-1, *values.shape[-2:])
    with rasterio.open(
        path,
        "w",
        driver="GTiff",
        width=bands.shape[2],
        height=bands.shape[1],
        count=len(bands),
        dtype="float32",
        nodata=NODATA,
        crs="EPSG:32633",
        transform=rasterio.Affine(25, 0, 450_000, 0, -25, 6_000_000),
        **options,
    ) as raster:
        raster.write(bands)


def write_layers(folder: Path, side: int, seed: int) -> None:
    for number, values in enumerate(layers(side, seed)):
        write_layer(folder / f"layer{number}.tif", values, tiled=True)
    # OTB takes one multiband input.
    files = [f"layer{number}.tif" for number in range(LAYERS)]
    subprocess.run(["gdalbuildvrt", "-q", "-separate", "all.vrt", *files], cwd=folder, check=True)


def write_stack(folder: Path, side: int, seed: int) -> None:
    write_layers(folder, side, seed)
    (folder / "extent.txt").write_text(
        f"450000 {6_000_000 - 25 * side} {450_000 + 25 * side} 6000000"
    )
    # Half of the layers again, as another contractor might deliver them.
    for file in (f"layer{number}.tif" for number in range(LAYERS // 2, LAYERS)):
        warp = ["gdalwarp", "-q", "-t_srs", "EPSG:4326", "-r", "bilinear", "-co", "TILED=YES"]
        subprocess.run([*warp, file, f"degrees-{file}"], cwd=folder, check=True)


if __name__ == "__main__":
    write_stack(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
