"""Desurveying against wellpathpy on Babbitt, and context down the blind wells of Panoma."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score

import lithocluster

from ..core.feedback import SILENT
from .outcrops import DATA

_LOGS = ["GR", "ILD", "DeltaPHI", "PHIND", "PE"]
_FIELDS = (_LOGS, [*_LOGS, "RelPos", "Marine"])
_WELL = "Well Name"


def _peer_offsets(survey: pd.DataFrame, depths: Any) -> Any:
    """Return (rows, 3) of east, north and up. wellpathpy stops at the last station, so that
    reading is repeated below the deepest interval."""
    import wellpathpy

    readings = survey.sort_values("AT")[["AT", "DIP", "AZ"]].to_numpy(float)
    end = max(depths.max(), readings[-1, 0]) + 1
    along, dips, azimuths = np.vstack([readings, [end, *readings[-1, 1:]]]).T
    path = wellpathpy.deviation(along, 90 - dips, azimuths % 360).minimum_curvature()
    found = path.resample(depths)
    return np.column_stack([found.easting, found.northing, -found.depth])


def babbitt(folder: Path) -> None:
    """Print how far the middles of the intervals are from wellpathpy's."""
    files = [folder / f"{name}.csv" for name in ("collar", "survey", "assay")]
    ours = lithocluster.desurvey(*files, feedback=SILENT).points.T
    collars, surveys, assays = (pd.read_csv(file, dtype={"BHID": str}) for file in files)
    theirs = np.full_like(ours, np.nan)
    for hole, rows in assays.groupby("BHID"):
        middles = ((rows["FROM"] + rows["TO"]) / 2).sort_values()
        offsets = _peer_offsets(surveys[surveys["BHID"] == hole], middles.to_numpy())
        theirs[middles.index] = collars.set_index("BHID").loc[hole].to_numpy(float) + offsets
    apart = np.linalg.norm(ours - theirs, axis=1)
    print(
        f"Babbitt: {len(apart):,} intervals of {assays['BHID'].nunique()} holes are at most "
        f"{apart.max():.2g} length units from wellpathpy's."
    )


def _beds(logs: pd.DataFrame, classes: pd.Series) -> pd.Series:
    """Return the number of runs of one class in each well."""
    return classes.groupby(logs[_WELL]).agg(lambda well: (well != well.shift()).sum())


def _blind(logs: pd.DataFrame, **options: Any) -> pd.Series:
    """Return each row's facies, as it is predicted from the other wells."""
    wells = []
    for _, well in logs.groupby(_WELL):
        result: Any = lithocluster.classifytable(
            well.drop(columns="Facies"),
            logs.drop(well.index),
            class_field="Facies",
            feedback=SILENT,
            **options,
        )
        facies = np.array([0, *(int(unit.character) for unit in result.model.classes)])
        wells.append(pd.Series(facies[result.classes], well.index))
    return pd.concat(wells).reindex(logs.index)


def panoma(folder: Path) -> None:
    """Print the accuracy and the beds of each well when it is held out, and those of K-means."""
    logs = pd.read_csv(folder / "logs.csv").sort_values([_WELL, "Depth"], ignore_index=True)
    core = _beds(logs, logs["Facies"])
    print(f"\nPanoma: the core of {len(core)} wells has {core.sum()} beds.")
    print("\n| `classifytable` | Right | Beds | Of the core's | In single wells |")
    print("|---|--:|--:|--:|--:|")
    trials: dict[str, dict[str, Any]] = {
        "no context": {"spatial": 0},
        "default": {},
        "normalised": {"normalise": True},
    }
    for fields in _FIELDS:
        for name, options in trials.items():
            facies = _blind(logs, fields=fields, **options)
            beds, right = _beds(logs, facies), (facies == logs["Facies"]).mean()
            print(
                f"| {len(fields)} fields, {name} | {right:.2%} | {beds.sum()} | "
                f"{beds.sum() / core.sum():.0%} | "
                f"{(beds / core).min():.0%} to {(beds / core).max():.0%} |",
                flush=True,
            )
    print(
        "\n| `kmeanstable`, k = 9 | AMI with the core | Beds | Of the core's |\n|---|--:|--:|--:|"
    )
    for fields in _FIELDS:
        for name, options in trials.items():
            classes = lithocluster.kmeanstable(
                logs, fields=fields, clusters=9, feedback=SILENT, **options
            ).classes
            count = _beds(logs, pd.Series(classes)).sum()
            score = adjusted_mutual_info_score(logs["Facies"], classes)
            share = count / core.sum()
            print(f"| {len(fields)} fields, {name} | {score:.3f} | {count} | {share:.0%} |")


def main(arguments: Sequence[str]) -> None:
    argparse.ArgumentParser(description=__doc__).parse_args(arguments)
    if find_spec("wellpathpy"):
        babbitt(DATA / "holes" / "babbitt")
    else:
        print("Babbitt is skipped. It needs: python3 dev.py run pip install wellpathpy")
    panoma(DATA / "holes" / "panoma")
