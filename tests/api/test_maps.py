"""Processing, the command and the API give the same shapes, scores and names."""

import csv
import subprocess
import sys

import geopandas
import numpy as np
import pandas
import pytest
import rasterio
import shapely
from pyproj import Geod
from rasterio import Affine

import lithocluster
from lithocluster import LithoClusterError, cli
from lithocluster.core.formats.vector import read_vector
from lithocluster.core.interpret.compare import known_geology
from lithocluster.tests.support.geosoft_grids import RAMP, grd
from lithocluster.tests.support.surveys import read

pytestmark = pytest.mark.filterwarnings("ignore:More than one layer")  # QGIS adds its style

CRS = "EPSG:32754"
WEST, NORTH = 500_000, 7_000_000
CELLS = Affine(100, 0, WEST, 0, -100, NORTH)


def raster(path, values, crs=CRS, transform=CELLS):
    height, width = values.shape
    with rasterio.open(path, "w", "GTiff", width, height, 1, crs, transform, values.dtype) as file:
        file.write(values, 1)
    return str(path)


def columns(first, last):
    return shapely.box(WEST + 100 * first, NORTH - 2000, WEST + 100 * last, NORTH)


def command(*arguments):
    assert cli.run(list(map(str, arguments))) == 0


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def assert_same_layer(found, expected):
    assert len(found) == len(expected) > 0
    assert found.crs == expected.crs
    assert found.geom_equals(expected).all()
    for name in expected.columns.drop("geometry"):
        assert found[name].dropna().tolist() == pytest.approx(expected[name].dropna().tolist())


def frame(features):
    return geopandas.GeoDataFrame.from_features(features, crs=features.crs)


@pytest.fixture
def halves(tmp_path):
    """20 × 30 cells: class 1 in the first ten columns, and class 2 in the rest."""
    return raster(tmp_path / "halves.tif", np.tile(np.uint8([1] * 10 + [2] * 20), (20, 1)))


@pytest.fixture
def density(tmp_path):
    values = np.tile([2.6] * 10 + [3.0] * 20, (20, 1))
    noise = np.random.default_rng(0).normal(0, 0.01, values.shape)
    return raster(tmp_path / "density.tif", values + noise)


@pytest.fixture
def geology():
    """Its contact is two columns east of that of the classes."""
    shapes = [columns(0, 12), columns(12, 30)]
    return geopandas.GeoDataFrame({"unit": ["Gnáiss", "Basalt"]}, geometry=shapes, crs=CRS)


@pytest.mark.parametrize("min_area", [0, 0.05])
def test_all_three_trace_the_same_polygons_and_contacts(processing, tmp_path, min_area):
    speckle = np.random.default_rng(1).choice(np.uint8([0, 1, 1, 1, 2, 2, 3]), (25, 30))
    classes = raster(tmp_path / "classes.tif", speckle)
    u1, c1, u2, c2 = (str(tmp_path / f"{name}.gpkg") for name in ("u1", "c1", "u2", "c2"))
    parameters = {"INPUT": classes, "MIN_AREA": min_area, "OUTPUT": u1, "CONTACTS": c1}
    processing.run("lithocluster:polygons", parameters)
    command("polygons", classes, "--min-area", min_area, "--output", u2, "--contacts", c2)
    layers = lithocluster.polygons(classes, min_area=min_area)
    for qgis, other, features in (u1, u2, layers.units), (c1, c2, layers.contacts):
        assert_same_layer(geopandas.read_file(other), geopandas.read_file(qgis))
        assert_same_layer(frame(features), geopandas.read_file(qgis))
    assert frame(layers.units).is_valid.all()
    assert frame(layers.units).area.sum() == pytest.approx(np.count_nonzero(speckle) * 100**2)


