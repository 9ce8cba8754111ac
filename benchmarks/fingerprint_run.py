"""One contender of the fingerprint suite, "obspy" or "features", in the input's folder."""

import sys

import numpy as np

from ..core.arrays import Floats

RECORD = "record.mseed"


def filtered() -> Floats:
    import obspy

    stream = obspy.read(RECORD).detrend("linear").filter("highpass", freq=0.5)
    return np.asarray(stream[0].data[:2400])


def described() -> Floats:
    from ..core.feedback import Feedback
    from ..core.seismic.noise.features import window_features
    from ..core.seismic.noise.windows import band_limit, highest_usable_frequency, read_windows

    batches = read_windows([RECORD], Feedback())
    return np.concatenate(
        [
            window_features(band_limit(each.samples, highest_usable_frequency(each.rate)))
            for each in batches
        ]
    )


if __name__ == "__main__":
    np.save("out.npy", {"obspy": filtered, "features": described}[sys.argv[1]]())
