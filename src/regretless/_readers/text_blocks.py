"""A stream of bytes as blocks of whole lines in UTF-8."""

import codecs
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import charset_normalizer
import numpy as np

from regretless._ground.errors import InputError, quoted
from regretless._readers.source import Source

BLOCK = 4 << 20  # bytes; much less and Polars' overhead for each call shows
LONGEST_LINE = 32 << 20
_MOST_LINES_IN_A_CELL = 2000


class TextBlock(NamedTuple):
    data: bytes
    first_line: int
    is_last: bool


def count(data: bytes, byte: bytes) -> int:
    """As ``bytes.count``, but several times faster, and without the GIL."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(byte)))


class TextBlocks:
    def __init__(self, source: Source, encoding: str | None) -> None:
        self._source, self._head = source, source.read(BLOCK)
        self.encoding = encoding or self._guess_encoding()
        try:
            self.encoding = codecs.lookup(self.encoding).name
            "".encode(self.encoding)
        except LookupError:
            raise InputError(f"{quoted(self.encoding)} is not a known text encoding") from None

    def _guess_encoding(self) -> str:
        sample = self._head
        if len(sample) == BLOCK:  # end at a line, and at an even length in case of UTF-16
            sample = sample[: (sample.rfind(b"\n") + 1) & ~1] or sample
        known = ["utf_8", "utf_16", "cp1252"]
        best = charset_normalizer.from_bytes(sample, cp_isolation=known, threshold=1.0).best()
        if best is None:
            advice = "If it is a table, give --encoding"
            raise InputError(f"{self._source.name} is not CSV text or Parquet. {advice}")
        return best.encoding

    def __iter__(self) -> Iterator[TextBlock]:
        pieces, line, rest = self._pieces(), 1, b""
        piece: bytes | None = next(pieces).removeprefix(codecs.BOM_UTF8)
        while piece is not None:
            following = next(pieces, None)
            end = len(piece) if following is None else _end_of_last_row(piece, rest.count(b'"'))
            if end or following is None:
                block, rest = b"".join([rest, memoryview(piece)[:end]]), piece[end:]
                yield TextBlock(block, line, following is None)
                line += count(block, b"\n")
            else:
                rest += piece
            if len(rest) > LONGEST_LINE:
                limit = f"is longer than the limit of {LONGEST_LINE >> 20} MB"
                raise InputError(f"{self._source.name}, line {line:,} {limit}")
            piece = following

    def _pieces(self) -> Iterator[bytes]:
        pieces: Iterator[bytes] = chain([self._head], iter(lambda: self._source.read(BLOCK), b""))
        self._head = b""
        if self.encoding != "utf-8":
            pieces = self._recode(pieces)
        first = next(pieces)
        if first.count(b"\r", 0, 1 << 16) > 2 * first.count(b"\n", 0, 1 << 16):
            return (piece.replace(b"\r", b"\n") for piece in chain([first], pieces))
        return chain([first], pieces)

    def _recode(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        decoder, line = codecs.getincrementaldecoder(self.encoding)(), 1
        for piece in chain(pieces, [b""]):
            try:
                recoded = decoder.decode(piece, final=not piece).encode()
            except UnicodeDecodeError as error:
                raise undecodable(self._source.name, line, error) from None
            if piece:
                yield recoded
            line += count(recoded, b"\n")


def undecodable(name: str, first_line: int, error: UnicodeDecodeError) -> InputError:
    line = first_line + error.object.count(b"\n", 0, error.start)
    byte = f"the byte 0x{error.object[error.start]:02x} is not {error.encoding} text"
    return InputError(f"{name}, line {line:,}: {byte}. Give --encoding, such as cp1252")


def _end_of_last_row(data: bytes, quotes: int) -> int:
    """Just after the last line end that lies outside quotes, given how many came before."""
    last = end = data.rfind(b"\n") + 1
    quotes += count(data, b'"') - data.count(b'"', end) if b'"' in data else 0
    for _ in range(_MOST_LINES_IN_A_CELL):
        if quotes % 2 == 0 or not end:
            return end
        start = data.rfind(b"\n", 0, end - 1) + 1
        quotes, end = quotes - data.count(b'"', start, end), start
    return last  # so it is a stray quote, as in 27" tv
