import io
import os
import subprocess
import sys
from pathlib import Path
from threading import Timer

import numpy as np
import polars as pl
import pytest
from streams import shop

import regretless as rl
from regretless._cli.run import Run
from regretless._readers import text_blocks

FEATURES, SALES = shop()
TABLE = FEATURES.with_columns(sales=SALES, id=pl.format("00{}", pl.int_range(400)))
LEARN = ("learn", "shop.csv", "--target", "sales", "--ignore", "id", "--model", "m.rgl")


@pytest.fixture(autouse=True)
def _shop(cli):
    TABLE.write_csv("shop.csv")


def process(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


def test_learn_and_predict_agree_with_the_library(cli):
    outcome, model = cli(*LEARN, "--predictions", "p.csv"), rl.Regressor()
    np.testing.assert_array_equal(pl.read_csv("p.csv")["prediction"], model.learn(FEATURES, SALES))
    assert outcome.out == f"{model.report()}\n"
    assert "Numbers: price, size" in outcome.err
    TABLE.select("id", "size", "price", TOWN="town").write_csv("new.csv")
    for options, live in (((), False), (("--live",), True)):
        predicted = cli("predict", "new.csv", "--model", "m.rgl", "--keep", "id", *options)
        np.testing.assert_array_equal(predicted.table["prediction"], model.predict(FEATURES, live))
    assert predicted.out.splitlines()[1].startswith("000,")
    assert cli("show", "m.rgl", "--json").json == model.report().to_dict()


def test_a_model_is_resumed_and_ends_as_if_unbroken(cli):
    whole = cli(*LEARN[:-2], "--json").json
    TABLE[:150].write_csv("shop.csv")
    cli(*LEARN)
    TABLE[150:].select(reversed(TABLE.columns)).write_csv("shop.csv")
    assert cli("learn", "shop.csv", "--model", "m.rgl", "--json").json == whole


@pytest.mark.parametrize(
    "options",
    [
        ("--target", "price"),
        ("--loss", "absolute"),
        ("--ignore", "town"),
        ("--rule", "ogd:0.1"),
        ("--predictions", "shop.csv"),
        ("--predictions", "./m.rgl"),
        ("--predictions", "nowhere/p.csv"),
        ("--loss", "huber:x"),
        ("--separator", "ab"),
    ],
)
def test_a_refused_run_leaves_every_file_as_it_was(cli, options):
    cli(*LEARN)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cli(*LEARN, *options).code == 2
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_file_that_is_no_model_is_not_replaced(cli):
    Path("m.rgl").write_text("notes")
    assert "not a regretless model" in cli(*LEARN).err
    assert Path("m.rgl").read_text() == "notes"


def test_predict_keeps_the_stored_types_and_takes_a_file_without_its_target(cli):
    Path("a.csv").write_text("".join(f"{row},{row % 2 + 0.5},0{row % 2}\n" for row in range(200)))
    Path("b.csv").write_text("7,00\n7,01\n")
    cli("learn", "a.csv", "--target", "2", "--model", "m.rgl")
    predicted = cli("predict", "b.csv", "--model", "m.rgl").table["prediction"]
    assert predicted.to_list() == pytest.approx([0.5, 1.5], abs=0.01)


@pytest.mark.parametrize(
    ("targets", "classes"),
    [
        ("0 1.0 1", [0, 1]),
        ("-1 1", [-1, 1]),
        ("0 1 2", [0, 1, 2]),
        ("True False", ["False", "True"]),
        ("cat dog NA", ["cat", "dog"]),
        ("0.5 1.5", None),
        ("3 4 5 6", None),
        ("0 " * 30 + "1 1 1 1 2", None),
    ],
)
def test_the_task_is_inferred(cli, targets, classes):
    Path("a.csv").write_text("x,y\n" + "".join(f"1,{y}\n" for y in targets.split() * 20))
    assert cli("learn", "a.csv", "--target", "y", "--json").json["classes"] == classes


def test_a_class_that_comes_late_gets_a_column(cli, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK", 500)
    Path("a.csv").write_text("x,y\n" + "1,b\n2,c\n" * 200 + "3,a\n4,\n")
    assert cli("learn", "a.csv", "--target", "y", "--predictions", "p.csv").code == 0
    written = pl.read_csv("p.csv")
    assert (written.columns, len(written)) == (["prediction", "p_a", "p_b", "p_c"], 402)
    np.testing.assert_allclose(written.drop("prediction").sum_horizontal(), 1)
    assert written["prediction"][300:302].to_list() == ["b", "c"]


def test_text_from_a_file_stays_text(cli):
    rows = "".join(f"{row % 2},{['=1+1', '@SUM(A1)'][row % 2]},-{row}\n" for row in range(50))
    Path("a.csv").write_text("\x1b[31m[bold]x,y,id\n" + rows)
    outcome = cli("learn", "a.csv", "--target", "y", "--model", "m.rgl")
    shown = outcome.out + outcome.err + cli("show", "m.rgl").out
    assert "\x1b" not in shown
    assert "[bold]x" in shown
    written = cli("predict", "a.csv", "--model", "m.rgl", "--keep", "id").out
    assert written.splitlines()[-1].startswith("-49,'@SUM(A1),")


def test_predict_answers_every_row_even_one_that_is_skipped(cli):
    cli(*LEARN)
    Path("new.csv").write_text("id,price,town,size\na,1,Oslo,2\nb,x,Oslo,2\nc\nd,,,\n")
    command = ("predict", "new.csv", "--model", "m.rgl", "--skip-bad-rows")
    answers = cli(*command, "--keep", "id").table
    assert answers["id"].to_list() == list("abcd")
    assert answers["prediction"].is_null().to_list() == [False, True, True, False]
    assert all(cli(*command).out.splitlines())
    Path("new.csv").write_text("id,price,town,size\nb,x,Oslo,2\n")
    assert cli(*command, "--keep", "id").out == "id,prediction\nb,\n"


@pytest.mark.parametrize(
    "rows",
    [
        ['{"a": 1, "b": 2, "y": 0.5}', '{"b": 1, "y": 1.5}'],
        ["0.5 1:1 2:2", "1.5 2:1"],
        ["0.5 |f a b", "1.5 |f b"],
    ],
    ids=["json lines", "libsvm", "vw"],
)
def test_other_formats_are_answered_as_they_arrive_too(cli, monkeypatch, rows):
    Path("a.txt").write_text("\n".join(rows * 5))
    cli("learn", "a.txt", "--target", "y", "--model", "m.rgl")
    reading, writing = os.pipe()
    answers, unsent = [], list(rows)

    def answer(_run, option, frame):
        if option == "--rejects" or frame.is_empty():
            return
        answers.extend(frame["prediction"])
        os.write(writing, f"{unsent.pop(0)}\n".encode()) if unsent else os.close(writing)

    expected = cli("predict", "a.txt", "--model", "m.rgl").table["prediction"]
    os.write(writing, f"{rows[1]}\n".encode())
    monkeypatch.setattr(Run, "write", answer)
    with os.fdopen(reading) as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        assert cli("predict", "-", "--model", "m.rgl").code == 0
    assert answers == expected[1:4].to_list()


def test_rows_with_a_refused_label_are_skipped_together(cli):
    Path("a.csv").write_text("x,y\n" + "1,yes\n2,no\n3,Yes.\n" * 1000)
    outcome = cli("learn", "a.csv", "--target", "y", "--skip-bad-rows", "--json")
    assert outcome.json["rows"] == 2000
    assert "Skipped 1,000 bad rows" in outcome.err


def test_labels_do_not_reach_a_terminal_as_codes(cli):
    Path("a.csv").write_text("x,y\n" + "1,\x1b[2Ja\n2,[red]b\n" * 20 + "\x1b]0;x,a\n")
    outcome = cli("learn", "a.csv", "--target", "y", "--skip-bad-rows")
    assert outcome.code == 0
    assert "\x1b" not in outcome.out + outcome.err


def test_standard_input(cli):
    done = process("-m", "regretless", "learn", "-", *LEARN[2:], "--json", input=TABLE.write_csv())
    assert (done.returncode, done.stdout) == (0, cli(*LEARN[:-2], "--json").out)


def test_a_closed_pipe_ends_quietly(cli):
    cli(*LEARN)
    pl.concat([TABLE] * 200).write_csv("big.csv")
    command = f'"{sys.executable}" -m regretless predict big.csv --model m.rgl | head -n 2'
    cli("predict", "big.csv", "--model", "m.rgl")  # so that there is nothing to compile
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert len(pl.read_csv(io.StringIO(done.stdout))) == 1
    assert done.stderr == ""


def test_demo(cli):
    report = cli("demo", "--json").json
    assert (report["rows"], report["classes"]) == (569, ["benign", "malignant"])
    assert report["accuracy"] > 0.93


def test_the_command_list_gives_whole_summaries_and_starts_with_learn():
    listed = process("-m", "regretless", "-h").stdout.partition("Commands:")[2]
    assert listed.split()[0] == "learn"
    assert "..." not in listed


def test_slow_imports_stay_off_the_paths_that_do_not_need_them():
    helped = process("-X", "importtime", "-m", "regretless", "--help")
    learnt = process("-X", "importtime", "-m", "regretless", *LEARN)
    assert "fastexcel" not in learnt.stderr
    assert (helped.returncode, learnt.returncode) == (0, 0)
    assert "numpy" not in helped.stderr
    Path("m.rgl").unlink(missing_ok=True)
    again = process("-X", "importtime", "-m", "regretless", *LEARN)
    assert again.returncode == 0
    assert "numba" not in again.stderr
    assert "sklearn" not in learnt.stderr


def test_compiling_is_announced_once_and_needs_no_writable_folder():
    code = "from regretless._features.hashing import column_key; print(column_key('a'))"

    def run(folder):
        return process("-c", code, env=os.environ | {"REGRETLESS_CACHE_DIR": folder})

    first, second, unwritable = run("cache"), run("cache"), run("shop.csv/cache")
    assert "Compiling" in first.stderr
    assert second.stderr == ""
    assert "each run will compile" in unwritable.stderr
    assert first.stdout == second.stdout == unwritable.stdout != ""


@pytest.mark.parametrize("header", ["price,town,size\n", ""])
def test_a_row_from_a_pipe_is_answered_before_the_next_is_sent(cli, header):
    cli(*LEARN)
    rows = FEATURES[:4].write_csv(include_header=False).replace("Oslo", '27" tv').splitlines(True)
    Path("new.csv").write_text(header + "".join(rows))
    command = [sys.executable, "-m", "regretless", "predict", "-", "--model", "m.rgl"]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1) as child:
        (watchdog := Timer(100, child.kill)).start()
        child.stdin.write(header + rows[0])
        answers = [child.stdout.readline(), child.stdout.readline()]
        for row in rows[1:]:
            child.stdin.write(row)
            answers.append(child.stdout.readline())
        watchdog.cancel()
    assert (child.returncode, "".join(answers)) == (0, cli("predict", "new.csv", *LEARN[-2:]).out)
