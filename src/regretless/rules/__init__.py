"""Update rules: how to move after seeing a gradient."""

from regretless.rules._adagrad import AdaGrad, AdaGradNorm
from regretless.rules._base import Rule, VectorRule
from regretless.rules._coin import CoinBetting
from regretless.rules._hedge import Hedge
from regretless.rules._ogd import OGD
from regretless.rules._ons import ONS
from regretless.rules._optimistic import OptimisticOGD
from regretless.rules._player import Bound as Bound
from regretless.rules._player import Player as Player
from regretless.rules._player import Premises as Premises
from regretless.rules._vaw import VAW

__all__ = [
    "OGD",
    "ONS",
    "VAW",
    "AdaGrad",
    "AdaGradNorm",
    "CoinBetting",
    "Hedge",
    "OptimisticOGD",
    "Rule",
    "VectorRule",
]
