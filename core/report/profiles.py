"""The report on depth profiles."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..feedback import Feedback
from ..profiles.result import ProfileResult, season
from ..style.colours import class_hex_colours
from ..wording import number
from .content import Cell, Passage, Section, Table
from .evidence import Run
from .page import write_page
from .profile_charts import calendar, centroid_profiles, cloud, silhouettes, timeline
from .search import search

_LISTED = 50


def write_profile_report(result: ProfileResult, run: Run, path: Path, feedback: Feedback) -> None:
    classes, layout = result.verdicts.classes, result.model.layout
    facts = [
        f"{len(result.model.centroids)} states",
        f"{np.count_nonzero(classes):,} of {len(classes):,} {result.campaigns.noun}s classified",
        f"depths {layout.tops.min():g}–{layout.tops.max() + layout.size:g}",
    ]
    if len(layout.stations) > 1:
        facts.append(f"{len(layout.stations)} stations")
    write_page(run, " · ".join(facts), _sections(result, feedback), path, feedback)


def _sections(result: ProfileResult, feedback: Feedback) -> Iterator[Section]:
    classified = result.verdicts.classes.any()
    passages = [_states(result)]
    if result.campaigns.dated and classified:
        passages += [timeline(result), calendar(result)]
    yield Section("The states", [*passages, _misfits(result)])
    yield Section("Centroid profiles", centroid_profiles(result.model))
    if classified:
        views = [silhouettes(result), *cloud(result, feedback)]
        yield Section("How distinct the states are", views)
    if result.choice:
        yield search(result.choice)


def _states(result: ProfileResult) -> Passage:
    model, dated = result.model, result.campaigns.dated
    spreads = np.where(model.floors > 0, 0, model.scales)
    rows = [
        [
            Cell(str(index + 1), swatch=colour),
            Cell(model.characters[index], tone="strong"),
            Cell(f"{np.count_nonzero(result.verdicts.classes == index + 1):,}"),
            *[Cell(season(result.months[index]))] * dated,
            *(Cell(number(*each)) for each in zip(model.means[index], spreads, strict=True)),
        ]
        for index, colour in enumerate(class_hex_colours(len(model.centroids)))
    ]
    head = ["State", "Character", f"{result.campaigns.noun.title()}s", *["Months"] * dated]
    text = "Values are the centroid's mean over all its bins, in field units."
    if model.floors.any():
        text += " Where a variable is compared in logarithm, each bin has a geometric mean."
    text += " The months hold nine tenths of a state's campaigns." * dated
    return Passage("", text, [Table([*head, *model.layout.variables], rows, "grid")])


def _misfits(result: ProfileResult) -> Passage:
    verdicts, noun = result.verdicts, result.campaigns.noun
    odd = np.flatnonzero(verdicts.fits_none)
    title = f"{noun.title()}s that fit no state"
    if not len(odd):
        return Passage(title, "None.")
    rows = [
        [
            Cell(result.campaigns.names[each]),
            Cell(str(verdicts.classes[each])),
            Cell(number(verdicts.distance[each])),
            Cell(number(verdicts.limit[each])),
            Cell(f"{verdicts.coverage[each]:.0%}"),
        ]
        for each in odd[np.argsort(verdicts.limit[odd] / verdicts.distance[odd])][:_LISTED]
    ]
    text = (
        "These lie much further from the nearest state than its own members do when held out. "
        "Distances are in standard deviations."
    )
    if len(odd) > _LISTED:
        text += f" The furthest {_LISTED} of {len(odd):,} are shown."
    head = [noun.title(), "Nearest state", "Distance", "Limit", "Coverage"]
    return Passage(title, text, [Table(head, rows, "grid")])
