"""Splitting one class by K-means, while every other cell stays as it is."""

from __future__ import annotations

import re
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ..arrays import Floats, Integers
from ..cells import Sample
from ..errors import InputError, SettingError
from ..feedback import Feedback
from ..limits import MAX_CLUSTERS
from ..methods import KMeans
from ..model.classes import MapClass, class_colours
from ..model.model import Model, Split
from ..model.storage import MAX_CLASSES
from ..pipeline.clustering import Follow, MatchSettings, apply_model
from ..pipeline.dataset import Dataset, Result
from ..pipeline.run import Run
from ..prototypes import append_norms, nearest
from ..settings import Settings, setting
from ..threads import Workers
from .revision import RevisionSample, record_revision, refit_silhouette, revise

# The fewest sampled cells that a class must have for each part
_CELLS_PER_PART = 5


@dataclass(frozen=True, kw_only=True)
class PartSettings(Settings):
    """How K-means splits a class."""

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
    """Which class is split, and how."""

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
    follow: Follow | None = None,
) -> Result:
    """Classify the layers with one of the model's classes split."""
    return apply_model(
        dataset, model, matching, run, partial(subdivide_model, settings), KMeans.modules, follow
    )


def subdivide_model(
    settings: SubdivideSettings, model: Model, sample: Sample, workers: Workers, feedback: Feedback
) -> Model:
    """Return the model with one class split into parts.

    The largest part keeps the class's number and colour, and the others are added at the end.
    """
    return revise(partial(_subdivide, settings), model, sample, workers, feedback)


def _subdivide(
    settings: SubdivideSettings,
    model: Model,
    cells: RevisionSample,
    workers: Workers,
    feedback: Feedback,
) -> Model:
    parent, count = settings.class_number - 1, len(model.classes)
    if parent >= count:
        raise SettingError(f"There is no class {parent + 1}: the model's classes are 1 to {count}.")
    inside = cells.classes == parent
    members = cells.subset(inside)
    centres = _fit_parts(settings, members, workers, feedback.stage(0, 0.7))
    if count + len(centres) - 1 > MAX_CLASSES or len(model.splits) >= MAX_CLUSTERS:
        raise SettingError("The model has as many classes as it can hold. Group some first.")
    members = replace(members, classes=nearest(centres, append_norms(members.features)))
    numbers = np.array([parent, *range(count, count + len(centres) - 1)])
    first, *others = _describe_parts(model, model.classes[parent], members, len(centres))
    model = replace(
        model,
        splits=(*model.splits, Split(model.class_prototypes(parent), centres, numbers)),
        classes=(*model.classes[:parent], first, *model.classes[parent + 1 :], *others),
    )
    feedback.note(f"Class {parent + 1} is now classes {', '.join(map(str, numbers + 1))}.")

    cells.classes[inside] = numbers[members.classes]
    if model.silhouette:
        kept = {index: index for index in range(count) if index != parent}
        silhouette = refit_silhouette(model, cells, kept, workers, feedback.stage(0.7, 1))
        model = replace(model, silhouette=silhouette)
    return record_revision(model, tool="subdivide", settings=asdict(settings))


def _fit_parts(
    settings: SubdivideSettings, members: RevisionSample, workers: Workers, feedback: Feedback
) -> Floats:
    """Return the parts' centres, largest first, in the model's space so that distances compare."""
    cell_count = len(members.classes)
    if cell_count < _CELLS_PER_PART * (settings.clusters or 2):
        raise InputError(
            f"Class {settings.class_number} has {cell_count:,} of the sampled cells, too few for "
            f"{settings.clusters or 'two'} parts. Ask for fewer, or set an extent around the class."
        )
    feedback.note(f"Subdividing class {settings.class_number} on {cell_count:,} cells.")
    method = KMeans(clusters=settings.clusters, seed=settings.seed, scaling="none")
    names, weights = (
        tuple(f"feature {row + 1}" for row in range(len(members.features))),
        np.ones(len(members.features)),
    )
    alone = np.full_like(members.features, np.nan)
    training = replace(
        members.training, names=names, values=members.features, neighbours=alone, weights=weights
    )
    fit = method.fit(training, workers, feedback)
    centres = fit.prototypes + fit.scaling.centre
    sizes = np.bincount(nearest(centres, append_norms(members.features)), minlength=len(centres))
    return centres[np.argsort(-sizes, kind="stable")]


def _describe_parts(
    model: Model, parent: MapClass, members: RevisionSample, count: int
) -> list[MapClass]:
    """Each part is named after the class, and after how it differs from the rest of it."""
    colours = np.vstack([parent.colour, unused_colours(model, count - 1)])
    return [
        replace(
            part,
            character=f"{parent.character} ({_comparative(part.character)})",
            description=parent.description and part.character,
            note=parent.note,
        )
        for part in members.describe_classes(colours)
    ]


def _comparative(character: str) -> str:
    """Turn a name such as "very high K, low U" into "much higher K, lower U"."""
    if character == "near average":
        return "typical"
    character = re.sub(r"(^|, )very (high|low) ", r"\1much \2er ", character)
    return re.sub(r"(^|, )(high|low) ", r"\1\2er ", character)


def unused_colours(model: Model, count: int) -> Integers:
    """Return (count, 3): the first colours of the palette that no class of the model has.

    Those of its former classes are passed over too, or a new class would look like a named one.
    """
    taken = {item.colour for item in (*model.classes, *(old.map_class for old in model.former))}
    palette = class_colours(len(taken) + count)
    used = [tuple(colour) in taken for colour in palette.tolist()]
    return palette[np.argsort(used, kind="stable")[:count]]
