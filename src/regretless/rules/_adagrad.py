"""Diagonal AdaGrad."""

import math
from dataclasses import dataclass

from regretless.rules._base import Rule


@dataclass
class AdaGrad(Rule):
    """Each weight's step is ``step / sqrt(sum of its squared gradients)``.

    From Duchi, Hazan and Singer (2011) and McMahan and Streeter (2010).

    Parameters
    ----------
    step
        The base step. By default it is the domain's width over ``sqrt(2)``.
    """

    step: float | None = None
    per_coordinate = True

    def check(self) -> None:
        if self.step is not None:
            self.require("step")

    def step_size(self, rounds: int, diameter: float, largest: float, squares: float) -> float:
        base = diameter / math.sqrt(2) if self.step is None or math.isnan(self.step) else self.step
        return base / math.sqrt(squares) if squares > 0 else 0.0
