"""Choosing the one grid on which layers are read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..feedback import Feedback
from ..formats.driver import Layer
from ..grid import NO_TRANSFORM, Grid
from ..limits import MAX_CELL_SIZE, MAX_CELLS
from ..settings import Settings, setting
from ..wording import quoted
from .coordinates import Boxes, Coordinates, bounding_box, cell_count, whole_cells
from .layer import OpenLayer
from .shapes import polygons_on_grid

# Reprojection changes a cell's size a little; such a grid is not finer in any way that matters.
# See test_a_stack_with_one_layer_reprojected_gives_nearly_the_same_classes.
_AS_FINE = 1.25


@dataclass(frozen=True, kw_only=True)
class AlignmentSettings(Settings):
    """How layers with different cells and extents are put on one grid."""

    cell_size: float = setting(
        0.0,
        "Cell size (0 keeps the finest)",
        "In the units of the result's CRS. Finer layers are averaged, coarser ones interpolated.",
        low=0,
        high=MAX_CELL_SIZE,
    )
    smooth: bool = setting(
        False,
        "Smooth all layers to the coarsest",
        "So that fine layers do not draw detail which the coarse ones cannot confirm.",
    )
    partial: bool = setting(
        False,
        "Classify cells that lack some layers",
        "They are classified from the layers present, and the map covers every layer's extent.",
    )


# name: (label, help), for the parts of a `Region`
REGION = {
    "reference": ("Reference grid", "A raster whose CRS and cells the result takes."),
    "extent": ("Extent", "Only this rectangle is fitted and mapped."),
    "mask": ("Mask polygons", "Only cells whose centres lie in these are fitted and mapped."),
    "exclude": ("Polygons to leave out", "Such as lakes and towns. Their cells get no class."),
    "mask_raster": (
        "Mask raster",
        "Only cells where this is neither 0 nor missing are fitted and mapped. On any grid.",
    ),
    "exclude_raster": (
        "Raster of cells to leave out",
        "Cells where this is neither 0 nor missing get no class. On any grid.",
    ),
}


@dataclass(frozen=True)
class Region:
    """The area to map.

    `extent` is (west, south, east, north). Each polygon is a list of (n, 2) rings, the outer one
    first. An empty CRS means that of the result. Cells are left out where `exclude` or
    `exclude_raster` covers them, and where `polygons` or `mask_raster`, if given, does not.
    """

    reference: Layer | None = None
    extent: tuple[float, float, float, float] | None = None
    extent_crs: str = ""
    polygons: Sequence[Sequence[Floats]] = field(default_factory=list)
    polygons_crs: str = ""
    # The files that the polygons were read from, which no output may replace
    files: tuple[str, ...] = ()
    exclude: Sequence[Sequence[Floats]] = field(default_factory=list)
    exclude_crs: str = ""
    mask_raster: Layer | None = None
    exclude_raster: Layer | None = None
    # An earlier result whose cells are taken if there is no `reference`. A re-run may replace it.
    earlier: Layer | None = None

    @property
    def grid_layer(self) -> Layer | None:
        """The raster whose CRS and cells the result takes, if any."""
        return self.reference or self.earlier

    @property
    def rasters(self) -> dict[str, Layer]:
        """Those of its fields that hold a raster, by name."""
        return {name: layer for name, layer in vars(self).items() if isinstance(layer, Layer)}


def native_grids(layers: Sequence[OpenLayer], coordinates: Coordinates) -> dict[OpenLayer, Grid]:
    """Return each layer's grid.

    Grids with the same CRS and cells compare equal, however their files wrote them. A layer with no
    CRS takes that of a grid which it coincides with.
    """
    located = [layer for layer in layers if layer.grid.crs]
    grids: dict[OpenLayer, Grid] = {}
    for layer in located + [layer for layer in layers if not layer.grid.crs]:
        grid, known = layer.grid, list(dict.fromkeys(grids.values()))
        if not np.isfinite(grid.matrix).all() or not np.linalg.det(grid.matrix):
            raise InputError(f'"{layer.name}" has cells of no size. Check its georeferencing.')
        if grid.crs:
            same = (
                g.crs
                for g in known
                if g.crs == grid.crs or coordinates.driver.same_crs(g.crs, grid.crs)
            )
            grid = replace(grid, crs=next(same, grid.crs))
        elif located or (known and NO_TRANSFORM in (grid.transform, known[0].transform)):
            twin = next((g for g in known if g.north_up().coincides(grid.north_up())), None)
            if twin is None:
                lacks = "CRS" if located else "CRS or no coordinates"
                raise InputError(
                    f'"{layer.name}" has no {lacks}, and its grid ({grid}) is not that of '
                    f'"{next(iter(grids)).name}" ({known[0]}). '
                    "Set its CRS in the layer's properties."
                )
            grid = replace(grid, crs=twin.crs)
        grids[layer] = next((g for g in known if g.crs == grid.crs and g.coincides(grid)), grid)
    return {layer: grids[layer] for layer in layers}


def finest_grid(grids: Sequence[Grid], coordinates: Coordinates) -> Grid:
    """Return the finest grid, turned north up.

    Among grids that are about as fine, it is the one that spares the most layers from resampling.
    """
    votes = Counter(grid.north_up() for grid in grids)
    sizes = {grid: coordinates.resolution(grid) for grid in votes}
    best = min(
        (grid for grid in votes if sizes[grid] <= _AS_FINE * min(sizes.values())),
        key=lambda grid: (
            -votes[grid],
            grid.rotated,
            coordinates.unit_name(grid) == "degrees",
            sizes[grid],
            grid.transform,
        ),
    )
    if not best.rotated:
        return best
    east, north = best.locate(best.lattice(2))
    side = min(best.cell_size)
    height, width = (int(np.ceil(np.ptp(axis) / side)) for axis in (north, east))
    return Grid(height, width, (east.min(), side, 0, north.max(), 0, -side), best.crs)


def target_grid(
    base: Grid,
    names: Mapping[Grid, Sequence[str]],
    alignment: AlignmentSettings,
    region: Region,
    coordinates: Coordinates,
    feedback: Feedback,
) -> Grid:
    """Return the result's grid: `base` at the cell size asked for, cut to the layers and region.

    `names` holds the names of the bands on each native grid, for messages.
    """
    if alignment.cell_size:
        base = base.resized(alignment.cell_size)
    on_base = Boxes(base, coordinates)
    boxes = {grid: _footprint(grid, base, alignment.partial, coordinates) for grid in names}
    anchor = max(names, key=lambda grid: (grid.crs == base.crs, len(names[grid])))
    everything = on_base.union(boxes.values())
    shared = boxes[anchor]
    for grid, box in boxes.items():
        shared = on_base.overlap(shared, box)
        if not cell_count(shared):
            apart = [other for other in boxes if not cell_count(on_base.overlap(boxes[other], box))]
            others = [name for other in apart or boxes if other != grid for name in names[other]]
            raise InputError(
                f"{quoted(names[grid])} does not overlap {quoted(others)}. Some cells must have "
                f"every layer: check its CRS and its coordinates (now {grid})."
                if others
                else f"No cell of {base} lies within the layers. Check the cell size and reference."
            )
    box = everything if alignment.partial else shared
    total = cell_count(everything)
    for grid, footprint in boxes.items():
        if not alignment.partial and (covered := cell_count(footprint)) < 0.98 * total:
            feedback.note(
                f"{quoted(names[grid])} covers {covered / total:.0%} of the "
                f"layers' extent, which costs up to {total - covered:,} cells."
            )
    for what, limit in _region_boxes(region, base, coordinates).items():
        # Only the result's edges keep out what lies beyond the extent, so it is applied last.
        box = on_base.within(box, limit) if what == "extent" else on_base.overlap(box, limit)
        if not cell_count(box):
            raise InputError(f"The {what} holds no cell of the layers. Check its CRS.")
    if cell_count(box) > MAX_CELLS:
        raise InputError(
            f"The map would have {cell_count(box):,} cells, over the limit of {MAX_CELLS:,}. "
            "Choose a larger cell size or a smaller extent."
        )
    return base.cropped(*whole_cells(box).ravel().astype(int).tolist())


def _footprint(grid: Grid, base: Grid, whole: bool, coordinates: Coordinates) -> Floats:
    """Unless the `whole` of it is needed, a continental grid is not forced into a local CRS."""
    on_base = Boxes(base, coordinates)
    if not whole and grid.crs != base.crs:
        margin = coordinates.between(base.lattice(9, margin=1), base, grid)
        if grid.holds(margin).all():
            return on_base.union([bounding_box(base.lattice(2, margin=1))])
    return on_base.footprint(grid)


def _region_boxes(region: Region, base: Grid, coordinates: Coordinates) -> dict[str, Floats]:
    """Return the box on `base` of each limit in the region, by the name that messages give it."""
    limits, on_base = {}, Boxes(base, coordinates)
    if region.grid_layer:
        limits["reference layer"] = bounding_box(base.lattice(2))
    if region.polygons:
        polygons, sources = polygons_on_grid(
            region.polygons, region.polygons_crs, base, coordinates
        )
        firsts = np.unique(sources, return_index=True)[1]
        limits["mask"] = bounding_box(np.vstack([polygons[index][0] for index in firsts]).T)
    if region.extent:
        west, south, east, north = region.extent
        crs = region.extent_crs or base.crs
        if east < west:
            east += coordinates.turn(crs)
        rectangle = Grid(1, 1, (west, east - west, 0, south, 0, north - south), crs)
        limits["extent"] = on_base.footprint(rectangle)
    return limits
