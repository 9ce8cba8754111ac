"""Inverted soundings, such as those of airborne EM, as the intervals of vertical holes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Integers
from ..errors import InputError
from ..feedback import Feedback
from ..formats.columns import cell_texts
from ..formats.headings import split_unit, with_unit
from ..lengths import metres_in
from ..limits import require_memory
from ..names import find_field, given_names, heading_key
from ..pipeline.run import Run
from ..settings import Settings, setting
from ..tables.hole_fields import (
    BASE,
    DEPTH,
    EASTING,
    ELEVATION,
    LINE,
    NORTHING,
    SOUNDING,
    TOP,
    layered_fields,
    signed_numbers,
)
from ..tables.holes import HoleSettings, find_holes
from ..tables.inversions import INVESTIGATED, LAYERING, THICKNESS, ground_properties
from ..tables.records import Records, free_names
from ..wording import counted, quoted
from .intervals import PlacedIntervals

TITLE = "Soundings to intervals"
INPUT = (
    "Soundings",
    "A row for each sounding, with numbered columns for its layers, or a row for each layer.",
)
OUTPUT: tuple[str, str] = (
    "Layers",
    "A row for each layer: line, sounding, from, to, its properties, x, y and z.",
)

# What a cell of the result takes, with one copy
_CELL_BYTES = 16


@dataclass(frozen=True, kw_only=True)
class SoundingSettings(Settings):
    """What is taken from a table of soundings."""

    properties: str = setting(
        "",
        "Properties, between commas",
        'Their names without the layers\' numbers, such as "RHO_I". Left blank, resistivity or '
        "conductivity is taken, with any chargeability, susceptibility, density or velocity.",
        advanced=False,
    )
    keep_deep: bool = setting(
        False,
        "Keep layers below the depth of investigation",
        "The data say little of them, so they are left out where the file gives that depth.",
    )
    line_field: str = LINE.setting()
    x_field: str = EASTING.setting()
    y_field: str = NORTHING.setting()
    z_field: str = ELEVATION.setting("That of the ground.")


@dataclass(frozen=True)
class Layers:
    """Each layer's row of the table, its sounding from 0, its depths and its properties.

    `unit` is that of the depths, or "".
    """

    rows: Integers
    soundings: Integers
    tops: Floats
    bases: Floats
    properties: Mapping[str, Floats]
    unit: str


def sounding_intervals(table: Records, settings: SoundingSettings, run: Run) -> PlacedIntervals:
    """Return a row for each layer of each sounding, and write it as the run's "output"."""
    run.reserve_tables(table.files)
    feedback = run.feedback
    if not len(table):
        raise InputError(f'"{table.name}" has no rows. Check any filter or selection.')
    x, y = EASTING.require(table, settings.x_field), NORTHING.require(table, settings.y_field)
    line = LINE.find(table.columns, settings.line_field)
    lines = np.array(cell_texts(table.columns[line]) if line else ["1"] * len(table), object)
    if not line:
        feedback.note("No field names the line, so all soundings are taken to be on one.")
    families = layered_fields(table.columns)
    layered = {name: fields for name, fields in families.items() if len(fields) > 1}
    if chosen := _properties(layered, settings):
        layers = _wide_layers(table, families, chosen, feedback)
    else:
        layers = _long_layers(
            table, (lines, table.columns[x], table.columns[y]), settings, feedback
        )
    usable = layers.bases > layers.tops
    if unusable := int((~usable).sum()):
        feedback.note(f"Left out {counted(unusable, 'layer')} with no depth or no thickness.")
    if not settings.keep_deep and (field := INVESTIGATED.find(table.columns)):
        deep = usable & (layers.tops >= np.abs(signed_numbers(table, field, feedback))[layers.rows])
        feedback.note(f'Left out {counted(int(deep.sum()), "layer")} below "{field}".')
        usable &= ~deep
    if not usable.any():
        raise InputError(f'No layer of "{table.name}" is left. Check its depths and thicknesses.')
    east, north = (signed_numbers(table, name, feedback)[layers.rows] for name in (x, y))
    points = np.array([east, north, _elevations(table, layers, settings, feedback)])
    if lost := len(np.unique(layers.soundings[usable & ~np.isfinite(points).all(axis=0)])):
        feedback.warn(
            f"A coordinate is blank in {counted(lost, 'sounding')}, which no section shows."
        )
    columns = {
        "line": lines[layers.rows],
        "sounding": layers.soundings + 1,
        with_unit("from", layers.unit): layers.tops.round(4),
        with_unit("to", layers.unit): layers.bases.round(4),
    }
    names = free_names(layers.properties, columns)
    columns |= dict(zip(names, layers.properties.values(), strict=True))
    columns = {name: cells[usable] for name, cells in columns.items()}
    records = Records(table.name, columns, table.files)
    placed = PlacedIntervals(records, points[:, usable])
    soundings = counted(len(np.unique(layers.soundings[usable])), "sounding")
    feedback.note(f"{counted(len(records), 'layer')} of {soundings}, with {quoted(names)}.")
    placed.write(run)
    feedback.advance(1)
    return placed


def _properties(names: Mapping[str, Any], settings: SoundingSettings) -> list[str]:
    """Return those of the names that were asked for, or else the usual properties."""
    if wanted := set(map(_key, given_names(settings.properties))):
        found = [name for name in names if _key(name) in wanted]
        return found if len(found) >= len(wanted) else []
    return ground_properties(names)


def _key(name: str) -> str:
    return heading_key(split_unit(name)[0])


