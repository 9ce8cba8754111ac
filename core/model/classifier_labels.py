"""Labelling a block with a classifier that was learned from outcrops."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..cells import Block, Labels
from ..feedback import Feedback
from ..prototypes import argmin_rows, chunks
from .classifier import Area, Classifier
from .measures import CONFIDENCE, NOVELTY, PROBABILITIES
from .model import Model
from .surroundings import transformed_block, trimmed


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
    surroundings, area = classifier.surroundings, classifier.area
    values = transformed_block(model.transforms, block, floored)
    statistics = surroundings.around(values) if halo else surroundings.alone(values)
    shape, present = statistics.shape[1:], np.isfinite(trimmed(values, halo)).any(axis=0).ravel()
    cells: Any = slice(None) if present.all() else np.flatnonzero(present)
    statistics = statistics.reshape(len(statistics), -1)[:, cells]
    position = known = None
    if area and present.any():
        position, known = _in_area(area, block, halo, cells)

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


def _in_area(area: Area, block: Block, halo: int, cells: Any) -> tuple[Floats, NDArray[Any]]:
    """Return the part of position, and the known classes, of some cells inside the halo."""
    whole = block.locations().reshape(-1, *block.mask.shape)
    inside = trimmed(whole, halo)
    locations = inside.reshape(len(inside), -1)[:, cells]
    if halo and block.mask.ndim == 2:
        ends = np.column_stack([whole[:, -1, 0], whole[:, 0, -1]])
        steps = (ends - whole[:, :1, 0]) / (np.array(block.mask.shape) - 1)
        position = area.position.evaluate_map(inside[:, 0, 0], steps, inside.shape[1:])
        position = position.reshape(len(position), -1)[:, cells]
    else:
        position = area.position.evaluate(locations)
    return position, area.known.classes_at(locations)
