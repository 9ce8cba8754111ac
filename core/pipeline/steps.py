"""The one road from any source, by any method, to results: sample, fit, label."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ..arrays import Floats
from ..cells import Sample, SampleSettings, Sink, Source
from ..errors import InputError
from ..features.missing import impute_nearest
from ..features.recipe import Recipe
from ..features.training import TrainingData, fit_transforms
from ..features.transforms import Transforms
from ..feedback import Feedback
from ..methods import Method
from ..methods.base import Partition
from ..methods.spatial import add_spatial_context
from ..methods.sweep import Sweep
from ..model.classes import Legend, MapClass, describe_classes, undescribed_classes
from ..model.mixture import winners_among
from ..model.model import Model, character_shares
from ..model.predict import LabelledSample, SampleRecorder, label_sample
from ..prototypes import append_norms
from ..threads import preloading, workers
from ..validity.choose_k import Choice
from ..wording import percent
from .blocks import BlockTask, ClassifiedBlock, Coverage, Executor

_LOGGED_CLASSES = 20


def draw_sample(
    source: Source, sampling: SampleSettings, threads: int, feedback: Feedback
) -> Sample:
    with workers(threads) as pool, preloading(sampling.modules, feedback):
        return source.sample(sampling.sample_size, sampling.seed, pool, feedback)


def training_cells(
    sample: Sample, recipe: Recipe, feedback: Feedback
) -> tuple[Transforms, TrainingData]:
    """A sample, transformed and complete, and the transforms fitted to it."""
    transforms, training = fit_transforms(sample, recipe, feedback)
    values = impute_nearest(training.values, transforms.compositions, feedback)
    return transforms, replace(training, values=values)


def search_clusters(
    sample: Sample, sweep: Sweep, recipe: Recipe, threads: int, feedback: Feedback
) -> Choice:
    """Search for the number of clusters, as a fit does when it is given none."""
    method = sweep.partition
    with workers(threads, method.modules) as pool:
        search = method.search(
            training_cells(sample, recipe, feedback)[1], sweep.numbers, pool, feedback
        )
        return method.choose(search, sweep.numbers, pool, feedback)


def fit_model(
    sample: Sample, method: Method, recipe: Recipe, threads: int, feedback: Feedback
) -> Model:
    with workers(threads, method.modules) as pool:
        transforms, training = training_cells(sample, recipe, feedback)
        # A large cell may have been drawn many times.
        cells = min(training.values.shape[1], sample.population)
        cell, layer = sample.nouns
        feedback.note(f"Fitting on {cells:,} {cell}s of {len(sample.names)} {layer}(s).")
        spatial = method if isinstance(method, Partition) and method.spatial else None
        fitted = method.fit(training, pool, feedback.stage(0, 0.6 if spatial else 1))
        lifted = append_norms(fitted.scaling.apply(training.values))
        winners = winners_among(fitted.prototypes, fitted.mixture, lifted)
        model = Model(
            method=method.name,
            layers=sample.names,
            transforms=transforms,
            scaling=fitted.scaling,
            prototypes=fitted.prototypes,
            class_of=np.arange(len(fitted.prototypes)),
            classes=undescribed_classes(fitted.colours, len(sample.names)),
            silhouette=fitted.silhouette,
            fade=fitted.fade,
            usual_distances=np.zeros(3),
            settings=asdict(method),
            diagnostics=fitted.diagnostics,
            mixture=fitted.mixture,
        ).with_balanced_distance(lifted, winners)
        model = model.measured_on(lifted, winners, training.values)
        if spatial:
            return add_spatial_context(model, sample, spatial, pool, feedback.stage(0.6, 1))
    return model


def label_blocks(
    source: Source,
    sample: Sample,
    model: Model,
    sink: Sink,
    threads: int,
    feedback: Feedback,
    elsewhere: Executor | None = None,
) -> tuple[Legend, LabelledSample]:
    """Classify every cell, a block at a time, and give the results to the sink in order.

    The blocks are worked on by threads, or `elsewhere`. Gives the legend, and the sample with the
    classes that it has on the map. The legend's classes are described from that sample.
    """
    task = BlockTask.of(model, sink, axes=len(sample.cells))
    slots = len(model.classes) + 1
    cells, areas, coverage = np.zeros(slots, np.int64), np.zeros(slots), Coverage()
    on_map = SampleRecorder(sample)

    @contextmanager
    def on_threads(task: BlockTask, feedback: Feedback) -> Iterator[Iterator[ClassifiedBlock]]:
        work = task.function(source, sample.read, feedback)
        with workers(threads) as pool, pool.stream(work, source.places(), feedback) as blocks:
            yield blocks

    with (elsewhere or on_threads)(task, feedback) as blocks:
        for block in blocks:
            labels = block.labels
            sink.write(block.place, labels)
            if task.context:
                on_map.record(source.box(block.place), labels)
            cells += block.cells
            areas += block.sizes
            coverage.add(block.coverage)
    for note in source.findings() + coverage.notes(source.names, source.partial, sample.nouns[0]):
        feedback.note(note)
    if not cells[1:].any():
        raise InputError(
            " ".join(["No cell has a value in every layer.", *coverage.notes(source.names, True)])
        )
    sizes = {"volumes" if labels.classes.ndim == 3 else "areas": _known(areas[1:])}
    examined = label_sample(sample, model, feedback, on_map.found)
    legend = Legend(model.layers, _described(model, examined), tuple(cells[1:].tolist()), **sizes)
    feedback.note(f"Classified {cells[1:].sum():,} {sample.nouns[0]}s.")
    if len(legend.classes) <= _LOGGED_CLASSES:
        for line in legend.summary():
            feedback.note(f"  {line}")
    if examined.characters is not None:
        shares = character_shares(examined.characters, model)[:_LOGGED_CLASSES]
        feedback.note(f"Characters: {'; '.join(f'{percent(s)} {name}' for name, s in shares)}.")
    return legend, examined


def _described(model: Model, examined: LabelledSample) -> tuple[MapClass, ...]:
    """The model's classes with the medians that they have on this map. Names are kept."""
    described = describe_classes(
        model.layers,
        model.transforms,
        examined.values,
        examined.transformed,
        examined.classes - 1,
        np.array([each.colour for each in model.classes]),
    )
    return tuple(
        replace(new, character=old.character or new.character)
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
        tally = Coverage.of(block)
        values = np.where(block.mask, block.values, np.nan).reshape(len(block.values), -1)
        values = transforms.tame(transforms.apply(values, block.locations, tally.floored))
        return place, function(values).reshape(-1, *block.mask.shape), tally

    coverage = Coverage()
    with workers(threads) as pool, pool.stream(work, source.places(), feedback) as blocks:
        for place, bands, tally in blocks:
            coverage.add(tally)
            write(place, bands)
    for note in source.findings() + coverage.notes(source.names, source.partial):
        feedback.note(note)


def _known(areas: Floats) -> tuple[float, ...]:
    # Rounded, since the order of addition depends on the blocks.
    return tuple(float(f"{area:.10g}") for area in areas) if areas.sum() > 0 else ()
