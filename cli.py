"""The `lithocluster` command. Each verb calls the function of the same name in the Python API.

The verbs that fit, apply or choose are made from the methods and the API's kinds of data. The rest
are listed at the end. Core is imported inside functions, so that a verb loads only what it needs,
and so that `main` can limit numpy's threads before numpy is loaded.
"""

from __future__ import annotations

import gc
import os
import re
import signal
import sys
import threading
from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from . import __version__, api

if TYPE_CHECKING:
    from .api.common import Argument
    from .api.kinds import Kind
    from .core.methods import Method
    from .core.settings import Setting, Settings

# Adds a verb's parser to the command, given the verb's title, and returns that parser.
NewVerb = Callable[[str], ArgumentParser]


class _Parser(ArgumentParser):
    """A parser whose errors quote no secret, such as the token of an address."""

    _given: Sequence[str] = ()

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self._given = args or ()
        return super().parse_known_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        from .core.redaction import redact_arguments

        values = [re.sub(r"^--[\w-]+=", "", argument) for argument in self._given]
        super().error(redact_arguments(message, values))


def main() -> NoReturn:
    """Run the command as a process of its own, where process-wide tuning harms nobody."""
    # We thread over blocks ourselves, and the libraries' idle threads would only spin.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    # Collecting during scikit-learn's import would cost a twentieth of a run.
    gc.set_threshold(500_000)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    status = run(sys.argv[1:], stop)
    # Every file is closed by now, and unloading scipy piece by piece would take a while.
    sys.stderr.flush()
    os._exit(status)


def run(arguments: Sequence[str], stop: threading.Event | None = None) -> int:
    """Run a command line. Return 0 on success, 1 after an error, and 130 if `stop` was set."""
    from .core.errors import Cancelled, LithoClusterError
    from .core.feedback import Feedback

    options = vars(build_parser(arguments[0] if arguments else "").parse_args(arguments))
    verb, data, quiet = options.pop("verb"), options.pop("data"), options.pop("quiet")

    def note(text: str) -> None:
        if not quiet:
            print(text, file=sys.stderr)

    def warn(text: str) -> None:
        print(f"lithocluster: warning: {text}", file=sys.stderr)

    feedback = Feedback(note=note, warning=warn, cancelled=(stop or threading.Event()).is_set)
    function = api.find_verb(verb)
    assert function, "The parser takes only verbs of the API."
    try:
        result = function(data, **options, feedback=feedback)
    except LithoClusterError as error:
        print(f"lithocluster: {error}", file=sys.stderr)
        return 130 if isinstance(error, Cancelled) else 1
    if verb.startswith("choosek"):
        print(result.clusters, flush=True)
    return 0


