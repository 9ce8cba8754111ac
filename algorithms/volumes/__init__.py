"""Tools for 3D grids."""

from ..tool import Tool
from .body import MapBody
from .clustering import Apply3D, ChooseK3D, Gmm3D, IWKMeans3D, KMeans3D, Som3D
from .section import SectionModel
from .slice import SliceModel

TOOLS: tuple[type[Tool], ...] = (
    KMeans3D,
    IWKMeans3D,
    Gmm3D,
    Som3D,
    ChooseK3D,
    Apply3D,
    SliceModel,
    SectionModel,
    MapBody,
)
