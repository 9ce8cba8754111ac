"""What a model keeps in order to classify cells with their neighbours."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..mixture import Mixture, whitening
from .neighbours import UPDATES
from .smoothing import Smoothing

# The most that smoothed values can count against a class: odds of 55 to 1. So a thin body whose own
# values are clear survives, even where its edges are too gradual to stop the smoothing.
_OVERRULED = 8.0


@dataclass(frozen=True)
class Context:
    """`own` and `smoothed` are the covariances within classes of the features before and after
    smoothing: (1, features, features) if the classes share one, else one for each."""

    strength: float
    smoothing: Smoothing
    own: Floats
    smoothed: Floats

    def reach(self, axes: int) -> int:
        """The halo that a block needs. Opacity looks one cell further than classes do."""
        return self.smoothing.reach(axes) + UPDATES[axes] + 1

    def costs(self, means: Floats, own: Floats, smoothed: Floats) -> Floats:
        """(classes, cells) from the cells' lifted features, before and after smoothing."""
        table = gaussian_costs(means, self.own, own)
        if self.smoothing.rounds.any():
            wide = gaussian_costs(means, self.smoothed, smoothed)
            wide -= wide.min(axis=0)
            table += wide.clip(max=_OVERRULED, out=wide)
        return table

    def seen_through(self, projection: Floats, noise: Floats) -> Context:
        """For projection @ features, plus independent noise of that covariance."""
        own, smoothed = (projection @ s @ projection.T + noise for s in (self.own, self.smoothed))
        return replace(self, own=own, smoothed=smoothed)


def gaussian_costs(means: Floats, covariances: Floats, lifted: Floats) -> Floats:
    """−2 log density, less a term that a cell has in every class. The neighbours are the prior."""
    if len(covariances) > 1:
        mixture = Mixture(covariances, np.ones(len(means)))
        return mixture.costs(mixture.rows(means), lifted)
    onto = whitening(covariances[0])
    scores = means @ onto.T
    rows = np.column_stack(
        [-2 * scores @ onto, np.zeros(len(means)), np.square(scores).sum(axis=1)]
    )
    return rows.astype(np.float32) @ lifted
