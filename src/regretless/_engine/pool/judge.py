"""Chooses the steady model, and notices when the second-order member has gone stale."""

import numpy as np

from regretless._engine.pool.members import MEMBERS, MIXED, NEWTON
from regretless._ground.jit import rare
from regretless._ground.struct import Floats, Struct
from regretless.losses import Loss

#: While Newton sees every feature, an average must beat it by this factor. The averages lean
#: toward recent rows, which flatters them on a stream whose neighbouring rows are alike.
_HANDICAP = 0.95
_FADE = 0.9  # of the standings, from one review to the next


class Judge(Struct):
    """Sums every member's loss over blocks of rows that grow with the stream."""

    steady: int
    block: Floats
    block_rows: float
    standings: Floats
    rows: float  # since Newton's last restart
    usual_loss: float  # Newton's, over those rows
    alarm: float
    _loss: Loss

    def __init__(self, loss: Loss) -> None:
        self._loss, self.steady = loss, NEWTON
        self.block, self.standings = np.zeros((2, MEMBERS))

    def reset(self) -> None:
        for m in range(MEMBERS):
            self.block[m], self.standings[m] = 0.0, 0.0
        self.block_rows, self.rows, self.usual_loss, self.alarm = 0.0, 0.0, 0.0, 0.0

    def choice(self) -> int:
        return self.steady if MIXED <= self.steady < MEMBERS else NEWTON

    @rare
    def record(self, scores: Floats, target: float, weight: float, complete: bool) -> bool:
        """Enter a row that stands for ``weight`` rows. Returns whether Newton should restart."""
        block, standings = self.block, self.standings
        for m in range(MEMBERS):
            block[m] += weight * self._loss.total(scores, m, target)
        self.block_rows += weight
        if self.block_rows < 16 * weight + self.rows / 32:
            return False
        stale = self.is_stale()
        for m in range(MEMBERS):
            standings[m], block[m] = _FADE * standings[m] + block[m], 0.0
        self.block_rows, best = 0.0, self.best(standings, MIXED, MEMBERS)
        beaten = standings[best] < (_HANDICAP if complete else 1.0) * standings[NEWTON]
        self.steady = best if beaten else NEWTON
        return stale

    def best(self, losses: Floats, first: int, last: int) -> int:
        best = first
        for m in range(first, last):
            best = m if losses[m] < losses[best] else best
        return best

    def is_stale(self) -> bool:
        """A CUSUM of the loss that Newton pays for its past.

        Errors that run in streaks are no sign of change. So it must lose to a slow average, or the
        ladder must beat the trackers too, or it must be doing several times worse than it used to.
        """
        block, rows = self.block, self.block_rows
        rung = block[self.best(block, 0, NEWTON)]
        tracked = block[self.best(block, NEWTON, MIXED)]
        usual = self.usual_loss / self.rows if self.rows else block[NEWTON] / rows
        new_weights = tracked - 1.1 * rung
        new_level = block[NEWTON] - 3 * max(usual * rows, rung)
        outrun = block[NEWTON] - 1.05 * block[self.best(self.standings, MIXED, MEMBERS)]
        self.alarm = max(self.alarm + max(outrun, new_weights, new_level), 0.0)
        self.rows += rows
        self.usual_loss += block[NEWTON]
        if self.alarm <= usual * (50 + self.rows / 50):
            return False
        self.rows, self.usual_loss, self.alarm = 0.0, 0.0, 0.0
        return True
