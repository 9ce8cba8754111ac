"""The MLP and the CNN: training them, and running them as plain arrays.

They follow "Identifying the Fingerprint of a Volcano in the Background Seismic Noise from Machine
Learning-Based Approach". docs/reference/methods.md lists the departures.

Only training the CNN needs torch. Every random number comes from numpy's generator, so torch's
process-wide seed is left alone.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...arrays import Floats
from ...feedback import Feedback
from .features import FEATURES, window_batches, window_features
from .training_set import TrainingSet

# The CNN's blocks: filters, kernel and stride
BLOCKS = ((128, 80, 4), (128, 3, 1), (256, 3, 1), (512, 3, 1))
# The width of the CNN's max pooling
POOL = 4

# The MLP's hidden units
UNITS = 42
_MLP_BATCH = 50
# By default the network is shown about this many windows.
_MLP_WINDOWS_SHOWN = 100_000
# The windows that set the scale, and those shown between two looks at the cancel button
_SCALE_WINDOWS, _WINDOWS_PER_FIT = 2000, 10_000
# Features cost far more than learning from them, so each augmented copy serves several epochs.
_EPOCHS_PER_COPY = 5

_CNN_BATCH = 32
_DROPOUT = 0.5
# The top of the CNN's one-cycle learning rate
_PEAK_RATE = 0.003
# Added to batch norm's variance
_EPSILON = 1e-5
# Batch norm's running statistics take this long to forget their starting values.
_FEWEST_STEPS = 50
# By default the network is shown about this many windows.
_CNN_WINDOWS_SHOWN = 16_000


@dataclass(frozen=True)
class NetworkLayer:
    """One dense or convolutional layer.

    `weights` are (outputs, inputs), or (outputs, inputs, kernel) for a convolution.
    """

    weights: Floats
    biases: Floats

    def to_float32(self) -> NetworkLayer:
        """Return the layer in single precision, as networks are run and stored."""
        return NetworkLayer(
            *(np.ascontiguousarray(a, np.float32) for a in (self.weights, self.biases))
        )


@dataclass(frozen=True)
class Network:
    """A trained network.

    `kind` is "mlp" or "cnn". Standardisation and batch norm are folded into the layers.
    """

    kind: str
    layers: tuple[NetworkLayer, ...]

    def probabilities(self, waves: Floats) -> Floats:
        """Return (classes, n) for band-limited windows (n, samples)."""
        *hidden, last = self.layers
        values = _run_mlp(waves, hidden) if self.kind == "mlp" else _run_cnn(waves, hidden)
        scores = (values @ last.weights.T + last.biases).T.astype(np.float64)
        odds = np.exp(scores - scores.max(axis=0))
        return np.asarray(odds / odds.sum(axis=0))


def _run_mlp(waves: Floats, layers: list[NetworkLayer]) -> Floats:
    values = window_features(waves)
    for layer in layers:
        values = np.maximum(values @ layer.weights.T + layer.biases, 0)
    return values


def _run_cnn(waves: Floats, layers: list[NetworkLayer]) -> Floats:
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


def copies_needed(count: int, epochs: int) -> int:
    """Return how many augmented copies of each of `count` windows serve that many `epochs`."""
    return -(
        -min(_mlp_windows_shown(count, epochs), _mlp_windows_shown(count, 0))
        // (count * _EPOCHS_PER_COPY)
    )


def augmented_features(
    training: TrainingSet, copies: int, rng: np.random.Generator, feedback: Feedback
) -> Floats:
    """Return (copies, n, 80): the features of augmented copies of each window."""
    count = len(training.classes)
    rows = np.tile(np.arange(count), copies)
    values = np.empty((len(rows), FEATURES), np.float32)
    for block in window_batches(len(rows)):
        feedback.check()
        values[block] = window_features(training.augment(rows[block], rng))
    return values.reshape(copies, count, FEATURES)


def _mlp_windows_shown(count: int, epochs: int) -> int:
    """Return how many windows the MLP is shown. With 0 `epochs` it depends on their `count`."""
    return epochs * count or min(max(_MLP_WINDOWS_SHOWN, 5 * count), 320 * count)


def train_mlp(
    training: TrainingSet,
    copies: Floats,
    epochs: int,
    rng: np.random.Generator,
    feedback: Feedback,
) -> Network:
    """Train the MLP on `copies`, which are the `augmented_features` of the training set."""
    from sklearn.neural_network import MLPClassifier

    classes = training.classes
    shown = _mlp_windows_shown(len(classes), epochs)
    scale_sample = copies[0, training.draw_balanced(_SCALE_WINDOWS, rng)].astype(np.float64)
    centre, scale = scale_sample.mean(axis=0), scale_sample.std(axis=0).clip(1e-3)
    learner = MLPClassifier(
        (UNITS,),
        batch_size=_MLP_BATCH,
        learning_rate_init=0.002,
        alpha=0.01,
        shuffle=False,
        random_state=int(rng.integers(2**31)),
    )
    for done in range(0, shown, _WINDOWS_PER_FIT):
        feedback.check()
        block = training.draw_balanced(min(_WINDOWS_PER_FIT, max(shown - done, _MLP_BATCH)), rng)
        values = copies[rng.integers(len(copies), size=len(block)), block] - centre
        values /= scale
        learner.partial_fit(values, classes[block], classes=np.unique(classes))
    (first, last), (first_biases, last_biases) = learner.coefs_, learner.intercepts_
    if last.shape[1] == 1:  # for two classes scikit-learn has one logistic output
        last, last_biases = np.pad(last, ((0, 0), (1, 0))), np.pad(last_biases, (1, 0))
    hidden = NetworkLayer(first.T / scale, first_biases - (centre / scale) @ first)
    return Network(
        "mlp", tuple(layer.to_float32() for layer in (hidden, NetworkLayer(last.T, last_biases)))
    )


class TorchCnn:
    """The CNN's tensors while it learns."""

    def __init__(self, classes: int, rng: np.random.Generator) -> None:
        import torch

        def weights(*shape: int) -> Any:
            values = rng.uniform(-1, 1, shape) / np.sqrt(np.prod(shape[1:]))
            return torch.tensor(values, dtype=torch.float32, requires_grad=True)

        def constant(count: int, value: float, learned: bool) -> Any:
            return torch.full((count,), value, dtype=torch.float32, requires_grad=learned)

        self._random = rng
        self._blocks, inputs = [], 1
        for filters, kernel, _ in BLOCKS:
            statistics = constant(filters, 0, False), constant(filters, 1, False)
            affine = constant(filters, 1, True), constant(filters, 0, True)
            self._blocks.append((weights(filters, inputs, kernel), *statistics, *affine))
            inputs = filters
        self._last = weights(classes, inputs), constant(classes, 0, True)

    def parameters(self) -> list[Any]:
        """Return the tensors that the optimiser changes."""
        return [
            tensor
            for part in (*self._blocks, self._last)
            for tensor in part
            if tensor.requires_grad
        ]

    def scores(self, waves: Floats, learning: bool) -> Any:
        """Return a tensor (n, classes) of logits. `learning` turns on dropout and batch norm."""
        import torch
        from torch.nn import functional

        # As images one row high with the channels last, for which torch's kernels are quickest
        values = torch.from_numpy(waves)[:, None, None]
        for (weights, *norm), (_, kernel, stride) in zip(self._blocks, BLOCKS, strict=True):
            values = functional.conv2d(
                values, weights[:, :, None], None, (1, stride), (0, kernel // 2)
            ).contiguous(memory_format=torch.channels_last)
            values = functional.batch_norm(values, *norm, training=learning, eps=_EPSILON)
            values = functional.max_pool2d(values, (1, min(POOL, values.shape[3]))).relu()
        if learning:
            kept = self._random.random(tuple(values.shape), np.float32) >= _DROPOUT
            values = values * torch.from_numpy(kept) / (1 - _DROPOUT)
        return functional.linear(values.mean(dim=(2, 3)), *self._last)

    def network(self) -> Network:
        """Return the CNN as plain arrays, with batch norm folded into its layers."""
        layers = []
        for block in self._blocks:
            weights, mean, variance, scale, shift = (tensor.detach().numpy() for tensor in block)
            factor = scale / np.sqrt(variance + _EPSILON)
            layers.append(NetworkLayer(weights * factor[:, None, None], shift - mean * factor))
        layers.append(NetworkLayer(*(tensor.detach().numpy() for tensor in self._last)))
        return Network("cnn", tuple(layer.to_float32() for layer in layers))


def train_cnn(
    training: TrainingSet, epochs: int, rng: np.random.Generator, feedback: Feedback
) -> Network:
    """Train the CNN. With 0 `epochs`, their number is chosen by that of the windows."""
    import torch
    from threadpoolctl import threadpool_limits

    classes = training.classes
    shown = epochs * len(classes) or min(
        max(_CNN_WINDOWS_SHOWN, 2 * len(classes)), 200 * len(classes)
    )
    steps = max(shown // _CNN_BATCH, _FEWEST_STEPS)
    # Asking makes torch set this thread's count now, and not later over the limit below, which
    # holds for this thread alone.
    torch.get_num_threads()
    with threadpool_limits(1, "openmp"), torch.enable_grad():
        learner = TorchCnn(int(classes.max()) + 1, rng)
        optimiser = torch.optim.AdamW(learner.parameters(), weight_decay=0.05, foreach=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _PEAK_RATE, total_steps=steps)
        for _ in range(steps):
            feedback.check()
            rows = training.draw_balanced(_CNN_BATCH, rng)
            scores = learner.scores(training.augment(rows, rng), learning=True)
            known = torch.from_numpy(classes[rows].astype(np.int64))
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(scores, known).backward()
            optimiser.step()
            schedule.step()
        return learner.network()
