"""Whole runs on profiles, from a table to the output files. Every interface calls these."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..feedback import Feedback
from ..methods import KMeans
from ..pipeline.run import Run
from ..tables.records import Records
from ..threads import one_core, workers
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


@dataclass(frozen=True)
class CastTable:
    """A long table of measurements, the fields that place each one, and how they are screened."""

    records: Records
    roles: CastFieldSettings
    screening: ScreeningSettings = field(default_factory=ScreeningSettings)

    @property
    def min_coverage(self) -> float:
        """The share of the bins, from 0 to 1, that a campaign must cover."""
        return self.screening.min_coverage / 100

    def casts(self, fields: Sequence[str], feedback: Feedback) -> Casts:
        """Read those fields as casts."""
        return read_casts(self.records, fields, self.roles, self.screening.date_order, feedback)


def cluster_profiles(
    table: CastTable, fields: Sequence[str], settings: ProfileSettings, run: Run
) -> ProfileResult:
    """Find the states that the campaigns fall into, and write the run's outputs."""
    feedback, least = run.feedback, table.min_coverage
    run.reserve_tables(table.records.files)
    with workers(run.threads, KMeans.modules) as pool:
        casts = table.casts(fields, feedback)
        layout = lay_out(casts, settings, least, feedback)
        kept = [casts.variables.index(name) for name in layout.variables]
        vectors = vectors_of(replace(casts, values=casts.values[kept]), layout, feedback)
        # A bin that only thin campaigns reach would have no centroid.
        seen = np.isfinite(_well_covered(vectors, least)).any(axis=0)
        if seen.any():
            layout, vectors = narrow_layout(layout, seen, feedback), vectors[:, seen]
        members = _well_covered(vectors, least)
        noun = casts.campaigns.noun
        model, choice = fit_states(members, layout, settings, noun, pool, feedback.stage(0.1, 0.9))
        predictions = model.predict(vectors, least, feedback.stage(0.9, 1), fitted=True)
        result = ProfileResult(model, casts.campaigns, vectors, predictions, True, choice)
        _write_outputs(result, table, FIT_TITLE, run)
    return result


def apply_profiles(table: CastTable, model: ProfileModel, run: Run) -> ProfileResult:
    """Tell which known state each campaign is in or that it fits none, and write the outputs."""
    feedback = run.feedback
    run.reserve_tables(table.records.files)
    with one_core():
        casts = _match_stations(table.casts(model.layout.variables, feedback), model, feedback)
        vectors = vectors_of(casts, model.layout, feedback)
        predictions = model.predict(vectors, table.min_coverage, feedback)
        result = ProfileResult(model, casts.campaigns, vectors, predictions, False)
        _write_outputs(result, table, APPLY_TITLE, run)
    return result


def _well_covered(vectors: Floats, least: float) -> Floats:
    """Return the campaigns that have at least the share `least` of the features."""
    return vectors[np.isfinite(vectors).mean(axis=1) >= least]


def _match_stations(casts: Casts, model: ProfileModel, feedback: Feedback) -> Casts:
    """Check the casts' stations against the model's, and warn of those that it lacks."""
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


def _write_outputs(result: ProfileResult, table: CastTable, title: str, run: Run) -> None:
    _log_states(result, table.min_coverage, run.feedback)
    for name, path in run.outputs.paths.items():
        run.write_table(path, getattr(result, name))
    run.write(run.outputs.model, partial(write_profile_model, result.model))
    inputs = [(name, table.records.name) for name in result.model.layout.variables]
    parameters = asdict(table.roles) | result.model.settings | asdict(table.screening)
    run.write_report(partial(write_profile_report, result, run.record(title, inputs, parameters)))


def _log_states(result: ProfileResult, least: float, feedback: Feedback) -> None:
    model, predictions, noun = result.model, result.predictions, result.campaigns.noun
    total, used = len(predictions.classes), np.count_nonzero(predictions.classes)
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
        parts += [
            f"{noun}s: {np.count_nonzero(predictions.classes == index + 1):,}",
            season(months),
        ]
        feedback.table_row(" · ".join(filter(None, parts)))
    if odd := [result.campaigns.names[row] for row in np.flatnonzero(predictions.fits_none)]:
        (feedback.note if result.fitted else feedback.warn)(f"Fitting no state: {listed(odd, 8)}.")
