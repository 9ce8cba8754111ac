"""The clustering tools for tables, in QGIS."""

import pytest
from qgis.core import (
    QgsFeature,
    QgsGeometry,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsVectorLayer,
)

BOW_TIE = "POLYGON((0 0,1 1,1 0,0 1,0 0))"


def samples(shape="Point", wkt="POINT({} 0)"):
    """Odd and even rows are two rocks. The last has no values."""
    fields = "field=fid:integer&field=CLUSTER:string&field=Zr:double&field=Nb:double"
    layer = QgsVectorLayer(f"{shape}?crs=EPSG:32633&{fields}", "samples", "memory")
    for n in range(41):
        feature = QgsFeature(layer.fields())
        values = [100 + 200 * (n % 2) + n % 7, 5 + 30 * (n % 2) + n % 5] if n < 40 else [None] * 2
        feature.setAttributes([7, f"s{n}", *values])
        feature.setGeometry(QgsGeometry.fromWkt(wkt.format(n)))
        layer.dataProvider().addFeature(feature)
    return layer


@pytest.fixture
def run(processing):
    def run(layer, output="memory:", tool="kmeans", feedback=None, **more):
        given = {"INPUT": layer, "FIELDS": ["Zr", "Nb"], "CLUSTERS": 2, "SCALING": 1}
        given |= {"OUTPUT": str(output), **more}
        result = processing.run(f"lithocluster:{tool}table", given, feedback=feedback)["OUTPUT"]
        return QgsVectorLayer(result) if isinstance(result, str) else result

    return run


def first_rows(source):
    """With a limit, as with a filter or a selection, it is QGIS that says what the rows are."""
    return QgsProcessingFeatureSourceDefinition(source, featureLimit=100)


def classes(layer, field="cluster_2"):
    return [feature[field] or None for feature in layer.getFeatures()]


def two_rocks(found):
    return found[0] != found[1] and found == found[:2] * 20 + [None]


@pytest.mark.parametrize("ending", ["gpkg", "shp", "csv", "geojson"])
def test_a_file_keeps_every_row_and_field_and_opens_styled(run, tmp_path, ending):
    layer = run(samples("Polygon", BOW_TIE), tmp_path / f"out.{ending}")
    assert two_rocks(classes(layer))
    assert [(f["fid"], f["CLUSTER"]) for f in layer.getFeatures()] == [
        (7, f"s{n}") for n in range(41)
    ]
    assert layer.renderer().classAttribute() == "cluster_2"
    assert layer.renderer().categories()[-1].label() == "unclassified"


@pytest.mark.parametrize("tool", ["kmeans", "iwkmeans", "gmm"])
def test_each_method_finds_two_rocks_in_a_plain_table(run, tool):
    assert two_rocks(classes(run(samples("None", ""), tool=tool)))


def test_a_som_shares_no_node_between_two_rocks(run):
    found = classes(run(samples(), tool="som", COLUMNS=3, ROWS=2))
    assert not set(found[:40:2]) & set(found[1::2])


def test_a_geopackage_is_read_with_its_nulls_selection_and_unsaved_rows(run, project, tmp_path):
    stored = project.addMapLayer(run(samples(), tmp_path / "in.gpkg"))
    assert two_rocks(classes(run(stored, tmp_path / "all.gpkg"), "cluster_3"))
    stored.selectByIds(list(range(1, 31)))
    assert run(QgsProcessingFeatureSourceDefinition(stored.id(), True)).featureCount() == 30
    stored.startEditing()
    feature = stored.getFeature(1)
    feature[0] = "Autogenerate"
    stored.addFeature(feature)
    assert run(stored, tmp_path / "edited.gpkg").featureCount() == 42
    stored.rollBack()


