"""Results on a 3D grid: a raster of levels for QGIS, the input's own format, and VTK."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..cells import Box, Labels
from ..formats import output_checks
from ..formats.driver import Driver
from ..formats.staging import writing
from ..formats.table import Table
from ..formats.voxels.base import NativeWriter
from ..formats.voxels.block_model import BlockTable
from ..formats.voxels.geoh5 import Geoh5Writer
from ..formats.voxels.modem import WsWriter
from ..formats.voxels.netcdf import NetcdfWriter
from ..formats.voxels.ubc import UbcWriter
from ..formats.voxels.vtk import write_vtk
from ..mesh import cell_at
from ..model.classes import Legend
from ..model.measures import MEASURES
from ..model.model import Model
from ..model.summary import Body, ClassRow
from ..pipeline.dataset import Writer
from ..pipeline.run import Run
from ..report.data import ReportData, VolumeView
from .blocks_csv import write_blocks
from .levels import write_levels
from .octree_cells import OctreeCells
from .volume import Volume


def native_format(native: NativeWriter) -> output_checks.FileFormat:
    """Return the format that a native writer writes. A text format takes its input's ending too."""
    ending = native.suffix.lower()
    if isinstance(native, BlockTable):
        by_delimiter = {",": (".csv",), ";": (".csv",), "\t": (".tsv", ".tab")}
        written = output_checks.BLOCK_MODEL
        usual = (*by_delimiter.get(native.layout.delimiter, ()), *written.endings)
        return replace(written, endings=(ending, *usual))
    if isinstance(native, UbcWriter | WsWriter):
        written = output_checks.UBC if isinstance(native, UbcWriter) else output_checks.MODEM
        return replace(written, endings=(ending, *written.endings))
    if isinstance(native, Geoh5Writer):
        return output_checks.GEOH5
    return {".tif": output_checks.GEOTIFF, ".nc": output_checks.NETCDF, ".vo": output_checks.GOCAD}[
        ending
    ]


def class_file(path: Path, number: int) -> Path:
    """Return the path for the probability of one class, beside the output at `path`."""
    return path.with_stem(f"{path.stem}_class{number}")


def class_files(path: Path, draft: Path) -> list[Path]:
    """Return the class files that exist beside an output or its draft, named as for the output."""
    numbers = takewhile(lambda n: any(class_file(p, n).is_file() for p in (path, draft)), count(1))
    return [class_file(path, number) for number in numbers]


