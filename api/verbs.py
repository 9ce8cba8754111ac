"""The verbs that every kind of data has."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.features.recipe import TransformSettings
from ..core.methods import Method
from ..core.methods.sweep import Sweep
from ..core.model.model import Model
from ..core.pipeline.clustering import MatchSettings, apply_model, choose_k, cluster
from ..core.pipeline.dataset import Dataset, Result
from ..core.validity.choose_k import Choice
from .options import File, Options


@dataclass(frozen=True)
class Verbs:
    """`inputs` makes a job for one kind of data, without the outputs."""

    inputs: Callable[[Any, Options], Dataset]

    def fit(self, kind: type[Method], data: Any, given: dict[str, Any]) -> Result:
        options = Options(given)
        method, preparation = options.take(kind), options.take(TransformSettings)
        dataset = self.inputs(data, options)
        with options.run(dataset.output_names(kind), "model") as run:
            return cluster(dataset, method, preparation, run)

    def choose(self, data: Any, given: dict[str, Any]) -> Choice:
        options = Options(given)
        sweep, preparation = options.take(Sweep), options.take(TransformSettings)
        dataset = self.inputs(data, options)
        with options.run([]) as run:
            return choose_k(dataset, sweep, preparation, run)

    def apply(self, data: Any, model: Model | File, given: dict[str, Any]) -> Result:
        options = Options(given)
        matching, dataset = options.take(MatchSettings), self.inputs(data, options)
        with options.run(dataset.output_names(None)) as run:
            return apply_model(dataset, saved(model), matching, run)


def saved(model: Model | File) -> Model | Path:
    return model if isinstance(model, Model) else Path(model)
