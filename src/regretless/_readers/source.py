"""A path or standard input as one stream of decompressed bytes."""

import io
import sys
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

from xopen import xopen

from regretless._ground.errors import InputError, printable


class Source:
    def __init__(self, path: str, raw: io.BufferedReader, stack: ExitStack) -> None:
        self.path, self._raw = path, raw
        self.name = "standard input" if path == "-" else printable(path)
        self._size = 0 if path == "-" else Path(path).stat().st_size
        magic = raw.peek(4)[:4]
        self.is_parquet = magic == b"PAR1"
        if magic in (b"PAR1", b"PK\3\4") and not self._size:
            raise InputError("Parquet and zip keep their index at the end, so give them as a file")
        with self._decompressing():
            opened = self._only_member(raw) if magic == b"PK\3\4" else xopen(raw, "rb", threads=0)
        self._bytes = stack.enter_context(opened)

    def _only_member(self, raw: io.BufferedReader) -> IO[bytes]:
        archive = zipfile.ZipFile(raw)
        members = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX/" not in n]
        if "[Content_Types].xml" in members:
            raise InputError(f"{self.name} is an Office workbook. Save the sheet as CSV")
        if len(members) != 1:
            raise InputError(f"{self.name} holds {len(members)} files. Unpack the one to read")
        return archive.open(members[0])

    @contextmanager
    def _decompressing(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # each codec has errors of its own
            raise InputError(f"{self.name} is damaged or cut short: {error}") from None

    def read(self, size: int) -> bytes:
        with self._decompressing():
            return self._bytes.read(size)

    def progress(self) -> float | None:
        return self._raw.tell() / self._size if self._size else None


@contextmanager
def open_source(path: str) -> Iterator[Source]:
    with ExitStack() as stack:
        raw = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
        yield Source(path, cast(io.BufferedReader, raw), stack)
