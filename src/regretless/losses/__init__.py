"""Convex losses: of a score and a target, or of a whole play."""

from regretless.losses._base import Loss
from regretless.losses._constants import Constants as Constants
from regretless.losses._hinge import Hinge
from regretless.losses._logistic import Logistic, Softmax
from regretless.losses._percentage import Percentage
from regretless.losses._poisson import Poisson
from regretless.losses._residual import Absolute, Huber, Pinball, Squared
from regretless.losses._vector import Linear, LogWealth, Point, VectorLoss

__all__ = [
    "Absolute",
    "Hinge",
    "Huber",
    "Linear",
    "LogWealth",
    "Logistic",
    "Loss",
    "Percentage",
    "Pinball",
    "Point",
    "Poisson",
    "Softmax",
    "Squared",
    "VectorLoss",
]
