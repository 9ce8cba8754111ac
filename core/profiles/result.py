"""What a run on profiles found, and its three tables."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers
from ..formats.table import Cell, Table
from ..model.classes import class_hex_colours
from ..validity.choose_k import Choice
from .casts import Campaigns
from .model import CampaignPredictions, ProfileModel

MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# name: label and help
PROFILE_OUTPUTS = {
    "output": ("States", "A row for each campaign or hole, with its state and how well it fits."),
    "summary": ("State table", "Each state's size, months, and mean of every variable."),
    "centroids": ("Centroid profiles", "Each state's mean and quartiles in every depth bin."),
}
# A state's season is the shortest run of months with this share of its campaigns.
_SEASON = 0.9


@dataclass(frozen=True)
class ProfileResult:
    """The model, and the state of each campaign.

    `vectors` is (campaigns, features) in field units. `fitted` tells a fit from the use of a saved
    model, and there is a `choice` if the number of states was chosen.
    """

    model: ProfileModel
    campaigns: Campaigns
    vectors: Floats
    predictions: CampaignPredictions
    fitted: bool
    choice: Choice | None = None

    @property
    def output(self) -> Table:
        """The table with a row for each campaign: its state, and how well it fits."""
        campaigns, predictions = self.campaigns, self.predictions
        states = predictions.classes.tolist()
        flags = zip(states, predictions.fits_none.tolist(), strict=True)
        days = [day and str(day) for day in campaigns.days.tolist()]
        columns: list[tuple[str, type, list[Cell]]] = [
            (campaigns.noun, str, list(campaigns.names)),
            ("date", str, list(days)),
            ("cluster", int, [state or None for state in states]),
            ("character", str, [self.model.characters[s - 1] if s else None for s in states]),
            ("silhouette", float, _cells(predictions.silhouette)),
            ("distance", float, _cells(predictions.distance)),
            ("limit", float, _cells(predictions.limit)),
            ("fits_none", int, [int(flag) if state else None for state, flag in flags]),
            ("coverage", float, _cells(100 * predictions.coverage)),
        ]
        return _table([column for column in columns if column[0] != "date" or campaigns.dated])

    @property
    def summary(self) -> Table:
        """The table with a row for each state: its size, season and means."""
        model, predictions = self.model, self.predictions
        states = range(1, len(model.centroids) + 1)
        groups = [predictions.classes == state for state in states]
        counts = np.array([group.sum() for group in groups])
        silhouettes = [predictions.silhouette[g].mean() if g.any() else np.nan for g in groups]
        columns: list[tuple[str, type, list[Cell]]] = [
            ("Class", int, list(states)),
            ("Character", str, list(model.characters)),
            ("Colour", str, list(class_hex_colours(len(states)))),
            (f"{self.campaigns.noun.title()}s", int, counts.tolist()),
            ("Percent", float, _cells(100 * counts / max(counts.sum(), 1))),
            ("Silhouette", float, _cells(np.array(silhouettes))),
        ]
        if self.campaigns.dated:
            columns.append(("Months", str, [season(months) for months in self.months]))
        for name, means in zip(model.layout.variables, model.means.T, strict=True):
            columns.append((f"Mean {name}", float, _cells(means)))
        return _table(columns)

    @property
    def centroids(self) -> Table:
        """The table of each state's mean and quartiles in every depth bin."""
        model, layout = self.model, self.model.layout
        count = len(model.centroids)
        columns: list[tuple[str, type, list[Cell]]] = [
            ("cluster", int, np.repeat(np.arange(count) + 1, len(layout.bin)).tolist()),
            ("station", str, [layout.stations[index] for index in layout.station] * count),
            ("variable", str, [layout.variables[index] for index in layout.variable] * count),
            ("depth_from", float, _cells(layout.tops) * count),
            ("depth_to", float, _cells(layout.tops + layout.size) * count),
            ("mean", float, _cells(model.centroids)),
            ("q1", float, _cells(model.quartiles[:, 0])),
            ("q3", float, _cells(model.quartiles[:, 1])),
        ]
        return _table(
            [column for column in columns if column[0] != "station" or any(layout.stations)]
        )

    @property
    def months(self) -> Integers:
        """(states, 12): how many campaigns began in each month."""
        days, classes = self.campaigns.days, self.predictions.classes
        known = ~np.isnat(days) & (classes > 0)
        slots = 12 * (classes[known] - 1) + days[known].astype("datetime64[M]").astype(int) % 12
        return np.bincount(slots, minlength=12 * len(self.model.centroids)).reshape(-1, 12)


def season(counts: Integers) -> str:
    """Return the shortest run of months with nine tenths of the 12 counts, such as "Nov–Apr"."""
    if not counts.any():
        return ""
    # (length − 1, first month)
    held = counts[np.add.outer(range(10), range(12)) % 12].cumsum(axis=0)
    enough = np.flatnonzero(held.max(axis=1) >= _SEASON * counts.sum())
    if not len(enough):
        return "all year"
    start = held[enough[0]].argmax()
    return "–".join(dict.fromkeys([MONTHS[start], MONTHS[(start + enough[0]) % 12]]))


def _cells(values: Floats) -> list[Cell]:
    return [float(f"{v:.7g}") if math.isfinite(v) else None for v in values.ravel().tolist()]


def _table(columns: list[tuple[str, type, list[Cell]]]) -> Table:
    rows = zip(*(cells for _, _, cells in columns), strict=True)
    return Table(tuple((name, kind) for name, kind, _ in columns), tuple(rows))
