"""The tools that every kind of data has: fit each method, choose k, and apply a saved model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple

from qgis.core import (
    QgsProcessingOutputBoolean,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
)

from ..core.features.recipe import TransformSettings
from ..core.formats.driver import load_driver
from ..core.interpret.rerun import follow_fit, follow_saved
from ..core.interpret.stored import StoredResult
from ..core.methods import METHODS, Method
from ..core.methods.sweep import Sweep
from ..core.model.model import Model
from ..core.pipeline.clustering import Follow, MatchSettings, apply_model, choose_k, cluster
from ..core.pipeline.dataset import Dataset, Result
from ..core.pipeline.run import MODEL_OUTPUT, Run
from ..core.validity.choose_k import choice_table
from .dialog import JSON, Dialog
from .inputs import Arguments
from .outputs import Results
from .stored import add_result, read_replaced, read_result, read_saved
from .tool import InputsT, Tool

# What a method's map is called, where that is not its title and "classes"
_MAP_NAMES = {
    "kmeans": "K-means classes",
    "iwkmeans": "IW k-means++ classes",
    "gmm": "Gaussian mixture classes",
    "som": "SOM nodes",
    "classify": "Mapped units",
    "lvq": "LVQ classes",
}
# What a method is for. The toolbox sorts by title, and these put K-means first.
_PURPOSES = {
    "kmeans": "Cluster for a first map",
    "som": "Cluster for gradual change",
    "gmm": "Cluster for probabilities",
    "iwkmeans": "Cluster with learnt weights",
}


class Data(ABC, Generic[InputsT]):
    """A kind of data in a dialog: its parameters, its core `Dataset`, and its results.

    To add one, write a module with a subclass and `TOOLS = clustering_tools(TheSubclass())`.
    """

    section: str
    # What follows a tool's id, its title, and the name of its map: "3d", " (3D)", " in 3D"
    id_suffix = ""
    title_suffix = ""
    map_suffix = ""
    # The help of a method's tool, by the method's name. Any other gets a summary and `advice`.
    about: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    advice: tuple[str, ...] = ()
    # The axes of its grid, or 0 for a table
    axes = 2
    # Whether it has `add_training`, and so the tools of supervised methods
    trainable = False
    # The part of the progress bar that core fills. Reading comes before it, and writing after.
    stage = (0.0, 1.0)

    @abstractmethod
    def add_input(self, dialog: Dialog, help: str = "") -> None:
        """Add the parameters that name the data. `help` says what this tool needs of them."""

    def add_training(self, dialog: Dialog, method: type[Method]) -> None:
        """Add the parameters that give samples of known class."""

    def add_reading(self, dialog: Dialog) -> None:
        """Add the parameters that say how the data are read, and which part."""

    @abstractmethod
    def add_results(self, dialog: Dialog, method: type[Method] | None, label: str) -> None:
        """Add the outputs with a value for each cell. A `method` of None is any saved model."""

    @abstractmethod
    def read(self, arguments: Arguments) -> InputsT:
        """Return the values of those parameters, on the main thread."""

    def read_like(self, arguments: Arguments, stored: StoredResult | None) -> InputsT:
        """Return the same, completed from the result that was given, if any."""
        inputs: Any = self.read(arguments)
        return stored.dataset(load_driver("gdal"), inputs) if stored else inputs

    def read_training(self, arguments: Arguments, method: type[Method]) -> InputsT:
        """Do as `read` does, and also read the parameters of `add_training`."""
        raise NotImplementedError

    def name_outputs(self, inputs: InputsT, results: Results) -> None:
        """Change any of `results.paths` that should be named after an input."""

    @abstractmethod
    def dataset(self, inputs: InputsT, run: Run, model: Model | Path | None = None) -> Dataset:
        """Return the data for core. `model` is a saved one whose layers will be found by name."""

    def write(self, inputs: InputsT, result: Result, run: Run, results: Results) -> None:
        """Write the outputs with a value for each cell that core does not write itself."""


class FitInputs(NamedTuple):
    """What `Data.read` gave, the settings of a fit, and any results that it follows or replaces."""

    data: Any
    method: Method
    transforms: TransformSettings
    earlier: StoredResult | None = None
    replaced: StoredResult | None = None


class FitTool(Tool[FitInputs]):
    """Fits one method to one kind of data, and classifies every cell."""

    def __init__(self, method: type[Method], data: Data[Any]) -> None:
        self.method, self.data = method, data
        self.tool_id = method.name + data.id_suffix
        purpose = _PURPOSES.get(method.name, "Map known units" if method.supervised else "Cluster")
        kind = data.title_suffix.strip(" ()")
        self.title = f"{purpose} ({', '.join(filter(None, [method.title, kind]))})"
        self.section, self.axes, self.icon_name = data.section, data.axes, method.name
        summary = f"{method.title}: puts the data into classes with a similar signature."
        self.about = data.about.get(method.name, (summary, *data.advice))
        if method.supervised:
            shared = [tag for tag in self.tags if tag not in ("cluster", "unsupervised")]
            self.tags = (*shared, "supervised", "training", "predictive", method.name)

    def define(self, dialog: Dialog) -> None:
        method, data = self.method, self.data
        data.add_input(dialog)
        if method.supervised:
            data.add_training(dialog, method)
        else:
            dialog.make_optional("INPUT")
            add_result(
                dialog,
                "Its data, masks and transforms are used unless you give others, and the classes "
                "that match keep its numbers, colours and names.",
                "Earlier result, to run again",
                table=not data.axes,
                advanced=True,
            )
        dialog.add_settings(TransformSettings)
        data.add_reading(dialog)
        dialog.add_layer_table()
        dialog.add_settings(method)
        map_name = _MAP_NAMES.get(method.name, f"{method.title} classes")
        data.add_results(dialog, method, map_name + data.map_suffix)
        dialog.add_file("MODEL", *MODEL_OUTPUT, JSON)
        dialog.add_summary()
        dialog.add_report()
        for figure in method.figures:
            kind = QgsProcessingOutputString if figure.kind is str else QgsProcessingOutputNumber
            dialog.add_output(kind(figure.name, figure.label))

    def read(self, arguments: Arguments) -> FitInputs:
        transforms, earlier = arguments.settings(TransformSettings), None
        if self.method.supervised:
            data = self.data.read_training(arguments, self.method)
        else:
            earlier = read_result(arguments)
            data = self.data.read_like(arguments, earlier)
            transforms = earlier.transforms(transforms) if earlier else transforms
        method = arguments.settings(self.method)
        return FitInputs(data, method, transforms, earlier, read_replaced(arguments))

    def name_outputs(self, inputs: FitInputs, results: Results) -> None:
        self.data.name_outputs(inputs.data, results)

    def run(self, inputs: FitInputs, run: Run, results: Results) -> None:
        dataset = self.data.dataset(inputs.data, run)
        follow = follow_fit(inputs.earlier, inputs.replaced, load_driver("gdal"), run)
        stage = run.stage(*self.data.stage)
        result = cluster(dataset, inputs.method, inputs.transforms, stage, follow)
        self.data.write(inputs.data, result, run, results)
        results.write_table("SUMMARY", result.summary, run)
        for figure in self.method.figures:
            results.values[figure.name] = figure.read(result.model)


class ChooseInputs(NamedTuple):
    """What `Data.read` gave, and the settings of a search for k."""

    data: Any
    sweep: Sweep
    transforms: TransformSettings
    # The path of any result that gave the data
    sources: list[str]


class ChooseTool(Tool[ChooseInputs]):
    """Recommends a number of classes for one kind of data."""

    icon_name = "choosek"
    about = (
        "Tries a range of class numbers, recommends one, and says why.",
        "The log and the report give inertia with its elbow, mean silhouette, Caliński-Harabasz, "
        "Davies-Bouldin and stability under resampling, and say so if the data have no clear "
        "clusters. A clustering tool that is asked for 0 classes follows the same rule.",
        "In a model, pass the recommended number on to the clustering tool.",
    )

    def __init__(self, data: Data[Any]) -> None:
        self.data = data
        self.tool_id = "choosek" + data.id_suffix
        self.title = "Find the number of classes" + data.title_suffix
        self.section, self.axes = data.section, data.axes

    def define(self, dialog: Dialog) -> None:
        self.data.add_input(dialog)
        dialog.make_optional("INPUT")
        add_result(
            dialog,
            "Its data, masks and transforms are used unless you give others.",
            "Or a result",
            table=not self.axes,
            advanced=True,
        )
        dialog.add_settings(TransformSettings)
        self.data.add_reading(dialog)
        dialog.add_layer_table()
        dialog.add_settings(Sweep)
        dialog.add_summary("Indices", "A row for each number tried.")
        dialog.add_report(by_default=True)
        dialog.add_output(QgsProcessingOutputNumber("CLUSTERS", "Recommended number of classes"))
        dialog.add_output(
            QgsProcessingOutputBoolean("CLEAR", "Whether the data have clear clusters")
        )

    def read(self, arguments: Arguments) -> ChooseInputs:
        stored, transforms = read_result(arguments), arguments.settings(TransformSettings)
        return ChooseInputs(
            self.data.read_like(arguments, stored),
            arguments.settings(Sweep),
            stored.transforms(transforms) if stored else transforms,
            [str(stored.path)] if stored else [],
        )

    def run(self, inputs: ChooseInputs, run: Run, results: Results) -> None:
        run.staging.protect(inputs.sources)
        dataset = self.data.dataset(inputs.data, run)
        choice = choose_k(dataset, inputs.sweep, inputs.transforms, run.stage(*self.data.stage))
        results.write_table("SUMMARY", choice_table(choice), run)
        results.values |= {"CLUSTERS": choice.clusters, "CLEAR": choice.clear}


class ApplyInputs(NamedTuple):
    """What `Data.read` gave, a saved model, and how their layers are matched.

    `sources` has the path of any result that gave the model. `follow` keeps what was typed for the
    result that is replaced.
    """

    data: Any
    model: Model | Path
    matching: MatchSettings
    sources: list[str]
    follow: Follow | None


def read_saved_inputs(data: Data[Any], arguments: Arguments, other_area: bool) -> ApplyInputs:
    """Read the data, and the model of RESULT or MODEL. Data that are given may be an
    `other_area`, which the result's grid and masks do not concern."""
    stored = read_result(arguments)
    alone = other_area and arguments.parameters.get("INPUT")
    inputs = data.read_like(arguments, None if alone else stored)
    return ApplyInputs(
        stored.with_names(inputs) if stored and data.axes else inputs,
        read_saved(arguments, stored),
        arguments.settings(MatchSettings),
        [str(stored.path)] if stored else [],
        follow_saved(read_replaced(arguments), load_driver("gdal")),
    )


