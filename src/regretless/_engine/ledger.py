"""The record of how predictions fared before their rows were learnt."""

import math

import numpy as np

from regretless._engine.batch import Batch
from regretless._engine.growth import Regrouping
from regretless._ground.struct import Floats, Integers, Struct
from regretless.losses import Loss

LIVE, STEADY, BASELINE = range(3)
_BINS = 4096


class Ledger(Struct):
    """Sums over the labelled rows, always with their true targets."""

    rows: int
    sums: Floats  # of the live, steady and baseline losses
    #: Log losses are multiplied up as likelihoods, to spare a logarithm a row.
    likelihoods: Floats
    observed: Floats  # the sum of the targets, or each class's count
    right: int
    squared_error: float
    absolute_error: float
    histogram: Integers  # of scores, by class, for the AUC
    last_target: float
    rises: int
    falls: int
    _loss: Loss
    _scores: Floats  # (outputs, 3)
    _predictions: Floats

    def __init__(self, outputs: int, loss: Loss) -> None:
        self._loss, self.observed = loss, np.zeros(outputs)
        self.sums, self.likelihoods = np.zeros(3), np.ones(3)
        self._scores, self._predictions = np.zeros((2, outputs, 3))
        self.histogram = np.zeros((2, _BINS if loss.classifies else 0), np.int64)

    def record(self, batch: Batch, i: int) -> None:
        loss, scores, predictions = self._loss, self._scores, self._predictions
        target, same = batch.targets[i], True
        for k in range(loss.outputs(scores)):
            scores[k, LIVE], scores[k, STEADY] = batch.scores[k, i], batch.steady_scores[k, i]
            predictions[k, LIVE] = predictions[k, STEADY] = batch.predictions[k, i]
            same &= scores[k, LIVE] == scores[k, STEADY]
        if loss.is_log_loss and not same:
            loss.respond(scores, STEADY, predictions)
        self.predict_baseline(scores, predictions, target)
        for model in range(3):
            self.enter(scores, predictions, model, target)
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

    def enter(self, scores: Floats, predictions: Floats, model: int, target: float) -> None:
        loss, likelihoods = self._loss, self.likelihoods
        likelihood = loss.likelihood(predictions, model, target) if loss.is_log_loss else 0.0
        # A smaller likelihood, computed as 1 - p, has lost digits. The baseline has no score.
        if likelihood > 1e-4 or (loss.is_log_loss and model == BASELINE):
            likelihoods[model] *= likelihood
            if likelihoods[model] < 1e-200:
                self.sums[model] -= math.log(likelihoods[model])
                likelihoods[model] = 1.0
        else:
            self.sums[model] += loss.total(scores, model, target)

    def predict_baseline(self, scores: Floats, predictions: Floats, target: float) -> None:
        """Predict the running mean, which then takes in this target."""
        loss, observed = self._loss, self.observed
        outputs = loss.outputs(scores)
        share = 1 / max(self.rows + loss.prior_count * max(outputs, 2), 1)
        for k in range(outputs):
            predictions[k, BASELINE] = (observed[k] + loss.prior_count) * share
            observed[k] += loss.observed(target, k)
            if not loss.is_log_loss:
                scores[k, BASELINE] = loss.link(predictions[k, BASELINE])

    def total(self, model: int) -> float:
        """The summed loss of the ``LIVE``, ``STEADY`` or ``BASELINE`` predictions."""
        return float(self.sums[model] - math.log(self.likelihoods[model]))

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
                outputs.reference if self.last_target < 0 else int(outputs.sources.argmax())
            )
        elif outputs.sign < 0:
            observed, self.last_target = self.rows - observed, -self.last_target
            self.histogram = self.histogram[::-1, ::-1].copy()
        elif len(observed) > 1:
            self.last_target = (outputs.sources == self.last_target).argmax()
        self.observed = observed
