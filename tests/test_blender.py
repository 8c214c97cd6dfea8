import math
import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from markets import chances, forecasts
from scipy import optimize

import regretless as rl

rules, NAN = rl.rules, math.nan
SCALE_FREE = [None, rules.MLPoly(), rules.BOA(), rules.AdaHedge()]
SETTINGS = [
    *({"rule": rule} for rule in SCALE_FREE),
    {"delay": 5},
    {"loss": "absolute", "rule": rules.FixedShare(), "gradient_trick": False},
    {"rule": rules.Aggregating(-100, 200)},
    {"loss": "log", "rule": rules.SoftBayes()},
]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_chunking_saving_and_predicting_change_no_bit(settings, tmp_path):
    table, y = chances() if settings.get("loss") == "log" else forecasts(absent=0.2)
    y[::17] = NAN
    whole, pieces, parts = rl.Blender(**settings), rl.Blender(**settings), []
    expected = whole.learn(table, y)
    for a, b in pairwise([0, 1, 2, 3, 63, 64, 65, 66, 200, 299, 300]):
        pieces.predict(table[:9]), pieces.report()
        parts += (
            [[pieces.learn_one(table[a], y[a])]]
            if b == a + 1
            else [pieces.learn(table[a:b], y[a:b])]
        )
        pieces.save(tmp_path / "m.rgl")
        pieces = pickle.loads(pickle.dumps(rl.load(tmp_path / "m.rgl")))
    np.testing.assert_array_equal(np.concatenate(parts), expected)
    assert pieces.report() == whole.report()


@pytest.mark.parametrize("rule", SCALE_FREE, ids=repr)
def test_units_and_origin_do_not_matter(rule):
    table, y = forecasts(absent=0.1)
    expected = rl.Blender(rule=rule).learn(table, y)
    for scale, shift in ((1e-90, 0), (1e90, 0), (0.3, 1e4)):
        predictions = rl.Blender(rule=rule).learn(table * scale + shift, y * scale + shift)
        np.testing.assert_allclose((predictions - shift) / scale, expected, rtol=1e-8)


@pytest.mark.parametrize("scale", [1, 0.1, 1 / 7, 1e-200, 3e97])
@pytest.mark.parametrize("trick", [True, False])
def test_100_and_200_give_150_from_the_first_round(scale, trick):
    blender = rl.Blender(gradient_trick=trick)
    predictions = blender.learn(np.full((50, 2), [100, 200]) * scale, [150 * scale] * 50)
    np.testing.assert_allclose(predictions / scale, 150)


@pytest.mark.parametrize("rule", SCALE_FREE, ids=repr)
def test_one_expert_twins_and_an_empty_round(rule):
    table, y = forecasts(50, 1)
    table[[0, 7]] = NAN
    for copies in (1, 2):
        blender = rl.Blender(rule=rule)
        np.testing.assert_array_equal(blender.learn(table.repeat(copies, 1), y), table[:, 0])
        assert blender.weights_ == pytest.approx([1 / copies] * copies)
        assert blender.report().rows == 48
        assert blender.report().regret == pytest.approx(0, abs=1e-9)


def test_an_expert_who_joins_is_one_who_was_absent():
    table, y = forecasts()
    table[:100, 3] = NAN
    padded, joined = rl.Blender(), rl.Blender()
    predictions = []
    for row, target in zip(table, y, strict=True):
        present = {str(k): value for k, value in enumerate(row) if value == value}
        predictions.append(joined.predict_one(present))
        assert joined.learn_one(present, target) == predictions[-1]
    np.testing.assert_allclose(predictions, padded.learn(table, y), rtol=1e-10)
    assert joined.report().best_mixture == pytest.approx(padded.report().best_mixture)
    assert joined.report().bound is None


@pytest.mark.parametrize("rule", [rules.AdaHedge(), rules.BOA(), rules.OGD()], ids=repr)
def test_a_good_newcomer_takes_over(rule):
    table, y = forecasts(1000)
    frame, blender = pl.DataFrame(table).with_columns(oracle=y), rl.Blender(rule=rule)
    blender.learn(frame[:100].drop("oracle"), y[:100])
    _, weights = blender.learn(
        frame[100:].select(frame.columns[::-1]), y[100:], return_weights=True
    )
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    assert weights[0, -1] == pytest.approx(0.2)
    assert (blender.experts_[-1], blender.weights_.argmax()) == ("oracle", 4)


