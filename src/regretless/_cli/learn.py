"""``regretless learn``."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import polars as pl

from regretless._cli import plan as planning
from regretless._cli.output import PredictionFile, require_separate
from regretless._cli.plan import Plan, Request
from regretless._cli.show import print_report
from regretless._cli.terminal import Progress, describe_columns, note
from regretless._features.columns import Block
from regretless._features.numbers import trimmed
from regretless._features.tables import table_block
from regretless._ground import archive
from regretless._ground.errors import InputError
from regretless._ground.files import replacing
from regretless._ground.threads import ahead
from regretless._jobs.supervised import Lesson, Supervised
from regretless._jobs.targets import Labelled
from regretless._readers import Chunk, ReadOptions, Table, open_table
from regretless._readers.table import located


def run(
    file: str,
    options: ReadOptions,
    request: Request,
    model_path: Path | None,
    predictions_path: Path | None,
    as_json: bool,
    quiet: bool,
) -> None:
    """Outputs are drafts until the whole file has been learnt, so a failure changes nothing."""
    require_separate({"FILE": file, "--model": model_path, "--predictions": predictions_path})
    resumed = (
        model_path and model_path.exists() and archive.read(model_path, Supervised.from_archive)
    )
    with ExitStack() as stack:
        model_draft = model_path and stack.enter_context(replacing(model_path))
        out = predictions_path and stack.enter_context(PredictionFile(predictions_path))
        table = stack.enter_context(open_table(file, options))
        plan = (
            planning.resume(table, request, resumed) if resumed else planning.start(table, request)
        )
        model, before = plan.model, plan.model.stream.ledger.rows
        if not quiet:
            _announce(table, plan, before)
        with Progress(table, quiet) as progress:
            for chunk, block, y in ahead(_prepare(table, plan)):
                with located(chunk.locate):
                    lesson = Lesson(block, *model.check_targets(y, len(block), plan.classes))
                    predictions = model.learn(lesson, keep=bool(out))
                if out:
                    out.write(model, predictions)
                progress.advance(len(block))
        learnt = model.stream.ledger.rows - before
        if not learnt:
            raise InputError("there is no row with a target to learn from")
        if learnt < progress.rows:
            note(f"Predicted but not learnt, for lack of a target: {progress.rows - learnt:,} rows")
        if model_draft:
            model.write(model_draft)
    print_report(model, as_json)


def _prepare(table: Table, plan: Plan) -> Iterator[tuple[Chunk, Block, Any]]:
    """All the work on a chunk that needs no learnt state."""
    columns = plan.model.encoder.columns
    for chunk in table.chunks():
        with located(chunk.locate):
            features = pl.DataFrame([chunk.frame[name] for name in plan.features])
            block = table_block(features, columns, learning=True)
            targets = chunk.frame[plan.target]
            y = plan.model.read_targets(trimmed(targets) if targets.dtype == pl.String else targets)
        if isinstance(y, Labelled):  # a file's 1 and 1.0 are the same label
            whole = [int(v) if isinstance(v, float) and v.is_integer() else v for v in y.distinct]
            y = y._replace(distinct=whole)
        columns = block.columns
        yield chunk, block, y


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
