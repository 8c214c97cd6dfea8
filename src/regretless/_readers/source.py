"""A path or standard input as one stream of decompressed bytes."""

import io
import sys
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from regretless._ground.errors import InputError, printable
from regretless._readers.pipe import Inflow

_PIPE_ROOM = 4 << 20


class Source:
    def __init__(self, path: str, stack: ExitStack) -> None:
        self.path = path
        self.name = "standard input" if path == "-" else printable(path)
        self.is_pipe = path == "-" or not Path(path).is_file()
        self._raw = raw = stack.enter_context(_open_bytes(path))
        self._size = 0 if self.is_pipe else Path(path).stat().st_size
        magic = raw.peek(4)[:4]
        self.is_parquet = magic == b"PAR1"
        if magic in (b"PAR1", b"PK\3\4") and not self._size:
            raise InputError("Parquet and zip keep their index at the end, so give them as a file")
        with self._decompressing():
            opened = self._only_member(raw) if magic == b"PK\3\4" else xopen(raw, "rb", threads=0)
        self._bytes: Any = stack.enter_context(opened)
        self._inflow = None
        if self.is_pipe:  # closing a file waits for its reader, so that thread does the closing
            self._inflow = Inflow(self._bytes.read1, stack.pop_all().close, _PIPE_ROOM)
            stack.callback(self._inflow.end)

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

    def read(self, size: int, patience: float = 0) -> bytes:
        """A pipe gives fewer bytes if no more come within ``patience`` seconds of the first."""
        with self._decompressing():
            return self._inflow.take(size, patience) if self._inflow else self._bytes.read(size)

    @property
    def is_spent(self) -> bool:
        """Whether the end is known to have been read. This never waits for a pipe."""
        with self._decompressing():
            return self._inflow.is_spent if self._inflow else not self._bytes.peek(1)

    def progress(self) -> float | None:
        return self._raw.tell() / self._size if self._size else None


def _open_bytes(path: str) -> io.BufferedReader:
    if path != "-":
        return Path(path).open("rb")
    # A buffer of our own: Python aborts at exit if a thread is still waiting on that of sys.stdin.
    stream: Any = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    return io.BufferedReader(stream)


@contextmanager
def open_source(path: str) -> Iterator[Source]:
    with ExitStack() as stack:
        yield Source(path, stack)
