"""The command's parser, and its list of verbs in --help."""

from __future__ import annotations

import re
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from typing import Any, NoReturn

from .. import __version__, api
from .verbs import OTHER_VERBS, kind_verb

_ADDERS = {name: add for verbs in OTHER_VERBS.values() for name, add in verbs.items()}


class _Parser(ArgumentParser):
    """A parser whose errors quote no secret, such as the token of an address."""

    _given: Sequence[str] = ()

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self._given = args or ()
        return super().parse_known_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        from ..core.redaction import redact_arguments

        values = [re.sub(r"^--[\w-]+=", "", argument) for argument in self._given]
        super().error(redact_arguments(message, values))


def build_parser(verb: str = "") -> ArgumentParser:
    """Return the parser for one verb, or for all of them if `verb` is not one."""
    parser = _Parser(
        prog="lithocluster",
        description="Cluster survey grids into a styled map of classes.",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(
        dest="verb", required=True, metavar="VERB", help="one of those below, each with its --help"
    )
    if verb in _ADDERS or api.find_kind(verb):
        _add_verb(subparsers, verb)
        return parser
    lines = []
    for heading, names in _verbs_by_heading().items():
        lines += [f"\n{heading}:"]
        lines += [f"  {name:<16}{_add_verb(subparsers, name)}" for name in names]
    parser.epilog = "\n".join(lines).strip()
    return parser


def _verbs_by_heading() -> dict[str, list[str]]:
    groups = {}
    for kind in api.all_kinds():
        data = kind.title_suffix.removeprefix(", for ") or "rasters"
        groups[f"For {data}"] = list(kind.verbs)
    for heading, verbs in OTHER_VERBS.items():
        groups.setdefault(heading, []).extend(verbs)
    return groups


def _add_verb(subparsers: Any, name: str) -> str:
    """Add a verb's parser. Return its title, without the kind of data that its heading gives."""

    def new_verb(title: str) -> ArgumentParser:
        return subparsers.add_parser(name, description=title)

    suffix = ""
    if name in _ADDERS:
        _ADDERS[name](new_verb)
    elif kind := api.find_kind(name):
        kind_verb(new_verb, kind, kind.verbs[name])
        suffix = kind.title_suffix
    return str(subparsers.choices[name].description).removesuffix(suffix)
