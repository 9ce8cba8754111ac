"""The field that tells which rows of a table belong together, as those of one well do."""

from __future__ import annotations

import re
from collections.abc import Collection

import numpy as np

from ..arrays import Integers
from ..errors import InputError
from ..formats.categories import categories
from ..formats.headings import heading_words
from ..names import find_field, matching_fields
from .records import Records

GROUP_FIELD = (
    "Group field, such as the well",
    "Rows of one well, hole or site are alike, so they are held out together when accuracy is "
    'measured. Left blank, a field with such a name is used. "none" uses no field.',
)
# The most telling first
_GROUPS = (
    r"(?:drill|bore)?hole|[bd]h|well(?:bore)?|uwi|boring|sondage",
    r"site|locality|station|stn|outcrop|pit|trench|core",
)
_NAMING = r"(?:id|name|no|nr|num|number|code)?"


def find_group_field(records: Records, given: str, class_field: str) -> str:
    """Return the field that was given, or else an obvious one, or else ""."""
    if given.casefold() == "none" and not matching_fields(given, records.columns):
        return ""
    if given:
        try:
            name = find_field(given, records.columns)
        except InputError as error:
            raise InputError(f'Choose the group field of "{records.name}". {error}') from error
        if name == class_field:
            raise InputError(f'"{name}" holds the class, so it cannot be the group field too.')
        return name
    named = possible_group_fields(records.columns, "")
    classes = categories(records.columns[class_field])[0]
    return next((name for name in named if _is_usable(group_numbers(records, name), classes)), "")


def possible_group_fields(names: Collection[str], given: str) -> list[str]:
    """Return the fields that match the one given, or else those named like a well or a site."""
    if given:
        return list(matching_fields(given, names))
    return [
        name
        for pattern in _GROUPS
        for name in names
        if re.fullmatch(f"(?:{pattern}){_NAMING}", "".join(heading_words(name)))
    ]


def group_numbers(records: Records, field: str) -> Integers:
    """Return each row's group, from 0. A row whose field is blank is a group of its own."""
    codes, names = categories(records.columns[field], is_blank=lambda name: not name)
    return np.where(codes < 0, len(names) + np.arange(len(codes)), codes)


def _is_usable(groups: Integers, classes: Integers) -> bool:
    """Whether groups repeat, and holding one out leaves some class of it to learn from."""
    groups, classes = groups[classes >= 0], classes[classes >= 0]
    pairs = np.unique([classes, groups], axis=1).shape[1]
    return len(np.unique(groups)) < len(groups) and pairs > len(np.unique(classes))
