"""The wait before any learning."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import inputs
from benchmarks.timing import REGRETLESS, process, table


def run(_scale):
    row = table(
        "A 1,000-row file, whole process", "table", "first run", "later", "imports", "ratio"
    )
    for name, make in (
        ("20 numeric columns", inputs.numeric_table),
        ("click log", inputs.click_log),
    ):
        with TemporaryDirectory() as folder:
            next(make(1000)).write_csv(csv := Path(folder, "rows.csv"))
            env = os.environ | {"REGRETLESS_CACHE_DIR": folder}
            learn = [*REGRETLESS, "learn", csv, "--target", "y"]
            first, imports = (
                process(learn, env).seconds,
                [sys.executable, "-c", "import llvmlite.binding, numpy, polars"],
            )
            turns = [(process(learn, env).seconds, process(imports).seconds) for _ in range(5)]
        later, floor = map(min, zip(*turns, strict=True))
        row(name, f"{first:.1f} s", f"{later:.2f} s", f"{floor:.2f} s", f"{later / floor:.1f}x")
