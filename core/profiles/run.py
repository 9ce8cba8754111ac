"""Whole profile jobs, from a table to delivered files. Every interface calls these."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from ... import __version__
from ..arrays import Floats
from ..errors import InputError
from ..feedback import Feedback
from ..formats.staging import deliver, together, writing
from ..methods import KMeans
from ..pipeline.run import deliver_report
from ..report.data import RunRecord
from ..tables.records import Records
from ..threads import Workers, workers
from ..wording import listed, number, quoted
from .casts import (
    CastFieldSettings,
    Casts,
    ProfileSettings,
    ScreeningSettings,
    lay_out,
    narrow_layout,
    read_casts,
    station_key,
    vectors_of,
)
from .model import ProfileModel, fit_states, write_profile_model
from .report import write_profile_report
from .result import ProfileResult, season

FIT_TITLE, APPLY_TITLE = "Cluster profiles", "Apply a saved model to profiles"


@dataclass(frozen=True, kw_only=True)
class ProfileJob:
    """`tables` maps the names in `PROFILE_OUTPUTS` to CSV files."""

    records: Records
    roles: CastFieldSettings
    screening: ScreeningSettings = field(default_factory=ScreeningSettings)
    tables: Mapping[str, Path] = field(default_factory=dict)
    model_path: Path | None = None
    report_path: Path | None = None
    threads: int = 0
    feedback: Feedback = field(default_factory=Feedback)

    @property
    def least(self) -> float:
        return self.screening.min_coverage / 100

    def casts(self, fields: Sequence[str], feedback: Feedback) -> Casts:
        return read_casts(self.records, fields, self.roles, self.screening.date_order, feedback)


def cluster_profiles(
    job: ProfileJob, fields: Sequence[str], settings: ProfileSettings
) -> ProfileResult:
    """Find the states that the campaigns fall into."""

    def work(pool: Workers, feedback: Feedback) -> ProfileResult:
        casts = job.casts(fields, feedback)
        layout = lay_out(casts, settings, job.least, feedback)
        kept = [casts.variables.index(name) for name in layout.variables]
        vectors = vectors_of(replace(casts, values=casts.values[kept]), layout, feedback)
        # A bin that only thin campaigns reach would have no centroid.
        seen = np.isfinite(_covered(vectors, job.least)).any(axis=0)
        if seen.any():
            layout, vectors = narrow_layout(layout, seen, feedback), vectors[:, seen]
        members = _covered(vectors, job.least)
        noun = casts.campaigns.noun
        model, choice = fit_states(members, layout, settings, noun, pool, feedback.stage(0.1, 0.9))
        verdicts = model.judge(vectors, job.least, feedback.stage(0.9, 1), fitted=True)
        return ProfileResult(model, casts.campaigns, vectors, verdicts, True, choice)

    return _run(job, FIT_TITLE, work, job.records.files, KMeans.modules)


def apply_profiles(job: ProfileJob, model: ProfileModel, saved: Path | None) -> ProfileResult:
    """Tell which known state each campaign is in, and whether it fits none. `saved` is the
    model's file, which no output may replace."""

    def work(pool: Workers, feedback: Feedback) -> ProfileResult:
        casts = _at_known_stations(job.casts(model.layout.variables, feedback), model, feedback)
        vectors = vectors_of(casts, model.layout, feedback)
        verdicts = model.judge(vectors, job.least, feedback)
        return ProfileResult(model, casts.campaigns, vectors, verdicts, False)

    files = [str(saved)] if saved else []
    return _run(job, APPLY_TITLE, work, [*job.records.files, *files])


def _covered(vectors: Floats, least: float) -> Floats:
    return vectors[np.isfinite(vectors).mean(axis=1) >= least]


def _at_known_stations(casts: Casts, model: ProfileModel, feedback: Feedback) -> Casts:
    known = model.layout.stations
    if len(known) == len(casts.stations) == 1 and not (known[0] and casts.stations[0]):
        return replace(casts, stations=known)
    if not any(known):
        raise InputError(
            "The model was fitted without stations. Leave out the station field or, to classify "
            "holes, the date and campaign."
        )
    keys = set(map(station_key, known))
    unknown = [name for name in casts.stations if station_key(name) not in keys]
    if len(unknown) == len(casts.stations):
        raise InputError(
            f"The table has none of the model's stations, which are {listed(known, 12)}. Name "
            "the date or campaign field and the station field, and spell the stations alike."
        )
    if unknown:
        feedback.warn(f"Stations that the model does not know are left out: {quoted(unknown)}.")
    return casts


@together()
def _run(
    job: ProfileJob,
    title: str,
    work: Callable[[Workers, Feedback], ProfileResult],
    inputs: Sequence[str],
    modules: Sequence[str] = (),
) -> ProfileResult:
    notes: list[str] = []
    feedback = job.feedback.keeping(notes)
    paths = [*job.tables.values(), *filter(None, [job.model_path])]
    with deliver([], paths, inputs) as drafts, workers(job.threads, modules) as pool:
        result = work(pool, feedback)
        _log(result, job.least, feedback)
        for name, path in job.tables.items():
            with writing(path):
                getattr(result, name).write_csv(drafts[path])
        if job.model_path:
            with writing(job.model_path):
                write_profile_model(result.model, drafts[job.model_path])
    if job.report_path:
        sources = tuple((name, job.records.name) for name in result.model.layout.variables)
        parameters = asdict(job.roles) | result.model.settings | asdict(job.screening)
        run = RunRecord(title, __version__, sources, parameters, tuple(notes))
        write = partial(write_profile_report, result, run)
        deliver_report(job.report_path, write, [*inputs, *map(str, paths)], job.feedback)
    return result


def _log(result: ProfileResult, least: float, feedback: Feedback) -> None:
    model, verdicts, noun = result.model, result.verdicts, result.campaigns.noun
    total, used = len(verdicts.classes), np.count_nonzero(verdicts.classes)
    text = f"Classified {used:,} of {total:,} {noun}s."
    if used < total:
        text += (
            f" The other {total - used:,} cover under {least:.0%} of the bins; to classify them, "
            "lower the least coverage (min_coverage)."
        )
        if (np.diff(result.campaigns.days) == np.timedelta64(1, "D")).sum() >= total / 4:
            text += " If a campaign lasts several days, name its campaign field."
    (feedback.note if 2 * used > total else feedback.warn)(text)
    for index, (character, months) in enumerate(zip(model.characters, result.months, strict=True)):
        means = zip(model.layout.variables, model.means[index], strict=True)
        parts = [str(index + 1), character, ", ".join(f"{n} {number(v)}" for n, v in means)]
        parts += [f"{noun}s: {np.count_nonzero(verdicts.classes == index + 1):,}", season(months)]
        feedback.note("  " + " · ".join(filter(None, parts)))
    if odd := [result.campaigns.names[each] for each in np.flatnonzero(verdicts.fits_none)]:
        (feedback.note if result.fitted else feedback.warn)(f"Fitting no state: {listed(odd, 8)}.")
