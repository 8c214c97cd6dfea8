"""No work is lost, and none is done twice."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from streams import shop

import regretless as rl
from benchmarks import kills
from regretless._cli.run import Run
from regretless._readers import text_blocks

FEATURES, SALES = shop(600)
# The third class comes late, so the predictions file has to gain a column.
BANDS = pl.when(pl.int_range(600) == 400).then(pl.lit("mid")).otherwise(pl.col("band"))
TABLE = FEATURES.with_columns(band=pl.Series(["hi" if s > SALES.mean() else "lo" for s in SALES]))
TABLE = TABLE.with_columns(band=BANDS)
LEARN = ("--target", "band", "--model", "m.rgl")
BOTH = ("learn", "a.csv", "b.csv", *LEARN, "--predictions", "p.csv", "--rejects", "r.csv")
PROGRAM = (sys.executable, "-m", "regretless")


@pytest.fixture(autouse=True)
def _files(cli, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK", 2000)
    Path("a.csv").write_text(TABLE[:300].write_csv() + "short\n")
    Path("b.csv").write_text(TABLE[300:].write_csv() + "cheap,Oslo,1,hi\n")


@pytest.fixture
def stopped(cli, monkeypatch):
    """Runs a command that is sent a signal as it answers one of its chunks."""

    def run(*arguments, chunk=2, number=signal.SIGTERM):
        write, calls = Run.write, iter(range(10**9))

        def signalling(run, option, frame):
            write(run, option, frame)
            if option == "--predictions" and next(calls) == chunk:
                signal.raise_signal(number)

        with monkeypatch.context() as patch:
            patch.setattr(Run, "write", signalling)
            return cli(*arguments)

    return run


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def start_over():
    for name in ("m.rgl", "p.csv", "r.csv"):
        Path(name).unlink()


def test_a_stopped_run_continues_to_the_same_files(cli, stopped):
    report, expected = cli(*BOTH).out, folder()
    start_over()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGTERM):
        assert stopped(*BOTH, number=number).code == 128 + number
        assert not {"m.rgl", "p.csv", "r.csv"} & set(folder())
    outcome = cli(*BOTH)
    assert "Continuing from the checkpoint" in outcome.err
    assert "Skipped 2 bad rows" in outcome.err
    assert (outcome.out, folder()) == (report, expected)
    written = pl.read_csv("p.csv")
    assert written["p_mid"].is_null().arg_true().to_list() == [300, 601]
    assert written["p_mid"][0] == 0


def test_a_run_that_met_a_bad_row_continues_when_told_to_skip(cli):
    command = ("learn", "b.csv", *LEARN, "--checkpoint", 0, "--json")
    assert cli(*command).code == 2
    outcome = cli(*command, "--skip-bad-rows")
    assert "Continuing" in outcome.err
    assert outcome.json["rows"] == 300


@pytest.mark.parametrize("change", ["file", "option"])
def test_another_command_does_not_take_over_a_checkpoint(cli, stopped, change):
    stopped(*BOTH)
    if change == "file":
        Path("a.csv").write_text(Path("a.csv").read_text().replace("Oslo", "Olso", 1))
    command, before = (*BOTH, *["--l2", "0.1"] * (change == "option"), "--json"), folder()
    assert "--restart" in cli(*command).err
    assert folder() == before
    assert cli(*command, "--restart").json["rows"] == 600


@pytest.mark.parametrize("moment", ["between the renames", "before tidying"])
def test_a_kill_while_finishing_does_no_harm(cli, stopped, moment):
    stopped(*BOTH)
    checkpoint = Path("m.rgl.checkpoint").read_bytes()
    cli(*BOTH)
    expected = folder()
    Path("m.rgl.checkpoint").write_bytes(checkpoint)
    if moment == "between the renames":
        Path("m.rgl").unlink()
    assert cli(*BOTH).code == 0
    assert folder() == expected


def test_kills_at_random_moments(tmp_path):
    finished, _ = kills.trial(tmp_path, kills=4, rows=150_000)
    assert finished


def test_a_file_is_not_learnt_twice_by_accident(cli):
    def rows(*files):
        return cli("learn", *files, *LEARN, "--json").json["rows"]

    TABLE[:200].write_csv("log.csv")
    assert rows("log.csv", "log.csv") == 200
    Path("copy.csv").write_bytes(Path("log.csv").read_bytes())
    before = folder()
    assert "Already learnt" in cli("learn", "copy.csv", *LEARN, "--quiet").err
    assert folder() == before
    TABLE[:350].write_csv("log.csv")
    assert rows("copy.csv", "log.csv") == 350
    unbroken = cli("learn", "log.csv", *LEARN[:2], "--json").json
    assert cli("show", "m.rgl", "--json").json == unbroken
    assert rows("log.csv", "--again") == 700


def test_a_model_saved_meanwhile_is_not_replaced(cli, monkeypatch):
    monkeypatch.setattr(Run, "write", lambda *_: rl.Regressor().save("m.rgl"))
    assert "changed during this run" in cli(*BOTH[:-4], "--skip-bad-rows").err
    assert isinstance(rl.load("m.rgl"), rl.Regressor)
    assert rl.load("m.rgl.checkpoint").report().rows == 600


def test_a_full_disk_leaves_the_old_files(cli):
    cli("learn", "a.csv", *BOTH[3:])
    TABLE[300:350].write_csv("b.csv")
    before = folder()
    for room in (500, len(before["m.rgl"]) // 2):  # in the predictions, and then in the model
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            outcome = cli("learn", *BOTH[2:])
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert outcome.code == 2
        assert ("p.csv" if room == 500 else "m.rgl") + ": File too large" in outcome.err
        assert folder() == before


@pytest.mark.parametrize("output", ["--model", "--predictions", "--rejects"])
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_output_cannot_be_an_input_by_another_name(cli, output, link):
    link("b.csv", "other")
    before = folder()
    assert "are the same file" in cli(*BOTH, output, "other").err
    assert folder() == before


def wait_until(is_done):
    deadline = time.monotonic() + 100
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_pipe_is_saved_as_it_goes_and_keeps_others_out(cli):
    command = [*PROGRAM, "learn", "-", *LEARN, "--checkpoint", "0.3", "--predictions", "p.csv"]
    with subprocess.Popen(command, stdin=-1, stderr=-1, bufsize=0) as child:
        child.stdin.write(TABLE[:100].write_csv().encode())
        wait_until(lambda: Path("m.rgl").exists())
        assert rl.load("m.rgl").report().rows == 100
        assert "another run is using m.rgl" in cli(*BOTH).err
        child.stdin.write(
            TABLE[100:450].write_csv(include_header=False).encode() + b"12.5,Oslo,3,h"
        )
        wait_until(lambda: Path("p.csv").read_text().count("\n") == 451)
        child.terminate()
        assert child.wait(100) == 128 + signal.SIGTERM
        assert b"Stopped after 450 rows, and saved m.rgl" in child.stderr.read()
    assert rl.load("m.rgl").report().rows == len(pl.read_csv("p.csv")) == 450


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("target", ["amount", "label"])
def test_files_with_no_row_at_the_start_change_nothing(target, suffix, cli):
    table = pl.DataFrame({"x": np.arange(60.0) % 7, "label": np.arange(60) % 2})
    table = table.with_columns(amount=pl.col("x") / 3)
    for name, rows in {"none": 0, "some": 60}.items():
        getattr(table[:rows], f"write_{suffix}")(f"{name}.{suffix}")
    options = "--target", target, "--json"
    joined = cli("learn", f"none.{suffix}", f"some.{suffix}", *options)
    assert (joined.code, joined.out) == (0, cli("learn", f"some.{suffix}", *options).out)
