"""LithoCluster: a QGIS plugin, a command and a Python API for clustering survey grids.

Each tool is a function, such as `kmeans` for maps, `kmeans3d` for 3D grids and `kmeanstable` for
tables. `apply` classifies new data with the model of an earlier result.
"""

# Nothing of ours is imported here, so that QGIS can load the plugin whatever is installed.
# `__init__.pyi` shows the public names to editors and type checkers.
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

__version__ = "2.0.0"

# The public names that are not verbs, by their module. `api` lists the verbs.
_OTHER_NAMES = {
    "api.model": "Model",
    "api.result": "Result",
    "api.stored": "open_result",
    "core.interpret.stored": "StoredResult",
    "core.feedback": "Feedback",
    "core.errors": "LithoClusterError LithoClusterWarning",
    "core.interpret.compare": "compare_labels",
    "core.interpret.rock_properties": "rank_units RockUnit",
    "core.interpret.rock_table": "read_rock_units",
    "core.rasters.patches": "find_patches find_contacts",
    "core.interpret.anomalies": "find_anomalies AnomalySearch",
}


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
    if name == "__all__":
        return _public_names()
    for module, names in _OTHER_NAMES.items():
        if name in names.split():
            return getattr(import_module(f".{module}", __name__), name)
    # Verbs are lower-case words. Other names must not load the API: QGIS asks for its hooks here
    # while it unloads the plugin, and so does `from lithocluster import cli`.
    if name.isalnum() and name.islower() and not find_spec(f".{name}", __name__):
        from .api import find_verb

        if verb := find_verb(name):
            return verb
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_public_names(), "__version__"]


def _public_names() -> list[str]:
    from .api import verb_names

    return sorted([*verb_names(), *" ".join(_OTHER_NAMES.values()).split()])
