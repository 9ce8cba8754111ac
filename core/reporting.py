"""Gathering a job's evidence, and delivering its report without putting the layers at risk."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import __version__
from .errors import Cancelled
from .examination import Examined
from .formats.delivery import deliver
from .job import Job, Origin
from .methods.iwkmeans import IWKMeans, random_rivals
from .model import Model
from .report.evidence import GRID, TABLE, Evidence, Run
from .summary import ClassRow
from .tables.job import TableJob
from .threads import workers
from .validity.choice import Choice


def run_of(job: Job, title: str, origin: Origin, settings: Mapping[str, Any]) -> Run:
    # Indented lines are the log's tables, which the report draws for itself.
    notes = tuple(note for note in job.notes if not note.startswith("  "))
    terms = TABLE if isinstance(job, TableJob) else GRID
    return Run(title, __version__, origin.inputs, {**settings, **origin.parameters}, notes, terms)


def map_evidence(
    job: Job,
    run: Run,
    model: Model,
    examined: Examined,
    rows: tuple[ClassRow, ...],
) -> Evidence:
    # The search for k and the rivals speak of the fit, not of classes regrouped since.
    fit = {} if "revisions" in model.diagnostics else model.diagnostics
    choice = Choice.stored(fit["choice"]) if "choice" in fit else None
    rivals: tuple[float, ...] = ()
    if model.method == IWKMeans.name and "davies_bouldin" in fit:
        with workers(job.threads, IWKMeans.modules) as pool:
            count = len(model.prototypes)
            rivals = random_rivals(examined.transformed, count, pool, job.feedback.stage(1, 1))
    return Evidence(run, choice, model, examined, rows, rivals=rivals)


def deliver_report(
    path: Path, evidence: Callable[[], Evidence], job: Job, taken: Sequence[str]
) -> None:
    """It comes after the layers, which no failure here can undo."""
    try:
        with deliver([], [path], taken) as drafts:
            from .report.page import write_report

            write_report(evidence(), drafts[path], job.feedback.stage(1, 1))
    except Cancelled:
        job.feedback.warn("The report was cancelled. The other results were already complete.")
    except Exception as error:
        job.feedback.warn(f"The report failed, but the other results are complete. {error}")
