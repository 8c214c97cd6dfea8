"""What a loss tells the engine."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

from regretless._ground import lanes
from regretless._ground.errors import InputError
from regretless._ground.maths import exp, log
from regretless._ground.struct import Floats
from regretless._part import Part
from regretless.losses._constants import Constants


class Loss(Part, ABC):
    """A non-negative convex function of a raw score. Define ``value`` and ``slope``.

    The first group of methods takes single numbers. The engine calls the second group, which works
    on column ``m`` of arrays shaped (outputs, models); only losses of several scores override it.
    """

    #: Targets are classes: -1 or +1 with one score, else the class's number.
    classifies: ClassVar[bool] = False
    #: Scores are in the target's units, and not logarithms or margins.
    in_target_units: ClassVar[bool] = True
    #: The value is minus the log of ``likelihood``.
    is_log_loss: ClassVar[bool] = False
    #: The value is the squared error, so sums of squares give the best fixed model exactly.
    is_squared_error: ClassVar[bool] = False
    #: The slope jumps or all but jumps, so ``minorant`` rounds it off for the hindsight solver.
    is_sharp: ClassVar[bool] = False
    lowest_target: ClassVar[float] = -math.inf
    #: Imagined evidence behind the running mean, to keep its ``link`` finite.
    prior_count: ClassVar[float] = 0.0

    @property
    def name(self) -> str:
        """What the report calls the mean of this loss."""
        return f"{type(self).__name__.lower()} loss"

    def for_classes(self, count: int) -> Loss:
        """The form of this loss for so many classes."""
        if count > 2:
            raise InputError(f"{type(self).__name__} handles two classes, and there are {count}")
        return self

    def constants(self, radius: float, norm: float, target: float = 1.0) -> Constants:
        """What holds of this loss as a function of a linear model's weights.

        Parameters
        ----------
        radius, norm, target
            Bounds on the length of the weights, on that of a row (count 1 for an intercept), and
            on the size of a target.
        """
        own = self.score_constants(radius * norm if norm else 0.0, target)
        if not norm:
            return Constants(0.0, 0.0, 0.0, own.exp_concavity)
        return Constants(own.lipschitz * norm, own.smoothness * norm * norm, 0.0, own.exp_concavity)

    def score_constants(self, reach: float, target: float) -> Constants:
        """The constants as a function of the score, for scores and targets up to these sizes."""
        return Constants()

    @abstractmethod
    def value(self, score: float, target: float) -> float:
        """The loss."""

    @abstractmethod
    def slope(self, score: float, target: float) -> float:
        """A subgradient of the loss in the score."""

    def stiffness(self, score: float, target: float, noise: float) -> float:
        """A curvature ``h`` for which the step ``-slope / h`` does not overshoot by much.

        ``noise`` is the size of a typical error in the score. It smooths a kink at the target.
        """
        distance = max(abs(score - target), noise)
        return abs(self.slope(score, target)) / distance if distance > 0 else 0.0

    def predict(self, score: float) -> float:
        """What a score predicts: a target, or the probability of the class +1."""
        return score

    def link(self, prediction: float) -> float:
        """The inverse of ``predict``."""
        return prediction

    def outputs(self, scores: Floats) -> int:
        """Scores a row. A constant here lets the compiler drop the loops over outputs."""
        return 1

    def observed(self, target: float, k: int) -> float:
        """The perfect prediction for output ``k``."""
        return float(target > 0) if self.classifies else target

    def likelihood(self, predictions: Floats, m: int, target: float) -> float:
        chance: float = predictions[0, m]
        return chance if target > 0 else 1 - chance

    def is_right(self, scores: Floats, m: int, target: float) -> bool:
        return bool((scores[0, m] > 0) == (target > 0))

    def total(self, scores: Floats, m: int, target: float) -> float:
        return self.value(scores[0, m], target)

    def respond(self, scores: Floats, m: int, predictions: Floats) -> None:
        predictions[0, m] = self.predict(scores[0, m])

    def respond_four(self, scores: Floats, first: int, predictions: Floats) -> None:
        """``respond`` for four models side by side, which the compiler can do at once."""
        for m in range(first, first + 4):
            self.respond(scores, m, predictions)

    def derive(self, scores: Floats, predictions: Floats, k: int, m: int, target: float) -> float:
        return self.slope(scores[0, m], target)

    def resist(
        self, scores: Floats, predictions: Floats, k: int, m: int, target: float, noise: float
    ) -> float:
        return self.stiffness(scores[0, m], target, noise)

    def minorant(self, scores: Floats, m: int, target: float, blur: float, slopes: Floats) -> float:
        """Fill in the slopes of a plane that lies below the loss, and return its height here.

        It is the tangent, unless a sharp loss rounds its corners over a distance of ``blur``.
        """
        self.respond(scores, m, slopes)
        for k in range(self.outputs(scores)):
            slopes[k, m] = self.derive(scores, slopes, k, m, target)
        return self.total(scores, m, target)

    def round_corner(self, past: float, left: float, right: float, blur: float) -> float:
        """A slope that rises smoothly from ``left`` to ``right`` as ``past`` crosses 0."""
        return (left + right + (right - left) * past / (math.hypot(past, blur) + 1e-300)) / 2


class ClassLoss(Loss):
    """A loss for two classes whose score is read as log-odds."""

    classifies = True
    in_target_units = False
    prior_count = 0.5

    def error_at_most(self, risk: float) -> float:
        """A bound on a predictor's rate of mistakes, given its mean loss. It always holds."""
        return min(risk / self.value(0.0, 1.0), 1.0)

    def excess_error_at_most(self, excess_risk: float) -> float:
        """A bound on the mistakes beyond the Bayes rate, for two classes (Zhang, 2004).

        ``excess_risk`` is counted from the best of all predictors, and not from the best linear
        one. So a regret is not enough.
        """
        return 1.0

    def predict(self, score: float) -> float:
        return 1 / (1 + exp(-score))

    def link(self, prediction: float) -> float:
        return log(max(prediction, 1e-15) / max(1 - prediction, 1e-15))


