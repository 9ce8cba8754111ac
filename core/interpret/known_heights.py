"""Which cell of a 3D model each known point is compared with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..arrays import Floats, Integers
from ..errors import InputError
from ..feedback import Feedback
from ..sources.class_raster import ClassRaster
from ..volumes.level_bands import unit_name
from ..volumes.level_raster import LevelRaster


def note_surface(raster: ClassRaster, feedback: Feedback) -> None:
    if raster.solid:
        feedback.note(
            "The known geology is taken to be at the surface, and is compared with the top rock "
            "cell of each column."
        )


@dataclass(frozen=True)
class Heights:
    """A number per point, or NaN: the geometry's "Z", or from a field, an "elevation" or a
    "depth" below the ground. They are in metres, or in feet if the model is."""

    values: Floats
    kind: Literal["Z", "elevation", "depth"]

    def usable(self, feedback: Feedback) -> bool:
        """Whether they place the points. KML and some shapefiles give 2D points a Z of 0."""
        if self.kind != "Z" or np.nan_to_num(self.values).any():
            return True
        if np.isfinite(self.values).any():
            feedback.note(
                "Every point has a Z of 0, which is taken as no Z, and not as sea level. If they "
                "are drill-hole samples, name their elevation field (ELEVATION_FIELD)."
            )
        return False

    def classes(self, points: Floats, crs: str, model: LevelRaster, feedback: Feedback) -> Integers:
        """The class of the cell that holds each of the (2, n) points; 0 where there is none."""
        self._require_kind(model)
        unit = min(model.unit, 1)
        # Depths are written with either sign.
        sign = -1 if model.draped and (self.values > 0).any() else 1
        up = sign * self.values * unit / model.unit
        what = "depth" if model.draped else "elevation"
        feedback.note(
            f"Each point is compared with the cell that holds it, at its {what} in "
            f"{unit_name(unit)}."
        )
        columns = model.under(points, crs)
        classes = model.in_columns(columns, up)[0].astype(np.intp)
        low, high = np.sort(model.levels[[0, -1]] * (-1 if model.draped else 1) * model.unit / unit)
        span = f"whose {what}s run from {low + 0:,.6g} to {high + 0:,.6g} {unit_name(unit)}"
        reasons = {
            f"have no {what}": ~np.isfinite(up),
            "lie beside the model": columns < 0,
            f"lie above or below the model, {span}": (up > model.levels[0])
            | (up < model.levels[-1]),
            "lie in air or in other cells with no class": classes == 0,
        }
        counted = np.zeros(len(up), bool)
        for reason, missed in reasons.items():
            if count := np.count_nonzero(missed & ~counted):
                feedback.note(f"Left out {count:,} of {len(up):,} points, which {reason}.")
            counted |= missed
        if not classes.any():
            raise InputError(
                f'No point lies in a classified cell of "{model.layer.name}", {span}. Check the '
                f"points' {what}s, and the CRS of each layer."
            )
        return classes

    def _require_kind(self, model: LevelRaster) -> None:
        if model.draped and self.kind != "depth":
            raise InputError(
                f'The levels of "{model.layer.name}" are depths below the ground, but the points '
                "have elevations. Name the field that holds their depths (DEPTH_FIELD), or drop "
                "their Z to compare them with the surface."
            )
        if self.kind == "depth" and not model.draped:
            raise InputError(
                f'The levels of "{model.layer.name}" are elevations, so depths cannot be placed in '
                "it. Subtract each depth from its collar's elevation, and name that field "
                "(ELEVATION_FIELD)."
            )
