"""One small model for each key, on top of the pool that all keys share."""

from typing import Any

import numpy as np

from regretless._engine.supervised.batch import Batch
from regretless._engine.supervised.learner import Learner, Linear
from regretless._engine.supervised.pool.corrections import GUESSES, Corrections
from regretless._engine.supervised.pool.members import (
    MEMBERS,
    MIXED,
    note_scores,
    swap_noted,
)
from regretless._engine.supervised.pool.mixer import Mixer
from regretless._engine.supervised.pool.pool import Pool
from regretless._engine.supervised.regrouping import Regrouping
from regretless._engine.supervised.sampling import sample_weight
from regretless._ground import lanes
from regretless._ground.jit import rare
from regretless._ground.struct import Floats, Slots, zeros
from regretless._rows import Rows, Shape
from regretless.losses import Loss


class Keyed(Learner):
    """Each key corrects the shared score by Bayesian regression on the standardised columns.

    A key with few rows so stays near the shared model, and an unseen one is the shared model. Four
    priors run side by side. The live mix holds each of them on the steady shared score, the
    first three on the live shared score, and that score itself.
    """

    notes = MEMBERS + MIXED
    shared: Pool
    mixer: Mixer
    corrections: Corrections
    standings: Floats
    _loss: Loss
    _lessons: Floats  # (2, guesses): slopes and stiffnesses
    _on_live: Floats  # 1 for a guess that is also tried on the live score
    _scores: Floats
    _predictions: Floats

    def __init__(self, shape: Shape, loss: Loss, shared: Pool) -> None:
        self.shared, self.scaler, self.mixer = shared, shared.scaler, Mixer(loss, shape.outputs)
        self._loss, self._slots = loss, shape.sparse
        self.corrections, self._lessons = Corrections(shape), np.zeros((2, GUESSES))
        self._scores, self._predictions = zeros(2, (shape.outputs, MIXED))
        self.standings, self._on_live = np.zeros(GUESSES), np.array([1.0, 1.0, 1.0, 0.0])

    def _learnt(self) -> list[tuple[str, Any]]:
        """The scaler is the shared pool's, which saves it."""
        return [field for field in super()._learnt() if field[0] != "scaler"]

    def score(self, batch: Batch, i: int, upcoming: int) -> None:
        self.shared.score(batch, i, upcoming)
        loss, members, scale = self._loss, self._scores, self.shared.target
        best = self.shared.judge.best(self.standings, 0, GUESSES)
        self.corrections.read(self.scaler)
        self.corrections.expect(batch.rows.groups[upcoming])
        for k in range(loss.outputs(members)):
            shifts = self.corrections.score(batch.rows.groups[i], k)
            own = scale.unit * lanes.like(shifts, members)
            lanes.store(members, (k, 0), scale.all_plausible(batch.steady_scores[k, i] + own))
            on_live = batch.scores[k, i] + lanes.load(self._on_live, (0,)) * own
            lanes.store(members, (k, GUESSES), scale.all_plausible(on_live))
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
        if self.scaler._unusual or sample_weight(self.rows, 1024, 64):
            self.corrections.follow(self.scaler)
            self.corrections.read(self.scaler)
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
        loss, shared, scores, predictions = self._loss, self.shared, self._scores, self._predictions
        for guess in range(GUESSES):
            self._lessons[0, guess] = loss.derive(scores, predictions, k, guess, target)
            self._lessons[1, guess] = loss.resist(
                scores, predictions, k, guess, target, shared.noise
            )
        scale = heft / (shared.stiffness + 1e-300) if loss.in_target_units else heft
        precisions = scale * lanes.load(self._lessons, (1, 0))
        caps = lanes.smaller(1.0, 1e4 / (precisions + 1e-300))  # float32 can hold no surer a belief
        slopes = caps * (scale / shared.target.unit) * lanes.load(self._lessons, (0, 0))
        singles = self.corrections.weights
        self.corrections.learn(
            group,
            k,
            lanes.like(slopes, singles),
            lanes.like(caps * precisions, singles),
            sample_weight(self.rows, 0, 4),
        )

    def finish(self) -> None:
        self.shared.finish()

    def group_shares(self, rows: Rows) -> Floats:
        own = self.corrections
        features = own.features_of(self.scaler, rows.dense) * (rows.groups >= 0)[:, None]
        weights = own.weights[:, :, self.standings.argmin() :: GUESSES][rows.groups]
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
        self.corrections.regroup(outputs)
