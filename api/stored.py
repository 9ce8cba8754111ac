"""The option `result`: a result on disk, in place of what it was made from."""

from __future__ import annotations

from typing import Any

from ..core.errors import SettingError
from ..core.interpret.stored import StoredResult, open_stored
from .common import Argument, File, Keywords
from .result import Result

EARLIER = Argument(
    "result",
    "An earlier result. Its data, masks and transforms are used unless you give others, and the "
    "classes that match keep its numbers, colours and names.",
)
WITH_LAYERS = Argument("result", "A result, in place of its data, masks and transforms.")
WITH_MODEL = Argument("result", "An earlier result, in place of its model and its data.")


def open_result(path: File | Result) -> StoredResult:
    """Open a map, 3D model or table that a verb wrote, to read or change its interpretation.

    As in `open_result("map.tif").renamed({1: "Granite"}).noted({1: "Sampled"}).save()`. Every
    later verb then uses that name and note.
    """
    return open_stored(path.file() if isinstance(path, Result) else path)


def read_result(options: Keywords) -> StoredResult | None:
    """Return the option `result`, opened, or None."""
    return None if options.get("result") is None else open_result(options["result"])


def data_or_none(data: Any, stored: StoredResult | None) -> Any:
    """Return a verb's data or, if a result is to supply them, an empty set."""
    if data is None and stored is None:
        raise SettingError("Give the data, or an earlier result that was made from them (result).")
    return {} if data is None else data
