"""Convex losses of a score and a target."""

from regretless.losses._base import Loss
from regretless.losses._hinge import Hinge
from regretless.losses._logistic import Logistic, Softmax
from regretless.losses._poisson import Poisson
from regretless.losses._residual import Absolute, Huber, Pinball, Squared

__all__ = [
    "Absolute",
    "Hinge",
    "Huber",
    "Logistic",
    "Loss",
    "Pinball",
    "Poisson",
    "Softmax",
    "Squared",
]
