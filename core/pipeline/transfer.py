"""Carrying a model to other data."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from ..cells import Sample
from ..errors import ModelError
from ..features.transforms import ORDERS, covers, fit_step
from ..feedback import Feedback
from ..model.model import Model
from ..model.predict import LabelledSample, label_sample

_JUDGED_CELLS = 10_000
# Of the cells; where the model was fitted, it is 1%.
_TOO_MANY_MISFITS = 0.05
# In interquartile ranges within a class
_OFF = 0.3


def with_local_trends(model: Model, sample: Sample, feedback: Feedback) -> Model:
    """A regional trend belongs to its area, so in another one it is fitted afresh."""
    steps = list(model.transforms.steps)
    if len(sample.locations) < 3 and any(step.kind == "depth" for step in steps):
        raise ModelError("This model removes a trend with depth, so it needs a 3D grid.")
    if all(step.kind != "detrend" for step in steps):
        return model
    if len(sample.locations) < 2:
        raise ModelError("This model removes a regional trend, so it needs a grid.")
    values = sample.values.copy()
    for index, step in enumerate(steps):
        if step.kind == "detrend" and not covers(step.numbers, sample.locations):
            order = (ORDERS[len(step.numbers)],)
            steps[index] = fit_step(step.kind, order, step.rows, values, sample.locations)
            name = sample.names[step.rows[0]]
            feedback.note(f'This is another area, so the trend of "{name}" is fitted again.')
        values = steps[index].apply(values, lambda: sample.locations, Counter())
    return replace(model, transforms=replace(model.transforms, steps=tuple(steps)))


def warn_if_foreign(model: Model, sample: Sample, feedback: Feedback) -> None:
    """Say so if many cells lie outside what the model was fitted on, and which layers are off."""
    some = {name: getattr(sample, name)[:, :_JUDGED_CELLS] for name in ("values", "locations")}
    examined = label_sample(replace(sample, **some), model, feedback)
    distances = examined.measures["distance"]
    misfits = distances > 1.01 * model.usual_distances[-1] + 1e-3 * model.prototypes.std()
    if misfits.mean() <= _TOO_MANY_MISFITS + 0.3 / np.sqrt(len(misfits)):
        return
    offsets = _offsets(model, examined)
    worst = max((size for size, _ in offsets.values()), default=0)
    culprits = [
        f'"{name}" is {"higher" if shift > 0 else "lower"}'
        for name, (size, shift) in sorted(offsets.items(), key=lambda item: -item[1][0])[:3]
        if size >= max(0.6 * worst, _OFF)
    ]
    cause = f"Against the classes' medians, {' and '.join(culprits)}. " if culprits else ""
    feedback.warn(
        f"This survey lies outside what the model was fitted on: {misfits.mean():.0%} of it "
        f"fits no class, against 1% there. {cause}Check the levelling and the units before "
        "trusting the result."
    )


def _offsets(model: Model, examined: LabelledSample) -> dict[str, tuple[float, float]]:
    """By layer, how far cells lie from the medians of the classes that they were given: in units
    of their own scatter, and signed in field units."""
    medians = np.array([each.medians for each in model.classes], float).T
    offsets = {}
    for row, name in enumerate(model.layers):
        residuals = examined.values[row] - medians[row].take(examined.classes - 1)
        residuals = residuals[np.isfinite(residuals)]
        if len(residuals) and row not in model.transforms.periods:
            low, shift, high = np.percentile(residuals, [25, 50, 75]).tolist()
            # A gross shift scatters cells into wrong classes, so it also counts in class ranges.
            span = float(np.nanmax(medians[row]) - np.nanmin(medians[row])) or np.inf
            offsets[name] = abs(shift) / max(min(high - low, span / 10), 1e-300), shift
    return offsets
