"""The benchmark of every tool keeps up with the tools."""

from inspect import signature

import lithocluster
from lithocluster.benchmarks.sweep import tools as sweep
from lithocluster.tests.support.every_tool import TOOLS, algorithm


def test_the_sweep_has_every_tool_with_options_that_it_takes(qgis):
    assert sorted(tool.name for tool in sweep.TOOLS) == sorted(TOOLS)
    for tool in sweep.TOOLS:
        defined = algorithm(tool.name).parameterDefinition
        assert [name for name in tool.parameters if defined(name) is None] == [], tool.name
        if "API" in tool.interfaces:
            taken = signature(getattr(lithocluster, tool.name)).parameters
            assert tool.options.keys() - taken.keys() == set(), tool.name
