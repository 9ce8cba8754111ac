"""The table that opens a run: what was decided for each layer or field."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ..cells import Sample
from ..feedback import Feedback
from ..wording import aligned_rows, listed, percent

# A longer table has one row for all the layers that are alike.
_MOST_ROWS = 40


def decision(name: str, steps: Mapping[str, Sequence[str]], left_out: Mapping[str, str]) -> str:
    """Return how a layer is used, or why it is not."""
    if name in left_out:
        return f"left out: {left_out[name]}"
    return ", ".join(steps.get(name, ())) or "as it is"


def log_decisions(
    sample: Sample,
    units: Mapping[str, str],
    steps: Mapping[str, Sequence[str]],
    left_out: Mapping[str, str],
    feedback: Feedback,
) -> None:
    """Log each layer of the sample with its `steps`, and then the reason for each other layer."""
    rows = [
        (name, units.get(name, ""), percent(share), decision(name, steps, left_out))
        for name, share in zip(sample.names, sample.missing, strict=True)
    ]
    rows += [(name, units.get(name, ""), "", decision(name, steps, left_out)) for name in left_out]
    if len(rows) > _MOST_ROWS:
        alike = defaultdict(list)
        for row in rows:
            alike[row[1:]].append(row[0])
        rows = [(listed(names, len(names)), *rest) for rest, names in alike.items()]
    for line in aligned_rows([(sample.nouns[1].capitalize(), "Unit", "Missing", "Used"), *rows]):
        feedback.note(line)
