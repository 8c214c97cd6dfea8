"""One small model for each key, on top of the pool that all keys share."""

from typing import Any

import numpy as np

from regretless._engine.supervised.batch import Batch
from regretless._engine.supervised.growth import Regrouping
from regretless._engine.supervised.learner import Learner, Linear
from regretless._engine.supervised.pool.ladder import DENSE_SCALE
from regretless._engine.supervised.pool.members import (
    MEMBERS,
    MIXED,
    note_scores,
    swap_noted,
)
from regretless._engine.supervised.pool.mixer import Mixer
from regretless._engine.supervised.pool.pool import Pool
from regretless._engine.supervised.sampling import sample_weight
from regretless._ground import lanes
from regretless._ground.jit import rare
from regretless._ground.struct import Floats, Singles, Slots, zeros
from regretless._rows import Rows, Shape
from regretless.losses import Loss

#: A key has an intercept, and slopes for this many numeric columns.
MOST_SLOPES = 20
# How far keys may differ, as prior variances in units of the noise: one guess to a lane.
_INTERCEPT_PRIORS = (0.05, 2.0, 3.0, 50.0)
_SLOPE_PRIORS = (0.001, 0.03, 0.6, 12.0)
GUESSES = lanes.WIDTH


class Keyed(Learner):
    """Each key corrects the shared score by Bayesian regression on the standardised columns.

    A key with few rows so stays near the shared model, and an unseen one is the shared model. Four
    priors run side by side. The live mix holds each of them on the steady shared score, the live
    shared score itself, and the first three on that.
    """

    notes = MEMBERS + MIXED
    shared: Pool
    mixer: Mixer
    weights: Singles  # (keys, outputs, features * lanes)
    explained: Singles  # the prior covariance less the present one, as a lower triangle
    standings: Floats
    _loss: Loss
    _features: int
    _priors: Singles
    _gains: Singles
    _lanes: Singles
    _scores: Floats
    _predictions: Floats

    def __init__(self, shape: Shape, loss: Loss, shared: Pool) -> None:
        self.shared, self.scaler, self.mixer = shared, shared.scaler, Mixer(loss, shape.outputs)
        self._loss, self._slots = loss, shape.sparse
        self._features = size = 1 + min(shape.dense, MOST_SLOPES)
        self.weights = np.zeros((shape.groups, shape.outputs, size * GUESSES), np.float32)
        triangle = size * (size + 1) // 2 * GUESSES
        self.explained = np.zeros((shape.groups, shape.outputs, triangle), np.float32)
        slopes = tuple(prior / DENSE_SCALE**2 for prior in _SLOPE_PRIORS)
        self._priors = np.array([_INTERCEPT_PRIORS] + [slopes] * (size - 1), np.float32)
        self._gains, self._lanes = np.zeros_like(self._priors), np.zeros((2, GUESSES), np.float32)
        self._scores, self._predictions = zeros(2, (shape.outputs, MIXED))
        self.standings = np.zeros(GUESSES)

    def _learnt(self) -> list[tuple[str, Any]]:
        """The scaler is the shared pool's, which saves it."""
        return [field for field in super()._learnt() if field[0] != "scaler"]

    def score(self, batch: Batch, i: int, upcoming: int) -> None:
        self.shared.score(batch, i, upcoming)
        if self.shared._is_resting:
            self.shared.ladder.read_dense(self.scaler)
        loss, members, weights, scale = self._loss, self._scores, self.weights, self.shared.target
        group, values = batch.rows.groups[i], self.shared.ladder._values
        best = self.shared.judge.best(self.standings, 0, GUESSES)
        for place in range(0, self.explained.shape[2], 16):
            lanes.prefetch(self.explained, (batch.rows.groups[upcoming], 0, place))
        for k in range(loss.outputs(members)):
            shift = lanes.zeros_like(weights)
            for j in range(self._features if group >= 0 else 0):
                shift += lanes.load(weights, (group, k, j * GUESSES)) * values[j]
            lanes.store(self._lanes, (0, 0), shift)
            members[k, GUESSES] = batch.scores[k, i]
            for guess in range(GUESSES):
                own = scale.unit * self._lanes[0, guess]
                members[k, guess] = scale.plausible(batch.steady_scores[k, i] + own)
                if guess < GUESSES - 1:
                    members[k, GUESSES + 1 + guess] = scale.plausible(batch.scores[k, i] + own)
            batch.steady_scores[k, i] = members[k, best]
        for first in range(0, MIXED, 4):
            loss.respond_four(members, first, self._predictions)
        self.mixer.mix(self._predictions, batch.scores, batch.predictions, i)

    def note(self, batch: Batch, i: int) -> None:
        self.shared.note(batch, i)
        note_scores(batch, i, MEMBERS, self._scores)

    def update(self, batch: Batch, i: int, is_last: bool) -> bool:
        shared, loss, clips = self.shared, self._loss, self.shared.clips
        group, target = batch.rows.groups[i], batch.targets[i]
        shared.update(batch, i, is_last)
        self.rows, self.clips = shared.rows, shared.clips
        if batch.repeated or shared.clips > clips or shared.target._restarted or group < 0:
            return True
        heft = batch.weight(i) / shared.mean_weight
        for k in range(loss.outputs(self._scores)):
            self.teach(group, k, target, heft)
        if shared._is_resting and not sample_weight(self.rows, 0, 4):
            return True
        if len(batch.steps):
            self.swap_issued(batch, i)
        self.mixer.update(self._predictions, target, heft * shared.caution())
        fade = 1 - 4 / (self.rows + 4)
        for guess in range(GUESSES):
            value = heft * loss.total(self._scores, guess, target)
            self.standings[guess] = fade * self.standings[guess] + value
        return True

    @rare
    def swap_issued(self, batch: Batch, i: int) -> None:
        swap_noted(batch, i, MEMBERS, self._loss, self._scores, self._predictions)

    def teach(self, group: int, k: int, target: float, heft: float) -> None:
        """A Kalman step for each prior."""
        loss, shared, gains, explained = self._loss, self.shared, self._gains, self.explained
        values, scores, predictions = shared.ladder._values, self._scores, self._predictions
        usual = shared.stiffness + 1e-300 if loss.in_target_units else 1.0
        for guess in range(GUESSES):
            slope = loss.derive(scores, predictions, k, guess, target)
            stiffness = loss.resist(scores, predictions, k, guess, target, shared.noise)
            precision = heft * stiffness / usual
            cap = min(1.0, 1e4 / (precision + 1e-300))  # float32 can hold no surer a belief
            self._lanes[0, guess] = cap * heft * slope / (usual * shared.target.unit)
            self._lanes[1, guess] = cap * precision
        place = 0
        for a in range(self._features):
            gain = lanes.load(self._priors, (a, 0)) * values[a]
            for b in range(a):
                known = lanes.load(explained, (group, k, place + b * GUESSES))
                gain -= known * values[b]
                lanes.store(gains, (b, 0), lanes.load(gains, (b, 0)) - known * values[a])
            place += (a + 1) * GUESSES
            gain -= lanes.load(explained, (group, k, place - GUESSES)) * values[a]
            lanes.store(gains, (a, 0), gain)
        variance = lanes.zeros_like(gains)
        for a in range(self._features):
            variance += lanes.load(gains, (a, 0)) * values[a]
        precisions = lanes.load(self._lanes, (1, 0))
        pull = lanes.load(self._lanes, (0, 0)) / (1 + precisions * variance)
        for a in range(self._features):
            at = (group, k, a * GUESSES)
            lanes.store(
                self.weights, at, lanes.load(self.weights, at) - lanes.load(gains, (a, 0)) * pull
            )
        # Once a row hardly changes a key's covariance, a sample of the rows will do for that.
        is_news = lanes.bits(precisions * variance, 1 / 32)
        share = 1.0 if is_news else sample_weight(self.rows, 0, 4)
        if share:
            self.explain(group, k, share * precisions / (1 + share * precisions * variance), share)

    def explain(self, group: int, k: int, strength: lanes.Lanes, share: float) -> None:
        gains, explained, place = self._gains, self.explained, 0
        # Forgetting a little keeps the covariance positive in float32, and follows drift.
        keep = 1 - 4e-6 * share
        for a in range(self._features):
            gain = lanes.load(gains, (a, 0)) * strength
            for b in range(a + 1):
                known = lanes.load(explained, (group, k, place)) + gain * lanes.load(gains, (b, 0))
                lanes.store(explained, (group, k, place), known * keep)
                place += GUESSES

    def group_shares(self, rows: Rows) -> Floats:
        scaler, slopes = self.scaler, slice(self._features - 1)
        gain = (DENSE_SCALE * scaler.gain * scaler.inverse_unit)[slopes]
        standard = np.nan_to_num((rows.dense[:, slopes] - scaler.centres()[slopes]) * gain)
        features = np.column_stack([np.ones(len(rows)), standard]) * (rows.groups >= 0)[:, None]
        weights = self.weights[:, :, self.standings.argmin() :: GUESSES][rows.groups]
        return self.shared.target.unit * weights.transpose(0, 2, 1) * features[:, :, None]

    def head_model(self) -> Linear:
        return self.shared.head_model()

    def tail_weights(self, slots: Slots | slice) -> Floats:
        return self.shared.tail_weights(slots)

    def reserve(self, longest_tail: int) -> None:
        self.shared.reserve(longest_tail)

    def is_settled(self) -> bool:
        return True  # a second pass would count each key's few rows twice

    def regroup(self, outputs: Regrouping) -> None:
        self.shared.regroup(outputs)
        self.weights = outputs.apply(self.weights, 1)
        self.explained = outputs.apply(self.explained, 1, signed=False)