class ApplyTool(Tool[ApplyInputs]):
    """Classifies one kind of data with a saved model."""

    icon_name = "apply"
    about = (
        "Classifies other data with a saved model, in the same classes and colours.",
        "Give the same kinds of layer that the model was fitted on, in the same units. They are "
        "matched by name, in any order; layers that the model does not know are left out.",
        "The log warns if the data lie outside what the model was fitted on, as a survey that is "
        "levelled differently does.",
    )

    def __init__(self, data: Data[Any]) -> None:
        self.data = data
        self.tool_id = "apply" + data.id_suffix
        self.title = "Reuse a saved model" + data.title_suffix
        self.section, self.axes = data.section, data.axes

    def define(self, dialog: Dialog) -> None:
        add_result(
            dialog,
            "Its model is applied, with your names and colours. With no data, it is made again.",
            table=not self.data.axes,
        )
        self.data.add_input(dialog, "The data to classify, named as when the model was fitted.")
        dialog.make_optional("INPUT")
        dialog.add_model_input("In place of a result: a model saved by a clustering tool.")
        dialog.add_settings(MatchSettings)
        self.data.add_reading(dialog)
        dialog.add_layer_table()
        self.data.add_results(dialog, None, "Classes" + self.data.map_suffix)
        dialog.add_summary()
        dialog.add_report()

    def read(self, arguments: Arguments) -> ApplyInputs:
        return read_saved_inputs(self.data, arguments, other_area=True)

    def name_outputs(self, inputs: ApplyInputs, results: Results) -> None:
        self.data.name_outputs(inputs.data, results)

    def run(self, inputs: ApplyInputs, run: Run, results: Results) -> None:
        data, model, matching, sources, follow = inputs
        run.staging.protect(sources)
        dataset = self.data.dataset(data, run, None if matching.by_order else model)
        result = apply_model(dataset, model, matching, run.stage(*self.data.stage), follow=follow)
        self.data.write(data, result, run, results)
        results.write_table("SUMMARY", result.summary, run)


def clustering_tools(data: Data[Any]) -> tuple[Tool[Any], ...]:
    """Return a tool for each method that suits a kind of data, and those to choose k and apply."""
    methods = [
        method
        for method in METHODS.values()
        if not method.supervised or (data.trainable and data.axes in method.axes)
    ]
    return (*(FitTool(method, data) for method in methods), ChooseTool(data), ApplyTool(data))
