"""The loss for counts."""

import math
from dataclasses import dataclass

from regretless._ground.maths import exp
from regretless.losses._base import Loss
from regretless.losses._constants import Constants


@dataclass
class Poisson(Loss):
    """Half the Poisson deviance of a count ``y`` at the rate ``exp(score)``.

    That is ``exp(score) - y * score`` plus a term in ``y`` alone which makes its least value 0.
    """

    in_target_units = False
    lowest_target = 0.0
    prior_count = 0.5
    name = "half deviance"

    def score_constants(self, reach: float, target: float) -> Constants:
        least = math.exp(-reach)
        most = 1 / least if least else math.inf
        return Constants(max(most, target - least), most, 0.0, least / max(1, target * target))

    def value(self, score: float, target: float) -> float:
        return self.slope(score, target) + target * (self.link(target) - score)

    def slope(self, score: float, target: float) -> float:
        return self.predict(score) - target

    def stiffness(self, score: float, target: float, noise: float) -> float:
        # Newton's step from far below the target would overshoot exponentially; this one
        # raises the rate at most e**3 times.
        return max(self.predict(score), -self.slope(score, target) / 3)

    def predict(self, score: float) -> float:
        return exp(score)

    def link(self, prediction: float) -> float:
        return math.log(max(prediction, 1e-15))
