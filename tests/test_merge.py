import copy

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss

import regretless as rl


def table(rows, seed=0, towns=6):
    """Unlike units, gaps and a category, with the score that they explain."""
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    town, gap = random.integers(towns, size=rows), random.random(rows) < 0.2
    score = a + np.where(gap, 0.7, -0.5 * b) + np.sin(town)
    columns = {"a": 1e6 + 30 * a, "b": np.where(gap, np.nan, 1e-3 * b + 5)}
    return pl.DataFrame(columns | {"town": [f"t{t}" for t in town]}), score, random


def design(X):
    dummies = X["town"].to_dummies().to_numpy()
    return np.c_[X["a"] - 1e6, 1e3 * (X["b"].fill_nan(5) - 5), X["b"].is_nan(), dummies]


def learn_apart(model, X, y, shards):
    parts = np.array_split(np.arange(len(y)), shards)
    return [copy.deepcopy(model).partial_fit(X[part], y[part]) for part in parts]


@pytest.mark.parametrize("order", ["shuffled", "by a", "by town", "gaps first"])
def test_merged_regressors_are_least_squares_on_all_rows(order):
    X, score, random = table(6000)
    y = 500 + 20 * (score + random.normal(size=len(X)))
    keys = {"shuffled": np.zeros(len(X)), "by a": X["a"], "by town": X["town"]}
    ranks = np.argsort(keys.get(order, ~X["b"].is_nan()).__array__(), kind="stable")
    parts = [random.permutation(part) for part in np.array_split(ranks, 7)]
    models, played = [rl.Regressor() for _ in parts], np.empty(len(y))
    for model, part in zip(models, parts, strict=True):
        played[part] = model.learn(X[part], y[part])
    merged, best = rl.merge(models), LinearRegression().fit(design(X), y).predict(design(X))
    least, report = np.mean((best - y) ** 2), merged.report()
    assert np.mean((merged.predict(X) - y) ** 2) < 1.005 * least
    assert (report.rows, report.regret_is_exact) == (len(y), True)
    assert report.loss == pytest.approx(np.mean((played - y) ** 2))
    assert report.loss - report.regret_at_most == pytest.approx(least, rel=1e-7)


@pytest.mark.parametrize("towns", [6, 6000])
def test_the_certificate_has_the_sums_of_the_scores_played(towns):
    X, score, random = table(12_000, towns=towns)
    X, y = X.fill_nan(5.0) if towns > 6 else X, score + random.logistic(size=len(X)) > 0
    models, slopes = [], []
    for part in np.array_split(np.arange(len(y)), 2):
        models.append(rl.Classifier(rule=rl.rules.OGD(1e-13), domain=rl.domains.Ball(2.0)))
        slopes.append(models[-1].learn(X[part], y[part])[:, 1] - y[part])
    merged, slopes = rl.merge(models), np.concatenate(slopes)
    found = merged.hindsight(X, y, passes=30)
    assert found.regret_at_least <= merged.report().regret_at_most + 1e-9
    job = merged._dicts.model
    rows = job.encoder.encode(job.block(X), slice(0, len(X)), np.zeros(len(X), bool))
    tail = np.bincount(rows.slots, slopes, len(job.stream.evidence.tail))
    np.testing.assert_allclose(job.stream.evidence.tail[:, 0], tail, atol=1e-9)
    dense = slopes @ (rows.dense - job.stream.evidence.origin)
    np.testing.assert_allclose(job.stream.evidence.dense[0], dense, rtol=1e-6)


SETTINGS = [{}, {"bins": 8}, {"l1": 0.01}, {"by": "town"}, {"rule": "ogd"}]
SETTINGS += [{"rule": "adagrad", "l1": 0.001, "l2": 0.01}]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_forks_merge_back_into_their_parent(settings):
    X, score, random = table(3001, towns=40)
    X, y = X.with_columns(pl.col("a") / 30 - 1e6 / 30), score + random.normal(size=len(X))
    parent = rl.Regressor(**settings).partial_fit(X, y)
    merged, before = rl.merge(rl.fork(parent, 3)), parent.report()
    np.testing.assert_allclose(merged.predict(X), parent.predict(X), atol=0.08)
    np.testing.assert_allclose(merged.predict_interval(X), parent.predict_interval(X), atol=0.1)
    after = merged.report()
    assert (after.rows, after.keys) == (before.rows, before.keys)
    assert after.loss == pytest.approx(before.loss)
    assert after.regret_at_most == pytest.approx(before.regret_at_most, rel=0.03)


