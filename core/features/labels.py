"""Training samples whose class is known."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np

from ..arrays import Floats, Integers
from ..cells import Sample
from ..errors import InputError
from ..feedback import Feedback
from ..formats.categories import categories
from ..limits import MAX_LVQ_CLASSES
from ..names import name_key
from ..wording import listed, quoted

# A name may be a slip if it is used no more often than this, and is this like another, by difflib.
_RARE, _ALIKE = 2, 0.85
_NUMBER = re.compile(r"\d+")


@dataclass(frozen=True)
class TrainingLabels:
    """Samples whose class is known.

    `values` is (layers, samples) in field units, NaN where missing, and `locations` is
    (2, samples). `classes` counts from 0 into `names`. Samples of one of `groups` are never split
    between folds, and `grouping` says what a group is, such as "polygon". The classes that are
    `quartered` have so few shapes that their groups are quarters of those.
    """

    values: Floats
    locations: Floats
    classes: Integers
    names: tuple[str, ...]
    groups: Integers | None = None
    grouping: str = "group"
    quartered: tuple[str, ...] = ()

    def take(self, samples: Integers) -> TrainingLabels:
        """Return the samples at these indices."""
        return replace(
            self,
            values=self.values[:, samples],
            locations=self.locations[:, samples],
            classes=self.classes[samples].astype(np.intp),
            groups=None if self.groups is None else self.groups[samples],
        )


def draw_usable(
    labelled: TrainingLabels, most: int, seed: int, feedback: Feedback
) -> TrainingLabels:
    """Return up to about `most` samples that have a class and a value, in random order, and only
    the classes that they show. The largest classes are thinned first."""
    known = np.flatnonzero((labelled.classes >= 0) & np.isfinite(labelled.values).any(axis=0))
    labelled = labelled.take(np.random.default_rng(seed).permutation(known))
    shown, classes, sizes = np.unique(labelled.classes, return_inverse=True, return_counts=True)
    names = tuple(labelled.names[index] for index in shown)
    if len(names) < 2:
        subject = f"only those of {quoted(names)} have" if names else "none has"
        raise InputError(
            f"Training needs samples of two or more classes, but {subject} both a class and "
            "values. Check the class field, and label some samples of another class."
        )
    if empty := [name for name in labelled.names if name not in names]:
        feedback.warn(f"No training sample of {quoted(empty)} has values, so it is left out.")
    labelled = replace(labelled, classes=classes, names=names)
    if len(known) <= most:
        return labelled
    feedback.note(f"Of {len(known):,} training samples, {most:,} are drawn.")
    return labelled.take(draw_balanced(classes, max(most, len(sizes))))


def sample_to_fit(sample: Sample, labelled: TrainingLabels) -> Sample:
    """Return the sample to which a supervised method fits its transforms.

    A grid's is its own, where neighbours tell spikes from bodies. A table's is the training rows,
    so that the model owes nothing to what it classifies.
    """
    known = np.isfinite(labelled.values)
    if empty := [name for name, row in zip(sample.names, known, strict=True) if not row.any()]:
        raise InputError(f"No training sample has a value of {quoted(empty)}. Leave it out.")
    if sample.axes:
        return sample
    return replace(
        sample,
        values=labelled.values,
        neighbours=np.full_like(labelled.values, np.nan),
        locations=labelled.locations,
        population=len(labelled.classes),
        cells=np.empty((0, len(labelled.classes)), np.intp),
    )


def draw_balanced(classes: Integers, count: int) -> Integers:
    """Return the indices of `count` samples, taking the first of each class in turn."""
    ranks = ranks_within(classes, np.arange(len(classes)))
    return np.sort(np.argsort(ranks, kind="stable")[:count])


def ranks_within(groups: Integers, scores: Floats | Integers) -> Integers:
    """Return each score's place in its own group, from 0 for the lowest."""
    order = np.lexsort((scores, groups))
    ranks = np.empty(len(order), np.intp)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


def class_codes(
    labels: Sequence[object], what: str, feedback: Feedback
) -> tuple[tuple[str, ...], Integers]:
    """Return the classes in order of name, and each label's from 0, or −1 where it is blank."""
    codes, names = categories(np.fromiter(labels, object, len(labels)))
    if not names:
        raise InputError(
            f"None of the {what} has a class. Check the class field and the selection."
        )
    if len(names) > MAX_LVQ_CLASSES:
        raise InputError(
            f"The {what} have {len(names):,} classes, such as {quoted(names[:3])}, and the limit "
            f"is {MAX_LVQ_CLASSES}. Choose a field that holds classes, not sample names."
        )
    if blank := np.count_nonzero(codes < 0):
        feedback.note(f"Left out {blank:,} of {len(codes):,} {what}, whose class is blank.")
    if slips := _likely_slips(names, np.bincount(codes[codes >= 0]).tolist()):
        feedback.warn(
            f"These are rare, and each is mapped as a class of its own: {listed(slips, 10)}. "
            "Correct any that is a slip."
        )
    return names, codes


def _likely_slips(names: Sequence[str], counts: Sequence[int]) -> list[str]:
    """Describe the rare names that are nearly those of common classes. Names that differ in a
    number, such as "Unit 1" and "Unit 2", are meant to differ."""
    slips = []
    for name, count in zip(names, counts, strict=True):
        if count > _RARE:
            continue
        common = {
            name_key(other): other
            for other, times in zip(names, counts, strict=True)
            if times > 2 * count and _NUMBER.findall(other) == _NUMBER.findall(name)
        }
        key = name_key(name).strip("?() ")
        if alike := get_close_matches(key, common, 1, _ALIKE):
            slips.append(f'"{name}" (like "{common[alike[0]]}")')
    return slips
