"""``regretless watch``."""

import signal
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path
from threading import Timer

import numpy as np
import polars as pl
import pytest

import regretless as rl

ROWS = np.arange(1500)
OUTAGE = np.isin(ROWS, range(1200, 1230))
TABLE = pl.DataFrame(
    {
        "when": [str(datetime(2024, 1, 1) + timedelta(hours=int(row))) for row in ROWS],
        "load": 50 + 10 * np.sin(ROWS * np.pi / 12) + np.random.default_rng(0).normal(size=1500),
    }
).with_columns((pl.col("load") - 40 * OUTAGE).round(3))
WATCH = ("watch", "load.csv", "--time", "when")


@pytest.fixture(autouse=True)
def _load(cli):
    TABLE.write_csv("load.csv")


def test_it_prints_incidents_and_writes_the_librarys_scores(cli):
    outcome, found = cli(*WATCH, "--scores", "s.csv"), rl.Detector(time="when").learn(TABLE)
    assert outcome.table.columns == ["start", "end", "peak", "p_value", "reason"]
    start, end, peak, p_value, reason = outcome.table.row(-1)
    assert start == TABLE["when"][1200] <= peak < end < TABLE["when"][1280]
    assert p_value < 0.002
    assert reason.startswith("load = ")
    assert "load daily" in outcome.err
    scores = pl.read_csv("s.csv")
    for name in ("score", "p_value", "alarm"):
        np.testing.assert_array_equal(scores[name], getattr(found, name))


def test_without_a_time_rows_count_from_one_and_dates_are_left_out(cli):
    outcome = cli("watch", "load.csv")
    assert 1201 in outcome.table["start"]
    assert "'when' holds dates" in outcome.err


@pytest.mark.parametrize(("first", "asks"), [(45_292, True), (0, False), (1.7e9, False)])
def test_times_that_may_be_a_spreadsheets_days_need_the_option(cli, first, asks):
    TABLE.with_columns(when=first + ROWS / 24).write_csv("load.csv")
    assert ("Give --day-numbers or --no-day-numbers" in cli(*WATCH).err) == asks
    assert cli(*WATCH, "--no-day-numbers").table["start"][-1] == pytest.approx(first + 50)


def test_a_spreadsheets_days_give_the_incidents_of_their_dates(cli):
    expected = cli(*WATCH).out
    TABLE[:1000].write_csv("dates.csv")
    cli("watch", "dates.csv", "--time", "when", "--model", "m.rgl")
    days = TABLE.with_columns(when=(45_292 + ROWS / 24).round(5))
    days.write_csv("load.csv")
    assert cli(*WATCH, "--day-numbers").out == expected
    days[1000:].write_csv("load.csv")
    assert cli(*WATCH, "--model", "m.rgl").out.splitlines()[-1] == expected.splitlines()[-1]


def test_a_short_file_is_still_warming_up_even_when_quiet(cli):
    TABLE[:100].write_csv("load.csv")
    outcome = cli(*WATCH, "--quiet")
    assert outcome.out == "start,end,peak,p_value,reason\n"
    assert "warming up; no alarm is possible for 431 more rows" in outcome.err


def test_a_model_resumes_in_the_middle_of_an_incident(cli):
    whole = cli(*WATCH, "--rate", "1/week", "--json").json
    TABLE[:1210].write_csv("load.csv")
    assert "[still open]" in cli(*WATCH, "--rate", "1/week", "--model", "m.rgl").out
    TABLE[1210:].write_csv("load.csv", include_header=False)
    resumed = cli("watch", "load.csv", "--model", "m.rgl", "--json").json
    assert resumed.pop("found")[-1] == whole.pop("found")[-1]
    assert (
        resumed
        == whole
        == cli("show", "m.rgl", "--json").json
        == rl.load("m.rgl").report().to_dict()
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--rate", "0.5"), "--rate differs"),
        (("--rate", "often"), "rate must be"),
        (("--time", "load"), "--time differs"),
        (("--normality", "pca"), "--normality differs"),
        (("--scores", "load.csv"), "same file"),
        (("--report", "p.gif"), "must end in"),
        ((), "line 4, column 'when': 'soon' is not a date"),
    ],
)
def test_a_failure_changes_no_file(cli, options, words):
    cli(*WATCH, "--model", "m.rgl")
    before = Path("m.rgl").read_bytes()
    TABLE.with_columns(TABLE["when"].clone().scatter(2, "soon")).write_csv("load.csv")
    outcome = cli("watch", "load.csv", "--model", "m.rgl", "--scores", "s.csv", *options)
    assert (outcome.code, words in outcome.err) == (2, True), outcome.err
    assert Path("m.rgl").read_bytes() == before
    assert {path.name for path in Path().iterdir()} == {"m.rgl", "load.csv"}


def test_labels_are_evaluated_and_not_watched(cli):
    TABLE.with_columns(odd=OUTAGE).write_csv("load.csv")
    report = cli(*WATCH, "--labels", "odd", "--json").json
    found = rl.Detector(time="when").learn(TABLE)
    assert rl.anomaly.evaluate(OUTAGE, found.score, found.alarm).to_dict().items() <= report.items()
    assert "AUC" in cli(*WATCH, "--labels", "odd", "-q").err
    TABLE.with_columns(odd=2).write_csv("load.csv")
    assert "line 2, column 'odd': 2 is not 1" in cli(*WATCH, "--labels", "odd").err


def test_keys_and_names_stay_text(cli):
    calm = TABLE.with_columns(pl.col("load") + 40 * OUTAGE, host=pl.lit("calm"))
    both = pl.concat([TABLE.with_columns(host=pl.lit("=cmd()")), calm]).sort("when")
    both.rename({"load": "@lo\x1bad"}).write_csv("load.csv")
    outcome = cli(*WATCH, "--by", "host")
    during = outcome.table.filter(start=TABLE["when"][1200])
    assert during["key"].to_list() == ["'=cmd()"]
    assert during["reason"][0].startswith("'@lo\\x1bad = ")
    assert "\x1b" not in outcome.err


@pytest.mark.parametrize("options", [("--time", "when"), ()])
def test_the_page_shades_each_incident_on_both_charts(cli, options):
    count = len(cli("watch", "load.csv", *options, "--report", "p.html").table)
    page = Path("p.html").read_text()
    assert f"found {count} incident" in page
    assert page.count('class="span"') == 2 * count


def test_behind_a_live_pipe_an_incident_is_announced_as_it_opens_and_stopping_saves(cli):
    cli(*WATCH)  # compiles
    arguments = "-m", "regretless", "watch", "-", "--time", "when", "--model", "m.rgl"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, *arguments], text=True, **pipes) as process:
        (deadline := Timer(90, process.kill)).start()
        process.stdin.write(TABLE[:1203].write_csv())
        process.stdin.flush()
        opened = next((line for line in process.stdout if ",," in line), "")
        process.send_signal(signal.SIGTERM)
        process.wait()
        deadline.cancel()
        assert "[still open]" in process.stdout.read()
    assert opened.startswith(f"{TABLE['when'][1200]},,")
    assert process.returncode == 128 + signal.SIGTERM
    assert rl.load("m.rgl").report().rows == 1203
