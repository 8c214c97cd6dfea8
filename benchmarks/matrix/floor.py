"""From a file to a saved model, against the time that Polars needs only to read the file."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import files
from benchmarks.matrix.commands import read_csv
from benchmarks.timing import table


def run(scale):
    rows = int(10_000_000 * scale)
    row = table(
        f"File to model against parsing alone, {rows:,} rows, whole processes, best of 2",
        *("table", "file", "regretless", "`pl.read_csv`", "ours over it", "our log loss"),
    )
    for name, (make, _) in files.TABLES.items():
        with TemporaryDirectory() as folder:
            files.write(make(rows), csv := Path(folder, "rows.csv"))
            turns, size = [(files.ours(csv), read_csv(csv)) for _ in range(2)], csv.stat().st_size
        we, parse = map(min, zip(*turns, strict=True))
        row(
            *(name, f"{size / 1e6:,.0f} MB"),
            *(f"{own.seconds:.2f} s, peak {own.megabytes:,.0f} MB" for own in (we, parse)),
            *(f"{we.seconds / parse.seconds:.2f}", f"{json.loads(we.out)['loss']:.4f}"),
        )
