"""Cutting a block into stretches of rows that are encoded one at a time."""

from collections.abc import Iterator
from itertools import pairwise

from regretless._features.columns import Block

_CHUNK_CELLS = 1 << 20  # bounds the memory for conversions, and the wait after Ctrl-C
_CACHED_CELLS = 1 << 19  # few enough to stay in the cache from one kernel to the next
_WORTH_TAPERING = 4  # parts; with fewer, two more would cost more than they hide


def row_size(block: Block) -> int:
    """About how many cells an encoded row takes."""
    sparse = block.matrix or block.loose
    entries = int(sparse.starts[-1] - sparse.starts[0]) // max(len(block), 1) if sparse else 0
    return block.dense.shape[1] + len(block.keys) + len(block.columns.pairs) + entries + 8


def chunks(block: Block, first: int = 0, last: int | None = None) -> Iterator[slice]:
    return _stretches(first, len(block) if last is None else last, row_size(block))


def small_chunks(block: Block, outputs: int, first: int, last: int) -> Iterator[slice]:
    """For rows that pass through several kernels, and gain three numbers for each output."""
    return _stretches(first, last, row_size(block) + 3 * outputs, _CACHED_CELLS)


def tapered(parts: list[slice]) -> list[slice]:
    """With a short first and last, since a second thread has nothing to do beside those."""
    if len(parts) < _WORTH_TAPERING:
        return parts
    (first, *middle, last), short = parts, (parts[0].stop - parts[0].start) // 8
    edges = {
        first.start,
        first.start + short,
        last.start,
        max(last.stop - short, last.start),
        last.stop,
    }
    return [slice(*pair) for pair in pairwise(sorted(edges | {part.start for part in middle}))]


def dense_chunks(block: Block) -> Iterator[slice]:
    """For a job that gives each of a row's columns a cell, however sparse the block."""
    return _stretches(0, len(block), block.columns.width + 8)


def _stretches(first: int, last: int, row_cells: int, cells: int = _CHUNK_CELLS) -> Iterator[slice]:
    size = max(cells // row_cells, 1)
    return (slice(start, min(start + size, last)) for start in range(first, last, size))
