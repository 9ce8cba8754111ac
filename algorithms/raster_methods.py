"""The clustering tools for a stack of rasters."""

from ..core.methods import Gmm, IWKMeans, KMeans, Som
from ..core.methods.sweep import Sweep
from .raster_tool import RasterTool
from .verbs import Applying, Choosing, Fitting

_LEGEND = (
    "Each legend row gives a class's character and share. Its medians in field units are in the "
    "log, and in the layer's raster attribute table."
)
_FADE = (
    "Cells fade where their silhouette is low: they lie between classes, so their class is in "
    "doubt. Cells that lack data are left clear."
)


class KMeansTool(Fitting, RasterTool):
    method = KMeans
    output_label = "K-means classes"
    tool_id, title = method.name, method.title
    about = (
        "Groups the cells of several grids into classes with a similar signature.",
        "Start here: choose the layers and run. Sphering puts them on one scale and removes their "
        "correlation, so their units do not matter. With 0 classes, the number is chosen from "
        "gaps in the data and the mean silhouette.",
        _FADE,
        _LEGEND,
    )


class IWKMeansTool(Fitting, RasterTool):
    method = IWKMeans
    output_label = "IW k-means++ classes"
    tool_id, title = method.name, method.title
    about = (
        "Groups cells into classes, and learns how much each layer helps to separate them.",
        "Use it when some layers may be noise or may repeat others. The log gives each layer's "
        "weight, and compares the result with plain K-means. With 0 classes, the number is chosen "
        "from gaps in the data and the Davies-Bouldin index.",
        _FADE,
        _LEGEND,
    )


class GmmTool(Fitting, RasterTool):
    method = Gmm
    output_label = "Gaussian mixture classes"
    tool_id, title = method.name, method.title
    about = (
        "Groups cells into classes that each have their own spread, and gives their probabilities.",
        "Use it when cross-plots show elongated clouds, or tight ones beside broad ones, which "
        "K-means would cut in two. It can also map each class's probability, and the entropy, "
        "which is high where several classes are likely.",
        "Cells fade where another class is nearly as likely as their own. Cells that lack data "
        "are left clear.",
        _LEGEND,
    )


class SomTool(Fitting, RasterTool):
    method = Som
    output_label = "SOM nodes"
    tool_id, title = method.name, method.title
    about = (
        "Gives each cell one of many nodes, coloured so that similar cells look alike.",
        "Use it to see gradual change and fine detail that a few classes would hide. The nodes lie "
        "on a hexagonal lattice: red rises across it and green up it. Blue is the U-matrix, which "
        "is high where neighbouring nodes differ most, as at contacts and anomalies.",
        "Each legend row gives a node's character and share. Its medians in field units are in "
        "the layer's raster attribute table.",
    )


class ChooseK(Choosing, RasterTool):
    tool_id, title = "choosek", Sweep.title


class ApplyModel(Applying, RasterTool):
    tool_id, title = "apply", "Apply a saved model"
