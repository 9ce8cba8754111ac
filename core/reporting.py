"""Gathering a job's evidence, and delivering its report without putting the layers at risk."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import __version__
from .errors import Cancelled, OutputError
from .examination import Examined
from .feedback import Feedback
from .formats.delivery import deliver, file_identity, writing
from .job import Job, Origin
from .methods.iwkmeans import IWKMeans, random_rivals
from .model import Model
from .report.evidence import GRID, TABLE, Evidence, Run
from .sources.source import Sample
from .summary import ClassRow
from .threads import workers
from .validity.choice import Choice


def run_of(
    job: Job, title: str, origin: Origin, sample: Sample, settings: Mapping[str, Any]
) -> Run:
    notes = tuple(job.notes)
    terms = GRID if len(sample.cells) else TABLE
    return Run(title, __version__, origin.inputs, {**settings, **origin.parameters}, notes, terms)


def map_evidence(
    job: Job,
    run: Run,
    model: Model,
    examined: Examined,
    rows: tuple[ClassRow, ...],
) -> Evidence:
    # The search for k and the rivals speak of the fit, not of classes regrouped since.
    fit = {} if model.revised else model.diagnostics
    choice = Choice.from_json(fit["choice"]) if "choice" in fit else None
    rivals: tuple[float, ...] = ()
    if model.method == IWKMeans.name and "davies_bouldin" in fit:
        with workers(job.threads, IWKMeans.modules) as pool:
            count = len(model.prototypes)
            rivals = random_rivals(examined.transformed, count, pool, job.feedback.stage(1, 1))
    return Evidence(run, choice, model, examined, rows, rivals=rivals)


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
