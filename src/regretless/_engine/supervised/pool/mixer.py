"""The live read-out: exponential weights with fixed share (Herbster and Warmuth, 1998)."""

import math

import numpy as np

from regretless._engine.supervised.pool.members import MIXED
from regretless._ground.maths import exp
from regretless._ground.struct import Floats, Struct
from regretless.losses import Loss
from regretless.rules._share import fixed_share

_MEMORY = 200  # rows over which the scale of the loss is averaged
_NUDGE = 0.25


class Mixer(Struct):
    """Averages the members' predictions.

    For log loss this is the Aggregating Algorithm. Under other losses a member is judged by what it
    would add to the mix, which seeks the best blend and not the best member. Those losses are
    divided by their recent size, which frees the weights of the target's units but proves no bound.
    """

    weights: Floats
    rows: int
    recent_loss: float
    recent_pace: float
    _loss: Loss
    _losses: Floats
    _nudged: Floats

    def __init__(self, loss: Loss, outputs: int) -> None:
        self._nudged = np.zeros((outputs, MIXED))
        self._loss, self.weights, self._losses = loss, np.full(MIXED, 1 / MIXED), np.zeros(MIXED)

    def average(self, members: Floats, k: int) -> float:
        # Summed as differences, so that members who agree give exactly their common value.
        lead = 0.0
        for m in range(1, MIXED):
            lead += self.weights[m] * (members[k, m] - members[k, 0])
        return members[k, 0] + lead

    def mix(self, members: Floats, scores: Floats, predictions: Floats, i: int) -> None:
        for k in range(self._loss.outputs(scores)):
            predictions[k, i] = self.average(members, k)
            scores[k, i] = self._loss.link(predictions[k, i])

    def update(self, predictions: Floats, target: float, pace: float) -> None:
        """``pace`` scales the row's say: its relative weight, and less if labels are late."""
        loss, weights, losses = self._loss, self.weights, self._losses
        self.rows += 1
        if loss.is_log_loss:
            for m in range(MIXED):
                likelihood = loss.likelihood(predictions, m, target) + 1e-15
                weights[m] *= likelihood if pace == 1 else likelihood ** min(pace, 8.0)
        else:
            self.judge_nudges(predictions, target)
            least, mean = math.inf, 0.0
            for m in range(MIXED):
                least, mean = min(least, losses[m]), mean + weights[m] * losses[m]
            self.recent_loss += (pace * mean - self.recent_loss) / min(self.rows, _MEMORY)
            self.recent_pace += (pace - self.recent_pace) / min(self.rows, _MEMORY)
            rate = pace * self.recent_pace / (4 * self.recent_loss + 1e-300)
            for m in range(MIXED):
                weights[m] *= exp(rate * (least - losses[m]))
        fixed_share(weights, MIXED, 1 / (self.rows + 1))

    def judge_nudges(self, predictions: Floats, target: float) -> None:
        """The loss of the mix, were it moved a little toward each member."""
        loss, nudged = self._loss, self._nudged
        for k in range(loss.outputs(nudged)):
            mix = self.average(predictions, k)
            for m in range(MIXED):
                nudged[k, m] = loss.link(mix + _NUDGE * (predictions[k, m] - mix))
        for m in range(MIXED):
            self._losses[m] = loss.total(nudged, m, target)
