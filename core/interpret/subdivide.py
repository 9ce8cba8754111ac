"""Splitting one class by K-means, while every other cell stays as it is."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..cells import Sample
from ..errors import InputError, SettingError
from ..features.missing import impute_nearest
from ..features.training import TrainingData
from ..feedback import Feedback
from ..limits import MAX_CLUSTERS
from ..methods import KMeans
from ..model.classes import MapClass, class_colours, describe_classes
from ..model.model import Model, Split
from ..model.predict import label_sample
from ..model.silhouette import Silhouette, fit_silhouette
from ..model.storage import MAX_CLASSES
from ..pipeline.clustering import MatchSettings, apply_model
from ..pipeline.dataset import Dataset, Result
from ..pipeline.run import Run
from ..prototypes import append_norms, nearest
from ..settings import Settings, setting
from ..threads import Workers

_CELLS_PER_PART = 5

_STAND_INS = 20


@dataclass(frozen=True, kw_only=True)
class PartSettings(Settings):
    clusters: int = setting(
        0,
        "Number of parts (0 chooses it)",
        "With 0, the number is chosen as it is for K-means, from the cells of this class alone.",
        low=0,
        high=MAX_CLUSTERS,
        advanced=False,
    )
    seed: int = setting(
        0,
        "Random seed",
        "The same inputs and seed always give the same parts.",
        low=0,
        high=2**31 - 1,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.clusters == 1:
            raise SettingError("One part is no split. Ask for 2 or more, or 0 to have it chosen.")


@dataclass(frozen=True, kw_only=True)
class SubdivideSettings(PartSettings):
    # "class" is a Python keyword. The Processing parameter is CLASS.
    class_number: int = setting(
        1,
        "Class to subdivide",
        "Its number in the legend of the model's map.",
        low=1,
        high=MAX_CLASSES,
        advanced=False,
    )


def subdivide_class(
    dataset: Dataset,
    model: Model | Path,
    matching: MatchSettings,
    settings: SubdivideSettings,
    run: Run,
) -> Result:
    """Classify the layers with one of the model's classes split."""
    return apply_model(
        dataset, model, matching, run, partial(subdivide_model, settings), KMeans.modules
    )


def subdivide_model(
    settings: SubdivideSettings, model: Model, sample: Sample, workers: Workers, feedback: Feedback
) -> Model:
    """The largest part keeps the class's number and colour, and the others are added at the end."""
    parent, count = settings.class_number - 1, len(model.classes)
    if parent >= count:
        raise SettingError(f"There is no class {parent + 1}: the model's classes are 1 to {count}.")
    cells = classify_for_revision(sample, model, feedback)
    inside = cells.classes == parent
    own = cells.among(inside)
    centres = _centres(settings, own, workers, feedback.stage(0, 0.7))
    if count + len(centres) - 1 > MAX_CLASSES or len(model.splits) >= MAX_CLUSTERS:
        raise SettingError("The model has as many classes as it can hold. Group some first.")
    own = replace(own, classes=nearest(centres, append_norms(own.features)))
    numbers = np.array([parent, *range(count, count + len(centres) - 1)])
    first, *others = _described(model, model.classes[parent], own, len(centres))
    model = replace(
        model,
        splits=(*model.splits, Split(model.class_prototypes(parent), centres, numbers)),
        classes=(*model.classes[:parent], first, *model.classes[parent + 1 :], *others),
    )
    feedback.note(f"Class {parent + 1} is now classes {', '.join(map(str, numbers + 1))}.")

    cells.classes[inside] = numbers[own.classes]
    if model.silhouette:
        kept = {index: index for index in range(count) if index != parent}
        silhouette = refit_silhouette(model, cells, kept, workers, feedback.stage(0.7, 1))
        model = replace(model, silhouette=silhouette)
    return record_revision(model, tool="subdivide", settings=asdict(settings))


