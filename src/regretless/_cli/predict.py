"""``regretless predict``."""

import copy
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from regretless._cli.as_typed import find_columns
from regretless._cli.model_columns import model_kinds
from regretless._cli.output import (
    prediction_frame,
    require_interval,
    require_separate,
    with_interval,
)
from regretless._cli.respelling import Respelling
from regretless._cli.run import Run
from regretless._cli.terminal import note
from regretless._features.columns import Block
from regretless._features.tables import table_block
from regretless._ground import archive
from regretless._ground.errors import InputError, quoted
from regretless._ground.struct import Floats
from regretless._jobs.supervised import predicting
from regretless._jobs.supervised.explanation import explainer_of
from regretless._jobs.supervised.job import Supervised
from regretless._jobs.targets import row_weights
from regretless._readers import Chunk, ReadOptions, Table
from regretless._readers.checking import as_prepared, checked, rejects_of

if TYPE_CHECKING:
    from regretless._cli.cluster import Cluster, Part

_OUT = "standard output"
_PART_BYTES = 64 << 20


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
    cluster: Cluster | None = None,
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
        answerer = _Answerer(run.table, model, keep, wanted)
        if (stored := model.source.get("roles", {}).get("exposure")) and not answerer.exposure:
            note(f"There is no column {quoted(stored)}, so predictions are for an exposure of 1")
        if cluster is None:
            for chunk, ready in run.chunks(None, answerer.prepare, verbatim=answerer.kept):
                run.write(_OUT, answerer.answer(chunk, ready))
        else:
            by_file = cluster.parts(files, options, _PART_BYTES, run.stop_if_asked)
            parts = (part for own in by_file for part, _ in own)
            shared = cluster.client.submit(copy.copy, model, pure=False)
            calls = ((part, options, shared, answerer.kept, wanted) for part in parts)
            answers = cluster.in_order(_answer_part, calls, run.stop_if_asked)
            for frame, rejects in chain.from_iterable(answers):
                run.write(_OUT, frame)
                run.reject(rejects)
        # The header, if there was no row.
        run.write(_OUT, pl.DataFrame(schema=[*answerer.kept, *answerer.empty.columns]))


class _Answerer:
    """From a table's chunks to lines of output."""

    def __init__(
        self, table: Table, model: Supervised, keep: Sequence[str], wanted: Wanted
    ) -> None:
        self._model, self._wanted, self._respelling = model, wanted, Respelling(model)
        kinds, self.exposure = model_kinds(table, model), _exposure_column(table, model)
        table.expect(kinds | ({self.exposure: "number"} if self.exposure else {}))
        self.kept = find_columns(table, keep)
        empty = prediction_frame(model, np.empty((0, model.classes.outputs)))
        empty = with_interval(empty, np.empty((0, 2))) if wanted.interval else empty
        self.empty = _with_shares(empty, model, None) if wanted.explain else empty
        for name in set(self.kept) & set(self.empty.columns):
            raise InputError(f"--keep {quoted(name)} would clash with an output column")

    def prepare(self, chunk: Chunk) -> tuple[Block, Floats | None]:
        if chunk.entries:
            return chunk.entries.block(self._model.encoder, np.zeros(len(chunk.frame), bool)), None
        block = table_block(chunk.frame, self._model.encoder.columns, learning=False)
        self._respelling.apply(block)
        return block, row_weights(chunk.frame[self.exposure], len(block)) if self.exposure else None

    def answer(self, chunk: Chunk, ready: tuple[Block, Floats | None] | None) -> pl.DataFrame:
        return chunk.spread(_answer(self._model, self._wanted, *ready) if ready else self.empty)


def _answer_part(
    part: Part, options: ReadOptions, model: Supervised, keep: Sequence[str], wanted: Wanted
) -> list[tuple[pl.DataFrame, pl.DataFrame]]:
    """On a worker: each chunk's output and rejects. Other threads there may share ``model``."""
    with part.opened(options) as table:
        answerer = _Answerer(table, copy.copy(model), keep, wanted)
        chunks, skipping = table.chunks(answerer.kept), options.skips_bad_rows
        return [
            (answerer.answer(chunk, ready), rejects_of(chunk))
            for chunk, ready in checked(chunks, answerer.prepare, as_prepared, skipping)
        ]


def _exposure_column(table: Table, model: Supervised) -> str | None:
    stored = model.source.get("roles", {}).get("exposure")
    found = [name for name in table.names if stored and name.casefold() == stored.casefold()]
    return found[0] if found else None


def _answer(
    model: Supervised, wanted: Wanted, block: Block, exposures: Floats | None
) -> pl.DataFrame:
    predictions = predicting.predict(model, block, wanted.live)
    frame = prediction_frame(
        model, predictions if exposures is None else predictions * exposures[:, None]
    )
    if wanted.interval:
        ends = predicting.interval(model, block, wanted.interval, wanted.live, exposures)
        frame = with_interval(frame, ends)
    return _with_shares(frame, model, block) if wanted.explain else frame


def _with_shares(frame: pl.DataFrame, model: Supervised, block: Block | None) -> pl.DataFrame:
    explainer = explainer_of(model)
    shares = (
        np.empty((len(explainer.names), 0)) if block is None else explainer.shares(model, block)
    )
    headings = ["base", *(f"from_{name}" for name in explainer.names[1:])]
    return frame.hstack(list(map(pl.Series, headings, shares, strict=True)))
