"""Each rule against the adversary that makes its bound tight, or that breaks a near miss."""

import math

import numpy as np
import pytest
from scipy.special import softmax

import regretless as rl
from regretless.domains import Ball, Box, Simplex, Space
from regretless.losses import Point, Squared
from regretless.rules import OGD, ONS, VAW, AdaGrad, AdaGradNorm, CoinBetting, Hedge, OptimisticOGD


def against(learner, adversary, rounds=None):
    """Linear losses, from a list or a function of the play. Returns the plays and gradients."""
    plays, gradients = [], []
    for t in range(rounds or len(adversary)):
        plays.append(learner.play())
        gradients.append(adversary(plays[-1]) if rounds else np.atleast_1d(adversary[t]))
        learner.update(gradients[-1], gradients[-1] @ plays[-1])
    return np.array(plays), np.array(gradients)


def regret(plays, gradients, domain):
    return np.vdot(plays, gradients) + domain.support(-gradients.sum(axis=0))


def test_tuned_ogd_reaches_its_bound_exactly():
    learner, total = rl.Learner(Ball(2), 3, OGD(lipschitz=5, horizon=400)), np.zeros(3)

    def orthogonal(play):
        gradient = 5 * np.linalg.svd([play, total])[2][-1]
        total[:] += gradient
        return gradient

    plays, gradients = against(learner, orthogonal, 400)
    report = learner.report()
    figures = [regret(plays, gradients, Ball(2)), report.total_regret_at_most, report.total_bound]
    np.testing.assert_allclose(figures, 2 * 5 * 20, rtol=0, atol=1e-9)


def test_tuned_ogd_starts_uniform_on_the_simplex_and_uses_its_radius():
    learner = rl.Learner(Simplex(), 4, OGD(lipschitz=1, horizon=100))
    against(learner, lambda play: np.eye(4)[play.argmax()], 100)
    assert learner.report().total_bound == pytest.approx(math.sqrt(3 / 4) * 10)
    assert 0 < learner.report().total_regret_at_most < learner.report().total_bound


@pytest.mark.parametrize(
    ("rule", "by_radius", "quiet", "factor"),
    [
        (OGD(lipschitz=1), OGD(lipschitz=2), [0.0, 0.0], 1.96),
        (AdaGradNorm(), AdaGradNorm(2**-0.5), [-1.0, 1.0], None),
    ],
)
def test_a_falling_step_needs_the_diameter_and_not_the_radius(rule, by_radius, quiet, factor):
    gradients = np.array([1.0, 1.0, *quiet * 4799, *[-1.0] * 400])
    right, wrong = rl.Learner(Ball(1), 1, rule), rl.Learner(Ball(1), 1, by_radius)
    claim = math.sqrt(2 * 10_000)
    assert regret(*against(right, gradients), Ball(1)) <= right.report().total_bound <= 2 * claim
    excess = regret(*against(wrong, gradients), Ball(1)) / claim
    assert excess == pytest.approx(factor, abs=0.005) if factor else excess > 1.5
    assert excess * claim <= wrong.report().total_bound


def test_the_strongly_convex_rule_plays_the_running_mean_and_meets_its_bound():
    points = np.random.default_rng(0).uniform(-0.5, 0.5, (500, 3))
    learner = rl.Learner(Ball(1), 3, OGD(strong_convexity=2))
    played = learner.run(Point(), points, keep_plays=True)
    means = points.cumsum(axis=0) / np.arange(1, 501)[:, None]
    np.testing.assert_allclose(played.plays[1:], means[:-1], atol=1e-14)
    exact, report = played.losses.sum() - ((points - means[-1]) ** 2).sum(), learner.report()
    np.testing.assert_allclose([report.total_bound, report.total_regret_at_most], exact, rtol=1e-10)
    assert exact <= 4**2 * (1 + math.log(500)) / 4


def test_adagrad_norm_ignores_the_scale_of_the_losses():
    gradients = np.random.default_rng(0).normal(size=(200, 3)) + 0.2
    gradients[:3] = 0
    learners = [rl.Learner(Ball(1), 3) for _ in range(2)]
    small, large = (
        against(one, k * gradients)[0] for one, k in zip(learners, (1e-9, 1e9), strict=True)
    )
    np.testing.assert_allclose(small, large, atol=1e-12)
    report = learners[1].report()
    assert (
        report.total_regret_at_most < report.total_bound <= 8**0.5 * 1e9 * np.linalg.norm(gradients)
    )


def test_diagonal_adagrad_projects_in_its_own_norm():
    learner = rl.Learner(Ball(1), 2, AdaGrad())
    found = regret(*against(learner, np.tile([1, 0.1], (10_000, 1))), Ball(1))
    assert found == pytest.approx(1.02, abs=0.005)  # 2272 with Euclidean projection
    assert 309 < learner.report().total_bound <= 2**0.5 * 2 * 110


