"""Drawing a result on matplotlib's axes, in the colours and with the fade that QGIS shows."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats
from ..core.errors import import_extra
from ..core.grid import crs_name
from ..core.lengths import length_unit_name, squeeze_at
from ..core.methods.som import Lattice
from ..core.model.classes import Legend
from ..core.model.model import Model
from ..core.wording import percent
from .placement import Placement

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A longer legend would not fit beside the map.
MOST_IN_LEGEND = 24
# A map is thinned to this many cells a side, which is more than a page can show.
MOST_DRAWN = 3000
FIGURE = {"figsize": (9, 5.5), "layout": "constrained"}


def cell_colours(legend: Legend, classes: NDArray[Any], opacity: Any) -> NDArray[np.uint8]:
    """Return (*shape, 4) of red, green, blue and opacity, from 0 to 255."""
    palette = np.array([(255, 255, 255, 0), *((*c.colour, 255) for c in legend.classes)], np.uint8)
    colours = palette[classes]
    colours[..., 3] = np.minimum(colours[..., 3], opacity)
    return colours


def draw_map(ax: Axes, colours: NDArray[np.uint8], placement: Placement) -> None:
    """Draw (rows, columns, 4) of colours, which may be thinned, over a map's extent."""
    mesh = placement.mesh
    transforms = import_extra("matplotlib.transforms")
    frame = transforms.Affine2D(np.vstack([mesh.matrix, [0, 0, 1]]))
    left, right, bottom, top = *mesh.columns[[0, -1]], *mesh.rows[[-1, 0]]
    ax.imshow(
        colours,
        extent=(left, right, bottom, top),
        origin="upper",
        interpolation="nearest",
        transform=frame + ax.transData,
    )
    if placement.located:
        corners = np.array([[left, left, right, right], [bottom, top, bottom, top]])
        _frame_map(ax, mesh.to_map(corners), placement)
    else:
        ax.set(xlabel="Column", ylabel="Row")


def draw_level(ax: Axes, colours: NDArray[np.uint8], placement: Placement, level: int) -> None:
    """Draw one level of a 3D grid, whose cells may differ in size, and say where it is."""
    mesh, axis = placement.mesh, placement.axes[0]
    local = np.array(np.meshgrid(mesh.columns, mesh.rows))
    corners = mesh.to_map(local.reshape(2, -1)).reshape(local.shape)
    ax.pcolormesh(corners[0], corners[1], colours / 255, rasterized=True)
    # Padding, which is left unclassified, can be far wider than the rest.
    rows, columns = np.nonzero(colours[..., 3])
    if len(rows):
        corners = corners[:, rows.min() : rows.max() + 2, columns.min() : columns.max() + 2]
    _frame_map(ax, corners.reshape(2, -1), placement)
    name = "Elevation" if mesh.vertical == "elevation" else "Depth"
    ax.set_title(_literal(f"{name} {axis.values[level]:,.6g} {axis.attributes.get('units', '')}"))


def draw_samples(ax: Axes, colours: NDArray[np.uint8], fields: Mapping[str, Floats]) -> None:
    """Plot the rows of a table by two fields, or by one against their order."""
    (across, x), (up, y) = [("Row", np.arange(len(colours))), *fields.items()][-2:]
    ax.scatter(x, y, c=colours / 255, s=16, linewidths=0)
    ax.set(xlabel=_literal(across), ylabel=_literal(up))


def draw_geometries(ax: Axes, colours: NDArray[np.uint8], geometries: Any) -> None:
    """Draw the `GeoSeries` of a table."""
    geometries.reset_index(drop=True).plot(ax=ax, color=colours / 255, markersize=16)
    ax.ticklabel_format(useOffset=False, style="plain")


def draw_legend(ax: Axes, legend: Legend, title: str) -> None:
    """List the classes beside the axes."""
    patch = import_extra("matplotlib.patches").Patch
    handles = [patch(color=np.divide(item.colour, 255)) for item in legend.classes]
    labels = [
        _literal(textwrap.fill(f"{number} · {item.character} · {percent(share)}", 48))
        for number, (item, share) in enumerate(zip(legend.classes, legend.shares, strict=True), 1)
    ]
    ax.legend(
        handles,
        labels,
        title=title,
        loc="upper left",
        bbox_to_anchor=(1.02, 1),
        alignment="left",
        frameon=False,
        fontsize="small",
        title_fontsize="small",
    )


def draw_lattice(ax: Axes, legend: Legend, model: Model) -> None:
    """If the classes are a SOM's nodes, draw them beside the axes and name those at the corners."""
    columns, rows = (model.diagnostics.get(side, 0) for side in ("columns", "rows"))
    if columns * rows != len(legend.classes):
        return
    positions = Lattice(columns, rows).positions
    # In inches from the middle of the axes' right side, since a narrow map has narrow axes
    beside = import_extra("matplotlib.transforms").ScaledTranslation(1, 0.5, ax.transAxes)
    key = ax.inset_axes((0.3, -1, 2.6, 2), transform=ax.figure.dpi_scale_trans + beside)
    angles = np.radians(np.arange(30, 390, 60))
    hexagon = np.column_stack([np.cos(angles), np.sin(angles)]) / np.sqrt(3)
    key.add_collection(
        import_extra("matplotlib.collections").PolyCollection(
            positions[:, None] + hexagon,
            facecolors=np.divide([item.colour for item in legend.classes], 255),
        )
    )
    corners = [(0, 0, 0), (1, 0, columns - 1), (0, 1, columns * (rows - 1)), (1, 1, -1)]
    for right, top, node in corners:
        text = f"{node % len(positions) + 1} · {legend.classes[node].character}"
        key.text(
            right,
            top,
            _literal(textwrap.fill(text, 20)),
            transform=key.transAxes,
            horizontalalignment="right" if right else "left",
            verticalalignment="bottom" if top else "top",
            fontsize="small",
        )
    key.autoscale_view()
    key.set_axis_off()


def _frame_map(ax: Axes, points: Floats, placement: Placement) -> None:
    """Fit the axes to (2, n) eastings and northings, at one scale, and name them."""
    mesh, (east, north) = placement.mesh, points
    ax.set(xlim=(east.min(), east.max()), ylim=(north.min(), north.max()))
    if placement.angular:
        across, up = "Longitude (°)", "Latitude (°)"
        ax.set_aspect(1 / squeeze_at(north.mean()))
    else:
        unit = f" ({length_unit_name(mesh.unit)})" if mesh.unit else ""
        across, up = f"Easting{unit}", f"Northing{unit}"
        ax.set_aspect("equal")
    ax.set(xlabel=_literal(f"{across}\n{crs_name(mesh.crs)}".strip()), ylabel=up)
    ax.ticklabel_format(useOffset=False, style="plain")
    # Eastings are long numbers, and a narrow map has room for few.
    shape = np.ptp(east) / np.ptp(north)
    ax.locator_params("x", nbins=4 if shape > 0.7 else 2, min_n_ticks=1)
    ax.locator_params("y", nbins=4)


def _literal(text: str) -> str:
    """matplotlib takes what lies between dollar signs for a formula."""
    return text.replace("$", r"\$")
