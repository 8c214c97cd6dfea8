"""The error as a share of the target."""

from dataclasses import dataclass

from regretless.losses._base import Loss


@dataclass
class Percentage(Loss):
    """``|r| / target``, for positive targets. Its mean is the MAPE, as a fraction."""

    name = "relative error"
    lowest_target = 1e-100

    def value(self, score: float, target: float) -> float:
        return self.slope(score, target) * (score - target)

    def slope(self, score: float, target: float) -> float:
        return (float(score > target) - float(score < target)) / target if target > 0 else 0.0
