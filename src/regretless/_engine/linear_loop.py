"""The linear-score loop: score a row, see its target, keep the books, learn."""

import math

import numpy as np

from regretless._engine.evidence import Evidence
from regretless._engine.growth import Regrouping
from regretless._engine.learner import LIVE, Learner
from regretless._engine.ledger import Ledger
from regretless._ground.jit import kernel
from regretless._ground.struct import Floats, Integers, Struct
from regretless._rows import Rows
from regretless.losses import Loss

#: What ``run`` returns if no row overflowed.
DONE = -1
_LOOKAHEAD = 2  # rows; far enough for memory to answer, near enough to stay in the L1 cache


class Stream(Struct):
    """Everything that one pass over the rows reads and writes."""

    learner: Learner
    ledger: Ledger
    evidence: Evidence
    _loss: Loss
    _scores: Floats
    _predictions: Floats
    _slopes: Floats

    def __init__(self, outputs: int, loss: Loss, learner: Learner, evidence: Evidence) -> None:
        self.learner, self.ledger, self.evidence = learner, Ledger(outputs, loss), evidence
        self._loss, self._slopes = loss, np.zeros(outputs)
        self._scores, self._predictions = np.zeros((2, outputs, 3))

    def regroup(self, outputs: Regrouping) -> None:
        for part in (self.learner, self.ledger, self.evidence):
            part.regroup(outputs)


class Batch(Struct):
    """Rows, their targets (NaN: predict only), and room for the live predictions."""

    rows: Rows
    targets: Floats
    predictions: Floats
    order: Integers  # the rows to play
    #: These rows were seen before, so they teach but go into no books.
    repeated: bool
    ends_fit: bool

    def __init__(
        self, rows: Rows, targets: Floats, predictions: Floats, order: Integers | None = None
    ) -> None:
        if not len(rows) == len(targets) == len(predictions):
            raise ValueError("rows, targets and predictions differ in length")
        self.rows, self.targets, self.predictions = rows, targets, predictions
        self.order = np.arange(len(rows)) if order is None else order


@kernel
def run(stream: Stream, batch: Batch) -> int:
    """Play every row. Returns ``DONE``, or the first row whose numbers overflowed."""
    loss, learner, ledger, evidence = stream._loss, stream.learner, stream.ledger, stream.evidence
    scores, predictions, slopes = stream._scores, stream._predictions, stream._slopes
    rows, order, is_new = batch.rows, batch.order, not batch.repeated
    for turn in range(len(order)):
        i = order[turn]
        if turn + _LOOKAHEAD < len(order):
            learner.prefetch(rows, order[turn + _LOOKAHEAD])
        learner.score(rows, i, scores, predictions)
        for k in range(loss.outputs(scores)):
            batch.predictions[i, k] = predictions[k, LIVE]
        target = batch.targets[i]
        if math.isnan(target):
            continue
        value, size = loss.total(scores, LIVE, target), 0.0
        for k in range(loss.outputs(scores)):
            slopes[k] = loss.derive(scores, predictions, k, LIVE, target)
            size += abs(scores[k, LIVE])
        is_last = batch.ends_fit and turn == len(order) - 1
        if not (value + size < 1e300 and learner.update(rows, i, target, slopes, is_new, is_last)):
            return i
        if is_new:
            evidence.record(rows, i, ledger.rows, scores, slopes, learner)
            if loss.is_squared_error and not evidence.too_wide:
                evidence.record_squares(rows, i, ledger.rows, target)
            if learner.has_steady:
                ledger.record_steady(scores, target)
            ledger.record(scores, predictions, target, value)
    return DONE
