"""What each class is, in a few words and in field units."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Integers
from ..features.transforms import Transforms
from ..prototypes import members
from ..quantiles import by_group
from ..wording import percent

# How far a class's median lies from the middle of all cells, as a share of those cells.
_NOTABLE = 0.12
_EXTREME = 0.45
_AROUND_NAME = re.compile(r"^\d+( · |$)| · <?[\d.]+%$")
_INERT = "[\u2060%"

# How strongly which words describe a class in one layer
_Trait = tuple[float, str]


@dataclass(frozen=True)
class MapClass:
    """`medians` has a value per layer in field units, or None where the sample had none."""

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
        """Of the area or volume if that is known, else of the cells."""
        sizes = np.array(self.areas or self.volumes or self.cells)
        return tuple((sizes / (sizes.sum() or 1)).tolist())

    def labels(self) -> list[str]:
        """Rows such as "3 · high K, low MDT · 12%"."""
        rows = enumerate(zip(self.classes, self.shares, strict=True), 1)
        return [label_of(n, each.character, share) for n, (each, share) in rows]

    def summary(self) -> list[str]:
        """The rows with area and medians."""
        lines = []
        for index, (label, each) in enumerate(zip(self.labels(), self.classes, strict=True)):
            area = f" ({self.areas[index]:,.6g} km²)" if self.areas else ""
            area += f" ({self.volumes[index]:,.6g} km³)" if self.volumes else ""
            medians = zip(self.layers, each.medians, strict=True)
            values = ", ".join(
                f"{name} {value:.6g}" for name, value in medians if value is not None
            )
            lines.append(f"{label}{area}; medians: {values}")
        return lines


def undescribed_classes(
    colours: Integers, layers: int, names: Sequence[str] = ()
) -> tuple[MapClass, ...]:
    """A new model's classes. Labelling gives them their medians, and names if they have none."""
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
    groups = members(classes, len(colours))
    detrended = {step.rows[0] for step in transforms.steps if step.kind in ("detrend", "depth")}
    medians, traits = _levels(layers, field_values, groups)
    for row in detrended:  # in the raw values, the trend would hide what makes the class
        residuals = np.where(np.isfinite(field_values[[row]]), transformed[row], np.nan)
        traits[row] = _levels([f"residual {layers[row]}"], residuals, groups)[1][0]
    for row, period in transforms.periods.items():
        found = [_direction(layers[row], field_values[row, g], period) for g in groups]
        medians[row], traits[row] = [mean for mean, _ in found], [trait for _, trait in found]
    words = [
        [
            text
            for strength, text in sorted(own, key=lambda trait: -trait[0])
            if strength >= _NOTABLE
        ]
        for own in zip(*traits, strict=True)
    ]
    # Two traits are enough, unless that leaves classes with the same name.
    uses = Counter(frozenset(each[:2]) for each in words)
    characters = [
        ", ".join(own[: 2 if uses[frozenset(own[:2])] == 1 else 3])
        or ("near average" if len(group) else "rare")
        for group, own in zip(groups, words, strict=True)
    ]
    if len(medians) == 1:  # five levels are all that the words for one layer can tell apart
        characters = [
            text if median is None or characters.count(text) == 1 else f"{text} ({median:.4g})"
            for text, median in zip(characters, medians[0], strict=True)
        ]
    return tuple(
        MapClass(tuple(colour.tolist()), character, median)
        for colour, character, median in zip(
            colours, characters, zip(*medians, strict=True), strict=True
        )
    )


def rank_offsets(values: Floats, among: Floats) -> list[float]:
    """−0.5 to 0.5 from the middle of `among`: a rank, so skew and units do not matter."""
    known, stored = np.sort(among[np.isfinite(among)]), values.astype(among.dtype)
    ranks = known.searchsorted(stored, "left") + known.searchsorted(stored, "right")
    return list((ranks / max(2 * len(known), 1) - 0.5).tolist())


def level_of(offset: float) -> str:
    if abs(offset) < _NOTABLE:
        return "medium"
    return ("very " if abs(offset) >= _EXTREME else "") + ("high" if offset > 0 else "low")


def _mean_direction(angles: Floats, period: float) -> tuple[float, float]:
    """The direction, and how closely the angles keep to it, from 0 to 1."""
    vector = np.exp(2j * np.pi * angles / period).mean()
    return float(np.angle(vector) * period / (2 * np.pi) % period), float(abs(vector))


def _levels(
    names: Sequence[str], values: Floats, groups: list[Integers]
) -> tuple[list[list[float | None]], list[list[_Trait]]]:
    """By layer and class: the median, if the class has any value, and the words for it."""
    medians, traits = [], []
    for name, row, own in zip(names, values, by_group(values, groups, [0.5])[0], strict=True):
        medians.append([None if math.isnan(median) else median for median in own.tolist()])
        offsets = np.where(np.isnan(own), 0, rank_offsets(own, row)).tolist()
        traits.append([(abs(offset), f"{level_of(offset)} {name}") for offset in offsets])
    return medians, traits


def _direction(name: str, angles: Floats, period: float) -> tuple[float | None, _Trait]:
    """An angle has a mean direction instead of a median, notable if the class keeps close to it."""
    if not np.isfinite(angles).any():
        return None, (0, "")
    mean, closeness = _mean_direction(angles[np.isfinite(angles)], period)
    return mean, (closeness - 0.6, f"{name} near {round(mean) % period:g}°")


def inert(text: str) -> str:
    """A layout's legend runs whatever stands in [% %]. An invisible joiner keeps it as text."""
    return text.replace("[%", _INERT)


def label_of(number: int, name: str, share: float) -> str:
    return f"{number} · {inert(name)} · {percent(share)}"


def name_in(label: str) -> str:
    """A class's name, from its row in a legend, less any number and share."""
    return _AROUND_NAME.sub("", label).replace(_INERT, "[%")
