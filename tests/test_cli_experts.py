"""``regretless blend`` and ``invest``."""

import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from markets import forecasts, ratios

import regretless as rl

TABLE, TRUTH = forecasts(absent=0.05)
DAYS = [date(2024, 1, 1) + timedelta(n) for n in range(300)]
EXPERTS = pl.DataFrame(TABLE, schema=["a", "b", "$\\c$", "=d"]).fill_nan(None)
FRAME = EXPERTS.with_columns(y=TRUTH, day=pl.Series(DAYS), n=pl.int_range(300) + 7000)
PRICES = pl.DataFrame(30 * ratios(300).cumprod(axis=0), schema=list("wxyz"))
MARKET = PRICES.with_columns(day=pl.Series(DAYS), index=pl.int_range(300))


@pytest.fixture(autouse=True)
def _files(cli):
    FRAME.write_csv("f.csv")
    MARKET.write_csv("m.csv")


def test_blend_agrees_with_the_library_and_leaves_out_dates_and_ids(cli):
    options = ("--loss", "absolute", "--predictions", "p.csv", "--keep", "day", "--weights")
    outcome, blender = (
        cli("blend", "f.csv", "--target", "y", "--json", *options),
        rl.Blender("absolute"),
    )
    predictions, weights = blender.learn(EXPERTS, TRUTH, return_weights=True)
    written = pl.read_csv("p.csv", try_parse_dates=True)
    np.testing.assert_array_equal(written[:, 1:], np.column_stack([predictions, weights]))
    assert written["day"].to_list() == DAYS
    assert outcome.json == blender.hindsight(EXPERTS, TRUTH).to_dict()
    assert "'day' holds text" in outcome.err
    assert "'n' is implausible" in outcome.err


def test_blend_resumes_and_predicts_blank_targets(cli):
    blender, resume = rl.Blender(), ("--model", "b.rgl", "--predictions", "p.csv")
    expected = blender.learn(EXPERTS, TRUTH)
    FRAME[:100].write_csv("1.csv")
    FRAME[100:].select(FRAME.columns[::-1]).write_csv("2.csv")
    FRAME[:3].with_columns(y=None).write_csv("3.csv")
    assert cli("blend", "1.csv", "--target", "y", *resume).code == 0
    assert cli("blend", "2.csv", *resume).out == f"{blender.report()}\n" == cli("show", "b.rgl").out
    np.testing.assert_array_equal(pl.read_csv("p.csv")["prediction"], expected[100:])
    assert cli("blend", "3.csv", "--json", *resume).json["rows"] == 300
    np.testing.assert_array_equal(pl.read_csv("p.csv")["prediction"], blender.predict(EXPERTS[:3]))


def test_blend_by_key(cli):
    keyed, blender = EXPERTS.with_columns(shop=pl.int_range(300) % 3), rl.Blender(by="shop")
    keyed.with_columns(y=TRUTH).write_csv("k.csv")
    blender.learn(keyed, TRUTH)
    assert cli("blend", "k.csv", "--target", "y", "--by", "shop").out == f"{blender.report()}\n"


def test_invest_agrees_with_the_library_and_resumes(cli):
    portfolio, options = rl.Portfolio(rl.rules.Hedge(0.5), fee=0.01), ("--prices", "--json")
    growths = portfolio.learn_prices(PRICES)
    settings = ("--rule", "eg:0.5", "--fee", 0.01)
    outcome = cli("invest", "m.csv", *options, *settings, "--allocations", "a.csv", "--keep", "day")
    assert outcome.json == portfolio.report(portfolio.hindsight(prices=PRICES)).to_dict()
    written = pl.read_csv("a.csv", try_parse_dates=True)
    assert (written["day"].to_list(), written["growth"].to_list()) == (DAYS[1:], growths.tolist())
    MARKET[:100].write_csv("1.csv"), MARKET[100:].write_csv("2.csv")
    assert cli("invest", "1.csv", *options, *settings, "--model", "p.rgl").code == 0
    assert cli("invest", "2.csv", *options, "--model", "p.rgl").json == portfolio.report().to_dict()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("blend f.csv --model b.rgl --loss absolute", "another --loss"),
        ("blend f.csv --model b.rgl --target a", "another --target"),
        ("blend bad.csv --model b.rgl", "line 3, column 'a'"),
        ("blend f.csv --model b.rgl --report f.csv", ".html"),
        ("blend f.csv --model b.rgl --predictions f.csv", "same file"),
        ("blend f.csv", "--target"),
        ("invest m.csv --prices --model b.rgl", "holds a blend model"),
        ("invest m.csv", "--prices"),
        ("invest m.csv --ratios", "look like prices"),
        ("invest ratios.csv --prices", "look like price ratios"),
        ("invest backwards.csv --prices", "run backwards"),
        ("invest american.csv --prices", "run backwards"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(cli, arguments, message):
    cli("blend", "f.csv", "--target", "y", "--model", "b.rgl")
    Path("bad.csv").write_text("a,b,y\n1,2,3\ninf,2,3\n")
    pl.DataFrame(ratios()).write_csv("ratios.csv"), MARKET.reverse().write_csv("backwards.csv")
    MARKET.reverse().write_csv("american.csv", date_format="%m/%d/%Y")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = cli(*arguments.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_neither_command_imports_scikit_learn():
    code = "import sys; from regretless._cli import blend, invest; exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_pollsters(cli, data):
    file = data / "experts/trump_approval.csv.gz"
    report = cli("blend", file, "--target", "five_thirty_eight", "--json").json
    assert report["rmse"] <= 0.62
    assert report["best_mixture_loss"] ** 0.5 == pytest.approx(0.715, abs=5e-4)
