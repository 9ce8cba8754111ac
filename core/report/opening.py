"""What a client reads first: the title, the facts, and any reason for doubt."""

from __future__ import annotations

from collections.abc import Iterator

from ..model.model import Model
from ..validity.choose_k import is_continuum
from ..wording import counted, number, percent
from .classes import WEAKLY_SEPARATED, are_nodes, class_words
from .content import Passage
from .data import ReportData
from .geology import geology_verdict

# A class with this share leaves little to be said of the rest.
DOMINANT_SHARE = 0.8


def page_title(data: ReportData) -> str:
    """Return the user's title, or else what the page shows, such as "Map of 6 classes"."""
    return data.title or _subject(data)


def _subject(data: ReportData) -> str:
    if not data.model:
        return data.run.title
    classes = counted(len(data.model.classes), *class_words(data.model))
    if data.solid:
        return f"3D model of {classes}"
    return f"Map of {classes}" if data.overview else f"Samples in {classes}"


def page_facts(data: ReportData) -> str:
    """Return the line under the title: how much was classified, from what, and how."""
    model, rows, terms = data.model, data.rows, data.run.terms
    layers = counted(len(model.layers if model else data.run.inputs), terms.layer)
    if not model:
        return layers
    size = counted(sum(row.cells for row in rows), terms.cell)
    if area := sum(row.area or 0 for row in rows):
        size = f"{number(area)} km² in {size}"
    if volume := sum(row.body.volume for row in rows if row.body):
        size = f"{number(volume)} km³ in {size}"
    facts = [_subject(data)] if data.title else []
    facts += [size, layers, data.run.title]
    if (data.overview or data.solid) and not data.run.parameters.get("CRS"):
        facts.append("no coordinate system is stated")
    return " · ".join(facts)


def findings(data: ReportData) -> list[Passage]:
    """Return the user's remarks, and how far the classes can be trusted, in a box or two."""
    passages = [Passage("", line, tone="remark") for line in data.remarks.splitlines() if line]
    if data.model and data.rows:
        passages += _findings(data, data.model)
    if data.model and data.geology:
        passages.append(geology_verdict(data.geology, data.model))
    return passages


def _findings(data: ReportData, model: Model) -> Iterator[Passage]:
    rows, terms = data.rows, data.run.terms
    if scores := model.diagnostics.get("validation"):
        commonest = max(scores["samples"]) / sum(scores["samples"])
        yield Passage(
            f"Right for {scores['accuracy']:.0%} of the samples that it was tested on",
            "They were known samples, kept out of the training. Always naming the commonest class "
            f"would be right for {commonest:.0%}.",
            tone="verdict doubt" if scores["accuracy"] <= commonest else "verdict",
        )
        return
    silhouettes = [row.share * row.silhouette for row in rows if row.silhouette is not None]
    if is_continuum(model.diagnostics):
        yield Passage(
            "No clear clusters",
            f"The values grade into one another. The {len(rows)} classes are a useful way to "
            "divide them, but their boundaries are gradual, and another number would also serve.",
            tone="verdict doubt",
        )
    elif silhouettes and sum(silhouettes) < WEAKLY_SEPARATED and not are_nodes(model):
        yield Passage(
            "The classes overlap",
            f"Many {terms.cell}s would fit a second class nearly as well, so the boundaries are "
            "gradual.",
            tone="verdict doubt",
        )
    largest = max(rows, key=lambda row: row.share)
    if largest.share >= DOMINANT_SHARE:
        yield Passage(
            f"One class holds {percent(largest.share)}",
            f"Class {largest.number} is the background, and the others are what stands out from "
            "it. Differences within it are not shown.",
            tone="verdict doubt",
        )
