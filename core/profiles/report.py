"""The report on depth profiles."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from ..feedback import Feedback
from ..model.classes import class_hex_colours
from ..report.content import (
    GREY,
    HALF,
    THIRD,
    WIDTH,
    Chart,
    HtmlCell,
    HtmlTable,
    Passage,
    Plotly,
    Section,
    axis,
    band,
    literal,
    named_ticks,
    rule,
    series,
)
from ..report.data import RunRecord
from ..report.page import write_page
from ..report.search import search_section
from ..wording import number
from .model import ProfileModel, impute_pca
from .result import MONTHS, ProfileResult, season

_MOST_MISFITS = 50

_MOST_STATIONS = 24
_MOST_VARIABLES = 12


def write_profile_report(
    result: ProfileResult, run: RunRecord, path: Path, feedback: Feedback
) -> None:
    """Write the HTML report on a fit, or on the use of a saved model."""
    classes, layout = result.predictions.classes, result.model.layout
    facts = [
        f"{len(result.model.centroids)} states",
        f"{np.count_nonzero(classes):,} of {len(classes):,} {result.campaigns.noun}s classified",
        f"depths {layout.tops.min():g}–{layout.tops.max() + layout.size:g}",
    ]
    if len(layout.stations) > 1:
        facts.append(f"{len(layout.stations)} stations")
    write_page(run, " · ".join(facts), _sections(result, feedback), path, feedback)


def _sections(result: ProfileResult, feedback: Feedback) -> Iterator[Section]:
    classified = result.predictions.classes.any()
    passages = [_state_table(result)]
    if result.campaigns.dated and classified:
        passages += [timeline(result), calendar(result)]
    yield Section("The states", [*passages, _misfit_table(result)])
    yield Section("Centroid profiles", centroid_profiles(result.model))
    if classified:
        views = [silhouettes(result), *cloud(result, feedback)]
        yield Section("How distinct the states are", views)
    if result.choice:
        yield search_section(result.choice)


def _state_table(result: ProfileResult) -> Passage:
    model, dated = result.model, result.campaigns.dated
    spreads = np.where(model.floors > 0, 0, model.scales)
    rows = [
        [
            HtmlCell(str(index + 1), swatch=colour),
            HtmlCell(model.characters[index], tone="strong"),
            HtmlCell(f"{np.count_nonzero(result.predictions.classes == index + 1):,}"),
            *([HtmlCell(season(result.months[index]))] if dated else []),
            *(
                HtmlCell(number(*mean_and_spread))
                for mean_and_spread in zip(model.means[index], spreads, strict=True)
            ),
        ]
        for index, colour in enumerate(class_hex_colours(len(model.centroids)))
    ]
    head = ["State", "Character", f"{result.campaigns.noun.title()}s"]
    text = "Values are the centroid's mean over all its bins, in field units."
    if model.floors.any():
        text += " Where a variable is compared in logarithm, each bin has a geometric mean."
    if dated:
        head.append("Months")
        text += " The months hold nine tenths of a state's campaigns."
    return Passage("", text, [HtmlTable([*head, *model.layout.variables], rows, "grid")])


def _misfit_table(result: ProfileResult) -> Passage:
    predictions, noun = result.predictions, result.campaigns.noun
    odd = np.flatnonzero(predictions.fits_none)
    title = f"{noun.title()}s that fit no state"
    if not len(odd):
        return Passage(title, "None.")
    rows = [
        [
            HtmlCell(result.campaigns.names[row]),
            HtmlCell(str(predictions.classes[row])),
            HtmlCell(number(predictions.distance[row])),
            HtmlCell(number(predictions.limit[row])),
            HtmlCell(f"{predictions.coverage[row]:.0%}"),
        ]
        for row in odd[np.argsort(predictions.limit[odd] / predictions.distance[odd])][
            :_MOST_MISFITS
        ]
    ]
    text = (
        "These lie much further from the nearest state than its own members do when held out. "
        "Distances are in standard deviations."
    )
    if len(odd) > _MOST_MISFITS:
        text += f" The furthest {_MOST_MISFITS} of {len(odd):,} are shown."
    head = [noun.title(), "Nearest state", "Distance", "Limit", "Coverage"]
    return Passage(title, text, [HtmlTable(head, rows, "grid")])


def timeline(result: ProfileResult) -> Passage:
    """Return the chart of each campaign's state against its date."""
    days = result.campaigns.days
    rows = np.flatnonzero(~np.isnat(days))
    count, classes = len(result.model.centroids), result.predictions.classes[rows]
    names = [f"State {state + 1}" for state in range(count)]
    if not classes.all():
        names.append("Unclassified")
    trace = {"x": list(map(str, days[rows])), "y": np.where(classes, classes - 1, count).tolist()}
    layout = {
        "xaxis": axis("Date", type="date"),
        "yaxis": named_ticks(names, range=[len(names) - 0.5, -0.5]),
    }
    height = min(110 + 35 * len(names), 700)
    chart = Chart("timeline", [trace | _campaign_markers(result, rows, 8)], layout, height=height)
    return Passage("State against date", "A cross marks a campaign that fits no state.", [chart])


