"""The 64-bit key of a text value. Saved models depend on it: see docs/model-format.md."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from regretless._ground.jit import bind, helper, kernel
from regretless._ground.lanes import byte_at, prefetch_at, word_at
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
_PADDING_BITS = sum(1 << byte for byte in PADDING.encode())
_HIGHEST_PADDING = max(PADDING.encode())
_SPARE = bytes(8)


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
    """``value_key`` of UTF-8 bytes. It reads no further than the word that holds their last."""
    while size and _is_padding(address + size - 1):
        size -= 1
    while size and _is_padding(address):
        address, size = address + 1, size - 1
    if size > 8 or address % 8 + size > 8:
        return _key(_digest(address, size), salt, gaps)
    return _key(_short_digest(word_at(address & ~7) >> 8 * (address & 7), size), salt, gaps)


@helper
def _is_padding(address: int) -> bool:
    return _PADDING_BITS >> min(byte_at(address), 63) & 1 == 1


@kernel
def _hash_pieces(pieces: Integers, buffers: Integers, gaps: int, keys: Integers) -> None:
    """Key each string of some Arrow string-view arrays."""
    done = 0
    for piece in range(len(pieces)):
        validity, views, offset = pieces[piece, 0], pieces[piece, 1], pieces[piece, 2]
        length, first_buffer, salt = pieces[piece, 3], pieces[piece, 4], pieces[piece, 5]
        for row in range(offset, offset + length):
            is_null = validity and not byte_at(validity + (row >> 3)) >> (row & 7) & 1
            view = views + 16 * row
            prefetch_at(view + 1024)
            keys[done] = NO_KEY if is_null else _view_key(view, buffers, first_buffer, salt, gaps)
            done += 1


@helper
def _view_key(view: int, buffers: Integers, first_buffer: int, salt: int, gaps: int) -> int:
    """A view is 16 bytes: the length, then the text itself up to 12 bytes, or else a prefix, a
    buffer's number and an offset into it."""
    size, address = word_at(view) & 0xFFFFFFFF, view + 4
    if size > 12:
        place = word_at(view + 8)
        address = buffers[first_buffer + (place & 0xFFFFFFFF)] + (place >> 32)
    if min(byte_at(address), byte_at(address + size - 1)) <= _HIGHEST_PADDING:
        return trimmed_key(address, size, salt, gaps)
    return _key(_digest(address, size), salt, gaps)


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
    return _hasher()(encoded + _SPARE, len(encoded), salt, gaps)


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


def keys_of(columns: Sequence[pl.Series], names: Sequence[str], rows: int) -> Integers:
    """``value_key`` for whole columns of strings, shaped (columns, rows).

    All go in one call, since a thread that comes back from a kernel may wait long for the GIL.
    """
    keys = np.empty((len(columns), rows), np.int64)
    if not keys.size:
        return keys
    import nanoarrow

    held: list[Any] = []
    pieces: list[int] = []
    buffers: list[int] = []
    for column, name in zip(columns, names, strict=True):
        held += (chunks := list(nanoarrow.c_array_stream(column.alias(""))))  # C lacks some names
        if (form := chunks[0].schema.format) != "vu" or len(column) != rows:
            raise TypeError(f"expected {rows} Arrow string views, got {len(column)} of {form}")
        for chunk in chunks:
            validity, views, *text, _sizes = chunk.buffers
            pieces += validity, views, chunk.offset, chunk.length, len(buffers), column_key(name)
            buffers += text
    table = np.array(pieces, np.int64).reshape(-1, 6)
    _hash_pieces(table, np.array(buffers, np.int64), gap_table(), keys.ravel())
    return keys


@helper
def pair_key(first: int, second: int) -> int:
    """The key of a pair of values. A pair with a gap in it is a gap."""
    return NO_KEY if (first == NO_KEY) | (second == NO_KEY) else _mix(_mix(first, 0), second) | 1
