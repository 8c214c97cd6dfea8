"""A rule at work: what the vector loop asks of it."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import numpy as np

from regretless._ground.struct import Floats, Integers, Struct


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

    Only ``update`` and ``damping`` are compiled. Whoever calls them has checked the numbers.
    """

    play: Floats
    #: The play depends on the coming row, through ``damping``.
    looks_ahead: ClassVar[bool] = False

    def __init__(self, first: Floats) -> None:
        self.play = np.array(first, float)

    @abstractmethod
    def update(self, gradient: Floats) -> None:
        """Learn from a subgradient of the loss at ``play``. It must leave ``gradient`` alone."""

    def damping(self, row: Floats) -> float:
        """What to multiply ``play`` by for a round with these features. It changes no state."""
        return 1.0

    def adopt(self, old: Self, places: Integers) -> None:
        """Carry on from a player of fewer dimensions, whose coordinates go to rising ``places``."""
        state, play = self.state(), self.play.copy()
        for name, array in old.state().items():
            state[name][np.ix_(*[places] * array.ndim)] = array
        self.restore(state)
        self.play[:] = play

    def bound(self, premises: Premises) -> Bound:
        """The guarantee for the rounds so far, against the best fixed point of the domain."""
        return Bound(None, f"{type(self).__name__} states no theorem")