@pytest.mark.parametrize("ending", ["csv", "gpkg"])
@pytest.mark.parametrize(
    ("odd", "rows"),
    [("", []), ("\n", []), (",,\n", []), ("Total,,\n", []), ("é,–,\n", [None])],
)
def test_a_stored_layer_of_text_keeps_each_class_with_its_row(run, tmp_path, ending, odd, rows):
    lines = [f'"s, {n}",{100 + 200 * (n % 2) + n % 7},{["<5", 35][n % 2]}\n' for n in range(40)]
    text = "".join(["id,Zr,Nb\n", *lines[:20], odd, *lines[20:], "last,,\n"])
    (tmp_path / "in.csv").write_text(text, "utf-8")
    source = str(tmp_path / "in.csv")
    if ending == "gpkg":
        source = run(source, tmp_path / "in.gpkg").source()
    layer = run(source)
    found = classes(layer, "cluster_2" if ending == "gpkg" else "cluster")
    assert found[20 : 20 + len(rows)] == rows
    assert two_rocks(found[:20] + found[20 + len(rows) :])
    assert [feature["id"] for feature in layer.getFeatures()][:2] == ["s, 0", "s, 1"]


def test_a_geopackage_may_mix_fields_of_text_and_of_numbers(run, processing, tmp_path):
    given = {"INPUT": samples(), "FIELD_NAME": "Y", "FIELD_TYPE": 2, "OUTPUT": "memory:"}
    given["FORMULA"] = "if(Nb < 20, '<2', to_string(Nb))"
    stored = run(processing.run("native:fieldcalculator", given)["OUTPUT"], tmp_path / "in.gpkg")
    layer = run(stored, FIELDS=["Zr", "Y"])
    assert two_rocks(classes(layer, "cluster_3"))
    assert classes(layer, "n_used_2") == [2] * 40 + [None]


def test_a_saved_model_finds_its_own_fields_and_ratios(run, tmp_path):
    model = str(tmp_path / "model.json")
    fitted = classes(run(samples(), FIELDS=["Zr", "Zr/Nb"], MODEL=model))
    assert classes(run(samples(), tool="apply", FIELDS=None, MODEL=model)) == fitted


def test_cancelling_while_writing_leaves_the_earlier_file(run, tmp_path):
    path, feedback = tmp_path / "out.gpkg", QgsProcessingFeedback()
    path.write_bytes(b"earlier")
    feedback.progressChanged.connect(lambda percent: percent > 70 and feedback.cancel())
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run(samples(), path, feedback=feedback)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]


def test_semicolons_and_decimal_commas_are_read_and_a_title_is_passed_over(run, tmp_path):
    rows = [f"{100 + 200 * (n % 2)},{n % 7};{5 + 30 * (n % 2)},{n % 5}" for n in range(40)]
    text = "\n".join(["Zr;Nb", *rows, "n.a.;"])
    (tmp_path / "plain.csv").write_text(text)
    assert two_rocks(classes(run(str(tmp_path / "plain.csv")), "cluster"))
    for n, title in enumerate(["Assays", "Assays;"]):
        (tmp_path / f"{n}.csv").write_text(f"{title}\n{text}")
        assert two_rocks(classes(run(str(tmp_path / f"{n}.csv")), "cluster"))
        with pytest.raises(QgsProcessingException, match="start with a title"):
            run(first_rows(str(tmp_path / f"{n}.csv")), FIELDS=None)


def test_a_table_within_a_geopackage_keeps_a_repeated_fid(run, tmp_path):
    path = tmp_path / "all.gpkg"
    layer = run(samples(), f"ogr:dbname='{path}' table=\"rocks\" (geom)")
    assert [feature["fid"] for feature in layer.getFeatures()] == [7] * 41


@pytest.mark.parametrize("comma", ["", "&decimalPoint=,"])
def test_thousands_that_qgis_takes_for_decimals_are_never_clustered(processing, tmp_path, comma):
    rows = [f"{n % 5},5;{['850', '1.234'][n % 2]}" for n in range(40)]
    (tmp_path / "assays.csv").write_text("\n".join(["K2O;Ba", *rows]))
    address = f"{(tmp_path / 'assays.csv').as_uri()}?delimiter=;&geomType=none{comma}"

    def summary(types, subset=""):
        layer = QgsVectorLayer(f"{address}&detectTypes={types}", "assays", "delimitedtext")
        layer.setSubsetString(subset)
        given = {"INPUT": layer, "FIELDS": ["Ba"], "CLUSTERS": 2, "OUTPUT": "memory:"}
        return processing.run("lithocluster:kmeanstable", given | {"SUMMARY": "memory:"})["SUMMARY"]

    with pytest.raises(QgsProcessingException, match=r'1\.234 in "Ba".*Detect field types'):
        summary("yes", "Ba IS NOT NULL")
    for table in (summary("yes"), summary("no"), summary("no", "Ba IS NOT NULL")):
        assert sorted(row["Median Ba"] for row in table.getFeatures()) == [850, 1234]


