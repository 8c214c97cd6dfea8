"""Chunking, scoring, saving and bad input change nothing that a detector has learnt."""

import pickle
import tracemalloc
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from streams import shop

import regretless as rl

ROWS = 1500
TABLE = shop(ROWS)[0].with_columns(
    pl.when(pl.int_range(ROWS) >= 900).then(pl.col("size") + 30).otherwise("size").alias("size"),
    when=pl.Series([str(datetime(2024, 1, 1) + timedelta(hours=row)) for row in range(ROWS)]),
    host=pl.Series(["a", "b"] * (ROWS // 2)),
)
DETECTORS = [
    rl.Detector(accept_after=100),
    rl.Detector(model=[rl.anomaly.KMeans(3), rl.anomaly.Autoencoder(hidden=3)], accept_after=100),
    rl.Detector("1/day", time="when", accept_after=100),
    rl.Detector(0.02, time="when", by="host", accept_after=100),
]
every_detector = pytest.mark.parametrize("detector", DETECTORS, ids=["pool", "own", "time", "by"])


def rows_for(detector):
    return TABLE if detector.time else TABLE.drop("when")


def fingerprint(detector):
    facts, arrays = detector._started().__getstate__()
    facts["encoder"]["columns"].pop("source"), facts["encoder"]["columns"].pop("names")
    return facts, {name: array.tobytes() for name, array in arrays.items()}


def columns(*founds):
    return [np.concatenate([getattr(f, name) for f in founds]).tolist() for name in FIELDS]


FIELDS = ("score", "p_value", "alarm")


@every_detector
def test_any_chunking_and_any_resuming_give_the_same_bits(detector, tmp_path):
    table, whole, pieces, parts = rows_for(detector), clone(detector), clone(detector), []
    expected = whole.learn(table)
    for turn, (a, b) in enumerate(pairwise([0, 0, 2, 3, 9, 40, 41, 950, 1000, 1499, ROWS])):
        parts.append(pieces.learn(table[a:b]))
        pieces.save(tmp_path / "m.rgl")
        pieces = rl.load(tmp_path / "m.rgl") if turn % 2 else pickle.loads(pickle.dumps(pieces))
    assert columns(*parts) == columns(expected)
    assert fingerprint(pieces) == fingerprint(whole)
    events = [(*event[:4], str(event.reason)) for part in parts for event in part.events]
    assert events == [(*event[:4], str(event.reason)) for event in expected.events]
    assert "accepted" in [incident.status for incident in expected.incidents]


@every_detector
def test_dicts_give_the_same_bits_and_score_one_changes_nothing(detector):
    table, whole, single, verdicts = rows_for(detector), clone(detector), clone(detector), []
    table = pl.concat([table.drop_nulls()[:1], table])  # the first dict shows every column
    for row in table.iter_rows(named=True):
        score = single.score_one(row)
        verdicts.append(single.learn_one(row))
        assert verdicts[-1].score == score
    assert [list(column) for column in zip(*verdicts, strict=True)] == columns(whole.learn(table))
    single.score_one(row | {"price": 1e30, "town": "Lima"}), single.report()
    assert fingerprint(single) == fingerprint(whole)


@every_detector
def test_bad_input_is_named_and_changes_nothing(detector):
    table = rows_for(detector)
    detector = clone(detector).partial_fit(table[:300])
    row = table.row(0, named=True)
    detector.learn_one(row)
    before = fingerprint(detector)
    with pytest.raises(rl.InputError, match="row 7, column 'price': inf"):
        detector.learn(table.with_columns(table["price"].clone().scatter(7, np.inf)))
    for bad in (table.drop("size"), table.with_columns(extra=1), np.zeros((5, 7))):
        with pytest.raises(rl.InputError):
            detector.learn(bad)
    for value in (np.inf, "cheap", [1]):
        with pytest.raises(rl.InputError, match="column 'price'"):
            detector.learn_one(row | {"price": value})
    if detector.time:
        with pytest.raises(rl.InputError, match="row 0, column 'when': 'soon'"):
            detector.learn_one(row | {"when": "soon"})
    assert fingerprint(detector) == before


def test_each_key_is_watched_as_if_alone():
    together = DETECTORS[3].__sklearn_clone__().learn(TABLE)
    alone = rl.Detector(0.02, time="when", accept_after=100).learn(TABLE[1::2].drop("host"))
    assert [column[1::2] for column in columns(together)] == columns(alone)
    assert [one[:4] for one in together.incidents if one.key == "b"] == [
        one[:4] for one in alone.incidents
    ]


@pytest.mark.parametrize("time", [None, "t"])
def test_dict_keys_may_come_late_or_be_absent(time):
    detector, random = rl.Detector(0.01, time=time), np.random.default_rng(0)
    for row in range(900):
        late = {"late": random.normal(), "tag": "x"} if row > 200 and row % 7 else {}
        detector.learn_one({"a": random.normal(), **late, **({"t": row} if time else {})})
    assert detector.learn_one({"a": 0.0, "late": 40.0}).alarm
    assert detector.open_incidents()[0].reason[0].column == "late"


def test_a_column_of_scores_comes_back_as_given():
    scores, detector = np.random.default_rng(0).exponential(size=400), rl.Detector(model="scores")
    verdicts = [detector.learn_one({"s": score}) for score in scores]
    found = rl.Detector(model="scores").learn(scores)
    assert [list(column) for column in zip(*verdicts, strict=True)] == columns(found)
    assert found.score.tolist() == scores.tolist()
    with pytest.raises(rl.InputError, match="the score is missing"):
        detector.learn_one({"s": np.nan})


def test_a_fitted_detector_resumes_with_its_calibration(tmp_path):
    table = TABLE.drop("when")
    detector = rl.Detector().fit(table[:800])
    detector.save(tmp_path / "m.rgl")
    loaded = rl.load(tmp_path / "m.rgl")
    np.testing.assert_array_equal(loaded.p_values(table), detector.p_values(table))
    assert columns(loaded.learn(table[800:])) == columns(detector.learn(table[800:]))


def test_counters_pass_two_to_the_31():
    X = np.random.default_rng(0).normal(size=(20_000, 3))
    detector = rl.Detector().partial_fit(X[:3000])
    monitor = detector._started().monitors[""]
    detector._started().rows = monitor.rows = monitor.memory.offered = 2**31 - 5
    monitor.memory.schedule()
    before, X[-9] = monitor.memory.rows.copy(), 20
    assert detector.learn(X).incidents[-1].peak == 2**31 - 5 + len(X) - 9
    assert (monitor.memory.rows != before).mean() > 0.8


def test_memory_is_flat():
    X, detector, sizes = np.random.default_rng(0).normal(size=(20_000, 5)), rl.Detector(), []
    detector.learn(X)
    tracemalloc.start()
    for _ in range(8):
        detector.learn(X)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[1] < 50_000
