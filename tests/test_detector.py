"""The models of normality, on tables: against other libraries, and on awkward rows."""

import json
import logging

import numpy as np
import polars as pl
import pytest
from scipy import sparse, stats
from sklearn import cluster, decomposition
from sklearn.base import clone
from sklearn.datasets import load_digits, make_blobs
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from streams import shop

import regretless as rl
from regretless.anomaly import PCA, Autoencoder, KMeans, contaminate, evaluate

MODELS = ["pool", "gaussian", "pca", "kmeans", "autoencoder"]


def correlated(rows=2000, columns=6, seed=0):
    random = np.random.default_rng(seed)
    mixed = random.normal(size=(rows, 2)) @ np.random.default_rng(1).normal(size=(2, columns))
    return mixed + 0.2 * random.normal(size=(rows, columns))


def frozen_auc(model, train, test, labels):
    return roc_auc_score(labels, -model.fit(train).score_samples(test))


def on_every_row(model, X):
    return rl.Detector(model=model, trim=0).fit(X, calibration=X)


def test_the_gaussian_is_scipys():
    X = correlated() * [1, 10, 100, 1e-3, 1, 1] + 50
    detector = on_every_row("gaussian", X)
    expected = stats.multivariate_normal(np.zeros(6), np.corrcoef(X.T)).logpdf(stats.zscore(X))
    expected -= np.log(X.std(axis=0)).sum()
    assert np.abs(detector.log_density(X) - expected).mean() < 0.1
    tau = np.exp(np.quantile(expected, 0.1))
    assert (detector.level_set(X, tau) != (expected <= np.log(tau))).mean() < 0.02
    with pytest.raises(rl.InputError, match="only model='gaussian'"):
        rl.Detector().fit(X).log_density(X)


def test_pca_is_scikit_learns_on_columns_scaled_by_their_range():
    X = correlated(1001)
    scaled = X / np.abs(X - np.median(X, axis=0)).max(axis=0)
    pca = decomposition.PCA(2).fit(scaled)
    errors = np.linalg.norm(scaled - pca.inverse_transform(pca.transform(scaled)), axis=1)
    assert np.corrcoef(errors, -on_every_row(PCA(2), X).score_samples(X))[0, 1] > 1 - 1e-9


def test_kmeans_finds_scikit_learns_centres():
    X, _ = make_blobs(900, centers=[[0, 0], [9, 1], [4, 8]], random_state=0)
    ours, theirs = on_every_row(KMeans(3), X).centres_, cluster.KMeans(3, n_init=3).fit(X)
    np.testing.assert_allclose(np.sort(ours, 0), np.sort(theirs.cluster_centers_, 0), atol=0.02)


def test_the_autoencoder_learns_a_curve_that_pca_cannot():
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, 2500)
    X = np.column_stack([x, 2 * x * x]) + 0.02 * random.normal(size=(2500, 2))
    test, labels = contaminate(X[1500:], 0.2, "uniform")
    assert frozen_auc(rl.Detector(model=Autoencoder(1), trim=0), X[:1500], test, labels) > 0.9
    assert frozen_auc(rl.Detector(model="pca", trim=0), X[:1500], test, labels) < 0.75


def test_pca_ranks_the_point_off_the_line_first():
    line = np.linspace(-2, 2, 11)
    X = np.vstack([np.column_stack([line, line + 0.05 * np.cos(9 * line)]), [1, -1]])
    assert rl.Detector(model="pca").fit(X).score_samples(X).argmin() == 11
    assert rl.Detector(model="pca").partial_fit(X).score_samples(X).argmin() == 11


@pytest.mark.parametrize("model", MODELS)
def test_identical_rows_raise_no_alarm_but_a_change_does(model):
    X, detector = np.full((1000, 3), 0.1), rl.Detector(model=model)
    found = detector.learn(X)
    assert not found.alarm.any()
    assert (found.p_value == 1).all()
    assert (clone(detector).fit(X).predict(X) == 1).all()
    assert detector.learn([[0.1, 0.2, 0.1]]).alarm[0]


def test_kmeans_gets_distinct_centres_after_identical_first_rows():
    points = np.array([[0.0, 0], [5, 0], [0, 5]])
    X = np.vstack([np.zeros((20, 2)), np.tile(points, (30, 1))])
    centres = rl.Detector(model=KMeans(3)).partial_fit(X).centres_
    np.testing.assert_allclose(np.unique(centres.round(9), axis=0), np.unique(points, axis=0))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("kind", "distance"), [("far", 10), ("cluster", 10), ("far", 1e9)])
def test_a_tenth_of_far_outliers_costs_under_two_points(model, kind, distance):
    train, (test, labels) = correlated(), contaminate(correlated(seed=2), 0.2, "shuffle")
    clean = frozen_auc(rl.Detector(model=model), train, test, labels)
    spoilt, replaced = contaminate(train, 0.1, kind, distance)
    detector = rl.Detector(model=model)
    assert frozen_auc(detector, spoilt, test, labels) > clean - 0.02 > 0.9
    assert roc_auc_score(replaced, -detector.score_samples(spoilt)) > 0.99


