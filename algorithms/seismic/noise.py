"""Learning what a volcano's background noise sounds like, and classifying new records."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputNumber,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterMultipleLayers,
)

from ...core.errors import InputError, OutputError
from ...core.pipeline.run import Outputs
from ...core.seismic.noise.result import NoiseResult
from ...core.seismic.noise.run import (
    CLASSIFY_TITLE,
    HELP,
    TRAIN_TITLE,
    RecordFiles,
    classify_noise,
    train_noise,
)
from ...core.seismic.noise.settings import DrawSettings, FingerprintSettings, RecordSettings
from .. import packages
from ..layer_tool import LayerTool
from ..mapping.vector_styles import show_vector
from ..samples.features import Features
from ..sinks import Sink
from ..tool import JSON, Parameters, core_feedback, plain_errors, report_result
from .noise_layers import station_records, table_records, write_windows
from .noise_style import style_windows

_ANY = Qgis.ProcessingSourceType.Vector
_FOLDER = Qgis.ProcessingFileParameterBehavior.Folder


class NoiseTool(LayerTool):
    """`table` names the one input that is a layer."""

    section = "Seismic"
    table: str

    def tags(self) -> list[str]:
        return ["volcano", "seismic", "waveform", "miniseed", "sac", "tremor", "neural network"]

    def add_records(self) -> None:
        folder = QgsProcessingParameterFile("FOLDER", "Folder of records", _FOLDER, optional=True)
        self.add(folder, HELP["records"])
        files = QgsProcessingParameterMultipleLayers(
            "FILES", "Or single files", Qgis.ProcessingSourceType.File, optional=True
        )
        self.add(files, "Records to read as well as, or instead of, the folder.")

    def add_table(self, label: str, help: str) -> None:
        source = QgsProcessingParameterFeatureSource(self.table, label, [_ANY], optional=True)
        self.add(source, help)

    def copy_inputs(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        given = parameters.get(self.table)
        self._table = Features(self, self.table, parameters, context) if _is_set(given) else None

    def job(
        self, parameters: Parameters, context: QgsProcessingContext, *extras: str
    ) -> RecordFiles:
        report = self.active.outputs.report
        packages.require(report=bool(report), extras=("obspy", *extras))
        self.raise_refusal()
        folder = self.parameterAsFile(parameters, "FOLDER", context)
        names = [folder, *self.parameterAsFileList(parameters, "FILES", context)]
        if not any(names):
            raise InputError("Choose a folder of records, or single files.")
        return RecordFiles(
            paths=[Path(name) for name in names if name],
            reading=self.settings(RecordSettings, parameters, context),
        )


class TrainNoise(NoiseTool):
    tool_id = "trainnoise"
    title = TRAIN_TITLE
    table = "LABELS"
    about = (
        "Learns what the background noise of each volcano, or each station, sounds like.",
        "Choose a folder that has a subfolder of miniSEED or SAC files for each class. Or take "
        "each station as a class, or give a table of labels.",
        "The report tells how often the network is right on windows that it did not learn from. "
        f'Save the model for "{CLASSIFY_TITLE}".',
    )

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_records()
        self.add_settings(DrawSettings)
        self.add_table("Table of labels", HELP["labels"])
        events = QgsProcessingParameterFile(
            "EVENTS", "Folder of transient events", _FOLDER, optional=True
        )
        self.add(events, HELP["events"])
        self.add_settings(FingerprintSettings)
        self.add_settings(RecordSettings)
        self.add(QgsProcessingParameterFileDestination("MODEL", "Model", JSON), HELP["model"])
        self.add_report(by_default=True)
        self.addOutput(QgsProcessingOutputNumber("ACCURACY", "Share of held-out windows right"))

    def processAlgorithm(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Parameters:
        log = core_feedback(feedback)
        report = self.output_file("REPORT", parameters, context)
        path = self.parameterAsFileOutput(parameters, "MODEL", context)
        with plain_errors(), self.running(Outputs(model=Path(path), report=report), log) as run:
            settings = self.settings(FingerprintSettings, parameters, context)
            job = self.job(parameters, context, *["torch"] * (settings.network == "cnn"))
            events = self.parameterAsFile(parameters, "EVENTS", context)
            model = train_noise(
                job,
                settings,
                self.settings(DrawSettings, parameters, context),
                run,
                table_records(self._table, log.stage(0, 0)) if self._table else None,
                [Path(events)] if events else [],
            )
        results = {"MODEL": path, "ACCURACY": model.validation.accuracy.value}
        return results | report_result(report)


class ClassifyNoise(NoiseTool):
    tool_id = "classifynoise"
    title = CLASSIFY_TITLE
    table = "STATIONS"
    about = (
        "Tells what each 24 s of a record sounds like, and when it is unlike anything known.",
        "Novelty over 1 marks a window that fits none of the model's classes. The report's "
        "timeline shows when a station stops sounding like itself.",
        "With the stations' coordinates, the windows are points. Play them with View > Panels > "
        "Temporal Controller.",
    )

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_records()
        self.add_model_input(f'A model saved by "{TRAIN_TITLE}".')
        self.add_table("Stations", f'Points with a field "station", or a table. {HELP["stations"]}')
        self.add_settings(RecordSettings)
        self.add(QgsProcessingParameterFeatureSink("OUTPUT", "Noise windows", _ANY), HELP["output"])
        self.add_report(by_default=True)
        self.addOutput(QgsProcessingOutputNumber("WINDOWS", "Number of windows"))
        self.addOutput(QgsProcessingOutputNumber("NOVEL", "Number of novel windows"))

    def processAlgorithm(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Parameters:
        log = core_feedback(feedback)
        report = self.output_file("REPORT", parameters, context)
        with plain_errors(), self.running(Outputs(report=report), log.stage(0, 0.8)) as run:
            job = self.job(parameters, context)
            sink = Sink(self, "OUTPUT", parameters, context)
            if sink.driver == "ESRI Shapefile":
                raise OutputError("A shapefile cannot hold times of day. End the name in .gpkg.")
            stations = (
                station_records(self._table, context, log.stage(0, 0)) if self._table else None
            )
            model = Path(self.parameterAsFile(parameters, "MODEL", context))
            written: list[str] = []
            if sink.path:
                run.staging.claim(sink.path)

            def write(result: NoiseResult) -> None:
                if sink.path:
                    run.staging.discard(sink.path)  # the sink claims it again, with its companions
                written.append(write_windows(result, sink, log.stage(0.8, 1)))

            result = classify_noise(
                job,
                model,
                run,
                stations,
                write,
            )
        (source,) = written
        feedback.setProgress(100)
        if result.places:
            show_vector(source, partial(style_windows, result.names), context, feedback)
        counts = {"WINDOWS": result.windows, "NOVEL": result.novel}
        return {"OUTPUT": source} | counts | report_result(report)


def _is_set(value: Any) -> bool:
    """A layer with no features is false, and is still an answer."""
    return bool(value) or hasattr(value, "fields")
