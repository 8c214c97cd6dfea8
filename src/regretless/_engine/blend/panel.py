"""A rule's weights applied to one round's forecasts, some of which may be absent."""

import math
from typing import Any

import numpy as np

from regretless._ground.algebra import dot
from regretless._ground.struct import Floats, Struct
from regretless.losses import Loss
from regretless.rules import Aggregating, MLPolyPool, Player
from regretless.rules._hedge import ExponentialWeights
from regretless.rules._polynomial import PolynomialWeights

_ROUNDING = 1e-14
_BENCH = 15.0  # times the best expert's miss
_LARGEST_MISS = 1000.0  # times the same; so a wild forecast benches its expert for about 20 rounds
_RECENT = 10  # rounds


class Panel(Struct):
    """A round is ``combine`` and then, if its truth is known, ``teach``.

    An absent expert is charged the blend's own loss, so it neither gains nor falls behind.
    """

    player: Any
    _loss: Loss
    _gradient_trick: bool
    _forecasts: Floats  # 0 for the absent
    _awake: Floats  # 1 or 0
    _weights: Floats
    _losses: Floats
    _present: float
    _low: float
    _high: float

    def __init__(self, player: Player, loss: Loss, gradient_trick: bool) -> None:
        self.player, self._loss, self._gradient_trick = player, loss, gradient_trick
        self._forecasts, self._awake, self._weights, self._losses = np.zeros((4, len(player.play)))

    def combine(self, table: Floats, i: int) -> float:
        """The blend of row ``i``, or NaN if every expert is absent."""
        low, high, present = math.inf, -math.inf, 0
        for k in range(len(self._awake)):
            value = table[i, k]
            awake = value == value
            self._awake[k], self._forecasts[k] = awake, value if awake else 0.0
            low, high = value if value < low else low, value if value > high else high
            present += awake
        self._present, self._low, self._high = present, low, high
        if not present:
            return math.nan
        self.weigh()
        return self.predict()

    def weigh(self) -> None:
        weights, awake = self._weights, self._awake
        total = dot(self.player.play, awake)
        if total < 1e-200:
            self.weigh_the_unfavoured()
            return
        for k in range(len(weights)):
            weights[k] = self.player.play[k] * awake[k] * (1 / total)

    def weigh_the_unfavoured(self) -> None:
        """All the weight is on absent experts."""
        for k in range(len(self._weights)):
            self._weights[k] = self._awake[k] / self._present

    def predict(self) -> float:
        # Clamped, so that experts who agree give exactly their common value.
        return min(max(dot(self._weights, self._forecasts), self._low), self._high)

    def teach(self, prediction: float, target: float) -> None:
        """A difference that is only rounding is dropped: a scale-free rule would act on it."""
        losses, forecasts, awake = self._losses, self._forecasts, self._awake
        if self._gradient_trick:
            exact = abs(prediction - target) <= _ROUNDING * max(-self._low, self._high)
            slope = 0.0 if exact else self._loss.slope(prediction, target)
            for k in range(len(losses)):
                losses[k] = awake[k] * slope * (forecasts[k] - prediction)
            self.update(abs(slope) * (self._high - self._low), target)
            return
        least, most = math.inf, 0.0
        for k in range(len(losses)):
            losses[k] = self._loss.value(forecasts[k], target) if awake[k] else 0.0
            least, most = min(least, losses[k] if awake[k] else least), max(most, losses[k])
        own, span = self.charge(prediction, target), most - least
        span = span if span > 100 * _ROUNDING * most else 0.0
        for k in range(len(losses)):
            losses[k] = losses[k] - own if awake[k] and span else 0.0
        self.update(span, target)

    def charge(self, prediction: float, target: float) -> float:
        """The loss that the rule answers for."""
        return dot(self._weights, self._losses)

    def update(self, span: float, target: float) -> None:
        self.player.update(self._losses)

    def unheard_regret(self) -> float:
        """The most that any expert gained in rounds that the rule was not told of."""
        return 0.0


class ExponentialPanel(Panel):
    def weigh_the_unfavoured(self) -> None:
        self.player.among(self._awake, self._weights)


class PolynomialPanel(Panel):
    def weigh(self) -> None:
        self.player.among(self._awake, self._weights)

    def update(self, span: float, target: float) -> None:
        self.player.learn(self._losses, span, self._awake)


