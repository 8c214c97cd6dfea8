"""Reaching a tolerance by the hindsight solver's search: few steps, on a smooth problem."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from regretless import losses
from regretless._engine.convex.best_fixed import Objective, Pass, bracket
from regretless._engine.convex.linear import LinearObjective
from regretless._engine.convex.walker import Features, Stretch
from regretless._features.arrays import matrix_block
from regretless._features.columns import Columns
from regretless._ground.errors import InputError
from regretless._ground.layout import Strided, Table
from regretless._ground.struct import Floats
from regretless._jobs import arguments
from regretless._jobs.convex.inputs import checked_targets
from regretless._jobs.convex.tally import Tally
from regretless._rows import Rows

MOST_STEPS = 100
_REHEARSAL_STEPS = 17
_STRIDE, _SAMPLE_ROWS = 17, 2000  # a prime, so that few cycles in the rows line up with it


class _Tallied(Objective):
    """A mean loss whose every evaluation is entered in a tally."""

    def __init__(self, tally: Tally, function: Callable[[Floats], tuple[float, Floats]]) -> None:
        self.tally, self.function, self.dim, self.rows = tally, function, tally.learner.dim, 1
        self.strong_convexity = tally.learner.strong_convexity
        self.linear: LinearObjective | None = None

    def measure(self, point: Floats, blur: float) -> Pass:
        value, gradient = self.function(point)
        if math.isfinite(value + gradient @ gradient):
            self.tally.offer(point, value, gradient, self.strong_convexity)
            self.tally.searched += 1
            self.tally.note()
        return Pass(value, value, gradient)

    def curvature(self, point: Floats, blur: float, roughly: bool) -> Floats | None:
        linear = self.linear
        return None if linear is None else linear.curvature(point, blur, roughly) / linear.rows


def search_function(tally: Tally, function: Callable[[Floats], tuple[float, Floats]]) -> None:
    _search(_Tallied(tally, function))


def search_loss(tally: Tally, loss: Any, data: Any, l2: float) -> None:
    """Does nothing with a loss or data that it cannot use: descent then takes or refuses them."""
    if not (isinstance(loss, losses.Loss) and isinstance(data, tuple) and len(data) == 2):
        return
    (X, y), dim = data, tally.learner.dim
    rows: Rows | Strided | None
    if hasattr(X, "tocsr") and X.shape[1:] == (dim,) and np.isfinite((X := X.tocsr()).data.sum()):
        rows, slots = matrix_block(X, Columns("matrix", matrix_width=dim)).matrix, np.arange(dim)
    elif (table := _numbers(X)).shape[1:] == (dim,):
        rows, slots = Strided.of(table), np.arange(0)
    else:
        return
    if not rows:
        return
    stretch = Stretch(rows, checked_targets(loss, y, len(rows)))
    features = Features(0, np.full(dim - len(slots), np.nan), slots, 1)
    l2 = arguments.positive("l2", l2, or_zero=True)
    linear = LinearObjective(lambda: [stretch], features, len(rows), loss.for_classes(2), l2)
    if not linear.is_smooth:
        return

    def mean(point: Floats) -> tuple[float, Floats]:
        found = linear.measure(point, 0.0)
        return found.value / linear.rows, found.slope / linear.rows

    objective = _Tallied(tally, mean)
    objective.linear, objective.strong_convexity = linear, max(l2, objective.strong_convexity)
    if len(rows) < _STRIDE * (_SAMPLE_ROWS + 10 * dim):
        _search(objective)
        return
    sample = stretch.every(_STRIDE)
    _search(objective, LinearObjective(lambda: [sample], features, len(sample), linear.loss, l2))


def _numbers(X: Any) -> Table:
    """Where they lie, if they are float64 already."""
    if hasattr(X, "get_columns") and all(kind.is_float() for kind in X.dtypes):
        return Strided.of_columns([column.to_numpy() for column in X.get_columns()], len(X))
    table = X.to_numpy() if hasattr(X, "iloc") else X
    is_ready = type(table) is np.ndarray and table.dtype == float
    return table if is_ready else arguments.numbers("rows", X)


def _search(objective: _Tallied, rehearsal: Objective | None = None) -> None:
    """A ``rehearsal`` on a sample of the rows takes the first, long steps at little cost."""
    tolerance, learner = objective.tally.tolerance, objective.tally.learner
    if tolerance is not None and (learner.domain.bounded or objective.strong_convexity):
        start = learner.play()
        # A long trial step may leave where the function is finite. Descent's steps are shorter.
        with suppress(InputError):
            if rehearsal:
                rough = bracket(rehearsal, learner.domain, tolerance / 4, _REHEARSAL_STEPS, start)
                start = rough.point
            bracket(objective, learner.domain, tolerance, MOST_STEPS, start)
