"""The support vector machine's loss."""

from dataclasses import dataclass

from regretless._ground.maths import exp
from regretless._ground.struct import Floats
from regretless.losses._base import ClassLoss, Loss, ManyClassLoss
from regretless.losses._constants import Constants


@dataclass
class Hinge(ClassLoss):
    """``max(0, 1 - target * score)`` for targets -1 and +1.

    With more classes the margin is the lead over the best wrong class (Crammer and Singer, 2001).
    Its probabilities are squashed scores: they rank rows but are not calibrated.
    """

    is_sharp = True
    name = "hinge loss"

    def for_classes(self, count: int) -> Loss:
        return ManyClassHinge() if count > 2 and type(self) is Hinge else super().for_classes(count)

    def score_constants(self, reach: float, target: float) -> Constants:
        return Constants(1.0)

    def excess_error_at_most(self, excess_risk: float) -> float:
        return min(excess_risk, 1.0)

    def value(self, score: float, target: float) -> float:
        return max(0.0, 1 - target * score)

    def slope(self, score: float, target: float) -> float:
        return -target if target * score < 1 else 0.0

    def stiffness(self, score: float, target: float, noise: float) -> float:
        return abs(self.slope(score, target)) / max(1 - target * score, 1.0)

    def minorant(self, scores: Floats, m: int, target: float, blur: float, slopes: Floats) -> float:
        shortfall = 1 - target * scores[0, m]
        share = self.round_corner(shortfall, 0.0, 1.0, blur)
        slopes[0, m] = -target * share
        return share * shortfall


@dataclass
class ManyClassHinge(ManyClassLoss, Hinge):
    def margin(self, scores: Floats, m: int, target: float) -> float:
        rival = self.leader(scores, m, int(target))
        return scores[int(target), m] - scores[rival, m]

    def total(self, scores: Floats, m: int, target: float) -> float:
        return self.value(self.margin(scores, m, target), 1.0)

    def derive(self, scores: Floats, predictions: Floats, k: int, m: int, target: float) -> float:
        side = float(k == target) - float(k == self.leader(scores, m, int(target)))
        return side * self.slope(self.margin(scores, m, target), 1.0)

    def resist(
        self, scores: Floats, predictions: Floats, k: int, m: int, target: float, noise: float
    ) -> float:
        moves = abs(self.derive(scores, predictions, k, m, target))
        return 2 * moves * self.stiffness(self.margin(scores, m, target), 1.0, noise)

    def minorant(self, scores: Floats, m: int, target: float, blur: float, slopes: Floats) -> float:
        # The loss is the largest of one plane for each class, so any mixture of them lies below.
        right, top, total, height = int(target), self.total(scores, m, target), 0.0, 0.0
        for k in range(scores.shape[0]):
            plane = float(k != right) + scores[k, m] - scores[right, m]
            slopes[k, m] = exp((plane - top) / (blur + 1e-12))
            total, height = total + slopes[k, m], height + slopes[k, m] * plane
        for k in range(scores.shape[0]):
            slopes[k, m] = slopes[k, m] / total - float(k == right)
        return height / total