def test_without_trimming_a_cluster_of_outliers_becomes_normal():
    spoilt, replaced = contaminate(correlated(), 0.1, "cluster")
    assert frozen_auc(rl.Detector(trim=0), spoilt, spoilt, replaced) < 0.9
    assert roc_auc_score(replaced[500:], rl.Detector().learn(spoilt).score[500:]) > 0.99


def test_trimming_keeps_every_one_of_many_clusters():
    X, blob = make_blobs(4000, 10, centers=10, random_state=0)
    p_values = rl.Detector().fit(X[:3000]).p_values(X[3000:])
    assert min(np.median(p_values[blob[3000:] == k]) for k in range(10)) > 0.15


def test_a_rare_digit_is_found_at_least_as_well_as_by_isolation_forest():
    X, digits = load_digits(return_X_y=True)
    aucs = []
    for rare in range(0, 10, 2):
        keep = (digits != rare) | (np.arange(len(X)) % 7 == 0)
        models = rl.Detector(), IsolationForest(n_estimators=50, random_state=0)
        aucs.append([frozen_auc(m, X[keep], X[keep], digits[keep] == rare) for m in models])
    assert np.greater(*np.mean(aucs, axis=0))


def test_the_reference_tables(data):
    frozen, streamed = [], []
    for path in sorted((data / "anomalies").glob("*.npz")):
        with np.load(path) as arrays:
            X, y = arrays["X"], arrays["y"]
        train, test, _, truth = train_test_split(X, y, test_size=0.3, stratify=y, random_state=7)
        frozen.append(frozen_auc(rl.Detector(), train, test, truth))
        order = np.random.default_rng(7).permutation(len(y))
        streamed.append(roc_auc_score(y[order], rl.Detector().learn(X[order]).score))
    assert len(frozen) == 8
    assert np.mean(frozen) >= 0.935
    assert np.mean(streamed) >= 0.91


def test_units_and_origins_change_no_score():
    X = correlated(600)
    moved = X * [1e-150, 1e150, 3, 1, 1, 1] + [0, 0, 1.7e6, 0, 0, 0]
    np.testing.assert_allclose(
        rl.Detector().learn(moved).score, rl.Detector().learn(X).score, atol=1e-5
    )


@pytest.mark.parametrize("wild", [1e-200, 1e12, 1e200, -1.7e308])
@pytest.mark.parametrize("row", [0, 3, 300])
def test_one_wild_value_ruins_nothing(wild, row):
    X, labels = contaminate(correlated(), 0.05, "shuffle")
    X[row, 2] = wild
    scores = rl.Detector().learn(X).score
    assert np.isfinite(scores).all()
    assert roc_auc_score(labels[500:], scores[500:]) > 0.93


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (300, 1), (40, 300)])
def test_constant_and_duplicated_columns_and_few_rows_give_finite_scores(shape):
    X = np.random.default_rng(0).normal(size=shape)
    X = np.column_stack([X, X[:, 0], np.full(len(X), 7.0), np.full(len(X), np.nan)])
    assert np.isfinite(rl.Detector().learn(X).score).all()
    assert np.isfinite(rl.Detector().fit(X).score_samples(X)).all()


def test_a_gap_is_no_anomaly_even_where_it_hides_a_correlation():
    X = correlated()
    detector, holed = rl.Detector().fit(X), X.copy()
    holed[:, 0] = np.nan
    assert (detector.predict(holed) == -1).mean() < 0.02
    holed[:, 0] = np.median(X[:, 0])
    assert (detector.predict(holed) == -1).mean() > 0.05


def test_a_value_in_a_mostly_empty_column_is_no_anomaly():
    X = np.random.default_rng(0).normal(size=(4000, 4))
    X[np.arange(4000) % 10 > 0, 3] = np.nan
    detector = rl.Detector().fit(X[:2000])
    assert (detector.predict(X[2000::10]) == -1).mean() < 0.05
    assert detector.predict([[0, 0, 0, 9]])[0] == -1


def test_reasons_name_the_column_and_what_the_others_imply():
    random = np.random.default_rng(0)
    load = random.uniform(0, 100, 2000)
    table = pl.DataFrame({"load": load, "watts": 50 + 3 * load, "heat": 20 + load / 2})
    table = (table + pl.DataFrame(random.normal(size=(2000, 3)))).with_columns(
        fan=random.random(2000)
    )
    detector = rl.Detector().fit(table)
    odd = [{"load": 80.0, "watts": 110.0, "heat": 60.0, "fan": 0.5}]
    (cause,) = detector.explain(odd)[0]
    assert detector.predict(odd)[0] == -1
    assert (cause.column, cause.seen) == ("watts", 110)
    assert cause.expected == pytest.approx(290, abs=12)
    assert str(cause).startswith("watts = 110 (expected 2")


