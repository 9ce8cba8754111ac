"""The tools that cluster campaigns or holes by their depth profiles, and classify new ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple

from qgis.core import (
    QgsProcessingOutputNumber,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
)

from ..core.pipeline.run import Run
from ..core.profiles.casts import CastFieldSettings, ProfileSettings, ScreeningSettings
from ..core.profiles.model import read_profile_model
from ..core.profiles.result import PROFILE_OUTPUTS, ProfileResult
from ..core.profiles.run import APPLY_TITLE, FIT_TITLE, CastTable, apply_profiles, cluster_profiles
from ..core.tables.records import columns_needed
from .dialog import ANY_TABLE, JSON, Dialog
from .inputs import Arguments
from .outputs import Results
from .tables.features import Features, read_records
from .tool import Tool

_TAGS = (*Tool.tags, "ctd", "cast", "drill hole", "borehole", "log", "depth")
# How far the progress bar is once the table is read
_READ = 0.3


class Casts(NamedTuple):
    """A layer of measurements, the roles of its fields, and which values to leave out."""

    features: Features
    roles: CastFieldSettings
    screening: ScreeningSettings

    def table(self, variables: Sequence[str], run: Run) -> CastTable:
        """Read those variables, and the fields that have a role."""
        wanted = [*variables, *filter(None, astuple(self.roles))]
        names = columns_needed(wanted, self.features.fields.names())
        records = read_records(self.features, names, run.feedback.stage(0, _READ))
        return CastTable(records=records, roles=self.roles, screening=self.screening)


class ProfileInputs(NamedTuple):
    """The casts, the fields to cluster them by, and the settings."""

    casts: Casts
    variables: list[str]
    settings: ProfileSettings


class ClusterProfiles(Tool[ProfileInputs]):
    """Groups campaigns or holes into states."""

    tool_id = "profiles"
    title = FIT_TITLE
    about = (
        "Groups survey campaigns, or drill holes, by the shape of their depth profiles.",
        "For repeated casts, choose the date and the station: all of a campaign's stations are "
        "judged together. For drill-hole logs, choose the hole as the station, and no date.",
        "Values are averaged in depth bins, and gaps are allowed. The report shows each state's "
        "profiles, and when it occurs.",
    )
    section = "Tables"
    tags = _TAGS

    def define(self, dialog: Dialog) -> None:
        _add_casts(dialog)
        dialog.add(
            QgsProcessingParameterField("FIELDS", "Variables", None, "INPUT", allowMultiple=True),
            "The measurements, such as temperature and salinity.",
        )
        dialog.add_settings(ProfileSettings)
        dialog.add_settings(ScreeningSettings)
        _add_tables(dialog)
        dialog.add_file(
            "MODEL", "Model", "The states as JSON, for classifying later campaigns.", JSON
        )
        dialog.add_output(QgsProcessingOutputNumber("STATES", "Number of states"))

    def read(self, arguments: Arguments) -> ProfileInputs:
        return ProfileInputs(
            _read_casts(arguments), arguments.fields("FIELDS"), arguments.settings(ProfileSettings)
        )

    def run(self, inputs: ProfileInputs, run: Run, results: Results) -> None:
        table = inputs.casts.table(inputs.variables, run)
        result = cluster_profiles(table, inputs.variables, inputs.settings, run.stage(_READ, 1))
        _write_tables(result, run, results)
        results.values["STATES"] = len(result.model.centroids)


class ApplyProfileInputs(NamedTuple):
    """The casts, and the saved model that is to classify them."""

    casts: Casts
    model: Path


class ApplyProfiles(Tool[ApplyProfileInputs]):
    """Classifies campaigns or holes with a saved model."""

    tool_id = "applyprofiles"
    title = APPLY_TITLE
    about = (
        "Tells which known state a new campaign or hole is in, and whether it fits none.",
        "The variables and stations are matched to the model's by name, and must be in the same "
        "units. Stations that the model does not know are left out.",
    )
    section = "Tables"
    tags = _TAGS

    def define(self, dialog: Dialog) -> None:
        _add_casts(dialog)
        dialog.add_model_input(f'A model saved by "{FIT_TITLE}".')
        dialog.add_settings(ScreeningSettings)
        _add_tables(dialog)

    def read(self, arguments: Arguments) -> ApplyProfileInputs:
        return ApplyProfileInputs(_read_casts(arguments), arguments.path("MODEL"))

    def run(self, inputs: ApplyProfileInputs, run: Run, results: Results) -> None:
        model = read_profile_model(inputs.model)
        table = inputs.casts.table(model.layout.variables, run)
        _write_tables(apply_profiles(table, model, run.stage(_READ, 1)), run, results)


def _add_casts(dialog: Dialog) -> None:
    dialog.add(
        QgsProcessingParameterFeatureSource("INPUT", "Measurements", [ANY_TABLE]),
        "A table with a row for each depth of each cast or hole.",
    )
    for role in CastFieldSettings.declared():
        # Without a default, the dialog offers the table's first field as the depth.
        default = "depth" if role.name == "depth" else None
        field = QgsProcessingParameterField(
            role.name.upper(), role.label, default, "INPUT", optional=not default
        )
        dialog.add(field, role.help)


def _add_tables(dialog: Dialog) -> None:
    for name, (label, help) in PROFILE_OUTPUTS.items():
        main = name == "output"
        dialog.add(
            QgsProcessingParameterFeatureSink(name.upper(), label, ANY_TABLE, None, not main, main),
            help,
        )
    dialog.add_report()


def _read_casts(arguments: Arguments) -> Casts:
    return Casts(
        Features(arguments, "INPUT"),
        arguments.settings(CastFieldSettings),
        arguments.settings(ScreeningSettings),
    )


def _write_tables(result: ProfileResult, run: Run, results: Results) -> None:
    for name in PROFILE_OUTPUTS:
        if results.wants(name.upper()):
            results.write_table(name.upper(), getattr(result, name), run)


TOOLS = (ClusterProfiles(), ApplyProfiles())
