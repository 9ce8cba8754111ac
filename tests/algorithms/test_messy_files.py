"""A messy raster, block model and table give the true classes through every interface."""

import csv

import numpy as np
import pytest
import rasterio

import lithocluster
from lithocluster import cli
from lithocluster.tests.support.surveys import agreement, units, write

LAYERS, TRUTH = units(shape=(24, 30))
ROW, COLUMN = np.indices(TRUTH.shape)
HOLE = ROW + COLUMN < 8
K, TH, U = (np.where(HOLE, -99, values).round(3) for values in LAYERS.values())


def raster(folder):
    """An untagged fill, an empty band and a constant one."""
    write(folder / "in.tif", np.array([K, TH, U, K * np.nan, K * 0 + 7]))
    return folder / "in.tif"


def blocks(folder):
    """An upright section two blocks thick, with a mine planning program's rows of keys."""
    lines = [
        "centroid_x,centroid_y,centroid_z,k,th,u,rock_code",
        "Descriptions:,,,potassium,thorium,uranium,",
        "Defaults:,,,-99,-99,-99,0",
    ]
    lines += [
        f"{25 * j},{y},{-10 * i},{K[i, j]},{TH[i, j]},{U[i, j]},{(i + j) % 3}"
        for i, j in np.ndindex(TRUTH.shape)
        for y in (0, 25)
    ]
    (folder / "in.csv").write_text("\n".join(lines))
    return folder / "in.csv"


def samples(folder):
    """A title, units, limits, decimal commas and a row of means."""
    lines = ["Job 12;;;;", "Nr;Charge ID;K;Th;U", ";;%;ppm;ppm", "LOD;;0,01;0,2;0,1"]
    cells = enumerate(zip(K.flat, TH.flat, U.flat, strict=True))
    lines += [f"{n};{n // 50};{k:.2f};{th:.2f};{u:.2f}" for n, (k, th, u) in cells]
    (folder / "in.csv").write_text("\n".join([*lines, "Mean;;1;2;3"]).replace(".", ","))
    return folder / "in.csv"


def read_classes(path, verb):
    if verb == "kmeanstable":
        rows = csv.DictReader(path.read_text("utf-8-sig").splitlines(), delimiter=";")
        return np.reshape([int(row["cluster"] or 0) for row in rows], TRUTH.shape)
    with rasterio.open(path) as result:
        return result.read(1) if verb == "kmeans" else result.read()[: len(TRUTH), 0]


@pytest.mark.parametrize(
    ("verb", "make"), [("kmeans", raster), ("kmeans3d", blocks), ("kmeanstable", samples)]
)
def test_every_interface_gives_the_true_classes(processing, tmp_path, log, verb, make):
    source, is_table = str(make(tmp_path)), verb == "kmeanstable"
    api, command = (tmp_path / f"{name}.{'csv' if is_table else 'tif'}" for name in "ab")
    getattr(lithocluster, verb)(source, clusters=3, output=api, feedback=log.feedback)
    assert cli.run([verb, source, "--clusters", "3", "--output", str(command)]) == 0
    tool = "memory:" if is_table else str(tmp_path / "c.tif")
    given = {"INPUT": source if is_table else [source], "CLUSTERS": 3, "OUTPUT": tool}
    output = processing.run(f"lithocluster:{verb}", given)["OUTPUT"]

    classes = read_classes(api, verb)
    np.testing.assert_array_equal(classes == 0, HOLE)
    assert agreement(classes, TRUTH * ~HOLE) == 1
    np.testing.assert_array_equal(read_classes(command, verb), classes)
    if is_table:
        assert [row["cluster"] or 0 for row in output.getFeatures()] == classes.ravel().tolist()
    else:
        np.testing.assert_array_equal(read_classes(tmp_path / "c.tif", verb), classes)
