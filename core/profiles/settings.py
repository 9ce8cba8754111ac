"""The settings of the profile tools."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..errors import SettingError
from ..limits import MAX_CLUSTERS
from ..settings import Settings, setting
from ..validity.choice import MOST_CLUSTERS

_DEEPEST = 100_000


def _field(label: str, help: str) -> Any:
    return setting("", label, help, advanced=False)


@dataclass(frozen=True, kw_only=True)
class Roles(Settings):
    """Which field says when, where and how deep."""

    date: str = _field("Date", "Without a campaign field, each day is one campaign.")
    campaign: str = _field("Campaign", "Its name or number, for campaigns that last several days.")
    station: str = _field(
        "Station or hole", "With no date and no campaign, the stations or holes are clustered."
    )
    depth: str = _field("Depth", "Or the top of each interval. It may be negative downwards.")
    depth_to: str = _field("Base of each interval", "For logs with from and to depths.")


@dataclass(frozen=True, kw_only=True)
class Screening(Settings):
    min_coverage: float = setting(
        50.0,
        "Least coverage (%)",
        "A campaign with less of the bins stays unclassified. In fitting, a bin that less of the "
        "campaigns reach is left out too.",
        low=1,
        high=100,
    )
    date_order: str = setting(
        "auto",
        "Order of day and month",
        "Needed only if no date in the table shows which comes first.",
        choices={"auto": "As the dates show", "dmy": "Day first", "mdy": "Month first"},
    )


@dataclass(frozen=True, kw_only=True)
class Profiling(Settings):
    clusters: int = setting(
        0,
        "Number of states (0 chooses it)",
        f"With 0, numbers from 2 to {MOST_CLUSTERS} are tried and the best stable one used.",
        low=0,
        high=MAX_CLUSTERS,
        advanced=False,
    )
    bin_size: float = setting(
        0.0,
        "Height of a depth bin (0 chooses it)",
        "With 0 it is 1 m; more for logs over 100 m or samples further apart, less for short "
        "cores.",
        low=0,
        high=_DEEPEST,
        advanced=False,
    )
    skip_top: float = setting(
        -1.0,
        "Depth to start from (-1 chooses it)",
        "With -1, campaigns lose their top 2 m, which follow the day's weather, unless most "
        "rows lie there. Holes lose nothing.",
        low=-1,
        high=_DEEPEST,
    )
    log_skewed: bool = setting(
        True,
        "Take skewed variables in logarithm",
        "Otherwise the few richest samples of an assay decide the states.",
    )
    replicates: int = setting(
        100,
        "Replicates",
        "How many different starts are tried. The best is kept.",
        low=1,
        high=1000,
    )
    seed: int = setting(
        0,
        "Random seed",
        "The same table and seed always give the same states, numbers and colours.",
        low=0,
        high=2**31 - 1,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.clusters == 1:
            raise SettingError(
                "One state tells nothing. Ask for 2 or more, or 0 to have it chosen."
            )
