"""The example models, run from their files on the demo data as their dialogs run them."""

import re
from pathlib import Path

import numpy as np
import pytest
import rasterio
from qgis.core import QgsProcessingModelAlgorithm
from sklearn.metrics import adjusted_rand_score

from lithocluster.core.demo import generate_volume, write_models
from lithocluster.core.model.storage import read_model
from lithocluster.tests.support import surveys
from lithocluster.tests.support.clear_survey import clear_survey
from lithocluster.tests.support.every_tool import run_in_background, to_load, write_shapes
from lithocluster.tests.support.rendering import legend_rows, render

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def example(name):
    model = QgsProcessingModelAlgorithm()
    assert model.fromFile(str(EXAMPLES / f"{name}.model3"))
    return model


def run(name, given, project):
    """The results, and the loaded layers by name. What is not given keeps its default."""
    model = example(name)
    defaults = {each.name(): each.defaultValue() for each in model.parameterDefinitions()}
    results = run_in_background(model, defaults | given | to_load(model, project), project)
    return results, {each.name(): each for each in project.mapLayers().values()}


def colours(layer):
    pixels = render(layer).reshape(-1, 4)
    return np.unique(pixels[pixels[:, 3] == 255], axis=0)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The survey, its grids, and a raster of its true units."""
    survey, folder = clear_survey((120, 160)), tmp_path_factory.mktemp("demo")
    place = {"crs": survey.crs, "transform": rasterio.Affine.from_gdal(*survey.transform)}
    grids = surveys.write_all(folder, survey.layers, **place)
    truth = surveys.write(folder / "truth.tif", survey.truth, nodata=0, **place)
    return survey, list(map(str, grids)), str(truth)


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.model3")), ids=lambda path: path.stem)
def test_each_is_valid_portable_and_explained(qgis, path):
    model = example(path.stem)
    assert model.validate() == (True, [])
    assert model.canExecute()[0]
    assert not re.search(r'value="(/|[A-Z]:[/\\]|file:)', path.read_text(encoding="utf-8"))
    assert model.helpContent()["ALG_DESC"]
    assert path.name in (EXAMPLES.parent / "docs/guide/scripting.md").read_text(encoding="utf-8")
    for step in model.childAlgorithms().values():
        assert all(map(step.algorithm().parameterDefinition, step.parameterSources()))


@pytest.mark.parametrize("known", ["raster", "outcrops"])
def test_the_geological_map_finds_and_names_the_units(demo, project, known, tmp_path, figure):
    survey, grids, truth = demo
    inside, given = survey.truth > 0, {"KNOWN_RASTER": truth}
    if known == "outcrops":
        place = rasterio.Affine.from_gdal(*survey.transform)
        outcrops = [
            (place @ (x + 0.5, y + 0.5), {"unit": survey.units[survey.truth[y, x] - 1]})
            for y, x in np.argwhere(inside)[::23].tolist()
        ]
        points = write_shapes(tmp_path / "outcrops.geojson", "Point", outcrops, survey.crs)
        given = {"KNOWN": points, "CLASS_FIELD": "unit"}
    results, layers = run("geological-map", {"INPUT": grids} | given, project)
    classes = surveys.read(results["classes"])
    assert classes.max() == len(survey.units)
    assert figure(adjusted_rand_score(survey.truth[inside], classes[inside])) > 0.8
    assert Path(results["choice_of_classes"]).stat().st_size > 0

    units = list(layers["Units"].getFeatures())
    assert sum(each.geometry().area() for each in units) == pytest.approx(inside.sum() * 50**2)
    assert all(-1 <= each["silhouette"] <= 1 for each in units)
    assert {each.symbol().color().name() for each in layers["Units"].renderer().categories()} == {
        each.color.name() for each in layers["Classes"].renderer().classes()
    }
    assert layers["Contacts"].renderer().symbol().symbolLayerCount() == 2
    found = {each["dominant_unit"] for each in layers["Confusion matrix"].getFeatures()}
    assert len(found) == len(survey.units)
    if known == "outcrops":
        legend = " ".join(legend_rows(layers["Named classes"]))
        assert all(unit in legend for unit in survey.units)


@pytest.mark.parametrize("given", [{}, {"CLUSTERS": 7}], ids=["chosen", "given"])
def test_som_facies_follow_the_units(demo, project, given, figure):
    survey, grids, _ = demo
    results, layers = run("som-facies", {"INPUT": grids} | given, project)
    inside = survey.truth > 0
    nodes, facies = (surveys.read(results[name])[inside] for name in ("nodes", "facies"))
    assert figure(adjusted_rand_score(survey.truth[inside], facies)) > 0.8
    assert len(set(zip(nodes, facies, strict=True))) == len(set(nodes)) > facies.max()
    assert len(legend_rows(layers["Facies"])) == facies.max() == len(survey.units)
    assert layers["Facies summary"].featureCount() == facies.max()
    assert layers["Nodes"].renderer().type() == "paletted"


def test_raw_grids_give_a_map_of_the_units(project, tmp_path, figure):
    """Four quadrants, of which two differ only in their magnetisation."""
    east, north = np.meshgrid(np.arange(120) * 50.0, np.arange(100) * -50.0)
    truth = (east > 3000) + 2 * (north < -2500)
    random = np.random.default_rng(0)
    dip, tmi = np.radians(-50), 50_000 + 0.002 * east
    for row, column in np.argwhere(truth == 1)[random.choice((truth == 1).sum(), 300)]:
        x, y = east - east[row, column], north - north[row, column]
        squared = x**2 + y**2 + 120**2
        tmi += 3e8 * (3 * (np.cos(dip) * y - np.sin(dip) * 120) ** 2 / squared - 1) / squared**1.5
    means = {"K": [1, 1, 4, 2], "TH": [5, 5, 12, 25], "U": [1, 1, 5, 3], "GRAVITY": [0, 0, -5, 3]}
    grids = {
        name: np.array(values)[truth] + 0.04 * np.ptp(values) * random.normal(size=truth.shape)
        for name, values in means.items()
    }
    grids |= {"TMI": tmi, "GRAVITY": grids["GRAVITY"] + 0.01 * north}
    given = {name: str(surveys.write(tmp_path / f"{name}.tif", grids[name])) for name in grids}
    given |= {"INCLINATION": -50, "DECLINATION": 0, "TEXTURE": 150}
    results, layers = run("raw-survey-map", given, project)
    classes = surveys.read(results["classes"])
    purity = sum(np.bincount(truth[classes == number]).max() for number in np.unique(classes))
    assert figure(purity / truth.size) > 0.9
    assert list(read_model(Path(f"{results['classes']}.model.json")).layers) == [
        *("TMI rtp", "TMI rtp texture 150", "Gravity residual 5000"),
        *("K", "Th", "U", "Th/K"),
    ]
    assert layers["Magnetic grids"].renderer().type() == "singlebandpseudocolor"


def test_the_section_cuts_the_volcanos_bodies(project, tmp_path, figure):
    volume = generate_volume()
    mesh, models = write_models(volume, tmp_path)
    edges, row = volume.mesh.columns, volume.truth.shape[1] // 2
    north = float(volume.mesh.rows[row : row + 2].mean())
    ends = [(float(edges[3]), north), (float(edges[-4]), north)]
    line = write_shapes(tmp_path / "line.geojson", "LineString", [(ends, {})], volume.mesh.crs)
    given = {"INPUT": list(map(str, models)), "MESH": str(mesh), "CRS": volume.mesh.crs}
    results, layers = run("section-3d", given | {"LINE": line}, project)
    with rasterio.open(results["section"]) as raster:
        classes = raster.read(1)
        along, up = raster.transform @ (np.argwhere(classes > 0).T[::-1] + 0.5)
    levels = np.searchsorted(-volume.mesh.levels, -up) - 1
    truth = volume.truth[levels, row, np.searchsorted(edges, edges[3] + along) - 1]
    assert np.mean(truth == 0) < 0.001  # pixels centred on the very edge of a cell of air
    assert set(truth) - {0} == set(range(1, len(volume.units) + 1))
    assert figure(adjusted_rand_score(truth, classes[classes > 0])) > 0.85
    assert len(colours(layers["Section"])) >= len(volume.units)
    in_section, in_3d = (
        [row.rpartition(" · ")[0] for row in legend_rows(layers[name])]  # without the shares
        for name in ("Section", "Classes in 3D")
    )
    assert in_section == in_3d
    assert layers["Section axes"].labelsEnabled()
