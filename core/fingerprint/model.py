"""A trained fingerprint, and what it says of new windows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Integers, Mask
from ..errors import InputError
from ..feedback import Feedback
from .band import USABLE, band_of, check_windows, limited
from .network import Network
from .novelty import Familiar, levels_of
from .settings import Fingerprinting
from .spectra import Spectra, densities_of
from .validation import Validation

_BLOCK = 128


@dataclass(frozen=True)
class Verdicts:
    """`classes` (n,) index the model's names, and `probabilities` are (classes, n). A window is
    `novel` where its `novelty` is over 1."""

    classes: Integers
    probabilities: Floats
    novelty: Floats
    novel: Mask


@dataclass(frozen=True)
class Fingerprint:
    """`band` is the highest frequency that it listens to, in Hz."""

    names: tuple[str, ...]
    band: float
    settings: Fingerprinting
    network: Network
    familiar: Familiar
    validation: Validation
    spectra: Spectra

    def covers(self, rate: float) -> bool:
        """Whether a record sampled at `rate` Hz has the whole band."""
        return band_of(rate) >= self.band

    def classify(self, samples: Floats, rate: float, feedback: Feedback) -> Verdicts:
        """`samples` are (n, 2400) at 100 Hz, from a record whose own rate was `rate`."""
        if not self.covers(rate):
            raise InputError(
                f"A record sampled at {rate:g} Hz lacks part of the model's band, which reaches "
                f"{self.band:g} Hz. Use records of {self.band / USABLE:g} Hz or more, or train "
                f"again with a highest frequency (highest_frequency) of {band_of(rate):g} Hz."
            )
        check_windows(samples)
        probabilities, novelty = np.empty((len(self.names), len(samples))), np.empty(len(samples))
        for rows in blocks(len(samples)):
            feedback.advance(rows.start / len(samples))
            waves = limited(samples[rows], self.band)
            probabilities[:, rows] = self.network.probabilities(waves)
            novelty[rows] = self.familiar.novelty(levels_of(densities_of(waves)))
        return Verdicts(probabilities.argmax(axis=0), probabilities, novelty, novelty > 1)


def blocks(count: int) -> list[slice]:
    """Runs of windows that are few enough to work on at once."""
    return [slice(start, start + _BLOCK) for start in range(0, count, _BLOCK)]
