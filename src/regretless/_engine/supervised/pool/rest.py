"""Lets the other members rest for as long as mixing them in gains nothing over Newton."""

import numpy as np

from regretless._ground.struct import Floats, Struct

#: The share of Newton's loss that the mix must save, to be worth its time.
WORTHWHILE = 0.0002
_SHIFT, _LONGEST_REST = 256, 8192  # rows
_FIRST_REST = 4096  # rows that Newton must have had
_MEMORY = 16_384  # rows awake; long enough to span the lulls between rare streaks
_ALERTNESS = 1 / 64  # one over the rows that the alarms remember
_SURE, _FAIRLY_SURE = 4.5, 2.5  # standard deviations


class Rest(Struct):
    """The members work in shifts of consecutive rows, so that they can see errors run in streaks.

    After each shift in which they were not worthwhile, they rest twice as long as before. Newton's
    slopes are watched throughout. If they lean one way, grow, or foretell each other, rest ends.
    """

    left: int  # rows of rest
    length: int  # of the last rest
    worked: int  # rows awake
    gain: float  # Newton's loss less the mix's, a row
    usual_pull: float  # the mean of the slopes' squares, summed over outputs
    recent_pull: float
    recent_slopes: Floats
    echo: float  # a fading sum of each row's slopes times the recent ones, and its variance
    echo_variance: float
    _is_uneasy: bool

    def __init__(self, outputs: int) -> None:
        self.recent_slopes = np.zeros(outputs)

    def wake(self) -> None:
        self.left, self.length = 0, 0

    def watch(self, slopes: Floats, outputs: int, pull: float) -> None:
        """Enter any row."""
        recent, echo, lean = self.recent_slopes, 0.0, 0.0
        for k in range(outputs):
            echo += slopes[k] * recent[k]
            recent[k] += _ALERTNESS * (slopes[k] - recent[k])
            lean += recent[k] * recent[k]
        self.recent_pull += _ALERTNESS * (min(pull, 9 * self.usual_pull) - self.recent_pull)
        self.echo = (1 - 1 / _MEMORY) * self.echo + echo
        self.echo_variance = (1 - 2 / _MEMORY) * self.echo_variance + echo * echo
        # By chance alone, ``lean`` averages the mean pull times half the alertness.
        leans = lean > _SURE**2 * _ALERTNESS / 2 * self.usual_pull
        echoes = self.echo * abs(self.echo) > _FAIRLY_SURE**2 * self.echo_variance
        self._is_uneasy = leans | echoes | (self.recent_pull > 2 * self.usual_pull)
        self.left = 0 if self._is_uneasy else max(self.left - 1, 0)

    def work(self, gain: float, pull: float, usual_loss: float, seniority: int) -> None:
        """Enter a row on which all were awake. Newton has had ``seniority`` rows."""
        self.worked += 1
        share = 3 / min(self.worked + 2, 3 * _MEMORY)
        self.gain += share * (gain - self.gain)
        self.usual_pull += share * (pull - self.usual_pull)
        if self.worked % _SHIFT == 0:
            is_calm = self.gain < WORTHWHILE * usual_loss and seniority >= _FIRST_REST
            self.length = min(2 * self.length + _SHIFT, _LONGEST_REST) * is_calm
            self.left = 0 if self._is_uneasy else self.length
