"""The portfolio loop: rebalance, pay the fee, see the prices move, learn."""

import math

import numpy as np

from regretless._ground.algebra import dot
from regretless._ground.jit import kernel
from regretless._ground.struct import Floats, Struct
from regretless.losses import LogWealth
from regretless.rules import Player

_RUIN = 1e-100  # a period's growth; below it the gradient's square could overflow


class Account(Struct):
    """A rule and its books. Wealth is kept as a logarithm, which cannot overflow."""

    player: Player
    #: The weights as the last period's prices left them.
    drifted: Floats
    periods: int
    log_wealth: float
    log_fees: float  # what fees took off ``log_wealth``
    log_peak: float
    deepest_fall: float  # of ``log_wealth`` below its peak
    turnover: float
    #: For each asset, the sum over periods of its ratio over the portfolio's.
    relative_ratios: Floats
    #: Each asset's own wealth is ``growths * exp(log_growths)``, which saves a logarithm a cell.
    growths: Floats
    log_growths: Floats
    log_uniform: float  # the wealth from rebalancing to equal weights
    _fee: float
    _loss: LogWealth
    _ratios: Floats
    _gradient: Floats

    def __init__(self, player: Player, fee: float) -> None:
        count = len(player.play)
        self.player, self._fee, self._loss = player, fee, LogWealth()
        self.drifted, self.growths = player.play.copy(), np.ones(count)
        self.relative_ratios, self.log_growths, self._ratios, self._gradient = np.zeros((4, count))

    def trade(self) -> float:
        """Returns the period's growth, after the fee."""
        play, ratios, gradient, traded = self.player.play, self._ratios, self._gradient, 0.0
        self.periods += 1
        for k in range(len(play)):
            traded += abs(play[k] - self.drifted[k])
        growth, kept = dot(play, ratios), 1 - self._fee * traded
        self.turnover += traded
        self.log_fees -= math.log(kept)
        if growth < _RUIN:
            self.log_wealth, self.deepest_fall = -math.inf, math.inf
            return 0.0
        self.log_wealth += math.log(kept) - self._loss.evaluate(play, ratios, gradient)
        self.log_peak = max(self.log_peak, self.log_wealth)
        self.deepest_fall = max(self.deepest_fall, self.log_peak - self.log_wealth)
        for k in range(len(play)):
            self.drifted[k] = -play[k] * gradient[k]
            self.relative_ratios[k] -= gradient[k]
        self.player.update(gradient)
        return growth * kept

    def follow_assets(self) -> None:
        growths, total, strayed = self.growths, 0.0, False
        for k in range(len(growths)):
            growths[k] *= self._ratios[k]
            total += self._ratios[k]
            strayed |= (growths[k] > 1e100) | (growths[k] < 1e-100)
        self.log_uniform += math.log(total / len(growths))
        for k in range(len(growths) if strayed else 0):
            self.log_growths[k] += math.log(growths[k])
            growths[k] = 1.0


class Periods(Struct):
    """Rows of price ratios, and room for the results."""

    ratios: Floats
    growths: Floats
    #: Empty, or the weights held during each period.
    weights: Floats

    def __init__(self, ratios: Floats, keep_weights: bool = False) -> None:
        self.ratios, self.growths = ratios, np.empty(len(ratios))
        self.weights = np.empty((len(ratios) * keep_weights, ratios.shape[1]))


@kernel
def trade_periods(account: Account, periods: Periods) -> int:
    """Returns the number of periods done, which is fewer than all if the weights overflowed."""
    play = account.player.play
    for i in range(len(periods.growths)):
        if not abs(dot(play, play)) < math.inf:
            return i
        for k in range(len(play)):
            account._ratios[k] = periods.ratios[i, k]
        for k in range(len(play) if len(periods.weights) else 0):
            periods.weights[i, k] = play[k]
        periods.growths[i] = account.trade()
        account.follow_assets()
    return len(periods.growths)
