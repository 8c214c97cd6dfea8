"""The record of how predictions fared before their rows were learnt."""

import math

import numpy as np

from regretless._engine.supervised.batch import Batch
from regretless._engine.supervised.regrouping import Regrouping
from regretless._ground.struct import Floats, Struct, zeros
from regretless.losses import Loss

LIVE, STEADY, BASELINE = range(3)
_BINS = 4096


class Ledger(Struct):
    """Weighted sums over the labelled rows, always with their true targets."""

    rows: int
    weight: float
    sums: Floats  # of the live, steady and baseline losses
    #: Log losses are multiplied up as likelihoods, to spare a logarithm a row.
    likelihoods: Floats
    observed: Floats  # the sum of the targets, or each class's count
    right: float
    squared_error: float
    absolute_error: float
    histogram: Floats  # of scores, by class, for the AUC
    last_target: float
    rises: int
    falls: int
    _loss: Loss
    _scores: Floats  # (outputs, 3)
    _predictions: Floats

    def __init__(self, outputs: int, loss: Loss) -> None:
        self._loss, self.observed = loss, np.zeros(outputs)
        self.sums, self.likelihoods = np.zeros(3), np.ones(3)
        self._scores, self._predictions = zeros(2, (outputs, 3))
        self.histogram = np.zeros((2, _BINS if loss.classifies else 0))

    def record(self, batch: Batch, i: int) -> None:
        loss, scores, predictions = self._loss, self._scores, self._predictions
        target, weight, same = batch.targets[i], batch.weight(i), True
        for k in range(loss.outputs(scores)):
            scores[k, LIVE], scores[k, STEADY] = batch.scores[k, i], batch.steady_scores[k, i]
            predictions[k, LIVE] = predictions[k, STEADY] = batch.predictions[k, i]
            same &= scores[k, LIVE] == scores[k, STEADY]
        if loss.is_log_loss and not same:
            loss.respond(scores, STEADY, predictions)
        self.predict_baseline(target, weight)
        for model in range(3):
            self.enter(model, target, weight)
        if loss.classifies:
            self.right += weight * loss.is_right(scores, LIVE, target)
            if loss.outputs(scores) == 1:
                squashed = scores[0, LIVE] / (1 + abs(scores[0, LIVE]))
                squashed = squashed if abs(squashed) <= 1 else 0.0  # NaN would index anywhere
                place = int((1 + squashed) * (_BINS - 1) / 2 + 0.5)
                self.histogram[int(target > 0), place] += weight
        else:
            error = predictions[0, LIVE] - target
            self.squared_error += weight * error * error
            self.absolute_error += weight * abs(error)
        if self.rows:
            self.rises += target > self.last_target
            self.falls += target < self.last_target
        self.last_target = target
        self.rows += 1
        self.weight += weight

    def enter(self, model: int, target: float, weight: float) -> None:
        loss, likelihoods = self._loss, self.likelihoods
        likelihood = loss.likelihood(self._predictions, model, target) if loss.is_log_loss else 0.0
        # A small likelihood, computed as 1 - p, has lost digits. But the baseline has no score.
        if not (likelihood > 1e-4 or (loss.is_log_loss and model == BASELINE)):
            self.sums[model] += weight * loss.total(self._scores, model, target)
        elif weight == 1 and likelihoods[model] > 1e-200:
            likelihoods[model] *= likelihood
        else:
            self.sums[model] -= weight * math.log(likelihood) + math.log(likelihoods[model])
            likelihoods[model] = 1.0

    def running_mean(self, k: int) -> float:
        """The mean target or a class's share, eased toward a prior that weighs about one row."""
        loss, mean_weight = self._loss, self.weight / self.rows if self.rows else 1.0
        prior = loss.prior_count * mean_weight
        total = self.weight + prior * max(loss.outputs(self._scores), 2)
        return (self.observed[k] + prior) / total if total > 0 else 0.0

    def predict_baseline(self, target: float, weight: float) -> None:
        """Predict the running mean, which then takes in this target."""
        loss = self._loss
        for k in range(loss.outputs(self._scores)):
            self._predictions[k, BASELINE] = self.running_mean(k)
            self.observed[k] += weight * loss.observed(target, k)
            if not loss.is_log_loss:
                self._scores[k, BASELINE] = loss.link(self._predictions[k, BASELINE])

    def is_sound(self) -> bool:
        """Whether figures from a file could have come from real rows."""
        counts = np.append(self.histogram, [self.rows, self.weight, self.squared_error])
        lowest = 0 if self._loss.classifies else -np.inf
        has_weight = (self.weight > 0) == (self.rows > 0)
        return bool(
            has_weight
            and (counts >= 0).all()
            and (self.likelihoods > 1e-250).all()
            and (self.observed >= lowest).all()
            and (not self._loss.classifies or self.observed.sum() <= self.weight * (1 + 1e-9))
        )

    def total(self, model: int) -> float:
        """The summed loss of the ``LIVE``, ``STEADY`` or ``BASELINE`` predictions."""
        return float(self.sums[model] - math.log(self.likelihoods[model]))

    def auc(self) -> float | None:
        """The chance that a positive row outscored a negative one. Rows in one bin tie."""
        negatives, positives = self.histogram
        pairs = negatives.sum() * positives.sum()
        return float(positives @ (negatives.cumsum() - negatives / 2) / pairs) if pairs else None

    def regroup(self, outputs: Regrouping) -> None:
        observed = outputs.apply(self.observed, 0, signed=False)
        if outputs.reference is not None:
            observed[outputs.reference] = self.weight - self.observed[0]
            self.last_target = (
                outputs.reference if self.last_target < 0 else int(outputs.sources.argmax())
            )
        elif outputs.sign < 0:
            observed, self.last_target = self.weight - observed, -self.last_target
            self.histogram = self.histogram[::-1, ::-1].copy()
        elif len(observed) > 1:
            self.last_target = (outputs.sources == self.last_target).argmax()
        self.observed = observed
