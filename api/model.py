"""A fitted model as the API returns it."""

from __future__ import annotations

from dataclasses import fields
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.model import model as core
from ..core.model.storage import read_model, write_model
from ..core.pipeline.run import Outputs, Run
from ..core.wording import listed
from .common import File, is_file, is_frame
from .labelled import is_labelled, named_inputs


class Model(core.Model):
    """A fitted model, which turns the values of its `layers` into `classes`.

    Each class has a `colour`, a name (`character`) and its `medians`. `method`, `settings` and
    `diagnostics` record the fit.
    """

    @classmethod
    def load(cls, path: File) -> Model:
        """Read a model that was saved by `save`, by the command or in QGIS."""
        return as_model(read_model(Path(path)))

    def save(self, path: File) -> None:
        """Write the model as JSON."""
        with Run(Outputs(model=Path(path))) as run:
            run.write(Path(path), partial(write_model, self))

    def predict(self, data: Any, *, by_order: bool = False) -> Any:
        """Return the class of each cell or row of new data, counted from 1, with 0 for none.

        `data` is what `apply`, `apply3d` or `applytable` takes; use those for the fade, the
        measures and files. A model of a table also takes an array of (rows, fields), in the order
        of its `layers`. xarray gives a `DataArray`, a `DataFrame` gives a `Series` with the same
        index, and anything else an array. Layers are matched by name, unless `by_order` is true.
        """
        if self._verb_of_fit() == "applytable" and isinstance(data, np.ndarray) and data.ndim == 2:
            if data.shape[1] != len(self.layers):
                raise InputError(
                    f"The array has {data.shape[1]} columns, and the model {len(self.layers)}."
                )
            data = dict(zip(self.layers, data.T, strict=True))
        # The verbs return models, so they cannot be imported here.
        verb = getattr(import_module("..", __package__), self._verb_for(data))
        result = verb(data, self, by_order=by_order)
        if is_frame(data):
            return import_module("pandas").Series(result.classes, data.index, name="classes")
        if any(is_labelled(item) for _, item in named_inputs(data)):
            return result.to_xarray()["classes"]
        return result.classes

    def _verb_for(self, data: Any) -> str:
        """Columns make a table, and 2D arrays a map. Files and 3D arrays could be either kind."""
        if is_frame(data):
            return "applytable"
        arrays = [item for _, item in named_inputs(data) if not is_file(item)]
        if len(arrays) == 1 and hasattr(arrays[0], "data_vars"):
            arrays = list(arrays[0].data_vars.values())
        axes = max(map(np.ndim, arrays), default=0)
        if axes == 3 and self._verb_of_fit() == "applytable":
            return "apply3d" if all(np.shape(a)[:1] != (1,) for a in arrays) else "apply"
        return {1: "applytable", 2: "apply"}.get(axes, self._verb_of_fit())

    def _verb_of_fit(self) -> str:
        """Each kind of data records its own settings in `reading`."""
        if "min_values" in self.reading:
            return "applytable"
        return "apply" if "cell_size" in self.reading else "apply3d"

    def __repr__(self) -> str:
        layers = listed(self.layers)
        return f"<Model: {self.method}, {len(self.classes)} classes of {layers}>"


def as_model(model: core.Model) -> Model:
    """Return one of core's models as the API's."""
    return Model(**{field.name: getattr(model, field.name) for field in fields(model)})
