"""The verbs for depth profiles."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import Any

from ..core.job import REPORT_OUTPUT
from ..core.profiles.job import APPLY_TITLE, FIT_TITLE
from ..core.profiles.result import PROFILE_OUTPUTS
from ..core.profiles.settings import Profiling, Roles, Screening
from ..core.settings import Settings
from ..core.threads import Threads
from .arguments import add_file, add_verb


def add_verbs(verbs: Any) -> None:
    verb = _add_verb(verbs, "profiles", FIT_TITLE, Profiling)
    verb.add_argument("--fields", nargs="+", required=True, metavar="FIELD", help="The variables.")
    add_file(verb, "model", "The states as JSON, for classifying later campaigns.")
    verb = _add_verb(verbs, "applyprofiles", APPLY_TITLE)
    add_file(verb, "model", "A model saved by profiles.", required=True)


def _add_verb(verbs: Any, name: str, title: str, *groups: type[Settings]) -> ArgumentParser:
    verb = add_verb(verbs, name, title, Roles, *groups, Screening, Threads)
    verb.add_argument("table", metavar="TABLE", help="A table with a row for each depth.")
    for output, (_, help) in PROFILE_OUTPUTS.items():
        add_file(verb, output, f"{help} As CSV.", required=output == "output")
    add_file(verb, "report", REPORT_OUTPUT[1])
    return verb
