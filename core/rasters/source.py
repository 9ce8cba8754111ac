"""A job on a stack of rasters."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..features.recipe import Recipe, TransformSettings, read_recipe
from ..feedback import Feedback
from ..formats.driver import Driver, Layer
from ..formats.staging import deliver
from ..grid import crs_name
from ..methods.lvq import LVQ_OUTPUTS
from ..model.model import Model
from ..pipeline.blocks import Executor
from ..pipeline.dataset import Job, NameSettings, Origin
from ..pipeline.provenance import Provenance
from .alignment import AlignmentSettings, Region
from .bands import InputBand, measurements_among, open_bands
from .layer import OpenLayer
from .output import RasterResults
from .stack import RasterStack

if TYPE_CHECKING:
    from .dask_cluster import DaskCluster

# name: (label, help)
RASTER_OUTPUTS = {
    "output": ("Classes", "Band 1 is the class, or 0 for no data; band 2 is the opacity."),
    "silhouette": ("Silhouette", "How well each cell fits its class, from −1 to 1."),
    "distance": ("Distance", "How far each cell is from its prototype. High values fit no class."),
    "probabilities": ("Probabilities", "A Gaussian mixture's band per class. They sum to 1."),
    "entropy": ("Entropy", "A Gaussian mixture's doubt, from 0 (none) to 1 (any class)."),
    **LVQ_OUTPUTS,
    "rgb": (
        "RGB picture",
        "The map in true colour, for other software. Doubtful classes fade to white, "
        "as in the Solfatara paper.",
    ),
}


@dataclass(frozen=True)
class RasterJob(Job):
    """`scheduler` is the address of a Dask scheduler, or a client of one."""

    layers: Sequence[Layer]
    driver: Driver
    alignment: AlignmentSettings = field(default_factory=AlignmentSettings)
    region: Region = field(default_factory=Region)
    naming: NameSettings = field(default_factory=NameSettings)
    scheduler: Any = None

    @contextmanager
    def opened(self, other_inputs: Sequence[str] = ()) -> Iterator[RasterSurvey]:
        connection: AbstractContextManager[DaskCluster | None] = nullcontext()
        if self.scheduler:
            from .dask_cluster import connect  # asyncio is slow to import
            from .dask_worker import require_files

            require_files(self.layers, self.region)
            connection = connect(self.scheduler, self.feedback)
        with (
            self.driver.session(),
            open_bands(self.layers, self.naming.names, self.driver, self.feedback) as columns,
            connection as cluster,  # before the fit, so that a wrong address is found at once
        ):
            files = {file for column in columns for file in column.layer.files}
            files |= {str(self.region.reference.source)} if self.region.reference else set()
            rasters = list(self.outputs.values())
            with deliver(rasters, self.documents, [*files, *other_inputs]) as drafts:
                yield RasterSurvey(self, columns, files, drafts, cluster)
                self.feedback.check()

    def elsewhere(self, survey: RasterSurvey, source: RasterStack) -> Executor | None:
        if not survey.cluster:
            return None
        from .dask_worker import StackPlan

        plan = StackPlan.of(source, survey.given, self.region, self.driver)
        return partial(survey.cluster.classify, source, plan)


@dataclass(frozen=True)
class RasterSurvey:
    job: RasterJob
    columns: list[InputBand]
    files: set[str]
    drafts: Mapping[Path, Path]
    cluster: DaskCluster | None = None

    @property
    def given(self) -> dict[OpenLayer, Layer]:
        """Each layer as the user gave it."""
        opened = dict.fromkeys(column.layer for column in self.columns)
        return dict(zip(opened, self.job.layers, strict=True))

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def ambiguous(self) -> set[str]:
        return {column.name for column in self.columns if column.ambiguous}

    @property
    def paths(self) -> dict[str, Path]:
        """Where to write each raster, by its name."""
        return {name: self.drafts[path] for name, path in self.job.outputs.items()}

    def source(self, preparation: TransformSettings) -> tuple[RasterStack, Recipe]:
        """Choose the bands first, so that one that is left out has no say in the grid."""
        job = self.job
        recipe = read_recipe(preparation, self.names)
        wanted = recipe.unskipped(self.names)
        columns = [column for column in self.columns if column.name in wanted]
        columns = measurements_among(columns, recipe.marked("use", "angle"), job.feedback)
        recipe = recipe.among([column.name for column in columns])
        return self._stack(columns, recipe.periods, job.alignment, job.feedback), recipe

    def source_like(self, model: Model, layers: Sequence[int]) -> RasterStack:
        """Wherever nothing else is asked, the model's own alignment is used."""
        columns, asked = [self.columns[index] for index in layers], self.job.alignment
        stored = AlignmentSettings.within(model.reading)
        periods = {columns[row].name: period for row, period in model.transforms.periods.items()}
        alignment = replace(
            asked, smooth=asked.smooth or stored.smooth, partial=asked.partial or stored.partial
        )
        if stored.cell_size and not (asked.cell_size or self.job.region.reference):
            unit = self._stack(columns, periods, alignment, Feedback()).unit
            if unit == model.reading.get("unit"):
                alignment = replace(alignment, cell_size=stored.cell_size)
        for each in AlignmentSettings.declared():
            if getattr(alignment, each.name) != getattr(asked, each.name):
                self.job.feedback.note(
                    f"As when the model was fitted: {each.name} = {getattr(stored, each.name)}."
                )
        return self._stack(columns, periods, alignment, self.job.feedback)

    def origin(self, source: RasterStack) -> Origin:
        """Files go by name alone: a report is passed on, and folders can say more than is meant."""
        job, region = self.job, self.job.region
        parameters = asdict(job.alignment) | asdict(job.naming)
        if region.reference:
            parameters["reference"] = region.reference.name or region.reference.file_name
        if region.extent:
            parameters["extent"] = ", ".join(f"{side:.10g}" for side in region.extent)
        if region.polygons:
            parameters["mask"] = f"{len(region.polygons)} polygon(s)"
        if source.grid.crs:
            parameters["CRS"] = crs_name(source.grid.crs)
        given = self.given
        inputs = tuple((column.name, given[column.layer].file_name) for column in source.columns)
        reading = asdict(job.alignment) | {"unit": source.unit}
        # `apply` may ask for these where its model did not.
        options = {"smooth": job.alignment.smooth, "partial": job.alignment.partial}
        used = {column.layer for column in source.columns}
        files = {"input": [layer for opened, layer in given.items() if opened in used]}
        names = [column.name for column in self.columns if column.layer in used]
        made = Provenance(files, names, options, region.polygons, region.polygons_crs)
        return Origin(inputs, reading, parameters, made)

    def results(self, source: RasterStack, model: Model) -> RasterResults:
        return RasterResults(
            model,
            source.grid,
            self.paths,
            self.job.driver,
            self.job.keep,
            source.unit,
            self.job.feedback,
            self.job.threads,
        )

    def _stack(
        self,
        columns: Sequence[InputBand],
        periods: Mapping[str, float],
        alignment: AlignmentSettings,
        feedback: Feedback,
    ) -> RasterStack:
        return RasterStack(columns, periods, alignment, self.job.region, self.job.driver, feedback)