def test_text_can_be_odd_on_its_own_or_beside_a_number():
    random = np.random.default_rng(0)
    kind = random.choice(["van", "bike", "car"], 3000, p=[0.6, 0.35, 0.05])
    weight = np.select([kind == "van", kind == "bike"], [2000, 15], 1200) * random.normal(
        1, 0.03, 3000
    )
    table = pl.DataFrame({"kind": kind, "weight": weight, "id": np.arange(3000).astype(str)})
    detector = rl.Detector().fit(table)
    rows = pl.DataFrame({"kind": ["van", "bike", "tram"], "weight": 2000.0, "id": "new"})
    assert detector.predict(rows).tolist() == [1, -1, -1]
    assert str(detector.explain(rows)[2]).startswith("kind = 'tram' (expected 'van')")
    assert (detector.predict(table.filter(kind="car")) == -1).mean() < 0.3


def test_every_kind_of_table_gives_the_same_scores():
    table, X = shop()[0], correlated(300, 40)
    expected = rl.Detector().learn(table).score
    for same in (table.to_pandas(), table.to_arrow(), table.to_dicts()):
        np.testing.assert_array_equal(rl.Detector().learn(same).score, expected)
    expected, X.flags.writeable = rl.Detector().learn(X).score, False
    for same in (X, np.asfortranarray(X), sparse.csr_array(X), X.tolist()):
        np.testing.assert_array_equal(rl.Detector().learn(same).score, expected)


@pytest.mark.parametrize("model", MODELS)
def test_a_frozen_score_does_not_depend_on_its_neighbours(model):
    table = shop()[0]
    detector = rl.Detector(model=model).fit(table)
    alone = [detector.score_samples(table[i])[0] for i in range(20)]
    crowd = pl.concat([table.with_columns(price=1e9, town=pl.lit("Lima")), table[:20].reverse()])
    np.testing.assert_array_equal(detector.score_samples(crowd)[::-1][:20], alone)


def test_fit_says_when_no_alarm_is_possible(caplog):
    with caplog.at_level(logging.WARNING, "regretless"):
        detector = rl.Detector().fit(correlated(150))
    assert "Warming up: an alarm at a rate of 0.01 needs 198 rows" in caplog.text
    assert detector.report().warming_up
    assert detector.predict([[1e9] * 6])[0] == 1


@pytest.mark.parametrize(
    "settings",
    [
        {"rate": 0},
        {"rate": 1},
        {"rate": float("nan")},
        {"rate": "2/day"},
        {"rate": "2/year", "time": "0"},
        {"model": "forest"},
        {"model": ["pca", PCA(2)]},
        {"model": "scores"},
        {"trim": 0.5},
        {"accept_after": 1},
        {"time": "when"},
    ],
    ids=str,
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(rl.InputError):
        rl.Detector(**settings).learn(pl.DataFrame(correlated(20)))


def test_evaluation_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    labels = random.random(500) < 0.2
    scores = random.integers(5, size=500) + labels
    result = evaluate([*labels, np.nan], [*scores, 9], [*(scores > 3), True])
    assert result.auc == pytest.approx(roc_auc_score(labels, scores))
    assert result.false_positive_rate == (scores[~labels] > 3).mean()
    assert result.false_negative_rate == (scores[labels] <= 3).mean()
    assert json.dumps(evaluate([0], [1], [0]).to_dict()["auc"]) == "null"
    with pytest.raises(rl.InputError, match="row 1, column 'alarms'"):
        evaluate([0, 1], [1, 2], [1, -1])


def test_a_file_holds_no_row_of_an_incident_that_is_over(tmp_path):
    X, detector = np.random.default_rng(0).normal(size=(1000, 3)), rl.Detector()
    X[900:920] += 50
    detector.learn(X[:915])
    for rest, is_held in ((X[:0], True), (X[915:], False)):
        detector.learn(rest)
        detector.save(tmp_path / "m.rgl")
        assert (X[912, 1].tobytes() in (tmp_path / "m.rgl").read_bytes()) == is_held


def test_dicts_with_more_values_than_have_names_are_scored_as_a_table_is(monkeypatch):
    ids = [" " if i % 50 == 9 else f"id{i}" for i in range(4400)]
    table = pl.DataFrame({"x": np.random.default_rng(0).normal(size=len(ids)), "id": ids})
    detector = rl.Detector()
    detector.learn(table[:4300])
    first, *rest = table[4300:].to_dicts()
    expected = rl.Detector().learn(table).score[4301:]
    detector.learn_one(first)
    monkeypatch.delattr(pl, "DataFrame")  # a new value must not cost a table of one row
    np.testing.assert_array_equal([detector.learn_one(row).score for row in rest], expected)
