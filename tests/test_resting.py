"""Work that is put off while a stream is calm: the pool's rests, and the detector's refits."""

import numpy as np
import pytest
from scipy.special import expit
from streams import clone_state, fingerprint

import regretless as rl
from regretless._engine.detect import vigil
from regretless._engine.detect.normality import Normality

ROWS = 120_000
TIME = np.arange(ROWS)
CHANGES = {
    "none": lambda scores: scores,
    "a flip": lambda scores: np.where(TIME < ROWS // 2, scores, -scores),
    "a jump": lambda scores: scores + (TIME > ROWS // 2),
    "waves that start late": lambda scores: scores + (TIME > ROWS // 2) * np.sin(TIME / 40),
    "rare events in bursts": lambda scores: scores - 7 + 5 * (TIME % 9000 > 8950),
}


def stream(change):
    random = np.random.default_rng(0)
    X = random.normal(size=(ROWS, 6))
    return X, random.random(ROWS) < expit(CHANGES[change](X @ random.normal(size=6) * 0.7))


def pool_of(model):
    return model._dicts.model.stream.learner


@pytest.mark.parametrize("change", CHANGES)
def test_resting_costs_next_to_no_loss(change):
    X, y = stream(change)
    resting, awake = rl.Classifier().partial_fit(X, y), rl.Classifier()
    for top in range(0, ROWS, 64):
        pool_of(awake.partial_fit(X[top : top + 64], y[top : top + 64], [False, True])).rest.wake()
        pool_of(awake).rest.worked = 1  # so that no shift ever ends
    assert resting.report().loss < 1.004 * awake.report().loss
    if change == "none":
        assert pool_of(resting).rest.worked < ROWS / 5


def test_a_change_ends_a_rest_within_a_hundred_rows():
    X, y = stream("a flip")
    model = rl.Classifier().partial_fit(X[: ROWS // 2], y[: ROWS // 2])
    pool_of(model).rest.left = 10_000
    model.partial_fit(X[ROWS // 2 :][:100], y[ROWS // 2 :][:100])
    assert pool_of(model).rest.left == 0


@pytest.mark.parametrize("classes", [2, 20])
def test_chunks_and_resuming_change_no_bit_of_a_long_run(classes):
    random = np.random.default_rng(0)
    X = random.normal(size=(30_000, 3))
    y = (X @ random.normal(size=(3, classes)) + random.gumbel(size=(len(X), classes))).argmax(1)
    whole, parts = rl.Classifier(), rl.Classifier()
    played = whole.learn(X, y, range(classes))
    for rows in np.split(np.arange(len(X)), [7, 4999, 9000, 9001, 22_222]):
        parts = clone_state(parts)
        np.testing.assert_array_equal(parts.learn(X[rows], y[rows], range(classes)), played[rows])
    assert fingerprint(parts) == fingerprint(whole)
    assert pool_of(whole).rest.worked < len(X) * 0.8


def test_sampling_the_unlikely_classes_leaves_the_weights_near_the_truth():
    random = np.random.default_rng(0)
    X, truth = random.normal(size=(60_000, 3)), random.normal(size=(3, 40))
    y = (X @ truth + random.gumbel(size=(len(X), 40))).argmax(axis=1)
    found = rl.Classifier().partial_fit(X, y).coef_.T
    errors = (found - found.mean(axis=1)[:, None]) - (truth - truth.mean(axis=1)[:, None])
    assert np.sqrt(np.mean(errors**2)) < 0.08


@pytest.mark.parametrize("moves", [False, True])
def test_refits_are_put_off_only_while_the_scores_stay_as_they_were(moves, monkeypatch):
    X = np.random.default_rng(0).normal(size=(ROWS, 4))
    X[:, 0] += moves * np.maximum(TIME - ROWS / 2, 0) / 8000
    fits, fit = [], Normality.fit
    monkeypatch.setattr(Normality, "fit", lambda *given: fits.append(fit(*given)))
    lazy, lazy_fits = rl.Detector().learn(X).score, len(fits)
    monkeypatch.setattr(vigil, "_MOST_PUT_OFF", 0)
    eager = rl.Detector().learn(X).score
    assert len(fits) - 2 * lazy_fits >= (3 if moves else 8)
    assert lazy[-20_000:].mean() == pytest.approx(eager[-20_000:].mean(), abs=0.25)
