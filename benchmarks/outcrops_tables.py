"""`classifytable` against a random forest and an SVM, on basalts and on blind wells."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import lithocluster

from ..core.feedback import SILENT
from ..core.tables.source import PRESETS

_LOGS = ["GR", "ILD", "DeltaPHI", "PHIND", "PE"]


def _right(
    training: pd.DataFrame, test: pd.DataFrame, fields: list[str], label: str
) -> pd.DataFrame:
    """For each method, whether it gets each row of the test right. Unclassified is wrong."""
    result: Any = lithocluster.classifytable(
        test, training, class_field=label, fields=fields, feedback=SILENT
    )
    names = np.array(["", *(unit.character for unit in result.model.classes)])
    given = {"ours": names[result.classes]}
    rivals = {"forest": RandomForestClassifier(random_state=0), "SVM": SVC()}
    for name, rival in rivals.items():
        steps = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), rival)
        given[name] = steps.fit(training[fields], training[label].astype(str)).predict(test[fields])
    return pd.DataFrame(given).eq(test[label].astype(str).to_numpy(), axis=0)


def accuracies(data: Path) -> dict[str, dict[str, float]]:
    training, test = (pd.read_csv(data / "basalts" / f"{n}.csv") for n in ("training", "test"))
    elements = PRESETS["basalt-elements"].split()
    rows = {
        "basalts, all 51 fields": _right(training, test, list(training.columns[4:]), "AFFINITY"),
        "basalts, 14 elements": _right(training, test, elements, "AFFINITY"),
    }
    logs = pd.read_csv(data / "holes" / "panoma" / "logs.csv")
    for fields in (_LOGS, [*_LOGS, "RelPos", "Marine"]):
        rows[f"Panoma, blind wells, {len(fields)} fields"] = pd.concat(
            _right(logs.drop(well.index), well, fields, "Facies")
            for _, well in logs.groupby("Well Name")
        )
    return {name: right.mean().to_dict() for name, right in rows.items()}
