"""Whole jobs, from inputs to delivered files. Every interface calls these, for every source."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ... import __version__
from ..cells import Sample, SampleSettings, Source, require_room_to_keep
from ..errors import Cancelled, ModelError, OutputError, SettingError
from ..features.labels import TrainingLabels
from ..features.recipe import Recipe, TransformSettings
from ..feedback import Feedback
from ..formats.sidecars import file_identity
from ..formats.staging import deliver, together, writing
from ..formats.table import Table
from ..methods import METHODS, Method
from ..methods.iwkmeans import IWKMeans, random_rivals
from ..methods.lvq import LVQ_OUTPUTS, Lvq, train_lvq
from ..methods.sweep import Sweep
from ..model.model import Model
from ..model.predict import LabelledSample
from ..model.storage import read_model, write_model
from ..model.summary import ClassRow, class_table, summarise
from ..names import find_layers
from ..report.data import GRID, TABLE, ReportData, RunRecord
from ..threads import Workers, one_core, workers
from ..validity.choose_k import Choice, choice_table
from ..wording import quoted
from . import steps
from .dataset import Job, MatchSettings, Origin, Result, Survey
from .provenance import write_provenance
from .transfer import warn_if_foreign, with_local_trends

# Makes another model from one that was loaded, given a sample of the layers.
Revision = Callable[[Model, Sample, Workers, Feedback], Model]
Fitting = Callable[[Source, Sample, Recipe, Feedback], Model]


def cluster(job: Job, method: Method, preparation: TransformSettings) -> Result:
    """Fit a model to the layers and classify them."""

    def fit(source: Source, sample: Sample, recipe: Recipe, feedback: Feedback) -> Model:
        return steps.fit_model(sample, method, recipe, job.threads, feedback)

    return fit_and_label(job, method, preparation, fit)


@together()
def fit_and_label(
    job: Job, method: Method | Lvq, preparation: TransformSettings, fit: Fitting
) -> Result:
    job = job.recorded()
    with job.opened() as survey:
        source, recipe = survey.source(preparation)
        if job.keep:
            require_room_to_keep(source)
        sample = steps.draw_sample(source, method, job.threads, job.feedback.stage(0, 0.18))
        model = fit(source, sample, recipe, job.feedback.stage(0.18, 0.45))
        model = replace(
            model,
            settings=model.settings | asdict(preparation),
            reading=survey.origin(source).reading,
        )
        result, evidence = _labelled(job, method.title, survey, source, sample, model)
    _report(job, evidence, survey.files)
    return result


@together()
def choose_k(job: Job, sweep: Sweep, preparation: TransformSettings) -> Choice:
    """Recommend a number of clusters."""
    job = job.recorded()
    with job.opened() as survey:
        source, recipe = survey.source(preparation)
        sample = steps.draw_sample(source, sweep, job.threads, job.feedback.stage(0, 0.3))
        choice = steps.search_clusters(
            sample, sweep, recipe, job.threads, job.feedback.stage(0.3, 1)
        )
        _write_summary(job, choice_table(choice), survey)
    run = run_of(
        job, sweep.title, survey.origin(source), sample, asdict(sweep) | asdict(preparation)
    )
    _report(job, lambda: ReportData(run, choice), survey.files)
    return choice


@together()
def apply_model(
    job: Job,
    model: Model | Path,
    matching: MatchSettings,
    revise: Revision | None = None,
    modules: Sequence[str] = (),
) -> Result:
    """Classify the layers with a model that was fitted before, or with a revision of it, which
    may need `modules`."""
    job = job.recorded()
    saved = [] if isinstance(model, Model) else [str(model)]
    model = model if isinstance(model, Model) else read_model(model)
    if revise and model.characters:
        raise ModelError(
            "The classes of an LVQ model come from its training labels, so they cannot be grouped "
            "or subdivided. Change the labels and train again."
        )
    with job.opened(saved) as survey:
        source = survey.source_like(model, _matched(survey, model, matching, job.feedback))
        if job.keep:
            require_room_to_keep(source)
        sample = steps.draw_sample(
            source, _sampling_of(model), job.threads, job.feedback.stage(0, 0.18)
        )
        model = with_local_trends(model, sample, job.feedback)
        warn_if_foreign(model, sample, job.feedback)
        if revise:
            with workers(job.threads, modules) as pool:
                model = revise(model, sample, pool, job.feedback.stage(0.18, 0.45))
        _check_outputs(job.outputs, model)
        titles = {each.name: each.title for each in METHODS} | {Lvq.name: Lvq.title}
        title = titles.get(model.method, model.method)
        result, evidence = _labelled(
            job, f"{title}, from a saved model", survey, source, sample, model
        )
    _report(job, evidence, [*survey.files, *saved])
    return result


def _check_outputs(outputs: Collection[str], model: Model) -> None:
    if "silhouette" in outputs and not model.silhouette:
        kind = "An LVQ model" if model.characters else "A self-organising map"
        raise OutputError(f"{kind} has no silhouette. Leave that output out.")
    for name in outputs:
        if name in ("probabilities", "entropy") and not model.mixture:
            raise OutputError(
                f"Only a Gaussian mixture gives {name}, and this model is not one. "
                "Leave that output out, or fit a Gaussian mixture."
            )
        if name in LVQ_OUTPUTS and not model.characters:
            raise OutputError(f"Only an LVQ model gives {name}. Leave that output out.")


def _matched(
    survey: Survey[Any], model: Model, matching: MatchSettings, feedback: Feedback
) -> list[int]:
    found = find_layers(model.layers, survey.names, survey.ambiguous, matching.by_order)
    if matching.by_order:
        pairs = zip(survey.names, model.layers, strict=True)
        feedback.note("Using " + ", ".join(f'"{a}" as "{b}"' for a, b in pairs) + ".")
    if unused := [name for index, name in enumerate(survey.names) if index not in found]:
        feedback.note(f"The model does not use {quoted(unused)}.")
    return found


def _sampling_of(model: Model) -> SampleSettings:
    """The fit's own, so that the same input gives the same statistics."""
    try:
        return SampleSettings.within(model.settings)
    except SettingError:
        return SampleSettings()


