"""A linear model learnt by any vector rule, which sees each row's whole gradient."""

from typing import Self

import numpy as np

from regretless._engine.scaler import Scaler
from regretless._engine.supervised.batch import Batch
from regretless._engine.supervised.learner import Learner, Linear
from regretless._engine.supervised.regrouping import Regrouping
from regretless._engine.supervised.sampling import sample_weight
from regretless._ground.algebra import dot
from regretless._ground.errors import InputError
from regretless._ground.jit import sums_in_any_order
from regretless._ground.struct import Floats, Integers, Slots
from regretless._rows import Shape
from regretless.domains import Domain
from regretless.losses import Loss
from regretless.rules import Player, Rule, VectorRule

#: By whether the rule is second-order: the categories that get a weight, and the most weights.
_SEATS = {False: 4096, True: 128}
_MOST_WEIGHTS = {False: 1 << 22, True: 4096}


def needs_whole_gradients(rule: Rule, domain: Domain) -> bool:
    """Whether ``Descent``, at O(nonzeros) a row, cannot run this pair."""
    return isinstance(rule, VectorRule) or not domain.projects_lazily


def check_linear(rule: Rule, loss: Loss, domain: Domain, l2: float) -> None:
    """Refuse by name what cannot learn a linear model together."""
    name = type(rule).__name__
    if not rule.suits_linear_models:
        raise InputError(f"{name} is not a rule for linear models")
    rule.check_domain(domain)
    rule.check_loss(loss, l2)
    if rule.per_coordinate and not (domain.separable or needs_whole_gradients(rule, domain)):
        raise InputError(
            f"{name} cannot project onto a {type(domain).__name__} at O(nonzeros) a row. "
            "Use a Box with it, or OGD with this domain"
        )


class Whole(Learner):
    """For each output, the play holds the intercept, the dense weights, then the first slots'.

    A vocabulary has a fixed number of seats, so that the dimension does not depend on how far it
    has read. Categories beyond them have no weight.
    """

    player: Player
    _loss: Loss
    _l2: float
    _lead: int  # 1 with an intercept
    _head: int  # the intercept and the dense columns
    _row: Floats
    _gradient: Floats

    def __init__(
        self, shape: Shape, loss: Loss, rule: Rule, domain: Domain, l2: float, intercept: bool
    ) -> None:
        seats = _SEATS[rule.second_order] if shape.ranked and shape.sparse else shape.sparse
        self._lead, self._head, self._slots = intercept, intercept + shape.dense, shape.sparse
        width, most = max(self._head + seats, 1), _MOST_WEIGHTS[rule.second_order]
        dim, pair = width * shape.outputs, f"{type(rule).__name__} on a {type(domain).__name__}"
        if dim > most:
            raise InputError(f"{pair} takes at most {most:,} weights, and this needs {dim:,}")
        if shape.ranked and seats and not domain.separable and domain.centre(dim).any():
            raise InputError(f"{pair} cannot learn from categories. Give numeric columns only")
        self._loss, self._l2, self.rule, self.domain = loss, l2, rule, domain
        self.player, self.scaler = rule.start(domain, domain.centre(dim)), Scaler(shape.dense)
        self._row, self._gradient = np.zeros(width), np.zeros(dim)
        self.regrouped: Floats | None = None

    @sums_in_any_order
    def output_score(self, k: int) -> float:
        row, play, score = self._row, self.player.play, 0.0
        for j in range(len(row)):
            score += play[k * len(row) + j] * row[j]
        return score

    def score(self, batch: Batch, i: int, upcoming: int) -> None:
        rows, row, head = batch.rows, self._row, self._head
        row[0] = self._lead
        for j in range(rows.dense.shape[1]):
            row[self._lead + j] = rows.dense[i, j]
        for j in range(head, len(row)):
            row[j] = 0.0
        for e in rows.span(i):
            if head + rows.slots[e] < len(row):
                row[head + rows.slots[e]] += rows.values[e]
        damping = self.player.damping(row)
        for k in range(self._loss.outputs(batch.scores)):
            batch.steady_scores[k, i] = self.output_score(k)
            batch.scores[k, i] = damping * batch.steady_scores[k, i]
        self._loss.respond(batch.scores, i, batch.predictions)

    def update(self, batch: Batch, i: int, is_last: bool) -> bool:
        row, play, gradient = self._row, self.player.play, self._gradient
        for k in range(self._loss.outputs(batch.scores)):
            slope = self._loss.derive(batch.scores, batch.predictions, k, i, batch.targets[i])
            for j in range(len(row)):
                gradient[k * len(row) + j] = slope * row[j] + self._l2 * play[k * len(row) + j]
        if not dot(gradient, gradient) + dot(play, play) + dot(row, row) < 1e280:
            return False
        self.player.update(gradient)
        share = sample_weight(self.rows, 32, 1024)
        if share > 0:
            self.scaler.absorb(batch.rows.dense, i, share)
        self.rows += 1
        return True

    def weights(self) -> Floats:
        """The play, shaped (outputs, features)."""
        return self.player.play.reshape(-1, len(self._row))

    def head_model(self) -> Linear:
        weights = self.weights().T.copy()
        dense = weights[self._lead : self._head]
        return Linear(np.zeros(len(dense)), weights[0] * self._lead, dense)

    def tail_weights(self, slots: Slots | slice) -> Floats:
        chosen = np.arange(self._slots)[slots] if isinstance(slots, slice) else slots
        seated = np.pad(self.weights()[:, self._head :].T, ((0, 1), (0, 0)))
        return seated[np.minimum(chosen, len(seated) - 1)]

    def regroup(self, outputs: Regrouping) -> None:
        self.regrouped = outputs.apply(self.weights(), 0)

    def inherit(self, old: Self) -> None:
        """New columns join the player as it stands. New classes restart it from its weights."""
        self.rows = old.rows
        self.scaler.inherit(old.scaler)
        places: Integers = np.arange(len(old._row))
        places[old._head :] += self._head - old._head
        places = places.clip(max=len(self._row) - 1)  # a model with no feature has one idle weight
        first = np.zeros(self.weights().shape)
        first[:, places] = old.weights() if old.regrouped is None else old.regrouped
        play = first.ravel()
        if len(play) != len(old._gradient) or old.regrouped is not None:
            play = self.domain.nearest(play)
        if old.regrouped is not None:
            self.player = self.rule.start(self.domain, play)
            return
        self.player.play[:] = play
        outputs = np.arange(len(first))[:, None] * len(self._row)
        self.player.adopt(old.player, (outputs + places).ravel())