def build_parser(verb: str = "") -> ArgumentParser:
    """Return the parser for one verb, or for all of them if `verb` is not one."""
    parser = _Parser(
        prog="lithocluster", description="Cluster survey grids into a styled map of classes."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(dest="verb", required=True, metavar="VERB")
    for name in [verb] if verb in _OTHER_VERBS or api.find_kind(verb) else _all_verbs():
        _add_verb(subparsers, name)
    return parser


def _all_verbs() -> list[str]:
    """Return the verbs in the order of --help: by kind of data, then supervised, then the rest."""
    from .api.kinds import is_supervised

    verbs: list[str] = []
    supervised: list[str] = []
    for kind in api.all_kinds():
        for name, action in kind.verbs.items():
            (supervised if is_supervised(action) else verbs).append(name)
        verbs += _LISTED_WITH_KIND.get(kind.suffix, ())
    return [*verbs, *supervised, *(name for name in _OTHER_VERBS if name not in verbs)]


def _add_verb(subparsers: Any, name: str) -> None:
    def new_verb(title: str) -> ArgumentParser:
        return subparsers.add_parser(name, help=title, description=title)

    if name in _OTHER_VERBS:
        _OTHER_VERBS[name](new_verb)
    elif kind := api.find_kind(name):
        _kind_verb(new_verb, kind, kind.verbs[name])


# The verbs that every kind of data has


def _kind_verb(new_verb: NewVerb, kind: Kind, action: str) -> None:
    from .api.kinds import verb_title
    from .core.features.recipe import TransformSettings
    from .core.methods import METHODS
    from .core.methods.sweep import Sweep
    from .core.pipeline.clustering import MatchSettings

    parser = new_verb(verb_title(kind, action))
    if action == "choosek":
        _add_inputs(parser, kind, Sweep, TransformSettings)
        _add_file(parser, "summary", "The indices, with a row for each number tried. As CSV.")
        _add_report(parser)
    elif action == "apply":
        _add_inputs(parser, kind, MatchSettings)
        _add_class_outputs(parser, kind, None)
    else:
        method = METHODS[action]
        _add_inputs(parser, kind, method, TransformSettings)
        _add_class_outputs(parser, kind, method)
        for argument in kind.training_options if method.supervised else ():
            _add_argument(parser, argument)


def _add_inputs(parser: ArgumentParser, kind: Kind, *groups: type[Settings]) -> None:
    """Add a verb's own groups of settings, then the data and the options for reading them."""
    from .core.threads import ThreadSettings

    _add_quiet(parser)
    _add_settings(parser, *groups, ThreadSettings, axes=kind.axes)
    _add_data(parser, kind.data.metavar, kind.data.help, kind.data.nargs)
    for option in kind.options:
        if isinstance(option, type):
            _add_settings(parser, option)
        else:
            _add_argument(parser, option)


def _add_class_outputs(parser: ArgumentParser, kind: Kind, method: type[Method] | None) -> None:
    """Add the files of a verb that classifies: by a method, or with None by a saved model."""
    from .core.pipeline.run import MODEL_OUTPUT, SUMMARY_OUTPUT

    for name in kind.dataset.output_names(method):
        required = name == "output" and kind.output_required
        _add_file(parser, name, kind.dataset.outputs[name][1], required)
    if method:
        _add_file(parser, "model", MODEL_OUTPUT[1])
    else:
        _add_file(parser, "model", "The saved model.", required=True)
    _add_file(parser, "summary", f"{SUMMARY_OUTPUT[1]} As CSV.")
    _add_report(parser)
    for argument in kind.classify_options:
        _add_argument(parser, argument)


# Arguments


def _add_data(
    parser: ArgumentParser, metavar: str | tuple[str, ...], help: str, nargs: Any = None
) -> None:
    """Add the one positional argument, which is the first argument of the API's function."""
    parser.add_argument("data", nargs=nargs, metavar=metavar, help=_escape(help))


def _add_argument(parser: ArgumentParser, argument: Argument) -> None:
    parser.add_argument(
        _flag(argument.name),
        nargs=argument.nargs,
        type=argument.type,
        required=argument.required,
        metavar=argument.metavar,
        help=_escape(argument.help),
    )


def _add_file(parser: ArgumentParser, name: str, help: str, required: bool = False) -> None:
    parser.add_argument(_flag(name), metavar="FILE", required=required, help=_escape(help))


def _add_report(parser: ArgumentParser) -> None:
    from .core.pipeline.run import REPORT_OUTPUT

    _add_file(parser, "report", REPORT_OUTPUT[1])


def _add_quiet(parser: ArgumentParser) -> None:
    parser.add_argument("--quiet", action="store_true", help="Print only warnings and errors.")


def _add_settings(parser: ArgumentParser, *groups: type[Settings], axes: int = 2) -> None:
    """Add a flag for each setting that data with so many axes have."""
    for group in groups:
        for setting in group.offered(axes):
            _add_setting(parser, setting)


def _add_setting(parser: ArgumentParser, setting: Setting) -> None:
    help = _escape(f"{setting.label}. {setting.help}")
    if isinstance(setting.default, bool):
        action: Any = BooleanOptionalAction if setting.default else "store_true"
        parser.add_argument(_flag(setting.name), action=action, default=setting.default, help=help)
        return
    is_free_text = setting.default == ""
    metavar = "TEXT" if is_free_text else "N"
    parser.add_argument(
        _flag(setting.name),
        type=type(setting.default),
        default=setting.default,
        choices=setting.choices,
        metavar=None if setting.choices else metavar,
        help=help if is_free_text else f"{help} Default: %(default)s.",
    )


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _escape(help: str) -> str:
    """argparse takes help for a format string."""
    return help.replace("%", "%%")


# The other verbs


def _group(new_verb: NewVerb) -> None:
    from .core.interpret.group import GroupSettings

    _add_revision(new_verb("Group a model's classes or nodes"), GroupSettings)


def _subdivide(new_verb: NewVerb) -> None:
    from .core.interpret.subdivide import SubdivideSettings

    _add_revision(new_verb("Subdivide one class of a model"), SubdivideSettings)


def _add_revision(parser: ArgumentParser, settings: type[Settings]) -> None:
    from .api.rasters import KIND
    from .core.pipeline.clustering import MatchSettings

    _add_inputs(parser, KIND, settings, MatchSettings)
    _add_class_outputs(parser, KIND, None)
    _add_file(parser, "output_model", "The new model.")


def _prepare(new_verb: NewVerb) -> None:
    from .api.rasters import KIND
    from .core.features.recipe import TransformSettings
    from .core.rasters.export import StackSettings

    parser = new_verb("Write the aligned, transformed layers as one raster")
    _add_inputs(parser, KIND, StackSettings, TransformSettings)
    _add_file(parser, "output", "A band per layer.", required=True)


def _derive(new_verb: NewVerb) -> None:
    from .api.common import Argument
    from .api.rasters import KIND
    from .core.derive.run import ANGLES, PARAMETERS, TITLE

    parser = new_verb(TITLE)
    _add_inputs(parser, KIND)
    _add_argument(parser, Argument("filters", PARAMETERS["filters"][1], "TEXT", required=True))
    for name in ANGLES:
        _add_argument(parser, Argument(name, PARAMETERS[name][1], "DEGREES", type=float))
    _add_file(parser, "output", PARAMETERS["output"][1], required=True)


def _slice3d(new_verb: NewVerb) -> None:
    from .core.interpret.slices import SliceSettings

    parser = new_verb("Slice a 3D result")
    _add_3d_result(parser, SliceSettings)
    _add_file(parser, "output", "The map.", required=True)


def _section3d(new_verb: NewVerb) -> None:
    from .core.interpret.sections import SectionSettings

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
    _add_file(parser, "output", "The section.", required=True)


def _body3d(new_verb: NewVerb) -> None:
    from .core.interpret.slices import BODY_OUTPUTS, BodySettings

    parser = new_verb("Map the top, base and thickness of a class")
    _add_3d_result(parser, BodySettings)
    for name, (_, help) in BODY_OUTPUTS.items():
        _add_file(parser, name, help)


def _add_3d_result(parser: ArgumentParser, settings: type[Settings]) -> None:
    _add_settings(parser, settings)
    _add_quiet(parser)
    _add_data(parser, "RASTER", "The output of a 3D clustering.")
    _add_file(parser, "dem", "The ground's elevation.")


def _profiles(new_verb: NewVerb) -> None:
    from .core.profiles.casts import ProfileSettings
    from .core.profiles.run import FIT_TITLE

    parser = new_verb(FIT_TITLE)
    _add_casts(parser, ProfileSettings)
    parser.add_argument(
        "--fields",
        nargs="+",
        required=True,
        metavar="FIELD",
        help="The variables, between spaces or commas.",
    )
    _add_file(parser, "model", "The states as JSON, for classifying later campaigns.")


def _applyprofiles(new_verb: NewVerb) -> None:
    from .core.profiles.run import APPLY_TITLE

    parser = new_verb(APPLY_TITLE)
    _add_casts(parser)
    _add_file(parser, "model", "A model saved by profiles.", required=True)


def _add_casts(parser: ArgumentParser, *groups: type[Settings]) -> None:
    from .core.profiles.casts import CastFieldSettings, ScreeningSettings
    from .core.profiles.result import PROFILE_OUTPUTS
    from .core.threads import ThreadSettings

    _add_settings(parser, CastFieldSettings, *groups, ScreeningSettings, ThreadSettings)
    _add_quiet(parser)
    _add_data(parser, "TABLE", "A table with a row for each depth.")
    for name, (_, help) in PROFILE_OUTPUTS.items():
        _add_file(parser, name, f"{help} As CSV.", required=name == "output")
    _add_report(parser)


def _attributes(new_verb: NewVerb) -> None:
    from .core.seismic.attributes.lines import (
        CRS_HELP,
        LINES_HELP,
        OUTPUT_HELP,
        GeometrySettings,
        WindowSettings,
    )
    from .core.threads import ThreadSettings

    parser = new_verb("Seismic attribute sections")
    _add_settings(parser, WindowSettings, GeometrySettings, ThreadSettings)
    _add_quiet(parser)
    _add_data(parser, "LINE", LINES_HELP, nargs="+")
    parser.add_argument("--crs", metavar="CRS", help=f"{CRS_HELP} It gives their unit.")
    _add_file(parser, "output", OUTPUT_HELP, required=True)


def _trainnoise(new_verb: NewVerb) -> None:
    from .core.seismic.noise.run import HELP, TRAIN_TITLE
    from .core.seismic.noise.settings import DrawSettings, FingerprintSettings

    parser = new_verb(TRAIN_TITLE)
    _add_noise_records(parser, DrawSettings, FingerprintSettings)
    _add_file(parser, "labels", HELP["labels"])
    parser.add_argument("--events", nargs="+", metavar="PATH", help=HELP["events"])
    _add_file(parser, "model", HELP["model"], required=True)


def _classifynoise(new_verb: NewVerb) -> None:
    from .core.seismic.noise.run import CLASSIFY_TITLE, HELP

    parser = new_verb(CLASSIFY_TITLE)
    _add_noise_records(parser)
    _add_file(parser, "model", "A model saved by trainnoise.", required=True)
    _add_file(parser, "stations", HELP["stations"])
    _add_file(parser, "output", f"{HELP['output']} As CSV.", required=True)


def _add_noise_records(parser: ArgumentParser, *groups: type[Settings]) -> None:
    from .core.seismic.noise.run import HELP
    from .core.seismic.noise.settings import RecordSettings
    from .core.threads import ThreadSettings

    _add_settings(parser, *groups, RecordSettings, ThreadSettings)
    _add_quiet(parser)
    _add_data(parser, "PATH", HELP["records"], nargs="+")
    _add_report(parser)


_OTHER_VERBS = {
    "group": _group,
    "subdivide": _subdivide,
    "prepare": _prepare,
    "derive": _derive,
    "slice3d": _slice3d,
    "section3d": _section3d,
    "body3d": _body3d,
    "profiles": _profiles,
    "applyprofiles": _applyprofiles,
    "attributes": _attributes,
    "trainnoise": _trainnoise,
    "classifynoise": _classifynoise,
}
# Those that --help lists after the verbs of a kind of data, by that kind's suffix
_LISTED_WITH_KIND = {
    "": ("group", "subdivide", "prepare", "derive"),
    "3d": ("slice3d", "section3d", "body3d"),
}

if __name__ == "__main__":
    main()
