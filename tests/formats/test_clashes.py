"""No output replaces a file that is not its own, or has a name that promises another format."""

import csv
import shutil
from pathlib import Path

import pytest
from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsMapLayerDependency,
    QgsProcessingContext,
    QgsProcessingException,
    QgsRasterLayer,
    QgsVectorLayer,
    QgsVectorLayerJoinInfo,
)

import lithocluster
from lithocluster import cli
from lithocluster.core.errors import OutputError
from lithocluster.tests.support import every_tool, surveys
from lithocluster.tests.support.every_tool import TOOLS, algorithm, parameters
from lithocluster.tests.support.folders import contents

ENDINGS = {"rasterDestination": ".tif", "sink": ".csv", "fileDestination": ".json"}
# For the file parameters that `TOOLS` leaves out, by their type
SPARE = {"raster": "distance.tif", "source": "area.geojson", "file": "units.csv"}


@pytest.fixture
def folder(inputs, tmp_path):
    """A copy of the inputs, with a shapefile and a block model."""
    folder = Path(shutil.copytree(inputs, tmp_path / "inputs"))
    ring = [surveys.TRANSFORM @ corner for corner in [(0, 0), (30, 0), (30, 20), (0, 0)]]
    every_tool.write_shapes(folder / "area.geojson", "Polygon", [([ring], {"rock": "Shale"})])
    gdal.VectorTranslate(str(folder / "soil.shp"), str(folder / "samples.geojson")).FlushCache()
    cells = [(x, y, z) for x in range(6) for y in range(6) for z in range(4)]
    rows = [f"{10 * x},{10 * y},{-10 * z},{5 * (x > 2) + (y + z) / 10}\n" for x, y, z in cells]
    (folder / "blocks.csv").write_text("X,Y,Z,density\n" + "".join(rows))
    return folder


@pytest.fixture
def context(project):
    """A context whose layers are closed afterwards. QGIS never frees the traceback of a Python
    algorithm that fails, which holds the frames of `processing.run` and so their context."""
    context = QgsProcessingContext()
    context.setProject(project)
    yield context
    context.temporaryLayerStore().removeAllMapLayers()


def save_style(layer):
    qml = layer.with_suffix(".qml")
    assert QgsVectorLayer(str(layer)).saveNamedStyle(str(qml))[1]
    return qml.read_bytes()


def file_parameters(name, folder):
    """For each parameter that takes files: the tool's parameters with it set, and its last file."""
    tool = algorithm(name)
    for parameter in tool.parameterDefinitions():
        key, kind, given = parameter.name(), parameter.type(), parameters(name, folder)
        if kind == "file" and parameter.behavior() == Qgis.ProcessingFileParameterBehavior.Folder:
            continue
        if kind == "multilayer":
            rasters = parameter.layerType() == Qgis.ProcessingSourceType.Raster
            spare = folder / ("K.tif" if rasters else "samples.geojson")
            yield given, Path(given.setdefault(key, [str(spare)])[-1])
        elif kind in SPARE:
            if key == "RESULT" and isinstance(given.get("INPUT"), str):
                given[key] = given.pop("INPUT")  # a map is given in one way only
            if key == "KNOWN_RASTER":
                del given["KNOWN"]
            yield given, Path(given.setdefault(key, str(folder / SPARE[kind])))


