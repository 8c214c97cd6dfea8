"""``regretless predict``."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from regretless._cli.output import prediction_frame, require_separate
from regretless._cli.plan import find_columns, model_kinds
from regretless._cli.run import Run
from regretless._features.columns import Block
from regretless._features.tables import table_block
from regretless._ground import archive
from regretless._ground.errors import InputError, quoted
from regretless._jobs.supervised import Supervised
from regretless._readers import Chunk, ReadOptions

_OUT = "standard output"


def run(
    files: Sequence[str],
    options: ReadOptions,
    model_path: Path,
    keep: Sequence[str],
    live: bool,
    quiet: bool,
) -> None:
    require_separate({"--model": model_path, "--rejects": options.rejects})
    model = archive.read(model_path, Supervised.from_archive)
    options = replace(options, takes_sparse=True, ignores_new_columns=True)
    quiet = quiet or sys.stdout.isatty()
    with Run[Supervised](files, options, outputs={_OUT: Path("-")}, quiet=quiet).opened() as run:
        run.table.expect(model_kinds(run.table, model))
        kept = find_columns(run.table, keep)
        empty = prediction_frame(model, np.empty((0, model.classes.outputs)))
        for name in set(kept) & set(empty.columns):
            raise InputError(f"--keep {quoted(name)} would clash with an output column")
        is_empty = True
        for chunk, block in run.chunks(None, partial(_prepare, model), verbatim=kept):
            answers = (
                prediction_frame(model, model.predict(block, live)[1])
                if block is not None
                else empty
            )
            run.write(_OUT, chunk.spread(answers))
            is_empty = False
        if is_empty:
            run.write(_OUT, pl.DataFrame(schema=[*kept, *empty.columns]))


def _prepare(model: Supervised, chunk: Chunk) -> Block:
    if chunk.entries:
        return chunk.entries.block(model.encoder, np.zeros(len(chunk.frame), bool))
    return table_block(chunk.frame, model.encoder.columns, learning=False)
