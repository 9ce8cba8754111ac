"""What grouping and subdividing share: the sample, silhouette and record of a revised model."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..cells import Sample
from ..features.missing import impute_nearest
from ..features.training import TrainingData
from ..features.transforms import Transforms
from ..feedback import Feedback
from ..methods.domains import draw_domain_cells, with_domains
from ..model.classes import MapClass, describe_classes, former_classes
from ..model.model import Model
from ..model.predict import label_sample
from ..model.silhouette import Silhouette, fit_silhouette
from ..model.storage import class_to_json
from ..prototypes import append_norms
from ..threads import Workers

# Cells invented for a class that the sample missed
_STAND_INS = 20


@dataclass(frozen=True)
class RevisionSample:
    """Sampled cells with their gaps filled in. `features` is (features, cells) in the model's
    space, and `classes` counts from 0. `layers` and `transforms` are those of the training data."""

    layers: tuple[str, ...]
    transforms: Transforms
    training: TrainingData
    features: Floats
    classes: Integers
    units: tuple[str, ...] = ()

    def describe_classes(self, colours: Integers) -> tuple[MapClass, ...]:
        """Return a class for each of the (n, 3) colours, named after these cells."""
        field_values, values = self.training.field_values, self.training.values
        return describe_classes(
            self.layers, self.transforms, field_values, values, self.classes, colours, self.units
        )

    def subset(self, chosen: Mask) -> RevisionSample:
        """Return the cells where the mask is true."""
        whole = self.training
        values = whole.values[:, chosen]
        part = replace(
            whole,
            values=values,
            neighbours=np.full_like(values, np.nan),
            field_values=whole.field_values[:, chosen],
            population=round(whole.population * chosen.mean()),
        )
        return replace(
            self, training=part, features=self.features[:, chosen], classes=self.classes[chosen]
        )


def revise(
    change: Callable[[Model, RevisionSample, Workers, Feedback], Model],
    model: Model,
    sample: Sample,
    workers: Workers,
    feedback: Feedback,
) -> Model:
    """Return the model after a `change` of its classes, made in the space that decides them.

    What the user had typed for a class that is gone is kept among the former classes.
    """
    revised = _change_classes(change, model, sample, workers, feedback)
    # The classes before the step are recorded with it, so that undoing it brings them back.
    *earlier, step = revised.diagnostics["revisions"]
    step = step | {"before": list(map(class_to_json, model.classes))}
    return replace(
        revised,
        former=former_classes(model.interpretation, revised.classes),
        diagnostics=revised.diagnostics | {"revisions": [*earlier, step]},
    )


def _change_classes(
    change: Callable[[Model, RevisionSample, Workers, Feedback], Model],
    model: Model,
    sample: Sample,
    workers: Workers,
    feedback: Feedback,
) -> Model:
    if not model.domains or sample.axes != 2:
        cells = _classify_for_revision(sample, model, feedback)
        return change(replace(model, domains=None), cells, workers, feedback)
    around = draw_domain_cells(
        sample, model.transforms, model.domains.neighbourhood, workers, feedback.stage(0, 0.2)
    )
    inner = replace(
        model.domains.model, classes=model.classes, fade=model.fade, diagnostics=model.diagnostics
    )
    features = inner.scaling.apply(around.statistics)
    classes = inner.all_class_of[inner.winners(append_norms(features))]
    training = around.training(around.values, model.transforms.row_names(model.layers))
    cells = RevisionSample(model.layers, model.transforms, training, features, classes, model.units)
    inner = change(inner, cells, workers, feedback.stage(0.2, 0.9))
    model = replace(model, classes=inner.classes, diagnostics=inner.diagnostics)
    return with_domains(model, inner, around, workers, feedback.stage(0.9, 1))


def _classify_for_revision(sample: Sample, model: Model, feedback: Feedback) -> RevisionSample:
    """Classify a sample with the model as it is, and fill in the sample's missing values."""
    labelled = label_sample(sample, model, feedback)
    values = impute_nearest(labelled.transformed, model.transforms.compositions, feedback)
    training = TrainingData(
        model.layers + labelled.names[len(model.layers) :],
        values,
        np.full_like(values, np.nan),
        labelled.values,
        sample.population,
        np.ones(len(values)),
    )
    features, classes = model.scaling.apply(values), labelled.classes.astype(np.intp) - 1
    return RevisionSample(model.layers, model.transforms, training, features, classes, model.units)


def refit_silhouette(
    model: Model,
    cells: RevisionSample,
    kept: Mapping[int, int],
    workers: Workers,
    feedback: Feedback,
) -> Silhouette:
    """Fit the silhouette of a model whose classes are new, and whose own silhouette is the old one.

    `kept` maps the classes that did not change to their old indices. They keep their summaries.
    """
    old, features, classes = model.silhouette, [cells.features], [cells.classes]
    rng = np.random.default_rng(0)
    # Every class needs a summary, so one that the sample missed gets cells around its prototypes.
    for index in np.flatnonzero(np.bincount(cells.classes, minlength=len(model.classes)) == 0):
        centres = model.all_prototypes[model.all_class_of == index]
        scatter = rng.normal(size=(centres.shape[1], _STAND_INS))
        scatter *= model.usual_distances[0] / np.linalg.norm(scatter, axis=0)
        features.append((rng.choice(centres, _STAND_INS).T + scatter).astype(np.float32))
        classes.append(np.full(_STAND_INS, index))
    metric, population = old.metric if old else "euclidean", cells.training.population
    new = fit_silhouette(
        np.hstack(features), np.concatenate(classes), population, metric, workers, feedback
    )
    if old and old.weights.shape[1] == new.weights.shape[1]:
        for name in ("centres", "spreads", "weights", "sizes"):
            getattr(new, name)[list(kept)] = getattr(old, name)[list(kept.values())]
    return new


def record_revision(model: Model, **revision: Any) -> Model:
    """Return the model with one more entry in its record of revisions."""
    earlier = model.diagnostics.get("revisions")
    revisions = [*(earlier if isinstance(earlier, list) else []), revision]
    return replace(model, diagnostics=model.diagnostics | {"revisions": revisions})
