"""A tool waits only for the packages that its run uses, and offers to install those."""

import sys

import pytest
from qgis.core import QgsProcessingException

from lithocluster.algorithms import packages
from lithocluster.tests.support.every_tool import TOOLS, algorithm, parameters, temporary_outputs

MODULES = [*(module for module, _ in packages.PACKAGES.values()), "scipy", *packages.EXTRAS]


@pytest.fixture
def run_without(inputs, processing, monkeypatch):
    """Run a tool with some modules hidden. Give the extras that were offered, or None if it ran."""

    def run(modules, name, **changes):
        outputs = temporary_outputs(name) | ({} if name == "report" else {"REPORT": None})
        given = parameters(name, inputs) | outputs | changes
        offers = []
        packages.signals.needed.connect(offers.append)
        try:
            with monkeypatch.context() as hidden:
                for module in [*modules, *sys.modules]:
                    if module.partition(".")[0] in modules:
                        hidden.setitem(sys.modules, module, None)
                processing.run(algorithm(name), given)
        except QgsProcessingException as error:
            assert "that this QGIS lacks" in str(error) and "Traceback" not in str(error)
            (extras,) = offers
            return extras
        finally:
            packages.signals.needed.disconnect(offers.append)
        return None

    return run


@pytest.mark.parametrize("name", TOOLS)
def test_with_no_packages_every_tool_runs_or_offers_them(name, run_without):
    extras = {"attributes": ["segyio"], "trainnoise": ["obspy"]}
    offered = run_without(MODULES, name)
    if name == "importgeosoft":
        assert offered is None
    elif name in ("kmeans", *extras):
        assert offered == extras.get(name, [])


def test_only_the_online_trainer_waits_for_minisom(run_without):
    assert run_without(["minisom"], "som") is None
    assert run_without(["minisom"], "som", TRAINER=1) == []


def test_only_a_report_waits_for_plotly(run_without):
    assert run_without(["plotly", "jinja2"], "kmeans") is None
    assert run_without(["plotly"], "kmeans", REPORT="TEMPORARY_OUTPUT") == []


def test_a_package_that_only_the_report_uses_is_offered_too(run_without):
    assert run_without(["sklearn"], "applyprofiles") is None
    assert run_without(["sklearn"], "applyprofiles", REPORT="TEMPORARY_OUTPUT") == []


def test_only_a_table_waits_for_pandas_and_a_csv_file_not_for_openpyxl(run_without):
    assert run_without(["pandas", "openpyxl"], "apply") is None
    assert run_without(["openpyxl"], "applyprofiles") is None
    assert run_without(["pandas"], "applyprofiles") == []


@pytest.mark.parametrize("name", ["apply", "derive", "polygons", "slice3d"])
def test_a_tool_that_fits_nothing_does_not_wait_for_scikit_learn(name, run_without):
    assert run_without(["sklearn"], name) is None


def test_an_error_that_no_package_caused_is_left_as_it_is():
    with pytest.raises(ModuleNotFoundError, match="gneiss"), packages.offering():
        __import__("gneiss")
