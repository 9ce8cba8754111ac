"""A stack of rasters as a dataset."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import ModelError, SettingError
from ..features.labels import TrainingLabels
from ..features.recipe import Recipe, TransformSettings, read_recipe
from ..features.usable import unusable_layers
from ..feedback import SILENT, Feedback
from ..formats.driver import Driver, Layer
from ..formats.grids.labelled import matching_axes
from ..grid import crs_name
from ..model.measures import MARGIN, MEASURES
from ..model.model import Model
from ..pipeline.blocks import Executor
from ..pipeline.dataset import Dataset, NameSettings, OpenDataset
from ..pipeline.provenance import Provenance
from ..pipeline.run import Run
from ..wording import counted
from .alignment import AlignmentSettings, Region
from .bands import InputBand, band_faults, open_bands
from .border import blank_zero_borders
from .masks import MaskRasters, open_masks
from .outcrops import outcrops_from_shapes
from .output import RasterOutput
from .shapes import LabelledPoints, LabelledPolygons, Shapes
from .stack import RasterStack
from .training import labels_from_shapes

if TYPE_CHECKING:
    from .dask_cluster import DaskCluster

# name: (label, help)
RASTER_OUTPUTS = {
    "output": ("Classes", "Band 1 is the class, or 0 for no data; band 2 is the opacity."),
    **{name: (m.label, m.help) for name, m in MEASURES.items() if m is not MARGIN},
    "rgb": (
        "RGB picture",
        "The map in true colour, for other software. Doubtful classes fade to white, "
        "as in Bernardinetti and Bruno (2019).",
    ),
}


@dataclass(frozen=True)
class RasterDataset(Dataset):
    """Rasters of any cell size, extent or CRS, which are read on one grid.

    `scheduler` is the address of a Dask scheduler, or a client of one. `training` holds the
    labelled shapes for LVQ, and `outcrops` those for a method that takes them.
    """

    outputs = RASTER_OUTPUTS
    result_kind = "map"

    layers: Sequence[Layer]
    driver: Driver
    alignment: AlignmentSettings = field(default_factory=AlignmentSettings)
    region: Region = field(default_factory=Region)
    naming: NameSettings = field(default_factory=NameSettings)
    scheduler: Any = None
    training: LabelledPoints | LabelledPolygons | None = None
    outcrops: Sequence[Shapes] = ()
    training_name: str = ""
    class_field: str = ""

    @contextmanager
    def open(self, run: Run) -> Iterator[OpenRasters]:
        """Open the layers, reserve the outputs, and connect to any Dask scheduler."""
        connection: AbstractContextManager[DaskCluster | None] = nullcontext()
        if self.scheduler:
            from .dask_cluster import connect  # asyncio is slow to import
            from .dask_worker import require_files

            require_files(self.layers, self.region)
            connection = connect(self.scheduler, run.feedback)
        with (
            self.driver.session(),
            open_bands(self.layers, self.naming.names, self.driver, run.feedback) as bands,
            open_masks(self.region, self.driver, run.feedback) as masks,
            connection as cluster,  # before the fit, so that a wrong address is found at once
        ):
            files = {file for band in bands for file in band.layer.files}
            files.update(self.region.files, *(mask.files for mask in masks.values()))
            if self.region.reference:
                files.add(str(self.region.reference.source))
            yield OpenRasters(self, bands, masks, run.reserve_rasters(files), run, cluster)

    def training_labels(
        self, source: RasterStack, seed: int, feedback: Feedback
    ) -> TrainingLabels | None:
        """Return the cells under the training shapes, or None if there are no shapes."""
        if self.outcrops:
            return outcrops_from_shapes(self.outcrops, source, self.driver, seed, feedback)
        if self.training is None:
            return None
        return labels_from_shapes(self.training, source, self.driver, seed, feedback)

    def training_record(self) -> dict[str, str]:
        """Return the name of the training shapes' layer and its class field, where known."""
        named = {"training": self.training_name, "class_field": self.class_field}
        return {key: name for key, name in named.items() if name}