def calendar(result: ProfileResult) -> Passage:
    """Return the chart of how many campaigns of each state began in each month."""
    traces = [
        {"type": "bar", "y": counts.tolist(), "marker": {"color": colour}, "name": f"State {state}"}
        for state, (counts, colour) in enumerate(
            zip(result.months, class_hex_colours(len(result.model.centroids)), strict=True), 1
        )
    ]
    layout = {"xaxis": named_ticks(MONTHS), "yaxis": axis("Campaigns"), "barmode": "stack"}
    chart = Chart("months", traces, layout | {"showlegend": True}, height=260)
    return Passage("States by month", "", [chart])


def centroid_profiles(model: ProfileModel) -> list[Passage]:
    """Return a chart for each variable and station. Those of one variable share their axes."""
    layout, passages = model.layout, []
    down = [float(layout.tops.max() + layout.size), 0]
    for variable, name in enumerate(layout.variables[:_MOST_VARIABLES]):
        in_variable = layout.variable == variable
        values = np.append(model.quartiles[:, :, in_variable], model.centroids[:, in_variable])
        floor = model.floors[variable]
        values = np.log10(values.clip(floor)) if floor else values
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        margin = (high - low) / 20 or 1
        scale = {"type": "log", "dtick": "D2" if high - low < 2 else 1} if floor else {}
        axes: Plotly = {
            "xaxis": axis(literal(name), range=[low - margin, high + margin], **scale),
            "yaxis": axis("Depth", range=down),
        }
        stations = np.unique(layout.station[in_variable])
        charts = [
            Chart(
                f"centroids-{variable}-{station}",
                _profile_traces(model, np.flatnonzero(in_variable & (layout.station == station))),
                axes | {"showlegend": len(stations) == 1},
                *((THIRD, 270) if len(stations) > 1 else (HALF, 420)),
                f"Station {layout.stations[station]}" if layout.stations[station] else "",
            )
            for station in stations[:_MOST_STATIONS]
        ]
        text = ""
        if variable == 0:
            text = "Lines are the states' centroids, and bands the middle half of their members."
            if len(stations) > 1:
                text += " Colours are those of the table of states."
        if len(stations) > _MOST_STATIONS:
            text += f" These are the first {_MOST_STATIONS} of {len(stations)} stations."
        passages.append(Passage(name, text, charts))
    if len(layout.variables) > _MOST_VARIABLES:
        passages.append(Passage("", "The table of centroid profiles has the other variables."))
    return passages


def _profile_traces(model: ProfileModel, features: Integers) -> list[Plotly]:
    depths = model.layout.tops[features] + model.layout.size / 2
    floor = model.floors[model.layout.variable[features[0]]]
    bands, lines = [], []
    for index, colour in enumerate(class_hex_colours(len(model.centroids))):
        low, high = model.quartiles[index][:, features].clip(floor or -np.inf)
        seen = np.isfinite(low)
        outline = {
            "x": series(np.append(low[seen], high[seen][::-1])),
            "y": series(np.append(depths[seen], depths[seen][::-1])),
        }
        bands.append(band(outline, colour))
        lines.append(
            {
                "x": series(model.centroids[index, features]),
                "y": series(depths),
                "name": f"State {index + 1}",
                "mode": "lines" if len(features) > 1 else "markers",
                "line": {"color": colour, "width": 2},
                "hovertemplate": f"State {index + 1}: %{{x}} at %{{y}}<extra></extra>",
            }
        )
    return bands + lines


