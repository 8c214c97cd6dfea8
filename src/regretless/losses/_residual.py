"""Losses of the residual ``r = score - target``."""

import math
from dataclasses import dataclass

from regretless._ground.struct import Floats
from regretless.losses._base import Loss
from regretless.losses._constants import Constants


class _Cornered(Loss):
    """Two straight lines that meet at a residual of 0."""

    is_sharp = True

    def score_constants(self, reach: float, target: float) -> Constants:
        return Constants(max(self.slope(1.0, 0.0), -self.slope(-1.0, 0.0)))

    def minorant(self, scores: Floats, m: int, target: float, blur: float, slopes: Floats) -> float:
        residual, left, right = scores[0, m] - target, self.slope(-1.0, 0.0), self.slope(1.0, 0.0)
        slopes[0, m] = self.round_corner(residual, left, right, blur)
        return slopes[0, m] * residual


@dataclass
class Squared(Loss):
    """``r**2``: predicts the mean. The default for regression."""

    is_squared_error = True
    name = "squared error"

    def score_constants(self, reach: float, target: float) -> Constants:
        worst = reach + target
        return Constants(2 * worst, 2.0, 2.0, 0.5 / worst / worst if worst else math.inf)

    def value(self, score: float, target: float) -> float:
        return (score - target) * (score - target)

    def slope(self, score: float, target: float) -> float:
        return 2 * (score - target)

    def stiffness(self, score: float, target: float, noise: float) -> float:
        return 2.0


@dataclass
class Absolute(_Cornered):
    """``|r|``: predicts the median."""

    name = "absolute error"

    def value(self, score: float, target: float) -> float:
        return abs(score - target)

    def slope(self, score: float, target: float) -> float:
        return float(score > target) - float(score < target)


@dataclass
class Huber(Loss):
    """``r**2 / 2`` for small residuals and linear beyond (Huber, 1964).

    Parameters
    ----------
    threshold
        The residual, in the target's units, at which the loss turns linear.
    """

    threshold: float = 1.0
    is_sharp = True
    name = "Huber loss"

    def check(self) -> None:
        self.require("threshold")

    def score_constants(self, reach: float, target: float) -> Constants:
        return Constants(self.threshold, 1.0)

    def value(self, score: float, target: float) -> float:
        slope = self.slope(score, target)
        return slope * (score - target - slope / 2)

    def slope(self, score: float, target: float) -> float:
        return min(max(score - target, -self.threshold), self.threshold)

    def stiffness(self, score: float, target: float, noise: float) -> float:
        return self.threshold / max(abs(score - target), noise, self.threshold)

    def minorant(self, scores: Floats, m: int, target: float, blur: float, slopes: Floats) -> float:
        residual, limit = scores[0, m] - target, self.threshold
        span = math.hypot(residual + limit, blur) + math.hypot(residual - limit, blur)
        slope = slopes[0, m] = 2 * limit * residual / span
        return slope * (residual - slope / 2)


@dataclass
class Pinball(_Cornered):
    """``level * |r|`` for a score that is too low, else ``(1 - level) * |r|``.

    Parameters
    ----------
    level
        The quantile to predict, between 0 and 1.
    """

    level: float = 0.5

    def check(self) -> None:
        self.require("level", 0, 1)

    def value(self, score: float, target: float) -> float:
        return self.slope(score, target) * (score - target)

    def slope(self, score: float, target: float) -> float:
        return (1 - self.level) * (score > target) - self.level * (score < target)
