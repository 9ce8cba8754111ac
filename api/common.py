"""What the verbs share: reading their options, and the three things done to any kind of data."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import SettingError
from ..core.features.recipe import TransformSettings
from ..core.feedback import Feedback
from ..core.formats.driver import Driver, Layer, load_driver
from ..core.methods import METHODS, Method
from ..core.methods.sweep import Sweep
from ..core.model.model import Model
from ..core.pipeline.clustering import MatchSettings, apply_model, choose_k, cluster
from ..core.pipeline.dataset import Dataset, Result
from ..core.pipeline.run import Outputs, Run
from ..core.settings import Settings
from ..core.threads import ThreadSettings
from ..core.validity.choose_k import Choice

File = str | os.PathLike[str]
Files = File | Sequence[File]
# A verb's keyword arguments
Keywords = Mapping[str, Any]

# What can be done to a kind of data. An action and the kind's suffix make the name of a verb.
ACTIONS = (*METHODS, "apply", "choosek")


@dataclass(frozen=True)
class Argument:
    """An argument that is not a setting, such as a file. Its other fields are argparse's."""

    name: str
    help: str
    metavar: str | tuple[str, ...] = "FILE"
    required: bool = False
    nargs: int | str | None = None
    type: Callable[[str], Any] = str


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
    options: Sequence[Argument | type[Settings]] = ()
    classify_options: Sequence[Argument] = ()
    python_options: Sequence[str] = ()
    # Returns the dataset with its training data. Without it, there are no supervised methods.
    add_training: Callable[[Any, Keywords, Run], Dataset] | None = None
    training_options: Sequence[Argument] = ()
    # Whether the command insists on --output
    output_required: bool = True
    # Whether its cells have neighbours
    gridded: bool = True

    @property
    def verbs(self) -> dict[str, str]:
        """The action of each of its verbs, by the verb's name."""
        return {
            action + self.suffix: action
            for action in ACTIONS
            if self.add_training or not is_supervised(action)
        }

    @property
    def keywords(self) -> list[str | Argument | type[Settings]]:
        """All that `read` takes."""
        return [*self.options, *self.classify_options, *self.python_options]


def is_supervised(action: str) -> bool:
    """Return whether an action is a method that needs training data."""
    return action in METHODS and METHODS[action].supervised


def fit_method(kind: Kind, method: type[Method], data: Any, options: Keywords) -> Result:
    """Fit a method to the data, classify every cell, and write the outputs named in `options`."""
    outputs = kind.dataset.output_names(method)
    training = kind.training_options if method.supervised else ()
    files = (*outputs, "model", "summary", "report")
    check_options(options, method, TransformSettings, *kind.keywords, *training, *files)
    settings, transforms = method.from_mapping(options), TransformSettings.from_mapping(options)
    dataset = kind.read(data, options)
    with new_run(options, read_outputs(options, outputs)) as run:
        if method.supervised and kind.add_training:
            dataset = kind.add_training(dataset, options, run)
        return cluster(dataset, settings, transforms, run)


def apply_saved(kind: Kind, data: Any, model: Model | File, options: Keywords) -> Result:
    """Classify the data with a model, or with the one saved at a path."""
    outputs = kind.dataset.output_names(None)
    check_options(options, MatchSettings, *kind.keywords, *outputs, "summary", "report")
    matching, dataset = MatchSettings.from_mapping(options), kind.read(data, options)
    with new_run(options, read_outputs(options, outputs)) as run:
        return apply_model(dataset, model_or_path(model), matching, run)


def recommend_k(kind: Kind, data: Any, options: Keywords) -> Choice:
    """Try a range of numbers of classes on the data, and recommend one."""
    check_options(options, Sweep, TransformSettings, *kind.keywords, "summary", "report")
    sweep, transforms = Sweep.from_mapping(options), TransformSettings.from_mapping(options)
    dataset = kind.read(data, options)
    with new_run(options, read_outputs(options, [])) as run:
        return choose_k(dataset, sweep, transforms, run)


