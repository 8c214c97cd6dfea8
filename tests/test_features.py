"""Features made on the fly, and the explanations that name them."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import Lasso
from streams import classification, clone_state, fingerprint, regression, shop

import regretless as rl


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def orders(rows=3000):
    """A table with every kind of column, and a target that needs every kind of feature."""
    random = np.random.default_rng(0)
    when = [datetime(2024, 1, 1) + timedelta(hours=7 * row) for row in range(rows)]
    words = random.choice([f"w{n}" for n in range(30)], (rows, 5))
    table = pl.DataFrame(
        {
            "code": random.integers(4, size=rows),
            "size": random.uniform(-2, 2, rows),
            "side": random.choice(["left", "right"], rows),
            "when": [moment.isoformat(" ") for moment in when],
            "note": [" ".join(row).title() + "!" for row in words],
            "store": random.integers(20, size=rows),
        }
    )
    y = np.array([0, 3, -2, 1])[table["code"]] + 2 * np.abs(table["size"].to_numpy())
    y += np.where(table["side"] == "left", 1, -1) * table["size"].to_numpy()
    y += 2.0 * np.array([moment.weekday() > 4 for moment in when]) + 3 * (words == "w7").any(axis=1)
    return table, y + table["store"].to_numpy() % 3 + 0.1 * random.normal(size=rows)


EVERYTHING = {"categorical": ["code"], "interact": [("side", "size")], "bins": 16, "by": "store"}


def test_every_option_earns_its_place():
    table, y = orders()
    full = rmse(rl.Regressor(**EVERYTHING).partial_fit(table, y), table, y)
    assert full < 0.35
    for left_out in ("interact", "bins", "by"):
        options = {name: value for name, value in EVERYTHING.items() if name != left_out}
        assert rmse(rl.Regressor(**options).partial_fit(table, y), table, y) > 1.5 * full
    for column in ("when", "note"):
        options = EVERYTHING | {"categorical": ["code", column]}
        model = rl.Regressor(**options).partial_fit(table[:2000], y[:2000])
        assert rmse(model, table[2000:], y[2000:]) > 2 * full


def test_made_features_survive_chunking_dicts_and_saving(tmp_path):
    table, y = orders(600)
    whole, pieces = rl.Regressor(**EVERYTHING, delay=3), rl.Regressor(**EVERYTHING, delay=3)
    expected, played = whole.learn(table, y), [*pieces.learn(table[:301], y[:301])]
    pieces.save(tmp_path / "m.rgl")
    pieces = rl.load(tmp_path / "m.rgl")
    for row, target in zip(table[301:310].to_dicts(), y[301:], strict=False):
        played.append(pieces.predict_one(row))
        pieces.learn_one(row, target)
    played += [*pieces.learn(table[310:], y[310:])]
    np.testing.assert_array_equal(played, expected)
    assert fingerprint(clone_state(pieces)) == fingerprint(whole)
    assert (pieces.by, pieces.interact, pieces.delay) == ("store", [("side", "size")], 3)


def test_a_date_is_the_same_however_it_is_held():
    table, y = orders(500)
    dates = table["when"].str.to_datetime()
    expected = rl.Regressor().learn(table, y)
    for form in (dates, dates.dt.strftime("%d %b %Y %H:%M")):
        np.testing.assert_array_equal(rl.Regressor().learn(table.with_columns(form), y), expected)


def test_all_pairs_of_an_array_learn_a_product():
    X, _ = regression(2000, columns=3)
    model = rl.Regressor(interact="all").partial_fit(X, 2 * X[:, 0] * X[:, 2])
    assert dict(zip(model.coef_names_, model.coef_, strict=True))["0*2"] == pytest.approx(
        2, abs=0.01
    )


def test_bins_are_about_equally_common_and_spend_nothing_on_a_run_of_zeros():
    random = np.random.default_rng(0)
    x = np.where(random.random(20_000) < 0.9, 0, random.lognormal(size=20_000))
    model = rl.Regressor(bins=8).partial_fit(x[:, None], x)
    edges = model._dicts.model.encoder.bins.edges[0]
    counts = np.bincount(np.searchsorted(edges, x))
    assert (edges[0], len(counts)) == (0, 8)
    assert counts[1:].max() < 6 * counts[1:].min()
    assert "0=(-inf, 0]" in model.coef_names_


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"categorical": ["cod"]}, "did you mean 'code'"),
        ({"interact": ["code", "size"]}, "pairs of columns"),
        ({"interact": [("when", "size")]}, "when.weekday"),
        ({"bins": 1}, "bins must be"),
        ({"by": "store", "rule": "ogd"}, "default learner"),
        ({"delay": "2h"}, "give time"),
        ({"delay": -1}, "delay must be"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.Regressor(**options).learn(*orders(50))


def test_explanations_add_up_and_go_by_the_original_columns():
    table, y = orders()
    model = rl.Regressor(**EVERYTHING).partial_fit(table, y)
    shares = model.explain(table)
    assert shares.columns == ["(base)", *table.columns, "side*size"]
    np.testing.assert_allclose(shares.sum_horizontal(), model.predict(table), atol=1e-9)
    has_word = table["note"].str.contains(r"W7\b")
    gap = shares["note"].filter(has_word).mean() - shares["note"].filter(~has_word).mean()
    assert gap == pytest.approx(3, abs=0.1)
    assert abs(shares["note"].mean()) < 0.05


def test_explanations_add_up_for_gaps_classes_and_sparse_rows():
    table, y = shop()
    model = rl.Classifier().partial_fit(table, np.digitize(y, [2, 5]))
    shares = model.explain(table.to_pandas())
    np.testing.assert_allclose(shares.sum(axis=1), model.decision_function(table).max(axis=1))
    X, y = classification(columns=40)
    X = sparse.csr_array(X * (X > 1))
    model = rl.Classifier().partial_fit(X, y)
    np.testing.assert_allclose(model.explain(X).sum_horizontal(), model.decision_function(X))


def test_the_report_points_out_codes_ids_and_copies():
    table, y = orders(400)
    ids = pl.Series([f"c{row}" for row in range(400)])
    leaky = table.select("code", "size", row=pl.int_range(400), customer=ids, total=2 * pl.lit(y))
    codes, identifiers, copies = rl.Regressor().partial_fit(leaky, y).report().hints
    assert codes.startswith("'code': ") and "--categorical" in codes  # noqa: PT018
    assert identifiers.startswith("'row', 'customer': ")
    assert copies.startswith("'total': ")
    assert rl.Regressor().partial_fit(*shop()).report().hints == []


def test_a_crowded_hash_table_is_reported_with_a_size_that_would_do():
    table, y = pl.DataFrame({"id": np.arange(10_000)}).cast(pl.String), np.arange(10_000) % 7
    (warning,) = rl.Regressor(hash_bits=12).partial_fit(table, y).report().warnings
    assert "hash_bits=15" in warning
    assert rl.Regressor(hash_bits=15).partial_fit(table, y).report().warnings == []


def sparse_truth(columns):
    X, _ = regression(20_000, columns)
    return X, 2 * X[:, 0] - X[:, 1] + np.random.default_rng(1).normal(size=len(X))


def test_l1_gives_the_lasso():
    X, y = sparse_truth(10)
    X = X * np.linspace(1, 3, 10) + 50 + 0.5 * X[:, :1]
    ours, theirs = rl.Regressor(l1=0.4).partial_fit(X, y).coef_, Lasso(0.2).fit(X, y).coef_
    np.testing.assert_allclose(ours, theirs, atol=0.02)
    np.testing.assert_array_equal(ours == 0, theirs == 0)


@pytest.mark.parametrize(
    ("rule", "columns"), [(None, 300), (rl.rules.OGD(0.001), 40), (rl.rules.AdaGrad(0.1), 40)]
)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_l1_gives_exact_zeros_with_any_learner(rule, columns, layout):
    X, y = sparse_truth(columns)
    weights = rl.Regressor(rule=rule, l1=0.2).partial_fit(layout(X), y).coef_
    assert np.count_nonzero(weights[2:]) == 0
    assert weights[:2] == pytest.approx([1.9, -0.9], abs=0.1)
