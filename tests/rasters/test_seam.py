"""Layers and shapes at the poles and across the meridian where a world grid's columns end.
Expected cells come from testing each cell's centre in the shape's own CRS."""

import netCDF4
import numpy as np
import pytest
import rasterio
from pyproj import Transformer
from rasterio import Affine
from rasterio.crs import CRS

import lithocluster
from lithocluster.core.feedback import Feedback
from lithocluster.core.formats.driver import Layer, load_driver
from lithocluster.core.grid import Grid
from lithocluster.core.interpret.sections import follow_line
from lithocluster.core.rasters.coordinates import Coordinates
from lithocluster.core.rasters.shapes import polygons_on_grid
from lithocluster.core.volumes.levels import open_levels
from lithocluster.tests.support.every_tool import write_shapes
from lithocluster.tests.support.surveys import write

DEGREES, MERCATOR, PACIFIC = "EPSG:4326", "EPSG:3857", "EPSG:3832"
SOUTH, NORTH = "EPSG:3031", "EPSG:3995"
EQUATOR = 2 * np.pi * 6_378_137
WORLDS = {
    "from -180": ((180, 360), Affine(1, 0, -180, 0, -1, 90), DEGREES),
    "from 0": ((180, 360), Affine(1, 0, 0, 0, -1, 90), DEGREES),
    "Mercator": (
        (360, 360),
        Affine(EQUATOR / 360, 0, -EQUATOR / 2, 0, -EQUATOR / 360, EQUATOR / 2),
        MERCATOR,
    ),
}
# A CRS, and west, south, east and north in it
RECTANGLES = {
    "Greenwich": (DEGREES, (-12, -20, 8, 20)),
    "Greenwich from 0": (DEGREES, (350, -20, 370, 20)),
    "date line": (DEGREES, (170, -20, 190, 20)),
    "wide": (DEGREES, (-170, -20, 170, 20)),
    "belt": (DEGREES, (-180, -20, 180, 20)),
    "more than a turn": (DEGREES, (-200, -20, 200, 20)),
    "another datum": ("EPSG:4269", (-180, 10, 180, 30)),
    "projected Greenwich": (MERCATOR, (-1e6, -2e6, 1e6, 2e6)),
    "projected date line": (PACIFIC, (2e6, -2e6, 5e6, 2e6)),
    "south pole": (SOUTH, (-2e6, -2.5e6, 3e6, 2e6)),
    "north pole": (NORTH, (-2e6, -2e6, 2e6, 2e6)),
    "beside the pole": (SOUTH, (-2e6, -3e6, 2e6, -2e5)),
}


def centres(shape, grid, crs, wanted=DEGREES):
    row, column = np.indices(shape) + 0.5
    east, north = grid.c + grid.a * column, grid.f + grid.e * row
    return Transformer.from_crs(crs, wanted, always_xy=True).transform(east, north)


def field(shape, grid, crs):
    """Smooth over the whole globe, and different on either side of each seam."""
    longitude, latitude = np.radians(centres(shape, grid, crs))
    return np.cos(latitude) * (np.sin(longitude) + np.cos(longitude) / 2) + np.sin(latitude)


def layer(path, shape, grid, crs):
    return str(write(path, field(shape, grid, crs), transform=grid, crs=crs))


def ring(west, south, east, north):
    return [(west, south), (east, south), (east, north), (west, north), (west, south)]


def inside(world, crs, rectangle, margin=0):
    """`margin` is a share of the rectangle's height."""
    west, south, east, north = rectangle + margin * (rectangle[3] - rectangle[1]) * np.array(
        [-1, -1, 1, 1]
    )
    x, y = centres(*world, crs)
    along = (x - west) % 360 if CRS.from_string(crs).is_geographic else x - west
    return (along > 0) & (along < east - west) & (y > south) & (y < north)


def assert_cells(cells, world, crs, rectangle):
    assert cells[inside(world, crs, rectangle, -1e-3)].all()
    assert not cells[~inside(world, crs, rectangle, 1e-3)].any()


def classified(path, world):
    """The world's cells that have a class in a result, which must hold none of them twice."""
    shape, grid, _ = world
    with rasterio.open(path) as result:
        rows, columns = np.nonzero(result.read(1))
        left = round((result.transform.c - grid.c) / grid.a)
        top = round((result.transform.f - grid.f) / grid.e)
    cells = np.zeros(shape, bool)
    cells[rows + top, (columns + left) % shape[1]] = True
    assert cells.sum() == len(rows)
    return cells