class VolumeOutput(Writer):
    """Writes the 3D outputs from whole arrays, since each format orders its cells differently."""

    def __init__(
        self,
        volume: Volume,
        cells: OctreeCells | None,
        model: Model,
        drafts: Mapping[str, Path],
        driver: Driver,
        run: Run,
    ) -> None:
        keep = run.outputs.keep
        self.measures = set(MEASURES) if keep else drafts.keys() & MEASURES.keys()
        if "vtk" in drafts:
            self.measures |= {"silhouette", "probabilities", "entropy", "novelty"}
        self._volume, self._model, self._paths = volume, model, drafts
        self._driver, self._feedback = driver, run.feedback
        self._whole: dict[str, np.ndarray] = {}
        # The same results on the cells of the input, which differ from the mesh's in an octree
        self._cells, self._original = cells, {} if cells else self._whole
        self.arrays, self.mesh = self._whole, volume.mesh
        if isinstance(volume.native, NetcdfWriter):
            self.axes = volume.native.axes[:3]

    @contextmanager
    def open(self) -> Iterator[None]:
        """Take the blocks, and then carry an octree's results between its cells and its mesh."""
        yield
        if self._cells and self._model.halo(3):
            self._original |= {n: self._cells.gather(v) for n, v in self._whole.items()}
        elif self._cells:
            self._whole |= {n: self._cells.octree.spread(v) for n, v in self._original.items()}

    def write(self, place: Box, labels: Labels) -> None:
        """Copy one block into the whole arrays."""
        if self._cells and not self._model.halo(3):
            labels.copy_into(self._original, self._cells.shape, place)
        else:
            labels.copy_into(self._whole, self._volume.mesh.shape, place)

    def add_to_summary(self, rows: tuple[ClassRow, ...], legend: Legend) -> tuple[ClassRow, ...]:
        """Return the rows with each class's volume, and its ranges of depth and elevation."""
        mesh, ground = self._volume.mesh, self._volume.ground
        depths = self._class_ranges(ground, -1)
        if mesh.vertical != "depth":  # a cell may stand a little above a DEM
            depths = [(max(low, 0.0), high) for low, high in depths]
        datum = self._volume.terrain if mesh.vertical == "draped" else np.zeros_like(ground)
        elevations = [None] * len(rows) if datum is None else self._class_ranges(datum, 1)
        return tuple(
            replace(row, body=Body(volume, *(spans if row.cells else (None, None))))
            for row, volume, *spans in zip(rows, legend.volumes, depths, elevations, strict=True)
        )

    def finish(self, legend: Legend, summary: Table) -> None:
        """Write every output."""
        mesh, whole, original = self._volume.mesh, self._whole, self._original
        native = self._volume.native
        if isinstance(native, Geoh5Writer):
            native = replace(native, classes=[(c.character, c.colour) for c in legend.classes])
        for name, path in self._paths.items():
            self._feedback.check()
            with writing(path):
                if name == "output":
                    opacity = whole["opacity"] if self._model.certainty else None
                    write_levels(
                        path, mesh, whole["classes"], opacity, legend, summary,
                        self._model.heading, self._driver, self._feedback,
                    )  # fmt: skip
                elif name == "vtk":
                    fields = {"class": whole["classes"]}
                    measures = ("silhouette", "distance", "entropy", "novelty")
                    fields |= {n: whole[n] for n in measures if n in whole}
                    for number, values in enumerate(whole.get("probabilities", ()), 1):
                        fields[f"probability_{number}"] = values
                    for layer, values in zip(self._volume.names, self._volume.layers, strict=True):
                        fields[f"{layer} (input)" if layer in fields else layer] = values
                    write_vtk(path, mesh, fields, self._feedback)
                elif name == "blocks":
                    octree = self._cells.octree if self._cells else None
                    write_blocks(path, mesh, octree, original["classes"], legend, self._feedback)
                elif name == "native":
                    native.write(path, "class", original["classes"])
                elif name == "probabilities":
                    self._write_probabilities(path)
                else:
                    native.write(path, name, original[name])

    def _write_probabilities(self, path: Path) -> None:
        """A file for each class, since most formats hold one property."""
        of_own_class = np.full(self._original["classes"].shape, np.nan, np.float32)
        for number, values in enumerate(self._original["probabilities"], 1):
            self._feedback.check()
            self._volume.native.write(class_file(path, number), f"probability_{number}", values)
            np.copyto(of_own_class, values, where=self._original["classes"] == number)
        self._volume.native.write(path, "probability", of_own_class)

    def add_to_report(self, report: ReportData) -> ReportData:
        """Return the report's data with the model, binned by depth under the highest ground."""
        volume, classes, slots = self._volume, self._whole["classes"], len(self._model.classes) + 1
        edges = volume.ground[classes.any(axis=0)].max() - volume.mesh.levels
        sums = np.zeros((len(classes), slots))
        for level, middle in enumerate(volume.mesh.centres[0]):
            bins = cell_at(edges, (volume.ground - middle).clip(edges[0], edges[-1]))
            sizes = volume.sizes((slice(level, level + 1), slice(None), slice(None)))
            np.add.at(sums, (bins, classes[level]), sizes[0])
        used = np.flatnonzero(sums[:, 1:].any(axis=1))
        first, last = used[0], used[-1] + 1
        degrees = bool(volume.mesh.crs) and self._driver.crs_unit(volume.mesh.crs).angular
        solid = VolumeView(
            volume.mesh,
            classes,
            edges[first : last + 1],
            sums[first:last, 1:],
            degrees,
            volume.ground,
        )
        return replace(report, solid=solid)

    def _class_ranges(self, datum: Floats, sign: int) -> list[tuple[float, float]]:
        """For each class, the least and greatest of datum + sign × level over its cells' faces."""
        edges, slots = sign * self._volume.mesh.levels, len(self._model.classes) + 1
        low, high = np.full(slots, np.inf), np.full(slots, -np.inf)
        flat = np.ptp(datum) == 0
        heights = datum.flat[0] if flat else datum.ravel()
        for level, classes in enumerate(self._whole["classes"]):
            present = np.flatnonzero(np.bincount(classes.ravel())) if flat else classes.ravel()
            np.fmin.at(low, present, heights + edges[level : level + 2].min())
            np.fmax.at(high, present, heights + edges[level : level + 2].max())
        return list(zip(low[1:].tolist(), high[1:].tolist(), strict=True))
