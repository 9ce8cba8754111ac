"""The order of the toolbox, and the names and order of loaded results."""

from lithocluster.tests.support.every_tool import parameters


def test_the_toolbox_starts_with_rasters_and_k_means_leads_the_methods(qgis):
    tools = qgis.processingRegistry().providerById("lithocluster").algorithms()
    tools.sort(key=lambda tool: (tool.group().lower(), tool.displayName().lower()))
    groups = list(dict.fromkeys(tool.groupId() for tool in tools))
    assert groups[:4] == ["preparation", "rasters", "interpretation", "delivery"]
    assert next(tool.name() for tool in tools if tool.groupId() == "rasters") == "kmeans"
    assert len({tool.displayName() for tool in tools}) == len(tools)


def test_a_saved_result_has_its_files_name_and_contacts_lie_on_top(
    processing, project, inputs, tmp_path
):
    outputs = {"OUTPUT": str(tmp_path / "Edgeroi units.gpkg"), "CONTACTS": "TEMPORARY_OUTPUT"}
    processing.runAndLoadResults("lithocluster:polygons", parameters("polygons", inputs) | outputs)
    names = [node.name() for node in project.layerTreeRoot().children()]
    assert names == ["Contacts", "Edgeroi units"]