@pytest.mark.parametrize("world", ["from -180", "from 0"])
@pytest.mark.parametrize(
    "survey",
    [
        ((100, 100), Affine(5e4, 0, -2.5e6, 0, -5e4, 2.5e6), SOUTH),
        ((100, 100), Affine(5e4, 0, -2.5e6, 0, -5e4, 2.5e6), NORTH),
        ((100, 100), Affine(0.2, 0, -10, 0, -0.2, 10), DEGREES),
        ((100, 100), Affine(0.2, 0, 170, 0, -0.2, 10), DEGREES),
        ((20, 20), Affine(1, 0, 170, 0, -1, 10), DEGREES),
        ((10, 10), Affine(3, 0, -15, 0, -3, 15), DEGREES),
    ],
)
def test_a_world_layer_keeps_its_values_at_a_pole_or_seam(tmp_path, prepared, world, survey):
    layers = [layer(tmp_path / "world.tif", *WORLDS[world]), layer(tmp_path / "a.tif", *survey)]
    bands, _ = prepared(layers, reference=layers[1], keep_spikes=True)
    # Within half a cell of a pole there is no further row to interpolate towards.
    tolerance = 0.001 if survey[2] == DEGREES else 0.005
    np.testing.assert_allclose(bands[0], field(*survey), atol=tolerance)


@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize("reference", ["from -180", "from 0"])
def test_world_grids_of_both_kinds_give_the_whole_world_once(
    tmp_path, prepared, reference, partial
):
    layers = {n: layer(tmp_path / f"{n}.tif", *WORLDS[n]) for n in ("from -180", "from 0")}
    bands, profile = prepared(list(layers.values()), reference=layers[reference], partial=partial)
    assert profile["transform"] == WORLDS[reference][1]
    np.testing.assert_allclose(bands, [field(*WORLDS[reference])] * 2, atol=1e-6)


def test_a_world_grid_that_repeats_its_first_meridian_is_used_as_it_is(tmp_path, prepared):
    world = (181, 361), Affine(1, 0, -0.5, 0, -1, 90.5), DEGREES
    bands, profile = prepared([layer(tmp_path / "a.tif", *world)])
    assert profile["transform"] == world[1]
    np.testing.assert_allclose(bands[0], field(*world), atol=1e-6)


def test_a_layer_with_a_gap_at_its_seam_does_not_widen_a_survey_there(tmp_path, prepared):
    survey = (40, 40), Affine(0.5, 0, 170, 0, -0.5, 10), DEGREES
    most = (180, 356), Affine(1, 0, -178, 0, -1, 90), DEGREES
    bands, profile = prepared(
        [layer(tmp_path / "a.tif", *survey), layer(tmp_path / "b.tif", *most)]
    )
    assert (bands.shape, profile["transform"]) == ((2, 40, 40), survey[1])
    assert np.flatnonzero(np.isnan(bands[1, 0])).tolist() == list(range(16, 24))


@pytest.mark.parametrize("world", ["from -180", "from 0"])
@pytest.mark.parametrize("name", ["projected Greenwich", "projected date line", "south pole"])
def test_a_projected_layer_covers_its_own_cells_of_a_world_grid(tmp_path, kmeans, world, name):
    crs, (west, south, east, north) = RECTANGLES[name]
    grid = Affine((east - west) / 80, 0, west, 0, (south - north) / 80, north)
    layers = [
        layer(tmp_path / "a.tif", *WORLDS[world]),
        layer(tmp_path / "b.tif", (80, 80), grid, crs),
    ]
    kmeans(layers, reference=layers[0], output=tmp_path / "out.tif")
    cells = classified(tmp_path / "out.tif", WORLDS[world])
    assert cells[inside(WORLDS[world], *RECTANGLES[name], -0.02)].all()
    assert not cells[~inside(WORLDS[world], *RECTANGLES[name], 0.02)].any()


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize("name", RECTANGLES)
def test_a_polygon_with_a_hole_takes_its_own_cells(driver, world, name):
    (shape, grid, world_crs), (crs, rectangle) = WORLDS[world], RECTANGLES[name]
    corners = np.reshape(rectangle, (2, 2))
    hole = (corners.mean(axis=0) + (corners - corners.mean(axis=0)) * 0.4).ravel()
    rings = [np.array(ring(*box), float) for box in (rectangle, hole)]
    target, driver = Grid(*shape, grid.to_gdal(), world_crs), load_driver(driver)
    with driver.session():
        polygons, _ = polygons_on_grid([rings], crs, target, Coordinates(driver))
        cells = driver.rasterize(polygons, target.window)
    assert not cells[inside(WORLDS[world], crs, hole, -3e-3)].any()
    assert_cells(cells | inside(WORLDS[world], crs, hole, 3e-3), WORLDS[world], crs, rectangle)


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize("name", RECTANGLES)
def test_a_mask_or_extent_in_processing_takes_its_own_cells(processing, tmp_path, world, name):
    world, (crs, rectangle) = WORLDS[world], RECTANGLES[name]
    west, south, east, north = rectangle
    parameters = {"INPUT": [layer(tmp_path / "a.tif", *world)], "CLUSTERS": 2}

    def cells(**region):
        output = str(tmp_path / f"{''.join(region)}.tif")
        processing.run("lithocluster:kmeans", parameters | region | {"OUTPUT": output})
        return classified(output, world)

    mask = write_shapes(tmp_path / "mask.geojson", "Polygon", [([ring(*rectangle)], {})], crs)
    masked = cells(MASK=mask)
    assert_cells(masked, world, crs, rectangle)
    # An extent gives the rectangle of the result's cells that lies around it.
    around = masked.any(axis=0) & masked.any(axis=1)[:, None]
    cropped = cells(EXTENT=f"{west},{east},{south},{north} [{crs}]")
    assert cropped[around].all()
    assert cropped.sum() <= 1.05 * around.sum()


