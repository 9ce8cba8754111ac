"""xarray, pandas and plain 3D arrays, in and out."""

import pickle

import numpy as np
import pytest
from affine import Affine

import lithocluster
from lithocluster.tests.support.labelled import survey_dataset, volume_dataset
from lithocluster.tests.support.surveys import agreement

xr = pytest.importorskip("xarray")
rioxarray = pytest.importorskip("rioxarray")
pd = pytest.importorskip("pandas")
gpd = pytest.importorskip("geopandas")

QUICK = {"clusters": 3, "spatial": 0, "replicates": 3}
ROWS = {"clusters": 2, "replicates": 3}


@pytest.fixture(scope="module")
def survey():
    return survey_dataset()[0]


@pytest.fixture(scope="module")
def truth():
    return survey_dataset()[1]


def assert_finds(classes, truth, least=0.999):
    """Cell by cell at equal coordinates, whatever the order of either."""
    found = classes.sel(x=truth.x, y=truth.y).transpose(*truth.dims)
    assert agreement(found.values, truth.values) > least


def test_a_dataset_gives_a_dataset_on_the_same_coordinates(survey, truth):
    before = survey.copy(deep=True)
    result = lithocluster.kmeans(survey, **QUICK)
    mapped = result.to_xarray()
    assert set(mapped.data_vars) == {"classes", "opacity", "silhouette", "distance"}
    xr.align(mapped, survey, join="exact")
    assert_finds(mapped.classes, truth)
    assert mapped.rio.crs.to_epsg() == 32754
    assert mapped.classes.rio.nodata == 0
    assert result.model.labels == ("K (%)", "Th (ppm)", "Mag (nT)")
    assert sum(result.legend.areas) == pytest.approx(40 * 60 * 0.0301**2, rel=0.01)
    xr.testing.assert_identical(survey, before)


@pytest.mark.parametrize(
    "change",
    [
        lambda band: band.isel(y=slice(None, None, -1)),
        lambda band: band.isel(x=slice(None, None, -1)),
        lambda band: band.T,
        lambda band: band.rename(x="easting", y="northing").T,
        lambda band: band.expand_dims(time=[np.datetime64("2020-01-01")]),
        lambda band: band.assign_coords(
            x=("x", band.x.values / 1000, {"units": "km"}),
            y=("y", band.y.values / 1000, {"units": "km"}),
        ),
    ],
    ids=["flipped", "mirrored", "transposed", "renamed", "dated", "kilometres"],
)
def test_how_a_band_is_stored_changes_nothing(survey, change):
    expected = lithocluster.kmeans(survey, **QUICK)
    found = lithocluster.kmeans([survey.K, change(survey.Th), survey.Mag], **QUICK)
    np.testing.assert_array_equal(found.classes, expected.classes)
    np.testing.assert_allclose(found.distance, expected.distance, atol=1e-4)


@pytest.mark.parametrize(
    "change",
    [
        lambda band: band.coarsen(x=2, y=2).mean(),
        lambda band: band.rio.reproject("EPSG:4326", nodata=np.nan),
    ],
    ids=["coarser", "geographic"],
)
def test_a_band_on_another_grid_is_resampled(survey, truth, change):
    mapped = lithocluster.kmeans([survey.K, survey.Th, change(survey.Mag)], **QUICK).to_xarray()
    inner = truth[2:-2, 2:-2]
    assert_finds(mapped.classes, inner, 0.9)


def test_an_extent_keeps_the_inputs_own_coordinates(survey):
    x, y = survey.x.values, survey.y.values
    extent = x[5] - 15.05, y[3] - 15.05, x[50] + 15.05, y[30] + 15.05
    mapped = lithocluster.kmeans(survey, extent=extent, **QUICK).to_xarray()
    assert (mapped.x.values.tolist(), mapped.y.values.tolist()) == ([*x[5:51]], [*y[3:31]])


@pytest.mark.parametrize("key", ["_FillValue", "missing_value", "nodata"])
def test_a_declared_nodata_value_is_missing_and_packed_values_are_unpacked(survey, key):
    packed = (survey.Th * 100).round().astype(np.int16)
    packed[4, 7] = 77
    packed.attrs = {key: 77, "scale_factor": 0.01}
    result = lithocluster.kmeans(survey.assign(Th=packed), **QUICK)
    classes = result.to_xarray().classes
    assert np.argwhere(classes.values == 0).tolist() == [[4, 7]]
    medians = sorted(item.medians[1] for item in result.model.classes)
    assert medians == pytest.approx([5, 12, 20], abs=0.2)


