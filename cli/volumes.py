"""The verbs for 3D grids."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import Any

from ..core.formats.voxels.voxels import Reading
from ..core.job import Naming
from ..core.settings import Settings
from ..core.volumes.body import BODY_OUTPUTS, BodySettings
from ..core.volumes.job import VOLUME_INPUTS, VOLUME_OUTPUTS
from ..core.volumes.section import SectionSettings
from ..core.volumes.selection import Selection
from ..core.volumes.slicing import SliceSettings
from .arguments import Kind, add_extent, add_file, add_settings, add_verb


def add_verbs(verbs: Any) -> None:
    Kind("3d", ", for 3D grids", VOLUME_OUTPUTS, _add_inputs).add_verbs(verbs)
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


def _add_inputs(verb: ArgumentParser) -> None:
    verb.add_argument("files", nargs="+", metavar="FILE", help=VOLUME_INPUTS["input"][1])
    for name in ("mesh", "dem", "sensitivity"):
        add_file(verb, name, VOLUME_INPUTS[name][1])
    verb.add_argument("--crs", metavar="EPSG:N", help=VOLUME_INPUTS["crs"][1])
    add_extent(verb, VOLUME_INPUTS["extent"][1])
    add_settings(verb, Reading, Selection, Naming)
