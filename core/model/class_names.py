"""Names for classes, such as "high K, quiet Mag", of which no two have the same words."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Integers
from .short_names import name_after

# How far a class's median lies from the middle of all cells, as a share of those cells.
_NOTABLE = 0.12
_EXTREME = 0.45
# The mean resultant length of a class's angles, above which their direction begins to count
_LOOSE_ANGLES = 0.6
# A class is variable or quiet if its interquartile range is this many times larger or smaller than
# the other classes', both in field units and in ranks. By units alone, the top class of any skewed
# layer would be variable. tests/model/test_class_names.py holds the cases.
_SPREAD_RATIO, _RANK_SPREAD_RATIO = 2.5, 1.5
# The fewest cells whose spread is trusted
_TEXTURE_CELLS = 30
# Spreads below this share of the whole layer's are all alike.
_LEAST_SPREAD = 0.02
# How a texture ranks among levels: as a median above 70% of all cells does
_TEXTURE_STRENGTH = 0.2
_COMPARATIVES = {2: ("lower", "higher"), 3: ("lowest", "middle", "highest")}


@dataclass(frozen=True)
class Trait:
    """A class in one layer, which reads "`before` `layer` `after`".

    `strength` says how unusual that is. `value` is the median or the mean direction, and `position`
    is that on a scale which all layers share. Both are NaN if the class has no value in the layer.
    With a `unit`, a name also gives the value.
    """

    layer: str
    before: str
    after: str
    strength: float
    value: float
    position: float
    texture: str = ""
    unit: str = ""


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


def level_traits(
    layer: str, values: Floats, quartiles: Floats, sizes: Integers, unit: str = ""
) -> list[Trait]:
    """Return each class's trait in a layer, from all its values and (3, classes) of quartiles.

    A texture takes the place of a level that says little: a medium one, or that of a variable class
    whose quartiles lie either side of the layer's median.
    """
    ranks = np.where(np.isnan(quartiles), np.nan, rank_offsets(quartiles, values))
    textures = _textures(quartiles, ranks, sizes)
    traits = []
    for median, (low, offset, high), texture in zip(
        quartiles[1].tolist(), ranks.T.tolist(), textures, strict=True
    ):
        words, strength = level_name(offset), 0 if np.isnan(offset) else abs(offset)
        if texture and (strength < _NOTABLE or (texture == "variable" and low < 0 < high)):
            words, strength = texture, _TEXTURE_STRENGTH
        traits.append(Trait(layer, words, "", strength, median, offset, texture, unit))
    return traits


def _textures(quartiles: Floats, ranks: Floats, sizes: Integers) -> list[str]:
    """Return "variable", "quiet" or nothing for each class."""
    textures = np.full(len(sizes), "", object)
    trusted = (sizes >= _TEXTURE_CELLS) & np.isfinite(quartiles).all(axis=0)
    if trusted.sum() > 1 and np.ptp(quartiles[:, trusted]) > 0:
        in_units, in_ranks = (_spread_ratios(table[:, trusted]) for table in (quartiles, ranks))
        variable = (in_units > _SPREAD_RATIO) & (in_ranks > _RANK_SPREAD_RATIO)
        quiet = (in_units < 1 / _SPREAD_RATIO) & (in_ranks < 1 / _RANK_SPREAD_RATIO)
        textures[trusted] = np.select([variable, quiet], ["variable", "quiet"], "")
    return list(textures)


def _spread_ratios(quartiles: Floats) -> Floats:
    """Return each class's interquartile range over the geometric mean of the others'."""
    low, _, high = quartiles.astype(np.float64)
    whole = np.quantile(high, 0.75) - np.quantile(low, 0.25)
    logs = np.log(np.maximum(high - low, _LEAST_SPREAD * (whole or high.max() - low.min() or 1)))
    return np.exp(logs - (logs.sum() - logs) / (len(logs) - 1))


def direction_trait(layer: str, angles: Floats, period: float) -> Trait:
    """Return a class's mean direction, which is notable if its angles keep close to it."""
    angles = angles[np.isfinite(angles)]
    if not len(angles):
        return Trait(layer, "", "", 0, np.nan, np.nan)
    vector = np.exp(2j * np.pi * angles / period).mean()
    mean, closeness = float(np.angle(vector) * period / (2 * np.pi) % period), float(abs(vector))
    words, position = f"near {round(mean) % period:g}°", closeness * (mean / period - 0.5)
    return Trait(layer, "", words, closeness - _LOOSE_ANGLES, mean, position)


