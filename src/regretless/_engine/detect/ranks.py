"""P-values of scores among earlier scores, in constant memory."""

import math

import numpy as np

from regretless._ground.jit import kernel
from regretless._ground.struct import Floats, Struct

_BINS = 2048
_PER_LOG = 160  # bins for each unit of ln(1 + |score|)
_BELOW_ZERO = 400


class Ranks(Struct):
    """A histogram as a Fenwick tree, highest scores first. Rounding only makes p-values larger."""

    tree: Floats
    total: float

    def __init__(self) -> None:
        self.tree = np.zeros(_BINS + 1)

    def bin(self, score: float) -> int:
        place = _BINS - _BELOW_ZERO - _PER_LOG * math.copysign(math.log(1 + abs(score)), score)
        return int(min(place, _BINS)) if place >= 1 else 1

    def p_value(self, place: int) -> float:
        """``(1 + scores at least as high) / (1 + scores)``."""
        count = 1.0
        while place:
            count += self.tree[place]
            place &= place - 1
        return min(count / (1 + self.total), 1.0)

    def add(self, place: int, horizon: float) -> None:
        """Count a score. Whenever there are ``horizon`` of them, all lose half their weight."""
        while place <= _BINS:
            self.tree[place] += 1
            place += place & -place
        self.total += 1
        if self.total >= horizon:
            self.total /= 2
            for k in range(_BINS + 1):
                self.tree[k] /= 2


@kernel
def rank(ranks: Ranks, scores: Floats, p_values: Floats) -> None:
    """Fill ``p_values`` or, if that is empty, count the scores."""
    for i in range(len(scores)):
        if len(p_values):
            p_values[i] = ranks.p_value(ranks.bin(scores[i]))
        else:
            ranks.add(ranks.bin(scores[i]), math.inf)
