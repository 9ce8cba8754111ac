"""How good the maps of `classify` are on real surveys, and `classifytable` on real tables.

A survey is a folder with a GeoTIFF for each layer and `geology.tif`, all on one grid.
"""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.features import shapes
from scipy import ndimage
from sklearn.ensemble import RandomForestClassifier

import lithocluster

from ..core.feedback import SILENT
from . import outcrops_tables

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
OUTCROPS, VISITS = 20, 30
Features = list[dict[str, Any]]
Row = dict[str, float]


class Survey:
    """`truth` has the units that cover over 1% of the mapped cells, and 0 elsewhere."""

    def __init__(self, folder: Path) -> None:
        self.files = [file for file in sorted(folder.glob("*.tif")) if file.name != "geology.tif"]
        self.layers = np.array([self._read(file) for file in self.files])
        self.valid = np.isfinite(self.layers).all(axis=0)
        truth = np.nan_to_num(self._read(folder / "geology.tif")).astype(int) * self.valid
        self.units = np.flatnonzero(np.bincount(truth[truth > 0]) > 0.01 * (truth > 0).sum())
        self.truth = truth * np.isin(truth, self.units)
        self.rows, self.columns = np.indices(truth.shape)
        self.side = float(np.sqrt(self.valid.sum()))

    def _read(self, path: Path) -> np.ndarray:
        with rasterio.open(path) as raster:
            self.transform = raster.transform
            return np.asarray(raster.read(1, masked=True).astype(float).filled(np.nan))

    def draw(self, seed: int, within: np.ndarray | bool = True) -> np.ndarray:
        """A mask of 20 cells of each unit, or of half of them if that is fewer."""
        random, taught = np.random.default_rng(seed), np.zeros(self.truth.shape, bool)
        for unit in self.units:
            cells = np.flatnonzero(within & (self.truth == unit))
            taught.flat[random.choice(cells, min(OUTCROPS, len(cells) // 2), replace=False)] = True
        return taught

    def points(self, taught: np.ndarray) -> Features:
        return [
            _feature({"type": "Point", "coordinates": self.transform @ (x + 0.5, y + 0.5)}, unit)
            for (y, x), unit in zip(np.argwhere(taught), self.truth[taught], strict=True)
        ]

    def outline(self, inside: np.ndarray, unit: int = 0) -> Features:
        found = shapes(inside.astype("uint8"), inside, transform=self.transform)
        return [_feature(shape, unit) for shape, _ in found]

    def classify(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's unit, and its probability."""
        result: Any = lithocluster.classify(self.files, features, "unit", feedback=SILENT)
        codes = np.array([0, *(int(unit.character) for unit in result.model.classes)])
        return codes[result.classes], result.confidence


def _feature(geometry: dict[str, Any], unit: int) -> dict[str, Any]:
    return {"type": "Feature", "geometry": geometry, "properties": {"unit": int(unit)}}


def errors(survey: Survey, seed: int) -> Row:
    """Class-balanced error among the outcrops, and in a half that has none."""
    known = survey.truth > 0
    along = (survey.columns, survey.rows)[seed % 2]
    half = (along < np.median(along[known])) == (seed % 4 < 2)
    row = {}
    for kind, visited, tested in (("", known, known), ("far ", half, ~half)):
        taught = survey.draw(seed, visited)
        forest = RandomForestClassifier(random_state=0)
        forest.fit(survey.layers[:, taught].T, survey.truth[taught])
        by_forest = np.zeros_like(survey.truth)
        by_forest[known] = forest.predict(survey.layers[:, known].T)
        nearest = survey.truth[tuple(ndimage.distance_transform_edt(~taught, None, False, True))]
        ours = survey.classify(survey.points(taught))[0]
        masks = [tested & ~taught & (survey.truth == u) for u in np.unique(survey.truth[taught])]
        for name, classes in (("ours", ours), ("forest", by_forest), ("nearest", nearest)):
            wrong = [(classes != survey.truth)[mask].mean() for mask in masks if mask.any()]
            row[kind + name] = float(np.mean(wrong))
    return row


def calibration(survey: Survey, seed: int) -> Row:
    """The share that is right of cells given 75–85%, on the empty squares of a chessboard."""
    side = int(survey.side / 6)
    down, across = np.random.default_rng(seed).integers(2 * side, size=2)
    held = ((survey.rows + down) // side + (survey.columns + across) // side) % 2 == 0
    classes, probability = survey.classify(survey.points(survey.draw(seed, ~held)))
    tested = held & (survey.truth > 0) & (np.abs(probability - 0.8) < 0.05)
    return {"right": float((classes == survey.truth)[tested].mean()) if tested.any() else np.nan}


def visits(survey: Survey, seed: int) -> Row:
    """The share of the wrong cells that 30 suggested visits remove, and that 30 random ones do."""
    taught, known = survey.draw(seed), survey.truth > 0

    def wrong(more: Sequence[int]) -> int:
        seen = taught.copy()
        seen.flat[more] = True
        return int((survey.classify(survey.points(seen))[0] != survey.truth)[known].sum())

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "map.tif")
        lithocluster.classify(survey.files, survey.points(taught), "unit", output=path)
        places = lithocluster.visits(path, area=survey.outline(known), count=VISITS)
    x, y = ~survey.transform @ (np.array(places.values("x")), np.array(places.values("y")))
    suggested = np.ravel_multi_index((y.astype(int), x.astype(int)), known.shape).tolist()
    random, others = np.random.default_rng([seed, 1]), np.flatnonzero(known & ~taught)
    by_chance = np.mean([wrong(random.choice(others, VISITS, False).tolist()) for _ in range(3)])
    before = wrong([])
    return {"suggested": 1 - wrong(suggested) / before, "random": float(1 - by_chance / before)}


def correction(survey: Survey, seed: int) -> Row:
    """After a square is drawn around a wrong cell: the share of it that takes its unit, and the
    share that changes of the map that is over a quarter of its side away."""
    points = survey.points(survey.draw(seed))
    before = survey.classify(points)[0]
    wrong = np.argwhere((survey.truth > 0) & (before != survey.truth))
    row, column = wrong[np.random.default_rng(seed).integers(len(wrong))].tolist()
    down, across, unit = survey.rows - row, survey.columns - column, survey.truth[row, column]
    square = np.maximum(np.abs(down), np.abs(across)) <= max(survey.side / 30, 2)
    after = survey.classify(points + survey.outline(square, unit))[0]
    far = survey.valid & (np.hypot(down, across) > survey.side / 4)
    taken = (after == unit)[square & survey.valid & ~survey.draw(seed)]
    return {"taken": float(taken.mean()), "changed": float((after != before)[far].mean())}


MEASURES: dict[str, Callable[[Survey, int], Row]] = {
    measure.__name__: measure for measure in (errors, calibration, visits, correction)
}


def print_table(title: str, rows: dict[str, Row]) -> None:
    names = list(next(iter(rows.values())))
    print(f"\n| {title} | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
    for label, row in rows.items():
        print(f"| {label} | {' | '.join(f'{row[name]:.1%}' for name in names)} |", flush=True)


def _mean(rows: Sequence[Row]) -> Row:
    return {name: float(np.nanmean([row[name] for row in rows])) for name in rows[0]}


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*MEASURES, "tables"])
    parser.add_argument("--surveys", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--seed", type=int, default=100, help="of the first draw of outcrops")
    parser.add_argument("--draws", type=int, default=8)
    options = parser.parse_args(arguments)
    folders = options.surveys or sorted(path.parent for path in DATA.glob("surveys/*/geology.tif"))
    surveys = {folder.name: Survey(folder) for folder in folders}
    seeds = range(options.seed, options.seed + options.draws)
    for title in options.only or [*MEASURES, "tables"]:
        if title == "tables":
            print_table(title, outcrops_tables.accuracies(DATA))
            continue
        rows = {
            name: _mean([MEASURES[title](survey, seed) for seed in seeds])
            for name, survey in surveys.items()
        }
        print_table(title, rows | {"mean": _mean(list(rows.values()))})
