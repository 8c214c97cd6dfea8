"""The simplex rules: against their papers' formulas, and their bounds against adversaries."""

import math

import numpy as np
import pytest
from markets import chances, forecasts
from scipy.special import logsumexp, softmax

import regretless as rl
from regretless.rules import Premises

rules = rl.rules
K, T = 6, 600


def duel(rule, adversary, rounds=T):
    """The plays, the losses and the player."""
    learner, plays, losses = rl.Learner(rl.domains.Simplex(), K, rule), [], []
    for t in range(rounds):
        plays.append(learner.play())
        losses.append(np.array(adversary(plays[-1], t), float))
        learner.update(losses[-1])
    return np.array(plays), np.array(losses), learner._course.run.player


def regrets(plays, losses):
    return (plays * losses).sum(axis=1, keepdims=True) - losses


def heavier_half(play, _):
    return np.argsort(np.argsort(play)) >= K // 2


def all_but_lightest(play, _):
    return np.arange(K) != play.argmin()


def one_is_better(_, t):
    return np.random.default_rng(t).random(K) < [0.3, *[0.5] * (K - 1)]


def noise(_, t):
    return np.random.default_rng(t).random(K) * (1 + t % 3) / 3


every_adversary = pytest.mark.parametrize("foe", [heavier_half, all_but_lightest, one_is_better])


def poly_weights(past, floor, keep=1.0):
    ages = keep ** np.arange(len(past))[::-1, None]
    floor = floor or ((ages * past) ** 2).max(initial=0)
    shares = np.maximum((ages * past).sum(0), 0) / (floor + ((ages * past) ** 2).sum(0) + 1e-300)
    return shares / shares.sum() if shares.sum() > 0 else np.full(past.shape[1], 1 / past.shape[1])


@pytest.mark.parametrize(
    ("rule", "formula"),
    [
        (rules.Hedge(0.7), lambda past: softmax(0.7 * past.sum(0))),
        (rules.BOA(0.4), lambda past: softmax((0.4 * past - (0.4 * past) ** 2).sum(0))),
        (rules.MLPoly(1), lambda past: poly_weights(past, 1)),
        (rules.MLPoly(), lambda past: poly_weights(past, None)),
    ],
    ids=lambda value: repr(value)[:14],
)
def test_weights_follow_the_formula(rule, formula):
    plays, losses, _ = duel(rule, noise, 30)
    past = regrets(plays, losses)
    np.testing.assert_allclose(plays, [formula(past[:t]) for t in range(30)], atol=1e-12)


def test_the_pool_is_three_forgetful_ml_polys_under_a_fourth():
    plays, losses, _ = duel(rules.MLPolyPool(), noise, 40)
    pasts, top = np.zeros((3, 40, K)), np.zeros((40, 3))
    for t, loss in enumerate(losses):
        members = [
            poly_weights(p[:t], None, keep) for p, keep in zip(pasts, (1, 0.99, 0.9), strict=True)
        ]
        np.testing.assert_allclose(plays[t], poly_weights(top[:t], None) @ members, atol=1e-9)
        own = np.array(members) @ loss
        pasts[:, t], top[t] = own[:, None] - loss, (plays[t] @ loss - own) * (t > 1)


def test_adaptive_boa_gives_each_expert_its_own_step():
    plays, losses, _ = duel(rules.BOA(), noise, 30)
    past, total = regrets(plays, losses), np.zeros(K)
    for t in range(1, 30):
        steps = np.minimum(0.5 / abs(past[:t]).max(), np.sqrt(math.log(K) / (past[:t] ** 2).sum(0)))
        total += past[t - 1] - steps * past[t - 1] ** 2
        np.testing.assert_allclose(plays[t], softmax(np.log(steps) + steps * total), atol=1e-12)


