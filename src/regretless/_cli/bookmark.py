"""How far a run has read in each of its files."""

import hashlib
import operator
import os
from collections.abc import Sequence
from typing import Any

from regretless._cli import history
from regretless._cli.history import Learnt
from regretless._cli.terminal import note
from regretless._ground.errors import InputError
from regretless._readers import Chunk

_SAVED = ("passing", "read", "skipped", "rounds")


class Bookmark:
    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = paths
        #: For each file, the rows at its top that the job has had, or None for all of them.
        self.passing: list[int | None] = [0] * len(paths)
        self.read = [0] * len(paths)
        self.skipped = self.rounds = 0
        self._history: list[Learnt] = []
        self._files: list[Learnt] = []
        self._command = ""

    @property
    def rows(self) -> int:
        return sum(self.read)

    def advance(self, chunk: Chunk) -> None:
        self.passing[: chunk.file + 1] = [*[None] * chunk.file, chunk.end]
        self.read[chunk.file] = chunk.end

    def end_round(self, read: Sequence[int]) -> None:
        """Rounds end between spans, and not after a file's first rows, so ``passing`` stays."""
        before = self.read if self.rounds else [rows or 0 for rows in self.passing]
        self.read = list(map(operator.add, before, read, strict=True))
        self.rounds += 1

    def recall(self, files: list[list[Any]]) -> None:
        """Take a model's record of the files that it has learnt."""
        try:
            self._history = [
                Learnt(int(size), str(head), str(digest), str(name), int(rows))
                for size, head, digest, name, rows in files
            ]
        except TypeError, ValueError, OverflowError:
            raise InputError("this is not a valid model: its list of files is damaged") from None

    def record(self) -> list[Learnt]:
        """That record, with this run's files."""
        pairs = zip(self._files, self.read, strict=False)  # pipes have no identity
        new = [file._replace(rows=rows) for file, rows in pairs if rows]
        return [*self._history, *new][-history.MOST_REMEMBERED :]

    def identify(self, command: object, again: bool) -> None:
        """Look at the files, and pass over what has been learnt unless it is wanted ``again``."""
        for place, path in enumerate(self._paths):
            file = history.identify(path)
            rows = 0 if again else history.rows_learnt(path, file, self._history)
            if not again and any(file.digest == earlier.digest for earlier in self._files):
                rows = None
            if rows != 0:
                what = path if rows is None else f"the first {rows:,} rows of {path}"
                note(f"Already learnt, so passed over: {what}. Give --again to learn it twice")
            self.passing[place] = rows
            self._files.append(file)
        # A large file's digest leaves parts out, so here its time of change counts too.
        stats = map(os.stat, self._paths)
        stamps = [stat.st_mtime_ns for stat in stats if stat.st_size > history.HASHED_WHOLE]
        given = (command, self._files, stamps, self.passing)
        self._command = hashlib.sha256(ascii(given).encode()).hexdigest()

    def to_facts(self) -> dict[str, Any]:
        facts = {"command": self._command, "digests": [file.digest for file in self._files]}
        return facts | {name: getattr(self, name) for name in _SAVED}

    def is_same_command(self, facts: dict[str, Any]) -> bool:
        return facts.get("command") == self._command

    def has_learnt_files_of(self, facts: dict[str, Any]) -> bool:
        learnt = {file.digest for file in self._history}
        return "digests" in facts and learnt.issuperset(facts["digests"])

    def restore(self, facts: dict[str, Any]) -> None:
        for name in _SAVED:
            setattr(self, name, facts[name])
