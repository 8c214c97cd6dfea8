"""Cutting files into spans of whole rows, for several processes to read."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from regretless._readers.binary import BinaryTable
from regretless._readers.source import open_source
from regretless._readers.table import ReadOptions, Span
from regretless._readers.text_blocks import TextBlocks


def cut(path: str, options: ReadOptions, size: float) -> list[tuple[Span, float]]:
    """Spans of about ``size`` bytes or of one block, each with its size.

    Only Parquet and plain UTF-8 text can be entered in the middle. Any other file is one span.
    """
    whole = Path(path).stat().st_size
    if whole <= size:
        return [(Span(), whole)]
    with open_source(path, options.stop) as source:
        if source.container == "Parquet" and source.file == Path(path).resolve():
            rows, count = BinaryTable(source, options).rows, round(whole / size)
            edges = pairwise(rows * place // count for place in range(count + 1))
            return [(Span(start, stop), whole / count) for start, stop in edges]
        text = TextBlocks(source, options.encoding, 0) if source.is_plain else None
        if text is None or text.encoding != "utf-8":
            return [(Span(), whole)]
        starts = list(_starts(text, size))
    ends = [*(start for start, _ in starts[1:]), whole]
    return [(Span(a, b, line), b - a) for (a, line), b in zip(starts, ends, strict=True)]


def _starts(text: TextBlocks, size: float) -> Iterator[tuple[int, int]]:
    """Offsets and lines. Only a scan from the top can tell a line end from one inside quotes."""
    start, last = 0, -size
    for block in text:
        if start - last >= size:
            yield start, block.first_line
            last = start
        start = text.offset()