@every_adversary
def test_adahedge(foe):
    plays, losses, player = duel(rules.AdaHedge(), foe)
    gap = 0.0
    for t, (play, loss) in enumerate(zip(plays, losses, strict=True)):
        step = math.log(K) / gap if gap else 0.0
        np.testing.assert_allclose(play, softmax(-step * losses[:t].sum(0)), atol=1e-9)
        gap += play @ loss - (-logsumexp(-step * loss, b=play) / step if gap else loss.min())
    variance = (plays * regrets(plays, losses) ** 2).sum()
    assert player.bound(Premises()).value == pytest.approx(2 * gap)
    assert regrets(plays, losses).sum(0).max() <= 2 * gap
    assert 2 * gap <= 2 * math.sqrt(variance * math.log(K)) + 4 * math.log(K) / 3 + 2


@every_adversary
def test_hedge(foe):
    plays, losses, _ = duel(rules.Hedge(math.sqrt(8 * math.log(K) / T)), foe)
    assert regrets(plays, losses).sum(0).max() <= math.sqrt(T * math.log(K) / 2)


@every_adversary
def test_ml_poly(foe):
    plays, losses, player = duel(rules.MLPoly(1), foe)
    past = regrets(plays, losses)
    theorem = np.sqrt(K * (1 + math.log(1 + T)) * (1 + (past**2).sum(0)))
    assert (past.sum(0) <= theorem).all()
    assert past.sum(0).max() <= player.bound(Premises()).value <= theorem.max()


@every_adversary
@pytest.mark.parametrize("step", [0.05, 0.5])
def test_boa(foe, step):
    plays, losses, player = duel(rules.BOA(step), foe)
    past = regrets(plays, losses)
    theorem = math.log(K) / step + step * (past**2).sum(0)
    assert (past.sum(0) <= theorem).all()
    assert player.bound(Premises()).value == pytest.approx(theorem.max())
    assert duel(rules.BOA(4.0), foe, 9)[2].bound(Premises()).value is None


