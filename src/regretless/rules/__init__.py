"""Update rules: how to move after seeing a gradient."""

from regretless.rules._adagrad import AdaGrad, AdaGradNorm
from regretless.rules._bandit import EXP3, EXP3IX, UCB1
from regretless.rules._base import Rule, VectorRule
from regretless.rules._coin import CoinBetting
from regretless.rules._exponential import BOA, AdaHedge, Aggregating, FixedShare
from regretless.rules._hedge import Hedge
from regretless.rules._ogd import OGD
from regretless.rules._ons import ONS
from regretless.rules._optimistic import OptimisticOGD
from regretless.rules._player import Bound as Bound
from regretless.rules._player import Player as Player
from regretless.rules._player import Premises as Premises
from regretless.rules._polynomial import MLPoly, MLPolyPool
from regretless.rules._vaw import VAW
from regretless.rules._wealth import BuyAndHold, Constant, SoftBayes, Universal

__all__ = [
    "BOA",
    "EXP3",
    "EXP3IX",
    "OGD",
    "ONS",
    "UCB1",
    "VAW",
    "AdaGrad",
    "AdaGradNorm",
    "AdaHedge",
    "Aggregating",
    "BuyAndHold",
    "CoinBetting",
    "Constant",
    "FixedShare",
    "Hedge",
    "MLPoly",
    "MLPolyPool",
    "OptimisticOGD",
    "Rule",
    "SoftBayes",
    "Universal",
    "VectorRule",
]
