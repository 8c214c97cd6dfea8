"""Dicts one by one, dicts in a list and tables are three routes to the same model."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from types import MappingProxyType

import numpy as np
import polars as pl
import pytest
from streams import fingerprint

import regretless as rl
from regretless._features.vocabulary import NAMED
from regretless._jobs import chunks


def stream(count=400, seed=0):
    """Rows whose keys go missing, come late, and are not all text."""
    random, rows = np.random.default_rng(seed), []
    for i in range(count):
        row = {"a": random.normal(), 7: 50 + random.normal(), "b": int(random.integers(4))}
        row |= {"town": f"t{random.integers(30)}", "shop": f"s{random.integers(2 + i // 8)}"}
        row |= {"late": random.normal()} if i > 90 else {}
        row |= {"tag": f"g{random.integers(3)}"} if i > 150 else {}
        for key, luck in zip(list(row), random.random(len(row)), strict=True):
            if i and luck < 0.15:
                row[key] = None if luck < 0.1 else np.nan
            if i and luck < 0.05:
                del row[key]
        rows.append(row)
    y = [np.nan_to_num(row.get("a") or 0) + (row.get("town") == "t1") for row in rows]
    return rows, y + 0.3 * random.normal(size=count)


def as_table(rows):
    names = dict.fromkeys(key for row in rows for key in row)
    cells = {str(name): [row.get(name) for row in rows] for name in names}
    return pl.DataFrame({n: [v if v == v else None for v in own] for n, own in cells.items()})


def one_by_one(model, rows, y, weights=None):
    played = []
    for i, row in enumerate(rows):
        played.append(model.predict_one(row))
        model.learn_one(row, y[i], None if weights is None else weights[i])
    return np.array(played)


def assert_close(got, wanted):
    np.testing.assert_allclose(got, wanted, rtol=1e-9, atol=1e-9)


def assert_alike(first, second, rows):
    assert first.coef_names_ == second.coef_names_
    assert_close(first.predict_interval(rows), second.predict_interval(rows))
    assert_close(first.report().regret_at_most, second.report().regret_at_most)


SETTINGS = [{}, {"bins": 4}, {"interact": "all"}, {"by": "shop"}, {"categorical": ["b"]}]
SETTINGS += [{"bins": 4, "by": "shop", "interact": [("a", "town"), ("late", "shop")]}]
SETTINGS += [{"rule": "adagrad"}, {"rule": "adagrad", "interact": [("a", "town"), ("a", "late")]}]


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_the_three_routes_agree(settings, is_weighted, tmp_path):
    rows, y = stream()
    weights = np.resize([1, 2, 0, 0.5, 1], len(y)) if is_weighted else np.full(len(y), None)
    single, listed, tabled = (rl.Regressor(**settings) for _ in range(3))
    table = as_table(rows)
    # A column is admitted when its call begins, so the calls are cut where keys first come.
    firsts = [next(i for i, r in enumerate(rows) if r.get(k) and r[k] == r[k] and weights[i] != 0)
              for k in ("late", "tag")]  # fmt: skip
    for part in map(slice, [0, *firsts, 300], [*firsts, 300, len(y)], strict=True):
        own = weights[part] if is_weighted else None
        played = one_by_one(single, rows[part], y[part], own)
        assert_close(played, listed.learn(rows[part], y[part], own))
        columns = table.columns[: 5 + sum(part.start >= first for first in firsts)]
        tabled = pickle.loads(pickle.dumps(listed)) if not part.start else tabled
        if part.start:
            assert_close(played, tabled.learn(table[part, columns], y[part], own))
        single.save(tmp_path / "m.rgl")
        single = rl.load(tmp_path / "m.rgl")
    assert_alike(single, listed, rows)
    assert_alike(single, tabled, rows)
    np.testing.assert_array_equal(single.predict(rows), single.predict(table))
    ends = [single.predict_interval_one(row, 0.8) for row in rows]
    np.testing.assert_array_equal(ends, single.predict_interval(table, 0.8, live=True))


def test_the_routes_agree_past_the_named_categories():
    random = np.random.default_rng(0)
    codes, y = random.integers(1500, size=(1300, 6)), random.normal(size=1300)
    rows = [{f"c{j}": f"v{code}" for j, code in enumerate(row)} for row in codes]
    single, listed, tabled = (rl.Regressor(hash_bits=10) for _ in range(3))
    played = one_by_one(single, rows, y)
    assert len(single.coef_names_) == NAMED
    assert_close(played, listed.learn(rows, y))
    assert_close(played, tabled.learn(as_table(rows), y))
    assert single.coef_names_ == listed.coef_names_ == tabled.coef_names_


def bags(count=300):
    random = np.random.default_rng(0)
    sizes = [3] + [150 if i == 200 else 12 for i in range(1, count)]
    words = [random.choice(400, size, replace=False).tolist() for size in sizes]
    rows = [{w if w % 2 else f"w{w}": float(w % 3) for w in own} for own in words]
    return rows, np.array([sum(w < 40 for w in own) for own in words], float)


def test_bags_of_words_agree_with_a_list_and_with_a_table_to_predict():
    (rows, y), single, listed = bags(), rl.Regressor(), rl.Regressor()
    played = one_by_one(single, rows, y)
    assert_close(played, [listed.learn([row], [t])[0] for row, t in zip(rows, y, strict=True)])
    assert_alike(single, listed, rows)
    np.testing.assert_allclose(single.predict(as_table(rows)), single.predict(rows), atol=1e-9)


@pytest.mark.parametrize("settings", [{"categorical": ["n"]}, {"interact": [("n", "w0")]}], ids=str)
def test_a_key_that_an_option_names_gets_its_column_even_after_many_words(settings):
    rows, y = bags(60)
    rows[0]["w0"] = 1.0
    late = [row | {"n": i % 3 + 1} for i, row in enumerate(rows)]
    single, listed, tabled = (rl.Regressor(**settings).partial_fit(rows, y) for _ in range(3))
    one_by_one(single, rows[:3] + late, [*y[:3], *y])
    listed.partial_fit(rows[:3], y[:3]).partial_fit(late, y)
    tabled.partial_fit(rows[:3], y[:3]).partial_fit(as_table(late), y)
    assert_alike(single, listed, rows)
    assert tabled.coef_names_ == listed.coef_names_


def test_a_dict_is_learnt_as_it_is_then_and_not_as_it_was_predicted():
    (rows, y), reusing, plain, row = stream(), rl.Regressor(), rl.Regressor(), {}
    for own, target in zip(rows, y, strict=True):
        reusing.predict_one(row)
        row.clear()
        row.update(own)
        reusing.learn_one(row, target)
        plain.learn_one(own, target)
    assert fingerprint(reusing) == fingerprint(plain)


def test_a_numpy_boolean_is_the_category_that_a_table_has():
    flags = np.arange(30) % 3 == 0
    rows, model = [{"c": flag} for flag in flags], rl.Regressor(categorical=["c"])
    one_by_one(model, rows, 2.0 * flags)
    assert_close(model.predict(pl.DataFrame({"c": flags})), model.predict(rows))


@pytest.mark.parametrize("settings", [{}, SETTINGS[5], {"rule": "adagrad"}], ids=str)
def test_a_refused_row_changes_nothing(settings):
    (rows, y), model, plain = stream(260), rl.Regressor(**settings), rl.Regressor(**settings)
    new = {"town": "new", "shop": "new", "a": 1.0}
    spoilt = [{"a": np.inf}, {7: "text"}, {"b": [1]}, {"tag": [1]}, {"more": -np.inf}]
    bad = [(new | change, 1.0, None) for change in [*spoilt, {"a": 10**400}]]
    bad += [(new, np.inf, None), (new, "high", None), (new, 1.0, -1), (new, 1.0, np.nan)]
    for i, (row, target) in enumerate(zip(rows, y, strict=True)):
        model.predict_one(row)
        if i > 160:
            with pytest.raises(rl.InputError):
                model.learn_one(*bad[i % len(bad)])
        model.learn_one(row, target)
        plain.learn_one(row, target)
    assert fingerprint(model) == fingerprint(plain)


@pytest.mark.parametrize("settings", [{}, {"by": "b"}], ids=str)
def test_a_detector_gives_dicts_the_verdicts_of_a_list(settings):
    rows = [{k: v for k, v in row.items() if k not in ("late", "tag")} for row in stream(600)[0]]
    rows = [row | {"b": i % 2} for i, row in enumerate(rows)]
    single, scores = rl.Detector(**settings), []
    for row in rows:
        before = single.score_one(row)
        scores.append(single.learn_one(row).score)
        assert before == scores[-1]
    np.testing.assert_array_equal(scores, rl.Detector(**settings).learn(rows).score)


@pytest.fixture
def restless_threads():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


@pytest.mark.parametrize("settings", [{}, SETTINGS[5]], ids=str)
def test_threads_can_share_a_model_that_has_just_been_loaded(settings, restless_threads):
    rows, y = stream()
    table, model = as_table(rows), rl.Regressor(**settings).partial_fit(rows, y)
    calls = [(m, n) for m in ("explain", "predict", "predict_interval") for n in (400, 3)]
    expected = [np.asarray(getattr(model, method)(table[:n])) for method, n in calls]
    saved, start = pickle.dumps(model), Barrier(len(calls))

    def answer(shared, call):
        start.wait()
        return np.asarray(getattr(shared, call[0])(table[: call[1]]))

    with ThreadPoolExecutor(len(calls)) as threads:
        for _ in range(25):
            answers = threads.map(answer, [pickle.loads(saved)] * len(calls), calls)
            for got, wanted in zip(answers, expected, strict=True):
                np.testing.assert_array_equal(got, wanted)


def many_categories(rows=6000):
    random = np.random.default_rng(0)
    codes = {name: random.integers(2500, size=rows) for name in "uvw"}
    x = np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows))
    texts = {name: [f"{name}{code}" for code in own] for name, own in codes.items()}
    return pl.DataFrame(texts | {"x": x, "y": np.sin(codes["u"]) + np.nan_to_num(x)})


@pytest.mark.parametrize("options", [{}, {"interact": [("u", "x")]}, {"by": "u"}], ids=str)
def test_encoding_beside_the_learner_changes_no_bit(options, monkeypatch):
    table = many_categories()
    X, y = table.drop("y"), table["y"]
    monkeypatch.setattr(chunks, "_CACHED_CELLS", 1 << 30)
    whole = rl.Regressor(hash_bits=10, **options)
    played = whole.learn(X, y)
    monkeypatch.setattr(chunks, "_CACHED_CELLS", 1 << 10)
    piecemeal = rl.Regressor(hash_bits=10, **options)
    np.testing.assert_array_equal(piecemeal.learn(X, y), played)
    assert fingerprint(piecemeal) == fingerprint(whole)
    assert piecemeal.coef_names_ == whole.coef_names_


def test_true_and_one_are_different_categories_as_they_are_in_a_table_of_text():
    rows = [{"c": value} for value in (1, True, 1.0, "true", " 1 ")] * 40
    y = [0.0, 5.0, 0.0, 5.0, 0.0] * 40
    single, listed = (rl.Regressor(categorical=["c"]) for _ in range(2))
    assert_close(one_by_one(single, rows, y), listed.learn(rows, y))
    assert single.coef_names_ == listed.coef_names_ == ["c=1", "c=true"]


def test_any_text_gets_the_key_that_a_table_gives_it():
    stems = ["x" * size for size in range(20)] + ["é" * size for size in range(1, 9)] + ["NA", "\0"]
    texts = [
        left + stem + right
        for stem in stems
        for left in ("", " ", " \t\n" * 3)
        for right in ("", "\r")
    ]
    rows, y = [{"c": text} for text in ["first", *texts]], np.arange(len(texts) + 1.0)
    single, tabled = (rl.Regressor(categorical=["c"]) for _ in range(2))
    assert_close(one_by_one(single, rows, y), tabled.learn(pl.DataFrame(rows), y))
    assert single.coef_names_ == tabled.coef_names_


def test_reading_a_dict_keeps_no_reference_and_drops_none():
    key, text, number = "".join(["lo", "ose"]), "".join(["to", "wn"]), 10**12
    rows, y = bags(40)
    model = rl.Regressor().partial_fit([row | {"t": "a"} for row in rows], y)
    row = {key: 2.0, number: 1.0, "t": text}
    model.learn_one(row, 1.0)
    before = [sys.getrefcount(own) for own in (key, text, number, row)]
    one_by_one(model, [row] * 50, np.ones(50))
    assert [sys.getrefcount(own) for own in (key, text, number, row)] == before


def test_other_mappings_and_kinds_of_number_are_learnt_as_plain_ones():
    (rows, y), plain, other = stream(100), rl.Regressor(), rl.Regressor()
    spelt = [MappingProxyType(row | {"b": np.float32(row.get("b", 0) or 0)}) for row in rows]
    rows = [dict(row) | {"b": float(row["b"])} for row in spelt]
    np.testing.assert_array_equal(one_by_one(other, spelt, y), one_by_one(plain, rows, y))
