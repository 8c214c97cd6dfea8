import importlib
import pickle
import random
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from river import (
    anomaly,
    bandit,
    checks,
    compose,
    datasets,
    evaluate,
    feature_extraction,
    linear_model,
    metrics,
    preprocessing,
    utils,
)

import regretless as rl
from regretless import river as rr


def transactions(rows):
    """Dicts of numbers, each with 1 if it was drawn four times as wide as the others."""
    generator = np.random.default_rng(0)
    odd = generator.random(rows) < 0.03
    X = generator.normal(size=(rows, 8)) * np.where(odd, 4, 1)[:, None]
    dicts = [dict(zip("abcdefgh", x, strict=True)) for x in X.tolist()]
    return list(zip(dicts, odd.astype(int).tolist(), strict=True))


def untidy(rows):
    """Keys that come and go, text and None, with a label that first comes halfway."""
    generator = random.Random(0)
    for row in range(rows):
        label = generator.choice(["ant", "cat", "bee"][: 2 if row < rows // 2 else 3])
        x = {"call": label[0] if generator.random() < 0.9 else None, 7: generator.random()}
        if generator.random() < 0.5:
            x["legs"] = 4 if label == "cat" else 6
        if row > rows // 3:
            x[f"seen {generator.randrange(100)}"] = 1
        yield x, label


@pytest.mark.parametrize("kind", [rr.Classifier, rr.Regressor, rr.Detector])
def test_rivers_own_checks(kind, monkeypatch):
    # River would download its data for detectors.
    monkeypatch.setattr(datasets, "CreditCard", lambda: SimpleNamespace(take=transactions))
    random.seed(0)
    assert not kind()._unit_test_skips()
    checks.check_estimator(kind())


@pytest.mark.parametrize(
    ("data", "ours", "theirs", "metric"),
    [
        (datasets.Phishing, rr.Classifier, linear_model.LogisticRegression, metrics.LogLoss),
        (datasets.TrumpApproval, rr.Regressor, linear_model.LinearRegression, metrics.MSE),
    ],
)
def test_progressive_validation_beats_rivers_linear_model(data, ours, theirs, metric):
    alone, piped, peer = (
        evaluate.progressive_val_score(data(), model, metric()).get()
        for model in (ours(), *(preprocessing.StandardScaler() | kind() for kind in (ours, theirs)))
    )
    assert max(alone, piped) < peer


def test_river_measures_the_loss_that_the_report_gives():
    model = rr.Regressor()
    error = evaluate.progressive_val_score(datasets.TrumpApproval(), model, metrics.MSE())
    assert error.get() == pytest.approx(model.report().loss)


def test_one_boolean_seen_leaves_a_chance_for_the_other():
    model = rr.Classifier()
    model.learn_one({"x": 1}, True)
    chances = model.predict_proba_one({"x": 1})
    assert 0 < chances[False] <= chances[True] == 1 - chances[False]


def test_untidy_dicts_and_a_late_label():
    late = utils.Rolling(metrics.Accuracy, 200)
    assert evaluate.progressive_val_score(untidy(1000), rr.Classifier(), late).get() > 0.9


def test_words_from_a_pipeline():
    texts = [(f"word{row} was {mood}", mood) for row, mood in enumerate(["good", "bad"] * 150)]
    model = feature_extraction.BagOfWords() | rr.Classifier()
    assert evaluate.progressive_val_score(texts, model, metrics.Accuracy()).get() > 0.95


def test_weights_reach_the_model():
    rows = [({"x": 1.0}, y, {"w": w}) for y, w in [(0.0, 1.0), (8.0, 3.0), (99.0, 0.0)] * 100]
    evaluate.progressive_val_score(rows, model := rr.Regressor(), metrics.MAE())
    assert model.predict([{"x": 1.0}]) == pytest.approx(6, abs=0.3)


@pytest.mark.parametrize("library", [pd, pl])
def test_mini_batches_equal_their_rows(library):
    rows, one, many = list(untidy(240)), rr.Classifier(), rr.Classifier()
    for start in range(0, 240, 50):
        dicts = [{str(key): v for key, v in x.items()} for x, _ in rows[start : start + 50]]
        labels = [label for _, label in rows[start : start + 50]]
        X = library.DataFrame(dicts)
        assert list(many.predict_many(X)) == [one.predict_one(x) for x in dicts]
        chances, expected = many.predict_proba_many(X), [one.predict_proba_one(x) for x in dicts]
        assert isinstance(chances, library.DataFrame)
        for label in expected[0]:
            assert_allclose(chances[label], [row[label] for row in expected], atol=1e-4)
        many.learn_many(X, library.Series(labels))
        for x, label in zip(dicts, labels, strict=True):
            one.learn_one(x, label)
    assert list(chances.columns) == ["ant", "bee", "cat"]


def test_a_pipeline_of_mini_batches_keeps_the_index():
    X = pd.DataFrame({"x": np.arange(200.0) % 7, "id": range(200)}, index=range(500, 700))
    model = compose.Select("x") | rr.Regressor()
    assert list(model.predict_many(X)) == [0] * 200
    model.learn_many(X, 3 * X["x"], w=pd.Series(2.0, X.index))
    pd.testing.assert_series_equal(model.predict_many(X), 3 * X["x"], check_names=False, atol=0.1)


def test_a_bad_mini_batch_teaches_nothing():
    model = rr.Classifier()
    with pytest.raises(rl.InputError, match="row 2, column 'x'"):
        model.learn_many(pd.DataFrame({"x": [1, 2, np.inf]}), pd.Series(["a", "b", "c"]))
    assert model.report().rows == 0


def test_a_quantile_filter_keeps_the_odd_rows_out():
    guard = anomaly.QuantileFilter(rr.Detector(), q=0.95, protect_anomaly_detector=False)
    caught = metrics.Recall()
    for row, (x, is_odd) in enumerate(transactions(1500)):
        if row > 300:
            caught.update(is_odd, guard.classify(guard.score_one(x)))
        guard.learn_one(x)
    assert caught.get() > 0.9


def test_a_detector_takes_untidy_dicts_after_a_table():
    detector = rr.Detector()
    detector.learn_many(pd.DataFrame({"call": ["a", "c"], 7: [0.1, 0.9]}))
    for x, _ in untidy(90):
        detector.learn_one(x)
    assert "legs" in detector.feature_names_in_
    assert (
        detector.score_one({"call": "a", 7: 50.0}) > 3 > detector.score_one({"call": "a", 7: 0.5})
    )


def test_a_detectors_stream_may_begin_with_blank_rows():
    detector = rr.Detector()
    for x in ({}, {"a": None}, {"a": 1.0}, {"a": None}):
        assert detector.score_one(x) == detector.learn_one(x).score
    assert detector.report().rows == 2


def test_a_clone_takes_new_settings_and_no_learning():
    model = rr.Regressor(loss=rl.losses.Squared())
    model.learn_one({"x": 1}, 5)
    twin = model.clone({"l2": 0.5})
    assert (type(twin), twin.l2, twin.loss, twin.report().rows) == (
        rr.Regressor,
        0.5,
        model.loss,
        0,
    )


def test_a_model_file_opens_as_a_river_estimator(tmp_path):
    model = rl.Classifier(l2=0.01)
    model.learn(*map(list, zip(*untidy(60), strict=True)))
    model.save(tmp_path / "m.rgl")
    loaded = rr.load(tmp_path / "m.rgl")
    assert (type(loaded), loaded.l2) == (rr.Classifier, 0.01)
    assert loaded.predict_proba_one({"call": "a"}) == model.predict_proba_one({"call": "a"})
    rl.Bandit(2).save(tmp_path / "b.rgl")
    with pytest.raises(rl.InputError, match="holds a Bandit"):
        rr.load(tmp_path / "b.rgl")


def test_a_policy_chooses_as_its_bandit_does():
    policy, plain = rr.Policy(seed=1).clone(), rl.Bandit(["a", "b"], seed=1)
    for round in range(300):
        if round == 100:
            policy = pickle.loads(pickle.dumps(policy))
            plain.add_arm("c")
        choice = plain.choose()
        assert policy.pull(plain.arms[:: 1 if round == 0 else -1]) == choice.arm
        policy.update(choice.arm, float(choice.arm == "c"))
        plain.reward(choice, choice.arm == "c")
    assert_array_equal(policy.bandit.weights_, plain.weights_)
    assert policy.ranking[0] == "c"
    with pytest.raises(rl.InputError, match="'c' is not offered"):
        policy.pull(["a", "b"])
    with pytest.raises(rl.InputError, match="no pull of the arm 'a'"):
        policy.update("a", 1.0)


def test_a_policy_learns_from_a_replayed_log():
    logged = np.random.default_rng(0).integers(3, size=3000).tolist()
    history = [([0, 1, 2], None, arm, float(arm == 2)) for arm in logged]
    total, used = bandit.evaluate_offline(rr.Policy(seed=0), history)
    assert total.get() / used > 0.8


def test_without_river_the_import_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "river", None)
    monkeypatch.delitem(sys.modules, "regretless.river")
    with pytest.raises(ImportError, match=r'pip install "\.\[river\]"'):
        importlib.import_module("regretless.river")
