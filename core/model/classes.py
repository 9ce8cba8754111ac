"""How classes are presented: their names, colours and fade, and the legend."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Integers, group_quantiles
from ..features.scaling import Scaling
from ..features.transforms import Transforms
from ..formats.units import DIMENSIONLESS, labelled, layer_unit
from ..names import one_line
from ..prototypes import group_members, group_sums
from ..wording import percent
from .class_names import class_names, direction_trait, level_traits
from .short_names import short_names

# The verdict on a class that is like none of the units
NO_FIT = "no unit fits"
_QUARTILES = (0.25, 0.5, 0.75)
_SHARE = re.compile(r" · <?[\d.]+%$")
_AROUND_NAME = re.compile(rf"^\d+( · |$)|{_SHARE.pattern}")
_INERT = "[\u2060%"

# The hues of the first seven come from Okabe and Ito's palette for colour-blind readers. All twelve
# were then shifted until they stayed apart under the three dichromacies, and until none looked like
# another when faded toward white, as doubtful cells are.
# tests/model/test_colours.py holds the limits.
_PALETTE = (
    "DF9100",  # ochre
    "2775C1",  # blue
    "1FAE7E",  # green
    "C074A7",  # mauve
    "F3E339",  # yellow
    "B83A1D",  # brick
    "66DCFB",  # sky
    "4E2E7E",  # indigo
    "5F3C21",  # brown
    "A5D389",  # sage
    "A494F9",  # lavender
    "115149",  # pine
)


@dataclass(frozen=True)
class MapClass:
    """One class of a map: its RGB colour, its name (`character`) and its medians.

    `medians` has a value per layer in field units, or None where the sample had none. Once the
    user has named the class, `description` holds the name that the run gave it.
    """

    colour: tuple[int, int, int]
    character: str
    medians: tuple[float | None, ...]
    description: str = ""
    note: str = ""

    @property
    def interpreted(self) -> bool:
        """Whether it has a name or a note that the user typed."""
        return bool(self.description or self.note)

    def renamed(self, name: str) -> MapClass:
        """Return it under the user's name. An empty one brings back the name that the run gave."""
        made = self.description or self.character
        name = one_line(name) or made
        return replace(self, character=name, description="" if name == made else made)

    def interpreted_as(self, other: MapClass) -> MapClass:
        """Return it with another's colour, and with any name and note that were typed for that."""
        named = self
        if other.description:
            made = self.description or self.character or other.description
            named = replace(self, character=other.character, description=made)
        return replace(named, colour=other.colour, note=other.note or self.note)


@dataclass(frozen=True)
class FormerClass:
    """A class that the user interpreted, and that is no longer on the map.

    Its medians are in the order of `layers`.
    """

    layers: tuple[str, ...]
    map_class: MapClass


def unit_numbers(classes: Sequence[MapClass]) -> list[int]:
    """Return the unit of each class, which is the lowest number that has its name."""
    lowest: dict[str, int] = {}
    units = []
    for number, map_class in enumerate(classes, 1):
        name = map_class.character.strip()
        unnamed = name in ("", NO_FIT)  # which does not make two classes alike
        units.append(number if unnamed else lowest.setdefault(name, number))
    return units


def former_classes(
    candidates: Iterable[FormerClass], classes: Sequence[MapClass]
) -> tuple[FormerClass, ...]:
    """Return those candidates whose typed name and note are on none of the classes, once each."""

    def typed(map_class: MapClass) -> tuple[str, str]:
        return map_class.character if map_class.description else "", map_class.note

    present = {("", ""), *map(typed, classes)}
    present |= {(name, "") for name, _ in present} | {("", note) for _, note in present}
    absent = {typed(c.map_class): c for c in candidates if typed(c.map_class) not in present}
    return tuple(absent.values())


def with_legend(
    classes: Sequence[MapClass], rows: Mapping[int, tuple[str, tuple[int, int, int]]]
) -> tuple[MapClass, ...]:
    """Return the classes with the names and colours of a legend's rows, by number from 1.

    A row that has no name, or still has the run's, does not undo a name that the user gave.
    """
    edited = list(classes)
    for number, (name, colour) in rows.items():
        if 0 < number <= len(edited):
            old = edited[number - 1]
            new = old if name in ("", old.description, old.character) else old.renamed(name)
            edited[number - 1] = replace(new, colour=colour)
    return tuple(edited)


