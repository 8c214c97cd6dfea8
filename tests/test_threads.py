"""Work that is shared between two cores."""

import threading

import numpy as np
import polars as pl
import pytest
from markets import forecasts

import regretless as rl
from regretless._ground import threads


def test_a_call_runs_beside_its_caller():
    meeting = threading.Barrier(2, timeout=10)
    with threads.Beside(meeting.wait) as beside:
        assert {meeting.wait(), beside.result()} == {0, 1}


def test_a_call_whose_thread_comes_late_is_made_once_by_its_caller(monkeypatch):
    late, calls = [], []
    monkeypatch.setattr(threads, "start_new_thread", lambda attempt, _: late.append(attempt))
    assert threads.Beside(lambda: calls.append(1) or 7).result() == 7
    late[0]()
    assert calls == [1]


def test_a_call_is_seen_through_when_its_caller_fails():
    calls = []
    with pytest.raises(KeyError), threads.Beside(lambda: calls.append(1), offered=False):
        raise KeyError
    assert calls == [1]


def test_a_calls_error_reaches_its_caller():
    with pytest.raises(ZeroDivisionError):
        threads.Beside(lambda: 1 / 0).result()


@pytest.mark.parametrize("columns", [6, 40])
def test_a_detector_that_scores_ahead_gives_the_same_bits(columns):
    random = np.random.default_rng(0)
    X = random.normal(size=(12_000, columns)) * (random.random((12_000, columns)) < 0.5)
    X[9000:, 0] += 30  # it is accepted as normal, in the middle of a stretch that was scored ahead
    table = pl.DataFrame(X).with_columns(town=pl.Series(random.choice(["a", "b"], len(X))))
    whole, detector = rl.Detector(accept_after=300).learn(table), rl.Detector(accept_after=300)
    pieces = [detector.learn(piece).score for piece in table.iter_slices(200)]
    assert "accepted" in {incident.status for incident in whole.incidents}
    np.testing.assert_array_equal(whole.score, np.concatenate(pieces))


def test_a_blend_that_is_scored_beside_gives_the_same_report():
    X, y = forecasts(100_000)
    whole, pieces = rl.Blender(), rl.Blender()
    whole.learn(X, y)
    for start in range(0, len(y), 999):
        pieces.learn(X[start : start + 999], y[start : start + 999])
    assert whole.report().to_dict() == pieces.report().to_dict()
