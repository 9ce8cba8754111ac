"""A map's units, contacts and targets in one styled file: a GeoPackage, or a KMZ."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import Any, cast
from xml.etree.ElementTree import Element  # nosec B405 # writing

import numpy as np

from ..arrays import Floats
from ..errors import InputError, ModelError
from ..formats import kmz
from ..formats.driver import Driver, DriverError, Layer
from ..formats.geopackage import LayerWriter, StyledLayer, write_geopackage
from ..formats.output_checks import FileFormat, require_ending
from ..formats.tracer import Tracer
from ..formats.vector import Features, reserve_vector
from ..grid import GEOGRAPHIC
from ..model.classes import MapClass, hex_colour, unit_numbers
from ..names import one_line
from ..pipeline.run import Outputs, Run
from ..settings import Settings, setting
from ..style.vector_qml import (
    ANOMALY_COLOUR,
    CONTACT_COLOUR,
    anomalies_qml,
    contacts_qml,
    units_qml,
)
from .anomalies import AnomalySearch
from .shapes import anomaly_shapes, trace_units
from .stored import StoredResult
from .tracing import inner_point, line_points, polygon_rings

TITLE = "Export for QField or Google Earth"
OUTPUT_HELP = "A GeoPackage (.gpkg) for QField or QGIS, or a KMZ (.kmz) for Google Earth."
_FORMATS = FileFormat("a GeoPackage or a KMZ", (".gpkg", ".kmz"))
# A KMZ labels only its largest polygons, as a viewer draws every label at every scale.
_MOST_LABELS = 200


@dataclass(frozen=True, kw_only=True)
class ExportSettings(Settings):
    """What an export holds, and how it looks."""

    max_targets: int = setting(
        25,
        "Number of targets",
        "The places that fit no class, as Rank anomalies finds them by default. 0 gives none.",
        low=0,
        high=100_000,
        advanced=False,
    )
    opacity: int = setting(
        70,
        "Opacity of the units (%)",
        "Below 100, imagery shows through them.",
        low=1,
        high=100,
        advanced=False,
    )


@dataclass(frozen=True)
class MapLayers:
    """A map's polygons, contacts and any targets, with its units by number."""

    units: Features
    contacts: Features
    legend: dict[int, MapClass]
    targets: Features | None = None

    def styled(self, opacity: float = 1) -> list[StyledLayer]:
        """Return the layers of a GeoPackage."""
        layers = [
            StyledLayer("units", self.units, units_qml(self.legend, opacity)),
            StyledLayer("contacts", self.contacts, contacts_qml()),
        ]
        if self.targets:
            layers.append(StyledLayer("targets", self.targets, anomalies_qml(lettered=True)))
        return layers


def trace_result(
    stored: StoredResult, min_area: float | None, driver: Driver, tracer: Tracer, run: Run
) -> MapLayers:
    """Return a map's smooth units and contacts, with the user's names, colours and notes."""
    stored.require("map", "3D model")  # which tracing refuses, with advice
    edits = {n: (item.character, item.colour) for n, item in enumerate(stored.classes, 1)}
    classes = Layer(str(stored.path), edits=edits)
    traced = trace_units(classes, None, min_area, True, driver, tracer, run)
    legend = {n: replace(unit, note=_notes(stored, n)) for n, unit in traced.legend.items()}
    columns = {name: c for name, c in traced.units.columns.items() if name != "silhouette"}
    columns["note"] = (str, [legend[number].note for number in traced.units.values("class")])
    contacts = cast(Features, traced.contacts)  # they were asked for
    return MapLayers(replace(traced.units, columns=columns), contacts, legend)


def _notes(stored: StoredResult, number: int) -> str:
    """Return the notes of a class, and of those that the user joined to it by their name."""
    units = zip(stored.classes, unit_numbers(stored.classes), strict=True)
    members = [member for member, unit in units if unit == number]
    return " ".join(dict.fromkeys(member.note for member in members if member.note))


def export_map(
    stored: StoredResult,
    path: Path,
    min_area: float | None,
    settings: ExportSettings,
    driver: Driver,
    tracer: Tracer,
    write_layer: LayerWriter,
    run: Run,
) -> MapLayers:
    """Write a map to a GeoPackage or a KMZ, by the path's ending. `min_area` is in km²."""
    require_ending(path, _FORMATS)
    as_kmz = path.suffix.lower() == ".kmz"
    draft = run.staging.reserve(path) if as_kmz else reserve_vector(path, run.staging)
    files = (layer.source for role in stored.provenance.files.values() for layer in role)
    run.protect(file for file in files if isinstance(file, str) and file)
    layers = trace_result(stored, min_area, driver, tracer, run.stage(0, 0.5))
    if as_kmz and not layers.units.crs:
        raise InputError(
            f'"{stored.path.name}" has no CRS, so it has no place in a KMZ. Give its layers a CRS '
            "and make it again, or export a GeoPackage."
        )
    if settings.max_targets:
        search = AnomalySearch(max_count=settings.max_targets)
        stage = run.stage(0.5, 0.85)
        stage.outputs = Outputs()  # or opening the layers would take the file for a raster
        try:
            targets = anomaly_shapes(stored, search, driver, tracer, stage)
            layers = replace(layers, targets=_in_units(targets, stored))
        except (InputError, ModelError) as error:
            run.feedback.warn(f"The export has no targets. {error}")
    run.feedback.advance(0.85)
    if as_kmz:
        with driver.session():
            _as_kml(layers, path.stem, settings.opacity / 100, driver).write(draft)
    else:
        write_geopackage(draft, layers.styled(settings.opacity / 100), write_layer)
    run.feedback.advance(1)
    return layers


