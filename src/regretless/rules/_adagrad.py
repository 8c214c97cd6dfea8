"""AdaGrad, with a step for each weight or one for all."""

import math
from dataclasses import dataclass

from regretless.rules._base import Rule


@dataclass
class AdaGrad(Rule):
    """Each weight's step is ``step / sqrt(sum of its squared gradients)``.

    From Duchi, Hazan and Singer (2011) and McMahan and Streeter (2010). It projects in the
    norm that these steps define. With the default step, the regret is at most ``sqrt(2)`` times
    the sum over weights of the domain's width times ``sqrt(sum of squared gradients)``.

    Parameters
    ----------
    step
        The base step. By default it is the domain's width over ``sqrt(2)``.
    """

    step: float | None = None
    per_coordinate = True

    def check(self) -> None:
        self.require_if_set("step")

    def step_size(self, rounds: int, diameter: float, largest: float, squares: float) -> float:
        base = self.given(self.step, diameter / math.sqrt(2))
        return base / math.sqrt(squares) if squares > 0 else 0.0


@dataclass
class AdaGradNorm(AdaGrad):
    """One step for all weights: ``step / sqrt(sum of squared gradient norms)``.

    It needs no bound on the gradients, and scaling every loss changes no play. With the default
    step, the regret is at most ``diameter * sqrt(2 * sum of squared gradient norms)``.

    Parameters
    ----------
    step
        The base step. By default it is the domain's diameter over ``sqrt(2)``.
    """

    per_coordinate = False
