"""The sections on a classifier learned from outcrops: its accuracy, and which layers matter."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..model.model import Model
from ..wording import flattered_by_quarters, listed
from .content import ACCENT, Chart, HtmlCell, HtmlTable, Passage, Section, axis, named_ticks, series
from .data import Terms
from .methods import accuracy_by_class, confusion_passage

_MOST_LAYERS = 20


def held_out_section(model: Model) -> Section:
    """Return the section on accuracy, for each way in which samples were held out."""
    scores = model.diagnostics["validation"]
    confusion = confusion_passage(np.array(scores["confusion"]), scores["classes"], "sample")
    by_class = accuracy_by_class(scores, model, scores["baseline_name"])
    return Section("How often it is right", [_verdict(scores), by_class, confusion])


def _verdict(scores: Mapping[str, Any]) -> Passage:
    trials, rival, sizes = [scores, *scores["others"]], scores["baseline_name"], scores["samples"]
    lines = [
        [
            HtmlCell(trial["where"][:1].upper() + trial["where"][1:], tone="strong"),
            HtmlCell(f"{trial['folds']} {trial['kind']}"),
            *(
                HtmlCell(f"{classifier[measure]:.1%}")
                for measure in ("accuracy", "balanced_accuracy")
                for classifier in (trial, trial["baseline"])
            ),
        ]
        for trial in trials
    ]
    head = ("Tested", "Folds", "Right", f"By {rival}", "Classes counting alike", f"By {rival}")
    commonest = max(sizes) / sum(sizes)
    text = (
        f"Each of the {sum(sizes):,} training samples was classified by a model that had not seen "
        f"it. Always naming the largest class gets {commonest:.1%}. The figures below the table "
        "are for its first row."
    )
    for trial in trials:
        if trial["untested"]:
            text += (
                f" {listed(trial['untested'])} cannot be tested {trial['where']}, and counts as "
                "wrong there: holding out one fold leaves nothing to learn it from."
            )
    if quartered := scores.get("quartered"):
        text += " " + flattered_by_quarters(quartered)
    title = "Right: " + ", ".join(f"{t['accuracy']:.1%} {t['where']}" for t in trials)
    doubt = quartered or scores["untested"] or scores["accuracy"] <= commonest
    table = HtmlTable(head, lines, "grid named")
    return Passage(title, text, [table], tone="verdict doubt" if doubt else "verdict")


def importance_section(model: Model, terms: Terms) -> Section:
    """Return the section on how much the classifier leans on each layer."""
    shares = model.diagnostics["importance"]
    names = sorted(shares, key=lambda name: -shares[name])[:_MOST_LAYERS]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": series([shares[name] for name in names], 4),
        "marker": {"color": ACCENT},
        "texttemplate": "%{x:.0%}",
        "hoverinfo": "skip",
    }
    layout = {
        "xaxis": axis("Share of the added error", tickformat=".0%", rangemode="tozero"),
        "yaxis": named_ticks(names, autorange="reversed"),
    }
    text = (
        f"Each {terms.layer} in turn was shuffled among the held-out samples. The bars share out "
        f"the error that this added. {terms.layer.capitalize()}s that repeat each other split "
        "their share."
    )
    chart = Chart("importance", [bars], layout, height=70 + 26 * len(names))
    return Section(f"Which {terms.layer}s mattered", [Passage("", text, [chart])])