@dataclass(frozen=True)
class Legend:
    """The classes of a finished map, with each one's cells and, if known, its km², its km³ or
    its length down holes.

    `fading` is the model's, for the tools that turn opacity back into its measure.
    """

    layers: tuple[str, ...]
    classes: tuple[MapClass, ...]
    cells: tuple[int, ...]
    areas: tuple[float, ...] = ()
    volumes: tuple[float, ...] = ()
    units: tuple[str, ...] = ()
    fading: str = ""
    lengths: tuple[float, ...] = ()

    @cached_property
    def shares(self) -> tuple[float, ...]:
        """Each class's share of the area, volume or length if that is known, else of the cells."""
        sizes = np.array(self.areas or self.volumes or self.lengths or self.cells)
        return tuple((sizes / (sizes.sum() or 1)).tolist())

    def labels(self) -> list[str]:
        """Return rows such as "3 · high K, low MDT · 12%"."""
        rows = enumerate(zip(self.classes, self.shares, strict=True), 1)
        return [legend_label(n, map_class.character, share) for n, (map_class, share) in rows]

    def summary(self) -> list[str]:
        """Return the rows with area and medians."""
        lines, layers = [], tuple(map(labelled, self.layers, self.units)) or self.layers
        for index, (label, map_class) in enumerate(zip(self.labels(), self.classes, strict=True)):
            area = f" ({self.areas[index]:,.6g} km²)" if self.areas else ""
            area += f" ({self.volumes[index]:,.6g} km³)" if self.volumes else ""
            medians = zip(layers, map_class.medians, strict=True)
            values = ", ".join(
                f"{name} {value:.6g}" for name, value in medians if value is not None
            )
            lines.append(f"{label}{area}; medians: {values}")
        return lines


def undescribed_classes(
    colours: Integers, layers: int, names: Sequence[str] = ()
) -> tuple[MapClass, ...]:
    """Return a new model's classes. Labelling adds their medians, and any missing names."""
    return tuple(
        MapClass(tuple(colour), name, (None,) * layers)
        for colour, name in zip(colours.tolist(), names or [""] * len(colours), strict=True)
    )


def describe_classes(
    layers: Sequence[str],
    transforms: Transforms,
    field_values: Floats,
    transformed: Floats,
    classes: Integers,
    colours: Integers,
    units: Sequence[str] = (),
) -> tuple[MapClass, ...]:
    """Find each class's medians, and name it after the layers in which it is most unusual.

    `field_values` and `transformed` are the same cells, and `classes` counts from 0.
    """
    groups = group_members(classes, len(colours))
    names, sizes = short_names(layers), np.array([len(group) for group in groups])
    quartiles = group_quantiles(field_values, groups, _QUARTILES)
    medians = quartiles[1].astype(np.float64)
    # A name such as "Mag (nT)" shows its unit already.
    unsaid = [
        "" if unit == DIMENSIONLESS or layer_unit(name) else unit
        for name, unit in zip(names, units or [""] * len(names), strict=True)
    ]
    traits = [
        level_traits(name, field_values[row], quartiles[:, row], sizes, unsaid[row])
        for row, name in enumerate(names)
    ]
    for row in {step.rows[0] for step in transforms.steps if step.kind in ("detrend", "depth")}:
        # In the raw values, the trend would hide what makes the class.
        residuals = np.where(np.isfinite(field_values[[row]]), transformed[row], np.nan)
        spread = group_quantiles(residuals, groups, _QUARTILES)[:, 0]
        traits[row] = level_traits(f"residual {names[row]}", residuals[0], spread, sizes)
    for row, period in transforms.periods.items():
        traits[row] = [direction_trait(names[row], field_values[row, g], period) for g in groups]
        medians[row] = [trait.value for trait in traits[row]]
    # A layer that few of a class's samples have does not describe the class.
    counts = np.array([np.isfinite(field_values[:, group]).sum(axis=1) for group in groups])
    weights = (2 * counts / counts.max(axis=1, keepdims=True).clip(1)).clip(max=1).T.tolist()
    traits = [
        [replace(t, strength=t.strength * w) for t, w in zip(row, shares, strict=True)]
        for row, shares in zip(traits, weights, strict=True)
    ]
    characters = class_names(list(zip(*traits, strict=True)))
    return tuple(
        MapClass(tuple(colour), name, tuple(None if math.isnan(m) else m for m in values))
        for colour, name, values in zip(
            colours.tolist(), characters, medians.T.tolist(), strict=True
        )
    )


def inert(text: str) -> str:
    """Return text that a layout's legend will not run: an invisible joiner breaks up each [%."""
    return text.replace("[%", _INERT)


def legend_label(number: int, name: str, share: float) -> str:
    """Return a class's row in a legend, such as "3 · high K · 12%"."""
    return f"{number} · {inert(name)} · {percent(share)}"


