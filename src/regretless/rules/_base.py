"""What a rule tells the engine."""

from abc import ABC, abstractmethod
from typing import ClassVar

from regretless._part import Part


class Rule(Part, ABC):
    """A choice of step size for projected gradient descent."""

    #: Each weight has its own step, from its own gradients.
    per_coordinate: ClassVar[bool] = False

    @abstractmethod
    def step_size(self, rounds: int, diameter: float, largest: float, squares: float) -> float:
        """The step for this round.

        Parameters
        ----------
        rounds
            Rounds so far, this one included.
        diameter
            The domain's diameter, or its width along the coordinate for a per-coordinate rule.
        largest, squares
            The largest squared gradient norm so far, and the sum of them all, this round's
            included. For a per-coordinate rule both are that coordinate's sum.
        """