@pytest.mark.parametrize("name", TOOLS)
def test_no_output_of_a_tool_replaces_a_file_of_any_input(
    name, folder, processing, context, tmp_path
):
    """Each output is a link to the input or to its sidecar, so that its ending is a valid one."""
    tool, cases = algorithm(name), list(file_parameters(name, folder))
    assert cases
    for _, file in cases:
        Path(f"{file}.xml").write_text("<metadata/>")
    before, others = contents(folder), every_tool.temporary_outputs(name)
    for given, file in cases:
        for output in tool.destinationParameterDefinitions():
            for victim in (file, Path(f"{file}.xml")):
                link = tmp_path / (file.stem + ENDINGS[output.type()])
                link.symlink_to(victim)
                with pytest.raises(QgsProcessingException, match="would overwrite the input"):
                    asked = given | others | {output.name(): str(link)}
                    processing.run(algorithm(name), asked, context=context)
                link.unlink()
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("name", "given", "outputs"),
    [
        ("kmeans3d", {"INPUT": ["blocks.csv"]}, {"SUMMARY": "blocks.csv"}),
        ("kmeanstable", {"INPUT": "soil.shp"}, {"OUTPUT": "soil.dbf"}),
        ("kmeanstable", {"INPUT": "soil.shp"}, {"OUTPUT": "soil.csv"}),  # for its .prj
        ("kmeanstable", {"INPUT": "soil.vrt"}, {"OUTPUT": "soil.shp"}),
        ("lvq", {"TRAINING": "soil.shp"}, {"OUTPUT": "soil.tif"}),
        # The shapefile is no input of these.
        ("kmeans", {}, {"OUTPUT": "soil.tif"}),
        ("kmeanstable", {}, {"OUTPUT": "soil.csv"}),
        ("polygons", {}, {"OUTPUT": "soil.dbf"}),
    ],
)
def test_the_parts_of_a_layer_are_kept(name, given, outputs, folder, processing, monkeypatch):
    monkeypatch.chdir(folder)
    save_style(folder / "soil.shp")
    shutil.copy("K.tif", "soil.tif")  # an earlier output gives no right to the style
    Path("soil.vrt").write_text(
        '<OGRVRTDataSource><OGRVRTLayer name="soil"><SrcDataSource relativeToVRT="1">soil.shp'
        "</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>"
    )
    before = contents(folder)
    outputs = {key: str(folder / file) for key, file in outputs.items()}
    with pytest.raises(QgsProcessingException, match="would overwrite"):
        processing.run(algorithm(name), parameters(name, folder) | given | outputs)
    assert {file: contents(folder)[file] for file in before} == before


@pytest.mark.parametrize("source", ["soil.shp", "samples.geojson"])
def test_a_vector_result_leaves_another_layers_style(source, folder, processing):
    style = save_style(folder / "soil.shp")
    given = {"INPUT": str(folder / source), "OUTPUT": str(folder / "soil.geojson")}
    processing.run(algorithm("kmeanstable"), parameters("kmeanstable", folder) | given)
    assert QgsVectorLayer(given["OUTPUT"]).featureCount() == 144
    assert (folder / "soil.qml").read_bytes() == style


def test_results_that_share_a_name_can_be_made_again(folder, processing):
    table = {"OUTPUT": str(folder / "a.shp"), "SUMMARY": str(folder / "a.csv")}
    raster = {"OUTPUT": str(folder / "K2.tif"), "SUMMARY": str(folder / "K2.csv")}
    for clusters in (2, 3):
        for name, outputs in (("kmeanstable", table), ("kmeans", raster)):
            given = parameters(name, folder) | outputs | {"CLUSTERS": clusters}
            processing.run(algorithm(name), given)
        layer = QgsVectorLayer(table["OUTPUT"])
        assert len(layer.renderer().categories()) == clusters + 1  # with the unclassified
        assert (folder / "K2.qml").read_text(encoding="utf-8").count("<paletteEntry") == clusters


