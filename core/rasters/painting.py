"""Correcting a map by hand: refitting as outcrops are drawn, and labelling the part in view."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from ..cells import Labels, draw_sample, grow_box
from ..features.labels import TrainingLabels, draw_usable
from ..features.recipe import TransformSettings
from ..feedback import Feedback
from ..grid import TILE, Grid, Window
from ..methods.classify.method import Classify
from ..model.halo import label_with_halo
from ..model.model import Model
from ..model.predict import Labeller
from ..pipeline.run import Run
from ..threads import Workers, workers
from .outcrops import outcrops_from_shapes
from .shapes import Shapes
from .source import OpenRasters, RasterDataset


class Painter:
    """Fits models to one stack of rasters, as its outcrops change. Get one from `open_painter`.

    `fit` takes seconds, and is what the tool does. `refit` and `label` are quick enough to follow
    each stroke. In both fits, each of the `strokes` covers the outcrops and all earlier strokes,
    and two units are needed. Call one method at a time, from any thread.
    """

    def __init__(
        self,
        dataset: RasterDataset,
        data: OpenRasters,
        method: Classify,
        transforms: TransformSettings,
        pool: Workers,
        run: Run,
    ) -> None:
        self._driver, self._method, self._pool = dataset.driver, method, pool
        self._stack, recipe = data.source(transforms)
        self._reading = data.provenance(self._stack).reading
        self._sample = draw_sample(self._stack, method, run.threads, run.feedback)
        self._learner = method.learner(self._sample, recipe, run.feedback)

    @property
    def grid(self) -> Grid:
        """The grid of the map."""
        return self._stack.grid

    def fit(
        self, outcrops: Sequence[Shapes], strokes: Sequence[Shapes], feedback: Feedback
    ) -> Model:
        """Tune, test and calibrate a model. Later refits keep its tuning and calibration."""
        labelled = self._labelled(outcrops, strokes, feedback)
        return self._finished(self._learner.fit(labelled, self._pool, feedback))

    def refit(
        self, outcrops: Sequence[Shapes], strokes: Sequence[Shapes], feedback: Feedback
    ) -> Model:
        """Fit a model without testing it. The ground around each outcrop is measured only once."""
        labelled = self._labelled(outcrops, strokes, feedback)
        return self._finished(self._learner.refit(labelled, self._pool, feedback))

    def label(
        self, model: Model, window: Window, feedback: Feedback, measures: Collection[str] = ()
    ) -> Labels:
        """Return the labels of a window of the `grid`, as they would be in the whole map."""
        labeller, halo = Labeller(model, measures, feedback), model.halo(2)

        def label_part(part: Window) -> Labels:
            return label_with_halo(labeller, self._sample.read(grow_box(part.slices, halo)))

        arrays: dict[str, NDArray[Any]] = {}
        parts = list(window.split(TILE, 2 * TILE))
        for part, labels in zip(parts, self._pool.map(label_part, parts, feedback), strict=True):
            labels.copy_into(arrays, window.shape, part.moved(-window.column, -window.row).slices)
        return Labels.from_arrays(arrays)

    def _labelled(
        self, outcrops: Sequence[Shapes], strokes: Sequence[Shapes], feedback: Feedback
    ) -> TrainingLabels:
        seed = self._method.seed
        found = outcrops_from_shapes(outcrops, self._stack, self._driver, seed, feedback, strokes)
        return draw_usable(found, len(found.classes), seed, feedback)

    def _finished(self, model: Model) -> Model:
        return replace(self._method.finished(model), reading=self._reading)


@contextmanager
def open_painter(
    dataset: RasterDataset, method: Classify, transforms: TransformSettings, run: Run
) -> Iterator[Painter]:
    """Open the layers, and keep them open for painting until the context ends."""
    with dataset.open(run) as data, workers(run.threads, method.modules) as pool:
        yield Painter(dataset, data, method, transforms, pool, run)
