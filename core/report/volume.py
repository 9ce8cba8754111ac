"""A 3D result: the view that rotates, and the classes' shares against depth."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..arrays import Floats, Integers
from ..lengths import KM_PER_DEGREE, length_unit_name, round_below, squeeze_at
from ..mesh import Mesh, cell_at
from ..model.classes import hex_colour
from ..model.model import Model
from ..wording import percent, tick_label
from .classes import are_nodes, class_name, class_words
from .content import Chart, Passage, Plotly, axis, literal, packed, series
from .data import VolumeView

# A browser with no graphics card still turns this many. They also bound the size of the page.
_MOST_FACES, _MOST_CELLS = 200_000, 2_000_000
# Entries in the view's key
_MOST_SWITCHES = 128
# A class with more of the volume than this would hide the others.
_BACKGROUND = 2 / 3
_FLATTEST = 0.5  # a model is stretched to at most this height, as a share of its width
_EYE = {"x": 1.2, "y": -1.8, "z": 1.0}
_SURFACES = {
    "elevation": "the DEM, or without one the top rock cell",
    "depth": "the DEM, or without one the model's datum",
    "draped": "the ground",
}


def length_unit(mesh: Mesh) -> str:
    """Return the name of the levels' unit, which other axes share unless they are in degrees."""
    return length_unit_name(mesh.unit or 1.0)


def solid_view(solid: VolumeView, model: Model) -> Passage:
    """Return the 3D view of the classes, which the reader can rotate."""
    text = "Classes group cells with similar properties; they are not logged rock units."
    if not solid.classes.any():
        return Passage("", text)
    whole = _crop(solid.mesh, solid.classes)
    mesh, classes = _thin(*whole)
    scene, origin, stretch = _scene(mesh, solid.degrees)
    word = class_words(model)[0]
    hint = (
        f"Drag to rotate, and point for the depth. Click a {word} in the key to switch it off, or "
        "double-click to see it alone."
    )
    if stretch > 1:
        text += f" The vertical is exaggerated {stretch:,g} times."
    else:
        text += " There is no vertical exaggeration."
    if mesh.shape != whole[0].shape:
        text += f" The view is thinned from {whole[0]} to {mesh}, so small bodies may be missing."
    # page.solid.js makes the faces, which as text would be many times the size of the cells.
    frame = mesh.matrix
    frame[:, 2] -= origin
    cells = {
        "edges": [series(edges, 12) for edges in mesh.edges],
        "frame": frame.tolist(),
        "role": "solid",
        "classes": packed(classes.astype(model.class_type)),
        "ground": packed(_ground_over(mesh, solid)),
        "unit": literal(length_unit(mesh)),
        "elevations": mesh.vertical == "elevation",
        "corner": _near_corner(mesh),
        "colours": ["", *(hex_colour(map_class.colour) for map_class in model.classes)],
    }
    key = {"x": 1, "y": 1, "itemsizing": "constant", "font": {"size": 11}}
    if len(model.classes) <= 12 and not are_nodes(model):  # long names would squeeze the view
        key |= {"orientation": "h", "x": 0, "y": 0, "yanchor": "top"}
    layout: Plotly = {"scene": scene, "margin": {"l": 0, "r": 0, "t": 28, "b": 0}}
    layout |= {"showlegend": True, "legend": key}
    traces, sizes = _body_traces(model, classes), solid.volumes.sum(axis=0)
    for trace in traces:
        first, *others = trace["meta"]
        if len(traces) > 1 and not others and sizes[first - 1] > _BACKGROUND * sizes.sum():
            trace["visible"] = "legendonly"
            text += (
                f" {word.capitalize()} {first} fills most of the model, so the view opens without "
                "it."
            )
    chart = Chart("solid", traces, layout, height=600, extras=cells)
    return Passage("", text, [chart], hint=hint)


def _ground_over(mesh: Mesh, solid: VolumeView) -> Floats:
    """The ground over the middle of each column of a mesh that was cut from the solid's."""
    whole = solid.mesh
    rows, columns = (
        cell_at(edges, centres)
        for edges, centres in zip(whole.edges[1:], mesh.centres[1:], strict=True)
    )
    ground = np.broadcast_to(solid.ground, whole.shape[1:])[np.ix_(rows, columns)]
    step = round_below(np.abs(np.diff(whole.levels)).min() / 10)  # so that it compresses
    return (np.round(ground / step) * step).astype(np.float32)


