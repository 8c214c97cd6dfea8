"""The certificate against independent solvers."""

import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.special import huber, logsumexp, xlogy
from streams import classification, regression, shop

import regretless as rl
from regretless.domains import Ball, Box
from regretless.losses import Absolute, Hinge, Huber, Logistic, Pinball, Poisson, Squared
from regretless.rules import OGD, AdaGrad


def mean_loss(loss, scores, y):
    if scores.shape[1] > 1:
        return np.mean(logsumexp(scores, axis=1) - scores[np.arange(len(y)), y])
    s = scores[:, 0]
    formulas = {
        Squared: lambda: (s - y) ** 2,
        Absolute: lambda: abs(s - y),
        Huber: lambda: huber(1.0, s - y),
        Pinball: lambda: np.maximum(0.8 * (y - s), 0.2 * (s - y)),
        Poisson: lambda: np.exp(s.clip(max=50)) - y * s + xlogy(y, y) - y,
        Logistic: lambda: np.logaddexp(0, (1 - 2 * y) * s),
        Hinge: lambda: np.maximum(0, 1 + (1 - 2 * y) * s),
    }
    return formulas[type(loss)]().mean()


def best_loss(loss, X, y, comparators, outputs=1):
    """The loss of a model that SLSQP finds inside the set. The true best is no higher."""
    anchor = 0.0
    if hasattr(comparators, "anchor"):
        anchor = comparators.anchor
        X = (X - comparators.centre) / comparators.spread if len(comparators.centre) else X
    X = np.column_stack([np.ones(len(X)), X])

    def objective(u):
        return mean_loss(loss, anchor + X @ u.reshape(-1, outputs), y)

    start = np.zeros(X.shape[1] * outputs)
    if isinstance(comparators, Box):
        limits = {"bounds": [(comparators.low, comparators.high)] * len(start)}
        found = optimize.minimize(objective, start, method="SLSQP", tol=1e-13, **limits).x
        return objective(found.clip(comparators.low, comparators.high))
    radius = comparators.radius
    inside = {"type": "ineq", "fun": lambda u: radius**2 - u @ u}
    found = optimize.minimize(objective, start, method="SLSQP", constraints=inside, tol=1e-13).x
    return objective(found * min(1, radius / max(np.linalg.norm(found), 1e-300)))


def problem(loss, seed):
    rows = [15, 200, 4000][seed % 3]
    if loss.classifies:
        X, y = classification(rows, seed=seed)
    else:
        X, y = regression(rows, seed=seed)
        y = np.round(np.exp(y / 3)) if isinstance(loss, Poisson) else y
    return X * [1, 0.3, 2, 1] + [0, 1, 0, -0.5], y


def estimator(loss, **settings):
    return (rl.Classifier if loss.classifies else rl.Regressor)(loss=loss, **settings)


@pytest.mark.parametrize(
    "loss", [Absolute(), Huber(), Pinball(0.8), Poisson(), Logistic(), Hinge()], ids=repr
)
@pytest.mark.parametrize(
    "settings", [{}, {"rule": OGD(), "domain": Ball(0.5)}], ids=["pool", "ogd"]
)
def test_never_below_the_true_regret(loss, settings):
    informative = 0
    for seed in range(6):
        X, y = problem(loss, seed)
        report = estimator(loss, **settings).partial_fit(X, y).report()
        regret = report.loss - best_loss(loss, X, y, report.comparator_set)
        assert report.regret_at_most >= regret - 1e-9
        informative += report.regret_at_most < report.loss
    assert informative >= 2


@pytest.mark.parametrize("seed", range(4))
def test_it_is_tight_when_the_loss_is_linear(seed):
    """Targets beyond the domain's reach make the absolute loss linear, so nothing is given away."""
    X, y = regression(seed=seed)
    y = 100 * np.sign(y)
    model = rl.Regressor(loss=Absolute(), rule=OGD(), domain=Ball(0.5))
    played = model.learn(X + 1, y)
    pull = np.sign(y) @ np.column_stack([np.ones(len(X)), X + 1])
    regret = abs(played - y).sum() - (abs(y).sum() - 0.5 * np.linalg.norm(pull))
    assert model.report().regret_at_most == pytest.approx(regret / len(y))


