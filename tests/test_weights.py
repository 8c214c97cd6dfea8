"""Sample weights and exposures."""

import numpy as np
import pytest
from sklearn import linear_model, metrics
from streams import classification, fingerprint, regression, shop

import regretless as rl

WEIGHTS = np.random.default_rng(5).exponential(size=4000) ** 2


def test_weights_give_weighted_least_squares_and_its_exact_regret():
    X, y = regression(4000)
    y += (WEIGHTS > 1) * X[:, 0]
    model, peer = rl.Regressor(), linear_model.LinearRegression().fit(X, y, WEIGHTS)
    played, report = model.learn(X, y, sample_weight=WEIGHTS), model.report()
    np.testing.assert_allclose(model.coef_, peer.coef_, atol=0.02)
    assert report.loss == pytest.approx(np.average((played - y) ** 2, weights=WEIGHTS))
    best = np.average((peer.predict(X) - y) ** 2, weights=WEIGHTS)
    assert report.loss - report.regret_at_most == pytest.approx(best)


def test_a_classifiers_figures_are_weighted_and_the_weights_scale_does_not_matter():
    X, y = classification(4000)
    model = rl.Classifier()
    chances, report = model.learn(X, y, sample_weight=WEIGHTS), model.report()
    assert report.loss == pytest.approx(metrics.log_loss(y, chances, sample_weight=WEIGHTS))
    auc = metrics.roc_auc_score(y, chances[:, 1], sample_weight=WEIGHTS)
    assert report.auc == pytest.approx(auc, abs=1e-3)
    scaled = rl.Classifier().learn(X, y, sample_weight=WEIGHTS * 2.0**40)
    np.testing.assert_allclose(scaled, chances, atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"rule": "adagrad"}, {"bins": 4, "delay": 2}])
def test_a_zero_weight_changes_nothing_at_all(options):
    table, y = shop()
    labels, kept = np.where(y > 3, "high", "low").astype(object), np.arange(400) % 3 > 0
    labels[~kept], table[0, "town"], table[3, "price"] = "other", "Lima", 1e9
    weighted = rl.Classifier(**options).partial_fit(table, labels, sample_weight=kept)
    without = rl.Classifier(**options).partial_fit(table.filter(kept), labels[kept])
    assert fingerprint(weighted) == fingerprint(without)


@pytest.mark.parametrize("rule", [None, rl.rules.OGD(0.01), rl.rules.AdaGrad(0.05)])
def test_a_heavy_weight_pulls_to_its_target_and_not_past_it(rule):
    X, y = regression()
    model = rl.Regressor(rule=rule).partial_fit(X, y)
    row = dict(enumerate(X[0]))
    before = model.predict_one(row)
    model.learn_one(row, before + 1, sample_weight=1e9)
    assert before + 0.05 < model.predict_one(row) < before + 1.05


def test_exposure_matches_poisson_regression():
    random = np.random.default_rng(0)
    X, exposure = random.normal(size=(30_000, 3)), random.uniform(0.01, 2, 30_000)
    y = random.poisson(exposure * np.exp(X @ [0.4, -0.2, 0] - 1))
    peer = linear_model.PoissonRegressor(alpha=0).fit(X, y / exposure, exposure)
    model = rl.Regressor()
    counts = model.learn(X, y, exposure=exposure)
    np.testing.assert_allclose(model.predict(X), peer.predict(X), rtol=0.1)
    assert model.predict(X, exposure=exposure).sum() == pytest.approx(y.sum(), rel=0.02)
    deviance = metrics.mean_poisson_deviance(y, counts) / exposure.mean()
    assert model.report().deviance == pytest.approx(deviance)
    low, high = model.predict_interval(X, exposure=exposure).T
    assert np.mean((low <= y) & (y <= high)) == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": [1, -1]}, "row 1, column 'sample_weight'"),
        ({"sample_weight": [np.nan, 1]}, "row 0"),
        ({"sample_weight": [1]}, "sample_weight has 1"),
        ({"exposure": [1, 0]}, "row 1: a count above 0 needs an exposure"),
    ],
)
def test_a_bad_weight_is_named(options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.Regressor().learn([[1], [2]], [1, 2], **options)
