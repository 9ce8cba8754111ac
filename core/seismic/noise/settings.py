"""The settings of the seismic noise tools."""

from __future__ import annotations

from dataclasses import dataclass

from ...settings import Settings, setting

NETWORKS = {"mlp": "MLP on 80 features (quick)", "cnn": "1D CNN on the waveform (needs torch)"}
FOLDS = {
    "time": "By time block",
    "station": "By station",
    "shuffled": "Shuffled (optimistic)",
}
MAX_FOLDS = 20

# The sampling rate of every window, in Hz
RATE = 100
# A digitiser's anti-alias filter sets in at about 0.8 of the Nyquist frequency.
USABLE = 0.4
# The high-pass filter's corner in Hz. Below it lie the ocean's microseism and the sensor's drift.
HIGH_PASS = 0.5
# The limits of a model's highest frequency, in Hz
LOWEST_BAND, HIGHEST_BAND = 4.0, USABLE * RATE


@dataclass(frozen=True, kw_only=True)
class RecordSettings(Settings):
    """Which channels are read, and what text files leave unsaid."""

    channels: str = setting(
        "",
        "Channels",
        "Codes such as EHZ, or patterns such as HH? or *, between commas. If empty, a station's "
        "vertical channels are used, or all if it has none.",
    )
    text_rate: float = setting(
        0.0,
        "Sampling rate of text files (Hz)",
        'For files of one value per line whose heading has no line like "sample rate = 100 Hz".',
        low=0,
        high=100_000,
    )
    text_start: str = setting(
        "",
        "Start of text files (UTC)",
        "As 2009-03-28 03:20:00, for files of one value per line whose heading has no such time.",
    )


@dataclass(frozen=True, kw_only=True)
class DrawSettings(Settings):
    """How training windows are labelled, and how many are drawn."""

    class_by: str = setting(
        "folder",
        "Classes",
        "What names a record's class, unless there is a table of labels.",
        choices={"folder": "One for each folder", "station": "One for each station"},
        advanced=False,
    )
    max_windows: int = setting(
        10_000,
        "Most training windows",
        "Shared evenly among classes and their channels, and spread evenly through time.",
        low=100,
        high=200_000,
    )


@dataclass(frozen=True, kw_only=True)
class FingerprintSettings(Settings):
    """Which network is trained, and how it is tested."""

    network: str = setting(
        "mlp",
        "Network",
        "The MLP trains in seconds. The CNN takes minutes, and tells similar sources apart better.",
        choices=NETWORKS,
        advanced=False,
    )
    folds_by: str = setting(
        "time",
        "Folds",
        "What is held out to test the network. Time blocks test it on other times at the same "
        "stations, and stations test it at a new site. Shuffled windows overlap those that it "
        "learned from, so their scores are too high.",
        choices=FOLDS,
        advanced=False,
    )
    folds: int = setting(
        5, "Number of folds", "The network is trained once more than this.", low=2, high=MAX_FOLDS
    )
    epochs: int = setting(
        0, "Epochs", "Passes over the windows. 0 chooses by their number.", low=0, high=10_000
    )
    highest_frequency: float = setting(
        0.0,
        "Highest frequency (Hz)",
        "0 uses the band that every record has: up to 0.4 times the lowest sampling rate. "
        "Lower it to classify records with a lower rate later.",
        low=0,
        high=HIGHEST_BAND,
    )
    high_pass: bool = setting(
        True,
        f"Filter out frequencies below {HIGH_PASS:g} Hz",
        "Removes the ocean's microseism, which follows the weather. Turn it off if the sources "
        "differ there. The model keeps the choice, and new records are read in the same way.",
    )
    seed: int = setting(
        0, "Random seed", "The same seed gives the same model.", low=0, high=2**31 - 1
    )
