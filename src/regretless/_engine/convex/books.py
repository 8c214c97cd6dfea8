"""The sums that a run of whole gradients leaves, and the certificate that follows from them."""

import math
import operator
from typing import NamedTuple

import numpy as np

from regretless._ground.algebra import dot
from regretless._ground.struct import Floats, Struct
from regretless.domains import Domain


class Sums(NamedTuple):
    """Over some rounds, with ``w`` a play, ``g`` its gradient and ``a`` its strong convexity.

    Each round gives a bowl that lies below its loss everywhere. These sums describe their total,
    so they add across shards and subtract to cover any interval.
    """

    rounds: int
    loss: float
    played: float  # of g @ w
    gradients: Floats
    plays: Floats
    convexity: float
    pulls: Floats  # of a * w
    squares: float  # of a * w @ w

    def plus(self, other: Sums) -> Sums:
        return Sums(*map(operator.add, self, other, strict=True))

    def since(self, earlier: Sums) -> Sums:
        return Sums(*map(operator.sub, self, earlier, strict=True))

    def regret_at_most(self, domain: Domain) -> float:
        """A bound on the summed regret against ``domain``, for any plays. It may be infinite."""
        origin = np.zeros(len(self.gradients))
        linear = -floor_under(domain, origin, -self.played, self.gradients, 0.0)
        if self.convexity <= 0:
            return linear
        centre = self.pulls / self.convexity  # the bowls add up to one around it
        spread = max(self.squares - float(self.pulls @ centre), 0.0)
        height = float(self.gradients @ centre) - self.played + spread / 2
        return min(linear, -floor_under(domain, centre, height, self.gradients, self.convexity))

    def least_loss(self, domain: Domain) -> float:
        """No point of ``domain`` loses less over these rounds."""
        return self.loss - self.regret_at_most(domain)


def floor_under(
    domain: Domain, point: Floats, value: float, slope: Floats, convexity: float
) -> float:
    """The least over ``domain`` of a bowl with this value, slope and curvature at ``point``."""
    if convexity <= 0:
        return value - float(slope.dot(point)) - domain.support(-slope)
    move = domain.projected(point - slope / convexity) - point
    return value + float(slope.dot(move) + convexity / 2 * move.dot(move))


class Books(Struct):
    """``Sums`` as they grow, and what the risk bounds need to know of the losses."""

    rounds: int
    valued: int  # rounds whose loss is known
    loss: float
    played: float
    gradients: Floats
    plays: Floats
    convexity: float
    pulls: Floats
    squares: float
    lowest: float
    highest: float
    surprise: float  # the sum of squared gaps between a loss and the mean of those before it

    def __init__(self, dim: int) -> None:
        self.gradients, self.plays, self.pulls = np.zeros((3, dim))
        self.lowest, self.highest = math.inf, -math.inf

    def record(self, play: Floats, gradient: Floats, value: float, convexity: float) -> None:
        self.rounds += 1
        self.played += dot(gradient, play)
        for j in range(len(play)):
            self.gradients[j] += gradient[j]
            self.plays[j] += play[j]
        if convexity > 0:
            self.convexity += convexity
            self.squares += convexity * dot(play, play)
            for j in range(len(play)):
                self.pulls[j] += convexity * play[j]
        if not math.isnan(value):
            self.surprise += (value - self.loss / max(self.valued, 1)) ** 2
            self.lowest, self.highest = min(self.lowest, value), max(self.highest, value)
            self.valued, self.loss = self.valued + 1, self.loss + value

    def sums(self) -> Sums:
        """A copy of the sums so far."""
        values = (getattr(self, name) for name in Sums._fields)
        return Sums._make(v.copy() if isinstance(v, np.ndarray) else v for v in values)
