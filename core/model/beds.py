"""Context down a hole: the classes form a Markov chain, in which every contact has a cost."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..feedback import Feedback

# A long chain is solved in pieces of this many rows, side by side, each with a margin at both ends.
_PIECE, _MARGIN = 1024, 256
_MOST_VALUES = 4_000_000
# Keeps the odds within float32.
_LEAST_LOG = -30.0
_MOST_CORRELATION = 0.98
_LEAST_VARIANCE = 1e-12


def residual_correlation(features: Floats, classes: Integers, joined: Mask) -> tuple[float, float]:
    """Return how far successive rows of one class share their departure from its mean, from 0 to
    1, and the variance of that departure in an average feature.

    `features` is (features, rows) down the holes. A tool that reads more rock than lies between its
    samples gives a correlation near 1, and then many rows are worth no more than one.
    """
    sizes = np.maximum(np.bincount(classes), 1)
    residuals = np.array([row - (np.bincount(classes, row) / sizes)[classes] for row in features])
    variance = np.square(residuals).sum(axis=0).mean() / max(residuals.any(axis=1).sum(), 1)
    pairs = joined[1:] & (np.diff(classes) == 0)
    above, below = residuals[:, :-1][:, pairs], residuals[:, 1:][:, pairs]
    spread = np.sqrt(np.square(above).sum() * np.square(below).sum()) or 1
    correlation = np.clip((above * below).sum() / spread, 0, _MOST_CORRELATION)
    return float(correlation), max(float(variance), _LEAST_VARIANCE)


def even_affinities(classes: int, contact: float) -> Floats:
    """Return the affinities of classes among which every contact costs the same."""
    return contact * (np.eye(classes) - 1)


def logged_affinities(successions: Floats) -> Floats:
    """Return the log of how much more often than by chance each two classes touch in logs.

    `successions` counts the rows of each class that lie on a row of each other. Half a count is
    added to each, so that no contact is ruled out.
    """
    shares = successions + successions.T + 1
    shares /= shares.sum()
    return np.log(shares / np.outer(shares.sum(axis=0), shares.sum(axis=0)))


def chain_posteriors(logs: Floats, joined: Mask, affinities: Floats, feedback: Feedback) -> Floats:
    """Return (classes, rows) of probabilities, by the forward-backward algorithm (Rabiner, 1989).

    `logs` are the log likelihoods. Where a row is `joined` to the one before, the log probability
    gains the `affinities` of their two classes, which are symmetric.

    >>> logs, joined = np.log([[0.9, 0.4, 0.9], [0.1, 0.6, 0.1]]), np.array([False, True, True])
    >>> chain_posteriors(logs, joined, even_affinities(2, 2), Feedback()).argmax(axis=0).tolist()
    [0, 0, 0]
    """
    classes, count = logs.shape
    piece, margin = (count, 0) if count <= _PIECE + 2 * _MARGIN else (_PIECE, _MARGIN)
    padding = (margin, margin + -count % piece)
    odds = np.pad(_odds(logs - logs.max(axis=0)), ((0, 0), padding), constant_values=1)
    joined, transitions = np.pad(joined, padding), _odds(affinities - affinities.max())
    starts = np.arange(0, count, piece)
    together = max(_MOST_VALUES // (classes * (piece + 2 * margin)), 1)
    parts = []
    for first in range(0, len(starts), together):
        feedback.check()
        rows = np.arange(piece + 2 * margin)[:, None] + starts[first : first + together]
        solved = _forward_backward(odds.T[rows], joined[rows][..., None], transitions)
        parts.append(solved[margin : margin + piece].T.reshape(classes, -1))
    return np.hstack(parts)[:, :count]


def _odds(logs: Floats) -> Floats:
    return np.exp(logs.clip(_LEAST_LOG)).astype(np.float32)


def _forward_backward(odds: Floats, joined: Mask, transitions: Floats) -> Floats:
    """Solve (steps, pieces, classes)."""
    posteriors = np.empty_like(odds)
    belief = np.ones_like(odds[0])
    for step in range(len(odds)):
        prior = np.where(joined[step], belief @ transitions, 1)
        belief = posteriors[step] = _normalised(prior * odds[step])
    belief = np.ones_like(odds[0])
    for step in range(len(odds) - 1, 0, -1):
        belief = np.where(joined[step], _normalised(belief * odds[step]) @ transitions, 1)
        posteriors[step - 1] *= belief
    return _normalised(posteriors)


def _normalised(odds: Floats) -> Floats:
    return odds / odds.sum(axis=-1, keepdims=True)