def depth_shares(solid: VolumeView, model: Model) -> Passage:
    """Return the chart of each class's share of the volume against depth.

    Each class has a column and a scale of its own, or the background would hide the others.
    """
    totals = solid.volumes.sum(axis=1)
    if not totals.any():
        return Passage("", "")
    first, last = np.flatnonzero(totals)[[0, -1]]
    # Each bin is drawn as a step. Many classes get fewer bins, to bound the size of the page.
    step = math.ceil((last + 1 - first) * len(model.classes) / 15_000)
    starts = np.arange(first, last + 1, step)
    volumes = np.add.reduceat(solid.volumes[: last + 1], starts)
    shares = 100 * volumes / np.maximum(volumes.sum(axis=1, keepdims=True), 1e-300)
    edges = solid.depths[[*starts, last + 1]]
    place = {"y": series((edges[:-1] + edges[1:]) / 2, 6), "width": series(np.diff(edges), 6)}
    present = np.flatnonzero(shares.any(axis=0)).tolist()
    bars, labels = [], []
    for column, index in enumerate(present):
        share = shares[:, index]
        widths = 0.9 * share / share.max()
        colour = hex_colour(model.classes[index].colour)
        bars.append(
            {"type": "bar", "orientation": "h", **place, "name": _class_label(model, index + 1)}
            | {"x": series(widths, 2), "base": series(column - widths / 2, 5)}
            | {"marker": {"color": colour, "line": {"width": 0}}, "customdata": series(share, 3)}
            | {"hovertemplate": "%{customdata}%", "hoverlabel": {"namelength": -1}}
        )
        widest = f"<br>{literal(percent(share.max() / 100))}" if len(present) <= 16 else ""
        labels.append(f"<b>{index + 1}</b>{widest}")
    every = math.ceil(len(present) / 30)
    names = {"tickvals": list(range(len(present)))[::every], "ticktext": labels[::every]}
    word = class_words(model)[0]
    down = f"Depth ({literal(length_unit(solid.mesh))})"
    ticks = {"tick0": 0, "dtick": round_below(float(np.ptp(edges)) / 4), "tickformat": ",~f"}
    layout = {
        "barmode": "overlay",
        "xaxis": axis(word.capitalize(), range=[-0.5, len(present) - 0.5], tickangle=0, **names),
        "yaxis": axis(down, range=series(edges[[-1, 0]]), **ticks),
    }
    text = (
        f"Each {word} is widest at the depth where it has its greatest share of the rock"
        + (", which is given under it. " if len(present) <= 16 else ". ")
        + f"Depth is below {_SURFACES[solid.mesh.vertical]}. Classes that only replace one another "
        "downwards, like the layers of a cake, may show a trend with depth, not different rocks."
    )
    return Passage("Share against depth", text, [Chart("depths", bars, layout, height=380)])


def _crop(mesh: Mesh, classes: Integers) -> tuple[Mesh, Integers]:
    """The smallest box that holds every classified cell."""
    used = (np.flatnonzero(classes.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1)))
    cuts = [np.arange(indices[0], indices[-1] + 2) for indices in used]
    return _mesh_at_edges(mesh, cuts), classes[tuple(slice(cut[0], cut[-1]) for cut in cuts)]


