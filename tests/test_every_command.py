"""``watch``, ``blend`` and ``invest`` read every form of file, and lose and repeat no work."""

import importlib.util
import re
import signal
import subprocess
import sys
from pathlib import Path
from threading import Timer
from unittest import mock

import numpy as np
import polars as pl
import pytest
from streams import shop

import regretless as rl
from regretless._cli.run import Run
from regretless._readers import text_blocks


def positive_shop(rows):
    features, sales = shop(rows)
    return features.with_columns((pl.col("size") + 20).round(3)), (sales + 20).round(3)


# A second copy of the forms, around a table whose numbers can all be prices.
forms = importlib.util.module_from_spec(importlib.util.find_spec("test_reading"))
with mock.patch("streams.shop", positive_shop):
    forms.__spec__.loader.exec_module(forms)

COMMANDS = {
    # As a key, because a watched text value is hashed together with its column's name.
    "watch": forms.Command("--time day --by town --scores s.csv", "--time 5 --by 2 --scores s.csv"),
    "blend": forms.Command("--target sales --json", "--target 4 --json"),
    "invest": forms.Command("--prices --json", "--prices --json"),
}


@pytest.fixture(params=COMMANDS)
def command(request, cli, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK", 6000)

    def run(*contents, options=(), by="named"):
        names = [c if c == "-" else forms.write(f"in[{n}].dat", c) for n, c in enumerate(contents)]
        own = getattr(COMMANDS[request.param], by).split()
        outcome = cli(request.param, *names, *own, *options)
        if request.param == "watch" and outcome.code == 0:  # whose report holds only counts
            return outcome._replace(out=Path("s.csv").read_text())
        return outcome

    return run


test_same = forms.test_the_same_table_gives_the_same_result
test_no_header = forms.test_without_a_header_columns_are_positions
test_several_files = forms.test_several_files_in_any_forms_are_one_table
test_standard_input = forms.test_standard_input
test_bad_files = forms.test_a_bad_file_is_refused_with_its_place
test_skipping = forms.test_skipped_rows_are_counted_and_listed_and_change_nothing_else


@pytest.mark.parametrize("form", forms.NEARLY_THE_SAME)
def test_nearly_the_same(command, form, request):
    if (request.node.callspec.params["command"], form) == ("watch", "another order"):
        pytest.skip("a new detector's scores depend slightly on the order of its columns")
    forms.test_some_forms_differ_by_rounding(command, form)


WALKS = 50 * np.exp(np.random.default_rng(0).normal(0, 0.01, (900, 3)).cumsum(axis=0))
WALKS[[300, 301, 850], 0] *= 3
TABLE = pl.DataFrame(WALKS.round(3), schema=["a", "b", "y"]).with_columns(
    n=pl.int_range(900) + 7000, shop=pl.Series(["x", "z"] * 450), odd=pl.int_range(900) == 300
)
#: Each with all that a run gathers on its way: labels, incidents, pages and rows for hindsight.
RUNS = {
    "watch": "watch --ignore n --labels odd --scores out.csv --report p.html",
    "watch by time": "watch --time n --by shop --rate 0.02 --ignore odd --scores out.csv --json "
    "--report p.html",
    "blend": "blend --target y --loss absolute --ignore odd --predictions out.csv --weights "
    "--keep n --report p.html",
    "blend by key": "blend --target y --loss absolute --ignore odd --by shop --predictions out.csv "
    "--report p.html",
    "invest": "invest --prices --ignore odd --allocations out.csv --keep n --report p.html",
}


@pytest.fixture(params=RUNS)
def run(request, cli, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK", 4000)
    return lambda *more: cli(*RUNS[request.param].split(), "--model", "m.rgl", *more)


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def test_a_stopped_run_continues_to_the_same_files_and_report(run, monkeypatch):
    Path("1.csv").write_text(TABLE[:500].write_csv() + "short\n")
    Path("2.csv").write_text(TABLE[500:].write_csv() + "dear,1,1,1,x,false\n")
    arguments = ("1.csv", "2.csv", "--rejects", "r.csv")
    unbroken, expected = run(*arguments), folder()
    assert unbroken.code == 0, unbroken.err
    assert expected["out.csv"].count(b"\n") == 903 - (b"growth" in expected["out.csv"])
    for name in expected.keys() - {"1.csv", "2.csv"}:
        Path(name).unlink()
    write, calls = Run.write, iter(range(1, 1000))

    def signalling(run, option, frame):
        write(run, option, frame)
        if option != "--rejects" and next(calls) in (3, 7):
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(Run, "write", signalling)
    for _ in range(2):
        assert run(*arguments).code == 128 + signal.SIGTERM
        assert expected.keys() & folder().keys() == {"1.csv", "2.csv"}
        assert 0 < rl.load("m.rgl.checkpoint").report().rows < 899
    outcome = run(*arguments)
    assert "Continuing from the checkpoint" in outcome.err
    assert outcome.out == unbroken.out
    assert re.findall("AUC.*", outcome.err) == re.findall("AUC.*", unbroken.err)
    assert folder() == expected


def test_a_file_is_not_learnt_twice_by_accident(run):
    def rows(*arguments):
        outcome = run(*arguments)
        assert outcome.code == 0, outcome.err
        return rl.load("m.rgl").report().rows

    TABLE[:100].write_csv("log.csv")
    first, before = rows("log.csv", "log.csv"), folder()
    assert first in (99, 100)  # prices have one period fewer than rows
    outcome = run("log.csv")
    assert (outcome.code, "Already learnt" in outcome.err) == (0, True)
    assert folder() == before
    TABLE[:150].write_csv("log.csv")
    assert rows("log.csv") == first + 50
    TABLE[150:160].rename(str.upper).write_csv("upper.csv")
    assert rows("log.csv", "upper.csv") == first + 60
    assert rows("upper.csv", "--again") == first + 70


@pytest.mark.parametrize(
    ("arguments", "cell", "message"),
    [
        ("watch --labels a --scores out.csv", "7", "7 is not 1 for an anomaly"),
        ("blend --target a --loss log --predictions out.csv", "0.5", "0.5 is not 0 or 1"),
        ("invest --ratios --allocations out.csv", "-3", "-3 is not a price ratio"),
    ],
)
def test_a_value_that_the_job_refuses_is_named_or_skipped(cli, arguments, cell, message):
    Path("in.csv").write_text(f"a,b\n1,0.9\n{cell},0.8\n1,0.7\n")
    outcome = cli(*arguments.split(), "in.csv")
    assert outcome.code == 2
    assert f"in.csv, line 3, column 'a': {message}" in outcome.err
    Path("all.csv").write_text(f"a,b\n{cell},0.8\n")
    assert cli(*arguments.split(), "all.csv", "in.csv", "--skip-bad-rows").code == 0
    assert pl.read_csv("out.csv", null_values="")[:, -1].is_null().to_list() == [
        True,
        False,
        True,
        False,
    ]


@pytest.mark.parametrize("arguments", ["watch", "blend --target a", "invest --ratios"])
def test_a_checkpoint_made_before_any_good_row_is_continued(cli, monkeypatch, arguments):
    Path("1.csv").write_text("a,b\ninf,0.9\n")
    Path("2.csv").write_text("a,b\n1.1,0.9\n")
    line = (*arguments.split(), "1.csv", "2.csv", "--model", "m.rgl", "--skip-bad-rows", "--json")
    with monkeypatch.context() as patch:
        patch.setattr(Run, "reject", lambda *_: signal.raise_signal(signal.SIGTERM))
        assert cli(*line).code == 128 + signal.SIGTERM
    assert cli(*line).json["rows"] == 1


def test_the_first_good_price_has_no_line_of_allocations(cli):
    Path("in.csv").write_text("day,a\nmon,0\ntue,10\nwed,20\n")
    options = ("--allocations", "-", "--keep", "day", "--skip-bad-rows")
    lines = cli("invest", "in.csv", "--prices", *options).table
    assert lines.rows() == [("mon", None, None), ("wed", 2, 1)]


def test_each_file_of_a_series_may_write_its_dates_in_its_own_way(cli):
    def scores(*files):
        outcome = cli("watch", *files, "--time", "day", "--scores", "s.csv", "--model", "m.rgl")
        assert outcome.code == 0, outcome.err
        return pl.read_csv("s.csv")

    table = forms.TABLE
    expected = scores(forms.write("all.csv", forms.CLEAN))
    Path("m.rgl").unlink()
    table[:100].write_csv("1.csv", date_format="%d/%m/%Y")
    table[100:275].write_csv("2.csv")
    table[275:280].write_csv("3.csv", date_format="%d/%m/%Y")  # no day is after the 12th
    assert pl.concat([scores("1.csv", "2.csv"), scores("3.csv")]).equals(expected[:280])


@pytest.mark.parametrize(
    "arguments", ["blend --target a --predictions -", "invest --ratios --allocations -"]
)
def test_a_pipe_is_answered_row_by_row_and_stopping_saves_and_reports(cli, arguments):
    line = [sys.executable, "-m", "regretless", *arguments.split(), "-", "--model", "m.rgl"]
    with subprocess.Popen(line, stdin=-1, stdout=-1, stderr=-1, bufsize=0) as child:
        (deadline := Timer(90, child.kill)).start()
        child.stdin.write(b"a,b\n1.1,0.9\n")
        assert child.stdout.readline().startswith((b"prediction", b"growth"))
        first = child.stdout.readline()
        child.stdin.write(b"1.2,1.3\n")
        assert b"" != child.stdout.readline() != first
        child.terminate()
        assert child.wait() == 128 + signal.SIGTERM
        deadline.cancel()
        said = child.stderr.read().decode()
    assert (report := rl.load("m.rgl").report()).rows == 2
    assert report.lines()[0] in said


@pytest.mark.parametrize(
    ("pattern", "arguments"),
    [
        ("anomalies/*.npz", "watch --labels y"),
        ("anomalies/nab/*.csv", "watch --time timestamp"),
        ("experts/trump*", "blend --target five_thirty_eight"),
        ("portfolios/*", "invest --ratios"),
    ],
)
def test_the_reference_tables_read_as_they_are(cli, data, pattern, arguments):
    page = (data / "README.md").read_text()
    paths = sorted(data.glob(pattern))
    assert paths
    for path in paths:
        rows = cli(*arguments.split(), path, "--json").json["rows"]
        stated = path.name.replace("_named.csv.gz", ".mat")
        assert f"{stated}` | {rows:,} |" in page, path