class BenchingPanel(PolynomialPanel):
    """Gives no weight to an expert whose recent misses are 15 times the best one's.

    A rule that forgets would try such an expert again and again, each time at great cost.
    """

    #: Each expert's mean ``miss``: lately, and over all its rounds.
    recent: Floats
    usual: Floats
    rounds: Floats
    benched_regrets: Floats
    lessons: int
    _heard: Floats
    _best: float

    def __init__(self, player: Player, loss: Loss, gradient_trick: bool) -> None:
        super().__init__(player, loss, gradient_trick)
        arrays = np.zeros((5, len(player.play)))
        self.recent, self.usual, self.rounds, self.benched_regrets, self._heard = arrays

    def weigh(self) -> None:
        # The usual miss counts too, or a lucky streak of one expert would bench all the others.
        best = math.inf
        for k in range(len(self._heard)):
            known = self._awake[k] * self.rounds[k] > 0
            best = min(best, max(self.recent[k], self.usual[k]) if known else math.inf)
        limit = _BENCH * best * (1 + _RECENT / (self.lessons + 1))  # early misses are mostly luck
        for k in range(len(self._heard)):
            self._heard[k] = self._awake[k] if self.recent[k] <= limit else 0.0
        self._best = best
        self.player.among(self._heard, self._weights)

    def update(self, span: float, target: float) -> None:
        losses, awake, heard = self._losses, self._awake, self._heard
        self.lessons += 1
        cap = _LARGEST_MISS * self._best if self._best > 1e-290 else math.inf
        for k in range(len(losses)):
            self.rounds[k] += awake[k]
            miss = min(self.miss(self._forecasts[k], target), cap) + 1e-300  # never subnormal
            share = awake[k] / max(self.rounds[k], 1.0)
            self.usual[k] += share * (miss - self.usual[k])
            self.recent[k] += max(share, awake[k] / _RECENT) * (miss - self.recent[k])
        if dot(heard, heard) < self._present:
            low, high = 0.0, 0.0  # the blend's own loss is 0
            for k in range(len(losses)):
                self.benched_regrets[k] -= (1 - heard[k]) * losses[k]
                losses[k] *= heard[k]
                low, high = min(low, losses[k]), max(high, losses[k])
            span = high - low
        self.player.learn(losses, span, heard)

    def miss(self, forecast: float, target: float) -> float:
        """The loss, or its root if it is squared. A high quantile is meant to be far off."""
        loss = self._loss
        return abs(forecast - target) if loss.is_squared_error else loss.value(forecast, target)

    def unheard_regret(self) -> float:
        return float(self.benched_regrets.max(initial=0))


class AggregatingPanel(ExponentialPanel):
    """Predicts so that, whatever the target, its loss is at most the mix loss."""

    _ends: Floats  # of the range, for squared loss
    _spare: Floats

    def __init__(self, player: Player, loss: Loss, rule: Aggregating) -> None:
        super().__init__(player, loss, gradient_trick=False)
        self._ends, self._spare = np.array([rule.low, rule.high], float), np.zeros(len(player.play))

    def predict(self) -> float:
        if self._loss.is_log_loss:
            return min(dot(self._weights, self._forecasts), 1.0)
        low, high = self._ends[0], self._ends[1]
        lean = (self.mix_loss(low) - self.mix_loss(high)) / (2 * (high - low))
        return min(max((low + high) / 2 + lean, low), high)

    def mix_loss(self, target: float) -> float:
        step = self.player.step  # times a loss it is at most 2, so no logarithms are needed
        for k in range(len(self._spare)):
            miss = self._awake[k] * (self._forecasts[k] - target)
            self._spare[k] = math.exp(-step * miss * miss)
        return -math.log(dot(self._weights, self._spare)) / step

    def charge(self, prediction: float, target: float) -> float:
        return self._loss.value(prediction, target)


def panel_for(rule: Any, player: Player, loss: Loss, gradient_trick: bool) -> Panel:
    """The panel that suits a rule's player."""
    if isinstance(rule, Aggregating):
        return AggregatingPanel(player, loss, rule)
    if isinstance(rule, MLPolyPool):
        return BenchingPanel(player, loss, gradient_trick)
    if isinstance(player, PolynomialWeights):
        return PolynomialPanel(player, loss, gradient_trick)
    kind = ExponentialPanel if isinstance(player, ExponentialWeights) else Panel
    return kind(player, loss, gradient_trick)
