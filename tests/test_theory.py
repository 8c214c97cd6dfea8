"""The reference curves, against simulation."""

import math

import numpy as np
import pytest
from streams import regression

import regretless as rl
from regretless import theory


def test_the_deviation_bound_fails_no_more_often_than_it_allows_for_coin_flip_predictors():
    errors = np.random.default_rng(0).binomial(200, 0.5, (1000, 500)) / 200
    worst = np.abs(errors - 0.5).max(axis=1)
    bound = theory.deviation(200, 500, delta=0.2)
    assert 0 < (worst > bound).sum() <= 200
    assert np.median(worst) > 0.7 * bound


def test_the_sample_size_is_the_least_that_halves_epsilon():
    rows = theory.sample_size(parameters=7, bits=8, epsilon=0.1, delta=0.01)
    assert rows == theory.sample_size(2**56, 0.1, 0.01)
    assert theory.deviation(rows, 2**56, 0.01) <= 0.05 < theory.deviation(rows - 1, 2**56, 0.01)
    assert theory.sample_size(2**3200) == theory.sample_size(parameters=100)
    rows = theory.sample_size(100, 0.01, 0.05, realisable=True)
    assert 0.04 < 100 * 0.99**rows <= 0.05  # the union bound on a bad hypothesis surviving


def test_when_the_bound_is_vacuous():
    edge = math.floor(16 * math.log(2) * 1000 + math.log(40) / 2)
    assert theory.is_vacuous(edge, parameters=1000)
    assert not theory.is_vacuous(edge + 1, parameters=1000)


def test_the_linear_bound_covers_the_worst_overfit_to_noise():
    random = np.random.default_rng(0)
    signed_rows = random.choice([-1, 1], (1000, 50, 16)) / 4  # the loss is 1 + u @ row, of mean 1
    overfit = np.linalg.norm(signed_rows.mean(axis=1), axis=1)
    assert overfit.max() < theory.linear_deviation(50, 1, 1, 1, 2) < 5 * overfit.mean()


def test_the_experiment_matches_the_closed_form_away_from_the_peak():
    random, counts = np.random.default_rng(0), [0, 2, 6, 12, 30, 40, 60]
    coefficients, X = 1 / np.arange(1, 61), random.normal(size=(100_000, 60))
    y = X @ coefficients + 0.5 * random.normal(size=len(X))
    found = theory.double_descent_experiment(X, y, 20, counts, "columns", repeats=300)
    expected = theory.double_descent(20, coefficients, 0.25, counts)
    assert (
        np.abs(found.test_error - expected.test_error) < 3.5 * found.standard_error + 0.01
    ).all()
    assert (found.standard_error < 0.04 * expected.test_error).all()
    np.testing.assert_allclose(found.train_error, expected.train_error, rtol=0.1, atol=1e-12)
    assert np.isinf(theory.double_descent(20, coefficients).test_error).nonzero()[0].tolist() == [
        18,
        19,
        20,
    ]


@pytest.mark.parametrize("kind", ["relu", "fourier"])
def test_random_features_peak_at_the_rows_and_ridge_flattens_the_peak(kind):
    X, y = regression(500, 8)
    under, peak, over = theory.double_descent_experiment(X, y, 40, [15, 40, 400], kind).test_error
    assert over < under < peak / 3
    assert theory.double_descent_experiment(X, y, 40, [40], kind, ridge=1).test_error[0] < under


@pytest.mark.parametrize(
    "call",
    [
        lambda: theory.sample_size(),
        lambda: theory.sample_size(10, parameters=3),
        lambda: theory.deviation(10, 5, delta=1),
        lambda: theory.double_descent(5, [1, 2], features=[3]),
        lambda: theory.double_descent_experiment(np.eye(4), np.ones(4), rows=4),
    ],
)
def test_bad_settings_are_refused(call):
    with pytest.raises(rl.InputError):
        call()
