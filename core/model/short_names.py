"""Layer names as a legend shows them, without the words that they share."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from ..names import name_key

# A word with the separators that follow it. A hyphen between digits is part of a range.
_WORD = re.compile(r"(?:[^\s_-]|(?<=\d)-(?=\d))+[\s_-]*|[\s_-]+")
_SEPARATORS = " _-"
# Without these, "K_over_Th" would pass for K, and "depth_to_basement" for its height.
_LINKS = frozenset({"over", "per", "ratio", "to", "from", "minus"})
# Anything shorter saves little, and may be an element, as in "U_Th".
_SHORTEST_AFFIX = 3


def short_names(layers: Sequence[str]) -> list[str]:
    """Return the names without a prefix or suffix that all share.

    A prefix that only some share goes too, if it is several words, as a survey's name is, or if
    several words remain. Names stay distinct, and each keeps a letter.

    >>> short_names(["area7_K_grid", "area7_Th_grid"])
    ['K', 'Th']
    >>> short_names(["index_ferrous_iron", "index_clay_minerals", "mag_rtp", "mag_tilt"])
    ['ferrous_iron', 'clay_minerals', 'mag_rtp', 'mag_tilt']
    """
    words = [_WORD.findall(name) for name in layers]
    start = _shared_words(words)
    words = [name[start:] for name in words]
    end = _shared_words([name[::-1] for name in words])
    words = [name[: len(name) - end] for name in words]

    families: dict[str, list[list[str]]] = {}
    for name in words:
        families.setdefault(_key(name[:1]), []).append(name)
    shared = {first: _shared_words(family) for first, family in families.items()}
    full, short = [_join(name) for name in words], []
    for name in words:
        count = shared[_key(name[:1])]
        spelled = sum(_key([word]).isalpha() and len(_key([word])) > 2 for word in name[count:])
        starts_with_letter = _join(name[count:])[:1].isalpha()
        short.append(
            _join(name[count:] if spelled > 1 or (count > 1 and starts_with_letter) else name)
        )
    uses = Counter(map(name_key, short + [a for a, b in zip(full, short, strict=True) if a != b]))
    names = [new if uses[name_key(new)] == 1 else old for old, new in zip(full, short, strict=True)]
    return names if len(set(map(name_key, names))) == len(layers) else list(layers)


def name_after(previous: str, name: str, layers: Sequence[str]) -> str:
    """Return a layer's name as it reads straight after another's, with no prefix said twice.

    >>> name_after("resistivity_0_5m", "resistivity_5_10m", ["mag"])
    '5_10m'
    """
    words = _WORD.findall(name)
    rest = _join(words[_shared_words([_WORD.findall(previous), words]) :])
    # The rest must not pass for another layer, or for the end of one.
    clash = any(name_key(other).endswith(name_key(rest)) for other in layers if other != name)
    return name if clash else rest


def layers_in_name(name: str, layers: Sequence[str]) -> list[int]:
    """Return the indices of the layers that a class's name speaks of, given their short names.

    >>> layers_in_name("high res_0_5m, low 5_10m", ["K", "res_0_5m", "res_5_10m"])
    [1, 2]
    """
    found: list[int] = []
    for phrase in name.split(", "):
        spellings = list(enumerate(layers))
        if found:
            previous = layers[found[-1]]
            spellings += [(at, name_after(previous, own, layers)) for at, own in enumerate(layers)]
        if said := [(len(text), at) for at, text in spellings if f" {text} " in f" {phrase} "]:
            found.append(max(said)[1])
    return found


def _shared_words(names: Sequence[Sequence[str]]) -> int:
    """Return how many leading words two or more names share and can do without."""
    if len(names) < 2:
        return 0
    count = 0
    while all(
        _key(name[count : count + 1]) == _key(names[0][count : count + 1])
        and any(map(str.isalpha, _join(name[count + 1 :])))
        for name in names
    ):
        count += 1
    affix = names[0][:count]
    linked = any(_key([word]) in _LINKS for name in names for word in name[: count + 1])
    return 0 if linked or len(_key(affix)) < _SHORTEST_AFFIX else count


def _join(words: Sequence[str]) -> str:
    return "".join(words).rstrip(_SEPARATORS)


def _key(words: Sequence[str]) -> str:
    return _join(words).casefold()
