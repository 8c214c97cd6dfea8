"""Compiled scanners for LIBSVM and Vowpal Wabbit text."""

from abc import ABC, abstractmethod

import numpy as np

from regretless._features.columns import MOST_SPARSE_COLUMNS
from regretless._features.cursor import Bytes, Cursor, digit, leading_digits
from regretless._features.hashing import _digest
from regretless._ground.jit import kernel, rare
from regretless._ground.struct import Floats, Integers, Slots

#: What can be wrong with a word, by the code in ``Scanner.faults``.
PROBLEMS = (
    "",
    "is not a number, so it cannot be a label",
    "is not INDEX:VALUE",
    f"has an index over the limit of {MOST_SPARSE_COLUMNS - 1:,}",
    "has no finite number after its colon",
    "is not a weight, 0 or more. A tag starts with ' or touches the bar",
    "is more than a label, a weight and a tag",
)
_LABEL, _PAIR, _INDEX, _VALUE, _WEIGHT, _EXTRA = range(1, 7)
_FEED, _SPACE, _HASH, _QUOTE, _ZERO, _COLON, _CARET, _BAR = b"\n #'0:^|"
_Q, _I, _D = b"qid"
_ONE = int.from_bytes(b":1 ", "little")
_SPREAD = 0x2545F4914F6CDD1D


class Scanner(Cursor, ABC):
    """One block's rows. Row ``i`` has ``values[e]`` at ``keys[e]``, from ``e = starts[i]``."""

    line_ends: Integers
    rows: int
    lines: Integers  # of each row, from 0
    labels: Floats
    weights: Floats
    tags: Integers  # where each begins and ends
    faults: Integers  # a code, and where its word begins
    starts: Integers
    keys: Integers
    values: Floats
    places: Slots  # where each entry's word begins
    _seen: Slots  # by hash, an entry's number plus 1; those of earlier rows count as empty
    _name: Bytes
    _name_address: int

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.line_ends = np.flatnonzero(self.text == _FEED)
        # Every entry but the very first comes after a space or a line feed.
        rows, entries = len(self.line_ends), np.count_nonzero(self.text <= _SPACE)
        longest = int(np.diff(self.line_ends, prepend=-1).max())
        self.lines, self.starts = np.empty(rows, np.int64), np.zeros(rows + 1, np.int64)
        self.labels, self.weights = np.full(rows, np.nan), np.ones(rows)
        self.tags, self.faults = np.zeros((rows, 2), np.int64), np.zeros((rows, 2), np.int64)
        self.keys, self.values = np.empty(entries, np.int64), np.empty(entries)
        self.places = np.empty(entries, np.uint32)
        self._seen = np.zeros(max(1 << longest.bit_length(), 4096), np.uint32)
        self._name = np.zeros(longest + 16, np.uint8)
        self._name_address = self._name.ctypes.data
        _scan(self)

    @abstractmethod
    def is_blank(self, at: int) -> bool:
        """Whether a line whose first word would begin here has no row."""

    @abstractmethod
    def read_row(self, at: int, end: int, count: int) -> int:
        """Read one line, after ``count`` entries. Returns the new count."""

    def add(self, key: int, value: float, word: int, count: int) -> int:
        """Add an entry, or add to the row's entry of that key. A zero or NaN is left out."""
        if not abs(value) > 0:
            return count
        seen, first, mask = self._seen, self.starts[self.rows], len(self._seen) - 1
        place = ((key * _SPREAD) >> 32) & mask
        while seen[place] > first:
            entry = seen[place] - 1
            if self.keys[entry] == key:
                self.values[entry] += value
                if not abs(self.values[entry]) < np.inf:
                    self.fail(_VALUE, word)
                return count
            place = (place + 1) & mask
        seen[place] = count + 1
        self.keys[count], self.values[count], self.places[count] = key, value, word
        return count + 1

    def fail(self, code: int, word: int) -> None:
        self.faults[self.rows, 0], self.faults[self.rows, 1] = code, word


@kernel
def _scan(scanner: Scanner) -> None:
    start, count = 0, 0
    for line in range(len(scanner.line_ends)):
        at, end = scanner.skip_spaces(start), scanner.line_ends[line]
        if not scanner.is_blank(at):
            count = scanner.read_row(at, end, count)
            scanner.lines[scanner.rows] = line
            scanner.rows += 1
            scanner.starts[scanner.rows] = count
        start = end + 1


