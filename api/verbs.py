"""The verbs that every kind of data has."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.features.recipe import TransformSettings
from ..core.methods import Method
from ..core.methods.sweep import Sweep
from ..core.model.model import Model
from ..core.pipeline.dataset import Job, MatchSettings, Result, outputs_of
from ..core.pipeline.run import apply_model, choose_k, cluster
from ..core.validity.choose_k import Choice
from .options import File, Options


@dataclass(frozen=True)
class Verbs:
    """`inputs` makes a job for one kind of data, without the outputs."""

    inputs: Callable[[Any, Options], Job]
    outputs: Collection[str]

    def fit(self, kind: type[Method], data: Any, given: dict[str, Any]) -> Result:
        options = Options(given)
        method, preparation = options.take(kind), options.take(TransformSettings)
        job = options.complete(self.inputs(data, options), outputs_of(self.outputs, kind), "model")
        return cluster(job, method, preparation)

    def choose(self, data: Any, given: dict[str, Any]) -> Choice:
        options = Options(given)
        sweep, preparation = options.take(Sweep), options.take(TransformSettings)
        return choose_k(options.complete(self.inputs(data, options), []), sweep, preparation)

    def apply(self, data: Any, model: Model | File, given: dict[str, Any]) -> Result:
        options = Options(given)
        matching = options.take(MatchSettings)
        job = options.complete(self.inputs(data, options), self.outputs)
        return apply_model(job, saved(model), matching)


def saved(model: Model | File) -> Model | Path:
    return model if isinstance(model, Model) else Path(model)
