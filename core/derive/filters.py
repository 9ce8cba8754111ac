"""The text in which a user asks for derived grids, such as `TMI: rtp, rtp then vd; Th/K`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..errors import SettingError
from ..formats.units import ratio_unit
from ..lengths import metres_in
from ..limits import MAX_LAYERS
from ..names import given_names, matching_fields, one_line, suggestion
from ..wording import quoted

PLAIN_FILTERS = ("rtp", "vd", "thd", "tilt", "as", "keep")
LENGTH_FILTERS = ("up", "residual", "smooth", "texture")
# The least and the greatest length, in metres
_LENGTHS = (0.001, 10_000_000)
_STEP = re.compile(r"([a-z]+) ?(?:([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) ?([a-z]*))?")
_CHOICES = (
    f"The filters are {', '.join(PLAIN_FILTERS)}, {' N, '.join(LENGTH_FILTERS)} N, and ratios "
    'such as Th/K. Put commas between them, or chain them as in "rtp then vd".'
)


@dataclass(frozen=True)
class Step:
    """One filter, with its length if it takes one."""

    word: str
    metres: float = 0

    def __str__(self) -> str:
        return f"{self.word} {self.metres:.10g}" if self.metres else self.word


@dataclass(frozen=True)
class Derivation:
    """One band of the result: a layer, or the ratio of two, and the steps applied to it in turn."""

    layers: tuple[str, ...]
    steps: tuple[Step, ...] = ()

    @property
    def name(self) -> str:
        """The band's name, such as "TMI rtp vd" or "Th/K"."""
        return " ".join(["/".join(self.layers), *map(str, self.steps)])

    @property
    def needs_direction(self) -> bool:
        """Whether it needs the direction of the Earth's field."""
        return Step("rtp") in self.steps

    def unit(self, units: Mapping[str, str]) -> str:
        """Return the band's unit, given each layer's. It is "" if it depends on an unknown one."""
        first, *under = (units[layer] for layer in self.layers)
        unit, order = ratio_unit(first, *under) if under else first, 0
        for step in self.steps:
            if step.word == "tilt":
                unit, order = "rad", 0
            order += step.word in ("vd", "thd", "as")
        if not (unit and order):
            return unit
        return f"{unit}/m{order if order > 1 else ''}"

    def starts_with(self, other: Derivation) -> bool:
        """Return whether `other` is this band, or a stage on the way to it."""
        return (self.layers, self.steps[: len(other.steps)]) == (other.layers, other.steps)


def read_filters(text: str, names: Sequence[str]) -> list[Derivation]:
    """Return the bands that the text asks of layers with these names, or raise a `SettingError`."""
    bands: list[Derivation] = []
    for line in re.findall(r'(?:"[^"\r\n]*"|[^;\r\n])+', text):
        subjects, _, filters = line.rpartition(":")
        if ":" in re.sub(r'"[^"]*"', "", subjects):
            raise SettingError(f'In "{line.strip()}", put ; or a new line before each layer.')
        layers = [_find_layer(name, names) for name in given_names(subjects, unique=False)]
        if layers and not filters.strip(" ,"):
            raise SettingError(f'"{line.strip()}" has no filter. {_CHOICES}')
        for chain in filter(None, map(one_line, filters.split(","))):
            bands += _read_chain(chain, layers, names)
            if len(bands) > MAX_LAYERS:
                raise SettingError(f"The filters give more than {MAX_LAYERS} bands, the limit.")
    if not bands:
        raise SettingError(f"No filter was given. {_CHOICES}")
    return list(dict.fromkeys(bands))


def _read_chain(chain: str, layers: Sequence[str], names: Sequence[str]) -> list[Derivation]:
    """The bands of one item of the list. If it names no `layers`, it acts on them all."""
    parts = re.split(" then ", chain, flags=re.IGNORECASE)
    if "/" in parts[0]:
        numerator, _, denominator = parts[0].partition("/")
        ratio = _find_layer(numerator, names), _find_layer(denominator, names)
        return [Derivation(ratio, _read_steps(parts[1:]))]
    bands = [Derivation((layer,), _read_steps(parts)) for layer in layers or names]
    if not layers and len(bands) > 1 and bands[0].needs_direction:
        raise SettingError(
            f'Say which of {quoted(names)} is the magnetic layer, as in "{names[0]}: {chain}".'
        )
    return bands


def _read_steps(parts: Sequence[str]) -> tuple[Step, ...]:
    return tuple(step for step in map(_read_step, parts) if step.word != "keep")


def _read_step(text: str) -> Step:
    match = _STEP.fullmatch(text.lower())
    word, number, unit = match.groups() if match else ("", "", "")
    if word in PLAIN_FILTERS and not number:
        return Step(word)
    if word not in LENGTH_FILTERS:
        raise SettingError(f'"{text}" is not a filter. {_CHOICES}')
    metres = float(number or 0) * metres_in(unit or "m")
    if not _LENGTHS[0] <= metres <= _LENGTHS[1]:
        raise SettingError(
            f'"{text}" needs a length from {_LENGTHS[0]} to {_LENGTHS[1]:,} metres, '
            f'as in "{word} 500".'
        )
    return Step(word, metres)


def _find_layer(name: str, names: Sequence[str]) -> str:
    name = name.strip().strip('"')
    matches = matching_fields(name, names)
    if len(matches) != 1:
        raise SettingError(
            f'The filters name "{name}", but the layers are {quoted(names)}.'
            + suggestion(name, names)
        )
    return matches[0]
