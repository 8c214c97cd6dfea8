"""Time series: periods, shapes, and clocks that misbehave."""

import json
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import regretless as rl

ROWS = np.arange(9000)
SECONDS = 1.7e9 + 300 * ROWS
NOISE = np.random.default_rng(0).normal(size=len(ROWS))
DAILY = 10 * np.sin(2 * np.pi * ROWS / 288)
WEEKLY = (DAILY + 20) * np.where(ROWS // 288 % 7 > 4, 0.4, 1)


def watch(values, times=SECONDS, **settings):
    """The detector, and its incidents after the first two weeks."""
    detector = rl.Detector(time="t", **settings)
    columns = values if isinstance(values, dict) else {"v": values}
    found = detector.learn(pl.DataFrame({"t": times, **columns}))
    assert np.isfinite(found.score).all()
    every = found.incidents + detector.open_incidents()
    return detector, [one for one in every if one.rows.stop > 4032]


def during(start, stop):
    return np.isin(ROWS, range(start, stop))


@pytest.mark.parametrize(
    ("shape", "period"),
    [(0, "none"), (ROWS / 500, "none"), (DAILY, "daily"), (WEEKLY, "weekly")],
    ids=["flat", "trend", "daily", "weekly"],
)
def test_the_period_is_found_and_a_spike_inside_the_range_is_the_only_incident(shape, period):
    detector, (incident,) = watch(shape + NOISE + 12 * during(7416, 7417))
    assert detector.report().periods == {"v": period}
    assert incident.peak == SECONDS[7416]
    assert incident.reason[0].expected == pytest.approx((shape + 0 * ROWS)[7416], abs=3)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (NOISE * np.where(during(6000, 6300), 0, 1), "flatter than usual"),
        (NOISE + 3 * during(6000, 6300), ""),
        (DAILY + NOISE - 8 * during(6000, 6300), "low for a while"),
        (NOISE * np.where(during(6000, 6300), 5, 1), ""),
    ],
    ids=["stuck", "raised", "outage", "noisy"],
)
def test_a_change_of_shape_is_one_incident_that_ends_on_time(values, words):
    (incident,) = watch(values)[1]
    assert 6000 <= incident.rows.start < 6100
    assert 6250 < incident.rows.stop < 6350
    assert words in str(incident.reason)


def test_a_new_level_is_accepted_and_then_watched():
    values = DAILY + NOISE + 15 * during(5000, 9000) + 12 * during(8500, 8501)
    shift, spike = watch(values)[1]
    assert (shift.rows, shift.status) == (range(5000, 7000), "accepted")
    assert spike.peak == SECONDS[8500]


def incidents_after_an_outage(seed, rate, spell=0, length=6):
    """The rows of each incident in twelve weeks of two hourly metrics."""
    hours, noise = ROWS[:2000], np.random.default_rng(seed).normal(size=(2, 2000))
    cycle = 20 * np.cos(hours * np.pi / 12)
    load = cycle + noise[0] - 40 * during(1210, 1210 + length)[:2000]
    wait = cycle / 5 + noise[1] + spell * during(1700, 1704)[:2000]
    detector = rl.Detector(time="t", rate=rate)
    found = detector.learn(pl.DataFrame({"t": 1.7e9 + 3600 * hours, "load": load, "wait": wait}))
    assert found.alarm.sum() <= rate * 2000 + 21
    return [one.rows for one in found.incidents + detector.open_incidents()]


@pytest.mark.parametrize("rate", [0.002, 0.01, 0.05])
def test_a_short_outage_ends_on_time_at_any_rate(rate):
    for seed in range(10):
        (outage,) = (rows for rows in incidents_after_an_outage(seed, rate) if 1212 in rows)
        assert outage.stop < 1216 + 72


@pytest.mark.parametrize("length", [6, 20])
def test_an_outage_does_not_hide_a_smaller_one(length):
    for seed in range(10):
        assert any(1700 in rows for rows in incidents_after_an_outage(seed, 0.002, 20, length))


