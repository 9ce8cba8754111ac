"""The jobs that every kind of data has: cluster it, apply a saved model, or choose k.

Each reads from top to bottom: open the dataset, draw a sample, get a model, classify every cell.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ..cells import Sample, SampleSettings, Source, draw_sample, require_room_to_keep
from ..errors import ModelError, OutputError, SettingError
from ..features.recipe import Recipe, TransformSettings
from ..feedback import Feedback
from ..formats.units import without_stated_unit
from ..methods import METHODS, Method
from ..methods.sweep import Sweep
from ..model.classes import Legend
from ..model.measures import MEASURES
from ..model.model import Model
from ..model.predict import LabelledSample
from ..model.storage import read_model, write_model
from ..model.summary import ClassRow, class_table, summarise
from ..names import find_layers, name_key
from ..report.data import GRID, TABLE, CandidateMap, ReportData, RunRecord
from ..settings import Settings, setting
from ..threads import Workers, workers
from ..validity.choose_k import Choice, choice_table
from .blocks import label_blocks
from .dataset import Dataset, OpenDataset, Result, Writer
from .provenance import Provenance, write_provenance
from .run import Run
from .transfer import (
    log_application,
    warn_if_foreign,
    with_local_area,
    with_local_cells,
    with_local_trends,
    with_local_units,
)

# Makes a new model from a saved one, given a sample of the layers.
Revision = Callable[[Model, Sample, Workers, Feedback], Model]
# Brings a model into line with an earlier result, before the cells of the source are classified.
Follow = Callable[[Model, Source, Sample, Run], Model]
# How far the progress bar is once the sample is drawn, and once the model is fitted
_SAMPLED, _FITTED = 0.18, 0.45
# The numbers of classes that the report on a search shows as maps
_CANDIDATE_MAPS = 4


@dataclass(frozen=True, kw_only=True)
class MatchSettings(Settings):
    """How the layers of a dataset are matched to those of a saved model."""

    by_order: bool = setting(
        False,
        "Match layers by order instead of name",
        "For layers that are named differently in the new area. Give them in the model's order.",
    )


def cluster(
    dataset: Dataset,
    method: Method,
    transforms: TransformSettings,
    run: Run,
    follow: Follow | None = None,
) -> Result:
    """Fit a method to a sample of the dataset, classify every cell, and write the outputs."""
    with dataset.open(run) as data:
        source, sample, model = _fit(dataset, data, method, transforms, run, follow)
        return _classify(data, source, sample, model, method.title, run)


def fit_only(
    dataset: Dataset,
    method: Method,
    transforms: TransformSettings,
    run: Run,
    follow: Follow | None = None,
) -> Model:
    """Return the model that `cluster` would map. Its classes are not yet named after their data."""
    with dataset.open(run) as data:
        return _fit(dataset, data, method, transforms, run, follow)[2]


def _fit(
    dataset: Dataset,
    data: OpenDataset[Any],
    method: Method,
    transforms: TransformSettings,
    run: Run,
    follow: Follow | None,
) -> tuple[Source, Sample, Model]:
    source, recipe = data.source(transforms)
    sample = _draw_sample(source, method, run)
    feedback = run.feedback.stage(_SAMPLED, _FITTED)
    with workers(run.threads, method.modules) as pool:
        labels = dataset.training_labels(source, method.seed, feedback)
        model = method.fit_model(sample, recipe, labels, pool, feedback)
    model = replace(
        model,
        settings=model.settings | asdict(transforms) | dataset.training_record(),
        reading=data.provenance(source).reading,
        units=tuple(data.units.get(name, "") for name in source.names),
    )
    if follow:
        model = follow(model, source, sample, run.stage(_FITTED, _FITTED))
    return source, sample, model


def apply_model(
    dataset: Dataset,
    model: Model | Path,
    matching: MatchSettings,
    run: Run,
    revise: Revision | None = None,
    modules: Sequence[str] = (),
    follow: Follow | None = None,
) -> Result:
    """Classify every cell with a model that was fitted before, and write the outputs.

    `revise` first changes the model's classes, and `modules` are those that it imports.
    """
    if not isinstance(model, Model):
        run.staging.protect([str(model)])
        model = read_model(model)
    if revise and model.supervised:
        raise ModelError(
            "The classes of this model come from its training labels, so they cannot be grouped "
            "or subdivided. Change the labels and train again."
        )
    with dataset.open(run) as data:
        source, sample, model = _transfer(data, model, matching, run)
        if revise:
            with workers(run.threads, modules) as pool:
                model = revise(model, sample, pool, run.feedback.stage(_SAMPLED, _FITTED))
        if follow:
            model = follow(model, source, sample, run.stage(_FITTED, _FITTED))
        return _classify(data, source, sample, model, f"{_title(model)}, from a saved model", run)


def describe(dataset: Dataset, model: Model, run: Run) -> ReportData:
    """Classify the dataset with its own model again, and return all that its report shows."""
    with dataset.open(run) as data:
        data.units = {**data.units, **dict(zip(model.layers, model.units, strict=False))}
        source, sample, model = _transfer(data, model, MatchSettings(), run)
        writer, legend, labelled = _label(data, source, sample, model, run)
        model = replace(model, classes=legend.classes)
        rows = writer.add_to_summary(summarise(labelled, model, legend), legend)
        record = _record(run, _title(model), data.provenance(source), sample, model.settings)
        report = _report_data(record, model, labelled, rows, run.threads, run.feedback.stage(1, 1))
        return writer.add_to_report(report)


def choose_k(dataset: Dataset, sweep: Sweep, transforms: TransformSettings, run: Run) -> Choice:
    """Recommend a number of clusters for the dataset, and write the indices and the report."""
    with dataset.open(run) as data:
        source, recipe = data.source(transforms)
        sample = draw_sample(source, sweep, run.threads, run.feedback.stage(0, 0.3))
        with workers(run.threads, sweep.partition.modules) as pool:
            choice = sweep.choose(sample, recipe, pool, run.feedback.stage(0.3, 1))
        run.write_table(run.outputs.summary, choice_table(choice))
        settings = asdict(sweep) | asdict(transforms)
        record = _record(run, sweep.title, data.provenance(source), sample, settings)

        def write_report(path: Path, feedback: Feedback) -> None:
            report = ReportData(record, choice)
            numbers = choice.shortlist(_CANDIDATE_MAPS) if sample.axes == 2 else []
            methods = [replace(sweep.partition, clusters=number) for number in numbers]
            maps = [
                _candidate_map(data, source, sample, recipe, method, run.threads, feedback.quiet())
                for method in methods
            ]
            _write_page(replace(report, candidates=tuple(maps)), path, feedback)

        run.write_report(write_report)
        return choice


def _candidate_map(
    data: OpenDataset[Any],
    source: Source,
    sample: Sample,
    recipe: Recipe,
    method: Method,
    threads: int,
    feedback: Feedback,
) -> CandidateMap:
    """Return the map that the method gives, thinned for a report. Nothing is written."""
    with workers(threads, method.modules) as pool:
        model = method.fit_model(sample, recipe, None, pool, feedback)
    writer = data.writer(source, model)
    legend, _ = label_blocks(
        source, sample, model, (), writer.write, threads, feedback, data.executor(source)
    )
    return CandidateMap(writer.thinned_map(), legend.classes, legend.shares)


def _classify(
    data: OpenDataset[Any], source: Source, sample: Sample, model: Model, title: str, run: Run
) -> Result:
    """Classify every cell of the source, and write all of the run's outputs."""
    _require_measures(run, model)
    writer, legend, labelled = _label(data, source, sample, model, run)
    model = replace(model, classes=legend.classes)
    rows = writer.add_to_summary(summarise(labelled, model, legend), legend)
    summary = class_table(rows, model.layers, model.units)
    writer.finish(legend, summary)
    run.write_table(run.outputs.summary, summary)
    run.write(run.outputs.model, partial(write_model, model))

    provenance = data.provenance(source)
    if output := run.outputs.paths.get("output"):
        model_names = dict(zip(source.names, model.layers, strict=True))
        stored = replace(provenance, names=[model_names.get(n, n) for n in provenance.names])
        stored = replace(writer.add_to_provenance(stored), warnings=run.warnings)
        run.write(output, lambda draft: write_provenance(draft, model, stored))

    def write_report(path: Path, feedback: Feedback) -> None:
        record = _record(run, title, provenance, sample, model.settings)
        report = _report_data(record, model, labelled, rows, run.threads, feedback)
        _write_page(writer.add_to_report(report), path, feedback)

    run.write_report(write_report)
    return Result(
        model,
        legend,
        summary,
        writer.arrays,
        writer.mesh,
        writer.grid,
        writer.axes,
        writer.overview,
    )


