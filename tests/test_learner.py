"""``Learner``: its certificate, its contract, and what it claims about risk."""

import math
import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from streams import classification

import regretless as rl
from regretless.domains import Ball, Simplex, Space
from regretless.losses import Logistic, Point
from regretless.rules import OGD, ONS, AdaGrad, AdaGradNorm, CoinBetting, Hedge, OptimisticOGD


def state(learner):
    return {name: array.tobytes() for name, array in learner.__getstate__()[1].items()}


def test_run_plays_what_a_numpy_loop_plays_and_any_chunking_gives_the_same_bits():
    X, y = classification(201)
    w, losses, signs = np.zeros(4), [], 2.0 * y - 1
    for first in range(0, 201, 4):
        rows, margins = X[first : first + 4], signs[first : first + 4]
        penalty = 0.2 * len(rows) / 4
        losses.append(np.log1p(np.exp(-margins * (rows @ w))).sum() / 4 + penalty * w @ w / 2)
        w -= 0.5 * (-margins / (1 + np.exp(margins * (rows @ w))) @ rows / 4 + penalty * w)
        w /= max(np.linalg.norm(w), 1)
    whole, pieces = (rl.Learner(Ball(1), 4, OGD(0.5)) for _ in range(2))
    np.testing.assert_allclose(whole.run(Logistic(), X, y, l2=0.2, batch=4).losses, losses)
    for part in (slice(4), slice(4, 4), slice(4, 100), slice(100, None)):
        pieces.run("logistic", np.asfortranarray(X[part]), signs[part], l2=0.2, batch=4)
    np.testing.assert_array_equal(pieces.play(), whole.play())
    assert pieces.report().total_regret_at_most == whole.report().total_regret_at_most


def test_the_certificate_covers_the_regret_at_every_prefix():
    X, y = classification(400)
    curve = rl.Learner(Ball(1), 4, OGD()).trace(Logistic(), X, y, points=25)
    assert curve.rounds[[0, -1]].tolist() == [1, 400]
    assert (curve.regret <= curve.certificate + 1e-9).all()
    assert (curve.certificate <= curve.bound).all()
    assert curve.regret[-1] > 1


def test_the_certificate_is_exact_for_linear_losses():
    losses = np.random.default_rng(0).normal(0.05, 1, (300, 4))
    learner = rl.Learner(Simplex(), 4, Hedge())
    played = learner.run("linear", losses, keep_plays=True)
    exact = (np.vdot(played.plays, losses) - losses.sum(axis=0).min()) / 300
    found = learner.hindsight("linear", losses)
    figures = learner.report().regret_at_most, found.regret_at_least, found.regret_at_most
    np.testing.assert_allclose(figures, exact)
    np.testing.assert_allclose(learner.average, played.plays.mean(axis=0))


@pytest.mark.parametrize(
    ("domain", "rule"),
    [
        *((Ball(1), rule()) for rule in (OGD, AdaGrad, AdaGradNorm, ONS, OptimisticOGD)),
        (Space(), CoinBetting()),
        (Simplex(), Hedge(optimism=1)),
    ],
    ids=repr,
)
def test_saving_and_pickling_resume_exactly(domain, rule, tmp_path):
    random = np.random.default_rng(0)
    learner = rl.Learner(domain, rule=rule, start=[0.1, 0.2, 0.7], strong_convexity=0.5)
    for gradient in random.normal(size=(20, 3)):
        learner.update(gradient, 1.0)
    before = state(learner)
    learner.play()[:], learner.average[:] = 9, 9
    learner.report(), learner.risk(True, 2), learner.save(tmp_path / "m.rgl")
    assert state(learner) == before
    copies = [rl.load(tmp_path / "m.rgl"), pickle.loads(pickle.dumps(learner))]
    for gradient in random.normal(size=(20, 3)):
        for each in (learner, *copies):
            each.update(gradient.tolist(), 1)
    for copy in copies:
        assert (state(copy), copy.report()) == (state(learner), learner.report())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda it: it.update([1.0]), "vector of 2 numbers"),
        (lambda it: it.update(np.ones((2, 1))), "vector of 2 numbers"),
        (lambda it: it.update(np.array([1, np.nan])), "entry 1 is nan"),
        (lambda it: it.update(np.array([1, 1e200])), "too large"),
        (lambda it: it.update(["a", "b"]), "real numbers"),
        (lambda it: it.update([1, 1], math.nan), "loss must be one finite number"),
        (lambda it: it.update([1, 1], [1, 2]), "loss must be one finite number"),
        (lambda it: it.play(hint=[1, 1]), "OGD takes no hint"),
        (lambda it: it.run(Point(), [[0, 0], [1, np.inf]]), "row 1, column '1'"),
        (lambda it: it.run(Point(), [[0, 0], [1, 1], [1, 9e139]]), "row 2: the play, its loss"),
        (lambda it: it.run(Point(), np.ones((4, 3))), r"shaped \(rounds, 2\)"),
        (lambda it: it.run(Point(), np.eye(2), [1, 1]), "takes no targets"),
        (lambda it: it.run(Logistic(), np.eye(2)), "needs targets"),
        (lambda it: it.run(Logistic(), np.eye(2), [1, 2]), "row 1.*must be -1 or"),
        (lambda it: it.run(Logistic(), np.eye(2), [1]), "2 rows and 1 targets"),
        (lambda it: it.hindsight(Point(), np.eye(2)[:1]), "all 2 rounds"),
        (lambda it: it.hindsight(Point(), -np.eye(2)), "these differ"),
        (lambda it: rl.Learner(Ball(), start=[2, 0]), "start is not among"),
        (lambda it: rl.Learner(Ball(), 0), "dim must be"),
        (lambda it: rl.Learner(Ball(), 2, radius=1), "radius is for Space"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, message):
    learner = rl.Learner(Ball(1), 2, OGD())
    learner.run(Point(), np.eye(2))
    before = state(learner)
    with pytest.raises(rl.InputError, match=message):
        call(learner)
    assert state(learner) == before


