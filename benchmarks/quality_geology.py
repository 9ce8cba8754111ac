"""Seeded synthetic geology with known truth: four units, cut by dykes of a fifth class."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

SIDE = 240
UNITS = 4
DYKE = UNITS  # the class after the units'
DYKE_SHARE = 0.08  # enough for K-means to spend a class on them
# name: background, and the noise's standard deviation, in the layer's own unit
LAYERS = {"K": (2.0, 0.2), "Th": (12.0, 1.1), "Mag": (52_000.0, 40.0), "Gravity": (-30.0, 0.6)}
NOISE_CORRELATION = 0.15  # between any two layers

Layers = dict[str, np.ndarray]


@dataclass(frozen=True)
class Geology:
    """Layers of (rows, columns), and the true class of each cell, from 0."""

    layers: Layers
    truth: np.ndarray

    @property
    def clusters(self) -> int:
        return int(self.truth.max()) + 1


def field(random: np.random.Generator, side: int, sigma: float) -> np.ndarray:
    """Noise of unit variance, whose autocorrelation falls to 1/e at 2 `sigma` cells."""
    values = gaussian_filter(random.normal(size=(side, side)), sigma, mode="wrap")
    return (values - values.mean()) / values.std()


def _axes(side: int, angle: float) -> tuple[np.ndarray, np.ndarray]:
    """Cells along and across a strike, from the middle of the map."""
    y, x = np.indices((side, side)) - side // 2
    return x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)


def fold_belt(random: np.random.Generator, side: int) -> np.ndarray:
    """Folded beds, offset by two faults."""
    along, across = _axes(side, random.uniform(0, np.pi))
    folds = np.sin(2 * np.pi * (along / side * random.uniform(1.2, 2.2) + random.random()))
    height = across + side * (0.1 * folds + 0.04 * field(random, side, side / 12))
    for _ in range(2):
        block = _axes(side, random.uniform(0, np.pi))[1] > side * random.uniform(-0.3, 0.3)
        height += block * side * random.uniform(0.06, 0.14)
    return np.digitize(height, np.quantile(height, np.arange(1, 8) / 8)) % UNITS


def plutons(random: np.random.Generator, side: int) -> np.ndarray:
    """Lobate intrusions of two ages in two terranes, offset by a strike-slip fault."""
    units = (field(random, side, side / 7) > 0).astype(int)
    for unit, share in ((2, 0.28), (3, 0.2)):
        melt = field(random, side, side / 12) + 0.08 * field(random, side, 4)
        units[melt > np.quantile(melt, 1 - share)] = unit
    block = _axes(side, random.uniform(0, np.pi))[1] > side * random.uniform(-0.2, 0.2)
    return np.where(block, np.roll(units, side // 10, axis=0), units)


def dykes(random: np.random.Generator, side: int, width: int) -> np.ndarray:
    """A mask of dykes `width` cells wide; one-cell dykes touch only at corners where oblique."""
    mask, count = np.zeros((side, side), bool), 0
    while mask.mean() < DYKE_SHARE:
        diagonal = width == 1 and count % 3 == 0
        angle = np.pi / 4 * random.choice([1, 3]) if diagonal else random.uniform(0, np.pi)
        along, across = _axes(side, angle)
        bend = 0 if diagonal else random.uniform(-0.15, 0.15) / side
        across += bend * along**2 + side * random.uniform(-0.5, 0.5)
        thickness = width if width > 1 else max(abs(np.cos(angle)), abs(np.sin(angle)))
        reach = abs(along - side * random.uniform(-0.3, 0.3)) < side * random.uniform(0.2, 0.5)
        mask |= (abs(across) < thickness / 2) & reach
        count += 1
    return mask


def _survey(seed: int, side: int, width: int, contrast: float, sigma: float = 0) -> Geology:
    """Even seeds are fold belts, odd ones plutons. `contrast` is the dykes', in noise widths."""
    random = np.random.default_rng([seed, width, round(10 * sigma)])
    truth = (fold_belt, plutons)[seed % 2](random, side)
    truth[dykes(random, side, width)] = DYKE
    # The units are the corners of a rough tetrahedron, and the dykes stand off it.
    corners = np.array([[1, 1, 1, 0], [1, -1, -1, 0], [-1, 1, -1, 0], [-1, -1, 1, 0]])
    means = np.vstack([1.07 * corners, [0, 0, 0, contrast]]) + random.normal(0, 0.05, (5, 4))
    # Dykes show in every layer, and the units in a random mixture of them.
    axes = np.linalg.qr(np.column_stack([[1, 1, -1, -1], random.normal(size=(4, 3))]))[0]
    mixing = np.linalg.cholesky(NOISE_CORRELATION + (1 - NOISE_CORRELATION) * np.eye(4))
    noise = np.stack([field(random, side, sigma) for _ in LAYERS], axis=-1)
    values = (means[truth] @ axes.T[::-1] + noise) @ mixing.T
    layers = {
        name: (background + spread * values[..., i]).astype("float32")
        for i, (name, (background, spread)) in enumerate(LAYERS.items())
    }
    return Geology(layers, truth)


def white_noise(seed: int, side: int = SIDE) -> Geology:
    """Two-cell dykes at any angle, in white noise."""
    return _survey(seed, side, width=2, contrast=3.0)


def thin_dykes(seed: int, side: int = SIDE) -> Geology:
    """Strong one-cell dykes, a third of them exactly diagonal, in white noise."""
    return _survey(seed, side, width=1, contrast=5.0)


def correlated_noise(seed: int, side: int = SIDE) -> Geology:
    """Two-cell dykes, in noise whose autocorrelation falls to 1/e at 2.5 cells."""
    return _survey(seed, side, width=2, contrast=3.0, sigma=1.25)


def elongated(seed: int, side: int = 120) -> Geology:
    """Three units whose clusters fan out, each ten times as long as it is wide."""
    random = np.random.default_rng(seed)
    height = field(random, side, side / 10)
    truth = np.digitize(height, np.quantile(height, [1 / 3, 2 / 3]))
    along, across = random.normal(size=(2, side, side))
    angle = np.array([0.3, 0.6, 1.9])[truth]
    x = 10 * along * np.cos(angle) - across * np.sin(angle) + np.array([0, -4, 24])[truth]
    y = 10 * along * np.sin(angle) + across * np.cos(angle) + np.array([0, 8, 0])[truth]
    return Geology({"K": 4 + x / 20, "Th": 15 + y / 4}, truth)