def _labelled(
    job: Job, title: str, survey: Survey[Any], source: Source, sample: Sample, model: Model
) -> tuple[Result, Callable[[], ReportData]]:
    """Write the drafts. The evidence for a report is gathered only if it is called for."""
    results = survey.results(source, model)
    elsewhere = job.elsewhere(survey, source)
    with results.opened():
        legend, examined = steps.label_blocks(
            source, sample, model, results, job.threads, job.feedback.stage(0.45, 1), elsewhere
        )
    model = replace(model, classes=legend.classes)
    rows = results.measured(summarise(examined, model, legend), legend)
    table = class_table(rows, model.layers)
    results.finish(legend, table)
    _write_summary(job, table, survey)
    if job.model_path:
        with writing(job.model_path):
            write_model(model, survey.drafts[job.model_path])
    origin = survey.origin(source)
    if origin.made and (raster := job.outputs.get("output")):
        known = dict(zip(source.names, model.layers, strict=True))
        made = replace(origin.made, names=[known.get(name, name) for name in origin.made.names])
        with writing(raster):
            write_provenance(survey.drafts[raster], model, made)

    def evidence() -> ReportData:
        run = run_of(job, title, origin, sample, model.settings)
        return results.pictured(map_evidence(job, run, model, examined, rows))

    return Result(model, legend, table, **results.arrays, mesh=results.mesh), evidence


def _write_summary(job: Job, table: Table, survey: Survey[Any]) -> None:
    if job.summary_path:
        with writing(job.summary_path):
            table.write_csv(survey.drafts[job.summary_path])


def _report(job: Job, evidence: Callable[[], ReportData], inputs: Collection[str]) -> None:
    def write(path: Path, feedback: Feedback) -> None:
        from ..report.page import write_report

        write_report(evidence(), path, feedback)

    outputs = map(str, (*job.outputs.values(), *job.documents))
    deliver_report(job.report_path, write, [*inputs, *outputs], job.feedback)


def run_of(
    job: Job, title: str, origin: Origin, sample: Sample, settings: Mapping[str, Any]
) -> RunRecord:
    notes = tuple(job.notes)
    terms = GRID if len(sample.cells) else TABLE
    return RunRecord(
        title, __version__, origin.inputs, {**settings, **origin.parameters}, notes, terms
    )


def map_evidence(
    job: Job,
    run: RunRecord,
    model: Model,
    examined: LabelledSample,
    rows: tuple[ClassRow, ...],
) -> ReportData:
    # The search for k and the rivals speak of the fit, not of classes regrouped since.
    fit = {} if model.revised else model.diagnostics
    choice = Choice.from_json(fit["choice"]) if "choice" in fit else None
    rivals: tuple[float, ...] = ()
    if model.method == IWKMeans.name and "davies_bouldin" in fit:
        with workers(job.threads, IWKMeans.modules) as pool:
            count = len(model.prototypes)
            rivals = random_rivals(examined.transformed, count, pool, job.feedback.stage(1, 1))
    return ReportData(run, choice, model, examined, rows, rivals=rivals)


def deliver_report(
    path: Path | None,
    write: Callable[[Path, Feedback], None],
    taken: Sequence[str],
    feedback: Feedback,
) -> None:
    """If one is asked for. Without it the other results are still delivered, unless that would
    leave them beside the report of an earlier run."""
    if not path:
        return
    earlier = path.is_file() and file_identity(path) not in map(file_identity, map(Path, taken))
    try:
        with deliver([], [path], taken) as drafts, writing(path):
            write(drafts[path], feedback.stage(1, 1))
    except Cancelled:
        if earlier:
            raise
        feedback.warn("The report was cancelled. The other results were already complete.")
    except Exception as error:
        if earlier:
            raise OutputError(f"The report failed, so nothing was replaced. {error}") from error
        feedback.warn(f"The report failed, but the other results are complete. {error}")


def classify_with_labels(
    job: Job,
    method: Lvq,
    preparation: TransformSettings,
    labelled: Callable[[Any, Feedback], TrainingLabels],
) -> Result:
    """`labelled` gives samples of the opened source's layers. Its notes are kept for the report."""

    def fit(source: Source, sample: Sample, recipe: Recipe, feedback: Feedback) -> Model:
        with one_core():
            return train_lvq(labelled(source, feedback), sample, method, recipe, feedback)

    return fit_and_label(job, method, preparation, fit)
