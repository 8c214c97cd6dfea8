"""The linear-score loop, in two halves that can run on two cores.

``play`` scores each row and then learns from it. ``record`` keeps the books, for which it needs
only the scores played, so it is the same for every learner.
"""

import math

from regretless._engine.supervised.batch import ISSUE, LEARN, Batch
from regretless._engine.supervised.evidence import Evidence
from regretless._engine.supervised.intervals import Intervals
from regretless._engine.supervised.learner import Learner
from regretless._engine.supervised.ledger import Ledger
from regretless._engine.supervised.regrouping import Regrouping
from regretless._ground.jit import kernel
from regretless._ground.struct import Struct

_LOOKAHEAD = 2  # rows; far enough for memory to answer, near enough to stay in the L1 cache


class Stream(Struct):
    """Everything that the rows so far have left behind."""

    learner: Learner
    ledger: Ledger
    evidence: Evidence

    def __init__(self, learner: Learner, ledger: Ledger, evidence: Evidence) -> None:
        self.learner, self.ledger, self.evidence = learner, ledger, evidence

    def regroup(self, outputs: Regrouping) -> None:
        for part in (self.learner, self.ledger, self.evidence):
            part.regroup(outputs)


class NumericStream(Stream):
    """The same for a numeric target, which also has prediction intervals."""

    intervals: Intervals


@kernel
def play(learner: Learner, batch: Batch) -> int:
    """Returns how many rows were played: all, unless the next one's numbers are not finite."""
    order, last = batch.order, len(batch.order) - 1
    for turn in range(len(order)):
        i = order[turn]
        learner.score(batch, i, order[min(turn + _LOOKAHEAD, last)])
        if batch.step(turn) == ISSUE:
            batch.note(i)
            learner.note(batch, i)
        elif not math.isnan(batch.targets[i]) and not learner.update(batch, i, turn == last):
            return turn
    learner.finish()
    return len(order)


@kernel
def record(ledger: Ledger, evidence: Evidence, batch: Batch) -> None:
    """Enter the rows that were played."""
    order, last = batch.order, len(batch.order) - 1
    for turn in range(len(order)):
        i = order[turn]
        if batch.step(turn) != LEARN and not math.isnan(batch.targets[i]):
            evidence.record(batch, i, order[min(turn + _LOOKAHEAD, last)], ledger.rows)
            ledger.record(batch, i)
    evidence.gram.catch_up()
