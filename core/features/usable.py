"""The rule for which layers are worth clustering: not empty or constant ones, nor class codes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from ..arrays import Floats
from ..feedback import Feedback
from ..wording import quoted

EMPTY = "holds no data"
CONSTANT = "is constant"

# A layer with more distinct values than this holds measurements, unless it has a colour table.
_MOST_CODES = 64
# So few values cannot show a gradation, so lying in patches is enough to count as codes.
_FEW_CODES = 4
# The least share of neighbouring cells that are equal in a layer of codes.
# See test_a_categorical_layer_is_left_out_unless_asked_for.
_PATCHY = 0.75
# Between neighbours, measurements skip less than this share of the values that they skip at
# random. See test_a_measurement_in_whole_numbers_is_not_taken_for_codes.
_GRADED = 0.25


def lack_of_variation(pieces: Iterable[Floats]) -> str:
    """Return `EMPTY`, `CONSTANT`, or "" as soon as the pieces of a layer show two values."""
    low, high = np.inf, -np.inf
    for piece in pieces:
        low = min(low, np.fmin.reduce(piece, axis=None, initial=np.inf))
        high = max(high, np.fmax.reduce(piece, axis=None, initial=-np.inf))
        if low < high:
            return ""
    return CONSTANT if low == high else EMPTY


def holds_codes(pieces: Iterable[Floats], has_palette: bool = False) -> bool:
    """Return whether pieces of a grid hold whole numbers that lie in patches and do not grade.

    Numbers that rise step by step are rounded measurements. Zero and one other value are an
    indicator, which measures presence.
    """
    codes = np.empty(0)
    pairs = [np.empty((2, 0))]
    for piece in pieces:
        present = piece[np.isfinite(piece)]
        if (present != np.rint(present)).any():
            return False
        codes = np.union1d(codes, present)
        if len(codes) > _MOST_CODES and not has_palette:
            return False
        for lines in (piece, piece.T):
            pairs.append(np.array([lines[::4, :-1].ravel(), lines[::4, 1:].ravel()]))
    beside = np.hstack(pairs)
    here, there = codes.searchsorted(beside[:, np.isfinite(beside).all(axis=0)])
    if (
        np.count_nonzero(codes) < 2
        or not here.size
        or ((here == there).mean() < _PATCHY and not has_palette)
    ):
        return False
    steps, jumps = np.abs(here - there), np.abs(here - np.random.default_rng(0).permutation(here))
    if len(codes) <= _FEW_CODES or not (steps.any() and jumps.any()):
        return True
    return bool(steps[steps > 0].mean() - 1 > _GRADED * (jumps[jumps > 0].mean() - 1))


def unusable_layers(
    names: Sequence[str], faults: Mapping[str, str], forced: Collection[str], feedback: Feedback
) -> dict[str, str]:
    """Return the reason for each of the `names` that is left out.

    `faults` has `EMPTY`, `CONSTANT`, why it is no measurement, or "" for each layer that the user
    did not skip. Those that are `forced` stay. What is no measurement stays if there is nothing
    better, and so does everything if nothing varies.
    """
    kept = [name for name, fault in faults.items() if not fault or name in forced]
    if not kept:
        kept = [name for name, fault in faults.items() if fault not in (EMPTY, CONSTANT)]
        if kept:
            feedback.note(f"{quoted(kept)}: these look like class codes rather than measurements.")
    reasons = {}
    for name in names:
        if name in (kept or faults):
            continue
        reasons[name] = faults.get(name, "skipped")
        if reasons[name] == EMPTY:
            feedback.warn(f'"{name}" {EMPTY}, so it is left out.')
        elif name in faults and faults[name] != CONSTANT:
            reasons[name] += f' ("{name}: use" keeps it)'
    return reasons
