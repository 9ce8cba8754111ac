import numpy as np
import pytest
from qgis.core import (
    QgsDateTimeRange,
    QgsFeature,
    QgsGeometry,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsProcessingException,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QDateTime, QSize, Qt

from lithocluster.core.style.colours import class_colours
from lithocluster.tests.test_noise import site, sound  # noqa: F401
from lithocluster.tests.test_waveforms import save, trace

STAR, BLANK = "#111111", "#ffffff"
TEIDE, ETNA = ("#" + bytes(map(int, each)).hex() for each in class_colours(2))


@pytest.fixture
def given(site):  # noqa: F811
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


def test_training_from_a_layer_of_labels(processing, site, tmp_path):  # noqa: F811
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