def _campaign_markers(result: ProfileResult, rows: Integers, size: float) -> Plotly:
    colours, classes = (
        [GREY, *class_hex_colours(len(result.model.centroids))],
        result.predictions.classes[rows],
    )
    marker = {
        "color": [colours[state] for state in classes],
        "symbol": np.where(result.predictions.fits_none[rows], "x", "circle").tolist(),
        "size": size,
        "line": {"width": 0},
    }
    names = [literal(result.campaigns.names[row]) for row in rows]
    return {"mode": "markers", "marker": marker, "hovertext": names, "hoverinfo": "text"}


def silhouettes(result: ProfileResult) -> Passage:
    """Return the chart of silhouettes, with a bar for each campaign."""
    predictions, noun = result.predictions, result.campaigns.noun
    rows = np.flatnonzero(predictions.classes)
    rows = rows[np.lexsort((-predictions.silhouette[rows], predictions.classes[rows]))]
    scores, classes = predictions.silhouette[rows], predictions.classes[rows]
    states, rank = np.unique(classes, return_inverse=True)
    places: Floats = np.arange(len(rows)) + rank * max(len(rows) / 50, 0.5)
    points = _campaign_markers(result, rows, 0)
    bars: dict[str, Any] = {"type": "bar", "orientation": "h"}
    bars |= {"x": series(scores, 3), "y": series(places)}
    bars |= {"width": 1, "hovertext": points["hovertext"], "hoverinfo": "text+x"}
    colours = points["marker"]["color"]
    bars["marker"] = {"color": colours, "line": {"color": colours, "width": 0.5}}
    ticks = {
        "tickvals": [float(places[classes == state].mean()) for state in states],
        "ticktext": list(map(str, states)),
    }
    layout = {
        "xaxis": axis("Silhouette", range=[min(float(scores.min()), 0) - 0.05, 1]),
        "yaxis": axis("State", autorange="reversed", showgrid=False, **ticks),
        "shapes": [rule("x", float(scores.mean()))],
    }
    text = (
        f"A {noun} scores near 1 deep inside its state, 0 on a boundary, and below 0 if it is "
        f"more like another. The mean (dashed) is {scores.mean():.2f}, with "
        f"{(scores < 0).sum():,} of {len(scores):,} below 0."
    )
    return Passage("Silhouette", text, [Chart("silhouettes", [bars], layout, height=380)])


def cloud(result: ProfileResult, feedback: Feedback) -> list[Passage]:
    """Return the 3D view, if there are three dimensions. New campaigns lie among the members."""
    from sklearn.decomposition import PCA

    model, rows = result.model, np.flatnonzero(result.predictions.classes)
    known = model.members[: 0 if result.fitted else None]
    complete = impute_pca(model.scaled(np.vstack([result.vectors[rows], known])), feedback)
    if min(complete.shape) < 3:
        return []
    pca = PCA(3, random_state=0)
    scores, shares = pca.fit_transform(complete).T, pca.explained_variance_ratio_
    colours = class_hex_colours(len(model.centroids))
    pale = {"color": [colours[state] for state in model.class_of[: len(known)]], "size": 2.5}
    traces = [
        _campaign_markers(result, rows, 4 if result.fitted else 7),
        {"mode": "markers", "marker": pale | {"opacity": 0.4}, "hoverinfo": "skip"},
    ]
    # Plotly draws a cross in 3D at several times the size of a dot.
    marker = traces[0]["marker"]
    marker["symbol"] = ["diamond" if symbol == "x" else symbol for symbol in marker["symbol"]]
    marker["opacity"] = 1
    scene: Plotly = {
        "aspectratio": {"x": 1.3, "y": 1.1, "z": 0.7},
        "camera": {"eye": {"x": 1.0, "y": -1.5, "z": 0.9}, "center": {"x": 0, "y": 0, "z": -0.2}},
    }
    for index, name in enumerate("xyz"):
        for trace, part in zip(traces, np.split(scores[index], [len(rows)]), strict=True):
            trace |= {"type": "scatter3d", name: series(part, 4)}
        title = {"text": f"PC{index + 1} ({shares[index]:.0%})"}
        scene[f"{name}axis"] = {"title": title, "gridcolor": "#c5ccd3", "zeroline": False}
    text = (
        f"The first three principal components hold {shares.sum():.0%} of the variance. Diamonds "
        "fit no state. "
    )
    if not result.fitted:
        text += "Small dots are the model's own members. "
    layout = {"scene": scene, "margin": dict.fromkeys("lrtb", 0)}
    chart = Chart("pca", traces, layout, WIDTH, 480)
    return [Passage("Principal components in 3D", text + "On screen, drag to rotate.", [chart])]
