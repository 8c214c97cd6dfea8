"""Update rules: how far to move against a gradient."""

from regretless.rules._adagrad import AdaGrad
from regretless.rules._base import Rule
from regretless.rules._ogd import OGD

__all__ = ["OGD", "AdaGrad", "Rule"]
