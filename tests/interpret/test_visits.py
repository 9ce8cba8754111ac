import numpy as np
import pytest
import rasterio
from scipy.spatial.distance import pdist

import lithocluster
from lithocluster.core.errors import InputError, OutputError
from lithocluster.core.feedback import SILENT
from lithocluster.core.interpret.visits import rank_visits
from lithocluster.tests.support import surveys
from lithocluster.tests.support.every_tool import write_shapes
from lithocluster.tests.support.outcrops import box, feature

PLACES = np.indices((30, 30)).reshape(2, -1).astype(float)


def test_visits_go_where_doubt_is_wide_and_keep_apart():
    doubts = np.where(PLACES[0] >= 15, 0.5, 0.02)
    doubts[2 * 30 + 2] = 0.6  # one doubtful cell among sure ones
    chosen = PLACES[:, rank_visits(PLACES, doubts, np.array([[0.0], [29]]), 30, 6, SILENT)]
    assert (chosen[0] >= 15).all() and pdist(chosen.T).min() > 5


def test_a_shorter_list_is_the_start_of_a_longer_and_sure_places_are_never_listed():
    doubts = np.random.default_rng(0).random(900) * (np.arange(900) % 90 == 7)
    short, long = (rank_visits(PLACES, doubts, PLACES[:, :1], 30, n, SILENT) for n in (4, 50))
    assert short.tolist() == long[:4].tolist()
    assert sorted(long) == np.flatnonzero(doubts).tolist()


def test_visits_lie_in_the_area_and_carry_the_unit_that_is_mapped(inputs, driver):
    area = [feature(box(2, 6, 20, 30), "")]
    places = lithocluster.visits(inputs / "mapped.tif", area=area, count=8, driver=driver)
    assert places.values("rank") == list(range(1, 9))
    points = [point["geometry"]["coordinates"] for point in places.__geo_interface__["features"]]
    assert points == list(zip(places.values("x"), places.values("y"), strict=True))
    columns, rows = ~surveys.TRANSFORM @ tuple(np.array(points).T)
    assert ((rows > 2) & (rows < 20) & (columns > 6) & (columns < 30)).all()
    with rasterio.open(inputs / "mapped.tif") as raster:
        numbers = [number for number, _ in raster.sample(points)]
    assert places.values("unit") == [["Basalt", "Granite", "Shale"][n - 1] for n in numbers]


def test_other_maps_and_an_area_elsewhere_are_refused(inputs):
    with pytest.raises(InputError, match="not made from outcrops"):
        lithocluster.visits(inputs / "classes.tif")
    with pytest.raises(InputError, match=r"\.model\.json"):
        lithocluster.visits(inputs / "K.tif")
    with pytest.raises(InputError, match="holds no classified cell"):
        lithocluster.visits(inputs / "mapped.tif", area=box(200, 200, 210, 210))


def test_the_area_is_never_replaced(inputs, tmp_path):
    area = write_shapes(tmp_path / "a.geojson", "Polygon", [(box(2, 6, 9, 30)["coordinates"], {})])
    with pytest.raises(OutputError, match="input"):
        lithocluster.visits(inputs / "mapped.tif", area=area, output=area)
