"""The vector loop: play, see a whole gradient, update."""

import numpy as np

from regretless._engine.convex.books import Books
from regretless._engine.convex.rounds import Rounds
from regretless._ground.algebra import dot
from regretless._ground.jit import kernel
from regretless._ground.struct import Floats, Struct
from regretless.rules import Player

_LARGEST = 1e280  # squared norm; sums of many stay finite


class Run(Struct):
    """A player and its books."""

    player: Player
    books: Books
    _gradient: Floats
    _value: Floats  # the caller's loss, or NaN
    _convexity: float  # of the caller's losses
    _play: Floats

    def __init__(self, player: Player, convexity: float) -> None:
        self.player, self.books, self._convexity = player, Books(len(player.play)), convexity
        (self._gradient, self._play), self._value = np.zeros((2, len(player.play))), np.zeros(1)

    def aim(self, damping: float) -> None:
        for j in range(len(self._play)):
            self._play[j] = damping * self.player.play[j]

    def advance(self, value: float, convexity: float) -> bool:
        """Learn from ``_gradient``, unless it or the play is too large or not finite."""
        gradient, play = self._gradient, self._play
        if not dot(gradient, gradient) + dot(play, play) < _LARGEST:
            return False
        self.books.record(play, gradient, value, convexity)
        self.player.update(gradient)
        return True


@kernel
def play_once(run: Run) -> bool:
    """One round, with the caller's gradient and loss."""
    run.aim(1.0)
    return run.advance(run._value[0], run._convexity)


@kernel
def take_hint(run: Run) -> None:
    """Hand ``_gradient`` to an optimistic player as its hint."""
    run.player.lean(run._gradient)  # type: ignore[attr-defined]


@kernel
def play_rounds(
    run: Run, rounds: Rounds, start: int, stop: int, losses: Floats, plays: Floats
) -> int:
    """Rounds ``start`` to ``stop``. Returns the first that overflowed, or else ``stop``."""
    for t in range(start, stop):
        first = t * rounds.batch
        last = min(first + rounds.batch, len(rounds.order))
        if run.player.looks_ahead:
            rounds.load(rounds.order[first])
        run.aim(run.player.damping(rounds.row))
        losses[t] = rounds.evaluate(first, last, run._play, run._gradient)
        for j in range(plays.shape[1]):
            plays[t, j] = run._play[j]
        convexity = rounds.convexity * (last - first) / rounds.batch
        if not (abs(losses[t]) < 1e150 and run.advance(losses[t], convexity)):
            return t
    return stop
