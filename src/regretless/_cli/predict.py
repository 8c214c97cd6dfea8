"""``regretless predict``."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from regretless._cli.output import (
    prediction_frame,
    require_interval,
    require_separate,
    with_interval,
)
from regretless._cli.plan import find_columns, model_kinds
from regretless._cli.run import Run
from regretless._cli.terminal import note
from regretless._features.columns import Block
from regretless._features.tables import table_block
from regretless._ground import archive
from regretless._ground.errors import InputError, quoted
from regretless._ground.struct import Floats
from regretless._jobs.explanation import explain, explained_names
from regretless._jobs.supervised import Supervised
from regretless._jobs.targets import row_weights
from regretless._readers import Chunk, ReadOptions, Table

_OUT = "standard output"


class Wanted(NamedTuple):
    live: bool
    interval: float | None
    explain: bool


def run(
    files: Sequence[str],
    options: ReadOptions,
    model_path: Path,
    keep: Sequence[str],
    wanted: Wanted,
    quiet: bool,
) -> None:
    require_separate({"--model": model_path, "--rejects": options.rejects})
    model = archive.read(model_path, Supervised.from_archive)
    if wanted.interval is not None:
        require_interval(model, wanted.interval)
    if wanted.explain and wanted.live:
        raise InputError("--explain splits the steady model's score, so it cannot be --live")
    options = replace(options, takes_sparse=True, ignores_new_columns=True)
    quiet = quiet or sys.stdout.isatty()
    with Run[Supervised](files, options, outputs={_OUT: Path("-")}, quiet=quiet).opened() as run:
        kinds, exposure = model_kinds(run.table, model), _exposure_column(run.table, model)
        run.table.expect(kinds | ({exposure: "number"} if exposure else {}))
        kept = find_columns(run.table, keep)
        empty = prediction_frame(model, np.empty((0, model.classes.outputs)))
        empty = with_interval(empty, np.empty((0, 2))) if wanted.interval else empty
        if wanted.explain:
            empty = _with_shares(empty, explained_names(model), None)
        for name in set(kept) & set(empty.columns):
            raise InputError(f"--keep {quoted(name)} would clash with an output column")
        is_empty = True
        prepare = partial(_prepare, model, exposure)
        for chunk, ready in run.chunks(None, prepare, verbatim=kept):
            run.write(_OUT, chunk.spread(_answer(model, wanted, *ready) if ready else empty))
            is_empty = False
        if is_empty:
            run.write(_OUT, pl.DataFrame(schema=[*kept, *empty.columns]))


def _exposure_column(table: Table, model: Supervised) -> str | None:
    stored = model.source.get("roles", {}).get("exposure")
    found = [name for name in table.names if stored and name.casefold() == stored.casefold()]
    if stored and not found:
        note(f"There is no column {quoted(stored)}, so predictions are for an exposure of 1")
    return found[0] if found else None


def _prepare(model: Supervised, exposure: str | None, chunk: Chunk) -> tuple[Block, Floats | None]:
    if chunk.entries:
        return chunk.entries.block(model.encoder, np.zeros(len(chunk.frame), bool)), None
    block = table_block(chunk.frame, model.encoder.columns, learning=False)
    return block, row_weights(chunk.frame[exposure], len(block)) if exposure else None


def _answer(
    model: Supervised, wanted: Wanted, block: Block, exposures: Floats | None
) -> pl.DataFrame:
    scores, predictions = model.predict(block, wanted.live)
    frame = prediction_frame(
        model, predictions if exposures is None else predictions * exposures[:, None]
    )
    if wanted.interval:
        frame = with_interval(frame, model.interval(block, wanted.interval, wanted.live, exposures))
    return (
        _with_shares(frame, *explain(model, block, scores.argmax(axis=1)))
        if wanted.explain
        else frame
    )


def _with_shares(frame: pl.DataFrame, names: list[str], shares: Floats | None) -> pl.DataFrame:
    shares = np.empty((0, len(names))) if shares is None else shares
    headings = ["base", *(f"from_{name}" for name in names[1:])]
    return frame.hstack(pl.DataFrame(shares, headings, orient="row"))
