"""Tables of inverted soundings: which fields describe the ground, and which the inversion."""

from __future__ import annotations

from collections.abc import Collection

from .hole_fields import BASE, DEPTH, ELEVATION, HOLE, LINE, SOUNDING, TOP, Role, layered_fields

THICKNESS = Role("thickness", ("(?:layer)?(?:thk|thick(?:ness)?)",))
INVESTIGATED = Role(
    "depth of investigation",
    ("doi(?:standard|lower)?|depthofinvestigation", "doi(?:conservative|upper)"),
)
# What can say where the layers are, the most telling first
LAYERING = (THICKNESS, TOP, BASE, DEPTH, ELEVATION)

_INVERTED = "(?:i|inv|inverted|layer|model|mean|final)?"
_RESISTIVITY = f"{_INVERTED}(?:log(?:10)?)?(?:rho|res|resistivity){_INVERTED}"
_CONDUCTIVITY = f"{_INVERTED}(?:log(?:10)?)?(?:sigma|con|cond|conductivity){_INVERTED}"
_ELECTRICAL = Role("resistivity", (_RESISTIVITY, _CONDUCTIVITY))
_OTHER = Role("property", ("chargeability|susceptibility|density|velocity|v[ps]",))
_BY_PRODUCT = Role(
    "record of the inversion",
    (
        *THICKNESS.headings,
        *INVESTIGATED.headings,
        r".*(?:std(?:ev)?|uncertainty|misfit)\d*",
        "res(?:data|total)|residual|rms|chi2?|phi[dm]|lambda|iterations|n?layers?|numdata",
    ),
)
_REASON = "no property of the ground"


def ground_properties(names: Collection[str]) -> list[str]:
    """Return the usual properties among the names.

    Conductivity is the inverse of resistivity, so only one of the two is taken.
    """
    return _ELECTRICAL.candidates(names)[:1] + _OTHER.candidates(names)


def has_layer_columns(names: Collection[str]) -> bool:
    """Whether each row is a sounding, with numbered fields for its layers' values and depths."""
    families = layered_fields(names)
    layered = [name for name, fields in families.items() if len(fields) > 1]
    return bool(_ELECTRICAL.find(layered)) and any(role.find(families) for role in LAYERING)


def inversion_records(names: Collection[str]) -> dict[str, str]:
    """Return the reason for leaving out each field of an inversion that is no property.

    Other tables give none: in a well's log, "PHID" is a porosity and not a misfit.
    """
    families = layered_fields(names)
    if has_layer_columns(names):
        kept = {field for name in ground_properties(families) for field in families[name]}
        return {name: _REASON for name in names if name not in kept}
    on_lines = (LINE.find(names) or SOUNDING.find(names)) and not HOLE.find(names)
    if on_lines and _ELECTRICAL.find([*names, *families]):
        return dict.fromkeys(_BY_PRODUCT.candidates(names), _REASON)
    return {}
