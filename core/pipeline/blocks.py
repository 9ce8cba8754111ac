"""Classifying a whole source block by block, on threads or on Dask workers alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from ..cells import Block, Box, Labels, Sample, Source, grow_box
from ..errors import InputError
from ..features.transforms import Transforms
from ..feedback import Feedback
from ..model.classes import Legend, MapClass, describe_classes
from ..model.halo import label_with_halo
from ..model.model import Model, character_shares
from ..model.predict import LabelledSample, Labeller, SampleRecorder, label_sample
from ..threads import workers
from ..wording import counted, percent

_LOGGED_CLASSES = 20
# What a legend calls the sizes of its classes, by the axes of a block
_SIZES = {1: "lengths", 2: "areas", 3: "volumes"}


@dataclass
class Coverage:
    """Counts of the cells that lack values, for the log.

    By layer, `lacking` counts the cells that it lacks and another layer has, `alone` those that
    only it lacks, and `floored` those that a logarithm could not take. `outcomes` counts cells by
    what became of them: "gaps" were classified from only some layers, and "unusable" had values but
    got no class.
    """

    lacking: Counter[int] = field(default_factory=Counter)
    alone: Counter[int] = field(default_factory=Counter)
    floored: Counter[int] = field(default_factory=Counter)
    outcomes: Counter[str] = field(default_factory=Counter)

    @classmethod
    def from_block(cls, block: Block) -> Coverage:
        """Count the cells that each layer lacks in a block."""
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
        """Count floored cells in a block that was labelled with a halo, which must not count."""
        if any(step.kind in ("log", "clr", "ilr") for step in transforms.steps):
            values = np.where(block.mask, block.values, np.nan).reshape(len(block.values), -1)
            transforms.apply(values, block.locations, self.floored)

    def count_outcomes(self, block: Block, classes: Integers) -> None:
        """Count a block's cells that were classified with gaps, and those left unclassified."""
        if block.gaps:
            classified, gaps = classes > 0, np.isnan(block.values).any(axis=0)
            self.outcomes["gaps"] += int(np.count_nonzero(classified & gaps))
            self.outcomes["unusable"] += int(np.count_nonzero(block.mask & ~classified))

    def add(self, other: Coverage) -> None:
        """Add another block's counts to these."""
        for name, counts in vars(other).items():
            getattr(self, name).update(counts)

    def notes(self, names: Sequence[str], partial: bool, noun: str = "cell") -> list[str]:
        """Return the counts as notes. `partial` says whether cells with gaps were classified."""
        notes = []
        for row, cells in [] if partial else sorted((+self.lacking).items()):
            note = f'"{names[row]}" lacks {counted(cells, "cell")} that other layers have'
            if 0 < self.alone[row] < cells:
                note += f", and is the only gap in {self.alone[row]:,} of them"
            elif not self.alone[row]:
                note += ", but is never the only gap"
            notes.append(f"{note}.")
        if notes:
            notes.append(
                'Those cells are left out, unless "Classify cells that lack some layers" is on.'
            )
        outcomes = {
            "gaps": "with gaps, classified from the values that they have",
            "unusable": "left unclassified, with too few of the parts that clr or ilr needs",
        }
        notes += [
            f"{noun.capitalize()}s {words}: {self.outcomes[key]:,}."
            for key, words in outcomes.items()
            if self.outcomes[key]
        ]
        return notes + [
            f'"{names[row]}" is zero or negative in {counted(cells, noun)}, which a logarithm '
            "cannot take. They are kept, at half its least positive value. If their sign matters, "
            f'use the transform "{names[row]}: asinh".'
            for row, cells in sorted((+self.floored).items())
        ]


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
    measures: tuple[str, ...]

    @property
    def halo(self) -> int:
        """The cells around a block that its labels depend on."""
        return self.model.halo(self.axes)

    def function(
        self, source: Source, read_box: Callable[[Box], Block], feedback: Feedback
    ) -> Callable[[Any], ClassifiedBlock]:
        """Return a function that reads and classifies the block at a place, on any thread."""
        model, halo = self.model, self.halo
        labeller = Labeller(model, self.measures, feedback)
        slots = len(model.classes) + 1

        def classify(place: Any) -> ClassifiedBlock:
            if halo:
                block = read_box(grow_box(source.box(place), halo))
                labels = label_with_halo(labeller, block)
                block = block.part((slice(halo, -halo),) * block.mask.ndim)
                coverage = Coverage.from_block(block)
                coverage.count_floored(block, model.transforms)
            else:
                block = source.read(place)
                # Gaps are the rule in tables, so they are not counted layer by layer.
                coverage = Coverage.from_block(block) if self.axes else Coverage()
                labels = labeller.label(block, coverage.floored)
            coverage.count_outcomes(block, labels.classes)
            classes = labels.classes.ravel()
            counts = np.bincount(classes, minlength=slots)
            if np.ndim(block.sizes) == 0:
                return ClassifiedBlock(place, labels, counts, counts * float(block.sizes), coverage)
            sizes = np.broadcast_to(block.sizes, block.mask.shape).ravel()
            return ClassifiedBlock(
                place, labels, counts, np.bincount(classes, sizes, slots), coverage
            )

        return classify


