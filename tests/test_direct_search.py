"""``minimize`` with a tolerance, which searches directly before it descends."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.special import expit
from solvers import least, mean_loss

import regretless as rl
from regretless._engine.convex.linear import LinearObjective
from regretless.domains import Ball, Box, L1Ball, Simplex, Space
from regretless.losses import Huber, Logistic, Poisson, Squared


def problem(loss, rows=200, columns=6):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns)) * (random.random((rows, columns)) < 0.5)
    scores = X @ random.normal(size=columns) / 2
    if isinstance(loss, Poisson):
        return X, random.poisson(np.exp(scores)).astype(float)
    noisy = scores + random.logistic(size=rows)
    return X, np.sign(noisy) if isinstance(loss, Logistic) else noisy


def logistic_by_scipy(X, y, l2):
    def function(u):
        margins = y * (X @ u)
        slope = l2 * u - X.T @ (y * expit(-margins)) / len(y)
        return np.logaddexp(0, -margins).mean() + l2 * u @ u / 2, slope

    options = {"gtol": 1e-11, "ftol": 0}
    start = np.zeros(X.shape[1])
    return optimize.minimize(function, start, jac=True, method="L-BFGS-B", options=options).fun


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")  # it is asked for only 1e-6
@pytest.mark.parametrize("form", [np.asfortranarray, sparse.csc_array])
@pytest.mark.parametrize("domain", [Ball(0.5), Box(0, 1), Simplex(), L1Ball(1), Space()], ids=repr)
@pytest.mark.parametrize("loss", [Squared(), Logistic(), Huber(), Poisson()], ids=repr)
def test_the_search_finds_the_minimum_and_its_gap_is_true(loss, domain, form):
    (X, y), l2 = problem(loss), 0 if domain.bounded else 0.01

    def objective(u):
        return mean_loss(loss, X @ u, y) + (l2 / 2 * cp.sum_squares(u) if l2 else 0)

    _, minimum = least(objective, 6, domain)
    found = rl.minimize(loss, domain, data=(form(X), y), l2=l2, tolerance=1e-8)
    assert found.converged
    assert found.learner.rounds == 0
    assert found.value == pytest.approx(minimum, abs=1e-6)
    assert (found.history[:, 1] - found.history[:, 2] <= minimum + 1e-6).all()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("has_rare_column", [False, True])
def test_a_sampled_hessian_still_reaches_the_minimum(has_rare_column, form, monkeypatch):
    (X, y), grams, strides = problem(Logistic(), 40_000, 8), LinearObjective._grams, []
    if has_rare_column:  # every sample misses it
        X[:, 0] = np.isin(np.arange(len(X)), [1, 11, 13, 17]) * 300.0

    def watched(objective, point, blur, stride, count):
        strides.append(stride)
        return grams(objective, point, blur, stride, count)

    monkeypatch.setattr(LinearObjective, "_grams", watched)
    found = rl.minimize(Logistic(), Space(), data=(form(X), y), l2=1e-4, tolerance=1e-10)
    assert max(strides) > 1
    assert found.converged
    assert found.learner.rounds == 0
    assert found.value == pytest.approx(logistic_by_scipy(X, y, 1e-4), abs=1e-9)


def test_a_matrix_too_wide_for_a_hessian():
    X = sparse.random_array((1500, 4000), density=0.003, rng=0, format="csr")
    y = np.sign(X @ np.cos(np.arange(4000)) + 1e-9)
    found = rl.minimize(Logistic(), Space(), data=(X, y), l2=1e-3, tolerance=1e-8)
    assert found.converged
    assert found.value == pytest.approx(logistic_by_scipy(X, y, 1e-3), abs=1e-8)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_rows_that_are_not_finite_are_refused(value, form):
    X, y = problem(Squared())
    X[3, 2] = value
    with pytest.raises(rl.InputError):
        rl.minimize(Squared(), Ball(1), data=(form(X), y), tolerance=1e-6)
