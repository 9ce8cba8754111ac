"""The verb that turns seismic lines into attribute sections."""

from __future__ import annotations

from typing import Any

from ..core.seismic.attributes.lines import (
    CRS_HELP,
    LINES_HELP,
    OUTPUT_HELP,
    GeometrySettings,
    WindowSettings,
)
from ..core.threads import ThreadSettings
from .arguments import add_file, add_verb


def add_verbs(verbs: Any) -> None:
    verb = add_verb(
        verbs,
        "attributes",
        "Seismic attribute sections",
        WindowSettings,
        GeometrySettings,
        ThreadSettings,
    )
    verb.add_argument("lines", nargs="+", metavar="LINE", help=LINES_HELP)
    verb.add_argument("--crs", metavar="CRS", help=f"{CRS_HELP} It gives their unit.")
    add_file(verb, "output", OUTPUT_HELP, required=True)
