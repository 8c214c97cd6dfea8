"""Online gradient descent."""

import math
from dataclasses import dataclass

from regretless._ground.errors import InputError
from regretless._ground.struct import Floats
from regretless.domains import Domain
from regretless.rules._base import Rule
from regretless.rules._player import Bound, Premises
from regretless.rules._steps import StepPlayer, too_steep


@dataclass
class OGD(Rule):
    """``w <- project(w - step * gradient)`` (Zinkevich, 2003).

    By default the step in round ``t`` is ``diameter / (G * sqrt(2 t))``, and the regret after any
    ``T`` rounds is at most ``diameter * G * sqrt(2 T)``. Give at most one of ``step``, ``horizon``
    and ``strong_convexity``. Below, ``D`` is the domain's radius about the first play.

    Parameters
    ----------
    step
        A fixed step. The regret is at most ``D**2 / (2 step) + step * sum(|g|**2) / 2``.
    lipschitz
        A bound ``G`` on the gradients' norms. By default it is the largest so far.
    horizon
        The number of rounds ``T``, for the tuned step ``D / (G sqrt(T))``, whose regret is at most
        ``D G sqrt(T)``. It needs ``lipschitz``. Linear models take half the diameter for ``D``.
    strong_convexity
        Every loss is at least this strongly convex, ``alpha``. The step is ``1 / (alpha t)``, and
        the regret is at most ``G**2 (1 + ln T) / (2 alpha)`` (Hazan, Agarwal and Kale, 2007).
    """

    step: float | None = None
    lipschitz: float | None = None
    horizon: float | None = None
    strong_convexity: float | None = None

    def check(self) -> None:
        self.require_if_set("step", "lipschitz", "horizon", "strong_convexity")
        if [self.step, self.horizon, self.strong_convexity].count(None) < 2:
            raise InputError("OGD: give only one of step, horizon and strong_convexity")
        if self.horizon is not None and self.lipschitz is None:
            raise InputError("OGD: the step tuned to a horizon needs lipschitz too")

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in self.get_params().items() if value)
        return f"{type(self).__name__}({', '.join(given)})"

    def step_size(self, rounds: int, diameter: float, largest: float, squares: float) -> float:
        if self.given(self.step, 0.0) > 0:
            return self.given(self.step, 0.0)
        if self.given(self.strong_convexity, 0.0) > 0:
            return 1 / (self.given(self.strong_convexity, 0.0) * rounds)
        steepest = self.given(self.lipschitz, math.sqrt(largest))
        length = self.given(self.horizon, rounds / 2)
        return diameter / (2 * steepest * math.sqrt(length)) if steepest > 0 else 0.0

    def check_domain(self, domain: Domain) -> None:
        if self.horizon is not None and not domain.bounded:
            raise self.refusal(domain, "the step tuned to a horizon needs a bounded domain")

    def start(self, domain: Domain, first: Floats) -> OGDPlayer:
        self.check_domain(domain)
        return OGDPlayer(self, domain, first)


class OGDPlayer(StepPlayer):
    """Tunes the step to the radius about the first play, and holds the run to its settings."""

    _scale: float

    def __init__(self, rule: OGD, domain: Domain, first: Floats) -> None:
        super().__init__(rule, domain, first)
        self._scale = self._diameter if rule.horizon is None else 2 * domain.radius_from(first)

    def scale(self) -> float:
        return self._scale

    def bound(self, premises: Premises) -> Bound:
        rule, known = self._rule, premises.strong_convexity
        if withheld := too_steep(math.sqrt(self.largest), rule.lipschitz):
            return withheld
        if self.rounds > (rule.horizon or math.inf):
            return Bound(None, f"the run went past its horizon of {rule.horizon:g} rounds")
        if rule.strong_convexity is None:
            return super().bound(premises)
        if known is not None and known * (1 + 1e-12) < rule.strong_convexity:
            return Bound(None, f"the losses are known to be only {known:.6g}-strongly convex")
        trust = f", if every loss is {rule.strong_convexity:g}-strongly convex"
        return Bound(self.paid, f"gradient descent with the step 1/(alpha t){trust * (not known)}")
