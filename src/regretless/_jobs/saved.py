"""Saving, loading and pickling, for a job made of settings and state."""

import os
from abc import ABC, abstractmethod
from typing import IO, Any, ClassVar, Self

from regretless import losses, rules
from regretless._ground import archive
from regretless._ground.errors import InputError
from regretless._ground.files import replacing
from regretless._ground.struct import Arrays
from regretless._jobs.settings import _part_to_facts, part_named

State = tuple[dict[str, Any], Arrays]


class Saved(ABC):
    """A job that is rebuilt from its constructor's arguments, and then given back its state."""

    kind: ClassVar[str]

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
        settings = {name: _part_to_facts(value) for name, value in self._settings().items()}
        facts, arrays = self.__getstate__()
        archive.write(file, {"kind": self.kind, "settings": settings, **facts}, arrays)

    @classmethod
    def from_archive(cls, facts: dict[str, Any], arrays: Arrays) -> Self:
        """What ``archive.read`` calls. Use ``regretless.load``."""
        if facts["kind"] != cls.kind:
            raise InputError(f"it holds a {facts['kind']} model, and not a {cls.kind} one")
        settings = dict(facts["settings"])
        for name, family in (("loss", losses), ("rule", rules)):
            if part := settings.get(name):
                settings[name] = part_named(part["name"], family, **part["settings"])
        job = cls(**settings)
        job.__setstate__((facts, arrays))
        return job


def _construct(job: type[Saved], settings: dict[str, Any]) -> Saved:
    return job(**settings)