def class_names(traits: Sequence[Sequence[Trait]]) -> list[str]:
    """Name each class, given its trait in every layer.

    A name starts as the two strongest traits. Classes that are alike in those also get the layer
    that differs most between them, and if they are still alike, their order or medians in it.
    """
    layers = [trait.layer for trait in traits[0]]
    said = []
    for row in traits:
        strongest = sorted(range(len(row)), key=[-trait.strength for trait in row].__getitem__)
        said.append({i: row[i] for i in strongest[:2] if row[i].strength >= _NOTABLE})

    def words(index: int) -> Hashable:
        return frozenset((i, trait.before, trait.after) for i, trait in said[index].items())

    present = [i for i, row in enumerate(traits) if any(np.isfinite(t.value) for t in row)]
    for step in (_add_texture, _add_level, _add_order):
        for alike in _alike(present, words):
            step([traits[index] for index in alike], [said[index] for index in alike])

    names = ["rare"] * len(traits)
    for index in present:
        stated = [_with_median(trait) for trait in said[index].values()]
        names[index] = _sentence(stated, layers) or "near average"
    # Only the number is left to tell apart empty classes, and those with equal medians.
    for alike in _alike(range(len(names)), lambda index: name_words(names[index])):
        for index in alike:
            names[index] += f" (no. {index + 1})"
    return names


def name_words(name: str) -> frozenset[str]:
    """Return a name's phrases, whose order does not make it another name."""
    return frozenset(name.split(", "))


def _alike(classes: Iterable[int], key: Callable[[int], Hashable]) -> list[list[int]]:
    """Return the groups of two or more classes that have the same key."""
    groups = defaultdict(list)
    for index in classes:
        groups[key(index)].append(index)
    return [group for group in groups.values() if len(group) > 1]


def _widest_layer(traits: Sequence[Sequence[Trait]]) -> tuple[int, float]:
    """Return the layer in which classes differ most, and by how much. A gap counts as 0."""
    positions = np.array([[trait.position for trait in row] for row in traits])
    ranges = np.nan_to_num(np.ptp(positions, axis=0))
    return int(ranges.argmax()), float(ranges.max())


def _add_texture(traits: Sequence[Sequence[Trait]], said: Sequence[dict[int, Trait]]) -> None:
    """If the classes' levels hardly differ, add the texture of a layer in which that does."""
    if _widest_layer(traits)[1] >= 2 * _NOTABLE:
        return
    for layer, column in enumerate(zip(*traits, strict=True)):
        if len({trait.texture for trait in column}) > 1:
            for trait, name in zip(column, said, strict=True):
                if trait.texture:
                    level = trait.before if layer in name and trait.before != trait.texture else ""
                    name[layer] = replace(trait, before=f"{trait.texture} {level}".strip())
            return


def _add_level(traits: Sequence[Sequence[Trait]], said: Sequence[dict[int, Trait]]) -> None:
    """Add the layer in which the classes differ most."""
    layer, difference = _widest_layer(traits)
    if difference:
        for row, name in zip(traits, said, strict=True):
            name.setdefault(layer, row[layer])


def _add_order(traits: Sequence[Sequence[Trait]], said: Sequence[dict[int, Trait]]) -> None:
    """Add the classes' order in the layer in which they differ most, or for many, their medians."""
    layer, difference = _widest_layer(traits)
    if not difference:
        return
    values = [row[layer].value for row in traits]
    if len(set(values)) == len(values) <= max(_COMPARATIVES) and len(traits[0]) > 1:
        notes = [_COMPARATIVES[len(values)][sorted(values).index(value)] for value in values]
    else:
        for digits in range(4, 8):
            notes = [f"{value:.{digits}g}" for value in values]
            if len(set(notes)) == len(set(values)):
                break
    for row, name, note in zip(traits, said, notes, strict=True):
        trait = name.get(layer, row[layer])
        if trait.unit and note[-1].isdigit():
            note = f"{note} {trait.unit}"
        name[layer] = replace(trait, after=f"{trait.after} ({note})".strip())


def _with_median(trait: Trait) -> Trait:
    """Make "high K" into "high K (3.21 %)", if its unit is known and it has no remark yet."""
    if not trait.unit or trait.after or trait.before == trait.texture or np.isnan(trait.value):
        return trait
    # Total-field magnetics differ only in their last whole digits.
    number = f"{trait.value:.0f}" if 100 <= abs(trait.value) < 1e6 else f"{trait.value:.3g}"
    return replace(trait, after=f"({number} {trait.unit})")


def _sentence(traits: Sequence[Trait], layers: Sequence[str]) -> str:
    phrases = []
    for index, trait in enumerate(traits):
        layer = name_after(traits[index - 1].layer, trait.layer, layers) if index else trait.layer
        phrases.append(" ".join(filter(None, (trait.before, layer, trait.after))))
    return ", ".join(phrases)
