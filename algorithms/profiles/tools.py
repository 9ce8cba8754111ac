"""Clustering campaigns or holes by their depth profiles, and classifying new ones."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputNumber,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
)

from ...core.pipeline.run import Outputs
from ...core.profiles.casts import CastFieldSettings, ProfileSettings, ScreeningSettings
from ...core.profiles.model import read_profile_model
from ...core.profiles.result import PROFILE_OUTPUTS, ProfileResult
from ...core.profiles.run import (
    APPLY_TITLE,
    FIT_TITLE,
    CastTable,
    apply_profiles,
    cluster_profiles,
)
from ...core.tables.records import columns_needed
from .. import packages
from ..layer_tool import LayerTool
from ..samples.features import Features, read_records
from ..sinks import Sink
from ..tables import write_table
from ..tool import JSON, Parameters, core_feedback, plain_errors, report_result

_ANY = Qgis.ProcessingSourceType.Vector

# Reads those variables and the roles' fields into a job that saves its model at that path.
JobMaker = Callable[[Sequence[str]], CastTable]


class ProfileTool(LayerTool):
    section = "Tables"

    @abstractmethod
    def classify(
        self, job: JobMaker, parameters: Parameters, context: QgsProcessingContext
    ) -> tuple[ProfileResult, Parameters]:
        """Make the core call. Also gives any results besides the tables and the report."""

    def tags(self) -> list[str]:
        return [*super().tags(), "ctd", "cast", "drill hole", "borehole", "log", "depth"]

    def add_input(self) -> None:
        self.add(
            QgsProcessingParameterFeatureSource("INPUT", "Measurements", [_ANY]),
            "A table with a row for each depth of each cast or hole.",
        )
        for role in CastFieldSettings.declared():
            # Without a default, the dialog offers the table's first field as the depth.
            default = "depth" if role.name == "depth" else None
            field = QgsProcessingParameterField(
                role.name.upper(), role.label, default, "INPUT", optional=not default
            )
            self.add(field, role.help)

    def add_outputs(self) -> None:
        for name, (label, help) in PROFILE_OUTPUTS.items():
            main = name == "output"
            self.add(
                QgsProcessingParameterFeatureSink(name.upper(), label, _ANY, None, not main, main),
                help,
            )
        self.add_report()

    def copy_inputs(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        self._features = Features(self, "INPUT", parameters, context)

    def processAlgorithm(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Parameters:
        report = self.output_file("REPORT", parameters, context)
        log = core_feedback(feedback)

        def job(fields: Sequence[str]) -> CastTable:
            roles = self.settings(CastFieldSettings, parameters, context)
            wanted = [*fields, *filter(None, astuple(roles))]
            names = columns_needed(wanted, self._features.fields.names())
            return CastTable(
                records=read_records(self._features, names, log.stage(0, 0.3)),
                roles=roles,
                screening=self.settings(ScreeningSettings, parameters, context),
            )

        saves = "MODEL" in self.wanted if hasattr(self, "wanted") else False
        model = self.output_file("MODEL", parameters, context) if saves else None
        with plain_errors(), self.running(Outputs(model=model, report=report), log.stage(0.3, 1)):
            packages.require(report=bool(report))
            asked = [
                n for n in PROFILE_OUTPUTS if Sink(self, n.upper(), parameters, context).target
            ]
            result, results = self.classify(job, parameters, context)
            for name in asked:
                table = getattr(result, name)
                results |= write_table(self, name.upper(), table, parameters, context)
        return results | report_result(report)


class ClusterProfiles(ProfileTool):
    tool_id = "profiles"
    title = FIT_TITLE
    about = (
        "Groups survey campaigns, or drill holes, by the shape of their depth profiles.",
        "For repeated casts, choose the date and the station: all of a campaign's stations are "
        "judged together. For drill-hole logs, choose the hole as the station, and no date.",
        "Values are averaged in depth bins, and gaps are allowed. The report shows each state's "
        "profiles, and when it occurs.",
    )

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_input()
        self.add(
            QgsProcessingParameterField("FIELDS", "Variables", None, "INPUT", allowMultiple=True),
            "The measurements, such as temperature and salinity.",
        )
        self.add_settings(ProfileSettings)
        self.add_settings(ScreeningSettings)
        self.add_outputs()
        self.add_file(
            "MODEL", "Model", "The states as JSON, for classifying later campaigns.", JSON
        )
        self.addOutput(QgsProcessingOutputNumber("STATES", "Number of states"))

    def classify(
        self, job: JobMaker, parameters: Parameters, context: QgsProcessingContext
    ) -> tuple[ProfileResult, Parameters]:
        fields = self.parameterAsStrings(parameters, "FIELDS", context)
        settings = self.settings(ProfileSettings, parameters, context)
        model = self.active.outputs.model
        result = cluster_profiles(job(fields), fields, settings, self.active)
        saved = {"MODEL": str(model)} if model else {}
        return result, {"STATES": len(result.model.centroids)} | saved


class ApplyProfiles(ProfileTool):
    tool_id = "applyprofiles"
    title = APPLY_TITLE
    about = (
        "Tells which known state a new campaign or hole is in, and whether it fits none.",
        "The variables and stations are matched to the model's by name, and must be in the same "
        "units. Stations that the model does not know are left out.",
    )

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_input()
        self.add_model_input(f'A model saved by "{FIT_TITLE}".')
        self.add_settings(ScreeningSettings)
        self.add_outputs()

    def classify(
        self, job: JobMaker, parameters: Parameters, context: QgsProcessingContext
    ) -> tuple[ProfileResult, Parameters]:
        saved = Path(self.parameterAsFile(parameters, "MODEL", context))
        model = read_profile_model(saved)
        return apply_profiles(job(model.layout.variables), model, self.active), {}
