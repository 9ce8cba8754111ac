"""The scale suite's input: a folder for each stack, all made from the raster suite's layers."""

from __future__ import annotations

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from .stack import LAYERS, NODATA, layers, write_layer

BANDS = 100
_WIDENING = 8
_FILLED = 0.02


def write_stacks(folder: Path, side: int, seed: int) -> None:
    deflate = {"compress": "deflate", "zlevel": 1}
    more = round(side * 10**0.5) - side
    # A corridor from corner to corner
    outside = np.abs(np.subtract.outer(*[np.arange(side, dtype="int32")] * 2)) > side * _FILLED / 2
    step = round((BANDS / LAYERS) ** 0.5)

    def write(number: int, values: np.ndarray) -> np.ndarray:
        wide = np.hstack(np.split(values[: side - side % _WIDENING], _WIDENING))
        stacks: dict[str, tuple[np.ndarray, dict[str, object]]] = {
            "usual": (values, {"tiled": True}),
            "tenfold": (np.pad(values, (0, more), "symmetric"), {"tiled": True}),
            "compressed": (values, {"tiled": True, **deflate}),
            "strips": (wide, {}),
            "compressed-strips": (wide, deflate),
            "one-strip": (values, {"blockysize": side, **deflate}),
            "sparse": (np.where(outside, np.float32(NODATA), values), {"tiled": True}),
        }
        for name, (cells, options) in stacks.items():
            (folder / name).mkdir(exist_ok=True)
            write_layer(folder / name / f"layer{number}.tif", cells, **options)
        return values[::step, ::step]

    with ThreadPoolExecutor(2) as pool:
        thinned = np.array(list(pool.map(write, range(LAYERS), layers(side, seed))))
    # Like a spectrometer's: mixtures of a few sources, each with noise of its own
    random = np.random.default_rng(seed)
    bands = np.tensordot(random.dirichlet(np.ones(LAYERS), BANDS).astype("float32"), thinned, 1)
    bands += random.standard_normal(bands.shape, "float32")
    (folder / "bands").mkdir()
    write_layer(folder / "bands" / "spectra.tif", bands, tiled=True)


if __name__ == "__main__":
    write_stacks(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
