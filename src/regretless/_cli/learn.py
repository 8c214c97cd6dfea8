"""``regretless learn``."""

import math
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from regretless._cli import plan as planning
from regretless._cli.commands.options import Keeping
from regretless._cli.output import prediction_frame
from regretless._cli.plan import Plan, Request
from regretless._cli.run import Run
from regretless._cli.show import print_report
from regretless._cli.terminal import describe_columns, note
from regretless._features.columns import Block, Columns
from regretless._features.numbers import trimmed
from regretless._features.tables import table_block
from regretless._ground.errors import InputError
from regretless._jobs.supervised import Lesson, Supervised
from regretless._jobs.targets import Labelled
from regretless._readers import Chunk, ReadOptions, Table

# Seconds for which a pipe's first rows are gathered. The more there are, the surer the types.
_PATIENCE, _PATIENCE_IF_ANSWERING = 10.0, 1.0


def run(
    files: Sequence[str],
    options: ReadOptions,
    request: Request,
    model_path: Path | None = None,
    predictions_path: Path | None = None,
    keeping: Keeping | None = None,
    as_json: bool = False,
    quiet: bool = False,
) -> None:
    apart = keeping.checkpoint if keeping and keeping.checkpoint is not None else math.inf
    patience = min(_PATIENCE_IF_ANSWERING if predictions_path else _PATIENCE, max(apart, 0.2))
    with Run(
        files,
        replace(options, takes_sparse=True, patience=patience),
        model=model_path,
        load=Supervised.from_archive,
        keeping=keeping,
        outputs={"--predictions": predictions_path},
        settings=request,
        quiet=quiet,
    ).opened() as run:
        table, resumed = run.table, run.resumed
        plan = (
            planning.resume(table, request, resumed) if resumed else planning.start(table, request)
        )
        model, before = plan.model, plan.model.stream.ledger.rows
        if not quiet:
            _announce(table, plan, before)
        for chunk, lesson in run.chunks(model, _Preparer(plan), partial(_check, plan)):
            predictions = np.empty((0, model.classes.outputs))
            if lesson is not None:
                lesson = _with_entries(model, lesson, chunk) if chunk.entries else lesson
                predictions = model.learn(lesson, keep=bool(predictions_path))
            if predictions_path:
                run.write("--predictions", chunk.spread(prediction_frame(model, predictions)))
        learnt = model.stream.ledger.rows - before
        if not learnt and not run.passes_rows:
            raise InputError("there is no row with a target to learn from")
        if learnt < run.rows:
            note(f"Predicted but not learnt, for lack of a target: {run.rows - learnt:,} rows")
    with redirect_stdout(sys.stderr if str(predictions_path) == "-" else sys.stdout):
        print_report(model, as_json)


class _Preparer:
    """All the work on a chunk that needs no learnt state."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._columns = plan, plan.model.encoder.columns

    def __call__(self, chunk: Chunk) -> tuple[Block | None, Any]:
        plan, block = self._plan, None
        targets = chunk.frame[plan.target]
        y = plan.model.read_targets(trimmed(targets) if targets.dtype == pl.String else targets)
        if isinstance(y, Labelled):  # a file's 1 and 1.0 are the same label
            whole = [int(v) if isinstance(v, float) and v.is_integer() else v for v in y.distinct]
            y = y._replace(distinct=whole)
        if not chunk.entries:
            features = pl.DataFrame([chunk.frame[name] for name in plan.features])
            block = table_block(features, self._columns, learning=True)
            self._columns = block.columns
        return block, y


def _check(plan: Plan, chunk: Chunk, prepared: tuple[Block, Any]) -> Lesson:
    if not chunk.entries:
        return plan.model.lesson(*prepared, plan.classes, None, None)
    # The entries join it only once it has passed, because they add to the vocabulary.
    block = Block(Columns("dict"), np.empty((len(chunk.frame), 0)))
    is_weighted = "weight" in chunk.frame and (chunk.frame["weight"] != 1).any()
    weights = chunk.frame["weight"] if is_weighted else None
    return plan.model.lesson(block, prepared[1], plan.classes, weights, None)


def _with_entries(model: Supervised, lesson: Lesson, chunk: Chunk) -> Lesson:
    assert chunk.entries
    model.set_classes(lesson.classes)  # their number decides how many slots there are
    teaches = ~np.isnan(lesson.weighted()[0])
    return lesson._replace(block=chunk.entries.block(model.encoder, teaches))


def _announce(table: Table, plan: Plan, rows_learnt: int) -> None:
    note(f"File:    {', '.join(table.notes)}")
    if rows_learnt:
        note(f"Model:   resumed after {rows_learnt:,} rows")
    by_kind = {
        kind: [name for name, own in plan.features.items() if own == kind]
        for kind in ("number", "text", "unknown")
    }
    for line in describe_columns(plan.model, plan.target, *by_kind.values(), plan.ignored):
        note(line)
    note("")
