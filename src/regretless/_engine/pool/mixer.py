"""The live read-out: exponential weights with fixed share (Herbster and Warmuth, 1998)."""

import math

import numpy as np

from regretless._engine.pool.members import MIXED
from regretless._ground.maths import exp
from regretless._ground.struct import Floats, Struct
from regretless.losses import Loss
from regretless.rules._share import fixed_share

_MEMORY = 200  # rows over which the scale of the loss is averaged


class Mixer(Struct):
    """Averages the members' predictions.

    For log loss this is the Aggregating Algorithm. Other losses are divided by their recent size,
    which frees the weights of the target's units but proves no bound.
    """

    weights: Floats
    rows: int
    recent_loss: float
    _loss: Loss
    _losses: Floats

    def __init__(self, loss: Loss) -> None:
        self._loss, self.weights, self._losses = loss, np.full(MIXED, 1 / MIXED), np.zeros(MIXED)

    def mix(self, members: Floats, scores: Floats, predictions: Floats, i: int) -> None:
        loss, weights = self._loss, self.weights
        for k in range(loss.outputs(scores)):
            # Summed as differences, so that members who agree give exactly their common value.
            lead = 0.0
            for m in range(1, MIXED):
                lead += weights[m] * (members[k, m] - members[k, 0])
            predictions[k, i] = members[k, 0] + lead
            scores[k, i] = loss.link(predictions[k, i])

    def update(self, scores: Floats, predictions: Floats, target: float) -> None:
        loss, weights, losses = self._loss, self.weights, self._losses
        self.rows += 1
        if loss.is_log_loss:
            for m in range(MIXED):
                weights[m] *= loss.likelihood(predictions, m, target) + 1e-15
        else:
            least, mean = math.inf, 0.0
            for m in range(MIXED):
                losses[m] = loss.total(scores, m, target)
                least, mean = min(least, losses[m]), mean + weights[m] * losses[m]
            self.recent_loss += (mean - self.recent_loss) / min(self.rows, _MEMORY)
            rate = 1 / (4 * self.recent_loss + 1e-300)
            for m in range(MIXED):
                weights[m] *= exp(rate * (least - losses[m]))
        fixed_share(weights, MIXED, 1 / (self.rows + 1))
