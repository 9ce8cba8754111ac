"""Tables of samples as a source of cells, and results for their rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Integers, Mask
from ..cells import Block, Box, Labels, Sample
from ..errors import InputError
from ..features.labels import TrainingLabels, class_codes
from ..features.recipe import Recipe, TransformSettings, read_recipe
from ..features.usable import EMPTY, lack_of_variation, unusable_layers
from ..feedback import Feedback
from ..formats.columns import cell_texts
from ..formats.sidecars import model_sidecar_path
from ..formats.table import Table
from ..formats.units import column_unit
from ..model.classes import Legend, MapClass
from ..model.measures import MEASURES
from ..model.model import Model, character_names
from ..names import find_field, given_names, name_key, one_line
from ..pipeline.blocks import Executor
from ..pipeline.dataset import Dataset, OpenDataset, Result, Writer
from ..pipeline.provenance import Provenance
from ..pipeline.run import Run
from ..report.data import ReportData
from ..settings import Settings, setting
from ..threads import Workers
from ..wording import counted, quoted
from .beds import BedContext, BedLabeller
from .default_fields import class_twins, measured_fields
from .groups import find_group_field, group_numbers
from .holes import HoleSettings
from .inversions import has_layer_columns
from .limits import FieldLimits, stored_limits
from .logs import BedSettings, HoleLogs, WellSettings
from .records import Records, field_values, free_names, parts_of, write_records

# name: (label, help)
TABLE_OUTPUTS = {"output": ("Classes", "Every row and field of the input, with the results added.")}
# The measures that become fields, in order
_MEASURE_FIELDS = ("confidence", "novelty", "characters", "silhouette", "distance", "entropy")
_ELEMENTS = "K2O Sc Rb Sr Y Zr Nb Ba La Ce Nd Sm Eu Yb"
PRESETS = {
    "none": "",
    "basalt": f"{_ELEMENTS} Zr/Nb Y/Nb Ba/Nb Zr/Y Sm/Nd La/Yb Ce/Y",
    "basalt-elements": _ELEMENTS,
}

_BLOCK_ROWS = 2**17
# So that an interval of a quarter of the mean length is still sure to be drawn
_DRAWS_PER_ROW = 4


@dataclass(frozen=True, kw_only=True)
class RowSettings(Settings):
    ratios: str = setting(
        "",
        "Ratios (such as  Zr/Nb, La/Yb)",
        "Further features, each one field divided by another.",
        advanced=False,
    )
    preset: str = setting(
        "none",
        "Preset",
        "Adds a published set of variables. Fields are found by name, whatever their case.",
        choices={
            "none": "None",
            "basalt": "Basalt discrimination: 14 elements and 7 ratios",
            "basalt-elements": "Basalt discrimination: the 14 elements",
        },
    )
    min_values: int = setting(
        0,
        "Fewest values in a row (0 chooses it)",
        "A row with fewer stays unclassified. By default it is a fifth of the fields, and at "
        "least two where there are three or more.",
        low=0,
        high=10_000,
    )

    def wanted(self, fields: Sequence[str]) -> list[str]:
        """The fields, then the preset and the ratios. Empty if the table is to supply them."""
        ratios = given_names(self.ratios.replace(";", ",").replace("\n", ","), unique=False)
        names = [*fields, *PRESETS[self.preset].split(), *ratios]
        return [n for i, n in enumerate(names) if name_key(n) not in map(name_key, names[:i])]

    def least(self, fields: int) -> int:
        return min(self.min_values or max(round(fields / 5), 1 + (fields > 2)), fields)


@dataclass(frozen=True)
class TrainingTable:
    """Labelled rows for a supervised method. They may be the dataset's own records.

    A blank `group_field` is looked for.
    """

    records: Records
    class_field: str
    group_field: str = ""

    @cached_property
    def group_column(self) -> str:
        """The field whose rows are held out together, or "" if there is none."""
        label = _class_field(self.class_field, self.records)
        return find_group_field(self.records, self.group_field, label)


@dataclass(frozen=True)
class TableDataset(Dataset):
    """The rows of a table. With no `fields`, every measurement is used."""

    outputs = TABLE_OUTPUTS
    result_kind = "table"

    records: Records
    fields: Sequence[str] = ()
    rows: RowSettings = field(default_factory=RowSettings)
    training: TrainingTable | None = None
    holes: HoleSettings = field(default_factory=HoleSettings)
    beds: BedSettings = field(default_factory=BedSettings)
    wells: WellSettings = field(default_factory=WellSettings)

    @contextmanager
    def open(self, run: Run) -> Iterator[OpenTable]:
        if not len(self.records):
            raise InputError(f'"{self.records.name}" has no rows. Check any filter or selection.')
        fields, files = self.fields, list(self.records.files)
        unusable: dict[str, str] = {}
        if self.training:
            if self.rows.wanted(fields):
                fields = _trainable_fields(self, self.training, run.feedback)
            else:
                unusable = _untrainable_fields(self.records, self.training)
            files += self.training.records.files
        run.reserve_tables(files, lambda path: [model_sidecar_path(path)])
        training = self.training.records if self.training else None
        logs = HoleLogs(self.records, training, self.holes, run.feedback)
        fields, unusable = self.rows.wanted(fields), logs.positions | unusable
        fields, left_out = (fields, {}) if fields else measured_fields(self.records, unusable)
        if left_out and has_layer_columns(self.records.columns):
            run.feedback.note(
                "Each row is a whole sounding, and gets one class. To classify its layers and draw "
                'sections, run "Soundings to intervals" (soundings) first.'
            )
        yield OpenTable(self, fields, left_out, logs, run)

    def training_labels(
        self, source: TableSource, seed: int, feedback: Feedback
    ) -> TrainingLabels | None:
        if self.training is None:
            return None
        records, class_field = self.training.records, self.training.class_field
        same, group_field = records is self.records, self.training.group_column
        return labels_from_table(records, class_field, source, feedback, same, group_field)

    def training_record(self) -> dict[str, str]:
        if self.training is None:
            return {}
        return {"training": self.training.records.name, "class_field": self.training.class_field}


class OpenTable(OpenDataset["TableSource"]):
    """The chosen fields and ratios of a `TableDataset`, and why others were `left_out`."""

    def __init__(
        self,
        dataset: TableDataset,
        fields: Sequence[str],
        left_out: Mapping[str, str],
        logs: HoleLogs,
        run: Run,
    ) -> None:
        self.names = [one_line(name) or "field" for name in fields]
        self._dataset, self._fields, self._run = dataset, fields, run
        self._left_out = {one_line(name): reason for name, reason in left_out.items()}
        self.units: dict[str, str] = {name: column_unit(name) for name in self._left_out}
        for name, spelled in zip(self.names, fields, strict=True):
            with suppress(InputError):  # an absent field is refused when it is read, unless skipped
                self.units[name] = dataset.records.unit_of(spelled)
        self._limits: dict[str, list[FieldLimits]] = {}
        self._logs = logs
        self._context: BedContext | None = None

    def source(self, transforms: TransformSettings) -> tuple[TableSource, Recipe]:
        recipe = read_recipe(transforms, self.names, self.units)
        names = recipe.layers_to_use(self.names)
        if not self._logs.holes and self._dataset.beds.spatial not in (0, BedSettings().spatial):
            self._run.feedback.warn(
                "The rows lie in no holes, so spatial context does nothing. If they do, name the "
                "fields of the hole (HOLE_FIELD) and of the depth (DEPTH_FIELD)."
            )
        training, taught = self._dataset.training, None
        if training and training.records is not self._dataset.records:
            # The model's limits are those of the rows that it learns from.
            quiet = self._run.feedback.quiet()
            taught = _values(training.records, self._named(names), quiet, self._limits)
        values = self._values(names)
        faults = {name: lack_of_variation([row]) for name, row in zip(names, values, strict=True)}
        if self._dataset.training:  # what varies among the training rows counts, not among these
            faults = {name: fault if fault == EMPTY else "" for name, fault in faults.items()}
        reasons = unusable_layers(self.names, faults, recipe.layers_with("use"), self._run.feedback)
        kept = [name for name in names if name not in reasons]
        chosen = [names.index(name) for name in kept]
        if self._dataset.wells.normalise:
            self._logs.fit_references((values if taught is None else taught)[chosen])
        source = self._source(kept, values[chosen], self._dataset.rows.least(len(kept)))
        return source, recipe.without(self._left_out | reasons)

    def source_like(self, model: Model, layers: Sequence[int]) -> TableSource:
        names = [self.names[index] for index in layers]
        for name, layer in zip(self._named(names), model.layers, strict=True):
            self._limits[name] = stored_limits(model.reading, layer)
        min_values = self._dataset.rows.min_values or model.reading.get("min_values", 0)
        least = RowSettings(min_values=min_values).least(len(names))
        self._logs = self._logs.like(model)
        return self._source(names, self._values(names), least)

    def _source(self, names: Sequence[str], values: Floats, least: int) -> TableSource:
        self._logs.describe()
        self._logs.normalise(names, values, self._dataset.records)
        return TableSource(tuple(names), values, least, self._logs)

    def provenance(self, source: TableSource) -> Provenance:
        limits = {
            name: list(map(asdict, self._limits[field]))
            for name, field in zip(source.names, self._named(source.names), strict=True)
        }
        dataset, training = self._dataset, self._dataset.training
        class_field = _class_field(training.class_field, training.records) if training else ""
        of_holes = self._logs.reading(source.names, dataset.beds.spatial, class_field)
        parameters = asdict(dataset.rows)
        if self._logs.holes:
            strength = self._context.strength if self._context else 0.0
            parameters |= asdict(self._logs.settings) | {"normalise": bool(self._logs.references)}
            parameters["spatial"] = strength
        return Provenance(
            reading={"min_values": source.least, "unit": "", "limits": limits} | of_holes,
            file_names=[(name, self._dataset.records.name) for name in source.names],
            parameters=parameters,
        )

    def writer(self, source: TableSource, model: Model) -> TableOutput:
        self._context = BedContext.from_model(model)
        return TableOutput(self._dataset.records, source, model, self._run)

    def executor(self, source: TableSource) -> Executor | None:
        holes, context = self._logs.holes, self._context
        return BedLabeller(source, holes, context) if holes and context else None

    def _named(self, names: Sequence[str]) -> list[str]:
        """Return the fields, as the user spelled them, of the layers with these names."""
        return [self._fields[self.names.index(name)] for name in names]

    def _values(self, names: Sequence[str]) -> Floats:
        records, feedback = self._dataset.records, self._run.feedback
        return field_values(records, self._named(names), feedback, self._limits)


class TableSource:
    """`values` is (layers, rows) in field units. A row needs `least` of them to be classified.

    In `logs`, intervals are sampled in proportion to their length.
    """

    partial = True

    def __init__(
        self, names: tuple[str, ...], values: Floats, least: int, logs: HoleLogs | None = None
    ) -> None:
        self.names, self.values, self.least = names, values, least
        self.used = np.isfinite(values).sum(axis=0)
        self.logs, self._lengths = logs, logs.lengths if logs else None

    def sample(self, size: int, seed: int, workers: Workers, feedback: Feedback) -> Sample:
        rows = np.flatnonzero(self.used >= self.least)
        if not len(rows):
            raise InputError(
                f"None of the {len(self.used):,} rows has {self.least} or more values in "
                f"{quoted(self.names)}. Check the fields and the selection."
            )
        generator = np.random.default_rng(seed)
        if self._lengths is None:
            drawn = generator.choice(rows, min(size, len(rows)), replace=False)
        else:
            feedback.note("Each interval counts by its length, in the fit and in the shares.")
            ends, count = np.cumsum(self._lengths[rows]), min(size, _DRAWS_PER_ROW * len(rows))
            marks = (np.arange(count) + generator.random()) * (ends[-1] / count)
            drawn = generator.permutation(rows.take(ends.searchsorted(marks), mode="clip"))
        values, nowhere = self.values.take(drawn, axis=1), np.empty((0, len(drawn)))
        alone = np.full_like(values, np.nan)
        cells, missing = nowhere.astype(int), np.isnan(self.values).mean(axis=1)
        sample = Sample(self.names, values, alone, nowhere, len(rows), cells, self.read, missing)
        return replace(sample, rows=drawn) if self.logs and self.logs.holes else sample

    def places(self) -> list[Box]:
        starts = range(0, len(self.used), _BLOCK_ROWS)
        return [(slice(start, min(start + _BLOCK_ROWS, len(self.used))),) for start in starts]

    def read(self, place: Box) -> Block:
        used = self.used[place]
        gaps = bool((used < len(self.names)).any())
        values = self.values[:, place[0]]
        sizes = np.nan if self._lengths is None else self._lengths[place]
        return Block(values, used >= self.least, gaps, lambda: np.empty((0, len(used))), sizes)

    def box(self, place: Box) -> Box:
        return place

    def findings(self) -> list[str]:
        few = np.count_nonzero(self.used < self.least)
        lack = f"fewer than {self.least} values" if self.least > 1 else "no value"
        return [f"Rows left unclassified, with {lack}: {few:,}."] if few else []


class TableOutput(Writer):
    """Keeps every measure of every row, and writes the table with them as further fields."""

    measures = tuple(MEASURES)

    def __init__(self, records: Records, source: TableSource, model: Model, run: Run) -> None:
        self.arrays = {"used": source.used}
        self._records, self._source, self._model, self._run = records, source, model, run
        self._added: list[str] = []

    def write(self, place: Box, labels: Labels) -> None:
        labels.copy_into(self.arrays, self.arrays["used"].shape, place)

    def finish(self, legend: Legend, summary: Table) -> None:
        result = Result(replace(self._model, classes=legend.classes), legend, summary, self.arrays)
        if output := self._run.outputs.paths.get("output"):
            added = added_columns(result)
            self._added = free_names(added, self._records.columns)
            self._run.write(output, lambda draft: write_records(draft, self._records, added))

    def add_to_provenance(self, provenance: Provenance) -> Provenance:
        return table_provenance(self._added)

    def add_to_report(self, report: ReportData) -> ReportData:
        logs, classes = self._source.logs, self.arrays["classes"]
        holes = logs.view(self._source.values, classes) if logs else None
        return replace(report, row_classes=classes, holes=holes)


def table_provenance(added: Iterable[str], styled: Iterable[MapClass] = ()) -> Provenance:
    """Return the provenance of a table's result, which is its input with these fields added.

    `styled` are the classes as its style has them, if it has one.
    """
    legend = [[item.character, *item.colour] for item in styled]
    return Provenance(options={"added": list(added), "legend": legend})


def class_field_name(model: Model) -> str:
    """Return the name of the field that holds a row's class."""
    return "class" if model.supervised else "cluster"


