"""The verbs for rasters."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import Any

from ..core.features.recipe import TransformSettings
from ..core.interpret.group import GroupSettings
from ..core.interpret.subdivide import SubdivideSettings
from ..core.pipeline.clustering import MatchSettings
from ..core.pipeline.dataset import NameSettings
from ..core.rasters.alignment import REGION, AlignmentSettings
from ..core.rasters.export import StackSettings
from ..core.rasters.source import RasterDataset
from .arguments import add_extent, add_file, add_settings
from .kind import Kind


def add_verbs(verbs: Any) -> None:
    RASTERS.add_verbs(verbs)
    for name, title, settings in (
        ("group", "Group a model's classes or nodes", GroupSettings),
        ("subdivide", "Subdivide one class of a model", SubdivideSettings),
    ):
        verb = RASTERS.add_map(verbs, name, title, None, settings, MatchSettings)
        add_file(verb, "output_model", "The new model.")
    title = "Write the aligned, transformed layers as one raster"
    verb = RASTERS.add_verb(verbs, "prepare", title, StackSettings, TransformSettings)
    add_file(verb, "output", "A band per layer.", required=True)


def _add_inputs(verb: ArgumentParser) -> None:
    verb.add_argument("layers", nargs="+", metavar="RASTER", help="Every band is used.")
    add_settings(verb, AlignmentSettings, NameSettings)
    add_file(verb, "reference", REGION["reference"][1])
    add_extent(verb, REGION["extent"][1])


class _Rasters(Kind):
    def add_map(self, *arguments: Any, **options: Any) -> ArgumentParser:
        verb = super().add_map(*arguments, **options)
        help = "Classify the blocks on a Dask cluster that you trust, such as tcp://HOST:8786."
        verb.add_argument("--scheduler", metavar="ADDRESS", help=help)
        return verb


RASTERS = _Rasters("", "", RasterDataset, _add_inputs, required="output")
