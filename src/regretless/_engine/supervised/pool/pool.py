"""The pool: who scores a row, and in what order they learn from it."""

import math

import numpy as np

from regretless._engine.scaler import Scaler
from regretless._engine.supervised.batch import Batch
from regretless._engine.supervised.learner import Learner, Linear
from regretless._engine.supervised.pool.judge import Judge
from regretless._engine.supervised.pool.ladder import DENSE_SCALE, Ladder
from regretless._engine.supervised.pool.members import (
    MEMBERS,
    MIXED,
    NEWTON,
    note_scores,
    swap_noted,
)
from regretless._engine.supervised.pool.mixer import Mixer
from regretless._engine.supervised.pool.newton import NARROW, Newton
from regretless._engine.supervised.pool.rest import Rest
from regretless._engine.supervised.pool.target import TargetScale
from regretless._engine.supervised.pool.trackers import Trackers
from regretless._engine.supervised.regrouping import Regrouping
from regretless._engine.supervised.sampling import sample_weight, scrambled
from regretless._ground import lanes
from regretless._ground.jit import rare
from regretless._ground.struct import Floats, Singles, Slots, zeros
from regretless._rows import Rows, Shape
from regretless.losses import Loss

_PRIOR_VARIANCE = 2.0  # of a standardised weight, in typical scores squared
#: With more classes, a row teaches Newton a sample of them, drawn in proportion to their slopes.
_LIKELY_CLASSES = 16
_ROWS_A_COLUMN = 32  # that Newton needs to show what it can do
_CACHEFUL = 4096  # slots
_WOBBLY = 1024  # Newton's first rows, whose errors say nothing of the stream


