from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from streams import classification, regression

import regretless as rl


@pytest.mark.parametrize("delay", [1, 24])
def test_a_late_rule_plays_the_weights_of_that_many_rows_ago(delay):
    X, y = regression()
    late = rl.Regressor(rule=rl.rules.OGD(0.02), delay=delay)
    played, prompt = late.learn(X, y), rl.Regressor(rule=rl.rules.OGD(0.02))
    assert not played[: delay + 1].any()
    for row in range(delay + 1, len(y)):
        prompt.learn(X[row - delay - 1][None], [y[row - delay - 1]])
        assert played[row] == pytest.approx(prompt.predict(X[row][None])[0])
    assert late.report().loss == pytest.approx(np.mean((played - y) ** 2))


@pytest.mark.parametrize("delay", ["2h", timedelta(hours=2)])
def test_no_label_is_used_before_its_time(delay):
    X, y = regression()
    minutes = np.random.default_rng(0).integers(0, 40, 300).cumsum()
    table = pl.DataFrame(X).with_columns(at=np.datetime64("2024-01-01", "ms") + minutes * 60_000)
    changed = np.where(np.arange(300) == 150, 9.0, y)
    one, other = (rl.Regressor(delay=delay, time="at").learn(table, t) for t in (y, changed))
    assert (one != other).argmax() == np.searchsorted(minutes, minutes[150] + 120)


def test_members_that_need_prompt_labels_lose_their_say():
    random = np.random.default_rng(0)
    X, y = regression(10_000, noise=0.1)
    y += np.repeat(random.normal(size=1000), 10)  # a level that lasts ten rows
    assert rl.Regressor().partial_fit(X, y).report().loss < 0.4
    assert rl.Regressor(delay=20).partial_fit(X, y).report().loss < 1.1


def test_waiting_rows_keep_their_labels_when_a_class_is_added():
    X, y = classification(900, classes=3)
    early = np.flatnonzero(y[:600] > 0)
    model = rl.Classifier(delay=len(early)).partial_fit(X[early], y[early])
    model.partial_fit(X[600:], y[600:])  # only the early rows' labels arrive
    assert model.score(X[early], y[early]) > 0.8


def uneven(rows):
    random = np.random.default_rng(0)
    x, calm = random.normal(size=rows), random.random(rows) < 0.5
    table = pl.DataFrame({"x": x, "sea": np.where(calm, "calm", "rough")})
    return table, 1e6 + 3 * x + np.where(calm, 0.1, 2) * random.normal(size=rows), calm


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.99])
@pytest.mark.parametrize("live", [False, True])
def test_intervals_cover_every_kind_of_row(coverage, live):
    table, y, calm = uneven(30_000)
    model, ends = rl.Regressor().partial_fit(table[:2000], y[:2000]), []
    for start in range(2000, len(y), 200):
        ends.append(model.predict_interval(table[start : start + 200], coverage, live))
        model.learn(table[start : start + 200], y[start : start + 200])
    (low, high), y, calm = np.concatenate(ends).T, y[2000:], calm[2000:]
    for rows in (calm, ~calm):
        missed = np.mean((y[rows] < low[rows]) | (y[rows] > high[rows]))
        assert missed == pytest.approx(1 - coverage, rel=0.2, abs=0.005)
    assert np.mean((high - low)[~calm]) > 12 * np.mean((high - low)[calm])


def test_intervals_recover_from_a_wild_target_and_a_jump_in_noise():
    X, y = regression(6000)
    y[3000:] += 50 * np.random.default_rng(1).normal(size=3000)
    y[[0, 500]] = 1e12
    low, high = rl.Regressor().partial_fit(X[:4500], y[:4500]).predict_interval(X[4500:]).T
    assert np.mean((low <= y[4500:]) & (y[4500:] <= high)) == pytest.approx(0.9, abs=0.05)


def test_five_errors_cannot_promise_99_percent():
    X, y = regression(5)
    model = rl.Regressor().partial_fit(X, y)
    assert model.predict_interval(X[:1], 0.99).tolist() == [[-np.inf, np.inf]]
    assert np.isfinite(model.predict_interval(X, 0.5)).all()
    with pytest.raises(rl.InputError, match="between 0 and 1"):
        model.predict_interval(X, 90)
