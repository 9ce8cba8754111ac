"""The verbs for depth profiles."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.formats.output_checks import CSV, require_ending
from ..core.profiles.casts import CastFieldSettings, ProfileSettings, ScreeningSettings
from ..core.profiles.model import ProfileModel, read_profile_model
from ..core.profiles.result import PROFILE_OUTPUTS, ProfileResult
from ..core.profiles.run import ProfileJob, apply_profiles, cluster_profiles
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
    return cluster_profiles(_job(table, rest, rest.document("model")), names, settings)


def applyprofiles(table: Any, model: ProfileModel | File, **options: Any) -> ProfileResult:
    """Tell which of a model's states each campaign is in, and whether it fits none."""
    job = _job(table, Options(options), None)
    if isinstance(model, ProfileModel):
        return apply_profiles(job, model, None)
    return apply_profiles(job, read_profile_model(Path(model)), Path(model))


def _job(table: Any, options: Options, model_path: Path | None) -> ProfileJob:
    feedback = options.feedback()
    parts: dict[str, Any] = {
        "roles": options.take(CastFieldSettings),
        "screening": options.take(ScreeningSettings),
        "tables": options.paths(PROFILE_OUTPUTS),
        "report_path": options.document("report"),
        "threads": options.take(ThreadSettings).threads,
    }
    options.refuse_rest()
    for path in parts["tables"].values():
        require_ending(path, CSV)
    records = read_records(table, feedback)
    return ProfileJob(records=records, model_path=model_path, feedback=feedback, **parts)
