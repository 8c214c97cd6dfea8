"""``--report``: the page's numbers are the run's, and asking for it changes nothing else."""

import re
import signal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import regretless as rl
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


def plotted(figure):
    """Each line's heights from the first, read back through the labels of a linear axis."""
    labels = [own for own in figure.iter("text") if own.get("text-anchor") == "end"]
    ticks = [(float(own.get("y")[:-1]) * 20, float(own.text.rstrip("%"))) for own in labels]
    value = np.poly1d(np.polyfit(*np.transpose(ticks), 1))
    paths = figure.findall(".//svg[@viewBox]/path")[::-1]
    return [value(np.array(re.findall(r" (-?\d+)", path.get("d")), float)) for path in paths]


def test_the_curves_are_those_of_the_predictions_and_of_least_squares():
    features, y = X[:100], TABLE["sales"].to_numpy()[:100]
    page = rl.learn_with_report(rl.Regressor(), features, y)
    errors = (rl.Regressor().learn(features, y) - y) ** 2
    so_far = np.sqrt(errors.cumsum() / np.arange(1, 101))
    np.testing.assert_allclose(plotted(page.sections["Learning curve"][1])[0], so_far, atol=0.003)
    best = np.linalg.lstsq(np.column_stack([features, np.ones(100)]), y)[1][0]
    regret = plotted(page.sections["Regret"][1])[0][-1]
    assert regret == pytest.approx((errors.sum() - best) / 100, abs=0.003)


def test_the_classes_table_counts_what_the_predictions_show():
    won, weights = TABLE["won"].to_numpy(), np.arange(ROWS) % 3
    page = rl.learn_with_report(rl.Classifier(), X, won, sample_weight=weights)
    given, had = rl.Classifier().learn(X, won, sample_weight=weights)[:, 1] > 0.5, won == "yes"
    both = weights @ (given & had)
    shares = (weights @ had / weights.sum(), both / (weights @ had), both / (weights @ given))
    rows = [list(row.itertext()) for row in page.sections["Classes"][0].iter("tr")]
    assert ["yes", *(f"{share:.1%}" for share in shares)] in rows


def test_wealth_and_weights_are_the_portfolios():
    ratios = 1 + X[:90] / 20
    page = rl.learn_with_report(rl.Portfolio(rl.rules.Hedge(step=2)), ratios)
    growths, weights = rl.Portfolio(rl.rules.Hedge(step=2)).learn(ratios, return_weights=True)
    own, held, _ = plotted(page.sections["Wealth"][0])
    np.testing.assert_allclose(own[1:], growths.cumprod(), atol=0.002)
    np.testing.assert_allclose(held[1:], ratios.cumprod(axis=0).mean(axis=1), atol=0.002)
    lowest_band = plotted(page.sections["Allocation over time"][0])[0][1:-1:2] / 100
    np.testing.assert_allclose(lowest_band, weights[:, weights.sum(axis=0).argmax()], atol=0.001)


def test_a_bound_is_drawn_only_if_it_holds_and_tells_something():
    def shown(rows, noise=3, **settings):
        y = X[:rows, 0] + np.cos(np.arange(rows)) * noise
        page = rl.learn_with_report(rl.Blender(**settings), X[:rows], y)
        return " ".join(words for part in page.sections["Regret"] for words in part.itertext())

    assert "the rule's theorem" in shown(700)
    assert "No theorem applies" in shown(700, delay=3)
    assert "the rule's theorem" not in shown(700, delay=3)
    assert "tells nothing" in shown(40, noise=0)
    assert "the rule's theorem" not in shown(40, noise=0)


def test_python_writes_the_page_that_the_command_does(cli):
    table = TABLE["day", "a", "b", "sales"]
    table.write_csv("t.csv", date_format="%d/%m/%Y")
    assert cli("blend", "t.csv", "--target", "sales", "--report", "r.html").code == 0
    page = rl.learn_with_report(rl.Blender(), table["a", "b"], table["sales"], dates=table["day"])
    page.subject = "t.csv · predicting the column sales"
    page.save("own.html")
    assert Path("own.html").read_text() == Path("r.html").read_text()
    assert "date, 2024-01-01 to 2025-11-30" in Path("r.html").read_text()


@pytest.mark.parametrize("rows", [0, 1, 2, 5])
def test_tiny_and_resumed_runs_say_what_they_are(rows):
    features, y = X[:rows], np.arange(rows) % 2
    runs = [(rl.Regressor(), features, y), (rl.Classifier(), features, y)]
    runs += [(rl.Blender(), features, y), (rl.Portfolio(), 1 + features / 50)]
    for model, *data in [*runs, (rl.Detector(), features)]:
        first, again = (rl.learn_with_report(model, *data)._repr_html_() for _ in range(2))
        assert re.search("too few|warming up" if rows else r"No \w+ has been", first)
        assert ("before this run" in again) == (rows > 0)
        assert not re.search(r"\b(nan|inf|None)\b", first + again)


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
