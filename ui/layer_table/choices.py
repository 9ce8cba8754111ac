"""The texts of TRANSFORMS and NAMES, edited one layer at a time.

A line that names one layer in full is that layer's own. No other line is ever rewritten, except to
follow a layer that it names when that is renamed.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from ...core.errors import SettingError
from ...core.features.recipe import parse_steps, plain_marks, recipe_lines, split_comment
from ...core.features.transforms import KINDS
from ...core.names import given_names, name_key, one_line

# The steps that each column of the table edits
USE = ("use", "skip")
TRANSFORM = (*KINDS, "none")
WEIGHT = ("weight",)


class Choices:
    """The two texts, and the layers that they refer to.

    What was chosen for a layer is kept by its origin, so it follows the layer when the selection
    is reordered, and returns with a layer that was taken out.
    """

    def __init__(self) -> None:
        self.transforms = ""
        self.names = ""
        # Each layer's origin and its own name. It is empty while a new selection is being read.
        self.layers: list[tuple[object, str]] = []
        self._renamed: dict[object, str] = {}
        self._put_aside: dict[object, list[str]] = {}
        # The name that `transforms` has for each layer of the previous selection
        self._previous: dict[object, str] = {}

    def layer_names(self) -> list[str]:
        """Return the names that a run would give the layers."""
        given = given_names(self.names, unique=False)
        return given if len(given) == len(self.layers) else [name for _, name in self.layers]

    def replace_transforms(self, text: str) -> None:
        """Take a text that was written for the present selection."""
        self.transforms, self._previous = text, {}

    def leave_selection(self) -> None:
        """Take back the names, which go by order, until `select` gives the new layers."""
        if not self.layers:
            return
        self._previous = self._by_origin()
        if len(given_names(self.names, unique=False)) in (0, len(self.layers)):
            for origin, own in self.layers:
                self._renamed.pop(origin, None)
                if self._previous[origin] != own:
                    self._renamed[origin] = self._previous[origin]
            self.names = ""
        self.layers = []

    def select(self, layers: Sequence[tuple[object, str]]) -> None:
        """Take the layers of a new selection, and bring both texts up to date with it."""
        self.leave_selection()
        self.layers = list(layers)
        if not self.names:
            self._write_names([self._renamed.get(origin, own) for origin, own in layers])
        now, lines = self._by_origin(), recipe_lines(self.transforms)
        for origin, name in self._previous.items():
            # Another layer of the same name, as from the next area, takes the lines over.
            if origin not in now and name not in now.values():
                self._put_aside[origin] = [line for line in lines if _own_steps(line, name)]
                lines = [line for line in lines if not _own_steps(line, name)]
        moved = {name: now[origin] for origin, name in self._previous.items() if origin in now}
        lines = [_with_names(line, moved) for line in lines]
        for origin, name in now.items():
            returning = self._put_aside.pop(origin, [])
            if not any(_own_steps(line, name) for line in lines):
                lines += [
                    f"{_quote([name])}:{_parts(line)[1]}{_parts(line)[2]}" for line in returning
                ]
        self._write_lines(lines)
        self._previous = {}

    def rename(self, row: int, name: str) -> None:
        """Rename a layer in both texts. A blank restores its own name."""
        names = self.layer_names()
        old, new = names[row], one_line(plain_marks(name).replace('"', "")) or self.layers[row][1]
        if name_key(new) in map(name_key, names[:row] + names[row + 1 :]):
            raise SettingError(f'Another layer is called "{new}". The names must all differ.')
        self._write_names([*names[:row], new, *names[row + 1 :]])
        self._write_lines([_with_names(line, {old: new}) for line in recipe_lines(self.transforms)])

    def steps(self, name: str, words: Collection[str]) -> list[str]:
        """Return those steps of a layer's own lines that begin with one of the words."""
        steps = [step for line in recipe_lines(self.transforms) for step in _own_steps(line, name)]
        return [step for step in steps if step.split()[0] in words]

    def set_steps(self, name: str, words: Collection[str], text: str) -> None:
        """Put the steps of a text in the place of `steps(name, words)`."""
        new = _written_steps(text, f"{name}: {text}")
        lines = recipe_lines(self.transforms)
        # The last word on whether a layer is used counts, so that one always goes at the end.
        waiting, last = ([], new) if words == USE else (new, [])
        for index, line in enumerate(lines):
            own = _own_steps(line, name)
            steps: list[str] = []
            for step in own:
                if step.split()[0] in words:
                    steps, waiting = steps + waiting, []
                else:
                    steps.append(step)
            if steps != own:
                lines[index] = _own_line(name, steps, _parts(line)[2])
        lines = list(filter(None, lines))
        if added := waiting + last:
            joined = lines.pop() if lines and _own_steps(lines[-1], name) else ""
            lines.append(_own_line(name, _own_steps(joined, name) + added, _parts(joined)[2]))
        self._write_lines(lines)

    def set_used(self, name: str, used: bool) -> None:
        """Take back the layer's own word against that, or else add one for it."""
        word, opposite = USE if used else reversed(USE)
        self.set_steps(name, USE, "" if opposite in self.steps(name, USE) else word)

    def toggle_shared(self, names: Sequence[str], word: str) -> None:
        """Add a line that gives several layers one step, or remove it if it is there."""
        line, lines = f"{_quote(names)}: {word}", recipe_lines(self.transforms)
        self._write_lines([x for x in lines if x != line] if line in lines else [*lines, line])

    def has_other_lines(self) -> bool:
        """Return whether the transforms hold anything that the table's cells cannot edit."""
        names, lines = self.layer_names(), filter(None, recipe_lines(self.transforms))
        return any(
            "#" in line or "group" in line or not any(_own_steps(line, name) for name in names)
            for line in lines
        )

    def _by_origin(self) -> dict[object, str]:
        origins = [origin for origin, _ in self.layers]
        return dict(zip(origins, self.layer_names(), strict=True))

    def _write_names(self, names: list[str]) -> None:
        self.names = "" if names == [own for _, own in self.layers] else _quote(names)

    def _write_lines(self, lines: list[str]) -> None:
        if lines != recipe_lines(self.transforms):
            self.transforms = "\n".join(filter(None, lines))


