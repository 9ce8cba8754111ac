"""The search for the number of classes."""

from __future__ import annotations

from ..validity.choice import INDICES, Choice
from ..wording import number
from .content import (
    ACCENT,
    THIRD,
    WARNING,
    Cell,
    Chart,
    Passage,
    Section,
    Table,
    axis,
    rule,
    series,
)

_BETTER = {"inertia": "look for the bend", "davies_bouldin": "lower is better"}
_PLACES = ("1st", "2nd", "3rd")


def search(choice: Choice) -> Section:
    verdict = f"Recommended: {choice.clusters} classes"
    if not choice.clear:
        verdict = f"No clear clusters. If classes are needed, use {choice.clusters}"
    lines = [
        [
            Cell(str(each.clusters), tone="strong" if each.clusters == choice.clusters else ""),
            *(_score(choice, index, each.clusters, getattr(each, index)) for index in INDICES),
            Cell(f"{each.largest_share:.0%}"),
        ]
        for each in choice.candidates
    ]
    reading = (
        "Orange marks each index's best three, and the dashed line the recommendation. Stability "
        "is the agreement (adjusted Rand index) between fits to different resamples."
    )
    return Section(
        "The number of classes",
        [
            Passage(verdict, choice.reason, tone="verdict" if choice.clear else "verdict doubt"),
            Passage("Each index against k", reading, [_chart(choice, each) for each in INDICES]),
            Passage(
                "Scores", "", [Table(["k", *INDICES.values(), "Largest class"], lines, "grid")]
            ),
        ],
    )


def _score(choice: Choice, index: str, clusters: int, score: float) -> Cell:
    place = dict(zip(choice.best.get(index, ()), _PLACES, strict=False)).get(clusters)
    return Cell(f"{number(score)} ({place})", tone="best") if place else Cell(number(score))


def _chart(choice: Choice, index: str) -> Chart:
    scores = {each.clusters: getattr(each, index) for each in choice.candidates}
    best = choice.best.get(index, [])[: len(_PLACES)]
    hover = {"hovertemplate": "k = %{x}: %{y}<extra></extra>"}
    curve = {"x": list(scores), "y": series(list(scores.values()), 5), "mode": "lines+markers"}
    marks = {"x": best, "y": series([scores[each] for each in best], 5), "mode": "markers+text"}
    marks |= {"text": _PLACES[: len(best)], "textposition": "top center", "cliponaxis": False}
    marks |= {"marker": {"color": WARNING, "size": 10}, "textfont": {"color": WARNING, "size": 10}}
    layout = {
        "xaxis": axis("Number of classes, k", dtick=max(len(scores) // 8, 1), tickangle=0),
        "yaxis": axis(rangemode="tozero"),
        "shapes": [rule("x", choice.clusters)],
    }
    traces = [curve | hover | {"line": {"color": ACCENT}}, marks | hover]
    title = f"{INDICES[index]}: {_BETTER.get(index, 'higher is better')}"
    return Chart(index, traces, layout, THIRD, 230, title)
