"""Log loss, for two classes and for many."""

import math
from dataclasses import dataclass

from regretless._ground.maths import exp, log
from regretless._ground.struct import Floats
from regretless.losses._base import ClassLoss, Loss, ManyClassLoss
from regretless.losses._constants import Constants


@dataclass
class Logistic(ClassLoss):
    """``ln(1 + exp(-target * score))`` for targets -1 and +1. The default for classes.

    With more than two classes it becomes ``Softmax``.
    """

    is_log_loss = True
    name = "log loss"

    def for_classes(self, count: int) -> Loss:
        return Softmax() if count > 2 and type(self) is Logistic else super().for_classes(count)

    def score_constants(self, reach: float, target: float) -> Constants:
        return Constants(self.predict(reach), 0.25, 0.0, math.exp(-reach))

    def excess_error_at_most(self, excess_risk: float) -> float:
        return min(math.sqrt(2 * excess_risk), 1.0)

    def value(self, score: float, target: float) -> float:
        small = exp(-abs(score))
        lost = small - ((1 + small) - 1)  # to rounding; with it, this is log1p
        return max(-target * score, 0.0) + (log(1 + small) + lost)

    def slope(self, score: float, target: float) -> float:
        return self.predict(score) - float(target > 0)

    def stiffness(self, score: float, target: float, noise: float) -> float:
        return self.stiffness_at(self.slope(score, target))

    def stiffness_at(self, slope: float) -> float:
        # The true curvature p(1 - p) vanishes on a confident mistake, where steps are largest.
        return max(abs(slope) * (1 - abs(slope)), slope * slope / 8)

    def derive(self, scores: Floats, predictions: Floats, k: int, m: int, target: float) -> float:
        return predictions[k, m] - self.observed(target, k)

    def resist(
        self, scores: Floats, predictions: Floats, k: int, m: int, target: float, noise: float
    ) -> float:
        return self.stiffness_at(self.derive(scores, predictions, k, m, target))


@dataclass
class Softmax(ManyClassLoss, Logistic):
    """``ln(sum(exp(scores))) - scores[target]``. With two classes it becomes ``Logistic``."""

    def for_classes(self, count: int) -> Loss:
        return self if count > 2 else Logistic()

    def constants(
        self, radius: float, norm: float, target: float = 1.0, classes: int = 2
    ) -> Constants:
        """As ``Loss.constants``, with one row of weights a class and the Frobenius norm."""
        exp_concavity = math.exp(-math.sqrt(2) * radius * norm) / (classes - 1)
        return Constants(math.sqrt(2) * norm, norm * norm / 2, 0.0, exp_concavity)

    def total(self, scores: Floats, m: int, target: float) -> float:
        top, total = scores[self.leader(scores, m, -1), m], 0.0
        for k in range(scores.shape[0]):
            total += exp(scores[k, m] - top)
        return log(total) + (top - scores[int(target), m])

    def minorant(self, scores: Floats, m: int, target: float, blur: float, slopes: Floats) -> float:
        """The tangent. The largest chance is one over the sum, so no exp is needed twice."""
        self.respond(scores, m, slopes)
        best, right = self.leader(scores, m, -1), int(target)
        value = (scores[best, m] - scores[right, m]) - log(slopes[best, m])
        slopes[right, m] -= 1
        return value
