"""The verbs that revise the classes of a table."""

from __future__ import annotations

from typing import Any

from ..core.interpret.group import GroupSettings, group_classes
from ..core.interpret.subdivide import SubdivideSettings, subdivide_class
from ..core.model.model import Model
from .common import File
from .result import Result
from .revise import OUTPUT_MODEL, revise_classes
from .signatures import verb
from .tables import KIND, with_model_fields

_OPTIONS = (*KIND.options_for("apply"), OUTPUT_MODEL)


@verb(GroupSettings, *_OPTIONS, axes=0)
def grouptable(table: Any = None, model: Model | File | None = None, **options: Any) -> Result:
    """Merge the classes or nodes of a table into groups, as `group` does.

    Give the `result`, or else `table` and `model` as in `applytable`.
    """
    given = with_model_fields(model, options)
    return revise_classes(KIND, group_classes, GroupSettings, table, model, given)


@verb(SubdivideSettings, *_OPTIONS, axes=0)
def subdividetable(table: Any = None, model: Model | File | None = None, **options: Any) -> Result:
    """Split one class of a table, as `subdivide` does.

    Give the `result`, or else `table` and `model` as in `applytable`.
    """
    given = with_model_fields(model, options)
    return revise_classes(KIND, subdivide_class, SubdivideSettings, table, model, given)
