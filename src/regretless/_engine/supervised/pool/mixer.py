"""The live read-out: exponential weights with fixed share (Herbster and Warmuth, 1998)."""

import math

import numpy as np

from regretless._engine.supervised.pool.members import MIXED
from regretless._ground import lanes
from regretless._ground.jit import helper
from regretless._ground.struct import Floats, Struct
from regretless.losses import Loss
from regretless.rules._share import fixed_share

_MEMORY = 200  # rows over which the scale of the loss is averaged
_NUDGE = 0.25


@helper
def _decay(x: float) -> float:
    """``exp(-x)`` within 3% up to 1.5, and never 0, in a tenth of the instructions."""
    root = 1 / (1 + min(x, 1e9) * (1 / 4 + min(x, 1e9) / 32))
    return (root * root) * (root * root)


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
    _scores: Floats  # (outputs, 1): the last mix
    _predictions: Floats

    def __init__(self, loss: Loss, outputs: int) -> None:
        self._nudged = np.zeros((outputs, MIXED))
        self._scores, self._predictions = np.zeros((outputs, 1)), np.zeros((outputs, 1))
        self._loss, self.weights, self._losses = loss, np.full(MIXED, 1 / MIXED), np.zeros(MIXED)

    def average(self, members: Floats, k: int) -> float:
        # Summed as differences, so that members who agree give exactly their common value.
        first, lead = members[k, 0], lanes.zeros_like(members)
        for m in range(0, MIXED, lanes.WIDTH):
            lead += lanes.load(self.weights, (m,)) * (lanes.load(members, (k, m)) - first)
        return first + lanes.total(lead)

    def mix(self, members: Floats, scores: Floats, predictions: Floats, i: int) -> None:
        outputs = self._loss.outputs(scores)
        for k in range(outputs):
            self._predictions[k, 0] = self.average(members, k)
        for k in range(outputs):
            self._scores[k, 0] = self._loss.link(self._predictions[k, 0])
        for k in range(outputs):
            scores[k, i], predictions[k, i] = self._scores[k, 0], self._predictions[k, 0]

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
                weights[m] *= _decay(rate * (losses[m] - least))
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
