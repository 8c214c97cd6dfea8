"""A rule at work: what the vector loop asks of it."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from regretless._ground.struct import Floats, Struct


class Premises(NamedTuple):
    """What is known of a run beyond its gradients."""

    #: Of every loss, over the domain. None when the losses were not seen, only their gradients.
    strong_convexity: float | None = None
    exp_concavity: float | None = None
    #: On an unbounded domain, comparators lie within this distance of the first play.
    radius: float = math.inf


class Bound(NamedTuple):
    """A theorem's bound on the regret summed over rounds, or None if it does not apply."""

    value: float | None
    #: The theorem and what it takes on trust, or else why the bound is withheld.
    reason: str


class Player(Struct, ABC):
    """Holds the next ``play``, and moves it after seeing that play's gradient.

    Only ``update`` and ``see`` are compiled. Whoever calls them has checked the numbers.
    """

    play: Floats
    #: The play depends on the coming row, so the loop must call ``see`` first.
    looks_ahead: ClassVar[bool] = False

    def __init__(self, first: Floats) -> None:
        self.play = np.array(first, float)

    @abstractmethod
    def update(self, gradient: Floats) -> None:
        """Learn from a subgradient of the loss at ``play``. It must leave ``gradient`` alone."""

    def see(self, row: Floats) -> None:
        """Adjust ``play`` to the features of the coming round."""

    def bound(self, premises: Premises) -> Bound:
        """The guarantee for the rounds so far, against the best fixed point of the domain."""
        return Bound(None, f"{type(self).__name__} states no theorem")
