import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from streams import classification, regression

import regretless as rl


@pytest.mark.parametrize("classes", [2, 5])
def test_figures_for_classes_match_scikit_learn(classes):
    X, y = classification(3000, classes=classes)
    model = rl.Classifier()
    chances, report = model.learn(X, y), model.report()
    counts = np.eye(classes)[y].cumsum(axis=0) - np.eye(classes)[y] + 0.5
    assert report.loss == pytest.approx(metrics.log_loss(y, chances))
    assert report.baseline_loss == pytest.approx(
        metrics.log_loss(y, counts / counts.sum(1)[:, None])
    )
    assert report.accuracy == pytest.approx(np.mean(chances.argmax(axis=1) == y))
    auc = pytest.approx(metrics.roc_auc_score(y, chances[:, 1]), abs=1e-4) if classes == 2 else None
    assert report.auc == auc


def test_figures_for_regression_match_their_definitions():
    X, y = regression(200)
    model, steady = rl.Regressor().partial_fit(X[:50], y[:50]), []
    before = model.report().steady_loss * 50
    for row in range(50, 200):
        steady.append(model.predict(X[row : row + 1])[0])
        model.learn(X[row : row + 1], y[row : row + 1])
    played, report = rl.Regressor().learn(X, y), model.report()
    running_mean = np.r_[0, y.cumsum()[:-1] / np.arange(1, 200)]
    assert report.rmse**2 == pytest.approx(report.loss) == metrics.mean_squared_error(y, played)
    assert report.mae == pytest.approx(metrics.mean_absolute_error(y, played))
    assert report.baseline_loss == pytest.approx(np.mean((running_mean - y) ** 2))
    assert report.steady_loss * 200 - before == pytest.approx(((steady - y[50:]) ** 2).sum())


@pytest.mark.parametrize("rule", [None, rl.rules.AdaGrad(0.1)])
def test_columns_are_ranked_in_comparable_units(rule):
    random, scale = np.random.default_rng(0), 1e6 if rule is None else 2
    big, small, noise = random.normal(size=(3, 4000))
    side = random.choice(["left", "right"], 4000)
    table = pl.DataFrame({"noise": noise, "small": small / scale, "side": side, "big": big * scale})
    model = rl.Regressor(rule=rule).partial_fit(table, 3 * big - small + 4 * (side == "left"))
    columns = model.report().columns[:3]
    assert [column.name for column in columns] == ["big", "side", "small"]
    assert [column.importance for column in columns] == pytest.approx([3, 2, 1], rel=0.15)
    assert columns[1].weight is None
    assert [columns[0].weight, columns[2].weight] == pytest.approx([3 / scale, -scale], rel=0.15)


@pytest.mark.parametrize("classes", [2, 3, None])
def test_rows_sorted_by_target_are_called_out(classes):
    X, y = classification(classes=classes) if classes else regression()
    kind = rl.Classifier if classes else rl.Regressor
    assert kind().partial_fit(X, y).report().warnings == []
    assert "Shuffle the rows" in kind().partial_fit(X[y.argsort()], np.sort(y)).report().warnings[0]


def test_a_new_model_reports_no_figures():
    report = rl.Classifier().report()
    assert (report.rows, report.loss, report.regret_at_most) == (0, None, None)
    assert "0 rows" in str(report)
