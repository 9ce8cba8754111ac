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
from ..model.classes import MapClass, class_colours
from ..model.model import Model
from ..model.silhouette import mean_silhouette
from ..names import one_line
from ..pipeline.clustering import MatchSettings, apply_model
from ..pipeline.dataset import Dataset, Result
from ..pipeline.run import Run
from ..prototypes import group_members, group_sums
from ..settings import Settings, setting
from ..threads import Workers
from ..validity.choose_k import MOST_CLUSTERS
from .revision import RevisionSample, classify_for_revision, record_revision, refit_silhouette

_PROBE_CELLS = 3000
# A node that won no cell weighs this many, so it joins its neighbour without moving it.
_UNHIT = 1e-3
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


def group_classes(
    dataset: Dataset,
    model: Model | Path,
    matching: MatchSettings,
    settings: GroupSettings,
    run: Run,
) -> Result:
    """Classify the layers with the model's classes grouped."""
    return apply_model(dataset, model, matching, run, partial(group_model, settings))


def group_model(
    settings: GroupSettings, model: Model, sample: Sample, workers: Workers, feedback: Feedback
) -> Model:
    """Listed groups come first, in the order typed, and then the classes that were left out."""
    groups = _listed(settings, len(model.classes), feedback)
    # A group's cells are nearer to some single node than to the whole group, so all would fade.
    among_nodes = not model.silhouette and any(
        len(group.members) == 1 and not group.name for group in groups
    )
    cells = classify_for_revision(sample, model, feedback)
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


def _listed(settings: GroupSettings, count: int, feedback: Feedback) -> list[ClassGroup]:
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


def _automatic(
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
        if len(own := model.class_prototypes(int(index))):
            centres[index] = model.all_prototypes[own].mean(axis=0)
    merges = ward_merges(centres, np.maximum(hits, _UNHIT), feedback)

    def merit(groups: int) -> tuple[bool, float]:
        classes = cut_tree(merges, groups)[cells.classes[:_PROBE_CELLS]]
        # One group holding nearly everything scores well, but only sets a few outliers apart.
        balanced = bool(np.bincount(classes).max() < _NEARLY_ALL * len(classes))
        return balanced, mean_silhouette(cells.features[:, :_PROBE_CELLS], classes)

    if not wanted:
        tried = range(2, min(MOST_CLUSTERS, count - 1) + 1)
        merits = dict(zip(tried, workers.map(merit, tried, feedback), strict=True))
        for groups, (_, score) in merits.items():
            feedback.table_row(f"{groups} groups: mean silhouette {score:.3f}")
        wanted = max(merits, key=merits.__getitem__)
        feedback.note(f"Chose {wanted} groups, by mean silhouette.")
    return [
        ClassGroup(tuple(own.tolist())) for own in group_members(cut_tree(merges, wanted), wanted)
    ]


def _described(
    groups: list[ClassGroup], model: Model, cells: RevisionSample, hits: Integers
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


def _note(groups: list[ClassGroup], model: Model, feedback: Feedback) -> None:
    """In the form of a list of groups, which the user can copy, edit and run again."""
    feedback.note("The new classes, in order:")
    for group, each in zip(groups, model.classes, strict=True):
        if len(group.members) > 1 or group.name or len(groups) <= 2 * MOST_CLUSTERS:
            feedback.table_row(f"{group_text(replace(group, name=each.character))}")


@dataclass(frozen=True)
class ClassGroup:
    """`members` are classes counted from 0, in rising order."""

    members: tuple[int, ...]
    name: str = ""


def read_groups(text: str, count: int) -> list[ClassGroup]:
    """The groups of `count` classes in the order typed. Lines with the same name are one group.

    >>> read_groups("1-2, 5: fluid; 3", 6)
    [Group(members=(0, 1, 4), name='fluid'), Group(members=(2,), name='')]
    """
    groups: dict[str | int, ClassGroup] = {}
    seen: dict[int, tuple[str | int, str]] = {}
    for place, found in enumerate(each for each in _LINE.finditer(text) if each[0].strip()):
        line = found[0].strip()
        members, name = _line(found, count)
        key = name.casefold() or place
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
    """Rising classes counted from 0, as they would be typed.

    >>> spans_text([0, 1, 2, 6])
    '1-3, 7'
    """
    runs = groupby(enumerate(members), lambda pair: pair[1] - pair[0])
    spans = ([member + 1 for _, member in run] for _, run in runs)
    return ", ".join(f"{s[0]}-{s[-1]}" if len(s) > 1 else str(s[0]) for s in spans)


def group_text(group: ClassGroup) -> str:
    """A line that `read_groups` reads back, whatever is in the name.

    >>> print(group_text(Group((0, 1), 'Unit 2: "wet" clay')))
    1-2: "Unit 2: ""wet"" clay"
    """
    name = one_line(group.name).replace('"', '""')
    return f'{spans_text(group.members)}: "{name}"'


def _line(found: re.Match[str], count: int) -> tuple[list[int], str]:
    line, quoted = found[0].strip(), found["last"] or found["first"]
    if quoted and (spans := read_spans(found["before"] or found["after"] or "")):
        name = quoted[1:-1].replace('""', '"')
    else:
        spans, name = _unquoted(line)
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


def _unquoted(line: str) -> tuple[list[tuple[int, int]], str]:
    numbers, name = [*re.split("[:=]", line, maxsplit=1), ""][:2]
    spans = read_spans(numbers)
    if not spans:
        spans, name = read_spans(name), numbers
    # Numbers and a second colon in the name mean that two groups have run together.
    if re.search(r"\d\s*[:=]", name):
        spans = []
    return spans, re.sub('^["“](.*)["”]$', r"\1", one_line(name))


def read_spans(text: str) -> list[tuple[int, int]]:
    """Empty unless the whole text is numbers and ranges."""
    found = [_SPAN.fullmatch(word) for word in _BETWEEN.split(_THROUGH.sub("-", text)) if word]
    spans = [(int(each[1]), int(each[2] or each[1])) for each in found if each]
    return spans if len(spans) == len(found) else []
