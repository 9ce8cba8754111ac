"""The classes that training samples name."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..arrays import Integers
from ..errors import InputError
from ..feedback import Feedback
from ..tables.values import categories
from ..wording import quoted
from .characters import MAX_CLASSES


def class_codes(
    labels: Sequence[object], what: str, feedback: Feedback
) -> tuple[tuple[str, ...], Integers]:
    """The classes in order of name, and each label's from 0, or −1 where it is blank."""
    codes, names = categories(np.fromiter(labels, object, len(labels)))
    if not names:
        raise InputError(
            f"None of the {what} has a class. Check the class field and the selection."
        )
    if len(names) > MAX_CLASSES:
        raise InputError(
            f"The {what} have {len(names):,} classes, such as {quoted(names[:3])}, and LVQ takes "
            f"up to {MAX_CLASSES}. Choose a field that holds classes, not sample names."
        )
    if blank := np.count_nonzero(codes < 0):
        feedback.note(f"Left out {blank:,} of {len(codes):,} {what}, whose class is blank.")
    return names, codes
