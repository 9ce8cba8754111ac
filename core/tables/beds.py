"""Classifying a table's rows with those above and below them in their holes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Integers
from ..cells import Block, Labels, Source
from ..errors import ModelError
from ..feedback import Feedback
from ..model.beds import chain_posteriors, even_affinities, logged_affinities, residual_correlation
from ..model.model import Model
from ..model.predict import Labeller, SpatialPosterior, scaled_features
from ..model.spatial import MOST_STRENGTH
from ..pipeline.blocks import BlockTask, ClassifiedBlock
from ..prototypes import append_norms
from .holes import Holes

# What a contact between clusters costs in log probability, at strength 1. See the benchmarks.
_CONTACT = 2.0
# The powers of the logged affinities that are tried. At 1 they make a hidden Markov model, which
# takes the errors of successive rows as independent, and makes beds too thick if they are not.
_POWERS = (0.15, 0.2, 0.3, 0.45, 0.65, 1.0)
# With fewer pairs of successive logged rows for each class, the logs say too little of their order.
_FEWEST_PAIRS = 10
# Prototypes × rows that are worked on at once
_MOST_VALUES = 8_000_000

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class BedContext:
    """The `strength` of context, and any counts of each logged class lying on each other."""

    strength: float
    successions: Floats | None = None

    @classmethod
    def from_model(cls, model: Model) -> BedContext | None:
        """Return the context with which a model was fitted, if it had any."""
        stored = model.reading.get("beds")
        if stored is None or model.characters:
            return None
        try:
            strength, names = float(stored["strength"]), list(stored.get("classes", ()))
            counts = np.array(stored.get("successions", ()), float).reshape(len(names), len(names))
            if not (0 < strength <= MOST_STRENGTH and ((counts >= 0) & (counts < 1e12)).all()):
                raise ValueError(strength)
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
            raise ModelError('The model is damaged: its "beds" cannot be read.') from None
        own = [names.index(item.character) for item in model.classes if item.character in names]
        counts = counts[np.ix_(own, own)]
        if len(own) < len(model.classes) or counts.sum() < _FEWEST_PAIRS * len(own):
            return cls(strength)
        return cls(strength, counts)


@dataclass(frozen=True)
class BedLabeller:
    """Labels a table as one block: first each row alone, and then down the `holes`."""

    source: Source
    holes: Holes
    context: BedContext

    @contextmanager
    def __call__(self, task: BlockTask, feedback: Feedback) -> Iterator[Iterator[ClassifiedBlock]]:
        """Do the task, as an `Executor` does."""
        model, place = task.model, (slice(0, len(self.holes.numbers)),)
        block = self.source.read(place)
        alone = task.function(self.source, self.source.read, feedback)(place)
        arrays = alone.labels.arrays
        before, beds = arrays["classes"].copy(), self.holes.count_beds(arrays["classes"])
        rows = self.holes.order[before[self.holes.order] > 0]
        if len(rows) and model.classifier:
            self._relabel_classified(model, arrays, rows, feedback)
        elif len(rows):
            self._relabel_clustered(
                Labeller(model, task.measures, feedback), block, arrays, rows, feedback
            )
        classes, slots = arrays["classes"], len(model.classes) + 1
        feedback.note(
            f"Spatial context down the holes changed {np.count_nonzero(classes != before):,} rows, "
            f"and made {self.holes.count_beds(classes):,} beds of {beds:,}."
        )
        cells = np.bincount(classes, minlength=slots)
        sizes = np.bincount(classes, np.broadcast_to(block.sizes, classes.shape), slots)
        yield iter([replace(alone, labels=Labels.from_arrays(arrays), cells=cells, sizes=sizes)])

    def _relabel_classified(
        self, model: Model, arrays: Arrays, rows: Integers, feedback: Feedback
    ) -> None:
        """Weigh the probabilities with the order of the logged classes, as lightly as makes the
        beds as thick as those that were logged."""
        joined, strength = self.holes.joined(rows), self.context.strength
        logs = np.log(arrays["probabilities"][:, rows].clip(1e-30))

        def solve(affinities: Floats) -> Floats:
            return chain_posteriors(logs, joined, strength * affinities, feedback)

        if (counts := self.context.successions) is None:
            shares = solve(even_affinities(len(logs), _CONTACT / 2))
        else:
            logged = (1 - counts.trace() / counts.sum()) * joined.sum()
            affinities = logged_affinities(counts)
            for power in _POWERS:
                shares = chain_posteriors(logs, joined, power * affinities, feedback)
                if np.count_nonzero(np.diff(shares.argmax(axis=0)) * joined[1:]) <= logged:
                    break
            if strength != 1:
                shares = solve(power * affinities)
        confidence = shares.max(axis=0)
        arrays["classes"][rows] = shares.argmax(axis=0) + 1
        arrays["probabilities"][:, rows], arrays["confidence"][rows] = shares, confidence
        arrays["opacity"][rows] = model.fade.opacity(confidence * (arrays["novelty"][rows] <= 1))

    def _relabel_clustered(
        self, labeller: Labeller, block: Block, arrays: Arrays, rows: Integers, feedback: Feedback
    ) -> None:
        model, joined = labeller.model, self.holes.joined(rows)
        values = model.transforms.apply(block.values[:, rows], lambda: np.empty((0, len(rows))))
        features = scaled_features(model, values, labeller.marginal)
        affinities = even_affinities(len(model.prototypes), _CONTACT * self.context.strength)
        step = _MOST_VALUES // len(model.prototypes)
        for start in range(0, len(rows), step):
            run = slice(start, start + step)
            augmented = append_norms(features[:, run])
            costs = np.zeros((len(model.prototypes), augmented.shape[1]), np.float32)
            for group_model, members in labeller.groups(values[:, run]):
                costs[:, members] = group_model.costs(augmented[:, members])
            # By prototype and not by class, so that merging classes moves no contact
            nearest = costs.argmin(axis=0)
            correlation, variance = residual_correlation(features[:, run], nearest, joined[run])
            # Costs are −2 log likelihood in a mixture, and otherwise squared distances.
            weight = np.sqrt(1 - correlation**2) / (2 if model.mixture else 2 * variance)
            shares = chain_posteriors(-weight * costs, joined[run], affinities, feedback)
            posterior = SpatialPosterior(augmented, shares, lambda certainty: certainty)
            labels = labeller.label(_some_rows(block, rows[run]), Counter(), posterior)
            for name, results in labels.arrays.items():
                arrays[name][..., rows[run]] = results


def _some_rows(block: Block, rows: Integers) -> Block:
    nowhere = np.empty((0, len(rows)))
    return Block(block.values[:, rows], block.mask[rows], block.gaps, lambda: nowhere, np.nan)
