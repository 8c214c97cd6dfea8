"""State that is kept by feature, and carried over when a model gains columns."""

from typing import ClassVar, Self

import numpy as np

from regretless._ground.struct import Struct


class Slotted(Struct):
    """State by feature: ``_head`` places for the intercept and dense columns, then slots."""

    feature_axes: ClassVar[dict[str, tuple[int, ...]]] = {}
    _head: int

    def inherit(self, old: Self) -> None:
        added = self._head - old._head
        for name, axes in self.feature_axes.items():
            for axis in axes if added else ():
                widened = np.insert(getattr(old, name), [old._head] * added, 0, axis)
                setattr(old, name, np.ascontiguousarray(widened))
        super().inherit(old)
