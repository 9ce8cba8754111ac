"""Grouping SOM nodes into facies, or merging classes: the same prototypes, in fewer classes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from ..arrays import Integers
from ..cells import Sample
from ..errors import SettingError
from ..feedback import Feedback
from ..limits import MAX_CLUSTERS
from ..methods.centres import cut_tree, ward_merges
from ..model.class_names import name_words
from ..model.classes import MapClass, class_colours
from ..model.model import Model
from ..model.silhouette import mean_silhouette
from ..names import one_line
from ..pipeline.clustering import Follow, MatchSettings, apply_model
from ..pipeline.dataset import Dataset, Result
from ..pipeline.run import Run
from ..prototypes import group_members, group_sums
from ..settings import Settings, setting
from ..threads import Workers
from ..validity.choose_k import MOST_CLUSTERS
from .revision import RevisionSample, record_revision, refit_silhouette, revise

# Cells on which each number of groups is scored. The exact silhouette is quadratic in them.
_PROBE_CELLS = 3000
# A node that won no cell weighs this many, so it joins its neighbour without moving it.
_EMPTY_NODE_WEIGHT = 1e-3
# A grouping whose largest group has this share of the cells is chosen only as a last resort.
_NEARLY_ALL = 0.99

# Hyphen, the dashes that word processors put in its place, and minus.
_THROUGH = re.compile(r"\s*(?:[-\u2010-\u2015\u2212]+|\.{2,}|…|\bto\b)\s*", re.IGNORECASE)
_BETWEEN = re.compile(r"(?:[\s,+&]|\band\b)+", re.IGNORECASE)
_SPAN = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")

_QUOTED = r'"(?:[^"\r\n]|"")*"|“[^“”\r\n]*”'
# Quotes count only around a whole name, so that one which stands for inches opens nothing.
_LINE = re.compile(
    rf"(?:(?P<before>[^;:=\r\n]*)[:=][ \t]*(?P<last>{_QUOTED})[ \t]*"
    rf"|[ \t]*(?P<first>{_QUOTED})[ \t]*[:=](?P<after>[^;\r\n]*)"
    r"|[^;\r\n]+)(?![^;\r\n])"
)


@dataclass(frozen=True, kw_only=True)
class GroupSettings(Settings):
    """Which classes are merged: those that are listed, or else the most alike."""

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


@dataclass(frozen=True)
class ClassGroup:
    """Classes that become one. `members` count from 0, in rising order."""

    members: tuple[int, ...]
    name: str = ""


def group_classes(
    dataset: Dataset,
    model: Model | Path,
    matching: MatchSettings,
    settings: GroupSettings,
    run: Run,
    follow: Follow | None = None,
) -> Result:
    """Classify the layers with the model's classes grouped."""
    return apply_model(dataset, model, matching, run, partial(group_model, settings), (), follow)


def group_model(
    settings: GroupSettings, model: Model, sample: Sample, workers: Workers, feedback: Feedback
) -> Model:
    """Return the model with its classes merged into groups.

    Listed groups come first, in the order typed, and then the classes that were left out.
    """
    return revise(partial(_group, settings), model, sample, workers, feedback)


def _group(
    settings: GroupSettings,
    model: Model,
    cells: RevisionSample,
    workers: Workers,
    feedback: Feedback,
) -> Model:
    groups = _listed_groups(settings, len(model.classes), feedback)
    # A group's cells are nearer to some single node than to the whole group, so all would fade.
    among_nodes = not model.silhouette and any(
        len(group.members) == 1 and not group.name for group in groups
    )
    groups = groups or _ward_groups(
        settings.clusters, model, cells, workers, feedback.stage(0, 0.5)
    )
    hits = np.bincount(cells.classes, minlength=len(model.classes))
    group_of = np.empty(len(model.classes), np.intp)
    for index, group in enumerate(groups):
        group_of[list(group.members)] = index
    cells = replace(cells, classes=group_of[cells.classes])
    model = replace(
        model,
        class_of=group_of[model.class_of],
        splits=tuple(replace(split, class_of=group_of[split.class_of]) for split in model.splits),
        classes=_describe_groups(groups, model, cells, hits),
    )
    _log_groups(groups, model, feedback)
    silhouette = None
    if len(groups) <= MAX_CLUSTERS:
        kept = {index: g.members[0] for index, g in enumerate(groups) if len(g.members) == 1}
        silhouette = refit_silhouette(model, cells, kept, workers, feedback.stage(0.5, 1))
    else:
        feedback.note(f"With over {MAX_CLUSTERS:,} classes, the map has no silhouette or fade.")
    fade = replace(model.fade, min_opacity=100.0) if settings.solid or among_nodes else model.fade
    return record_revision(
        replace(model, silhouette=silhouette, fade=fade),
        tool="group",
        settings=asdict(settings),
        members=[spans_text(group.members) for group in groups],
    )