def test_all_three_rank_the_same_anomalies(processing, tmp_path):
    values = np.ones((40, 40), np.float32)
    values[2:4, 2:4], values[20:23, 20:23] = 9, 5
    distance, first, second = raster(tmp_path / "d.tif", values), "a.gpkg", "b.shp"
    processing.run("lithocluster:anomalies", {"INPUT": distance, "OUTPUT": str(tmp_path / first)})
    command("anomalies", distance, "--output", tmp_path / second)
    found = lithocluster.anomalies(distance)
    assert found.values("score") == pytest.approx([4 * 0.09, 8 * 0.04])
    for name in first, second:
        assert_same_layer(geopandas.read_file(tmp_path / name), frame(found))


@pytest.mark.parametrize(
    "ending", ["gpkg", "shp", "geojson", "fgb", "gml", "tab", "mif", "sqlite", "csv"]
)
def test_each_format_keeps_shapes_and_fields(halves, tmp_path, ending):
    path = tmp_path / f"units.{ending}"
    for _ in range(2):  # the second run replaces the first
        lithocluster.polygons(halves, output=path)
    units = geopandas.read_file(path)
    units = units.set_crs(CRS) if ending == "csv" else units.to_crs(CRS)
    assert units["class"].astype(int).tolist() == [1, 2]
    assert units["area_km2"].astype(float).tolist() == [2, 4]
    assert units.geometry[0].hausdorff_distance(columns(0, 10)) < 0.1


def test_layers_with_no_shapes_are_written_empty(tmp_path):
    uniform = raster(tmp_path / "one.tif", np.ones((3, 3), np.uint8))
    lithocluster.polygons(uniform, contacts=tmp_path / "contacts.gpkg")
    lithocluster.anomalies(uniform, output=tmp_path / "anomalies.gpkg")
    assert [len(geopandas.read_file(path)) for path in tmp_path.glob("*.gpkg")] == [0, 0]


def test_a_contact_along_a_meridian_has_its_geodesic_length(tmp_path):
    degrees = Affine(0.1, 0, 130, 0, -0.1, -20)
    classes = np.tile(np.uint8([1, 1, 2, 2]), (100, 1))
    contacts = lithocluster.polygons(
        raster(tmp_path / "a.tif", classes, "EPSG:4326", degrees)
    ).contacts
    metres = Geod(ellps="WGS84").line_length([130.2, 130.2], [-20, -30])
    assert contacts.values("length_km") == pytest.approx([metres / 1000], rel=1e-6)


def test_all_three_compare_alike(processing, halves, geology, tmp_path):
    known = tmp_path / "geology.shp"
    geology.to_crs("EPSG:4326").to_file(known)
    first, second = tmp_path / "qgis.csv", tmp_path / "command.csv"
    parameters = {"INPUT": halves, "KNOWN": str(known), "CLASS_FIELD": "unit", "TABLE": str(first)}
    scores = processing.run("lithocluster:compare", parameters)
    command("compare", halves, "--known", known, "--class-field", "unit", "--table", second)
    agreement = lithocluster.compare(halves, geology.to_crs("EPSG:3857"), "unit").agreement
    assert agreement.counts.tolist() == [[0, 200], [360, 40]]
    assert (scores["ACCURACY"], scores["ARI"]) == (agreement.accuracy, agreement.ari)
    for path in first, second:
        assert [row["n Gnáiss"] for row in rows(path)] == ["200", "40"]
    assert lithocluster.compare(halves, known_raster=halves).agreement.accuracy == 1


def test_all_three_name_classes_alike(processing, density, tmp_path):
    classes, units = str(tmp_path / "classes.tif"), tmp_path / "rocks.csv"
    lithocluster.kmeans(density, clusters=2, spatial=0, output=classes)
    units.write_text("unit,density\nGranite,2.5-2.7\nBasalt,2.9-3.1\n")
    first, second = str(tmp_path / "first.tif"), str(tmp_path / "second.tif")
    parameters = {"INPUT": classes, "UNITS": str(units), "TABLE": "TEMPORARY_OUTPUT"}
    processing.run("lithocluster:nameclasses", parameters | {"OUTPUT": first})
    command("nameclasses", classes, "--units", units, "--output", second)
    verdicts = [ranking.verdict for ranking in lithocluster.nameclasses(classes, units).rankings]
    assert verdicts[read(classes)[0, 0] - 1] == "Granite"
    for named in first, second:
        polygons = lithocluster.polygons(named).units
        assert polygons.values("name") == ["Granite", "Basalt"]