def _centres(
    settings: SubdivideSettings, own: RevisionSample, workers: Workers, feedback: Feedback
) -> Floats:
    """In the model's own space, so that distances stay comparable. The largest part is first."""
    found = len(own.classes)
    if found < _CELLS_PER_PART * (settings.clusters or 2):
        raise InputError(
            f"Class {settings.class_number} has {found:,} of the sampled cells, too few for "
            f"{settings.clusters or 'two'} parts. Ask for fewer, or set an extent around the class."
        )
    feedback.note(f"Subdividing class {settings.class_number} on {found:,} cells.")
    method = KMeans(clusters=settings.clusters, seed=settings.seed, scaling="none")
    fit = method.fit(replace(own.training, values=own.features), workers, feedback)
    centres = fit.prototypes + fit.scaling.centre
    sizes = np.bincount(nearest(centres, append_norms(own.features)), minlength=len(centres))
    return centres[np.argsort(-sizes, kind="stable")]


def _described(model: Model, parent: MapClass, own: RevisionSample, count: int) -> list[MapClass]:
    """Each part is named after the class, and after how it differs from the rest of it."""
    colours = np.vstack([parent.colour, unused_colours(model, count - 1)])
    return [
        replace(part, character=f"{parent.character} ({_comparative(part.character)})")
        for part in own.described(model, colours)
    ]


def _comparative(character: str) -> str:
    if character == "near average":
        return "typical"
    return re.sub(r"(^|, )(?:very )?(high|low) ", r"\1\2er ", character)


@dataclass(frozen=True)
class RevisionSample:
    """Sampled cells with their gaps filled in. `features` is (features, cells) in the model's
    space, and `classes` counts from 0."""

    training: TrainingData
    features: Floats
    classes: Integers

    def described(self, model: Model, colours: Integers) -> tuple[MapClass, ...]:
        """A class for each colour, named after these cells."""
        field_values, values = self.training.field_values, self.training.values
        return describe_classes(
            model.layers, model.transforms, field_values, values, self.classes, colours
        )

    def among(self, chosen: Mask) -> RevisionSample:
        whole = self.training
        values = whole.values[:, chosen]
        part = replace(
            whole,
            values=values,
            neighbours=np.full_like(values, np.nan),
            field_values=whole.field_values[:, chosen],
            population=round(whole.population * chosen.mean()),
        )
        return RevisionSample(part, self.features[:, chosen], self.classes[chosen])


def classify_for_revision(sample: Sample, model: Model, feedback: Feedback) -> RevisionSample:
    examined = label_sample(sample, model, feedback)
    values = impute_nearest(examined.transformed, model.transforms.compositions, feedback)
    training = TrainingData(
        model.layers + examined.names[len(model.layers) :],
        values,
        np.full_like(values, np.nan),
        examined.values,
        sample.population,
        np.ones(len(values)),
    )
    return RevisionSample(
        training, model.scaling.apply(values), examined.classes.astype(np.intp) - 1
    )


def refit_silhouette(
    model: Model,
    cells: RevisionSample,
    kept: Mapping[int, int],
    workers: Workers,
    feedback: Feedback,
) -> Silhouette:
    """For a model whose classes are new and whose silhouette, if any, is still the old one.

    `kept` maps the classes that did not change to their old indices; they keep their summaries.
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


def unused_colours(model: Model, count: int) -> Integers:
    """(count, 3): the first colours of the palette that none of the model's classes has."""
    taken = {each.colour for each in model.classes}
    palette = class_colours(len(taken) + count)
    used = [tuple(colour) in taken for colour in palette.tolist()]
    return palette[np.argsort(used, kind="stable")[:count]]


def record_revision(model: Model, **revision: Any) -> Model:
    """The model with one more entry in its record of revisions."""
    earlier = model.diagnostics.get("revisions")
    revisions = [*(earlier if isinstance(earlier, list) else []), revision]
    return replace(model, diagnostics=model.diagnostics | {"revisions": revisions})
