"""Every kind of X and y gives the same model, and bad ones change nothing."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from streams import classification, fingerprint, regression, shop

import regretless as rl
from regretless._features.hashing import GAP_SPELLINGS, column_key, keys_of, value_key
from regretless._features.vocabulary import Vocabulary


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        read_only,
        lambda X: X.astype(np.float32),
        lambda X: X.astype(np.int16),
        lambda X: X.astype(object),
        lambda X: X.tolist(),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: pl.DataFrame(X, orient="row"),
        pd.DataFrame,
        sparse.coo_array,
    ],
)
def test_any_form_of_the_same_numbers_gives_the_same_predictions(form):
    X, y = regression()
    X = (X * 10).round()
    np.testing.assert_array_equal(rl.Regressor().learn(form(X), y), rl.Regressor().learn(X, y))


@pytest.mark.parametrize(
    "form",
    [
        lambda table: table.to_pandas(),
        lambda table: table.to_pandas().astype(object),
        lambda table: table.to_pandas().astype({"town": "category"}),
        lambda table: table.to_pandas().convert_dtypes(),
        lambda table: table.to_arrow(),
        lambda table: pa.concat_tables([table[:77].to_arrow(), table[77:].to_arrow()]),
        lambda table: table.cast({"town": pl.Categorical}),
        lambda table: table.with_columns(town=" " + pl.col("town").fill_null("N/A") + "\t"),
        lambda table: table.rows(),
        lambda table: table.to_dicts(),
    ],
)
def test_any_form_of_the_same_table_gives_the_same_predictions(form):
    table, y = shop()
    expected = rl.Regressor().learn(table, y)
    np.testing.assert_allclose(rl.Regressor().learn(form(table), y), expected, atol=1e-9)


@pytest.mark.parametrize("drop_gaps", [False, True])
@pytest.mark.parametrize("rule", [None, rl.rules.AdaGrad(0.01)])
def test_dicts_agree_with_the_table(drop_gaps, rule):
    table, y = shop(1500)
    table[0, "size"] = table[0, "town"] = None  # so these keys come late
    model, played = rl.Regressor(rule=rule), []
    for row, target in zip(table.to_dicts(), y, strict=True):
        row = {key: value for key, value in row.items() if value is not None or not drop_gaps}
        played.append(model.predict_one(row))
        model.learn_one(row, target)
    batch = rl.Regressor(rule=rule)
    np.testing.assert_allclose(played, batch.learn(table, y), atol=1e-4)
    np.testing.assert_allclose(model.predict(table), batch.predict(table.to_dicts()), atol=1e-4)


def test_a_bag_of_words_is_learnt():
    random, model, right = np.random.default_rng(0), rl.Classifier(), []
    for _ in range(1500):
        words = random.choice(150, 7, replace=False)
        row, label = {f"w{word}": 1 for word in words}, bool((words % 2).sum() > 3)
        right.append(model.predict_one(row) == label)
        model.learn_one(row, label)
    assert np.mean(right[-500:]) > 0.9


def test_untidy_sparse_input_is_accepted_and_never_written_to():
    X, y = regression(50, columns=40)
    X = X.round(1)
    indices = np.tile(np.r_[39:-1:-1, 0:40], 50).astype(np.int64)  # each twice, unsorted
    halves = np.concatenate([X[:, ::-1], X], axis=1).ravel() / 2
    untidy = sparse.csr_array((halves, indices, np.arange(51) * 80), X.shape)
    untidy.data.flags.writeable = untidy.indices.flags.writeable = False
    expected = rl.Regressor().learn(sparse.csr_array(X), y)
    np.testing.assert_allclose(rl.Regressor().learn(untidy, y), expected, atol=1e-4)
    assert untidy.nnz == 4000


@pytest.mark.parametrize("index", [-1, 40, 2**32 + 1])
def test_a_sparse_index_out_of_range_is_refused(index):
    matrix = sparse.csr_array(np.eye(40))
    matrix.indices = matrix.indices.astype(np.int64)
    matrix.indices[3] = index
    with pytest.raises(rl.InputError, match="malformed"):
        rl.Regressor().learn(matrix, np.ones(40))


def test_tables_match_by_name():
    table, y = shop()
    model = rl.Regressor().partial_fit(table, y)
    other = table.select("size", TOWN="town", price="price", extra=pl.lit("ignored"))
    np.testing.assert_array_equal(model.predict(other), model.predict(table))
    assert list(model.feature_names_in_) == table.columns
    assert model.coef_names_[:2] == ["price", "size"]
    effects = dict(zip(model.coef_names_, model.coef_, strict=True))
    assert effects["town=Oslo"] - effects["town=Zürich"] == pytest.approx(3, abs=0.5)


def test_the_key_of_a_value_is_the_one_in_the_format_and_the_same_for_tables():
    def mix(state, word):
        state = (state ^ word) * 0x2545F4914F6CDD1D % 2**64
        return state ^ (state >> 32)

    def digest(data):
        state = (len(data) + 1) * 0x2545F4914F6CDD1D % 2**64
        for start in [*range(0, len(data) - 8, 8), max(len(data) - 8, 0)]:
            state = mix(state, int.from_bytes(data[start : start + 8], "little"))
        return state

    texts = [
        "é" * (size % 3) + "abcdefghij"[: size % 11] * (size // 11 + 1) + "!" for size in range(60)
    ]
    expected = [mix(digest(text.encode()), digest(b"town") | 1) | 1 for text in texts]
    column = pl.Series(["skipped", None, *texts, None, *GAP_SPELLINGS])[2:]
    keys = keys_of([column], ["town"], len(column))[0]
    assert keys.view(np.uint64).tolist() == expected + [0] * (1 + len(GAP_SPELLINGS))
    assert [value_key(text, column_key("town")) % 2**64 for text in texts] == expected


def test_a_blank_target_is_predicted_but_not_learnt():
    X, y = regression()
    blanked = np.where(np.arange(300) % 5, y, np.nan)
    model, known = rl.Regressor(), ~np.isnan(blanked)
    played = model.learn(X, blanked)
    np.testing.assert_array_equal(played[known], rl.Regressor().learn(X[known], y[known]))
    assert np.isfinite(played).all()
    assert model.report().rows == known.sum()


def with_cell(X, row, column, value):
    X = X.astype(type(value) if isinstance(value, float) else object)
    X[row, column] = value
    return X


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (with_cell(X, 250, 2, np.inf), y), "row 250, column '2': inf"),
        (lambda X, y: (with_cell(X, 9, 1, "oops"), y), "row 9, column '1': 'oops' is not a number"),
        (lambda X, y: (X, np.r_[y[:-1], -np.inf]), "row 299, column 'y'"),
        (lambda X, y: (X, [*y[:-1], "high"]), "row 299, column 'y': 'high'"),
        (lambda X, y: (X[:, :3], y), "X has 3 features.* expecting 4"),
        (lambda X, y: (X, y[:-1]), "300 rows, and y has 299"),
        (lambda X, y: (X[:, 0], y), "two dimensions"),
        (lambda X, y: ([{"0": 1.0}, {"0": np.inf}], y[:2]), "row 1, column '0'"),
    ],
)
def test_bad_input_names_its_place_and_changes_nothing(spoil, message):
    X, y = regression()
    model = rl.Regressor().partial_fit(X, y)
    before = fingerprint(model)
    with pytest.raises(rl.InputError, match=message):
        model.learn(*spoil(X, y))
    assert fingerprint(model) == before


@pytest.mark.parametrize(
    ("row", "y"),
    [
        ({"a": np.inf}, 1.0),
        ({"a": "x"}, 1.0),
        ({"a": [1]}, 1.0),
        ({"a": 1.0}, np.inf),
        ([1.0], 1.0),
    ],
)
def test_a_bad_dict_changes_nothing_even_on_the_shortcut(row, y):
    model = rl.Regressor()
    for turn in range(5):
        model.learn_one({"a": 1.0 * turn}, 2.0)
    before = fingerprint(model)
    with pytest.raises(rl.InputError):
        model.learn_one(row, y)
    assert fingerprint(model) == before


def test_a_missing_or_extra_column_is_named():
    table, y = shop()
    model = rl.Regressor().partial_fit(table, y)
    with pytest.raises(rl.InputError, match="no column 'price'; did you mean 'prize'"):
        model.predict(table.rename({"price": "prize"}))
    with pytest.raises(rl.InputError, match="without the column 'sales'"):
        model.learn(table.with_columns(sales=y), y)


@pytest.mark.parametrize("labels", [(-1, 1), (False, True), ("no", "yes"), (2.0, 7.0)])
def test_any_spelling_of_labels_gives_the_same_model(labels):
    X, y = classification()
    model, spelt = rl.Classifier(), [labels[label] for label in y]
    np.testing.assert_array_equal(model.learn(X, spelt), rl.Classifier().learn(X, y))
    assert model.classes_.tolist() == list(labels)
    assert type(model.predict_one({0: 1.0})) is type(labels[0])
    assert np.mean(model.predict(X) == spelt) > 0.8


@pytest.mark.parametrize("rule", [None, rl.rules.AdaGrad()])
@pytest.mark.parametrize("arrival", ["abcd", "dcba", "cadb"])
def test_classes_may_come_one_by_one(rule, arrival):
    X, codes = classification(4000, classes=4)
    y, model = np.array(list("abcd"))[codes], rl.Classifier(rule=rule)
    for count in range(1, 5):
        seen = np.isin(y, list(arrival[:count]))
        before = model.predict_proba(X, live=False) if count > 2 else None
        model.partial_fit(X[:0], y[:0], classes=list(arrival[:count]))
        if before is not None:  # the old classes keep their odds
            after = model.predict_proba(X)[:, model.classes_ != arrival[count - 1]]
            np.testing.assert_allclose(after / after.sum(axis=1, keepdims=True), before, atol=1e-6)
        model.learn(X[seen][: 10**count // 2], y[seen][: 10**count // 2])
    assert model.score(X, y) > rl.Classifier(rule=rule).partial_fit(X, y).score(X, y) - 0.02


def test_a_lone_first_label_is_not_mistaken_for_the_other():
    model = rl.Classifier()
    assert (model.predict_one({"x": 1}), model.predict_proba_one({"x": 1})) == (None, {})
    for _ in range(30):
        model.learn_one({"x": 1}, "yes")
    assert model.predict_proba_one({"x": 1}) == {"yes": 1.0}
    model.learn_one({"x": 1}, "no")
    assert model.predict_proba([{"x": 1}])[0, 1] > 0.8


@pytest.mark.parametrize("label", [">50K.", ">50k", " >50K"])
def test_a_near_match_is_not_a_new_class(label):
    model = rl.Classifier().partial_fit([[1], [2]], ["<=50K", ">50K"])
    with pytest.raises(rl.InputError, match=r"row 1, column 'y': .* is nearly the class '>50K'"):
        model.learn([[1], [2]], ["<=50K", label])
    model.learn([[2]], [label], classes=[label])
    assert len(model.classes_) == 3


@pytest.mark.parametrize(
    ("y", "message"),
    [([0, 0.5], "continuous"), ([0, "1"], "same kind"), (np.arange(1001), "limit of 1,000")],
)
def test_targets_that_are_not_classes_are_refused(y, message):
    with pytest.raises(rl.InputError, match=message):
        rl.Classifier().learn(np.ones((len(y), 1)), y)


def test_keys_that_start_at_one_place_of_the_vocabulary_each_keep_their_slot():
    keys = (np.arange(1, 301) << 40) | (np.arange(300) % 3 << 1) | 1
    vocabulary = Vocabulary(1 << 10)
    assert vocabulary.find(keys[:200], adds=True).tolist() == list(range(200))
    assert vocabulary.find(keys).tolist() == [*range(200), *[-1] * 100]


def test_padding_is_trimmed_from_a_column_as_from_a_value():
    texts = [
        f"{a}{'x' * size}{b}" for a in ("", " ", "\t\n") for b in ("", " ") for size in range(15)
    ]
    column = pl.concat([pl.Series(texts[:40]), pl.Series(texts[40:])], rechunk=False)
    expected = [value_key(text, column_key("town")) for text in texts]
    assert keys_of([column], ["town"], len(texts))[0].tolist() == expected
