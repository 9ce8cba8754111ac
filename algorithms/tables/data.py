"""The parameters and results of the clustering tools for tables of samples."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from qgis.core import (
    Qgis,
    QgsFeatureRequest,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterField,
    QgsVectorLayer,
)

from ...core.formats.sidecars import model_sidecar_path
from ...core.formats.table import csv_cell
from ...core.interpret.stored import StoredResult
from ...core.methods import Method
from ...core.model.model import Model
from ...core.model.storage import read_model
from ...core.pipeline.dataset import Dataset, Result
from ...core.pipeline.provenance import write_provenance
from ...core.pipeline.run import Run
from ...core.tables.groups import GROUP_FIELD, possible_group_fields
from ...core.tables.holes import HoleSettings
from ...core.tables.logs import BedSettings, WellSettings, fit_settings
from ...core.tables.records import columns_needed
from ...core.tables.source import (
    RowSettings,
    TableDataset,
    TrainingTable,
    added_columns,
    class_field_name,
    class_values,
    table_provenance,
)
from ..clustering import Data, clustering_tools
from ..dialog import ANY_TABLE, Dialog
from ..inputs import Arguments
from ..outputs import Results
from ..stored import hold_model, model_text, result_layer
from ..styles import style_classes
from .features import Features, read_all_records, read_records, write_features
from .files import TableParameter

_FOR_TABLES = (
    "Give any vector layer or table, such as assays or logs. Numbers may be held as text, and "
    "ratios such as Zr/Nb can be added. The result is a copy with each row's class.",
    "A row with gaps is classified from the values that it has. One with too few is kept, and "
    "left unclassified.",
    "Where the table has a hole and a depth, intervals count by their length, each row is "
    "classified with its neighbours down the hole, and the report has strip logs.",
)
_FADE = "Features fade where their class is in doubt."
_ABOUT = {
    "kmeans": ("Groups samples into classes with a similar signature.", *_FOR_TABLES, _FADE),
    "iwkmeans": (
        "Groups samples into classes, and learns how much each field helps to separate them.",
        "Use it when some fields may be noise or may repeat others. The log gives their weights.",
        *_FOR_TABLES,
        _FADE,
    ),
    "gmm": (
        "Groups samples into classes that each have their own spread, with probabilities.",
        "Use it when cross-plots show elongated clouds, or tight ones beside broad ones.",
        *_FOR_TABLES,
        _FADE,
    ),
    "som": (
        "Gives each sample one of many nodes, coloured so that similar samples look alike.",
        "Use it to see gradual change that a few classes would hide.",
        *_FOR_TABLES,
    ),
    "classify": (
        "Learns classes from labelled samples, and gives every row of a table their probabilities.",
        "The labelled samples are another table with the same fields, in the same units, or the "
        "rows of the input that already have a class: for those, choose the input again.",
        "The log and the report give the accuracy on whole wells or sites that were held out of "
        "training, and say which fields mattered. A row with gaps is classified from the values "
        "that it has. One with a novelty over 1 is unlike any labelled sample.",
    ),
    "lvq": (
        "Learns classes from labelled samples, and gives one to every row of a table.",
        "The labelled samples are another table with the same fields, in the same units, or the "
        "rows of the input that already have a class: for those, choose the input again. For "
        "basalts, a preset in the advanced parameters has the usual elements and ratios.",
        "Each row also gets its characters: every class whose own samples it resembles. It may "
        "have one, several, as a mixture does, or none.",
        "The log and the report give the accuracy on samples that were held out of training. A "
        "row with gaps is classified from the values that it has.",
    ),
}


class TableInputs(NamedTuple):
    """The samples and their chosen fields, which may be none.

    A supervised method has a `class_field`, in `training` or else in the samples themselves.
    """

    features: Features
    fields: list[str]
    rows: RowSettings
    holes: HoleSettings
    beds: BedSettings
    wells: WellSettings
    class_field: str | None = None
    training: Features | None = None
    group_field: str = ""


class TableData(Data[TableInputs]):
    """Any vector layer or table, which gives a copy with each row's class."""

    section = "Tables"
    id_suffix, title_suffix, map_suffix = "table", " (table)", " of samples"
    axes = 0
    trainable = True
    stage = (0.2, 0.6)
    advice = _FOR_TABLES
    about = _ABOUT

    def add_input(self, dialog: Dialog, help: str = "") -> None:
        dialog.add(
            TableParameter("INPUT", "Samples", [ANY_TABLE]),
            f"{help} Points, lines, polygons or a plain table, with a row for each sample.".strip(),
        )
        dialog.add(
            QgsProcessingParameterField(
                "FIELDS", "Fields", None, "INPUT", allowMultiple=True, optional=True
            ),
            "The measurements, as numbers or as text. With none chosen, a saved model takes its "
            "own, and otherwise every field of numbers is used, except ids and coordinates.",
        )

    def add_training(self, dialog: Dialog, method: type[Method]) -> None:
        kinds = [Qgis.ProcessingSourceType.Vector]
        dialog.add(
            TableParameter(
                "TRAINING", "Labelled samples (may be the input itself)", kinds, optional=True
            ),
            "Its fields are matched to the input's by name. To learn from the rows of the input "
            "that have a class, choose the input again; a script can leave it out.",
        )
        dialog.add(
            QgsProcessingParameterField(
                "CLASS_FIELD", "Class field (choose the labelled samples first)", None, "TRAINING"
            ),
            "The field of the labelled samples, or else of the input, that names the class. Names "
            "that differ only in case or spaces are one class.",
        )
        label, help = GROUP_FIELD
        dialog.add(
            QgsProcessingParameterField("GROUP_FIELD", label, None, "TRAINING", optional=True), help
        )

    def add_reading(self, dialog: Dialog) -> None:
        dialog.add_settings(RowSettings)
        dialog.add_settings(HoleSettings)

    def add_results(self, dialog: Dialog, method: type[Method] | None, label: str) -> None:
        for group in fit_settings(method) if method else ():
            dialog.add_settings(group)
        dialog.add(
            QgsProcessingParameterFeatureSink("OUTPUT", label, ANY_TABLE),
            "Every feature and field of the input, with the class and how sure it is.",
        )

    def read(self, arguments: Arguments) -> TableInputs:
        return TableInputs(
            Features(arguments, "INPUT"),
            arguments.fields("FIELDS"),
            arguments.settings(RowSettings),
            arguments.settings(HoleSettings),
            arguments.settings(BedSettings),
            arguments.settings(WellSettings),
        )

    def read_training(self, arguments: Arguments, method: type[Method]) -> TableInputs:
        labelled = Features(arguments, "TRAINING") if arguments.parameters.get("TRAINING") else None
        return self.read(arguments)._replace(
            class_field=arguments.text("CLASS_FIELD"),
            training=labelled,
            group_field=arguments.text("GROUP_FIELD"),
        )

    def read_like(self, arguments: Arguments, stored: StoredResult | None) -> TableInputs:
        """A table's result holds its whole input, so that is read from it."""
        if stored is None:
            return self.read(arguments)
        stored.require("table")
        if not arguments.parameters.get("INPUT"):
            layer = result_layer(arguments)
            own = [name for name in layer.fields().names() if name not in stored.added_fields]
            copy = layer.materialize(QgsFeatureRequest().setSubsetOfAttributes(own, layer.fields()))
            arguments.context.temporaryLayerStore().addMapLayer(copy)
            arguments = replace(arguments, parameters=arguments.parameters | {"INPUT": copy})
        inputs, reading = self.read(arguments), stored.model.reading
        fields, rows = stored.table_choices(inputs.fields, inputs.rows)
        return inputs._replace(
            fields=fields,
            rows=rows,
            holes=inputs.holes.or_stored(reading, inputs.features.fields.names()),
            wells=inputs.wells.or_stored(reading),
        )

    def dataset(self, inputs: TableInputs, run: Run, model: Model | Path | None = None) -> Dataset:
        fields, holes, present = inputs.fields, inputs.holes, inputs.features.fields.names()
        if model:
            saved = read_model(model) if isinstance(model, Path) else model
            fields, holes = fields or list(saved.layers), holes.or_stored(saved.reading, present)
        # With no field wanted, all are read.
        wanted = list(inputs.rows.wanted(fields)) if fields else []
        if wanted and inputs.class_field is not None and inputs.training is None:
            wanted += [inputs.class_field, *possible_group_fields(present, inputs.group_field)]
        if wanted:
            wanted += holes.possible_fields(present)
        names = columns_needed(wanted, present)
        records = read_records(inputs.features, names, run.feedback.stage(0, self.stage[0]))
        dataset = TableDataset(records, fields, inputs.rows, None, holes, inputs.beds, inputs.wells)
        if inputs.class_field is None:
            return dataset
        if inputs.training:
            records = read_all_records(inputs.training, run.feedback.stage(0, 0))
        return replace(
            dataset, training=TrainingTable(records, inputs.class_field, inputs.group_field)
        )

    def write(self, inputs: TableInputs, result: Result, run: Run, results: Results) -> None:
        sink = results.sink("OUTPUT", run)
        if not sink.target:
            return
        feedback = run.feedback.stage(self.stage[1], 1)
        source, names = write_features(inputs.features, added_columns(result), sink, feedback)
        record = table_provenance(names.values(), result.legend.classes)
        held = "" if sink.path else model_text(result.model, record)
        if path := sink.path:
            sidecar = model_sidecar_path(path)
            run.staging.claim(sidecar)
            run.write(
                sidecar,
                lambda draft: write_provenance(draft.with_name(path.name), result.model, record),
            )
        if renamed := [f'"{old}" is "{new}"' for old, new in names.items() if old != new]:
            feedback.note(f"Among the added fields, {', '.join(renamed)}.")
        field, values = names[class_field_name(result.model)], class_values(result.model)
        if sink.driver == "CSV":
            values = list(map(csv_cell, values))
        legend = result.legend

        def style(layer: QgsVectorLayer) -> None:
            style_classes(legend, field, names["opacity"], layer, values)
            hold_model(layer, held)

        spatial = inputs.features.source.wkbType() != Qgis.WkbType.NoGeometry
        results.add_layer("OUTPUT", source, style if spatial or held else None)


TOOLS = clustering_tools(TableData())
