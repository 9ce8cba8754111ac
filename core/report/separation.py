"""How well the classes are separated."""

from __future__ import annotations

import math
from itertools import combinations

import numpy as np

from ..arrays import Floats, Integers
from ..model.classes import hex_colour
from ..model.model import Model
from ..model.predict import LabelledSample
from ..prototypes import group_members
from ..wording import tick_label
from .classes import class_words, layer_title, telling_layers
from .content import (
    THIRD,
    WIDTH,
    Chart,
    Passage,
    Plotly,
    Section,
    axis,
    literal,
    rule,
    series,
)
from .data import Terms
from .layers import PrincipalComponents

# Points in a scatter plot. Up to `_FEW_POINTS`, they are drawn larger.
_POINTS = 2000
_FEW_POINTS = 400
_CROSSED_LAYERS = 4
_PROFILE_STEPS = 60
_BINS = 60
# With fewer complete rows than this share, as in most assay tables, they would not stand for all.
_MOSTLY_COMPLETE = 0.5


def separation_section(
    labelled: LabelledSample, model: Model, components: PrincipalComponents, terms: Terms
) -> Section:
    """Return the section with the silhouettes, the cross-plots and the 3D view of the sample."""
    passages = []
    if "silhouette" in labelled.measures:
        passages.append(
            _silhouettes(labelled.measures["silhouette"], labelled.classes, model, terms)
        )
    passages.append((_cross_plots if len(model.layers) > 1 else _histogram)(labelled, model, terms))
    if len(components.shares) >= 3:
        passages.append(_component_cloud(labelled, model, components, terms))
    return Section(f"How distinct the {class_words(model)[1]} are", passages)


def _silhouettes(silhouette: Floats, classes: Integers, model: Model, terms: Terms) -> Passage:
    ticks: dict[float, str] = {}
    traces, top = [], 0.0
    gap = min(0.015, 0.15 / len(model.classes))
    for index, group in enumerate(group_members(classes - 1, len(model.classes))):
        if not len(group):
            continue
        share = len(group) / len(classes)
        steps = np.linspace(0, 1, _PROFILE_STEPS)
        profile = np.quantile(silhouette[group], 1 - steps)
        traces.append(
            {
                "x": series([0, *profile, 0], 3),
                "y": series(top + share * np.r_[0, steps, 1], 5),
                "mode": "none",
                "fill": "toself",
                "fillcolor": hex_colour(model.classes[index].colour),
                "text": f"Class {index + 1}: mean {silhouette[group].mean():.2f}",
                "hoverinfo": "text",
            }
        )
        if top + share / 2 > max(ticks, default=-1) + 0.035:
            ticks[top + share / 2] = str(index + 1)
        top += share + gap
    mean = float(silhouette.mean())
    labels = {"tickvals": list(ticks), "ticktext": list(ticks.values())}
    layout = {
        "xaxis": axis("Silhouette", range=[min(float(silhouette.min()), 0) - 0.05, 1]),
        "yaxis": axis("Class", range=[top, -gap], showgrid=False, **labels),
        "shapes": [rule("x", mean)],
    }
    text = (
        f"A {terms.cell} scores near 1 deep inside its class, 0 on a boundary, and below 0 if it "
        f"is more like another class. The mean (dashed) is {mean:.2f}, and "
        f"{(silhouette < 0).mean():.1%} of {terms.cell}s are below 0. Each band is as thick as "
        "its class is large."
    )
    if model.domains:
        text += " The score is that of the ground around the cell, not of its own values."
    if model.certainty and model.fades:
        text += (
            f" Colours are palest where the {model.certainty.label.lower()} is 0, and solid from "
            f"{model.fade.solid_from:g}."
        )
    height = 360 if len(traces) <= 12 else 600
    return Passage("Silhouette", text, [Chart("silhouettes", traces, layout, height=height)])


def _certainty(labelled: LabelledSample, model: Model) -> Floats | None:
    """Return the measure that the fade shows, if the model has one."""
    return labelled.measures[model.certainty.name] if model.certainty else None


def _markers(labelled: LabelledSample, model: Model, cells: Integers, faded: bool) -> Plotly:
    classes = labelled.classes[cells]
    colours = [hex_colour(map_class.colour) for map_class in model.classes]
    marker: Plotly = {
        "color": [colours[class_number - 1] for class_number in classes.tolist()],
        "size": 4 if len(cells) > _FEW_POINTS else 7,
    }
    marker["line"] = {"width": 0}
    if faded and (certainty := _certainty(labelled, model)) is not None:
        marker["opacity"] = series(model.fade.opacity(certainty[cells]) / 255, 2)
    word = class_words(model)[0].capitalize()
    hover = {
        "customdata": classes.tolist(),
        "hovertemplate": word + " %{customdata}<extra></extra>",
    }
    return {"mode": "markers", "marker": marker, **hover}


def _layer_axis(labelled: LabelledSample, model: Model, layer: int) -> Plotly:
    """In field units, logarithmic if the layer was, and not stretched by a few spikes."""
    values = labelled.values[layer][np.isfinite(labelled.values[layer])].astype(float)
    options: Plotly = {"exponentformat": "power", "minexponent": 5, "nticks": 6}
    logged = any(step.kind == "log" and layer in step.rows for step in model.transforms.steps)
    if logged and len(values) and values.min() > 0:
        values = np.log10(values)
        options |= {"type": "log", **_log_ticks(values)}
    if len(values):
        low, high = np.percentile(values, [0.2, 99.8]).tolist()
        if high > low:
            options["range"] = [low - (high - low) / 15, high + (high - low) / 15]
    return axis(literal(layer_title(model, layer)), **options)


