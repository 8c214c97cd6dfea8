"""Carrying state over when a model gains classes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._ground.struct import Integers


class Regrouping(NamedTuple):
    """New output ``k`` continues old output ``sources[k]``, or starts from zero if that is -1.

    Signed state is multiplied by ``sign``: two classes share one score, which flips if they swap.
    """

    sources: Integers
    sign: int = 1
    #: When one score ``s`` becomes ``(0, s)``: the class that takes the 0.
    reference: int | None = None

    def apply(self, array: NDArray[Any], axis: int, signed: bool = True) -> NDArray[Any]:
        moved = np.take(array, self.sources, axis)
        moved[(slice(None),) * axis + (self.sources < 0,)] = 0
        return moved * self.sign if signed else moved

    def apply_to_slopes(self, array: NDArray[Any], axis: int) -> NDArray[Any]:
        """As ``apply``, for sums of slopes: those of ``(0, s)`` add up to zero."""
        moved = self.apply(array, axis)
        if self.reference is not None:
            moved[(slice(None),) * axis + (self.reference,)] = -moved.sum(axis)
        return moved
