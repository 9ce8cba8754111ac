"""The measures: what a model can say about each cell besides its class.

Each is declared once, here. A method lists those that it gives, and the outputs of every
interface follow from that list.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats

# A stop of a colour ramp: value, colour and legend label
Stop = tuple[float, str, str]


@dataclass(frozen=True)
class Measure:
    """One value for each cell, or with `per_class` one for each cell and class.

    `name` is that of its output and its array, `label` and `help` are for dialogs, and `band`
    names its band in a raster. `ramp` returns its colour ramp, given the model's usual distances.
    `needs` says which models have it, for the message to a user who asks another for it.
    """

    name: str
    label: str
    help: str
    band: str
    needs: str = ""
    ramp: Callable[[Floats], Sequence[Stop]] = lambda usual_distances: ()
    per_class: bool = False


def _distance_ramp(usual_distances: Floats) -> list[Stop]:
    """Pale for the cells that fit, so that the few that do not stand out."""
    # The stops of a ramp must differ, even where the distances are all the same.
    nudges = np.array([1, 2, 3]) * 1e-6 * (usual_distances[-1] or 1)
    half, most, nearly_all = (usual_distances + nudges).tolist()
    return [
        (half, "#f5f5f0", f"{half:.3g} typical"),
        (most, "#fee391", f"{most:.3g} farthest 10%"),
        (nearly_all, "#ec7014", f"{nearly_all:.3g} farthest 1%"),
        (2 * nearly_all, "#67001f", f"{2 * nearly_all:.3g} and over: fits no class"),
    ]


SILHOUETTE = Measure(
    "silhouette",
    "Silhouette",
    "How well each cell fits its class, from −1 to 1.",
    band="Silhouette",
    needs="K-means, IW k-means++ or a Gaussian mixture",
    ramp=lambda usual_distances: (
        (-0.5, "#b2182b", "−0.5 nearer another class"),
        (0.0, "#f7f7f7", "0 between classes"),
        (0.5, "#4393c3", "0.5 well placed"),
        (1.0, "#053061", "1"),
    ),
)
DISTANCE = Measure(
    "distance",
    "Distance",
    "How far each cell is from its prototype. High values fit no class.",
    band="Distance to prototype",
    ramp=_distance_ramp,
)
PROBABILITIES = Measure(
    "probabilities",
    "Probabilities",
    "A band for each class. They sum to 1.",
    band="Probability of class",
    needs="a Gaussian mixture or a model made by classify",
    ramp=lambda usual_distances: (
        (0.0, "#f7fbff", "0 another class"),
        (0.5, "#6baed6", "0.5 as likely as not"),
        (1.0, "#08306b", "1 this class"),
    ),
    per_class=True,
)
ENTROPY = Measure(
    "entropy",
    "Entropy",
    "A Gaussian mixture's doubt, from 0 (none) to 1 (any class).",
    band="Entropy",
    needs="a Gaussian mixture",
    ramp=lambda usual_distances: (
        (0.0, "#f5f5f0", "0 one class is certain"),
        (0.25, "#fdae6b", "0.25"),
        (0.5, "#c51b7d", "0.5"),
        (1.0, "#2d004b", "1 all are equally likely"),
    ),
)
CONFIDENCE = Measure(
    "confidence",
    "Confidence",
    "From 0 to 1: the probability of each cell's class, or for LVQ its lead over the next.",
    band="Confidence",
    needs="a model made by classify or LVQ",
    ramp=lambda usual_distances: (
        (0.0, "#f7fbff", "0 in doubt"),
        (0.5, "#4393c3", "0.5"),
        (1.0, "#053061", "1 certain"),
    ),
)
NOVELTY = Measure(
    "novelty",
    "Novelty",
    "How far each cell is from the most similar training sample. Over 1, it is unlike any.",
    band="Novelty",
    needs="a model made by classify",
    ramp=lambda usual_distances: (
        (0.5, "#f5f5f0", "0.5 like a training sample"),
        (0.999, "#fee391", "up to 1"),
        (1.0, "#ec7014", "1 and over: unlike any"),
        (2.0, "#67001f", "2"),
    ),
)
# Its values are codes for sets of classes, so it has a palette in place of a ramp.
CHARACTERS = Measure(
    "characters",
    "Characters",
    "The LVQ classes that accept each cell: one, several or none.",
    band="Characters",
    needs="an LVQ model",
)
# It drives a mixture's fade and is kept as an array, but has no file of its own.
MARGIN = Measure(
    "margin",
    "Probability margin",
    "The probability of a cell's class, less that of the next.",
    band="Probability margin",
    needs="a Gaussian mixture",
)

MEASURES = {
    measure.name: measure
    for measure in (
        SILHOUETTE,
        DISTANCE,
        PROBABILITIES,
        ENTROPY,
        CONFIDENCE,
        NOVELTY,
        CHARACTERS,
        MARGIN,
    )
}
