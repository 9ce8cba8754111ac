"""The self-organising map's lattice: its colour key, U-matrix, hits and a plane per layer."""

from __future__ import annotations

import json
from dataclasses import replace

import numpy as np

from ..arrays import Floats, Integers
from ..methods.som import Lattice
from ..model.classes import VIRIDIS, hex_colour
from ..model.model import Model
from ..model.predict import LabelledSample
from ..wording import number
from .classes import are_nodes, layer_title, layer_unit
from .content import (
    ACCENT,
    HALF,
    WIDTH,
    Chart,
    Passage,
    Plotly,
    Section,
    SmallMap,
    axis,
    png,
    series,
)
from .data import Overview, Terms

# The distance between rows of hexagons, in node spacings
_ROW_SPACING = np.sqrt(3) / 2

_MOST_PLANES = 30
# The heatmaps may take about this many bytes of the page.
_MOST_PLANE_BYTES = 900_000
# The pixels between nodes from which each has room for its number
_NUMBERED_STEP = 19
# Transforms after which a value no longer stands for one value in field units.
_ONE_WAY = {"detrend": "residual", "clr": "log-ratio", "ilr": "log-ratio", "angle": ""}


def colour_key(model: Model, terms: Terms, linked: bool) -> Passage:
    """Return the lattice in the classes' colours. It may be `linked` to a map."""
    lattice = _lattice(model)
    colours = np.array([map_class.colour for map_class in model.classes])[model.class_of]
    chart = _honeycomb("key", lattice, colours, WIDTH, 760)
    x, y = lattice.positions.T
    chart.extras.update(x=series(x, 5), y=series(y, 5), classes=(model.class_of + 1).tolist())
    text = (
        f"Nearby nodes hold similar {terms.cell}s, and have similar colours. Red rises to the "
        "right, green upwards, and blue with the distance to the neighbouring nodes."
    )
    if not are_nodes(model):
        text = "Each node has the colour of the class that it was grouped into."
        chart.extras.update(values=[f"class {index + 1}" for index in model.class_of], unit="")
    text += " Nodes are numbered from the bottom left."
    hint = "Click a node to find it on the map, or the map to find its node." if linked else ""
    return Passage("Colour key", text, [chart], hint=hint)