@pytest.mark.parametrize("world", ["from -180", "from 0"])
@pytest.mark.parametrize("name", ["Greenwich", "date line", "wide", "more than a turn"])
@pytest.mark.parametrize("how", ["mask", "extent"])
def test_a_mask_or_extent_in_the_api_takes_its_own_cells(tmp_path, kmeans, world, name, how):
    world, (crs, rectangle) = WORLDS[world], RECTANGLES[name]
    region = {"extent": rectangle, "mask": [{"type": "Polygon", "coordinates": [ring(*rectangle)]}]}
    output = tmp_path / "out.tif"
    kmeans(layer(tmp_path / "a.tif", *world), output=output, **{how: region[how]})
    assert_cells(classified(output, world), world, crs, rectangle)


@pytest.mark.parametrize("world", ["from -180", "from 0"])
@pytest.mark.parametrize(("west", "east"), [(170, -170), (350, 10)])
def test_an_extent_runs_east_from_its_first_longitude(processing, tmp_path, world, west, east):
    world, output = WORLDS[world], str(tmp_path / "out.tif")
    parameters = {"INPUT": [layer(tmp_path / "a.tif", *world)], "CLUSTERS": 2, "OUTPUT": output}
    processing.run("lithocluster:kmeans", parameters | {"EXTENT": f"{west},{east},-20,20"})
    assert_cells(classified(output, world), world, DEGREES, (west, -20, west + 20, 20))


def test_a_belt_of_latitudes_masks_a_polar_grid(processing, tmp_path):
    polar = (100, 100), Affine(6e4, 0, -3e6, 0, -6e4, 3e6), SOUTH
    belt = (-180, -80, 180, -70)
    parameters = {
        "INPUT": [layer(tmp_path / "a.tif", *polar)],
        "MASK": write_shapes(tmp_path / "mask.geojson", "Polygon", [([ring(*belt)], {})], DEGREES),
        "CLUSTERS": 2,
        "OUTPUT": str(tmp_path / "out.tif"),
    }
    processing.run("lithocluster:kmeans", parameters)
    assert_cells(classified(parameters["OUTPUT"], polar), polar, DEGREES, belt)


@pytest.fixture(params=["from -180", "from 0"])
def zones(request, tmp_path):
    """A world of three units, two of them on the seams: its file, and each cell's unit."""
    shape, grid, crs = WORLDS[request.param]
    longitude = np.abs((centres(shape, grid, crs)[0] + 180) % 360 - 180)
    units = np.select([longitude < 30, longitude > 150], [1, 2], 3)
    values = units + np.random.default_rng(0).normal(0, 0.02, shape)
    profile = {"transform": grid, "crs": crs}
    write(tmp_path / "units.tif", units.astype("uint8"), nodata=0, **profile)
    return str(write(tmp_path / "zones.tif", values, **profile)), units


KNOWN = [
    ([ring(west, -20, west + 20, 20)], {"rock": rock})
    for west, rock in ((-10, "A"), (170, "B"), (60, "C"))
]


def test_training_polygons_on_a_seam_teach_their_own_cells(tmp_path, zones, driver, log):
    known = write_shapes(tmp_path / "known.geojson", "Polygon", KNOWN, DEGREES)
    result = lithocluster.lvq(zones[0], known, "rock", driver=driver, feedback=log.feedback)
    assert log.mentions("A 800, B 800, C 800")
    np.testing.assert_array_equal(result.classes, zones[1])


