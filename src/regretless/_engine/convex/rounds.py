"""A table of rounds: a loss, and the rows that choose each round's function."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._ground.algebra import dot
from regretless._ground.jit import kernel
from regretless._ground.struct import Floats, Integers, Struct
from regretless.losses import Constants, Loss, VectorLoss

_MIX = np.uint64(0x9E3779B97F4A7C15)


class Rounds(Struct, ABC):
    """A round is the next ``batch`` rows of ``order``: their mean loss plus ``l2 / 2 * |w|**2``.

    A short last batch is scaled down by its share, so that every row counts the same.
    """

    table: Floats
    targets: Floats
    order: Integers
    batch: int
    l2: float
    convexity: float  # of a full round, the penalty included
    loss: Any
    row: Floats
    _own: Floats

    def __init__(self, loss: Loss | VectorLoss, table: Floats, targets: Floats, l2: float) -> None:
        self.loss, self.table, self.targets, self.l2 = loss, table, targets, l2
        self.order, self.batch = np.arange(len(table)), 1
        self.row, self._own = np.zeros((2, table.shape[1]))
        words = table.view(np.uint64), targets.view(np.uint64)
        self.first_bad, self.norm, self.fingerprint = _survey(table, *words)

    @abstractmethod
    def add(self, i: int, play: Floats, weight: float, gradient: Floats) -> float:
        """Add ``weight`` times the gradient of row ``i``, which is in ``row``. Returns its loss."""

    @abstractmethod
    def plain_constants(self, radius: float) -> Constants:
        """What holds of every row's loss, for plays no longer than ``radius``."""

    def constants(self, radius: float) -> Constants:
        """The same with the penalty."""
        own, l2 = self.plain_constants(radius), self.l2
        if l2 == 0:
            return own
        lipschitz, convexity = own.lipschitz + l2 * radius, own.strong_convexity + l2
        shared = min(own.exp_concavity, 1 / (l2 * radius * radius)) / 2
        exp_concavity = max(shared, convexity / lipschitz / lipschitz)
        return Constants(lipschitz, own.smoothness + l2, convexity, exp_concavity)

    def load(self, i: int) -> None:
        for j in range(len(self.row)):
            self.row[j] = self.table[i, j]

    def evaluate(self, first: int, last: int, play: Floats, gradient: Floats) -> float:
        """The loss and gradient of the rows ``order[first:last]``, as a round."""
        weight = 1 / self.batch
        penalty, value = self.l2 * (last - first) * weight, 0.0
        for j in range(len(play)):
            gradient[j] = penalty * play[j]
        for turn in range(first, last):
            self.load(self.order[turn])
            value += self.add(self.order[turn], play, weight, gradient)
        return value * weight + (penalty * dot(play, play) / 2 if penalty > 0 else 0.0)

    def total(self, play: Floats) -> tuple[float, Floats]:
        """The summed loss and gradient of every row at one play."""
        gradient = np.zeros(len(play))
        return _total(self, play, gradient) * self.batch, gradient * self.batch


class ScoreRounds(Rounds):
    """A loss of the score ``play @ row`` and a target."""

    def add(self, i: int, play: Floats, weight: float, gradient: Floats) -> float:
        score = dot(play, self.row)
        slope = weight * self.loss.slope(score, self.targets[i])
        for j in range(len(play)):
            gradient[j] += slope * self.row[j]
        return self.loss.value(score, self.targets[i])

    def plain_constants(self, radius: float) -> Constants:
        return self.loss.constants(radius, self.norm, float(np.abs(self.targets).max(initial=0)))


class VectorRounds(Rounds):
    """A loss of the whole play."""

    def add(self, i: int, play: Floats, weight: float, gradient: Floats) -> float:
        value = self.loss.evaluate(play, self.row, self._own)
        for j in range(len(play)):
            gradient[j] += weight * self._own[j]
        return value

    def plain_constants(self, radius: float) -> Constants:
        return self.loss.constants(radius, self.norm)


@kernel
def _total(rounds: Rounds, play: Floats, gradient: Floats) -> float:
    return rounds.evaluate(0, len(rounds.order), play, gradient)


@kernel
def _survey(
    table: Floats, words: NDArray[np.uint64], target_words: NDArray[np.uint64]
) -> tuple[int, float, int]:
    """The first row that is too large or not finite (else -1), and the longest row's norm.

    Also a fingerprint of the rows: a sum, so it ignores their order and adds across tables.
    """
    longest, fingerprint = 0.0, np.uint64(0)
    for i in range(table.shape[0]):
        squared, mixed = 0.0, _MIX + target_words[i] if len(target_words) else _MIX
        for j in range(table.shape[1]):
            squared += table[i, j] * table[i, j]
            mixed = (mixed ^ (mixed >> np.uint64(32))) * _MIX + words[i, j]
        if not squared < 1e280:
            return i, 0.0, 0
        mixed = (mixed ^ (mixed >> np.uint64(32))) * _MIX
        longest, fingerprint = max(longest, squared), fingerprint + (mixed ^ mixed >> np.uint64(29))
    return -1, math.sqrt(longest), int(np.int64(fingerprint) & (1 << 63) - 1)
