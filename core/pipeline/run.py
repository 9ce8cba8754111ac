"""One run of any tool: the outputs that were asked for, its log, and its staged files."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import TracebackType
from typing import Any

from ... import __version__
from ..errors import Cancelled, OutputError
from ..feedback import Caution, Feedback
from ..formats.output_checks import CSV, HTML, JSON, require_ending
from ..formats.staging import Companions, Staging, writing
from ..formats.table import Table
from ..report.data import GRID, RunRecord, Terms

# The labels and help texts of the outputs that most tools have
MODEL_OUTPUT = ("Model", "The fitted model as JSON, for classifying another area in the same way.")
SUMMARY_OUTPUT = ("Class table", "Each class's size, and its quartiles and level in every layer.")
REPORT_OUTPUT = ("Report", "One HTML page that works offline and prints well.")


@dataclass(frozen=True)
class Outputs:
    """The files that a run should write.

    `paths` holds the tool's own outputs by name, such as "output" or "silhouette". With `keep`,
    the results for each cell are also returned as arrays.
    """

    paths: Mapping[str, Path] = field(default_factory=dict)
    model: Path | None = None
    summary: Path | None = None
    report: Path | None = None
    keep: bool = False


class Run:
    """What every job is given besides its data and settings.

    The caller owns it, and can add files of its own to `staging`. All files are put in place on
    leaving the `with` block, or none if there was an error. `threads` is 0 for one per core.

        with Run(Outputs({"output": Path("classes.tif")})) as run:
            cluster(dataset, KMeans(clusters=8), TransformSettings(), run)
    """

    def __init__(
        self, outputs: Outputs | None = None, feedback: Feedback | None = None, threads: int = 0
    ) -> None:
        self.outputs = outputs or Outputs()
        self.threads = threads
        self.staging = Staging()
        self._notes: list[str] = []
        self.feedback = (feedback or Feedback()).keeping(self._notes)

    def __enter__(self) -> Run:
        outputs = self.outputs
        for path, written in (
            (outputs.model, JSON),
            (outputs.summary, CSV),
            (outputs.report, HTML),
        ):
            if path:
                require_ending(path, written)
                self.staging.claim(path)
        return self

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.staging.__exit__(error_type, error, traceback)

    @property
    def warnings(self) -> list[str]:
        """The warnings that it has given so far."""
        return [str(note) for note in self._notes if isinstance(note, Caution)]

    def stage(self, start: float, end: float) -> Run:
        """Return the same run, with its progress from 0 to 1 mapped onto `start` to `end`."""
        part = copy.copy(self)
        part.feedback = self.feedback.stage(start, end)
        return part

    def protect(self, inputs: Iterable[str]) -> None:
        """Refuse, before any work, outputs that would replace these inputs or cannot be written."""
        self.staging.protect(inputs)
        for path in filter(None, (self.outputs.model, self.outputs.summary)):
            self.staging.draft(path)

    def reserve_rasters(self, inputs: Iterable[str]) -> dict[str, Path]:
        """Protect the inputs, and return a draft GeoTIFF for each of `outputs.paths`."""
        self.protect(inputs)
        return {
            name: self.staging.reserve_raster(path) for name, path in self.outputs.paths.items()
        }

    def reserve_tables(
        self, inputs: Iterable[str], companions: Companions = lambda path: ()
    ) -> dict[str, Path]:
        """Protect the inputs, and return a draft table for each of `outputs.paths`."""
        self.protect(inputs)
        for path in self.outputs.paths.values():
            require_ending(path, CSV)
        return {
            name: self.staging.reserve(path, companions)
            for name, path in self.outputs.paths.items()
        }

    def write(self, path: Path | None, write: Callable[[Path], object]) -> None:
        """Call `write` with the draft of a claimed output, if that output was asked for."""
        if path:
            with writing(path):
                write(self.staging.draft(path))

    def write_table(self, path: Path | None, table: Table) -> None:
        """Write a table to a claimed output, if that output was asked for."""
        self.write(path, table.write_csv)

    def record(
        self,
        title: str,
        inputs: Iterable[tuple[str, str]],
        parameters: Mapping[str, Any],
        terms: Terms = GRID,
    ) -> RunRecord:
        """Return a report's record of the run. `inputs` pairs layers' names with their files'."""
        return RunRecord(title, __version__, tuple(inputs), parameters, tuple(self._notes), terms)

    def write_report(self, write: Callable[[Path, Feedback], None]) -> None:
        """Call `write` with the report's draft, if one was asked for. This is a run's last step.

        If the report fails or is cancelled, the other results are still kept, unless that would
        leave them beside the report of an earlier run.
        """
        self.feedback.check()
        path = self.outputs.report
        if not path:
            return
        try:
            self.write(path, lambda draft: write(draft, self.feedback.stage(1, 1)))
        except Cancelled:
            if path.is_file():
                raise
            self.staging.discard(path)
            self.feedback.warn("The report was cancelled. The other results were already complete.")
        except ModuleNotFoundError:  # the caller may offer to install it
            raise
        except Exception as error:
            if path.is_file():
                raise OutputError(f"The report failed, so nothing was replaced. {error}") from error
            self.staging.discard(path)
            self.feedback.warn(f"The report failed, but the other results are complete. {error}")
