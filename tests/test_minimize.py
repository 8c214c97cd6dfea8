"""``minimize``, ``solve_game`` and ``check_function``."""

import math

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.special import expit
from solvers import least, mean_loss
from streams import classification

import regretless as rl
from regretless._engine.convex.duel import Duel, fight
from regretless.domains import Ball, Box, Simplex, Space
from regretless.losses import Logistic, Point
from regretless.rules import OGD, Hedge

RANDOM = np.random.default_rng(0)
MATRIX, TARGET = RANDOM.normal(size=(20, 5)), 3 * RANDOM.normal(size=20)


def squares(x):
    return ((MATRIX @ x - TARGET) ** 2).sum(), 2 * MATRIX.T @ (MATRIX @ x - TARGET)


def sizes(x):
    return np.abs(MATRIX @ x - TARGET).sum(), MATRIX.T @ np.sign(MATRIX @ x - TARGET)


@pytest.mark.parametrize("domain", [Ball(0.5), Ball(5), Simplex()], ids=repr)
@pytest.mark.parametrize(
    ("function", "atom", "tolerance"), [(squares, cp.sum_squares, 1e-8), (sizes, cp.norm1, 0.1)]
)
def test_the_gap_is_true_at_every_step_and_stops_the_run(domain, function, atom, tolerance):
    _, minimum = least(lambda u: atom(MATRIX @ u - TARGET), 5, domain)
    found = rl.minimize(function, domain, dim=5, steps=20_000, tolerance=tolerance)
    _, values, gaps = found.history.T
    assert (values - gaps <= minimum + 1e-5).all()
    assert minimum - 1e-5 <= found.value == function(found.x)[0]
    assert found.converged
    assert found.gap <= tolerance
    assert found.steps < 20_000


def test_subgradient_descent_meets_its_bound_on_the_worst_function():
    def highest(x):
        return 3 * x.max(), 3 * np.eye(64)[x.argmax()]

    found = rl.minimize(highest, Ball(2), 64, 64, rule=OGD(lipschitz=3, horizon=64))
    assert highest(found.learner.average)[0] + 3 * 2 / 8 == pytest.approx(found.bound.value)
    assert found.bound.value == pytest.approx(2 * 3 / 8)


def test_the_smooth_step_meets_the_worst_case_of_drori_and_teboulle():
    steps, beta, loss = 10, 4.0, rl.losses.Huber(1 / 21)

    def huber(x):
        return beta * loss.value(x[0], 1.0), beta * loss.slope(x[0], 1.0)

    found = rl.minimize(huber, Ball(1), 1, steps, smoothness=beta)
    assert found.value == pytest.approx(beta / (4 * steps + 2))
    assert found.bound.value == pytest.approx(beta / (2 * steps))
    assert "not 1-smooth" in rl.minimize(squares, Ball(5), 5, smoothness=1).bound.reason


def test_strong_convexity_gives_a_linear_rate_and_a_gap_on_all_of_space():
    (alpha, *_, beta), best = (
        np.linalg.eigvalsh(2 * MATRIX.T @ MATRIX),
        np.linalg.lstsq(MATRIX, TARGET)[0],
    )
    found = rl.minimize(squares, Space(), 5, 20, smoothness=beta, strong_convexity=alpha)
    assert ((found.learner.play() - best) ** 2).sum() <= (1 - alpha / beta) ** 20 * (best @ best)
    assert 0 < found.value - squares(best)[0] <= found.gap < 0.1
    assert rl.minimize(squares, Space(), 5, 20, smoothness=beta).gap is None


def test_a_function_that_is_not_convex_gets_no_gap():
    found = rl.minimize(lambda x: (math.sin(9 * x[0]) - x[0], 9 * np.cos(9 * x) - 1), Ball(2), 1)
    assert (found.gap, found.bound.value) == (None, None)
    assert "not as convex" in repr(found)


def test_epochs_certify_the_training_loss_and_claim_nothing_about_risk():
    X, y = classification(203)
    y = 2.0 * y - 1

    def logistic(w, X, y):
        return np.log1p(np.exp(-y * (X @ w))).mean(), -(y * expit(-y * (X @ w))) @ X / len(y)

    _, minimum = least(lambda u: mean_loss(Logistic(), X @ u, y), 4, Ball(1))
    options = {"data": (X, y), "batch": 8, "epochs": 200, "tolerance": 1e-4, "rule": OGD()}
    compiled, called = (rl.minimize(f, Ball(1), 4, **options) for f in (Logistic(), logistic))
    np.testing.assert_allclose(compiled.history, called.history, atol=1e-10)
    _, values, gaps = compiled.history.T
    assert (values - gaps <= minimum + 1e-8).all()
    assert compiled.converged
    assert compiled.value == pytest.approx(minimum, abs=1e-4)
    assert "played twice" in called.learner.risk(independent=True).withheld


