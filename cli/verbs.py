"""Each verb's arguments. Those that fit, apply or choose are made from the methods and the API's
kinds of data. The rest are listed at the end."""

from __future__ import annotations

from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from .arguments import (
    add_argument,
    add_class_outputs,
    add_data,
    add_file,
    add_inputs,
    add_options,
    add_quiet,
    add_report,
    add_settings,
)

if TYPE_CHECKING:
    from ..api.kinds import Kind
    from ..core.settings import Settings

# Adds a verb's parser to the command, given the verb's title, and returns that parser.
NewVerb = Callable[[str], ArgumentParser]


def kind_verb(new_verb: NewVerb, kind: Kind, action: str) -> None:
    """Add a verb that every kind of data has."""
    from ..api.kinds import verb_title
    from ..api.stored import EARLIER, WITH_LAYERS, WITH_MODEL
    from ..core.features.recipe import TransformSettings
    from ..core.methods import METHODS
    from ..core.methods.sweep import Sweep
    from ..core.pipeline.clustering import MatchSettings

    parser = new_verb(verb_title(kind, action))
    if action == "choosek":
        add_inputs(parser, kind, Sweep, TransformSettings, result=WITH_LAYERS)
        add_file(parser, "summary", "The indices, with a row for each number tried. As CSV.")
        add_report(parser)
    elif action == "apply":
        add_inputs(parser, kind, MatchSettings, result=WITH_MODEL)
        add_class_outputs(parser, kind, None)
    else:
        method = METHODS[action]
        settings = [method, *kind.fit_options(method), TransformSettings]
        add_inputs(parser, kind, *settings, result=None if method.supervised else EARLIER)
        add_class_outputs(parser, kind, method)
        for argument in kind.training_options(method) if method.supervised else ():
            add_argument(parser, argument)


def _group(new_verb: NewVerb, suffix: str = "") -> None:
    from ..core.interpret.group import GroupSettings

    title = f"Group the classes or nodes of a {suffix or 'result'}"
    _add_revision(new_verb(title), GroupSettings, suffix)


def _subdivide(new_verb: NewVerb, suffix: str = "") -> None:
    from ..core.interpret.subdivide import SubdivideSettings

    title = f"Subdivide one class of a {suffix or 'result'}"
    _add_revision(new_verb(title), SubdivideSettings, suffix)


def _add_revision(parser: ArgumentParser, settings: type[Settings], suffix: str) -> None:
    from ..api import find_kind
    from ..api.rasters import KIND
    from ..api.stored import WITH_MODEL
    from ..core.pipeline.clustering import MatchSettings

    kind = find_kind(f"apply{suffix}") or KIND
    add_inputs(parser, kind, settings, MatchSettings, result=WITH_MODEL)
    add_class_outputs(parser, kind, None)
    add_file(parser, "output_model", "The new model.")


def _prepare(new_verb: NewVerb) -> None:
    from ..api.rasters import KIND
    from ..core.features.recipe import TransformSettings
    from ..core.rasters.export import StackSettings

    parser = new_verb("Write the aligned, transformed layers as one raster")
    add_inputs(parser, KIND, StackSettings, TransformSettings)
    add_file(parser, "output", "A band per layer.", required=True)


def _derive(new_verb: NewVerb) -> None:
    from ..api.common import Argument
    from ..api.rasters import KIND
    from ..core.derive.run import ANGLES, PARAMETERS, TITLE

    parser = new_verb(TITLE)
    add_inputs(parser, KIND)
    add_argument(parser, Argument("filters", PARAMETERS["filters"][1], "TEXT", required=True))
    for name in ANGLES:
        add_argument(parser, Argument(name, PARAMETERS[name][1], "DEGREES", type=float))
    add_file(parser, "output", PARAMETERS["output"][1], required=True)


def _slice3d(new_verb: NewVerb) -> None:
    from ..core.interpret.slices import SliceSettings

    parser = new_verb("Slice a 3D result")
    _add_3d_result(parser, SliceSettings)
    add_file(parser, "output", "The map.", required=True)


def _section3d(new_verb: NewVerb) -> None:
    from ..api.sections import HOLE_OPTIONS
    from ..core.interpret.sections import SectionSettings

    parser = new_verb("Cut a section through a 3D result")
    _add_3d_result(parser, SectionSettings)
    parser.add_argument(
        "--through",
        dest="line",
        nargs=2,
        type=float,
        action="append",
        required=True,
        metavar=("EAST", "NORTH"),
        help="A point of the line. Give two or more.",
    )
    parser.add_argument("--crs", metavar="EPSG:N", help="That of the line, if not the model's.")
    add_file(parser, "output", "The section.", required=True)
    add_options(parser, HOLE_OPTIONS)


