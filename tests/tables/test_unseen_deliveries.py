"""Forms of delivery that no rule was written for. Each holds the same samples of Cu, Zn and Fe."""

import numpy as np
import pytest

from lithocluster.core.feedback import Feedback
from lithocluster.core.tables.default_fields import measured_fields
from lithocluster.core.tables.records import read_records

RANDOM = np.random.default_rng(0)
VALUES = (np.array([40, 30, 2]) * RANDOM.lognormal(0, 0.5, (30, 3))).round(2)
SPARE = RANDOM.uniform(1, 4, 30).round(2)


def rows(form, start=0, stop=30):
    """In the form, {0} counts, {1} to {3} are the values, {4} is noise and {5} a batch."""
    lines = (form.format(n, *VALUES[n], SPARE[n], 7001 + n // 12) for n in range(start, stop))
    return "".join(f"{line}\n" for line in lines)


SAMPLES = rows("S{0},{1},{2},{3}")
FILES = {
    "limits with digits": "Sample,Cu,Zn,Fe\n,ppm,ppm,%\nNWG 3s,1,2,0.01\n" + SAMPLES,
    "limits of a standard": "Sample,Cu,Zn,Fe\n,ppm,ppm,%\nLQ (ISO 11885),1,2,0.01\n" + SAMPLES,
    "keys": "Sample,Cu,Zn,Fe\nKind:,real,real,real\nIf absent:,-99,-99,-99\n" + SAMPLES,
    "weights": ",WEI-21,ME-MS61,ME-MS61,ME-MS61,PUL-QC\nSAMPLE,Recvd Wt.,Cu,Zn,Fe,Pass75um\n"
    "DESCRIPTION,kg,ppm,ppm,%,%\n" + rows("S{0},{4},{1},{2},{3},9{4}"),
    "bookkeeping": "SampleID,Batch No,Lab Job,Despatch,Core Recovery %,Sample_Wt_kg,Cu_ppm,Zn_ppm,"
    "Fe_pct\n" + rows("S{0},{5},{5},{5},9{4},{4},{1},{2},{3}"),
    "french": "Rapport d'essai n° 12;;;\n;;;\nÉchantillon;Cu;Zn;Fe\nUnité;mg/kg;mg/kg;%\n"
    "LQ;1;2;0,01\n" + rows("E-{0};{1};{2};{3}").replace(".", ","),
    "excel's separator": "sep=;\nSample;Cu;Zn;Fe\n" + rows("S{0};{1};{2};{3}"),
    "pages": "Sample,Cu,Zn,Fe\n,ppm,ppm,%\n"
    + rows("S{0},{1},{2},{3}", 0, 15)
    + "Page 1 of 2,,,\n\nSample,Cu,Zn,Fe\n,ppm,ppm,%\n"
    + rows("S{0},{1},{2},{3}", 15),
    "state template": "H0002,Version,4\nH0100,Tenement,E 12/345\nH0200,Start,01/02/2020\n"
    "H1000,Sample,Cu,Zn,Fe\nH1001,,ppm,ppm,%\nH1002,,ICP,ICP,XRF\nH1003,,1,2,0.01\n"
    "H1004,,1,1,0.01\n" + rows("D,S{0},{1},{2},{3}") + "EOF\n",
    "portable xrf": "Reading No,Time,Units,Cu,Cu Error,Zn,Zn Error,Fe,Fe +/-\n"
    + rows("{0},2020-01-02 10:{0:02},ppm,{1},{4},{2},{4},{3},{4}"),
    "two-line headings": 'Sample,"Cu\n(ppm)","Zn\n(ppm)","Fe\n(%)"\n' + SAMPLES,
    "ruled": "Sample |   Cu |  Zn |  Fe\n-------|------|-----|----\n"
    + rows("S{0} | {1} | {2} | {3}")
    + "(30 rows)\n",
    "qualifiers": "Sample,Cu,Cu_DL,Zn,Zn_LOD,Fe,Fe_method\n" + rows("S{0},{1},{5},{2},{5},{3},XRF"),
    "numbered samples": "Sample,Cu,Zn,Fe\n,ppm,ppm,%\nDETECTION,1,2,0.01\n"
    + rows("1204{0:02},{1},{2},{3}"),
}


@pytest.mark.parametrize("form", FILES)
def test_only_the_samples_and_their_measurements_are_used(tmp_path, form):
    (path := tmp_path / "in.csv").write_text(FILES[form], encoding="utf-8")
    records = read_records(path, Feedback())
    fields = measured_fields(records)[0]
    assert [name[:2] for name in fields] == ["Cu", "Zn", "Fe"]
    values = np.array([records.numbers(name, Feedback()) for name in fields]).T
    np.testing.assert_equal(values[np.isfinite(values).any(axis=1)], VALUES)


@pytest.mark.parametrize("first", ["S99,1,2,3", "BLK-1,<1,<2,0.01"])
def test_a_first_sample_of_round_values_is_kept(tmp_path, first):
    (path := tmp_path / "in.csv").write_text(f"Sample,Cu,Zn,Fe\n,ppm,ppm,%\n{first}\n{SAMPLES}")
    assert len(read_records(path, Feedback())) == 31
