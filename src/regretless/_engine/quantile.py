"""Quantiles of streams of numbers, tracked by online gradient descent on the pinball loss."""

import numpy as np

from regretless._ground.struct import Floats, Integers, Struct


class Quantiles(Struct):
    """Independent trackers. Tracker ``k`` seeks the value that a share ``tail`` of numbers exceed.

    Each number moves the estimate by ``step * (exceeded - tail)``. With a fixed step, and the
    numbers and the start all within a range ``b``, any ``W`` consecutive numbers hold
    ``tail * W`` exceedances, give or take ``b / step + 1``, whatever the sequence (Gibbs and
    Candes 2021). An estimate held up by ``floor`` keeps the upper half of that bound.
    """

    estimate: Floats
    seen: Integers
    exceeded: Integers
    _floor: float

    def __init__(self, trackers: int, start: float = 0.0, floor: float = -np.inf) -> None:
        self.estimate, self._floor = np.full(trackers, float(start)), floor
        self.seen, self.exceeded = np.zeros(trackers, np.int64), np.zeros(trackers, np.int64)

    def exceeds(self, k: int, number: float) -> bool:
        return number > self.estimate[k]

    def update(self, k: int, number: float, tail: float, step: float) -> bool:
        """Learn a number. Returns whether it exceeded the estimate as that stood before."""
        over = self.exceeds(k, number)
        self.estimate[k] = max(self.estimate[k] + step * (float(over) - tail), self._floor)
        self.seen[k] += 1
        self.exceeded[k] += over
        return over
