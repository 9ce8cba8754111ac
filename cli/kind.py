"""The verbs that every kind of data has."""

from __future__ import annotations

from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..core.features.recipe import TransformSettings
from ..core.methods import METHODS, Method
from ..core.methods.sweep import Sweep
from ..core.pipeline.clustering import MatchSettings
from ..core.pipeline.dataset import Dataset
from ..core.pipeline.run import MODEL_OUTPUT, REPORT_OUTPUT, SUMMARY_OUTPUT
from ..core.settings import Settings
from ..core.threads import ThreadSettings
from .arguments import add_file, add_settings, add_verb


@dataclass(frozen=True)
class Kind:
    """A kind of data. Its verbs end in `suffix`, and their titles in `of`."""

    suffix: str
    of: str
    dataset: type[Dataset]
    add_inputs: Callable[[ArgumentParser], None]
    required: str = ""
    gridded: bool = True

    def add_verbs(self, verbs: Any) -> None:
        for method in (method for method in METHODS.values() if not method.supervised):
            self.add_map(verbs, method.name, method.title, method, method, TransformSettings)
        self.add_map(verbs, "apply", "Apply a saved model", None, MatchSettings)
        verb = self.add_verb(verbs, "choosek", Sweep.title, Sweep, TransformSettings)
        add_documents(verb, "The indices, with a row for each number tried.")

    def add_verb(
        self, verbs: Any, name: str, title: str, *groups: type[Settings]
    ) -> ArgumentParser:
        verb = add_verb(verbs, name + self.suffix, title + self.of)
        add_settings(verb, *groups, ThreadSettings, gridded=self.gridded)
        self.add_inputs(verb)
        return verb

    def add_map(
        self,
        verbs: Any,
        name: str,
        title: str,
        method: type[Method] | None,
        *groups: type[Settings],
    ) -> ArgumentParser:
        """A verb that gives classes: by a method, or else from a saved model."""
        verb = self.add_verb(verbs, name, title, *groups)
        for output in self.dataset.output_names(method):
            add_file(
                verb, output, self.dataset.outputs[output][1], required=output == self.required
            )
        add_file(verb, "model", MODEL_OUTPUT[1] if method else "The saved model.", not method)
        add_documents(verb, SUMMARY_OUTPUT[1])
        return verb


def add_documents(verb: ArgumentParser, summary: str) -> None:
    add_file(verb, "summary", f"{summary} As CSV.")
    add_file(verb, "report", REPORT_OUTPUT[1])
