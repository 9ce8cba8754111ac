"""The record of a run: its warnings, which open the page, and how to repeat it, which ends it."""

from __future__ import annotations

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from ..feedback import Caution
from ..wording import TableRow, counted, listed
from .content import HtmlCell, HtmlTable, Passage, Section
from .data import RunRecord

_MOST_CAUTIONS = 4


def cautions(run: RunRecord) -> list[Passage]:
    """Return a box of the run's warnings, if it had any."""
    warnings = list(dict.fromkeys(str(note) for note in run.notes if isinstance(note, Caution)))
    if rest := warnings[_MOST_CAUTIONS:]:
        warnings[_MOST_CAUTIONS:] = [f"See the notes at the end for {counted(len(rest), 'other')}."]
    return [Passage("Take care", "", tone="verdict doubt", points=warnings)] if warnings else []


def record_section(run: RunRecord) -> Section:
    """Return the section with the inputs, what was done with them, and the parameters."""
    passages = [_inputs(run)]
    if decided := [note.cells for note in run.notes if isinstance(note, TableRow)]:
        rows = [list(map(HtmlCell, row)) for row in decided[1:]]
        passages.append(Passage("What was used", "", [HtmlTable(decided[0], rows, "pairs")]))
    if notes := list(dict.fromkeys(n for n in run.notes if not isinstance(n, TableRow))):
        passages.append(Passage("Notes", "", tone="notes", points=notes))
    parameters = {**run.parameters, "LithoCluster version": run.version}
    settings = [[HtmlCell(name), HtmlCell(_text(value))] for name, value in parameters.items()]
    passages.append(Passage("Parameters", "", [HtmlTable((), settings, "settings", columns=3)]))
    return Section("To repeat this run", passages)


def _inputs(run: RunRecord) -> Passage:
    """Each file once, with all that was read from it."""
    by_file = defaultdict(list)
    for name, file in run.inputs:
        by_file[file].append(name)
    rows = [[file, listed(names, len(names))] for file, names in by_file.items()]
    if training := run.parameters.get("training"):
        rows.append([training, f"Training samples, labelled in {run.parameters['class_field']}"])
    head = ("File", f"{run.terms.layer.capitalize()}s")
    return Passage("Inputs", "", [HtmlTable(head, [list(map(HtmlCell, r)) for r in rows], "pairs")])


def _text(value: Any) -> str:
    if isinstance(value, str | Path):
        return str(value) or "–"
    return json.dumps(value, ensure_ascii=False, default=str)
