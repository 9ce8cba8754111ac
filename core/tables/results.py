"""Results for the rows of a table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..job import Result, Results
from ..lvq.characters import names_of
from ..model import Model
from ..sources.source import Box, Labels
from ..style.legend import Legend
from ..table import Table
from .samples import Samples


class TableResults(Results):
    wants_silhouette = wants_distance = wants_probabilities = wants_entropy = True

    def __init__(
        self, samples: Samples, model: Model, deliver: Callable[[Result], None] | None
    ) -> None:
        self.arrays = {"used": samples.used}
        self._model, self._deliver = model, deliver

    def write(self, place: Box, labels: Labels) -> None:
        labels.copy_into(self.arrays, self.arrays["used"].shape, place)

    def finish(self, legend: Legend, summary: Table | None = None) -> None:
        if self._deliver and summary:
            model = replace(self._model, classes=legend.classes)
            self._deliver(Result(model, legend, summary, **self.arrays, mesh=None))


def class_values(model: Model) -> list[int | str]:
    """What stands for each class in a table: its name if it was taught, or else its number."""
    return [each.character if model.characters else n for n, each in enumerate(model.classes, 1)]


def added_columns(result: Result) -> dict[str, NDArray[Any]]:
    """The fields that a result appends to its table. Masked values and NaN are empty cells."""
    none = np.asarray(result.classes) == 0
    classes = np.ma.masked_array(result.classes, none, np.int32)
    columns: dict[str, NDArray[Any] | None] = {"cluster": classes}
    if result.characters is not None:
        names = np.array([None, *class_values(result.model)], object)
        columns = {
            "class": names[result.classes],
            "confidence": result.confidence,
            "characters": np.ma.masked_array(names_of(result.characters, result.model), none),
        }
    columns |= {
        "silhouette": result.silhouette,
        "distance": result.distance,
        "entropy": result.entropy,
    }
    if result.probabilities is not None:
        columns |= {f"p_{n}": row for n, row in enumerate(result.probabilities, 1)}
    columns["n_used"] = np.asarray(result.used, np.int32)
    percent = np.rint(np.asarray(result.opacity) / 2.55).astype(np.int32)
    columns["opacity"] = np.ma.masked_array(percent, none)
    return {name: values for name, values in columns.items() if values is not None}
