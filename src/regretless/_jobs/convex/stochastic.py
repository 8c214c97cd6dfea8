"""Stochastic and mini-batch descent, over a data set or over fresh draws."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from regretless._engine.convex.rounds import Rounds
from regretless._ground.errors import InputError
from regretless._ground.struct import Floats, Integers
from regretless._jobs import arguments
from regretless._jobs.convex.inputs import rounds_of
from regretless._jobs.convex.learner import Learner
from regretless._jobs.convex.tally import Solution, Tally, evaluated
from regretless.rules import Bound

_TEST_DRAWS = 1000
_MOST_DRAWS = 1 << 16  # at a time
_SAMPLED = Bound(None, "the theorems for sampled gradients hold only on average over runs")


class Examples(NamedTuple):
    """How rows become steps: through a built-in loss, or through the caller's function."""

    objective: Any
    batch: int
    l2: float
    random: np.random.Generator

    def width(self, data: Any) -> int:
        shape = np.shape(data[0] if isinstance(data, tuple) and data else data)
        return shape[1] if len(shape) > 1 else 1

    def prepare(self, data: Any, dim: int) -> _Compiled | _Called:
        parts = data if isinstance(data, tuple) else (data,)
        if callable(self.objective):
            return _Called(self.objective, parts, self.batch)
        if len(parts) not in (1, 2):
            raise InputError("for a built-in loss, data is rows, or a tuple of rows and targets")
        targets = parts[1] if len(parts) == 2 else None
        rounds = rounds_of(self.objective, parts[0], targets, self.l2, dim)
        rounds.batch = self.batch
        return _Compiled(rounds)


class _Compiled:
    def __init__(self, rounds: Rounds) -> None:
        self.rounds, self.rows = rounds, len(rounds.table)

    def teach(self, learner: Learner, order: Integers) -> None:
        self.rounds.order = order
        learner._course.play(self.rounds)

    def mean(self, point: Floats, step: int) -> tuple[float, Floats, float]:
        """The value, gradient and known strong convexity of the mean over all rows."""
        self.rounds.order = np.arange(self.rows)  # which memory serves fastest
        value, gradient = self.rounds.total(point)
        return value / self.rows, gradient / self.rows, self.rounds.convexity


class _Called:
    def __init__(self, function: Callable[..., Any], parts: tuple[Any, ...], batch: int) -> None:
        self.function, self.batch = function, batch
        self.parts = [
            part.tocsr() if hasattr(part, "tocsr") else np.asarray(part) for part in parts
        ]
        lengths = {part.shape[0] if part.ndim else -1 for part in self.parts}
        if len(lengths) != 1 or min(lengths) < 0:
            raise InputError("data must be an array, or a tuple of arrays of one length")
        self.rows = lengths.pop()

    def teach(self, learner: Learner, order: Integers) -> None:
        course, convexity = learner._course, learner.strong_convexity
        for first in range(0, len(order), self.batch):
            chosen = order[first : first + self.batch]
            rows, share = (part[chosen] for part in self.parts), len(chosen) / self.batch
            value, gradient = evaluated(self.function, learner.play(), learner.rounds + 1, *rows)
            course.run._convexity, course.is_uneven = share * convexity, share < 1
            learner.update(share * gradient, share * value)
        course.run._convexity = convexity

    def mean(self, point: Floats, step: int) -> tuple[float, Floats, float]:
        return *evaluated(self.function, point, step, *self.parts), 0.0


def over_epochs(tally: Tally, examples: Examples, data: Any, epochs: int) -> Solution:
    """Whole epochs count every row equally, so their tangents lie below the training loss."""
    learner = tally.learner
    table = examples.prepare(data, learner.dim)
    if not table.rows:
        raise InputError("data has no rows")
    batches = table.rows / examples.batch
    for epoch in range(arguments.whole("epochs", epochs)):
        table.teach(learner, examples.random.permutation(table.rows))
        learner._course.repeated = epoch > 0
        for point in (*tally.averages(batches / np.ceil(batches)), learner.play()):
            tally.offer(point, *table.mean(point, learner.rounds))
        tally.note()
        if tally.is_done():
            break
    return tally.solution(_SAMPLED)


def over_draws(
    tally: Tally, examples: Examples, sampler: Callable[..., Any], steps: int
) -> Solution:
    def draw(count: int) -> _Compiled | _Called:
        table = examples.prepare(sampler(examples.random, count), learner.dim)
        if table.rows != count:
            raise InputError(f"the sampler was asked for {count:,} rows, and gave {table.rows:,}")
        return table

    learner = tally.learner
    test = draw(_TEST_DRAWS)
    while learner.rounds < steps:
        stride = min(learner.rounds // 2, _MOST_DRAWS // examples.batch)
        count = min(max(stride, 1), steps - learner.rounds) * examples.batch
        draw(count).teach(learner, np.arange(count))
        tally.x = learner.average
        tally.value = test.mean(tally.x, learner.rounds)[0]
        tally.note()
    return tally.solution(_SAMPLED, "fresh draws certify nothing for sure. See learner.risk")
