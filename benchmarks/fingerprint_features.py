"""The fingerprint suite: the MLP's features for a record at 100 Hz, beside obspy's reading,
detrending and filtering of it. The side is in hours. Ours reads and filters the record too."""

from .suite import Contender, Suite

_RUN = "python -m lithocluster.benchmarks.fingerprint_run"

SUITE = Suite(
    [
        Contender("obspy filter", f"{_RUN} obspy", output="out.npy"),
        Contender("noise features", f"{_RUN} features", peer="obspy filter", output="out.npy"),
    ],
    generator="fingerprint_input",
    side=24,
)