def default_verb(kind: Kind, name: str) -> Callable[..., Any]:
    """Make one of a kind's verbs, for a module that has no function of that name."""
    action = kind.verbs[name]

    def fit(data: Any, **options: Any) -> Result:
        return fit_method(kind, METHODS[action], data, options)

    def apply(data: Any, model: Model | File, **options: Any) -> Result:
        return apply_saved(kind, data, model, options)

    def choosek(data: Any, **options: Any) -> Choice:
        return recommend_k(kind, data, options)

    others: dict[str, Callable[..., Any]] = {"apply": apply, "choosek": choosek}
    verb = others.get(action, fit)
    verb.__name__ = verb.__qualname__ = name
    verb.__doc__ = f"{verb_title(kind, action)}. `lithocluster {name} --help` lists the options."
    return verb


def verb_title(kind: Kind, action: str) -> str:
    """Return a verb's title, such as "Gaussian mixture, for a table"."""
    titles = {name: method.title for name, method in METHODS.items()}
    titles |= {"apply": "Apply a saved model", "choosek": Sweep.title}
    return titles[action] + kind.title_suffix


def check_options(options: Keywords, *accepted: str | Argument | type[Settings]) -> None:
    """Refuse any option that is not among those accepted, or `feedback` or `threads`."""
    names = set()
    for item in (*accepted, "feedback", ThreadSettings):
        if isinstance(item, str):
            names.add(item)
        elif isinstance(item, Argument):
            names.add(item.name)
        else:
            names.update(setting.name for setting in item.declared())
    if unknown := [name for name in options if name not in names]:
        raise SettingError(f"There is no option called {', '.join(map(repr, unknown))}.")


def new_run(options: Keywords, outputs: Outputs) -> Run:
    """Return a run that writes these outputs, with the options' `feedback` and `threads`."""
    return Run(outputs, read_feedback(options), ThreadSettings.from_mapping(options).threads)


def read_outputs(options: Keywords, names: Collection[str], model: str = "model") -> Outputs:
    """Return the files asked for: any of `names`, the option named `model`, summary and report.

    Without an `output`, the results are kept as arrays.
    """
    paths = read_paths(options, names)
    return Outputs(
        paths,
        model=read_path(options, model),
        summary=read_path(options, "summary"),
        report=read_path(options, "report"),
        keep="output" not in paths,
    )


def read_path(options: Keywords, name: str) -> Path | None:
    """Return an option as a path, or None if it is absent or empty."""
    return Path(options[name]) if options.get(name) else None


def read_paths(options: Keywords, names: Collection[str]) -> dict[str, Path]:
    """Return the paths of those of the named options that were given."""
    return {name: path for name in names if (path := read_path(options, name))}


def read_layer(options: Keywords, name: str) -> Layer | None:
    """Return the raster that an option names, or None."""
    return Layer(os.fspath(options[name])) if options.get(name) else None


def read_crs(options: Keywords) -> str:
    """Return the option `crs` as text, which is empty if there is none."""
    return str(options.get("crs") or "")


def read_driver(options: Keywords) -> Driver:
    """Return the raster library that the option `driver` names: "rasterio" or "gdal"."""
    return load_driver(options.get("driver", "rasterio"))


def read_feedback(options: Keywords) -> Feedback:
    """Return the option `feedback`, or the default one."""
    return options.get("feedback") or Feedback()


def read_extent(options: Keywords) -> tuple[float, float, float, float] | None:
    """Return the option `extent` as (west, south, east, north), or None."""
    extent = options.get("extent")
    if extent is None:
        return None
    if len(extent) != 4 or not (extent[0] < extent[2] and extent[1] < extent[3]):
        raise SettingError(f"The extent must be west, south, east and north, not {extent}.")
    return extent[0], extent[1], extent[2], extent[3]


def extent_argument(help: str) -> Argument:
    """Describe the option `extent`."""
    sides = ("WEST", "SOUTH", "EAST", "NORTH")
    return Argument("extent", f"{help} In the result's CRS.", sides, nargs=4, type=float)


def class_field_argument() -> Argument:
    """Describe the option `class_field` of a supervised method."""
    help = "The field of the training data that names the class."
    return Argument("class_field", help, "TEXT", required=True)


def file_list(files: Files) -> list[str]:
    """Return one path, or several, as a list."""
    paths = [files] if isinstance(files, str | os.PathLike) else files
    return [os.fspath(path) for path in paths]


def model_or_path(model: Model | File) -> Model | Path:
    """Return a model as it is, and the name of a saved one as a `Path`."""
    return model if isinstance(model, Model) else Path(model)
