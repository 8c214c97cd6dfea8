"""Learning on Dask in rounds: fork the model, teach each fork its pieces of the data, and merge.

Every task is a pure function of its inputs, and which fork gets which piece is settled beforehand.
So it cannot matter where a task runs, or how often.
"""

import copy
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from regretless._extras import require
from regretless._jobs.supervised import fitting, merging
from regretless._jobs.supervised.job import Supervised
from regretless._jobs.supervised.lesson import Lesson

require("dask", extra="dask")

import dask  # noqa: E402

#: Rows that one task learns first, so that all forks agree on the columns, scales and bins; and
#: rows that are held back to choose the steady model by.
HEAD_ROWS = 10_000
_PIECES_A_ROUND = 32  # for each fork


class Selection(NamedTuple):
    """Some rows of a piece: a slice of them, and of those the ones whose keys a fork owns."""

    rows: slice = slice(0, None)
    fork: int = 0
    forks: int = 1


class Progress(NamedTuple):
    model: Supervised
    #: Whatever ``Course.lessons`` has noted in this round.
    notes: list[Any]


class Course(NamedTuple):
    pieces: Sequence[Any]
    #: From a piece and a ``Selection`` to a part, which may be a Dask task.
    select: Callable[[Any, Selection], Any]
    #: From a model, a part and a list to note things in. It runs on a worker.
    lessons: Callable[[Supervised, Any, list[Any]], Iterator[Lesson]]
    #: Whether each fork takes its own keys from every piece, and not every key from its own pieces.
    is_keyed: bool


def default_rounds(pieces: int, shards: int) -> int:
    """More rounds gain little accuracy, but bound the work that a lost worker takes with it."""
    return max(pieces // (_PIECES_A_ROUND * shards), 2)


def learn_round(model: Supervised, course: Course, shards: int, number: int, rounds: int) -> Any:
    """The task that gives the ``Progress`` after one round."""
    pieces, last = course.pieces, len(course.pieces) - 1

    def teach(before: Any, place: int, selection: Selection, step: Any = _learn) -> Any:
        part = course.select(pieces[place], selection)
        return dask.delayed(_teach)(before, course.lessons, part, step)

    start = dask.delayed(Progress)(model, [])
    if number == 0:
        start = teach(start, 0, Selection(slice(0, HEAD_ROWS)))
    places = range(len(pieces) * number // rounds, len(pieces) * (number + 1) // rounds)
    forks = []
    for fork in range(shards):
        forked = dask.delayed(_fork)(start, fork, shards)
        for place in places if course.is_keyed else places[fork::shards]:
            rows = slice(HEAD_ROWS * (place in (0, last)), None)
            owner = (fork, shards) if course.is_keyed else (0, 1)
            forked = teach(forked, place, Selection(rows, *owner))
        forks.append(forked)
    merged = dask.delayed(_merge)(*forks)
    if number == rounds - 1 and last:
        merged = teach(merged, last, Selection(slice(0, HEAD_ROWS)), fitting.review)
    return merged


@contextmanager
def sending_models() -> Iterator[None]:
    """A model travels in the graph and not by ``scatter``, or it could be lost with a worker."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


def _learn(model: Supervised, lesson: Lesson) -> None:
    model.learn(lesson, keep=False)


def _teach(before: Progress, lessons: Any, part: Any, step: Any) -> Progress:
    model, notes = copy.deepcopy(before.model), list(before.notes)
    for lesson in lessons(model, part, notes):
        step(model, lesson)
    return Progress(model, notes)


def _fork(start: Progress, number: int, forks: int) -> Progress:
    return Progress(merging.fork(start.model, number, forks), start.notes * (number == 0))


def _merge(*forks: Progress) -> Progress:
    merged = merging.merge([fork.model for fork in forks])
    return Progress(merged, [note for fork in forks for note in fork.notes])