class OpenRasters(OpenDataset[RasterStack]):
    """The bands of a `RasterDataset`. `drafts` holds the path to write each output at, by name."""

    def __init__(
        self,
        dataset: RasterDataset,
        bands: list[InputBand],
        masks: MaskRasters,
        drafts: Mapping[str, Path],
        run: Run,
        cluster: DaskCluster | None,
    ) -> None:
        self.names = [band.name for band in bands]
        self.ambiguous = {band.name for band in bands if band.ambiguous}
        self.units = {band.name: band.unit for band in bands}
        self.drafts, self._masks = drafts, masks
        self._dataset, self._bands, self._run, self._cluster = dataset, bands, run, cluster
        self._zeros_kept = False
        # Each open layer, and the layer as the user gave it
        open_layers = dict.fromkeys(band.layer for band in bands)
        self._given = dict(zip(open_layers, dataset.layers, strict=True))

    def source(self, transforms: TransformSettings) -> tuple[RasterStack, Recipe]:
        """Return the stack of the bands to cluster, and the recipe of their transforms."""
        # The bands are chosen first, so that one that is left out has no say in the grid.
        feedback = self._run.feedback
        recipe = read_recipe(transforms, self.names, self.units)
        wanted = recipe.layers_to_use(self.names)
        bands = [band for band in self._bands if band.name in wanted]
        forced = recipe.layers_with("use", "angle")
        faults = band_faults(bands, forced, feedback)
        recipe = recipe.without(unusable_layers(self.names, faults, forced, feedback))
        bands = [band for band in bands if band.name not in recipe.left_out]
        self._zeros_kept = recipe.layers_with("none") >= {band.name for band in bands}
        if not self._zeros_kept:
            blank_zero_borders(bands, feedback)
        return self._stack(bands, recipe.periods, self._dataset.alignment, feedback), recipe

    def origins(self) -> Sequence[object]:
        """Return the source and number of each band, as its name can depend on the others."""
        return [(str(self._given[band.layer].source), band.number) for band in self._bands]

    def stack_of(self, names: Collection[str]) -> RasterStack:
        """Return the stack of the bands with these names, whatever they hold."""
        bands = [band for band in self._bands if band.name in names]
        return self._stack(bands, {}, self._dataset.alignment, self._run.feedback)

    def source_like(self, model: Model, layers: Sequence[int]) -> RasterStack:
        """Return the stack of the bands at the indices `layers`, aligned as for the model's fit."""
        # Wherever nothing else is asked, the model's own alignment is used.
        bands, asked = [self._bands[index] for index in layers], self._dataset.alignment
        try:
            stored = AlignmentSettings.from_mapping(model.reading)
        except SettingError as error:
            raise ModelError(f"The model is damaged. {error}") from error
        # A model that does not say was fitted with any border as data.
        self._zeros_kept = bool(model.reading.get("keep_zeros", True))
        if not self._zeros_kept:
            blank_zero_borders(bands, self._run.feedback)
        periods = {bands[row].name: period for row, period in model.transforms.periods.items()}
        alignment = replace(
            asked, smooth=asked.smooth or stored.smooth, partial=asked.partial or stored.partial
        )
        if stored.cell_size and not (asked.cell_size or self._dataset.region.grid_layer):
            unit = self._stack(bands, periods, alignment, SILENT).unit
            if unit == model.reading.get("unit"):
                alignment = replace(alignment, cell_size=stored.cell_size)
        for name, value in asdict(alignment).items():
            if value != getattr(asked, name):
                self._run.feedback.note(f"As when the model was fitted: {name} = {value}.")
        return self._stack(bands, periods, alignment, self._run.feedback)

    def provenance(self, source: RasterStack) -> Provenance:
        """Return the record of the files and settings that the stack was read with."""
        # Files go by name alone: a report is passed on, and folders can say more than is meant.
        dataset, region = self._dataset, self._dataset.region
        parameters = asdict(dataset.alignment) | asdict(dataset.naming)
        if region.reference:
            parameters["reference"] = region.reference.name or region.reference.file_name
        if region.extent:
            parameters["extent"] = ", ".join(f"{side:.10g}" for side in region.extent)
        if region.polygons:
            parameters["mask"] = counted(len(region.polygons), "polygon")
        if region.exclude:
            parameters["exclude"] = counted(len(region.exclude), "polygon")
        masks = {name: [region.rasters[name]] for name in self._masks}
        parameters |= {name: layer.name or layer.file_name for name, (layer,) in masks.items()}
        if source.grid.crs:
            parameters["CRS"] = crs_name(source.grid.crs)
        used = {band.layer for band in source.bands}
        return Provenance(
            files={"input": [given for layer, given in self._given.items() if layer in used]}
            | masks,
            names=[band.name for band in self._bands if band.layer in used],
            # `apply` may ask for these where its model did not.
            options={"smooth": dataset.alignment.smooth, "partial": dataset.alignment.partial},
            mask=region.polygons,
            mask_crs=region.polygons_crs,
            exclude=region.exclude,
            exclude_crs=region.exclude_crs,
            reading=asdict(dataset.alignment)
            | {"unit": source.unit, "keep_zeros": self._zeros_kept},
            file_names=[(band.name, self._given[band.layer].file_name) for band in source.bands],
            parameters=parameters,
        )

    def writer(self, source: RasterStack, model: Model) -> RasterOutput:
        """Return the writer of the run's rasters."""
        driver = self._dataset.driver
        writer = RasterOutput(model, source.grid, source.unit, self.drafts, driver, self._run)
        writer.axes = matching_axes(source.grid, self._dataset.layers)
        return writer

    def executor(self, source: RasterStack) -> Executor | None:
        """Return the Dask executor, or None to use threads."""
        if not self._cluster:
            return None
        from .dask_worker import StackPlan

        plan = StackPlan.from_stack(source, self._given, self._dataset.region, self._dataset.driver)
        return partial(self._cluster.classify, source, plan)

    def _stack(
        self,
        bands: Sequence[InputBand],
        periods: Mapping[str, float],
        alignment: AlignmentSettings,
        feedback: Feedback,
    ) -> RasterStack:
        dataset = self._dataset
        return RasterStack(
            bands, periods, alignment, dataset.region, dataset.driver, feedback, self._masks
        )
