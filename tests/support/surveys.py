"""Surveys for tests: invented ones with known truth, the real ones, and files to hold them."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
TRANSFORM = rasterio.Affine(50, 0, 500_000, 0, -50, 7_000_000)
CRS = "EPSG:32754"
DIAMANTINA = ("GT", "K", "TH", "U", "MDT")


def real(folder, *names, pattern="*.tif"):
    """Paths of public data that are not part of the project; skips the test without them."""
    if not (DATA / folder).is_dir():
        pytest.skip(f"../shared/data/{folder} is absent")
    if names:
        return [DATA / folder / f"{name}.tif" for name in names]
    return sorted((DATA / folder).glob(pattern))


def units(count=3, layers=3, shape=(60, 90), noise=0.15, seed=0):
    """North-south stripes of well-separated units: (layers by name, truth from 1)."""
    random = np.random.default_rng(seed)
    truth = np.broadcast_to(np.arange(shape[1]) * count // shape[1], shape)
    candidates = random.normal(size=(200, count, layers))
    gaps = np.linalg.norm(candidates[:, :, None] - candidates[:, None], axis=3) + 9 * np.eye(count)
    means = candidates[gaps.min(axis=(1, 2)).argmax()]
    names = [*["K", "Th", "U", "Mag", "Gravity", "Res"], *map(str, range(layers))][:layers]
    return {
        name: (5 + means[truth, i] + noise * random.normal(size=shape)).astype("float32")
        for i, name in enumerate(names)
    }, truth + 1


def write(path, values, **profile):
    """A GeoTIFF of (rows, columns) or (bands, rows, columns), unless the profile says otherwise."""
    values = values[None] if values.ndim == 2 else values
    count, height, width = values.shape
    after = {
        key: profile.pop(key) for key in ("descriptions", "scales", "offsets") if key in profile
    }
    profile = {"driver": "GTiff", "crs": CRS, "transform": TRANSFORM, **profile}
    path.parent.mkdir(exist_ok=True)
    with rasterio.open(
        path, "w", count=count, height=height, width=width, dtype=values.dtype, **profile
    ) as raster:
        raster.write(values)
        for key, value in after.items():
            setattr(raster, key, value)
    return path


def write_all(folder, layers, **profile):
    return [write(folder / f"{name}.tif", values, **profile) for name, values in layers.items()]


def warp(source, path, **options):
    """gdalwarp, as a reference and as a contractor."""
    from osgeo import gdal

    options = {"resampleAlg": "bilinear", "dstNodata": np.nan, "errorThreshold": 0} | options
    path.parent.mkdir(exist_ok=True)
    gdal.Warp(str(path), str(source), **options).FlushCache()
    return path


def read(path, band=1):
    with rasterio.open(path) as raster:
        return raster.read(band)


def load(paths):
    """Layers by name, NaN where missing."""
    layers = {}
    for path in paths:
        with rasterio.open(path) as raster:
            layers[path.stem] = raster.read(1, masked=True).astype(float).filled(np.nan)
    return layers


def cells(layers, mask):
    """(cells, layers), as scikit-learn wants them."""
    return np.column_stack([values[mask] for values in layers.values()]).astype(float)


def features(model, table):
    """(cells, layers) in the space where the model measures distance."""
    return model.scaling.apply(
        model.transforms.clip_spikes(model.transforms.apply(table.T, None))
    ).T


def sphered(table):
    """The textbook transform, as a reference."""
    scores = (table - table.mean(axis=0)) / table.std(axis=0)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(scores.T, ddof=0)))
    return scores @ axes / np.sqrt(variances)


def agreement(first, second):
    """The share of cells that agree under the best renumbering."""
    table = contingency_matrix(np.ravel(first), np.ravel(second))
    return table[linear_sum_assignment(-table)].sum() / table.sum()
