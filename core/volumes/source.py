"""3D grids as a dataset."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from ..arrays import Floats, Mask
from ..errors import InputError
from ..features.labels import TrainingLabels
from ..features.recipe import Instruction, Recipe, TransformSettings, read_recipe
from ..features.usable import holds_codes, lack_of_variation, unusable_layers
from ..feedback import Feedback
from ..formats.driver import Driver, Layer
from ..formats.measurements import CODES
from ..formats.output_checks import CSV, VTK, require_ending
from ..formats.voxels import geoh5
from ..formats.voxels.base import VoxelSettings
from ..grid import crs_name
from ..lengths import length_unit_name
from ..mesh import Mesh
from ..model.model import Model
from ..octree import Octree
from ..pipeline.blocks import Executor
from ..pipeline.dataset import Dataset, NameSettings, OpenDataset
from ..pipeline.provenance import Provenance
from ..pipeline.run import Run
from ..wording import quoted
from .ground import dem_heights
from .holes import LoggedPoints, outcrops_in_volume
from .octree_cells import OctreeCells, blank_like_mesh
from .opening import (
    Property,
    VolumeFiles,
    finest_property,
    read_properties,
    regrid,
    same_cells,
    ubc_meshes,
)
from .output import VolumeOutput, class_files, native_format
from .selection import (
    Bounds,
    SelectionSettings,
    blank_air,
    blank_octree_padding,
    blank_padding,
    find_ground,
    outside_extent,
    unresolved_cells,
)
from .volume import Volume

# name: (label, help)
VOLUME_INPUTS = {
    "input": (
        "Model files",
        "UBC-GIF models, geoh5, XYZ or CSV block models, NetCDF, GOCAD voxets, ModEM models, or "
        "raster slices. Every property is used, on the finest of their meshes.",
    ),
    "mesh": ("UBC mesh", "Tensor or octree. Give any further meshes among the model files."),
    "crs": ("CRS", "For the files that have none."),
    "dem": ("DEM", "Cells above it are left out, and depth is counted from it."),
    "sensitivity": ("Sensitivity model", "In any 3D format. Cells where it is low are left out."),
    "extent": ("Extent", "Only the cells under this rectangle are fitted and classified."),
}
VOLUME_OUTPUTS = {
    "output": ("Classes", "A raster with a band per level, which follows the elevation slider."),
    "native": (
        "Classes in the input's format",
        "On the original cells, with 0 for none, for the software that the model came from.",
    ),
    "silhouette": ("Silhouette in the input's format", "How well each cell fits, from −1 to 1."),
    "distance": ("Distance in the input's format", "How far each cell is from its prototype."),
    "probabilities": (
        "Probabilities in the input's format",
        "The probability of each cell's own class. Beside it go NAME_class1, "
        "NAME_class2 and so on, with the probability of each class.",
    ),
    "entropy": (
        "Entropy in the input's format",
        "A Gaussian mixture's doubt, from 0 (none) to 1 (any class).",
    ),
    "novelty": (
        "Novelty in the input's format",
        "How far each cell is from the most similar training sample. Over 1, it is unlike any.",
    ),
    "vtk": (
        "VTK grid",
        "Classes, silhouette, any probabilities and the properties in one .vtk file, for ParaView.",
    ),
    "blocks": (
        "CSV block model",
        "A row for each classified cell, with its centre, size, class, name and colour.",
    ),
}
# The outputs whose format is not the input's
OWN_FORMATS = {"vtk": VTK, "blocks": CSV}


@dataclass(frozen=True)
class VolumeDataset(Dataset):
    """3D models in any of the formats that are read, which are put on the finest of their meshes.

    `temporary` names the outputs whose endings are not the user's choice.
    """

    outputs = VOLUME_OUTPUTS
    result_kind = "3D model"

    files: VolumeFiles
    driver: Driver
    reading: VoxelSettings = field(default_factory=VoxelSettings)
    selection: SelectionSettings = field(default_factory=SelectionSettings)
    bounds: Bounds = field(default_factory=Bounds)
    naming: NameSettings = field(default_factory=NameSettings)
    temporary: frozenset[str] = frozenset()
    training: LoggedPoints | None = None

    def training_labels(
        self, source: Volume, seed: int, feedback: Feedback
    ) -> TrainingLabels | None:
        """Return the cells that hold the logged points, or None if there are no points."""
        if self.training is None:
            return None
        return outcrops_in_volume(self.training, source, self.driver, feedback)

    @contextmanager
    def open(self, run: Run) -> Iterator[OpenVolumes]:
        """Reserve the outputs, and read every property."""
        paths, bounds = run.outputs.paths, self.bounds
        layers = [*self.files.models, *filter(None, [bounds.dem])]
        files = [*self.files.meshes, *filter(None, [bounds.sensitivity])]
        files += map(Path, self.training.records.files if self.training else ())
        # Reading takes a while, so first refuse whatever can be refused without it.
        run.protect([*(str(layer.source) for layer in layers), *map(str, files)])
        for name in paths.keys() & OWN_FORMATS.keys():
            require_ending(paths[name], OWN_FORMATS[name])
        properties: list[Property] = []
        drafts: dict[str, Path] = {}

        def companions(name: str, path: Path) -> list[Path]:
            # An earlier run may have had more classes, whose files would mislead.
            parts = class_files(path, drafts.get(name, path)) if name == "probabilities" else []
            beside = (
                file
                for prop in properties
                for part in (path, *parts)
                for file in prop.native.companions(part)
            )
            return list(dict.fromkeys([*parts, *beside]))

        for name, path in paths.items():
            if name == "output":
                drafts[name] = run.staging.reserve_raster(path)
            elif name in OWN_FORMATS:
                drafts[name] = run.staging.reserve(path)
            else:
                drafts[name] = run.staging.reserve(path, functools.partial(companions, name))
        with self.driver.session():
            properties += read_properties(
                self.files,
                self.reading,
                self.naming.names,
                self.driver,
                run.threads,
                run.feedback.stage(0, 0),
            )
            run.protect(file for prop in properties for file in prop.files)
            yield OpenVolumes(self, properties, drafts, run)


class OpenVolumes(OpenDataset[Volume]):
    """The properties of a `VolumeDataset`, each on its own mesh."""

    def __init__(
        self,
        dataset: VolumeDataset,
        properties: list[Property],
        drafts: Mapping[str, Path],
        run: Run,
    ) -> None:
        self.names = [prop.name for prop in properties]
        self.ambiguous = {prop.name for prop in properties if prop.ambiguous}
        self.units = {prop.name: prop.unit for prop in properties}
        self._dataset, self._properties, self._drafts, self._run = dataset, properties, drafts, run
        self._air: dict[str, Mask | None] = {}
        self._cells: OctreeCells | None = None

    def source(self, transforms: TransformSettings) -> tuple[Volume, Recipe]:
        """Return the volume of the properties to cluster, and the recipe of their transforms."""
        recipe = read_recipe(transforms, self.names, self.units)
        wanted, forced = recipe.layers_to_use(self.names), recipe.layers_with("use", "angle")
        chosen = [prop for prop in self._properties if prop.name in wanted]
        faults = {prop.name: self._fault(prop) for prop in chosen}
        recipe = recipe.without(unusable_layers(self.names, faults, forced, self._run.feedback))
        chosen = [prop for prop in chosen if prop.name not in recipe.left_out]
        names = [prop.name for prop in chosen]
        if self._dataset.selection.remove_depth_trend:
            level = tuple(
                name for name in names if name not in recipe.layers_with("depth", "angle")
            )
            recipe = replace(
                recipe, instructions=(*recipe.instructions, Instruction("depth", (), level))
            ).among(names)
        return self._build_volume(chosen, self._dataset.selection.partial), recipe

    def source_like(self, model: Model, layers: Sequence[int]) -> Volume:
        """Return the volume of the properties at the indices `layers`, for a saved model."""
        partial = self._dataset.selection.partial or bool(model.reading.get("partial"))
        return self._build_volume([self._properties[index] for index in layers], partial)

    def provenance(self, source: Volume) -> Provenance:
        """Return the record of the files and settings that the volume was read with."""
        dataset, bounds = self._dataset, self._dataset.bounds
        parameters = asdict(dataset.reading) | asdict(dataset.selection) | asdict(dataset.naming)
        named = {
            "mesh": ", ".join(path.name for path in dataset.files.meshes),
            "DEM": bounds.dem and bounds.dem.file_name,
            "sensitivity": bounds.sensitivity and bounds.sensitivity.name,
            "extent": bounds.extent and ", ".join(f"{side:.10g}" for side in bounds.extent),
            "CRS": crs_name(source.mesh.crs),
        }
        files = {prop.name: Path(prop.files[0]).name for prop in self._properties}
        roles = {
            "input": dataset.files.models,
            "mesh": [Layer(str(path)) for path in dataset.files.meshes],
            "dem": [bounds.dem] if bounds.dem else [],
            "sensitivity": [Layer(str(bounds.sensitivity))] if bounds.sensitivity else [],
        }
        options = asdict(dataset.reading) | asdict(dataset.selection) | {"crs": dataset.files.crs}
        if bounds.extent:
            options |= {"extent": bounds.extent, "extent_crs": bounds.extent_crs}
        return Provenance(
            files=roles,
            names=self.names,
            options=options,
            reading={"partial": source.partial, "unit": ""},
            file_names=[(name, files[name]) for name in source.names],
            parameters=parameters | {name: text for name, text in named.items() if text},
        )

    def writer(self, source: Volume, model: Model) -> VolumeOutput:
        """Return the writer of the run's 3D outputs."""
        driver = self._dataset.driver
        return VolumeOutput(source, self._cells, model, self._drafts, driver, self._run)

    def executor(self, source: Volume) -> Executor | None:
        """Return what classifies an octree's own cells, or None for any other mesh."""
        return functools.partial(self._cells.classify, self._run.threads) if self._cells else None

    def _blank_air(self, prop: Property) -> Mask | None:
        """Blank a property's air and fills, once, and return its air."""
        if prop.name not in self._air:
            self._air[prop.name] = blank_air(prop.name, prop.values, self._run.feedback)
            if prop.octree and prop.cells is not None:
                blank_like_mesh(prop.octree, prop.cells, prop.values)
        return self._air[prop.name]

    def _fault(self, prop: Property) -> str:
        """Return why a property is not worth clustering, or ""."""
        if prop.coded:
            return prop.coded
        self._blank_air(prop)
        if fault := lack_of_variation(prop.values):
            return fault
        # A file of one property is a physical model, even if it is made of blocks of round values.
        shares_file = sum(other.files == prop.files for other in self._properties) > 1
        # Upright sections show the contacts of flat units as well as steep ones.
        return CODES if shares_file and holds_codes(prop.values.swapaxes(0, 1)) else ""

    def _build_volume(self, properties: list[Property], partial: bool) -> Volume:
        dataset, feedback = self._dataset, self._run.feedback
        base = finest_property(properties, dataset.driver)
        for name, path in self._run.outputs.paths.items():
            if name not in ("output", *OWN_FORMATS, *dataset.temporary):
                require_ending(path, native_format(base.native))
        mesh = replace(base.mesh, crs=base.mesh.crs or max(prop.mesh.crs for prop in properties))
        cells = f"{len(base.octree):,} octree cells" if base.octree else mesh
        feedback.note(f'The result has the {cells} of "{base.name}"; {_describe_levels(mesh)}.')
        terrain = self._terrain(mesh)
        # One property's air is air in all, whatever the others hold there.
        air = np.zeros(mesh.shape, bool)
        for prop in properties:
            if (marked := self._blank_air(prop)) is not None:
                air |= (
                    self._values_on(mesh, replace(prop, values=marked.astype(np.float32)), terrain)
                    == 1
                )
        # The ground may lie among padding cells, so it is found first.
        present = [
            prop.values for prop in properties if same_cells(prop.mesh, mesh, dataset.driver)
        ]
        ground = find_ground(mesh, present, air, terrain, feedback)
        layers = {}
        for prop in properties:
            feedback.check()
            if not dataset.selection.keep_padding:
                self._blank_padding(prop)
            if not same_cells(prop.mesh, mesh, dataset.driver):
                feedback.note(f'"{prop.name}" is resampled from its own {prop.mesh}.')
            layers[prop.name] = self._values_on(mesh, prop, terrain)
            layers[prop.name][air] = np.nan
        beyond = self._apply_limits(mesh, list(layers.values()), ground, terrain)
        volume = Volume(mesh, layers, ground, dataset.driver, partial, base.native, terrain)
        if base.octree:
            self._cells = self._octree_cells(volume, base.octree, properties, beyond)
        return volume

    def _blank_padding(self, prop: Property) -> None:
        feedback = self._run.feedback
        if prop.octree and prop.cells is not None:
            blank_octree_padding(prop.name, prop.values, prop.cells, prop.octree, feedback)
        else:
            blank_padding(prop.name, prop.values, prop.mesh, feedback)

    def _octree_cells(
        self, volume: Volume, octree: Octree, properties: list[Property], beyond: Mask
    ) -> OctreeCells:
        """Give each cell the values at its middle. One that the mesh skips keeps its own."""
        values = np.array([layer.take(octree.middles) for layer in volume.layers])
        if len(skipped := np.flatnonzero(~octree.shown)):
            self._run.feedback.note(
                f"The octree is too detailed to draw whole, so the raster of levels lacks "
                f"{len(skipped):,} of its smallest cells. They are classified like the rest."
            )
            within = ~beyond.take(octree.middles[skipped])
            for row, prop in zip(values, properties, strict=True):
                if (
                    prop.octree
                    and prop.cells is not None
                    and prop.octree.has_cells_of(octree)
                    and same_cells(prop.mesh, volume.mesh, self._dataset.driver)
                ):
                    row[skipped] = np.where(within, prop.cells[skipped], np.nan)
        return OctreeCells(volume, octree, values)

    def _values_on(self, mesh: Mesh, prop: Property, terrain: Floats | None) -> Floats:
        if same_cells(prop.mesh, mesh, self._dataset.driver):
            return np.ascontiguousarray(prop.values)
        return regrid(prop, mesh, terrain, self._dataset.driver)

    def _terrain(self, mesh: Mesh) -> Floats | None:
        dataset = self._dataset
        if dataset.bounds.dem is None:
            return None
        heights = dem_heights(
            mesh.unit,
            dataset.bounds.dem,
            dataset.selection,
            mesh.plan(),
            mesh.crs,
            dataset.driver,
            self._run.feedback,
        )
        return heights.reshape(mesh.shape[1:])

    def _apply_limits(
        self, mesh: Mesh, layers: list[Floats], ground: Floats, terrain: Floats | None
    ) -> Mask:
        """Blank the cells beyond the user's limits, and return a mask of them."""
        dataset, selection = self._dataset, self._dataset.selection
        aside = outside_extent(mesh, dataset.bounds, dataset.driver)
        least = selection.min_depth or (-np.inf if terrain is None else 0)
        doubtful = None
        if path := dataset.bounds.sensitivity:
            files = VolumeFiles([Layer(str(path))], ubc_meshes(dataset.files), dataset.files.crs)
            contents = geoh5.sensitivity_name(path) if geoh5.is_geoh5(path) else ""
            first, *more = read_properties(
                files,
                replace(dataset.reading, contents=contents),
                "",
                dataset.driver,
                self._run.threads,
                self._run.feedback.stage(0, 0),
            )
            if more:
                names = quoted([prop.name for prop in (first, *more)])
                raise InputError(f'"{path.name}" holds {names}. Give the sensitivity on its own.')
            blank_air(first.name, first.values, self._run.feedback)
            doubtful = unresolved_cells(
                first.name, self._values_on(mesh, first, terrain), selection, self._run.feedback
            )
        beyond = np.zeros(mesh.shape, bool)
        for level, middle in enumerate(mesh.centres[0]):
            depths = ground - middle
            out = aside | (depths < least) | (depths > (selection.max_depth or np.inf))
            out |= False if doubtful is None else doubtful[level]
            for values in layers if out.any() else ():
                values[level, out] = np.nan
            beyond[level, out] = True
        return beyond


def _describe_levels(mesh: Mesh) -> str:
    # Adding 0 turns −0 into 0.
    top, base = mesh.levels[[0, -1]] + 0.0
    unit = length_unit_name(mesh.unit)
    if mesh.vertical == "elevation":
        return f"elevation {top:,.6g} down to {base:,.6g} {unit}"
    datum = "the ground" if mesh.vertical == "draped" else "its datum"
    return f"depth {0 - top:,.6g} to {-base:,.6g} {unit} below {datum}"