def class_values(model: Model) -> list[int | str]:
    """Return what stands for each class in a table: the user's name for it, or its number."""
    if model.supervised:
        return [map_class.character for map_class in model.classes]
    return list(range(1, len(model.classes) + 1))


def added_columns(result: Result) -> dict[str, NDArray[Any]]:
    """Return the fields that a result appends to its table. Masked values and NaN are empty."""
    model, arrays = result.model, result.arrays
    unclassified = arrays["classes"] == 0
    classes: NDArray[Any] = np.ma.masked_array(arrays["classes"], unclassified, np.int32)
    if model.supervised:
        classes = np.array([None, *class_values(model)], object)[arrays["classes"]]
    columns = {class_field_name(model): classes}
    if not model.supervised and any(map_class.description for map_class in model.classes):
        names = np.array([None, *(map_class.character for map_class in model.classes)], object)
        columns["class_name"] = names[arrays["classes"]]
    columns |= {name: arrays[name] for name in _MEASURE_FIELDS if name in arrays}
    if "characters" in columns:
        names = character_names(arrays["characters"], model)
        columns["characters"] = np.ma.masked_array(names, unclassified)
    columns |= {f"p_{n}": row for n, row in enumerate(arrays.get("probabilities", ()), 1)}
    if "used" in arrays:  # the cells of a grid have no such count
        columns["n_used"] = arrays["used"].astype(np.int32)
    percent = np.rint(arrays["opacity"] / 2.55).astype(np.int32)
    columns["opacity"] = np.ma.masked_array(percent, unclassified)
    return columns


