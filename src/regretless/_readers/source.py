"""A path or standard input as one stream of decompressed bytes."""

import io
import shutil
import sys
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from xopen import xopen

from regretless._ground.errors import InputError, printable
from regretless._readers.pipe import Inflow, Stop

MOST_UNPACKED = 2 << 30  # bytes, for the zipped formats that are read whole
_PIPE_ROOM = 4 << 20
_CONTAINERS = {
    b"PAR1": "Parquet",
    b"PK\3\4": "zip",
    b"\xd0\xcf\x11\xe0": "Excel",
    b"MATLAB 5.0 MAT-file": "MATLAB",
}


def is_pipe(path: str) -> bool:
    """Whether what is read cannot be read again. A path that leads nowhere raises."""
    return path == "-" or not (Path(path).stat() and Path(path).is_file())


class Source:
    """Text to ``read``, or else a ``container`` for a library to open at ``file``."""

    def __init__(self, path: str, stop: Stop, stack: ExitStack) -> None:
        self.name = "standard input" if path == "-" else printable(path)
        self.file, self._stop = Path(path).resolve(), stop
        self._size = 0 if (is_piped := is_pipe(path)) else self.file.stat().st_size
        self._inflow: Inflow | None = None
        self._left = sys.maxsize  # bytes
        self._raw = stack.enter_context(_open_bytes(path))
        with self.unpacking():
            self.container = _container(self._raw)
            self._bytes: Any = self._raw
            if not self.container:
                self._bytes = stack.enter_context(xopen(self._raw, "rb", threads=0))
                self.container = _container(self._bytes)
            if self.container and (is_piped or self._bytes is not self._raw):
                self._spool(stack)
            if self.container == "zip":
                self._open_zip(stack)
            elif is_piped and not self.container:
                # Closing a file waits for its reader, so that thread does the closing.
                self._inflow = Inflow(self._bytes.read1, stack.pop_all().close, _PIPE_ROOM, stop)
                stack.callback(self._inflow.end)
        stop.is_heeded = True

    def _spool(self, stack: ExitStack) -> None:
        """A container keeps its index at the end, so it must be a file."""
        self.file = Path(stack.enter_context(TemporaryDirectory()), "input")
        with self.file.open("wb") as copy:
            shutil.copyfileobj(self._bytes, copy)

    def _open_zip(self, stack: ExitStack) -> None:
        archive = stack.enter_context(zipfile.ZipFile(self.file))
        members = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX/" not in n]
        if "[Content_Types].xml" in members or "mimetype" in members:
            self.container = "Excel"
        elif members and all(member.endswith(".npy") for member in members):
            self.container = "NumPy"
        elif len(members) == 1:
            self.container, self._bytes = "", stack.enter_context(archive.open(members[0]))
            self._size = 0
        else:
            raise InputError(f"{self.name} holds {len(members)} files. Unpack the one to read")
        if self.container and sum(info.file_size for info in archive.infolist()) > MOST_UNPACKED:
            limit = f"the limit of {MOST_UNPACKED >> 30} GB"
            raise InputError(f"{self.name} unpacks to more than {limit}. Use CSV or Parquet")

    @contextmanager
    def unpacking(self) -> Iterator[None]:
        try:
            yield
        except InputError, MemoryError:
            raise
        except Exception as error:  # each library has errors of its own
            reason = str(error).partition("\n")[0]
            raise InputError(f"{self.name} is damaged or cut short: {reason}") from None

    def read(self, size: int, patience: float = 0) -> bytes:
        """A pipe gives fewer bytes if no more come within ``patience`` seconds of the first."""
        with self.unpacking():
            if self._inflow:
                return self._inflow.take(size, patience)
            data: bytes = self._bytes.read(min(size, self._left))
        self._left -= len(data)
        return data

    @property
    def is_plain(self) -> bool:
        """Whether this is text that lies in a file as it is read, as ``narrow`` needs."""
        return bool(self._size) and self._bytes is self._raw and not self.container

    def narrow(self, start: int, stop: int) -> None:
        """From now on, read only these bytes."""
        self._left = stop - self._raw.seek(start)

    def tell(self) -> int:
        return self._raw.tell()

    @property
    def is_spent(self) -> bool:
        """Whether the end is known to have been read. This never waits for a pipe."""
        with self.unpacking():
            if self._inflow:
                return self._inflow.is_spent
            return not (self._left and self._bytes.peek(1))

    @property
    def is_cut(self) -> bool:
        """Whether this is a pipe that was told to stop, perhaps in the middle of a row."""
        return bool(self._inflow and self._stop.signal)

    def progress(self) -> float | None:
        try:
            return self._raw.tell() / self._size if self._size else None
        except ValueError:  # closed by the thread that reads ahead
            return 1.0


def _container(stream: Any) -> str:
    head = stream.peek(32)
    return next((name for magic, name in _CONTAINERS.items() if head.startswith(magic)), "")


def _open_bytes(path: str) -> io.BufferedReader:
    if path != "-":
        return Path(path).open("rb")
    # A buffer of our own: Python aborts at exit if a thread is still waiting on that of sys.stdin.
    stream: Any = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    return io.BufferedReader(stream)


@contextmanager
def open_source(path: str, stop: Stop) -> Iterator[Source]:
    with ExitStack() as stack:
        yield Source(path, stop, stack)