def _thin(mesh: Mesh, classes: Integers) -> tuple[Mesh, Integers]:
    """Cells are merged, along the longest axes first, and take the class of the middle one."""
    side = max(mesh.shape)
    while True:
        cuts = [np.linspace(0, n, min(n, side) + 1).round().astype(int) for n in mesh.shape]
        if math.prod(len(cut) - 1 for cut in cuts) <= _MOST_CELLS:
            kept = classes[np.ix_(*((cut[:-1] + cut[1:]) // 2 for cut in cuts))]
            if _count_faces(kept) <= _MOST_FACES:
                return _mesh_at_edges(mesh, cuts), kept.astype(np.int32)
        side = int(0.9 * side)


def _mesh_at_edges(mesh: Mesh, cuts: list[Integers]) -> Mesh:
    levels, rows, columns = (edges[cut] for edges, cut in zip(mesh.edges, cuts, strict=True))
    return replace(mesh, levels=levels, rows=rows, columns=columns)


def _near_corner(mesh: Mesh) -> list[list[int]]:
    """The ranges of rows and of columns in the quarter that faces the camera."""
    towards = np.array([_EYE["x"], _EYE["y"]]) @ mesh.matrix[:, :2]
    ranges = []
    for edges, way in zip((mesh.rows, mesh.columns), (-towards[1], towards[0]), strict=True):
        count = len(edges) - 1
        middle = int(np.abs(edges - edges[[0, -1]].mean()).argmin())
        ranges.append([0, 0] if count == 1 else [middle, count] if way > 0 else [0, middle])
    return ranges


def _count_faces(classes: Integers) -> int:
    """Of all the classes' surfaces. A contact counts twice, once for each side."""
    padded = np.pad(classes, 1)
    return sum(
        int(np.count_nonzero((padded != np.roll(padded, shift, along)) & (padded > 0)))
        for along in range(3)
        for shift in (-1, 1)
    )


def _body_traces(model: Model, classes: Integers) -> list[Plotly]:
    """A trace per switch, with its classes in `meta`. A large SOM's nodes share switches."""
    present = np.unique(classes[classes > 0]).tolist()
    size = math.ceil(len(present) / _MOST_SWITCHES) or 1
    light = {"ambient": 0.72, "diffuse": 0.4, "specular": 0, "fresnel": 0}
    style = {"type": "mesh3d", "flatshading": True, "showlegend": True, "hoverinfo": "name+text"}
    style |= {"lighting": light | {"facenormalsepsilon": 0, "vertexnormalsepsilon": 0}}
    style |= {"hoverlabel": {"namelength": -1}}
    return [
        style
        | {"meta": group, "color": hex_colour(model.classes[group[0] - 1].colour)}
        | {
            "name": _class_label(model, group[0])
            if len(group) == 1
            else f"{group[0]} to {group[-1]}"
        }
        for group in (present[start : start + size] for start in range(0, len(present), size))
    ]


def _class_label(model: Model, number: int) -> str:
    if are_nodes(model):
        return f"Node {number}"
    return literal(class_name(model, number), 48)


def _scene(mesh: Mesh, degrees: bool) -> tuple[Plotly, Floats, float]:
    """The axes, the easting and northing that are drawn at 0, and the vertical exaggeration.

    WebGL has seven digits, which a northing alone uses up. So only the labels hold it in full.
    """
    corners = np.array(np.meshgrid(mesh.columns[[0, -1]], mesh.rows[[0, -1]])).reshape(2, -1)
    east, north = mesh.to_map(corners)
    ranges = np.array([(values.min(), values.max()) for values in (east, north, mesh.levels)])
    sides, unit = np.ptp(ranges, axis=1), literal(length_unit(mesh))
    titles = [f"Easting ({unit})", f"Northing ({unit})"]
    if degrees:
        titles = ["Longitude (degrees)", "Latitude (degrees)"]
        squeeze = squeeze_at(north.mean())
        sides[:2] *= np.array([squeeze, 1]) * KM_PER_DEGREE * 1000 / (mesh.unit or 1)
    up = {"elevation": "Elevation", "depth": "Depth below datum", "draped": "Depth below ground"}
    titles.append(f"{up[mesh.vertical]} ({unit})")
    stretch = max(round_below(_FLATTEST * sides[:2].max() / sides[2]), 1)
    sides[2] *= stretch
    sides *= 1.95 / np.linalg.norm(sides)
    scene: Plotly = {
        "aspectmode": "manual",
        "aspectratio": dict(zip("xyz", series(sides, 4), strict=True)),
        "camera": {"eye": _EYE, "center": {"x": 0, "y": 0, "z": -0.15}},
    }
    origin = np.array([*ranges[:2, 0], 0])
    for name, title, ends, zero, side in zip("xyz", titles, ranges, origin, sides, strict=True):
        step = round_below(np.ptp(ends) / max(3 * side, 3))
        ticks = step * np.arange(math.ceil(ends[0] / step), math.floor(ends[1] / step) + 1)
        if name == "x":  # its first label would lie on the lowest of the vertical axis
            ticks = ticks[ticks > ends[0] + 0.04 * np.ptp(ends)]
        sign = -1 if name == "z" and mesh.vertical != "elevation" else 1
        scene[f"{name}axis"] = {
            "title": {"text": title, "font": {"size": 12}},
            # Fixed, so that the box stays still as classes are switched, and a hair wide, as
            # plotly clips the faces that lie on it.
            "range": series(ends - zero + np.array([-0.002, 0.002]) * np.ptp(ends), 12),
            "tickvals": series(ticks - zero, 12),
            "ticktext": [tick_label(sign * tick) for tick in ticks],
            "tickfont": {"size": 10},
            "gridcolor": "#c5ccd3",
            "zeroline": False,
            "showspikes": False,
        }
    return scene, origin[:2], stretch
