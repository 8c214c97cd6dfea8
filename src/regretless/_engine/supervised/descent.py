"""One rule on the raw features, exactly as in the textbook, at O(nonzeros) a row."""

import math

import numpy as np

from regretless._engine.scaler import Scaler
from regretless._engine.supervised.batch import Batch
from regretless._engine.supervised.learner import Learner, Linear
from regretless._engine.supervised.regrouping import Regrouping
from regretless._engine.supervised.sampling import sample_weight
from regretless._ground import lanes
from regretless._ground.jit import kernel, rare, sums_in_any_order
from regretless._ground.struct import Floats, Slots, aligned_zeros
from regretless._rows import Rows, Shape
from regretless.domains import Domain
from regretless.losses import Loss
from regretless.rules import Rule

# What is kept per weight. The last two only for per-coordinate rules, and with a penalty.
WEIGHT, SQUARES, LAST_ROW = range(3)
_SMALLEST_SCALE = 1e-200


class Descent(Learner):
    """Projected gradient descent on ``loss + l2 / 2 * |w|**2``. The intercept is a weight too.

    The penalty and a ball shrink every weight in every row, so both are applied lazily. With one
    step for all, weights are stored divided by a common ``scale``. With a step per coordinate, the
    penalty is a proximal step, and a slot catches up on the rows it missed when it is next read.

    ``l1`` is dual averaging (Xiao, 2010): the weight played is the stored one, moved toward zero by
    all the penalty so far. Unlike a proximal step, that holds a useless weight at exactly zero.
    """

    head: Floats  # (outputs, fields, dense columns)
    tail: Floats  # (slots, outputs, fields)
    intercept: Floats  # (outputs, fields, 1)
    scale: float
    penalty: float  # the sum of l1 times the step, in stored units
    squared_norm: float
    largest: float
    squares: float
    _loss: Loss
    _rule: Rule
    _domain: Domain
    _l1: float
    _l2: float
    _constant: Floats  # the intercept's feature: 1, or 0 without one
    _diameter: float
    _slopes: Floats
    _row_norm: float
    _upcoming: int

    def __init__(
        self,
        shape: Shape,
        loss: Loss,
        rule: Rule,
        domain: Domain,
        l2: float,
        l1: float,
        intercept: bool,
    ) -> None:
        self._loss, self._rule, self._domain, self._l2 = loss, rule, domain, l2
        self._l1 = l1
        fields, self._slots = (2 + (l2 > 0) if rule.per_coordinate else 1), shape.sparse
        self.head = np.zeros((shape.outputs, fields, shape.dense))
        self.intercept = np.zeros((shape.outputs, fields, 1))
        self.tail = aligned_zeros((shape.sparse, shape.outputs, fields), np.float64)
        self.scaler, self.scale = Scaler(shape.dense), 1.0
        self._constant, self._slopes = np.full((1, 1), float(intercept)), np.zeros(shape.outputs)
        # A vocabulary's size depends on how far it has read, which must not change the steps.
        weights = (1 + shape.dense + (0 if shape.ranked else shape.sparse)) * shape.outputs
        self._diameter = domain.diameter(1 if rule.per_coordinate else weights)

    def reach(self) -> float:
        """The domain's diameter. Without one: 1, or how far the weights have come if further."""
        return self._diameter if self._domain.bounded else math.sqrt(max(self.squared_norm, 1.0))

    def own_step(self, squares: float) -> float:
        width = self._diameter if self._domain.bounded else 1.0
        return self._rule.step_size(self.rows, width, squares, squares)

    def held(self, stored: float, scale: float) -> float:
        """A stored weight, moved to where it would be had every shrinking been projected."""
        if not (self._domain.bounded and self._domain.separable):
            return stored
        return self._domain.clip(stored * scale) * (1 / scale)

    def played(self, stored: float, squares: float) -> float:
        if self._l1 == 0:
            return stored
        return math.copysign(max(abs(stored) - self.cut(squares), 0.0), stored)

    def cut(self, squares: float) -> float:
        if self._rule.per_coordinate:  # steps fall as 1 / sqrt(t), so they sum to twice the last
            return 2 * self._l1 * self.rows * self.own_step(squares)
        return self.penalty

    def slot_weight(self, tail: Floats, slot: int, k: int) -> float:
        squares = tail[slot, k, SQUARES] if self._rule.per_coordinate else 0.0
        return self.played(self.stored_weight(tail, slot, k, self.scale), squares)

    def dense_weight(self, k: int, j: int) -> float:
        squares = self.head[k, SQUARES, j] if self._rule.per_coordinate else 0.0
        return self.played(self.held(self.head[k, WEIGHT, j], self.scale), squares)

    def stored_weight(self, tail: Floats, slot: int, k: int, scale: float) -> float:
        stored = tail[slot, k, WEIGHT]
        if self._rule.per_coordinate and self._l2 > 0:
            decay = 1 + self._l2 * self.own_step(tail[slot, k, SQUARES])
            stored *= decay ** (tail[slot, k, LAST_ROW] - self.rows)
        return self.held(stored, scale)

    @sums_in_any_order
    def dense_dot(self, k: int, table: Floats, i: int) -> tuple[float, float]:
        """A row's product with the weights, and with itself."""
        score, norm = 0.0, 0.0
        for j in range(self.head.shape[2]):
            score += self.held(self.head[k, WEIGHT, j], self.scale) * table[i, j]
            norm += table[i, j] * table[i, j]
        if self._l1 > 0:  # apart, because a branch in the loop above would stop it vectorising
            score = 0.0
            for j in range(self.head.shape[2]):
                score += self.dense_weight(k, j) * table[i, j]
        return score, norm

    @sums_in_any_order
    def tail_dot(self, rows: Rows, i: int, k: int) -> tuple[float, float]:
        tail, score, norm = self.tail, 0.0, 0.0
        for e in rows.span(i):
            score += self.slot_weight(tail, rows.slots[e], k) * rows.values[e]
            norm += rows.values[e] * rows.values[e]
        return score, norm

    def score(self, batch: Batch, i: int, upcoming: int) -> None:
        rows, scale, constant = batch.rows, self.scale, self._constant[0, 0]
        self._upcoming = upcoming
        for k in range(self._loss.outputs(batch.scores)):
            dense, dense_norm = self.dense_dot(k, rows.dense, i)
            rest, tail_norm = self.tail_dot(rows, i, k)
            rest += self.held(self.intercept[k, WEIGHT, 0], scale) * constant
            batch.scores[k, i] = batch.steady_scores[k, i] = dense * scale + rest * scale
            self._row_norm = dense_norm + (tail_norm + constant)
        rows.prefetch_dense(upcoming)  # memory answers while the loss is worked out
        self._loss.respond(batch.scores, i, batch.predictions)

    def update(self, batch: Batch, i: int, is_last: bool) -> bool:
        rows, slopes, l2 = batch.rows, self._slopes, self._l2
        outputs = self._loss.outputs(batch.scores)
        weight = batch.weight(i)
        if weight > 1:
            weight = self.damped(batch, i, weight)
        along, across, size = 0.0, 0.0, 0.0  # the gradient times the weights, and times itself
        for k in range(outputs):
            slopes[k] = weight * self._loss.derive(
                batch.scores, batch.predictions, k, i, batch.targets[i]
            )
            along += slopes[k] * batch.scores[k, i]
            across += slopes[k] * slopes[k] * self._row_norm
            size += batch.scores[k, i] * batch.scores[k, i]
        if not across + size < 1e280:
            return False
        old_scale, step = self.scale, 0.0
        if not self._rule.per_coordinate:
            gradient = across + l2 * (2 * along + l2 * self.squared_norm)
            self.largest, self.squares = max(self.largest, gradient), self.squares + gradient
            step = self._rule.step_size(self.rows + 1, self.reach(), self.largest, self.squares)
            keep = max(1 - step * l2, 1e-50)
            grown = keep * (keep * self.squared_norm - 2 * step * along) + step * step * across
            self.squared_norm, self.scale = max(grown, 0.0), self.scale * keep
            step /= self.scale
            self.penalty += step * self._l1
        for k in range(outputs):
            self.move_dense(self.head, k, rows.dense, i, slopes[k], step, old_scale)
            self.move_dense(self.intercept, k, self._constant, 0, slopes[k], step, old_scale)
            self.move_tail(rows, i, k, slopes[k], step, old_scale)
        factor = self._domain.shrink(self.squared_norm)
        self.scale, self.squared_norm = self.scale * factor, self.squared_norm * factor * factor
        if self.scale < _SMALLEST_SCALE:
            self.fold_scale()
        share = sample_weight(self.rows, 32, 1024)
        if share > 0:
            self.scaler.absorb(rows.dense, i, share)
        self.rows += 1
        return True

    @rare
    def damped(self, batch: Batch, i: int, weight: float) -> float:
        """A heavy weight, cut down so that its step stops about where the loss levels out."""
        loss, rows, target, effect = self._loss, batch.rows, batch.targets[i], 0.0
        for k in range(loss.outputs(batch.scores)):
            slope = loss.derive(batch.scores, batch.predictions, k, i, target)
            # How far the score would move for each unit of slope, at a weight of 1.
            reach = self.leverage(self.intercept, k, self._constant, 0, slope)
            reach += self.leverage(self.head, k, rows.dense, i, slope)
            for e in rows.span(i):
                squares = self.tail[rows.slots[e], k, SQUARES] if self._rule.per_coordinate else 0.0
                reach += self.lever(rows.values[e], slope, squares)
            stiffness = loss.resist(batch.scores, batch.predictions, k, i, target, 0.0)
            effect = max(effect, reach * stiffness)
        return max(weight / (1 + (weight - 1) * effect), 1.0)

    def leverage(self, state: Floats, k: int, table: Floats, i: int, slope: float) -> float:
        total = 0.0
        for j in range(state.shape[2]):
            squares = state[k, SQUARES, j] if self._rule.per_coordinate else 0.0
            total += self.lever(table[i, j], slope, squares)
        return total

    def lever(self, value: float, slope: float, squares: float) -> float:
        if self._rule.per_coordinate:
            return value * value * self.own_step(squares + (slope * value) ** 2)
        norm = slope * slope * self._row_norm
        largest, squares = max(self.largest, norm), self.squares + norm
        return value * value * self._rule.step_size(self.rows + 1, self.reach(), largest, squares)

    def moved(self, stored: float, gradient: float, squares: float, step: float) -> float:
        if self._rule.per_coordinate:
            step = self.own_step(squares)
            return self.held((stored - step * gradient) / (1 + step * self._l2), 1.0)
        return self.held(stored - step * gradient, self.scale)

    def move_dense(
        self, state: Floats, k: int, table: Floats, i: int, slope: float, step: float, scale: float
    ) -> None:
        squares = 0.0
        for j in range(state.shape[2]):
            gradient, stored = slope * table[i, j], self.held(state[k, WEIGHT, j], scale)
            if self._rule.per_coordinate:
                squares = state[k, SQUARES, j] = state[k, SQUARES, j] + gradient * gradient
            state[k, WEIGHT, j] = self.moved(stored, gradient, squares, step)

    def move_tail(
        self, rows: Rows, i: int, k: int, slope: float, step: float, scale: float
    ) -> None:
        tail, slots, values = self.tail, rows.slots, rows.values
        ahead = rows.starts[self._upcoming] - rows.starts[i]
        squares = 0.0
        for e in rows.span(i):
            lanes.prefetch(tail, (rows.slot_near(e + ahead), k, 0))
            slot, gradient = slots[e], slope * values[e]
            stored = self.stored_weight(tail, slot, k, scale)
            if self._rule.per_coordinate:
                squares = tail[slot, k, SQUARES] = tail[slot, k, SQUARES] + gradient * gradient
                if self._l2 > 0:
                    tail[slot, k, LAST_ROW] = self.rows + 1
            tail[slot, k, WEIGHT] = self.moved(stored, gradient, squares, step)

    @rare
    def fold_scale(self) -> None:
        for k in range(self.head.shape[0]):
            self.intercept[k, WEIGHT, 0] *= self.scale
            for j in range(self.head.shape[2]):
                self.head[k, WEIGHT, j] *= self.scale
            for slot in range(self.tail.shape[0]):
                self.tail[slot, k, WEIGHT] *= self.scale
        self.scale, self.penalty = 1.0, self.penalty * self.scale

    def head_model(self) -> Linear:
        at_zero = [self._domain.clip(w * self.scale) for w in self.intercept[:, WEIGHT, 0]]
        weights = np.empty((self.head.shape[2], len(self.head)))
        _current_weights(self, self.tail[:0], weights)
        return Linear(np.zeros(len(weights)), at_zero * self._constant[0], weights)

    def tail_weights(self, slots: Slots | slice) -> Floats:
        cells = self.tail[slots]
        weights = np.empty(cells.shape[:2])
        _current_weights(self, cells, weights)
        return weights

    def regroup(self, outputs: Regrouping) -> None:
        def regrouped(state: Floats) -> Floats:
            """``state`` has outputs on its first axis and fields on its second."""
            moved = outputs.apply(state, 0, signed=False)
            moved[:, WEIGHT] *= outputs.sign
            return moved

        self.head, self.intercept = regrouped(self.head), regrouped(self.intercept)
        self.tail = np.ascontiguousarray(regrouped(self.tail.transpose(1, 2, 0)).transpose(2, 0, 1))


@kernel
def _current_weights(descent: Descent, cells: Floats, weights: Floats) -> None:
    """Those of some tail cells or, given none, of the dense columns."""
    for j in range(weights.shape[0]):
        for k in range(weights.shape[1]):
            stored = descent.slot_weight(cells, j, k) if len(cells) else descent.dense_weight(k, j)
            weights[j, k] = stored * descent.scale
