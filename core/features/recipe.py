"""The text in which a user sets transforms, such as `Res: log; K, Th, U: clr, group`."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from ..errors import SettingError
from ..names import given_names, matching_fields, name_key, suggestion
from ..settings import Settings, setting
from ..wording import quoted

# word: (the numbers that may follow it, as a test; how it is written)
_WORDS: dict[str, tuple[Callable[..., bool], str]] = {
    "log": (lambda base=10: base > 1, "log"),
    "asinh": (lambda scale=1: scale > 0, "asinh, or asinh and a positive scale"),
    "clip": (
        lambda low=1, high=None: 0 <= low < (100 - low if high is None else high) <= 100,
        "clip 2, or clip 2 98",
    ),
    "normal": (lambda: True, "normal"),
    "angle": (lambda period=360: period > 0, "angle 360 or angle 180"),
    "clr": (lambda: True, "clr"),
    "ilr": (lambda: True, "ilr"),
    "detrend": (lambda order=1: order in (1, 2, 3), "detrend, detrend 2 or detrend 3"),
    "depth": (lambda: True, "depth"),
    "weight": (lambda weight: 0 <= weight <= 1e6, "weight 2"),
    "group": (lambda weight=1: 0 < weight <= 1e6, "group, or group 2"),
    "none": (lambda: True, "none"),
    "skip": (lambda: True, "skip"),
    "use": (lambda: True, "use"),
}
_TOKEN = re.compile(r"([^\W\d_]+)|([-+]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:e[-+]?\d+)?)|([^\s,=()%°])")
_SPELLINGS = {
    r"\bln\b": f"log {math.e}",
    r"\bdetrend\s+(with\s+)?depth\b": "depth",
    r"\bnormal[ _-]?scores?\b": "normal",
    r"(?<=[\d%])[-–](?=\d)": " ",  # clip 2-98
}
_QUOTES = str.maketrans("“”„", '"""')


@dataclass(frozen=True, kw_only=True)
class TransformSettings(Settings):
    """The settings that say how layers are transformed before scaling."""

    transforms: str = setting(
        "",
        "Transforms (one per line, such as  Res: log)",
        "Layers, a colon, then steps: log, asinh, clip 2, normal, angle 360, angle 180, clr, ilr, "
        "detrend, weight 2, group (the layers count as one), skip, use, or none (no automatic "
        "transform). * stands for any text in a name, and ; for a new line.",
        multiline=True,
    )
    keep_spikes: bool = setting(
        False,
        "Leave spikes as they are",
        "By default, far outliers are limited so that they neither take a class nor flatten the "
        "rest. They still stand out in the distance output.",
    )


class InheritedTransforms(TransformSettings):
    """The transforms of an earlier run, which may name layers that this one does not have."""


@dataclass(frozen=True)
class Instruction:
    """One step as the user wrote it: its word, its numbers and the layers that it applies to."""

    word: str
    numbers: tuple[float, ...]
    layers: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join([self.word, *(f"{number:g}" for number in self.numbers)])


@dataclass(frozen=True)
class Recipe:
    """Instructions in the order written, with the layers under their real names.

    `left_out` has the reason for each layer that is not used, and `units` each layer's unit or "".
    """

    instructions: tuple[Instruction, ...] = ()
    keep_spikes: bool = False
    left_out: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)

    def layers_with(self, *words: str) -> set[str]:
        """Return the layers that are given any of these steps."""
        return {
            name
            for instruction in self.instructions
            if instruction.word in words
            for name in instruction.layers
        }

    def layers_to_use(self, names: Sequence[str]) -> list[str]:
        """Return the names that are not skipped.

        The last word on a layer counts, so `*: skip; K: use` leaves only K.
        """
        skipped: set[str] = set()
        for instruction in self.instructions:
            if instruction.word == "skip" or (instruction.word, instruction.numbers) == (
                "weight",
                (0,),
            ):
                skipped |= set(instruction.layers)
            elif instruction.word == "use":
                skipped -= set(instruction.layers)
        if skipped >= set(names):
            raise SettingError("The transforms skip every layer. Keep at least one.")
        return [name for name in names if name not in skipped]

    @property
    def periods(self) -> dict[str, float]:
        """The period of each layer that is an angle."""
        angles = [instruction for instruction in self.instructions if instruction.word == "angle"]
        return {
            name: (*instruction.numbers, 360.0)[0]
            for instruction in angles
            for name in instruction.layers
        }

    def without(self, reasons: Mapping[str, str]) -> Recipe:
        """Return the recipe with these layers left out, each for its reason."""
        kept = [name for name in self.units if name not in reasons]
        return replace(self.among(kept), left_out={**self.left_out, **reasons})

    def among(self, names: Sequence[str]) -> Recipe:
        """Return the recipe for only these layers."""
        kept = [
            replace(instruction, layers=tuple(name for name in instruction.layers if name in names))
            for instruction in self.instructions
        ]
        return replace(
            self, instructions=tuple(instruction for instruction in kept if instruction.layers)
        )


