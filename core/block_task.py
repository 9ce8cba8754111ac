"""What is done to each block of a map, on a thread or on a cluster's worker alike."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Floats, Integers
from .context.context import Context
from .context.labelling import label_with_halo
from .coverage import Coverage
from .feedback import Feedback
from .labelling import Labeller
from .model import Model
from .sources.source import Block, Box, Labels, Sink, Source, grown


@dataclass(frozen=True)
class Classified:
    """A block's results. `cells` and `sizes` are totals by class, from 0 for no class."""

    place: Any
    labels: Labels
    cells: Integers
    sizes: Floats
    coverage: Coverage


@dataclass(frozen=True)
class BlockTask:
    """A model and the measures wanted of it: plain data, which can be sent to another machine.

    `axes` counts those of the grid, and is 0 for a table.
    """

    model: Model
    axes: int
    silhouette: bool
    distance: bool
    probabilities: bool
    entropy: bool

    @classmethod
    def of(cls, model: Model, sink: Sink, axes: int) -> BlockTask:
        wants = sink.wants_silhouette, sink.wants_distance
        return cls(model, axes, *wants, sink.wants_probabilities, sink.wants_entropy)

    @property
    def context(self) -> Context | None:
        return self.model.context if self.axes else None

    def function(
        self, source: Source, read_box: Callable[[Box], Block], feedback: Feedback
    ) -> Callable[[Any], Classified]:
        """Reads and classifies the block at a place. Any number of threads may call it."""
        model, context = self.model, self.context
        silhouette = self.silhouette or context is not None
        labeller = Labeller(
            model, silhouette, self.distance, feedback, self.probabilities, self.entropy
        )
        slots = len(model.classes) + 1

        def classify(place: Any) -> Classified:
            if context:
                halo = context.reach(self.axes)
                block = read_box(grown(source.box(place), halo))
                labels = label_with_halo(labeller, context, block)
                block = block.part((slice(halo, -halo),) * block.mask.ndim)
                tally = Coverage.of(block)
                tally.count_floored(block, model.transforms)
            else:
                block = source.read(place)
                # Gaps are the rule in tables, so they are not counted layer by layer.
                tally = Coverage.of(block) if self.axes else Coverage()
                labels = labeller.label(block, tally.floored)
            tally.count_outcomes(block, labels.classes)
            classes = labels.classes.ravel()
            counts = np.bincount(classes, minlength=slots)
            if np.ndim(block.sizes) == 0:
                return Classified(place, labels, counts, counts * float(block.sizes), tally)
            sizes = np.broadcast_to(block.sizes, block.mask.shape).ravel()
            return Classified(place, labels, counts, np.bincount(classes, sizes, slots), tally)

        return classify


# Does a task for every block of a source, and yields the results in the order of its places.
Elsewhere = Callable[[BlockTask, Feedback], AbstractContextManager[Iterator[Classified]]]