def test_diagonal_adagrad_moves_weight_to_a_coordinate_with_no_gradient():
    learner = rl.Learner(Simplex(), 3, AdaGrad())
    found = regret(*against(learner, np.tile([1, 0.5, 0], (100, 1))), Simplex())
    np.testing.assert_allclose(learner.play(), [0, 0, 1], atol=1e-9)
    assert found <= learner.report().total_bound <= 2**0.5 * 15


def test_online_newton_step_plays_the_textbook_and_keeps_its_logarithmic_bound():
    random, squared = np.random.default_rng(0), Squared().constants(1, 1, 1)
    learner = rl.Learner(Ball(1), 3, ONS(squared.exp_concavity, squared.lipschitz))
    gamma = min(squared.exp_concavity, 1 / (squared.lipschitz * 2)) / 2
    matrix, rows, targets, total = np.eye(3) / (2 * gamma) ** 2, [], [], 0
    for t in range(900):
        play, row = learner.play(), Ball(1).nearest(random.normal(size=3) + np.eye(3)[0])
        target = 1.0 if row @ play < 0 or t > 600 else -1.0
        gradient, total = 2 * (row @ play - target) * row, total + (row @ play - target) ** 2
        learner.update(gradient)
        matrix += np.outer(gradient, gradient)
        expected = Ball(1).nearest(play - np.linalg.solve(matrix, gradient) / gamma, matrix)
        np.testing.assert_allclose(learner.play(), expected, atol=1e-9)
        rows.append(row), targets.append(target)
    rows, targets = np.array(rows), np.array(targets)
    exact = total - ((rows @ Ball(1).least_squares(rows, targets) - targets) ** 2).sum()
    by_determinant = (1 + np.linalg.slogdet(matrix * (2 * gamma) ** 2)[1]) / (2 * gamma)
    assert exact <= learner.report().total_bound <= by_determinant
    assert by_determinant <= (1 + 3 * math.log(1 + 900 / 12)) / (2 * gamma)
    assert "if every loss is 0.125-exp-concave" in learner.report().bound_reason


def test_online_newton_step_needs_no_settings_for_a_portfolio():
    ratios = np.tile([[1, 2], [1, 0.5], [1, 0.6], [1, 1.3]], (500, 1))
    curve = rl.Learner(Simplex(), 2, ONS()).trace(rl.losses.LogWealth(), ratios, points=10)
    assert (curve.regret <= curve.bound).all()
    assert curve.regret[-1] > 0
    assert curve.bound[-1] < 1.5 * curve.bound[-2]  # a square root would rise by more


def test_vaw_counts_the_coming_row_and_its_slack_is_known():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(200, 4)), random.normal(size=200) + 1
    ridge = np.linalg.solve(X.T @ X + 3 * np.eye(4), X.T @ y)
    learner = rl.Learner(Space(), 4, VAW(3), radius=np.linalg.norm(ridge))
    played, slack = learner.run(Squared(), X, y, keep_plays=True), 0
    for t, x in enumerate(X):
        past = 3 * np.eye(4) + X[:t].T @ X[:t]
        score = x @ np.linalg.solve(past + np.outer(x, x), X[:t].T @ y[:t])
        assert played.plays[t] @ x == pytest.approx(score, abs=1e-12)
        slack += score**2 * (x @ np.linalg.solve(past, x))
    exact = played.losses.sum() - ((X @ ridge - y) ** 2).sum()
    assert learner.report().total_bound - exact == pytest.approx(slack)
    assert "sees each row" in learner.risk(independent=True).withheld
    with pytest.raises(rl.InputError, match="VAW must see each row"):
        learner.update(np.ones(4))


@pytest.mark.parametrize("radius", [0.01, 1, 1000])
def test_coin_betting_never_loses_more_than_its_wealth(radius):
    random = np.random.default_rng(0)
    for adversary in (
        lambda play: 3 * Ball(1).nearest(1e9 * play + [1e-3, 0]),
        lambda play: 3 * Ball(1).nearest(random.normal(0.2, 1, 2)),
    ):
        learner = rl.Learner(Space(), 2, CoinBetting(3, wealth=0.5), radius=radius)
        plays, gradients = against(learner, adversary, 300)
        played = np.append(0, (plays * gradients).sum(axis=1).cumsum()) / 3
        assert played.max() <= 0.5
        stakes = (0.5 - played[1:-1]) / np.arange(2, 301)
        np.testing.assert_allclose(
            plays[1:], -gradients.cumsum(0)[:-1] / 3 * stakes[:, None], 1e-7, 1e-12
        )
        assert regret(plays, gradients, Ball(radius)) <= learner.report().total_bound


