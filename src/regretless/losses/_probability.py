"""Log loss of a forecast that is already a probability."""

import math
from dataclasses import dataclass

from regretless.losses._base import Loss


@dataclass
class ProbabilityLoss(Loss):
    """``-ln(p)`` if the target is 1 and ``-ln(1 - p)`` if it is 0, for ``p`` in [0, 1].

    Every chance is raised by 1e-15, so that a certainty that fails costs 34.5 and not infinity.
    """

    is_log_loss = True
    name = "log loss"

    def chance(self, score: float, target: float) -> float:
        return target * score + (1 - target) * (1 - score) + 1e-15

    def value(self, score: float, target: float) -> float:
        return -math.log(self.chance(score, target))

    def slope(self, score: float, target: float) -> float:
        return (1 - 2 * target) / self.chance(score, target)

    def stiffness(self, score: float, target: float, noise: float) -> float:
        return self.slope(score, target) ** 2
