"""What a domain tells the engine."""

from abc import ABC, abstractmethod
from typing import ClassVar

from regretless._ground.struct import Floats
from regretless._part import Part


class Domain(Part, ABC):
    """A closed convex set of weights.

    The linear loop costs O(nonzeros) a row because it projects only by ``clip`` and ``shrink``.
    """

    bounded: ClassVar[bool] = True
    #: The set is a product of intervals, so projecting in any diagonal norm is ``clip``.
    separable: ClassVar[bool] = False

    @abstractmethod
    def diameter(self, dim: int) -> float:
        """The largest distance between two points."""

    @abstractmethod
    def support(self, direction: Floats) -> float:
        """The largest inner product of ``direction`` with a point."""

    @abstractmethod
    def least_squares(self, matrix: Floats, target: Floats) -> Floats:
        """A point ``u`` that minimises ``|matrix @ u - target|``."""

    @abstractmethod
    def describe(self) -> str:
        """The set in plain words, to follow "weights"."""

    def clip(self, weight: float) -> float:
        """The nearest value that a single weight may take."""
        return weight

    def shrink(self, squared_norm: float) -> float:
        """The factor that brings weights of this size into the set."""
        return 1.0
