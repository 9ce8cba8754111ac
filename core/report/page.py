"""The report: one HTML page that needs no other file and no network."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..errors import PackageError
from ..feedback import Feedback
from ..model.model import Model
from ..wording import counted, number
from .classes import class_tables, class_words, legend_passage, map_chart
from .content import Chart, HtmlCell, HtmlTable, Passage, Section
from .data import ReportData, RunRecord
from .layers import principal_components, redundancy_section
from .methods import accuracy_section, characters_section, weights_section
from .separation import search_section, separation_section
from .som import colour_key, lattice_section
from .volume import depth_shares, length_unit, solid_view

_TEMPLATES = Path(__file__).with_name("templates")


def write_report(evidence: ReportData, path: Path, feedback: Feedback) -> None:
    write_page(evidence.run, _facts(evidence), _sections(evidence), path, feedback)


def write_page(
    run: RunRecord, facts: str, contents: Iterable[Section], path: Path, feedback: Feedback
) -> None:
    """A page with the run's title, a line of facts, those sections, and the record of the run."""
    library = _plotly_js()
    import jinja2

    sections = []
    for section in contents:
        feedback.check()
        sections.append(section)
    sections.append(_record(run))
    figures = {
        each.name: {"data": each.data, "layout": each.layout}
        for section in sections
        for passage in section.passages
        for each in passage.exhibits
        if isinstance(each, Chart)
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


def _sections(evidence: ReportData) -> Iterator[Section]:
    model, examined, terms = evidence.model, evidence.examined, evidence.run.terms
    if model:
        yield _map(evidence, model)
        if "validation" in model.diagnostics:
            yield accuracy_section(model)
    if model and examined and len(examined.classes):
        if "characters" in examined.measures:
            yield characters_section(examined.measures["characters"], model, terms)
        unit = length_unit(evidence.solid.mesh) if evidence.solid else ""
        yield class_tables(evidence.rows, model, examined, unit, terms)
        components = principal_components(examined.transformed)
        yield separation_section(examined, model, components, terms)
        if len(examined.names) > 1:
            yield redundancy_section(examined.names, components, terms)
        if "weight_history" in model.diagnostics:
            yield weights_section(model, evidence.rivals, terms)
        if model.on_lattice:
            yield lattice_section(model, examined, terms)
    if evidence.choice:
        yield search_section(evidence.choice)


def _facts(evidence: ReportData) -> str:
    model, rows, terms = evidence.model, evidence.rows, evidence.run.terms
    facts = [counted(len(model.layers if model else evidence.run.inputs), terms.layer)]
    if model:
        words = class_words(model)
        facts += [counted(len(rows), *words), counted(sum(row.cells for row in rows), terms.cell)]
    if area := sum(row.area or 0 for row in rows):
        facts.append(f"{number(area)} km²")
    if volume := sum(row.body.volume for row in rows if row.body):
        facts.append(f"{number(volume)} km³")
    return " · ".join(facts)


def _map(evidence: ReportData, model: Model) -> Section:
    passages, terms = [], evidence.run.terms
    if evidence.overview:
        text = "Classes group cells with similar measurements; they are not mapped rock units."
        if model.supervised:
            text = "Each cell has the training class that it most resembles, even if only slightly."
        if model.certainty:
            text += f" Paler cells are less certain of their class: {model.fading}."
        passages.append(Passage("", text, [map_chart(evidence.overview, model)]))
    if evidence.solid:
        passages.append(solid_view(evidence.solid, model))
    if model.on_lattice:
        passages.append(colour_key(model, terms))
    passages.append(legend_passage(evidence.rows, model, terms))
    if evidence.solid:
        return Section("The model", [*passages, depth_shares(evidence.solid, model)])
    return Section("The map" if evidence.overview else "The classes", passages)


def _record(run: RunRecord) -> Section:
    def text(value: Any) -> str:
        if isinstance(value, str | Path):
            return str(value) or "(empty)"
        return json.dumps(value, ensure_ascii=False, default=str)

    inputs = [[HtmlCell(name), HtmlCell(file)] for name, file in run.inputs]
    notes = [[HtmlCell(note)] for note in run.notes]
    parameters = {**run.parameters, "LithoCluster version": run.version}
    settings = [[HtmlCell(name), HtmlCell(text(value))] for name, value in parameters.items()]
    passages = [
        Passage("Inputs", "", [HtmlTable((run.terms.layer.capitalize(), "File"), inputs, "pairs")]),
        Passage(
            "Notes", "" if notes else "None.", [HtmlTable((), notes, "notes")] if notes else ()
        ),
        Passage("Parameters", "", [HtmlTable((), settings, "pairs")]),
    ]
    return Section("To repeat this run", passages)