@dataclass
class Harmonic(rl.rules.Rule):
    def step_size(self, rounds, diameter, largest, squares):
        return 1 / rounds


@dataclass
class HalfDistance(rl.losses.VectorLoss):
    def evaluate(self, play, row, gradient):
        total = 0.0
        for j in range(len(play)):
            gradient[j] = play[j] - row[j]
            total += gradient[j] ** 2 / 2
        return total


def test_a_rule_and_a_loss_of_ones_own_plug_in_and_get_a_bound():
    points = np.random.default_rng(0).uniform(-0.5, 0.5, (50, 2))
    learner = rl.Learner(Ball(1), 2, Harmonic())
    learner.run(HalfDistance(), points)
    found = learner.hindsight(HalfDistance(), points)
    np.testing.assert_allclose(
        [learner.play(), found.weights], [points.mean(axis=0)] * 2, atol=1e-6
    )
    assert 0 < found.regret_at_least <= found.regret_at_most <= learner.report().bound


def test_risk_bounds_fail_no_more_often_than_they_allow():
    """Coin flips, whose losses are as widely spread as a range of 1 allows."""
    random, delta, chance, failures, excess, expected = np.random.default_rng(0), 0.2, 0.2, 0, 0, 0
    for _ in range(1000):
        learner = rl.Learner(Ball(0.5), 1, OGD(0.002), start=[0.5])
        learner.run(Point(), (random.random(60) < chance) - 0.5)
        found = learner.risk(independent=True, loss_at_most=1, delta=delta)
        gap = (found.weights[0] - (chance - 0.5)) ** 2
        risk = gap + chance * (1 - chance)
        bounds = found.excess_at_most, found.risk_at_most, found.anytime_risk_at_most
        failures += np.greater([gap, risk, risk], bounds)
        excess, expected = excess + gap, expected + found.expected_excess
        assert found.risk_at_most < risk + 0.35
    assert (failures <= delta * 1000).all()
    assert failures[1] > 0  # so the test would notice a margin that is too small
    assert excess <= expected <= 1.1 * excess


def test_the_anytime_bound_holds_at_all_times_and_gains_from_a_low_variance():
    random, failures = np.random.default_rng(1), 0
    for _ in range(200):
        learner, failed = rl.Learner(Ball(0.5), 1, OGD(1e-9), start=[0.5]), False
        for rounds in (5, 9, 40, 200, 5000):
            learner.run(Point(), 0.5 - (random.random(rounds) < 0.02))
            found = learner.risk(True, loss_at_most=1, delta=0.2)
            failed |= found.anytime_risk_at_most < 0.02
        failures += failed
    assert failures <= 40
    assert found.anytime_risk_at_most < found.risk_at_most


def test_risk_is_claimed_only_on_the_callers_word_and_never_after_a_second_pass():
    points = np.random.default_rng(0).uniform(-0.5, 0.5, (50, 1))
    learner = rl.Learner(Ball(0.5), 1, OGD())
    learner.run(Point(), points)
    assert learner.risk(True, 1).risk_at_most
    for found, reason in [
        (learner.risk(loss_at_most=1), "your word"),
        (learner.risk(True), "need loss_at_most"),
        (learner.risk(True, 0.01), "not between 0 and"),
        (learner.risk(True, 1, shards=[learner]), "played twice"),
    ]:
        assert (found.risk_at_most, reason in found.withheld) == (None, True)
    learner.run(Point(), points[::-1])
    found = learner.risk(True, 1)
    assert (found.expected_excess, found.risk_at_most, found.anytime_risk_at_most) == (None,) * 3


def test_shards_of_a_deterministic_loss_gain_nothing():
    shards = [rl.Learner(Ball(1), 2, OGD(0.01)) for _ in range(4)]
    for shard in shards * 30:
        shard.update([1.0, 0.5])
    alone, merged = shards[0].risk(True), shards[0].risk(True, shards=shards[1:])
    np.testing.assert_allclose(merged.weights, alone.weights)
    assert merged.expected_excess == pytest.approx(alone.expected_excess)
