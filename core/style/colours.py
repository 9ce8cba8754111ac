"""Colours for the classes of a map."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..arrays import Integers

# The hues of the first seven come from Okabe and Ito's palette for colour-blind readers. All twelve
# were then shifted until they stayed apart under the three dichromacies, and until none looked like
# another when faded toward white, as doubtful cells are. tests/test_colours.py holds the limits.
_PALETTE = (
    "DF9100",  # ochre
    "2775C1",  # blue
    "1FAE7E",  # green
    "C074A7",  # mauve
    "F3E339",  # yellow
    "B83A1D",  # brick
    "66DCFB",  # sky
    "4E2E7E",  # indigo
    "5F3C21",  # brown
    "A5D389",  # sage
    "A494F9",  # lavender
    "115149",  # pine
)


def class_colours(count: int) -> NDArray[np.uint8]:
    """Return sRGB colours (0–255) for `count` classes, with shape (count, 3).

    A class keeps its colour whatever the count. The first twelve suit colour-blind readers; each
    later one is the candidate farthest from all before it. Colours repeat only past 3,000 classes.
    """
    colours = np.array([list(bytes.fromhex(code)) for code in _PALETTE], dtype=np.uint8)
    if count > len(colours):
        colours = np.vstack([colours, _farthest_colours(colours, count - len(colours))])
    return colours[np.arange(count) % len(colours)]


def hex_colour(colour: Sequence[int] | Integers) -> str:
    return "#" + bytes(map(int, colour)).hex()


def class_hex_colours(count: int) -> list[str]:
    return [hex_colour(each) for each in class_colours(count)]


def _farthest_colours(taken: NDArray[np.uint8], count: int) -> NDArray[np.uint8]:
    """Pick up to `count` more colours, each as far as possible from `taken` and from the others."""
    levels = np.arange(36, 229, 12)  # short of 0 and 255, which give neon colours
    candidates = np.stack(np.meshgrid(levels, levels, levels)).reshape(3, -1)
    # Greys and pale tints would pass for faded cells or for the background.
    usable = (np.ptp(candidates, axis=0) >= 60) & (candidates.min(axis=0) < 150)
    candidates = candidates[:, usable]

    def distance(colour: NDArray[np.integer]) -> NDArray[np.integer]:
        # The weights follow the eye roughly. Integers break ties alike on every platform.
        red, green, blue = (candidates - colour[:, np.newaxis]) ** 2
        return 3 * red + 4 * green + 2 * blue

    nearest = np.min([distance(colour) for colour in taken], axis=0)
    picked = np.empty((min(count, len(nearest)), 3), dtype=np.uint8)
    for colour in picked:
        colour[:] = candidates[:, nearest.argmax()]
        nearest = np.minimum(nearest, distance(colour))
    return picked
