"""What Newton borrows from the ladder, for the categories that have no seat in its matrix."""

import numpy as np

from regretless._ground.struct import Floats, Struct


class Loan(Struct):
    """A share of the ladder's score for those categories. Newton fits what that leaves.

    The ladder alone would miss a column that the rows are sorted by, since its centre moves along.
    The share is fitted by least squares, because the ladder's weights may be mostly its own errors.
    """

    share: float
    agreement: float  # fading sums of the offer times what Newton's own features leave, and squared
    size: float
    _is_allowed: bool
    _offers: Floats  # for this row, by output

    def __init__(self, outputs: int, is_allowed: bool) -> None:
        self._offers, self._is_allowed = np.zeros(outputs), is_allowed

    def taken(self, k: int) -> float:
        return self.share * self._offers[k]

    def add(self, k: int, slope: float, stiffness: float) -> None:
        """Given those of Newton's loss at its whole score."""
        self.agreement += self._offers[k] * (stiffness * self.taken(k) - slope)
        self.size += self._offers[k] * (stiffness * self._offers[k])

    def settle(self, keep: float) -> None:
        if self.size > 0:
            self.share = min(max(self.agreement / self.size, 0.0), 1.0)
        self.agreement, self.size = keep * self.agreement, keep * self.size
