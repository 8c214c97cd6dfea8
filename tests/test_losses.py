"""Every exported loss, against numerical derivatives and other libraries' values."""

import math

import numpy as np
import pytest
from scipy.special import huber
from sklearn import metrics

import regretless as rl
from regretless._ground.jit import kernel
from regretless._ground.maths import exp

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
    assert np.mean(list(map(loss.value, scores, targets))) == pytest.approx(oracle(targets, scores))


def test_logistic_loss_is_exact_at_extreme_scores():
    assert rl.losses.Logistic().value(-5000.0, 1.0) == 5000
    assert rl.losses.Logistic().value(50.0, 1.0) == pytest.approx(math.exp(-50))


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
        lambda: rl.domains.Ball("1"),
        lambda: rl.domains.Box(1, 1),
        lambda: rl.rules.OGD().set_params(step=0),
    ],
)
def test_a_setting_out_of_range_is_refused(make):
    with pytest.raises(rl.InputError, match="must be"):
        make()
