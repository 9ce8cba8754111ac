"""A GeoPackage of several layers, each with its default style inside the file."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from .staging import writing
from .vector import Features

# Adds features to a GeoPackage as a layer of that name: through pyogrio, or through QGIS.
LayerWriter = Callable[[Path, Features, str], None]

# The table in which QGIS and QField look for styles
_STYLES_TABLE = """
CREATE TABLE layer_styles (
    id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL,
    f_table_catalog TEXT(256) DEFAULT '', f_table_schema TEXT(256) DEFAULT '',
    f_table_name TEXT(256), f_geometry_column TEXT(256),
    styleName TEXT(30), styleQML TEXT, styleSLD TEXT, useAsDefault BOOLEAN,
    description TEXT, owner TEXT(30), ui TEXT(30),
    update_time DATETIME DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now'))
);
INSERT INTO gpkg_contents (table_name, data_type, identifier)
VALUES ('layer_styles', 'attributes', 'layer_styles');
"""
_ADD_STYLE = """
INSERT INTO layer_styles (f_table_name, f_geometry_column, styleName, styleQML, useAsDefault)
SELECT table_name, column_name, 'LithoCluster', ?, 1 FROM gpkg_geometry_columns WHERE table_name = ?
"""


class StyledLayer(NamedTuple):
    """A layer's name, its features, and its style as QML."""

    name: str
    features: Features
    style: bytes


def write_geopackage(path: Path, layers: Sequence[StyledLayer], write_layer: LayerWriter) -> None:
    """Write a new GeoPackage, whose layers open styled."""
    with writing(path):
        for layer in layers:
            write_layer(path, layer.features, layer.name)
        styles = [(layer.style.decode(), layer.name) for layer in layers]
        try:
            with closing(sqlite3.connect(path)) as database, database:
                database.executescript(_STYLES_TABLE)
                database.executemany(_ADD_STYLE, styles)
        except sqlite3.Error as error:
            raise OSError(str(error)) from error
