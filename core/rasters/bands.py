"""The bands of the input rasters as named columns, and which of them are measurements."""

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

_PROBED_TILES = 40
_MOST_CODES = 64
_FEW_CODES = 8
_PATCHY = 0.75
# Measurements change between neighbours by less than this share of what they do at random.
_GRADED = 0.5

# Processing gives each temporary output a folder with a name like this.
_TEMPORARY = re.compile("[0-9a-f]{32}")


@dataclass(frozen=True)
class InputBand:
    """An `ambiguous` name differs from another's only by a number that depends on the order."""

    name: str
    layer: OpenLayer
    band: int
    ambiguous: bool = False


@contextmanager
def open_bands(
    layers: Sequence[Layer], names: str, driver: Driver, feedback: Feedback
) -> Iterator[list[InputBand]]:
    """Every band of the layers, under its own name or else the next of the comma-separated ones."""
    if not layers:
        raise InputError("No layers were given. Choose at least one raster.")
    with ExitStack() as cleanup:
        opened: list[OpenLayer] = []
        for layer in layers:
            opened.append(OpenLayer(layer, driver, feedback))
            cleanup.callback(opened[-1].close)
            if sum(len(each.bands) for each in opened) > MAX_LAYERS:
                raise InputError(f"The layers hold more than {MAX_LAYERS} bands, the limit.")
        bands = [(layer, band) for layer in opened for band in layer.bands]
        own, ambiguous = band_names(opened)
        chosen = chosen_names(own, names)
        yield [
            InputBand(name, *band, not chosen and name in ambiguous)
            for name, band in zip(chosen or own, bands, strict=True)
        ]


def drop_coded_bands(
    columns: Sequence[InputBand], wanted: Collection[str], feedback: Feedback
) -> list[InputBand]:
    """The columns less those that hold class codes, unless they are `wanted` or all there is."""
    for layer in dict.fromkeys(column.layer for column in columns):
        if [(b.colour, b.dtype) for b in layer.bands.values()] == [
            (colour, "uint8") for colour in ("red", "green", "blue")
        ]:
            feedback.note(
                f'"{layer.name}" is an RGB picture. Its colours are not measurements: if it shows '
                "a grid, cluster the grid itself."
            )
    coded = [c.name for c in columns if c.name not in wanted and _holds_codes(c)]
    kept = drop_coded_names([column.name for column in columns], coded, feedback)
    return [column for column in columns if column.name in kept]


def drop_coded_names(names: Sequence[str], coded: Sequence[str], feedback: Feedback) -> list[str]:
    if len(coded) == len(names):
        feedback.note(f"{quoted(coded)}: these look like class codes rather than measurements.")
        return list(names)
    for name in coded:
        feedback.note(
            f'"{name}" is left out, as it holds class codes rather than measurements. '
            f'To cluster it all the same, add the transform "{name}: use".'
        )
    return [name for name in names if name not in coded]


def _holds_codes(column: InputBand) -> bool:
    """A colour table, or a few whole numbers that lie in patches and do not grade step by step."""
    layer = column.layer
    if layer.bands[column.band].colour == "palette":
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
        layer.read([column.band], tile, values)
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
    """A name per band, as short as uniqueness allows, and those that only order tells apart.

    A single band takes its layer's name, and one of several its description. The bands of a lone
    file are not named after it, so that a model carries over to the next area's file.
    """
    options, origins = [], []
    for layer in layers:
        path = PurePath(layer.files[0] if layer.files else "")
        folder = "" if _TEMPORARY.fullmatch(path.parent.name) else path.parent.name
        for number, band in layer.bands.items():
            own = (band.description or f"band {number}") if len(layer.bands) > 1 else ""
            full = f"{layer.name} {own}"
            short = own if own and (band.description or len(layers) == 1) else full
            longer = [full, f"{layer.own_name} {own}", f"{folder} {full}"]
            options.append([short, *longer])
            origins.append(layer.identity)
    return unique_names(options, origins)
