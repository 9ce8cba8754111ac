"""LithoCluster: a QGIS plugin, a command and a Python API for clustering survey grids.

Nothing is imported here, so that QGIS can load the plugin whatever is installed.
"""

import sys
from importlib import import_module
from typing import Any

__version__ = "1.0.0"

# module: the public names in it
_PUBLIC = {
    "api.rasters": "kmeans iwkmeans gmm som choosek apply group subdivide similar prepare",
    "api.volumes": "kmeans3d iwkmeans3d gmm3d som3d choosek3d apply3d",
    "api.cuts": "slice3d section3d body3d",
    "api.tables": "kmeanstable iwkmeanstable somtable gmmtable choosektable applytable",
    "api.lvq": "lvq lvqtable",
    "api.profiles": "profiles applyprofiles",
    "api.attributes": "attributes",
    "api.noise": "trainnoise classifynoise",
    "core.model.model": "Model",
    "core.pipeline.dataset": "Result",
    "core.feedback": "Feedback",
    "core.errors": "LithoClusterError",
    "core.interpret.compare": "compare_labels",
    "core.interpret.rock_properties": "rank_units RockUnit",
    "core.interpret.rock_table": "read_rock_units",
    "core.rasters.patches": "find_patches find_contacts",
    "core.interpret.anomalies": "find_anomalies AnomalySearch",
}
HOMES = {name: module for module, names in _PUBLIC.items() for name in names.split()}


def classFactory(iface: Any) -> Any:
    """The entry point that QGIS calls."""
    if sys.version_info < (3, 10):  # noqa: UP036  # a QGIS can be built with any Python
        raise ImportError(
            f"LithoCluster needs Python 3.10 or later, and this QGIS has {sys.version.split()[0]}. "
            "Install a newer build of QGIS."
        )
    # An import statement, since QGIS only unloads the modules that it saw imported that way.
    from .plugin import Plugin

    return Plugin(iface)


def __getattr__(name: str) -> Any:
    if name in HOMES:
        return getattr(import_module(f".{HOMES[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*HOMES, "__version__"]
