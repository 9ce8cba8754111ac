"""Tables of samples as a source of cells, and results for their rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..cells import Block, Box, Labels, Sample
from ..errors import InputError
from ..features.labels import TrainingLabels, class_codes
from ..features.recipe import Recipe, TransformSettings, read_recipe
from ..feedback import Feedback
from ..formats.output_checks import CSV, require_ending
from ..formats.packed_text import cell_texts
from ..formats.staging import deliver, writing
from ..formats.table import Table
from ..model.classes import Legend
from ..model.model import Model, character_names
from ..names import find_field, given_names, name_key, one_line
from ..pipeline.dataset import Job, Origin, Result, Results
from ..settings import Settings, setting
from ..threads import Workers
from ..wording import quoted
from .csv_output import write_records
from .records import Records, field_values, measured_fields, parts_of

# name: (label, help)
TABLE_OUTPUTS = {"output": ("Classes", "Every row and field of the input, with the results added.")}
_ELEMENTS = "K2O Sc Rb Sr Y Zr Nb Ba La Ce Nd Sm Eu Yb"
PRESETS = {
    "none": "",
    "basalt": f"{_ELEMENTS} Zr/Nb Y/Nb Ba/Nb Zr/Y Sm/Nd La/Yb Ce/Y",
    "basalt-elements": _ELEMENTS,
}

_BLOCK_ROWS = 2**17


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
class TableJob(Job):
    """With no `fields`, every measurement is used, or for a saved model its own layers."""

    records: Records
    fields: Sequence[str] = ()
    rows: RowSettings = field(default_factory=RowSettings)

    @contextmanager
    def opened(self, other_inputs: Sequence[str] = ()) -> Iterator[TableSurvey]:
        if not len(self.records):
            raise InputError(f'"{self.records.name}" has no rows. Check any filter or selection.')
        for path in self.outputs.values():
            require_ending(path, CSV)
        outputs = [*self.outputs.values(), *self.documents]
        with deliver([], outputs, [*self.records.files, *other_inputs]) as drafts:
            yield TableSurvey(self, drafts)
            self.feedback.check()


class TableSurvey:
    ambiguous: Sequence[str] = ()

    def __init__(self, job: TableJob, drafts: Mapping[Path, Path]) -> None:
        self.files, self.drafts, self._job = job.records.files, drafts, job
        self._fields = job.rows.wanted(job.fields) or measured_fields(job.records, job.feedback)
        self.names = [one_line(name) or "field" for name in self._fields]

    def source(self, preparation: TransformSettings) -> tuple[TableSource, Recipe]:
        recipe = read_recipe(preparation, self.names)
        names = recipe.unskipped(self.names)
        values = field_values(self._job.records, self._own(names), self._job.feedback)
        filled = np.isfinite(values).any(axis=1)
        if filled.any() and not filled.all():
            empty = [name for name, has in zip(names, filled, strict=True) if not has]
            self._job.feedback.warn(f"{quoted(empty)}: no row has a value, so it is left out.")
            names, values = [name for name in names if name not in empty], values[filled]
        return TableSource(tuple(names), values, self._job.rows.least(len(names))), recipe.among(
            names
        )

    def source_like(self, model: Model, layers: Sequence[int]) -> TableSource:
        job, names = self._job, [self.names[index] for index in layers]
        stored = RowSettings(min_values=job.rows.min_values or model.reading.get("min_values", 0))
        values = field_values(job.records, self._own(names), job.feedback)
        return TableSource(tuple(names), values, stored.least(len(names)))

    def origin(self, source: TableSource) -> Origin:
        inputs = tuple((name, self._job.records.name) for name in source.names)
        return Origin(inputs, {"min_values": source.least, "unit": ""}, asdict(self._job.rows))

    def results(self, source: TableSource, model: Model) -> TableResults:
        return TableResults(source, model, self._write if self._job.outputs else None)

    def _write(self, result: Result) -> None:
        path = self._job.outputs["output"]
        with writing(path):
            write_records(self.drafts[path], self._job.records, added_columns(result))

    def _own(self, names: Sequence[str]) -> list[str]:
        return [self._fields[self.names.index(name)] for name in names]


class TableSource:
    """`values` is (layers, rows) in field units. A row needs `least` of them to be classified."""

    partial = True

    def __init__(self, names: tuple[str, ...], values: Floats, least: int) -> None:
        self.names, self.values, self.least = names, values, least
        self.used = np.isfinite(values).sum(axis=0)

    def sample(self, size: int, seed: int, workers: Workers, feedback: Feedback) -> Sample:
        rows = np.flatnonzero(self.used >= self.least)
        if not len(rows):
            raise InputError(
                f"None of the {len(self.used):,} rows has {self.least} or more values in "
                f"{quoted(self.names)}. Check the fields and the selection."
            )
        drawn = np.random.default_rng(seed).choice(rows, min(size, len(rows)), replace=False)
        values, nowhere = self.values.take(drawn, axis=1), np.empty((0, len(drawn)))
        alone = np.full_like(values, np.nan)
        return Sample(self.names, values, alone, nowhere, len(rows), nowhere.astype(int), self.read)

    def places(self) -> list[Box]:
        starts = range(0, len(self.used), _BLOCK_ROWS)
        return [(slice(start, start + _BLOCK_ROWS),) for start in starts]

    def read(self, place: Box) -> Block:
        used = self.used[place]
        gaps = bool((used < len(self.names)).any())
        values = self.values[:, place[0]]
        return Block(values, used >= self.least, gaps, lambda: np.empty((0, len(used))), np.nan)

    def box(self, place: Box) -> Box:
        return place

    def findings(self) -> list[str]:
        few = np.count_nonzero(self.used < self.least)
        lack = f"fewer than {self.least} values" if self.least > 1 else "no value"
        return [f"Rows left unclassified, with {lack}: {few:,}."] if few else []


class TableResults(Results):
    wants_silhouette = wants_distance = wants_probabilities = wants_entropy = True

    def __init__(
        self, samples: TableSource, model: Model, deliver: Callable[[Result], None] | None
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
            "characters": np.ma.masked_array(
                character_names(result.characters, result.model), none
            ),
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


def trained_by(job: TableJob, training: Records, class_field: str) -> TableJob:
    """The job with its fields settled. The class is never one of them, as a class code would
    predict itself; and where none were chosen, nor is any that the training table lacks."""
    label = _class_field(class_field, training)
    wanted = job.rows.wanted(job.fields)
    fields = job.fields if wanted else measured_fields(job.records, Feedback())
    kept = [name for name in fields if _columns(name, training) != [label]]
    if not wanted:
        kept = [name for name in kept if _columns(name, training)]
        job.feedback.note(f"No fields were chosen, so these are used: {quoted(kept)}.")
    elif len(kept) < len(fields):
        job.feedback.note(f'"{label}" holds the class, so it is not used as a measurement.')
    if not job.rows.wanted(kept):
        raise InputError(
            f'Besides the class, "{job.records.name}" and "{training.name}" share no field of '
            "measurements. Choose the fields, and check that both tables name them alike."
        )
    records = replace(job.records, files=(*job.records.files, *training.files))
    return replace(job, records=records, fields=kept)


def labels_from_table(
    training: Records,
    class_field: str,
    samples: TableSource,
    feedback: Feedback,
    same: bool = False,
) -> TrainingLabels:
    """The labelled rows, in the fields of `samples`. Duplicates share a group, so that a row is
    never tested against its own copy. The `same` table is not read twice."""
    labels = training.columns[_class_field(class_field, training)]
    names, codes = class_codes(cell_texts(labels), "training rows", feedback)
    values = samples.values if same else _values(training, samples.names, feedback)
    usable = (codes >= 0) & (np.isfinite(values).sum(axis=0) >= samples.least)
    if few := np.count_nonzero((codes >= 0) & ~usable):
        feedback.note(
            f"Left out {few:,} training rows, which have fewer than {samples.least} value(s)."
        )
    values, classes = values[:, usable], codes[usable]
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


def _values(training: Records, fields: Sequence[str], feedback: Feedback) -> Floats:
    """Messages say which of the two tables they are about."""
    where = f'In the training table "{training.name}": '
    prefixed = replace(
        feedback,
        note=lambda text: feedback.note(where + text),
        warning=lambda text: feedback.warn(where + text),
    )
    try:
        return field_values(training, fields, prefixed)
    except InputError as error:
        raise InputError(f"{where}{error}") from error
