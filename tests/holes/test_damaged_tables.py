"""Whatever is wrong with a table of holes or soundings, the answer is a result or our own error."""

import pytest

import lithocluster
from lithocluster.core.errors import LithoClusterError
from lithocluster.tests.support.fuzzing import mutations
from lithocluster.tests.support.holes import bent_line, in_uneven_model, wells

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")
EFFORT = 1
HOLES = in_uneven_model()


def accepted(table, path, read, count):
    """The share of damaged copies that are read. Spaces let one cell be damaged alone."""
    done = 0
    for data in mutations(
        table.to_csv(index=False).replace(",", " , ").encode(), count * EFFORT, 1
    ):
        path.write_bytes(data)
        try:
            read(path)
            done += 1
        except LithoClusterError:
            continue
    return done / (count * EFFORT)


@pytest.mark.parametrize("damaged", range(3))
def test_damaged_collars_surveys_and_intervals(damaged, tmp_path):
    def read(path):
        lithocluster.desurvey(*HOLES[:damaged], path, *HOLES[damaged + 1 :]).to_frame()

    assert 0.1 < accepted(HOLES[damaged], tmp_path / "table.csv", read, 80) < 1


@pytest.mark.parametrize("long", [False, True])
def test_damaged_soundings(long, tmp_path):
    table = lithocluster.soundings(bent_line()).to_frame() if long else bent_line()
    assert 0.1 < accepted(table, tmp_path / "table.csv", lithocluster.soundings, 80) < 1


@pytest.mark.parametrize("kind", ["wells", "soundings"])
def test_damaged_logs(kind, tmp_path):
    table = wells(2, 20) if kind == "wells" else lithocluster.soundings(bent_line()).to_frame()

    def read(path):
        lithocluster.kmeanstable(path, clusters=2, normalise=True, report=tmp_path / "report.html")

    assert accepted(table, tmp_path / "table.csv", read, 12) > 0.1