def read_recipe(
    preparation: TransformSettings, names: Sequence[str], units: Mapping[str, str] | None = None
) -> Recipe:
    """Parse the text of the transforms for layers with these names, or raise a `SettingError`."""
    instructions = []
    for line, _ in map(split_comment, recipe_lines(preparation.transforms)):
        if line:
            subjects, colon, steps = line.rpartition(":")
            if not (colon and subjects.strip() and steps.strip(" ,")):
                raise SettingError(
                    f'The transform "{line}" should be layers, a colon and steps, as in '
                    f'"{names[0]}: log".'
                )
            layers = _match_layers(subjects, names, isinstance(preparation, InheritedTransforms))
            instructions += [Instruction(*s, layers) for s in parse_steps(steps, line) if layers]
    units = dict.fromkeys(names, "") | dict(units or {})
    return Recipe(tuple(instructions), preparation.keep_spikes, units=units)


def plain_marks(text: str) -> str:
    """Return the text with the plain quotes and colons for which word processors put others."""
    return text.translate(_QUOTES).replace("\ufeff", "").replace("：", ":")


def recipe_lines(text: str) -> list[str]:
    """Split the text of the transforms at line ends and semicolons."""
    return [line.strip() for line in re.findall(r'(?:"[^"\r\n]*"|[^;\r\n])+', plain_marks(text))]


def split_comment(line: str) -> tuple[str, str]:
    """Return what a line asks for, and the comment that ends it. Either may be empty."""
    comment = re.search(r"^#.*|(?<=[\w)])\s+#\s[^:]*$", line)
    return (line[: comment.start()], comment[0]) if comment else (line, "")


def _match_layers(subjects: str, names: Sequence[str], lenient: bool) -> tuple[str, ...]:
    exact = {name_key(name): name for name in names}
    whole = name_key(" ".join(subjects.split()))
    layers = []
    for subject in [whole] if whole in exact else given_names(subjects, unique=False):
        key = name_key(subject)
        if key not in exact:
            key = re.sub(r"\.(tiff?|grd|ers|nc|asc|gxf)$", "", key.strip("'‘’"))
        matches = (
            [exact[key]]
            if key in exact
            else [n for k, n in exact.items() if _matches_pattern(key, k)]
        ) or matching_fields(subject, names)
        if not (matches or lenient):
            raise SettingError(
                f'The transforms name "{subject}", but the layers are {quoted(names)}.'
                + suggestion(subject, names)
            )
        layers += matches
    return tuple(dict.fromkeys(layers))


def _matches_pattern(pattern: str, name: str) -> bool:
    """Only * is special, since brackets and question marks occur in real names."""
    return fnmatchcase(name, re.sub(r"([\[?])", r"[\1]", pattern))


def parse_steps(text: str, line: str) -> list[tuple[str, tuple[float, ...]]]:
    """Return the word and numbers of each step in a text. An error quotes its whole `line`."""
    text = unicodedata.normalize("NFKC", text).lower()
    for spelling, meaning in _SPELLINGS.items():
        text = re.sub(spelling, meaning, text)
    steps: list[tuple[str, list[str]]] = []
    for word, number, other in _TOKEN.findall(text):
        if word in _WORDS:
            steps.append((word, []))
        elif number and steps:
            steps[-1][1].append(number)
        else:
            raise SettingError(
                f'"{word or number or other}" in the transform "{line}" is not a step. '
                f"The steps are {', '.join(_WORDS)}."
            )
    return [(word, _parse_numbers(word, written, line)) for word, written in steps]


def _parse_numbers(word: str, written: list[str], line: str) -> tuple[float, ...]:
    if word == "clip" and len(written) == 1 and re.search(r",[5-9]\d$", written[0]):
        raise SettingError(
            f'In the transform "{line}", {written[0]} could be one percentile or two. '
            f"Write {written[0].replace(',', '.')} or {written[0].replace(',', ' ')}."
        )
    numbers = tuple(float(text.replace(",", ".")) for text in written)
    allowed, form = _WORDS[word]
    try:
        fits = all(map(math.isfinite, numbers)) and allowed(*numbers)
    except TypeError:  # too many numbers, or too few
        fits = False
    if not fits:
        raise SettingError(f'In the transform "{line}", write this step as: {form}.')
    return numbers
