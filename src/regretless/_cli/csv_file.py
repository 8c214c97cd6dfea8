"""A CSV output that appears whole or not at all, and that a later run can carry on."""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import polars as pl

from regretless._cli.output import write_csv
from regretless._ground.errors import InputError
from regretless._ground.files import draft_of, naming, replacing

_PIECE = 1 << 22


class CsvFile:
    """Rows go to a draft that only ever grows, so its length is all that a checkpoint needs.

    A class that first shows up late adds a column. That starts a new section of the draft, and
    ``publish`` gives the earlier rows a 0 there. A device, a pipe or ``-`` is written directly.
    """

    def __init__(self, path: Path, token: str) -> None:
        self.path, self._draft = path, draft_of(path, token)
        self._is_standard = str(path) in ("-", "/dev/stdout")
        self.is_stream = self._is_standard or (path.exists() and not path.is_file())
        self._sections: list[tuple[int, list[str]]] = []  # where each starts, and its columns
        self._is_published = False
        self._file: IO[bytes]

    def can_continue(self, state: dict[str, Any]) -> bool:
        if self.is_stream:
            return True
        return self._draft.exists() and self._draft.stat().st_size >= state["size"]

    def open(self, state: dict[str, Any] | None) -> None:
        """Start afresh, or from what ``sync`` returned."""
        with naming(self.path):
            if self.is_stream:
                self._file = sys.stdout.buffer if self._is_standard else self.path.open("wb")
                return
            self._file = self._draft.open("r+b" if state else "w+b")
        if self.path.exists():
            shutil.copymode(self.path, self._draft)
        if state:
            self._file.truncate(self._file.seek(state["size"]))
            self._sections = [(start, columns) for start, columns in state["sections"]]

    def write(self, frame: pl.DataFrame) -> None:
        is_new = not self._sections or self._sections[-1][1] != frame.columns
        if is_new and self._sections and self.is_stream:
            raise InputError("a new class needs a column, and the header has gone. Give --classes")
        if is_new:
            self._sections.append((0 if self.is_stream else self._file.tell(), frame.columns))
        with naming(self.path):
            write_csv(frame, self._file, with_header=is_new)

    def sync(self) -> dict[str, Any]:
        if self.is_stream:
            return {"size": 0, "sections": []}
        os.fsync(self._file.fileno())
        return {"size": self._file.tell(), "sections": self._sections}

    def publish(self) -> None:
        """Put the rows so far at the real path. Later ones are appended there."""
        if len(self._sections) > 1:
            with replacing(self.path) as merged:
                self._merge(merged)
            self.close(keep_draft=False)
            self._file, self._sections = self.path.open("a+b"), [(0, self._sections[-1][1])]
        elif not self._is_published and not self.is_stream:
            self.sync()
            self._draft.replace(self.path.resolve())
        self._is_published = True

    def _merge(self, merged: IO[bytes]) -> None:
        names = self._sections[-1][1]
        ends = [start for start, _ in self._sections[1:]] + [self._file.tell()]
        write_csv(pl.DataFrame(schema=names), merged, with_header=True)
        for (start, own), end in zip(self._sections, ends, strict=True):
            with tempfile.TemporaryFile(dir=self._draft.parent) as section:
                for place in range(self._file.seek(start), end, _PIECE):
                    section.write(self._file.read(min(_PIECE, end - place)))
                section.seek(0)
                # A skipped row has no answer, and so no 0 either.
                zero = pl.when(pl.nth(-1).is_not_null()).then(pl.lit("0.0"))
                cells = [(pl.nth(own.index(n)) if n in own else zero).alias(n) for n in names]
                scan = pl.scan_csv(section, infer_schema=False, null_values="")
                for frame in scan.select(cells).collect_batches():
                    write_csv(frame, merged, with_header=False)

    def close(self, keep_draft: bool) -> None:
        if not self._is_standard:
            with suppress(OSError):  # every write was flushed, so this only repeats its failure
                self._file.close()
        if not keep_draft and not self.is_stream:
            self._draft.unlink(missing_ok=True)