def test_classes_that_no_unit_fits_stay_apart(density, tmp_path):
    classes, named, units = (tmp_path / name for name in ("classes.tif", "named.tif", "rocks.csv"))
    lithocluster.kmeans(density, clusters=2, spatial=0, output=classes)
    for row, names in ("Coal,1.2-1.5", ["no unit fits"] * 2), ("Rock,2-4", ["Rock"]):
        units.write_text(f"unit,density\n{row}\n")
        lithocluster.nameclasses(classes, units, output=named)
        assert lithocluster.polygons(named).units.values("name") == names


def test_all_three_find_the_same_cells_in_the_same_mask(processing, density, geology, tmp_path):
    package = tmp_path / "project.gpkg"
    geology[:1].to_crs("EPSG:4326").to_file(package, layer="mines")
    area = geopandas.GeoSeries([columns(0, 25)], crs=CRS).to_crs("EPSG:3857")
    area.to_file(package, layer="area")
    targets, mask = f"{package}|layername=mines", f"{package}|layername=area"
    first, second = str(tmp_path / "first.tif"), str(tmp_path / "second.tif")
    parameters = {"INPUT": [density], "TARGETS": targets, "MASK": mask, "OUTPUT": first}
    processing.run("lithocluster:similar", parameters)
    command("similar", density, "--targets", targets, "--mask", mask, "--output", second)
    similarity = lithocluster.similar(density, geology[:1], mask=area).similarity
    assert np.isfinite(similarity).sum() == 25 * 20
    assert similarity[:, :10].min() > np.nanmax(similarity[:, 10:])
    for path in first, second:
        np.testing.assert_array_equal(read(path), similarity)
    with pytest.raises(LithoClusterError, match=r'has the layers "mines", "area"'):
        lithocluster.similar(density, package)


def test_training_data_may_be_any_vector_file(density, geology, tmp_path):
    geology.to_crs("EPSG:4326").to_file(tmp_path / "units.fgb")
    classes = lithocluster.lvq(density, tmp_path / "units.fgb", "unit").classes
    assert (classes[:, :10] == 2).all()
    assert (classes[:, 12:] == 1).mean() > 0.5


@pytest.mark.parametrize("encoding", ["UTF-8", "cp1252"])
def test_a_shapefile_that_declares_no_encoding_keeps_its_accents(geology, tmp_path, encoding):
    geology.to_file(tmp_path / "units.shp", encoding=encoding)
    (tmp_path / "units.cpg").unlink(missing_ok=True)
    assert read_vector(tmp_path / "units.shp").shapes[0]["properties"] == {"unit": "Gnáiss"}


def test_all_three_import_the_same_geosoft_grid(processing, tmp_path):
    grid = str(grd(tmp_path / "ramp.grd", RAMP))
    outputs = [str(tmp_path / f"{name}.tif") for name in "abc"]
    processing.run("lithocluster:importgeosoft", {"INPUT": grid, "CRS": CRS, "OUTPUT": outputs[0]})
    command("importgeosoft", grid, "--crs", CRS, "--output", outputs[1])
    lithocluster.importgeosoft(grid, outputs[2], crs=CRS)
    for path in outputs:
        with rasterio.open(path) as file:
            assert file.crs == CRS
            np.testing.assert_array_equal(file.read(1), RAMP)


def test_drill_hole_points_take_their_z_or_a_field():
    shapes = [shapely.Point(0, 0, -5), shapely.MultiPoint([(1, 1, -6), (2, 2, -7)])]
    holes = read_vector(
        geopandas.GeoDataFrame({"u": ["a", "b"], "d": ["3", None]}, geometry=shapes)
    )
    assert known_geology(holes, "u").heights.values.tolist() == [-5, -6, -7]
    depths = known_geology(holes, "u", depth_field="d").heights
    assert depths.kind == "depth"
    np.testing.assert_array_equal(depths.values, [3, np.nan, np.nan])


