import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg, signal
from sklearn import metrics

import lithocluster
from lithocluster.benchmarks import fingerprint as benchmark
from lithocluster.core.errors import Cancelled, InputError, ModelError, PackageError, SettingError
from lithocluster.core.feedback import Feedback
from lithocluster.core.model.storage import read_model
from lithocluster.core.seismic.noise.features import linear_prediction, window_features
from lithocluster.core.seismic.noise.model import (
    Validation,
    read_fingerprint,
    train_fingerprint,
    write_fingerprint,
)
from lithocluster.core.seismic.noise.networks import TorchCnn
from lithocluster.core.seismic.noise.settings import FingerprintSettings
from lithocluster.core.seismic.noise.training_set import LabelledWindows, make_folds, site_effect
from lithocluster.core.seismic.noise.windows import band_limit, highest_usable_frequency
from lithocluster.core.validity.agreement import confusion_matrices
from lithocluster.tests.support import surveys
from lithocluster.tests.support.fuzzing import mutations

QUIET = Feedback()


def ringing(hertz, count, seed):
    """Windows of noise with one resonance."""
    poles = [1, -2 * 0.95 * np.cos(2 * np.pi * hertz / 100), 0.95**2]
    noise = np.random.default_rng(seed).normal(size=(count, 2400))
    return signal.lfilter([1], poles, noise).astype(np.float32)


def examples(peaks=(3, 9), count=40):
    """A class for each peak, with two stations of `count` windows."""
    stations = np.repeat(np.arange(2 * len(peaks)), count)
    return LabelledWindows(
        np.concatenate([ringing(peak, 2 * count, seed) for seed, peak in enumerate(peaks)]),
        stations // 2,
        tuple("ABCDEF"[: len(peaks)]),
        np.array([f"XX.S{each}" for each in stations]),
        np.datetime64("2020-01-01", "ms") + np.tile(np.arange(count) * 20_000, 2 * len(peaks)),
        np.full(len(stations), 100.0),
    )


def trained(given, threads=1, feedback=QUIET, **settings):
    return train_fingerprint(
        given, FingerprintSettings(**{"epochs": 20, "folds": 2} | settings), threads, feedback
    )


@pytest.fixture(scope="module")
def model():
    return trained(examples(), highest_frequency=20)


def test_lpc_recovers_an_autoregressive_process():
    poles = np.array([0.9, 0.8, 0.7]) * np.exp(1j * np.array([0.5, 1.4, 2.5]))
    polynomial = np.poly([*poles, *poles.conj()])
    noise = np.random.default_rng(0).normal(0, 3, (2, 100_000))
    coefficients, gains = linear_prediction(signal.lfilter([1], polynomial, noise), 6)
    assert np.abs(coefficients + polynomial[1:]).max() < 0.02
    assert gains == pytest.approx(3, rel=0.02)


def test_lpc_solves_the_yule_walker_equations():
    part = ringing(7, 1, 0)[0, :300].astype(float)
    tapered = part * np.hamming(300)
    lags = np.correlate(tapered, tapered, "full")[299:306]
    expected = linalg.solve_toeplitz(lags[:6], lags[1:])
    assert linear_prediction(part, 6)[0] == pytest.approx(expected, abs=2e-3)


def test_warping_moves_a_peak_to_the_root_of_its_frequency():
    tone = np.sin(2 * np.pi * 4.5 * np.arange(3000) / 100)
    poles = np.roots([1, *-linear_prediction(tone, 2, 0.5)[0]])
    assert abs(np.angle(poles[0])) / np.pi == pytest.approx((4.5 / 50) ** 0.5, abs=0.005)


def test_amplitudes_follow_a_burst_and_silence_has_features():
    window = np.sin(2 * np.pi * 5 * np.arange(2400) / 100)
    window[1000:1100] *= 4
    burst, silence = window_features(band_limit(np.array([window, 0 * window]), 40))
    assert burst[56:] == pytest.approx(np.where(np.arange(24) == 10, 1, 0.25), abs=0.02)
    assert silence.shape == (80,)
    assert np.isfinite(silence).all()


@pytest.mark.parametrize(("rate", "band"), [(50, 20), (49.9999, 20), (40, 16), (200, 40)])
def test_the_band_of_a_rate(rate, band):
    assert highest_usable_frequency(rate) == band


def test_neither_gain_nor_sampling_rate_gives_a_class_away():
    same = examples((6, 6), count=100)
    slow = same.classes == 1
    same.samples[slow] = 1000 * signal.resample(signal.resample(same.samples[slow].T, 1200), 2400).T
    assert trained(same).validation.accuracy.value > 0.95  # with the true rate concealed
    fair = trained(replace(same, rates=np.where(slow, 50.0, 100.0)))
    assert fair.band == 20
    assert fair.validation.accuracy.value < 0.6


