import json

import numpy as np
import pytest
from qgis.core import (
    QgsDateTimeRange,
    QgsFeature,
    QgsGeometry,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QDateTime, QSize, Qt

from lithocluster.core.model.classes import class_colours
from lithocluster.tests.support.waveforms import save, sound, trace

STAR, BLANK = "#111111", "#ffffff"
TEIDE, ETNA = ("#" + bytes(map(int, each)).hex() for each in class_colours(2))


@pytest.fixture
def given(site):
    return {"FOLDER": str(site / "new"), "MODEL": str(site / "model.json")}


@pytest.fixture
def stations(qgis):
    """At 15° E on the equator, and 1° east of it, in Web Mercator."""
    layer = QgsVectorLayer("Point?crs=EPSG:3857&field=Station:string", "stations", "memory")
    for name, east in (("ONE", 15), ("TWO", 16)):
        feature = QgsFeature(layer.fields())
        feature.setAttributes([name])
        feature.setGeometry(QgsGeometry.fromWkt(f"POINT({np.radians(east) * 6378137} 0)"))
        layer.dataProvider().addFeature(feature)
    return layer


def colours_at(layer, minute):
    """At each station, for ten seconds from that minute."""
    start = QDateTime.fromString(f"2024-03-01T00:{minute:02}:05Z", Qt.DateFormat.ISODate)
    settings = QgsMapSettings()
    settings.setLayers([layer])
    settings.setDestinationCrs(layer.crs())
    settings.setOutputSize(QSize(200, 100))
    settings.setExtent(QgsRectangle(14.5, -0.5, 16.5, 0.5))
    settings.setIsTemporal(True)
    settings.setTemporalRange(QgsDateTimeRange(start, start.addSecs(10)))
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    return [job.renderedImage().pixelColor(x, 50).name() for x in (50, 150)]


def plays(layer):
    frames = [colours_at(layer, minute) for minute in (2, 8, 30)]
    return frames == [[ETNA, TEIDE], [STAR, TEIDE], [BLANK, BLANK]]


def test_training_from_a_layer_of_labels(processing, site, tmp_path):
    (tmp_path / "labels.csv").write_text("station,class\nONE,a\nTWO,b\n")
    files = [str(each) for each in (site / "volcanoes").rglob("*.mseed")]
    given = {"FILES": files, "LABELS": str(tmp_path / "labels.csv"), "FOLDS": 2, "EPOCHS": 60}
    outputs = {"MODEL": "TEMPORARY_OUTPUT", "REPORT": "TEMPORARY_OUTPUT"}
    trained = processing.run("lithocluster:trainnoise", given | outputs)
    assert trained["ACCURACY"] > 0.95 and trained["REPORT"].endswith(".html")
    given = {"FOLDER": str(site / "new"), "MODEL": trained["MODEL"], "OUTPUT": "TEMPORARY_OUTPUT"}
    table = processing.run("lithocluster:classifynoise", given)["OUTPUT"]
    assert not table.isSpatial() and table.featureCount() == 100
    assert table.uniqueValues(table.fields().indexOf("class")) == {"a", "b"}


@pytest.mark.parametrize("name", ["", "noise.gpkg", "noise.geojson"])
def test_the_points_follow_the_temporal_controller(
    processing, project, given, stations, tmp_path, name
):
    given |= {"STATIONS": stations, "OUTPUT": str(tmp_path / name) if name else "TEMPORARY_OUTPUT"}
    processing.runAndLoadResults("lithocluster:classifynoise", given)
    (layer,) = project.mapLayers().values()
    assert plays(layer)
    if name:
        project.write(str(tmp_path / "saved.qgs"))
        project.read(str(tmp_path / "saved.qgs"))
        assert plays(*project.mapLayers().values())
        # The constructor resets the time settings. The desktop loads the style after it.
        reopened = QgsVectorLayer(str(tmp_path / name))
        reopened.loadDefaultStyle()
        assert plays(reopened)


def test_sac_headers_place_a_station(processing, given, tmp_path):
    save(tmp_path / "a", trace(sound("Etna", 50), sac={"stlo": 15, "stla": 37.75}), kind="SAC")
    given |= {"FOLDER": str(tmp_path), "OUTPUT": "TEMPORARY_OUTPUT"}
    layer = processing.run("lithocluster:classifynoise", given)["OUTPUT"]
    assert [each.geometry().asWkt() for each in layer.getFeatures()] == ["Point (15 37.75)"] * 2


@pytest.mark.parametrize(
    ("name", "more", "words"),
    [("a.shp", {}, "times of day"), ("a.gpkg", {"FOLDER": None}, "Choose a folder")],
)
def test_mistakes_are_explained(processing, given, tmp_path, name, more, words):
    given |= {"OUTPUT": str(tmp_path / name)} | more
    with pytest.raises(QgsProcessingException, match=words):
        processing.run("lithocluster:classifynoise", given)


def test_a_layers_times_keep_their_offset(processing, site, tmp_path):
    rows = [("ONE", "2024-03-01T02:10:02+02:00"), ("TWO", "2024-03-01T00:10:02Z")]
    features = [
        {"type": "Feature", "properties": {"station": code, "class": code, "end": end}}
        for code, end in rows
    ]
    path = tmp_path / "labels.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    given = {"FOLDER": str(site / "volcanoes"), "LABELS": str(path), "FOLDS": 2, "EPOCHS": 1}
    feedback = QgsProcessingFeedback()
    given |= {"MODEL": "TEMPORARY_OUTPUT"}
    processing.run("lithocluster:trainnoise", given, feedback=feedback)
    assert "ONE 30 and TWO 30" in feedback.textLog()


def test_the_tools_chain_in_the_modeller(processing, site):
    model, source = QgsProcessingModelAlgorithm(), QgsProcessingModelChildParameterSource
    steps = {
        "trainnoise": {"FOLDER": str(site / "volcanoes"), "FOLDS": 2, "EPOCHS": 1},
        "classifynoise": {"FOLDER": str(site / "new")},
    }
    for name, values in steps.items():
        child = QgsProcessingModelChildAlgorithm(f"lithocluster:{name}")
        child.setChildId(name)
        for key, value in values.items():
            child.addParameterSources(key, [source.fromStaticValue(value)])
        if name == "classifynoise":
            child.addParameterSources("MODEL", [source.fromChildOutput("trainnoise", "MODEL")])
            output = QgsProcessingModelOutput("windows")
            output.setChildId(name)
            output.setChildOutputName("OUTPUT")
            child.setModelOutputs({"windows": output})
        model.addChildAlgorithm(child)
    model.updateDestinationParameters()
    (name,) = (each.name() for each in model.destinationParameterDefinitions())
    assert processing.run(model, {name: "TEMPORARY_OUTPUT"})[name].featureCount() == 100


@pytest.mark.parametrize("percent", [10, 85])
def test_a_cancelled_run_leaves_nothing(processing, given, tmp_path, percent):
    feedback = QgsProcessingFeedback()
    feedback.progressChanged.connect(lambda done: done > percent and feedback.cancel())
    given |= {"OUTPUT": str(tmp_path / "a.gpkg"), "REPORT": str(tmp_path / "a.html")}
    with pytest.raises(QgsProcessingException):
        processing.run("lithocluster:classifynoise", given, feedback=feedback)
    assert not list(tmp_path.iterdir())
