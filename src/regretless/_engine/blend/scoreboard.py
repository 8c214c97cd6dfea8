"""The sums that set a blend beside its experts and their mixtures."""

import numpy as np

from regretless._engine.gram import Gram
from regretless._ground.jit import sums_in_any_order
from regretless._ground.struct import Floats, Struct
from regretless.losses import Loss

_MOST_FOR_PRODUCTS = 256  # experts; up to about here they take no longer than the blending does


def keeps_products(loss: Loss, experts: int) -> bool:
    """Whether running sums give the best mixture, so that the rows need not be read again."""
    return loss.is_squared_error and experts <= _MOST_FOR_PRODUCTS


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
    #: For squared loss: the products of the residuals, of which the first is the blend's.
    products: Gram
    _loss: Loss

    def __init__(self, count: int, loss: Loss) -> None:
        self._loss = loss
        self.rounds, self.losses, self.blend_losses, self.tangent_regrets = np.zeros((4, count))
        self.products = Gram(1 + count * keeps_products(loss, count), 0, 1)

    @sums_in_any_order
    def record(self, table: Floats, i: int, prediction: float, target: float) -> None:
        """Enter a row on which some expert was present."""
        loss, error, total, present = self._loss, prediction - target, 0.0, 0.0
        value, slope = loss.value(prediction, target), loss.slope(prediction, target)
        for k in range(len(self.rounds)):
            awake = table[i, k] == table[i, k]
            forecast = table[i, k] if awake else 0.0
            total, present = total + forecast, present + awake
            self.rounds[k] += awake
            self.losses[k] += awake * loss.value(forecast, target)
            self.blend_losses[k] += awake * value
            self.tangent_regrets[k] += awake * slope * (prediction - forecast)
        self.rows += 1
        self.loss += value
        self.uniform_loss += loss.value(total / present, target)
        self.squared_error += error * error
        self.absolute_error += abs(error)
        if self.products._head > 1:
            self.record_products(table, i, error, target)

    def record_products(self, table: Floats, i: int, error: float, target: float) -> None:
        residuals = self.products._row
        residuals[0] = error
        for k in range(len(self.rounds)):
            residuals[1 + k] = table[i, k] - target if table[i, k] == table[i, k] else error
        self.products.add(0, 1.0, 0.0)

    def gram(self) -> Floats | None:
        """``u @ gram @ u`` is the summed squared error of the mixture ``u``."""
        return self.products.symmetric(0)[1:, 1:] if self.products._head > 1 else None

    def inherit(self, old: Scoreboard) -> None:
        """A newcomer has been absent so far, so its residuals have been the blend's."""
        for name, _ in self._learnt():
            if name != "products":
                self._take(name, getattr(old, name))
        if (size := self.products._head) > 1:
            sources = np.where(np.arange(size) < old.products._head, np.arange(size), 0)
            self.products.include(0, old.products.symmetric(0)[sources][:, sources], np.zeros(size))
