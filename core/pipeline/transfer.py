"""Carrying a model to other data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..cells import Sample
from ..errors import ModelError
from ..features.decisions import log_decisions
from ..features.transforms import ORDERS, fit_step, trend_covers
from ..feedback import Feedback
from ..formats.units import units_differ
from ..grid import NO_UNIT
from ..methods.squares import cell_side
from ..model.classifier import Area, Classifier
from ..model.model import Model
from ..model.neighbourhood import WIDEST, Neighbourhood
from ..model.predict import LabelledSample, label_sample
from ..model.surroundings import Surroundings

# Cells whose sides differ by less than this factor count as the same size.
_SAME_CELL = 1.1
# In the same area, values differ from the marks by less than this share of what chance gives.
_SAME_AREA = 0.5
# Cells that are compared with the model
_JUDGED_CELLS = 10_000
# A misfit lies beyond the model's 99th percentile of distance. For rounding, that is widened by
# this factor and by this share of the prototypes' standard deviation.
_DISTANCE_SLACK = 1.01
_PROTOTYPE_SLACK = 1e-3
# The share of misfits that brings a warning. Where the model was fitted, it is 1%. See
# test_apply_warns_of_a_survey_that_is_levelled_differently_and_of_no_other.
_TOO_MANY_MISFITS = 0.05
# Over √cells, it is three standard errors of a share of 1%, by which a small sample may stray.
_SAMPLING_ERROR = 0.3
# A layer is named if it is off by this many interquartile ranges within a class, and by this share
# of the worst layer's offset.
_LEAST_OFFSET = 0.3
_SHARE_OF_WORST = 0.6
_MOST_NAMED = 3
# The scatter within classes counts as no more than the range of their medians divided by this.
_SCATTERS_IN_RANGE = 10


def log_application(
    model: Model, sample: Sample, names: Sequence[str], units: Mapping[str, str], feedback: Feedback
) -> None:
    """Log what the model does with each layer of a dataset that has these `names` and `units`."""
    steps = {
        name: [step.kind for step in model.transforms.steps if row in step.rows]
        for row, name in enumerate(sample.names)
    }
    unused = {name: "not in the model" for name in names if name not in steps}
    log_decisions(sample, units, steps, unused, feedback)


def with_local_units(
    model: Model, sample: Sample, units: Mapping[str, str], feedback: Feedback
) -> Model:
    """Warn of each layer whose unit is not the model's. Return the model, with the layers' own
    units where it has none."""
    merged = []
    for name, fitted in zip(sample.names, model.units or [""] * len(model.layers), strict=True):
        unit = units.get(name, "")
        merged.append(fitted or unit)
        if units_differ(unit, fitted):
            feedback.warn(
                f'"{name}" is in {unit}, but the model was fitted on {fitted}. Values are '
                "not converted, so convert the layer first."
            )
    return replace(model, units=tuple(merged))


def with_local_trends(model: Model, sample: Sample, feedback: Feedback) -> Model:
    """Return the model, with any regional trend fitted afresh if this is another area."""
    steps = list(model.transforms.steps)
    if len(sample.locations) < 3 and any(step.kind == "depth" for step in steps):
        raise ModelError("This model removes a trend with depth, so it needs a 3D grid.")
    if all(step.kind != "detrend" for step in steps):
        return model
    if len(sample.locations) < 2:
        raise ModelError("This model removes a regional trend, so it needs a grid.")
    values = sample.values.copy()
    for index, step in enumerate(steps):
        if step.kind == "detrend" and not trend_covers(step.numbers, sample.locations):
            order = (ORDERS[len(step.numbers)],)
            steps[index] = fit_step(step.kind, order, step.rows, values, sample.locations)
            name = sample.names[step.rows[0]]
            feedback.note(f'This is another area, so the trend of "{name}" is fitted again.')
        values = steps[index].apply(values, lambda: sample.locations, Counter())
    return replace(model, transforms=replace(model.transforms, steps=tuple(steps)))


def with_local_cells(
    model: Model, sample: Sample, reading: Mapping[str, Any], feedback: Feedback
) -> Model:
    """Return the model, with its context covering the same ground on cells of another size.

    `reading` is the sample's counterpart of the model's.
    """

    def on_local_cells(old: Neighbourhood) -> Neighbourhood:
        cell = cell_side(sample)
        # A plain array has cells of 1 and no CRS, which says nothing of their size on the ground.
        if (1, NO_UNIT) in ((old.cell, model.reading.get("unit")), (cell, reading.get("unit"))):
            return old
        return _resized(old, cell, feedback)

    if classifier := model.classifier:
        surroundings = classifier.surroundings
        if sample.axes != 2 or not surroundings.widths:
            return model
        old = replace(surroundings.neighbourhood, width=max(surroundings.widths))
        new = on_local_cells(old)
        widths = tuple(width * (new.width / old.width) for width in surroundings.widths)
        return replace(
            model, classifier=replace(classifier, surroundings=Surroundings(new, widths))
        )
    if not model.domains:
        return model
    if sample.axes != 2:
        feedback.warn(
            "This model classifies the cells of a map by the ground around them. Here each "
            f"{sample.nouns[0]} only gets the class whose mean is nearest to its own values."
        )
        return model
    new = on_local_cells(model.domains.neighbourhood)
    return replace(model, domains=replace(model.domains, neighbourhood=new))


def _resized(old: Neighbourhood, cell: float, feedback: Feedback) -> Neighbourhood:
    ratio = old.cell / cell
    # Cells that differ a thousandfold are in other map units, and their sizes do not compare.
    if abs(np.log(ratio)) < np.log(_SAME_CELL) or abs(np.log(ratio)) > np.log(1000):
        return old
    if max(old.width, old.lag) * ratio > WIDEST:
        raise ModelError(
            f"The model was fitted on cells of {old.cell:g} map units, and these of {cell:g} are "
            f"too fine for its spatial context. Set the cell size to {old.cell:g}."
        )
    say = feedback.warn if old.lag * ratio < 1 / 2 else feedback.note
    say(
        f"The model was fitted on cells of {old.cell:g} map units, and these are {cell:g}. Its "
        "context covers the same ground, but textures compare best at the same cell size."
    )
    return replace(old, width=old.width * ratio, lag=old.lag * ratio, cell=cell)


def with_local_area(model: Model, sample: Sample, feedback: Feedback) -> Model:
    """Return the model, without its outcrops' positions unless this is the area that they lie in.

    Coordinates cannot tell: they repeat in every UTM zone and local grid. So the layers must also
    hold about what they held at the model's marks.
    """
    classifier = model.classifier
    if not (classifier and classifier.area):
        return model
    if _shows_area(model, classifier, classifier.area, sample):
        feedback.note("This is the area that the model was fitted on, so its outcrops are used.")
        return model
    feedback.note("This is another area, so the model goes by the layers and uses no position.")
    return replace(model, classifier=replace(classifier, area=None))


def _shows_area(model: Model, classifier: Classifier, area: Area, sample: Sample) -> bool:
    from scipy.spatial import KDTree

    if len(area.marks) != len(sample.locations):
        return False
    places = np.unique(sample.locations.T, axis=0, return_index=True)[1]
    tree = KDTree(sample.locations.T[places])
    spacing = np.median(tree.query(tree.data[:_JUDGED_CELLS], 2)[0][:, 1])
    distances, nearest = tree.query(area.marks.T)
    inside = ((tree.mins <= area.marks.T) & (tree.maxes >= area.marks.T)).all(axis=1)
    met = inside & (distances <= spacing)
    if not met.any():
        return False
    cells = places[nearest[met]]
    values = model.transforms.apply(sample.values[:, cells], lambda: sample.locations[:, cells])
    scores = classifier.surroundings.own_scores(model.transforms.clip_spikes(values))
    scores, marked = np.nan_to_num(scores), area.mark_scores
    mismatch = np.square(scores - marked[:, met]).mean()
    by_chance = np.square(scores[:, :, None] - marked[:, None]).mean()
    return bool(mismatch <= _SAME_AREA * by_chance)


def warn_if_foreign(model: Model, sample: Sample, feedback: Feedback) -> None:
    """Say so if many cells lie outside what the model was fitted on, and which layers are off."""
    some = {name: getattr(sample, name)[:, :_JUDGED_CELLS] for name in ("values", "locations")}
    labelled = label_sample(replace(sample, **some), model, feedback)
    distances = labelled.measures["distance"]
    limit = _DISTANCE_SLACK * model.usual_distances[-1] + _PROTOTYPE_SLACK * model.prototypes.std()
    misfits = distances > limit
    if misfits.mean() <= _TOO_MANY_MISFITS + _SAMPLING_ERROR / np.sqrt(len(misfits)):
        return
    offsets = _offsets(model, labelled)
    worst = max((size for size, _ in offsets.values()), default=0)
    ranked = sorted(offsets.items(), key=lambda item: -item[1][0])
    culprits = [
        f'"{name}" is {"higher" if shift > 0 else "lower"}'
        for name, (size, shift) in ranked[:_MOST_NAMED]
        if size >= max(_SHARE_OF_WORST * worst, _LEAST_OFFSET)
    ]
    cause = f"Against the classes' medians, {' and '.join(culprits)}. " if culprits else ""
    feedback.warn(
        f"This survey lies outside what the model was fitted on: {misfits.mean():.0%} of it "
        f"fits no class, against 1% there. {cause}Check the levelling and the units before "
        "trusting the result."
    )


def _offsets(model: Model, labelled: LabelledSample) -> dict[str, tuple[float, float]]:
    """By layer, how far cells lie from the medians of the classes that they were given: in units
    of their own scatter, and signed in field units."""
    medians = np.array([map_class.medians for map_class in model.classes], float).T
    offsets = {}
    for row, name in enumerate(model.layers):
        residuals = labelled.values[row] - medians[row].take(labelled.classes - 1)
        residuals = residuals[np.isfinite(residuals)]
        if len(residuals) and row not in model.transforms.periods:
            low, shift, high = np.percentile(residuals, [25, 50, 75]).tolist()
            # A gross shift scatters cells into wrong classes, so it also counts in class ranges.
            span = float(np.nanmax(medians[row]) - np.nanmin(medians[row])) or np.inf
            offsets[name] = (
                abs(shift) / max(min(high - low, span / _SCATTERS_IN_RANGE), 1e-300),
                shift,
            )
    return offsets
