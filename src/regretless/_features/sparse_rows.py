"""Sparse rows read from text, on their way to a model's slots."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from regretless._features.columns import MOST_SPARSE_COLUMNS, Block, Columns, Loose
from regretless._features.encoder import Encoder
from regretless._ground.struct import Floats, Integers, Mask, Slots
from regretless._rows import Rows

_GROWS_EXACTLY = 4096  # beyond this, widening is costly enough to leave room


class Entries(NamedTuple):
    """Row ``i`` has ``values[e]`` at ``keys[e]``, from ``e = starts[i]``. No key repeats in it."""

    starts: Integers
    keys: Integers
    values: Floats
    #: An entry's name, if keys are hashes of names. Otherwise they are column numbers.
    name: Callable[[int], str] | None

    def take(self, rows: Integers) -> Entries:
        """Some rows, which must be in order."""
        chosen = np.zeros(len(self.starts) - 1, bool)
        chosen[rows] = True
        kept, sizes = np.flatnonzero(np.repeat(chosen, np.diff(self.starts))), np.diff(self.starts)
        starts, name = np.concatenate([[0], sizes[rows].cumsum()]), self.name
        renamed = None if name is None else lambda entry: name(int(kept[entry]))
        return Entries(starts, self.keys[kept], self.values[kept], renamed)

    def block(self, encoder: Encoder, teaches: Mask) -> Block:
        """Rows that teach may widen a model of numbered columns; others lose what is new."""
        if (name := self.name) is not None:
            loose = Loose(self.starts, self.keys, self.values, lambda entry: (name(entry), None))
            return Block(
                encoder.columns or Columns("dict"), np.empty((len(teaches), 0)), loose=loose
            )
        columns, before, slots = self._by_number(encoder, teaches)
        starts, values = self.starts, self.values
        if len(slots) < len(values):
            starts, values = before[starts], values[np.diff(before) > 0]
        rows = Rows(np.empty((len(teaches), 0)), starts, slots, values)
        return Block(columns, rows.dense, matrix=rows)

    def _by_number(self, encoder: Encoder, teaches: Mask) -> tuple[Columns, Integers, Slots]:
        """The columns, how many entries are kept before each, and the slots of those kept."""
        width = encoder.columns.matrix_width if encoder.columns else 0
        needed = int(self.keys.max(initial=0)) + 1
        if needed > width and (teaches.any() or not width):
            roomy = min(width + width // 4, MOST_SPARSE_COLUMNS) if width > _GROWS_EXACTLY else 0
            width = max(needed, roomy)
        columns = Columns("matrix", matrix_width=width)
        if needed <= width:
            return columns, self.starts[:0], self.keys.astype(np.uint32)
        known = self.keys < width
        return columns, np.concatenate([[0], known.cumsum()]), self.keys[known].astype(np.uint32)
