"""Every exported loss, against numerical derivatives and other libraries' values."""

import math

import numpy as np
import pytest
import scipy.stats
from scipy.special import huber, softmax
from sklearn import metrics

import regretless as rl
from regretless._ground.jit import kernel
from regretless._ground.maths import exp, log

KINDS = [getattr(rl.losses, name) for name in rl.losses.__all__]
LOSSES = [k() for k in KINDS if issubclass(k, rl.losses.Loss) and not k.__abstractmethods__]


def points(loss):
    random = np.random.default_rng(0)
    targets = random.choice([-1.0, 1.0], 200) if loss.classifies else random.poisson(2, 200) * 1.0
    return zip(random.normal(size=200) * 3, targets, strict=True)


@pytest.mark.parametrize("loss", [*LOSSES, rl.losses.Pinball(0.9), rl.losses.Huber(0.2)], ids=repr)
def test_slope_is_the_derivative_of_a_convex_non_negative_value(loss):
    for score, target in points(loss):
        value, slope = loss.value(score, target), loss.slope(score, target)
        rise = loss.value(score + 1e-6, target) - loss.value(score - 1e-6, target)
        assert slope == pytest.approx(rise / 2e-6, rel=1e-5, abs=1e-6)
        assert value >= 0
        for move in (-2.0, 0.3, 5.0):
            assert loss.value(score + move, target) >= value + slope * move - 1e-9


@pytest.mark.parametrize(
    ("loss", "oracle"),
    [
        (rl.losses.Squared(), metrics.mean_squared_error),
        (rl.losses.Absolute(), metrics.mean_absolute_error),
        (rl.losses.Huber(0.7), lambda y, p: huber(0.7, p - y).mean()),
        (rl.losses.Pinball(0.8), lambda y, p: metrics.mean_pinball_loss(y, p, alpha=0.8)),
        (rl.losses.Poisson(), lambda y, p: metrics.mean_poisson_deviance(y, np.exp(p)) / 2),
        (rl.losses.Logistic(), lambda y, p: metrics.log_loss(y, 1 / (1 + np.exp(-p)))),
        (rl.losses.Hinge(), metrics.hinge_loss),
    ],
    ids=lambda value: type(value).__name__,
)
def test_value_matches_another_library(loss, oracle):
    scores, targets = np.array(list(points(loss))).T
    assert np.mean(list(map(loss.value, scores, targets, strict=True))) == pytest.approx(
        oracle(targets, scores)
    )


def test_logistic_loss_is_exact_at_extreme_scores():
    assert rl.losses.Logistic().value(-5000.0, 1.0) == 5000
    assert rl.losses.Logistic().value(50.0, 1.0) == pytest.approx(math.exp(-50))


def test_the_compiled_logarithm_matches_libm():
    @kernel
    def each(values):
        for i in range(len(values)):
            values[i] = log(values[i])

    values = np.concatenate(
        [np.geomspace(1e-300, 1e300, 5001), 1 + np.linspace(-0.4, 0.5, 501) ** 5]
    )
    expected = np.log(values := np.append(values, np.nan))
    each(values)
    np.testing.assert_allclose(values, expected, rtol=2e-15)


def test_the_compiled_exponential_matches_libm():
    @kernel
    def each(values):
        for i in range(len(values)):
            values[i] = exp(values[i])

    values = np.concatenate([np.linspace(-700, 700, 5001), np.linspace(-1, 1, 501)])
    expected = np.exp(values)
    each(values)
    np.testing.assert_allclose(values, expected, rtol=1e-13)


@pytest.mark.parametrize(
    "make",
    [
        lambda: rl.losses.Huber(0),
        lambda: rl.losses.Pinball(1),
        lambda: rl.rules.OGD(-1),
        lambda: rl.rules.AdaGrad(float("nan")),
        lambda: rl.rules.Hedge(share=1),
        lambda: rl.rules.ONS(0),
        lambda: rl.domains.L1Ball(-1),
        lambda: rl.domains.Ball("1"),
        lambda: rl.domains.Box(1, 1),
        lambda: rl.rules.OGD().set_params(step=0),
    ],
)
def test_a_setting_out_of_range_is_refused(make):
    with pytest.raises(rl.InputError, match="must be"):
        make()


def linear_model(loss, row, target):
    return lambda u: (loss.value(u @ row, target), loss.slope(u @ row, target) * row)


def hessian(function, u):
    nudges = 1e-6 * np.eye(len(u))
    columns = np.array([function(u + h)[1] - function(u - h)[1] for h in nudges]) / 2e-6
    return (columns + columns.T) / 2


