"""A result on disk: its interpretation, and all that is needed to work on it again."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from ..errors import InputError, OutputError, SettingError
from ..features.recipe import InheritedTransforms, TransformSettings
from ..feedback import SILENT
from ..formats.documents import FORMAT, read_document, write_document
from ..formats.driver import Driver, Edits, Layer
from ..formats.sidecars import aux_xml_path, file_identity, model_sidecar_path, qml_path
from ..formats.staging import commit_drafts, hidden_folder, writing
from ..formats.voxels.base import VoxelSettings
from ..model.classes import FormerClass, MapClass, former_classes, with_legend
from ..model.model import Model
from ..model.storage import class_to_json, former_to_json, model_from_json
from ..names import name_key, one_line
from ..pipeline.dataset import NameSettings
from ..pipeline.provenance import Provenance, read_provenance
from ..rasters.alignment import AlignmentSettings, Region
from ..rasters.source import RasterDataset
from ..redaction import default_names, file_name
from ..style.aux_xml import read_classes, renamed_aux_xml
from ..style.legend_rows import read_legend, restyled
from ..wording import quoted

# Tables and 3D grids are imported where they are used, so that a raster run does not load them.
if TYPE_CHECKING:
    from ..tables.source import RowSettings, TableDataset
    from ..volumes.source import VolumeDataset

ResultKind = Literal["map", "3D model", "table"]
Fields = TypeVar("Fields", bound=Any)


@dataclass(frozen=True)
class Step:
    """One step in the making of a result: a method such as "kmeans", "group" or "subdivide"."""

    tool: str
    settings: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class StoredResult:
    """A map, 3D model or table that LithoCluster wrote, with its names, colours and notes.

    `classes[n - 1]` is class n, with medians in the order of `layers`. `renamed`, `recoloured` and
    `noted` return changed copies, and `save` stores one. It can be given wherever its path can.
    """

    path: Path
    layers: tuple[str, ...]
    classes: tuple[MapClass, ...]
    # As it is on disk. A slice or a section has none.
    saved_model: Model | None = field(default=None, repr=False)
    provenance: Provenance = field(default_factory=Provenance, repr=False)
    # Tried, by name, in place of inputs that cannot be found
    others: Sequence[Layer] = field(default=(), repr=False)

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def model(self) -> Model:
        """Its model, with the classes as they are now."""
        return replace(self._require_model(), classes=self.classes)

    @property
    def kind(self) -> ResultKind:
        """Whether it is a "map", a "3D model" or a "table"."""
        if "added" in self.provenance.options:
            return "table"
        return "3D model" if "mesh" in self.provenance.files else "map"

    @property
    def former(self) -> tuple[FormerClass, ...]:
        """The names and notes of classes that were merged, split, or lost in a re-run."""
        return self.saved_model.former if self.saved_model else ()

    @property
    def steps(self) -> tuple[Step, ...]:
        """The fit, and then each grouping and subdivision in turn."""
        model = self.model
        revisions = model.diagnostics.get("revisions", ())
        later = (Step(revision["tool"], revision["settings"]) for revision in revisions)
        return (Step(model.method, model.settings), *later)

    @property
    def naming(self) -> NameSettings:
        """The names under which its inputs match its model."""
        names = (f'"{name}"' if "," in name else name for name in self.provenance.names)
        return NameSettings(names=", ".join(names))

    @property
    def added_fields(self) -> list[str]:
        """The fields that a table has besides those of its input."""
        return list(map(str, self.provenance.options.get("added", ())))

    def renamed(self, names: Mapping[int, str]) -> StoredResult:
        """Return it with new names, by class number. An empty one brings back the run's."""
        return self._with({n: self._class(n).renamed(name) for n, name in names.items()})

    def recoloured(self, colours: Mapping[int, Sequence[int]]) -> StoredResult:
        """Return it with new colours by class number, as red, green and blue from 0 to 255."""
        return self._with({n: replace(self._class(n), colour=_rgb(c)) for n, c in colours.items()})

    def noted(self, notes: Mapping[int, str]) -> StoredResult:
        """Return it with new notes, by class number. A note is one paragraph."""
        return self._with({n: replace(self._class(n), note=one_line(t)) for n, t in notes.items()})

    def remembering(self, others: Sequence[FormerClass]) -> StoredResult:
        """Return it with those names and notes that no class has among its `former` ones."""
        model = self._require_model()
        former = former_classes([*model.former, *others], self.classes)
        return replace(self, saved_model=replace(model, former=former))

    def save(self) -> None:
        """Store the names, colours and notes in all of its sidecars, or after an error in none."""
        aux, sidecar = aux_xml_path(self.path), model_sidecar_path(self.path)
        texts = {qml_path(self.path): restyled(self.path, self.classes)}
        if list(map(_look, read_classes(aux)[1])) != list(map(_look, self.classes)):
            texts[aux] = renamed_aux_xml(aux, self.classes)
        changed = {file: text for file, text in texts.items() if text}
        document = self._changed_document()
        if not (changed or document):
            return
        with writing(self.path), hidden_folder(self.path) as folder:
            for file, text in changed.items():
                (folder / "draft" / file.name).write_bytes(text)
            if document:
                write_document(FORMAT, document, folder / "draft" / sidecar.name)
            commit_drafts({folder: [*([sidecar] if document else []), *changed]}, writing)

    def require(self, *kinds: ResultKind) -> None:
        """Raise `InputError` unless it is of one of these kinds."""
        if self.kind not in kinds:
            wanted = " or a ".join(kinds)
            raise InputError(f'"{self.path.name}" is a {self.kind}; this tool takes a {wanted}.')

    def inputs(self, role: str = "input") -> list[Layer]:
        """Return the run's layers in one role. Raise `InputError` if any cannot be found."""
        others = {name_key(layer.name): layer for layer in self.others}
        layers = [
            layer if layer.source else others.get(name_key(layer.name), layer)
            for layer in self.provenance.files.get(role, ())
        ]
        if lost := [layer.name or "an input" for layer in layers if not layer.source]:
            again = "all the layers" if role == "input" else f"the {role.replace('_', ' ')}"
            raise InputError(
                f'{quoted(lost)} cannot be found, and "{self.path.name}" was made from '
                f"{'it' if len(lost) == 1 else 'them'}. Put the files back, add them to the QGIS "
                f"project under those names, or give {again} with the result."
            )
        return layers

    def dataset(self, driver: Driver, given: Any = None) -> Any:
        """Return the `Dataset` that it was made from, with its names, masks and settings.

        Whatever a `given` dataset has is taken in their place, such as other layers or an extent.
        """
        self._require_model()
        if given is not None:
            self.require(given.result_kind)
            given = self.with_names(given)
        if self.kind == "map":
            return self._rasters(given or RasterDataset([], driver))
        return self._table(given) if self.kind == "table" else self._volume(given, driver)

    def with_names(self, given: Any) -> Any:
        """Return a `Dataset` in which any of its own inputs have the names that they had in it.

        So its model and transforms still find them. Names that the user gave since are kept.
        """
        if given.result_kind != self.kind or self.kind == "table" or given.naming.names:
            return given
        layers = given.layers if self.kind == "map" else given.files.models
        inputs, names = self.provenance.files.get("input", ()), self.provenance.names
        places = [_place_among(layer, inputs) for layer in layers]
        if places == list(range(len(inputs))):
            return replace(given, naming=self.naming)
        if len(names) != len(inputs):  # some have several bands, which are named after their layer
            names = [layer.name for layer in inputs]
        layers = [
            layer if place is None else replace(layer, name=names[place])
            for layer, place in zip(layers, places, strict=True)
        ]
        if self.kind == "map":
            return replace(given, layers=layers)
        return replace(given, files=replace(given.files, models=layers))

    def table_choices(
        self, fields: Sequence[str], rows: RowSettings
    ) -> tuple[list[str], RowSettings]:
        """Return a table's fields and its rule for rows with gaps, unless others are given."""
        if fields:
            return list(fields), rows
        least = rows.min_values or self.model.reading.get("min_values", 0)
        return list(self.layers), replace(rows, min_values=least)

    def transforms(self, given: TransformSettings | None = None) -> TransformSettings:
        """Return the transforms of its fit, unless others are `given`."""
        if given and given.transforms.strip():
            return given
        stored = InheritedTransforms.from_mapping(self.model.settings)
        return replace(stored, keep_spikes=True) if given and given.keep_spikes else stored

    def _require_model(self) -> Model:
        if self.saved_model is None:
            raise InputError(
                f'"{self.path.name}" has no model beside it. Put back its file '
                f'"{model_sidecar_path(self.path).name}". For a slice or a section, work on the '
                "3D model and cut it again."
            )
        return self.saved_model

    def _rasters(self, given: RasterDataset) -> RasterDataset:
        record, asked = self.provenance, given.region
        masks: dict[str, Any] = {
            role: getattr(asked, role) or next(iter(self.inputs(role)), None)
            for role in ("mask_raster", "exclude_raster")
        }
        stored = Region(
            polygons=record.mask,
            polygons_crs=record.mask_crs,
            exclude=record.exclude,
            exclude_crs=record.exclude_crs,
            earlier=Layer(str(self.path)),
            **masks,
        )
        return replace(
            given,
            layers=given.layers or self.inputs(),
            naming=given.naming if given.layers else _filled(given.naming, self.naming),
            alignment=_filled(given.alignment, AlignmentSettings.from_mapping(record.options)),
            region=_filled(asked, stored),
        )

    def _volume(self, given: VolumeDataset | None, driver: Driver) -> VolumeDataset:
        from ..volumes.opening import VolumeFiles
        from ..volumes.selection import Bounds, SelectionSettings
        from ..volumes.source import VolumeDataset

        given = given or VolumeDataset(VolumeFiles([]), driver)
        options, files, bounds = self.provenance.options, given.files, given.bounds

        def paths(role: str) -> list[Path]:
            return [Path(str(layer.source)) for layer in self.inputs(role)]

        stored = Bounds(
            bounds.dem or next(iter(self.inputs("dem")), None),
            bounds.sensitivity or next(iter(paths("sensitivity")), None),
            options.get("extent"),
            str(options.get("extent_crs", "")),
        )
        return replace(
            given,
            files=VolumeFiles(
                files.models or self.inputs(),
                files.meshes or paths("mesh"),
                files.crs or str(options.get("crs", "")),
            ),
            naming=given.naming if files.models else _filled(given.naming, self.naming),
            reading=_filled(given.reading, VoxelSettings.from_mapping(options)),
            selection=_filled(given.selection, SelectionSettings.from_mapping(options)),
            bounds=_filled(bounds, stored),
        )

    def _table(self, given: TableDataset | None) -> TableDataset:
        from ..tables.beds import BedContext
        from ..tables.logs import BedSettings
        from ..tables.records import read_records
        from ..tables.source import TableDataset

        if given is None or not given.records.columns:
            records, added = read_records(self.path, SILENT), self.added_fields
            columns = {name: cells for name, cells in records.columns.items() if name not in added}
            # A re-run may replace the table that it reads.
            records = replace(records, columns=columns, files=())
            context = BedContext.from_model(self.model)
            beds = BedSettings(spatial=context.strength if context else 0)
            given = replace(given, records=records) if given else TableDataset(records, beds=beds)
        chosen, rows = self.table_choices(given.fields, given.rows)
        return replace(
            given,
            fields=chosen,
            rows=rows,
            holes=given.holes.or_stored(self.model.reading, given.records.columns),
            wells=given.wells.or_stored(self.model.reading),
        )

    def _class(self, number: int) -> MapClass:
        if number not in range(1, len(self.classes) + 1):
            raise SettingError(
                f'There is no class {number!r}: "{self.path.name}" has 1 to {len(self.classes)}.'
            )
        return self.classes[number - 1]

    def _with(self, changes: Mapping[int, MapClass]) -> StoredResult:
        classes = (changes.get(number, old) for number, old in enumerate(self.classes, 1))
        return replace(self, classes=tuple(classes))

    def _changed_document(self) -> dict[str, Any] | None:
        """Return the model's file with these classes, or None if it has them already.

        The rest stays as it was written, so that an input which is missing today is not forgotten.
        """
        if self.saved_model is None:
            return None
        document, model = read_document(
            model_sidecar_path(self.path), FORMAT, lambda read: (read, model_from_json(read))
        )
        if [item.medians for item in model.classes] != [item.medians for item in self.classes]:
            raise OutputError(f'"{self.path.name}" has been made anew. Open it again to edit it.')
        if model.classes == self.classes and model.former == self.former:
            return None
        del document["version"]  # it is written in today's
        return document | {
            "classes": list(map(class_to_json, self.classes)),
            "former": list(map(former_to_json, self.former)),
        }


