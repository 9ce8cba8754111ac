"""Names of layers, fields and classes: cleaning them, matching them and making them unique."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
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
    """Return for each layer the first of its options that tells it apart, or else a numbered name.
    Also return the names that had to be numbered although their origins differ."""
    options = [[one_line(name) or "layer" for name in choices] for choices in options]
    names = [choices[0] for choices in options]
    for level in range(1, len(options[0])):
        uses = Counter(map(name_key, names))
        longer_uses = Counter(name_key(choices[level]) for choices in options)
        names = [
            choices[level] if longer_uses[name_key(choices[level])] < uses[name_key(name)] else name
            for name, choices in zip(names, options, strict=True)
        ]
    sharers: dict[str, set[object]] = defaultdict(set)
    for name, origin in zip(names, origins, strict=True):
        sharers[name_key(name)].add(origin)
    unique: dict[str, str] = {}
    ambiguous = set()
    for name in names:
        numbered = (name if copy == 1 else f"{name} ({copy})" for copy in count(1))
        free = next(option for option in numbered if name_key(option) not in unique)
        unique[name_key(free)] = free
        if len(sharers[name_key(name)]) > 1:
            ambiguous.add(free)
    return list(unique.values()), ambiguous


def find_layers(
    wanted: Sequence[str], names: Sequence[str], ambiguous: Collection[str], by_order: bool
) -> list[int]:
    """Return the index among `names` of each layer of a model. Case does not matter."""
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
    matches = [index[name_key(name)] for name in wanted]
    if tied := [names[position] for position in matches if names[position] in ambiguous]:
        raise ModelError(f'Several layers are called "{tied[0]}". {remedy}')
    return matches


def given_names(text: str, unique: bool = True) -> list[str]:
    """Split names at commas. One that holds a comma is put in double quotes."""
    parts = re.findall(r'(?:"[^"]*"|[^,])+', text)
    names = [name for part in parts if (name := one_line(part.strip().strip('"')))]
    if unique and len(set(map(name_key, names))) < len(names):
        raise SettingError(f"The names {quoted(names)} must all differ.")
    return names


def listed_fields(fields: str | Iterable[str], columns: Collection[str]) -> list[str]:
    """Return the fields in a text or a list. A text is split at commas, unless it is a column."""
    names: list[str] = []
    for text in [fields] if isinstance(fields, str) else map(str, fields):
        names += [text] if matching_fields(text, columns) else given_names(text)
    return names


def chosen_names(defaults: Sequence[str], text: str) -> list[str]:
    """Return the names that the user gave in place of the `defaults`, if any."""
    chosen = given_names(text)
    if chosen and len(chosen) != len(defaults):
        raise SettingError(
            f"{len(chosen)} names were given for {len(defaults)} bands ({quoted(defaults)})."
        )
    return chosen


def suggestion(name: str, names: Iterable[str]) -> str:
    """Return a sentence, after a space, that offers the nearest of the names, if any is near."""
    known = {name_key(option): option for option in names}
    key = name_key(name)
    nearest = get_close_matches(key, known, 1) or [k for k in known if k.startswith(key)]
    return f' Did you mean "{known[nearest[0]]}"?' if nearest else ""


def name_key(name: str) -> str:
    """Return the key by which names match: the same whatever their case or Unicode form."""
    return unicodedata.normalize("NFC", unjoined(name)).casefold()


def heading_key(heading: str) -> str:
    """Return the looser key by which headings are recognised: their letters and digits alone."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", heading).casefold()))


def one_line(text: str) -> str:
    """Return the text with single spaces, and without the characters that XML cannot hold or that
    cannot be seen. A joiner stays, unless it has strayed into ASCII."""
    if not text.isprintable():
        text = "".join(
            c if c.isprintable() or _SPELLING.match(text, at) else " " for at, c in enumerate(text)
        )
    return " ".join(text.split())


def unjoined(text: str) -> str:
    """Replace joiners by spaces, as many type them, so that names can be compared."""
    return text if text.isascii() else re.sub(_JOINER, " ", text)


def find_field(name: str, columns: Collection[str]) -> str:
    """Return the one field among `matching_fields`, or raise an error that lists the choices."""
    if matches := matching_fields(name, columns):
        if len(matches) > 1:
            raise InputError(f'"{name}" could be any of {quoted(matches)}. Give its full name.')
        return matches[0]
    raise InputError(
        f'There is no field "{name}". The fields are {quoted(list(columns))}.'
        + suggestion(name, columns)
    )


def matching_fields(name: str, columns: Collection[str]) -> list[str]:
    """Return the field of that name, or else those that differ just in case, spaces or a unit."""
    keys = [str, lambda text: name_key(text.strip()), without_unit]
    if "\ufffd" in name:  # a dialog offers the fields of a Windows file without their accents
        keys.append(lambda text: re.sub(r"[^\x00-\x7f]+", "\ufffd", text))
    for key in keys:
        if matches := [column for column in columns if key(column) == key(name)]:
            # Two units are two quantities.
            return [match for match in matches if not _other_unit(match, name)]
    return []


def without_unit(name: str) -> str:
    """Return a field's name in lower case, without a unit such as "(ppm)", "_pct" or "%"."""
    return _UNIT.sub("", " ".join(unicodedata.normalize("NFKC", name).casefold().split()))


def _other_unit(first: str, second: str) -> bool:
    units = [_UNIT.search(name.strip().casefold()) for name in (first, second)]
    words = {re.sub(r"wt|[\W_]", "", unit[0].replace("%", "pct")) for unit in units if unit}
    return len(words) > 1
