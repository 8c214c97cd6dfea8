"""One pass of a job over some files, in which no work is lost and none is done twice."""

import hashlib
import os
import secrets
import sys
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from regretless._cli.bookmark import Bookmark
from regretless._cli.commands.options import Keeping
from regretless._cli.csv_file import CsvFile
from regretless._cli.keeper import Keeper, Loader, Saveable
from regretless._cli.output import require_separate
from regretless._cli.signals import deferring_signals
from regretless._cli.terminal import Progress, note
from regretless._ground.errors import InputError, RowError
from regretless._readers import Chunk, ReadOptions
from regretless._readers.checking import REJECT_COLUMNS, as_prepared, checked, rejects_of
from regretless._readers.joined import JoinedTable
from regretless._readers.pipe import Stop
from regretless._readers.source import is_pipe

_SECONDS_APART = 10.0  # between checkpoints, unless saving would then take over 5% of the time
_REJECTS = "--rejects"


class _Stopped(BaseException):
    """A signal ended a run over files, between two chunks."""


class Run[Job: Saveable]:
    """Use as ``with Run(...).opened() as run``. If the block succeeds, everything is saved.

    ``load`` is the job's ``from_archive``, and ``outputs`` are CSV files by their options. A
    checkpoint is continued only by a command whose ``settings`` have the same ``repr``.
    """

    table: JoinedTable

    def __init__(
        self,
        paths: Sequence[str],
        options: ReadOptions,
        *,
        model: Path | None = None,
        load: Loader[Job] | None = None,
        keeping: Keeping | None = None,
        outputs: Mapping[str, Path | None] = {},
        settings: object = None,
        quiet: bool = False,
    ) -> None:
        self._paths, self._keeping, self._quiet = list(paths), keeping or Keeping(), quiet
        self._stop = Stop()
        self._options = replace(options, stop=self._stop)
        self._keeper = keeper = Keeper(model, load) if model and load else None
        written = {**outputs, _REJECTS: Path(options.rejects) if options.rejects else None}
        beside = {"its checkpoint": keeper.checkpoint, "its lock": keeper.lock} if keeper else {}
        for path in paths:
            require_separate({"FILE": path, "--model": model, **beside, **written})
        # The run that continues this one must find its drafts.
        token = hashlib.sha256(bytes(keeper.lock) if keeper else secrets.token_bytes()).hexdigest()
        self._outputs = {name: CsvFile(path, token[:12]) for name, path in written.items() if path}
        self._settings = (options, [name for name, path in outputs.items() if path], settings)
        #: Rows from a pipe cannot be read again, so what they teach goes straight to the model.
        self.is_piped = sum(map(is_pipe, paths)) > 0
        #: The job to carry on with, if there is one.
        self.resumed: Job | None = None
        #: Whether some rows are passed over because that job has had them.
        self.passes_rows = False
        #: The good rows handed out so far by this process.
        self.rows = 0
        self._bookmark = Bookmark(paths)
        self._job: Job | None = None
        self._chunk: Chunk | None = None  # while the caller is working on it
        self._due = time.monotonic() + self._interval(0)
        self._has_news = self._has_saved = False

    @contextmanager
    def opened(self) -> Iterator[Self]:
        with ExitStack() as stack:
            stack.enter_context(deferring_signals(self._stop))
            states: dict[str, Any] = {}
            if self._keeper:
                stack.enter_context(self._keeper.locked())
                states = self._resume(self._keeper)
            for option, output in self._outputs.items():
                output.open(states.get(option))
                stack.callback(self._close, output)
            self.table = JoinedTable(self._paths, self._options, stack)
            self.table.passing = list(self._bookmark.passing)
            if _REJECTS not in states:
                self.write(_REJECTS, pl.DataFrame(schema=REJECT_COLUMNS))
            try:
                yield self
                self._finish()
            except _Stopped:
                advice = ". Run the same command again to continue" * self._has_saved
                note(f"Stopped after {self._bookmark.rows:,} rows{advice}")
                sys.exit(128 + self._stop.signal)
            except Exception as error:
                self._fail(error)
                raise

    def chunks(
        self,
        job: Job | None,
        prepare: Callable[[Chunk], Any],
        check: Callable[[Chunk, Any], Any] = as_prepared,
        verbatim: Collection[str] = (),
    ) -> Iterator[tuple[Chunk, Any]]:
        """The table's chunks as ``checked`` gives them, saving ``job`` between them."""
        self._job, skipping = job, self._options.skips_bad_rows
        chunks = self.table.chunks(verbatim)
        with Progress(self.table, self._quiet) as progress:
            for chunk, ready in checked(chunks, prepare, check, skipping, self._between_chunks):
                self._chunk = chunk
                yield chunk, ready
                if chunk.sifted:
                    self.reject(rejects_of(chunk))
                self._bookmark.advance(chunk)
                self.rows += len(chunk.frame)
                self._chunk, self._has_news = None, True
                progress.advance(len(chunk.whole.frame))
                self._between_chunks()
        self.stop_if_asked()

    def keep(self, job: Job) -> None:
        """Save at the end a job that ``chunks`` was not given."""
        self._job = job

    def write(self, option: str, frame: pl.DataFrame) -> None:
        """Add rows to one of the outputs, if it was asked for. See ``Chunk.spread``."""
        if output := self._outputs.get(option):
            output.write(frame)
            if self.is_piped and len(frame):
                output.publish()

    def reject(self, rejects: pl.DataFrame) -> None:
        """Count and list rows that were set aside."""
        if len(rejects):
            place, column, problem, _ = rejects.row(0)
            if not self._bookmark.skipped:
                note(f"Skipping bad rows, such as {RowError(0, column, problem).at(place)}")
            self._bookmark.skipped += len(rejects)
            self.write(_REJECTS, rejects)

    @property
    def rounds(self) -> int:
        """How many rounds on a cluster the job has had."""
        return self._bookmark.rounds

    def end_round(self, job: Job, read: Sequence[int], rejects: pl.DataFrame) -> None:
        """What ``chunks`` does after a chunk, for rows that a cluster has read from each file."""
        self.reject(rejects)
        self._bookmark.end_round(read)
        self._job, self._has_news = job, True
        self.rows += sum(read) - len(rejects)
        self._between_chunks()

    def _resume(self, keeper: Keeper[Job]) -> dict[str, Any]:
        """Find the job and the rows that it has had. Returns the states of the outputs."""
        self.resumed, bookmark, states = keeper.read_model(), self._bookmark, None
        bookmark.recall(self.resumed.source.get("files", []) if self.resumed else [])
        if not self.is_piped:
            bookmark.identify((keeper.version, self._settings), self._keeping.again)
        if not self._keeping.restart and (found := keeper.read_checkpoint()):
            job, facts = found
            if bookmark.is_same_command(facts):
                states = self._continue(job, facts)
            # Else it is spent only if its run was killed just after putting the model in place.
            elif facts.get("model") == keeper.version or not bookmark.has_learnt_files_of(facts):
                raise InputError(
                    f"{keeper.checkpoint} holds an unfinished run with other files or options. "
                    "Run that command again to finish it, or give --restart to discard it"
                )
        if states is None:
            keeper.checkpoint.unlink(missing_ok=True)
        self.passes_rows = set(bookmark.passing) != {0}
        for option, output in self._outputs.items() if set(bookmark.passing) == {None} else ():
            if option != _REJECTS and not output.path.is_file():
                raise InputError(f"there is no new row for {option}")
        return states or {}

    def _continue(self, job: Job, facts: dict[str, Any]) -> dict[str, Any] | None:
        states: dict[str, Any] = facts["outputs"]
        for option, output in self._outputs.items():
            if not output.can_continue(states[option]) if option in states else facts["skipped"]:
                note(f"Starting again, because the unfinished {option} file is gone")
                return None
        self._bookmark.restore(facts)
        self.resumed, self._has_saved = job, True
        note(f"Continuing from the checkpoint, after {self._bookmark.rows:,} rows")
        return states

    def _interval(self, cost: float) -> float:
        given = self._keeping.checkpoint
        return max(_SECONDS_APART, 20 * cost) if given is None else given

    def _between_chunks(self) -> None:
        self.stop_if_asked()
        if (start := time.monotonic()) >= self._due and self._has_news:
            self._save_so_far()
            self._due = time.monotonic() + self._interval(time.monotonic() - start)

    def stop_if_asked(self) -> None:
        if self._stop.signal and not self.is_piped:  # a pipe is drained, and then ends
            self._save_so_far()
            raise _Stopped

    def _save_so_far(self) -> None:
        if self._keeper and self._job and self._has_news:
            if self.is_piped:
                self._commit()
            else:
                outputs = {option: output.sync() for option, output in self._outputs.items()}
                facts = {"model": self._keeper.version, "outputs": outputs}
                self._keeper.save_checkpoint(self._job, self._bookmark.to_facts() | facts)
            self._has_news, self._has_saved = False, True

    def _commit(self) -> None:
        """The model goes last: once it is in place, the same command has nothing left to do."""
        with ExitStack() as stack:
            if self._keeper and self._job:
                self._job.source["files"] = self._bookmark.record()
                stack.enter_context(self._keeper.saving(self._job))
            for output in self._outputs.values():
                output.publish()

    def _finish(self) -> None:
        if self._has_news or self._has_saved or not self.passes_rows:
            self._commit()
        if skipped := self._bookmark.skipped:
            note(f"Skipped {skipped:,} bad row{'s' * (skipped > 1)}")
        if self._stop.signal and self.is_piped:
            saved = f", and saved {self._keeper.path}" if self._keeper else ""
            note(f"Stopped after {self._bookmark.rows:,} rows{saved}")
            sys.exit(128 + self._stop.signal)

    def _fail(self, error: Exception) -> None:
        if self._chunk and isinstance(error, RowError):
            raise InputError(error.at(self._chunk.locate(error.row))) from None
        # A pipe that has changed the model already leaves in it all that came before the fault.
        if self.is_piped and self._has_saved and not self._chunk and isinstance(error, InputError):
            self._save_so_far()
            note(f"The model holds the first {self._bookmark.rows:,} rows of this run")
        if isinstance(error, BrokenPipeError):  # whoever was reading has had enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(141 if self._keeper else 0)

    def _close(self, output: CsvFile) -> None:
        output.close(keep_draft=bool(self._keeper and self._keeper.checkpoint.exists()))
