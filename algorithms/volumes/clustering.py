"""The clustering tools for 3D grids."""

from ...core.methods import Gmm, IWKMeans, KMeans, Som
from ...core.methods.sweep import Sweep
from ..raster_methods import GmmTool, IWKMeansTool, KMeansTool, SomTool
from ..verbs import Applying, Choosing, Fitting
from .volume_tool import VolumeTool

_IN_3D = (
    "Give inversion results such as density and resistivity, in any of the usual formats and on "
    "any meshes. Air and padding cells are left out, and the rest count by their volume.",
    "To step through the levels, turn on View ▸ Data Filtering ▸ Elevation Controller. The classes "
    "can also go back to the inversion software in its own format, or on to ParaView.",
)


class KMeans3D(Fitting, VolumeTool):
    method = KMeans
    output_label = "K-means classes in 3D"
    tool_id, title = "kmeans3d", f"{method.title} (3D)"
    icon_name = "kmeans"
    about = (KMeansTool.about[0], *_IN_3D)


class IWKMeans3D(Fitting, VolumeTool):
    method = IWKMeans
    output_label = "IW k-means++ classes in 3D"
    tool_id, title = "iwkmeans3d", f"{method.title} (3D)"
    icon_name = "iwkmeans"
    about = (*IWKMeansTool.about[:2], *_IN_3D)


class Gmm3D(Fitting, VolumeTool):
    method = Gmm
    output_label = "Gaussian mixture classes in 3D"
    tool_id, title = "gmm3d", f"{method.title} (3D)"
    icon_name = "gmm"
    about = (*GmmTool.about[:2], *_IN_3D)


class Som3D(Fitting, VolumeTool):
    method = Som
    output_label = "SOM nodes in 3D"
    tool_id, title = "som3d", f"{method.title} (3D)"
    icon_name = "som"
    about = (*SomTool.about[:2], *_IN_3D)


class ChooseK3D(Choosing, VolumeTool):
    tool_id, title = "choosek3d", f"{Sweep.title} (3D)"
    icon_name = "choosek"


class Apply3D(Applying, VolumeTool):
    output_label = "Classes in 3D"
    tool_id, title = "apply3d", "Apply a saved model (3D)"
    icon_name = "apply"
