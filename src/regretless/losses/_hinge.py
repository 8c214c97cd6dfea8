"""The support vector machine's loss."""

from dataclasses import dataclass

from regretless._ground.struct import Floats
from regretless.losses._base import ClassLoss, Loss, ManyClassLoss


@dataclass
class Hinge(ClassLoss):
    """``max(0, 1 - target * score)`` for targets -1 and +1.

    With more classes the margin is the lead over the best wrong class (Crammer and Singer, 2001).
    Its probabilities are squashed scores: they rank rows but are not calibrated.
    """

    name = "hinge loss"

    def for_classes(self, count: int) -> Loss:
        return ManyClassHinge() if count > 2 else Hinge()

    def value(self, score: float, target: float) -> float:
        return max(0.0, 1 - target * score)

    def slope(self, score: float, target: float) -> float:
        return -target if target * score < 1 else 0.0

    def stiffness(self, score: float, target: float, noise: float) -> float:
        return abs(self.slope(score, target)) / max(1 - target * score, 1.0)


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
