"""The 64-bit key of a text value. Saved models depend on it: see docs/model-format.md."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from regretless._ground.jit import bind, helper, kernel
from regretless._ground.lanes import word_at
from regretless._ground.objects import PyBytes_AsString
from regretless._ground.struct import Integers

if TYPE_CHECKING:
    import polars as pl

#: Spellings of a missing value, in any column. ``None`` and ``-`` can be real categories.
GAP_SPELLINGS: tuple[str, ...] = ("", "?", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "\\N")
GAP_SPELLINGS += ("NaN", "nan", "NAN", "NULL", "null", "Null")
#: What is trimmed from both ends of a value.
PADDING = " \t\r\n"
#: The key of a gap.
NO_KEY = 0

_MULTIPLIER = 0x2545F4914F6CDD1D
_GAP_BITS = 10
_GAP_DIGESTS = np.zeros(1 << _GAP_BITS, np.int64)
_PADDING = bytes(8)


@helper
def _mix(state: int, word: int) -> int:
    state = (state ^ word) * _MULTIPLIER
    return state ^ ((state >> 32) & 0xFFFFFFFF)


@helper
def _short_digest(word: int, size: int) -> int:
    return _mix((size + 1) * _MULTIPLIER, word & (-1 if size == 8 else (1 << 8 * size) - 1))


@helper
def _digest(address: int, size: int) -> int:
    """Hash ``size`` bytes. At least 8 must be readable."""
    if size <= 8:
        return _short_digest(word_at(address), size)
    state = (size + 1) * _MULTIPLIER
    for offset in range(0, size - 8, 8):
        state = _mix(state, word_at(address + offset))
    return _mix(state, word_at(address + size - 8))


@helper
def _key(digest: int, salt: int, gaps: int) -> int:
    is_gap = word_at(gaps + 8 * (digest & (1 << _GAP_BITS) - 1)) == digest
    return NO_KEY if is_gap else _mix(digest, salt) | 1


@helper
def name_key(address: int, size: int) -> int:
    """``column_key`` of UTF-8 bytes that start on a word's edge, as a Python string's do."""
    return _digest(address, size) | 1


@helper
def trimmed_key(address: int, size: int, salt: int, gaps: int) -> int:
    """``value_key`` of such bytes. It reads no further than the word that holds their last."""
    while size and _is_padding(address + size - 1):
        size -= 1
    while size and _is_padding(address):
        address, size = address + 1, size - 1
    if size > 8 or address % 8 + size > 8:
        return _key(_digest(address, size), salt, gaps)
    return _key(_short_digest(word_at(address & ~7) >> 8 * (address & 7), size), salt, gaps)


@helper
def _is_padding(address: int) -> bool:
    byte = (word_at(address & ~7) >> 8 * (address & 7)) & 0xFF
    return byte == 32 or byte == 9 or byte == 10 or byte == 13


@kernel
def _hash_views(
    views: int, validity: int, offset: int, buffers: Integers, salt: int, gaps: int,
    keys: Integers,
) -> bool:  # fmt: skip
    """Key each string of an Arrow string-view array. Returns whether any may need trimming.

    A view is 16 bytes: the length, then the text itself up to 12 bytes, or else a prefix, a
    buffer's number and an offset into it.
    """
    lowest = 0xFF  # of the first and last bytes
    for i in range(len(keys)):
        row = offset + i
        if validity and not (word_at((validity + (row >> 3)) & ~7) >> _bit(validity, row)) & 1:
            keys[i] = NO_KEY
            continue
        view = views + 16 * row
        size, address = word_at(view) & 0xFFFFFFFF, view + 4
        if size > 12:
            place = word_at(view + 8)
            address = buffers[place & 0xFFFFFFFF] + (place >> 32)
        first = word_at(address)
        last = word_at(address + size - 8) >> 56 if size > 8 else first >> 8 * (size - 1 & 7)
        lowest = min(lowest, first & 0xFF, last & 0xFF) if size else lowest
        keys[i] = _key(_digest(address, size), salt, gaps)
    return lowest <= 32


@helper
def _bit(validity: int, row: int) -> int:
    """A row's place in the aligned word that holds its validity bit. Reading that cannot fault."""
    return 8 * ((validity + (row >> 3)) & 7) + (row & 7)


@kernel
def _hash_bytes(padded: Any, size: int, salt: int, gaps: int) -> int:
    """``gaps`` is the address of their table, or 0 for the bare digest."""
    digest = _digest(PyBytes_AsString(padded), size)
    return _key(digest, salt, gaps) if gaps else digest


@cache
def _hasher() -> Callable[[bytes, int, int, int], int]:
    return bind(_hash_bytes)


def _hash_text(text: str, salt: int, gaps: int) -> int:
    encoded = text.encode(errors="surrogatepass")
    return _hasher()(encoded + _PADDING, len(encoded), salt, gaps)


@lru_cache(maxsize=1 << 16)
def column_key(name: str) -> int:
    """A column's own key, which also salts its values."""
    return _hash_text(name, 0, 0) | 1


@cache
def gap_table() -> int:
    """The address of the gap spellings' digests, each at its low bits, where no two meet."""
    table = _GAP_DIGESTS
    for spelling in GAP_SPELLINGS:
        digest = _hash_text(spelling, 0, 0)
        table[digest & (len(table) - 1)] = digest
    return table.ctypes.data


def value_key(text: str, salt: int) -> int:
    """The key of one value of the column whose key is ``salt``."""
    return _hash_text(text.strip(PADDING), salt, gap_table())


def fill_keys(column: "pl.Series", salt: int, keys: Integers) -> None:
    """``value_key`` for a whole column of strings, read in place."""
    if _fill(column, salt, keys):
        _fill(column.str.strip_chars(PADDING), salt, keys)


def _fill(column: "pl.Series", salt: int, keys: Integers) -> bool:
    import nanoarrow

    padded, start = False, 0
    for chunk in nanoarrow.c_array_stream(column.alias("")):  # C cannot hold every name
        if chunk.schema.format != "vu":
            raise TypeError(f"expected Arrow string views, got the format {chunk.schema.format}")
        validity, views, *text, _sizes = chunk.buffers
        buffers, out = np.array(text, np.int64), keys[start : start + chunk.length]
        padded |= _hash_views(views, validity, chunk.offset, buffers, salt, gap_table(), out)
        start += chunk.length
    return padded


@helper
def pair_key(first: int, second: int) -> int:
    """The key of a pair of values. A pair with a gap in it is a gap."""
    return NO_KEY if (first == NO_KEY) | (second == NO_KEY) else _mix(_mix(first, 0), second) | 1
