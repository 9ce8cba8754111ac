"""A job on a table of samples."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..features.recipe import Preparation, Recipe, read_recipe
from ..formats.delivery import deliver, writing
from ..formats.endings import CSV, require_ending
from ..formats.text import one_line
from ..job import Job, Origin, Result
from ..model import Model
from ..settings import Settings, setting
from ..sources.naming import given_names, name_key
from ..wording import quoted
from .csv_output import write_records
from .fields import field_values, measured_fields
from .records import Records
from .results import TableResults, added_columns
from .samples import Samples

# name: (label, help)
TABLE_OUTPUTS = {"output": ("Classes", "Every row and field of the input, with the results added.")}
_ELEMENTS = "K2O Sc Rb Sr Y Zr Nb Ba La Ce Nd Sm Eu Yb"
PRESETS = {
    "none": "",
    "basalt": f"{_ELEMENTS} Zr/Nb Y/Nb Ba/Nb Zr/Y Sm/Nd La/Yb Ce/Y",
    "basalt-elements": _ELEMENTS,
}


@dataclass(frozen=True, kw_only=True)
class Rows(Settings):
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
    rows: Rows = field(default_factory=Rows)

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

    def source(self, preparation: Preparation) -> tuple[Samples, Recipe]:
        recipe = read_recipe(preparation, self.names)
        names = recipe.unskipped(self.names)
        values = field_values(self._job.records, self._own(names), self._job.feedback)
        filled = np.isfinite(values).any(axis=1)
        if filled.any() and not filled.all():
            empty = [name for name, has in zip(names, filled, strict=True) if not has]
            self._job.feedback.warn(f"{quoted(empty)}: no row has a value, so it is left out.")
            names, values = [name for name in names if name not in empty], values[filled]
        return Samples(tuple(names), values, self._job.rows.least(len(names))), recipe.among(names)

    def source_like(self, model: Model, layers: Sequence[int]) -> Samples:
        job, names = self._job, [self.names[index] for index in layers]
        stored = Rows(min_values=job.rows.min_values or model.reading.get("min_values", 0))
        values = field_values(job.records, self._own(names), job.feedback)
        return Samples(tuple(names), values, stored.least(len(names)))

    def origin(self, source: Samples) -> Origin:
        inputs = tuple((name, self._job.records.name) for name in source.names)
        return Origin(inputs, {"min_values": source.least, "unit": ""}, asdict(self._job.rows))

    def results(self, source: Samples, model: Model) -> TableResults:
        return TableResults(source, model, self._write if self._job.outputs else None)

    def _write(self, result: Result) -> None:
        path = self._job.outputs["output"]
        with writing(path):
            write_records(self.drafts[path], self._job.records, added_columns(result))

    def _own(self, names: Sequence[str]) -> list[str]:
        return [self._fields[self.names.index(name)] for name in names]