def _body3d(new_verb: NewVerb) -> None:
    from ..core.interpret.slices import BODY_OUTPUTS, BodySettings

    parser = new_verb("Map the top, base and thickness of a class")
    _add_3d_result(parser, BodySettings)
    for name, (_, help) in BODY_OUTPUTS.items():
        add_file(parser, name, help)


def _add_3d_result(parser: ArgumentParser, settings: type[Settings]) -> None:
    add_settings(parser, settings)
    add_quiet(parser)
    add_data(parser, "RASTER", "The output of a 3D clustering.", "?")
    add_file(parser, "result", "Another name for the first argument.")
    add_file(parser, "dem", "The ground's elevation.")


def _desurvey(new_verb: NewVerb) -> None:
    from ..api.holes import DESURVEY_OPTIONS
    from ..core.holes.desurvey import TABLES, TITLE

    parser = new_verb(TITLE)
    add_quiet(parser)
    add_data(parser, "COLLARS", TABLES["collars"][1])
    add_options(parser, DESURVEY_OPTIONS)


def _soundings(new_verb: NewVerb) -> None:
    from ..api.holes import SOUNDING_OPTIONS
    from ..core.holes.soundings import INPUT, TITLE

    parser = new_verb(TITLE)
    add_quiet(parser)
    add_data(parser, "TABLE", INPUT[1])
    add_options(parser, SOUNDING_OPTIONS)


def _backflag(new_verb: NewVerb) -> None:
    from ..api.holes import BACKFLAG_OPTIONS
    from ..core.interpret.backflag import TITLE

    parser = new_verb(TITLE)
    add_quiet(parser)
    add_data(parser, "RESULT", "The output of a 3D clustering.")
    add_options(parser, BACKFLAG_OPTIONS)


def _profiles(new_verb: NewVerb) -> None:
    from ..core.profiles.casts import ProfileSettings
    from ..core.profiles.run import FIT_TITLE

    parser = new_verb(FIT_TITLE)
    _add_casts(parser, ProfileSettings)
    parser.add_argument(
        "--fields",
        nargs="+",
        required=True,
        metavar="FIELD",
        help="The variables, between spaces or commas.",
    )
    add_file(parser, "model", "The states as JSON, for classifying later campaigns.")


def _applyprofiles(new_verb: NewVerb) -> None:
    from ..core.profiles.run import APPLY_TITLE

    parser = new_verb(APPLY_TITLE)
    _add_casts(parser)
    add_file(parser, "model", "A model saved by profiles.", required=True)


def _add_casts(parser: ArgumentParser, *groups: type[Settings]) -> None:
    from ..core.profiles.casts import CastFieldSettings, ScreeningSettings
    from ..core.profiles.result import PROFILE_OUTPUTS
    from ..core.threads import ThreadSettings

    add_settings(parser, CastFieldSettings, *groups, ScreeningSettings, ThreadSettings)
    add_quiet(parser)
    add_data(parser, "TABLE", "A table with a row for each depth.")
    for name, (_, help) in PROFILE_OUTPUTS.items():
        add_file(parser, name, f"{help} As CSV.", required=name == "output")
    add_report(parser)


def _attributes(new_verb: NewVerb) -> None:
    from ..core.seismic.attributes.lines import (
        CRS_HELP,
        LINES_HELP,
        OUTPUT_HELP,
        GeometrySettings,
        WindowSettings,
    )
    from ..core.threads import ThreadSettings

    parser = new_verb("Seismic attribute sections")
    add_settings(parser, WindowSettings, GeometrySettings, ThreadSettings)
    add_quiet(parser)
    add_data(parser, "LINE", LINES_HELP, nargs="+")
    parser.add_argument("--crs", metavar="CRS", help=f"{CRS_HELP} It gives their unit.")
    add_file(parser, "output", OUTPUT_HELP, required=True)


def _trainnoise(new_verb: NewVerb) -> None:
    from ..core.seismic.noise.run import HELP, TRAIN_TITLE
    from ..core.seismic.noise.settings import DrawSettings, FingerprintSettings

    parser = new_verb(TRAIN_TITLE)
    _add_noise_records(parser, DrawSettings, FingerprintSettings)
    add_file(parser, "labels", HELP["labels"])
    parser.add_argument("--events", nargs="+", metavar="PATH", help=HELP["events"])
    add_file(parser, "model", HELP["model"], required=True)


def _classifynoise(new_verb: NewVerb) -> None:
    from ..core.seismic.noise.run import CLASSIFY_TITLE, HELP

    parser = new_verb(CLASSIFY_TITLE)
    _add_noise_records(parser)
    add_file(parser, "model", "A model saved by trainnoise.", required=True)
    add_file(parser, "stations", HELP["stations"])
    add_file(parser, "output", f"{HELP['output']} As CSV.", required=True)


