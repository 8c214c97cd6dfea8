"""The modeller's options on the command line give what they give in Python."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from test_features import EVERYTHING, orders

import regretless as rl
from regretless._jobs.supervised import passes
from regretless._readers import text_blocks

TABLE, Y = orders(1500)
RANDOM = np.random.default_rng(0)
COUNTS, YEARS, SAY = RANDOM.poisson(np.abs(Y)), RANDOM.uniform(0.5, 2, 1500), RANDOM.random(1500)
OPTIONS = "--categorical code --interact side:size --bins 16 --by store --delay 1d --time when"


def test_every_option_is_stored_resumed_and_explained(cli):
    table = TABLE.with_columns(y=COUNTS, years=YEARS, say=SAY)
    table[:1000].write_csv("a.csv")
    table[1000:].write_csv("b.csv")
    roles = "--target y --exposure years --sample-weight say --model m.rgl"
    assert cli("learn", "a.csv", *OPTIONS.split(), *roles.split()).code == 0
    assert "another --bins" in cli("learn", "b.csv", "--model", "m.rgl", "--bins", 8).err
    resumed = cli("learn", "b.csv", "--model", "m.rgl", "--predictions", "p.csv", "--interval", 0.9)
    assert "crossed side*size, bins 16, by store" in resumed.err

    model = rl.Regressor(**EVERYTHING, delay="1d", time="when")
    played, written = model.learn(TABLE, COUNTS, SAY, YEARS), pl.read_csv("p.csv")
    np.testing.assert_allclose(written["prediction"], played[1000:])
    covered = (written["lower"] <= COUNTS[1000:]) & (written["upper"] >= COUNTS[1000:])
    assert covered.mean() == pytest.approx(0.9, abs=0.05)

    answers = cli("predict", "b.csv", "--model", "m.rgl", "--explain", "--interval", 0.8).table
    ends = model.predict_interval(TABLE[1000:], 0.8, exposure=YEARS[1000:])
    np.testing.assert_allclose(answers.select("lower", "upper"), ends)
    score = answers.select("base", pl.selectors.starts_with("from_")).sum_horizontal()
    np.testing.assert_allclose(np.exp(score) * YEARS[1000:], answers["prediction"])
    assert "from_side*size" in answers.columns


def test_shuffling_rescues_a_file_sorted_by_label(cli, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK", 5000)
    monkeypatch.setattr(passes, "_RUN_BYTES", 20_000)
    table = TABLE.select(
        "code", "size", "side", "note", y=np.array(list("cba"))[np.digitize(Y, [3, 6])]
    )
    table.sort("y", descending=True).write_csv("a.csv")
    learn = ("learn", "a.csv", "--target", "y", "--categorical", "code", "--json")
    assert "Shuffle" in cli(*learn).json["warnings"][0]
    once, thrice = (
        cli(*learn, "--shuffle").json,
        cli(*learn, "--passes", 3, "--model", "m.rgl").json,
    )
    assert (once["rows"], once["warnings"], thrice["passes"]) == (1500, [], 3)
    assert thrice["loss"] == once["loss"]
    peer = rl.Classifier(categorical=["code"]).fit(table.drop("y"), table["y"])
    ours, theirs = (m.score(table.drop("y"), table["y"]) for m in (rl.load("m.rgl"), peer))
    assert ours > theirs - 0.02


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--shuffle --predictions p.csv", "own order"),
        ("--interval 0.9", "--predictions"),
        ("--interval 90 --predictions p.csv", "between 0 and 1"),
        ("--interact side", "pairs of columns"),
        ("--exposure size", "line 2, column 'size'"),
        ("--delay soon", "delay must be"),
    ],
)
def test_options_that_cannot_work_are_refused(cli, options, message):
    TABLE.with_columns(y=COUNTS, size=-1.0).write_csv("a.csv")
    outcome = cli("learn", "a.csv", "--target", "y", *options.split())
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err
    assert not Path("p.csv").exists()


@pytest.mark.parametrize("ids", [1, 6000])  # which fill the vocabulary
@pytest.mark.parametrize("respell", [str.upper, str.lower, str.title, "{}.".format])
def test_predict_reads_categories_in_another_case(cli, respell, ids):
    towns, rows = ["New York", "oslo", "ÅRHUS", "St. Ives"], np.arange(6000)
    table = pl.DataFrame({"town": np.take(towns, rows % 4), "id": [f"u{i % ids}x" for i in rows]})
    table = table.with_columns(side=pl.Series(["left", "right", "mid"] * 2000), y=rows % 4 * 1.5)
    table.write_csv("clean.csv")
    table.with_columns(pl.col("town").map_elements(respell)).write_csv("other.csv")
    cli("learn", "clean.csv", "--target", "y", "--interact", "town:side", "--model", "m.rgl")
    clean, other = (cli("predict", f"{n}.csv", "--model", "m.rgl") for n in ("clean", "other"))
    assert other.table.equals(clean.table)
    assert np.allclose(clean.table["prediction"], rl.load("m.rgl").predict(table))
    assert np.ptp(clean.table["prediction"].to_numpy()) > 4


def test_values_that_differ_only_by_case_stay_apart_and_are_named(cli):
    table = pl.DataFrame({"gene": ["AA", "Aa", "b"] * 100, "y": [0.5, 9.5, 30.5] * 100})
    table.write_csv("genes.csv")
    pl.DataFrame({"gene": ["AA", "Aa", "aa", "B", "new"]}).write_csv("ask.csv")
    hints = cli("learn", "genes.csv", "--target", "y", "--model", "m.rgl", "--json").json["hints"]
    assert "'gene': values such as 'AA' and 'Aa' are learnt apart" in hints[0]
    first, second, *unknown = cli("predict", "ask.csv", "--model", "m.rgl").table["prediction"]
    assert (first, second) == pytest.approx((0.5, 9.5), abs=0.1)
    assert len(set(unknown)) == 1
