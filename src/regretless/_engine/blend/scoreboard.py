"""The sums that set a blend beside its experts and their mixtures."""

import numpy as np

from regretless._engine.blend.panel import Panel
from regretless._ground import lanes
from regretless._ground.algebra import dot
from regretless._ground.jit import rare
from regretless._ground.struct import Floats, Struct
from regretless.losses import Loss

_BLOCK = 64  # rows of residuals that are multiplied out at once
_MOST_FOR_PRODUCTS = 256  # experts


class Scoreboard(Struct):
    """Where an expert is absent, the blend stands in for it."""

    rows: int
    loss: float
    uniform_loss: float
    squared_error: float
    absolute_error: float
    #: For each expert, over the rows where it was present: their number, its loss, the blend's,
    #: and the regret to it with the loss replaced by its tangent.
    rounds: Floats
    losses: Floats
    blend_losses: Floats
    tangent_regrets: Floats
    #: For squared loss: the latest residuals, and the upper triangle of the earlier ones' Gram
    #: matrix. Row 0 is the blend's.
    residuals: Floats
    products: Floats
    _loss: Loss

    def __init__(self, count: int, loss: Loss) -> None:
        self._loss = loss
        self.rounds, self.losses, self.blend_losses, self.tangent_regrets = np.zeros((4, count))
        size = count + 1 if loss.is_squared_error and count <= _MOST_FOR_PRODUCTS else 0
        self.residuals, self.products = np.zeros((size, _BLOCK)), np.zeros((size, size))

    def record(self, panel: Panel, prediction: float, target: float) -> None:
        loss, forecasts, awake = self._loss, panel._forecasts, panel._awake
        error = prediction - target
        value, slope = loss.value(prediction, target), loss.slope(prediction, target)
        self.loss += value
        self.uniform_loss += loss.value(dot(awake, forecasts) / panel._present, target)
        self.squared_error += error * error
        self.absolute_error += abs(error)
        for k in range(len(awake)):
            self.rounds[k] += awake[k]
            self.losses[k] += awake[k] * loss.value(forecasts[k], target)
            self.blend_losses[k] += awake[k] * value
            self.tangent_regrets[k] += awake[k] * slope * (prediction - forecasts[k])
        place = self.rows % _BLOCK
        self.rows += 1
        if len(self.products):
            self.residuals[0, place] = error
            for k in range(len(awake)):
                self.residuals[k + 1, place] = forecasts[k] - target if awake[k] else error
            if place == _BLOCK - 1:
                self.multiply_out()

    @rare
    def multiply_out(self) -> None:
        """Four products at a time, which share the loads of one expert's residuals."""
        residuals, last = self.residuals, len(self.products) - 1
        for j in range(last + 1):
            for k in range(j, last + 1, 4):
                a = b = c = d = lanes.zeros_like(residuals)
                for n in range(0, _BLOCK, lanes.WIDTH):
                    own = lanes.load(residuals, (j, n))
                    a += own * lanes.load(residuals, (k, n))
                    b += own * lanes.load(residuals, (min(k + 1, last), n))
                    c += own * lanes.load(residuals, (min(k + 2, last), n))
                    d += own * lanes.load(residuals, (min(k + 3, last), n))
                totals = lanes.total(a), lanes.total(b), lanes.total(c), lanes.total(d)
                for other in range(k, min(k + 4, last + 1)):
                    self.products[j, other] += totals[other - k]

    def gram(self) -> Floats | None:
        """``u @ gram @ u`` is the summed squared error of the mixture ``u``."""
        if not len(self.products):
            return None
        latest, upper = self.residuals[1:, : self.rows % _BLOCK], self.products[1:, 1:]
        return upper + np.triu(upper, 1).T + latest @ latest.T

    def inherit(self, old: "Scoreboard") -> None:
        """A newcomer has been absent so far, so its residuals have been the blend's."""
        for name, value in self._learnt():
            if np.size(value):  # with too many experts there are no products any more
                self._take(name, getattr(old, name))
        if len(self.products):
            known = len(old.products)
            self.residuals[known:] = old.residuals[0]
            self.products[:known, known:] = old.products[0, :, None]
            self.products[known:, known:] = old.products[0, 0]
            self.products[:] = np.triu(self.products)
