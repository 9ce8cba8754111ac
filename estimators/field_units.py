"""A model's prototypes, taken back through its scaling and transforms to the layers' own units."""

from __future__ import annotations

import numpy as np

from ..core.arrays import Floats
from ..core.features.transforms import LOG_RATIOS
from ..core.model.model import Model

# A direction that the scaling shrinks below this share of the largest has been left out.
_LEFT_OUT = 1e-9


def prototypes_in_field_units(model: Model) -> Floats:
    """Return (prototypes, layers).

    A direction that the scaling leaves out stays at the data's mean. Log-ratios have lost their
    total, so the parts of a composition take the medians of the prototype's class.
    """
    scaling = model.scaling
    spread = np.sqrt(np.diag(scaling.covariance))
    scores = np.linalg.pinv(scaling.matrix * spread, _LEFT_OUT) @ model.prototypes.T
    rows = list(scaling.centre[:, None] + spread[:, None] * scores)
    compositions: list[int] = []
    for step in reversed(model.transforms.steps):
        row, numbers = step.rows[0], step.numbers
        if step.kind == "log":
            rows[row] = numbers[1] ** rows[row]
        elif step.kind == "asinh":
            rows[row] = numbers[0] * np.sinh(rows[row])
        elif step.kind == "normal":
            knots, normal_scores = np.reshape(numbers, (2, -1))
            rows[row] = np.interp(rows[row], normal_scores, knots)
        elif step.kind == "angle":
            sine = rows.pop()
            rows[row] = np.arctan2(sine, rows[row]) / (2 * np.pi) % 1 * numbers[0]
        elif step.kind in LOG_RATIOS:
            compositions += step.rows
    prototypes = np.column_stack(rows)
    medians = np.array([map_class.medians for map_class in model.classes], float)
    prototypes[:, compositions] = medians[np.ix_(model.class_of, compositions)]
    return prototypes


def centres_in_field_units(model: Model) -> Floats:
    """Return (classes, layers): each class's prototype, or its medians if it has several."""
    centres = np.array([map_class.medians for map_class in model.classes], float)
    alone = np.bincount(model.class_of)[model.class_of] == 1
    centres[model.class_of[alone]] = prototypes_in_field_units(model)[alone]
    return centres
