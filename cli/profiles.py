"""The verbs for depth profiles."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import Any

from ..core.pipeline.run import REPORT_OUTPUT
from ..core.profiles.casts import CastFieldSettings, ProfileSettings, ScreeningSettings
from ..core.profiles.result import PROFILE_OUTPUTS
from ..core.profiles.run import APPLY_TITLE, FIT_TITLE
from ..core.settings import Settings
from ..core.threads import ThreadSettings
from .arguments import add_file, add_verb


def add_verbs(verbs: Any) -> None:
    verb = _add_verb(verbs, "profiles", FIT_TITLE, ProfileSettings)
    verb.add_argument("--fields", nargs="+", required=True, metavar="FIELD", help="The variables.")
    add_file(verb, "model", "The states as JSON, for classifying later campaigns.")
    verb = _add_verb(verbs, "applyprofiles", APPLY_TITLE)
    add_file(verb, "model", "A model saved by profiles.", required=True)


def _add_verb(verbs: Any, name: str, title: str, *groups: type[Settings]) -> ArgumentParser:
    verb = add_verb(
        verbs, name, title, CastFieldSettings, *groups, ScreeningSettings, ThreadSettings
    )
    verb.add_argument("table", metavar="TABLE", help="A table with a row for each depth.")
    for output, (_, help) in PROFILE_OUTPUTS.items():
        add_file(verb, output, f"{help} As CSV.", required=output == "output")
    add_file(verb, "report", REPORT_OUTPUT[1])
    return verb
