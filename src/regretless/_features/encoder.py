"""Turns blocks into rows, and remembers what each slot stands for."""

from collections.abc import Sequence
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._features.bins import Bins
from regretless._features.columns import FLAG, NO_COLUMNS, Block, Columns, Feature
from regretless._features.groups import Groups
from regretless._features.maker import Maker, Makings, make
from regretless._features.values import as_text
from regretless._features.vocabulary import FEWEST_SLOTS, NAMED, Vocabulary
from regretless._ground.errors import InputError
from regretless._ground.struct import Arrays, Floats, Integers, Mask
from regretless._rows import Rows, Shape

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
        self._ones, self._maker = np.ones(0), Maker()
        self._made_for: tuple[Any, ...] = ()
        self._lock = Lock()

    def shape(self, outputs: int) -> Shape:
        columns = self.columns or NO_COLUMNS
        if columns.matrix_width:
            return Shape(0, columns.matrix_width, outputs, columns.matrix_width, ranked=False)
        slots, groups = self.vocabulary.capacity(), self.groups.capacity
        if self.flags_gaps and columns.source == "dict":  # their first gap comes in a later call
            slots = max(slots, FEWEST_SLOTS)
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

    def maker(self) -> Maker:
        """The one maker, brought up to date."""
        maker, columns = self._maker, self.columns or NO_COLUMNS
        flags = self.began_missing if self.flags_gaps and self.has_learnt else []
        now = (columns, self.vocabulary, self.bins, self.groups, len(flags), self.is_fork)
        if now == self._made_for:
            return maker
        with self._lock:  # a second layout would free arrays that the first thread is using
            if now != self._made_for:
                maker.vocabulary, maker.bins, maker.groups = self.vocabulary, self.bins, self.groups
                maker.began_missing = np.array(flags, float)
                maker.zeroes_gaps, maker.splits_bins = not self.flags_gaps, not self.is_fork
                maker.lay_out(columns)
                self._made_for = now
        return maker

    def flags(self) -> tuple[Integers, Mask]:
        """Each numeric column's flag as its slot, or -1, and whether that is on for a value."""
        salts = self.maker().salts
        if not (self.flags_gaps and self.has_learnt):
            return np.full(len(salts), -1), np.zeros(len(salts), bool)
        return self.vocabulary.find(salts), np.array(self.began_missing, bool)

    def encode(self, block: Block, part: slice, teaches: Mask | None = None) -> Rows:
        """Some of a block's rows. Those that teach may add to the vocabulary."""
        return self.trace(block, part, teaches, keeps_sources=False)[0]

    def trace(
        self, block: Block, part: slice, teaches: Mask | None, keeps_sources: bool
    ) -> tuple[Rows, Integers | None]:
        """``encode``, and if asked each entry's source, as ``Maker`` numbers them."""
        columns, loose, ends = block.columns, block.loose, slice(part.start, part.stop + 1)
        if (whole := block.matrix) is not None:
            return Rows(whole.dense[part], whole.starts[ends], whole.slots, whole.values), None
        rows, sources = Rows(block.dense[part]), None
        flags = self.flags_gaps and (block.has_gaps or any(self.began_missing))
        width = len(block.keys) + len(columns.pairs) + bool(columns.recipe.by)
        width += len(columns.numeric) * (flags + bool(columns.recipe.bins))
        if width or loose:
            room = len(rows) * width + (int(np.ptp(loose.starts[ends])) if loose else 0) + 1
            teaches = np.zeros(len(rows), bool) if teaches is None else np.array(teaches)
            makings = Makings(rows, teaches, np.ascontiguousarray(block.keys))
            if keeps_sources:
                sources = makings.sources = np.empty(room, np.int64)
            self._make(block, part, makings, room)
        if block.has_gaps and not self.flags_gaps:
            rows.dense = np.nan_to_num(rows.dense)
        return rows, sources

    def _make(self, block: Block, part: slice, makings: Makings, room: int) -> None:
        # Rows that do not teach leave all as it was, so that threads can predict at once.
        teaches = makings.teaches.any()
        maker = self.maker() if teaches else self.maker().twin()
        rows, loose, makings.first = makings.rows, block.loose, part.start
        entries = loose and (loose.starts[part.start : part.stop + 1], loose.keys, loose.values)
        makings.provide(room, block.group_keys, entries, bool(loose) or maker.crosses_numbers)
        while not make(maker, makings):
            self.groups.grow()
        rows.slots = rows.slots[: (count := rows.starts[-1])]
        rows.values = rows.values[:count] if makings.has_values else self._unit_values(count)
        if teaches:
            texts = [*block.texts, block.groups]
            self.name_news(texts, part.start, loose.feature if loose else None)

    def name_news(self, texts: Sequence[Any], first: int, loose: Any) -> None:
        """Name the slots that the maker has just added.

        ``texts`` are the categories and then ``by``, from row ``first`` on, and ``loose`` is
        ``Loose.feature``.
        """
        maker, operands = self._maker, len(self._maker.operands)
        categories = maker.categories

        def label(operand: int, row: int, number: int) -> str | int | None:
            if operand < categories or operand == operands - 1:
                return as_text(texts[operand if operand < categories else -1][first + row])
            return number if len(self.bins.edges) else None

        for source, row, *bins in maker.news[len(self.features) : self.vocabulary.count].tolist():
            if source < operands:
                name, text = maker.names[source], label(source, row, bins[0])
            elif source < maker.first_flag:
                pair = maker.pairs[source - operands].tolist()
                parts = [p for p in map(label, pair, [row] * 2, bins, strict=True) if p is not None]
                text = "*".join(f"bin {p}" if isinstance(p, int) else p for p in parts) or None
                name = maker.names[source]
            elif source < maker.first_loose:
                name, text = maker.names[source], FLAG
            else:
                name, text = loose(source - maker.first_loose)
            self.features.append(
                (str(name), text[:_LONGEST_NAME] if isinstance(text, str) else text)
            )

    def _unit_values(self, count: int) -> Floats:
        if len(ones := self._ones) < count:  # read once, since another thread may replace it
            ones = self._ones = np.ones(count + count // 4)
        return ones[:count]

    def state(self) -> tuple[dict[str, Any], Arrays]:
        facts = {
            "columns": self.columns and self.columns.to_facts(),
            "began_missing": self.began_missing,
            "has_learnt": self.has_learnt,
            "is_fork": self.is_fork,
            "features": list(zip(*self.features, strict=True)) or [(), ()],  # columns, and labels
        }
        arrays = self.vocabulary.state("vocabulary.") | self.bins.state("bins.")
        return facts, arrays | {"groups": self.groups.keys}

    def restore(self, facts: dict[str, Any], arrays: Arrays) -> None:
        if facts["columns"]:
            self.adopt(Columns.from_facts(facts["columns"]), None)
        self.began_missing = [bool(flag) for flag in facts["began_missing"]]
        self.has_learnt, self.is_fork = bool(facts["has_learnt"]), bool(facts["is_fork"])
        self.features = list(zip(map(str, facts["features"][0]), facts["features"][1], strict=True))
        self.groups = Groups(arrays["groups"].astype(np.int64).ravel())
        self.bins.restore(arrays, "bins.")
        self.vocabulary.restore(arrays, "vocabulary.")
        count = self.vocabulary.count
        self.vocabulary.rebuild()
        is_whole = count == self.vocabulary.count == len(self.features)
        flags = len(self.columns.numeric) if self.columns and self.has_learnt else 0
        is_whole &= len(self.began_missing) == flags
        if not (is_whole and 0 < self.vocabulary.hashed < 1 << 31 and self.bins.is_sound()):
            raise InputError("its vocabulary is inconsistent")
