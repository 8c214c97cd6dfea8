"""The compiled loop that makes each row's tail: categories, bins, crosses, gap flags and words."""

import math
from itertools import chain

import numpy as np

from regretless._features.bins import NO_BIN, Bins
from regretless._features.columns import Columns
from regretless._features.groups import NO_ROOM, Groups
from regretless._features.hashing import NO_KEY, column_key, pair_key
from regretless._features.vocabulary import NAMED, Vocabulary
from regretless._ground import lanes
from regretless._ground.jit import kernel, rare
from regretless._ground.struct import Floats, Integers, Mask, Struct
from regretless._rows import Rows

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
    #: Otherwise every value is 1, and none is written.
    has_values: bool
    done: int

    def __init__(self, rows: Rows, teaches: Mask, keys: Integers) -> None:
        self.rows, self.teaches, self.keys = rows, teaches, keys
        self.group_keys = self.loose_starts = self.loose_keys = self.sources = _NO_KEYS
        self.loose_values = _NO_VALUES

    def provide(
        self,
        room: int,
        group_keys: Integers | None,
        loose: tuple[Integers, Integers, Floats] | None,
        has_values: bool,
    ) -> None:
        """Give the rest of the makings, and room for so many entries."""
        rows, self.has_values = self.rows, has_values
        rows.slots = np.empty(room, np.uint32)
        if has_values:
            rows.values = np.empty(room)
        if group_keys is not None:
            self.group_keys, rows.groups = group_keys, np.empty(len(rows), np.int64)
        if loose:
            self.loose_starts, self.loose_keys, self.loose_values = loose


class Maker(Struct):
    """Sources are numbered: categories, numeric columns (as bins), ``by``, pairs, flags, and then
    loose entries in their order. Those before the pairs can be crossed."""

    vocabulary: Vocabulary
    bins: Bins
    groups: Groups
    salts: Integers  # the numeric columns' own keys
    pairs: Integers
    began_missing: Floats  # 1 or 0, and empty while there are no flags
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
        is_number = (self.categories <= place < len(self.operands) - 1 for place in chain(*pairs))
        self.crosses_numbers = not len(self.bins.edges) and any(is_number)
        #: The column of each source but the loose ones.
        self.names = [*self.operands, *crosses, *columns.numeric]
        #: The first source that is a flag, and the first that is loose.
        self.first_flag, self.first_loose = size, len(self._keys)

    def twin(self) -> Maker:
        """The same, with scratch space of its own."""
        twin = self.alike()
        twin._keys, twin._values = self._keys.copy(), self._values.copy()
        twin._bins, twin._chosen = np.empty((2, len(self._keys)), np.int64)
        return twin

    def choose_flags(self, dense: Floats, i: int, count: int) -> int:
        """Add row ``i``'s flags to the ``count`` sources in ``_chosen``. Returns the new count."""
        columns = len(self.began_missing)
        for first in range(0, columns, 64):
            flags = 0
            for j in range(first, min(first + 64, columns), lanes.WIDTH):
                lanes.prefetch(dense, (i, j + 256))
                present = lanes.bits(lanes.load_some(dense, (i, j), columns - j), -math.inf)
                was_present = lanes.bits(
                    0.5, lanes.load_some(self.began_missing, (j,), columns - j)
                )
                flags |= (present ^ was_present) << (j - first)
            while flags:
                self._chosen[count] = (
                    len(self._keys) - columns + first + lanes.trailing_zeros(flags)
                )
                count, flags = count + 1, flags & (flags - 1)
        return count

    def read(self, makings: Makings, i: int) -> int:
        """Work out row ``i``'s bins and crosses. Returns how many sources are in ``_chosen``."""
        keys, values, chosen, dense = self._keys, self._values, self._chosen, makings.rows.dense
        count, by, row = 0, self.categories + len(self.salts), makings.first + i
        for c in range(self.categories):
            keys[c] = makings.keys[c, row]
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
        return count

    def put(self, makings: Makings, i: int, at: int, source: int, key: int, value: float) -> int:
        """Make entry ``at``, unless it is a gap or unknown. Returns the next entry's place."""
        slot = self.vocabulary.slot(key)
        if (slot < 0) & (key != NO_KEY):
            if not makings.teaches[i]:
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

    def make(self, makings: Makings) -> bool:
        """Go on from row ``done``. Returns False at a new key for which ``groups`` has no room."""
        rows, fixed = makings.rows, len(self._keys)
        has_made_up = len(self.bins.edges) + len(self.pairs) > 0
        for i in range(makings.done, len(rows.dense)):
            if len(makings.group_keys):
                key = makings.group_keys[makings.first + i]
                rows.groups[i] = self.groups.number(key, makings.teaches[i])
                if rows.groups[i] == NO_ROOM:
                    makings.done = i
                    return False
            at, count = rows.starts[i], self.read(makings, i) if has_made_up else 0
            for c in range(self.categories):
                lanes.prefetch(makings.keys, (c, makings.first + i + 24))
                at = self.put(makings, i, at, c, makings.keys[c, makings.first + i], 1.0)
            for place in range(self.choose_flags(rows.dense, i, count)):
                source = self._chosen[place]
                at = self.put(makings, i, at, source, self._keys[source], self._values[source])
            if len(makings.loose_starts):
                for e in range(makings.loose_starts[i], makings.loose_starts[i + 1]):
                    value = makings.loose_values[e]
                    key = makings.loose_keys[e] if abs(value) > 0 else NO_KEY
                    at = self.put(makings, i, at, fixed + e, key, value)
            rows.starts[i + 1] = at
        return True


@kernel
def make(maker: Maker, makings: Makings) -> bool:
    return maker.make(makings)
