"""Copy or cluster points.gpkg, to a file or in memory. out.txt gets the seconds of that alone."""

import sys
import time
from pathlib import Path

from qgis.core import (
    QgsFeatureRequest,
    QgsFeatureSink,
    QgsProcessingContext,
    QgsProcessingUtils,
    QgsVectorLayer,
)

from ..scripts.headless import start_qgis


def copy(layer: QgsVectorLayer, output: str, context: QgsProcessingContext) -> None:
    layout = layer.fields(), layer.wkbType(), layer.crs()
    sink, _ = QgsProcessingUtils.createFeatureSink(output, context, *layout)
    for feature in layer.getFeatures():
        sink.addFeature(feature, QgsFeatureSink.Flag.FastInsert)


def main(verb: str, place: str) -> None:
    import processing

    layer, output = QgsVectorLayer("points.gpkg"), str(Path("out.gpkg").resolve())
    if place == "memory":
        layer, output = layer.materialize(QgsFeatureRequest()), "memory:"
    context, start = QgsProcessingContext(), time.perf_counter()
    if verb == "copy":
        copy(layer, output, context)
    else:
        parameters = {"INPUT": layer, "CLUSTERS": 6, "OUTPUT": output}
        _kept = processing.run("lithocluster:kmeanstable", parameters, context=context)
    Path("out.txt").write_text(f"{time.perf_counter() - start:.2f}\n")


if __name__ == "__main__":
    running = start_qgis()
    main(*sys.argv[1:])
