"""Well logs in the Log ASCII Standard (LAS), through lasio."""

from __future__ import annotations

import io
from pathlib import Path

from ..errors import InputError, import_extra
from .columns import cell_texts
from .headings import with_unit
from .text import text_encoding


def is_las(path: Path) -> bool:
    """Whether the name is that of a LAS file."""
    return path.suffix.lower() == ".las"


def read_las(path: Path) -> tuple[list[str], list[tuple[str, ...]]]:
    """Return the curves' headings, with their units, and a row for each depth. The file's NULL
    value gives an empty cell."""
    with path.open("rb") as binary:
        if binary.read(4) == b"LASF":
            raise InputError(f'"{path.name}" is a LAS point cloud, and not a well log.')
    lasio = import_extra("lasio")
    text = path.read_text(text_encoding(path))
    try:
        curves = lasio.read(io.StringIO(text), mnemonic_case="preserve").curves
    except Exception as error:  # lasio raises whatever its parsing meets
        cause = str(error).strip().rpartition("\n")[2]
        raise InputError(f'"{path.name}" cannot be read as a LAS log: {cause}') from error
    columns = [cell_texts(curve.data) for curve in curves]
    if not any(columns):
        raise InputError(f'The LAS log "{path.name}" has no data under a line "~A".')
    # lasio makes up a curve for a spare column, and leaves the last empty if one is lacking.
    data = text.rpartition("~")[2].partition("\n")[2]
    lacks_column = not any(columns[-1]) and len(data.split()) < len(curves) * len(columns[0])
    if lacks_column or not all(curve.original_mnemonic for curve in curves):
        raise InputError(f'The columns of the LAS log "{path.name}" do not match its "~C" section.')
    headings = [with_unit(curve.mnemonic, curve.unit) for curve in curves]
    return headings, list(zip(*columns, strict=True))
