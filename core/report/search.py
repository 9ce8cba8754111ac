"""The search for the number of classes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ..validity.choose_k import INDICES, Choice
from ..wording import number, percent
from .content import (
    ACCENT,
    HALF,
    THIRD,
    WARNING,
    Chart,
    HtmlCell,
    HtmlTable,
    Passage,
    Picture,
    Section,
    axis,
    rule,
    series,
)
from .data import CandidateMap
from .map import map_shape, small_picture
from .opening import DOMINANT_SHARE

_INDEX_HINTS = {"inertia": "look for the bend", "davies_bouldin": "lower is better"}
_ORDINALS = ("1st", "2nd", "3rd")
# What each index rewards, which is why they can disagree
_LEANINGS = {
    "inertia": "the elbow marks where one more class stops helping much",
    "silhouette": "the silhouette rewards wide gaps, and so favours a few classes",
    "calinski_harabasz": "Caliński-Harabasz rewards compact classes of like size",
    "davies_bouldin": "Davies-Bouldin looks only at each class's nearest rival",
    "stability": "stability asks only whether the same classes come back",
}


def search_section(
    choice: Choice, of_domains: bool = False, maps: Sequence[CandidateMap] = ()
) -> Section:
    """Return the section on the choice of k: the recommendation, and each index against k."""
    lines = [
        [
            HtmlCell(
                str(candidate.clusters),
                tone="strong" if candidate.clusters == choice.clusters else "",
            ),
            *(
                _index_cell(choice, index, candidate.clusters, getattr(candidate, index))
                for index in INDICES
            ),
            HtmlCell(f"{candidate.largest_share:.0%}"),
        ]
        for candidate in choice.candidates
    ]
    reading = (
        "Orange marks each index's best three, and the dashed line the recommendation. Stability "
        "is the agreement (adjusted Rand index) between fits to different resamples."
    )
    if of_domains:
        reading += (
            " The indices and the explained variance are those of K-means on the level and "
            "texture around cells, not on their own values."
        )
    return Section(
        "The number of classes",
        [
            _verdict(choice),
            *([_candidate_maps(choice, maps)] if maps else []),
            *_disagreement(choice),
            Passage(
                "Each index against k", reading, [_index_chart(choice, index) for index in INDICES]
            ),
            Passage(
                "Scores", "", [HtmlTable(["k", *INDICES.values(), "Largest class"], lines, "grid")]
            ),
        ],
    )


def _verdict(choice: Choice) -> Passage:
    title, text = f"Recommended: {choice.clusters} classes", choice.reason
    if not choice.clear:
        title = f"No clear clusters. If classes are needed, use {choice.clusters}"
    largest = choice.recommended.largest_share
    if dominated := largest >= DOMINANT_SHARE:
        title += f", but one holds {percent(largest)}"
        text += " That sets what is unusual apart from a background, which stays whole."
        if even := [each for each in choice.candidates if each.balanced]:
            text += (
                f" To divide it too, use {even[0].clusters} classes, of which the largest holds "
                f"{percent(even[0].largest_share)}."
            )
    return Passage(
        title, text, tone="verdict" if choice.clear and not dominated else "verdict doubt"
    )


def _candidate_maps(choice: Choice, maps: Sequence[CandidateMap]) -> Passage:
    shape = map_shape(maps[0].overview)
    width = HALF // 2 if shape > 1.5 else HALF
    pictures = []
    for candidate in maps:
        count = len(candidate.classes)
        title = f"{count} classes" + (" (recommended)" if count == choice.clusters else "")
        title += f":\nthe largest covers {percent(max(candidate.shares))}"
        picture = small_picture(candidate.overview, candidate.classes)
        pictures.append(Picture(title, picture, width, min(round(width * shape) + 20, 380)))
    text = "The map that each number gives. A colour does not mean the same class in any two."
    return Passage("The candidates", text, pictures)


def _disagreement(choice: Choice) -> list[Passage]:
    """Return what each index prefers and why, unless all prefer the recommendation."""
    backers = defaultdict(list)
    for index, best in choice.best.items():
        if best:
            backers[best[0]].append(_LEANINGS[index])
    if set(backers) <= {choice.clusters}:
        return []
    shares = {each.clusters: percent(each.largest_share) for each in choice.candidates}
    points = [
        f"{count} classes, with {shares[count]} in the largest: {'; '.join(leanings)}."
        for count, leanings in sorted(backers.items())
    ]
    text = "Each index rewards something else."
    if not choice.clear:
        text += " With no gaps in the data there is no true number for them to find."
    if choice.clusters not in backers:
        text += (
            f" None picks {choice.clusters}, since the recommendation also weighs gaps in the "
            "data, the sizes of the classes and how much detail is useful."
        )
    text += " The indices' first choices are:"
    title = "Why the indices disagree" if len(backers) > 1 else f"Why not {min(backers)} classes"
    return [Passage(title, text, points=points)]


def _index_cell(choice: Choice, index: str, clusters: int, score: float) -> HtmlCell:
    place = dict(zip(choice.best.get(index, ()), _ORDINALS, strict=False)).get(clusters)
    return HtmlCell(f"{number(score)} ({place})", tone="best") if place else HtmlCell(number(score))


def _index_chart(choice: Choice, index: str) -> Chart:
    scores = {candidate.clusters: getattr(candidate, index) for candidate in choice.candidates}
    best = choice.best.get(index, [])[: len(_ORDINALS)]
    hover = {"hovertemplate": "k = %{x}: %{y}<extra></extra>"}
    curve = {"x": list(scores), "y": series(list(scores.values()), 5), "mode": "lines+markers"}
    marks = {"x": best, "y": series([scores[k] for k in best], 5), "mode": "markers+text"}
    marks |= {"text": _ORDINALS[: len(best)], "textposition": "top center", "cliponaxis": False}
    marks |= {"marker": {"color": WARNING, "size": 10}, "textfont": {"color": WARNING, "size": 10}}
    layout = {
        "xaxis": axis("Number of classes, k", dtick=max(len(scores) // 8, 1), tickangle=0),
        "yaxis": axis(rangemode="tozero"),
        "shapes": [rule("x", choice.clusters)],
    }
    traces = [curve | hover | {"line": {"color": ACCENT}}, marks | hover]
    title = f"{INDICES[index]}: {_INDEX_HINTS.get(index, 'higher is better')}"
    return Chart(index, traces, layout, THIRD, 230, title)
