"""From a verb's keyword options to the parts of a job."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import SettingError
from ..core.feedback import Feedback
from ..core.formats.driver import Driver, load_driver
from ..core.pipeline.run import Outputs, Run
from ..core.settings import SettingsT
from ..core.threads import ThreadSettings

if TYPE_CHECKING:
    from ..core.formats.driver import Layer


File = str | os.PathLike[str]


class Options(dict[str, Any]):
    """Each option is removed as it is read, so that any left over are known to be mistakes."""

    def take(self, group: type[SettingsT]) -> SettingsT:
        return group(**{s.name: self.pop(s.name) for s in group.declared() if s.name in self})

    def path(self, name: str) -> Path | None:
        return Path(given) if (given := self.pop(name, None)) else None

    def paths(self, names: Collection[str]) -> dict[str, Path]:
        return {name: path for name in names if (path := self.path(name))}

    def layer(self, name: str) -> Layer | None:
        from ..core.formats.driver import Layer  # the verbs for tables have no use for it

        return Layer(os.fspath(given)) if (given := self.pop(name, None)) else None

    def driver(self) -> Driver:
        return load_driver(self.pop("driver", "rasterio"))

    def feedback(self) -> Feedback:
        return self.pop("feedback", None) or Feedback()

    def extent(self) -> tuple[float, float, float, float] | None:
        given: Sequence[float] | None = self.pop("extent", None)
        if given is None:
            return None
        if len(given) != 4 or not (given[0] < given[2] and given[1] < given[3]):
            raise SettingError(f"The extent must be west, south, east and north, not {given}.")
        return given[0], given[1], given[2], given[3]

    def run(self, outputs: Collection[str], model: str = "", documents: bool = True) -> Run:
        """Take the last options, which are the outputs. `model` is the one that saves a model."""
        paths = self.paths(outputs)
        files = Outputs(
            paths,
            self.path(model),
            self.path("summary") if documents else None,
            self.path("report") if documents else None,
            keep="output" not in paths,
        )
        run = Run(files, self.feedback(), self.take(ThreadSettings).threads)
        self.refuse_rest()
        return run

    def refuse_rest(self) -> None:
        if self:
            raise SettingError(f"There is no option called {', '.join(map(repr, self))}.")
