"""Training the multilayer perceptron, with scikit-learn."""

from __future__ import annotations

import numpy as np

from ..feedback import Feedback
from .features import features
from .lessons import Lessons
from .network import Layer, Network

UNITS = 42
_BATCH = 50
# By default the network is shown about this many windows.
_SHOWN = 100_000
_BLOCK = 2000


def train_mlp(
    lessons: Lessons, epochs: int, random: np.random.Generator, feedback: Feedback
) -> Network:
    """With 0 `epochs`, their number is chosen by that of the windows."""
    from sklearn.neural_network import MLPClassifier

    classes = lessons.classes
    shown = epochs * len(classes) or min(max(_SHOWN, 5 * len(classes)), 320 * len(classes))
    size = min(_BLOCK, max(shown, _BATCH))
    usual = features(lessons.waves[lessons.balanced(size, random)]).astype(np.float64)
    centre, scale = usual.mean(axis=0), usual.std(axis=0).clip(1e-3)
    learner = MLPClassifier(
        (UNITS,),
        batch_size=_BATCH,
        learning_rate_init=0.002,
        alpha=0.01,
        shuffle=False,
        random_state=int(random.integers(2**31)),
    )
    for _ in range(0, shown, size):
        feedback.check()
        block = lessons.balanced(size, random)
        values = features(lessons.varied(block, random))
        learner.partial_fit((values - centre) / scale, classes[block], classes=np.unique(classes))
    (first, last), (first_biases, last_biases) = learner.coefs_, learner.intercepts_
    if last.shape[1] == 1:  # for two classes scikit-learn has one logistic output
        last, last_biases = np.pad(last, ((0, 0), (1, 0))), np.pad(last_biases, (1, 0))
    hidden = Layer(first.T / scale, first_biases - (centre / scale) @ first)
    return Network("mlp", tuple(each.single() for each in (hidden, Layer(last.T, last_biases))))
