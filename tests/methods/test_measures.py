"""What a method declares is what its models give."""

import numpy as np
import pytest

import lithocluster
from lithocluster.core.methods import METHODS
from lithocluster.core.model.measures import MEASURES


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_a_result_has_the_measures_that_its_method_declares(method):
    rocks = np.repeat(["granite", "basalt"], 60)
    table = {"K": (rocks == "granite") * 4 + np.random.default_rng(0).normal(10, size=120)}
    labels = {"training": table | {"rock": rocks}, "class_field": "rock"}
    verb = getattr(lithocluster, f"{method.name}table")
    result = verb(table, **labels) if method.supervised else verb(table)
    assert result.model.measures == method.measures
    assert result.arrays.keys() & MEASURES.keys() == {measure.name for measure in method.measures}
