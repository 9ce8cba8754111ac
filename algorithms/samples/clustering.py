"""The clustering tools for tables of samples."""

from pathlib import Path

from qgis.core import QgsProcessingContext

from ...core.methods import Gmm, IWKMeans, KMeans, Som
from ...core.methods.sweep import Sweep
from ...core.model.storage import read_model
from ...core.pipeline.clustering import MatchSettings
from ..tool import Parameters
from ..verbs import Applying, Choosing, Fitting
from .table_tool import TableTool

_FOR_TABLES = (
    "Give any vector layer or table, such as assays or logs. Numbers may be held as text, and "
    "ratios such as Zr/Nb can be added. The result is a copy with each row's class.",
    "A row with gaps is classified from the values that it has. One with too few is kept, and "
    "left unclassified.",
)
_FADE = "Features fade where their class is in doubt."


class KMeansTable(Fitting, TableTool):
    method = KMeans
    output_label = "K-means classes of samples"
    tool_id, title = "kmeanstable", f"{method.title} (table)"
    icon_name = "kmeans"
    about = ("Groups samples into classes with a similar signature.", *_FOR_TABLES, _FADE)


class IWKMeansTable(Fitting, TableTool):
    method = IWKMeans
    output_label = "IW k-means++ classes of samples"
    tool_id, title = "iwkmeanstable", f"{method.title} (table)"
    icon_name = "iwkmeans"
    about = (
        "Groups samples into classes, and learns how much each field helps to separate them.",
        "Use it when some fields may be noise or may repeat others. The log gives their weights.",
        *_FOR_TABLES,
        _FADE,
    )


class GmmTable(Fitting, TableTool):
    method = Gmm
    output_label = "Gaussian mixture classes of samples"
    tool_id, title = "gmmtable", f"{method.title} (table)"
    icon_name = "gmm"
    about = (
        "Groups samples into classes that each have their own spread, with probabilities.",
        "Use it when cross-plots show elongated clouds, or tight ones beside broad ones.",
        *_FOR_TABLES,
        _FADE,
    )


class SomTable(Fitting, TableTool):
    method = Som
    output_label = "SOM nodes of samples"
    tool_id, title = "somtable", f"{method.title} (table)"
    icon_name = "som"
    about = (
        "Gives each sample one of many nodes, coloured so that similar samples look alike.",
        "Use it to see gradual change that a few classes would hide.",
        *_FOR_TABLES,
    )


class ChooseKTable(Choosing, TableTool):
    tool_id, title = "choosektable", f"{Sweep.title} (table)"
    icon_name = "choosek"


class ApplyTable(Applying, TableTool):
    output_label = "Classes of samples"
    tool_id, title = "applytable", "Apply a saved model (table)"
    icon_name = "apply"

    def chosen_fields(self, parameters: Parameters, context: QgsProcessingContext) -> list[str]:
        fields = super().chosen_fields(parameters, context)
        if fields or self.settings(MatchSettings, parameters, context).by_order:
            return fields
        return list(read_model(Path(self.parameterAsFile(parameters, "MODEL", context))).layers)