@pytest.mark.parametrize(("towns", "shards", "allowed"), [(6, 8, 1.002), (5000, 2, 1.01)])
def test_shards_lose_little_against_one_pass(towns, shards, allowed):
    X, score, random = table(120_000, towns=towns)
    y, seen = score + random.logistic(size=len(X)) > 0, 100_000
    single = rl.Classifier().partial_fit(X[:seen], y[:seen])
    merged = rl.merge(learn_apart(rl.Classifier(), X[:seen], y[:seen], shards))
    one, many = (log_loss(y[seen:], m.predict_proba(X[seen:])) for m in (single, merged))
    assert many < allowed * one


def test_shards_may_have_met_different_classes():
    random = np.random.default_rng(0)
    labels = random.integers(3, size=3000)
    X = np.eye(3)[labels] * 4 + random.normal(size=(3000, 3))
    first = (labels < 2) & (np.arange(3000) < 1500)
    merged = rl.merge(rl.Classifier().partial_fit(X[own], labels[own]) for own in (first, ~first))
    assert merged.classes_.tolist() == [0, 1, 2]
    assert merged.score(X, labels) > 0.98


def test_equal_shards_of_a_rule_are_one_shard():
    X = sparse.random(300, 5000, 0.01, "csr", random_state=0)
    model = rl.Regressor(rule=rl.rules.OGD(0.1)).partial_fit(X, np.arange(300) % 5)
    np.testing.assert_allclose(rl.merge([model] * 3).coef_, model.coef_, atol=1e-12)


def test_a_key_keeps_its_effect_though_its_shard_knew_no_other():
    X, score, random = table(4000, towns=2)
    y = score + 5 * (X["town"] == "t1").to_numpy() + 0.1 * random.normal(size=len(X))
    parts = [(X["town"] == town).to_numpy() for town in ("t0", "t1")]
    merged = rl.merge(rl.Regressor(by="town").partial_fit(X.filter(p), y[p]) for p in parts)
    assert np.mean((merged.predict(X) - y) ** 2) < 0.02  # the noise is 0.01; ignoring keys, 6


def test_a_merged_model_saves_goes_on_and_leaves_its_parts_alone(tmp_path):
    X, score, _ = table(24_000, towns=9000)
    models = learn_apart(rl.Regressor(hash_bits=14), X, score, 2)
    before = models[0].predict(X)
    merged = rl.merge([*models, rl.Regressor(hash_bits=14)])
    merged.save(tmp_path / "m.rgl")
    played = merged.learn(X, score)
    np.testing.assert_array_equal(rl.load(tmp_path / "m.rgl").learn(X, score), played)
    np.testing.assert_array_equal(models[0].predict(X), before)
    assert np.mean((played - score) ** 2) < score.var() / 4


def test_what_cannot_merge_is_refused_by_name():
    X, y, _ = table(400)

    def learnt(X=X, **settings):
        return rl.Regressor(**settings).partial_fit(X, y)

    for models, cause in [
        ([], "at least one"),
        ([rl.Blender()], "not a Blender"),
        ([learnt(), learnt(l2=1)], "l2 differs"),
        ([learnt(), learnt(X.drop("b"))], "the column 'b'"),
        ([learnt(), learnt(X.cast({"b": pl.String}))], "'b' is a category in one"),
        ([learnt(bins=4), learnt(X.reverse(), bins=4)], "different bins"),
        ([learnt(bins=4), learnt(X.with_columns(b=None), bins=4)], "'b' has bins in only some"),
        ([learnt(delay=3)], "delay"),
        ([rl.Regressor(rule="vaw")], "VAW"),
    ]:
        with pytest.raises(rl.InputError, match=cause):
            rl.merge(models)


def test_forks_of_a_model_with_fewer_rows_than_forks_share_its_bins():
    X, y, _ = table(602)
    forks = rl.fork(rl.Regressor(bins=4).partial_fit(X[:2], y[:2]), 3)
    taught = [fork.partial_fit(X[2 + k :: 3], y[2 + k :: 3]) for k, fork in enumerate(forks)]
    assert rl.merge(taught).report().rows == 602


def test_models_with_more_columns_than_newton_takes_keep_their_categories_apart():
    random = np.random.default_rng(0)
    numbers, towns = random.normal(size=(3000, 258)), random.choice(["a", "b", "c"], 3000)
    X = pl.DataFrame(numbers).with_columns(town=pl.Series(towns))
    y = numbers[:, :256] @ random.normal(size=256) + 5 * (towns == "b")
    merged = rl.merge(rl.Regressor().partial_fit(X[half::2], y[half::2]) for half in range(2))
    assert np.abs(merged.predict(X) - y).mean() < 0.05 * y.std()