@pytest.mark.parametrize(("west", "unit"), [(-10, 1), (170, 2)])
def test_a_target_on_a_seam_finds_its_own_unit(tmp_path, zones, driver, west, unit):
    target = {"type": "Polygon", "coordinates": [ring(west, -20, west + 20, 20)]}
    lithocluster.similar(zones[0], [target], driver=driver, output=tmp_path / "out.tif")
    with rasterio.open(tmp_path / "out.tif") as raster:
        likeness = raster.read(1)
    assert np.median(likeness[zones[1] == unit]) > likeness[zones[1] != unit].max()


def test_known_geology_on_a_seam_is_compared_with_its_own_cells(processing, tmp_path, zones):
    known = write_shapes(tmp_path / "known.geojson", "Polygon", KNOWN, DEGREES)
    parameters = {"INPUT": str(tmp_path / "units.tif"), "KNOWN": known, "CLASS_FIELD": "rock"}
    table = processing.run("lithocluster:compare", parameters | {"TABLE": "memory:"})["TABLE"]
    counts = [[row[f"n {rock}"] for rock in "ABC"] for row in table.getFeatures()]
    assert counts[:3] == [[800, 0, 0], [0, 800, 0], [0, 0, 800]]


def mantle(path, west):
    axes = {
        "depth": (np.arange(50.0, 400, 100), {"units": "km", "positive": "down"}),
        "latitude": (np.arange(-87.5, 90, 5), {"units": "degrees_north"}),
        "longitude": (np.arange(2.5, 360, 5) + west, {"units": "degrees_east"}),
    }
    with netCDF4.Dataset(path, "w") as file:
        for name, (nodes, attributes) in axes.items():
            file.createDimension(name, len(nodes))
            file.createVariable(name, "f8", (name,))[:] = nodes
            file[name].setncatts(attributes)
        values = np.random.default_rng(0).normal(size=(4, 36, 72))
        file.createVariable("vs", "f4", tuple(axes))[:] = values
    return str(path)


@pytest.mark.parametrize("first", [-180, 0])
@pytest.mark.parametrize("west", [-120, -10, 170, 240])
def test_an_extent_takes_its_own_cells_of_a_3d_model(tmp_path, driver, first, west):
    result = lithocluster.kmeans3d(
        mantle(tmp_path / "a.nc", first), clusters=2, extent=(west, 0, west + 20, 30), driver=driver
    )
    longitudes = result.mesh.centres[2][result.classes.any(axis=(0, 1))]
    assert sorted((longitudes - west) % 360) == [2.5, 7.5, 12.5, 17.5]
    assert np.count_nonzero(result.classes) == 4 * 6 * 4


@pytest.mark.parametrize(
    "extent", [f"-10,10,0,30 [{DEGREES}]", "350,10,0,30", f"-1.1e6,1.1e6,0,3.5e6 [{MERCATOR}]"]
)
def test_an_extent_in_processing_serves_a_3d_model_from_0_to_360(processing, tmp_path, extent):
    output = str(tmp_path / "out.tif")
    parameters = {"INPUT": [mantle(tmp_path / "a.nc", 0)], "CLUSTERS": 2, "EXTENT": extent}
    processing.run("lithocluster:kmeans3d", parameters | {"OUTPUT": output})
    with rasterio.open(output) as raster:
        rows, columns = np.nonzero(raster.read(1))
        longitudes = np.array(raster.xy(rows, columns)[0])
    assert len(rows) == 6 * 4
    assert set(longitudes % 360) == {2.5, 7.5, 352.5, 357.5}


@pytest.mark.parametrize(("first", "west"), [(0, -10), (-180, 170)])
def test_a_section_runs_on_across_the_seam(tmp_path, driver, first, west):
    path, levels = mantle(tmp_path / "a.nc", first), tmp_path / "levels.tif"
    with netCDF4.Dataset(path, "a") as file:
        under_line = (file["longitude"][:] - west + 5) % 360 < 30
        file["vs"][:] = np.broadcast_to(under_line, file["vs"].shape)
    lithocluster.kmeans3d(path, clusters=2, output=levels, driver=driver)
    line = [(west, 1), (west + 20, 1)]
    lithocluster.section3d(levels, line, tmp_path / "section.tif", driver=driver)
    with rasterio.open(tmp_path / "section.tif") as raster:
        assert np.unique(raster.read(1)).tolist() == [2]
    reader = load_driver(driver)
    with reader.session(), open_levels(Layer(str(levels)), reader, Feedback()) as model:
        route = follow_line(line, "", model)
    longitudes = route.at(np.linspace(*route.reach, 100_001))[0]
    assert np.abs((longitudes - west + 170) % 360 - 180).max() < 10.001