def _add_noise_records(parser: ArgumentParser, *groups: type[Settings]) -> None:
    from ..core.seismic.noise.run import HELP
    from ..core.seismic.noise.settings import RecordSettings
    from ..core.threads import ThreadSettings

    add_settings(parser, *groups, RecordSettings, ThreadSettings)
    add_quiet(parser)
    add_data(parser, "PATH", HELP["records"], nargs="+")
    add_report(parser)


def _similar(new_verb: NewVerb) -> None:
    from ..api.rasters import KIND
    from ..api.stored import WITH_LAYERS
    from ..core.features.recipe import TransformSettings
    from ..core.interpret.similarity import SIMILARITY_OUTPUTS, SimilaritySettings

    parser = new_verb("Find the cells that are like some targets")
    add_inputs(parser, KIND, SimilaritySettings, TransformSettings, result=WITH_LAYERS)
    add_file(parser, "targets", "Points or polygons, in any vector file.", required=True)
    for name, (_, help) in SIMILARITY_OUTPUTS.items():
        add_file(parser, name, help, required=name == "output")


def _report(new_verb: NewVerb) -> None:
    from ..api.reporting import REPORT_OPTIONS
    from ..core.interpret.reporting import TITLE
    from ..core.threads import ThreadSettings

    parser = new_verb(TITLE)
    add_quiet(parser)
    add_data(parser, "RESULT", "A map, 3D model or table made by LithoCluster.", "?")
    add_options(parser, (*REPORT_OPTIONS, ThreadSettings))


def _compare(new_verb: NewVerb) -> None:
    from ..api.maps import COMPARE_OPTIONS

    parser = new_verb("Compare classes with known geology")
    add_quiet(parser)
    add_data(parser, "RASTER", "A raster of classes numbered from 1, or a 3D result.", "?")
    add_options(parser, COMPARE_OPTIONS)


def _nameclasses(new_verb: NewVerb) -> None:
    from ..api.maps import NAMING_OPTIONS

    parser = new_verb("Name classes from rock properties")
    add_quiet(parser)
    add_data(parser, "CLASSES", "A map, 3D result or table made by LithoCluster.", "?")
    add_options(parser, NAMING_OPTIONS)


def _polygons(new_verb: NewVerb) -> None:
    from ..api.maps import POLYGON_OPTIONS

    parser = new_verb("Turn classes into polygons and contacts")
    add_quiet(parser)
    add_data(parser, "RASTER", "A raster of classes numbered from 1.", "?")
    add_options(parser, POLYGON_OPTIONS)


def _anomalies(new_verb: NewVerb) -> None:
    from ..api.maps import ANOMALY_OPTIONS

    parser = new_verb("Outline and rank the places that fit no class")
    add_quiet(parser)
    add_data(
        parser, "RASTER", "The --distance output of a clustering, if no --result is given.", "?"
    )
    add_options(parser, ANOMALY_OPTIONS)


def _visits(new_verb: NewVerb) -> None:
    from ..api.maps import VISIT_OPTIONS

    parser = new_verb("Suggest places to visit")
    add_quiet(parser)
    add_data(parser, "RASTER", "The output of classify.")
    add_options(parser, VISIT_OPTIONS)


def _export(new_verb: NewVerb) -> None:
    from ..api.export import EXPORT_OPTIONS
    from ..core.interpret.export import TITLE

    parser = new_verb(TITLE)
    add_quiet(parser)
    add_data(parser, "RASTER", "A map made by LithoCluster.", "?")
    add_options(parser, EXPORT_OPTIONS)


def _importgeosoft(new_verb: NewVerb) -> None:
    from ..api.maps import GEOSOFT_OPTIONS

    parser = new_verb("Turn a Geosoft grid into a GeoTIFF")
    add_quiet(parser)
    add_data(parser, "GRID", "The .grd file.")
    add_options(parser, GEOSOFT_OPTIONS)


# By their heading in --help. The first two are also those of kinds of data.
OTHER_VERBS: dict[str, dict[str, Callable[[NewVerb], None]]] = {
    "For rasters": {"prepare": _prepare, "derive": _derive, "importgeosoft": _importgeosoft},
    "For 3D grids": {"slice3d": _slice3d, "section3d": _section3d, "body3d": _body3d},
    "For interpreting a map": {
        "group": _group,
        "subdivide": _subdivide,
        "grouptable": partial(_group, suffix="table"),
        "subdividetable": partial(_subdivide, suffix="table"),
        "compare": _compare,
        "report": _report,
        "nameclasses": _nameclasses,
        "polygons": _polygons,
        "anomalies": _anomalies,
        "similar": _similar,
        "export": _export,
        "visits": _visits,
    },
    "For drill holes": {"desurvey": _desurvey, "soundings": _soundings, "backflag": _backflag},
    "For depth profiles": {"profiles": _profiles, "applyprofiles": _applyprofiles},
    "For seismic data": {
        "attributes": _attributes,
        "trainnoise": _trainnoise,
        "classifynoise": _classifynoise,
    },
}
