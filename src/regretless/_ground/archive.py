"""The model file: JSON facts and plain arrays, versioned and checksummed. It holds no code.

docs/model-format.md describes the layout.
"""

import json
import math
import os
import struct
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128

from regretless._ground.errors import InputError, quoted
from regretless._ground.jit import kernel
from regretless._ground.struct import Unshared, aligned_zeros
from regretless._ground.threads import in_halves

FORMAT = 1
MOST_BYTES = 1 << 34  # that the arrays of one file may declare
_MAGIC = b"\x89RGL\r\n\x1a\n"
_PREAMBLE = struct.Struct("<8sII")  # magic, format, length of the JSON
_DIGEST = 16
_TYPES = {name: np.dtype(name) for name in ("<f8", "<f4", "<i8", "<u4", "|b1")}
_TYPE_NAMES = {kind: name for name, kind in _TYPES.items()}
_SIGNS_OF_NONSENSE = (
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
    *(RecursionError, MemoryError),
)
_PAGE = 64  # bytes; an array that is mostly zeros is stored as its other pages
_PAGES = np.dtype((np.void, _PAGE))
_LEAST_PACKED = 4096  # bytes
_SMALL = 1 << 20  # bytes of arrays, which are then written in one call


def write(file: IO[bytes], facts: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
    """Write a model into a file, which should come from ``replacing``."""
    index, pieces = {}, []
    for name, array in arrays.items():
        packed = _pack(array) if array.nbytes >= _LEAST_PACKED else None
        index[name] = _TYPE_NAMES[array.dtype], array.shape, packed is not None
        pieces += packed or [np.ascontiguousarray(array)]
    text = json.dumps({"facts": facts, "arrays": index}, allow_nan=False).encode()
    pieces = [_PREAMBLE.pack(_MAGIC, FORMAT, len(text)), text, *pieces]
    is_small, digest = sum(array.nbytes for array in arrays.values()) < _SMALL, xxh3_128()
    for piece in [b"".join(pieces)] if is_small else pieces:
        digest.update(piece)
        file.write(piece)
    file.write(digest.digest())


def _pack(array: NDArray[Any]) -> list[Any] | None:
    """A bit for each page, the pages that are not all zero, and the bytes left over."""
    raw = array.ravel().view(np.uint8)
    whole = len(raw) - len(raw) % _PAGE
    pages = raw[:whole].view(np.uint64).reshape(-1, _PAGE // 8)
    used = np.empty(len(pages), bool)
    in_halves(partial(_find_used, pages, used), len(pages), pages.size)
    if 2 * np.count_nonzero(used) > len(used):
        return None
    return [np.packbits(used), raw[:whole].view(_PAGES)[used].view(np.uint8), raw[whole:]]


@kernel
def _find_used(pages: NDArray[np.uint64], used: NDArray[np.bool_], first: int, last: int) -> None:
    for page in range(np.uint64(first), np.uint64(last)):
        words = np.uint64(0)
        for word in range(_PAGE // 8):
            words |= pages[page, word]
        used[page] = words != 0


def checksum(path: Path) -> str | None:
    """The checksum that a model file claims, or None if there is no file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _DIGEST, 0))
        return file.read().hex()


def read[Model](
    path: str | os.PathLike[str],
    build: Callable[[dict[str, Any], dict[str, NDArray[Any]]], Model],
) -> Model:
    """Check a model file and hand its facts and arrays to ``build``."""
    name = quoted(os.fspath(path), 200)
    with Path(path).open("rb") as file:
        preamble = file.read(_PREAMBLE.size)
        if not preamble.startswith(_MAGIC):
            raise InputError(f"{name} is not a regretless model")
        # NumPy asks for huge pages, which are several times faster to fill.
        rest = (
            np.fromfile(file, np.uint8) if file.seekable() else np.frombuffer(file.read(), np.uint8)
        )
    if len(preamble) == _PREAMBLE.size and (version := _PREAMBLE.unpack(preamble)[1]) > FORMAT:
        raise InputError(
            f"{name} has format {version}, and this regretless reads up to {FORMAT}. Upgrade it"
        )
    digest = xxh3_128(preamble)
    digest.update(rest[:-_DIGEST].data)
    if digest.digest() != bytes(rest[-_DIGEST:]):
        raise InputError(f"{name} is damaged or cut short: its checksum does not match")
    length = _PREAMBLE.unpack(preamble)[2]
    try:
        header = json.loads(bytes(rest[:length]))
        return build(header["facts"], _unpack_arrays(header["arrays"], rest[length:-_DIGEST]))
    except _SIGNS_OF_NONSENSE as error:
        raise InputError(f"{name} is not a valid model: {quoted(error, 200)}") from error


def _unpack_arrays(index: dict[str, Any], body: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
    arrays, declared, at = {}, 0, 0
    for name, (kind, shape, is_packed) in index.items():
        # NumPy refuses any other size that is no whole number.
        if kind not in _TYPES or (shape and not (len(shape) <= 8 and min(shape) >= 0)):
            raise InputError(f"the array {quoted(name)} has an impossible type or shape")
        size = math.prod(shape) * _TYPES[kind].itemsize
        if (declared := declared + size) > MOST_BYTES:
            raise InputError(f"it declares over {MOST_BYTES >> 30} GB of arrays")
        if is_packed:
            raw, size = _unpack(body[at:], size)
            arrays[name] = raw.view(kind).reshape(shape)
        else:
            arrays[name] = np.ndarray(shape, _TYPES[kind], body, at)
        at += size
    return arrays


def _unpack(body: NDArray[np.uint8], size: int) -> tuple[NDArray[np.uint8], int]:
    """The array's bytes, and how many of the body's they took."""
    pages, left_over = divmod(size, _PAGE)
    start = math.ceil(pages / 8)
    if len(body) < start + left_over:
        raise InputError("it declares more than it holds")
    places = np.flatnonzero(np.unpackbits(body[:start])[:pages].view(bool))
    end = start + _PAGE * len(places)
    raw = aligned_zeros((size,), np.uint8).view(Unshared)
    target, source = raw[: pages * _PAGE].view(_PAGES), body[start:end].view(_PAGES)
    if len(source) != len(places):
        raise InputError("it declares more than it holds")

    def spread(first: int, last: int) -> None:  # most of the time goes on faulting pages in
        target[places[first:last]] = source[first:last]

    in_halves(spread, len(places), size // 8)
    raw[pages * _PAGE :] = body[end : end + left_over]
    return raw, end + left_over
