"""Which files a model has learnt, so that none is learnt twice by accident."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_128

_PIECE, _PIECES = 1 << 14, 1024
#: A larger file is known by evenly spaced pieces, because hashing all of it would slow a run.
HASHED_WHOLE = _PIECE * _PIECES
MOST_REMEMBERED = 10_000


class Learnt(NamedTuple):
    """A file, known by its content."""

    size: int
    head: str  # the digest of its first piece, which rules most files out at a glance
    digest: str
    name: str
    rows: int = 0


def identify(path: str) -> Learnt:
    size = Path(path).stat().st_size
    return Learnt(size, _digest(path, min(size, _PIECE)), _digest(path, size), Path(path).name)


def rows_learnt(path: str, file: Learnt, history: Sequence[Learnt]) -> int | None:
    """None if the whole file has been learnt. If it has grown since, the rows that it had then."""
    if any((old.size, old.digest) == (file.size, file.digest) for old in history):
        return None
    # Short files can begin alike by chance, so for them the name must be the same too.
    shorter = [
        old
        for old in history
        if old.size < file.size
        and (old.head == file.head if old.size >= _PIECE else old.name == file.name)
    ]
    longest_first = sorted(shorter, reverse=True)
    return next((old.rows for old in longest_first if _digest(path, old.size) == old.digest), 0)


def _digest(path: str, size: int) -> str:
    """Of a file's first ``size`` bytes."""
    digest = xxh3_128()
    with Path(path).open("rb") as file:
        if size <= HASHED_WHOLE:
            digest.update(file.read(size))
        else:
            for piece in range(_PIECES):
                file.seek((size - _PIECE) * piece // (_PIECES - 1))
                digest.update(file.read(_PIECE))
    return digest.hexdigest()
