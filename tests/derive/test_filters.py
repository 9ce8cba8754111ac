"""The filters against a dipole's exact field, and against Harmonica."""

import numpy as np
import pytest
import rasterio
from scipy import ndimage

import lithocluster
from lithocluster.tests.support import surveys

CELL, DEPTH = 50, 500
EAST, NORTH = np.meshgrid((np.arange(200) - 90) * CELL, (75 - np.arange(160)) * CELL)
FIELD = {"inclination": -50, "declination": 20}
FILTERS = "rtp, vd, thd, as, up 200, residual 200"


def dipole(east=EAST, north=NORTH, depth=DEPTH, inclination=-50, declination=20):
    """The total-field anomaly of an induced dipole under (0, 0), in nT."""
    dip, azimuth = np.radians([inclination, declination])
    along = np.cos(dip) * (east * np.sin(azimuth) + north * np.cos(azimuth)) - np.sin(dip) * depth
    squared = east**2 + north**2 + depth**2
    return 3e10 * (3 * along**2 / squared - 1) / squared**1.5


def exact(east=EAST, north=NORTH, depth=DEPTH):
    """What each of FILTERS should give, and then the tilt."""
    dx, dy, vd = (
        dipole(east + x, north + y, depth - z) - dipole(east - x, north - y, depth + z)
        for x, y, z in np.eye(3) / 2
    )
    thd, up = np.hypot(dx, dy), dipole(east, north, depth + 200)
    pole, residual = dipole(east, north, depth, 90), dipole(east, north, depth) - up
    return [pole, vd, thd, np.hypot(thd, vd), up, residual, np.arctan2(vd, thd)]


def derive(values, filters=FILTERS, **options):
    options = FIELD | {"spacing": CELL} | options
    return list(lithocluster.derive(values, filters, **options).values())


def error(result, expected):
    """The greatest difference, as a share of the expected peak."""
    return np.nanmax(abs(result - expected)) / abs(expected).max()


def errors(results, expected):
    return np.array([error(*pair) for pair in zip(results, expected, strict=False)])


def test_each_filter_gives_a_dipoles_exact_field():
    *results, tilt = derive(dipole(), f"{FILTERS}, tilt")
    assert errors(results, exact()).max() < 0.003
    near = np.hypot(EAST, NORTH) < 3 * DEPTH
    assert abs(tilt - exact()[-1])[near].max() < 0.02


@pytest.mark.parametrize("inclination, declination", [(75, 10), (30, -35), (-20, 170), (-90, 0)])
def test_rtp_is_exact_in_any_direction(inclination, declination):
    field = {"inclination": inclination, "declination": declination}
    assert error(derive(dipole(**field), "rtp", **field)[0], exact()[0]) < 0.01


@pytest.mark.parametrize("inclination, least", [(10, 0.98), (-5, 0.94), (0, 0.9)])
def test_rtp_is_stable_at_low_latitudes(inclination, least):
    field = {"inclination": inclination, "declination": 0}
    noise = np.random.default_rng(0).normal(size=EAST.shape)
    (pole,) = derive(dipole(**field) + noise, "rtp", **field)
    assert np.corrcoef(ndimage.gaussian_filter(pole, 1).ravel(), exact()[0].ravel())[0, 1] > least
    assert np.hypot(EAST, NORTH).flat[pole.argmax()] <= 2 * CELL
    assert derive(noise, "rtp", **field)[0].std() < 8


def test_rtp_does_not_ring_around_a_spike():
    spike = np.where(np.hypot(EAST, NORTH) == 0, 1000.0, 0)
    (pole,) = derive(spike, "rtp")
    zigzag = abs(np.diff(pole, 2, axis=0)[:, 1:-1]) + abs(np.diff(pole, 2, axis=1)[1:-1])
    assert zigzag[np.hypot(EAST, NORTH)[1:-1, 1:-1] > 15 * CELL].max() < 2


def test_a_chain_filters_the_result_of_its_first_step():
    pole = [dipole(depth=DEPTH + step, inclination=90) for step in (-0.5, 0.5)]
    _, plain, chained = derive(dipole(), "rtp, vd, rtp then vd")
    assert error(chained, pole[0] - pole[1]) < 0.003
    assert error(plain, exact()[1]) < 0.003


def test_a_base_level_and_a_regional_trend_pass_through():
    plane = 50_000 + 0.03 * EAST - 0.04 * NORTH
    rtp, vd, up, residual = derive((dipole() + plane).astype("f4"), "rtp, vd, up 200, residual 200")
    expected = [exact()[index] for index in (0, 1, 4, 5)]
    assert errors([rtp - plane, vd, up - plane, residual], expected).max() < 0.003
    thd, smooth, texture = derive(plane, "thd, smooth 300, texture 300")
    assert np.allclose(thd, 0.05) and abs(smooth - plane).max() < 1e-6 and texture.max() < 1e-6


def test_holes_and_ragged_edges_change_little():
    missing = np.hypot(EAST - 600, NORTH - 200) < 200
    missing |= np.hypot(EAST, NORTH) > 3000 + 400 * np.sin(7 * np.arctan2(NORTH, EAST))
    missing |= np.random.default_rng(0).random(EAST.shape) < 0.02
    missing[80] = True
    results = derive(np.where(missing, np.nan, dipole() + 50_000))
    assert all((np.isnan(result) == missing).all() for result in results)
    results[0] -= 50_000
    results[4] -= 50_000
    assert errors(results, exact()).max() < 0.01


