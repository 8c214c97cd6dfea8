"""A blend's settings: checked, and turned into state."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless import losses, rules
from regretless._engine.blend.loop import Blend
from regretless._engine.blend.panel import panel_for
from regretless._ground.errors import InputError
from regretless._jobs.arguments import whole
from regretless._jobs.numeric import LARGEST
from regretless._jobs.parts import own_part
from regretless.domains import Simplex
from regretless.losses._probability import ProbabilityLoss
from regretless.rules import Aggregating, MLPolyPool
from regretless.rules._hedge import ExponentialWeights
from regretless.rules._joining import welcome
from regretless.rules._polynomial import PolynomialWeights
from regretless.rules._wealth import SoftBayesPlayer, WealthRule

_LONGEST_DELAY = 1_000_000


@dataclass(frozen=True)
class BlendSettings:
    loss: losses.Loss
    rule: rules.Rule
    gradient_trick: bool
    delay: int
    by: str | None
    check: bool

    @classmethod
    def resolve(
        cls, loss: Any, rule: Any, gradient_trick: Any, delay: Any, by: Any, check: Any
    ) -> BlendSettings:
        """Fill in defaults, and refuse by name what cannot work together."""
        loss = own_part("logistic" if loss == "log" else loss or "squared", losses, losses.Loss)
        rule = own_part(rule or MLPolyPool(), rules, rules.Rule)
        name, aggregates = type(rule).__name__, isinstance(rule, Aggregating)
        trick = not aggregates if gradient_trick is None else bool(gradient_trick)
        if not (loss.in_target_units or loss.is_log_loss):
            raise InputError(f"the {type(loss).__name__} loss is not for forecasts of the target")
        if isinstance(rule, WealthRule) and not (loss.is_log_loss and trick):
            raise InputError(f"{name} blends under log loss only, and with the gradient trick")
        if isinstance(rule, Aggregating):
            if trick:
                raise InputError(f"{name} learns from the experts' losses, not the gradient trick")
            if not (loss.is_log_loss if rule.low is None else loss.is_squared_error):
                raise InputError(f"{name} needs log loss, or else squared loss with low and high")
        delay = whole("delay", delay, 0, _LONGEST_DELAY)
        if rule.start(Simplex(), np.full(2, 0.5)).looks_ahead:
            raise InputError(f"{name} is for regression on features, and cannot blend")
        return cls(loss, rule, trick, delay, None if by is None else str(by), bool(check))

    @property
    def forecast_loss(self) -> losses.Loss:
        """``loss``, as a function of a forecast."""
        return ProbabilityLoss() if self.loss.is_log_loss else self.loss

    @property
    def limits(self) -> tuple[float, float, str]:
        """The range of a forecast, and what to say of one outside it."""
        if self.loss.is_log_loss:
            return 0.0, 1.0, "is not between 0 and 1, as log loss needs"
        rule = self.rule
        if isinstance(rule, Aggregating) and rule.low is not None and rule.high is not None:
            low, high = rule.low, rule.high
            return low, high, f"is outside the rule's range, {low:g} to {high:g}"
        return -LARGEST, LARGEST, f"is not within {LARGEST:g} of zero"

    def blend(self, count: int, old: Blend | None = None) -> Blend:
        """A blend of so many experts. It carries on from ``old``, which had fewer."""
        player = self.rule.start(Simplex(), Simplex().centre(count))
        panel = panel_for(self.rule, player, self.forecast_loss, self.gradient_trick)
        blend = Blend(panel, self.delay)
        if old is None:
            return blend
        blend.inherit(old)
        welcome(player, len(old.panel.player.play))
        if not isinstance(player, PolynomialWeights | ExponentialWeights | SoftBayesPlayer):
            # Other rules' state has no place for a newcomer, so they start afresh from here.
            blend.panel.player = self.rule.start(Simplex(), player.play / math.fsum(player.play))
        return blend