def test_rioxarray_gives_the_map_and_the_names_that_its_file_gives(survey, tmp_path):
    survey.sortby("y", ascending=False).rio.to_raster(path := tmp_path / "stack.tif")
    expected = lithocluster.kmeans(path, **QUICK)
    with rioxarray.open_rasterio(path) as stack:
        found = lithocluster.kmeans(stack, **QUICK)
    assert found.model.layers == expected.model.layers == ("K", "Th", "Mag")
    xr.testing.assert_allclose(found.to_xarray().classes, expected.to_xarray().classes)


def test_a_written_result_is_read_back_until_its_file_changes(survey, truth, tmp_path):
    files = {"output": tmp_path / "map.tif", "probabilities": tmp_path / "p.tif"}
    result = lithocluster.gmm(survey, **files, **QUICK)
    kept = lithocluster.gmm(survey, **QUICK).to_xarray()
    assert result.classes is None
    xr.testing.assert_identical(result.to_xarray(), kept[["classes", "opacity", "probabilities"]])
    with rioxarray.open_rasterio(files["output"]) as written:
        assert written.rio.crs == survey.rio.crs
        xr.testing.assert_allclose(written.y.variable, survey.y.variable[::-1])
    lithocluster.kmeans(survey, output=files["output"], **ROWS)
    with pytest.raises(lithocluster.LithoClusterError, match="has been changed"):
        result.to_xarray()


def test_the_dataset_keeps_its_place_in_geotiff_and_netcdf(survey, tmp_path):
    mapped = lithocluster.kmeans(survey, **QUICK).to_xarray()
    mapped.classes.rio.to_raster(tmp_path / "map.tif")
    mapped.to_netcdf(tmp_path / "map.nc")
    with rioxarray.open_rasterio(tmp_path / "map.tif") as tif:
        assert tif.rio.crs == survey.rio.crs
        xr.testing.assert_allclose(tif.y.variable, survey.y.variable)
    with xr.open_dataset(tmp_path / "map.nc", decode_coords="all") as netcdf:
        assert netcdf.rio.crs == survey.rio.crs


def test_a_map_as_a_table_has_a_row_for_each_classified_cell(survey):
    result = lithocluster.kmeans(survey.where(survey.x > survey.x[0]), **QUICK)
    frame, classes = result.to_frame(), result.to_xarray().classes
    assert len(frame) == 40 * 59
    picked = classes.sel(x=xr.DataArray(frame.x), y=xr.DataArray(frame.y))
    assert picked.values.tolist() == frame.cluster.tolist()
    assert result.summary.to_frame().Cells.sum() == len(frame)


def test_derived_grids_and_similarity_keep_their_coordinates(survey, truth):
    ratio = lithocluster.derive(survey, "Th/K")["Th/K"]
    xr.testing.assert_allclose(ratio.variable, (survey.Th / survey.K).variable, rtol=1e-5)
    target = float(survey.x[2]), float(survey.y[2])
    similarity = lithocluster.similar(survey, [target]).similarity
    alike = truth == truth[2, 2]
    assert similarity.where(alike).min() > similarity.where(~alike).max()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data.rename(x="p", y="q"), "two dimensions named like x and y"),
        (lambda data: data.isel(x=[0, 1, 5, 6, 30]), '"x" of "K" is not evenly spaced'),
        (lambda data: data.expand_dims(a=2, b=2), "one further dimension"),
        (lambda data: data.isel(x=slice(0)), "some rows and columns"),
        (lambda data: data.isel(y=0), "no variable of numbers has two dimensions"),
        (lambda data: [data.K, data.Th.values], "has no CRS"),
        (lambda data: data.to_dataframe(), "such as kmeanstable"),
    ],
)
def test_what_cannot_be_placed_is_refused(survey, change, message):
    with pytest.raises(lithocluster.LithoClusterError, match=message):
        lithocluster.kmeans(change(survey), **QUICK)


def test_a_grid_with_a_transform_and_no_crs_gives_no_warning(survey):
    local = survey.drop_vars("spatial_ref").rio.write_transform()
    warnings = []
    feedback = lithocluster.Feedback(warning=warnings.append)
    assert lithocluster.kmeans(local, feedback=feedback, **QUICK).to_xarray().rio.crs is None
    assert warnings == []


def test_a_3d_dataset_is_aligned_and_comes_back_on_its_own_axes(tmp_path):
    volume, body = volume_dataset()
    before = volume.copy(deep=True)
    turned = volume.resistivity.transpose("x", "depth", "y").isel(depth=slice(None, None, -1))
    result = lithocluster.kmeans3d([volume.density, turned], output=tmp_path / "out.tif", **ROWS)
    mapped = result.to_xarray()
    xr.align(mapped, volume, join="exact")
    assert agreement(mapped.classes.values, body.values + 1) == 1
    assert mapped.rio.crs.to_epsg() == 32754
    assert result.model.units == ("kg/m3", "")
    assert min(result.legend.volumes) == pytest.approx(int(body.sum()) * 100 * 100 * 50 / 1e9)
    xr.testing.assert_identical(volume, before)


