"""Training the one-dimensional convolutional network, with torch.

Every random number comes from numpy's generator, so torch's process-wide seed is left alone.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import Floats
from ..feedback import Feedback
from .lessons import Lessons
from .network import BLOCKS, POOL, Layer, Network

_BATCH = 32
_DROPOUT = 0.5
_PEAK_RATE = 0.003
_EPSILON = 1e-5
# Batch norm's running statistics take this long to forget their starting values.
_FEWEST_STEPS = 50
# By default the network is shown about this many windows.
_SHOWN = 16_000


class Learner:
    """The network's tensors while it learns."""

    def __init__(self, classes: int, rng: np.random.Generator) -> None:
        import torch

        def weights(*shape: int) -> Any:
            values = rng.uniform(-1, 1, shape) / np.sqrt(np.prod(shape[1:]))
            return torch.tensor(values, dtype=torch.float32, requires_grad=True)

        def filled(count: int, value: float, learned: bool) -> Any:
            return torch.full((count,), value, dtype=torch.float32, requires_grad=learned)

        self._random = rng
        self._blocks, inputs = [], 1
        for filters, kernel, _ in BLOCKS:
            statistics = filled(filters, 0, False), filled(filters, 1, False)
            affine = filled(filters, 1, True), filled(filters, 0, True)
            self._blocks.append((weights(filters, inputs, kernel), *statistics, *affine))
            inputs = filters
        self._last = weights(classes, inputs), filled(classes, 0, True)

    def parameters(self) -> list[Any]:
        return [each for part in (*self._blocks, self._last) for each in part if each.requires_grad]

    def scores(self, waves: Floats, learning: bool) -> Any:
        """A tensor (n, classes) of logits."""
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
        layers = []
        for block in self._blocks:
            weights, mean, variance, scale, shift = (each.detach().numpy() for each in block)
            factor = scale / np.sqrt(variance + _EPSILON)
            layers.append(Layer(weights * factor[:, None, None], shift - mean * factor))
        layers.append(Layer(*(each.detach().numpy() for each in self._last)))
        return Network("cnn", tuple(each.single() for each in layers))


def train_cnn(
    lessons: Lessons, epochs: int, random: np.random.Generator, feedback: Feedback
) -> Network:
    """With 0 `epochs`, their number is chosen by that of the windows."""
    import torch
    from threadpoolctl import threadpool_limits

    classes = lessons.classes
    shown = epochs * len(classes) or min(max(_SHOWN, 2 * len(classes)), 200 * len(classes))
    steps = max(shown // _BATCH, _FEWEST_STEPS)
    # Asking makes torch set this thread's count now, and not later over the limit below, which
    # holds for this thread alone.
    torch.get_num_threads()
    with threadpool_limits(1, "openmp"), torch.enable_grad():
        learner = Learner(int(classes.max()) + 1, random)
        optimiser = torch.optim.AdamW(learner.parameters(), weight_decay=0.05, foreach=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _PEAK_RATE, total_steps=steps)
        for _ in range(steps):
            feedback.check()
            rows = lessons.balanced(_BATCH, random)
            scores = learner.scores(lessons.varied(rows, random), learning=True)
            known = torch.from_numpy(classes[rows].astype(np.int64))
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(scores, known).backward()
            optimiser.step()
            schedule.step()
        return learner.network()
