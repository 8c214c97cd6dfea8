"""LIBSVM and Vowpal Wabbit text."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import regretless as rl
from regretless._features.hashing import column_key
from regretless._features.sparse_text import LibsvmScanner
from regretless._readers import ReadOptions, open_table, text_blocks
from regretless._readers.recognise import recognise


def matrix(width, rows=400):
    random = np.random.default_rng(width)
    X = sparse.random_array((rows, width), density=8 / width, rng=random).tolil()
    X[0, width - 1] = 1
    X = sparse.csr_matrix(X)
    X.data = X.data.round(6)
    return X, np.where(X @ random.normal(size=width) > 0, 1, -1)


def read(text):
    Path("in.txt").write_text(text)
    with open_table("in.txt", ReadOptions(takes_sparse=True)) as table:
        table.expect(table.kinds(table.names))
        chunk = next(table.chunks())
    starts, keys, values, name = chunk.entries
    if name:
        assert [column_key(name(e)) for e in range(len(keys))] == keys.tolist()
    pairs = [(name(e) if name else keys[e], values[e]) for e in range(len(keys))]
    return [
        (*row, dict(pairs[starts[i] : starts[i + 1]])) for i, row in enumerate(chunk.frame.rows())
    ]


@pytest.mark.parametrize("width", [50, 5000])
def test_libsvm_gives_the_result_of_the_matrix(cli, width):
    X, y = matrix(width)
    dump_svmlight_file(X, y, "a.txt", comment="made up", query_id=np.arange(len(y)))
    model = rl.Classifier().partial_fit(X, y)
    assert cli("learn", "a.txt", "--model", "m", "--json").json["loss"] == pytest.approx(
        model.report().loss, rel=1e-9
    )
    predicted = cli("predict", "a.txt", "--model", "m").table["p_1"]
    np.testing.assert_allclose(predicted, model.predict_proba(X)[:, 1], rtol=1e-6)


@pytest.mark.parametrize("options", [(), ("--task", "regression"), ("--rule", "ogd:0.1")])
def test_columns_do_not_shift_and_the_model_widens(cli, options):
    Path("a.txt").write_text("1 0:1\n-1 1:1\n" * 100)
    Path("b.txt").write_text("1 70000:1\n-1 1:1\n" * 100)
    Path("c.txt").write_text("0 0:1\n0 1:1\n0 70000:1\n0 1:1 999999:5\n")
    for name in ("a.txt", "b.txt"):
        assert cli("learn", name, "--model", "m", *options).code == 0
    first, second, late, unknown = cli("predict", "c.txt", "--model", "m").table.to_series(-1)
    assert min(first, late) > second + 0.4
    assert unknown == second


def test_the_parts_of_a_libsvm_line(cli):
    assert read("# note\n+1 qid:3 7:.5 2:-1E2\t7:1 # 9:9\r\n\n2.5 4:0 5:nan\n3:1 4:2") == [
        (1, {7: 1.5, 2: -100}),
        (2.5, {}),
        (None, {3: 1, 4: 2}),
    ]


def test_the_parts_of_a_vowpal_wabbit_line(cli):
    lines = [
        "1 2 id|a:2 x y:3 |b x",
        "-1 'two | x x 7:1e-2",
        "",
        "|long_namespace é=1|b y",
        "0 1 0 | ",
    ]
    assert read("\n".join(lines)) == [
        (1, 2, "id", {"a^x": 2, "a^y": 6, "b^x": 1}),
        (-1, 1, "two", {"x": 2, "7": 0.01}),
        (None, 1, None, {"long_namespace^é=1": 1, "b^y": 1}),
        (0, 1, None, {}),
    ]


def test_numbers_are_read_as_python_reads_them():
    random = np.random.default_rng(0)
    values = random.normal(size=3000) * 10.0 ** random.integers(-300, 300, 3000)
    for spelt, slack in (([f"{v:.7f}" for v in random.normal(size=3000)], 0), (values.tolist(), 2)):
        scanner = LibsvmScanner("\n".join(map(str, spelt)).encode())
        expected = np.array(list(map(float, spelt)))
        assert (abs(scanner.labels - expected) <= slack * np.spacing(abs(expected))).all()


def test_a_word_is_a_number_exactly_when_python_says_so():
    random = np.random.default_rng(1)
    marks = np.array(list("0123456789" * 2 + "..eE+-/:"))
    words = ["".join(random.choice(marks, size)) for size in random.integers(1, 24, 10_000)]
    scanner = LibsvmScanner("\n".join(f"1 5:{word}" for word in words).encode())
    for row, word in enumerate(words):
        try:
            expected = float(word)
        except ValueError:
            expected = np.inf
        assert bool(scanner.faults[row, 0]) == np.isinf(expected), word
        if np.isfinite(expected):
            value = scanner.values[scanner.starts[row] : scanner.starts[row + 1]].sum()
            assert abs(value - expected) <= 2 * np.spacing(abs(expected)), word


def test_weights_tags_and_any_chunking(cli, monkeypatch):
    lines = [f"{row % 2} {1 + 8 * (row % 2)} 'id{row} |f same w{row % 7}\n" for row in range(600)]
    Path("a.vw").write_text("".join(lines))
    whole = cli("learn", "a.vw", "--model", "m", "--json").json
    predicted = cli("predict", "a.vw", "--model", "m", "--keep", "tag").table
    assert predicted["tag"].to_list() == [f"id{row}" for row in range(600)]
    assert predicted["p_1"].mean() == pytest.approx(0.9, abs=0.03)
    monkeypatch.setattr(text_blocks, "BLOCK", 700)
    assert cli("learn", "a.vw", "--json").json == whole


@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [
        ("1 1:1", "yes 1:1", "'yes' is not a number"),
        ("1 1:1", "1,2 1:1", "'1,2' is not a number"),
        ("1 1:1", "1 1:1 2", "'2' is not INDEX:VALUE"),
        ("1 1:1", "1 -1:1", "'-1:1' is not INDEX:VALUE"),
        ("1 1:1", "1 1:1,5", "'1:1,5' has no finite number"),
        ("1 1:1", "1 1:1e999", "'1:1e999' has no finite number"),
        ("1 1:1", f"1 {2**64 + 1}:1", f"'{2**64 + 1}:1' has an index over the limit"),
        ("1 | a:1", "1 | url:http", "'url:http' has no finite number"),
        ("1 | a:1", "1 tag | a", "'tag' is not a weight"),
        ("1 | a:1", "1 -2 | a", "'-2' is not a weight"),
        ("1 | a:1", "1 1 0.5 | a", "'0.5' is more than a label"),
        ("1 | a:1", "1:0.5 2:1 | a", "'1:0.5' is not a number"),
    ],
)
def test_a_bad_line_is_named_or_skipped(cli, good, bad, message):
    Path("a.txt").write_text("\n".join([good, "", f"-{good}", bad, good]))
    assert f"a.txt, line 4: {message}" in cli("learn", "a.txt").err
    assert cli("learn", "a.txt", "--rejects", "r.csv", "--model", "m", "--json").json["rows"] == 3
    assert pl.read_csv("r.csv")["row"].to_list() == [bad]
    predicted = cli("predict", "a.txt", "--model", "m", "--skip-bad-rows").table
    assert predicted["p_1"].is_null().to_list() == [False, False, True, False]


@pytest.mark.parametrize(
    ("top", "form"),
    [
        *[("a|b|c\n1|2|3", "csv"), ("1|New York|3", "csv"), ("1 | New York | 3", "csv")],
        *[("1 | 2.5\n0 | 3", "csv"), ("12:30\n12:45", "csv"), ("1,2024-01-01 10:30", "csv")],
        *[("1|2024-01-01 10:30|2", "csv"), ("1\t10:30\t2\n0\t11:45\t7", "csv"), ("y\n1\n0", "csv")],
        *[("1 | the cat sat", "vw"), ("1 |w cat", "vw"), ("id| a:1", "vw"), ("| a b", "vw")],
        *[("1\n-1 3:1", "libsvm"), ("2:1 3:1", "libsvm"), ('{"a": "1 | b"}', "jsonl")],
    ],
)
def test_tables_are_not_taken_for_sparse_text(top, form):
    assert recognise("in", top) == form


def test_a_model_reads_only_its_own_kind_of_file(cli):
    for name, text in {"a": "1 1:1\n0 2:1", "b": "1 | x:1\n0 | y:1", "c": "x,y\n1,2"}.items():
        Path(name).write_text(text)
        cli("learn", name, "--model", f"{name}.rgl", "--target", "y")
    for file, model in ("ab", "ac", "ba", "bc", "ca", "cb"):
        assert "this model reads" in cli("predict", file, "--model", f"{model}.rgl").err
