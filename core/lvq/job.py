"""Training on labelled samples, and classifying a source of any kind."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ..clustering import fit_and_label
from ..errors import InputError
from ..features.recipe import Preparation, Recipe
from ..features.training import prepare
from ..feedback import Feedback
from ..job import Job, Result
from ..model import USUAL_SHARES, Model
from ..sources.source import Sample, Source
from ..style.colours import class_colours
from ..style.fade import Fade
from ..style.legend import undescribed_classes
from ..threads import one_core
from ..wording import quoted
from .characters import Characters
from .labelled import Labelled, usable
from .learning import learn
from .method import Lvq
from .validation import hold_out, limits_of, log_scores, scores_of

# Not all of a class's samples, or one mistyped value would let it accept anything.
_REACH = 0.99


def classify(
    job: Job, method: Lvq, preparation: Preparation, labelled: Callable[[Any, Feedback], Labelled]
) -> Result:
    """`labelled` gives samples of the opened source's layers. Its notes are kept for the report."""

    def fit(source: Source, sample: Sample, recipe: Recipe, feedback: Feedback) -> Model:
        with one_core():
            return train(labelled(source, feedback), sample, method, recipe, feedback)

    return fit_and_label(job, method, preparation, fit)


def train(
    labelled: Labelled, sample: Sample, method: Lvq, recipe: Recipe, feedback: Feedback
) -> Model:
    """A grid's transforms are fitted to its `sample`, where neighbours tell spikes from bodies.
    A table's are fitted to the training samples, so the model owes nothing to what it classifies.
    """
    labelled = usable(labelled, method.sample_size, method.seed, feedback)
    known, classes = np.isfinite(labelled.values), labelled.classes
    if empty := [name for name, row in zip(sample.names, known, strict=True) if not row.any()]:
        raise InputError(f"No training sample has a value of {quoted(empty)}. Leave it out.")
    if not len(sample.cells):
        sample = replace(
            sample,
            values=labelled.values,
            neighbours=np.full_like(labelled.values, np.nan),
            locations=labelled.locations,
            population=len(classes),
            cells=np.empty((0, len(classes)), np.intp),
        )
    transforms, training = prepare(sample, recipe, feedback)
    values = transforms.tame(transforms.apply(labelled.values, lambda: labelled.locations))
    feedback.note(f"Training on {len(classes):,} samples of {len(labelled.names)} classes.")
    learned = learn(values, classes, training.weights, method, feedback)
    metric, book = learned.metric, learned.codebook
    if not metric.factor.any():
        raise InputError("The training samples all have the same values. Choose others that vary.")
    held = hold_out(values, labelled, training.weights, method, feedback)
    scores = scores_of(held, labelled)
    log_scores(scores, "sample" if labelled.groups is None else labelled.grouping, feedback)
    colours = class_colours(len(labelled.names))
    nearest = learned.squared(values, len(colours), feedback).min(axis=0)
    return Model(
        method=method.name,
        layers=sample.names,
        transforms=transforms,
        scaling=metric.scaling(values),
        prototypes=book.prototypes @ metric.root,
        class_of=book.class_of,
        classes=undescribed_classes(colours, len(sample.names), labelled.names),
        silhouette=None,
        fade=Fade(method.min_opacity, method.solid_from),
        usual_distances=np.quantile(np.sqrt(nearest.clip(0)), USUAL_SHARES),
        settings=asdict(method),
        diagnostics={"validation": scores},
        characters=Characters(
            limits_of(held.misfit, classes, method.acceptance / 100),
            limits_of(held.own, classes, max(_REACH, method.acceptance / 100)),
            metric.covariance,
        ),
    )
