"""Turns blocks into rows, and remembers what each slot stands for."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._features.bins import NO_BIN, Bins
from regretless._features.columns import Block, Columns
from regretless._features.groups import Groups
from regretless._features.hashing import NO_KEY, PADDING, column_key, combine
from regretless._features.sources import FLAG, Source, cross, flatten, number_source
from regretless._features.vocabulary import NAMED, Vocabulary
from regretless._ground.errors import InputError
from regretless._ground.struct import Arrays, Floats, Integers, Mask
from regretless._rows import Rows, Shape

#: A named slot's column, and its ``Source.label``.
Feature = tuple[str, str | int | None]

HASH_BITS = 20  # 64 MB for the pool
_LONGEST_NAME = 200


class Encoder:
    """Numbers go in a row's head; categories, words, bins, crosses and gap flags go in its tail.

    A numeric column's flag is on where the column is missing, so a gap can carry meaning. If the
    column was missing in the first row, the flag is on where it is present instead. A dict key that
    comes late is then the same as a table's column that starts with gaps. Without ``flags_gaps``,
    a gap is simply 0.
    """

    def __init__(self, flags_gaps: bool, hash_bits: int | None = None) -> None:
        self.flags_gaps, self._hash_bits = flags_gaps, hash_bits
        self.columns: Columns | None = None
        self.began_missing: list[bool] = []
        self.has_learnt = False
        #: A fork keeps its bins and the size of its hashed table, or it could not be merged.
        self.is_fork = False
        self.vocabulary = Vocabulary(1 << (hash_bits or HASH_BITS))
        self.features: list[Feature] = []
        self.bins, self.groups = Bins(0, 0), Groups()
        self._ones = np.ones(0)

    def shape(self, outputs: int) -> Shape:
        columns = self.columns or Columns("dict")
        if columns.matrix_width:
            return Shape(0, columns.matrix_width, outputs, columns.matrix_width, ranked=False)
        slots, groups = self.vocabulary.capacity(), self.groups.capacity()
        return Shape(len(columns.numeric), slots, outputs, min(slots, NAMED), True, groups)

    def expect_outputs(self, outputs: int) -> None:
        """Size the hashed table, unless it is in use, so that many classes still fit in memory."""
        if not (self.vocabulary.is_full or self.is_fork) and self._hash_bits is None:
            self.vocabulary.hashed = (2 << HASH_BITS) // max(outputs, 2)

    def adopt(self, columns: Columns, first_row: NDArray[Any] | None) -> None:
        """Take on a block's columns, given the numbers in its first row that teaches."""
        self.columns, known = columns, len(self.began_missing)
        if self.has_learnt:
            self.began_missing += [True] * (len(columns.numeric) - known)
        elif first_row is not None:
            self.began_missing, self.has_learnt = np.isnan(first_row).tolist(), True
        if columns.recipe.bins and len(self.bins.edges) < len(columns.numeric):
            old, self.bins = self.bins, Bins(len(columns.numeric), columns.recipe.bins)
            self.bins.inherit(old)

    def encode(self, block: Block, part: slice, teaches: Mask) -> Rows:
        """Some of a block's rows. Those that teach may add to the vocabulary."""
        if (matrix := block.matrix) is not None:
            starts = matrix.starts[part.start : part.stop + 1]
            return Rows(block.dense[part], starts, matrix.slots, matrix.values)
        sources = self.sources(block, part, teaches)
        if any(source.values is not None or source.starts is not None for source in sources):
            return self._rows(block, part, teaches, *self.assign(sources, teaches)[:3])
        if not sources:
            return self._rows(block, part, teaches)
        # The usual case, in which every entry is a 1, needs no flattening.
        only_text = len(sources) == len(block.keys)
        keys = block.keys[:, part] if only_text else [source.keys for source in sources]
        starts, slots, added = self.vocabulary.assign(np.ascontiguousarray(keys), teaches)
        for number, row in zip(*np.divmod(added, len(teaches)), strict=True):
            self._name(sources[number], row)
        return self._rows(block, part, teaches, starts, slots, self._unit_values(len(slots)))

    def _rows(self, block: Block, part: slice, teaches: Mask, *tail: Any) -> Rows:
        dense = block.dense[part]
        rows = Rows(
            np.nan_to_num(dense) if block.has_gaps and not self.flags_gaps else dense, *tail
        )
        if block.group_keys is not None:
            rows.groups = self.groups.assign(block.group_keys[part], teaches)
        return rows

    def assign(
        self, sources: list[Source], teaches: Mask
    ) -> tuple[Integers, Any, Floats, Integers]:
        """A tail's starts, slots and values, and the source of each entry."""
        flat = flatten(sources, len(teaches))
        # Each entry goes in as a row of its own, so that a dropped one takes its value with it.
        entry_teaches = np.repeat(teaches, np.diff(flat.starts))
        kept_before, slots, added = self.vocabulary.assign(flat.keys[None], entry_teaches)
        for entry in added:
            self._name(sources[flat.sources[entry]], flat.places[entry])
        kept = kept_before[1:] > kept_before[:-1]
        return kept_before[flat.starts], slots, flat.values[kept], flat.sources[kept]

    def sources(self, block: Block, part: slice, teaches: Mask) -> list[Source]:
        columns, dense = block.columns, block.dense[part]

        def text_at(texts: Any, entry: int) -> str:
            return str(texts[part.start + entry])

        named = zip(columns.categories, block.keys, block.texts, strict=True)
        sources = [Source(name, keys[part], partial(text_at, texts)) for name, keys, texts in named]
        if columns.recipe.bins:
            bins = self.bins.assign(dense, teaches & (not self.is_fork))
            for name, numbers in zip(columns.numeric, bins, strict=True):
                salt = np.full(len(numbers), column_key(name))
                sources.append(Source(name, combine(salt, numbers - NO_BIN), numbers.item))
        if columns.pairs:
            operands = {
                name: number_source(name, dense[:, j]) for j, name in enumerate(columns.numeric)
            } | {source.column: source for source in sources}
            if (by := columns.recipe.by) and block.group_keys is not None:
                operands[by] = Source(by, block.group_keys[part], partial(text_at, block.groups))
            sources += [
                cross(operands[first], operands[second])
                for first, second in columns.pairs
                if first in operands and second in operands  # not while one has shown only gaps
            ]
        for name, words in zip(columns.words, block.words, strict=True):
            starts = words.starts[part.start : part.stop + 1]
            sources.append(Source(name, words.keys, words.texts.__getitem__, starts=starts))
        return sources + self.flags(dense, block.has_gaps)

    def flags(self, dense: NDArray[Any], has_gaps: bool) -> list[Source]:
        """The gap flags that are on in some row."""
        if not (self.flags_gaps and self.has_learnt and (has_gaps or any(self.began_missing))):
            return []
        assert self.columns is not None
        on = np.isnan(dense) != np.array(self.began_missing, bool)
        return [
            Source(name, np.where(on[:, j], column_key(name), NO_KEY), lambda _: FLAG)
            for j in np.flatnonzero(on.any(axis=0))
            for name in [self.columns.numeric[j]]
        ]

    def _name(self, source: Source, entry: int) -> None:
        label = source.label(int(entry))
        self.name(source.column, label)

    def name(self, column: str, label: str | int | None) -> None:
        """Say what the next named slot stands for."""
        label = label.strip(PADDING)[:_LONGEST_NAME] if isinstance(label, str) else label
        self.features.append((column, label))

    def _unit_values(self, count: int) -> Floats:
        if len(self._ones) < count:
            self._ones = np.ones(2 * count)
        return self._ones[:count]

    def state(self) -> tuple[dict[str, Any], Arrays]:
        facts = {
            "columns": self.columns and asdict(self.columns),
            "began_missing": self.began_missing,
            "has_learnt": self.has_learnt,
            "is_fork": self.is_fork,
            "features": self.features,
        }
        arrays = self.vocabulary.state("vocabulary.") | self.bins.state("bins.")
        return facts, arrays | {"groups": self.groups.keys}

    def restore(self, facts: dict[str, Any], arrays: Arrays) -> None:
        if facts["columns"]:
            self.adopt(Columns.from_facts(facts["columns"]), None)
        self.began_missing = [bool(flag) for flag in facts["began_missing"]]
        self.has_learnt, self.is_fork = bool(facts["has_learnt"]), bool(facts["is_fork"])
        self.features = [(str(column), label) for column, label in facts["features"]]
        self.groups = Groups(arrays["groups"].astype(np.int64).ravel())
        self.bins.restore(arrays, "bins.")
        self.vocabulary.restore(arrays, "vocabulary.")
        count = self.vocabulary.count
        self.vocabulary.rebuild()
        is_whole = count == self.vocabulary.count == len(self.features)
        if not (is_whole and 0 < self.vocabulary.hashed < 1 << 31 and self.bins.is_sound()):
            raise InputError("its vocabulary is inconsistent")