class Pool(Learner):
    """A ladder of AdaGrad steps, a second-order model, and three trackers of recent errors.

    A row's ``heft`` is its weight over the mean weight, so the weights' own scale never matters.
    """

    notes = MEMBERS
    target: TargetScale
    ladder: Ladder
    newton: Newton
    mixer: Mixer
    judge: Judge
    trackers: Trackers
    rest: Rest
    waiting: int  # rows whose labels are late
    mean_weight: float
    noise: float  # Newton's recent mean absolute error, squared slope and stiffness
    squared_slope: float
    stiffness: float
    _loss: Loss
    _l1: float
    _l2: float
    _scores: Floats  # (outputs, members)
    _predictions: Floats
    _slopes: Floats  # (outputs, members that are mixed)
    _stiffnesses: Floats
    _newton_slopes: Floats
    _is_resting: bool  # Newton alone has scored this row

    def __init__(self, shape: Shape, loss: Loss, l2: float, l1: float) -> None:
        self._loss, self._l1, self._l2, self._slots = loss, l1, l2, shape.sparse
        self.scaler, self.target = Scaler(shape.dense, widest=8 / DENSE_SCALE), TargetScale(loss)
        self.ladder, self.newton = Ladder(shape), Newton(shape)
        self.mixer, self.judge = Mixer(loss, shape.outputs), Judge(loss)
        self.trackers, self.rest = Trackers(shape.outputs), Rest(shape.outputs)
        self._slopes, self._stiffnesses = zeros(2, (shape.outputs, MIXED))
        self._newton_slopes = np.zeros(shape.outputs)
        self._scores, self._predictions = zeros(2, (shape.outputs, MEMBERS))

    def steady(self) -> int:
        """The steady member. Under ``l1`` only Newton's zeros are exact, so it serves if it can."""
        return NEWTON if self._l1 > 0 and not self.newton.overflowed else self.judge.choice()

    def score(self, batch: Batch, i: int, upcoming: int) -> None:
        loss, newton, rows = self._loss, self.newton, batch.rows
        self.scaler.read(rows.dense, i)
        self.ladder.read_tail(rows, i, upcoming)
        newton.read_dense(self.scaler)
        newton.read_tail(rows, i, self.ladder)
        rows.prefetch_dense(upcoming)
        self._is_resting = self.rest.left > 0 and newton._complete and self.may_rest(batch)
        if not self._is_resting:
            self.score_all(batch, i)
            return
        for k in range(loss.outputs(self._scores)):
            score = self.newton_score(k)
            self._scores[k, NEWTON] = batch.scores[k, i] = batch.steady_scores[k, i] = score
        loss.respond(self._scores, NEWTON, self._predictions)
        for k in range(loss.outputs(self._scores)):
            batch.predictions[k, i] = self._predictions[k, NEWTON]

    def newton_score(self, k: int) -> float:
        own = self.newton.score(k, self.ladder, self.judge.rung(), self.target.unit)
        return self.target.plausible(self.target.base + own)

    def may_rest(self, batch: Batch) -> bool:
        """Late labels and further passes need every member's scores."""
        is_plain = not (batch.repeated or len(batch.steps))
        return is_plain and not self.newton.overflowed and self.steady() == NEWTON

    def score_all(self, batch: Batch, i: int) -> None:
        loss, ladder, target = self._loss, self.ladder, self.target
        members, steady = self._scores, self.steady()
        ladder.read_dense(self.scaler)
        for k in range(loss.outputs(members)):
            rungs, averages = ladder.score(k)
            lanes.store(members, (k, 0), target.from_ladder(lanes.like(rungs, members)))
            lanes.store(members, (k, MIXED), target.from_ladder(lanes.like(averages, members)))
            own = self.newton_score(k)
            score = batch.steady_scores[k, i] = own if steady == NEWTON else members[k, steady]
            tracked = target.all_plausible(
                target.base + self.trackers.scores(k, score - target.base)
            )
            lanes.store(members, (k, NEWTON), lanes.with_first(tracked, own))
        for first in range(0, MIXED, 4):
            loss.respond_four(members, first, self._predictions)
        self.mixer.mix(self._predictions, batch.scores, batch.predictions, i)

    def update(self, batch: Batch, i: int, is_last: bool) -> bool:
        rows, target, weight = batch.rows, batch.targets[i], batch.weight(i)
        scaler, ladder, newton = self.scaler, self.ladder, self.newton
        share = sample_weight(self.rows, 1024, 64 if self._is_resting else 16)
        self.rows += 1
        self.waiting = max(self.waiting - 1, 0)
        if weight != self.mean_weight:
            self.mean_weight += (weight - self.mean_weight) / self.rows
        heft = 1.0 if weight == self.mean_weight else weight / self.mean_weight
        clipped, spoiled = 0, newton._clipped
        if share > 0 or scaler._unusual:
            spoiled |= self.rescale(rows, i, share) or scaler._clipped > 0
            clipped += scaler._clipped
        if ladder._unusual:
            clipped += ladder.adapt_tail(rows, i)
        if not self._loss.classifies:
            target = self.target.observe(target, share * heft)
            clipped += self.target._clipped
            spoiled |= self.target._clipped
            if self.target._restarted:
                self.start_afresh()
        self.clips += 0 if batch.repeated else clipped
        pull = 0.0 if newton.overflowed else self.newton_pull(target, heft)
        if not (batch.repeated or clipped):  # how members fare on a wild row says nothing
            if not newton.overflowed and newton.rows > _WOBBLY:
                self.rest.watch(self._newton_slopes, self._loss.outputs(self._scores), pull)
            if not self._is_resting:
                self.appraise(batch, i, target, share, heft, pull)
        newton.note_seats()
        newton.rows += 1
        is_outdone = self.is_newton_outdone()
        share = sample_weight(newton.rows, 2048 if is_outdone else 32768 + 512 * newton.active, 16)
        # Sampling must not skip a row that pulls hard, as a rare event does.
        share = 1.0 if pull > 5 * self.squared_slope * self._loss.outputs(self._scores) else share
        # A clipped value is a lie about the row, and least squares would never forget it.
        if share > 0 and not spoiled:
            self.teach_newton(target, share * heft, weight * share)
        if newton.is_due(6 if is_outdone else 1) or heft > 100 or (is_last and batch.ends_fit):
            self.refit()
        if self.target.spread > 0 and not self._is_resting:
            self.teach_others(rows, target, heft, not clipped)
        return True

    def is_newton_outdone(self) -> bool:
        """Whether the features that Newton lacks matter so much that it is of no use for now."""
        is_idle = self.steady() != NEWTON and self.mixer.weights[NEWTON] < 0.01
        has_had_a_chance = self.newton.rows > NARROW + _ROWS_A_COLUMN * (self.newton._head - 1)
        return self.newton.overflowed and is_idle and has_had_a_chance

    def newton_pull(self, target: float, heft: float) -> float:
        """Fill in Newton's weighted slopes, and return the sum of their squares."""
        loss, scores, pull = self._loss, self._scores, 0.0
        for k in range(loss.outputs(scores)):
            slope = heft * loss.derive(scores, self._predictions, k, NEWTON, target)
            self._newton_slopes[k], pull = slope, pull + slope * slope
        return pull

    def appraise(
        self, batch: Batch, i: int, target: float, share: float, heft: float, pull: float
    ) -> None:
        """Enter how the members fared: for the mix, for the steady model, and for resting."""
        loss, newton, scores, mixer = self._loss, self.newton, self._scores, self.mixer
        if len(batch.steps):
            self.swap_issued(batch, i)
        mixer.update(self._predictions, target, heft * self.caution())
        if share > 0 and self.judge.record(scores, target, share, heft, not newton.overflowed):
            newton.restart()
            self.ladder.restart_averages()
        if len(batch.steps):
            self.swap_issued(batch, i)
        if not self.may_rest(batch):
            self.rest.wake()
            return
        gain = 0.0  # by the trapezium rule, which spares working out either loss
        for k in range(loss.outputs(scores)):
            slope = heft * loss.derive(mixer._scores, mixer._predictions, k, 0, target)
            gain += (slope + self._newton_slopes[k]) * (scores[k, NEWTON] - mixer._scores[k, 0]) / 2
        self.rest.work(gain, pull, self.judge.newton_loss, newton.rows)

    def note(self, batch: Batch, i: int) -> None:
        self.waiting += not math.isnan(batch.targets[i])
        note_scores(batch, i, 0, self._scores)

    @rare
    def swap_issued(self, batch: Batch, i: int) -> None:
        """Members are judged on what they said at the time, but learn from what they say now."""
        swap_noted(batch, i, 0, self._loss, self._scores, self._predictions)

    @rare
    def rescale(self, rows: Rows, i: int, weight: float) -> bool:
        """Let the columns' statistics see this row. Returns whether any column restarted."""
        scaler = self.scaler
        scaler.absorb(rows.dense, i, weight)
        self.ladder.read_dense(scaler)
        self.newton.read_dense(scaler)
        for j in range(len(scaler.gain) if scaler._any_restarted else 0):
            if scaler._restarted[j]:
                self.ladder.forget(1 + j, 2 + j)
                self.newton.forget(1 + j, min(2 + j, self.newton._head))
        return scaler._any_restarted

    @rare
    def start_afresh(self) -> None:
        """The target has new coordinates, so all that was learnt of it is void."""
        if self.ladder.rows:
            self.ladder.forget(0, len(self.ladder.cells))
        self.newton.restart()
        self.noise, self.squared_slope, self.stiffness, self.mixer.recent_loss = 0.0, 0.0, 0.0, 0.0
        self.judge.reset()
        for m in range(MEMBERS):
            self._scores[0, m] = self.target.base
            self._loss.respond(self._scores, m, self._predictions)
        self.newton.loan._offers[0] = 0.0
        self.trackers.reset()
        self.rest.wake()

    def gradient(self, k: int, m: int, target: float) -> tuple[float, float]:
        """The slope and stiffness of member ``m``'s loss in output ``k``."""
        loss, scores, predictions = self._loss, self._scores, self._predictions
        slope = loss.derive(scores, predictions, k, m, target)
        return slope, loss.resist(scores, predictions, k, m, target, self.noise)

    def caution(self) -> float:
        """Late feedback is stale, and theory divides the step by the root of the lag."""
        return 1 / math.sqrt(1 + self.waiting) if self.waiting else 1.0

    @rare
    def teach_newton(self, target: float, heft: float, weight: float) -> None:
        scores, outputs = self._scores, self._loss.outputs(self._scores)
        squared_slope, mean_stiffness, luck = 0.0, 0.0, (scrambled(self.rows) >> 8) / 65536
        samples_classes = outputs > _LIKELY_CLASSES and self.newton.rows > 64 * outputs
        for k in range(outputs):
            slope, stiffness = self.gradient(k, NEWTON, target)
            squared_slope += slope * slope
            mean_stiffness += stiffness
            chance = min(_LIKELY_CLASSES * abs(slope), 1.0) if samples_classes else 1.0
            luck += chance
            if luck >= 1:
                own = scores[k, NEWTON] - self.target.base - self.newton.loan.taken(k)
                pull = stiffness * own - slope
                self.newton.gram.add(k, weight * stiffness / chance, weight * pull / chance)
                self.newton.loan.add(k, weight * slope / chance, weight * stiffness / chance)
                luck -= 1
        squared_slope, mean_stiffness = squared_slope / outputs, mean_stiffness / outputs
        share = min(8 * heft / (self.newton.rows + 7), 0.25)
        self.noise += share * (abs(scores[0, NEWTON] - target) - self.noise)
        self.squared_slope += share * (squared_slope - self.squared_slope)
        self.stiffness += share * (mean_stiffness - self.stiffness)

    @rare
    def refit(self) -> None:
        loss, newton, scale = self._loss, self.newton, self.target
        dispersion = 1.0 if loss.classifies else self.squared_slope / (self.stiffness + 1e-300)
        if loss.in_target_units:
            # The prior is tied to the noise, so it vanishes on data that a line fits exactly.
            ridge = dispersion / (_PRIOR_VARIANCE * (scale.spread * scale.unit) ** 2 + 1e-300)
        else:
            ridge = max(dispersion, 1.0) / _PRIOR_VARIANCE
        # Other losses were modelled around early, poor scores, so their sums fade.
        keep = (
            1.0 if loss.is_squared_error else ((newton.solved_at + 8) / (newton.rows + 8)) ** 0.25
        )
        mean_weight = self.mean_weight
        newton.gram.catch_up()
        newton.set_prior(self.scaler, self.ladder, ridge * mean_weight, self._l2 * mean_weight)
        if self._l1 > 0:
            newton.solve_lasso(self.scaler, self._l1 * mean_weight)
        else:
            newton.solve()
        newton.fade(keep)

    def teach_others(self, rows: Rows, target: float, heft: float, is_tame: bool) -> None:
        ladder, scale, outputs = self.ladder, self.target, self._loss.outputs(self._scores)
        slopes, stiffnesses, per_slope = self._slopes, self._stiffnesses, 1 / scale.slope_unit
        for k in range(outputs):
            for m in range(MIXED):
                slope, stiffness = self.gradient(k, m, target)
                slopes[k, m], stiffnesses[k, m] = heft * slope, heft * stiffness
            ladder.aim(
                k,
                lanes.load(slopes, (k, 0)) * per_slope,
                lanes.load(stiffnesses, (k, 0)) * (scale.unit * per_slope),
            )
        unit = scale.spread * self.caution()
        ladder.update(rows, outputs, unit)
        if self._l2 > 0:
            ladder.penalise(self.scaler, outputs, self._l2 * scale.unit * per_slope, unit)
        for k in range(outputs if is_tame else 0):
            steady = self._scores[k, self.steady()] - scale.base
            self.trackers.update(k, steady, slopes, stiffnesses, self.stiffness, self.waiting)

    def finish(self) -> None:
        self.newton.gram.catch_up()

    def reserve(self, longest_tail: int) -> None:
        entries = self.ladder._head + longest_tail
        if len(self.ladder._places) < entries:
            self.ladder.make_room(entries)

    def steady_options(self) -> list[int]:
        return [NEWTON, *range(MIXED, MEMBERS)]

    def choose_steady(self, option: int) -> None:
        self.judge.steady = option

    def is_settled(self) -> bool:
        newton = self.newton
        enough = newton.rows >= 200 * (newton.active + 1)
        return enough and not newton.overflowed and self.steady() == NEWTON

    def head_model(self) -> Linear:
        scaler, scale, steady = self.scaler, self.target, self.steady()
        if steady == NEWTON:
            head = self.newton._head
            weights = np.zeros((self.ladder._head, len(self._scores)))
            weights[:head] = self.newton.weights[:, :head].T
            at_centre = scale.base + weights[0] + scaler.mean @ weights[1:]
            per_unit = weights[1:]
        else:
            gain = DENSE_SCALE * scaler.gain
            weights = self.averaged(
                self.ladder.cells[: self.ladder._head], gain * scaler.inverse_unit
            )
            at_centre, per_unit = scale.anchor + weights[0], weights[1:] * gain[:, None]
        return Linear(scaler.centres(), at_centre, per_unit * scaler.inverse_unit[:, None])

    def averaged(self, cells: Singles, gains: Floats) -> Floats:
        """The steady rung's weights on standardised features, the last of which have ``gains``.

        Under ``l1`` each shrinks as it would in the lasso if the features were uncorrelated.
        """
        rung, scale = self.judge.rung(), self.target
        weights = scale.unit * self.ladder.average(cells, rung)
        if self._l1 > 0 and len(gains):
            last = slice(len(cells) - len(gains), None)
            # Against the intercept's, a feature's squared gradients give its mean square.
            constant = self.ladder.squares(self.ladder.cells[:1], rung) + 1e-300
            curvature = self.stiffness * self.ladder.squares(cells[last], rung) / constant
            with np.errstate(over="ignore"):
                cut = self._l1 * gains[:, None] / (curvature + 1e-300)
            weights[last] = np.sign(weights[last]) * np.maximum(np.abs(weights[last]) - cut, 0)
        return weights

    def tail_weights(self, slots: Slots | slice) -> Floats:
        newton, cells = self.newton, self.ladder.cells[self.ladder._head :][slots]
        weights = np.zeros(cells.shape[:2])
        if self.steady() != NEWTON or newton.loan.share > 0:
            gains = self.ladder.gains(cells)
            used = np.flatnonzero(gains)  # most of a hashed table is often empty
            for top in range(0, len(used), _CACHEFUL):
                own = used[top : top + _CACHEFUL]
                weights[own] = self.averaged(cells.take(own, 0), gains[own]) * gains[own, None]
        if self.steady() == NEWTON:
            weights *= newton.loan.share * newton.loan._is_allowed
            seated = newton.weights[:, newton._head :].T
            wanted = np.arange(self._slots)[slots] if isinstance(slots, slice) else slots
            weights[wanted < len(seated)] = seated[wanted[wanted < len(seated)]]
        return weights

    def regroup(self, outputs: Regrouping) -> None:
        self.ladder.regroup(outputs)
        self.newton.regroup(outputs)
        self.trackers.regroup(outputs)
        self.rest = Rest(1)
