"""A job on 3D grids."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..features.recipe import Instruction, Recipe, TransformSettings, read_recipe
from ..formats.driver import Driver, Layer
from ..formats.output_checks import VTK, require_ending
from ..formats.staging import deliver, refuse_outputs
from ..formats.voxels.base import VoxelSettings
from ..grid import crs_name
from ..lengths import length_unit_name
from ..mesh import Mesh
from ..model.model import Model
from ..pipeline.dataset import Job, NameSettings, Origin
from ..pipeline.provenance import Provenance
from ..rasters.bands import without_codes
from ..wording import quoted
from .ground import heights_in
from .opening import Property, VolumeFiles, finest, read_properties, regrid, same_cells, ubc_meshes
from .output import VolumeResults, class_files, native_format
from .selection import (
    Bounds,
    SelectionSettings,
    blank_air,
    blank_padding,
    ground_of,
    outside_extent,
    unresolved,
)
from .volume import Volume

# name: (label, help)
VOLUME_INPUTS = {
    "input": (
        "Model files",
        "UBC-GIF models, XYZ or CSV block models, NetCDF, GOCAD voxets, ModEM models, or raster "
        "slices. Every property is used, on the finest of their meshes.",
    ),
    "mesh": ("UBC mesh", "For UBC-GIF models. Give any further meshes among the model files."),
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
        "A Gaussian mixture's probability of each cell's own class. Beside it go NAME_class1, "
        "NAME_class2 and so on, with the probability of each class.",
    ),
    "entropy": (
        "Entropy in the input's format",
        "A Gaussian mixture's doubt, from 0 (none) to 1 (any class).",
    ),
    "vtk": (
        "VTK grid",
        "Classes, silhouette, any probabilities and the properties in one .vtk file, for ParaView.",
    ),
}


@dataclass(frozen=True)
class VolumeJob(Job):
    """`temporary` names the outputs whose endings are not the user's choice."""

    files: VolumeFiles
    driver: Driver
    reading: VoxelSettings = field(default_factory=VoxelSettings)
    selection: SelectionSettings = field(default_factory=SelectionSettings)
    bounds: Bounds = field(default_factory=Bounds)
    naming: NameSettings = field(default_factory=NameSettings)
    temporary: frozenset[str] = frozenset()

    @property
    def natives(self) -> dict[str, Path]:
        """The outputs that are in the input's format."""
        return {name: path for name, path in self.outputs.items() if name not in ("output", "vtk")}

    @contextmanager
    def opened(self, other_inputs: Sequence[str] = ()) -> Iterator[VolumeSurvey]:
        rasters = [path for name, path in self.outputs.items() if name == "output"]
        others = [path for name, path in self.outputs.items() if name != "output"]
        natives = self.natives.values()
        dem = self.bounds.dem and self.bounds.dem.source
        given = (
            *(m.source for m in self.files.models),
            *self.files.meshes,
            self.bounds.sensitivity,
        )
        files = {str(each) for each in (*given, dem) if each is not None}
        # Reading takes a while, so first refuse whatever can be refused without it.
        if "vtk" in self.outputs:
            require_ending(self.outputs["vtk"], VTK)
        refuse_outputs(rasters, [*others, *self.documents], [*files, *other_inputs])
        with self.driver.session():
            properties = read_properties(
                self.files,
                self.reading,
                self.naming.names,
                self.driver,
                self.threads,
                self.feedback.stage(0, 0),
            )
            files |= {file for each in properties for file in each.files}

            drafts: dict[Path, Path] = {}

            def companions(path: Path) -> list[Path]:
                parts = []
                if path == self.outputs.get("probabilities"):
                    # An earlier run may have had more classes, whose files would mislead.
                    parts = class_files(path, drafts.get(path, path))
                every = (
                    file
                    for each in properties
                    for part in (path, *parts)
                    for file in each.native.companions(part)
                )
                return list(dict.fromkeys([*parts, *every])) if path in natives else []

            taken = [*files, *other_inputs]
            with deliver(rasters, [*others, *self.documents], taken, companions) as claimed:
                drafts.update(claimed)
                yield VolumeSurvey(self, properties, files, drafts)
                self.feedback.check()


