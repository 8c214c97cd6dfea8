"""A stretch of rows on its way through the engine."""

from functools import lru_cache

import numpy as np

from regretless._ground.struct import Floats, Integers, Struct
from regretless._rows import Rows

#: What a turn does with its row. A late label splits ``BOTH`` in two.
BOTH, ISSUE, LEARN = range(3)
#: ``issued`` holds a row's score, prediction and steady score, then two expected errors, and then
#: its learner's notes.
FIRST_ERROR, FIRST_NOTE = 3, 5
NO_WEIGHTS = np.empty((0, 2))
_NO_STEPS, _NOTHING_ISSUED = np.empty(0, np.int64), np.empty((0, 0, 0))


class Batch(Struct):
    """Rows and their targets (NaN: predict only), and what a learner said of each beforehand.

    The results are shaped (outputs, rows).
    """

    rows: Rows
    targets: Floats
    weights: Floats  # (rows, 2): each row's whole weight, and its exposure. Empty if all are 1.
    order: Integers  # the rows to play
    steps: Integers  # empty if every turn is ``BOTH``
    issued: Floats  # with steps: (outputs, fields, rows)
    scores: Floats
    predictions: Floats
    steady_scores: Floats
    #: These rows were seen before, so they teach but say nothing of who predicts well.
    repeated: bool
    #: The last row ends a ``fit``, so work that was put off is then due.
    ends_fit: bool
    #: Empty, or room for intervals at one of the tracked levels of coverage.
    ends: Floats
    level: int

    def __init__(self, rows: Rows, targets: Floats, outputs: int) -> None:
        if len(rows) != len(targets):
            raise ValueError("rows and targets differ in length")
        self.weights, self.ends = NO_WEIGHTS, NO_WEIGHTS
        self.steps, self.issued = _NO_STEPS, _NOTHING_ISSUED
        self.rows, self.targets, self.order = rows, targets, _in_order(len(rows))
        shape, self.longest_tail = (outputs, len(rows)), rows.longest_tail()
        self.scores, self.predictions = np.empty(shape), np.empty(shape)
        self.steady_scores = np.empty(shape)

    def weight(self, i: int) -> float:
        return self.weights[i, 0] if len(self.weights) else 1.0

    def exposure(self, i: int) -> float:
        return self.weights[i, 1] if len(self.weights) else 1.0

    def step(self, turn: int) -> int:
        return self.steps[turn] if len(self.steps) else BOTH

    def note(self, i: int) -> None:
        """Keep a row's results, which scoring it again for learning will overwrite."""
        for k in range(len(self.scores)):
            self.issued[k, 0, i], self.issued[k, 1, i] = self.scores[k, i], self.predictions[k, i]
            self.issued[k, 2, i] = self.steady_scores[k, i]

    def restore_issued(self) -> None:
        if len(self.steps):
            fields = self.issued[:, :FIRST_ERROR].transpose(1, 0, 2)
            self.scores[:], self.predictions[:], self.steady_scores[:] = fields


@lru_cache(maxsize=2)
def _in_order(rows: int) -> Integers:
    return np.arange(rows)


def in_full(weights: Floats, rows: int) -> Floats:
    """A batch's weights, spelt out even if all are 1."""
    return weights if len(weights) else np.ones((rows, 2))
