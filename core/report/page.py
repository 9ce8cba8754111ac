"""The report: one HTML page that needs no other file and no network."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from ..errors import PackageError
from ..feedback import Feedback
from ..model.model import Model
from .classes import class_tables, legend_passage
from .content import Chart, Passage, Section
from .data import ReportData, RunRecord
from .geology import geology_section
from .holes import holes_section
from .layers import principal_components, redundancy_section
from .map import map_passage
from .methods import accuracy_section, characters_section, weights_section
from .opening import findings, page_facts, page_title
from .outcrops import held_out_section, importance_section
from .record import cautions, record_section
from .search import search_section
from .separation import separation_section
from .som import colour_key, lattice_section, planes_section
from .volume import depth_shares, length_unit, solid_view

_TEMPLATES = Path(__file__).with_name("templates")
# What page.js needs of a chart
_FIGURE_KEYS = ("data", "layout", "width", "height", "least_width", "extras")


def write_report(data: ReportData, path: Path, feedback: Feedback) -> None:
    """Write the HTML report on a clustering, or on a search for the number of classes."""
    run = data.run
    if data.choice:  # its own section has the reason
        run = replace(run, notes=tuple(note for note in run.notes if note != data.choice.reason))
    run = replace(run, title=page_title(data))
    write_page(run, page_facts(data), _sections(data), path, feedback, findings(data), data.credit)


def write_page(
    run: RunRecord,
    facts: str,
    contents: Iterable[Section],
    path: Path,
    feedback: Feedback,
    opening: Sequence[Passage] = (),
    credit: str = "",
) -> None:
    """Write a page with the run's title, the user's `credit`, a line of facts, the `opening` and
    the run's warnings, the sections, and the run's record."""
    library = _plotly_js()
    import jinja2

    sections = []
    for section in contents:
        feedback.check()
        sections.append(section)
    sections.append(record_section(run))
    figures = {
        exhibit.name: {key: getattr(exhibit, key) for key in _FIGURE_KEYS}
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
        title=run.title,
        credit=credit,
        credits=run.credits,
        opening=[*opening, *cautions(run)],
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
        if data.holes:
            yield holes_section(data.holes, model)
        if data.geology:
            yield geology_section(data.geology, model)
        if "importance" in model.diagnostics:
            yield held_out_section(model)
            yield importance_section(model, terms)
        elif "validation" in model.diagnostics:
            yield accuracy_section(model)
    if model and labelled and len(labelled.classes):
        if "characters" in labelled.measures:
            yield characters_section(labelled.measures["characters"], model, terms)
        if model.on_lattice:
            yield planes_section(model, labelled, data.overview, terms)
        unit = length_unit(data.solid.mesh) if data.solid else ""
        yield class_tables(data.rows, model, labelled, unit, terms)
        yield Section("Technical detail", ())
        components = principal_components(labelled.transformed)
        yield separation_section(labelled, model, components, terms)
        if len(labelled.names) > 1:
            yield redundancy_section(labelled.names, components, terms)
        if "weight_history" in model.diagnostics:
            yield weights_section(model, data.rivals, terms)
        if model.on_lattice:
            yield lattice_section(model, terms)
    if data.choice:
        yield search_section(data.choice, bool(model and model.domains), data.candidates)


def _map_section(data: ReportData, model: Model) -> Section:
    passages, terms = [], data.run.terms
    if data.overview:
        passages.append(map_passage(data.overview, model, page_title(data), data.run))
    if data.solid:
        passages.append(solid_view(data.solid, model))
    if model.on_lattice:
        passages.append(colour_key(model, terms, linked=bool(data.overview)))
    passages.append(legend_passage(data.rows, model, terms, bool(data.overview)))
    if data.solid:
        return Section("The model", [*passages, depth_shares(data.solid, model)])
    return Section("The map" if data.overview else "The classes", passages)
