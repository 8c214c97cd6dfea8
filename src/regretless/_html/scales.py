"""Axes: where a value goes, and which round values to label."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from regretless._ground.struct import Floats

_MOST_TICKS = 5  # as many as a phone has room for
#: NumPy's units of time, the round numbers of each, and how a tick is written.
_CALENDAR = (
    ("s", (1, 5, 15, 30), "%H:%M:%S"),
    ("m", (1, 5, 15, 30), "%H:%M"),
    ("h", (1, 3, 6, 12), "%H:%M"),
    ("D", (1, 2, 4, 7, 14), "%d %b"),
    ("M", (1, 2, 3, 6), "%b %Y"),
    ("Y", (1, 2, 5, 10, 20, 50, 100, 500, 5000), "%Y"),
)


class Scale(NamedTuple):
    low: float
    high: float
    ticks: dict[float, str]
    warp: Callable[[Any], Any] = np.asarray
    #: What the axis's label must add.
    remark: str = ""

    def share(self, values: Any) -> Floats:
        """From 0 at ``low`` to 1 at ``high``. It is not finite for a value that has no place."""
        with np.errstate(all="ignore"):
            low, high = self.warp(self.low), self.warp(self.high)
            return (self.warp(np.asarray(values, float)) - low) / (high - low)


def linear(values: Any, whole: bool = False, percent: bool = False) -> Scale:
    """With ``whole``, no tick lies between whole numbers."""
    low, high = _extent(values)
    decade = 10.0 ** math.floor(math.log10((high - low) / _MOST_TICKS))
    step = next(
        decade * m for m in (1, 2, 5, 10, 20) if (high - low) / (decade * m) <= _MOST_TICKS + 1
    )
    step = max(step, 1) if whole else step
    ticks = [k * step for k in range(math.ceil(low / step - 1e-9), int(high / step + 1e-9) + 1)]
    labels = {
        t: _label(100 * t) + "%" if percent else _label(t) for t in ticks if t <= high + step / 1e6
    }
    return Scale(low, high, labels)


def padded(values: Any, percent: bool = False) -> Scale:
    """Linear, with a margin that never crosses zero."""
    low, high = _extent(values)
    margin = (high - low) / 20
    return linear(
        [max(low - margin, 0) if low >= 0 else low - margin, high + margin], False, percent
    )


def logarithmic(values: Any) -> Scale:
    """Linear instead, if the values span too little for that to help."""
    low, high = _extent(values)
    if low <= 0 or high < 20 * low:
        return padded(values)
    return Scale(low / 1.1, high * 1.1, _decades(low / 1.1, high * 1.1), np.log, " (log scale)")


def signed(values: Any, least: float) -> Scale:
    """Logarithmic both ways from zero, if that is needed to tell ``least`` from zero."""
    low, high = _extent(values)
    if low > 0 or not 0 < 20 * least < high - low:
        return logarithmic(values)
    unit = 10.0 ** math.floor(math.log10(max(least, (high - low) / 1e6)))
    ticks = _decades(unit, high) | {-t: _label(-t) for t in _decades(unit, -low)} | {0.0: "0"}
    low, high = min(1.3 * low, 0), max(1.3 * high, 0)
    return Scale(
        low, high, ticks, lambda v: np.arcsinh(2 * v / unit), " (log scale either side of 0)"
    )


def calendar(seconds: Any) -> Scale:
    low, high = _extent(seconds)
    ends = np.array([math.floor(low), math.ceil(high)], "datetime64[s]")
    for unit, steps, form in _CALENDAR:
        first, last = ends.astype(f"datetime64[{unit}]").astype(np.int64).tolist()
        if step := next((s for s in steps if (last - first) / s < _MOST_TICKS), 0):
            counts = np.arange(first - first % step, last + 1, step)
            moments = counts.astype(f"datetime64[{unit}]").astype("datetime64[s]")
            pairs = zip(moments.astype(np.int64).tolist(), moments.tolist(), strict=True)
            ticks = {float(t): format(moment, form) for t, moment in pairs if low <= t <= high}
            days = " to ".join(dict.fromkeys(np.datetime_as_string(ends, "D")))
            return Scale(low, high, ticks, remark=f", {days}")
    return linear(seconds)


def _extent(values: Any) -> tuple[float, float]:
    """Two ends that differ by more than rounding, whatever the values."""
    numbers = np.asarray(values, float)
    numbers = numbers[np.isfinite(numbers)].clip(-1e300, 1e300)
    low, high = (float(numbers.min()), float(numbers.max())) if numbers.size else (0.0, 1.0)
    if high - low > max(1e-12 * abs(low), 1e-290):
        return low, high
    margin = max(abs(low) / 10, 1.0) if abs(low) < 1e6 else abs(low) / 1e6
    return (low if low == 0 else low - margin), high + margin


def _decades(low: float, high: float) -> dict[float, str]:
    if high < low:
        return {}
    first, last = math.floor(math.log10(low)), math.floor(math.log10(high))
    powers = range(first, last + 1, (last - first) // (_MOST_TICKS + 1) + 1)
    ticks = [m * 10.0**k for k in powers for m in ((1, 3) if 10 * low < high < 200 * low else (1,))]
    return {tick: _label(tick) for tick in ticks if low <= tick <= high}


def _label(value: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if size <= abs(value) < 1e12:
            return f"{value / size:.10g}{suffix}"
    return f"{value:.10g}"
