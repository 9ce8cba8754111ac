"""Labelled tables, their saved models, and results that are read again."""

import csv
from pathlib import Path

import numpy as np
import pytest
from qgis.core import (
    QgsFeature,
    QgsGeometry,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsVectorLayer,
)

import lithocluster
from lithocluster.core.tables.default_fields import measured_fields
from lithocluster.core.tables.records import read_records

UNITS = ["=1+1", "-ve anomaly", "-1"]


class Notes(QgsProcessingFeedback):
    def __init__(self):
        super().__init__()
        self.lines = []

    def pushInfo(self, text):
        self.lines.append(text)


@pytest.fixture
def assays(project):
    fields = "field=unit:string&field=Zr:string&field=Nb:double"
    layer = QgsVectorLayer(f"Point?crs=EPSG:32633&{fields}", "assays", "memory")
    noise = np.random.default_rng(0).normal(0, 2, (60, 2)).tolist()
    for n, (zr, nb) in enumerate(noise):
        feature = QgsFeature(layer.fields())
        zr = f"{20 + 100 * (n % 3) + zr:.1f}" if n else "<40"
        feature.setAttributes([UNITS[n % 3], zr, 50 + 30 * (n % 3 == 1) + nb])
        feature.setGeometry(QgsGeometry.fromWkt(f"POINT({n} 0)"))
        layer.dataProvider().addFeature(feature)
    return project.addMapLayer(layer)


def teach(processing, assays, feedback=None, **more):
    given = {"INPUT": assays, "CLASS_FIELD": "unit", "OUTPUT": "memory:", **more}
    return processing.run("lithocluster:lvqtable", given, feedback=feedback)


def test_a_csv_holds_no_formula_and_its_style_knows_every_class(processing, assays, tmp_path):
    assays.dataProvider().renameAttributes({2: "=Nb"})
    assays.updateFields()
    path = teach(processing, assays, OUTPUT=str(tmp_path / "out.csv"))["OUTPUT"]
    with Path(path).open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert "'=Nb" in rows[0]
    marked = ["'=1+1", "'-ve anomaly", "-1"]
    assert [row["unit"] for row in rows] == [row["class"] for row in rows] == marked * 20
    layer = QgsVectorLayer(path)
    assert {each.value() for each in layer.renderer().categories()[:-1]} == set(marked)


def test_the_log_counts_limits_once(processing, assays):
    teach(processing, assays, notes := Notes())
    assert sum("detection limit" in line for line in notes.lines) == 1


def test_a_saved_lvq_model_classifies_a_selection(processing, assays, tmp_path):
    model = teach(processing, assays, MODEL=str(tmp_path / "model.json"))["MODEL"]
    assays.selectByExpression("x(@geometry) >= 54")
    given = {"INPUT": QgsProcessingFeatureSourceDefinition(assays.id(), True), "MODEL": model}
    layer = processing.run("lithocluster:applytable", given | {"OUTPUT": "memory:"})["OUTPUT"]
    found = sorted((f.geometry().asPoint().x(), f["class"]) for f in layer.getFeatures())
    assert [name for _, name in found] == UNITS * 2


@pytest.mark.parametrize(
    ("verb", "options"), [("gmmtable", {"clusters": 2}), ("lvqtable", {"class_field": "unit"})]
)
def test_earlier_results_are_not_taken_for_measurements(verb, options, tmp_path, log):
    zr, nb = np.random.default_rng(0).normal(50, 1, (2, 40)) + np.arange(40) % 2 * 3
    table = {"Zr": zr, "Nb": nb, "unit": ["a", "b"] * 20}
    getattr(lithocluster, verb)(table, output=tmp_path / "out.csv", **options)
    again = read_records(tmp_path / "out.csv", log.feedback)
    assert measured_fields(again)[0] == ["Zr", "Nb"]


def test_a_second_column_of_phosphorus_is_a_measurement(log):
    table = read_records({"p": [1, 2], "p_1": [3, 4]}, log.feedback)
    assert measured_fields(table)[0] == ["p", "p_1"]


def test_the_log_counts_rows_with_gaps_and_rows_with_nothing(processing, assays):
    ids = sorted(assays.allFeatureIds())
    assays.dataProvider().changeAttributeValues({ids[1]: {1: None}, ids[2]: {1: None, 2: None}})
    teach(processing, assays, notes := Notes())
    assert "Rows with gaps, classified from the values that they have: 1." in notes.lines
    assert "Rows left unclassified, with no value: 1." in notes.lines