def open_stored(
    path: str | os.PathLike[str], edits: Edits | None = None, others: Sequence[Layer] = ()
) -> StoredResult:
    """Open a map, 3D model or table that LithoCluster wrote, to read or change its interpretation.

    Names and colours that were changed in its QGIS style are taken up, and then the `edits` in
    the legend of its layer. `others` stand in, by name, for inputs that cannot be found.
    """
    if not isinstance(path, str | os.PathLike):
        raise SettingError("Give a result as the path of its file, which is a run's output.")
    file = Path(path)
    if not os.path.isfile(file):  # noqa: PTH113 (Path raises if the text is too long for a name)
        raise InputError(f'The result "{file_name(str(path))}" is not a file on disk.')
    stored = StoredResult(file, *read_classes(aux_xml_path(file)), others=others)
    if model_sidecar_path(file).is_file():
        model, provenance = read_provenance(file)
        stored = StoredResult(file, model.layers, model.classes, model, provenance, others)
    if not stored.classes:
        raise InputError(
            f'"{file.name}" is not a result of LithoCluster, or was moved without the files '
            f'beside it, such as "{model_sidecar_path(file).name}". The result of a 3D run is '
            "its raster of levels, and not its copy in the input's format. A table of version "
            "1.0 is not a result: give its saved model."
        )
    if stored.kind == "table":
        return replace(stored, classes=with_legend(stored.classes, _changed(stored, edits or {})))
    styled = with_legend(stored.classes, read_legend(file))
    return replace(stored, classes=with_legend(styled, edits or {}))


