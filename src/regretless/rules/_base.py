"""What a rule tells the engine."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

from regretless._ground.errors import InputError
from regretless._ground.struct import Floats
from regretless._part import Part
from regretless.domains import Domain, Space
from regretless.rules._player import Player
from regretless.rules._steps import CoordinatePlayer, StepPlayer


class Rule(Part, ABC):
    """A choice of step size for projected gradient descent. Define ``step_size``.

    A rule that is more than a step size derives from ``VectorRule``.
    """

    #: Each weight has its own step, from its own gradients.
    per_coordinate: ClassVar[bool] = False
    #: It can be the ``rule`` of a ``Regressor`` or ``Classifier``.
    suits_linear_models: ClassVar[bool] = True
    #: It can keep to a domain other than ``Space``.
    projects: ClassVar[bool] = True
    #: A round costs the square of the dimension.
    second_order: ClassVar[bool] = False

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

    def start(self, domain: Domain, first: Floats) -> Player:
        """A player whose first play is ``first``, such as ``domain.centre(dim)``.

        Raises ``InputError`` for a domain that the rule cannot work on. Nothing is compiled yet.
        """
        self.check_domain(domain)
        return (CoordinatePlayer if self.per_coordinate else StepPlayer)(self, domain, first)

    def check_loss(self, loss: Part, l2: float) -> None:
        """Raise ``InputError`` if the rule cannot work with this loss and penalty."""

    def check_domain(self, domain: Domain) -> None:
        """Raise ``InputError`` if the rule cannot work on this domain."""
        if not (self.projects or isinstance(domain, Space)):
            raise self.refusal(domain, "it never projects, so it needs Space")
        if self.per_coordinate and not domain.projects_scaled:
            raise self.refusal(domain, "it has no project_scaled method")

    def refusal(self, part: Part, reason: str) -> InputError:
        """The error for a domain or loss that this rule cannot work with."""
        return InputError(f"{type(self).__name__} cannot work with {type(part).__name__}: {reason}")

    def require_if_set(self, *names: str) -> None:
        """Insist that each of these settings is None or positive."""
        for name in names:
            if getattr(self, name) is not None:
                self.require(name)

    def given(self, setting: float | None, default: float) -> float:
        """A setting, or ``default`` if it is unset. It reads the same in Python and in kernels."""
        return default if setting is None or math.isnan(setting) else setting


class VectorRule(Rule):
    """A rule with its own ``Player``, which sees whole gradients. Define ``start``."""

    suits_linear_models = False

    @abstractmethod
    def start(self, domain: Domain, first: Floats) -> Player:
        """A player whose first play is ``first``. See ``Rule.start``."""

    def step_size(self, rounds: int, diameter: float, largest: float, squares: float) -> float:
        raise TypeError(f"{type(self).__name__} is not a choice of step size")
