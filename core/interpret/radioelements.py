"""What a plot can show: layers, and K, Th and U found by name or worked out from a ratio."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats

ELEMENTS = ("K", "Th", "U")
_SPELLINGS = {
    "K": "k k2o pot potassium potassio potasio kalium kperc kpct kconc",
    "Th": "th eth tho thor thorium torio thppm thconc",
    "U": "u eu ura uran uranium uranio uppm uconc",
}
_ELEMENT_OF = {word: element for element, words in _SPELLINGS.items() for word in words.split()}
# As in "ThK". The case matters, and "UK" is left alone, since it is more often the country.
_JOINED_RATIO = re.compile(r"(?<![A-Za-z])(?!UK)(K|Th|U)(K|Th|U)(?![A-Za-z])")


@dataclass(frozen=True)
class Quantity:
    """The layer in `row`, multiplied or divided by another if `times` or `over` gives its row."""

    label: str
    row: int
    times: int | None = None
    over: int | None = None

    def of(self, values: Floats) -> Floats:
        """Return its values, from those of all layers. A ratio to zero or less has none."""
        own: Floats = values[self.row]
        if self.times is not None:
            return own * values[self.times]
        if self.over is not None:
            return own / np.where(values[self.over] > 0, values[self.over], np.nan)
        return own


def find_radioelements(layers: Sequence[str], labels: Sequence[str]) -> dict[str, Quantity]:
    """Return those of K, Th and U that the layers give, by their symbols.

    An element with no layer of its own is worked out from its ratio with one that has.

    >>> find_radioelements(["k_pct", "eTh", "U_over_Th"], ["K", "eTh", "U/Th"])["U"]
    Quantity(label='U (from U/Th)', row=1, times=2, over=None)
    """
    named = [_elements_in(layer) for layer in layers]
    found: dict[str, Quantity] = {}
    # The shortest name first, so that "K" is preferred to "K_texture".
    for row in sorted(range(len(layers)), key=lambda row: len(layers[row])):
        if len(named[row]) == 1:
            found.setdefault(named[row][0], Quantity(labels[row], row))
    measured = dict(found)
    for row, elements in enumerate(named):
        if len(elements) == 2:
            top, bottom = elements
            source = f"(from {top}/{bottom})"
            if bottom in measured:
                found.setdefault(top, Quantity(f"{top} {source}", measured[bottom].row, times=row))
            if top in measured:
                quantity = Quantity(f"{bottom} {source}", measured[top].row, over=row)
                found.setdefault(bottom, quantity)
    return found


def _elements_in(name: str) -> list[str]:
    """Return the elements in a name, in order. A power, as in U2/Th, makes it no plain ratio."""
    name = _JOINED_RATIO.sub(r"\1/\2", name)
    words = re.findall(r"k2o|(?:u|th|k)[2²](?!\d)|[^\W\d_]+", name.casefold())
    if any(word[-1] in "2²" for word in words):
        return []
    return [_ELEMENT_OF[word] for word in words if word in _ELEMENT_OF]
