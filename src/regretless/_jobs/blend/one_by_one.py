"""A blend fed one round at a time."""

import math
import struct
from typing import Any

import numpy as np

from regretless._engine.blend.loop import Blend, Rounds, blend_rows
from regretless._ground.errors import RowError
from regretless._ground.jit import bind
from regretless._jobs.blend.settings import BlendSettings

OVERFLOW = "the weights overflowed before this row. Use a smaller step, or the default rule"


class OneByOne:
    """Plain rounds take a shortcut to the kernel that batches use. It declines any other."""

    _target: Any  # views of its arrays
    _issued: Any

    def __init__(self, blend: Blend, experts: tuple[str, ...], settings: BlendSettings) -> None:
        self._rounds = rounds = Rounds(np.zeros((1, len(experts))), np.zeros(1), np.zeros(1))
        self._run, self._pack = bind(blend_rows, blend, rounds), struct.Struct(f"{len(experts)}d")
        self._row, self._target = rounds.forecasts.data, rounds.targets.data
        self._issued, self._prediction = rounds.issued.data, rounds.predictions.data
        self._experts, self._names = experts, set(experts)
        self._low, self._high, _ = settings.limits
        self._lowest, self._binary = settings.loss.lowest_target, settings.loss.is_log_loss

    def fill(self, forecasts: Any) -> bool:
        low, high = self._low, self._high
        if type(forecasts) is dict and forecasts.keys() <= self._names:
            values = [forecasts.get(name, math.nan) for name in self._experts]
        elif type(forecasts) in (list, tuple, np.ndarray):
            values = forecasts.tolist() if type(forecasts) is np.ndarray else forecasts
        else:
            return False
        try:
            self._pack.pack_into(self._row, 0, *values)
            return not [value for value in values if value < low or value > high]
        except (struct.error, TypeError, ValueError, OverflowError):
            return False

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
