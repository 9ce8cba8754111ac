"""The report on a stored result, with the user's words and any known geology."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError, SettingError
from ..feedback import Caution
from ..formats.driver import Driver, Layer
from ..formats.sidecars import aux_xml_path
from ..formats.units import layer_unit
from ..model.model import Model
from ..names import find_field, given_names, one_line
from ..pipeline.clustering import describe
from ..pipeline.run import Run
from ..report.data import KnownGeology, ReportData
from ..settings import Settings, setting
from ..style.aux_xml import read_attributes
from .class_raster import open_classes
from .compare import Known, compare_labels
from .stored import StoredResult

TITLE = "Write a report"
# The share of cells by which the classes may differ from the result's, as between two versions
_MOST_CHANGE = 0.01
# How far the progress bar is once the geology is compared
_COMPARED = 0.1


@dataclass(frozen=True, kw_only=True)
class ReportSettings(Settings):
    """The user's words in a report."""

    title: str = setting("", "Title", 'By default, such as "Map of 6 classes".', advanced=False)
    credit: str = setting(
        "", "Credit", "Under the title: who made the report, and for whom.", advanced=False
    )
    remarks: str = setting(
        "", "Remarks", "Your summary, which opens the page.", advanced=False, multiline=True
    )
    layer_units: str = setting(
        "",
        "Units of the layers",
        'For layers whose files state none, as in "K = %, Th = ppm". Values are not converted.',
        advanced=False,
    )
    logged_field: str = setting(
        "", "For a table, its field of known units", "The classes are compared with this field."
    )


def report_result(
    stored: StoredResult, known: Known | None, settings: ReportSettings, driver: Driver, run: Run
) -> None:
    """Write the run's report on a result. Its layers are read again, and must not have changed."""
    from ..report.page import write_report  # its many charts are only loaded for a report

    model = _with_units(stored.model, settings.layer_units)
    dataset = stored.dataset(driver)
    run.staging.protect([str(stored.path)])
    geology = _compare_map(stored, known, driver, run) if known else None
    logged = None
    if field := settings.logged_field.strip():
        if stored.kind != "table":
            raise SettingError(
                f'"{stored.path.name}" is a {stored.kind}, which has no field "{field}". Give the '
                "known geology as polygons, points or a raster."
            )
        logged = dataset.records.columns[find_field(field, dataset.records.columns)]
    data = describe(dataset, model, run.stage(_COMPARED, 1))
    _require_same_classes(stored, data)
    if logged is not None and data.row_classes is not None:
        geology = KnownGeology(compare_labels(data.row_classes, logged), "rows")
    notes = (*map(Caution, stored.provenance.warnings), *data.run.notes)
    data = replace(
        data,
        run=replace(data.run, notes=notes),
        geology=geology,
        title=one_line(settings.title),
        credit=one_line(settings.credit),
        remarks=settings.remarks.strip(),
    )
    run.write(run.outputs.report, lambda draft: write_report(data, draft, run.feedback))


def _with_units(model: Model, text: str) -> Model:
    """Return the model with the units in such a text as "K = %, Th = ppm"."""
    units = dict(zip(model.layers, model.units or [""] * len(model.layers), strict=True))
    for entry in given_names(text.replace(";", ",").replace("\n", ","), unique=False):
        name, _, unit = (part.strip() for part in entry.rpartition("="))
        if not (name and unit):
            raise SettingError(f'Write each unit after its layer, as in "K = %", not "{entry}".')
        units[find_field(name, model.layers)] = layer_unit("", unit)
    return replace(model, units=tuple(units.values()))


def _compare_map(stored: StoredResult, known: Known, driver: Driver, run: Run) -> KnownGeology:
    if stored.kind == "table":
        raise SettingError(
            f'"{stored.path.name}" is a table, so it is compared with one of its own fields. '
            "Name that (logged_field) in place of the known geology."
        )
    feedback = run.feedback.stage(0, _COMPARED)
    layer = Layer(str(stored.path))
    with driver.session(), open_classes(layer, driver, feedback, allow_3d=True) as raster:
        return KnownGeology(known.compare(raster, driver, feedback), known.counted)


def _require_same_classes(stored: StoredResult, data: ReportData) -> None:
    """A table holds its own values, but the layers of a map or a 3D model can change under it."""
    table = read_attributes(aux_xml_path(stored.path))
    names = [name for name, _ in table.columns]
    if "Cells" not in names or len(table.rows) != len(data.rows):
        return
    then = np.array([row[names.index("Cells")] for row in table.rows], float)
    now = np.array([row.cells for row in data.rows])
    if np.abs(now - then).sum() > _MOST_CHANGE * then.sum():
        raise InputError(
            f'The layers of "{stored.path.name}" have changed since it was made, so a report '
            "would not describe it. Put them back, or run its tool again with the result, which "
            "keeps your names and colours."
        )
