"""The report: one HTML page that needs no other file and no network."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..errors import PackageError
from ..feedback import Feedback
from ..model.model import Model
from ..wording import TableRow, counted, number
from .classes import class_tables, class_words, legend_passage, map_chart
from .content import Chart, HtmlCell, HtmlTable, Passage, Section
from .data import ReportData, RunRecord
from .layers import principal_components, redundancy_section
from .methods import accuracy_section, characters_section, weights_section
from .outcrops import held_out_section, importance_section
from .separation import search_section, separation_section
from .som import colour_key, lattice_section
from .volume import depth_shares, length_unit, solid_view

_TEMPLATES = Path(__file__).with_name("templates")


def write_report(data: ReportData, path: Path, feedback: Feedback) -> None:
    """Write the HTML report on a clustering, or on a search for the number of classes."""
    write_page(data.run, _facts(data), _sections(data), path, feedback)


def write_page(
    run: RunRecord, facts: str, contents: Iterable[Section], path: Path, feedback: Feedback
) -> None:
    """Write a page with the run's title, a line of facts, the sections, and the run's record."""
    library = _plotly_js()
    import jinja2

    sections = []
    for section in contents:
        feedback.check()
        sections.append(section)
    sections.append(_record_section(run))
    figures = {
        exhibit.name: {"data": exhibit.data, "layout": exhibit.layout}
        for section in sections
        for passage in section.passages
        for exhibit in passage.exhibits
        if isinstance(exhibit, Chart)
    }
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    page = environment.get_template("page.html").render(
        run=run,
        facts=facts,
        sections=sections,
        figures=figures,
        library=library,
    )
    feedback.check()
    # A file's name can hold bytes that are not text.
    path.write_bytes(page.encode("utf-8", "replace"))


def _plotly_js() -> str:
    """The library that plotly ships. Its Python side is slow to import, and is not needed."""
    plotly = find_spec("plotly")
    if plotly is None or plotly.origin is None or find_spec("jinja2") is None:
        raise PackageError(
            'A report needs the Python packages plotly and jinja2. In QGIS, run "Install required '
            'packages" under LithoCluster in the toolbox; elsewhere, "pip install plotly jinja2".'
        )
    bundled = Path(plotly.origin).parent / "package_data" / "plotly.min.js"
    if bundled.exists():
        return bundled.read_text(encoding="utf-8")
    from plotly.offline import get_plotlyjs  # Linux distributions may keep it elsewhere

    return get_plotlyjs()


def _sections(data: ReportData) -> Iterator[Section]:
    model, labelled, terms = data.model, data.labelled, data.run.terms
    if model and (data.solid or not data.overview):  # only the cells of a map form domains
        model = replace(model, domains=None)
    if model:
        yield _map_section(data, model)
        if "importance" in model.diagnostics:
            yield held_out_section(model)
            yield importance_section(model, terms)
        elif "validation" in model.diagnostics:
            yield accuracy_section(model)
    if model and labelled and len(labelled.classes):
        if "characters" in labelled.measures:
            yield characters_section(labelled.measures["characters"], model, terms)
        unit = length_unit(data.solid.mesh) if data.solid else ""
        yield class_tables(data.rows, model, labelled, unit, terms)
        components = principal_components(labelled.transformed)
        yield separation_section(labelled, model, components, terms)
        if len(labelled.names) > 1:
            yield redundancy_section(labelled.names, components, terms)
        if "weight_history" in model.diagnostics:
            yield weights_section(model, data.rivals, terms)
        if model.on_lattice:
            yield lattice_section(model, labelled, terms)
    if data.choice:
        yield search_section(data.choice, of_domains=bool(model and model.domains))


def _facts(data: ReportData) -> str:
    model, rows, terms = data.model, data.rows, data.run.terms
    facts = [counted(len(model.layers if model else data.run.inputs), terms.layer)]
    if model:
        words = class_words(model)
        facts += [counted(len(rows), *words), counted(sum(row.cells for row in rows), terms.cell)]
    if area := sum(row.area or 0 for row in rows):
        facts.append(f"{number(area)} km²")
    if volume := sum(row.body.volume for row in rows if row.body):
        facts.append(f"{number(volume)} km³")
    return " · ".join(facts)


def _map_section(data: ReportData, model: Model) -> Section:
    passages, terms = [], data.run.terms
    if data.overview:
        text = "Classes group cells with similar measurements; they are not mapped rock units."
        if model.domains:
            around = model.domains.neighbourhood
            scale = f"{number(around.width * around.cell)} {data.overview.unit or 'map units'}"
            text = (
                "Classes are domains, not mapped rock units: each cell is classified by the level "
                f"and texture of the layers around it, at a scale of {scale}. Bodies much "
                "narrower than twice that merge into their surroundings."
            )
        if model.supervised:
            text = "Each cell has the training class that it most resembles, even if only slightly."
        if model.classifier:
            text = (
                "Each cell has its likeliest unit, and its confidence is that unit's probability."
            )
        if model.certainty:
            text += f" Paler cells are less certain of their class: {model.fading}."
        passages.append(Passage("", text, [map_chart(data.overview, model)]))
    if data.solid:
        passages.append(solid_view(data.solid, model))
    if model.on_lattice:
        passages.append(colour_key(model, terms))
    passages.append(legend_passage(data.rows, model, terms))
    if data.solid:
        return Section("The model", [*passages, depth_shares(data.solid, model)])
    return Section("The map" if data.overview else "The classes", passages)


def _record_section(run: RunRecord) -> Section:
    def text(value: Any) -> str:
        if isinstance(value, str | Path):
            return str(value) or "(empty)"
        return json.dumps(value, ensure_ascii=False, default=str)

    inputs = [[HtmlCell(name), HtmlCell(file)] for name, file in run.inputs]
    notes = [[HtmlCell(note)] for note in run.notes if not isinstance(note, TableRow)]
    parameters = {**run.parameters, "LithoCluster version": run.version}
    settings = [[HtmlCell(name), HtmlCell(text(value))] for name, value in parameters.items()]
    passages = [
        Passage("Inputs", "", [HtmlTable((run.terms.layer.capitalize(), "File"), inputs, "pairs")]),
        Passage(
            "Notes", "" if notes else "None.", [HtmlTable((), notes, "notes")] if notes else ()
        ),
        Passage("Parameters", "", [HtmlTable((), settings, "pairs")]),
    ]
    if decided := [note.cells for note in run.notes if isinstance(note, TableRow)]:
        table = HtmlTable(
            tuple(decided[0]), [list(map(HtmlCell, row)) for row in decided[1:]], "pairs"
        )
        passages.insert(1, Passage("What was used", "", [table]))
    return Section("To repeat this run", passages)
