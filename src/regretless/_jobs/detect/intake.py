"""Any kind of ``X``, checked and split into its values, times and keys."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from regretless._features.arrays import positions
from regretless._features.blocks import to_block
from regretless._features.columns import Block, Columns, match_names
from regretless._features.dicts import to_record
from regretless._ground.errors import InputError
from regretless._ground.struct import Floats, Slots
from regretless._jobs.arguments import refuse_rows
from regretless._jobs.detect.settings import Settings
from regretless._jobs.detect.times import TimeStyle, to_seconds
from regretless._jobs.numeric import is_table
from regretless._jobs.records import are_dicts
from regretless._rows import Rows

if TYPE_CHECKING:
    import polars as pl


class Intake(NamedTuple):
    """Rows that have passed every check."""

    block: Block
    times: Floats | None  # in seconds, with NaN for a gap
    keys: "pl.Series | None"
    style: TimeStyle

    def rows(self, chosen: Any) -> Rows:
        """Some rows as the loop takes them: each has one slot for each text column."""
        dense, codes = self.block.dense[chosen], self.codes(chosen)
        if not codes.size:
            return Rows(dense)
        return Rows(dense, np.arange(len(dense) + 1) * codes.shape[1], codes.ravel())

    def table(self, chosen: Any) -> Floats:
        """Some rows as the models take them: numbers, then codes."""
        dense, codes = self.block.dense[chosen], self.codes(chosen)
        if not codes.size:
            return np.asarray(dense, float)
        return np.hstack([dense, np.where(codes, codes, np.nan)])

    def codes(self, chosen: Any) -> Slots:
        keys = self.block.keys
        return code_of(keys[:, chosen].T) if len(keys) else np.empty((0, 0), np.uint32)


def code_of(keys: Any) -> Slots:
    """Text is known by 32 bits of its key, which are 0 only for a gap."""
    return keys.astype(np.uint32)


def take_in(
    data: Any, settings: Settings, columns: Columns | None, style: TimeStyle, learning: bool
) -> Intake:
    """Check rows against a model's columns, if it has any yet. Nothing changes."""
    times = keys = None
    from_dicts = are_dicts(data)
    if from_dicts:
        data = _frame_of_dicts(data, settings, columns)
    elif hasattr(data, "tocsr") and columns is None and data.ndim == 2:
        columns = Columns("array", positions(data.shape[1]), positions(data.shape[1]))
        settings.check_columns(columns)  # before a wide matrix is made dense
    elif settings.takes_scores and not hasattr(data, "columns") and np.ndim(data) == 1:
        data = np.asarray(data)[:, None]
    if settings.time or settings.by:
        from regretless._features import tables
        from regretless._features.numbers import trimmed

        if not is_table(data):
            raise InputError(
                "with a time or a key, X must be a table or dicts, whose columns have names"
            )
        frame = tables.to_frame(data)
        own = match_names(filter(None, (settings.time, settings.by)), frame.columns)
        if settings.time:
            times, style = to_seconds(frame[own[settings.time]], style)
        if settings.by:
            keys = trimmed(tables.as_text_column(frame[own[settings.by]])).fill_null("")
        data = frame[[name for name in frame.columns if name not in own.values()]]
    if from_dicts:
        from regretless._features.tables import DictFrame

        data = DictFrame(data)  # a key may be new, even if the model began with a table
    block = to_block(data, Columns("dict") if from_dicts and not columns else columns, learning)
    if len(block) or not block.columns.width:
        settings.check_columns(block.columns)
    if settings.takes_scores and block.has_gaps:
        scores = block.dense[:, 0]
        refuse_rows(np.isnan(scores), block.columns.numeric[0], scores, "the score is missing")
    return Intake(block, times, keys, style)


def _frame_of_dicts(dicts: Any, settings: Settings, columns: Columns | None) -> "pl.DataFrame":
    import polars as pl

    special, records = [name for name in (settings.time, settings.by) if name], []
    for number, row in enumerate(dicts):
        if special and isinstance(row, Mapping):
            row = {key: value for key, value in row.items() if key not in special}
        records.append(to_record(row, columns, number))
        late = [
            name for name in records[-1].numbers if name not in records[-1].columns.numeric_places
        ]
        columns = records[-1].columns.adding(late, [])
    assert columns is not None
    cells = [pl.Series(n, [r.numbers.get(n) for r in records], pl.Float64) for n in columns.numeric]
    cells += [pl.Series(n, [r.texts.get(n) for r in records], pl.String) for n in columns.text]
    cells += [pl.Series(name, [row.get(name) for row in dicts], strict=False) for name in special]
    return pl.DataFrame(cells)
