"""The labelled windows that a network learns from, their augmentation, and their folds.

A network is shown the classes in equal shares, and each window is changed at random in ways that do
not change its source.
"""

from __future__ import annotations

import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, Integers, Mask
from ...errors import InputError
from ...feedback import Feedback
from ...prototypes import group_members
from ...wording import counted, listed
from .files import SECOND, TraceIndexEntry, station_code
from .labels import DISPUTED, UNLABELLED, Period, PeriodLabels
from .settings import FingerprintSettings, RecordSettings
from .windows import SECONDS, ReadStats, Windows, check_windows, stream_windows

MAX_NOISE_CLASSES = 200
MAX_SOURCES = 1000
# The fewest windows of a class
_MIN_CLASS_WINDOWS = 5

EVENT = "transient event"

Key = TypeVar("Key")
# Multiples of this are evenly spread modulo 1, so the lowest of any number are evenly spaced.
_GOLDEN = (5**0.5 - 1) / 2

# Cosines that make up the response of the random filter
_RIPPLES = 8
_DB_PER_NEPER = 20 / np.log(10)


@dataclass(frozen=True)
class LabelledWindows:
    """Windows with their classes, stations and times.

    `samples` are (n, 2400) at 100 Hz, and the other arrays (n,). `classes` index `names`.
    `stations` are text, the same for all the channels of a site. `starts` are datetime64, and
    `rates` are the records' own sampling rates in Hz.
    """

    samples: Floats
    classes: Integers
    names: tuple[str, ...]
    stations: NDArray[Any]
    starts: NDArray[np.datetime64]
    rates: Floats

    @property
    def sites(self) -> Integers:
        """Each window's station, as a number from 0."""
        return np.unique(self.stations, return_inverse=True)[1]

    @property
    def sources(self) -> Integers:
        """Each window's pair of class and station, as a number from 0."""
        return np.unique(self.sites * len(self.names) + self.classes, return_inverse=True)[1]

    @property
    def seconds(self) -> Floats:
        """Each window's start, after the earliest."""
        return np.asarray((self.starts - self.starts.min()) / np.timedelta64(1, "s"))

    def check(self) -> None:
        """Raise `InputError` unless a network can be trained on these."""
        if not 2 <= len(self.names) <= MAX_NOISE_CLASSES:
            raise InputError(
                f"A fingerprint needs from 2 to {MAX_NOISE_CLASSES} classes, and the records have "
                f"{len(self.names)}. Label them by volcano or by station."
            )
        check_windows(self.samples)
        counts = np.bincount(self.classes, minlength=len(self.names))
        if counts.min() < _MIN_CLASS_WINDOWS:
            raise InputError(
                f'The class "{self.names[counts.argmin()]}" has {counts.min()} usable windows, '
                f"and needs at least {_MIN_CLASS_WINDOWS}. Add records of it, or leave it out."
            )
        if self.sources.max() >= MAX_SOURCES:
            raise InputError(f"There are over {MAX_SOURCES:,} stations. Train on fewer.")


def add_event_windows(
    reservoir: BalancedReservoir,
    entries: Sequence[TraceIndexEntry],
    reading: RecordSettings,
    high_pass: bool,
    feedback: Feedback,
) -> list[Period]:
    """Offer the loud windows of each record to the reservoir, and return their periods.

    A window is loud if it reaches half of its batch's peak. The rest is the noise around the event.
    """
    read_stats: dict[str, ReadStats] = {}
    periods = []
    for windows in stream_windows(entries, reading, read_stats, feedback, high_pass):
        peaks = np.abs(windows.samples).max(axis=1)
        loud = windows.subset(peaks >= peaks.max() / 2)
        reservoir.offer(EVENT, loud)
        for start in loud.starts.astype("datetime64[ns]").astype(np.int64).tolist():
            periods.append(Period(loud.channel, EVENT, start, start + SECONDS * SECOND))
    short = sum(stats.short for stats in read_stats.values())
    spoilt = sum(stats.dead + stats.clipped for stats in read_stats.values())
    text = (
        f"The events gave {counted(len(periods), 'window')}. Left out: {spoilt:,} dead or clipped "
        f"windows, and {counted(short, 'record')} shorter than {SECONDS} s."
    )
    if short:
        text += (
            " Padding would teach the network the padding. Cut each event again with the noise "
            "around it, or give its start and end in a table of labels for the continuous records."
        )
    if not periods:
        raise InputError(text)
    (feedback.warn if short else feedback.note)(text)
    return periods


