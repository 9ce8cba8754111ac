"""The named bands of the input rasters, and which of them are worth clustering."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..features.usable import holds_codes, lack_of_variation
from ..feedback import Feedback
from ..formats.driver import Driver, Layer
from ..formats.measurements import CODES
from ..formats.units import layer_unit
from ..grid import TILE, Window
from ..limits import MAX_LAYERS
from ..names import chosen_names, unique_names
from .layer import OpenLayer

# A band is tested for class codes on at most this many tiles, drawn at random.
_PROBED_TILES = 40
# A larger grid is never read whole before the run's limits have been checked.
MOST_SCANNED_CELLS = 2**30
# The description of every band that we write only to be drawn, such as a backdrop. These lie among
# a project's grids, so "Select All" offers them as inputs.
SHADING = "LithoCluster shading"

# Processing gives each temporary output a folder with a name like this.
_TEMPORARY = re.compile("[0-9a-f]{32}")


@dataclass(frozen=True)
class InputBand:
    """One band of an open layer, under the name that the run uses.

    `number` counts from 1. An `ambiguous` name differs from another's only by a number that depends
    on the order of the layers.
    """

    name: str
    layer: OpenLayer
    number: int
    ambiguous: bool = False
    unit: str = ""

    def read(self, window: Window) -> Floats:
        """Return (height, width) of values on the layer's own grid."""
        values = np.empty((1, *window.shape), self.layer.dtype)
        self.layer.read([self.number], window, values)
        return values.reshape(window.shape)


@contextmanager
def open_bands(
    layers: Sequence[Layer], names: str, driver: Driver, feedback: Feedback
) -> Iterator[list[InputBand]]:
    """Open the layers and yield all their bands.

    `names` is a comma-separated list that replaces the default names, or is empty.
    """
    if not layers:
        raise InputError("No layers were given. Choose at least one raster.")
    with ExitStack() as cleanup:
        open_layers: list[OpenLayer] = []
        for layer in layers:
            open_layers.append(OpenLayer(layer, driver, feedback))
            cleanup.callback(open_layers[-1].close)
            if sum(len(open_layer.bands) for open_layer in open_layers) > MAX_LAYERS:
                raise InputError(f"The layers hold more than {MAX_LAYERS} bands, the limit.")
        bands = [(layer, band) for layer in open_layers for band in layer.bands]
        defaults, ambiguous = band_names(open_layers)
        chosen = chosen_names(defaults, names)
        yield [
            InputBand(
                name,
                layer,
                number,
                not chosen and name in ambiguous,
                layer_unit(name, layer.bands[number].unit, bool(chosen)),
            )
            for name, (layer, number) in zip(chosen or defaults, bands, strict=True)
        ]


def band_faults(
    bands: Sequence[InputBand], wanted: Collection[str], feedback: Feedback
) -> dict[str, str]:
    """Return why each band is not worth clustering: "" if it is, or if it is `wanted`."""
    for layer in dict.fromkeys(band.layer for band in bands):
        if [(b.colour, b.dtype) for b in layer.bands.values()] == [
            (colour, "uint8") for colour in ("red", "green", "blue")
        ]:
            feedback.note(
                f'"{layer.name}" is an RGB picture. Its colours are not measurements: if it shows '
                "a grid, cluster the grid itself."
            )
    return {band.name: "" if band.name in wanted else _fault(band) for band in bands}


def _fault(band: InputBand) -> str:
    """Return why a band is not worth clustering, or "". Most show in one tile that they are."""
    if band.layer.bands[band.number].description == SHADING:
        return "only shades a map"
    whole = band.layer.grid.window
    # The grid's size has not been checked yet, so its tiles are counted but never listed.
    down, across = (-(-side // TILE) for side in whole.shape)
    drawn = np.random.default_rng(0).choice(down * across, min(down * across, _PROBED_TILES), False)
    tiles = [
        Window(index // across * TILE, index % across * TILE, TILE, TILE).clipped(*whole.shape)
        for index in drawn.tolist()
    ]
    if not lack_of_variation(map(band.read, tiles)):
        has_palette = band.layer.bands[band.number].colour == "palette"
        return CODES if holds_codes(map(band.read, tiles), has_palette) else ""
    if whole.height * whole.width > MOST_SCANNED_CELLS:
        return ""
    return lack_of_variation(map(band.read, whole.split(TILE, 16 * TILE)))


def band_names(layers: Sequence[OpenLayer]) -> tuple[list[str], set[str]]:
    """Return a unique name for each band, and the set of names that only order tells apart.

    A single band takes its layer's name, and one of several its description. The bands of a lone
    file are not named after it, so that a model carries over to the next area's file.
    """
    options, origins = [], []
    for layer in layers:
        path = PurePath(layer.files[0] if layer.files else "")
        folder = "" if _TEMPORARY.fullmatch(path.parent.name) else path.parent.name
        for number, band in layer.bands.items():
            label = (band.description or f"band {number}") if len(layer.bands) > 1 else ""
            full = f"{layer.name} {label}"
            short = label if label and (band.description or len(layers) == 1) else full
            longer = [full, f"{layer.own_name} {label}", f"{folder} {full}"]
            options.append([short, *longer])
            origins.append(layer.identity)
    return unique_names(options, origins)
