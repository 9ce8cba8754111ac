"""Plain scripts for depth profiles, seismic lines and seismic noise."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Floats
from .peers import write_raster


def _campaigns() -> tuple[Any, Floats]:
    """The dates, and their means in bins of 1 m: (dates, variables, stations × bins)."""
    kinds = [("date", "M8[D]"), ("stn", int), ("depth", float), ("values", float, 2)]
    rows = np.loadtxt("casts.csv", kinds, delimiter=",", skiprows=1)
    keys = rows["date"], rows["stn"], rows["depth"].astype(int)
    names, indices = zip(*(np.unique(key, return_inverse=True) for key in keys), strict=True)
    bins = np.ravel_multi_index(indices, tuple(map(len, names)))
    means = [np.bincount(bins, values) / np.bincount(bins) for values in rows["values"].T]
    return names[0], np.stack([each.reshape(len(names[0]), -1) for each in means], axis=1)


def _write_columns(*columns: Any) -> None:
    rows = zip(*(each.tolist() for each in columns), strict=True)
    Path("out.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))


def profiles(model: str = "out.npz") -> None:
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_samples

    dates, means = _campaigns()
    spread = means.std(axis=(0, 2), keepdims=True)
    vectors = (means / spread).reshape(len(dates), -1)
    fitted = KMeans(3, n_init=100, random_state=0).fit(vectors)
    np.savez(model, centres=fitted.cluster_centers_, spread=spread)
    _write_columns(dates, fitted.labels_, silhouette_samples(vectors, fitted.labels_))


def applyprofiles() -> None:
    (dates, means), model = _campaigns(), np.load("casts.npz")
    vectors = (means / model["spread"]).reshape(len(dates), 1, -1)
    distances = np.sqrt(((vectors - model["centres"]) ** 2).mean(axis=2))
    _write_columns(dates, distances.argmin(axis=1), distances.min(axis=1))


def attributes() -> None:
    """A sliding histogram of pairs of grey levels gives the GLCM's entropy, far sooner than
    scikit-image's `graycomatrix` for each window."""
    import segyio
    from rasterio import Affine
    from scipy.ndimage import sobel, uniform_filter
    from skimage.filters.rank import entropy

    with segyio.open("line.sgy", ignore_geometry=True) as file:
        values = np.ascontiguousarray(file.trace.raw[:].T)
    power = uniform_filter(values**2, (11, 1))
    apart = uniform_filter((np.roll(values, 1, 1) - np.roll(values, -1, 1)) ** 2, (11, 1))
    similarity = 1 - np.sqrt(apart) / (np.roll(power, 1, 1) ** 0.5 + np.roll(power, -1, 1) ** 0.5)
    down, across = sobel(values, 0), sobel(values, 1)
    mixed, excess = (uniform_filter(each, (11, 7)) for each in (down * across, down**2 - across**2))
    greys = ((values / np.quantile(np.abs(values), 0.99) + 1) * 16).clip(0, 31).astype("uint16")
    low, high = (pick(greys, np.roll(greys, 1, 1)) for pick in (np.minimum, np.maximum))
    texture = entropy(high * (high + 1) // 2 + low, np.ones((11, 6), bool))
    bands = (
        10 * np.log10(power),
        similarity,
        np.degrees(np.arctan2(-2 * mixed, excess) / 2),
        texture,
    )
    write_raster("out.tif", np.array(bands, "float32"), Affine(2, 0, 0, 0, -1, 0), None)


def _features(record: Path) -> Floats:
    """For windows of 24 s: linear prediction in eight parts, and each second's swing."""
    import obspy
    from scipy import fft

    samples = obspy.read(record).detrend("demean").filter("highpass", freq=0.5)[0].data
    windows = np.lib.stride_tricks.sliding_window_view(samples.astype("float32"), 2400)[::2000]
    windows = windows / windows.std(axis=1, keepdims=True)
    parts = windows.reshape(-1, 8, 300) * np.hamming(300).astype("float32")
    lags = fft.irfft(np.abs(fft.rfft(parts, 600)) ** 2)[..., :7]
    toeplitz = lags[..., np.abs(np.subtract.outer(range(6), range(6)))]
    found = np.linalg.solve(toeplitz, lags[..., 1:, None])[..., 0]
    gains = np.log(lags[..., 0] - (found * lags[..., 1:]).sum(axis=2))
    swings = np.ptp(windows.reshape(-1, 24, 100), axis=2)
    return np.hstack([found.reshape(-1, 48), gains, swings / swings.max(axis=1, keepdims=True)])


def trainnoise(model: str = "out.npz") -> None:
    import warnings

    from sklearn.exceptions import ConvergenceWarning
    from sklearn.model_selection import cross_val_score
    from sklearn.neural_network import MLPClassifier

    each = [_features(record) for record in sorted(Path("volcanoes").glob("*/*.mseed"))]
    values, classes = np.vstack(each), np.repeat(range(len(each)), list(map(len, each)))
    mean, spread = values.mean(axis=0), values.std(axis=0)
    values = (values - mean) / spread
    network = MLPClassifier((42,), batch_size=50, max_iter=5, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        scores = cross_val_score(network, values, classes, cv=5)
        network.fit(values, classes)
    sphere = np.linalg.cholesky(np.linalg.inv(np.cov(values.T)))
    np.savez(model, mean, spread, sphere, *network.coefs_, *network.intercepts_, scores)


def classifynoise() -> None:
    mean, spread, sphere, first, last, first_biases, last_biases, _ = np.load("noise.npz").values()
    values = (_features(Path("new/record.mseed")) - mean) / spread
    odds = ((values @ first + first_biases).clip(0) @ last + last_biases)[:, 0]
    novelty = np.linalg.norm(values @ sphere, axis=1)
    _write_columns(20 * np.arange(len(odds)), odds > 0, 1 / (1 + np.exp(-odds)), novelty)