def test_fitting_pure_noise_for_many_epochs_gets_a_small_gap_and_no_risk_bound():
    random = np.random.default_rng(0)
    data = random.normal(size=(50, 100)), random.normal(size=50)
    found = rl.minimize("squared", Ball(2), data=data, epochs=300, rule=OGD(0.002))
    assert found.gap < 0.01 < 0.5 < found.x @ found.x  # the excess risk
    assert found.learner.risk(True, 100).expected_excess is None


@pytest.mark.parametrize("batch", [1, 16])
def test_fresh_draws_meet_the_bound_for_smooth_objectives_on_average(batch):
    def sampler(random, count):
        return random.normal(0.3, 1, (count, 2))

    deviation, excess = 2 * 2**0.5, []
    rule = OGD(1 / (2 + deviation * math.sqrt(100 / batch)))
    for seed in range(30):
        found = rl.minimize(
            Point(), Ball(1), steps=100, sampler=sampler, batch=batch, rule=rule, seed=seed
        )
        excess.append(((found.x - 0.3) ** 2).sum())
    assert np.mean(excess) <= 2 / 200 + deviation / math.sqrt(100 * batch)
    assert np.mean(excess) <= 3 * 2 / (100 * batch)  # near the sample mean's own error
    assert (found.gap, found.steps) == (None, 100)
    assert found.learner.risk(independent=True).expected_excess is not None


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda x: 1.0, {}, "step 1: the objective must return a value and a gradient"),
        (lambda x: (math.nan, x), {}, "step 1: the objective's value is nan"),
        (lambda x: (1.0, x[:1]), {}, "step 1: the gradient must be a vector of 2"),
        (Point(), {}, "needs data or a sampler"),
        (Point(), {"data": np.eye(2), "steps": 5}, "epochs are for data"),
        (Point(), {"sampler": lambda random, count: np.eye(2)}, "asked for 1,000 rows"),
        (squares, {"data": (np.eye(2), np.ones(3))}, "arrays of one length"),
    ],
)
def test_what_cannot_be_minimised_is_refused(function, options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.minimize(function, Ball(), 2, **options)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (2, 2), (30, 20)])
def test_a_game_brackets_the_value_of_the_linear_program(shape):
    A = 1000 + 50 * np.random.default_rng(1).normal(size=shape)
    n, m = shape
    limits = np.column_stack([A.T, -np.ones(m)]), np.zeros(m)
    value = linprog(np.eye(n + 1)[n], *limits, [[1] * n + [0]], [1]).fun
    found = rl.solve_game(A, tolerance=0.01)
    assert found.value_at_least - 1e-9 <= value <= found.value_at_most + 1e-9
    assert found.gap == pytest.approx((found.row @ A).max() - (A @ found.column).min(), abs=1e-9)
    assert found.gap <= 0.01
    np.testing.assert_allclose([found.row.sum(), found.column.sum()], 1)


def test_optimistic_hedge_closes_the_gap_at_the_promised_rate():
    for seed in range(5):
        A = np.random.default_rng(seed).choice([-1.0, 1.0], (40, 25))
        rule = Hedge(0.5, optimism=1)
        duel = Duel(A, *(rule.start(Simplex(), Simplex().centre(size)) for size in A.shape))
        for rounds in (1, 10, 100, 3000):
            fight(duel, rounds)
            summed_gap = (duel.row_plays @ A).max() - (A @ duel.column_plays).min()
            assert summed_gap <= 2 * math.log(1000) + 1
    assert not rl.solve_game(A, 1e-9, rounds=20).converged
    with pytest.raises(rl.InputError, match="row 1, column '0': nan"):
        rl.solve_game([[1], [np.nan]])


def test_the_checker_passes_convex_functions_and_measures_them():
    beta = np.linalg.eigvalsh(2 * MATRIX.T @ MATRIX)[-1]
    smooth = rl.check_function(squares, Ball(2), 5, smoothness=beta)
    kinked = rl.check_function(sizes, Box(), 5)
    assert (smooth.passed, kinked.passed, kinked.smoothness_at_least) == (True, True, math.inf)
    assert 0.8 * beta < smooth.smoothness_at_least <= beta
    for loss in (Logistic(), rl.losses.Hinge(), rl.losses.Huber(0.1)):
        assert rl.check_function(loss, Space(), lipschitz=1).passed
    assert rl.check_function(rl.losses.LogWealth(), Simplex(), 3, example=[1, 2, 3]).passed


def test_the_checker_shows_counterexamples_that_hold_up():
    def saddle(x):
        return x[0] ** 2 - 0.01 * x[1] ** 2, x * [2, -0.02]

    ((claim, (start, end), _),) = rl.check_function(saddle, Ball(), 2).counterexamples
    assert claim == "convexity"
    assert saddle((start + end) / 2)[0] > (saddle(start)[0] + saddle(end)[0]) / 2
    wrong = rl.check_function(lambda x: (x @ x, 1.99 * x), Ball(), 3, lipschitz=1.9, smoothness=1.9)
    found = {example.claim: example.points for example in wrong.counterexamples}
    assert found.keys() == {"gradient", "lipschitz", "smoothness"}
    assert np.linalg.norm(1.99 * found["lipschitz"][0]) > 1.9
