"""What help(), an editor and a type checker show of the API."""

import doctest
import inspect
import pickle
import pydoc
import re
from pathlib import Path

import numpy as np
import pytest

import lithocluster
from lithocluster import api, cli
from lithocluster.core.methods import METHODS
from lithocluster.scripts import stub

VERBS = sorted(api.verb_names())
ROOT = Path(__file__).resolve().parents[2]


def parameters(name):
    return inspect.signature(getattr(lithocluster, name)).parameters


@pytest.mark.parametrize("name", VERBS)
def test_every_parameter_is_named_typed_and_documented(name):
    docstring = getattr(lithocluster, name).__doc__
    for item in parameters(name).values():
        assert item.kind not in (item.VAR_KEYWORD, item.VAR_POSITIONAL), "Decorate it with @verb."
        assert item.annotation is not item.empty
        assert re.search(rf"`{item.name}`|^{item.name} : ", docstring, re.MULTILINE), item.name


@pytest.mark.parametrize("name", VERBS)
def test_a_verb_has_the_commands_options_with_their_defaults_and_choices(name):
    verbs = cli.build_parser(name)._subparsers._group_actions[0].choices
    flags = verbs[name]._actions if name in verbs else []
    for flag in (flag for flag in flags if flag.dest not in ("help", "quiet", "data")):
        item = parameters(name)[flag.dest]
        assert flag.required or flag.default == item.default, flag.dest
        assert all(repr(choice) in item.annotation for choice in flag.choices or ())


@pytest.mark.parametrize("method", METHODS)
def test_the_defaults_in_a_signature_are_those_of_the_settings(method):
    settings = METHODS[method]()
    for setting in settings.offered(0):
        item = parameters(f"{method}table")[setting.name]
        assert item.default == getattr(settings, setting.name)


def test_a_run_records_the_defaults_that_its_signature_shows():
    grid = np.random.default_rng(0).normal(size=(12, 12))
    settings = lithocluster.kmeans(grid, clusters=2).model.settings
    shown = {name: item.default for name, item in parameters("kmeans").items() if name in settings}
    assert shown | {"clusters": 2} == settings
    assert (shown["spatial"], parameters("kmeans3d")["spatial"].default) == (1, 0)


def test_help_shows_the_options_and_the_package_lists_its_verbs():
    text = pydoc.plain(pydoc.render_doc(lithocluster.kmeans))
    assert "clusters : int, default 0" in text
    assert "**options" not in text
    assert "kmeanstable(" in pydoc.plain(pydoc.render_doc(lithocluster))


def test_jupyter_completes_verbs_and_options():
    jedi = pytest.importorskip("jedi")

    def completions(code):
        names = [{"lithocluster": lithocluster}]
        return [completion.name for completion in jedi.Interpreter(code, names).complete()]

    assert "kmeanstable" in completions("lithocluster.kme")
    assert "clusters=" in completions("lithocluster.kmeans([], clus")


def test_a_verb_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(lithocluster.kmeans)) is lithocluster.kmeans


def test_the_examples_in_the_docstrings_run():
    runner, names = doctest.DocTestRunner(), {"np": np}
    names |= {name: getattr(lithocluster, name) for name in VERBS}
    for name in VERBS:
        runner.run(doctest.DocTestParser().get_doctest(names[name].__doc__, names, name, None, 0))
    assert runner.tries
    assert not runner.failures


def test_the_stub_is_current():
    advice = "Run: python3 dev.py run python -m lithocluster.scripts.reference"
    assert stub.STUB.read_text(encoding="utf-8") == stub.generate_stub(), advice


def test_the_exported_names_are_those_of_the_manual():
    reference = (ROOT / "docs/reference/api.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^## (\w+)$", reference, re.MULTILINE)) == set(lithocluster.__all__)
    pages = [ROOT / "README.md", *ROOT.glob("docs/guide/*.md")]
    guide = " ".join(page.read_text(encoding="utf-8") for page in pages)
    assert set(re.findall(r"\blithocluster\.(\w+)\(", guide)) <= set(lithocluster.__all__)
