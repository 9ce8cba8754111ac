"""Cells that lack some layers: filling them in for a fit, and measuring them for labelling."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..errors import InputError
from ..feedback import Feedback
from ..prototypes import append_norms, nearest
from .scaling import Scaling, reciprocal

# The most complete cells that missing values are taken from
_DONORS = 2000
# The neighbours that fill in a donor where few cells are complete: scikit-learn's default
_KNN_NEIGHBOURS = 5
# Directions with less than this share of the largest variance are left out of a regression.
_NEGLIGIBLE = 1e-5

# The rows of each clr step
Compositions = Sequence[list[int]]


def missing_patterns(values: Floats) -> Iterator[tuple[Mask, Integers]]:
    """Yield each combination of present rows in (rows, cells), and the cells that have it."""
    present = np.isfinite(values)
    packed = np.packbits(present, axis=0)
    order = np.lexsort(packed)
    packed = packed.take(order, axis=1)
    changes = np.flatnonzero((packed[:, 1:] != packed[:, :-1]).any(axis=0)) + 1
    for cells in np.split(order, changes) if len(order) else ():
        yield present[:, cells[0]], cells


def number_missing_patterns(present: Mask) -> tuple[Mask, Integers]:
    """Return the distinct rows of a (samples, rows) mask, and each sample's index into them."""
    packed = np.ascontiguousarray(np.packbits(present, axis=1))
    keys = packed.view(f"V{packed.shape[1]}")[:, 0]
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return present[first], which


def impute_nearest(values: Floats, compositions: Compositions, feedback: Feedback) -> Floats:
    """Fill the gaps in (rows, cells) from the complete cell most alike in the other rows.

    So a unit that lies wholly outside one layer still gets a class, and methods never meet NaN.
    A composition is matched by the ratios among its parts, and centred as its donor is.
    """
    complete = np.isfinite(values).all(axis=0)
    if complete.all():
        return values
    if not (np.isfinite(values).sum(axis=0) > 1).any() or np.isnan(values).all(axis=1).any():
        raise InputError("No cell has a value in every layer. The layers must overlap somewhere.")
    centre, factor = np.nanmean(values, axis=1)[:, None], reciprocal(np.nanstd(values, axis=1))
    if complete.sum() >= min(_DONORS // 4, 0.8 * len(complete)):
        donors = values[:, complete][:, :_DONORS]
    else:
        donors = _impute_donors(values, centre, factor[:, None])
        for rows in compositions:
            donors[rows] -= donors[rows].mean(axis=0)
    result = values.copy()
    for present, cells in missing_patterns(values):
        feedback.check()
        if not present.all():
            donor_scores, scores = donors - centre, values[:, cells] - centre
            partial = _partial_compositions(compositions, present)
            for rows in partial:
                donor_scores[rows] -= donor_scores[rows].mean(axis=0)
                scores[rows] -= scores[rows].mean(axis=0)
            donor_scores, scores = (
                (offsets * factor[:, None])[present] for offsets in (donor_scores, scores)
            )
            chosen = donors[:, nearest(donor_scores.T, append_norms(scores))]
            whole = np.where(present[:, None], values[:, cells], chosen)
            for rows in partial:
                whole[rows] += (chosen[rows] - whole[rows]).mean(axis=0)
            result[:, cells] = whole
    return result


def _partial_compositions(compositions: Compositions, present: Mask) -> list[list[int]]:
    """Return the rows that are present, of each composition that has some of its parts but not
    all."""
    return [
        [row for row in rows if present[row]]
        for rows in compositions
        if present[rows].any() and not present[rows].all()
    ]


def _impute_donors(values: Floats, centre: Floats, factor: Floats) -> Floats:
    """Return donors for a sparse table, in which the few complete rows are no fair sample."""
    from sklearn.impute import KNNImputer

    # The first cells, and enough of those that have each row
    having = (np.flatnonzero(np.isfinite(row))[:_KNN_NEIGHBOURS] for row in values)
    some = values[:, np.union1d(np.arange(min(values.shape[1], _DONORS)), np.hstack(list(having)))]
    scores = KNNImputer(n_neighbors=_KNN_NEIGHBOURS).fit_transform(((some - centre) * factor).T).T
    return np.where(np.isnan(some), scores * reciprocal(factor) + centre, some)


def marginal(
    scaling: Scaling, present: Mask, compositions: Compositions = ()
) -> tuple[Floats, Floats]:
    """Return the two matrices that measure cells which have only the rows that are `present`.

    The first takes their centred values to features, and the second takes a complete point's
    features to that same space.

    Missing rows are replaced by their regression on the others. After sphering, that gives the
    Mahalanobis distance in the marginal of the rows present. Of a composition that lacks some
    parts, only the ratios among the others are used.
    """
    spread = np.sqrt(np.diag(scaling.covariance))
    correlation = scaling.covariance * np.outer(reciprocal(spread), reciprocal(spread))
    matrix = scaling.matrix * spread
    # The projection of standard scores onto what is known of them
    known = np.diag(present.astype(float))
    for rows in _partial_compositions(compositions, present):
        shift = reciprocal(spread[rows])
        known[np.ix_(rows, rows)] -= np.outer(shift, shift) / (shift @ shift or 1)
    inverse = np.linalg.pinv(known @ correlation @ known, _NEGLIGIBLE)
    regression = correlation @ known @ inverse @ known
    back = correlation @ matrix.T @ np.linalg.pinv(matrix @ correlation @ matrix.T, 1e-9)
    return matrix @ regression * reciprocal(spread), matrix @ regression @ back
