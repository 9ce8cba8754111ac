"""A kind of data, and the three things done to any: fit a method, apply a model, choose k."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import SettingError
from ..core.features.recipe import TransformSettings
from ..core.interpret.rerun import follow_fit, follow_saved, replaced_result
from ..core.interpret.stored import StoredResult
from ..core.methods import METHODS, Method
from ..core.methods.sweep import Sweep
from ..core.model.model import Model
from ..core.pipeline.clustering import MatchSettings, apply_model, choose_k, cluster
from ..core.pipeline.dataset import Dataset
from ..core.pipeline.run import Run
from ..core.settings import Settings
from ..core.validity.choose_k import Choice
from .common import (
    MODEL,
    REPORT,
    SUMMARY,
    Argument,
    File,
    Keywords,
    Option,
    file_arguments,
    new_run,
    read_driver,
    read_outputs,
    read_path,
)
from .result import Result, as_result
from .signatures import Verb, verb
from .stored import EARLIER, WITH_LAYERS, WITH_MODEL, data_or_none, read_result

# What can be done to a kind of data. An action and the kind's suffix make the name of a verb.
ACTIONS = (*METHODS, "apply", "choosek")
_INDICES = Argument("summary", "The indices, with a row for each number tried. As CSV.")


@dataclass(frozen=True, kw_only=True)
class Kind:
    """A kind of data: one row of the table from which the API and the command make their verbs."""

    # The ends of its verbs' names and of their titles, such as "3d" and ", for 3D grids"
    suffix: str
    title_suffix: str
    dataset: type[Dataset]
    # Makes the dataset from a verb's first argument, which `data` describes, and its keywords.
    read: Callable[[Any, Keywords], Dataset]
    data: Argument
    # The keywords that `read` takes: for every verb, for those that classify, and in Python only
    options: Sequence[Option] = ()
    classify_options: Sequence[Argument] = ()
    python_options: Sequence[Argument] = ()
    # Further settings of a method's fit, which `read` takes
    fit_options: Callable[[type[Method]], Sequence[type[Settings]]] = lambda method: ()
    # Returns the dataset with its training data. Without it, there are no supervised methods.
    add_training: Callable[[Any, type[Method], Keywords, Run], Dataset] | None = None
    training_options: Callable[[type[Method]], Sequence[Argument]] = lambda method: ()
    # Whether the command insists on --output
    output_required: bool = True
    # The axes of its grid, or 0 for a table
    axes: int = 2

    @property
    def verbs(self) -> dict[str, str]:
        """The action of each of its verbs, by the verb's name."""
        return {
            action + self.suffix: action
            for action in ACTIONS
            if not is_supervised(action)
            or (self.add_training and self.axes in METHODS[action].axes)
        }

    @property
    def read_options(self) -> list[Option]:
        """What `read` takes in Python, for a verb that makes no map of classes."""
        return [*self.options, *self.python_options]

    def class_options(self, method: type[Method] | None) -> list[Option]:
        """Return what `read` takes, and the files, for a method or with None for a saved model."""
        outputs = {name: self.dataset.outputs[name] for name in self.dataset.output_names(method)}
        files = [*file_arguments(outputs), *([MODEL] if method else []), SUMMARY, REPORT]
        return [*self.read_options, *files, *self.classify_options]

    def options_for(self, action: str) -> list[Option]:
        """Return all the options of one of its verbs."""
        if action == "choosek":
            return [WITH_LAYERS, Sweep, TransformSettings, *self.read_options, _INDICES, REPORT]
        if action == "apply":
            return [WITH_MODEL, MatchSettings, *self.class_options(None)]
        method = METHODS[action]
        training = self.training_options(method) if method.supervised else [EARLIER]
        settings = [method, *self.fit_options(method), TransformSettings]
        return [*training, *settings, *self.class_options(method)]


def is_supervised(action: str) -> bool:
    """Return whether an action is a method that needs training data."""
    return action in METHODS and METHODS[action].supervised


def fit_method(kind: Kind, method: type[Method], data: Any, options: Keywords) -> Result:
    """Fit a method to the data, classify every cell, and write the outputs named in `options`."""
    outputs = kind.dataset.output_names(method)
    settings = method.for_data(kind.axes, options)
    transforms = TransformSettings.from_mapping(options)
    stored, replaced = read_result(options), replaced_result(read_path(options, "output"))
    dataset = read_dataset(kind, data, stored, options)
    transforms = stored.transforms(transforms) if stored else transforms
    with new_run(options, read_outputs(options, outputs)) as run:
        if method.supervised and kind.add_training:
            dataset = kind.add_training(dataset, method, options, run)
        follow = follow_fit(stored, replaced, read_driver(options), run)
        result = cluster(dataset, settings, transforms, run, follow)
    return as_result(result, data, dataset, options)


