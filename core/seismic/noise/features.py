"""What is measured of a window: the MLP's features, its spectrum and its novelty.

Novelty is how unlike every training source a window sounds. A network must choose a class, and is
often surest far from what it has seen. So novelty is measured apart from it, as the Mahalanobis
distance of the spectrum's shape from the nearest source's.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ...arrays import Floats, Integers
from ...feedback import Feedback
from .training_set import LabelledWindows, time_folds
from .windows import SECONDS

# The parts of a window, and the order of linear prediction in each. They give the 80 features of
# "Identifying the Fingerprint of a Volcano in the Background Seismic Noise from Machine Learning-
# Based Approach".
PARTS, ORDER = 8, 6
FEATURES = PARTS * (ORDER + 1) + SECONDS
# Six coefficients can draw three peaks. On a linear axis none would go to the lowest octaves.
_WARP = 0.5
_FLOOR = 1e-12

# The spectrum's resolution in Hz, and the lines of the FFT in each step
STEP = 0.25
_LINES_PER_STEP = round(STEP * SECONDS)

# The share of held-out training windows that is novel.
# test_the_redoubt_tremor_is_novel_and_known_stations_are_not bounds it on real records.
FALSE_ALARMS = 0.03
# Novelty compares at most this many bands, from this frequency in Hz. Its threshold is set on this
# many folds.
_NOVELTY_BANDS = 80
_NOVELTY_LOWEST_HZ = 0.5
_NOVELTY_FOLDS = 5
# In a source's covariance, that of all sources counts as this many windows.
_PRIOR_WINDOWS = 20

# Windows that are worked on at once
_BATCH_WINDOWS = 128


def window_batches(count: int) -> list[slice]:
    """Return slices of `count` windows that are few enough to work on at once."""
    return [slice(start, start + _BATCH_WINDOWS) for start in range(0, count, _BATCH_WINDOWS)]


def autocorrelation(parts: Floats, order: int, warp: float) -> Floats:
    """Return lags 0 to `order` of signals along the last axis, under a Hamming window.

    They are those of a signal whose frequency axis, 0 to 1, is raised to the power `warp`. With 1
    that is the signal itself; less gives the low frequencies more of the axis.
    """
    from scipy import fft

    length = parts.shape[-1]
    window, cosines = _weights(length, order, warp)
    spectra = fft.rfft(parts.reshape(-1, length) * window.astype(parts.dtype), 2 * length)
    power = np.square(np.abs(spectra), dtype=np.float64)
    return (cosines @ power.T).reshape(order + 1, *parts.shape[:-1])


@lru_cache(8)
def _weights(length: int, order: int, warp: float) -> tuple[Floats, Floats]:
    """The window, and (lags, lines): the integral of each lag's cosine across each line of the
    spectrum."""
    window = np.hamming(length)
    edges = ((np.arange(length + 2) - 0.5) / length).clip(0, 1) ** warp
    cosines = np.diff(edges * np.sinc(edges * np.arange(order + 1)[:, None]))
    return window / np.linalg.norm(window), cosines


def linear_prediction(parts: Floats, order: int, warp: float = 1) -> tuple[Floats, Floats]:
    """Fit linear prediction to signals along the last axis, by the Levinson-Durbin recursion.

    Return the coefficients a (..., order) with which x[t] ≈ a[0] x[t-1] + a[1] x[t-2] + …, and the
    gain (...), which is the RMS of what is left.
    """
    lags = autocorrelation(parts, order, warp)
    # The floor keeps silence and pure tones solvable.
    error = lags[0] * (1 + 1e-9) + _FLOOR
    coefficients = np.zeros((order, *error.shape))
    for step in range(order):
        reflection = (lags[step + 1] - (coefficients[:step] * lags[step:0:-1]).sum(axis=0)) / error
        coefficients[:step] -= reflection * coefficients[:step][::-1]
        coefficients[step] = reflection
        error = error * (1 - reflection**2)
    return np.moveaxis(coefficients, 0, -1), np.sqrt(error)


def window_features(waves: Floats) -> Floats:
    """Return the MLP's features (n, 80) of band-limited windows (n, samples).

    For each 3 s part in turn: six coefficients and the logarithm of the gain. Then each second's
    peak-to-peak amplitude, as a share of the largest.
    """
    count, length = waves.shape
    coefficients, gains = linear_prediction(
        waves.reshape(count, PARTS, length // PARTS), ORDER, _WARP
    )
    spectral = np.concatenate([coefficients, np.log(gains)[..., None]], axis=2)
    seconds = np.arange(0, length, length // SECONDS)
    swings = np.maximum.reduceat(waves, seconds, 1) - np.minimum.reduceat(waves, seconds, 1)
    swings /= swings.max(axis=1, keepdims=True).clip(_FLOOR)
    return np.hstack([spectral.reshape(count, FEATURES - SECONDS), swings]).astype(np.float32)


@dataclass(frozen=True)
class Spectra:
    """What each class sounds like.

    `frequencies` (f,) in Hz. `quartiles` (classes, 3, f) are the lower quartile, the median and the
    upper quartile of the power density, in dB relative to the window's whole power per Hz.
    """

    frequencies: Floats
    quartiles: Floats

    @classmethod
    def by_class(cls, densities: Floats, classes: Integers) -> Spectra:
        """Summarise the `spectral_densities` (n, f) of windows by their classes (n,)."""
        quartiles = [
            np.percentile(decibels(densities[classes == code]), (25, 50, 75), axis=0)
            for code in np.unique(classes)
        ]
        return cls((np.arange(densities.shape[1]) + 0.5) * STEP, np.array(quartiles, np.float64))


def spectral_densities(waves: Floats) -> Floats:
    """Return (n, f): each band-limited window's share of power per Hz, in steps of `STEP`."""
    from scipy import fft

    count, length = waves.shape
    power = np.abs(fft.rfft(waves)[:, : length // 2]) ** 2
    steps = power.reshape(count, length // 2 // _LINES_PER_STEP, _LINES_PER_STEP) @ np.ones(
        _LINES_PER_STEP, power.dtype
    )
    return np.asarray(steps * (2 / length**2 / STEP))


def decibels(power: Floats) -> Floats:
    """Return power in dB, no lower than −120."""
    return np.asarray(10 * np.log10(power.clip(1e-12)))


@dataclass(frozen=True)
class NoveltyModel:
    """The spectra of the training sources.

    For each source, a class at a station: the `centres` (sources, bands) of its levels in dB, and
    `whiteners` (sources, bands, bands), which scale offsets so that 1 is the threshold.
    """

    centres: Floats
    whiteners: Floats

    def novelty(self, levels: Floats) -> Floats:
        """Return each window's distance (n,) to the nearest source, from its `band_levels`."""
        nearest = np.full(len(levels), np.inf)
        for centre, whitener in zip(self.centres, self.whiteners, strict=True):
            nearest = np.minimum(nearest, np.linalg.norm((levels - centre) @ whitener, axis=1))
        return nearest


def band_edges(band: float) -> Integers:
    """Return the bands' edges up to `band` Hz, as indices of the spectrum.

    They are evenly spaced in the square root of frequency.
    """
    edges = (
        np.linspace(np.sqrt(_NOVELTY_LOWEST_HZ / STEP), np.sqrt(band / STEP), _NOVELTY_BANDS + 1)
        ** 2
    )
    return np.unique(edges.round().astype(np.intp))


def band_levels(densities: Floats) -> Floats:
    """Return (n, bands) in dB about each window's mean level, from its `spectral_densities`."""
    edges = band_edges(densities.shape[1] * STEP)
    levels = decibels(np.add.reduceat(densities, edges[:-1], axis=1, dtype=float) / np.diff(edges))
    return np.asarray(levels - levels.mean(axis=1, keepdims=True))


def fit_novelty(levels: Floats, examples: LabelledWindows, feedback: Feedback) -> NoveltyModel:
    """Fit the novelty of windows, from their `band_levels`.

    The threshold is set on held-out time blocks, since a window lies closer to a fit that has seen
    it than later ones will.
    """
    sources = examples.sources
    model = _fit_sources(levels, sources)
    held = []
    for fold in time_folds(examples, sources, _NOVELTY_FOLDS):
        feedback.check()
        if fold.seen.any():
            held.append(
                _fit_sources(levels[fold.seen], sources[fold.seen]).novelty(levels[fold.held])
            )
    distances = np.concatenate(held) if held else model.novelty(levels)
    threshold = max(float(np.quantile(distances, 1 - FALSE_ALARMS, method="higher")), 1.0)
    return replace(model, whiteners=model.whiteners / threshold)


def _fit_sources(levels: Floats, sources: Integers) -> NoveltyModel:
    groups = [levels[sources == source] for source in np.unique(sources)]
    centres = np.array([group.mean(axis=0) for group in groups])
    offsets = [group - centre for group, centre in zip(groups, centres, strict=True)]
    scatters = np.array([offset.T @ offset for offset in offsets])
    pooled = scatters.sum(axis=0) / len(levels)
    sizes = np.array([len(group) for group in groups])[:, None, None]
    # Levels sum to 0, so without a floor (in dB squared) no covariance could be inverted.
    covariances = (scatters + _PRIOR_WINDOWS * pooled) / (sizes + _PRIOR_WINDOWS) + 0.1 * np.eye(
        len(pooled)
    )
    return NoveltyModel(centres, np.linalg.cholesky(np.linalg.inv(covariances)))
