"""The compiled loop that makes each row's tail: categories, bins, crosses, gap flags and words."""

import math

import numpy as np

from regretless._features.bins import NO_BIN, Bins
from regretless._features.columns import Columns
from regretless._features.groups import NO_ROOM, Groups
from regretless._features.hashing import NO_KEY, column_key, pair_key
from regretless._features.vocabulary import NAMED, Vocabulary
from regretless._ground.jit import kernel, rare
from regretless._ground.struct import Floats, Integers, Mask, Struct
from regretless._rows import Rows

#: A row has an infinite number, or a new key for which ``groups`` has no room.
STUCK = -1
#: An unchecked row is fit to predict, but must be made again to teach.
PROVISIONAL = -2
_NO_KEYS, _NO_VALUES = np.empty(0, np.int64), np.empty(0)


class Makings(Struct):
    """What goes into some rows. Their ``dense`` is given; their tail and groups are to be made."""

    rows: Rows
    teaches: Mask
    #: The categories' keys, (columns, rows), and the keys of ``by``, both from row ``first`` on.
    keys: Integers
    group_keys: Integers
    first: int
    loose_starts: Integers
    loose_keys: Integers
    loose_values: Floats
    #: Empty, or room for each entry's source.
    sources: Integers
    #: Otherwise every value is 1, and ``rows.values`` says so already.
    has_values: bool
    #: The numbers are in a buffer of our own, which may hold infinities, and may be written to.
    is_unchecked: bool
    has_missed: bool  # a feature or a key that teaching would add
    done: int

    def __init__(self, rows: Rows, teaches: Mask, keys: Integers) -> None:
        self.rows, self.teaches, self.keys = rows, teaches, keys
        self.group_keys = self.loose_starts = self.loose_keys = self.sources = _NO_KEYS
        self.loose_values = _NO_VALUES

    def are_finite(self) -> bool:
        finite = True
        for j in range(self.rows.dense.shape[1]):
            finite &= abs(self.rows.dense[0, j]) != math.inf
        for e in range(self.loose_starts[1]):
            finite &= abs(self.loose_values[e]) != math.inf
        return finite


