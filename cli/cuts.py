"""The verbs that slice, section and measure a 3D result."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import Any

from ..core.interpret.sections import SectionSettings
from ..core.interpret.slices import BODY_OUTPUTS, BodySettings, SliceSettings
from ..core.settings import Settings
from .arguments import add_file, add_verb


def add_verbs(verbs: Any) -> None:
    verb = _add_cut(verbs, "slice3d", "Slice a 3D result", SliceSettings)
    add_file(verb, "output", "The map.", required=True)
    verb = _add_cut(verbs, "section3d", "Cut a section through a 3D result", SectionSettings)
    verb.add_argument(
        "--through",
        dest="line",
        nargs=2,
        type=float,
        action="append",
        required=True,
        metavar=("EAST", "NORTH"),
        help="A point of the line. Give two or more.",
    )
    verb.add_argument("--crs", metavar="EPSG:N", help="That of the line, if not the model's.")
    add_file(verb, "output", "The section.", required=True)
    verb = _add_cut(verbs, "body3d", "Map the top, base and thickness of a class", BodySettings)
    for name, (_, help) in BODY_OUTPUTS.items():
        add_file(verb, name, help)


def _add_cut(verbs: Any, name: str, title: str, settings: type[Settings]) -> ArgumentParser:
    verb = add_verb(verbs, name, title, settings)
    verb.add_argument("levels", metavar="RASTER", help="The output of a 3D clustering.")
    add_file(verb, "dem", "The ground's elevation.")
    return verb
