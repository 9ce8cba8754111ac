"""The self-organising map's lattice: its colour key, U-matrix, hits and a plane per layer."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Integers
from ..methods.som import Lattice
from ..model.classes import VIRIDIS, hex_colour
from ..model.model import Model
from ..model.predict import LabelledSample
from ..wording import number
from .classes import are_nodes
from .content import ACCENT, HALF, WIDTH, Chart, Passage, Plane, Plotly, Section, axis, png, series
from .data import Terms

# The distance between rows of hexagons, in node spacings
_ROW_SPACING = np.sqrt(3) / 2

_PLANE_PIXELS = 400
_MOST_PLANES = 100
# The planes' pictures may take about this many bytes of the page.
_MOST_PLANE_BYTES = 900_000
_MOST_MARKERS = 2500
# Transforms after which a value no longer stands for one value in field units.
_ONE_WAY = {"detrend": "residual", "clr": "log-ratio", "ilr": "log-ratio", "angle": ""}


def colour_key(model: Model, terms: Terms) -> Passage:
    """Return the lattice in the classes' colours, with its nodes numbered."""
    lattice = _lattice(model)
    colours = np.array([map_class.colour for map_class in model.classes])[model.class_of]
    nodes = np.arange(len(colours))
    step = min(
        36, (WIDTH - 20) / (lattice.columns + 0.5), 760 / (_ROW_SPACING * lattice.rows + 0.3)
    )
    # Where numbers would not fit, each row's first is enough to count from.
    labelled = nodes if step >= 19 else nodes[:: lattice.columns * int(np.ceil(12 / step))]
    x, y = lattice.positions[labelled].T
    light = (colours[labelled] @ [0.3, 0.59, 0.11] > 135) | (step < 19)
    numbers = {
        "x": series(x, 5),
        "y": series(y, 5),
        "mode": "text",
        "text": [str(node + 1) for node in labelled.tolist()],
        "textposition": "middle center" if step >= 19 else "middle left",
        "textfont": {
            "size": float(np.clip(step / 2.7, 7, 12)),
            "color": np.where(light, "#000", "#fff").tolist(),
        },
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    hover = (
        None if are_nodes(model) else [f"class {index + 1}" for index in model.class_of.tolist()]
    )
    chart = _honeycomb("key", lattice, colours, hover, step, WIDTH)
    chart.data.append(numbers)
    text = "Each node has the colour of the class that it was grouped into."
    if are_nodes(model):
        text = (
            f"Nearby nodes hold similar {terms.cell}s, and have similar colours. Red rises to the "
            "right, green upwards, and blue with the distance to the neighbouring nodes."
        )
    return Passage("Colour key", f"{text} Nodes are numbered from the bottom left.", [chart])


def lattice_section(model: Model, labelled: LabelledSample, terms: Terms) -> Section:
    """Return the section with the U-matrix, hits, component planes and training curve."""
    lattice, facts = _lattice(model), model.diagnostics
    step = min(40, (HALF - 90) / (lattice.columns + 0.5), 420 / (_ROW_SPACING * lattice.rows + 0.3))
    maps = []
    for name, title in (("u_matrix", "U-matrix"), ("hits", "Hits")):
        values = np.array(facts[name], float)
        hover = [
            number(value) if name == "u_matrix" else f"{value:,.0f}" for value in values.tolist()
        ]
        chart = _honeycomb(name, lattice, _shades(values), hover, step, HALF, title)
        chart.data.append(_colour_bar(values))
        maps.append(chart)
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
            _planes(model, labelled, lattice, terms),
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


def _colour_bar(values: Floats) -> Plotly:
    scale = [[at / (len(VIRIDIS) - 1), hex_colour(colour)] for at, colour in enumerate(VIRIDIS)]
    marker = {"color": series(np.quantile(values, [0, 1])), "colorscale": scale, "opacity": 0}
    marker["colorbar"] = {"thickness": 10, "outlinewidth": 0}
    return {"x": [0, 0], "y": [0, 0], "mode": "markers", "marker": marker, "hoverinfo": "skip"}


def _honeycomb(
    name: str,
    lattice: Lattice,
    colours: Integers,
    hover: list[str] | None,
    step: float,
    width: int,
    title: str = "",
) -> Chart:
    """Hexagons `step` pixels apart, as a picture under unseen points that answer the pointer."""
    (left, bottom), (across, up) = (pair.tolist() for pair in _extent(lattice))
    pixels = _pixel_nodes(lattice, min(2 * step * max(across, up), 1100))
    image = {"source": _paint_nodes(pixels, colours), "xref": "x", "yref": "y", "sizing": "stretch"}
    image |= {"x": left, "y": bottom + up, "sizex": across, "sizey": up, "layer": "below"}
    hidden = {"visible": False, "constrain": "domain"}
    layout = {
        "images": [image],
        "xaxis": {"range": [left, left + across], **hidden},
        "yaxis": {"range": [bottom, bottom + up], "scaleanchor": "x", **hidden},
        "margin": dict.fromkeys("lrtb", 10),
    }
    traces = []
    if len(colours) <= _MOST_MARKERS:
        x, y = lattice.positions.T
        texts = [f"Node {n + 1}" + (f": {hover[n]}" if hover else "") for n in range(len(colours))]
        points = {"x": series(x, 4), "y": series(y, 4), "text": texts, "hoverinfo": "text"}
        traces.append(points | {"mode": "markers", "marker": {"opacity": 0, "color": ACCENT}})
    return Chart(name, traces, layout, width, max(round(step * up) + 20, 90), title)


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


def _planes(model: Model, labelled: LabelledSample, lattice: Lattice, terms: Terms) -> Passage:
    table = node_values(model)
    if model.domains:  # the values of a node with no cells are a regression's, which can overshoot
        taken = table[:, np.array(model.diagnostics["hits"]) > 0]
        table = table.clip(taken.min(axis=1)[:, None], taken.max(axis=1)[:, None])
    pixels = _pixel_nodes(lattice, _PLANE_PIXELS if len(table) <= 16 else _PLANE_PIXELS / 2)
    one_way = {
        row: _ONE_WAY[step.kind]
        for step in model.transforms.steps
        if step.kind in _ONE_WAY
        for row in step.rows
    }
    changed = {row for step in model.transforms.steps for row in step.rows} - set(one_way)
    planes: list[Plane] = []
    for row, values in enumerate(table[:_MOST_PLANES]):
        if sum(len(plane.picture) for plane in planes) > _MOST_PLANE_BYTES:
            break
        ends = np.array([values.min(), values.max()])
        if row in changed and (present := np.isfinite(labelled.values[row])).any():
            pairs = (
                np.sort(stage[row, present]) for stage in (labelled.transformed, labelled.values)
            )
            ends = np.interp(ends, *pairs)
        low, high = (number(end, min(ends[1] - ends[0], abs(end))) for end in ends.tolist())
        title = labelled.names[row] + (f" ({one_way[row]})" if one_way.get(row) else "")
        ramp = ", ".join(map(hex_colour, VIRIDIS))
        planes.append(Plane(title, _paint_nodes(pixels, _shades(values)), ramp, low, high))
    layers = f"{terms.layer.capitalize()}s"
    shown = f"The mean of each node's {terms.cell}s" if model.domains else "Each node's value"
    text = f"{shown} in each {terms.layer}. {layers} that look alike vary together."
    if len(planes) < len(table):
        text += f" The first {len(planes)} of {len(table)} are shown."
    return Passage(f"{layers} on the lattice", text, planes)