def add_noise_windows(
    reservoir: BalancedReservoir,
    entries: Sequence[TraceIndexEntry],
    periods: Sequence[Period],
    events: Sequence[Period],
    reading: RecordSettings,
    high_pass: bool,
    feedback: Feedback,
) -> dict[str, ReadStats]:
    """Offer the labelled windows that hold none of the `events`. Return each channel's counts."""
    labels, taken = PeriodLabels(periods), PeriodLabels(events)
    wanted = [entry for entry in entries if labels.touches(entry)]
    if rest := sorted(
        {entry.path.name for entry in entries} - {entry.path.name for entry in wanted}
    ):
        feedback.warn(f"Left out {counted(len(rest), 'file')} with no class: {listed(rest)}.")
    read_stats: dict[str, ReadStats] = {}
    lost: dict[int, int] = defaultdict(int)
    for windows in stream_windows(wanted, reading, read_stats, feedback, high_pass):
        classes = labels.of(windows)
        if windows.channel in taken.periods:
            classes[taken.of(windows) >= 0] = UNLABELLED
        for code in np.unique(classes).tolist():
            if code >= 0:
                reservoir.offer(labels.names[code], windows.subset(classes == code))
            else:
                lost[code] += int((classes == code).sum())
    if lost[UNLABELLED]:
        feedback.note(f"Left out {counted(lost[UNLABELLED], 'window')} with no class of noise.")
    if lost[DISPUTED]:
        feedback.warn(f"Left out {counted(lost[DISPUTED], 'window')} labelled with two classes.")
    if empty := sorted({*labels.names} - {name for name, _ in reservoir.offered}):
        raise InputError(
            f"There is no usable window of {listed(empty)}. A window is {SECONDS} s with no gap, "
            "neither dead nor clipped, and of one class only. Add longer records, or leave the "
            "class out."
        )
    return read_stats


class BalancedReservoir:
    """Keeps a sample of a stream of windows that is even over classes, channels and time.

    Holds at most twice `most` windows. `offered` counts them by class and channel.
    """

    def __init__(self, most: int) -> None:
        self.offered: Counter[tuple[str, str]] = Counter()
        self._most, self._count = most, 0
        self._held: dict[tuple[str, str], list[tuple[Windows, Floats]]] = defaultdict(list)

    def offer(self, name: str, windows: Windows) -> None:
        """Add one channel's windows of the class `name`. Some may be dropped later."""
        group = name, windows.channel
        lots = (self.offered[group] + np.arange(len(windows))) * _GOLDEN % 1
        self.offered[group] += len(windows)
        self._held[group].append((windows, lots))
        self._count += len(windows)
        if self._count > 2 * self._most:
            self._thin()

    def examples(self) -> LabelledWindows:
        """Return the sample, of at most `most` windows."""
        self._thin()
        parts = [
            (name, windows)
            for (name, _), batches in sorted(self._held.items())
            for windows, _ in batches
        ]
        names, sizes = sorted({name for name, _ in parts}), [len(windows) for _, windows in parts]
        return LabelledWindows(
            samples=np.concatenate([windows.samples for _, windows in parts]),
            classes=np.repeat([names.index(name) for name, _ in parts], sizes),
            names=tuple(names),
            stations=np.repeat([station_code(windows.channel) for _, windows in parts], sizes),
            starts=np.concatenate([windows.starts for _, windows in parts]),
            rates=np.repeat([windows.rate for _, windows in parts], sizes),
        )

    def _thin(self) -> None:
        classes: dict[str, dict[tuple[str, str], int]] = defaultdict(dict)
        for group, batches in self._held.items():
            classes[group[0]][group] = sum(len(windows) for windows, _ in batches)
        sizes = {name: sum(groups.values()) for name, groups in classes.items()}
        self._count = 0
        for name, share in _equal_shares(sizes, self._most).items():
            for group, quota in _equal_shares(classes[name], share).items():
                self._count += quota
                if quota < classes[name][group]:
                    batches = self._held[group]
                    bar = np.partition(np.concatenate([lots for _, lots in batches]), quota)[quota]
                    kept = ((windows, lots, lots < bar) for windows, lots in batches)
                    batches[:] = [
                        (windows.subset(k), lots[k]) for windows, lots, k in kept if k.any()
                    ]


