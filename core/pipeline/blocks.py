"""The work on each block of a map, on a thread or on a Dask worker alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from ..cells import Block, Box, Labels, Sink, Source, grow_box
from ..features.transforms import Transforms
from ..feedback import Feedback
from ..model.model import Model
from ..model.predict import Labeller, label_with_halo
from ..model.spatial import SpatialContext


@dataclass(frozen=True)
class ClassifiedBlock:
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
    def context(self) -> SpatialContext | None:
        return self.model.context if self.axes else None

    def function(
        self, source: Source, read_box: Callable[[Box], Block], feedback: Feedback
    ) -> Callable[[Any], ClassifiedBlock]:
        """Reads and classifies the block at a place. Any number of threads may call it."""
        model, context = self.model, self.context
        silhouette = self.silhouette or context is not None
        labeller = Labeller(
            model, silhouette, self.distance, feedback, self.probabilities, self.entropy
        )
        slots = len(model.classes) + 1

        def classify(place: Any) -> ClassifiedBlock:
            if context:
                halo = context.reach(self.axes)
                block = read_box(grow_box(source.box(place), halo))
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
                return ClassifiedBlock(place, labels, counts, counts * float(block.sizes), tally)
            sizes = np.broadcast_to(block.sizes, block.mask.shape).ravel()
            return ClassifiedBlock(place, labels, counts, np.bincount(classes, sizes, slots), tally)

        return classify


# Does a task for every block of a source, and yields the results in the order of its places.
Executor = Callable[[BlockTask, Feedback], AbstractContextManager[Iterator[ClassifiedBlock]]]


@dataclass
class Coverage:
    """Cells by layer: `lacking` those that another layer has, `alone` those that all have.

    `outcomes` counts cells by what became of them: "gaps" were classified from only some layers,
    and "unusable" had values but got no class.
    """

    lacking: Counter[int] = field(default_factory=Counter)
    alone: Counter[int] = field(default_factory=Counter)
    floored: Counter[int] = field(default_factory=Counter)
    outcomes: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, block: Block) -> Coverage:
        coverage = cls()
        if block.gaps or not block.mask.all():
            absent = np.isnan(block.values)
            missing = absent.sum(axis=0, dtype=np.uint16)
            some, only = missing < len(absent), missing == 1
            for row, cells in enumerate(absent):
                coverage.lacking[row] = int(np.count_nonzero(cells & some))
                coverage.alone[row] = int(np.count_nonzero(cells & some & only))
        return coverage

    def count_floored(self, block: Block, transforms: Transforms) -> None:
        """For a block that was transformed together with its halo, which must not count."""
        if any(step.kind in ("log", "clr") for step in transforms.steps):
            values = np.where(block.mask, block.values, np.nan).reshape(len(block.values), -1)
            transforms.apply(values, block.locations, self.floored)

    def count_outcomes(self, block: Block, classes: Integers) -> None:
        if block.gaps:
            classified, gaps = classes > 0, np.isnan(block.values).any(axis=0)
            self.outcomes["gaps"] += int(np.count_nonzero(classified & gaps))
            self.outcomes["unusable"] += int(np.count_nonzero(block.mask & ~classified))

    def add(self, other: Coverage) -> None:
        for name, counts in vars(other).items():
            getattr(self, name).update(counts)

    def notes(self, names: Sequence[str], partial: bool, noun: str = "cell") -> list[str]:
        notes = [
            f'"{names[row]}" lacks {cells:,} cells that other layers have; '
            f"{self.alone[row]:,} of them lack nothing else."
            for row, cells in sorted((+self.lacking).items())
        ]
        if notes and not partial:
            notes.append(
                'Those cells are left out, unless "Classify cells that lack some layers" is on.'
            )
        outcomes = {
            "gaps": "with gaps, classified from the values that they have",
            "unusable": "left unclassified, with too few of the parts that clr needs",
        }
        notes += [
            f"{noun.capitalize()}s {words}: {self.outcomes[key]:,}."
            for key, words in outcomes.items()
            if self.outcomes[key]
        ]
        return notes + [
            f'"{names[row]}" is zero or negative in {cells:,} {noun}s, which a logarithm cannot '
            "take. They are kept, at half its least positive value. If their sign matters, use "
            f'the transform "{names[row]}: asinh".'
            for row, cells in sorted((+self.floored).items())
        ]