@pytest.mark.parametrize("gain", [1e-25, 1, 1e25])
def test_new_windows_get_their_class_at_any_gain(model, gain):
    samples = np.concatenate([ringing(3, 100, 7), ringing(9, 100, 8)]) * np.float32(gain)
    verdicts = model.classify(samples, 50, QUIET)
    assert verdicts.classes.tolist() == [0] * 100 + [1] * 100
    assert verdicts.probabilities.sum(axis=0) == pytest.approx(1)
    assert verdicts.novel.mean() < 0.05


def test_another_source_is_novel(model):
    verdicts = model.classify(ringing(15, 20, 9), 100, QUIET)
    assert verdicts.novel.all()
    assert verdicts.novelty.min() > 1


def test_spectra_peak_at_the_resonances_and_hold_the_whole_power(model):
    low, median, high = model.spectra.quartiles.transpose(1, 0, 2)
    assert model.spectra.frequencies[median.argmax(axis=1)] == pytest.approx([3, 9], abs=0.5)
    assert (10 ** (median / 10)).sum(axis=1) * 0.25 == pytest.approx(1, abs=0.15)
    assert (low < high).all()


def test_what_cannot_be_classified(model):
    assert model.classify(np.empty((0, 2400)), 100, QUIET).probabilities.shape == (2, 0)
    with pytest.raises(InputError, match=r"40 Hz lacks.*reaches 20 Hz.*of 16 Hz"):
        model.classify(ringing(3, 1, 0), 40, QUIET)
    with pytest.raises(InputError, match="missing"):
        model.classify(np.full((1, 2400), np.nan), 100, QUIET)


def test_what_cannot_be_learned():
    given = examples()
    with pytest.raises(InputError, match="2 to 200 classes"):
        trained(examples((3,)))
    with pytest.raises(InputError, match='"C" has 0 usable'):
        trained(replace(given, names=("A", "B", "C")))
    with pytest.raises(InputError, match="at least 10 Hz"):
        trained(replace(given, rates=given.rates / 100))
    with pytest.raises(SettingError, match="from 4 to 20 Hz"):
        trained(replace(given, rates=given.rates / 2), highest_frequency=30)
    with pytest.raises(InputError, match=r'"XX\.S0" has only one'):
        trained(benchmark.by_station(given), folds_by="station")


@pytest.mark.parametrize("folds_by", ["time", "station", "shuffled"])
@pytest.mark.parametrize("count", [2, 5, 20])
def test_folds_hold_out_each_window_once(folds_by, count):
    given = examples((3, 6, 9))
    folds = make_folds(given, FingerprintSettings(folds_by=folds_by, folds=count))
    assert len(folds) == (min(count, 6) if folds_by == "station" else count)
    assert (sum(fold.held for fold in folds) == 1).all()
    for fold in folds:
        assert not (fold.seen & fold.held).any()
        if folds_by == "station":
            assert not set(given.stations[fold.seen]) & set(given.stations[fold.held])
        if folds_by == "time":
            apart = abs(given.starts[:, None] - given.starts[fold.held]).min(axis=1)
            assert np.array_equal(fold.seen, apart >= np.timedelta64(24, "s"))


def test_the_site_effect_is_the_spread_of_stations_within_a_class():
    levels, sources = np.array([[0.0], [2], [5], [9], [70]]), np.array([0, 0, 1, 2, 3])
    assert site_effect(levels, np.array([0, 0, 0, 0, 1]), sources) == pytest.approx(4)
    assert site_effect(levels, sources, sources) == 0


def test_scores_agree_with_scikit_learn():
    folds = np.random.default_rng(0).integers(3, size=(4, 2, 50))
    validation = Validation(confusion_matrices(folds, 3), "shuffled")
    true, given = np.hstack(folds)
    assert np.array_equal(validation.confusion, metrics.confusion_matrix(true, given))
    assert validation.accuracy.value == pytest.approx(metrics.accuracy_score(true, given))
    assert "optimistic" in validation.kind
    whole = metrics.precision_recall_fscore_support(true, given)
    spreads = np.std([metrics.precision_recall_fscore_support(*f) for f in folds], axis=0, ddof=1)
    for row, scores in enumerate((validation.precision, validation.recall, validation.f1)):
        assert [each.value for each in scores] == pytest.approx(whole[row])
        assert [each.spread for each in scores] == pytest.approx(spreads[row])