def test_plain_3d_arrays_start_at_the_top_north_west_corner():
    volume, body = (data.sortby("y", ascending=False) for data in volume_dataset())
    arrays = {name: array.values.copy() for name, array in volume.items()}
    arrays["density"] = np.ma.masked_array(arrays["density"])
    arrays["density"][0, 0, 0] = np.ma.masked
    result = lithocluster.kmeans3d(arrays, spacing=(100, 200, 50), **ROWS)
    assert np.argwhere(result.classes == 0).tolist() == [[0, 0, 0]]
    assert ((result.classes == result.classes[body.values][0]) == body.values).all()
    corner = result.to_xarray().isel(depth=0, y=0, x=0)
    assert (corner.depth, corner.y, corner.x) == (25, 200 * 11.5, 50)
    with pytest.raises(lithocluster.LithoClusterError, match="same shape"):
        lithocluster.kmeans3d([arrays["density"], arrays["resistivity"][1:]], **ROWS)


@pytest.fixture
def samples():
    zirconium = pd.array([90, 95, 92, 210, 205, 208, None], "Int64")
    points = gpd.points_from_xy(np.arange(7) + 500_000, np.full(7, 7e6), crs="EPSG:32754")
    columns = {"Zr": zirconium, "cluster": list("abcdefg")}
    return gpd.GeoDataFrame(columns, pd.Index([9, 3, 3, 7, 1, 0, 5], name="id"), geometry=points)


def test_a_geodataframe_keeps_its_index_geometry_and_columns(samples):
    before = samples.copy()
    result = lithocluster.kmeanstable(samples, **ROWS)
    samples["Zr"] = 0
    frame = result.to_frame()
    assert isinstance(frame, gpd.GeoDataFrame)
    assert frame.crs == before.crs
    pd.testing.assert_frame_equal(frame[before.columns], before)
    assert frame.cluster_2.tolist() == [1, 1, 1, 2, 2, 2, pd.NA]
    assert result.to_xarray().classes.sel(id=7) == 2


def test_a_table_keeps_an_index_of_several_levels_and_the_coordinate_of_a_dataset():
    holes = pd.DataFrame({"hole": list("AAABBB"), "top": [0, 1, 2] * 2})
    holes["Zr"] = [90, 95, 92, 210, 205, 208]
    rows = lithocluster.kmeanstable(holes.set_index(["hole", "top"]), **ROWS).to_xarray()
    assert rows.classes[rows.hole == "B"].values.tolist() == [2, 2, 2]
    log = xr.Dataset({"Zr": ("depth", holes.Zr.values)}, {"depth": np.arange(6) + 0.5})
    assert lithocluster.kmeanstable(log, **ROWS).to_xarray().classes.sel(depth=3.5) == 2


def test_a_rotated_grid_is_placed_by_its_transform(survey):
    transform = Affine(26, 15, 5e5, 15, -26, 7e6)
    turned = survey.drop_vars(["x", "y"]).rio.write_transform(transform)
    mapped = lithocluster.kmeans(turned, reference=turned.K, **QUICK).to_xarray()
    cell = mapped.isel(row=2, column=5)
    assert (cell.x, cell.y) == (5e5 + 26 * 5.5 + 15 * 2.5, 7e6 + 15 * 5.5 - 26 * 2.5)
    assert agreement(mapped.classes.values, survey_dataset()[1].values) > 0.999


def test_a_table_from_a_file_has_numbers_in_its_fields_and_keeps_its_codes(tmp_path):
    (path := tmp_path / "in.csv").write_text("id,Zr\n007,90\n008,95\n009,210\n010,205\n011,\n")
    frame = lithocluster.kmeanstable(path, fields="Zr", **ROWS).to_frame()
    assert (frame.id[0], frame.Zr.sum()) == ("007", 600)


def test_a_saved_model_predicts_in_the_form_of_its_input(survey, truth, samples, tmp_path):
    lithocluster.kmeans(survey, **QUICK).model.save(tmp_path / "model.json")
    model = lithocluster.Model.load(tmp_path / "model.json")
    assert_finds(model.predict(survey[["Mag", "K", "Th"]].transpose()), truth)
    arrays = {name: array.values for name, array in survey.items()}
    assert agreement(model.predict(arrays), truth.values) > 0.999
    rows = survey.to_dataframe()
    assert agreement(model.predict(rows).values, truth.values.ravel()) > 0.999
    assert model.predict(rows).index.equals(rows.index)

    model = lithocluster.kmeanstable(samples, **ROWS).model
    assert model.predict(np.array([[200], [100]])).tolist() == [2, 1]
    volume, body = volume_dataset()
    model = lithocluster.kmeans3d(volume, **ROWS).model
    assert agreement(model.predict(volume).values, body.values + 1) == 1
    with pytest.raises(lithocluster.LithoClusterError):
        model.save(tmp_path / "model.tif")