def test_late_truth_is_scored_on_what_was_issued():
    table, y = forecasts()
    delayed, by_hand, issued = rl.Blender(delay=3), rl.Blender(), []
    for t in range(300):
        issued.append(by_hand.predict_one(table[t]))
        if t >= 3:
            by_hand.learn_one(table[t - 3], y[t - 3], issued=issued[t - 3])
    np.testing.assert_array_equal(delayed.learn(table, y), issued)
    assert delayed.report().loss == pytest.approx(np.mean((issued - y) ** 2))
    assert by_hand.report().loss == pytest.approx(np.mean((issued - y)[:-3] ** 2))
    assert delayed.report().bound is by_hand.report().bound is None


def test_each_key_has_its_own_blend(tmp_path):
    table, y = forecasts()
    keys = np.random.default_rng(0).integers(3, size=300)
    frame, blender = pd.DataFrame(table).assign(store=keys), rl.Blender(by="store", delay=1)
    first = blender.learn(frame[:2].to_dict("records"), y[:2])
    blender.save(tmp_path / "m.rgl")
    blender = rl.load(tmp_path / "m.rgl")
    predictions = np.concatenate([first, blender.learn(frame[2:], y[2:])])
    for key in range(3):
        alone = rl.Blender(delay=1)
        np.testing.assert_array_equal(
            predictions[keys == key], alone.learn(table[keys == key], y[keys == key])
        )
        assert blender.report(key) == alone.report()
    assert blender.report().loss == pytest.approx(np.mean((predictions - y) ** 2))
    assert blender.predict(frame[:1].assign(store=9)) == pytest.approx(table[0].mean())
    assert blender.weights_.shape == (3, 4)


@pytest.mark.parametrize(
    ("loss", "formula"),
    [
        ("squared", lambda p, y: (p - y) ** 2),
        ("absolute", lambda p, y: abs(p - y)),
        ("percentage", lambda p, y: abs(p - y) / y),
        (rl.losses.Pinball(0.9), lambda p, y: np.maximum(0.9 * (y - p), 0.1 * (p - y))),
        ("log", lambda p, y: -np.log(np.where(y == 1, p, 1 - p))),
    ],
    ids=lambda value: str(value)[:9],
)
def test_the_report_matches_numpy_and_scipy(loss, formula):
    table, y = chances() if loss == "log" else forecasts()
    table[::5, 1] = NAN
    blender = rl.Blender(loss)
    predictions = blender.learn(table, y)
    report = blender.report() if loss == "squared" else blender.hindsight(table, y)
    filled = np.where(np.isnan(table), predictions[:, None], table)
    best = optimize.minimize(
        lambda u: formula(filled @ u, y).mean() / report.loss,
        np.full(4, 0.25),
        method="SLSQP",
        bounds=[(0, 1)] * 4,
        constraints={"type": "eq", "fun": lambda u: u.sum() - 1},
        tol=1e-12,
    )
    assert report.loss == pytest.approx(formula(predictions, y).mean())
    assert report.baseline_loss == pytest.approx(formula(np.nanmean(table, axis=1), y).mean())
    assert report.best_expert_loss == pytest.approx(formula(filled, y[:, None]).mean(0).min())
    attained = formula(filled @ list(report.best_mixture.values()), y).mean()
    assert report.best_mixture_loss == pytest.approx(attained)
    assert 0.999 < attained / (best.fun * report.loss) < 1.00001  # SciPy stops short at a kink
    assert report.regret <= report.regret_at_most <= report.bound
    with pytest.raises(rl.InputError, match="exactly the rows"):
        blender.hindsight(table[1:], y[1:])


@pytest.mark.parametrize("row", [0, 100])
@pytest.mark.parametrize("in_target", [True, False])
def test_the_default_recovers_from_a_wild_value(row, in_target):
    table, y = forecasts(3000)
    clean = np.mean((rl.Blender().learn(table, y) - y)[1000:] ** 2)
    (y if in_target else table[:, 1])[row] = 1e12
    assert np.mean((rl.Blender().learn(table, y) - y)[1000:] ** 2) < 1.15 * clean


