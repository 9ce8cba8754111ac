"""Trained networks as plain arrays. numpy runs both kinds, so classifying needs no torch."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Floats
from .features import features

# The CNN's blocks: filters, kernel and stride
BLOCKS = ((128, 80, 4), (128, 3, 1), (256, 3, 1), (512, 3, 1))
POOL = 4


@dataclass(frozen=True)
class Layer:
    """`weights` are (outputs, inputs), or (outputs, inputs, kernel) for a convolution."""

    weights: Floats
    biases: Floats

    def single(self) -> Layer:
        """In single precision, as networks are run and stored."""
        return Layer(*(np.ascontiguousarray(a, np.float32) for a in (self.weights, self.biases)))


@dataclass(frozen=True)
class Network:
    """`kind` is "mlp" or "cnn". Standardisation and batch norm are folded into the layers."""

    kind: str
    layers: tuple[Layer, ...]

    def probabilities(self, waves: Floats) -> Floats:
        """(classes, n) for a block of band-limited windows."""
        *hidden, last = self.layers
        values = _dense(waves, hidden) if self.kind == "mlp" else _convolved(waves, hidden)
        scores = (values @ last.weights.T + last.biases).T.astype(np.float64)
        odds = np.exp(scores - scores.max(axis=0))
        return np.asarray(odds / odds.sum(axis=0))


def _dense(waves: Floats, layers: list[Layer]) -> Floats:
    values = features(waves)
    for layer in layers:
        values = np.maximum(values @ layer.weights.T + layer.biases, 0)
    return values


def _convolved(waves: Floats, layers: list[Layer]) -> Floats:
    values = waves[:, :, None]
    for layer, (_, kernel, stride) in zip(layers, BLOCKS, strict=True):
        padded = np.pad(values, ((0, 0), (kernel // 2, kernel // 2), (0, 0)))
        patches = sliding_window_view(padded, kernel, axis=1)[:, ::stride]
        values = np.tensordot(patches, layer.weights, ((2, 3), (1, 2)))
        count, length, filters = values.shape
        pool = min(POOL, length)
        pools = values[:, : length - length % pool].reshape(count, -1, pool, filters)
        values = np.maximum(pools.max(axis=2) + layer.biases, 0)
    return np.asarray(values.mean(axis=1))
