"""``--report``: the page's numbers are the run's, and asking for it changes nothing else."""

import signal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from regretless._cli.run import Run
from regretless._html import scales
from regretless._pages import calibration
from regretless._pages.history import History
from regretless._readers import text_blocks

RANDOM, ROWS = np.random.default_rng(0), 700
X = RANDOM.normal(size=(ROWS, 2))
TABLE = pl.DataFrame(
    {
        "day": np.datetime64("2024-01-01") + np.arange(ROWS),
        "a": X[:, 0],
        "b": X[:, 1],
        "shop": RANDOM.choice(["north", "south", "east"], ROWS),
        "note": RANDOM.choice(["very good day", "bad day", "so so"], ROWS),
        "sales": X @ [2, -1] + RANDOM.normal(size=ROWS),
        "won": np.where(RANDOM.random(ROWS) < expit(2 * X[:, 0]), "yes", "no"),
        # The third class comes in a later block.
        "size": np.where(X[:, 1] > 0, "big", np.where(np.arange(ROWS) > 400, "tiny", "small")),
    }
)


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.fixture
def learn(cli, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK", 8000)
    TABLE.write_csv("t.csv")
    Path("t.svm").write_text("".join(f"{int(a > b)} 1:{a} {2 + (a > 0)}:{b}\n" for a, b in X))
    return lambda options: cli("learn", *options.split())


@pytest.mark.parametrize(
    "options",
    [
        "t.csv --target sales --text note --predictions p.csv --interval 0.9",
        "t.csv --target sales --delay 5 --predictions p.csv",
        "t.csv --target sales --by shop --predictions p.csv",
        "t.csv --target size --predictions p.csv",
        "t.csv --target won --passes 2",
        "t.svm --predictions p.csv",
    ],
)
def test_asking_for_a_page_changes_no_other_result(learn, options):
    plain, expected = learn(f"{options} --model m.rgl"), folder()
    Path("m.rgl").unlink()
    assert learn(f"{options} --model m.rgl --report r.html") == plain
    assert plain.code == 0, plain.err
    written = folder()
    assert b"Learning curve" in written.pop("r.html")
    assert written == expected


def test_a_stopped_run_continues_to_the_same_page(learn, monkeypatch):
    options = "t.csv --target size --model m.rgl --predictions p.csv --report r.html"
    learn(options)
    expected = folder()
    for name in ("m.rgl", "r.html"):
        Path(name).unlink()
    write, calls = Run.write, iter(range(1000))

    def signalling(*arguments):
        write(*arguments)
        if next(calls) == 4:
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(Run, "write", signalling)
    assert learn(options).code == 128 + signal.SIGTERM
    assert not Path("r.html").exists()
    assert "Continuing" in learn(options).err
    assert folder() == expected
    assert "left as it was" in learn(options).err
    assert folder() == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("t.csv --report t.csv", "must end in .html"),
        ("link.html --report link.html", "the same file"),
        ("t.csv --report link.html", "the same file"),
        ("t.csv --report r.html --model r.html", "the same file"),
        ("t.csv --report r.html --predictions ./r.html", "the same file"),
        ("t.csv --report nowhere/r.html --model m.rgl", "nowhere"),
    ],
)
def test_a_bad_path_is_refused_before_the_run(learn, options, message):
    Path("link.html").symlink_to("t.csv")
    before, outcome = folder(), learn(f"{options} --target sales")
    assert (outcome.code, outcome.out, folder()) == (2, "", before)
    assert message in outcome.err


def test_a_long_run_keeps_few_marks_at_rows_that_ignore_its_cuts():
    def followed(cuts):
        history, done = History(), [0]

        def learn(part):
            done[0] += part.stop - part.start

        for count in np.diff(cuts).tolist():
            history.follow(count, learn, done.copy, lambda: [done[0], 1.0, None, None])
        return history

    history = followed([0, 10_000_000])
    assert history == followed([0, 0, 3, 70_001, 9_999_999, 10_000_000])
    assert len(history.marks) <= 128
    assert len(history.regrets) < 128
    _, rows, totals = history.curves("rows")
    assert rows.tolist() == totals[:, 0].tolist()
    assert (rows[0], rows[-1], len(set(np.diff(rows[:-1])))) == (0, 10_000_000, 1)


def test_streamed_calibration_agrees_with_sorting_everything():
    random = np.random.default_rng(1)
    chances = random.beta(1, 8, 50_000)
    outcomes, groups = (random.random(50_000) < chances**2).astype(float), []
    for part in np.array_split(np.arange(50_000), 37):
        groups = calibration.with_rows(groups, chances[part], outcomes[part], np.ones(len(part)))
    weights, *sums = calibration._merged(np.array(groups), 10).T
    expected = np.array([chances, outcomes])[:, chances.argsort()].reshape(2, 10, -1).mean(axis=2)
    assert len(groups) <= 400
    np.testing.assert_allclose(sums / weights, expected, atol=0.003)


@pytest.mark.parametrize(
    "values",
    [
        [0, 0],
        [5],
        [np.nan],
        [-3, -1],
        [1e-300, 1e300],
        [-1e308, 1e308],
        [1e9, 1e9 + 1e-6],
        [0.1, 7],
    ],
)
def test_any_values_get_a_scale_with_a_few_ticks_inside_it(values):
    for scale in (scales.linear(values), scales.logarithmic(values), scales.signed(values, 0.01)):
        shares = scale.share(list(scale.ticks))
        assert 2 <= len(set(scale.ticks.values())) == len(shares) <= 13
        assert ((shares > -1e-6) & (shares < 1 + 1e-6)).all()


def test_dates_get_round_ticks():
    seconds = np.array(["2023-11-20", "2024-11-02"], "datetime64[s]").astype(float)
    ticks = scales.calendar(seconds).ticks
    assert list(ticks.values()) == ["Jan 2024", "Apr 2024", "Jul 2024", "Oct 2024"]
    assert next(iter(ticks)) == 1704067200