def test_bad_files_are_refused_with_the_cause_and_no_input_is_lost(halves, geology, tmp_path):
    mask, broken = tmp_path / "mask.json", tmp_path / "broken.gpkg"
    mask.write_text(text := geology.to_json())
    broken.write_text("not a database")
    for verb, options, cause in [
        (lithocluster.kmeans, {"mask": mask, "model": mask}, "would overwrite the input"),
        (lithocluster.kmeans, {"mask": broken}, '"broken.gpkg" cannot be read'),
        (lithocluster.compare, {"known": mask, "class_field": "rock"}, 'no field "rock"'),
        (lithocluster.compare, {}, "Give the known geology once"),
        (lithocluster.polygons, {"output": tmp_path / "a.xlsx"}, "must end in .gpkg"),
        (lithocluster.polygons, {"output": broken, "contacts": broken}, "Two outputs"),
        (lithocluster.polygons, {"min_area": -1}, "0 or more"),
    ]:
        with pytest.raises(LithoClusterError, match=cause):
            verb(halves, **options)
    assert mask.read_text(encoding="utf-8") == text
    assert {path.name for path in tmp_path.iterdir()} == {"halves.tif", mask.name, broken.name}


def test_qgis_never_loads_a_second_gdal(halves):
    script = f"""
import sys, lithocluster
from lithocluster.algorithms.interpret import explore, geology, mapping
for verb, more in (lithocluster.polygons, ()), (lithocluster.compare, ("a.shp", "unit")):
    try:
        verb({halves!r}, *more, driver="gdal")
    except lithocluster.LithoClusterError as error:
        print(error)
print({{"pyogrio", "rasterio"}} & set(sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.count("use the Processing tool") == 2
    assert printed.endswith("set()\n")


@pytest.fixture
def two_rocks():
    values = np.random.default_rng(0).normal(2.6, 0.01, (20, 20))
    values[:, 10:] += 0.4
    return values


def test_a_written_result_stands_for_its_map(two_rocks, tmp_path):
    source = raster(tmp_path / "Density.tif", two_rocks)
    result = lithocluster.kmeans(source, clusters=2, output=tmp_path / "map.tif")
    assert len(lithocluster.polygons(result).units) == 2
    found = lithocluster.anomalies(result=tmp_path / "map.tif").values("score")
    assert list(lithocluster.anomalies(result).values("score")) == list(found)
    with pytest.raises(LithoClusterError, match='with output="'):
        lithocluster.polygons(lithocluster.kmeans(source, clusters=2))


@pytest.mark.parametrize("indexed", [False, True])
def test_rock_units_may_be_a_data_frame(two_rocks, tmp_path, indexed):
    source = raster(tmp_path / "Density.tif", two_rocks)
    lithocluster.kmeans(source, clusters=2, output=tmp_path / "map.tif")
    units = pandas.DataFrame(
        {"Unit": ["gabbro", "granite"], "Density min": [2.9, 2.5], "Density max": [None, 2.7]}
    )
    naming = lithocluster.nameclasses(
        tmp_path / "map.tif", units.set_index("Unit") if indexed else units
    )
    assert [ranking.candidates[0].unit for ranking in naming.rankings] == ["granite", "gabbro"]


@pytest.mark.parametrize("ending", ["gpkg", "shp", "geojson"])
def test_samples_may_be_a_vector_file(tmp_path, ending):
    assays = {"Zr": [90, 95, 92, 210, 205, None], "rock": list("aaabbb")}
    points = shapely.points(np.arange(6), np.arange(6))
    path = tmp_path / f"samples.{ending}"
    geopandas.GeoDataFrame(assays, geometry=points, crs=4326).to_file(path)
    assert lithocluster.kmeanstable(path, clusters=2).classes.tolist() == [1, 1, 1, 2, 2, 0]
    learnt = lithocluster.lvqtable({"Zr": [200, 99]}, path, class_field="rock")
    assert learnt.classes.tolist() == [2, 1]
