"""Trying a map with another number of classes, or with more or less detail, before it is made."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Integers
from ..feedback import Feedback
from ..formats.driver import Driver
from ..methods import METHODS
from ..methods.base import Partition
from ..methods.centres import distinct_cells, ranked_starts
from ..model.classes import class_colours, class_order, undescribed_classes
from ..model.model import Model
from ..model.predict import scaled_features
from ..model.silhouette import fit_silhouette
from ..pipeline.clustering import fit_only
from ..pipeline.run import Run
from ..prototypes import append_norms, nearest
from ..rasters.view import Viewer
from ..threads import workers
from .rerun import Continuation, matched_colours, matching_classes
from .stored import StoredResult

# The cells and the starts of a sketch. The fifth start is the first that finds small units.
_SKETCH_CELLS, _SKETCH_STARTS = 4000, 5


def adjustable_method(model: Model) -> Partition | None:
    """Return the method that fitted a model, asking for as many classes as it has now.

    Return None if the method takes no number of classes.
    """
    kind = METHODS.get(model.method)
    if kind is None or not issubclass(kind, Partition):
        return None
    return kind.from_mapping(model.settings | {"clusters": len(model.classes)})


def adjusted(method: Partition, clusters: int, spatial: float) -> Partition:
    """Return the method with those two settings. A scale of context changes with its strength."""
    scale = method.spatial_scale * spatial / (method.spatial or 1)
    return replace(method, clusters=clusters, spatial=spatial, spatial_scale=scale)


@dataclass(frozen=True)
class _SketchCells:
    """Some cells of a map: transformed `values`, the `features` that decide their classes, and
    those `classes`, from 0."""

    values: Floats
    features: Floats
    classes: Integers


class Trials:
    """Models of one map's data, with other settings. For one thread at a time."""

    def __init__(self, stored: StoredResult, driver: Driver) -> None:
        self._driver, self._dataset = driver, stored.dataset(driver)
        self.viewer = Viewer(self._dataset)
        self._fitted: dict[object, Model] = {}
        self._cells: _SketchCells | None = None

    def models(
        self, stored: StoredResult, method: Partition, sketch: bool, feedback: Feedback
    ) -> Iterator[Model]:
        """Yield the model that a re-run would make, and with `sketch`, a quick likeness first.

        `stored` is the map with its latest names and colours.
        """
        key = (method, stored.classes)
        if key not in self._fitted:
            if sketch and (likeness := self._sketch(stored.model, method, feedback)):
                yield likeness
            with Run(feedback=feedback) as run:
                follow = Continuation(stored, self._driver, True)
                model = fit_only(self._dataset, method, stored.transforms(), run, follow)
            self._fitted[key] = model
        yield self._fitted[key]

    def prepare(self, model: Model, feedback: Feedback) -> _SketchCells | None:
        """Read the cells that sketches are made from, if that has not been done."""
        if self._cells is None and (view := self.viewer.cells(model, None, feedback)):
            block, classes = view.cells, view.picture(model, feedback).classes.ravel()
            drawn = np.random.default_rng(0).permutation(np.flatnonzero(classes))[:_SKETCH_CELLS]
            values = block.values.reshape(len(block.values), -1)[:, drawn]
            values = model.transforms.apply(values, lambda: block.locations()[:, drawn])
            if model.domains:
                around = view.statistics(model, model.domains.neighbourhood)
                around = around.reshape(len(around), -1)[:, drawn]
                features = scaled_features(model.domains.model, around)
            else:
                features = scaled_features(model, values)
            self._cells = _SketchCells(values, features, classes[drawn].astype(np.intp) - 1)
        return self._cells

    def _sketch(self, model: Model, method: Partition, feedback: Feedback) -> Model | None:
        """Return the model with new classes, found by K-means among a few cells. It keeps its
        scaling and its context, and is good only for drawing."""
        cells, count = self.prepare(model, feedback), method.clusters
        if cells is None or distinct_cells(cells.features, count) < count:
            return None
        features = cells.features
        with workers(0, Partition.modules) as pool:
            centres = ranked_starts(features, count, _SKETCH_STARTS, method.seed, pool, feedback)[0]
            classes = nearest(centres, append_norms(features))
            if len(np.unique(classes)) < count:
                return None
            order = class_order(cells.values, classes, model.scaling)
            classes = np.argsort(order)[classes]
            silhouette = fit_silhouette(
                features, classes, len(classes), method.metric, pool, feedback
            )
        blank = undescribed_classes(class_colours(count), len(model.layers))
        coloured = tuple(matched_colours(blank, model, matching_classes(classes, cells.classes)))
        inner = model.domains.model if model.domains else model
        context = inner.context and replace(
            inner.context,
            own=inner.context.own.mean(axis=0, keepdims=True),
            smoothed=inner.context.smoothed.mean(axis=0, keepdims=True),
        )
        inner = replace(
            inner,
            prototypes=centres[order],
            class_of=np.arange(count),
            classes=coloured,
            silhouette=silhouette,
            context=context,
            mixture=None,
            splits=(),
        )
        if not model.domains:
            return inner
        return replace(model, classes=coloured, domains=replace(model.domains, model=inner))
