"""The command in a pipe, which on Windows takes only the letters of a code page."""

import os
import subprocess
import sys

from lithocluster import api
from lithocluster.tests.support import surveys

_EVERY_HELP = """
import sys
from contextlib import suppress
from lithocluster import cli
for verb in sys.argv[1:]:
    sys.argv[1:] = [verb, "--help"]
    with suppress(SystemExit):
        cli.main()
"""


def in_cp1252(*command):
    variables = os.environ | {"PYTHONIOENCODING": "cp1252"}
    return subprocess.run(command, env=variables, capture_output=True, encoding="cp1252")


def test_the_help_of_every_verb_can_be_piped_and_read():
    verbs = api.verb_names()
    done = in_cp1252(sys.executable, "-c", _EVERY_HELP, *verbs)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("usage: ") == len(verbs) > 30
    assert "\\u" not in done.stdout


def test_a_run_reports_on_layers_of_any_name(tmp_path):
    grids = dict(zip(["Potássio", "钾"], surveys.units(layers=2)[0].values(), strict=True))
    layers = surveys.write_all(tmp_path, grids)
    output = tmp_path / "map.tif"
    done = in_cp1252("lithocluster", "kmeans", *layers, "--clusters=3", "--output", output)
    assert done.returncode == 0, done.stderr
    assert "Potássio" in done.stderr and "\\u94be" in done.stderr
