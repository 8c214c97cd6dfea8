"""A stream of bytes as blocks of whole lines in UTF-8."""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

import charset_normalizer
import numpy as np

from regretless._ground.errors import InputError, quoted
from regretless._readers.source import Source

BLOCK = 4 << 20  # bytes; much less and Polars' overhead for each call shows
LONGEST_LINE = 32 << 20
_MOST_LINES_IN_A_CELL = 2000
_OPENING_QUOTE = re.compile(rb'(?:^|[\n,;\t|]) *"')
_NUMBER_OR_RECORD = re.compile(rb"(?:^|[,;\t|])[ \0]*-?\d|^\s*[{|]")


class TextBlock(NamedTuple):
    data: bytes
    first_line: int
    is_last: bool


def count(data: bytes, byte: bytes) -> int:
    """As ``bytes.count``, but several times faster, and without the GIL."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(byte)))


class TextBlocks:
    """A file comes in blocks of ``BLOCK`` bytes, and a pipe in blocks of what has arrived."""

    def __init__(self, source: Source, encoding: str | None, patience: float) -> None:
        self._source, self._head = source, source.read(BLOCK, patience)
        while not source.is_spent and len(self._head) < BLOCK and not _has_a_row(self._head):
            self._head += source.read(BLOCK - len(self._head), patience)
        self.encoding = encoding or self._guess_encoding()
        try:
            self.encoding = codecs.lookup(self.encoding).name
            "".encode(self.encoding)
        except LookupError:
            raise InputError(f"{quoted(self.encoding)} is not a known text encoding") from None

    def _guess_encoding(self) -> str:
        sample = self._head
        if not self._source.is_spent:  # end at a line, and at an even length in case of UTF-16
            sample = sample[: (sample.rfind(b"\n") + 1) & ~1] or sample
        known = ["utf_8", "utf_16", "cp1252"]
        best = charset_normalizer.from_bytes(sample, cp_isolation=known, threshold=1.0).best()
        if best is None:
            advice = "If it is a table, give --encoding"
            raise InputError(f"{self._source.name} is not CSV text or Parquet. {advice}")
        return best.encoding

    def __iter__(self) -> Iterator[TextBlock]:
        line, rest = 1, b""
        for piece, is_last in self._pieces():
            end = len(piece) if is_last else _end_of_last_row(piece, rest)
            if end or is_last:
                block, rest = b"".join([rest, memoryview(piece)[:end]]), piece[end:]
                yield TextBlock(block, line, is_last)
                line += count(block, b"\n")
            else:
                rest += piece
            if len(rest) > LONGEST_LINE:
                limit = f"is longer than the limit of {LONGEST_LINE >> 20} MB"
                raise InputError(f"{self._source.name}, line {line:,} {limit}")

    def _pieces(self) -> Iterator[tuple[bytes, bool]]:
        """UTF-8 whose lines end in a line feed, and whether it is the last."""
        piece, self._head = self._head, b""
        decoder = codecs.getincrementaldecoder(self.encoding)()
        line, ends_in_returns = 1, None
        while True:
            is_last = self._source.is_spent
            if self.encoding != "utf-8":
                try:
                    piece = decoder.decode(piece, final=is_last).encode()
                except UnicodeDecodeError as error:
                    raise undecodable(self._source.name, line, error) from None
                line += count(piece, b"\n")
            if ends_in_returns is None:
                piece = piece.removeprefix(codecs.BOM_UTF8)
                returns, feeds = (piece.count(end, 0, 1 << 16) for end in (b"\r", b"\n"))
                ends_in_returns = returns > 2 * feeds
            yield piece.replace(b"\r", b"\n") if ends_in_returns else piece, is_last
            if is_last:
                return
            piece = self._source.read(BLOCK)


def _has_a_row(head: bytes) -> bool:
    """Whether a pipe has sent more than what may be a header, or a title and a header."""
    lines = [line for line in head[: 1 << 16].splitlines(True) if line.strip()]
    lines = [line for line in lines if line.endswith((b"\n", b"\r"))]
    if len(head) >= 1 << 16 or any(_NUMBER_OR_RECORD.search(line) for line in lines):
        return True
    return len(lines) > 1 and lines[-1].count(b",") == lines[-2].count(b",")


def undecodable(name: str, first_line: int, error: UnicodeDecodeError) -> InputError:
    line = first_line + error.object.count(b"\n", 0, error.start)
    byte = f"the byte 0x{error.object[error.start]:02x} is not {error.encoding} text"
    return InputError(f"{name}, line {line:,}: {byte}. Give --encoding, such as cp1252")


def _end_of_last_row(data: bytes, before: bytes) -> int:
    """Just after the last line end that lies outside quotes. The row began with ``before``."""
    last = end = data.rfind(b"\n") + 1
    quotes = before.count(b'"') + (count(data, b'"') - data.count(b'"', end) if b'"' in data else 0)
    if quotes % 2 and not _OPENING_QUOTE.search(before + data):
        return last
    for _ in range(_MOST_LINES_IN_A_CELL):
        if quotes % 2 == 0 or not end:
            return end
        start = data.rfind(b"\n", 0, end - 1) + 1
        quotes, end = quotes - data.count(b'"', start, end), start
    return last  # so it is a stray quote, as in 27" tv