def _in_units(targets: Features, stored: StoredResult) -> Features:
    """Give each target the number that its class has in the layer of units."""
    units = unit_numbers(stored.classes)
    hosts = [units[number - 1] for number in targets.values("class")]
    return replace(targets, columns={**targets.columns, "class": (int, hosts)})


def _as_kml(layers: MapLayers, name: str, opacity: float, driver: Driver) -> kmz.Kml:
    legend = "".join(
        f'<tr><td bgcolor="{hex_colour(unit.colour)}" width="24"></td>'
        f"<td>{number} · {escape(unit.character)}</td></tr>"
        for number, unit in layers.legend.items()
    )
    document = kmz.Kml(one_line(name), f"<table>{legend}</table>")
    for number, unit in layers.legend.items():
        document.add_style(f"unit{number}", hex_colour(unit.colour), fill=opacity)
    document.add_style("contact", CONTACT_COLOUR, line=1)
    document.add_style("target", ANOMALY_COLOUR, line=3, pin=True)
    globe = _Globe(layers.units.crs, driver)
    document.add_folder("Units", _unit_marks(layers.units, globe))
    document.add_folder("Contacts", _contact_marks(layers.contacts, globe))
    document.add_folder("Labels", _label_marks(layers.units, globe))
    if layers.targets:
        document.add_folder("Targets", _target_marks(layers.targets, globe))
    return document


@dataclass(frozen=True)
class _Globe:
    """Turns shapes in a CRS into KML's."""

    crs: str
    driver: Driver

    def degrees(self, lines: list[Floats]) -> list[Floats]:
        """Convert lists of (n, 2) points, all in one call."""
        if not lines:
            return []
        refusal = "The map's CRS gives it no longitude and latitude. Export a GeoPackage instead."
        try:
            points = self.driver.transform(np.vstack(lines).T, self.crs, GEOGRAPHIC).T
        except DriverError as error:
            raise InputError(refusal) from error
        if not np.isfinite(points).all() or np.abs(points[:, 1]).max() > 90.000001:
            raise InputError(refusal)
        return np.split(points, np.cumsum([len(line) for line in lines])[:-1])

    def polygons(self, features: Features) -> list[list[Element]]:
        """Return the parts of each feature."""
        shapes = list(map(polygon_rings, features.geometries))
        rings = iter(self.degrees([ring for parts in shapes for part in parts for ring in part]))
        return [[kmz.polygon([next(rings) for _ in part]) for part in parts] for parts in shapes]


def _rows(features: Features) -> list[dict[str, Any]]:
    names = list(features.columns)
    return [
        dict(zip(names, row, strict=True)) for row in zip(*map(features.values, names), strict=True)
    ]


def _unit_marks(units: Features, globe: _Globe) -> Iterator[Element]:
    for row, parts in zip(_rows(units), globe.polygons(units), strict=True):
        del row["label"], row["colour"], row["opacity"]  # they are for QGIS's style
        row["purity"] = round(row["purity"], 1)
        yield kmz.placemark(row["name"], f"unit{row['class']}", row, parts)


def _label_marks(units: Features, globe: _Globe) -> Iterator[Element]:
    """A viewer labels only points."""
    rows, largest = _rows(units), np.argsort(units.values("area_km2"))[::-1][:_MOST_LABELS]
    places = globe.degrees([inner_point(units.geometries[index])[None] for index in largest])
    for index, place in zip(largest, places, strict=True):
        number, fields = rows[index]["class"], {"unit": rows[index]["name"]}
        yield kmz.placemark(rows[index]["label"], f"unit{number}", fields, [kmz.point(place)])


def _contact_marks(contacts: Features, globe: _Globe) -> Iterator[Element]:
    lines = globe.degrees(list(map(line_points, contacts.geometries)))
    for row, line in zip(_rows(contacts), lines, strict=True):
        name = f"{row['class_a']} / {row['class_b']}"
        yield kmz.placemark(name, "contact", row, [kmz.line(line)])


def _target_marks(targets: Features, globe: _Globe) -> Iterator[Element]:
    rows = _rows(targets)
    peaks = globe.degrees([np.array([[row["peak_east"], row["peak_north"]]]) for row in rows])
    for row, peak, parts in zip(rows, peaks, globe.polygons(targets), strict=True):
        yield kmz.placemark(f"Target {row['rank']}", "target", row, [kmz.point(peak), *parts])
