"""What a run gathers for its report and page. It goes into checkpoints, and never into a model."""

import json
from typing import IO, Any

import numpy as np

from regretless._ground import archive
from regretless._ground.struct import Arrays
from regretless._jobs.saved import Saved

_INDEX, _ARRAY = "journal", "\0array"


class Journal[Job: Saved]:
    """A job with pages, which are dataclasses of arrays and of what JSON can hold."""

    def __init__(self, job: Job, stored: dict[str, dict[str, Any]] | None = None) -> None:
        self.job, self._pages = job, stored or {}

    @property
    def source(self) -> dict[str, Any]:
        return self.job.source

    @source.setter
    def source(self, source: dict[str, Any]) -> None:
        self.job.source = source

    def page[Page](self, fresh: Page) -> Page:
        """``fresh``, brought up to where the checkpoint was made if there is one."""
        name = type(fresh).__name__
        vars(fresh).update(self._pages.get(name, {}))
        self._pages[name] = vars(fresh)
        return fresh

    def write(self, file: IO[bytes]) -> None:
        facts, arrays = self.job._to_archive()

        def set_aside(array: Any) -> dict[str, str]:
            arrays[name := f"{_INDEX}.{len(arrays)}"] = array
            return {_ARRAY: name}

        if "run" in self.source:  # which only a checkpoint has
            index = json.dumps(self._pages, default=set_aside).encode()
            # An array, because a header's size is limited. It is padded to whole words.
            arrays[_INDEX] = np.frombuffer(index + b" " * (-len(index) % 8), "<i8")
        archive.write(file, facts, arrays)

    @classmethod
    def from_archive(cls, job: type[Job], facts: dict[str, Any], arrays: Arrays) -> Journal[Job]:
        def fetch(value: dict[str, Any]) -> Any:
            return arrays[value[_ARRAY]] if _ARRAY in value else value

        index = arrays[_INDEX].tobytes() if _INDEX in arrays else b"{}"
        return cls(job.from_archive(facts, arrays), json.loads(index, object_hook=fetch))