class ManyClassLoss(ClassLoss):
    """A loss with one score per class. On scores (0, s) it equals its two-class form on s."""

    def link(self, prediction: float) -> float:
        return log(max(prediction, 1e-15))

    def outputs(self, scores: Floats) -> int:
        return scores.shape[0]

    def observed(self, target: float, k: int) -> float:
        return float(target == k)

    def likelihood(self, predictions: Floats, m: int, target: float) -> float:
        return predictions[int(target), m]

    def leader(self, scores: Floats, m: int, excluded: int) -> int:
        """The first class with the highest score, leaving one out (-1 for none)."""
        best = 1 if excluded == 0 else 0
        for k in range(scores.shape[0]):
            if k != excluded and scores[k, m] > scores[best, m]:
                best = k
        return best

    def is_right(self, scores: Floats, m: int, target: float) -> bool:
        return self.leader(scores, m, -1) == target

    def respond(self, scores: Floats, m: int, predictions: Floats) -> None:
        top, total = scores[self.leader(scores, m, -1), m], 0.0
        for k in range(scores.shape[0]):
            predictions[k, m] = exp(scores[k, m] - top)
            total += predictions[k, m]
        for k in range(scores.shape[0]):
            predictions[k, m] /= total

    def respond_four(self, scores: Floats, first: int, predictions: Floats) -> None:
        top, total = lanes.load(scores, (0, first)), lanes.zeros_like(scores)
        for k in range(scores.shape[0]):
            top = lanes.larger(top, lanes.load(scores, (k, first)))
        for k in range(scores.shape[0]):
            lanes.store(predictions, (k, first), lanes.load(scores, (k, first)) - top)
            for m in range(first, first + 4):
                predictions[k, m] = exp(predictions[k, m])
            total += lanes.load(predictions, (k, first))
        share = 1 / total
        for k in range(scores.shape[0]):
            lanes.store(predictions, (k, first), lanes.load(predictions, (k, first)) * share)
