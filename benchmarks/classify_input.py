"""The benchmark stack, and 500 outcrops of its true units."""

import json
import sys
from pathlib import Path

import numpy as np
import rasterio

from .stack import true_units, write_layers

OUTCROPS = 500


def write_input(folder: Path, side: int, seed: int) -> None:
    write_layers(folder, side, seed)
    units = true_units(np.random.default_rng(seed), side)
    rows, columns = np.random.default_rng([seed, 1]).integers(side, size=(2, OUTCROPS))
    with rasterio.open(folder / "layer0.tif") as raster:
        features = [
            {
                "type": "Feature",
                "geometry": {"type": "Point", "coordinates": raster.xy(row, column)},
                "properties": {"unit": int(units[row, column]) + 1},
            }
            for row, column in zip(rows, columns, strict=True)
        ]
        crs = {"type": "name", "properties": {"name": str(raster.crs)}}
    collection = {"type": "FeatureCollection", "crs": crs, "features": features}
    (folder / "outcrops.geojson").write_text(json.dumps(collection))


if __name__ == "__main__":
    write_input(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
