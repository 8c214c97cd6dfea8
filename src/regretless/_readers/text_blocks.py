"""A stream of bytes as blocks of whole lines in UTF-8."""

import codecs
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import charset_normalizer
import numpy as np

from regretless._features.cursor import count
from regretless._ground.errors import InputError, quoted
from regretless._ground.struct import Integers
from regretless._readers.source import Source
from regretless._readers.table import ReadOptions

BLOCK = 4 << 20  # bytes; much less and Polars' overhead for each call shows
LONGEST_LINE = 32 << 20
_MOST_LINES_IN_A_CELL = 2000
_TOP = 1 << 16  # bytes from which the format and layout are told
_OPENING_QUOTE = re.compile(rb'(?:^|[\n,;\t|]) *"')
_NUMBER_OR_RECORD = re.compile(rb"(?:^|[,;\t|])[ \0]*-?\d|^\s*[{|]|\s\|\S+\s|:-?[\d.]")


class TextBlock(NamedTuple):
    data: bytes
    first_line: int
    is_last: bool


class Text(NamedTuple):
    first: TextBlock
    rest: Iterator[TextBlock]
    encoding: str
    #: The first lines.
    top: str


class Lines:
    """The rows of a block that has one on each line: on ``numbers``, or on all but blank ones."""

    def __init__(self, name: str, block: TextBlock, numbers: Integers | None = None) -> None:
        self._name, self._block, self._given = name, block, numbers

    @cached_property
    def _lines(self) -> list[bytes]:
        return self._block.data.split(b"\n")

    @cached_property
    def _numbers(self) -> Integers:
        if self._given is not None:
            return self._given
        return np.flatnonzero([bool(line.strip()) for line in self._lines])

    def locate(self, row: int) -> str:
        return f"{self._name}, line {self._block.first_line + self._numbers[row]:,}"

    def quote(self, row: int) -> str:
        return self._lines[self._numbers[row]].decode(errors="replace").rstrip("\r")


def open_text(source: Source, options: ReadOptions) -> Text:
    span = options.span
    if span.stop and not span.start:
        source.narrow(0, span.stop)
    text = TextBlocks(source, options.encoding, options.patience)
    first = next(blocks := iter(text))
    if span.stop and span.start:
        source.narrow(span.start, span.stop)
        blocks = iter(TextBlocks(source, text.encoding, 0, span.line))
    top = first.data[:_TOP].decode(errors="replace")
    if 100 * top.count("\0") > len(top):
        raise _no_text(source)
    whole_lines = top if len(first.data) <= _TOP else top[: top.rfind("\n") + 1] or top
    return Text(first, blocks, text.encoding, whole_lines)


def _no_text(source: Source) -> InputError:
    advice = "If it is text, give --encoding"
    return InputError(f"{source.name} is not text, Parquet or an Excel workbook. {advice}")


class TextBlocks:
    """A file comes in blocks of ``BLOCK`` bytes, and a pipe in blocks of what has arrived."""

    def __init__(
        self, source: Source, encoding: str | None, patience: float, line: int = 1
    ) -> None:
        self._line, self._unused = line, 0
        self._source, self._head = source, source.read(BLOCK, patience)
        while not source.is_spent and len(self._head) < BLOCK and not _has_a_row(self._head):
            self._head += source.read(BLOCK - len(self._head), patience)
        self._head_is_json = self._head[:100].lstrip().startswith(b"{")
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
            raise _no_text(self._source)
        return best.encoding

    def __iter__(self) -> Iterator[TextBlock]:
        line, rest = self._line, b""
        for piece, is_last in self._pieces():
            is_whole = is_last and not self._source.is_cut
            end = len(piece) if is_whole else self._end_of_rows(piece, rest)
            if is_last and not is_whole and not end:
                rest = b""
            if end or is_last:
                block, rest = b"".join([rest, memoryview(piece)[:end]]), piece[end:]
                self._unused = len(rest)
                yield TextBlock(block, line, is_last)
                line += count(block, b"\n")
            else:
                rest += piece
            if len(rest) > LONGEST_LINE:
                limit = f"is longer than the limit of {LONGEST_LINE >> 20} MB"
                raise InputError(f"{self._source.name}, line {line:,} {limit}")

    def offset(self) -> int:
        """Where in a plain UTF-8 file the last block ended."""
        return self._source.tell() - self._unused

    def _end_of_rows(self, piece: bytes, before: bytes) -> int:
        if self._head_is_json:  # whose quotes may be escaped, and never span lines
            return piece.rfind(b"\n") + 1
        return _end_of_last_row(piece, before)

    def _pieces(self) -> Iterator[tuple[bytes, bool]]:
        """UTF-8 whose lines end in a line feed, and whether it is the last."""
        piece, self._head = self._head, b""
        decoder = codecs.getincrementaldecoder(self.encoding)()
        line, ends_in_returns = 1, None
        while True:
            is_last = self._source.is_spent
            if self.encoding != "utf-8":
                try:
                    piece = decoder.decode(
                        piece, final=is_last and not self._source.is_cut
                    ).encode()
                except UnicodeDecodeError as error:
                    raise undecodable(self._source.name, line, error) from None
                except UnicodeError as error:
                    raise InputError(f"{self._source.name}: {error}. Give --encoding") from None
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


def top_of(block: TextBlock, lines: int) -> TextBlock:
    """The whole rows in about so many of a block's first lines."""
    each = _TOP / (block.data.count(b"\n", 0, _TOP) or 1)
    data = block.data[: int(max(1.25 * each * lines, _TOP))]
    end = _end_of_last_row(data, b"") if len(data) < len(block.data) else 0
    return TextBlock(data[:end], block.first_line, False) if end else block


def decoded(name: str, block: TextBlock) -> str:
    try:
        return block.data.decode()
    except UnicodeDecodeError as error:
        raise undecodable(name, block.first_line, error) from None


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
