"""Update rules: how to move after seeing a gradient."""

from regretless.rules._adagrad import AdaGrad
from regretless.rules._base import Rule, VectorRule
from regretless.rules._hedge import Hedge
from regretless.rules._ogd import OGD
from regretless.rules._ons import ONS
from regretless.rules._player import Bound as Bound
from regretless.rules._player import Player as Player
from regretless.rules._player import Premises as Premises

__all__ = [
    "OGD",
    "ONS",
    "AdaGrad",
    "Hedge",
    "Rule",
    "VectorRule",
]