def table_result(path: str | os.PathLike[str]) -> StoredResult | None:
    """Return the classified table at a path, or None if anything else is there."""
    file = Path(path)
    if not file.name or file.suffix.lower() in (".tif", ".tiff"):
        return None
    has_model = os.path.isfile(model_sidecar_path(file))  # noqa: PTH113 (as in `open_stored`)
    stored = open_stored(file) if has_model else None
    return stored if stored and stored.kind == "table" else None


def raster_at(path: str | os.PathLike[str]) -> Layer:
    """Return the raster at a path. A classified table is refused, and not tried as a grid."""
    if table := table_result(path):
        raise InputError(
            f'"{table.path.name}" is a table of classified rows, and this tool takes a raster. '
            "Give the result of clustering grids."
        )
    return Layer(os.fspath(path))


def _changed(table: StoredResult, rows: Edits) -> Edits:
    """Return a table's legend less what is still as the run wrote it.

    Its style may lie in its file, where `save` does not bring it up to date.
    """
    changed = dict(rows)
    written = zip(table.classes, table.provenance.options.get("legend", ()), strict=False)
    for number, (now, first) in enumerate(written, 1):
        if number in rows and isinstance(first, list):
            name, colour = rows[number]
            changed[number] = (
                "" if [name] == first[:1] else name,
                now.colour if list(colour) == first[1:] else colour,
            )
    return changed


