"""The default learner: free of scale, proof against wild values, and able to follow change."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn import datasets, linear_model, metrics, preprocessing
from streams import classification, regression

import regretless as rl


def rmse(predictions, y):
    return np.sqrt(np.mean((predictions - y) ** 2))


@pytest.mark.parametrize("x", [1000.0, 1.7e9])
def test_a_constant_is_learnt_at_once(x):
    assert rl.Regressor().learn(np.full((20, 1), x), np.ones(20))[1:] == pytest.approx(1)


def test_units_and_origins_change_no_prediction():
    X, y = regression(2000)
    X[::9, 2] = np.nan
    plain = rl.Regressor().learn(X, y)
    moved = X * [1e-9, 1e9, -3, 1] + [0, 0, 50, 1.7e9]
    np.testing.assert_allclose(rl.Regressor().learn(moved, y), plain, atol=1e-3)
    rescaled = rl.Regressor().learn(X, y * 1e30 + 5e30) / 1e30 - 5
    np.testing.assert_allclose(rescaled[1:], plain[1:], atol=1e-3)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("wild", [1e-200, 1e12, -1e200])
@pytest.mark.parametrize("row", [0, 1, 2, 5, 40, 1500])
def test_later_rows_still_teach_after_a_wild_feature(row, wild, layout):
    X, y = regression(3000, columns=40 if layout is not np.asarray else 4)
    clean = rl.Regressor().learn(layout(X), y)
    X[row] = wild
    model = rl.Regressor()
    assert rmse(model.learn(layout(X), y)[-1000:], y[-1000:]) < 1.02 * rmse(
        clean[-1000:], y[-1000:]
    )
    assert np.isfinite(model.coef_).all()
    assert np.isfinite(model.report().regret_at_most)


@pytest.mark.parametrize("row", [0, 1, 2, 5, 40, 1500])
def test_a_wild_target_is_clipped_for_learning_but_counted_in_full(row):
    X, y = regression(3000)
    clean, spoilt = rl.Regressor().learn(X, y), y.copy()
    spoilt[row] = 1e12
    model, later = rl.Regressor(), slice(max(row + 1, 2), None)
    assert rmse(model.learn(X, spoilt)[later], y[later]) < 1.02 * rmse(clean[later], y[later])
    assert model.report().loss >= 0.99e24 / len(y)


def test_a_wild_first_change_in_a_flag_is_forgotten():
    X, y = regression(3000)
    flag = (np.arange(3000) > 500) & (np.random.default_rng(1).random(3000) < 0.3)
    X = np.column_stack([X, flag])
    X[400, 4] = 1e12
    assert rl.Regressor().partial_fit(X, y + 3 * flag).coef_[4] == pytest.approx(3, abs=0.1)


def test_a_lasting_jump_in_scale_is_accepted():
    X, y = regression(4000)
    X[2000:] *= 1e6
    y[2000:] = X[2000:] @ [1, 2, 3, 4]
    assert rmse(rl.Regressor().learn(X, y)[-500:], y[-500:]) < 0.01 * y[-500:].std()


def test_constant_and_duplicated_columns_are_harmless():
    X, y = regression(2000)
    padded = rl.Regressor().partial_fit(np.column_stack([X, X[:, 0], np.full(2000, 7.0)]), y)
    plain = rl.Regressor().partial_fit(X, y)
    assert padded.coef_[5] == 0
    assert padded.coef_[0] + padded.coef_[4] == pytest.approx(plain.coef_[0], abs=0.01)


@pytest.mark.parametrize("columns", [100, 400])
def test_more_columns_than_rows(columns):
    X, y = regression(20, columns)
    model = rl.Regressor()
    assert np.abs(model.learn(X, y)).max() < 10 * np.abs(y).max()
    assert np.isfinite(model.predict(X)).all()


def test_the_steady_model_is_least_squares_and_is_linear_far_from_the_data():
    X, y = regression(2000)
    model, peer = rl.Regressor().partial_fit(X, y), linear_model.LinearRegression().fit(X, y)
    np.testing.assert_allclose(model.coef_, peer.coef_, atol=0.005)
    np.testing.assert_allclose(model.predict(X * 1e3), X * 1e3 @ model.coef_ + model.intercept_)


def test_rows_sorted_by_a_feature_do_not_look_like_drift():
    random = np.random.default_rng(0)
    X = random.normal(size=(10_000, 3))
    X = X[X[:, 0].argsort()]
    y = X.sum(axis=1) + np.sin(8 * X[:, 0]) + 0.7 * random.normal(size=len(X))
    model, peer = rl.Regressor().partial_fit(X, y), linear_model.LinearRegression().fit(X, y)
    assert rmse(model.predict(X), y) < 1.02 * rmse(peer.predict(X), y)
    assert model.report().loss < 0.7 * model.report().steady_loss


@pytest.mark.parametrize("flipped", [slice(None), slice(1)], ids=["all weights", "one weight"])
@pytest.mark.parametrize(("rows", "columns"), [(4000, 3), (20_000, 10), (40_000, 300)])
@pytest.mark.parametrize("seed", range(3))
def test_predict_follows_a_concept_that_flips_halfway(flipped, rows, columns, seed):
    random = np.random.default_rng(seed)
    X, old = random.normal(size=(rows, columns)), random.normal(size=columns) / columns**0.5
    old[0] = 1.5
    new = old.copy()
    new[flipped] *= -1
    scores = np.where(np.arange(rows) < rows // 2, X @ old, X @ new)
    regressor = rl.Regressor().partial_fit(X, scores + random.normal(size=rows))
    classifier = rl.Classifier().partial_fit(X, random.random(rows) < expit(scores))
    for weights in (regressor.coef_, classifier.coef_[0]):
        assert np.linalg.norm(weights - new) < 0.25 * np.linalg.norm(old - new)


@pytest.mark.parametrize("level", [0.1, 0.9])
def test_pinball_loss_predicts_its_quantile(level):
    X, y = regression(20_000)
    model = rl.Regressor(loss=rl.losses.Pinball(level))
    assert np.mean(y * 1e4 < model.learn(X, y * 1e4)) == pytest.approx(level, abs=0.015)
    assert np.mean(y * 1e4 < model.predict(X)) == pytest.approx(level, abs=0.015)


@pytest.mark.parametrize("rate", [0.02, 5.0, 1e6])
def test_poisson_loss_recovers_its_weights(rate):
    random = np.random.default_rng(0)
    X = random.normal(size=(40_000, 3))
    model = rl.Regressor(loss="poisson")
    predictions = model.learn(X, random.poisson(rate * np.exp(X @ [0.5, -0.3, 0])))
    assert (predictions > 0).all()
    np.testing.assert_allclose(
        [model.intercept_, *model.coef_], [np.log(rate), 0.5, -0.3, 0], atol=0.12
    )


def test_l2_gives_ridge_regression():
    X, y = regression(5000)
    X *= [1, 10, 0.2, 1]
    peer = linear_model.Ridge(alpha=len(y) * 0.5 / 2).fit(X, y)
    model = rl.Regressor(l2=0.5)
    played = model.learn(X, y)
    np.testing.assert_allclose(model.coef_, peer.coef_, atol=0.03)
    assert rmse(played[-2000:], peer.predict(X[-2000:])) < 0.15


def test_many_rare_categories_are_learnt_through_hashing():
    random = np.random.default_rng(0)
    ids, effects = random.integers(10_000, size=200_000), random.normal(size=10_000)
    table = pl.DataFrame({"id": ids}).cast(pl.String)
    model = rl.Regressor().partial_fit(table, effects[ids] + 0.3 * random.normal(size=len(ids)))
    assert rmse(model.predict(table), effects[ids]) < 0.25


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
@pytest.mark.parametrize("load", [datasets.load_digits, datasets.load_breast_cancer])
def test_fit_is_level_with_scaled_logistic_regression(load, loss):
    X, y = load(return_X_y=True)
    test = np.arange(len(y)) % 3 == 0
    scaled = preprocessing.StandardScaler().fit(X[~test]).transform(X)
    peer = linear_model.LogisticRegression(max_iter=1000).fit(scaled[~test], y[~test])
    model = rl.Classifier(loss=loss).fit(X[~test], y[~test])
    assert model.score(X[test], y[test]) > peer.score(scaled[test], y[test]) - 0.025


def test_fit_starts_afresh_shuffles_and_reports_the_first_pass_only():
    X, y = classification(600, columns=30)
    X, y = X[y.argsort()], np.sort(y)
    model = rl.Classifier().partial_fit(X[:, :2], y.astype(str)).fit(X, y)
    report = model.report()
    assert (report.rows, report.warnings) == (600, [])
    assert report.loss > metrics.log_loss(y, model.predict_proba(X))
    np.testing.assert_array_equal(model.coef_, rl.Classifier().fit(X, y).coef_)


@pytest.mark.parametrize("rows", [3, 10, 200])
def test_fit_recovers_an_exact_line(rows):
    x = np.arange(rows, dtype=float)[:, None]
    model = rl.Regressor().fit(x, 2 * x[:, 0] + 1)
    assert [model.coef_[0], model.intercept_] == pytest.approx([2, 1], abs=0.02)


@pytest.mark.parametrize("task", [rl.Regressor, rl.Classifier])
def test_one_column_more_than_newton_takes_costs_next_to_nothing(task):
    random = np.random.default_rng(0)
    X = random.normal(size=(8000, 3)) @ random.normal(size=(3, 257))
    X += random.normal(size=X.shape)
    y = X[:, :256] @ random.normal(size=256) / 8 + random.logistic(size=len(X))
    y = y if task is rl.Regressor else y > 0
    narrow, wide = (task().partial_fit(X[:, :width], y).report().loss for width in (256, 257))
    assert wide < 1.01 * narrow


@pytest.mark.parametrize("categories", [200, 300, 3000])
def test_a_column_that_the_rows_are_sorted_by_is_learnt_among_many_categories(categories):
    random = np.random.default_rng(0)
    day, shop = np.linspace(-2, 2, 8000), random.integers(categories, size=8000)
    y = 2 * day + random.normal(size=categories)[shop] + random.normal(size=8000) / 2
    table = pl.DataFrame({"day": day, "shop": [f"s{own}" for own in shop]})
    model = rl.Regressor().partial_fit(table[:-1], y[:-1])
    assert model.coef_[0] == pytest.approx(2, abs=0.05)
    assert model.score(table, y) > 0.95
    # What is read out is the model that the pool scores with.
    before, error = model.report().steady_loss * 7999, model.predict(table[-1:])[0] - y[-1]
    after = model.partial_fit(table[-1:], y[-1:]).report().steady_loss * 8000
    assert after - before == pytest.approx(error**2, abs=1e-4)


def test_many_categories_that_mean_nothing_do_not_spoil_an_exact_fit():
    random = np.random.default_rng(0)
    X = random.normal(size=(6000, 1)) + random.normal(size=(6000, 2)) / 50
    table = pl.DataFrame(X).with_columns(shop=pl.Series(random.integers(900, size=6000)))
    y = 50 * (X[:, 0] - X[:, 1])
    model = rl.Regressor(categorical=["shop"]).partial_fit(table[:5000], y[:5000])
    assert rmse(model.predict(table[5000:]), y[5000:]) < 0.002