class Maker(Struct):
    """Sources are numbered: categories, numeric columns (as bins), ``by``, pairs, flags, and then
    loose entries in their order. Those before the pairs can be crossed."""

    vocabulary: Vocabulary
    bins: Bins
    groups: Groups
    salts: Integers  # the numeric columns' own keys
    pairs: Integers
    began_missing: Mask  # empty while there are no flags
    zeroes_gaps: bool
    splits_bins: bool
    categories: int
    #: For each named slot: its source, its row, and the bins of up to two operands.
    news: Integers
    _keys: Integers  # by source
    _values: Floats
    _bins: Integers
    _chosen: Integers

    def __init__(self) -> None:
        self.news = np.empty((NAMED, 4), np.int64)

    def lay_out(self, columns: Columns) -> None:
        self.operands = (*columns.categories, *columns.numeric, columns.recipe.by)
        places = {name: place for place, name in enumerate(self.operands)}
        pairs = [[places[a], places[b]] for a, b in columns.pairs if a in places and b in places]
        self.pairs = np.array(pairs, np.int64).reshape(-1, 2)
        self.categories, size = len(columns.categories), len(self.operands) + len(pairs)
        self.salts = np.array(list(map(column_key, columns.numeric)), np.int64)
        self._keys = np.concatenate([np.zeros(size, np.int64), self.salts])
        self._values = np.ones(len(self._keys))
        self._bins, self._chosen = np.zeros((2, len(self._keys)), np.int64)
        crosses = [f"{self.operands[a]}*{self.operands[b]}" for a, b in pairs]
        #: The column of each source but the loose ones.
        self.names = [*self.operands, *crosses, *columns.numeric]
        #: The first source that is a flag, and the first that is loose.
        self.first_flag, self.first_loose = size, len(self._keys)

    def twin(self) -> "Maker":
        """The same, with scratch space of its own."""
        twin = self.alike()
        twin._keys, twin._values = self._keys.copy(), self._values.copy()
        twin._bins, twin._chosen = np.empty((2, len(self._keys)), np.int64)
        return twin

    def crosses_numbers(self) -> bool:
        is_number = (self.pairs >= self.categories) & (self.pairs < len(self.operands) - 1)
        return not len(self.bins.edges) and bool(is_number.any())

    def read(self, makings: Makings, i: int) -> int:
        """Work out the keys of row ``i``. Returns how many sources it has put in ``_chosen``."""
        keys, values, chosen, dense = self._keys, self._values, self._chosen, makings.rows.dense
        count, by, row = self.categories, self.categories + len(self.salts), makings.first + i
        for c in range(count):
            keys[c], chosen[c] = makings.keys[c, row], c
            self.vocabulary.expect(makings.keys[c, min(row + 1, makings.keys.shape[1] - 1)])
        for j in range(len(self.bins.edges)):
            source = self.categories + j
            number = self.bins.number(j, dense[i, j], makings.teaches[i] & self.splits_bins)
            keys[source], self._bins[source] = pair_key(self.salts[j], number - NO_BIN), number
            chosen[count], count = source, count + 1
        for j in range(len(self.salts) if len(self.pairs) and not len(self.bins.edges) else 0):
            keys[self.categories + j], values[self.categories + j] = self.salts[j], dense[i, j]
        keys[by] = makings.group_keys[row] if len(makings.group_keys) else NO_KEY
        for p in range(len(self.pairs)):
            a, b, source = self.pairs[p, 0], self.pairs[p, 1], by + 1 + p
            key = pair_key(keys[a], keys[b])
            if makings.has_values:  # a number becomes the value of the crossed entry
                values[source] = min(max(values[a] * values[b], -1e300), 1e300)
                key = key if abs(values[a] * values[b]) > 0 else NO_KEY
            keys[source], chosen[count], count = key, source, count + 1
            self.vocabulary.expect(key)
        flags = 0
        for j in range(len(self.began_missing)):
            flags += math.isnan(dense[i, j]) != self.began_missing[j]
        for j in range(len(self.began_missing) if flags else 0):
            chosen[count] = by + 1 + len(self.pairs) + j
            count += math.isnan(dense[i, j]) != self.began_missing[j]
        return count

    def put(self, makings: Makings, i: int, at: int, source: int, key: int, value: float) -> int:
        """Make entry ``at``, unless it is a gap or unknown. Returns the next entry's place."""
        slot = self.vocabulary.slot(key)
        if (slot < 0) & (key != NO_KEY):
            if not makings.teaches[i]:
                makings.has_missed = True
                return at
            slot = self.name(key, source, i)
        makings.rows.slots[at] = slot
        if makings.has_values:
            makings.rows.values[at] = value
        if len(makings.sources):
            makings.sources[at] = source
        return at + (key != NO_KEY)

    @rare
    def name(self, key: int, source: int, i: int) -> int:
        slot, pair = self.vocabulary.add(key), source - (self.categories + len(self.salts) + 1)
        self.news[slot, 0], self.news[slot, 1] = source, i
        for side in range(2):
            operand = self.pairs[pair, side] if 0 <= pair < len(self.pairs) else source
            self.news[slot, 2 + side] = self._bins[min(operand, len(self._bins) - 1)]
        return slot


@kernel
def make(maker: Maker, makings: Makings) -> int:
    """Go on from row ``done``. Returns the count of named slots, or one of the codes above."""
    rows, fixed = makings.rows, len(maker._keys)
    makings.has_missed = len(maker.bins.edges) > 0
    if makings.is_unchecked and not makings.are_finite():
        return STUCK
    for i in range(makings.done, len(rows.dense)):
        if len(makings.group_keys):
            key = makings.group_keys[makings.first + i]
            rows.groups[i] = maker.groups.number(key, makings.teaches[i])
            makings.has_missed |= rows.groups[i] < 0
            if rows.groups[i] == NO_ROOM:
                makings.done = i
                return STUCK
        at = rows.starts[i]
        for place in range(maker.read(makings, i)):
            source = maker._chosen[place]
            at = maker.put(makings, i, at, source, maker._keys[source], maker._values[source])
        if len(makings.loose_starts):
            for e in range(makings.loose_starts[i], makings.loose_starts[i + 1]):
                value = makings.loose_values[e]
                key = makings.loose_keys[e] if abs(value) > 0 else NO_KEY
                maker.vocabulary.expect(makings.loose_keys[min(e + 8, len(makings.loose_keys) - 1)])
                at = maker.put(makings, i, at, fixed + e, key, value)
        rows.starts[i + 1] = at
    for j in range(rows.dense.shape[1] if makings.is_unchecked and maker.zeroes_gaps else 0):
        rows.dense[0, j] = 0.0 if math.isnan(rows.dense[0, j]) else rows.dense[0, j]
    if makings.is_unchecked and makings.has_missed and not makings.teaches[0]:
        return PROVISIONAL
    return maker.vocabulary.count
