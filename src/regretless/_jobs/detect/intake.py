"""Any kind of ``X``, checked and split into its values, times and keys."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from regretless._features.arrays import positions
from regretless._features.blocks import to_block
from regretless._features.columns import Block, Columns, match_names
from regretless._features.dicts import are_dicts, dict_block, require_dict
from regretless._ground.errors import InputError
from regretless._ground.struct import Floats, Slots
from regretless._jobs.arguments import refuse_rows
from regretless._jobs.detect.settings import Settings
from regretless._jobs.detect.times import TimeStyle, to_seconds
from regretless._jobs.numeric import is_table
from regretless._rows import Rows

if TYPE_CHECKING:
    import polars as pl


class Intake(NamedTuple):
    """Rows that have passed every check."""

    block: Block
    times: Floats | None  # in seconds, with NaN for a gap
    keys: pl.Series | None
    style: TimeStyle

    def rows(self, chosen: Any) -> Rows:
        """Some rows as the loop takes them: each has one slot for each text column."""
        dense, codes = self.block.dense[chosen], self.codes(chosen)
        if not codes.size:
            return Rows(dense)
        return Rows(dense, np.arange(len(dense) + 1) * codes.shape[1], codes.ravel())

    def table(self, chosen: Any) -> Floats:
        return self.table_of(self.rows(chosen))

    def table_of(self, rows: Rows) -> Floats:
        """Those rows as the models take them: numbers, then codes."""
        if not len(rows.slots):
            return rows.dense
        codes = rows.slots.reshape(len(rows), -1)
        return np.hstack([rows.dense, np.where(codes, codes, np.nan)])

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
    times = keys = block = None
    if are_dicts(data):
        block, data = _split_dicts(data, settings, columns, learning)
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
    block = to_block(data, columns, learning) if block is None else block
    if len(block) or not block.columns.width:
        settings.check_columns(block.columns)
    if settings.takes_scores and block.has_gaps:
        scores = block.dense[:, 0]
        refuse_rows(np.isnan(scores), block.columns.numeric[0], scores, "the score is missing")
    return Intake(block, times, keys, style)


def _split_dicts(
    dicts: Any, settings: Settings, columns: Columns | None, learning: bool
) -> tuple[Block | None, pl.DataFrame | None]:
    """Their values, and a table of their times and keys."""
    special, table = [name for name in (settings.time, settings.by) if name], None
    if special:
        import polars as pl

        for row in dicts:
            require_dict(row)
        cells = [pl.Series(n, [row.get(n) for row in dicts], strict=False) for n in special]
        dicts = [{key: value for key, value in row.items() if key not in special} for row in dicts]
        table = pl.DataFrame(cells)
    return dict_block(dicts, columns, np.full(len(dicts), learning), None), table