def _equal_shares(sizes: Mapping[Key, int], total: int) -> dict[Key, int]:
    """Equal shares, with what the small cannot use going to the rest."""
    shares: dict[Key, int] = {}
    for key in sorted(sizes, key=sizes.__getitem__):
        shares[key] = min(sizes[key], total // (len(sizes) - len(shares)))
        total -= shares[key]
    return shares


@dataclass(frozen=True)
class TrainingSet:
    """What one network learns from.

    `waves` are band-limited windows, and every class from 0 up has some. `site_effect` is how much
    the spectra of one class's stations differ, in dB.
    """

    waves: Floats
    classes: Integers
    site_effect: float

    def draw_balanced(self, count: int, rng: np.random.Generator) -> Integers:
        """Return `count` random rows, with each class as often as the others.

        Otherwise the length of a record would count as evidence for its class.
        """
        members, sizes = self._members
        picked = np.resize(rng.permutation(len(sizes)), count)
        return members[(sizes.cumsum() - sizes)[picked] + rng.integers(sizes[picked])]

    @cached_property
    def _members(self) -> tuple[Integers, Integers]:
        """The rows in order of class, and each class's number of them."""
        return np.argsort(self.classes, kind="stable"), np.bincount(self.classes)

    def augment(self, rows: Integers, rng: np.random.Generator) -> Floats:
        """Return these windows as another station might have recorded them.

        Each has another start, wrapping round at the tapered ends, and either polarity, and passes
        a smooth random filter.
        """
        from scipy import fft

        length = self.waves.shape[1]
        waves = np.array([np.roll(self.waves[row], rng.integers(length)) for row in rows])
        waves *= rng.choice(np.array([-1, 1], np.float32), (len(rows), 1))
        if not self.site_effect:
            return waves
        orders = np.arange(1, _RIPPLES + 1)[:, None]
        axis = np.sqrt(np.linspace(0, 1, length // 2 + 1))
        ripples = np.cos(np.pi * orders * axis) / np.sqrt(orders)
        ripples *= self.site_effect / _DB_PER_NEPER / np.sqrt((ripples**2).sum(axis=0).mean())
        gains = np.exp(rng.standard_normal((len(rows), _RIPPLES)) @ ripples, dtype=np.float32)
        waves = fft.irfft(fft.rfft(waves) * gains)
        return np.asarray(waves / waves.std(axis=1, keepdims=True).clip(1e-20))


def site_effect(levels: Floats, classes: Integers, sources: Integers) -> float:
    """Return the standard deviation of stations' mean `levels` about their class's, in dB.

    `levels` are (n, bands). It is 0 where each class is one station, whose site effect is then the
    thing to learn.
    """
    numbers, firsts = np.unique(sources, return_index=True)
    means = np.array([levels[sources == source].mean(axis=0) for source in numbers])
    groups = [means[classes[firsts] == code] for code in np.unique(classes)]
    squares = sum(len(group) * group.var(axis=0).mean() for group in groups)
    return float(np.sqrt(squares / max(len(means) - len(groups), 1)))


@dataclass(frozen=True)
class Fold:
    """The windows that are learned from, and those held out, as masks (n,).

    A window that overlaps a held-out one may be in neither.
    """

    seen: Mask
    held: Mask


def make_folds(examples: LabelledWindows, settings: FingerprintSettings) -> list[Fold]:
    """Return folds that hold out each window once, and leave every class to learn from."""
    classes, count = examples.classes, settings.folds
    if settings.folds_by == "time":
        folds = time_folds(examples, classes, count)
    elif settings.folds_by == "station":
        _require_two_stations(examples)
        sites = examples.sites
        folds = _stratified_folds(classes, min(count, int(sites.max()) + 1), settings.seed, sites)
    else:
        folds = _stratified_folds(classes, count, settings.seed)
    for fold in folds:
        left = np.bincount(classes[fold.seen], minlength=len(examples.names))
        if not left.all():
            raise InputError(
                f'Holding out one fold leaves no window of "{examples.names[left.argmin()]}" to '
                "learn from. Add records of it from other times and stations, or use more folds."
            )
    return folds


def time_folds(examples: LabelledWindows, groups: Integers, count: int) -> list[Fold]:
    """Return up to `count` purged folds by time.

    Each group's time is cut into blocks with equal numbers of windows. Windows that overlap a
    held-out one of their group or station are not seen: neighbours record the same events.
    """
    seconds = examples.seconds
    numbers = np.empty(len(seconds), np.intp)
    by_group, by_site = (
        group_members(codes, codes.max() + 1) for codes in (groups, examples.sites)
    )
    for rows in by_group:
        numbers[rows] = np.searchsorted(np.sort(seconds[rows]), seconds[rows]) * count // len(rows)
    folds = []
    for number in np.unique(numbers):
        held = numbers == number
        seen = ~held
        for rows in by_group + by_site:
            seen[rows] &= ~_overlap(seconds[rows], seconds[rows[held[rows]]])
        folds.append(Fold(seen, held))
    return folds


def _overlap(starts: Floats, others: Floats) -> Mask:
    others = np.sort(others)
    before = np.searchsorted(others, starts - SECONDS, "right")
    return np.asarray(before < np.searchsorted(others, starts + SECONDS))


def _require_two_stations(examples: LabelledWindows) -> None:
    sites = examples.sites
    has = np.zeros((sites.max() + 1, len(examples.names)), np.intp)
    has[sites, examples.classes] = 1
    stations = has.sum(axis=0)
    if stations.min() < 2:
        raise InputError(
            f'Folds by station need two stations or more in each class, and "'
            f'{examples.names[stations.argmin()]}" has only one. Use folds by time, or add a '
            "station."
        )


def _stratified_folds(
    classes: Integers, count: int, seed: int, sites: Integers | None = None
) -> list[Fold]:
    """Return up to `count` folds with like shares of each class: shuffled, or of whole `sites`."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    count = min(count, int(np.bincount(classes).max()))  # scikit-learn refuses more
    if sites is None:
        splitter = StratifiedKFold(count, shuffle=True, random_state=seed)
    else:
        splitter = StratifiedGroupKFold(count)
    with warnings.catch_warnings():
        # A small class may be missing from some folds, since scores are pooled over them all.
        warnings.filterwarnings("ignore", "The least populated class")
        splits = list(splitter.split(classes, classes, sites))
    masks = [np.isin(np.arange(len(classes)), held) for _, held in splits if len(held)]
    return [Fold(~held, held) for held in masks]
