"""The numbers that regret bounds ask of a loss."""

import math
from typing import NamedTuple


class Constants(NamedTuple):
    """Properties of a loss as a function of the weights. The defaults promise nothing."""

    #: No gradient is longer.
    lipschitz: float = math.inf
    #: The Hessian has no larger eigenvalue.
    smoothness: float = math.inf
    #: The Hessian has no smaller eigenvalue.
    strong_convexity: float = 0.0
    #: ``exp(-exp_concavity * loss)`` is concave.
    exp_concavity: float = 0.0
