"""The verbs that learn their classes from labelled samples."""

from __future__ import annotations

from typing import Any

from ..core.features.recipe import TransformSettings
from ..core.methods.lvq import Lvq
from .arguments import add_file
from .rasters import RASTERS
from .tables import TABLES


def add_verbs(verbs: Any) -> None:
    grids, table = (
        kind.add_map(verbs, "lvq", Lvq.title, Lvq, Lvq, TransformSettings)
        for kind in (RASTERS, TABLES)
    )
    add_file(grids, "training", "Labelled points or polygons, as GeoJSON.", required=True)
    help = "Such as EPSG:32754. By default the file's own, or else longitude and latitude."
    grids.add_argument("--training-crs", metavar="CRS", help=help)
    add_file(table, "training", "Labelled rows. By default, those of the table that have a class.")
    for verb in (grids, table):
        help = "The field of the training data that names the class."
        verb.add_argument("--class-field", metavar="TEXT", required=True, help=help)
