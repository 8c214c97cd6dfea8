"""The model file: JSON facts and plain arrays, versioned and checksummed. It holds no code.

docs/model-format.md describes the layout.
"""

import hashlib
import json
import math
import os
import struct
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from regretless._ground.errors import InputError, quoted
from regretless._ground.struct import Unshared, aligned_zeros

Model = TypeVar("Model")

FORMAT = 1
MOST_BYTES = 1 << 34  # that the arrays of one file may declare
_MAGIC = b"\x89RGL\r\n\x1a\n"
_PREAMBLE = struct.Struct("<8sII")  # magic, format, length of the JSON
_DIGEST = 32
_TYPES = ("<f8", "<f4", "<i8", "<u4", "|b1")
_SIGNS_OF_NONSENSE = (
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
    *(RecursionError, MemoryError),
)
_PAGE = 64  # bytes; an array that is mostly zeros is stored as its other pages
_PAGES = np.dtype((np.void, _PAGE))


def write(file: IO[bytes], facts: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
    """Write a model into a file, which should come from ``replacing``."""
    index: dict[str, dict[str, Any]] = {}
    pieces = []
    for name, array in arrays.items():
        kind = array.dtype.newbyteorder("<")
        raw = np.ascontiguousarray(array, kind).ravel().view(np.uint8)
        packed = _pack(raw)
        index[name] = {"type": kind.str, "shape": array.shape, "packed": packed is not None}
        pieces += packed or [raw]
    text = json.dumps({"facts": facts, "arrays": index}, allow_nan=False).encode()
    digest = hashlib.sha256()
    for piece in (_PREAMBLE.pack(_MAGIC, FORMAT, len(text)), text, *pieces):
        digest.update(piece)
        file.write(piece)
    file.write(digest.digest())


def _pack(raw: NDArray[np.uint8]) -> list[Any] | None:
    """A bit for each page, the pages that are not all zero, and the bytes left over."""
    whole = len(raw) - len(raw) % _PAGE
    if whole < 4096:
        return None
    pages = raw[:whole].view(np.uint64).reshape(-1, _PAGE // 8)
    used = (pages != 0).view(np.uint64).ravel() != 0
    if used.mean() > 0.5:
        return None
    return [np.packbits(used), raw[:whole].view(_PAGES)[used].view(np.uint8), raw[whole:]]


def checksum(path: Path) -> str | None:
    """The checksum that a model file claims, or None if there is no file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _DIGEST, 0))
        return file.read().hex()


def read(
    path: str | os.PathLike[str],
    build: Callable[[dict[str, Any], dict[str, NDArray[Any]]], Model],
) -> Model:
    """Check a model file and hand its facts and arrays to ``build``."""
    name = quoted(os.fspath(path), 200)
    with Path(path).open("rb") as file:
        preamble = file.read(_PREAMBLE.size)
        if not preamble.startswith(_MAGIC):
            raise InputError(f"{name} is not a regretless model")
        rest = memoryview(file.read())
    if len(preamble) == _PREAMBLE.size and (version := _PREAMBLE.unpack(preamble)[1]) > FORMAT:
        raise InputError(
            f"{name} has format {version}, and this regretless reads up to {FORMAT}. Upgrade it"
        )
    digest = hashlib.sha256(preamble)
    digest.update(rest[:-_DIGEST])
    if digest.digest() != rest[-_DIGEST:]:
        raise InputError(f"{name} is damaged or cut short: its checksum does not match")
    length = _PREAMBLE.unpack(preamble)[2]
    try:
        header = json.loads(bytes(rest[:length]))
        body = np.frombuffer(rest[length:-_DIGEST], np.uint8)
        return build(header["facts"], _unpack_arrays(header["arrays"], body))
    except _SIGNS_OF_NONSENSE as error:
        raise InputError(f"{name} is not a valid model: {quoted(error, 200)}") from error


def _unpack_arrays(index: dict[str, Any], body: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
    arrays, declared = {}, 0
    for name, entry in index.items():
        is_shape = all(type(size) is int and size >= 0 for size in entry["shape"])
        if entry["type"] not in _TYPES or not is_shape or len(entry["shape"]) > 8:
            raise InputError(f"the array {quoted(name)} has an impossible type or shape")
        size = math.prod(entry["shape"]) * np.dtype(entry["type"]).itemsize
        if (declared := declared + size) > MOST_BYTES:
            raise InputError(f"it declares over {MOST_BYTES >> 30} GB of arrays")
        raw, body = _unpack(body, size) if entry["packed"] else (body[:size], body[size:])
        arrays[name] = raw.view(entry["type"]).reshape(entry["shape"])
    return arrays


def _unpack(body: NDArray[np.uint8], size: int) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    pages, left_over = divmod(size, _PAGE)
    start = math.ceil(pages / 8)
    if len(body) < start + left_over:
        raise InputError("it declares more than it holds")
    used = np.unpackbits(body[:start])[:pages].view(bool)
    end = start + _PAGE * int(used.sum())
    raw = aligned_zeros((size,), np.uint8).view(Unshared)
    raw[: pages * _PAGE].view(_PAGES)[used] = body[start:end].view(_PAGES)
    raw[pages * _PAGE :] = body[end : end + left_over]
    return raw, body[end + left_over :]
