"""The named bands of the input rasters, and which of them hold measurements and not class codes."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from ..errors import InputError
from ..feedback import Feedback
from ..formats.driver import Driver, Layer
from ..grid import TILE, Window
from ..limits import MAX_LAYERS
from ..names import chosen_names, unique_names
from ..wording import quoted
from .layer import OpenLayer

# A band is tested for class codes on at most this many tiles, drawn at random.
_PROBED_TILES = 40
# A band with more distinct values than this holds measurements.
_MOST_CODES = 64
# With no more values than this, lying in patches is enough to count as codes.
_FEW_CODES = 8
# The least share of neighbouring cells that are equal in a band of codes.
# See test_a_categorical_layer_is_left_out_unless_asked_for.
_PATCHY = 0.75
# Measurements change between neighbours by less than this share of what they do at random.
# See test_a_measurement_in_whole_numbers_is_not_taken_for_codes.
_GRADED = 0.5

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
            InputBand(name, *band, not chosen and name in ambiguous)
            for name, band in zip(chosen or defaults, bands, strict=True)
        ]


def drop_coded_bands(
    bands: Sequence[InputBand], wanted: Collection[str], feedback: Feedback
) -> list[InputBand]:
    """Return the bands without those of class codes, unless they are `wanted` or all there is."""
    for layer in dict.fromkeys(band.layer for band in bands):
        if [(b.colour, b.dtype) for b in layer.bands.values()] == [
            (colour, "uint8") for colour in ("red", "green", "blue")
        ]:
            feedback.note(
                f'"{layer.name}" is an RGB picture. Its colours are not measurements: if it shows '
                "a grid, cluster the grid itself."
            )
    coded = [band.name for band in bands if band.name not in wanted and _holds_codes(band)]
    kept = drop_coded_names([band.name for band in bands], coded, feedback)
    return [band for band in bands if band.name in kept]


def drop_coded_names(names: Sequence[str], coded: Sequence[str], feedback: Feedback) -> list[str]:
    """Return `names` without the `coded` ones, or all if none would be left. Log the choice."""
    if len(coded) == len(names):
        feedback.note(f"{quoted(coded)}: these look like class codes rather than measurements.")
        return list(names)
    for name in coded:
        feedback.note(
            f'"{name}" is left out, as it holds class codes rather than measurements. '
            f'To cluster it all the same, add the transform "{name}: use".'
        )
    return [name for name in names if name not in coded]


def _holds_codes(band: InputBand) -> bool:
    """Return whether a band has a colour table, or a few whole numbers that lie in patches.

    Numbers that rise step by step from patch to patch are rounded measurements.
    """
    layer = band.layer
    if layer.bands[band.number].colour == "palette":
        return True
    # The grid's size has not been checked yet, so its tiles are counted but never listed.
    down, across = (-(-side // TILE) for side in layer.grid.window.shape)
    probed = np.random.default_rng(0).choice(
        down * across, min(down * across, _PROBED_TILES), False
    )
    codes = np.empty(0)
    pairs = []
    for index in probed.tolist():
        tile = Window(index // across * TILE, index % across * TILE, TILE, TILE)
        tile = tile.clipped(layer.grid.height, layer.grid.width)
        values = np.empty((1, *tile.shape), layer.dtype)
        layer.read([band.number], tile, values)
        present = values[np.isfinite(values)]
        if (present != np.rint(present)).any():
            return False
        codes = np.union1d(codes, present)
        if len(codes) > _MOST_CODES:
            return False
        for lines in (values[0], values[0].T):
            pairs.append(np.array([lines[::4, :-1].ravel(), lines[::4, 1:].ravel()]))
    beside = np.hstack(pairs)
    here, there = codes.searchsorted(beside[:, np.isfinite(beside).all(axis=0)])
    if len(codes) < 2 or not here.size or (here == there).mean() < _PATCHY:
        return False
    if len(codes) <= _FEW_CODES or (here == there).all():
        return True
    steps, jumps = np.abs(here - there), np.abs(here - np.random.default_rng(0).permutation(here))
    return bool(steps[steps > 0].mean() > _GRADED * jumps[jumps > 0].mean())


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
