"""The verbs for depth profiles."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.names import listed_fields
from ..core.pipeline.run import Outputs
from ..core.profiles.casts import CastFieldSettings, ProfileSettings, ScreeningSettings
from ..core.profiles.model import ProfileModel, read_profile_model
from ..core.profiles.result import PROFILE_OUTPUTS, ProfileResult
from ..core.profiles.run import CastTable, apply_profiles, cluster_profiles
from ..core.tables.records import read_records
from .common import (
    REPORT,
    Argument,
    File,
    Keywords,
    file_arguments,
    new_run,
    read_feedback,
    read_path,
    read_paths,
)
from .signatures import verb

# The files that both verbs can write
_FILES = (*file_arguments(PROFILE_OUTPUTS), REPORT)
_MODEL = Argument("model", "The states as JSON, for classifying later campaigns.")


@verb(CastFieldSettings, ProfileSettings, ScreeningSettings, *_FILES, _MODEL)
def profiles(table: Any, fields: str | Sequence[str], **options: Any) -> ProfileResult:
    """Cluster campaigns, or drill holes, into states by their depth profiles.

    `table` is a path, a dict of columns or a DataFrame, with a row per depth, and `fields` are its
    variables. The result has the tables `output`, `summary` and `centroids`, and the `model`.
    """
    settings = ProfileSettings.from_mapping(options)
    casts = _read_casts(table, options)
    variables = listed_fields(fields, casts.records.columns)
    with new_run(options, _read_outputs(options)) as run:
        return cluster_profiles(casts, variables, settings, run)


@verb(CastFieldSettings, ScreeningSettings, *_FILES)
def applyprofiles(table: Any, model: ProfileModel | File, **options: Any) -> ProfileResult:
    """Tell which of a model's states each campaign is in, and whether it fits none.

    `table` and the result are as in `profiles`. `model` is the `model` of an earlier result, or
    the path of a saved one.
    """
    casts = _read_casts(table, options)
    with new_run(options, _read_outputs(options)) as run:
        if not isinstance(model, ProfileModel):
            run.staging.protect([str(model)])
            model = read_profile_model(Path(model))
        return apply_profiles(casts, model, run)


def _read_casts(table: Any, options: Keywords) -> CastTable:
    roles, screening = (
        CastFieldSettings.from_mapping(options),
        ScreeningSettings.from_mapping(options),
    )
    return CastTable(read_records(table, read_feedback(options)), roles, screening)


def _read_outputs(options: Keywords) -> Outputs:
    tables = read_paths(options, PROFILE_OUTPUTS)
    return Outputs(tables, read_path(options, "model"), report=read_path(options, "report"))
