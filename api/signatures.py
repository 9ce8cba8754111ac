"""A verb's signature and the list of parameters in its docstring, made from its options.

`scripts/stub.py` writes the same signatures to `__init__.pyi`, for editors and type checkers.
"""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import wraps
from typing import Any

from ..core.errors import SettingError
from ..core.settings import Setting
from ..core.threads import ThreadSettings
from .common import THE_MAP, Argument, Option

Verb = Callable[..., Any]

PARAMETERS_HEADING = "Parameters\n----------"
_FEEDBACK = Argument(
    "feedback",
    "Functions that take notes and progress, and say when to stop.",
    annotation="Feedback | None",
)
_WIDTH = 88


@dataclass(frozen=True)
class Keyword:
    """One option of a verb, with its type as source text."""

    name: str
    annotation: str
    default: Any
    help: str


def verb(*options: Option, axes: int = 2) -> Callable[[Verb], Verb]:
    """Make a verb of a function that takes `**options`, and refuse any option but these.

    Every verb also has `threads` and `feedback`. Settings are those for data with so many `axes`.
    An `Argument` that the function already names only adds its help. The function is passed just
    the options that the caller gave, so defaults still come from the settings.
    """

    def decorate(function: Verb) -> Verb:
        keywords = _keywords([*options, ThreadSettings, _FEEDBACK], axes)
        signature = _signature(function, keywords)

        @wraps(function)
        def checked(*arguments: Any, **given: Any) -> Any:
            if unknown := [name for name in given if name not in signature.parameters]:
                raise _unknown_options(unknown, signature)
            if THE_MAP in options:
                arguments = _with_result_first(next(iter(signature.parameters)), arguments, given)
            return function(*arguments, **given)

        checked.__signature__ = signature  # type: ignore[attr-defined]
        checked.__doc__ = _docstring(function, signature, keywords)
        # Where help() says that it is, and where pickle looks for it
        checked.__module__ = __name__.rsplit(".", 2)[0]
        return checked

    return decorate


def _with_result_first(
    first: str, arguments: tuple[Any, ...], given: dict[str, Any]
) -> tuple[Any, ...]:
    """Return the arguments with the map first, which is taken out of `given` under either name."""
    spellings = (*arguments[:1], given.pop(first, None), given.pop("result", None))
    maps = [value for value in spellings if value is not None]
    if len(maps) != 1:
        raise SettingError("Give the map once: as the first argument, or as result.")
    return (*maps, *arguments[1:])


def _unknown_options(names: list[str], signature: inspect.Signature) -> SettingError:
    alike = get_close_matches(names[0], signature.parameters, 1, cutoff=0.75)
    hint = f" Did you mean {alike[0]!r}?" if alike else ""
    return SettingError(f"There is no option called {', '.join(map(repr, names))}.{hint}")


def _keywords(options: Iterable[Option], axes: int) -> list[Keyword]:
    keywords = []
    for option in options:
        if isinstance(option, Argument):
            keywords.append(Keyword(option.name, option.annotation, option.default, option.help))
        else:
            # The settings that most runs need come first, as in a dialog.
            settings = sorted(option.offered(axes), key=lambda setting: setting.advanced)
            keywords += map(_setting_keyword, settings)
    return keywords


def _setting_keyword(setting: Setting) -> Keyword:
    annotation, help = type(setting.default).__name__, f"{setting.label}. {setting.help}"
    if setting.choices:
        annotation = f"Literal[{', '.join(map(repr, setting.choices))}]"
        help += "".join(f' "{value}": {label}.' for value, label in setting.choices.items())
    elif setting.low is not None and setting.high is not None:
        help += f" From {setting.low:,.10g} to {setting.high:,.10g}."
    return Keyword(setting.name, annotation, setting.default, help)


def _signature(function: Verb, keywords: Iterable[Keyword]) -> inspect.Signature:
    """Return the function's signature, with the keywords in place of `**options`."""
    own = inspect.signature(function)
    named = [item for item in own.parameters.values() if item.kind != item.VAR_KEYWORD]
    added = [
        inspect.Parameter(
            keyword.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=keyword.default,
            annotation=keyword.annotation,
        )
        for keyword in keywords
        if keyword.name not in own.parameters
    ]
    return own.replace(parameters=[*named, *added])


def _docstring(function: Verb, signature: inspect.Signature, keywords: Iterable[Keyword]) -> str:
    """Return the function's docstring, and then its parameters in numpy's style."""
    helps = {keyword.name: keyword.help for keyword in keywords}
    lines = [inspect.getdoc(function) or "", "", PARAMETERS_HEADING]
    for name, item in signature.parameters.items():
        if name in helps:
            default = "" if item.default in (None, item.empty) else f", default {item.default!r}"
            lines.append(f"{name} : {item.annotation}{default}")
            lines.append(textwrap.indent(textwrap.fill(helps[name], _WIDTH), "    "))
    return "\n".join(lines)
