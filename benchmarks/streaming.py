"""Each format that is read in blocks: its speed beside Vowpal Wabbit, and its growth with rows."""

import gzip
import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks import files, inputs
from benchmarks.timing import REGRETLESS, process, table


def _libsvm(frame):
    """Each number has an index, and each text column a band of 2^16 of them."""
    cells = [
        pl.format("{}:1", pl.col(name).str.to_integer(base=16) % 65_536 + 65_536 * j)
        if kind == pl.String
        else pl.format(f"{j}:{{}}", name)
        for j, (name, kind) in enumerate(frame.drop("y").schema.items(), 1)
    ]
    return frame.select(pl.concat_str("y", *cells, separator=" ")).to_series()


def _lines(lines):
    return lines.to_frame().write_csv(include_header=False, quote_style="never").encode()


_ENCODERS = {
    "CSV": lambda frame, is_first: frame.write_csv(include_header=is_first).encode(),
    "gzipped CSV": lambda frame, is_first: gzip.compress(_ENCODERS["CSV"](frame, is_first), 1),
    "JSON Lines": lambda frame, _: frame.write_ndjson().encode(),
    "LIBSVM": lambda frame, _: _lines(_libsvm(frame)),
    "VW text": lambda frame, _: _lines(inputs.vowpal_wabbit_lines(frame, "y")),
    "LIBSVM for VW": lambda frame, _: _lines(_libsvm(frame).str.replace(" ", " | ")),
}


def write(pieces, form, path):
    if form == "Parquet":
        write(pieces, "CSV", csv := path.with_suffix(".csv"))
        pl.scan_csv(csv).sink_parquet(path, row_group_size=100_000)
        return csv.unlink()
    with path.open("wb") as file:
        file.writelines(_ENCODERS[form](frame, n == 0) for n, frame in enumerate(pieces))
    return None


def _ours(path):
    (model := path.with_suffix(".rgl")).unlink(missing_ok=True)
    return process([*REGRETLESS, "learn", path, "--target", "y", "--model", model, "--json"])


def sparse_text(scale):
    """Vowpal Wabbit reads LIBSVM only with a bar after the label, so its copy has one."""
    rows = int(5_000_000 * scale)
    title = f"Sparse text to model, {rows:,} rows, best of 2"
    row = table(title, "table", "format", "regretless", "VW", "ratio", "our log loss", "VW's")
    for name, (make, bits) in files.TABLES.items():
        for form, their_form in (("LIBSVM", "LIBSVM for VW"), ("VW text", None)):
            with TemporaryDirectory() as folder:
                write(make(rows), form, path := Path(folder, "rows.txt"))
                if their_form:
                    write(make(rows), their_form, path.with_suffix(".vw"))
                other = path.with_suffix(".vw") if their_form else path
                _ours(path)  # compiles, if that is still to do
                turns = [(_ours(path), files.theirs(other, bits)) for _ in range(2)]
            we, they = map(min, zip(*turns, strict=True))
            losses = json.loads(we.out)["loss"], re.search(r"average loss = (\S+)", they.err)[1]
            row(
                *(name, form, f"{we.seconds:.2f} s", f"{they.seconds:.2f} s"),
                f"{they.seconds / we.seconds:.1f}x",
                *(f"{float(loss):.4f}" for loss in losses),
            )


def growth(scale):
    sizes = [int(rows * scale) for rows in (1_000_000, 10_000_000)]
    row = table("File to model, 20 numeric columns", "format", *(f"{n:,} rows" for n in sizes))
    for form in ("CSV", "gzipped CSV", "Parquet", "JSON Lines", "LIBSVM", "VW text"):
        runs = []
        for rows in sizes:
            with TemporaryDirectory() as folder:
                write(inputs.numeric_table(rows), form, path := Path(folder, "rows.dat"))
                runs.append(min(_ours(path) for _ in range(2 if rows == sizes[0] else 1)))
        row(form, *(f"{run.seconds:.1f} s, {run.megabytes:.0f} MB" for run in runs))