# Does a task for every block of a source, and yields the results in the order of its places.
Executor = Callable[[BlockTask, Feedback], AbstractContextManager[Iterator[ClassifiedBlock]]]


def label_blocks(
    source: Source,
    sample: Sample,
    model: Model,
    measures: Collection[str],
    write: Callable[[Any, Labels], None],
    threads: int,
    feedback: Feedback,
    executor: Executor | None = None,
) -> tuple[Legend, LabelledSample]:
    """Classify every cell, and call `write` with each block's place and labels, in order.

    The labels have the named `measures`. Blocks are classified on threads, unless there is an
    `executor`. Returns the legend, and the sample with the classes that it has on the map, from
    which the legend's classes are described.
    """
    task = BlockTask(model, sample.axes, tuple(measures))
    with_neighbours = task.halo or sample.rows is not None
    if with_neighbours:
        task = replace(task, measures=(*measures, *SampleRecorder.measures))
    slots = len(model.classes) + 1
    cells, areas, coverage = np.zeros(slots, np.int64), np.zeros(slots), Coverage()
    on_map = SampleRecorder(sample)

    @contextmanager
    def on_threads(task: BlockTask, feedback: Feedback) -> Iterator[Iterator[ClassifiedBlock]]:
        work = task.function(source, sample.read, feedback)
        with workers(threads) as pool, pool.stream(work, source.places(), feedback) as blocks:
            yield blocks

    with (executor or on_threads)(task, feedback) as blocks:
        for block in blocks:
            labels = block.labels
            write(block.place, labels)
            if with_neighbours:
                on_map.record(source.box(block.place), labels)
            cells += block.cells
            areas += block.sizes
            coverage.add(block.coverage)
    for note in source.findings() + coverage.notes(source.names, source.partial, sample.nouns[0]):
        feedback.note(note)
    if not cells[1:].any():
        raise InputError(
            " ".join(
                [
                    "No cell has a value in every layer.",
                    *coverage.notes(source.names, source.partial),
                ]
            )
        )
    sizes = {_SIZES[labels.classes.ndim]: _known_sizes(areas[1:])}
    labelled = label_sample(sample, model, feedback, on_map.arrays)
    legend = Legend(
        model.layers,
        _classes_on_map(model, labelled),
        tuple(cells[1:].tolist()),
        units=model.units,
        fading=model.fading,
        **sizes,
    )
    feedback.note(f"Classified {cells[1:].sum():,} {sample.nouns[0]}s.")
    if len(legend.classes) <= _LOGGED_CLASSES:
        for line in legend.summary():
            feedback.table_row(line)
    if "characters" in labelled.measures:
        shares = character_shares(labelled.measures["characters"], model)[:_LOGGED_CLASSES]
        feedback.note(f"Characters: {'; '.join(f'{percent(s)} {name}' for name, s in shares)}.")
    if "novelty" in labelled.measures and (strange := np.mean(labelled.measures["novelty"] > 1)):
        feedback.note(
            f"Of the {sample.nouns[0]}s, {percent(float(strange))} are unlike any training "
            "sample. They are drawn faintest, and their novelty is over 1."
        )
    return legend, labelled


def _classes_on_map(model: Model, labelled: LabelledSample) -> tuple[MapClass, ...]:
    """Return the model's classes with the medians that they have on this map. Names are kept."""
    described = describe_classes(
        model.layers,
        model.transforms,
        labelled.values,
        labelled.transformed,
        labelled.classes - 1,
        np.array([map_class.colour for map_class in model.classes]),
        model.units,
    )
    return tuple(
        replace(
            old,
            character=old.character or new.character,
            medians=new.medians,
            description=old.description
            and (old.description if model.supervised else new.character),
        )
        for old, new in zip(model.classes, described, strict=True)
    )


def map_blocks(
    source: Source,
    transforms: Transforms,
    function: Callable[[Floats], Floats],
    write: Callable[[Any, Floats], None],
    threads: int,
    feedback: Feedback,
) -> None:
    """Give `write` each place and its (bands, *shape), made by a function of transformed cells."""

    def work(place: Any) -> tuple[Any, Floats, Coverage]:
        block = source.read(place)
        coverage = Coverage.from_block(block)
        values = np.where(block.mask, block.values, np.nan).reshape(len(block.values), -1)
        values = transforms.clip_spikes(transforms.apply(values, block.locations, coverage.floored))
        return place, function(values).reshape(-1, *block.mask.shape), coverage

    coverage = Coverage()
    with workers(threads) as pool, pool.stream(work, source.places(), feedback) as blocks:
        for place, bands, block_coverage in blocks:
            coverage.add(block_coverage)
            write(place, bands)
    for note in source.findings() + coverage.notes(source.names, source.partial):
        feedback.note(note)


def _known_sizes(areas: Floats) -> tuple[float, ...]:
    # Rounded, since the order of addition depends on the blocks.
    return tuple(float(f"{area:.10g}") for area in areas) if areas.sum() > 0 else ()
