"""The comparison with known geology."""

from __future__ import annotations

import textwrap

import numpy as np

from ..arrays import Integers
from ..model.classes import hex_colour
from ..model.model import Model
from ..wording import counted, listed, percent
from .classes import class_name, class_words
from .content import (
    Chart,
    HtmlCell,
    HtmlTable,
    Passage,
    Plotly,
    Section,
    axis,
    literal,
    series,
)
from .data import KnownGeology

# The largest classes and units are shown.
_MOST_CLASSES, _MOST_UNITS = 30, 25
_LINE_LETTERS = 26
# A unit is named beside a class if it has this share of it.
_NAMED_SHARE = 0.1
# The least adjusted mutual information for each verdict. These are a guide to reading, not a test.
_STANDINGS = ((0.6, "Close"), (0.3, "Partial"), (0.1, "Weak"))


def geology_verdict(geology: KnownGeology, model: Model) -> Passage:
    """Return the box that says how well the classes agree with the known units."""
    agreement, counts = geology.agreement, geology.agreement.counts
    total = int(counts.sum())
    if len(agreement.units) == 1:
        text = f"All {total:,} {geology.counted} that were compared are {_name(geology, 0)}."
        return Passage("The known geology has only one unit here", text, tone="verdict doubt")
    standing = next((word for least, word in _STANDINGS if agreement.ami >= least), "Little or no")
    text = (
        f"Reading each class as its commonest unit is right for "
        f"{percent(counts.max(axis=1).sum() / total)} of the {total:,} {geology.counted} compared. "
        f"Always naming the commonest of the {len(agreement.units)} units would be right for "
        f"{percent(counts.sum(axis=0).max() / total)}."
    )
    if model.supervised:
        text += " If the classes were trained on this same geology, that flatters them."
    tone = "verdict" if standing in ("Close", "Partial") else "verdict doubt"
    return Passage(f"{standing} agreement with the known geology", text, tone=tone)


def geology_section(geology: KnownGeology, model: Model) -> Section:
    """Return the section on which units each class lies on, and which classes each unit has."""
    return Section(
        "Against the known geology", [_by_class(geology, model), _by_unit(geology, model)]
    )


def _by_class(geology: KnownGeology, model: Model) -> Passage:
    agreement, (word, words) = geology.agreement, class_words(model)
    sizes, shares = agreement.counts.sum(axis=1), agreement.class_shares
    lines = []
    for index in np.sort(_largest(sizes, _MOST_CLASSES)).tolist():
        order = _largest(agreement.counts[index], 3).tolist()
        units = order[:1] + [unit for unit in order[1:] if shares[index, unit] >= _NAMED_SHARE]
        parts = [f"{percent(shares[index, unit])} {_name(geology, unit)}" for unit in units]
        swatch = hex_colour(model.classes[index].colour)
        lines.append(
            [
                HtmlCell(str(index + 1), swatch=swatch, tone="name"),
                HtmlCell(model.classes[index].character, tone="strong"),
                HtmlCell(parts[0], listed(parts[1:])),
            ]
        )
    text = (
        "Disagreement is not always error: it may show where the geological map deserves another "
        "look."
    )
    if len(sizes) > _MOST_CLASSES:
        text += f" The {len(lines)} largest of {len(sizes):,} {words} are listed."
    return Passage(f"What each {word} lies on", text, [HtmlTable((), lines, "legend", breaks=True)])


def _by_unit(geology: KnownGeology, model: Model) -> Passage:
    agreement, (word, words) = geology.agreement, class_words(model)
    sizes = agreement.counts.sum(axis=0)
    units = _largest(sizes, _MOST_UNITS)
    shares = agreement.unit_shares[:, units]
    classes = np.sort(_largest(agreement.counts.sum(axis=1), 10 * _MOST_CLASSES)).tolist()
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "x": series(shares[index], 3),
            "marker": {"color": hex_colour(model.classes[index].colour)},
            "text": [str(index + 1) if share >= 0.06 else "" for share in shares[index]],
            "textposition": "inside",
            "insidetextanchor": "middle",
            "textangle": 0,
            "hovertemplate": f"%{{x:.0%}} {literal(class_name(model, index + 1), 60)}"
            "<extra></extra>",
        }
        for index in classes
    ]
    labels = [_wrapped(_name(geology, unit)) for unit in units]
    ticks: Plotly = {"tickvals": list(range(len(labels))), "ticktext": labels}
    layout = {
        "barmode": "stack",
        "xaxis": axis("Share of the unit", tickformat=".0%", range=[0, 1]),
        "yaxis": axis(**ticks, autorange="reversed", showgrid=False),
    }
    text = (
        f"The bars have the colours and numbers of the {words}, with the largest unit first. "
        f"Pairing one {word} with one unit gets at best {percent(agreement.accuracy)} right. "
        f"Adjusted mutual information is {agreement.ami:.2f} and the adjusted Rand index "
        f"{agreement.ari:.2f}, where 1 is the same map and 0 is chance."
    )
    if rest := len(sizes) - len(units):
        text += f" Not shown: {counted(rest, 'smaller unit')}."
    chart = Chart("geology", bars, layout, height=70 + 36 * len(units))
    return Passage("What each unit is made of", text, [chart])


def _name(geology: KnownGeology, unit: int) -> str:
    """Return a unit's name. A bare code would be taken for a class, or for part of a share."""
    name = geology.agreement.units[unit]
    return name if any(map(str.isalpha, name)) else f"unit {name}"


def _wrapped(name: str) -> str:
    """Return a unit's name on up to two lines, which leave room for the bars on a phone."""
    lines = textwrap.wrap(name, _LINE_LETTERS, max_lines=2, placeholder="…")
    return "<br>".join(map(literal, lines))


def _largest(sizes: Integers, most: int) -> Integers:
    """Return the indices of so many of the sizes above 0, the largest first."""
    order = np.argsort(-sizes, kind="stable")[:most]
    return order[sizes[order] > 0]
