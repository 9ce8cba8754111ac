"""What a user can set for attribute sections."""

from __future__ import annotations

from dataclasses import dataclass

from ..settings import Settings, setting

LINES_HELP = (
    "Stacked 2D lines as SEG-Y (.sgy, .segy or .seg), or one-band raster sections. Several are "
    "laid side by side, so that they are clustered together."
)
OUTPUT_HELP = "Energy, similarity, dip and entropy, as four bands to cluster."
CRS_HELP = "The CRS of the traces' coordinates, which SEG-Y does not record."


@dataclass(frozen=True, kw_only=True)
class Windows(Settings):
    gate: int = setting(
        11,
        "Gate (samples)",
        "The window's height: about one wavelet. 11 samples span 10 m at 1 m, or 40 ms at 4 ms. "
        "An even number is raised by one.",
        low=3,
        high=201,
        advanced=False,
    )
    step_out: int = setting(
        3,
        "Step-out (traces)",
        "The traces on each side that dip and entropy are measured over.",
        low=1,
        high=25,
        advanced=False,
    )
    grey_levels: int = setting(
        32, "Grey levels", "The side of the co-occurrence matrix for entropy.", low=2, high=256
    )
    signed_dip: bool = setting(
        False,
        "Signed dip",
        "Dip is positive where reflectors deepen to the right and negative to the left, so the "
        "two limbs of a fold fall in different classes.",
    )


@dataclass(frozen=True, kw_only=True)
class Geometry(Settings):
    domain: str = setting(
        "auto",
        "Vertical axis",
        "Automatic takes SEG-Y as time unless its text header says depth, and a raster as depth.",
        choices={"auto": "Automatic", "time": "Two-way time", "depth": "Depth"},
        advanced=False,
    )
    velocity: float = setting(
        2000.0,
        "Velocity (m/s)",
        "Turns two-way time into depth, for the dip and the section's shape. At 2,000 m/s a "
        "millisecond is a metre.",
        low=100,
        high=3e8,
        advanced=False,
    )
    trace_spacing: float = setting(
        0.0, "Trace spacing (m)", "0 takes it from the coordinates.", low=0, high=1e5
    )
    sample_interval: float = setting(
        0.0, "Sample interval (ms or m)", "0 takes it from the file.", low=0, high=1e4
    )
    exaggeration: float = setting(
        0.0,
        "Vertical exaggeration",
        "0 keeps true scale, unless the section would be too thin to read. Dip is not affected.",
        low=0,
        high=1e4,
    )