@pytest.mark.parametrize("seed", range(3))
def test_it_holds_for_sparse_rows_and_for_classes_that_come_late(seed):
    X, y = classification(400, seed=seed, classes=3)
    order = np.concatenate([np.flatnonzero(y[:200] > 0), np.arange(200, 400)])
    X, y = X[order], y[order]
    model = rl.Classifier().partial_fit(X[:100], y[:100]).partial_fit(X[100:], y[100:])
    report = model.report()
    assert report.regret_at_most >= report.loss - best_loss(
        Logistic(), X, y, report.comparator_set, 3
    )

    X, y = classification(2000, columns=40, seed=seed)
    X *= np.random.default_rng(seed).random(X.shape) < 0.2
    report = rl.Classifier().partial_fit(sparse.csr_array(X), y).report()
    regret = report.loss - best_loss(Logistic(), X, y, report.comparator_set)
    assert regret <= report.regret_at_most < report.loss


def least_squares_loss(X, y):
    X = np.column_stack([np.ones(len(X)), X - X.mean(axis=0)])
    return np.mean((X @ np.linalg.lstsq(X, y - y.mean())[0] - (y - y.mean())) ** 2)


@pytest.mark.parametrize("seed", range(8))
def test_it_equals_the_regret_for_squared_loss(seed):
    X, y = regression([3, 40, 5000, 20_000][seed % 4], seed=seed)
    X = np.column_stack([X * [1e-3, 1, 1e4, 1] + [0, 1.7e9, 0, 0], X[:, 3], np.ones(len(X))])
    y += 1e6 * (seed % 2)
    model = rl.Regressor()
    loss = np.mean((model.learn(X, y) - y)[1:] ** 2) * (len(y) - 1) / len(y) + y[0] ** 2 / len(y)
    report = model.report()
    assert report.regret_is_exact
    assert report.loss == pytest.approx(loss)
    assert report.loss - report.regret_at_most == pytest.approx(least_squares_loss(X, y), abs=1e-4)


def test_it_is_exact_with_text_gaps_and_a_wild_value():
    table, y = shop()
    table[200, "price"] = 1e12
    report = rl.Regressor().partial_fit(table, y).report()
    flagged = table.with_columns(gap=table["size"].is_null()).to_dummies("town").drop("town_null")
    X = flagged.fill_null(0).to_numpy().astype(float)
    best = least_squares_loss(X / X.std(axis=0), y)
    assert report.clipped == 1
    assert report.loss - report.regret_at_most == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize(("rule", "domain"), [(OGD(), Ball(0.7)), (AdaGrad(), Box(-0.2, 0.4))])
@pytest.mark.parametrize("seed", range(3))
def test_it_equals_the_regret_inside_a_domain(rule, domain, seed):
    X, y = problem(Squared(), seed)
    report = rl.Regressor(rule=rule, domain=domain).partial_fit(X, y).report()
    regret = report.loss - best_loss(Squared(), X, y, domain)
    assert report.regret_is_exact
    assert report.regret_at_most == pytest.approx(regret, abs=1e-6)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_it_is_not_called_exact_when_squares_leave_the_range_of_floats(scale):
    X, y = regression()
    report = rl.Regressor().partial_fit(X * scale, y).report()
    assert not report.regret_is_exact
    assert report.regret_at_most >= report.loss - best_loss(
        Squared(), X * scale, y, report.comparator_set
    )


def test_a_bound_that_tells_nothing_says_so():
    X, y = classification(30, columns=20)
    report = rl.Classifier().partial_fit(X, y).report()
    assert report.regret_at_most == report.loss
    assert "tells nothing" in " ".join(str(report).split())
