"""The parts from which each verb's arguments are made."""

from __future__ import annotations

from argparse import ArgumentParser
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..core.features.recipe import Preparation
from ..core.job import MODEL_OUTPUT, REPORT_OUTPUT, SUMMARY_OUTPUT, Matching, outputs_of
from ..core.lvq.method import Lvq
from ..core.methods import METHODS, Method
from ..core.methods.sweep import Sweep
from ..core.settings import Setting, Settings
from ..core.threads import Threads


@dataclass(frozen=True)
class Kind:
    """A kind of data. Its verbs end in `suffix`, and their titles in `of`."""

    suffix: str
    of: str
    outputs: Mapping[str, tuple[str, str]]
    add_inputs: Callable[[ArgumentParser], None]
    required: str = ""
    gridded: bool = True

    def add_verbs(self, verbs: Any) -> None:
        for method in METHODS:
            self.add_map(verbs, method.name, method.title, method, method, Preparation)
        self.add_map(verbs, "apply", "Apply a saved model", None, Matching)
        verb = self.add_verb(verbs, "choosek", Sweep.title, Sweep, Preparation)
        add_documents(verb, "The indices, with a row for each number tried.")

    def add_verb(
        self, verbs: Any, name: str, title: str, *groups: type[Settings]
    ) -> ArgumentParser:
        verb = add_verb(verbs, name + self.suffix, title + self.of)
        add_settings(verb, *groups, Threads, gridded=self.gridded)
        self.add_inputs(verb)
        return verb

    def add_map(
        self,
        verbs: Any,
        name: str,
        title: str,
        method: type[Method | Lvq] | None,
        *groups: type[Settings],
    ) -> ArgumentParser:
        """A verb that gives classes: by a method, or else from a saved model."""
        verb = self.add_verb(verbs, name, title, *groups)
        for output in outputs_of(self.outputs, method):
            add_file(verb, output, self.outputs[output][1], required=output == self.required)
        add_file(verb, "model", MODEL_OUTPUT[1] if method else "The saved model.", not method)
        add_documents(verb, SUMMARY_OUTPUT[1])
        return verb


def add_verb(verbs: Any, name: str, title: str, *groups: type[Settings]) -> ArgumentParser:
    """`name` is that of the function in the API, which is called with the arguments."""
    verb: ArgumentParser = verbs.add_parser(name, help=title, description=title)
    add_settings(verb, *groups)
    verb.add_argument("--quiet", action="store_true", help="Print only warnings and errors.")
    return verb


def add_file(verb: ArgumentParser, name: str, help: str, required: bool = False) -> None:
    verb.add_argument(_flag(name), metavar="FILE", required=required, help=help.replace("%", "%%"))


def add_documents(verb: ArgumentParser, summary: str) -> None:
    add_file(verb, "summary", f"{summary} As CSV.")
    add_file(verb, "report", REPORT_OUTPUT[1])


def add_extent(verb: ArgumentParser, help: str) -> None:
    sides = ("WEST", "SOUTH", "EAST", "NORTH")
    help += " In the result's CRS."
    verb.add_argument("--extent", nargs=4, type=float, metavar=sides, help=help)


def add_settings(verb: ArgumentParser, *groups: type[Settings], gridded: bool = True) -> None:
    for group in groups:
        for each in group.declared():
            if gridded or not each.gridded:
                _add_setting(verb, each)


def _add_setting(verb: ArgumentParser, setting: Setting) -> None:
    help = f"{setting.label}. {setting.help}".replace("%", "%%")
    if isinstance(setting.default, bool):
        verb.add_argument(_flag(setting.name), action="store_true", help=help)
    else:
        verb.add_argument(
            _flag(setting.name),
            type=type(setting.default),
            default=setting.default,
            choices=setting.choices,
            metavar=None if setting.choices else "TEXT" if setting.default == "" else "N",
            help=help + (" Default: %(default)s." if setting.default != "" else ""),
        )


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