def _parts(line: str) -> tuple[str, str, str]:
    """Return the text of a line's layers, of its steps, and of its comment."""
    asked, comment = split_comment(line)
    subjects, _, steps = asked.rpartition(":")
    return subjects, steps, comment


def _own_steps(line: str, name: str) -> list[str]:
    """Return the steps of a line that is sound and names only this layer, or else none."""
    subjects, steps, _ = _parts(line)
    if name_key(one_line(subjects)) in (name_key(name), name_key(f'"{name}"')):
        with suppress(SettingError):
            return _written_steps(steps, line)
    return []


def _written_steps(text: str, line: str) -> list[str]:
    return [
        " ".join([word, *(f"{number:.16g}" for number in numbers)])
        for word, numbers in parse_steps(text, line)
    ]


def _own_line(name: str, steps: Sequence[str], comment: str) -> str:
    return f"{_quote([name])}: {', '.join(steps)}{comment}" if steps else comment.strip()


def _with_names(line: str, new_names: Mapping[str, str]) -> str:
    """Return the line with the layers that it names under their new names."""
    subjects, steps, comment = _parts(line)
    new = {name_key(old): name for old, name in new_names.items() if old != name}
    whole = one_line(subjects)
    named = [whole] if name_key(whole) in new else given_names(subjects, unique=False)
    renamed = [new.get(name_key(name), name) for name in named]
    return line if renamed == named else f"{_quote(renamed)}:{steps}{comment}"


def _quote(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' if re.search("[,;#]", name) else name for name in names)
