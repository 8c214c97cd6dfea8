"""What holds for every learner: chunking, predicting and saving change nothing."""

import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from streams import clone_state, fingerprint, regression, shop

import regretless as rl

KINDS = [getattr(rl.rules, name) for name in rl.rules.__all__]
RULES = [kind for kind in KINDS if kind.suits_linear_models and not kind.__abstractmethods__]
MODELS = [
    rl.Regressor(),
    rl.Regressor(l2=0.01),
    rl.Classifier(),
    *(rl.Regressor(rule=rule(), l2=0.01 * (rule is not rl.rules.VAW)) for rule in RULES),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=repr)


def task(model, rows=400, classes=2):
    table, y = shop(rows)
    if isinstance(model, rl.Regressor):
        return table, y, {}
    return table, np.digitize(y, [2, 5][: classes - 1]), {"classes": range(classes)}


@every_model
@pytest.mark.parametrize("classes", [2, 3])
def test_any_chunking_gives_the_same_bits(model, classes):
    table, y, declared = task(model, 6000, classes)
    table = table.with_columns(code=pl.int_range(6000).cast(pl.String))  # overflows into hashing
    whole, pieces = clone(model), clone(model)
    expected = whole.learn(table, y, **declared)
    cuts = [*range(12), 40, 41, 700, 4095, 4096, 5999, 6000]
    parts = [pieces.learn(table[a:b], y[a:b], **declared) for a, b in pairwise(cuts)]
    np.testing.assert_array_equal(np.concatenate(parts), expected)
    assert fingerprint(pieces) == fingerprint(whole)


def test_a_call_that_runs_on_two_threads_gives_the_same_bits():
    X, y = regression(300_000)
    whole, pieces = rl.Regressor().partial_fit(X, y), rl.Regressor()
    for start in range(0, len(y), 50_000):
        pieces.partial_fit(X[start : start + 50_000], y[start : start + 50_000])
    assert fingerprint(pieces) == fingerprint(whole)


def test_threads_may_share_a_model_for_steady_predictions():
    table, y = shop(20_000)
    model = rl.Regressor(bins=8, interact="all").partial_fit(table, y)
    calls = [(name, table[k::8]) for k in range(8) for name in ("predict", "predict_interval")]
    alone = clone_state(model)
    with ThreadPoolExecutor(4) as threads:
        together = threads.map(lambda call: getattr(model, call[0])(call[1]), calls)
    for (name, rows), answers in zip(calls, together, strict=True):
        np.testing.assert_array_equal(answers, getattr(alone, name)(rows))


@every_model
def test_predicting_and_reporting_change_nothing(model):
    table, y, _ = task(model)
    model = clone(model).partial_fit(table[:200], y[:200])
    before, strange = fingerprint(model), table.with_columns(town=pl.lit("Lima"), price=1e30)
    model.predict(strange), model.predict(strange, live=True), model.report(), model.coef_
    model.predict_one({"town": "Quito", "novel": 3.0})
    model.learn(strange[:3], [None] * 3)
    assert fingerprint(model) == before


@every_model
def test_the_live_prediction_is_the_one_that_learn_returns(model):
    table, y, _ = task(model)
    model = clone(model).partial_fit(table[:200], y[:200])
    predict = getattr(model, "predict_proba", model.predict)
    np.testing.assert_array_equal(
        predict(table[200], live=True), model.learn(table[200], y[200:201])
    )


@every_model
@pytest.mark.parametrize("rows", [2, 250])
def test_saving_and_pickling_resume_exactly(model, rows, tmp_path):
    table, y, declared = task(model)
    model = clone(model).partial_fit(table[:rows], y[:rows], **declared)
    model.save(tmp_path / "m.rgl")
    copies = [rl.load(tmp_path / "m.rgl"), clone_state(model)]
    expected = model.learn(table[rows:], y[rows:])
    for copy in copies:
        assert type(copy) is type(model)
        np.testing.assert_array_equal(copy.learn(table[rows:], y[rows:]), expected)
        assert fingerprint(copy) == fingerprint(model)
    assert copies[0].l2 == model.l2


def test_a_new_process_resumes_exactly(tmp_path):
    table, y = shop(3)
    rl.Regressor().partial_fit(table[:2], y[:2]).save(tmp_path / "m.rgl")
    learn = f"m.learn_one({table.row(2, named=True)}, {y[2]})"
    code = f"import regretless as rl; m = rl.load('m.rgl'); {learn}; m.save('m.rgl')"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    unbroken = rl.Regressor().partial_fit(table, y)
    np.testing.assert_array_equal(rl.load(tmp_path / "m.rgl").coef_, unbroken.coef_)


@every_model
def test_it_still_counts_and_learns_after_two_billion_rows(model):
    table, y, _ = task(model, 3000)
    model = clone(model).partial_fit(table[:10], y[:10])
    stream = model._dicts.model.stream
    stream.ledger.rows = stream.learner.rows = 2**31
    before = model.coef_
    model.learn(table, y)
    assert model.report().rows == 2**31 + 3000
    assert np.isfinite(model.coef_).all()
    assert not np.array_equal(model.coef_.ravel()[:2], before.ravel()[:2])


def test_memory_is_flat_over_many_calls_and_loads(tmp_path):
    model = rl.Regressor().partial_fit(*shop())
    model.save(tmp_path / "m.rgl")

    def work():
        for turn in range(20_000):
            model.learn_one({"price": 1.0 * turn, "town": "Oslo", "size": 0.5}, 1.0)
        for _ in range(50):
            rl.load(tmp_path / "m.rgl").predict_one({"price": 1.0})

    work()
    tracemalloc.start()
    work()
    retained, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert retained < 500_000


def test_searches_reach_the_settings_of_parts():
    search = GridSearchCV(rl.Regressor(rule=rl.rules.OGD()), {"rule__step": [1e-7, 0.02]}, cv=2)
    assert search.fit(*regression()).best_params_ == {"rule__step": 0.02}


@dataclass
class Lopsided(rl.losses.Loss):
    """Squared error that costs more when the score is too low."""

    low: float = 9.0

    def value(self, score, target):
        return self.slope(score, target) * (score - target) / 2

    def slope(self, score, target):
        return 2 * (score - target) * (self.low if score < target else 1.0)


def test_a_loss_of_ones_own_plugs_in_and_stays_out_of_model_files(tmp_path):
    y = np.random.default_rng(0).normal(size=20_000)
    model = rl.Regressor(loss=Lopsided(), rule=rl.rules.OGD(0.0005))
    model.learn(np.zeros((len(y), 1)), y)
    assert model.intercept_ == pytest.approx(0.862, abs=0.1)  # the normal's 0.9 expectile
    with pytest.raises(rl.InputError, match="cannot hold your own Lopsided"):
        model.save(tmp_path / "m.rgl")
    assert not list(tmp_path.iterdir())
