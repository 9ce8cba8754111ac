"""The one check that no output, and no sidecar of one, replaces a file that it should not."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ..errors import OutputError
from .datasets import (
    file_identity,
    is_raster_style,
    namesakes,
    qml_beside,
    sidecars_of,
    source_files,
)


def refuse_clashes(outputs: Sequence[Sequence[Path]], inputs: Iterable[str]) -> None:
    """Each output is its own file, followed by those that are written or removed with it.

    None of these may be a file of an input, of another output, or of a layer that has the
    output's name with another ending. `inputs` are paths or GDAL sources.
    """
    of_inputs = _input_files(inputs, [file for files in outputs for file in files])
    named = {file_identity(files[0]) for files in outputs}
    claimed: set[object] = set()
    for output, *companions in outputs:
        if output.is_dir():
            raise OutputError(f'"{output}" is a folder. Give the name of a file.')
        of_namesakes = {
            file_identity(file): layer
            for layer in namesakes(output)
            if file_identity(layer) not in named
            for file in sidecars_of(layer)
        }
        for file in (output, *companions):
            identity = file_identity(file)
            if identity in claimed:
                raise OutputError(f'Two outputs would both write "{file}". Rename one of them.')
            claimed.add(identity)
            if file in companions and _is_earlier_style(file, output):
                continue
            if identity in of_inputs:
                raise OutputError(
                    f'Writing "{output}" would overwrite the input "{of_inputs[identity].name}". '
                    "Choose another name."
                )
            if identity in of_namesakes:
                raise OutputError(
                    f'Writing "{output}" would overwrite "{file.name}", which belongs to '
                    f'"{of_namesakes[identity].name}". Choose another name.'
                )


def _input_files(inputs: Iterable[str], written: Sequence[Path]) -> Mapping[object, Path]:
    """By their identities. There may be thousands of inputs, so sidecars are only looked for
    where the name starts like that of a file to be written."""
    starts = set(map(_start, written))
    files = source_files(inputs)
    files += [sidecar for file in files if _start(file) in starts for sidecar in sidecars_of(file)]
    return {file_identity(file): file for file in files}


def _start(file: Path) -> str:
    return file.name.partition(".")[0].casefold()


def _is_earlier_style(file: Path, raster: Path) -> bool:
    """Whether it is the style of the raster that is being replaced."""
    return file == qml_beside(raster) and raster.exists() and is_raster_style(file)
