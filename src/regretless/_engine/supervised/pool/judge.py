"""Chooses the steady model, and notices when it has gone stale."""

import math

from regretless._engine.supervised.pool.ladder import RUNGS
from regretless._engine.supervised.pool.members import MEMBERS, MIXED, NEWTON
from regretless._ground.jit import rare
from regretless._ground.struct import Floats, Struct, zeros
from regretless.losses import Loss

#: While Newton sees every feature, an average must beat it by this factor.
_HANDICAP = 0.95
_CALIBRATION, _MEMORY = 8, 16  # blocks
_FADE = 0.9  # of the standings, from one review to the next


class Judge(Struct):
    """Sums every member's loss over blocks of rows that grow with the stream."""

    steady: int
    best_rung: int  # by its average
    block: Floats
    block_rows: float
    standings: Floats
    rows: float  # since the steady model's last restart
    blocks: int
    usual_lag: float  # the mean and variance over blocks of ln(its loss / the best one's)
    lag_variance: float
    alarm: float
    newton_loss: float  # a row, over the last block
    _loss: Loss

    def __init__(self, loss: Loss) -> None:
        self._loss, self.steady = loss, NEWTON
        self.block, self.standings = zeros(2, MEMBERS)

    def reset(self) -> None:
        for m in range(MEMBERS):
            self.block[m], self.standings[m] = 0.0, 0.0
        self.block_rows, self.rows, self.alarm, self.blocks = 0.0, 0.0, 0.0, 0

    def choice(self) -> int:
        return self.steady if MIXED <= self.steady < MEMBERS else NEWTON

    def rung(self) -> int:
        """The one whose average is the steady model, or else lends to Newton."""
        return (self.best_rung if self.choice() == NEWTON else self.choice() - MIXED) % RUNGS

    @rare
    def record(
        self, scores: Floats, target: float, share: float, heft: float, complete: bool
    ) -> bool:
        """Enter a row that stands for ``share`` rows. True if the steady model is stale."""
        block, standings = self.block, self.standings
        for m in range(MEMBERS):
            block[m] += share * heft * self._loss.total(scores, m, target)
        self.block_rows += share
        if self.block_rows < 16 * share + self.rows / 32:
            return False
        stale, self.newton_loss = self.is_stale(), block[NEWTON] / self.block_rows
        for m in range(MEMBERS):
            standings[m], block[m] = (0.0 if stale else _FADE * standings[m] + block[m]), 0.0
        self.block_rows = 0.0
        if not stale:
            self.choose(complete)
        return stale

    def choose(self, complete: bool) -> None:
        standings, best = self.standings, self.best(self.standings, MIXED, MEMBERS)
        # Averages lean toward recent rows, which flatters them as far as errors run in streaks.
        handicap = _HANDICAP * math.exp(-2 * max(self.usual_lag, 0.0)) if complete else 1.0
        self.best_rung = best - MIXED
        self.steady = best if standings[best] < handicap * standings[NEWTON] else NEWTON

    def best(self, losses: Floats, first: int, last: int) -> int:
        best = first
        for m in range(first, last):
            best = m if losses[m] < losses[best] else best
        return best

    def is_stale(self) -> bool:
        """A CUSUM of how far the steady model lags the best member, beyond what is usual.

        Where rows come sorted or in streaks it always lags, and that is no sign of change.
        """
        block = self.block
        lag = math.log(
            (block[self.choice()] + 1e-300) / (block[self.best(block, 0, MIXED)] + 1e-300)
        )
        allowed = 2 * math.sqrt(self.lag_variance) + 0.03
        excess = lag - self.usual_lag
        if self.blocks >= _CALIBRATION:
            self.alarm = max(self.alarm + min(excess - allowed, 1.0) * self.block_rows, 0.0)
            excess = min(excess, 1.5 * allowed)
        self.blocks += 1
        # Slower under suspicion, or a change would become usual before it was proved.
        share = 1 / min(self.blocks, _MEMORY) / (4 if self.alarm > 0 else 1)
        self.usual_lag += share * excess
        self.lag_variance = (1 - share) * (self.lag_variance + share * excess * excess)
        self.rows += self.block_rows
        streakiness = max(self.usual_lag, 0.0) + math.sqrt(self.lag_variance)
        if self.alarm <= 20 + self.rows * (0.01 + streakiness / 4):
            return False
        self.rows, self.alarm, self.blocks = 0.0, 0.0, 0
        return True
