"""Shuffled passes over more rows than fit in memory."""

import tempfile
from collections.abc import Callable, Iterator
from typing import NamedTuple, Self

import numpy as np

from regretless._engine.supervised.batch import Batch, in_full
from regretless._ground.struct import Floats
from regretless._jobs.supervised.classes import Classes
from regretless._jobs.supervised.job import Supervised
from regretless._jobs.supervised.lesson import Lesson
from regretless._rows import Rows

_RUN_BYTES = 24 << 20


class _Run(NamedTuple):
    """Shuffled rows on disk: where each array starts, with its type and the shape of one item."""

    rows: int
    arrays: dict[str, tuple[int, np.dtype[np.generic], tuple[int, ...]]]
    classes: Classes


class Shuffler:
    """Encoded rows in a temporary file, as runs that are each shuffled in memory.

    A pass takes an equal share of every run at a time and shuffles those together, so that a row
    can land anywhere while only about one run is in memory.
    """

    def __init__(self, model: Supervised, seed: int = 0) -> None:
        self._model, self._random = model, np.random.default_rng(seed)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._runs: list[_Run] = []
        self._held: list[tuple[Rows, Floats, Floats]] = []
        self._held_classes, self._held_bytes = model.classes, 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._file.close()

    def add(self, lesson: Lesson) -> None:
        """Let the model take on a lesson's columns and classes, but learn nothing yet."""
        if lesson.classes is not self._held_classes or self._held_bytes > _RUN_BYTES:
            self._spill()
        targets, weights = lesson.weighted()
        labelled = self._model.admit(lesson, targets)
        rows = self._model.encoder.encode(lesson.block, slice(0, len(targets)), labelled)
        kept = np.flatnonzero(labelled)
        self._held.append((rows.take(kept), targets[kept], in_full(weights, len(targets))[kept]))
        self._held_classes = lesson.classes
        self._held_bytes += rows.dense.nbytes + 12 * len(rows.slots) + 32 * len(rows)

    def learn(
        self, passes: int, first: Callable[[Supervised, Batch], None] = Supervised.run
    ) -> Iterator[int]:
        """Make the passes, yielding how many rows each step learnt.

        The first pass is the one reported, and ``first`` runs its batches.
        """
        self._spill()
        steps = len(self._runs)
        for number in range(passes):
            shares = [self._random.permutation(steps) for _ in self._runs]
            for step in range(steps):
                batch = self._batch(
                    [
                        self._read(run, own[step], steps)
                        for run, own in zip(self._runs, shares, strict=True)
                    ]
                )
                batch.repeated, batch.ends_fit = number > 0, step == steps - 1
                (Supervised.run if number else first)(self._model, batch)
                yield len(batch.rows)
        self._model.passes = max(self._model.passes, passes)

    def _batch(self, parts: list[tuple[Rows, Floats, Floats]]) -> Batch:
        rows, targets, weights = zip(*parts, strict=True)
        joined = Rows.join(list(rows), np.nan if self._model.encoder.flags_gaps else 0.0)
        batch = Batch(joined, np.concatenate(targets), self._model.classes.outputs)
        batch.weights = np.concatenate(weights)
        batch.order = self._random.permutation(len(joined))
        return batch

    def _spill(self) -> None:
        if not self._held:
            return
        batch, self._held, self._held_bytes = self._batch(self._held), [], 0
        own = {"targets": batch.targets[batch.order], "weights": batch.weights[batch.order]}
        places = {}
        for name, array in (batch.rows.take(batch.order).state() | own).items():
            places[name] = (self._file.tell(), array.dtype, array.shape[1:])
            self._file.write(array.tobytes())
        self._runs.append(_Run(len(batch.order), places, self._held_classes))

    def _read(self, run: _Run, share: int, shares: int) -> tuple[Rows, Floats, Floats]:
        def read(name: str, first: int, last: int) -> np.ndarray:
            start, dtype, item = run.arrays[name]
            array = np.empty((last - first, *item), dtype)
            self._file.seek(start + first * dtype.itemsize * int(np.prod(item)))
            self._file.readinto(array.reshape(-1).view(np.uint8).data)
            return array

        span = run.rows * share // shares, run.rows * (share + 1) // shares
        starts = read("starts", span[0], span[1] + 1)
        tail = (read(name, starts[0], starts[-1]) for name in ("slots", "values"))
        rows = Rows(read("dense", *span), starts - starts[0], *tail)
        if self._model.settings.recipe.by is not None:
            rows.groups = read("groups", *span)
        targets = self._model.classes.translate(read("targets", *span), run.classes)
        return rows, targets, read("weights", *span)
