"""A blend fed one round at a time."""

import math
from typing import Any

import numpy as np

from regretless._engine.blend.loop import Blend, Rounds, blend_rows, score_rows
from regretless._features.shortcut import TROUBLE
from regretless._ground.errors import RowError
from regretless._ground.jit import bind
from regretless._jobs.blend.settings import BlendSettings
from regretless._jobs.numeric import OneRow

OVERFLOW = "the weights overflowed before this row. Use a smaller step, or the default rule"


class OneByOne:
    """Plain rounds take a shortcut to the kernel that batches use. It declines any other."""

    _target: Any  # views of its arrays
    _issued: Any

    def __init__(self, blend: Blend, experts: tuple[str, ...], settings: BlendSettings) -> None:
        self._low, self._high, _ = settings.limits
        row = OneRow(experts, self._low, self._high)
        rounds = Rounds(row.values, np.zeros(1), np.zeros(1))
        (frozen := rounds.alike()).frozen = True
        self.fill, self._runs = row.fill, [bind(blend_rows, blend, own) for own in (rounds, frozen)]
        self._score = bind(score_rows, blend, rounds)
        self._target, self._issued = rounds.targets.data, rounds.issued.data
        self._prediction = rounds.predictions.data
        self._lowest = max(self._low, settings.loss.lowest_target)
        self._binary = settings.loss.is_log_loss

    def aim(self, target: Any, issued: Any) -> bool:
        try:
            self._target[0], self._issued[0] = target, math.nan if issued is None else issued
        except TROUBLE:
            return False
        target = self._target[0]
        fits = target in (0, 1) if self._binary else self._lowest <= target <= self._high
        return fits and (issued is None or not (issued < self._low or issued > self._high))

    def play(self, frozen: bool = False) -> float:
        if not self._runs[frozen]():
            raise RowError(0, None, OVERFLOW)
        if not frozen:
            self._score()
        return self._prediction[0]