def _transfer(
    data: OpenDataset[Any], model: Model, matching: MatchSettings, run: Run
) -> tuple[Source, Sample, Model]:
    """Return the model's layers in the dataset, a sample of them, and the model adapted to them."""
    source = data.source_like(model, _match_layers(data, model, matching, run.feedback))
    sample = _draw_sample(source, _sample_settings(model), run)
    log_application(model, sample, data.names, data.units, run.feedback)
    model = with_local_units(model, sample, data.units, run.feedback)
    model = with_local_trends(model, sample, run.feedback)
    model = with_local_cells(model, sample, data.provenance(source).reading, run.feedback)
    model = with_local_area(model, sample, run.feedback)
    warn_if_foreign(model, sample, run.feedback)
    return source, sample, model


def _label(
    data: OpenDataset[Any], source: Source, sample: Sample, model: Model, run: Run
) -> tuple[Writer, Legend, LabelledSample]:
    """Classify every cell of the source into the dataset's writer."""
    writer = data.writer(source, model)
    with writer.open():
        legend, labelled = label_blocks(
            source,
            sample,
            model,
            writer.measures,
            writer.write,
            run.threads,
            run.feedback.stage(_FITTED, 1),
            data.executor(source),
        )
    return writer, legend, labelled


def _draw_sample(source: Source, settings: SampleSettings, run: Run) -> Sample:
    if run.outputs.keep:
        require_room_to_keep(source)
    return draw_sample(source, settings, run.threads, run.feedback.stage(0, _SAMPLED))