def test_a_result_survives_pickling(survey):
    result = lithocluster.kmeans(survey, **QUICK)
    xr.testing.assert_identical(pickle.loads(pickle.dumps(result)).to_xarray(), result.to_xarray())


@pytest.mark.parametrize(("unit", "metres"), [("m", 1), ("km", 1000)])
def test_a_crs_may_be_given_by_cf_parameters_alone(unit, metres):
    pyproj, xarray = map(pytest.importorskip, ("pyproj", "xarray"))
    zone_54_south = {
        "grid_mapping_name": "transverse_mercator",
        "longitude_of_central_meridian": 141.0,
        "latitude_of_projection_origin": 0.0,
        "scale_factor_at_central_meridian": 0.9996,
        "false_easting": 5e5 / metres,
        "false_northing": 1e7 / metres,
    }
    x, y = 5e5 + 100 * np.arange(4), 7e6 - 100 * np.arange(3)
    data = xarray.Dataset(
        {"K": (("y", "x"), np.arange(12.0).reshape(3, 4), {"grid_mapping": "tm"})},
        {"x": ("x", x / metres, {"units": unit}), "y": ("y", y / metres, {"units": unit})},
    ).assign(tm=((), 0, zone_54_south))
    grid = lithocluster.kmeans(data, clusters=2).grid
    to_zone = pyproj.Transformer.from_crs(grid.crs, 32754, always_xy=True)
    corner = to_zone.transform(grid.transform[0], grid.transform[3])
    assert corner == pytest.approx((499_950, 7_000_050), abs=0.01)


def test_categories_and_an_analysers_records_are_not_measurements():
    pandas, random = pytest.importorskip("pandas"), np.random.default_rng(0)
    names = ["Duration", "Live Time 1", "Elapsed Time Total", "EScale", "Zr", "Sr", "Mass loss"]
    table = pandas.DataFrame(random.normal(60, 5, (30, len(names))), columns=names)
    table["crew"] = pandas.Categorical(random.integers(1, 4, 30))
    assert lithocluster.kmeanstable(table, clusters=2).model.layers == ("Zr", "Sr", "Mass loss")
    events = table[["Duration", "Mass loss"]]
    assert lithocluster.kmeanstable(events, clusters=2).model.layers == ("Duration", "Mass loss")


def test_a_wrong_argument_is_named():
    with pytest.raises(lithocluster.LithoClusterError, match="not int"):
        lithocluster.kmeans(5)
    with pytest.raises(lithocluster.LithoClusterError, match="Did you mean 'clusters'"):
        lithocluster.kmeans(np.eye(3), n_clusters=2)


def test_fields_may_be_a_frames_columns():
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame(np.random.default_rng(0).normal(size=(30, 3)))
    result = lithocluster.kmeanstable(table, fields=table.columns[1:], clusters=2)
    assert result.model.layers == ("1", "2")
    with pytest.raises(lithocluster.LithoClusterError, match="not Series"):
        lithocluster.kmeanstable(table[0])


def test_units_pass_through_bands_and_derived_grids():
    bands = xr.DataArray(
        np.random.default_rng(0).normal(size=(2, 16, 16)),
        {"band": [1, 2], "y": 100.0 * np.arange(16), "x": 100.0 * np.arange(16)},
        attrs={"long_name": ("mag", "grav"), "units": ("nT", "mGal"), "crs": "EPSG:32754"},
    )
    assert lithocluster.kmeans(bands, clusters=2, spatial=0).model.units == ("nT", "mGal")
    assert lithocluster.kmeans(bands[1], clusters=2, spatial=0).model.units == ("",)
    assert lithocluster.derive(bands, "mag: vd")["mag vd"].attrs["units"] == "nT/m"


def test_a_mask_of_true_and_false_is_sent_to_its_option(survey):
    wanted = next(iter(survey.data_vars.values())).notnull()
    wanted[:3] = False
    with pytest.raises(lithocluster.LithoClusterError, match="as mask_raster"):
        lithocluster.kmeans(survey, mask=wanted)
    classes = lithocluster.kmeans(survey, mask_raster=wanted, **QUICK).to_xarray().classes
    assert not classes.where(~wanted, 0).any() and classes.any()
