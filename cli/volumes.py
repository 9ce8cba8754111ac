"""The verbs for 3D grids."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import Any

from ..core.formats.voxels.base import VoxelSettings
from ..core.pipeline.dataset import NameSettings
from ..core.volumes.selection import SelectionSettings
from ..core.volumes.source import VOLUME_INPUTS, VolumeDataset
from .arguments import add_extent, add_file, add_settings
from .kind import Kind


def add_verbs(verbs: Any) -> None:
    Kind("3d", ", for 3D grids", VolumeDataset, _add_inputs).add_verbs(verbs)


def _add_inputs(verb: ArgumentParser) -> None:
    verb.add_argument("files", nargs="+", metavar="FILE", help=VOLUME_INPUTS["input"][1])
    for name in ("mesh", "dem", "sensitivity"):
        add_file(verb, name, VOLUME_INPUTS[name][1])
    verb.add_argument("--crs", metavar="EPSG:N", help=VOLUME_INPUTS["crs"][1])
    add_extent(verb, VOLUME_INPUTS["extent"][1])
    add_settings(verb, VoxelSettings, SelectionSettings, NameSettings)