def _sample_settings(model: Model) -> SampleSettings:
    """Return those of the model's fit, so that the same input gives the same statistics."""
    try:
        return SampleSettings.from_mapping(model.settings)
    except SettingError:
        return SampleSettings()


def _match_layers(
    data: OpenDataset[Any], model: Model, matching: MatchSettings, feedback: Feedback
) -> list[int]:
    """Return the index among the dataset's layers of each of the model's."""
    indices = find_layers(
        _as_named(model.layers, data.names), data.names, data.ambiguous, matching.by_order
    )
    if matching.by_order:
        pairs = zip(data.names, model.layers, strict=True)
        feedback.note("Using " + ", ".join(f'"{a}" as "{b}"' for a, b in pairs) + ".")
    return indices


def _as_named(layers: Sequence[str], names: Sequence[str]) -> list[str]:
    """Return a model's layers as the dataset names them, where only one of the two has a unit."""
    keys, own = set(map(name_key, names)), set(map(name_key, layers))
    named = []
    for layer in layers:
        alike = [
            name
            for name in names
            if name_key(name) not in own
            and (without_stated_unit(name) == layer or name == without_stated_unit(layer))
        ]
        named.append(alike[0] if len(alike) == 1 and name_key(layer) not in keys else layer)
    return named if len(set(named)) == len(named) else list(layers)


def _require_measures(run: Run, model: Model) -> None:
    for name in run.outputs.paths:
        if name in MEASURES and MEASURES[name] not in model.measures:
            raise OutputError(
                f"This model has no {name}, which needs {MEASURES[name].needs}. "
                "Leave that output out."
            )


def _record(
    run: Run, title: str, provenance: Provenance, sample: Sample, settings: dict[str, Any]
) -> RunRecord:
    terms = GRID if sample.axes else TABLE
    return run.record(title, provenance.file_names, {**settings, **provenance.parameters}, terms)


def _title(model: Model) -> str:
    return METHODS[model.method].title if model.method in METHODS else model.method


def _report_data(
    record: RunRecord,
    model: Model,
    labelled: LabelledSample,
    rows: tuple[ClassRow, ...],
    threads: int,
    feedback: Feedback,
) -> ReportData:
    rivals = _rivals(model, labelled, threads, feedback)
    return ReportData(record, _stored_choice(model), model, labelled, rows, rivals=rivals)


def _stored_choice(model: Model) -> Choice | None:
    """Return the fit's search for k, unless the classes have been regrouped since."""
    if model.revised or "choice" not in model.diagnostics:
        return None
    return Choice.from_json(model.diagnostics["choice"])


def _rivals(
    model: Model, labelled: LabelledSample, threads: int, feedback: Feedback
) -> tuple[float, ...]:
    if model.revised or model.method not in METHODS:
        return ()
    return METHODS[model.method].rival_scores(model, labelled, threads, feedback)


def _write_page(report: ReportData, path: Path, feedback: Feedback) -> None:
    from ..report.page import write_report  # its many charts are only loaded for a report

    write_report(report, path, feedback)
