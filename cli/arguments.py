"""The arguments that verbs share, as argparse takes them."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..api.common import Argument, Option
    from ..api.kinds import Kind
    from ..core.methods import Method
    from ..core.settings import Setting, Settings


def add_inputs(
    parser: ArgumentParser, kind: Kind, *groups: type[Settings], result: Argument | None = None
) -> None:
    """Add a verb's own groups of settings, then the data and the options for reading them.

    If it takes a `result`, the data may be left out.
    """
    from ..core.threads import ThreadSettings

    add_quiet(parser)
    add_settings(parser, *groups, ThreadSettings, axes=kind.axes)
    optional = "*" if kind.data.nargs else "?"
    add_data(parser, kind.data.metavar, kind.data.help, optional if result else kind.data.nargs)
    add_options(parser, [result, *kind.options] if result else kind.options)


def add_options(parser: ArgumentParser, options: Iterable[Option]) -> None:
    """Add the options of a verb of the API."""
    for option in options:
        if isinstance(option, type):
            add_settings(parser, option)
        else:
            add_argument(parser, option)


def add_class_outputs(parser: ArgumentParser, kind: Kind, method: type[Method] | None) -> None:
    """Add the files of a verb that classifies: by a method, or with None by a saved model."""
    from ..core.pipeline.run import MODEL_OUTPUT, SUMMARY_OUTPUT

    for name in kind.dataset.output_names(method):
        required = name == "output" and kind.output_required
        add_file(parser, name, kind.dataset.outputs[name][1], required)
    if method:
        add_file(parser, "model", MODEL_OUTPUT[1])
    else:
        add_file(parser, "model", "The saved model, if no --result is given.")
    add_file(parser, "summary", f"{SUMMARY_OUTPUT[1]} As CSV.")
    add_report(parser)
    for argument in kind.classify_options:
        add_argument(parser, argument)


def add_data(
    parser: ArgumentParser, metavar: str | tuple[str, ...], help: str, nargs: Any = None
) -> None:
    """Add the one positional argument, which is the first argument of the API's function."""
    parser.add_argument("data", nargs=nargs, metavar=metavar, help=_escape(help))


def add_argument(parser: ArgumentParser, argument: Argument) -> None:
    parser.add_argument(
        _flag(argument.name),
        nargs=argument.nargs,
        type=argument.type,
        required=argument.required,
        metavar=argument.metavar,
        help=_escape(argument.help),
    )


def add_file(parser: ArgumentParser, name: str, help: str, required: bool = False) -> None:
    parser.add_argument(_flag(name), metavar="FILE", required=required, help=_escape(help))


def add_report(parser: ArgumentParser) -> None:
    from ..core.pipeline.run import REPORT_OUTPUT

    add_file(parser, "report", REPORT_OUTPUT[1])


def add_quiet(parser: ArgumentParser) -> None:
    parser.add_argument("--quiet", action="store_true", help="Print only warnings and errors.")


def add_settings(parser: ArgumentParser, *groups: type[Settings], axes: int = 2) -> None:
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