def _log_ticks(logarithms: Floats) -> Plotly:
    """Label round values in full. plotly's own mix bare digits with powers, as in "5 10² 2"."""
    low, high = np.percentile(logarithms, [0.2, 99.8]).tolist()
    if not 0.7 < high - low < 7:  # its own are even steps, or whole powers
        return {}
    digits = (1, 2, 5) if high - low < 1.7 else (1, 3) if high - low < 2.7 else (1,)
    powers = range(math.floor(low) - 1, math.ceil(high) + 1)
    ticks = [float(f"{digit}e{power}") for power in powers for digit in digits]
    return {"tickvals": ticks, "ticktext": list(map(tick_label, ticks))}


def _cross_plots(labelled: LabelledSample, model: Model, terms: Terms) -> Passage:
    layers = sorted(telling_layers(labelled)[:_CROSSED_LAYERS].tolist())
    cells = np.arange(min(_POINTS, len(labelled.classes)))
    points = _markers(labelled, model, cells, faded=True)
    values = {layer: series(labelled.values[layer, cells]) for layer in layers}
    axes = {layer: _layer_axis(labelled, model, layer) for layer in layers}
    width, height = (THIRD, 280) if len(layers) > 2 else (2 * THIRD, 460)
    charts = [
        Chart(
            f"cross-{across}-{up}",
            [{"x": values[across], "y": values[up], **points}],
            {"xaxis": axes[across], "yaxis": axes[up]},
            width,
            height,
        )
        for across, up in combinations(layers, 2)
    ]
    fade = " and fade" if _certainty(labelled, model) is not None else ""
    drawn = f"random {terms.cell}s" if len(cells) == _POINTS else f"{terms.cell}s"
    text = f"{len(cells):,} {drawn} in {terms.units}, in the classes' colours{fade}."
    if model.domains:
        text += " Domains overlap here, since these are the cells' own values."
    if not np.isfinite(labelled.values[layers][:, cells]).all():
        text += " Each plot shows those that have both of its values."
    if len(layers) < len(model.layers):
        among = f"{len(layers)} of the {len(model.layers)} {terms.layer}s"
        text += f" These {among} best tell them apart."
    return Passage("Cross-plots", text, charts)


def _histogram(labelled: LabelledSample, model: Model, terms: Terms) -> Passage:
    """Return a histogram, for a model whose one layer has nothing to be crossed with."""
    values = labelled.values[0].astype(float)
    edges = np.histogram_bin_edges(values, _BINS, tuple(np.nanpercentile(values, [0.1, 99.9])))
    shares = np.array(
        [
            np.histogram(values[group], edges)[0] / len(values)
            for group in group_members(labelled.classes - 1, len(model.classes))
        ]
    )
    classes, bins = np.nonzero(shares)
    bars = {
        "type": "bar",
        "x": series((edges[bins] + edges[bins + 1]) / 2),
        "y": series(shares[classes, bins], 4),
        "base": series((shares.cumsum(axis=0) - shares)[classes, bins], 4),
        "width": float(edges[1] - edges[0]),
        "marker": {"color": [hex_colour(model.classes[index].colour) for index in classes]},
        "customdata": (classes + 1).tolist(),
        "hovertemplate": "%{customdata}<extra></extra>",
    }
    layout = {
        "xaxis": axis(literal(layer_title(model, 0), 80)),
        "yaxis": axis(f"Share of {terms.cell}s", tickformat=".0%"),
        "barmode": "overlay",
    }
    text = f"The only {terms.layer}, in the classes' colours."
    return Passage("Histogram", text, [Chart("histogram", [bars], layout)])


def _component_cloud(
    labelled: LabelledSample, model: Model, components: PrincipalComponents, terms: Terms
) -> Passage:
    # Cells that lack a layer would gather into a cluster that is not there.
    complete = np.isfinite(labelled.transformed[:, : components.scores.shape[1]]).all(axis=0)
    sparse = complete.mean() < _MOSTLY_COMPLETE
    cells = np.flatnonzero(complete | sparse)[:_POINTS]
    trace = {"type": "scatter3d", **_markers(labelled, model, cells, faded=False)}
    trace["marker"]["size"] *= 0.625
    camera = {"eye": {"x": 1.45, "y": -1.65, "z": 0.8}, "center": {"x": 0, "y": 0, "z": -0.15}}
    sides = np.sqrt(components.shares[:3] / (components.shares[0] or 1)).clip(0.5)
    box = dict(zip("xyz", series(1.9 * sides / np.linalg.norm(sides), 3), strict=True))
    scene: Plotly = {"aspectratio": box, "camera": camera}
    for index, name in enumerate("xyz"):
        trace[name] = series(components.scores[index, cells], 4)
        style = {"gridcolor": "#c5ccd3", "zeroline": False, "nticks": 6}
        scene[f"{name}axis"] = {"title": {"text": components.title(index)}, **style}
    layout = {"scene": scene, "margin": dict.fromkeys("lrtb", 0)}
    text = (
        f"{terms.cell.capitalize()}s along the first three principal components, which hold "
        f"{components.shares[:3].sum():.0%} of the variance."
    )
    if sparse:
        text += " A missing value counts as the mean, which draws its point towards the middle."
    return Passage(
        "Principal components in 3D",
        text,
        [Chart("pca", [trace], layout, WIDTH, 480)],
        hint="Drag to rotate.",
    )
