"""The verbs for tables of samples."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import Any

from ..core.tables.source import RowSettings, TableDataset
from .arguments import add_settings
from .kind import Kind


def _add_inputs(verb: ArgumentParser) -> None:
    verb.add_argument("table", metavar="CSV", help="A row for each sample.")
    help = "Between commas. By default, every numeric field but identifiers and positions."
    verb.add_argument("--fields", metavar="TEXT", help=help)
    add_settings(verb, RowSettings)


TABLES = Kind("table", ", for a table", TableDataset, _add_inputs, "output", gridded=False)


def add_verbs(verbs: Any) -> None:
    TABLES.add_verbs(verbs)
