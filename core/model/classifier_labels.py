"""Labelling a block with a classifier that was learned from outcrops."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Mask
from ..cells import Block, Labels
from ..features.transforms import Transforms
from ..feedback import Feedback
from ..grid import Window
from ..prototypes import argmin_rows, chunks
from .classifier import Area, Classifier
from .measures import CONFIDENCE, NOVELTY, PROBABILITIES
from .model import Model
from .surroundings import Surroundings, transformed_block, trimmed


@dataclass(frozen=True)
class MeasuredCells:
    """What a classifier sees of some cells, whatever it has learned.

    `statistics` is (statistics, *shape), and `locations` (axes, *shape). On a map, the columns of
    `steps` lead to the next cell down and across, which may be `thinned` from the map's own.
    """

    statistics: Floats
    present: Mask
    locations: Floats
    steps: Floats | None
    thinned: bool = False

    def part(self, window: Window, stride: int = 1) -> MeasuredCells:
        """Return a copy of a window of a map, with one cell in every `stride` each way."""
        kept: Any = (..., *(slice(run.start, run.stop, stride) for run in window.slices))
        return MeasuredCells(
            self.statistics[kept].copy(),
            self.present[kept].copy(),
            self.locations[kept].copy(),
            None if self.steps is None else self.steps * stride,
            self.thinned or stride > 1,
        )

    @staticmethod
    def joined(rows: Sequence[Sequence[MeasuredCells]]) -> MeasuredCells:
        """Return parts of a map that are given row by row as one."""
        statistics, present, locations = (
            np.block([[getattr(part, name) for part in row] for row in rows])
            for name in ("statistics", "present", "locations")
        )
        return MeasuredCells(statistics, present, locations, rows[0][0].steps, rows[0][0].thinned)


def classifier_labels(
    model: Model,
    classifier: Classifier,
    block: Block,
    halo: int,
    floored: Counter[int],
    feedback: Feedback,
) -> Labels:
    """Return the labels of all but a block's halo, with every measure of the classifier.

    With no halo, the ground around each cell is taken to be as is usual for its own values.
    `floored` is as in `Labeller.label`.
    """
    measured = measure_block(model.transforms, classifier.surroundings, block, halo, floored)
    return label_measured(model, classifier, measured, feedback)


def measure_block(
    transforms: Transforms,
    surroundings: Surroundings,
    block: Block,
    halo: int,
    floored: Counter[int],
) -> MeasuredCells:
    """Return what a classifier sees of all but a block's halo."""
    values = transformed_block(transforms, block, floored)
    statistics = surroundings.around(values) if halo else surroundings.alone(values)
    present = np.isfinite(trimmed(values, halo)).any(axis=0)
    whole, steps = block.locations().reshape(-1, *block.mask.shape), None
    if halo and block.mask.ndim == 2:
        ends = np.column_stack([whole[:, -1, 0], whole[:, 0, -1]])
        steps = (ends - whole[:, :1, 0]) / (np.array(block.mask.shape) - 1)
    return MeasuredCells(statistics, present, trimmed(whole, halo), steps)


def label_measured(
    model: Model, classifier: Classifier, measured: MeasuredCells, feedback: Feedback
) -> Labels:
    """Return the labels of cells, with every measure of the classifier."""
    shape, present = measured.present.shape, measured.present.ravel()
    cells: Any = slice(None) if present.all() else np.flatnonzero(present)
    statistics = measured.statistics.reshape(len(measured.statistics), -1)[:, cells]
    position = known = None
    if classifier.area and present.any():
        position, known = _in_area(classifier.area, measured, cells, feedback)

    count = statistics.shape[1]
    probabilities = np.empty((len(model.classes), count), np.float32)
    classes, (confidence, novelty) = np.empty(count, model.class_type), np.empty((2, count), "f4")
    for run in chunks(count, len(statistics)):
        feedback.check()
        shares, novelty[run] = classifier.predict(
            statistics[:, run],
            None if position is None else position[:, run],
            None if known is None else known[run],
        )
        probabilities[:, run], confidence[run] = shares, shares.max(axis=0)
        classes[run] = argmin_rows(-shares) + 1

    def in_shape(results: NDArray[Any]) -> NDArray[Any]:
        if count < len(present):
            blank = np.nan if results.dtype.kind == "f" else 0
            whole = np.full((*results.shape[:-1], len(present)), blank, results.dtype)
            whole[..., cells] = results
            results = whole
        return results.reshape(results.shape[:-1] + shape)

    measures = {PROBABILITIES: probabilities, CONFIDENCE: confidence, NOVELTY: novelty}
    return Labels(
        in_shape(classes),
        in_shape(model.fade.opacity(confidence * (novelty <= 1))),
        {measure.name: in_shape(results) for measure, results in measures.items()},
    )


def _in_area(
    area: Area, measured: MeasuredCells, cells: Any, feedback: Feedback
) -> tuple[Floats, NDArray[Any]]:
    """Return the part of position, and the known classes, of some of the cells."""
    everywhere = measured.locations
    locations = everywhere.reshape(len(everywhere), -1)[:, cells]
    if measured.steps is None:
        position = area.position.evaluate(locations, feedback)
    else:
        corner, shape = everywhere[:, 0, 0], measured.present.shape
        position = area.position.evaluate_map(corner, measured.steps, shape, 1 + measured.thinned)
        position = position.reshape(len(position), -1)[:, cells]
    return position, area.known.classes_at(locations)
