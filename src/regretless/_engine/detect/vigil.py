"""Whether the models still fit, so that a refit can be put off."""

import numpy as np

from regretless._ground.struct import Floats, Struct

#: Scores are counted above each of these, which are in interquartile ranges from the median.
_LEVELS = (-0.75, -0.35, 0.0, 0.35, 0.75, 1.5, 3.0, 8.0)
_FEWEST_ROWS = 4096  # in a stretch, for its shares to be worth comparing
_MOST_PUT_OFF = 15
_SURE = 3.0  # standard deviations
_SLACK = 0.04  # as a share of the rarer side: two fits to one stream differ by about this


class Vigil(Struct):
    """Compares the scores of each stretch of rows with those of the stretch before the last fit."""

    rows: float
    above: Floats
    usual: Floats  # as shares, or NaN
    put_off: int
    _levels: Floats

    def __init__(self) -> None:
        self._levels, self.above = np.array(_LEVELS), np.zeros(len(_LEVELS))
        self.usual = np.full(len(_LEVELS), np.nan)

    def add(self, score: float) -> None:
        self.rows += 1
        for k in range(len(_LEVELS)):
            self.above[k] += 1.0 if score > self._levels[k] else 0.0

    def end_stretch(self, may_put_off: bool) -> bool:
        """Returns whether a refit is due."""
        rows, shares = self.rows, self.above / max(self.rows, 1)
        self.rows, self.above[:] = 0, 0
        if not (may_put_off and rows >= _FEWEST_ROWS):
            self.usual[:], self.put_off = np.nan, 0
            return True
        middle = (shares + self.usual) / 2
        allowed = _SURE * np.sqrt(2 * middle * (1 - middle) / rows)
        allowed += _SLACK * np.minimum(middle, 1 - middle)
        if self.put_off < _MOST_PUT_OFF and (np.abs(shares - self.usual) <= allowed).all():
            self.put_off += 1
            return False
        self.usual[:], self.put_off = shares, 0
        return True
