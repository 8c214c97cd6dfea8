"""One model for each key."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import regretless as rl


def stores(intercepts, slopes, keys=2000, rows_each=20):
    random = np.random.default_rng(0)
    key = random.permutation(np.arange(keys * rows_each) % keys)
    X = random.normal(size=(len(key), 4))
    weights = [1, -2, 0.5, 1] + slopes * random.normal(size=(keys, 4))
    scores = (X * weights[key]).sum(axis=1) + intercepts * random.normal(size=keys)[key]
    return pl.DataFrame(X * 10 + 500).with_columns(store=key), scores, random


@pytest.mark.parametrize(("intercepts", "slopes", "noise"), [(1, 0.5, 1), (1, 0, 0.5), (2, 1, 0.1)])
def test_it_beats_one_model_and_separate_models(intercepts, slopes, noise):
    table, scores, random = stores(intercepts, slopes)
    y, X = scores + noise * random.normal(size=len(scores)), table.drop("store").to_numpy()
    keyed = rl.Regressor(by="store").partial_fit(table, y).report()
    own = [table["store"].to_numpy() == key for key in range(100)]
    separate = np.mean([rl.Regressor().partial_fit(X[rows], y[rows]).report().loss for rows in own])
    assert keyed.keys == 2000
    assert keyed.loss < 0.7 * min(separate, rl.Regressor().partial_fit(X, y).report().loss)


def test_it_costs_little_when_keys_are_alike_and_helps_classes_too():
    for intercepts, most in ((0, 1.02), (2, 0.85)):
        table, scores, random = stores(intercepts, 0)
        y = random.random(len(scores)) < expit(scores)
        keyed = rl.Classifier(by="store").partial_fit(table, y).report().loss
        assert keyed < most * rl.Classifier().partial_fit(table.drop("store"), y).report().loss


def test_the_shared_model_answers_for_an_unseen_or_blank_key():
    table, y, _ = stores(1, 0.5, keys=50)
    keyed, features = rl.Regressor(by="store").partial_fit(table, y), table.drop("store")
    shared = rl.Regressor().partial_fit(features, y).predict(features)
    for key in (pl.lit(-1), pl.lit(None, pl.Int64)):
        np.testing.assert_array_equal(keyed.predict(table.with_columns(store=key)), shared)


def test_a_key_with_very_many_rows_stays_stable():
    table, y, _ = stores(1, 0.5, keys=2, rows_each=200_000)
    table = table.with_columns(copy=pl.nth(0))
    model = rl.Regressor(by="store")
    assert np.abs(model.learn(table, y) - y)[-1000:].max() < 0.05


@pytest.mark.parametrize("spread", [np.asarray, np.exp])
def test_rows_sorted_by_a_column_give_the_model_of_shuffled_ones(spread):
    random = np.random.default_rng(0)
    X, key = random.normal(size=(20_000, 3)), random.integers(50, size=20_000)
    X[:, 0], own = spread(X[:, 0]), 0.5 * random.normal(size=(50, 4))
    y = own[key, 3] + ((1 + own[key, :3]) * X).sum(axis=1) + 0.5 * random.normal(size=len(X))
    table, order = pl.DataFrame(X).with_columns(store=key), X[:, 0].argsort()
    shuffled = rl.Regressor(by="store").partial_fit(table, y)
    ordered = rl.Regressor(by="store").partial_fit(table[order], y[order])
    assert ordered.score(table, y) > shuffled.score(table, y) - 0.005
