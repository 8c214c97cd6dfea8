"""``regretless predict``."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from regretless._cli.output import prediction_frame, write_csv
from regretless._cli.plan import find_columns, model_kinds
from regretless._cli.terminal import Progress
from regretless._features.columns import Block
from regretless._features.tables import table_block
from regretless._ground import archive
from regretless._ground.errors import InputError, quoted
from regretless._ground.threads import ahead
from regretless._jobs.supervised import Supervised
from regretless._readers import Chunk, ReadOptions, Table, open_table
from regretless._readers.table import located


def run(
    file: str, options: ReadOptions, model_path: Path, keep: Sequence[str], live: bool, quiet: bool
) -> None:
    model = archive.read(model_path, Supervised.from_archive)
    with open_table(file, options) as table:
        table.expect(model_kinds(table, model))
        kept = find_columns(table, keep)
        empty = prediction_frame(model, np.empty((0, model.classes.outputs)))
        for name in set(kept) & set(empty.columns):
            raise InputError(f"--keep {quoted(name)} would clash with an output column")
        is_first = True
        with Progress(table, quiet or sys.stdout.isatty()) as progress:
            for chunk, block in ahead(_prepare(table, model, kept)):
                frame = prediction_frame(model, model.predict(block, live)[1])
                write_csv(pl.DataFrame([*chunk.verbatim, *frame]), sys.stdout.buffer, is_first)
                progress.advance(len(block))
                is_first = False
        if is_first:
            write_csv(pl.DataFrame(schema=[*kept, *empty.columns]), sys.stdout.buffer, True)


def _prepare(table: Table, model: Supervised, kept: list[str]) -> Iterator[tuple[Chunk, Block]]:
    for chunk in table.chunks(kept):
        with located(chunk.locate):
            block = table_block(chunk.frame, model.encoder.columns, learning=False)
        yield chunk, block
