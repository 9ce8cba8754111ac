"""How often the classifier is right at sites that it has not seen, as plain data and in the log."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...arrays import Integers
from ...feedback import Feedback
from ...prototypes import append_norms, nearest
from ...validity.agreement import confusion_scores
from ...wording import flattered_by_quarters, percent, quoted
from .folds import HeldOut
from .kriging import Sites

_LOGGED_LAYERS = 10


@dataclass(frozen=True)
class Trial:
    """One way of holding sites out. `where` says what it stands for, and `kind` how it splits."""

    where: str
    kind: str
    held: HeldOut


def validation(
    sites: Sites, trials: Sequence[Trial], names: Sequence[str], on_grid: bool
) -> dict[str, Any]:
    """Return the first trial's scores, with those of the rest under "others", as described in
    docs/reference/formats.md."""

    def scores(trial: Trial) -> dict[str, Any]:
        held = trial.held
        tested = np.bincount(sites.classes, held.tested, sites.count)
        return {
            "where": trial.where,
            "folds": len(held.folds),
            "kind": trial.kind,
            "classes": list(names),
            "samples": np.bincount(sites.classes).tolist(),
            "untested": [name for name, count in zip(names, tested, strict=True) if not count],
            **confusion_scores(sites.classes, held.scores.argmax(axis=0), sites.count),
            "baseline": confusion_scores(sites.classes, _nearest(sites, held), sites.count),
            "baseline_name": "the nearest outcrop" if on_grid else "the most similar row",
        }

    first, *others = map(scores, trials)
    return first | {"others": others}


def _nearest(sites: Sites, held: HeldOut) -> Integers:
    """Return the class of the nearest site of another fold: by place, or else by its values."""
    points = sites.locations if len(sites.locations) else sites.statistics
    points = points - points.mean(axis=1, keepdims=True)
    points /= points.std() or 1
    classes = np.zeros_like(sites.classes)
    for fold in held.folds:
        found = nearest(points[:, ~fold.held].T, append_norms(points[:, fold.held]))
        classes[fold.held] = sites.classes[~fold.held][found]
    return classes


def log_validation(scores: dict[str, Any], feedback: Feedback) -> None:
    """Log each trial's accuracy beside its baseline, and how much of each class was found."""
    for trial in (scores, *scores["others"]):
        baseline = trial["baseline"]
        feedback.note(
            f"Accuracy {trial['where']} is {trial['accuracy']:.1%}, in {trial['folds']} folds "
            f"{trial['kind']}; {trial['baseline_name']} gets {baseline['accuracy']:.1%}. With "
            f"every class counting alike, they get {trial['balanced_accuracy']:.1%} and "
            f"{baseline['balanced_accuracy']:.1%}."
        )
    if scores["quartered"]:
        feedback.note(flattered_by_quarters(scores["quartered"]))
    for index, name in enumerate(scores["classes"]):
        precision, recall = scores["precision"][index], scores["recall"][index]
        feedback.table_row(f"{name}: precision {precision:.0%}, recall {recall:.0%}")
    if scores["untested"]:
        feedback.warn(
            f"{quoted(scores['untested'])} cannot be tested, and counts as wrong in the accuracy: "
            "holding out one fold leaves nothing to learn it from. Label it in another place too."
        )


def log_importance(shares: dict[str, float], noun: str, feedback: Feedback) -> None:
    """Log the layers that mattered most."""
    ranked = sorted(shares.items(), key=lambda item: -item[1])[:_LOGGED_LAYERS]
    if parts := [f'"{name}" {percent(share)}' for name, share in ranked if share]:
        feedback.note(f"The {noun}s that mattered: {', '.join(parts)}.")
    else:
        feedback.warn(f"No {noun} helps to tell the classes apart at samples that are held out.")
