"""Turns blocks into rows, and remembers what each slot stands for."""

from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._features.columns import Block, Columns
from regretless._features.hashing import NO_KEY, PADDING, column_key
from regretless._features.vocabulary import NAMED, Vocabulary
from regretless._ground.errors import InputError
from regretless._ground.struct import Arrays, Floats, Integers, Mask
from regretless._rows import Rows, Shape

#: A named slot's column, and its value: text, ``FLAG``, or None for a sparse number.
Feature = tuple[str, str | None]
#: No text value is empty, so this can stand for a numeric column's gap flag.
FLAG = ""

_HASHED_SLOTS = 1 << 20  # 64 MB for the pool
_LONGEST_NAME = 200


class Encoder:
    """Numbers go in a row's head; categories and gap flags go in its tail.

    A numeric column's flag is on where the column is missing, so a gap can carry meaning. If the
    column was missing in the first row, the flag is on where it is present instead. A dict key that
    comes late is then the same as a table's column that starts with gaps. Without ``flags_gaps``,
    a gap is simply 0.
    """

    def __init__(self, flags_gaps: bool) -> None:
        self.flags_gaps = flags_gaps
        self.columns: Columns | None = None
        self.began_missing: list[bool] = []
        self.has_learnt = False
        self.vocabulary = Vocabulary(_HASHED_SLOTS)
        self.features: list[Feature] = []
        self._ones = np.ones(0)

    def shape(self, outputs: int) -> Shape:
        columns = self.columns or Columns("dict")
        if columns.matrix_width:
            return Shape(0, columns.matrix_width, outputs, columns.matrix_width, ranked=False)
        slots = self.vocabulary.capacity()
        return Shape(len(columns.numeric), slots, outputs, min(slots, NAMED), ranked=True)

    def expect_outputs(self, outputs: int) -> None:
        """Size the hashed table, unless it is in use, so that many classes still fit in memory."""
        if self.vocabulary.count < NAMED:
            self.vocabulary.hashed = min(2 * _HASHED_SLOTS // outputs, _HASHED_SLOTS)

    def adopt(self, columns: Columns, first_row: NDArray[Any] | None) -> None:
        """Take on a block's columns, given the numbers in its first row that teaches."""
        self.columns, known = columns, len(self.began_missing)
        if self.has_learnt:
            self.began_missing += [True] * (len(columns.numeric) - known)
        elif first_row is not None:
            self.began_missing, self.has_learnt = np.isnan(first_row).tolist(), True

    def encode(self, block: Block, part: slice, teaches: Mask) -> Rows:
        """Some of a block's rows. Those that teach may add to the vocabulary."""
        dense = block.dense[part]
        if (matrix := block.matrix) is not None:
            return Rows(
                dense, matrix.starts[part.start : part.stop + 1], matrix.slots, matrix.values
            )
        if block.has_gaps and not self.flags_gaps:
            dense = np.nan_to_num(dense)
        flagged, flags = self.flag_keys(dense, block.has_gaps)
        if not len(block.keys) and not flagged:
            return Rows(dense)
        parts = [keys for keys in (block.keys[:, part], flags) if len(keys)]
        keys = np.concatenate(parts) if len(parts) > 1 else np.ascontiguousarray(parts[0])
        starts, slots, added = self.vocabulary.assign(keys, teaches)
        for column, row in zip(*np.divmod(added, len(dense)), strict=True):
            if column < len(block.texts):
                self.name(block.columns.text[column], block.texts[column][part.start + int(row)])
            else:
                self.name(flagged[column - len(block.texts)], FLAG)
        return Rows(dense, starts, slots, self.ones(len(slots)))

    def flag_keys(self, dense: NDArray[Any], has_gaps: bool) -> tuple[list[str], Integers]:
        """The columns whose flag is on in some row, and their (columns, rows) keys."""
        if not (self.flags_gaps and self.has_learnt and (has_gaps or any(self.began_missing))):
            return [], np.zeros((0, 0), np.int64)
        assert self.columns is not None
        on = np.isnan(dense) != np.array(self.began_missing, bool)
        flagged = np.flatnonzero(on.any(axis=0))
        names = [self.columns.numeric[j] for j in flagged]
        keys = np.array([column_key(name) for name in names], np.int64)
        return names, np.where(on.T[flagged], keys[:, None], NO_KEY)

    def name(self, column: str, value: str | None) -> None:
        """Say what the next named slot stands for."""
        self.features.append((column, value and value.strip(PADDING)[:_LONGEST_NAME]))

    def ones(self, count: int) -> Floats:
        if len(self._ones) < count:
            self._ones = np.ones(2 * count)
        return self._ones[:count]

    def state(self) -> tuple[dict[str, Any], Arrays]:
        facts = {
            "columns": self.columns and asdict(self.columns),
            "began_missing": self.began_missing,
            "has_learnt": self.has_learnt,
            "features": self.features,
        }
        return facts, self.vocabulary.state("vocabulary.")

    def restore(self, facts: dict[str, Any], arrays: Arrays) -> None:
        if saved := facts["columns"]:
            names = (tuple(map(str, saved[kind])) for kind in ("names", "numeric", "text"))
            self.columns = Columns(saved["source"], *names, int(saved["matrix_width"]))  # type: ignore[call-arg, arg-type]
        self.began_missing = [bool(flag) for flag in facts["began_missing"]]
        self.has_learnt = bool(facts["has_learnt"])
        self.features = [(column, value) for column, value in facts["features"]]
        self.vocabulary.restore(arrays, "vocabulary.")
        count = self.vocabulary.count
        self.vocabulary.rebuild()
        if (
            not count == self.vocabulary.count == len(self.features)
            or not 0 < self.vocabulary.hashed < 1 << 31
        ):
            raise InputError("its vocabulary is inconsistent")
