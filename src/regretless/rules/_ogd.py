"""Online gradient descent."""

import math
from dataclasses import dataclass

from regretless.rules._base import Rule


@dataclass
class OGD(Rule):
    """``w <- project(w - step * gradient)`` (Zinkevich, 2003).

    Parameters
    ----------
    step
        A fixed step. By default it is ``diameter / (G * sqrt(2 t))`` in round ``t``, with ``G``
        the largest gradient norm so far.
    """

    step: float | None = None

    def check(self) -> None:
        if self.step is not None:
            self.require("step")

    def step_size(self, rounds: int, diameter: float, largest: float, squares: float) -> float:
        if self.step is not None and not math.isnan(self.step):
            return self.step
        return diameter / math.sqrt(2 * rounds * largest) if largest > 0 else 0.0
