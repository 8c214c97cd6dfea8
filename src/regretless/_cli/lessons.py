"""A file's chunks as lessons for a supervised model."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from regretless._cli.plan import Plan
from regretless._features.columns import NO_COLUMNS, Block
from regretless._features.numbers import trimmed
from regretless._features.tables import table_block
from regretless._jobs.supervised.job import Supervised
from regretless._jobs.supervised.lesson import Lesson
from regretless._jobs.targets import Labelled
from regretless._readers import Chunk


def lessons(
    plan: Plan, checked: Callable[[Any, Any], Iterator[tuple[Chunk, Any]]]
) -> Iterator[tuple[Chunk, Lesson | None]]:
    """``checked`` takes the two steps that ``checking.checked`` does."""
    for chunk, lesson in checked(_Preparer(plan), partial(_check, plan)):
        is_sparse = lesson is not None and chunk.entries
        yield chunk, _with_entries(plan.model, lesson, chunk) if is_sparse else lesson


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
            block = table_block(features, self._columns, True, plan.model.settings.recipe)
            self._columns = block.columns
        return block, y


def _check(plan: Plan, chunk: Chunk, prepared: tuple[Block, Any]) -> Lesson:
    if not chunk.entries:
        named = (plan.roles.get(role) for role in ("weight", "exposure"))
        weights, exposures = (name and chunk.frame[name] for name in named)
        return plan.model.lesson(*prepared, plan.classes, weights, exposures)
    # The entries join it only once it has passed, because they add to the vocabulary.
    block = Block(NO_COLUMNS, np.empty((len(chunk.frame), 0)))
    is_weighted = "weight" in chunk.frame and (chunk.frame["weight"] != 1).any()
    weights = chunk.frame["weight"] if is_weighted else None
    return plan.model.lesson(block, prepared[1], plan.classes, weights, None)


def _with_entries(model: Supervised, lesson: Lesson, chunk: Chunk) -> Lesson:
    assert chunk.entries
    model.set_classes(lesson.classes)  # their number decides how many slots there are

    return lesson._replace(block=chunk.entries.block(model.encoder, lesson.teaches()))
