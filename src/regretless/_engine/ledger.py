"""The record of how predictions fared before their rows were learnt."""

import math

import numpy as np

from regretless._engine.growth import Regrouping
from regretless._engine.learner import BASELINE, LIVE, STEADY
from regretless._ground.struct import Floats, Integers, Struct
from regretless.losses import Loss

_BINS = 4096


class Ledger(Struct):
    """Sums over the labelled rows, always with their true targets."""

    rows: int
    loss: float
    steady_loss: float
    baseline_loss: float
    observed: Floats  # the sum of the targets, or each class's count
    right: int
    squared_error: float
    absolute_error: float
    histogram: Integers  # of scores, by class, for the AUC
    last_target: float
    rises: int
    falls: int
    _loss: Loss

    def __init__(self, outputs: int, loss: Loss) -> None:
        self._loss, self.observed = loss, np.zeros(outputs)
        self.histogram = np.zeros((2, _BINS if loss.classifies else 0), np.int64)

    def record(self, scores: Floats, predictions: Floats, target: float, value: float) -> None:
        """Enter a row whose live scores lost ``value``."""
        loss = self._loss
        self.loss += value
        self.baseline_loss += self.baseline(scores, predictions, target)
        if loss.classifies:
            self.right += loss.is_right(scores, LIVE, target)
            if loss.outputs(scores) == 1:
                squashed = scores[0, LIVE] / (1 + abs(scores[0, LIVE]))
                self.histogram[int(target > 0), int((1 + squashed) * (_BINS - 1) / 2 + 0.5)] += 1
        else:
            error = predictions[0, LIVE] - target
            self.squared_error += error * error
            self.absolute_error += abs(error)
        if self.rows:
            self.rises += target > self.last_target
            self.falls += target < self.last_target
        self.last_target = target
        self.rows += 1

    def record_steady(self, scores: Floats, target: float) -> None:
        self.steady_loss += self._loss.total(scores, STEADY, target)

    def baseline(self, scores: Floats, predictions: Floats, target: float) -> float:
        """The loss of predicting the running mean, which then takes in this target."""
        loss, observed = self._loss, self.observed
        outputs = loss.outputs(scores)
        share = 1 / max(self.rows + loss.prior_count * max(outputs, 2), 1)
        for k in range(outputs):
            predictions[k, BASELINE] = (observed[k] + loss.prior_count) * share
            observed[k] += loss.observed(target, k)
        if loss.is_log_loss:
            return -math.log(loss.likelihood(predictions, BASELINE, target))
        for k in range(outputs):
            scores[k, BASELINE] = loss.link(predictions[k, BASELINE])
        return loss.total(scores, BASELINE, target)

    def auc(self) -> float | None:
        """The chance that a positive row outscored a negative one. Rows in one bin tie."""
        negatives, positives = self.histogram.astype(float)
        pairs = negatives.sum() * positives.sum()
        return float(positives @ (negatives.cumsum() - negatives / 2) / pairs) if pairs else None

    def regroup(self, outputs: Regrouping) -> None:
        observed = outputs.apply(self.observed, 0, signed=False)
        if outputs.reference is not None:
            observed[outputs.reference] = self.rows - self.observed[0]
            self.last_target = (
                outputs.reference if self.last_target < 0 else outputs.sources.argmax()
            )
        elif outputs.sign < 0:
            observed, self.last_target = self.rows - observed, -self.last_target
            self.histogram = self.histogram[::-1, ::-1].copy()
        elif len(observed) > 1:
            self.last_target = (outputs.sources == self.last_target).argmax()
        self.observed = observed
