"""Placing the intervals of drill holes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import lithocluster
from lithocluster.core.errors import InputError, OutputError
from lithocluster.core.holes.curvature import Stations, directions
from lithocluster.tests.support.holes import collars, intervals, surveys
from lithocluster.tests.support.surveys import real

# The middle of 10 to 30 in a hole that dips east at 30° from (1000, 2000, 300)
EAST_AT_30 = [1000 + 10 * 3**0.5, 2000, 290]
# From wellpathpy 0.5.2: the last rows of the three holes of Babbitt that have the most readings
PEER = {
    7902: [2301446.6461, 418640.2267, -342.1632],
    8786: [2301742.959, 419413.8131, -356.2546],
    8973: [2301620.4806, 419700.0076, -346.4024],
}


def middles(*tables, **options):
    return lithocluster.desurvey(*tables, **options).points.T


def test_a_hole_follows_a_circle_between_stations_and_runs_straight_on():
    quarter = 50 * np.pi  # of a circle of radius 100
    readings = surveys(("A", 0, 0, -90), ("A", quarter, 0, 0))
    samples = {"hole": ["A"] * 3, "depth": [quarter / 3, quarter, quarter + 7]}
    expected = [[1000, 2100 - 50 * 3**0.5, 250], [1000, 2100, 200], [1000, 2107, 200]]
    np.testing.assert_allclose(middles(collars(), readings, samples), expected)


def walked(depths, tangents, end):
    """The offset at `end`, by small steps along a direction that turns evenly between stations."""
    along = (np.arange(1000) + 0.5) * end / 1000
    steps = tangents[np.clip(np.searchsorted(depths, along) - 1, 0, None)]
    for top, base, start, stop in zip(depths, depths[1:], tangents, tangents[1:], strict=False):
        inside, pivot = (along > top) & (along <= base), np.cross(start, stop)
        if inside.any() and np.linalg.norm(pivot) > 1e-9:
            turn = pivot / np.linalg.norm(pivot) * np.arccos(start @ stop)
            shares = (along[inside, None] - top) / (base - top)
            steps[inside] = Rotation.from_rotvec(shares * turn).apply(start)
    return steps.sum(axis=0) * end / 1000


@given(st.integers(0, 10_000))
def test_any_holes_in_any_order_agree_with_small_steps(seed):
    random = np.random.default_rng(seed)
    holes, depths = np.repeat([0, 1, 2], 4), random.uniform(1, 60, (3, 4)).cumsum(axis=1).ravel()
    tangents = directions(random.uniform(0, 360, 12), random.uniform(35, 90, 12))
    order, ends = random.permutation(12), random.uniform(0, 250, 3)
    stations = Stations.from_readings(holes[order], depths[order], tangents[:, order])
    expected = [walked(depths[holes == n], tangents.T[holes == n], ends[n]) for n in range(3)]
    np.testing.assert_allclose(stations.offsets(np.arange(3), ends).T, expected, atol=0.005)


@pytest.mark.parametrize(
    ("heading", "angle", "options", "expected"),
    [
        ("Dip", -30, {}, EAST_AT_30),
        ("Dip", 30, {}, EAST_AT_30),
        ("Inclination", -30, {}, EAST_AT_30),
        ("INC", 0, {}, [1000, 2000, 280]),
        ("INC", 60, {"dips": "inclination"}, EAST_AT_30),
        ("Dip", 30, {"dips": "negative"}, [EAST_AT_30[0], 2000, 310]),
    ],
)
def test_the_convention_of_dips_is_worked_out_or_given(heading, angle, options, expected):
    readings = surveys(("A", 0, 90, angle)).rename(columns={"dip": heading})
    np.testing.assert_allclose(middles(collars(), readings, intervals(), **options), [expected])


@pytest.mark.parametrize(
    ("top", "easting", "options", "drop"),
    [
        ("From (ft)", "X (m)", {}, 6.096),
        ("From_ft", "X", {"collar_unit": "m"}, 6.096),
        ("From", "X", {"depth_unit": "m", "collar_unit": "ft"}, 20 / 0.3048),
        ("From (ft)", "X", {}, 20),
    ],
)
def test_depths_are_turned_into_the_unit_of_the_collars(top, easting, options, drop):
    tables = (
        collars().rename(columns={"x": easting}),
        None,
        intervals().rename(columns={"from": top}),
    )
    assert middles(*tables, **options)[0, 2] == pytest.approx(300 - drop)


@pytest.mark.parametrize(
    "headings",
    [
        "BHID XCOLLAR YCOLLAR ZCOLLAR AT AZ DIP FROM TO",
        "Hole_ID Easting Northing RL Depth Azimuth Dip mFrom mTo",
        "HOLEID MGA_East MGA_North Elevation DISTANCE BRG DIP SAMPFROM SAMPTO",
        "hole_id LOCATIONX LOCATIONY LOCATIONZ depth azim dip depth_from depth_to",
        "Sondagem X Y Z Depth Azimuth Dip From To",
    ],
)
def test_fields_are_found_by_their_usual_headings(headings):
    ours = ["hole", "x", "y", "z", "depth", "azimuth", "dip", "from", "to"]
    names = dict(zip(ours, headings.split(), strict=True))
    tables = collars(), surveys(("A", 0, 90, -30)), intervals()
    np.testing.assert_allclose(middles(*(t.rename(columns=names) for t in tables)), [EAST_AT_30])


def test_a_hole_with_no_survey_takes_the_angles_of_its_collar():
    tops = collars().assign(azimuth=90, dip=-30)
    np.testing.assert_allclose(middles(tops, None, intervals()), [EAST_AT_30])


def test_faulty_holes_are_named_and_every_row_is_kept(log, tmp_path):
    tops = collars(*((name, 0, 0, 0) for name in ("gap", "lap", "flip", "bare", "swapped")))
    readings = [(name, 0, 0, -60) for name in ("gap", "lap", "flip", "swapped")]
    readings += [("flip", 10, 0, 65), ("lap", 5, 0, -999), ("gpa", 2, 0, -55)]
    rows = [("gap", 0, 1), ("gap", 2, 3), ("lap", 0, 9), ("LAP ", 2, 3), ("lap", 9, 10)]
    rows += [("flip", 0, 20), ("bare", 0, 2), ("swapped", 5, 4), ("lost", 0, 1)]
    output = tmp_path / "placed.csv"
    placed = lithocluster.desurvey(
        tops, surveys(*readings), intervals(*rows), output=output, feedback=log.feedback
    )
    assert placed.faults == {
        "no collar": ["lost"],
        "a reversal": ["flip"],
        "unusable depths": ["swapped"],
        "unusable readings": ["lap"],
        "stray readings": ["gpa"],
        "no survey": ["bare"],
        "overlaps": ["lap"],
        "gaps": ["gap"],
    }
    assert log.mentions("no collar", "lost") and log.mentions("overlap", "lap")
    assert pd.read_csv(output)["z"].isna().tolist() == [False] * 5 + [True, False, True, True]


@pytest.mark.parametrize(
    ("tops", "message"),
    [
        (collars(("B", 0, 0, 0)), "check that they match"),
        (collars(("A", 0, 0, 0), ("A", 5, 0, 0)), "more than one place for A"),
        (collars().rename(columns={"x": "Longitude", "y": "Latitude"}), "Reproject"),
        (collars().drop(columns="z"), "no field for the elevation"),
    ],
)
def test_unusable_collars_are_refused_with_the_cause(tops, message):
    with pytest.raises(InputError, match=message):
        lithocluster.desurvey(tops, None, intervals())


def test_the_output_keeps_millimetres_and_never_replaces_an_input(tmp_path):
    logs, output = tmp_path / "logs.csv", tmp_path / "placed.csv"
    intervals().to_csv(logs, index=False)
    tops = collars(("A", 512345.678, 7654321.123, 300))
    with pytest.raises(OutputError):
        lithocluster.desurvey(tops, None, logs, output=logs)
    lithocluster.desurvey(tops, None, logs, output=output)
    assert output.read_text("utf-8-sig").split()[1] == "A,10,30,512345.678,7654321.123,280"


def test_babbitt_is_placed_as_wellpathpy_places_it_and_clusters_on_its_assays():
    assay, collar, survey = real("holes/babbitt", pattern="*.csv")
    placed = lithocluster.desurvey(collar, survey, assay)
    assert np.isfinite(placed.points).all()
    for row, expected in PEER.items():
        np.testing.assert_allclose(placed.points[:, row], expected, atol=0.001, rtol=0)
    result = lithocluster.kmeanstable(placed.to_frame(), clusters=4)
    assert result.model.layers == ("CU", "NI", "S")  # FE is known in 24 rows of 35,616
    assert min(result.legend.shares) > 0.02


def test_a_bad_number_is_named_with_its_table(tmp_path):
    surveys(("A", 0, 90, "steep")).to_csv(path := tmp_path / "survey.csv", index=False)
    with pytest.raises(InputError, match=r'In "survey\.csv": Field "dip", row 1'):
        lithocluster.desurvey(collars(), path, intervals())