def test_coin_betting_stops_before_it_overflows():
    learner = rl.Learner(Space(), 1, CoinBetting(1))
    with pytest.raises(rl.InputError, match=r"round \d+: the play"):
        against(learner, np.ones(1100))
    assert np.isfinite(learner.play()).all()


@pytest.mark.parametrize("step", [0.05, None])
def test_optimism_survives_wrong_hints_and_profits_from_right_ones(step):
    gradients = np.tile([[1.0], [-1.0]], (200, 1))
    misled, told = (rl.Learner(Ball(1), 1, OptimisticOGD(step)) for _ in range(2))
    found = regret(*against(misled, gradients), Ball(1))
    assert found <= misled.report().total_bound <= 3 * found
    if step:
        assert misled.report().total_bound == pytest.approx(10 + step / 2 * (1 + 4 * 399))
    for gradient in gradients:
        told.update(gradient, told.play(hint=gradient) @ gradient)
    assert told.report().total_regret_at_most < 0 < told.report().total_bound <= 10


def test_a_fixed_step_tracks_a_moving_comparator_where_static_regret_says_nothing():
    gradients = np.repeat([1.0, -1.0] * 5, 200)
    learner = rl.Learner(Ball(1), 1, OGD(0.1))
    dynamic = np.vdot(*against(learner, gradients)) + 2000
    assert learner.tracking_bound(18).value == pytest.approx((4 + 2 * 2 * 18) / 0.2 + 100)
    assert learner.report().total_bound < dynamic < learner.tracking_bound(18).value


@pytest.mark.parametrize(
    "rule", [Hedge(0.3), Hedge(), Hedge(0.3, 0.01), Hedge(0.3, 0, 1)], ids=repr
)
def test_hedge_keeps_its_bound_when_the_heavier_half_always_loses(rule):
    learner = rl.Learner(Simplex(), 8, rule)
    plays, losses = against(learner, lambda w: 1.0 * (w.argsort().argsort() >= 4), 300)
    assert 0 < regret(plays, losses, Simplex()) <= learner.report().total_bound
    if rule.step and not rule.share:
        expected = softmax(-0.3 * (losses.sum(axis=0) + rule.optimism * losses[-1]))
        np.testing.assert_allclose(learner.play(), expected, rtol=1e-10)
    if rule == Hedge(0.3):
        assert learner.report().total_bound == pytest.approx(math.log(8) / 0.3 + 0.3 * 300 / 8)


def test_hedge_brings_back_an_expert_whose_weight_underflowed():
    learner = rl.Learner(Simplex(), 2, Hedge(1.0))
    against(learner, np.array([[0, 5000.0], [5000.0, 0]]))
    np.testing.assert_allclose(learner.play(), 0.5)


@pytest.mark.parametrize(
    ("domain", "rule", "reason"),
    [
        (Ball(1), OGD(lipschitz=1), "norm was 5, above lipschitz=1"),
        (Ball(1), OGD(lipschitz=9, horizon=2), "past its horizon"),
        (Ball(1), ONS(lipschitz=1), "above lipschitz"),
        (Ball(1), ONS(gamma=0.1), "set by hand"),
        (Space(), CoinBetting(), "needs lipschitz beforehand"),
        (Space(), CoinBetting(1), "above lipschitz"),
        (Space(), CoinBetting(9), "unbounded"),
    ],
    ids=repr,
)
def test_a_bound_is_withheld_when_the_run_broke_an_assumption(domain, rule, reason):
    learner = rl.Learner(domain, 2, rule)
    against(learner, np.array([[3.0, 4.0], [-3, 0], [1, 1]]))
    assert learner.report().bound is None
    assert reason in learner.report().bound_reason
    assert "withheld" in repr(learner.report())


def test_a_bound_is_withheld_when_the_losses_are_not_curved_enough():
    learner = rl.Learner(Ball(1), 2, OGD(strong_convexity=3))
    learner.run(Point(), np.eye(2))
    assert "only 2-strongly convex" in learner.report().bound_reason
    player = ONS(1.0).start(Ball(1), np.zeros(2))
    assert "only 0.1-exp-concave" in player.bound(rl.rules.Premises(0, 0.1)).reason


@pytest.mark.parametrize(
    ("domain", "rule"), [(Box(), VAW()), (Ball(), CoinBetting()), (Box(), Hedge())], ids=repr
)
def test_a_rule_refuses_a_domain_by_name(domain, rule):
    names = type(rule).__name__, type(domain).__name__
    with pytest.raises(rl.InputError, match="{} cannot work with {}".format(*names)):
        rl.Learner(domain, 2, rule)
