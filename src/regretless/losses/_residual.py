"""Losses of the residual ``r = score - target``."""

from dataclasses import dataclass

from regretless.losses._base import Loss


@dataclass
class Squared(Loss):
    """``r**2``: predicts the mean. The default for regression."""

    is_squared_error = True
    name = "squared error"

    def value(self, score: float, target: float) -> float:
        return (score - target) * (score - target)

    def slope(self, score: float, target: float) -> float:
        return 2 * (score - target)

    def stiffness(self, score: float, target: float, noise: float) -> float:
        return 2.0


@dataclass
class Absolute(Loss):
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
    name = "Huber loss"

    def check(self) -> None:
        self.require("threshold")

    def value(self, score: float, target: float) -> float:
        slope = self.slope(score, target)
        return slope * (score - target - slope / 2)

    def slope(self, score: float, target: float) -> float:
        return min(max(score - target, -self.threshold), self.threshold)

    def stiffness(self, score: float, target: float, noise: float) -> float:
        return self.threshold / max(abs(score - target), noise, self.threshold)


@dataclass
class Pinball(Loss):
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
