"""A blend fed one round at a time."""

import math
from typing import Any

import numpy as np

from regretless._engine.blend.loop import Blend, Rounds, blend_rows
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
        self._rounds = rounds = Rounds(row.values, np.zeros(1), np.zeros(1))
        self.fill, self._run = row.fill, bind(blend_rows, blend, rounds)
        self._target, self._issued = rounds.targets.data, rounds.issued.data
        self._prediction = rounds.predictions.data
        self._lowest, self._binary = settings.loss.lowest_target, settings.loss.is_log_loss

    def aim(self, target: Any, issued: Any) -> bool:
        low, high = self._low, self._high
        try:
            self._target[0], self._issued[0] = target, math.nan if issued is None else issued
        except (TypeError, ValueError, OverflowError):
            return False
        target, issued = self._target[0], self._issued[0]
        fits = target in (0, 1) if self._binary else max(low, self._lowest) <= target <= high
        return fits and not (issued < low or issued > high)

    def play(self, frozen: bool = False) -> float:
        self._rounds.frozen = frozen
        if not self._run():
            raise RowError(0, None, OVERFLOW)
        return self._prediction[0]
