"""The Python API: the same verbs as the Processing tools, on paths or arrays.

Each module lists its verbs in `__all__`. One that serves a kind of data also has a `SUFFIX` for
its verbs' names and a `KIND`, and so has a verb for every method, even without a function for it.

`__all__` and `SUFFIX` must be plain literals. They are read from the source, so that a verb is
found without importing the code for any other kind of data.
"""

from __future__ import annotations

import re
from ast import literal_eval
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .kinds import Kind


@cache
def find_verb(name: str) -> Callable[..., Any] | None:
    """Return the verb of that name, or None. Only its own module is imported."""
    for module, verbs in _read_constant("__all__").items():
        if name in verbs:
            return getattr(import_module(f".{module}", __name__), name)
    from .kinds import default_verb

    kind = find_kind(name)
    return default_verb(kind, name) if kind else None


def find_kind(verb: str) -> Kind | None:
    """Return the kind of data that a verb such as "gmm3d" or "applytable" is for, or None."""
    from .kinds import ACTIONS

    for module, suffix in _read_constant("SUFFIX").items():
        if verb in (action + suffix for action in ACTIONS):
            kind: Kind = import_module(f".{module}", __name__).KIND
            if verb in kind.verbs:
                return kind
    return None


def all_kinds() -> list[Kind]:
    """Import and return every kind of data, in the order of their suffixes."""
    kinds = [import_module(f".{module}", __name__).KIND for module in _read_constant("SUFFIX")]
    return sorted(kinds, key=lambda kind: kind.suffix)


def verb_names() -> set[str]:
    """Return the name of every verb."""
    listed = {verb for verbs in _read_constant("__all__").values() for verb in verbs}
    return listed | {verb for kind in all_kinds() for verb in kind.verbs}


@cache
def _read_constant(name: str) -> dict[str, Any]:
    """Return a list or string constant of each module that has it, by the module's name."""
    assignment = re.compile(rf'^{name} = (\[[^\]]*\]|"\w*")', re.MULTILINE)
    return {
        path.stem: literal_eval(match[1])
        for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))
        if (match := assignment.search(path.read_text(encoding="utf-8")))
    }