class VolumeSurvey:
    def __init__(
        self,
        job: VolumeJob,
        properties: list[Property],
        files: set[str],
        drafts: Mapping[Path, Path],
    ) -> None:
        self.names = [each.name for each in properties]
        self.ambiguous = {each.name for each in properties if each.ambiguous}
        self.files, self.drafts = files, drafts
        self._job, self._properties = job, properties

    def source(self, preparation: TransformSettings) -> tuple[Volume, Recipe]:
        recipe = read_recipe(preparation, self.names)
        wanted, forced = recipe.unskipped(self.names), recipe.marked("use", "angle")
        chosen = [each for each in self._properties if each.name in wanted]
        coded = [each.name for each in chosen if each.coded and each.name not in forced]
        names = without_codes(wanted, coded, self._job.feedback)
        chosen = [each for each in chosen if each.name in names]
        recipe = recipe.among(names)
        if self._job.selection.remove_depth_trend:
            level = tuple(name for name in names if name not in recipe.marked("depth", "angle"))
            recipe = replace(
                recipe, instructions=(*recipe.instructions, Instruction("depth", (), level))
            ).among(names)
        return self._volume(chosen, self._job.selection.partial), recipe

    def source_like(self, model: Model, layers: Sequence[int]) -> Volume:
        partial = self._job.selection.partial or bool(model.reading.get("partial"))
        return self._volume([self._properties[index] for index in layers], partial)

    def origin(self, source: Volume) -> Origin:
        job, bounds = self._job, self._job.bounds
        parameters = asdict(job.reading) | asdict(job.selection) | asdict(job.naming)
        named = {
            "mesh": ", ".join(path.name for path in job.files.meshes),
            "DEM": bounds.dem and bounds.dem.file_name,
            "sensitivity": bounds.sensitivity and bounds.sensitivity.name,
            "extent": bounds.extent and ", ".join(f"{side:.10g}" for side in bounds.extent),
            "CRS": crs_name(source.mesh.crs),
        }
        files = {each.name: Path(each.files[0]).name for each in self._properties}
        roles = {
            "input": job.files.models,
            "mesh": [Layer(str(path)) for path in job.files.meshes],
            "dem": [bounds.dem] if bounds.dem else [],
            "sensitivity": [Layer(str(bounds.sensitivity))] if bounds.sensitivity else [],
        }
        options = asdict(job.reading) | asdict(job.selection) | {"crs": job.files.crs}
        return Origin(
            tuple((name, files[name]) for name in source.names),
            {"partial": source.partial, "unit": ""},
            parameters | {name: text for name, text in named.items() if text},
            Provenance(roles, self.names, options),
        )

    def results(self, source: Volume, model: Model) -> VolumeResults:
        job = self._job
        paths = {name: self.drafts[path] for name, path in job.outputs.items()}
        return VolumeResults(source, model, paths, job.keep, job.driver, job.feedback)

    def _volume(self, properties: list[Property], partial: bool) -> Volume:
        job, feedback = self._job, self._job.feedback
        base = finest(properties, job.driver)
        for name in job.natives.keys() - job.temporary:
            require_ending(job.outputs[name], native_format(base.native))
        mesh = replace(base.mesh, crs=base.mesh.crs or max(each.mesh.crs for each in properties))
        feedback.note(f'The result has the {mesh} of "{base.name}"; {_reach(mesh)}.')
        terrain = self._terrain(mesh)
        # One property's air is air in all, whatever the others hold there.
        air = np.zeros(mesh.shape, bool)
        for each in properties:
            if (own := blank_air(each.name, each.values, feedback)) is not None:
                air |= self._on(mesh, replace(each, values=own.astype(np.float32)), terrain) == 1
        # The ground may lie among padding cells, so it is found first.
        present = [each.values for each in properties if same_cells(each.mesh, mesh, job.driver)]
        ground = ground_of(mesh, present, air, terrain, feedback)
        layers = {}
        for each in properties:
            feedback.check()
            if not job.selection.keep_padding:
                blank_padding(each.name, each.values, each.mesh, feedback)
            if not same_cells(each.mesh, mesh, job.driver):
                feedback.note(f'"{each.name}" is resampled from its own {each.mesh}.')
            layers[each.name] = self._on(mesh, each, terrain)
            layers[each.name][air] = np.nan
        self._limit(mesh, list(layers.values()), ground, terrain)
        return Volume(mesh, layers, ground, job.driver, partial, base.native, terrain)

    def _on(self, mesh: Mesh, each: Property, terrain: Floats | None) -> Floats:
        if same_cells(each.mesh, mesh, self._job.driver):
            return np.ascontiguousarray(each.values)
        return regrid(each, mesh, terrain, self._job.driver)

    def _terrain(self, mesh: Mesh) -> Floats | None:
        job = self._job
        if job.bounds.dem is None:
            return None
        found = heights_in(
            mesh.unit,
            job.bounds.dem,
            job.selection,
            mesh.plan(),
            mesh.crs,
            job.driver,
            job.feedback,
        )
        return found.reshape(mesh.shape[1:])

    def _limit(
        self, mesh: Mesh, layers: list[Floats], ground: Floats, terrain: Floats | None
    ) -> None:
        """Blank the cells beyond the user's limits."""
        job, selection = self._job, self._job.selection
        aside = outside_extent(mesh, job.bounds, job.driver)
        least = selection.min_depth or (-np.inf if terrain is None else 0)
        doubtful = None
        if path := job.bounds.sensitivity:
            files = VolumeFiles([Layer(str(path))], ubc_meshes(job.files), job.files.crs)
            first, *more = read_properties(
                files, job.reading, "", job.driver, job.threads, job.feedback.stage(0, 0)
            )
            if more:
                names = quoted([each.name for each in (first, *more)])
                raise InputError(f'"{path.name}" holds {names}. Give the sensitivity on its own.')
            blank_air(first.name, first.values, job.feedback)
            doubtful = unresolved(
                first.name, self._on(mesh, first, terrain), selection, job.feedback
            )
        for level, middle in enumerate(mesh.centres[0]):
            depths = ground - middle
            out = aside | (depths < least) | (depths > (selection.max_depth or np.inf))
            out |= False if doubtful is None else doubtful[level]
            for values in layers if out.any() else ():
                values[level, out] = np.nan


def _reach(mesh: Mesh) -> str:
    # Adding 0 turns −0 into 0.
    top, base = mesh.levels[[0, -1]] + 0.0
    unit = length_unit_name(mesh.unit)
    if mesh.vertical == "elevation":
        return f"elevation {top:,.6g} down to {base:,.6g} {unit}"
    datum = "the ground" if mesh.vertical == "draped" else "its datum"
    return f"depth {0 - top:,.6g} to {-base:,.6g} {unit} below {datum}"
