"""The total loss of a table of rounds, for the hindsight solver."""

import numpy as np

from regretless._engine.convex.best_fixed import Objective, Pass
from regretless._engine.convex.linear import LinearObjective
from regretless._engine.convex.rounds import Rounds
from regretless._engine.convex.walker import Features, Stretch
from regretless._ground.layout import Strided
from regretless._ground.struct import Floats
from regretless.losses import Loss


class VectorObjective(Objective):
    """The total of a table of rounds under a ``VectorLoss``."""

    def __init__(self, rounds: Rounds) -> None:
        self.rounds, (self.rows, self.dim) = rounds, rounds.table.shape
        self.strong_convexity = rounds.convexity * self.rows

    def measure(self, point: Floats, blur: float) -> Pass:
        value, slope = self.rounds.total(point)
        return Pass(value, value, slope)

    def curvature(self, point: Floats, blur: float, roughly: bool) -> Floats | None:
        hessian = self.rounds.loss.hessian(point, self.rounds.table)
        return None if hessian is None else hessian + self.rounds.l2 * self.rows * np.eye(self.dim)


def objective_of(rounds: Rounds) -> Objective:
    """The total loss of a table of rounds."""
    if not isinstance(rounds.loss, Loss):
        return VectorObjective(rounds)
    rows, dim = rounds.table.shape
    stretch = Stretch(Strided.of(rounds.table), rounds.targets)
    features = Features(0, np.zeros(dim), np.arange(0), 1)
    return LinearObjective(lambda: [stretch], features, rows, rounds.loss, rounds.l2)
