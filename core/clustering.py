"""Whole jobs, from inputs to delivered files. Every interface calls these, for every source."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from . import pipeline
from .errors import ModelError, OutputError, SettingError
from .features.recipe import Preparation, Recipe
from .feedback import Feedback
from .formats.delivery import together, writing
from .formats.model_json import read_model, write_model
from .formats.provenance import write_provenance
from .job import Job, Matching, Result, Survey
from .lvq.method import LVQ_OUTPUTS, Lvq
from .methods import METHODS, Method
from .methods.sweep import Sweep
from .model import Model
from .report.evidence import Evidence
from .reporting import deliver_report, map_evidence, run_of
from .sources.naming import find_layers
from .sources.source import Sample, Sampling, Source, require_room_to_keep
from .summary import summarise
from .table import Table, choice_table, class_table
from .threads import Workers, workers
from .transfer import warn_if_foreign, with_local_trends
from .validity.choice import Choice
from .wording import quoted

# Makes another model from one that was loaded, given a sample of the layers.
Revision = Callable[[Model, Sample, Workers, Feedback], Model]
Fitting = Callable[[Source, Sample, Recipe, Feedback], Model]


def cluster(job: Job, method: Method, preparation: Preparation) -> Result:
    """Fit a model to the layers and classify them."""

    def fit(source: Source, sample: Sample, recipe: Recipe, feedback: Feedback) -> Model:
        return pipeline.fit(sample, method, recipe, job.threads, feedback)

    return fit_and_label(job, method, preparation, fit)


@together()
def fit_and_label(job: Job, method: Method | Lvq, preparation: Preparation, fit: Fitting) -> Result:
    job = job.recorded()
    with job.opened() as survey:
        source, recipe = survey.source(preparation)
        if job.keep:
            require_room_to_keep(source)
        sample = pipeline.draw(source, method, job.threads, job.feedback.stage(0, 0.18))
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
def choose_k(job: Job, sweep: Sweep, preparation: Preparation) -> Choice:
    """Recommend a number of clusters."""
    job = job.recorded()
    with job.opened() as survey:
        source, recipe = survey.source(preparation)
        sample = pipeline.draw(source, sweep, job.threads, job.feedback.stage(0, 0.3))
        choice = pipeline.choose(sample, sweep, recipe, job.threads, job.feedback.stage(0.3, 1))
        _write_summary(job, choice_table(choice), survey)
    run = run_of(
        job, sweep.title, survey.origin(source), sample, asdict(sweep) | asdict(preparation)
    )
    _report(job, lambda: Evidence(run, choice), survey.files)
    return choice


@together()
def apply_model(
    job: Job,
    model: Model | Path,
    matching: Matching,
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
        sample = pipeline.draw(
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
    survey: Survey[Any], model: Model, matching: Matching, feedback: Feedback
) -> list[int]:
    found = find_layers(model.layers, survey.names, survey.ambiguous, matching.by_order)
    if matching.by_order:
        pairs = zip(survey.names, model.layers, strict=True)
        feedback.note("Using " + ", ".join(f'"{a}" as "{b}"' for a, b in pairs) + ".")
    if unused := [name for index, name in enumerate(survey.names) if index not in found]:
        feedback.note(f"The model does not use {quoted(unused)}.")
    return found


def _sampling_of(model: Model) -> Sampling:
    """The fit's own, so that the same input gives the same statistics."""
    try:
        return Sampling.within(model.settings)
    except SettingError:
        return Sampling()


def _labelled(
    job: Job, title: str, survey: Survey[Any], source: Source, sample: Sample, model: Model
) -> tuple[Result, Callable[[], Evidence]]:
    """Write the drafts. The evidence for a report is gathered only if it is called for."""
    results = survey.results(source, model)
    elsewhere = job.elsewhere(survey, source)
    with results.opened():
        legend, examined = pipeline.label(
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

    def evidence() -> Evidence:
        run = run_of(job, title, origin, sample, model.settings)
        return results.pictured(map_evidence(job, run, model, examined, rows))

    return Result(model, legend, table, **results.arrays, mesh=results.mesh), evidence


def _write_summary(job: Job, table: Table, survey: Survey[Any]) -> None:
    if job.summary_path:
        with writing(job.summary_path):
            table.write_csv(survey.drafts[job.summary_path])


def _report(job: Job, evidence: Callable[[], Evidence], inputs: Collection[str]) -> None:
    def write(path: Path, feedback: Feedback) -> None:
        from .report.page import write_report

        write_report(evidence(), path, feedback)

    outputs = map(str, (*job.outputs.values(), *job.documents))
    deliver_report(job.report_path, write, [*inputs, *outputs], job.feedback)
