"""A model's file, with the lock and the checkpoint that live beside it."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Protocol

from regretless._ground import archive
from regretless._ground.errors import InputError
from regretless._ground.files import remove_drafts, replacing
from regretless._ground.struct import Arrays


class Saveable(Protocol):
    #: Anything that JSON can hold. It is saved with the job, and restored with it.
    source: dict[str, Any]

    def write(self, file: IO[bytes]) -> None: ...


type Loader[Job] = Callable[[dict[str, Any], Arrays], Job]


class Keeper[Job: Saveable]:
    def __init__(self, path: Path, load: Loader[Job]) -> None:
        self.path, self._load = path, load
        real = path.resolve()  # so that all names of one model share a lock
        self.checkpoint, self.lock = (Path(f"{real}.{end}") for end in ("checkpoint", "lock"))
        #: The checksum of the model file as this run last saw it.
        self.version: str | None = None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock however a run ends, so none is ever stale."""
        import filelock  # slow to import

        if not self.lock.parent.is_dir():
            raise FileNotFoundError(errno.ENOENT, "No such folder", str(self.path.parent))
        try:
            held = filelock.FileLock(self.lock, blocking=False).acquire()
        except filelock.Timeout:
            raise InputError(f"another run is using {self.path}. Try again when it ends") from None
        with held:
            remove_drafts(self.path)
            remove_drafts(self.checkpoint)
            self.version = archive.checksum(self.path)
            try:
                yield
            finally:
                # Safe while it is held: filelock starts again if the file it locked has gone.
                with suppress(OSError):
                    self.lock.unlink()

    def read_model(self) -> Job | None:
        return archive.read(self.path, self._load) if self.path.exists() else None

    def read_checkpoint(self) -> tuple[Job, dict[str, Any]] | None:
        """The job, and where its run had got to."""
        if not self.checkpoint.exists():
            return None
        try:
            job = archive.read(self.checkpoint, self._load)
            return job, job.source.pop("run")
        except (InputError, KeyError) as error:
            problem = error if isinstance(error, InputError) else f"{self.checkpoint} is in the way"
            raise InputError(f"{problem}. Give --restart to discard it") from None

    def save_checkpoint(self, job: Job, position: dict[str, Any]) -> None:
        job.source["run"] = position
        try:
            with replacing(self.checkpoint) as file:
                job.write(file)
        finally:
            del job.source["run"]

    @contextmanager
    def saving(self, job: Job) -> Iterator[None]:
        """Write the model, and put it in place only if the block succeeds too."""
        if archive.checksum(self.path) != self.version:  # by a program that took no lock
            self.save_checkpoint(job, {})
            raise InputError(
                f"{self.path} changed during this run, so it is left alone. "
                f"This run's model is {self.checkpoint}"
            )
        with replacing(self.path) as file:
            job.write(file)
            file.flush()  # a full disk must show before anything else is replaced
            yield
        self.version = archive.checksum(self.path)
        self.checkpoint.unlink(missing_ok=True)