def lattice_section(model: Model, terms: Terms) -> Section:
    """Return the section with the U-matrix, hits and training curve."""
    lattice, facts = _lattice(model), model.diagnostics
    u_matrix, hits = (np.array(facts[name], float) for name in ("u_matrix", "hits"))
    maps = [
        _heatmap("u_matrix", "U-matrix", lattice, u_matrix, list(map(number, u_matrix.tolist()))),
        _heatmap("hits", "Hits", lattice, hits, [f"{count:,.0f}" for count in hits.tolist()]),
    ]
    curve = facts["training_curve"]
    line = {"x": list(range(1, len(curve) + 1)), "y": series(curve, 4), "line": {"color": ACCENT}}
    epochs = axis("Epoch", dtick=max(len(curve) // 8, 1))
    axes = {"xaxis": epochs, "yaxis": axis("Quantisation error", rangemode="tozero")}
    errors = (
        f"The quantisation error, the mean distance from a {terms.cell} to its node, is "
        f"{facts['quantisation_error']:.3f}. The topographic error, the share of {terms.cell}s "
        f"whose two nearest nodes are not neighbours, is {facts['topographic_error']:.3f}."
    )
    if model.domains:
        errors += " Both are measured on the level and texture around cells."
    reading = (
        "The U-matrix is each node's mean distance to its neighbours: bright ridges part groups of "
        f"similar nodes. Hits are the {terms.cell}s of the training sample that each node took."
    )
    return Section(
        f"The lattice of {lattice.columns} × {lattice.rows} nodes",
        [
            Passage("U-matrix and hits", reading, maps),
            Passage("Training", errors, [Chart("training", [line], axes, height=240)]),
        ],
    )


def _lattice(model: Model) -> Lattice:
    return Lattice(model.diagnostics["columns"], model.diagnostics["rows"])


def _extent(lattice: Lattice) -> tuple[Floats, Floats]:
    """The lower left corner and the size of the hexagons together, in node spacings."""
    margin = np.array([0.5, 0.5 / _ROW_SPACING])
    return lattice.positions.min(axis=0) - margin, np.ptp(lattice.positions, axis=0) + 2 * margin


def _pixel_nodes(lattice: Lattice, pixels: float) -> Integers:
    """A picture, `pixels` along its longer side, of each pixel's node, or −1 outside them all."""
    corner, size = _extent(lattice)
    width, height = np.ceil(size * pixels / size.max()).astype(int)
    x = corner[0] + (np.arange(width) + 0.5) * size[0] / width
    y = corner[1] + (np.arange(height)[::-1, None] + 0.5) * size[1] / height
    nodes, least = np.full((height, width), -1), np.full((height, width), np.inf)
    for row in (np.floor(y / _ROW_SPACING), np.floor(y / _ROW_SPACING) + 1):
        shifted = x + 0.5 * ((lattice.rows - row) % 2)
        column = np.rint(shifted)
        distance = np.hypot(shifted - column, y - row * _ROW_SPACING)
        inside = (row >= 0) & (row < lattice.rows) & (column >= 0) & (column < lattice.columns)
        candidates = np.where(inside, row * lattice.columns + column, -1).astype(int)
        nodes, least = np.where(distance < least, candidates, nodes), np.minimum(distance, least)
    return nodes


def _paint_nodes(pixel_nodes: Integers, colours: Integers) -> str:
    solid = np.column_stack([colours, np.full(len(colours), 255)])
    return png(np.vstack([solid, [0, 0, 0, 0]]).astype(np.uint8)[pixel_nodes])


def _shades(values: Floats) -> Integers:
    places = (values - values.min()) / (np.ptp(values) or 1) * (len(VIRIDIS) - 1)
    channels = [np.interp(places, range(len(VIRIDIS)), channel) for channel in VIRIDIS.T]
    return np.rint(channels).T.astype(np.uint8)


def _heatmap(
    name: str, title: str, lattice: Lattice, values: Floats, texts: list[str], unit: str = ""
) -> Chart:
    """The nodes shaded by their `values`. The `texts` label those, in the bar and the tooltip."""
    chart = _honeycomb(name, lattice, _shades(values), HALF, 420, bar=True)
    levels = np.linspace(values.min(), values.max(), 3)
    nodes = list(dict.fromkeys(int(np.abs(values - level).argmin()) for level in levels))
    scale = [[at / (len(VIRIDIS) - 1), hex_colour(colour)] for at, colour in enumerate(VIRIDIS)]
    marker = {"color": series(levels[[0, -1]], 12), "colorscale": scale, "opacity": 0}
    ticks = {"tickvals": series(values[nodes], 12), "ticktext": [texts[node] for node in nodes]}
    # Beside the lattice, it would lie off the screen of a phone.
    below = {"orientation": "h", "len": 0.7, "y": 0, "yanchor": "top", "ypad": 6, "tickangle": 0}
    marker["colorbar"] = {"thickness": 10, "outlinewidth": 0, **below, **ticks}
    bar = {"x": [0, 0], "y": [0, 0], "mode": "markers", "marker": marker, "hoverinfo": "skip"}
    extras = chart.extras | {"values": texts, "unit": unit}
    return replace(chart, data=[*chart.data, bar], title=title, extras=extras)


def _honeycomb(
    name: str, lattice: Lattice, colours: Integers, width: int, height: int, bar: bool = False
) -> Chart:
    """Numbered hexagons, as large as fit in so many pixels, with any room for a colour `bar`."""
    (left, bottom), (across, up) = (pair.tolist() for pair in _extent(lattice))
    margin = {"l": 10, "r": 10, "t": 10, "b": 46 if bar else 10}
    step = min(32, (width - margin["l"] - margin["r"]) / across, height / up)
    if step < _NUMBERED_STEP:
        margin["l"] = 30
    numbered_width = round(_NUMBERED_STEP * across) + margin["l"] + margin["r"]
    pixels = _pixel_nodes(lattice, min(2 * step * max(across, up), 1100))
    image = {"source": _paint_nodes(pixels, colours), "xref": "x", "yref": "y", "sizing": "stretch"}
    image |= {"x": left, "y": bottom + up, "sizex": across, "sizey": up, "layer": "below"}
    hidden = {"visible": False, "constrain": "domain"}
    layout = {
        "images": [image],
        "xaxis": {"range": [left, left + across], **hidden},
        "yaxis": {"range": [bottom, bottom + up], "scaleanchor": "x", **hidden},
        "margin": margin,
    }
    return Chart(
        name,
        [_node_numbers(lattice, colours, step)],
        layout,
        width,
        max(round(step * up), 70) + margin["t"] + margin["b"],
        least_width=numbered_width if step >= _NUMBERED_STEP else 0,
        extras={"role": "lattice", "shape": up / across},
    )


def _node_numbers(lattice: Lattice, colours: Integers, step: float) -> Plotly:
    """Where the numbers would not fit, each row's first is enough to count from."""
    nodes, fits = np.arange(len(colours)), step >= _NUMBERED_STEP
    labelled = nodes if fits else nodes[:: lattice.columns * int(np.ceil(12 / step))]
    x, y = lattice.positions[labelled].T
    light = (colours[labelled] @ [0.3, 0.59, 0.11] > 135) | (not fits)
    return {
        "x": series(x if fits else np.full(len(x), -1.0), 5),
        "y": series(y, 5),
        "mode": "text",
        "text": [str(node + 1) for node in labelled.tolist()],
        "textposition": "middle center" if fits else "middle left",
        "textfont": {"size": 10, "color": np.where(light, "#000", "#fff").tolist()},
        "cliponaxis": False,
        "hoverinfo": "skip",
    }


def node_values(model: Model) -> Floats:
    """Return the prototypes back in transformed units, as (rows, nodes).

    A direction that scaling left out is filled in by regression on the others.
    """
    scaling = model.scaling
    spread = np.sqrt(np.diag(scaling.covariance))
    spread = np.where(spread > 0, spread, 1)
    matrix, correlation = scaling.matrix * spread, scaling.covariance / np.outer(spread, spread)
    inverse = correlation @ matrix.T @ np.linalg.pinv(matrix @ correlation @ matrix.T, 1e-10)
    return spread[:, None] * (inverse @ model.prototypes.T) + scaling.centre[:, None]


def planes_section(
    model: Model, labelled: LabelledSample, overview: Overview | None, terms: Terms
) -> Section:
    """Return a heatmap of the lattice for each layer, beside the map in the same colours."""
    lattice, table = _lattice(model), node_values(model)
    if model.domains:  # the values of a node with no cells are a regression's, which can overshoot
        taken = table[:, np.array(model.diagnostics["hits"]) > 0]
        table = table.clip(taken.min(axis=1)[:, None], taken.max(axis=1)[:, None])
    one_way = {
        row: _ONE_WAY[step.kind]
        for step in model.transforms.steps
        if step.kind in _ONE_WAY
        for row in step.rows
    }
    changed = {row for step in model.transforms.steps for row in step.rows} - set(one_way)
    exhibits: list[Chart | SmallMap] = []
    shown = size = 0
    while shown < min(len(table), _MOST_PLANES) and size < _MOST_PLANE_BYTES:
        row, values = shown, table[shown]
        title, unit = labelled.names[row], ""
        if one_way.get(row):
            title += f" ({one_way[row]})"
        elif row < len(model.layers) and row not in one_way:
            title, unit = layer_title(model, row), layer_unit(model, row)
        in_units = _in_field_units(values, labelled, row) if row in changed else values
        spread = float(np.ptp(in_units))
        texts = [number(value, min(spread, abs(value))) for value in in_units.tolist()]
        chart = _heatmap(f"plane-{row}", title, lattice, values, texts, unit)
        exhibits.append(chart)
        if overview and are_nodes(model):
            colours = [hex_colour(shade) for shade in _shades(values)]
            exhibits.append(SmallMap(f"{title} on the map", colours, HALF, max(chart.height, 240)))
        shown += 1
        size += len(json.dumps([chart.data, chart.layout, chart.extras])) + 8 * len(values)
    layers = f"{terms.layer.capitalize()}s"
    text = (
        f"Each value is the mean of the node's {terms.cell}s"
        if model.domains
        else "Each value is the node's prototype, which training smooths towards its neighbours"
    )
    text += f", and not the median of the tables. {layers} that look alike vary together."
    if shown < len(table):
        text += f" The first {shown} of {len(table)} are shown."
    hint = "Click a node or a place to find it in every picture." if overview else ""
    return Section(f"{layers} on the lattice", [Passage("", text, exhibits, hint=hint)])


def _in_field_units(values: Floats, labelled: LabelledSample, row: int) -> Floats:
    """Undo a layer's transforms, which keep its values in order, by the sample's pairs."""
    present = np.isfinite(labelled.values[row])
    if not present.any():
        return values
    transformed, given = (np.sort(s[row, present]) for s in (labelled.transformed, labelled.values))
    return np.interp(values, transformed, given)
