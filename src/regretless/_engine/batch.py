"""A stretch of rows on its way through the engine."""

from functools import lru_cache

import numpy as np

from regretless._ground.struct import Floats, Integers, Struct
from regretless._rows import Rows


class Batch(Struct):
    """Rows and their targets (NaN: predict only), and what a learner said of each beforehand.

    The results are shaped (outputs, rows).
    """

    rows: Rows
    targets: Floats
    weights: Floats  # empty if every row counts once
    order: Integers  # the rows to play
    scores: Floats
    predictions: Floats
    steady_scores: Floats
    #: These rows were seen before, so they teach but say nothing of who predicts well.
    repeated: bool
    #: The last row ends a ``fit``, so work that was put off is then due.
    ends_fit: bool
    #: No one has checked that the first row's dense values are finite. A kernel does it fastest.
    unchecked: bool

    def __init__(
        self, rows: Rows, targets: Floats, outputs: int, spent: "Batch | None" = None
    ) -> None:
        """``spent`` gives up its memory if that fits: fresh pages cost as much as a narrow row."""
        if len(rows) != len(targets):
            raise ValueError("rows and targets differ in length")
        self.weights = np.empty(0)
        self.rows, self.targets, self.order = rows, targets, _in_order(len(rows))
        if spent and spent.scores.shape == (outputs, len(rows)):
            results = [spent.scores, spent.predictions, spent.steady_scores]
        else:
            results = list(np.empty((3, outputs, len(rows))))
        self.scores, self.predictions, self.steady_scores = results

    def weight(self, i: int) -> float:
        return self.weights[i] if len(self.weights) else 1.0


@lru_cache(maxsize=2)
def _in_order(rows: int) -> Integers:
    return np.arange(rows)