@pytest.mark.parametrize(("network", "epochs"), [("mlp", 20), ("cnn", 5)])
def test_a_model_depends_on_its_seed_alone_and_survives_its_file(network, epochs, tmp_path):
    given, new = examples((2, 5, 8), 24), ringing(4, 5, 9)
    settings = {"network": network, "epochs": epochs, "highest_frequency": 10}
    first = trained(given, **settings)
    assert first.validation.accuracy.value > 0.9
    write_fingerprint(first, tmp_path / "model.json")
    read = read_fingerprint(tmp_path / "model.json")
    assert (read.names, read.settings) == (first.names, first.settings)
    assert read.validation.f1 == first.validation.f1
    others = read, trained(given, 2, **settings), trained(given, seed=1, **settings)
    mine, *theirs = (each.classify(new, 100, QUIET) for each in (first, *others))
    same = [np.array_equal(mine.probabilities, each.probabilities) for each in theirs]
    assert same == [True, True, False]
    assert np.array_equal(mine.novelty, theirs[0].novelty)


@pytest.mark.parametrize("band", [4, 12.5, 40])
def test_numpy_runs_the_cnn_as_torch_does(band):
    learner, waves = TorchCnn(3, np.random.default_rng(0)), band_limit(ringing(3, 4, 0), band)
    for _ in range(10):  # moves the batch norm's statistics
        learner.scores(waves, learning=True)
    expected = learner.scores(waves, learning=False).softmax(1).detach().numpy()
    assert pytest.approx(expected, abs=1e-5) == learner.network().probabilities(waves).T


def test_torch_is_left_as_it_was():
    import torch

    threads, state = torch.get_num_threads(), torch.get_rng_state()
    trained(examples(count=10), network="cnn", epochs=1, highest_frequency=4)
    assert torch.get_num_threads() == threads
    assert torch.equal(torch.get_rng_state(), state)


def test_only_training_the_cnn_needs_torch(monkeypatch):
    def absent(name):
        raise ImportError(name)

    monkeypatch.setattr("lithocluster.core.errors.import_module", absent)
    assert trained(examples()).validation.accuracy.value > 0.9
    with pytest.raises(PackageError, match="torch"):
        trained(examples(), network="cnn")


@pytest.mark.parametrize("network", ["mlp", "cnn"])
def test_cancelling_stops_a_long_training(network):
    checks = iter(range(10**9))
    feedback = Feedback(cancelled=lambda: next(checks) > 15)
    with pytest.raises(Cancelled):
        trained(examples(), feedback=feedback, network=network, epochs=10_000)


def test_damaged_files_give_a_model_or_a_message(tmp_path):
    path, samples, refused = tmp_path / "model.json", ringing(3, 2, 0), 0
    write_fingerprint(trained(examples(), highest_frequency=4), path)
    for damaged in mutations(path.read_bytes(), 400, 0):
        path.write_bytes(damaged)
        try:
            verdicts = read_fingerprint(path).classify(samples, 100, QUIET)
        except ModelError:
            refused += 1
        else:
            assert np.isfinite([*verdicts.probabilities, verdicts.novelty]).all()
    assert refused > 200


def test_every_part_of_the_file_is_checked(tmp_path):
    path = tmp_path / "model.json"
    write_fingerprint(trained(examples(), highest_frequency=4), path)
    document = json.loads(path.read_text(encoding="utf-8"))

    def damages(value):
        yield from (None, [[1]])
        if isinstance(value, dict):
            for key in value.keys() - {"settings"}:
                yield from (value | {key: each} for each in damages(value[key]))
        elif isinstance(value, list) and isinstance(value[0], dict):
            yield from ([each, *value[1:]] for each in damages(value[0]))
        elif isinstance(value, list):
            yield [each[:-1] for each in value] if isinstance(value[0], list) else value[:-1]

    for damaged in damages(document):
        path.write_text(json.dumps(damaged))
        with pytest.raises(ModelError):
            read_fingerprint(path)


def test_models_of_the_other_kind_are_named(model, survey, tmp_path):
    lithocluster.kmeans(survey, clusters=3, output=tmp_path / "a.tif", model=tmp_path / "a.json")
    with pytest.raises(ModelError, match="is a model of cells or samples"):
        read_fingerprint(tmp_path / "a.json")
    write_fingerprint(model, tmp_path / "b.json")
    with pytest.raises(ModelError, match="is a model of seismic noise"):
        read_model(tmp_path / "b.json")


@pytest.fixture(scope="module")
def volcanoes():
    return benchmark.volcanoes(surveys.real("waveforms", pattern="gareloi")[0].parent)


def test_the_mlp_knows_the_volcano_at_a_new_station(volcanoes, figure):
    assert figure(trained(volcanoes, folds_by="station", folds=5).validation.accuracy.value) >= 0.95


def test_the_redoubt_tremor_is_novel_and_known_stations_are_not(volcanoes, figure):
    known, tremor = benchmark.novel_shares(volcanoes, surveys.DATA / "waveforms/redoubt", range(5))
    assert figure(known, "known") < 0.05
    assert figure(tremor, "tremor") > 0.5
