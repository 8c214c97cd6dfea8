"""Two players on a payoff matrix."""

import numpy as np

from regretless._ground.jit import kernel, sums_in_any_order
from regretless._ground.struct import Floats, Struct
from regretless.rules import Player


class Duel(Struct):
    """The row player loses ``x @ payoffs @ y``, and the column player gains it."""

    payoffs: Floats
    row: Player
    column: Player
    row_plays: Floats  # sums over the rounds
    column_plays: Floats
    rounds: int
    _row_losses: Floats
    _column_losses: Floats

    def __init__(self, payoffs: Floats, row: Player, column: Player) -> None:
        self.payoffs, self.row, self.column = payoffs, row, column
        self.row_plays, self._row_losses = np.zeros((2, payoffs.shape[0]))
        self.column_plays, self._column_losses = np.zeros((2, payoffs.shape[1]))

    @sums_in_any_order
    def meet(self) -> None:
        """Both players' losses from one sweep, because reading the matrix is the whole cost."""
        payoffs, theirs, losses = self.payoffs, self.column.play, self._column_losses
        for j in range(len(losses)):
            losses[j] = 0.0
            self.column_plays[j] += theirs[j]
        for i in range(payoffs.shape[0]):
            weight, loss = self.row.play[i], 0.0
            for j in range(len(losses)):
                loss += payoffs[i, j] * theirs[j]
                losses[j] -= weight * payoffs[i, j]
            self._row_losses[i] = loss
            self.row_plays[i] += weight


@kernel
def fight(duel: Duel, rounds: int) -> None:
    for _ in range(rounds):
        duel.meet()
        duel.row.update(duel._row_losses)
        duel.column.update(duel._column_losses)
    duel.rounds += rounds
