"""A map that is painted by hand: its start from another map, its models, and its file."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..cells import Sample, Source
from ..errors import InputError
from ..features.recipe import TransformSettings
from ..feedback import SILENT, Feedback
from ..formats.categories import class_key
from ..formats.driver import Driver, Layer
from ..methods.classify.method import Classify
from ..model.classes import MapClass
from ..model.model import Model
from ..pipeline.clustering import cluster
from ..pipeline.run import Outputs, Run
from ..rasters.layer import OpenLayer
from ..rasters.painting import Painter, open_painter
from ..rasters.shapes import Shapes
from ..rasters.source import RasterDataset
from ..rasters.view import Bounds, Picture
from .rerun import follow_fit, replaced_result
from .stored import StoredResult
from .visits import VisitArea, spread_cells

# Red, green and blue, by the `class_key` of a unit
Colours = Mapping[str, tuple[int, int, int]]

# The seeds of a class, and the cells of the map among which they are chosen
_SEEDS, _CANDIDATES = 40, 50_000
# A seed's corners, in cells from its cell's corner
_SEED = np.array([[0.1, 0.9, 0.9, 0.1, 0.1], [0.1, 0.1, 0.9, 0.9, 0.1]])
_PAUSES, _PAUSE_SECONDS = 20, 0.02


def named_units(stored: StoredResult) -> dict[int, MapClass]:
    """Return the classes of a map that are units, by number: those that were learned from labels,
    under those labels, or else those that the user has named."""
    classes = dict(enumerate(stored.classes, 1))
    if stored.model.supervised:
        return {number: item.renamed("") for number, item in classes.items()}
    return {number: item for number, item in classes.items() if item.description}


def seed_strokes(
    stored: StoredResult, driver: Driver, feedback: Feedback
) -> list[tuple[str, Floats]]:
    """Return a unit and a (5, 2) ring for single cells, spread over the surer half of each of a
    map's `named_units`."""
    with driver.session(), closing(OpenLayer(Layer(str(stored.path)), driver, feedback)) as layer:
        cells, numbers, opacities = spread_cells(layer, VisitArea(), _CANDIDATES, driver, feedback)
        grid = layer.grid
    seeds = []
    for number, unit in named_units(stored).items():
        if len(members := np.flatnonzero(numbers == number)):
            sure = members[opacities[members] >= np.median(opacities[members])][:_SEEDS]
            seeds += [(unit.character, grid.locate(cells[:, [at]] + _SEED).T) for at in sure]
    return seeds


@dataclass(frozen=True)
class Ground:
    """The layers that are painted on, and any map whose layers those are."""

    dataset: RasterDataset
    base: StoredResult | None = None

    @property
    def transforms(self) -> TransformSettings:
        """Those of the map, or else the usual ones."""
        return self.base.transforms() if self.base else TransformSettings()

    @property
    def method(self) -> Classify:
        """The map's own settings if it was made from outcrops, and always with position."""
        if self.base and self.base.model.classifier:
            return replace(Classify.from_mapping(self.base.model.settings), layers_only=False)
        return Classify()

    def write_map(
        self, outcrops: Sequence[Shapes], colours: Colours, path: Path, feedback: Feedback
    ) -> None:
        """Run `classify` on the outcrops, and write its map in these colours."""
        base, driver = self.base, self.dataset.driver
        with Run(Outputs({"output": path}), feedback) as run:
            if base and not base.model.supervised:
                run.staging.protect([str(base.path)])
                base = None
            earlier = follow_fit(base, replaced_result(path), driver, run)

            def follow(model: Model, source: Source, sample: Sample, run: Run) -> Model:
                return coloured(earlier(model, source, sample, run) if earlier else model, colours)

            dataset = replace(self.dataset, outcrops=outcrops)
            cluster(dataset, self.method, self.transforms, run, follow)


def coloured(model: Model, colours: Colours) -> Model:
    """Return a model whose units have these colours."""
    classes = (
        replace(item, colour=colours.get(class_key(item.renamed("").character), item.colour))
        for item in model.classes
    )
    return replace(model, classes=tuple(classes))


class Painting:
    """The models and the pictures of a map while it is painted. It is for one thread at a time.

    The layers are opened when they are first needed, and stay open until `close`. `stopped` tells
    whether to give up opening them.
    """

    def __init__(self, ground: Ground, stopped: Callable[[], bool]) -> None:
        self._ground, self._stopped = ground, stopped
        self._files = ExitStack()
        self._painter: Painter | None = None
        # The outcrops of the latest model, that model, and whether it is the last word on them
        self._latest: tuple[object, Model, bool] | None = None

    def models(
        self, outcrops: Sequence[Shapes], colours: Colours, feedback: Feedback
    ) -> Iterator[Model]:
        """Yield a quick model of the outcrops, and then the tuned one that `classify` would fit.

        Neither is fitted again for the same list of outcrops.
        """
        painter = self._open()
        if self._latest is None or self._latest[0] is not outcrops:
            self._latest = outcrops, painter.refit(outcrops, feedback), False
        _, model, final = self._latest
        yield coloured(model, colours)
        if final:
            return
        # The canvas has the processor for a moment, and another stroke may follow.
        for _ in range(_PAUSES):
            feedback.check()
            time.sleep(_PAUSE_SECONDS)
        try:
            model = painter.fit(outcrops, feedback)
        except InputError:  # too few to hold any out
            self._latest = outcrops, model, True
        else:
            self._latest = outcrops, model, True
            yield coloured(model, colours)

    def prepare(self, bounds: Bounds | None, feedback: Feedback) -> None:
        """Read the ground in view, so that the first picture is quick."""
        self._open().measure(bounds, feedback)

    def picture(self, model: Model, bounds: Bounds | None, feedback: Feedback) -> Picture | None:
        """Return one of its models' maps within the bounds, or None if they are off the map."""
        return self._open().picture(model, bounds, feedback)

    def close(self) -> None:
        """Close the layers."""
        self._painter = None
        self._files.close()

    def _open(self) -> Painter:
        if self._painter is None:
            ground, run = self._ground, Run(feedback=replace(SILENT, cancelled=self._stopped))
            opening = open_painter(ground.dataset, ground.method, ground.transforms, run)
            self._painter = self._files.enter_context(opening)
        return self._painter
