"""Lists of groups as people type them, such as "1-4, 13-16: fluid"."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from ..errors import SettingError
from ..formats.text import one_line

# Hyphen, the dashes that word processors put in its place, and minus.
_THROUGH = re.compile(r"\s*(?:[-\u2010-\u2015\u2212]+|\.{2,}|…|\bto\b)\s*", re.IGNORECASE)
_BETWEEN = re.compile(r"(?:[\s,+&]|\band\b)+", re.IGNORECASE)
_SPAN = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")

_QUOTED = r'"(?:[^"\r\n]|"")*"|“[^“”\r\n]*”'
# Quotes count only around a whole name, so that one which stands for inches opens nothing.
_LINE = re.compile(
    rf"(?:(?P<before>[^;:=\r\n]*)[:=][ \t]*(?P<last>{_QUOTED})[ \t]*"
    rf"|[ \t]*(?P<first>{_QUOTED})[ \t]*[:=](?P<after>[^;\r\n]*)"
    r"|[^;\r\n]+)(?![^;\r\n])"
)


@dataclass(frozen=True)
class Group:
    """`members` are classes counted from 0, in rising order."""

    members: tuple[int, ...]
    name: str = ""


def read_groups(text: str, count: int) -> list[Group]:
    """The groups of `count` classes in the order typed. Lines with the same name are one group.

    >>> read_groups("1-2, 5: fluid; 3", 6)
    [Group(members=(0, 1, 4), name='fluid'), Group(members=(2,), name='')]
    """
    groups: dict[str | int, Group] = {}
    seen: dict[int, tuple[str | int, str]] = {}
    for place, found in enumerate(each for each in _LINE.finditer(text) if each[0].strip()):
        line = found[0].strip()
        members, name = _line(found, count)
        key = name.casefold() or place
        for member in members:
            owner, other = seen.setdefault(member, (key, line))
            if owner != key:
                raise SettingError(
                    f'Class {member + 1} is in two groups, "{other}" and "{line}". '
                    "Keep it in one of them."
                )
        earlier = groups.get(key, Group((), name))
        groups[key] = Group(tuple(sorted({*earlier.members, *members})), earlier.name)
    return list(groups.values())


def spans_text(members: Sequence[int]) -> str:
    """Rising classes counted from 0, as they would be typed.

    >>> spans_text([0, 1, 2, 6])
    '1-3, 7'
    """
    runs = groupby(enumerate(members), lambda pair: pair[1] - pair[0])
    spans = ([member + 1 for _, member in run] for _, run in runs)
    return ", ".join(f"{s[0]}-{s[-1]}" if len(s) > 1 else str(s[0]) for s in spans)


def group_text(group: Group) -> str:
    """A line that `read_groups` reads back, whatever is in the name.

    >>> print(group_text(Group((0, 1), 'Unit 2: "wet" clay')))
    1-2: "Unit 2: ""wet"" clay"
    """
    name = one_line(group.name).replace('"', '""')
    return f'{spans_text(group.members)}: "{name}"'


def _line(found: re.Match[str], count: int) -> tuple[list[int], str]:
    line, quoted = found[0].strip(), found["last"] or found["first"]
    if quoted and (spans := read_spans(found["before"] or found["after"] or "")):
        name = quoted[1:-1].replace('""', '"')
    else:
        spans, name = _unquoted(line)
    if not spans:
        raise SettingError(
            f'The group "{line}" cannot be read. Write class numbers, then a colon and a name '
            'if you want one: "1-4, 13-16: fluid". Put each group on a line of its own, and '
            "a name that has ; : or = in double quotes."
        )
    if unknown := [number for span in spans for number in span if not 1 <= number <= count]:
        raise SettingError(
            f'The group "{line}" has class {unknown[0]}, but the model\'s classes are 1 to {count}.'
        )
    members = [member for span in spans for member in range(min(span) - 1, max(span))]
    return members, one_line(name)


def _unquoted(line: str) -> tuple[list[tuple[int, int]], str]:
    numbers, name = [*re.split("[:=]", line, maxsplit=1), ""][:2]
    spans = read_spans(numbers)
    if not spans:
        spans, name = read_spans(name), numbers
    # Numbers and a second colon in the name mean that two groups have run together.
    if re.search(r"\d\s*[:=]", name):
        spans = []
    return spans, re.sub('^["“](.*)["”]$', r"\1", one_line(name))


def read_spans(text: str) -> list[tuple[int, int]]:
    """Empty unless the whole text is numbers and ranges."""
    found = [_SPAN.fullmatch(word) for word in _BETWEEN.split(_THROUGH.sub("-", text)) if word]
    spans = [(int(each[1]), int(each[2] or each[1])) for each in found if each]
    return spans if len(spans) == len(found) else []