def _listed_groups(settings: GroupSettings, count: int, feedback: Feedback) -> list[ClassGroup]:
    """Return the groups that the user listed, and then one for each class that is in none."""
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
    return groups + [ClassGroup((index,)) for index in rest]


def _ward_groups(
    wanted: int, model: Model, cells: RevisionSample, workers: Workers, feedback: Feedback
) -> list[ClassGroup]:
    """Ward's method on the classes' mean features, weighted by their hits."""
    count = len(model.classes)
    if count <= (wanted or 2):
        raise SettingError(
            f"The model has {count} classes, too few to merge into {wanted or 'two or more'} "
            "groups. Ask for fewer groups, or use a model with more classes."
        )
    hits = np.bincount(cells.classes, minlength=count)
    centres = group_sums(cells.features, cells.classes, count) / hits.clip(1)[:, None]
    for index in np.flatnonzero(hits == 0):
        if len(prototypes := model.class_prototypes(int(index))):
            centres[index] = model.all_prototypes[prototypes].mean(axis=0)
    merges = ward_merges(centres, np.maximum(hits, _EMPTY_NODE_WEIGHT), feedback)

    def score_grouping(groups: int) -> tuple[bool, float]:
        classes = cut_tree(merges, groups)[cells.classes[:_PROBE_CELLS]]
        # One group holding nearly everything scores well, but only sets a few outliers apart.
        balanced = bool(np.bincount(classes).max() < _NEARLY_ALL * len(classes))
        return balanced, mean_silhouette(cells.features[:, :_PROBE_CELLS], classes)

    if not wanted:
        tried = range(2, min(MOST_CLUSTERS, count - 1) + 1)
        scores = dict(zip(tried, workers.map(score_grouping, tried, feedback), strict=True))
        for groups, (_, score) in scores.items():
            feedback.table_row(f"{groups} groups: mean silhouette {score:.3f}")
        wanted = max(scores, key=scores.__getitem__)
        feedback.note(f"Chose {wanted} groups, by mean silhouette.")
    return [
        ClassGroup(tuple(members.tolist()))
        for members in group_members(cut_tree(merges, wanted), wanted)
    ]


def _describe_groups(
    groups: list[ClassGroup], model: Model, cells: RevisionSample, hits: Integers
) -> tuple[MapClass, ...]:
    """Return a class for each group.

    A merged class has the colour of its largest member, except in a SOM, whose colours are too
    close. It has the notes of all, and unless it is named, the names that the user gave them.
    """
    fresh = cells.describe_classes(class_colours(len(groups)))
    classes = []
    for group, new in zip(groups, fresh, strict=True):
        members = [model.classes[index] for index in sorted(group.members, key=lambda i: -hits[i])]
        chosen = members[0]
        if len(members) > 1:
            names = dict.fromkeys(member.character for member in members if member.description)
            notes = dict.fromkeys(member.note for member in members if member.note)
            colour = chosen.colour if model.silhouette else new.colour
            chosen = replace(new, colour=colour, note="; ".join(notes)).renamed(" + ".join(names))
        classes.append(chosen.renamed(group.name) if group.name else chosen)
    # A class that was left alone gives up its old name if a new name has the same words.
    alone = (i for i, group in enumerate(groups) if len(group.members) == 1 and not group.name)
    kept = {i for i in alone if not classes[i].description}
    while True:
        taken = {name_words(new.character) for i, new in enumerate(classes) if i not in kept}
        clashing = {i for i in kept if name_words(classes[i].character) in taken}
        if not clashing:
            return tuple(classes)
        for index in clashing:
            classes[index] = replace(classes[index], character=fresh[index].character)
        kept -= clashing


