"""Grouping SOM nodes into facies, or merging classes: the same prototypes, in fewer classes."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ..arrays import Integers
from ..clustering import apply_model
from ..errors import SettingError
from ..feedback import Feedback
from ..job import Job, Matching, Result
from ..limits import MAX_CLUSTERS
from ..methods.ward import cut, ward_merges
from ..model import Model
from ..prototypes import members, totals
from ..settings import Settings, setting
from ..sources.source import Sample
from ..style.colours import class_colours
from ..style.legend import MapClass
from ..threads import Workers
from ..validity.choice import MOST_CLUSTERS
from ..validity.silhouette import mean_silhouette
from .group_list import Group, group_text, read_groups, spans_text
from .revising import Classified, classify, recorded, refitted_silhouette

_PROBE_CELLS = 3000
# A node that won no cell weighs this many, so it joins its neighbour without moving it.
_UNHIT = 1e-3
_NEARLY_ALL = 0.99


@dataclass(frozen=True, kw_only=True)
class Grouping(Settings):
    groups: str = setting(
        "",
        "Groups, such as 1-4, 13-16: fluid (empty groups automatically)",
        "One group per line, or between semicolons: class or node numbers, then a colon and a "
        "name if you want one. Classes that are not listed stay classes of their own.",
        advanced=False,
        multiline=True,
    )
    clusters: int = setting(
        0,
        "Number of automatic groups (0 chooses it)",
        f"Used when no groups are listed. With 0, the number from 2 to {MOST_CLUSTERS} with the "
        "best mean silhouette is taken.",
        low=0,
        high=MAX_CLUSTERS,
        advanced=False,
    )
    solid: bool = setting(
        False,
        "Draw every cell solid",
        "Turns the fade off. It is off anyway while a SOM has nodes in no group.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.clusters == 1:
            raise SettingError("One group makes no map. Ask for 2 or more, or 0 to have it chosen.")


def group_classes(job: Job, model: Model | Path, matching: Matching, settings: Grouping) -> Result:
    """Classify the layers with the model's classes grouped."""
    return apply_model(job, model, matching, partial(grouped, settings))


def grouped(
    settings: Grouping, model: Model, sample: Sample, workers: Workers, feedback: Feedback
) -> Model:
    """Listed groups come first, in the order typed, and then the classes that were left out."""
    groups = _listed(settings, len(model.classes), feedback)
    # A group's cells are nearer to some single node than to the whole group, so all would fade.
    among_nodes = not model.silhouette and any(
        len(group.members) == 1 and not group.name for group in groups
    )
    cells = classify(sample, model, feedback)
    groups = groups or _automatic(settings.clusters, model, cells, workers, feedback.stage(0, 0.5))
    hits = np.bincount(cells.classes, minlength=len(model.classes))
    group_of = np.empty(len(model.classes), np.intp)
    for index, group in enumerate(groups):
        group_of[list(group.members)] = index
    cells = replace(cells, classes=group_of[cells.classes])
    model = replace(
        model,
        class_of=group_of[model.class_of],
        splits=tuple(replace(each, class_of=group_of[each.class_of]) for each in model.splits),
        classes=_described(groups, model, cells, hits),
    )
    _note(groups, model, feedback)
    silhouette = None
    if len(groups) <= MAX_CLUSTERS:
        kept = {index: g.members[0] for index, g in enumerate(groups) if len(g.members) == 1}
        silhouette = refitted_silhouette(model, cells, kept, workers, feedback.stage(0.5, 1))
    else:
        feedback.note(f"With over {MAX_CLUSTERS:,} classes, the map has no silhouette or fade.")
    fade = replace(model.fade, min_opacity=100.0) if settings.solid or among_nodes else model.fade
    return recorded(
        replace(model, silhouette=silhouette, fade=fade),
        tool="group",
        settings=asdict(settings),
        members=[spans_text(group.members) for group in groups],
    )


def _listed(settings: Grouping, count: int, feedback: Feedback) -> list[Group]:
    groups = read_groups(settings.groups, count)
    if not groups:
        return []
    if settings.clusters:
        feedback.note("The groups are listed, so the number of automatic groups is not used.")
    listed = {member for group in groups for member in group.members}
    if rest := [index for index in range(count) if index not in listed]:
        feedback.note(f"Not listed, and so left as classes of their own: {spans_text(rest)}.")
    elif len(groups) == 1:
        raise SettingError("One group holds every class, which makes no map. Leave some out of it.")
    return groups + [Group((index,)) for index in rest]


def _automatic(
    wanted: int, model: Model, cells: Classified, workers: Workers, feedback: Feedback
) -> list[Group]:
    """Ward's method on the classes' mean features, weighted by their hits."""
    count = len(model.classes)
    if count <= (wanted or 2):
        raise SettingError(
            f"The model has {count} classes, too few to merge into {wanted or 'two or more'} "
            "groups. Ask for fewer groups, or use a model with more classes."
        )
    hits = np.bincount(cells.classes, minlength=count)
    centres = totals(cells.features, cells.classes, count) / hits.clip(1)[:, None]
    for index in np.flatnonzero(hits == 0):
        if len(own := model.prototypes_of(int(index))):
            centres[index] = model.all_prototypes[own].mean(axis=0)
    merges = ward_merges(centres, np.maximum(hits, _UNHIT), feedback)

    def merit(groups: int) -> tuple[bool, float]:
        classes = cut(merges, groups)[cells.classes[:_PROBE_CELLS]]
        # One group holding nearly everything scores well, but only sets a few outliers apart.
        balanced = bool(np.bincount(classes).max() < _NEARLY_ALL * len(classes))
        return balanced, mean_silhouette(cells.features[:, :_PROBE_CELLS], classes)

    if not wanted:
        tried = range(2, min(MOST_CLUSTERS, count - 1) + 1)
        merits = dict(zip(tried, workers.map(merit, tried, feedback), strict=True))
        for groups, (_, score) in merits.items():
            feedback.note(f"  {groups} groups: mean silhouette {score:.3f}")
        wanted = max(merits, key=merits.__getitem__)
        feedback.note(f"Chose {wanted} groups, by mean silhouette.")
    return [Group(tuple(own.tolist())) for own in members(cut(merges, wanted), wanted)]


def _described(
    groups: list[Group], model: Model, cells: Classified, hits: Integers
) -> tuple[MapClass, ...]:
    """A merged class looks like its largest member. A SOM's colours are too close for that."""
    fresh = cells.described(model, class_colours(len(groups)))
    classes = []
    for group, new in zip(groups, fresh, strict=True):
        largest = model.classes[max(group.members, key=hits.__getitem__)]
        if len(group.members) == 1:
            chosen = largest
        else:
            chosen = replace(new, colour=largest.colour) if model.silhouette else new
        classes.append(replace(chosen, character=group.name or chosen.character))
    return tuple(classes)


def _note(groups: list[Group], model: Model, feedback: Feedback) -> None:
    """In the form of a list of groups, which the user can copy, edit and run again."""
    feedback.note("The new classes, in order:")
    for group, each in zip(groups, model.classes, strict=True):
        if len(group.members) > 1 or group.name or len(groups) <= 2 * MOST_CLUSTERS:
            feedback.note(f"  {group_text(replace(group, name=each.character))}")
