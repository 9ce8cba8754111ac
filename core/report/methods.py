"""The sections on IW k-means++'s weights, and on LVQ's accuracy and characters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Integers
from ..model.classes import hex_colour
from ..model.model import Model, character_shares
from ..wording import counted, listed, percent
from .content import (
    ACCENT,
    GREY,
    HALF,
    WARNING,
    WIDTH,
    Chart,
    HtmlCell,
    HtmlTable,
    Passage,
    Section,
    axis,
    literal,
    named_ticks,
    series,
)
from .data import Terms

_MOST_WEIGHTS = 20
# Darker than the colours of the classes, so that a layer is not taken for one.
_LAYER_COLOURS = ("#12355b", "#9b2226", "#2d6a4f", "#6a4c93", "#8a5a19", "#0e7490", "#52606d")

_MOST_COMBINATIONS = 20
# The confusion matrix of more classes has no room for its counts.
_MOST_NUMBERED = 20
# Letters that fit across a chart
_LINE_LETTERS = 70
_CONFUSION_SHADES = [[0, "#ffffff"], [1, "#4585b8"]]


def weights_section(model: Model, rivals: Sequence[float], terms: Terms) -> Section:
    """Return the section on IW k-means++'s weights. See `ReportData` for `rivals`."""
    final = model.diagnostics["weights"]
    history = np.array(model.diagnostics["weight_history"])
    # An angle's sine is a feature after the layers, and its weight belongs to the angle.
    for extra, step in enumerate(model.transforms.angles, len(model.layers)):
        history[:, step.rows[0]] += history[:, extra]
    order = np.argsort(-history[-1, : len(model.layers)], kind="stable")[:_MOST_WEIGHTS]
    names = [model.layers[layer] for layer in order]
    colours = [*_LAYER_COLOURS, *[GREY] * len(names)][: len(names)]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": series([final[name] for name in names], 4),
        "marker": {"color": colours},
        "texttemplate": "%{x:.3f}",
        "hoverinfo": "skip",
    }
    lines = [
        {
            "y": series(history[:, layer], 4),
            "mode": "lines",
            "line": {"color": colour},
            "text": literal(name, 80),
            "hoverinfo": "text+y",
        }
        for layer, name, colour in zip(order, names, colours, strict=False)
    ]
    height = max(260, 22 * len(names) + 60)
    ranked = {"xaxis": axis("Weight"), "yaxis": named_ticks(names, autorange="reversed")}
    steps = axis("Iteration", dtick=max(len(history) // 6, 1))
    course = {"xaxis": steps, "yaxis": axis("Weight", rangemode="tozero")}
    heavy = [name for name in names[:3] if final[name] >= final[names[0]] / 2]
    text = f"The weights sum to 1. The classes rest most on {listed(heavy)}."
    if len(names) < len(model.layers):
        text += f" The heaviest {len(names)} of {len(model.layers)} {terms.layer}s are shown."
    charts = [
        Chart("weights", [bars], ranked, HALF, height, "Final weights"),
        Chart("convergence", lines, course, HALF, height, "Convergence"),
    ]
    passages = [Passage("", text, charts)]
    if "davies_bouldin" in model.diagnostics:  # domains have none, as K-means finds their classes
        passages.append(_against_kmeans(model, rivals, terms))
    return Section(f"{terms.layer.capitalize()} weights", passages)


def _against_kmeans(model: Model, rivals: Sequence[float], terms: Terms) -> Passage:
    scores = model.diagnostics["davies_bouldin"]
    ours = scores["iwkmeans"]
    text = (
        "By the Davies-Bouldin index on unweighted z-scores, where lower is better, IW k-means++ "
        f"scores {ours:.3f}."
    )
    if rivals:
        better = sum(round(rival, 3) < round(ours, 3) for rival in rivals)
        worse = sum(round(rival, 3) > round(ours, 3) for rival in rivals)
        text += (
            f" The {len(rivals)} K-means runs from random starts score {min(rivals):.3f} to "
            f"{max(rivals):.3f}: {better} better, {len(rivals) - better - worse} the same and "
            f"{worse} worse."
        )
    text += (
        f" Plain K-means scores {scores['kmeans']:.3f}; it keeps the run with the tightest "
        f"classes, which need not be the best by this index. The index counts every {terms.layer} "
        "alike, noise too, so it favours K-means."
    )
    if model.context:
        text += " The scores are from before spatial context."
    if not rivals:
        return Passage("Against plain K-means", text)
    runs = {"x": list(range(1, len(rivals) + 1)), "y": series(sorted(rivals), 4), "mode": "markers"}
    runs |= {"name": "K-means from a random start", "marker": {"color": ACCENT, "size": 8}}
    lines = [
        {"x": [0.5, len(rivals) + 0.5], "y": series([score, score], 4), "mode": "lines"}
        | {"name": name, "line": style}
        for name, score, style in (
            ("IW k-means++", ours, {"color": WARNING}),
            ("Plain K-means", scores["kmeans"], {"color": ACCENT, "dash": "dash"}),
        )
    ]
    layout = {
        "xaxis": axis("Runs, best first"),
        "yaxis": axis("Davies-Bouldin"),
        "showlegend": True,
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
    }
    return Passage("Against plain K-means", text, [Chart("rivals", [runs, *lines], layout)])


def accuracy_section(model: Model) -> Section:
    """Return the section on LVQ's cross-validation."""
    scores = model.diagnostics["validation"]
    confusion = confusion_passage(np.array(scores["confusion"]), scores["classes"], "sample")
    return Section(
        "How often it is right",
        [_accuracy_verdict(scores), accuracy_by_class(scores, model), confusion],
    )


def _accuracy_verdict(scores: Mapping[str, Any]) -> Passage:
    baseline, sizes = scores["baseline"], scores["samples"]
    commonest = max(sizes) / sum(sizes)
    text = (
        f"The {sum(sizes):,} training samples were split into {scores['folds']} folds "
        f"{scores['kind']}, and each fold was classified by a model that had not seen it. Taking "
        f"the nearest class centroid gets {baseline['accuracy']:.1%}, and always naming the "
        f"largest class {commonest:.1%}. With every class counting alike, LVQ gets "
        f"{scores['balanced_accuracy']:.1%} and the nearest centroid "
        f"{baseline['balanced_accuracy']:.1%}."
    )
    if scores["untested"]:
        text += (
            f" {listed(scores['untested'])} cannot be tested, and counts as wrong: holding out one "
            "fold leaves nothing to learn it from."
        )
    doubt = scores["untested"] or scores["accuracy"] <= commonest
    title = f"{scores['accuracy']:.1%} of held-out samples are right"
    return Passage(title, text, tone="verdict doubt" if doubt else "verdict")


def accuracy_by_class(
    scores: Mapping[str, Any], model: Model, baseline: str = "the nearest centroid"
) -> Passage:
    """Return the table of each class's scores, beside those of the named `baseline`."""
    lines = [
        [
            HtmlCell(map_class.character, swatch=hex_colour(map_class.colour), tone="strong"),
            HtmlCell(f"{scores['samples'][index]:,}"),
            *(HtmlCell(f"{scores[measure][index]:.1%}") for measure in ("precision", "recall")),
            *(
                HtmlCell(f"{classifier['f1'][index]:.2f}")
                for classifier in (scores, scores["baseline"])
            ),
        ]
        for index, map_class in enumerate(model.classes)
    ]
    head = ("Class", "Samples", "Precision", "Recall", "F1", f"F1 of {baseline}")
    text = (
        "Precision is the share of the samples given a class that belong to it. Recall is the "
        "share of a class's own samples that were found. F1 is their harmonic mean."
    )
    return Passage("Each class", text, [HtmlTable(head, lines, "grid named")])


def confusion_passage(counts: Integers, names: Sequence[str], noun: str) -> Passage:
    """Return the chart of (known class, given class) counts. `noun` is what they count."""
    trace = {
        "type": "heatmap",
        "z": (counts / counts.sum(axis=1, keepdims=True)).round(3).tolist(),
        "text": counts.tolist(),
        "zmin": 0,
        "zmax": 1,
        "xgap": 1,
        "ygap": 1,
        "colorscale": _CONFUSION_SHADES,
        "colorbar": {"thickness": 10, "outlinewidth": 0, "tickformat": ".0%"},
        "hovertemplate": "%{y} as %{x}: %{text:,} (%{z:.0%})<extra></extra>",
        "texttemplate": "%{text:,}" if len(names) <= _MOST_NUMBERED else "",
        "textfont": {"size": 12},
    }
    slant = 0 if len(names) * max(map(len, names)) <= _LINE_LETTERS else -35
    layout = {
        "xaxis": named_ticks(names, title="Classified as", showline=False, tickangle=slant),
        "yaxis": named_ticks(names, title="Known class", showline=False, autorange="reversed"),
    }
    text = f"Counts of held-out {noun}s, shaded by their share of the known class."
    wrong = counts * ~np.eye(len(names), dtype=bool)
    if wrong.any():
        known, called = divmod(int(wrong.argmax()), len(names))
        text += f" The commonest mistake is {names[known]} taken for {names[called]}."
    chart = Chart(
        "confusion",
        [trace],
        layout,
        height=min((200 if slant else 100) + 40 * len(names), 900),
        least_width=min(200 + 36 * len(names), WIDTH),
    )
    return Passage("Confusion matrix", text, [chart])


def characters_section(codes: Integers, model: Model, terms: Terms) -> Section:
    """Return the section on LVQ's characters, from each sampled cell's code."""
    shares = character_shares(codes, model)
    if numbered := max(len(name) for name, _ in shares[:_MOST_COMBINATIONS]) > _LINE_LETTERS:
        classes = (
            replace(map_class, character=f"#{n}") for n, map_class in enumerate(model.classes, 1)
        )
        model = replace(model, classes=tuple(classes))
        shares = character_shares(codes, model)
    shown = shares[:_MOST_COMBINATIONS]
    colours = {"none": GREY} | {
        map_class.character: hex_colour(map_class.colour) for map_class in model.classes
    }
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": series([share for _, share in shown], 4),
        "marker": {"color": [colours.get(name, "#52606d") for name, _ in shown]},
        "text": [literal(percent(share)) for _, share in shown],
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    names = named_ticks([name for name, _ in shown], _LINE_LETTERS, autorange="reversed")
    across = axis(f"Share of {terms.cell}s", tickformat=".0%", range=[0, 1.1 * shown[0][1]])
    text = (
        f"A {terms.cell} shows its own class's character unless it is far from it, and that of any "
        f"other that it fits as well as "
        f"{model.settings.get('acceptance', 95):g}% of that class's held-out samples do. "
        f"Several suggest a mixture, or classes that overlap; none, something that was not "
        f"among the training samples. The shares are of {counted(len(codes), terms.cell)}."
    )
    if rest := shares[_MOST_COMBINATIONS:]:
        text += f" Rarer combinations make up {percent(sum(share for _, share in rest))}."
    if numbered:
        text += " Classes go by their numbers in the legend."
    title = ", ".join(f"{percent(share)} {name}" for name, share in shares[:3])
    chart = Chart(
        "characters", [bars], {"xaxis": across, "yaxis": names}, height=70 + 26 * len(shown)
    )
    return Section("Characters", [Passage(title, text, [chart])])