def _place_among(layer: Layer, inputs: Sequence[Layer]) -> int | None:
    """Return the index of the input that a layer is, unless it has been given a new name."""
    if not isinstance(layer.source, str):
        return None
    identity = file_identity(Path(layer.source))
    for place, known in enumerate(inputs):
        same = known.source and file_identity(Path(str(known.source))) == identity
        if same and layer.name in ("", known.name, *default_names(layer.source)):
            return place
    return None


def _filled(given: Fields, stored: Fields) -> Fields:
    """Return a dataclass with the stored value of each field that was left at its default.

    A field such as `extent_crs` goes with the one that it is the CRS of.
    """
    default = type(given)()
    names = [item.name for item in fields(given)]
    unset = {name for name in names if getattr(given, name) == getattr(default, name)}
    taken = (name for name in names if name.removesuffix("_crs") in unset)
    return replace(given, **{name: getattr(stored, name) for name in taken})


def _look(map_class: MapClass) -> MapClass:
    """Return a class without its medians, which an attribute table rounds."""
    return replace(map_class, medians=())


def _rgb(colour: Sequence[int]) -> tuple[int, int, int]:
    if len(colour) != 3 or any(part not in range(256) for part in colour):
        raise SettingError(f"A colour is red, green and blue from 0 to 255, not {colour!r}.")
    return int(colour[0]), int(colour[1]), int(colour[2])