def _log_groups(groups: list[ClassGroup], model: Model, feedback: Feedback) -> None:
    """Log the groups in the form that `read_groups` takes, for the user to edit and run again."""
    feedback.note("The new classes, in order:")
    for group, map_class in zip(groups, model.classes, strict=True):
        if len(group.members) > 1 or group.name or len(groups) <= 2 * MOST_CLUSTERS:
            feedback.table_row(f"{group_text(replace(group, name=map_class.character))}")


def read_groups(text: str, count: int) -> list[ClassGroup]:
    """Return the groups of `count` classes, in the order typed. Lines of one name are one group.

    >>> read_groups("1-2, 5: fluid; 3", 6)
    [ClassGroup(members=(0, 1, 4), name='fluid'), ClassGroup(members=(2,), name='')]
    """
    groups: dict[str | int, ClassGroup] = {}
    seen: dict[int, tuple[str | int, str]] = {}
    for index, match in enumerate(
        candidate for candidate in _LINE.finditer(text) if candidate[0].strip()
    ):
        line = match[0].strip()
        members, name = _read_line(match, count)
        key = name.casefold() or index
        for member in members:
            owner, other = seen.setdefault(member, (key, line))
            if owner != key:
                raise SettingError(
                    f'Class {member + 1} is in two groups, "{other}" and "{line}". '
                    "Keep it in one of them."
                )
        earlier = groups.get(key, ClassGroup((), name))
        groups[key] = ClassGroup(tuple(sorted({*earlier.members, *members})), earlier.name)
    return list(groups.values())


def spans_text(members: Sequence[int]) -> str:
    """Return rising classes, counted from 0, as they would be typed.

    >>> spans_text([0, 1, 2, 6])
    '1-3, 7'
    """
    runs = groupby(enumerate(members), lambda pair: pair[1] - pair[0])
    spans = ([member + 1 for _, member in run] for _, run in runs)
    return ", ".join(f"{s[0]}-{s[-1]}" if len(s) > 1 else str(s[0]) for s in spans)


def group_text(group: ClassGroup) -> str:
    """Return a line that `read_groups` reads back, whatever is in the name.

    >>> print(group_text(ClassGroup((0, 1), 'Unit 2: "wet" clay')))
    1-2: "Unit 2: ""wet"" clay"
    """
    name = one_line(group.name).replace('"', '""')
    return f'{spans_text(group.members)}: "{name}"'


def _read_line(match: re.Match[str], count: int) -> tuple[list[int], str]:
    """Return the members and the name in one line of a list of groups."""
    line, quoted = match[0].strip(), match["last"] or match["first"]
    if quoted and (spans := read_spans(match["before"] or match["after"] or "")):
        name = quoted[1:-1].replace('""', '"')
    else:
        spans, name = _read_unquoted(line)
    if not spans:
        raise SettingError(
            f'The group "{line}" cannot be read. Write class numbers, then a colon and a name '
            'if you want one: "1-4, 13-16: fluid". Put each group on a line of its own, and '
            "a name that has ; : or = in double quotes."
        )
    if unknown := [number for span in spans for number in span if not 1 <= number <= count]:
        raise SettingError(
            f'The group "{line}" has class {unknown[0]}, but the model\'s classes are 1 to {count}.'
        )
    members = [member for span in spans for member in range(min(span) - 1, max(span))]
    return members, one_line(name)


def _read_unquoted(line: str) -> tuple[list[tuple[int, int]], str]:
    numbers, name = [*re.split("[:=]", line, maxsplit=1), ""][:2]
    spans = read_spans(numbers)
    if not spans:
        spans, name = read_spans(name), numbers
    # Numbers and a second colon in the name mean that two groups have run together.
    if re.search(r"\d\s*[:=]", name):
        spans = []
    return spans, re.sub('^["“](.*)["”]$', r"\1", one_line(name))


def read_spans(text: str) -> list[tuple[int, int]]:
    """Return (first, last) of each number or range in a text, or none if it has anything else."""
    matches = [_SPAN.fullmatch(word) for word in _BETWEEN.split(_THROUGH.sub("-", text)) if word]
    spans = [(int(match[1]), int(match[2] or match[1])) for match in matches if match]
    return spans if len(spans) == len(matches) else []
