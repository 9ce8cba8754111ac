"""The Python API: the same verbs as the Processing tools, on paths or arrays.

A module that serves a kind of data has a `KIND`. That gives it a verb for every method, even one
for which it has no function of its own.
"""

from __future__ import annotations

import pkgutil
from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .kinds import Kind

# The verbs that each module has functions for. A verb is found without importing the others.
_VERBS = {
    "derive": ["derive"],
    "holes": ["desurvey", "soundings", "backflag"],
    "export": ["export"],
    "interpret": ["similar"],
    "maps": ["compare", "nameclasses", "polygons", "anomalies", "visits", "importgeosoft"],
    "profiles": ["profiles", "applyprofiles"],
    "rasters": [
        "kmeans",
        "iwkmeans",
        "gmm",
        "som",
        "classify",
        "lvq",
        "apply",
        "choosek",
        "prepare",
    ],
    "reporting": ["report"],
    "revise": ["group", "subdivide"],
    "revise_tables": ["grouptable", "subdividetable"],
    "sections": ["slice3d", "section3d", "body3d"],
    "seismic": ["attributes", "trainnoise", "classifynoise"],
    "tables": [
        "kmeanstable",
        "iwkmeanstable",
        "gmmtable",
        "somtable",
        "classifytable",
        "lvqtable",
        "applytable",
        "choosektable",
    ],
    "volumes": ["kmeans3d", "iwkmeans3d", "gmm3d", "som3d", "classify3d", "apply3d", "choosek3d"],
}
_MODULE_OF = {verb: module for module, verbs in _VERBS.items() for verb in verbs}


@cache
def find_verb(name: str) -> Callable[..., Any] | None:
    """Return the verb of that name, or None."""
    from .kinds import kind_verb

    function = getattr(_import(_MODULE_OF[name]), name) if name in _MODULE_OF else None
    kind = find_kind(name)
    return kind_verb(kind, name, function) if kind else function


def find_kind(verb: str) -> Kind | None:
    """Return the kind of data that a verb such as "gmm3d" or "applytable" is for, or None."""
    kinds = _kinds_in([_MODULE_OF[verb]]) if verb in _MODULE_OF else all_kinds()
    return next((kind for kind in kinds if verb in kind.verbs), None)


def all_kinds() -> list[Kind]:
    """Import and return every kind of data, in the order of their suffixes."""
    kinds = _kinds_in([module.name for module in pkgutil.iter_modules(__path__)])
    return sorted(kinds, key=lambda kind: kind.suffix)


def verb_names() -> set[str]:
    """Return the name of every verb."""
    return {*_MODULE_OF, *(verb for kind in all_kinds() for verb in kind.verbs)}


def _kinds_in(modules: list[str]) -> list[Kind]:
    kinds = [module.KIND for module in map(_import, modules) if hasattr(module, "KIND")]
    # A module may import another's.
    return list({kind.suffix: kind for kind in kinds}.values())


def _import(module: str) -> ModuleType:
    return import_module(f".{module}", __name__)
