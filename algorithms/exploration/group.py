"""The tool that groups SOM nodes into facies, or merges classes."""

from __future__ import annotations

from pathlib import Path

from qgis.core import QgsProcessingContext

from ...core.interpret.group import GroupSettings, group_classes
from ...core.pipeline.clustering import MatchSettings
from ...core.pipeline.dataset import Dataset, Result
from ..tool import Parameters
from .revision_tool import RevisionTool


class GroupClasses(RevisionTool):
    tool_id = "group"
    title = "Group classes"
    output_label = "Grouped classes"
    about = (
        "Groups the nodes of a self-organising map into facies, or merges classes.",
        'List the groups by the numbers in the legend, one per line: "1-4, 13-16: fluid". The '
        "name is optional. Listed groups are numbered in the order given; classes that you leave "
        "out follow, each as a class of its own.",
        "With no list, the most alike are merged by Ward's method. The log gives the result as a "
        "list, which you can copy, name, adjust and run again.",
        "No boundary moves: a group is exactly the cells of its members. Cells fade where they "
        "lie between groups.",
    )

    def add_revision(self) -> None:
        self.add_settings(GroupSettings)

    def revise(
        self,
        job: Dataset,
        model: Path,
        matching: MatchSettings,
        parameters: Parameters,
        context: QgsProcessingContext,
    ) -> Result:
        return group_classes(
            job, model, matching, self.settings(GroupSettings, parameters, context), self.active
        )
