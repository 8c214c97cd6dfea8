"""Saving, loading and pickling, for a job made of settings and state."""

import os
from abc import ABC, abstractmethod
from typing import IO, Any, ClassVar, Self

from regretless._ground import archive
from regretless._ground.errors import InputError
from regretless._ground.files import replacing
from regretless._ground.struct import Arrays
from regretless._jobs.parts import part_to_facts, with_parts

type State = tuple[dict[str, Any], Arrays]


class Saved(ABC):
    """A job that is rebuilt from its constructor's arguments, and then given back its state."""

    kind: ClassVar[str]
    #: Kept in the model file for the caller: how the command line read its file.
    source: dict[str, Any]

    @abstractmethod
    def _settings(self) -> dict[str, Any]:
        """The constructor's arguments."""

    @abstractmethod
    def __getstate__(self) -> State:
        """Facts for JSON, and arrays."""

    @abstractmethod
    def __setstate__(self, state: State) -> None: ...

    def __reduce__(self) -> Any:
        return _construct, (type(self), self._settings()), self.__getstate__()

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in self._settings().items())
        return f"{type(self).__name__}({', '.join(given)})"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file from which ``regretless.load`` resumes exactly."""
        with replacing(path) as file:
            self._write(file)

    def _write(self, file: IO[bytes]) -> None:
        archive.write(file, *self._to_archive())

    def _to_archive(self) -> State:
        facts, arrays = self.__getstate__()
        return {"kind": self.kind, "settings": self._settings_as_facts(), **facts}, arrays

    def _settings_as_facts(self) -> dict[str, Any]:
        return {name: part_to_facts(value) for name, value in self._settings().items()}

    @classmethod
    def _settings_from_facts(cls, facts: dict[str, Any]) -> dict[str, Any]:
        return with_parts(facts)

    @classmethod
    def from_archive(cls, facts: dict[str, Any], arrays: Arrays) -> Self:
        """What ``archive.read`` calls. Use ``regretless.load``."""
        if facts["kind"] != cls.kind:
            raise InputError(f"it holds a {facts['kind']} model, and not a {cls.kind} one")
        job = cls(**cls._settings_from_facts(facts["settings"]))
        job.__setstate__((facts, arrays))
        return job


class EstimatorJob(Saved):
    """The job behind an estimator. Its one argument is an object of settings."""

    #: Has ``to_facts`` and ``from_facts``.
    settings_type: ClassVar[Any]
    settings: Any
    write = Saved._write  # for the command line, which opens the file itself

    def _settings(self) -> dict[str, Any]:
        return {"settings": self.settings}

    def _settings_as_facts(self) -> dict[str, Any]:
        return dict(self.settings.to_facts())

    @classmethod
    def _settings_from_facts(cls, facts: dict[str, Any]) -> dict[str, Any]:
        return {"settings": cls.settings_type.from_facts(facts)}


def _construct(job: type[Saved], settings: dict[str, Any]) -> Saved:
    return job(**settings)