class LibsvmScanner(Scanner):
    """``LABEL qid:N INDEX:VALUE ... # comment``, where any part may be absent."""

    def is_blank(self, at: int) -> bool:
        return self.text[at] == _FEED or self.text[at] == _HASH

    def read_row(self, at: int, end: int, count: int) -> int:
        text = self.text
        label, after = self.number(at)
        if text[after] != _COLON:
            if abs(label) == np.inf or not self.ends_word(after):
                self.fail(_LABEL, at)
                return count
            self.labels[self.rows], at = label, self.skip_spaces(after)
        if text[at] == _Q and text[at + 1] == _I and text[at + 2] == _D and text[at + 3] == _COLON:
            while text[at] > _SPACE:
                at += 1
            at = self.skip_spaces(at)
        first, highest = count, -1
        while at < end and text[at] != _HASH:
            index, digits = leading_digits(self.word(at))
            word, at = at, at + digits
            while digit(text[at]) <= 9:
                index, at = min(index * 10 + (text[at] - _ZERO), MOST_SPARSE_COLUMNS), at + 1
            if at == word or text[at] != _COLON or index >= MOST_SPARSE_COLUMNS:
                self.fail(_INDEX if index >= MOST_SPARSE_COLUMNS else _PAIR, word)
                break
            is_one = self.word(at) & 0xFFFFFF == _ONE  # as most values are
            value, at = (1.0, at + 2) if is_one else self.number(at + 1)
            if abs(value) == np.inf or not self.ends_word(at):
                self.fail(_VALUE, word)
                break
            if index > highest:  # as the format asks, and then no index can have come before
                self.keys[count], self.values[count], highest = index, value, index
                count += abs(value) > 0
            else:
                if highest < MOST_SPARSE_COLUMNS:
                    count, highest = self.add_again(first, count), MOST_SPARSE_COLUMNS
                count = self.add(index, value, word, count)
            at = self.skip_spaces(at)
        return count

    @rare
    def add_again(self, first: int, last: int) -> int:
        for entry in range(first, last):
            self.add(self.keys[entry], self.values[entry], 0, entry)
        return last

    def ends_word(self, at: int) -> bool:
        return self.text[at] <= _SPACE or self.text[at] == _HASH


class VowpalWabbitScanner(Scanner):
    """``LABEL WEIGHT 'TAG|SPACE:SCALE NAME:VALUE ... |...``, where any part may be absent.

    A feature's key is that of a column called ``SPACE^NAME``, or ``NAME`` if it has no namespace.
    """

    def is_blank(self, at: int) -> bool:
        return self.text[at] == _FEED

    def read_row(self, at: int, end: int, count: int) -> int:
        text, name = self.text, self._name
        at, prefix, scale = self.read_label(at, end), 0, 1.0
        while at < end:
            opens = text[at] == _BAR
            word, at = at, self.end_of_name(at + opens)
            address, size = self._text_address + word, at - word
            if opens or prefix:  # the name is put together after its namespace
                address, size = self._name_address, 0 if opens else prefix
                for place in range(word + opens, at):
                    name[size], size = text[place], size + 1
            value = 1.0
            if text[at] == _COLON:
                value, at = self.number(at + 1)
            value *= 1.0 if opens else scale
            if abs(value) == np.inf or not self.ends_word(at):
                self.fail(_VALUE, word)
                break
            if opens:
                name[size], prefix, scale = _CARET, size + (size > 0), value
            else:
                count = self.add(_digest(address, size) | 1, value, word, count)
            at = self.skip_spaces(at)
        return count

    def read_label(self, at: int, end: int) -> int:
        """Returns where the first bar is, or else the line's end."""
        text, row, numbers = self.text, self.rows, 0
        while at < end and text[at] != _BAR:
            word = at
            while not self.ends_word(at):
                at += 1
            following = self.skip_spaces(at)
            is_last = following == end or text[following] == _BAR
            if text[at] == _BAR or (is_last and text[word] == _QUOTE):
                self.tags[row, 0], self.tags[row, 1] = word + (text[word] == _QUOTE), at
                return following
            value, after = self.number(word)
            is_number = after == at and abs(value) != np.inf
            if numbers == 0 and is_number:
                self.labels[row] = value
            elif numbers == 1 and is_number and value >= 0:
                self.weights[row] = value
            elif not (numbers == 2 and is_number and value == 0):  # an initial prediction of 0
                self.fail(_LABEL if numbers == 0 else _WEIGHT if numbers == 1 else _EXTRA, word)
                return end
            at, numbers = following, numbers + 1
        return at

    def ends_word(self, at: int) -> bool:
        return self.text[at] <= _SPACE or self.text[at] == _BAR
