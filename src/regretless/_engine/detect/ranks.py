"""P-values of scores among earlier scores, in constant memory."""

import math

import numpy as np

from regretless._ground import lanes
from regretless._ground.jit import kernel
from regretless._ground.maths import log
from regretless._ground.struct import Floats, Struct

_BINS = 2048
_PER_LOG = 160  # bins for each unit of ln(1 + |score|)
_BELOW_ZERO = 400
_MIDDLE, _LAST = 16, 16 + _BINS // 16  # where the sums of the second and third digits start
_RAMP = np.repeat([0.0, 1.0], 16)


class Ranks(Struct):
    """A histogram, highest scores first. Rounding only makes p-values larger.

    A bin's number has three hexadecimal digits. Each digit has running sums over its 16 values, so
    a count is three lookups, and adding to it has no branch.
    """

    sums: Floats
    total: float
    _ramp: Floats

    def __init__(self) -> None:
        self.sums, self._ramp = np.zeros(_LAST + _BINS), _RAMP

    def bin(self, score: float) -> int:
        steps = _PER_LOG * math.copysign(log(1 + min(abs(score), 1e300)), score)
        place = _BINS - _BELOW_ZERO - steps
        return int(min(place, _BINS)) - 1 if place >= 1 else 0

    def p_value(self, place: int) -> float:
        """``(1 + scores at least as high) / (1 + scores)``."""
        count = self.sums[place >> 8] + self.sums[_MIDDLE + (place >> 4)] + self.sums[_LAST + place]
        return min((1 + count) / (1 + self.total), 1.0)

    def add(self, place: int, horizon: float) -> None:
        """Count a score. Whenever there are ``horizon`` of them, all lose half their weight."""
        self.raise_from(0, (place >> 8) + 1)
        self.raise_from(_MIDDLE + (place >> 8 << 4), (place >> 4 & 15) + 1)
        self.raise_from(_LAST + (place >> 4 << 4), place & 15)
        self.total += 1
        if self.total >= horizon:
            self.total /= 2
            for k in range(len(self.sums)):
                self.sums[k] /= 2

    def raise_from(self, start: int, digit: int) -> None:
        """Add 1 to those of the 16 sums at ``start`` that are for this digit or a later one."""
        for k in range(0, 16, lanes.WIDTH):
            ones = lanes.load(self._ramp, (16 - digit + k,))
            lanes.store(self.sums, (start + k,), lanes.load(self.sums, (start + k,)) + ones)


@kernel
def rank(ranks: Ranks, scores: Floats, p_values: Floats) -> None:
    """Fill ``p_values`` or, if that is empty, count the scores."""
    for i in range(len(scores)):
        if len(p_values):
            p_values[i] = ranks.p_value(ranks.bin(scores[i]))
        else:
            ranks.add(ranks.bin(scores[i]), math.inf)
