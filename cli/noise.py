"""The verbs for seismic noise."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import Any

from ..core.pipeline.run import REPORT_OUTPUT
from ..core.seismic.noise.run import CLASSIFY_TITLE, HELP, TRAIN_TITLE
from ..core.seismic.noise.settings import DrawSettings, FingerprintSettings, RecordSettings
from ..core.settings import Settings
from ..core.threads import ThreadSettings
from .arguments import add_file, add_verb


def add_verbs(verbs: Any) -> None:
    verb = _add_verb(verbs, "trainnoise", TRAIN_TITLE, DrawSettings, FingerprintSettings)
    add_file(verb, "labels", HELP["labels"])
    verb.add_argument("--events", nargs="+", metavar="PATH", help=HELP["events"])
    add_file(verb, "model", HELP["model"], required=True)
    verb = _add_verb(verbs, "classifynoise", CLASSIFY_TITLE)
    add_file(verb, "model", "A model saved by trainnoise.", required=True)
    add_file(verb, "stations", HELP["stations"])
    add_file(verb, "output", f"{HELP['output']} As CSV.", required=True)


def _add_verb(verbs: Any, name: str, title: str, *groups: type[Settings]) -> ArgumentParser:
    verb = add_verb(verbs, name, title, *groups, RecordSettings, ThreadSettings)
    verb.add_argument("records", nargs="+", metavar="PATH", help=HELP["records"])
    add_file(verb, "report", REPORT_OUTPUT[1])
    return verb