def apply_saved(kind: Kind, data: Any, model: Model | File | None, options: Keywords) -> Result:
    """Classify the data with a model, the one saved at a path, or that of the option `result`."""
    outputs = kind.dataset.output_names(None)
    matching, stored = MatchSettings.from_mapping(options), read_result(options)
    # Other data are another area, which the result's grid and masks do not concern.
    dataset = read_dataset(kind, data, stored if data is None else None, options)
    dataset = stored.with_names(dataset) if stored else dataset
    follow = follow_saved(replaced_result(read_path(options, "output")), read_driver(options))
    with new_run(options, read_outputs(options, outputs)) as run:
        result = apply_model(dataset, read_saved(model, stored, run), matching, run, follow=follow)
    return as_result(result, data, dataset, options)


def read_dataset(kind: Kind, data: Any, stored: StoredResult | None, options: Keywords) -> Any:
    """Return the dataset of a verb's data and options, completed from a result if there is one."""
    dataset = kind.read(data_or_none(data, stored), options)
    return stored.dataset(read_driver(options), dataset) if stored else dataset


def read_saved(model: Model | File | None, stored: StoredResult | None, run: Run) -> Model | Path:
    """Return the model that was given, or else the result's, which no output may replace."""
    if stored and model is None:
        run.staging.protect([str(stored.path)])
        return stored.model
    if stored or model is None:
        raise SettingError("Give either a result (result) or a saved model (model).")
    return model_or_path(model)


def recommend_k(kind: Kind, data: Any, options: Keywords) -> Choice:
    """Try a range of numbers of classes on the data, and recommend one."""
    sweep, transforms = Sweep.for_data(kind.axes, options), TransformSettings.from_mapping(options)
    stored = read_result(options)
    dataset = read_dataset(kind, data, stored, options)
    transforms = stored.transforms(transforms) if stored else transforms
    with new_run(options, read_outputs(options, [])) as run:
        run.staging.protect([str(stored.path)] if stored else [])
        return choose_k(dataset, sweep, transforms, run)


def kind_verb(kind: Kind, name: str, function: Verb | None) -> Verb:
    """Return one of a kind's verbs with all its options, from the module's function if any."""
    options = kind.options_for(kind.verbs[name])
    return verb(*options, axes=kind.axes)(function or _default_function(kind, name))


def _default_function(kind: Kind, name: str) -> Verb:
    action = kind.verbs[name]

    def fit(data: Any = None, **options: Any) -> Result:
        return fit_method(kind, METHODS[action], data, options)

    def apply(data: Any = None, model: Model | File | None = None, **options: Any) -> Result:
        return apply_saved(kind, data, model, options)

    def choosek(data: Any = None, **options: Any) -> Choice:
        return recommend_k(kind, data, options)

    others: dict[str, Callable[..., Any]] = {"apply": apply, "choosek": choosek}
    function = others.get(action, fit)
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{verb_title(kind, action)}.\n\n`data` is as in `kmeans{kind.suffix}`."
    return function


def verb_title(kind: Kind, action: str) -> str:
    """Return a verb's title, such as "Gaussian mixture, for a table"."""
    titles = {name: method.title for name, method in METHODS.items()}
    titles |= {"apply": "Apply a saved model", "choosek": Sweep.title}
    return titles[action] + kind.title_suffix


def extent_argument(help: str) -> Argument:
    """Describe the option `extent`."""
    sides = ("WEST", "SOUTH", "EAST", "NORTH")
    help += " West, south, east and north, in the result's CRS."
    return Argument("extent", help, sides, nargs=4, type=float, annotation="Sequence[float] | None")


def class_field_argument() -> Argument:
    """Describe the option `class_field` of a supervised method."""
    help = "The field of the training data that names the class."
    return Argument("class_field", help, "TEXT", required=True, annotation="str")


def field_argument(name: str, help: str) -> Argument:
    """Describe an option that names a field, and may be left out."""
    return Argument(name, help, "FIELD", annotation="str | None")


def model_or_path(model: Model | File) -> Model | Path:
    """Return a model as it is, and the name of a saved one as a `Path`."""
    return model if isinstance(model, Model) else Path(model)