def test_a_field_that_shows_its_own_decimal_points_is_not_taken_for_thousands(run, tmp_path):
    rows = [f"{n % 5},5;{n % 3},25;{['2.61', '3.125'][n % 2]}" for n in range(40)]
    (tmp_path / "rocks.csv").write_text("\n".join(["K2O;MgO;Density", *rows]))
    address = f"{(tmp_path / 'rocks.csv').as_uri()}?delimiter=;&geomType=none&detectTypes=yes"
    layer = run(QgsVectorLayer(address, "rocks", "delimitedtext"), FIELDS=["Density"])
    assert len({(row["Density"], row["cluster"]) for row in layer.getFeatures()}) == 2


def test_a_csv_layer_is_written_with_the_cells_that_were_clustered(run, tmp_path):
    """After a space, QGIS takes a quote for a character, so the comma within it parts two cells."""
    rows = [f'{n}, "{n % 3},7,5",{100 + 200 * (n % 2)},2' for n in range(40)]
    (tmp_path / "in.csv").write_text("\n".join(["id,note,Zr,Nb", *rows]))
    layer = run(str(tmp_path / "in.csv"), FIELDS=["Zr"])
    assert len({(row["Zr"], row["cluster"]) for row in layer.getFeatures()}) == 2
    assert len(set(classes(layer, "cluster"))) == 2


def test_excels_accents_survive(run, tmp_path):
    path = tmp_path / "assays.csv"
    rows = [f"São João,{n % 2 * 50 + n % 3}" for n in range(40)]
    path.write_bytes("\r\n".join(["Estação,Cu µg/g", *rows]).encode("cp1252"))
    address = f"{path.as_uri()}?geomType=none"
    told = QgsVectorLayer(f"{address}&encoding=windows-1252", "assays", "delimitedtext")
    garbled = QgsVectorLayer(str(path)), QgsVectorLayer(address, "assays", "delimitedtext")
    for given in (str(path), told, *garbled):
        for field in ("Cu µg/g", "Cu \ufffdg/g"):
            result = run(given, FIELDS=[field])
            assert {row["Estação"] for row in result.getFeatures()} == {"São João"}


@pytest.mark.parametrize("provider", ["ogr", "delimitedtext"])
def test_accents_survive_a_filter_and_a_selection(run, project, tmp_path, provider):
    path = tmp_path / "assays.csv"
    rows = [f"São João,{n},0,{n % 2 * 50 + n % 3}" for n in range(40)]
    path.write_bytes("\r\n".join(["Estação,x,y,Cu", *rows]).encode("cp1252"))
    points = f"{path.as_uri()}?xField=x&yField=y&crs=EPSG:32633"
    layer = project.addMapLayer(
        QgsVectorLayer(str(path) if provider == "ogr" else points, "assays", provider)
    )
    assert layer.setSubsetString("x <> '3'")
    layer.selectByExpression("to_int(x) < 10")
    for given, kept in ((layer, 40), (QgsProcessingFeatureSourceDefinition(layer.id(), True), 10)):
        result = run(given, FIELDS=["Cu"])
        assert result.isSpatial() == layer.isSpatial()
        cells = sorted((int(row["x"]), row["Estação"]) for row in result.getFeatures())
        assert cells == [(n, "São João") for n in range(kept) if n != 3]
    assert layer.fields().names()[0] != "Estação"
    with pytest.raises(QgsProcessingException, match=r"not in UTF-8.*windows-1252"):
        run(layer, FIELDS=layer.fields().names()[:1])
