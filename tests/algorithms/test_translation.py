"""A translation made from the template, with Qt's own compiler, reaches all that tools show."""

import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from qgis.core import QgsProcessingParameterEnum

from lithocluster import classFactory
from lithocluster.algorithms import provider, text
from lithocluster.algorithms.text import tr
from lithocluster.scripts.translation import write_template


class SecondProvider(provider.Provider):
    """To stand beside the English one, which other tests share."""

    def id(self):
        return "translated"


@pytest.fixture(scope="module")
def template(qgis, tmp_path_factory):
    path = tmp_path_factory.mktemp("i18n") / "lithocluster.ts"
    write_template(path)
    return path


@pytest.fixture
def translated(qgis, template, tmp_path, monkeypatch):
    """The plugin in a Brazilian QGIS, with a "Portuguese" that puts each text in «»."""
    if shutil.which("lrelease") is None:
        pytest.skip("needs Qt's lrelease")
    document = ElementTree.parse(template)
    for message in document.iter("message"):
        message.find("translation").clear()
        message.find("translation").text = f"«{message.findtext('source')}»"
    document.write(tmp_path / "lithocluster_pt.ts", encoding="utf-8")
    subprocess.run(["lrelease", "-silent", tmp_path / "lithocluster_pt.ts"], check=True)
    monkeypatch.setattr(text, "TRANSLATIONS", tmp_path)
    monkeypatch.setattr("lithocluster.plugin.Provider", SecondProvider)
    monkeypatch.setattr("lithocluster.algorithms.packages.deactivate", lambda: None)
    qgis.setTranslation("pt_BR")
    plugin = classFactory(None)
    plugin.initProcessing()
    yield plugin
    plugin.unload()
    qgis.setTranslation("en")


def tools(qgis, provider_id):
    return qgis.processingRegistry().providerById(provider_id).algorithms()


def identity(tool):
    parameters = [(each.name(), each.defaultValue()) for each in tool.parameterDefinitions()]
    return tool.name(), tool.groupId(), parameters, [o.name() for o in tool.outputDefinitions()]


def test_the_template_has_each_text_once_and_no_translation(template):
    messages = list(ElementTree.parse(template).iter("message"))
    sources = [message.findtext("source") for message in messages]
    assert len(sources) == len(set(sources))
    assert {"Rank anomalies", "5. Models in 3D", "Volume in km³", "Open Demo Survey"} <= set(
        sources
    )
    assert not any(message.findtext("translation") for message in messages)


def test_all_that_a_tool_shows_is_translated_once(qgis, translated):
    for tool in (each.create() for each in tools(qgis, "translated")):
        shown = [tool.displayName(), tool.group(), tool.shortDescription()]
        shown += [output.description() for output in tool.outputDefinitions()]
        for parameter in tool.parameterDefinitions():
            shown += filter(None, [parameter.description(), parameter.help()])
            if isinstance(parameter, QgsProcessingParameterEnum):
                shown += parameter.options()
        assert [each for each in shown if not each.startswith("«") or "««" in each] == []
        if tool.name() != "install":  # its help is built around commands for this machine
            assert tool.shortHelpString().count("«") == len(tool.tool.about)


def test_ids_and_defaults_do_not_change_with_the_language(qgis, translated):
    assert [identity(tool) for tool in tools(qgis, "translated")] == [
        identity(tool) for tool in tools(qgis, "lithocluster")
    ]
    groups = {tool.group(): tool.groupId() for tool in tools(qgis, "translated")}
    assert (groups["«2. Cluster rasters»"], groups["«5. Models in 3D»"]) == ("rasters", "3dgrids")


def test_unloading_takes_the_translation_away(translated):
    assert tr("Install from Folder…") == "«Install from Folder…»"
    translated.unload()
    assert tr("Install from Folder…") == "Install from Folder…"


def test_a_language_without_a_translation_stays_english(qgis, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "TRANSLATIONS", tmp_path)
    assert text.load_translator() is None