def _trainable_fields(dataset: TableDataset, table: TrainingTable, feedback: Feedback) -> list[str]:
    """Return the chosen fields without the class, which would predict itself."""
    training = table.records
    label = _class_field(table.class_field, training)
    twins = class_twins(training, label)
    kept = [name for name in dataset.fields if _columns(name, training) != [label]]
    if len(kept) < len(dataset.fields):
        feedback.note(f'"{label}" holds the class, so it is not used as a measurement.')
    if given := [name for name in kept if set(_columns(name, training)) & set(twins)]:
        feedback.warn(f"{quoted(given)}: each class has one value, so the accuracy is too high.")
    if not dataset.rows.wanted(kept):
        raise InputError(f'Choose fields of measurements besides the class, "{label}".')
    return kept


def _untrainable_fields(records: Records, table: TrainingTable) -> dict[str, str]:
    """Return why fields are no default: they are the class or its twins, or training lacks them."""
    training = table.records
    label = _class_field(table.class_field, training)
    twins = class_twins(training, label)
    reasons: dict[tuple[str, ...], str] = {(): f'not in "{training.name}"', (label,): "the class"}
    reasons |= {(twin,): f'code for "{label}"' for twin in twins}
    if table.group_column:
        reasons[(table.group_column,)] = "the group"
    columns = {name: tuple(_columns(name, training)) for name in records.columns}
    return {name: reasons[parts] for name, parts in columns.items() if parts in reasons}


