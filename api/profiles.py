"""The verbs for depth profiles."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.pipeline.run import Outputs, Run
from ..core.profiles.casts import CastFieldSettings, ProfileSettings, ScreeningSettings
from ..core.profiles.model import ProfileModel, read_profile_model
from ..core.profiles.result import PROFILE_OUTPUTS, ProfileResult
from ..core.profiles.run import CastTable, apply_profiles, cluster_profiles
from ..core.tables.records import read_records
from ..core.threads import ThreadSettings
from .options import File, Options


def profiles(table: Any, fields: str | Sequence[str], **options: Any) -> ProfileResult:
    """Cluster campaigns, or drill holes, by their depth profiles.

    `table` is a path, a dict of columns or a DataFrame, with a row per depth, and `fields` are its
    variables. `options` are the fields, settings and outputs of `lithocluster profiles --help`.
    """
    rest = Options(options)
    settings = rest.take(ProfileSettings)
    names = [fields] if isinstance(fields, str) else fields
    casts, run = _job(table, rest, rest.path("model"))
    with run:
        return cluster_profiles(casts, names, settings, run)


def applyprofiles(table: Any, model: ProfileModel | File, **options: Any) -> ProfileResult:
    """Tell which of a model's states each campaign is in, and whether it fits none."""
    casts, run = _job(table, Options(options), None)
    with run:
        if not isinstance(model, ProfileModel):
            run.staging.protect([str(model)])
            model = read_profile_model(Path(model))
        return apply_profiles(casts, model, run)


def _job(table: Any, options: Options, model_path: Path | None) -> tuple[CastTable, Run]:
    feedback = options.feedback()
    roles, screening = options.take(CastFieldSettings), options.take(ScreeningSettings)
    outputs = Outputs(options.paths(PROFILE_OUTPUTS), model_path, report=options.path("report"))
    run = Run(outputs, feedback, options.take(ThreadSettings).threads)
    options.refuse_rest()
    return CastTable(read_records(table, feedback), roles, screening), run