def assert_constants_hold(constants, cases):
    """Returns the longest gradient, so that a caller can check that the bound is not slack."""
    longest = 0
    for function, u in cases:
        gradient, curvature = function(u)[1], hessian(function, u)
        longest, slack = max(longest, np.linalg.norm(gradient)), 1e-6 * (1 + abs(curvature).max())
        least, *_, most = np.linalg.eigvalsh(curvature)
        assert constants.strong_convexity - slack <= least <= most <= constants.smoothness + slack
        spare = curvature - constants.exp_concavity * np.outer(gradient, gradient)
        assert np.linalg.eigvalsh(spare)[0] >= -slack
    assert longest <= constants.lipschitz * (1 + 1e-12)
    return longest


def directions(count, dim):
    """Unit vectors, with some exactly along one axis, where the extremes are."""
    vectors = np.random.default_rng(dim).normal(size=(count, dim))
    vectors[:2] = np.outer([1, -1], np.eye(dim)[0])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize("loss", [*LOSSES, rl.losses.Pinball(0.9)], ids=repr)
def test_a_linear_models_constants_hold_and_are_reached(loss):
    loss, radius, norm = loss.for_classes(2), 1.5, 0.8
    targets = (-1, 1) if loss.classifies else (max(loss.lowest_target, -2), 0.7, 2)
    cases = [
        (linear_model(loss, norm * x, y), radius * u)
        for x in directions(6, 3)
        for u in directions(6, 3)
        for y in targets
    ]
    constants = loss.constants(radius, norm, 2)
    longest = assert_constants_hold(constants, cases)
    assert constants.lipschitz in (pytest.approx(longest), math.inf)  # infinite if none is stated


def test_softmax_constants_hold():
    def function(x, label):
        def at(u):
            return None, np.outer(softmax(u.reshape(4, 2) @ x) - np.eye(4)[label], x).ravel()

        return at

    cases = [(function(2 * x, 1), 1.5 * u) for x in directions(5, 2) for u in directions(30, 8)]
    assert_constants_hold(rl.losses.Softmax().constants(1.5, 2, classes=4), cases)


def test_vector_losses_constants_hold():
    random, units = np.random.default_rng(0), directions(5, 3)
    linear = [(lambda u, x=x: (None, 2 * x), u) for x in units for u in units]
    assert_constants_hold(rl.losses.Linear().constants(1, 2), linear)
    point = [(lambda u, x=x: (None, 2 * (u - 2 * x)), u) for x in units for u in units]
    assert assert_constants_hold(rl.losses.Point().constants(1, 2), point) == pytest.approx(6)
    ratios, plays = [[0.5, 1, 1], *random.uniform(0.5, 1, (5, 3))], [*np.eye(3), np.full(3, 1 / 3)]
    wealth = [(lambda u, x=x: (None, -x / (u @ x)), u) for x in np.array(ratios) for u in plays]
    assert_constants_hold(rl.losses.LogWealth().constants(1, 3**0.5, least=0.5), wealth)


def test_an_unbounded_domain_leaves_squared_and_poisson_loss_with_no_lipschitz_constant():
    for loss in (rl.losses.Squared(), rl.losses.Poisson()):
        assert loss.constants(math.inf, 1)[::3] == (math.inf, 0)


@pytest.mark.parametrize("chance", [0.501, 0.6, 0.9])
def test_calibration_is_tight_at_a_tie_broken_wrongly(chance):
    excess_error, entropy = 2 * chance - 1, scipy.stats.entropy([chance, 1 - chance])
    hinge, logistic = rl.losses.Hinge(), rl.losses.Logistic()
    assert hinge.excess_error_at_most(1 - 2 * (1 - chance)) == pytest.approx(excess_error)
    bound = logistic.excess_error_at_most(math.log(2) - entropy)
    assert excess_error <= bound <= excess_error * (1 + excess_error**2 / 2)
    assert logistic.error_at_most(math.log(2) / 4) == hinge.error_at_most(0.25) == 0.25


@pytest.mark.parametrize("base", [rl.losses.Logistic, rl.losses.Hinge])
def test_a_subclass_is_not_swapped_for_the_loss_that_it_came_from(base):
    class Doubled(base):
        def value(self, score, target):
            return 2 * base.value(self, score, target)

    assert Doubled().for_classes(2).value(0.0, 1.0) == 2 * base().value(0.0, 1.0)
    with pytest.raises(rl.InputError, match="Doubled handles two classes"):
        Doubled().for_classes(3)
