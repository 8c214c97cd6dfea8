"""From a file to a saved model, as a whole process."""

import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import inputs
from benchmarks.timing import REGRETLESS, VOWPAL_WABBIT, process, table

# Each table, and the hash bits that it needs: more would only slow Vowpal Wabbit down.
TABLES = {"20 numeric columns": (inputs.numeric_table, 18), "click log": (inputs.click_log, 22)}


def ours(csv):
    model = csv.with_suffix(".rgl")
    model.unlink(missing_ok=True)
    return process([*REGRETLESS, "learn", csv, "--target", "_label", "--model", model, "--json"])


def theirs(path, bits, *options):
    model, loss = path.with_suffix(".model"), ["--loss_function", "logistic"]
    return process([*VOWPAL_WABBIT, "-d", path, "-b", bits, "-f", model, *loss, *options])


def write(pieces, csv, text=None):
    for number, frame in enumerate(pieces):
        with csv.open("ab") as file:
            frame.rename({"y": "_label"}).write_csv(file, include_header=number == 0)
        if text:
            with text.open("ab") as file:
                lines = inputs.vowpal_wabbit_lines(frame, "y").to_frame()
                lines.write_csv(file, include_header=False, quote_style="never")


def run(scale):
    rows = int(5_000_000 * scale)
    row = table(
        f"File to model, {rows:,} rows, best of 2",
        *("table", "regretless", "VW, same CSV", "ratio", "VW, own text", "ratio"),
        *("our log loss", "VW's"),
    )
    for name, (make, bits) in TABLES.items():
        with TemporaryDirectory() as folder:
            csv, text = Path(folder, "rows.csv"), Path(folder, "rows.vw")
            write(make(rows), csv, text)
            ours(csv)  # compiles, if that is still to do
            turns = [(ours(csv), theirs(csv, bits, "--csv"), theirs(text, bits)) for _ in range(2)]
        we, same, own = map(min, zip(*turns, strict=True))
        their_loss = min(float(re.search(r"average loss = (\S+)", p.err)[1]) for p in (same, own))
        row(
            name,
            f"{we.seconds:.2f} s",
            *(f"{same.seconds:.2f} s", f"{same.seconds / we.seconds:.1f}x"),
            *(f"{own.seconds:.2f} s", f"{own.seconds / we.seconds:.1f}x"),
            *(f"{json.loads(we.out)['loss']:.4f}", f"{their_loss:.4f}"),
        )


def footprint(scale):
    sizes = [int(rows * scale) for rows in (1_000_000, 10_000_000)]
    row = table("Peak memory, file to model", "table", *(f"{rows:,} rows" for rows in sizes))
    for name, (make, _) in TABLES.items():
        peaks = []
        for rows in sizes:
            with TemporaryDirectory() as folder:
                write(make(rows), csv := Path(folder, "rows.csv"))
                peaks.append(min(ours(csv).megabytes for _ in range(2)))
        row(name, *(f"{peak:.0f} MB" for peak in peaks))