def _wide_layers(
    table: Records,
    families: Mapping[str, Sequence[str]],
    names: Sequence[str],
    feedback: Feedback,
) -> Layers:
    count = len(families[names[0]])
    if uneven := [name for name in names if len(families[name]) != count]:
        raise InputError(f'{quoted(uneven)} and "{names[0]}" have different numbers of layers.')
    require_memory("the layers", _CELL_BYTES * len(table) * count * (7 + len(names)))
    edges, unit = _layer_edges(table, families, count, feedback)
    # A property is read as one field, so that a fill value is judged on all of its layers.
    stacked = {
        name: np.column_stack([table.columns[field] for field in families[name]]).ravel()
        for name in names
    }
    cells = {
        name: signed_numbers(replace(table, columns=stacked), name, feedback) for name in names
    }
    rows = np.arange(len(table)).repeat(count)
    return Layers(rows, rows, edges[:, :-1].ravel(), edges[:, 1:].ravel(), cells, unit)


def _layer_edges(
    table: Records, families: Mapping[str, Sequence[str]], count: int, feedback: Feedback
) -> tuple[Floats, str]:
    """Return the depths of the layers' edges as (soundings, layers + 1), and their unit."""
    fitting = [name for name, fields in families.items() if len(fields) - count in (-1, 0, 1)]
    role = next((role for role in LAYERING if role.find(fitting)), None)
    if role is None:
        raise InputError(
            f'"{table.name}" has no thicknesses or depths for its {count} layers. They must be '
            'numbered columns too, such as "thickness_1" or "dep_top_1".'
        )
    name = role.find(fitting)
    feedback.note(f'The depths of the {count} layers come from "{name}".')
    values = np.column_stack([signed_numbers(table, field, feedback) for field in families[name]])
    if role is ELEVATION:
        values = values[:, :1] - values
    values = np.cumsum(values, axis=1) if role is THICKNESS else np.abs(values)
    if role in (THICKNESS, BASE) or (role is DEPTH and (values[:, 0] > 0).all()):
        values = np.pad(values, ((0, 0), (1, 0)))
    # The last layer is a half-space, and is drawn as thick as the one above it.
    edges = np.pad(values, ((0, 0), (0, 2)), constant_values=np.nan)[:, : count + 1]
    last = edges[:, -1]
    np.copyto(last, 2 * edges[:, -2] - edges[:, -3], where=~(last > edges[:, -2]))
    unit = split_unit(name)[1]
    return edges, unit if metres_in(unit) else ""


def _long_layers(
    table: Records,
    places: tuple[NDArray[Any], ...],
    settings: SoundingSettings,
    feedback: Feedback,
) -> Layers:
    names = [find_field(name, table.columns) for name in given_names(settings.properties)]
    names = names or _properties(table.columns, settings)
    vertical = [name for role in (SOUNDING, TOP, BASE, DEPTH) if (name := role.find(table.columns))]
    columns = dict(zip(("line", "x", "y"), places, strict=True))
    columns |= {name: table.columns[name] for name in vertical}
    holes = find_holes(replace(table, columns=columns), HoleSettings())
    if holes is None or not names:
        raise InputError(
            f'"{table.name}" has neither numbered columns for its layers, such as "rho_1", nor a '
            "row for each layer with its depth and resistivity. Name the properties (PROPERTIES), "
            "and check the headings of the depths."
        )
    rows, depth = holes.order, holes.fields[-1]
    tops, bases = holes.tops[rows], holes.bases[rows]
    if not holes.has_intervals:
        depths = np.abs(signed_numbers(table, depth, feedback))[rows]
        thickness = THICKNESS.find(table.columns)
        thick = signed_numbers(table, thickness, feedback)[rows] if thickness else None
        tops, bases = _edges_from_depths(holes.numbers[rows], depths, depth, thick)
    unit = split_unit(depth)[1]
    cells = {name: signed_numbers(table, name, feedback)[rows] for name in names}
    return Layers(rows, holes.numbers[rows], tops, bases, cells, unit if metres_in(unit) else "")


def _edges_from_depths(
    soundings: Integers, depths: Floats, heading: str, thickness: Floats | None
) -> tuple[Floats, Floats]:
    """Return layers' tops and bases from one depth each. If most start at 0, it is the top."""
    steps = np.where(np.diff(soundings) == 0, np.diff(depths), np.nan)
    above, below = np.append(np.nan, steps), np.append(steps, np.nan)
    is_first = np.isnan(above)
    below = np.where(np.isnan(below), above, below)
    if TOP.find([heading]) or np.mean(depths[is_first] == 0) >= 0.5:
        return depths, depths + (
            below if thickness is None else np.where(thickness > 0, thickness, below)
        )
    if BASE.find([heading]):
        return np.where(is_first, 0, depths - above), depths
    above = np.where(is_first, below, above)
    if thickness is not None:
        above, below = np.where(thickness > 0, thickness, [above, below])
    return np.maximum(depths - above / 2, 0), depths + below / 2


def _elevations(
    table: Records, layers: Layers, settings: SoundingSettings, feedback: Feedback
) -> Floats:
    """Return the elevation of each layer's middle."""
    middles = (layers.tops + layers.bases) / 2
    field = ELEVATION.find(table.columns, settings.z_field)
    if not field:
        feedback.warn("No field has the ground's elevation, so z is the negative depth.")
        return -middles
    heights = signed_numbers(table, field, feedback)[layers.rows]
    if (np.abs(np.diff(heights))[np.diff(layers.soundings) == 0] > 0).any():
        feedback.note(f'"{field}" changes down each sounding, so it is taken as the layer\'s own.')
        return heights
    feedback.note(f'The elevation of the ground is "{field}".')
    return heights - middles