@every_adversary
@pytest.mark.parametrize("rule", [rules.MLPoly(), rules.MLPolyPool()], ids=repr)
def test_scale_free_bounds_hold_while_the_losses_grow(rule, foe):
    plays, losses, player = duel(rule, lambda play, t: foe(play, t) * 30.0 ** (t // 150))
    assert regrets(plays, losses).sum(0).max() <= player.bound(Premises()).value


def least_loss_by_switches(losses, most):
    best = np.zeros((most + 1, losses.shape[1]))
    for loss in losses:
        best[1:] = np.minimum(best[1:], best[:-1].min(axis=1, keepdims=True))
        best += loss
    return best.min(axis=1)


@pytest.mark.parametrize(
    "foe", [heavier_half, all_but_lightest, lambda _, t: np.arange(K) != t // 150]
)
def test_fixed_share_tracks_the_best_sequence(foe):
    step, share, m = 0.5, 0.005, np.arange(6)
    plays, losses, _ = duel(rules.FixedShare(step, share), foe)
    hedged = softmax(np.log(plays[:-1]) - step * losses[:-1], axis=1)
    np.testing.assert_allclose(plays[1:], (1 - share) * hedged + share / K, rtol=1e-11)
    surprise = (m + 1) * math.log(K) - m * math.log(share) - (T - 1 - m) * math.log1p(-share)
    regret = (plays * losses).sum() - least_loss_by_switches(losses, 5)
    assert (regret <= surprise / step + step * T / 8).all()


def test_aggregating_pays_exactly_ln_k_when_one_expert_is_never_wrong():
    blender = rl.Blender("log", rules.Aggregating())
    blender.learn(np.tile(np.eye(K)[2], (2000, 1)), np.ones(2000))
    report = blender.report()
    assert report.loss * 2000 == pytest.approx(math.log(K)) == report.bound * 2000


def test_aggregating_is_bayes_rule_even_after_the_leader_has_gone():
    table, y = chances(2000)
    table[:, 0], table[1500:, 0] = abs(y - 1e-3), np.nan
    predictions = rl.Blender("log", rules.Aggregating()).learn(table, y)
    logs = np.log(np.where(y[:, None] == 1, table, 1 - table)).cumsum(0)[:-1]
    for rows, experts in ((slice(1, 1500), slice(None)), (slice(1500, 2000), slice(1, None))):
        posterior = softmax(logs[rows.start - 1 : rows.stop - 1, experts], axis=1)
        expected = (posterior * table[rows, experts]).sum(1)
        np.testing.assert_allclose(predictions[rows], expected, rtol=1e-7)


def test_aggregating_under_square_loss_stays_below_the_mix_loss_for_every_outcome():
    low, high, random = 2.0, 5.0, np.random.default_rng(0)
    step, outcomes = 2 / (high - low) ** 2, np.linspace(low, high, 31)
    blender = rl.Blender(rule=rules.Aggregating(low, high))
    for _ in range(200):
        row = random.choice([low, high, random.uniform(low, high)], K)
        prediction = blender.predict_one(row)
        weights = blender.weights_ if blender.experts_ else np.full(K, 1 / K)
        mix = -np.log(np.exp(-step * (row - outcomes[:, None]) ** 2) @ weights) / step
        assert ((prediction - outcomes) ** 2 <= mix + 1e-11).all()
        blender.learn_one(row, low if prediction > 3.5 else high)
    report = blender.report()
    assert report.loss - report.best_expert_loss <= report.bound
    assert report.bound * 200 == pytest.approx((high - low) ** 2 * math.log(K) / 2)


def test_aggregating_with_a_share_tracks_at_no_cost_a_round():
    y = np.ones(T)
    table = np.where(np.arange(K) == np.arange(T)[:, None] // 150, 0.99, 0.01)
    loss = -np.log(rl.Blender("log", rules.Aggregating(share=0.005)).learn(table, y)).sum()
    surprise = 4 * math.log(K) - 3 * math.log(0.005) - (T - 4) * math.log1p(-0.005)
    assert 0.8 * surprise < loss - least_loss_by_switches(-np.log(table), 3)[3] <= surprise


@pytest.mark.parametrize("rule", [rules.Hedge(0.15), rules.MLPoly(1), rules.BOA(0.1)], ids=repr)
def test_bounds_hold_over_each_experts_awake_rounds(rule):
    blender, random, past = (
        rl.Blender("absolute", rule, gradient_trick=False),
        np.random.default_rng(0),
        [],
    )
    for _ in range(T):
        awake = (random.random(K) < 0.6) | (np.arange(K) == random.integers(K))
        _, (weights,) = blender.predict([np.where(awake, 0, np.nan)], return_weights=True)
        assert not weights[~awake].any()
        losses = 1.0 * (weights > weights[awake].min())  # forecasts of the outcome 0
        past.append(awake * (blender.learn_one(np.where(awake, losses, np.nan), 0.0) - losses))
    regret, squares = np.sum(past, axis=0), np.square(past).sum(axis=0)
    theorem, weights = {
        rules.Hedge: (math.log(K) / 0.15 + 0.15 * T / 8, softmax(0.15 * regret)),
        rules.MLPoly: (
            np.sqrt(K * (1 + math.log(1 + T)) * (1 + squares)),
            poly_weights(np.array(past), 1),
        ),
        rules.BOA: (math.log(K) / 0.1 + 0.1 * squares, softmax(0.1 * regret - 0.01 * squares)),
    }[type(rule)]
    assert (regret <= theorem).all()
    assert regret.max() <= blender.report().bound * T
    np.testing.assert_allclose(blender.weights_, weights, atol=1e-9)


def test_only_the_gradient_trick_cancels_opposite_biases():
    _, y = forecasts(2000)
    table = np.column_stack([y - 1, y + 2])
    with_trick, without = (rl.Blender(gradient_trick=trick) for trick in (True, False))
    with_trick.learn(table, y), without.learn(table, y)
    assert with_trick.report().loss < 0.02 < 0.95 < without.report().loss
    assert with_trick.report().best_mixture == pytest.approx({"0": 2 / 3, "1": 1 / 3})
