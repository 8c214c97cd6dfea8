"""A checkpointed run that is killed again and again must end exactly as an unbroken one."""

import random
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import regretless as rl
from benchmarks import files, inputs
from benchmarks.timing import REGRETLESS, table


def trial(folder, kills, rows, seed=0, program=REGRETLESS):
    """Returns how many runs were finished, and how many kills found a checkpoint in place."""
    chance, folder = random.Random(seed), Path(folder)
    model, checkpoint, out = (folder / name for name in ("m.rgl", "m.rgl.checkpoint", "p.csv"))
    pieces = list(inputs.numeric_table(rows))
    files.write([pieces[0].head(100)], folder / "old.csv")
    files.write(pieces, folder / "new.csv")
    learn = [*program, "learn", "--target", "_label", "--model", model.name, "--checkpoint", "0"]
    command = [*learn, "new.csv", "--predictions", out.name]
    quietly = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def timed(command):
        start = time.perf_counter()
        subprocess.run(command, check=True, **quietly)
        return time.perf_counter() - start

    start_up = timed([*learn, "old.csv"]) and timed([*learn, "old.csv"])
    before, seconds = model.read_bytes(), timed(command)
    expected, names = (model.read_bytes(), out.read_bytes()), set(folder.iterdir())
    finished = interrupted = 0
    while kills:
        model.write_bytes(before)
        out.unlink()
        while True:
            with subprocess.Popen(command, **quietly) as child:
                try:  # short lives, so that each run takes several kills to finish
                    life = chance.uniform(0.7 * start_up, start_up + 0.6 * (seconds - start_up))
                    child.wait(life if kills else None)
                except subprocess.TimeoutExpired:
                    child.kill()
            if child.returncode >= 0:
                break
            kills, interrupted = kills - 1, interrupted + checkpoint.exists()
            assert model.read_bytes() in (before, expected[0])
            rl.load(checkpoint if checkpoint.exists() else model)
        assert child.returncode == 0
        assert (model.read_bytes(), out.read_bytes()) == expected
        assert set(folder.iterdir()) == names
        finished += 1
    return finished, interrupted


def run(scale):
    kills = max(round(100 * scale), 1)
    row = table("SIGKILL at random moments", "kills", "after a checkpoint", "identical finishes")
    with TemporaryDirectory() as folder:
        finished, interrupted = trial(folder, kills, rows=500_000)
    row(kills, interrupted, finished)
