"""Thresholds keep their promises, and incidents are neither lost nor absorbed."""

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import IsolationForest

import regretless as rl
from regretless._engine.quantile import Quantiles

AHEAD = 21  # alarms that any window may hold beyond its budget


def noise(rows, columns=4, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns))


def worst_excess(alarms, budget):
    """The most by which any window's alarms exceed its budget."""
    balance = np.concatenate([[0], np.cumsum(alarms - budget)])
    return (balance - np.minimum.accumulate(balance)).max()


def test_the_quantile_tracker_nearly_attains_its_bound():
    tracker, numbers = Quantiles(2), np.tile(np.repeat([1.0, 0.0], [300, 2000]), 3)
    over = np.array([tracker.update(1, number, 0.1, 0.02) for number in numbers])
    assert 49 < worst_excess(over, 0.1) <= 1 / 0.02 + 1
    assert worst_excess(-1.0 * over, -0.1) <= 1 / 0.02 + 1
    assert tracker.exceeded.tolist() == [0, over.sum()]


def test_p_values_are_conformal_with_ties_counted():
    detector = rl.Detector(0.05, "scores").fit([*range(97), 96, 96])
    assert detector.p_values([-1, 95.5, 96, 96.5]).tolist() == [1, 0.04, 0.04, 0.01]
    assert detector.predict([94, 94.5, 95, 200]).tolist() == [1, -1, -1, -1]
    assert detector.score_samples([3.0]).tolist() == [-3]


def test_the_false_positive_rate_of_fit_is_the_stated_one():
    rates = [
        (rl.Detector(0.05).fit(X[:76]).predict(X[76:]) == -1).mean()
        for X in (noise(400, 8, seed) ** 3 for seed in range(300))
    ]
    assert np.mean(rates) == pytest.approx(0.05, abs=0.009)  # 19 calibrate: Beta(1, 19), 3 errors


def test_contaminated_calibration_costs_power_and_clean_rows_restore_it():
    X, odd = rl.anomaly.contaminate(noise(6000), 0.1)
    flagged = rl.Detector().fit(X).predict(X) == -1
    assert flagged[~odd].mean() <= 0.01 / 0.9
    assert flagged[odd].mean() < 0.2
    assert (rl.Detector().fit(X, calibration=noise(1000, seed=1)).predict(X[odd]) == -1).all()


@pytest.mark.parametrize("rate", [0.002, 0.01, 0.2])
def test_a_clean_stream_has_uniform_p_values_and_spends_most_of_its_budget(rate):
    found = rl.Detector(rate).learn(noise(60_000))
    assert 0.7 * rate < found.alarm.mean() <= 1.02 * rate
    assert (found.p_value <= 0.1).mean() == pytest.approx(0.1, rel=0.12)
    assert (found.p_value[found.alarm] <= rate).all()


@pytest.mark.parametrize("kind", ["drift", "growth", "spikes"])
def test_the_budget_holds_in_every_window_under_drift(kind):
    X, t = noise(30_000), np.arange(30_000)[:, None]
    changes = {"drift": X + t / 300, "growth": X * np.exp(t / 500), "spikes": X + t * (t % 9 == 0)}
    found = rl.Detector().learn(changes[kind])
    assert (found.p_value <= 0.01).mean() > 0.015
    assert worst_excess(found.alarm, 0.01) <= AHEAD


def test_the_budget_holds_against_an_adversary_that_sees_each_verdict():
    detector, alarms, height, rest = rl.Detector(), [], 5.0, 0
    detector.learn(pl.DataFrame({"x": noise(2000)[:, 0]}))
    for quiet in noise(6000, seed=1)[:, 0]:  # a new record, as soon as the last incident has closed
        alarms.append(detector.learn_one({"x": quiet if rest else height}).alarm)
        height, rest = height * 1.1, 5 if rest == 0 else rest - 1
    assert 10 < worst_excess(np.array(alarms), 0.01) <= AHEAD


def test_a_budget_for_each_week_follows_the_clock():
    random = np.random.default_rng(0)
    steps = random.exponential(600, 30_000)
    values = random.normal(size=30_000) + np.arange(30_000) * (random.random(30_000) < 0.05)
    table = pl.DataFrame({"t": 1.7e9 + steps.cumsum(), "score": values})
    found = rl.Detector("2/week", "scores", time="t").learn(table)
    assert found.alarm.sum() > 30
    assert worst_excess(found.alarm, 2 * steps / 604_800) <= AHEAD


def test_warming_up_ends_exactly_when_an_alarm_is_possible():
    detector = rl.Detector()
    detector.learn(noise(50))
    assert "warming up" in str(detector.report())
    detector.learn(noise(detector.report().rows_needed - 1, seed=1))
    assert detector.report().warming_up
    assert not detector.learn([[1e3, 0, 0, 0]]).alarm[0]
    assert not detector.report().warming_up
    assert detector.learn([[1e30] * 4]).alarm[0]


def test_a_long_incident_stays_one_incident_and_teaches_nothing():
    X, detector = noise(6000), rl.Detector()
    X[3000:4500, 2] += 9
    X[4700, 0] = 50
    early = detector.learn(X[:4400])
    (ongoing,) = detector.open_incidents()
    assert (early.p_value[3000:] < 0.01).all()
    assert ongoing.start == pytest.approx(3000, abs=4)
    later = detector.learn(X[4400:])
    ended = later.incidents[0]
    assert (ended.start, ended.status, ended.reason[0].column) == (ongoing.start, "closed", "2")
    assert ended.end == pytest.approx(4499, abs=25)
    assert later.alarm[300]  # it left budget for the next one


def test_a_lasting_change_is_accepted_and_said_to_be():
    X, detector = noise(5000), rl.Detector(accept_after=600)
    X[2000:] += 20
    found = detector.learn(X)
    assert [len(one.rows) for one in found.incidents if one.status == "accepted"] == [600]
    assert np.median(found.p_value[2600:]) > 0.4
    assert not detector.open_incidents()
    assert detector.predict([[0, 0, 0, 0], [20, 20, 20, 20]]).tolist() == [-1, 1]


def test_predict_after_a_stream_agrees_with_its_p_values():
    detector, X = rl.Detector(0.05).partial_fit(noise(3000)), noise(2000, seed=1)
    np.testing.assert_array_equal(detector.predict(X) == -1, detector.p_values(X) <= 0.05)
    assert (detector.predict(X) == -1).mean() == pytest.approx(0.05, abs=0.02)


class InPyodStyle:
    """High is odd, and ``decision_scores_`` marks it as fitted."""

    def fit(self, X):
        self.decision_scores_ = self.decision_function(X)
        return self

    def decision_function(self, X):
        return np.abs(X).max(axis=1)


@pytest.mark.parametrize("state", ["fitted", "unfitted", "pyod"])
def test_another_librarys_detector_can_use_the_thresholds(state, tmp_path):
    scorer = InPyodStyle() if state == "pyod" else IsolationForest(n_estimators=20, random_state=0)
    detector = rl.Detector(0.05, scorer if state == "unfitted" else scorer.fit(noise(500)))
    detector.fit(noise(4000, seed=1))
    assert (detector.predict(noise(4000, seed=2)) == -1).mean() == pytest.approx(0.05, abs=0.025)
    assert detector.predict(np.full((1, 4), 9.0))[0] == -1
    assert detector.learn(np.full((1, 4), 9.0)).alarm[0]
    with pytest.raises(rl.InputError, match="Pickle"):
        detector.save(tmp_path / "m.rgl")
