"""How classes are presented: their names, colours and fade, and the legend."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Integers, group_quantiles
from ..features.scaling import Scaling
from ..features.transforms import Transforms
from ..prototypes import group_members, group_sums
from ..wording import percent

# How far a class's median lies from the middle of all cells, as a share of those cells.
_NOTABLE = 0.12
_EXTREME = 0.45
# The mean resultant length of a class's angles, above which their direction begins to count
_LOOSE_ANGLES = 0.6
_AROUND_NAME = re.compile(r"^\d+( · |$)| · <?[\d.]+%$")
_INERT = "[\u2060%"

# How strongly which words describe a class in one layer
_Trait = tuple[float, str]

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

    `medians` has a value per layer in field units, or None where the sample had none.
    """

    colour: tuple[int, int, int]
    character: str
    medians: tuple[float | None, ...]


@dataclass(frozen=True)
class Legend:
    """The classes of a finished map, with each one's cells and, if known, its km² or km³."""

    layers: tuple[str, ...]
    classes: tuple[MapClass, ...]
    cells: tuple[int, ...]
    areas: tuple[float, ...] = ()
    volumes: tuple[float, ...] = ()

    @cached_property
    def shares(self) -> tuple[float, ...]:
        """Each class's share of the area or volume if that is known, else of the cells."""
        sizes = np.array(self.areas or self.volumes or self.cells)
        return tuple((sizes / (sizes.sum() or 1)).tolist())

    def labels(self) -> list[str]:
        """Return rows such as "3 · high K, low MDT · 12%"."""
        rows = enumerate(zip(self.classes, self.shares, strict=True), 1)
        return [legend_label(n, map_class.character, share) for n, (map_class, share) in rows]

    def summary(self) -> list[str]:
        """Return the rows with area and medians."""
        lines = []
        for index, (label, map_class) in enumerate(zip(self.labels(), self.classes, strict=True)):
            area = f" ({self.areas[index]:,.6g} km²)" if self.areas else ""
            area += f" ({self.volumes[index]:,.6g} km³)" if self.volumes else ""
            medians = zip(self.layers, map_class.medians, strict=True)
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
) -> tuple[MapClass, ...]:
    """Find each class's medians, and name it after the layers in which it is most unusual.

    `field_values` and `transformed` are the same cells, and `classes` counts from 0.
    """
    groups = group_members(classes, len(colours))
    detrended = {step.rows[0] for step in transforms.steps if step.kind in ("detrend", "depth")}
    medians, traits = _medians_and_traits(layers, field_values, groups)
    for row in detrended:  # in the raw values, the trend would hide what makes the class
        residuals = np.where(np.isfinite(field_values[[row]]), transformed[row], np.nan)
        traits[row] = _medians_and_traits([f"residual {layers[row]}"], residuals, groups)[1][0]
    for row, period in transforms.periods.items():
        directions = [
            _direction_and_trait(layers[row], field_values[row, g], period) for g in groups
        ]
        medians[row], traits[row] = (
            [mean for mean, _ in directions],
            [trait for _, trait in directions],
        )
    words = [_notable_words(class_traits) for class_traits in zip(*traits, strict=True)]
    # Two traits are enough, unless that leaves classes with the same name.
    uses = Counter(frozenset(phrases[:2]) for phrases in words)
    names = [
        ", ".join(phrases[: 2 if uses[frozenset(phrases[:2])] == 1 else 3])
        or ("near average" if len(group) else "rare")
        for group, phrases in zip(groups, words, strict=True)
    ]
    if len(medians) == 1:  # five levels are all that the words for one layer can tell apart
        names = [
            text if median is None or names.count(text) == 1 else f"{text} ({median:.4g})"
            for text, median in zip(names, medians[0], strict=True)
        ]
    return tuple(
        MapClass(tuple(colour.tolist()), name, median)
        for colour, name, median in zip(colours, names, zip(*medians, strict=True), strict=True)
    )


def _notable_words(traits: Sequence[_Trait]) -> list[str]:
    """Return the words of a class's notable traits, strongest first."""
    ranked = sorted(traits, key=lambda trait: -trait[0])
    return [text for strength, text in ranked if strength >= _NOTABLE]


def _medians_and_traits(
    names: Sequence[str], values: Floats, groups: list[Integers]
) -> tuple[list[list[float | None]], list[list[_Trait]]]:
    """By layer and class: the median, if the class has any value, and the words for it."""
    medians, traits = [], []
    for name, row, layer_medians in zip(
        names, values, group_quantiles(values, groups, [0.5])[0], strict=True
    ):
        medians.append(
            [None if math.isnan(median) else median for median in layer_medians.tolist()]
        )
        offsets = np.where(np.isnan(layer_medians), 0, rank_offsets(layer_medians, row)).tolist()
        traits.append([(abs(offset), f"{level_name(offset)} {name}") for offset in offsets])
    return medians, traits


def _direction_and_trait(name: str, angles: Floats, period: float) -> tuple[float | None, _Trait]:
    """An angle has a mean direction instead of a median, notable if the class keeps close to it."""
    if not np.isfinite(angles).any():
        return None, (0, "")
    mean, closeness = _mean_direction(angles[np.isfinite(angles)], period)
    return mean, (closeness - _LOOSE_ANGLES, f"{name} near {round(mean) % period:g}°")


def _mean_direction(angles: Floats, period: float) -> tuple[float, float]:
    """The direction, and how closely the angles keep to it, from 0 to 1."""
    vector = np.exp(2j * np.pi * angles / period).mean()
    return float(np.angle(vector) * period / (2 * np.pi) % period), float(abs(vector))


def rank_offsets(values: Floats, among: Floats) -> list[float]:
    """Return each value's rank in `among`, from −0.5 to 0.5, so skew and units do not matter."""
    known, stored = np.sort(among[np.isfinite(among)]), values.astype(among.dtype)
    ranks = known.searchsorted(stored, "left") + known.searchsorted(stored, "right")
    return list((ranks / max(2 * len(known), 1) - 0.5).tolist())


def level_name(offset: float) -> str:
    """Return the words for a rank offset, from "very low" to "very high"."""
    if abs(offset) < _NOTABLE:
        return "medium"
    return ("very " if abs(offset) >= _EXTREME else "") + ("high" if offset > 0 else "low")


def inert(text: str) -> str:
    """Return text that a layout's legend will not run: an invisible joiner breaks up each [%."""
    return text.replace("[%", _INERT)


def legend_label(number: int, name: str, share: float) -> str:
    """Return a class's row in a legend, such as "3 · high K · 12%"."""
    return f"{number} · {inert(name)} · {percent(share)}"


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