GRIDS, UBC = "K.tif Th.tif U.tif", "density.den --mesh mesh.msh"
CASTS = "casts.csv --date date --station stn --depth depth"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"kmeans {GRIDS} --reference all.vrt --output distance.tif", "overwrite the input"),
        (f"kmeans3d {UBC} --dem all.vrt --output distance.tif", "overwrite the input"),
        (f"kmeans {GRIDS} --output soil.tif", 'belongs to "soil.shp"'),
        (
            f"lvq {GRIDS} --training samples.geojson --class-field rock --output samples.tif",
            'overwrite the input "samples.qml"',
        ),
        ("kmeans classes.tif --output a.tif --model classes.tif.model.json", "overwrite the input"),
        ("kmeans3d blocks.csv --summary blocks.csv", "overwrite the input"),
        ("kmeanstable blocks.csv --output a.gpkg", "must end in .csv, .tsv, .tab, .txt or .xlsx."),
        ("kmeanstable blocks.csv --output a.ods", "must end in .csv"),
        (f"choosek {GRIDS} --summary a.ods", "must end in .csv"),
        (f"kmeans {GRIDS} --output a.tif --report a.pdf", "must end in .html or .htm."),
        (f"kmeans {GRIDS} --output a.tif --model a.csv", "must end in .json."),
        (f"group {GRIDS} --model grids.json --output a.tif --output-model a.gpkg", "in .json."),
        (f"kmeans3d {UBC} --native a.csv", "a UBC-GIF model, so it must end in .den, .mod"),
        (f"kmeans3d {UBC} --distance a.nc", "a UBC-GIF model"),
        (f"kmeans3d {UBC} --vtk a.vtu", "must end in .vtk."),
        ("kmeans3d blocks.csv --native a.mod", "must end in .csv or .xyz."),
        (f"applyprofiles {CASTS} --model casts.json --output a.gpkg", "must end in .csv"),
        ("trainnoise volcanoes --model a.h5", "must end in .json."),
        ("classifynoise new --model noise.json --output a.gpkg", "must end in .csv"),
    ],
)
def test_the_command_refuses(command, message, folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    gdal.BuildVRT("all.vrt", ["distance.tif"]).FlushCache()
    for name in ("soil.qml", "samples.qml"):
        Path(name).write_text("<qgis><renderer-v2/></qgis>")
    before = contents(folder)
    assert cli.run(command.split()) == 1
    assert message in capsys.readouterr().err
    assert contents(folder) == before


@pytest.mark.parametrize(("output", "name"), [("REPORT", "a.pdf"), ("NATIVE", "a.csv")])
def test_a_tool_refuses_a_misleading_ending(output, name, folder, processing):
    given = parameters("kmeans3d", folder) | {output: str(folder / name)}
    with pytest.raises(QgsProcessingException, match="must end in"):
        processing.run(algorithm("kmeans3d"), given)


def test_a_summary_named_tsv_has_tabs(survey, tmp_path):
    lithocluster.kmeans(survey, clusters=3, summary=tmp_path / "a.tsv")
    with (tmp_path / "a.tsv").open(encoding="utf-8-sig") as file:
        assert [row["Class"] for row in csv.DictReader(file, delimiter="\t")] == ["1", "2", "3"]


def test_one_grid_of_a_file_protects_that_file(survey, tmp_path):
    with pytest.raises(OutputError, match="overwrite the input"):
        lithocluster.kmeans(survey[1:], reference=f"GTIFF_DIR:1:{survey[0]}", output=survey[0])


def run_tool(processing, name, folder, **given):
    return processing.run(algorithm(name), parameters(name, folder) | given)


def layer_reading(how, soil, project):
    """A layer with numbers of its own or of `soil`, which it reads in that way."""
    if how == "embedded":
        return QgsVectorLayer(f"?layer=ogr:{soil}:s", "v", "virtual")
    table = project.addMapLayer(QgsVectorLayer(str(soil), "soil"))
    query = QgsVectorLayer("?query=select * from soil", "v", "virtual")
    if how == "query":
        return query
    project.addMapLayer(query)
    if how == "nested":
        return QgsVectorLayer("?query=select * from v", "w", "virtual")
    layer = project.addMapLayer(QgsVectorLayer(str(soil.with_name("samples.geojson"))))
    if how == "join":
        join = QgsVectorLayerJoinInfo()
        join.setJoinLayer(table)
        join.setJoinFieldName("X")
        join.setTargetFieldName("rock")
        assert layer.addJoin(join)
    else:
        assert layer.setDependencies([QgsMapLayerDependency(table.id())])
    return layer


@pytest.mark.parametrize("how", ["embedded", "query", "nested", "join", "dependency"])
def test_the_layers_that_an_input_reads_are_kept(how, folder, processing, project):
    table = folder / "blocks.csv"
    before = table.read_bytes()
    given = {"INPUT": layer_reading(how, table, project), "OUTPUT": str(folder / "o.gpkg")}
    with pytest.raises(QgsProcessingException, match=r'overwrite the input "blocks\.csv"'):
        run_tool(processing, "kmeanstable", folder, FIELDS=[], SUMMARY=str(table), **given)
    assert table.read_bytes() == before


def test_a_virtual_table_gives_a_temporary_layer(folder, processing, project):
    layer = layer_reading("query", folder / "blocks.csv", project)
    given = {"INPUT": layer, "FIELDS": ["density"], "OUTPUT": "TEMPORARY_OUTPUT"}
    result = run_tool(processing, "kmeanstable", folder, **given)["OUTPUT"]
    assert (result.featureCount(), result.isSpatial()) == (144, False)


@pytest.mark.parametrize(("name", "key"), [("kmeans", "EXTENT"), ("kmeans3d", "CRS")])
@pytest.mark.parametrize("form", ["path", "layer", "id"])
def test_a_layer_that_gives_an_extent_or_a_crs_is_kept(
    name, key, form, folder, processing, project
):
    path = shutil.copy(folder / "K.tif", str(folder / "frame.tif"))
    given = path if form == "path" else project.addMapLayer(QgsRasterLayer(path))
    given = given.id() if form == "id" else given
    with pytest.raises(QgsProcessingException, match=r'overwrite the input "frame\.tif"'):
        run_tool(processing, name, folder, OUTPUT=path, **{key: given})
    assert Path(path).read_bytes() == (folder / "K.tif").read_bytes()


def restyle(raster, qml):
    assert QgsRasterLayer(str(raster)).saveNamedStyle(str(qml))[1]


@pytest.mark.parametrize(
    "owner", ["distant vector", "vector", "distant raster", "input", "neighbour"]
)
def test_a_raster_result_leaves_another_layers_style(owner, folder, survey):
    qml, layers = folder / "geo.qml", list(survey)
    if "vector" in owner:
        qml.write_bytes(save_style(folder / "soil.shp"))
    else:
        restyle(folder / "K.tif", qml)
    if owner in ("input", "neighbour"):
        gdal.Translate(str(folder / "geo.asc"), str(survey[0])).FlushCache()
        layers += [folder / "geo.asc"] if owner == "input" else []
    if "distant" not in owner:
        shutil.copy(survey[0], folder / "geo.tif")
    before = contents(folder)
    with pytest.raises(OutputError, match=r'overwrite.* "geo\.qml"'):
        lithocluster.kmeans(layers, clusters=2, output=folder / "geo.tif")
    assert contents(folder) == before


@pytest.mark.parametrize("change", ["none", "restyled", "deleted"])
def test_the_style_of_an_earlier_result_is_replaced(change, survey, tmp_path):
    """The class raster starts as one of release 1.0.0."""
    paths = {"output": tmp_path / "result.tif", "distance": tmp_path / "far.tif"}
    lithocluster.kmeans(survey, clusters=3, **paths)
    for file in (Path(__file__).parents[1] / "stored" / "1").glob("result.*"):
        shutil.copy(file, tmp_path)
    for path in paths.values():
        if change == "restyled":
            restyle(path, path.with_suffix(".qml"))
        elif change == "deleted":
            path.unlink()
    if change != "deleted":
        gdal.Translate(str(tmp_path / "result.asc"), str(survey[0])).FlushCache()
    lithocluster.kmeans(survey, clusters=2, **paths)
    assert (tmp_path / "result.qml").read_text(encoding="utf-8").count("<paletteEntry") == 2
    assert "DOCTYPE" not in (tmp_path / "far.qml").read_text(encoding="utf-8")


def test_a_vector_result_replaces_only_the_style_of_an_earlier_one(folder, processing):
    style, qml = save_style(folder / "soil.shp"), folder / "geo.qml"
    qml.write_bytes(style)
    run_tool(processing, "kmeanstable", folder, OUTPUT=str(folder / "geo.shp"))
    assert qml.read_bytes() == style
    run_tool(processing, "kmeanstable", folder, OUTPUT=str(folder / "new.shp"))
    (folder / "new.qml").write_bytes(style)
    run_tool(processing, "kmeanstable", folder, OUTPUT=str(folder / "new.shp"))
    assert "categorizedSymbol" in (folder / "new.qml").read_text(encoding="utf-8")


def test_a_table_is_added_to_an_input_unless_it_is_the_one_read(folder, processing):
    database = str(folder / "project.gpkg")
    gdal.VectorTranslate(database, str(folder / "samples.geojson"), layerName="soil").FlushCache()
    for source in (database, database, f"{database}|layerid=0"):
        added = f"ogr:dbname='{database}' table=\"classes\" (geom)"
        run_tool(processing, "kmeanstable", folder, INPUT=source, OUTPUT=added)
        with pytest.raises(QgsProcessingException, match="overwrite the input"):
            same = added.replace('"classes"', '"SOIL"')
            run_tool(processing, "kmeanstable", folder, INPUT=source, OUTPUT=same)
    assert QgsVectorLayer(f"{database}|layername=classes").featureCount() == 144


def test_a_table_does_not_replace_the_raster_of_a_geopackage(folder, processing):
    database = str(folder / "grid.gpkg")
    gdal.Translate(database, str(folder / "K.tif"), outputType=gdal.GDT_Float32).FlushCache()
    before = gdal.Open(database).ReadAsArray().tobytes()
    given = {"INPUT": [database], "OUTPUT": str(folder / "o.tif")}
    with pytest.raises(QgsProcessingException):
        table = f"ogr:dbname='{database}' table=\"grid\""
        run_tool(processing, "kmeans", folder, SUMMARY=table, **given)
    assert gdal.Open(database).ReadAsArray().tobytes() == before
