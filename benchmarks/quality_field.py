"""Agreement with Diamantina's field map, beyond what the same method gets from noise."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from osgeo import ogr
from rasterio.features import rasterize
from rasterio.warp import transform_geom
from scipy.signal import fftconvolve
from sklearn.metrics import adjusted_mutual_info_score

from .quality_geology import Geology, Layers
from .quality_rivals import Method

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "data" / "diamantina"
CLUSTERS = 6


@dataclass(frozen=True)
class Agreement:
    """AMI on the real layers, and on each seed's white and smooth noise."""

    real: float
    white: tuple[float, ...]
    smooth: tuple[float, ...]


def diamantina() -> Geology:
    """The 14 layers, and the mapped unit at each cell's centre, -1 where there is none."""
    layers = {}
    with tempfile.TemporaryDirectory() as folder:  # GDAL may write beside what it opens
        for path in [*FOLDER.glob("*.tif"), *FOLDER.glob("lithology.*")]:
            shutil.copy(path, folder)
        for path in sorted(Path(folder).glob("*.tif")):
            with rasterio.open(path) as raster:
                layers[path.stem] = raster.read(1, masked=True).filled(np.nan)
                shape, transform, crs = raster.shape, raster.transform, raster.crs
        with ogr.ExceptionMgr(), ogr.Open(f"{folder}/lithology.shp") as source:
            own_crs = source.GetLayer().GetSpatialRef().ExportToWkt()
            units = [json.loads(each.ExportToJson()) for each in source.GetLayer()]
    numbers = np.unique([each["properties"]["Unidades"] for each in units], return_inverse=True)[1]
    outlines = [transform_geom(own_crs, crs, each["geometry"]) for each in units]
    truth = rasterize(zip(outlines, numbers + 1, strict=True), shape, transform=transform)
    return Geology(layers, truth.astype(int) - 1)


def noise_like(layers: Layers, seed: int, smooth: bool) -> Layers:
    """Noise with the layers' mask; if `smooth`, with their auto- and cross-correlations too."""
    random = np.random.default_rng(seed)
    stack = np.array(list(layers.values()))
    valid = np.isfinite(stack).all(axis=0)
    if smooth:
        # White noise convolved with a layer has that layer's spectrum, and none of its shapes.
        anomalies = np.where(valid, stack - stack[:, valid].mean(axis=1)[:, None, None], 0)
        white = random.normal(size=[2 * size - 1 for size in valid.shape])
        noise = np.array([fftconvolve(white, each, mode="valid") for each in anomalies])
    else:
        noise = random.normal(size=stack.shape)
    noise /= noise.std(axis=(1, 2), keepdims=True)
    return dict(zip(layers, np.where(valid, noise, np.nan), strict=True))


def agreement(method: Method, survey: Geology, seeds: Sequence[int]) -> Agreement:
    def ami(layers: Layers) -> float:
        classes = method(layers, CLUSTERS)
        both = (classes > 0) & (survey.truth >= 0)
        return float(adjusted_mutual_info_score(survey.truth[both], classes[both]))

    white, smooth = (
        tuple(ami(noise_like(survey.layers, seed, smooth)) for seed in seeds)
        for smooth in (False, True)
    )
    return Agreement(ami(survey.layers), white, smooth)
