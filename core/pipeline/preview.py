"""What a run would do with each layer, worked out without fitting a method."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..cells import SampleSettings, draw_sample
from ..features.decisions import decision
from ..features.recipe import TransformSettings
from ..features.training import automatic_logarithms, describe_steps, fit_transforms
from .dataset import Dataset
from .run import Run

_BINS = 32
# A histogram leaves out this percentage at each end, so that one spike does not flatten it.
_TAIL = 0.2


@dataclass(frozen=True)
class LayerPreview:
    """A row of the table that opens a run. `counts` is the histogram of the transformed values,
    and `span` their least and greatest in field units. A layer that is left out has neither."""

    unit: str
    decision: str
    counts: tuple[int, ...] = ()
    span: tuple[float, float] | None = None
    missing: float = 0.0


def list_layers(dataset: Dataset, run: Run) -> list[tuple[object, str]]:
    """Return the origin and the name of each layer."""
    with dataset.open(run) as data:
        return list(zip(data.origins(), data.names, strict=True))


def preview_layers(
    dataset: Dataset, transforms: TransformSettings, sampling: SampleSettings, run: Run
) -> dict[str, LayerPreview]:
    """Return what a run would decide, by layer. It raises the errors that the run would."""
    with dataset.open(run) as data:
        source, recipe = data.source(transforms)
        sample = draw_sample(source, sampling, run.threads, run.feedback)
        _, training = fit_transforms(sample, recipe, run.feedback)
    steps = describe_steps(recipe, automatic_logarithms(sample, recipe))
    previews = {
        name: LayerPreview(recipe.units.get(name, ""), decision(name, steps, recipe.left_out))
        for name in (*sample.names, *recipe.left_out)
    }
    for row, name in enumerate(sample.names):
        read = sample.values[row]
        previews[name] = replace(
            previews[name],
            # An angle's row holds only its cosine.
            counts=_histogram(read if name in recipe.periods else training.values[row]),
            span=(float(np.fmin.reduce(read)), float(np.fmax.reduce(read))),
            missing=float(sample.missing[row]),
        )
    return previews


def _histogram(values: Floats) -> tuple[int, ...]:
    present = values[np.isfinite(values)].astype(np.float64)
    if not len(present):
        return ()
    low, high = np.percentile(present, [_TAIL, 100 - _TAIL])
    return tuple(np.histogram(present, _BINS, (low, high))[0].tolist())