def relabelled(label: str, number: int, name: str) -> str:
    """Return a row of a legend with another name, and with its share if it has one."""
    share = _SHARE.search(label)
    return f"{number} · {inert(name)}{share[0] if share else ''}"


def name_from_label(label: str) -> str:
    """Return a class's name, from its row in a legend, less any number and share."""
    return _AROUND_NAME.sub("", label).replace(_INERT, "[%")


def class_colours(count: int) -> NDArray[np.uint8]:
    """Return sRGB colours (0–255) for `count` classes, with shape (count, 3).

    A class keeps its colour whatever the count. The first twelve suit colour-blind readers; each
    later one is the candidate farthest from all before it. Colours repeat only past 3,000 classes.
    """
    colours = np.array([list(bytes.fromhex(code)) for code in _PALETTE], dtype=np.uint8)
    if count > len(colours):
        colours = np.vstack([colours, _farthest_colours(colours, count - len(colours))])
    return colours[np.arange(count) % len(colours)]


# Five evenly spaced stops of the viridis colour map, as red, green and blue
VIRIDIS = np.array([(68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (253, 231, 37)])


def hex_colour(colour: Sequence[int] | Integers) -> str:
    """Return an RGB colour as "#rrggbb"."""
    return "#" + bytes(map(int, colour)).hex()


def class_hex_colours(count: int) -> list[str]:
    """Return the colours of `count` classes as "#rrggbb"."""
    return [hex_colour(colour) for colour in class_colours(count)]


def _farthest_colours(taken: NDArray[np.uint8], count: int) -> NDArray[np.uint8]:
    """Pick up to `count` more colours, each as far as possible from `taken` and from the others."""
    levels = np.arange(36, 229, 12)  # short of 0 and 255, which give neon colours
    candidates = np.stack(np.meshgrid(levels, levels, levels)).reshape(3, -1)
    # Greys and pale tints would pass for faded cells or for the background.
    usable = (np.ptp(candidates, axis=0) >= 60) & (candidates.min(axis=0) < 150)
    candidates = candidates[:, usable]

    def distance(colour: NDArray[np.integer]) -> NDArray[np.integer]:
        # The weights follow the eye roughly. Integers break ties alike on every platform.
        red, green, blue = (candidates - colour[:, np.newaxis]) ** 2
        return 3 * red + 4 * green + 2 * blue

    nearest = np.min([distance(colour) for colour in taken], axis=0)
    picked = np.empty((min(count, len(nearest)), 3), dtype=np.uint8)
    for colour in picked:
        colour[:] = candidates[:, nearest.argmax()]
        nearest = np.minimum(nearest, distance(colour))
    return picked


@dataclass(frozen=True)
class Fade:
    """How doubtful cells fade.

    `min_opacity` percent at silhouette 0 and below, rising evenly to solid at `solid_from`.
    """

    min_opacity: float = 25.0
    solid_from: float = 0.5

    def opacity(self, silhouette: Floats) -> Integers:
        """Return the opacity, 0 to 255, for each silhouette or other measure of certainty."""
        floor = 2.55 * self.min_opacity
        level = silhouette * ((255 - floor) / self.solid_from) + (floor + 0.5)
        return level.clip(floor + 0.5, 255, out=level).astype(np.uint8)

    def certainty(self, opacity: int) -> float:
        """Return the silhouette, from 0 to `solid_from`, that gives an opacity."""
        floor = 2.55 * self.min_opacity
        return min(max((opacity - floor) / (255 - floor), 0), 1) * self.solid_from

    def to_white(self, colours: Integers, silhouette: Floats) -> Integers:
        """Fade (3, ...) colours to white at silhouette 0, as Bernardinetti and Bruno (2019) do."""
        strength = np.clip(np.nan_to_num(silhouette) / self.solid_from, 0, 1)
        return np.rint(255 - (255 - colours) * strength).astype(np.uint8)

    def caption(self, measure: str) -> str:
        """Return the fade in words, given the name of the measure that drives it."""
        return f"{self.min_opacity:g}–100% opaque at {measure} 0–{self.solid_from:g}"


def class_order(values: Floats, classes: Integers, scaling: Scaling) -> Integers:
    """Return the classes from low to high, by the sum of their mean standard scores.

    That order depends on neither the seed, the units nor the order of the layers.
    """
    count, present = int(classes.max()) + 1, np.isfinite(values)
    spread = np.sqrt(np.diag(scaling.covariance))
    offsets = group_sums(np.where(present, values - scaling.centre[:, None], 0), classes, count)
    offsets /= group_sums(present.astype(float), classes, count).clip(1)
    return np.argsort((offsets[:, spread > 0] / spread[spread > 0]).sum(axis=1))