@pytest.mark.parametrize(
    ("table", "y", "message"),
    [
        ([[1, 2, 3]], [1], "3 columns of forecasts, and there were 2"),
        ([[1, 2], [1, math.inf]], [1, 1], "row 1, column '1'"),
        ([[1, 2], [1, 1e200]], [1, 1], "row 1, column '1'"),
        ([[1, 2]], [1, 2], "1 rows, and y has 2"),
        ([[1, 2], [1, 2]], [1, 0], "row 1, column 'y'"),
        ([{"0": 1, "new": "x"}], [1], "'x' is not a number"),
        (pl.DataFrame({"0": [1], "day": ["Monday"]}), [1], "'day' holds text"),
        (pl.DataFrame({"0": [1] * 9, "n": range(900, 909)}), [2] * 9, "'n' is implausible"),
    ],
)
def test_bad_input_changes_nothing(table, y, message):
    blender = rl.Blender("percentage")
    blender.learn([[1, 2], [3, 5]], [2, 3])
    before = pickle.dumps(blender)
    with pytest.raises(rl.InputError, match=message):
        blender.learn(table, y)
    with pytest.raises(rl.InputError):
        blender.learn_one([1, math.inf], 1)
    with pytest.raises(rl.InputError):
        blender.learn_one([1, 2], 0)
    assert pickle.dumps(blender) == before


@pytest.mark.parametrize("factor", [0, 2, 30, 1000])
def test_an_expert_in_the_wrong_units_costs_little_and_can_come_back(factor):
    table, y = forecasts(2000)
    clean, blender = rl.Blender().learn(table, y), rl.Blender()
    predictions = blender.learn(np.column_stack([table, y * factor]), y)
    assert np.mean((predictions - y)[100:] ** 2) < 1.15 * np.mean((clean - y)[100:] ** 2)
    blender.learn(np.column_stack([table, y]), y)
    assert blender.weights_[4] > 0.9
    assert blender.report().regret_at_most <= blender.report().bound


def test_a_high_quantile_of_rare_spikes_is_not_benched_for_being_far_off():
    y = 100.0 * (np.random.default_rng(0).random(5000) < 0.02)
    blender = rl.Blender(rl.losses.Pinball(0.999))
    assert blender.learn(np.full((5000, 2), [0, 100]), y)[2000:].mean() > 90


@pytest.mark.parametrize(
    "settings",
    [
        {"loss": "hinge"},
        {"rule": "softbayes"},
        {"rule": "aggregating"},
        {"rule": "exp3"},
        {"rule": "aggregating", "loss": "log", "gradient_trick": True},
        {"delay": -1},
    ],
    ids=str,
)
def test_settings_that_cannot_work_are_refused(settings):
    with pytest.raises(rl.InputError):
        rl.Blender(**settings)


def test_real_forecasts(data):
    table = pl.read_csv(data / "experts/electric_load_experts.csv")
    y = pl.read_csv(data / "experts/electric_load_targets.csv")["x"]
    default, poly = rl.Blender(), rl.Blender(rule="mlpoly")
    default.learn(table, y), poly.learn(table, y)
    report = default.report()
    assert report.rmse <= 1457
    assert round(poly.report().rmse, -1) == 1460  # opera's figures
    others = np.sqrt([report.best_expert_loss, report.baseline_loss, report.best_mixture_loss])
    assert others == pytest.approx([1479.8, 1560.2, 1442.4], abs=0.05)
    assert list(report.best_mixture.values()) == pytest.approx([0.719, 0.201, 0.0799], abs=5e-4)


@pytest.mark.parametrize("by", [None, "store"])
def test_dicts_with_gaps_and_keys_are_blended_as_a_batch_is(by, monkeypatch):
    table, y = forecasts(absent=0.2)
    rows = [{k: None if v != v else v for k, v in enumerate(row)} for row in table.tolist()]
    rows = [row | {by: ("a", 7, "7")[i % 3]} if by else row for i, row in enumerate(rows)]
    expected, blender = rl.Blender(by=by).learn(rows, y), rl.Blender(by=by)
    blender.learn(rows[:2], y[:2])
    monkeypatch.delattr(rl.Blender, "learn")  # familiar rounds must not need the path for batches
    singly = [blender.learn_one(row, target) for row, target in zip(rows[2:], y[2:], strict=True)]
    np.testing.assert_array_equal(singly, expected[2:])


def test_a_page_has_the_best_mixture_of_more_experts_than_running_sums_cover():
    random = np.random.default_rng(0)
    y = random.normal(size=400)
    X = y[:, None] + random.normal(size=(400, 257))
    page = rl.learn_with_report(blender := rl.Blender(), X, y)
    assert blender.report().regret is None
    assert float(page.figures["regret a row"]) == pytest.approx(
        blender.hindsight(X, y).regret, 1e-3
    )