def labels_from_table(
    training: Records,
    class_field: str,
    samples: TableSource,
    feedback: Feedback,
    same: bool = False,
    group_field: str = "",
) -> TrainingLabels:
    """The labelled rows, in the fields of `samples`. The `same` table is not read twice."""
    labels = training.columns[_class_field(class_field, training)]
    names, codes = class_codes(cell_texts(labels), "training rows", feedback)
    if not same:
        values = _values(training, samples.names, feedback)
        if samples.logs:
            samples.logs.normalise(samples.names, values, training)
        samples = TableSource(samples.names, values, samples.least)
    if not group_field:
        return labels_from_rows(names, codes, samples, feedback)
    feedback.note(f'To measure accuracy, the rows of each "{group_field}" are held out together.')
    labelled = labels_from_rows(names, codes, samples, feedback)
    groups = group_numbers(training, group_field)[_usable_rows(codes, samples)]
    return replace(labelled, groups=groups, grouping=f'"{group_field}"')


def _usable_rows(codes: Integers, samples: TableSource) -> Mask:
    return (codes >= 0) & (samples.used >= samples.least)


def labels_from_rows(
    names: tuple[str, ...], codes: Integers, samples: TableSource, feedback: Feedback
) -> TrainingLabels:
    """Return the rows that have enough values, and a class: an index into `names`, not −1.

    Duplicates share a group, so that a row is never tested against its own copy.
    """
    usable = _usable_rows(codes, samples)
    if few := int(np.count_nonzero((codes >= 0) & ~usable)):
        feedback.note(
            f"Left out {counted(few, 'training row')} with fewer than "
            f"{counted(samples.least, 'value')}."
        )
    values, classes = samples.values[:, usable], codes[usable]
    # NaN never equals itself, and no value is infinite.
    distinct, groups = np.unique(np.nan_to_num(values, nan=np.inf), axis=1, return_inverse=True)
    if copies := len(classes) - distinct.shape[1]:
        feedback.note(
            f"{copies:,} training rows repeat another, and are held out together with it."
        )
    return TrainingLabels(
        values,
        np.empty((0, len(classes))),
        classes,
        names,
        groups.ravel() if copies else None,
        "distinct sample",
    )


def _class_field(name: str, training: Records) -> str:
    try:
        return find_field(name, training.columns)
    except InputError as error:
        raise InputError(f'Choose the class field of "{training.name}". {error}') from error


def _columns(field: str, training: Records) -> list[str]:
    try:
        return parts_of(field, training.columns)
    except InputError:
        return []


def _values(
    training: Records,
    fields: Sequence[str],
    feedback: Feedback,
    limits: dict[str, list[FieldLimits]] | None = None,
) -> Floats:
    """Messages say which of the two tables they are about."""
    where = f'In the training table "{training.name}": '
    prefixed = replace(
        feedback,
        note=lambda text: feedback.note(where + text),
        warning=lambda text: feedback.warn(where + text),
    )
    try:
        return field_values(training, fields, prefixed, limits)
    except InputError as error:
        raise InputError(f"{where}{error}") from error
