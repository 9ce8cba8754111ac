"""The fields that are used when the user chooses none."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ..errors import InputError
from ..formats.categories import categories
from ..formats.columns import cell_texts
from ..formats.headings import is_formula
from ..formats.measurements import CODES, ROWS_JUDGED, describe_left_out, is_twin, non_measurements
from .inversions import inversion_records
from .records import Records
from .values import looks_numeric, rough_numbers, without_limit

# A column with more different names than this names samples, and not classes.
_MOST_CLASSES = 200
# Fewer symbols than this may name samples or sites by chance.
_FEWEST_FORMULAS = 4
# A default field has at least this share of the values that the fullest has.
_LEAST_FILLED = 0.01


def measured_fields(
    records: Records, unusable: Mapping[str, str] | None = None
) -> tuple[list[str], dict[str, str]]:
    """Return the fields of measurements, and the reason for leaving out each of the others.

    `unusable` has the reason for each field that the caller cannot use.
    """
    numbers, labels, reasons = {}, {}, {}
    for name, column in records.columns.items():
        opening = column[:ROWS_JUDGED]
        if looks_numeric(column):
            numbers[name] = rough_numbers(opening, records.marks)
            continue
        reasons[name] = "no numbers"
        texts = cell_texts(opening)
        if len(set(texts)) <= _MOST_CLASSES:
            _refuse_transposed(records, texts)
            labels[name] = categories(opening)[0]
    reasons = inversion_records(records.columns) | reasons
    reasons |= dict.fromkeys(records.categorical, CODES)
    reasons |= non_measurements(numbers, labels) | dict(unusable or {})
    reasons |= _nearly_empty(records, [name for name in numbers if name not in reasons])
    chosen = [name for name in numbers if name not in reasons]
    if not chosen:
        raise InputError(
            f'"{records.name}" has no field of measurements among {describe_left_out(reasons)}. '
            "Choose the fields, and check that the file's columns were told apart."
        )
    return chosen, {name: reasons[name] for name in records.columns if name in reasons}


def _refuse_transposed(records: Records, texts: Sequence[str]) -> None:
    """Refuse a table in which these cells name an element for each row, as papers print it."""
    formulas = set(filter(is_formula, set(texts)))
    if len(formulas) >= _FEWEST_FORMULAS and 2 * len(formulas) > len(texts):
        raise InputError(
            f'"{records.name}" has a row for each element, such as "{min(formulas)}". Transpose '
            "it, so that each sample is a row. To cluster the elements themselves, choose the "
            "fields."
        )


def _nearly_empty(records: Records, fields: Sequence[str]) -> dict[str, str]:
    """Return the reason for leaving out each field that is filled too rarely to define a class."""
    rows = slice(None, None, len(records) // ROWS_JUDGED + 1)
    counts = {
        name: int(np.isfinite(rough_numbers(records.columns[name][rows], records.marks)).sum())
        for name in fields
    }
    fewest = _LEAST_FILLED * max(counts.values(), default=0)
    sparse = [name for name, count in counts.items() if 0 < count < fewest]
    # A cell such as "<0.01" is a measurement too.
    return {
        name: "nearly empty"
        for name in sparse
        if sum(bool(without_limit(text)) for text in cell_texts(records.columns[name][rows]))
        < fewest
    }


def class_twins(records: Records, class_field: str) -> list[str]:
    """Return the other fields that have one value for each class, and so give the answer away."""
    rows = slice(None, None, len(records) // ROWS_JUDGED + 1)
    codes = categories(records.columns[class_field][rows])[0]
    return [
        name
        for name, column in records.columns.items()
        if name != class_field and is_twin(rough_numbers(column[rows], records.marks), codes)
    ]
