"""Names, lengths, permissions and locks of files, which are stricter on Windows."""

import os
import shutil
import stat
from pathlib import Path

import numpy as np
import pytest
import rasterio

import lithocluster
from lithocluster.core.errors import OutputError
from lithocluster.core.formats import paths
from lithocluster.core.formats.staging import Staging
from lithocluster.tests.support import netcdf_models, octrees, seismic_lines, surveys, waveforms
from lithocluster.tests.support.casts import save
from lithocluster.tests.support.folders import contents

windows_only = pytest.mark.skipif(os.name != "nt", reason="only Windows does this")


def rasters(folder, out):
    layers = sorted(folder.glob("*.tif"))
    lithocluster.kmeans(layers, clusters=3, output=out / "map.tif", report=out / "map.html")
    lithocluster.polygons(out / "map.tif", output=out / "map.gpkg")
    assert surveys.agreement(surveys.read(out / "map.tif"), surveys.units(shape=(20, 30))[1]) == 1


def netcdf(folder, out):
    result = lithocluster.kmeans3d(folder / "model.nc", clusters=2, output=out / "model.tif")
    assert set(np.unique(result.classes)) == {1, 2}


def geoh5(folder, out):
    lithocluster.kmeans3d(folder / "tree.geoh5", clusters=2, native=out / "tree.geoh5")
    assert set(octrees.read_geoh5(out / "tree.geoh5")) == {1, 2}


def segy(folder, out):
    lithocluster.attributes(folder / "line.sgy", output=out / "line.tif")
    assert surveys.read(out / "line.tif").shape[1] == 120


def tables(folder, out):
    lithocluster.kmeanstable(folder / "rows.csv", clusters=2, output=out / "rows.xlsx")
    again = lithocluster.kmeanstable(out / "rows.xlsx", fields=["K", "Th"], clusters=2)
    assert surveys.agreement(again.classes, np.arange(40) % 2) == 1


def noise(folder, out):
    model = out / "noise.json"
    lithocluster.trainnoise(folder / "noise", model=model, folds=2, epochs=1, max_windows=100)
    assert "Etna" in model.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def delivery(tmp_path_factory):
    """One input for each library that opens files by name."""
    folder = tmp_path_factory.mktemp("plain")
    surveys.write_all(folder, surveys.units(shape=(20, 30))[0])
    netcdf_models.model(folder / "model.nc")
    tree = octrees.small_tree()
    values = {"density": tree.cell_centers[:, 0]}
    octrees.write_geoh5(folder / "tree.geoh5", tree=(*octrees.geoh5_octree(tree), values))
    seismic_lines.write_segy(folder / "line.sgy", seismic_lines.layers(10))
    columns = np.random.default_rng(0).normal(5, 0.1, (2, 40)) + 3 * (np.arange(40) % 2)
    save({"K": columns[0], "Th": columns[1]}, folder / "rows.csv")
    for name in ("Etna", "<b>Teide"):
        record = waveforms.trace(waveforms.sound(name, 300), code=f"XX.{name[-3:].upper()}..EHZ")
        waveforms.save(folder / "noise" / name.removeprefix("<b>") / "day.mseed", record)
    return folder


@pytest.mark.parametrize("use", [rasters, netcdf, geoh5, segy, tables, noise])
def test_any_letters_and_a_long_path_will_do(use, delivery, tmp_path):
    folder = shutil.copytree(delivery, tmp_path / "João São 地質")
    out = folder / "Геология".ljust(225 - len(str(folder)), "_")
    out.mkdir()
    use(folder, out)
    assert not list(out.glob(".*"))


@windows_only
@pytest.mark.parametrize("short_names", [True, False])
def test_a_plain_name_is_found_for_a_user_with_accents(short_names, tmp_path, monkeypatch):
    (home := tmp_path / "João").mkdir()
    (home / "a.nc").write_bytes(b"grid")
    monkeypatch.setattr("tempfile.tempdir", str(home))
    if not short_names:
        monkeypatch.setattr("ctypes.windll.kernel32.GetShortPathNameW", lambda *_: 0)
    with paths.plain_name(home / "a.nc") as plain:
        assert str(plain).isascii() and plain.read_bytes() == b"grid"
    assert contents(home) == {home / "a.nc": b"grid"}
    assert short_names or not plain.exists()


@windows_only
@pytest.mark.parametrize("length", [190, 202, 203, 240])
def test_no_draft_meets_the_limit_of_260_characters(length, tmp_path):
    """Wine has no such limit, so the names themselves are checked."""
    path = tmp_path / "m.tif".rjust(length - len(str(tmp_path)) - 1, "m")
    with Staging() as staging:
        draft = staging.reserve_raster(path)
        draft.write_bytes(b"new")
        longest = str(draft.parents[1] / "earlier" / f"{path.name}.backdrop.aux.xml")
        assert len(longest) < 260 or longest.startswith("\\\\?\\")
    assert contents(tmp_path) == {path: b"new"}


@windows_only
@pytest.mark.parametrize(
    ("usual", "long"), [(r"C:\a\b", r"\\?\C:\a\b"), (r"\\disk\maps\a", r"\\?\UNC\disk\maps\a")]
)
def test_both_spellings_of_a_path(usual, long):
    assert str(paths.unlimited(Path(usual))) == str(paths.unlimited(Path(long))) == long
    assert str(paths.limited(Path(long))) == usual


def test_drafts_are_not_made_in_a_private_folder(tmp_path, monkeypatch):
    """On Windows, Python turns the mode 700 into permissions that files keep when they move."""
    modes, mkdir = [], os.mkdir

    def recorded(path, mode=0o777):
        modes.append(mode)
        mkdir(path, mode)

    monkeypatch.setattr(os, "mkdir", recorded)
    with Staging() as staging:
        staging.reserve(tmp_path / "table.csv").write_bytes(b"new")
    assert set(modes) == {0o777}


def test_replacing_a_read_only_output_leaves_no_folder(tmp_path):
    (path := tmp_path / "table.csv").write_bytes(b"earlier")
    path.chmod(stat.S_IREAD)
    with Staging() as staging:
        staging.reserve(path).write_bytes(b"new")
    assert contents(tmp_path) == {path: b"new"}


@windows_only
def test_an_output_that_another_program_has_open_is_named_and_kept(survey, tmp_path):
    path = tmp_path / "map.tif"
    lithocluster.kmeans(survey, clusters=2, output=path)
    before = contents(tmp_path)
    with rasterio.open(path), pytest.raises(OutputError, match=r"map\.tif.*has the file open"):
        lithocluster.kmeans(survey, clusters=3, output=path)
    assert contents(tmp_path) == before


@windows_only
def test_a_file_that_is_open_for_a_moment_is_waited_for(tmp_path, monkeypatch):
    (path := tmp_path / "table.csv").write_bytes(b"earlier")
    with path.open("rb") as scanned, Staging() as staging:
        monkeypatch.setattr("time.sleep", lambda seconds: scanned.close())
        staging.reserve(path).write_bytes(b"new")
    assert contents(tmp_path) == {path: b"new"}