def test_an_anomaly_at_one_edge_does_not_reach_the_other():
    east = EAST - EAST.min() - 2 * DEPTH
    (vd,), expected = derive(dipole(east), "vd"), exact(east)[1]
    assert abs(vd - expected)[:, 100:].max() < 0.005 * expected.max()
    assert error(vd, expected) < 0.08


def test_smoothing_and_texture_have_their_stated_scale():
    wave = 10 * np.sin(2 * np.pi * EAST / 1000)
    inside = slice(40, -40), slice(40, -40)
    (smooth,) = derive(wave, "smooth 150")
    assert abs(smooth - wave * np.exp(-2 * (np.pi * 150 / 1000) ** 2))[inside].max() < 0.01
    (texture,) = derive(np.where(NORTH > 0, 10 * np.sin(EAST / 40), 0), "texture 200")
    assert texture[25:50, 30:-30] == pytest.approx(10 / np.sqrt(2), rel=0.01)
    assert texture[110:].max() < 0.1


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (3, 2), (300, 5)])
def test_a_constant_grid_of_any_shape_has_no_anomaly(shape):
    results = derive(np.full(shape, 50_000.1), "vd, tilt, as, residual 100, texture 100")
    assert not np.any(results)


@pytest.mark.parametrize(
    "crs, width, height, metres",
    [
        (surveys.CRS, 40, -70, (1, 1)),
        (surveys.CRS, 50, 50, (1, 1)),
        ("EPSG:2227", 160, -160, (0.3048006, 0.3048006)),
        (None, 50, -50, (1, 1)),
        # The lengths of a degree at 60° on WGS 84, and of Web Mercator's metre there
        ("EPSG:4326", 0.0006, -0.0005, (55_800, 111_412)),
        (None, 0.0006, -0.0005, (55_800, 111_412)),
        ("EPSG:3857", 100, -100, (0.50126, 0.50042)),
    ],
    ids=["oblong", "south-up", "feet", "no CRS", "degrees", "degrees with no CRS", "Mercator"],
)
def test_lengths_are_metres_on_any_grid(crs, width, height, metres, tmp_path, driver):
    x, y = (20, 60) if width < 1 else (500_000, 8_399_738)
    transform = rasterio.Affine(width, 0, x - 90.5 * width, 0, height, y - 75.5 * height)
    east, north = EAST / CELL * width * metres[0], NORTH / CELL * -height * metres[1]
    path = surveys.write(tmp_path / "TMI.tif", dipole(east, north), crs=crs, transform=transform)
    results = derive(path, spacing=None, driver=driver)
    assert errors(results, exact(east, north[:: -1 if height > 0 else 1])).max() < 0.01


def test_a_tall_geographic_grid_is_right_throughout(tmp_path):
    longitude, latitude = np.meshgrid(np.arange(-60, 60) * 0.05, 70 - np.arange(800) * 0.025)
    places = [
        (111_400 * longitude * np.cos(np.radians(middle)), 111_400 * (latitude - middle), 20_000)
        for middle in (53, 67)
    ]
    transform = rasterio.Affine(0.05, 0, 0, 0, -0.025, 70.0125)
    values = sum(dipole(*place) for place in places)
    path = surveys.write(tmp_path / "TMI.tif", values, crs="EPSG:4326", transform=transform)
    expected = sum(exact(*place)[1] for place in places)
    assert error(derive(path, "vd", spacing=None)[0], expected) < 0.01


@pytest.mark.parametrize("filters", ["vd", "rtp then vd"])
def test_an_interpolated_layer_shows_no_mesh(filters, tmp_path):
    coarse = surveys.TRANSFORM @ rasterio.Affine.translation(-2, -2) @ rasterio.Affine.scale(5)
    values = dipole(depth=1500)[::5, ::5]
    path = surveys.write(tmp_path / "TMI.tif", values, transform=coarse)
    (vd,) = derive(path, filters, spacing=None, cell_size=CELL, inclination=90)
    expected = exact(EAST - 2 * CELL, NORTH + 2 * CELL, 1500)[1]
    assert abs(vd - expected)[20:-20, 20:-20].max() < 0.06 * expected.max()


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_the_filters_agree_with_harmonica():
    harmonica = pytest.importorskip("harmonica")
    import xarray

    sources = np.random.default_rng(0).uniform([-1500, -1500, 400], [1500, 1500, 700], (12, 3))
    values = sum(dipole(EAST - east, NORTH - north, depth) for east, north, depth in sources)
    grid = xarray.DataArray(values[::-1], {"northing": NORTH[::-1, 0], "easting": EAST[0]})
    expected = [
        harmonica.reduction_to_pole(grid, **FIELD),
        -harmonica.derivative_upward(grid),
        np.hypot(harmonica.derivative_easting(grid), harmonica.derivative_northing(grid)),
        harmonica.total_gradient_amplitude(grid),
        harmonica.upward_continuation(grid, 200),
    ]
    *results, tilt = derive(values, "rtp, vd, thd, as, up 200, tilt")
    inside = slice(30, -30), slice(30, -30)
    for result, reference in zip(results, expected, strict=True):
        assert error(result[::-1][inside], reference.to_numpy()[inside]) < 0.04
    strong = results[3] > 0.1 * results[3].max()
    # Harmonica 0.7 takes the tilt upwards, so only the sizes are compared.
    assert abs(abs(tilt) - abs(harmonica.tilt_angle(grid).to_numpy()[::-1]))[strong].max() < 0.1
