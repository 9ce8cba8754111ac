"""Settings, declared once. The Processing tools and the command are generated from them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any, TypeVar

from .errors import SettingError

SettingsT = TypeVar("SettingsT", bound="Settings")


@dataclass(frozen=True)
class Setting:
    """One parameter. Its type is that of its default; `choices` maps values to labels."""

    default: Any
    label: str
    help: str
    low: float | None = None
    high: float | None = None
    choices: Mapping[str, str] | None = None
    advanced: bool = True
    multiline: bool = False
    # The kinds of data for which it has a meaning, by their axes: tables have 0, and maps 2
    axes: tuple[int, ...] = (0, 2, 3)
    # Its default on maps, if that is another
    on_maps: Any = None
    name: str = ""

    def validate(self, value: Any) -> Any:
        """Return `value` as plain Python, or raise a `SettingError` that says what is allowed."""
        kind = type(self.default)
        if self.choices is not None:
            fits = isinstance(value, str) and value in self.choices
            wanted = "one of " + ", ".join(self.choices)
        elif self.low is not None and self.high is not None:
            fits = isinstance(value, Integral if kind is int else Real)
            fits = fits and self.low <= value <= self.high
            number = "a whole number" if kind is int else "a number"
            wanted = f"{number} from {self.low:,.10g} to {self.high:,.10g}"
        else:
            fits = isinstance(value, kind)
            wanted = "true or false" if kind is bool else "text"
        if not fits:
            raise SettingError(f"{self.label} ({self.name}) must be {wanted}, not {value!r}.")
        return kind(value)


def setting(default: Any, label: str, help: str, **details: Any) -> Any:
    """Declare a field of a `Settings` class; `details` are those of `Setting`."""
    return field(default=default, metadata={"setting": Setting(default, label, help, **details)})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A group of settings that are checked when it is made."""

    @classmethod
    def declared(cls) -> list[Setting]:
        """Return the group's settings, in the order of its fields."""
        return [replace(member.metadata["setting"], name=member.name) for member in fields(cls)]

    @classmethod
    def offered(cls, axes: int) -> list[Setting]:
        """Return the settings for data with so many axes, with their defaults there."""
        return [
            replace(s, default=s.on_maps) if axes == 2 and s.on_maps is not None else s
            for s in cls.declared()
            if axes in s.axes
        ]

    @classmethod
    def for_data(cls: type[SettingsT], axes: int, given: Mapping[str, Any]) -> SettingsT:
        """Build the group from the given settings, and the defaults for data with so many axes."""
        return cls(**{s.name: given.get(s.name, s.default) for s in cls.offered(axes)})

    @classmethod
    def from_mapping(cls: type[SettingsT], stored: Mapping[str, Any]) -> SettingsT:
        """Build the group from those of its settings that a mapping holds, and defaults."""
        return cls(**{s.name: stored[s.name] for s in cls.declared() if s.name in stored})

    def __post_init__(self) -> None:
        for declared in self.declared():
            object.__setattr__(self, declared.name, declared.validate(getattr(self, declared.name)))