def test_gross_scores_keep_to_the_budget_and_wait_for_the_warm_up():
    table = pl.DataFrame({"t": SECONDS, "v": NOISE + 1.05 ** (ROWS / 30) * 50 * (ROWS % 60 == 59)})
    alarms = np.flatnonzero(rl.Detector(time="t").learn(table).alarm)
    assert alarms[0] >= 531
    assert 20 < len(alarms) <= 0.002 * (alarms[-1] - alarms[0] + 1) + 21


def test_rare_events_and_a_constant_are_normal():
    counts = np.random.default_rng(0).poisson(0.02, len(ROWS)) + 10 * during(8000, 8001)
    found = watch(counts)[1]
    assert len(found) < 5
    assert SECONDS[8000] in [one.peak for one in found]
    (blip,) = watch(5 + during(7000, 7001))[1]
    assert len(blip.rows) < 50


@pytest.mark.parametrize("row", [0, 15, 3000])
def test_a_wild_value_ruins_nothing(row):
    values = np.where(during(row, row + 1), 1e200, DAILY + NOISE) + 12 * during(6000, 6001)
    assert [one.peak for one in watch(values)[1]] == [SECONDS[6000]]


def test_repeated_missing_backward_and_wild_timestamps_are_tolerated():
    rows = np.r_[:3, 2, 2:4500, 4488:5000, 5400:9000]  # repeats, a clock set back, and a silence
    times, values = SECONDS[rows], (DAILY + NOISE + 12 * during(8000, 8001))[rows]
    times[0], times[100::37], times[2000], values[50::41] = np.nan, np.nan, 4e9, np.nan
    detector, found = watch(values, times)
    assert detector.report().periods == {"v": "daily"}
    assert [one.peak for one in found] == [SECONDS[8000]]


def test_every_spelling_of_time_gives_the_same_incident():
    values, first = DAILY + NOISE + 12 * during(6000, 6001), datetime(2023, 11, 14, 22, 13, 20)
    stamps = pl.Series([first + timedelta(seconds=300 * int(row)) for row in ROWS])
    (expected,) = watch(values)[1]
    for times, peak in (
        (stamps, stamps[6000]),
        (stamps.dt.strftime("%d %b %Y %H:%M:%S"), stamps[6000]),
        (stamps.dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo"), stamps[6000]),
        (stamps.dt.epoch("ms"), 1000 * SECONDS[6000]),
    ):
        (incident,) = watch(values, times)[1]
        assert (incident.peak, incident.score) == (peak, expected.score)


def test_the_reason_names_the_one_metric_that_moved():
    other = np.random.default_rng(1).normal(size=len(ROWS))
    columns = {"cpu": DAILY + NOISE, "latency": 100 + other + 15 * during(6000, 6001)}
    (incident,) = watch(columns)[1]
    assert [cause.column for cause in incident.reason] == ["latency"]


def test_a_broken_relation_between_metrics_is_an_incident():
    other = np.random.default_rng(1).normal(size=len(ROWS))
    columns = {"cpu": NOISE, "requests": 10 * NOISE + other - 20 * during(6020, 6030)}
    assert not watch(columns["requests"])[1]
    (incident,) = watch(columns)[1]
    assert 6020 <= incident.rows.start < incident.rows.stop < 6050


def test_the_reference_series(data):
    folder, caught, false, covered = data / "anomalies/nab", 0, 0, []
    for name, spelt in json.loads((folder / "windows.json").read_text()).items():
        table = pl.read_csv(folder / name, try_parse_dates=True)
        windows = [[datetime.fromisoformat(edge) for edge in window] for window in spelt]
        detector, times = rl.Detector(time="timestamp"), table["timestamp"]
        found = detector.learn(table).incidents + detector.open_incidents()
        times = times[min(int(0.15 * len(times)), 750) :]
        found = [one for one in found if one.end >= times[0]]
        hits = np.array([[o.start <= b and o.end >= a for a, b in windows] for o in found])
        caught, false = caught + hits.any(axis=0).sum(), false + (~hits.any(axis=1)).sum()
        outside = times.filter(~np.any([times.is_between(*edges) for edges in windows], axis=0))
        covered += np.any([outside.is_between(o.start, o.end) for o in found], axis=0).tolist()
    assert caught >= 10
    assert false <= 10
    assert np.mean(covered) <= 0.02
