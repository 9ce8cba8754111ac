"""Names of layers, fields and classes: cleaning them, matching them and making them unique."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import count

from .errors import InputError, ModelError, SettingError
from .wording import quoted

# Persian and Indic words are spelled with joiners, and emoji with joiners and tags.
_JOINER = "[\u200c\u200d\U000e0020-\U000e007f]"
_SPELLING = re.compile(rf"(?<=[^\x00-\x7f]){_JOINER}")

_UNIT = re.compile(r"[\s_]*[(\[].*[)\]]$|[\s_]+(pp[mbt]|wt[\s_.]*(%|pct)|pct|g/t|mg/kg)$|\s*%$")


def unique_names(
    options: Sequence[Sequence[str]], origins: Sequence[object]
) -> tuple[list[str], set[str]]:
    """For each layer, the first of its options that tells it apart, or else a numbered name. Those
    that had to be numbered though their origins differ are given again."""
    options = [[one_line(name) or "layer" for name in each] for each in options]
    names = [each[0] for each in options]
    for level in range(1, len(options[0])):
        uses = Counter(map(name_key, names))
        longer_uses = Counter(name_key(each[level]) for each in options)
        names = [
            each[level] if longer_uses[name_key(each[level])] < uses[name_key(name)] else name
            for name, each in zip(names, options, strict=True)
        ]
    sharers: dict[str, set[object]] = defaultdict(set)
    for name, origin in zip(names, origins, strict=True):
        sharers[name_key(name)].add(origin)
    unique: dict[str, str] = {}
    ambiguous = set()
    for name in names:
        numbered = (name if copy == 1 else f"{name} ({copy})" for copy in count(1))
        free = next(each for each in numbered if name_key(each) not in unique)
        unique[name_key(free)] = free
        if len(sharers[name_key(name)]) > 1:
            ambiguous.add(free)
    return list(unique.values()), ambiguous


def find_layers(
    wanted: Sequence[str], names: Sequence[str], ambiguous: Collection[str], by_order: bool
) -> list[int]:
    """The index among `names` of each layer of a model. Case does not matter."""
    if by_order:
        if len(wanted) != len(names):
            raise ModelError(
                f"The model has {len(wanted)} layers ({quoted(wanted)}), "
                f"but {len(names)} were given ({quoted(names)})."
            )
        return list(range(len(names)))
    index = {name_key(name): position for position, name in enumerate(names)}
    remedy = f"Rename them, give their names, or match by order and give them as {quoted(wanted)}."
    if absent := [name for name in wanted if name_key(name) not in index]:
        raise ModelError(
            f"The model needs {quoted(absent)}, but the layers given are {quoted(names)}. {remedy}"
        )
    found = [index[name_key(name)] for name in wanted]
    if tied := [names[position] for position in found if names[position] in ambiguous]:
        raise ModelError(f'Several layers are called "{tied[0]}". {remedy}')
    return found


def given_names(text: str, unique: bool = True) -> list[str]:
    """Names between commas. One that holds a comma is put in double quotes."""
    parts = re.findall(r'(?:"[^"]*"|[^,])+', text)
    names = [name for part in parts if (name := one_line(part.strip().strip('"')))]
    if unique and len(set(map(name_key, names))) < len(names):
        raise SettingError(f"The names {quoted(names)} must all differ.")
    return names


def chosen_names(own: Sequence[str], text: str) -> list[str]:
    """The names that the user gave for these, if any."""
    chosen = given_names(text)
    if chosen and len(chosen) != len(own):
        raise SettingError(f"{len(chosen)} names were given for {len(own)} bands ({quoted(own)}).")
    return chosen


def name_key(name: str) -> str:
    return unicodedata.normalize("NFC", unjoined(name)).casefold()


def one_line(text: str) -> str:
    """The text with single spaces, and without the characters that XML cannot hold or that
    cannot be seen. A joiner stays, unless it has strayed into ASCII."""
    if not text.isprintable():
        text = "".join(
            c if c.isprintable() or _SPELLING.match(text, at) else " " for at, c in enumerate(text)
        )
    return " ".join(text.split())


def unjoined(text: str) -> str:
    """With spaces for joiners, as many type them, so that names can be compared."""
    return text if text.isascii() else re.sub(_JOINER, " ", text)


def find_field(name: str, columns: Collection[str]) -> str:
    """The field of that name, or else the only one that differs just in case, spaces or a unit."""
    if found := _matches(name, columns):
        if len(found) > 1:
            raise InputError(f'"{name}" could be any of {quoted(found)}. Give its full name.')
        return found[0]
    raise InputError(f'There is no field "{name}". The fields are {quoted(list(columns))}.')


def _matches(name: str, columns: Collection[str]) -> list[str]:
    keys = [str, lambda text: name_key(text.strip()), _bare]
    if "\ufffd" in name:  # a dialog offers the fields of a Windows file without their accents
        keys.append(lambda text: re.sub(r"[^\x00-\x7f]+", "\ufffd", text))
    for key in keys:
        if found := [column for column in columns if key(column) == key(name)]:
            # Two units are two quantities.
            return [each for each in found if not _other_unit(each, name)]
    return []


def _bare(name: str) -> str:
    return _UNIT.sub("", " ".join(unicodedata.normalize("NFKC", name).casefold().split()))


def _other_unit(first: str, second: str) -> bool:
    units = [_UNIT.search(name.strip().casefold()) for name in (first, second)]
    words = {re.sub(r"wt|[\W_]", "", unit[0].replace("%", "pct")) for unit in units if unit}
    return len(words) > 1
