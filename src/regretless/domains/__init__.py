"""Closed convex sets that hold a model's weights, and the comparators of its regret."""

from regretless.domains._ball import Ball
from regretless.domains._base import Domain
from regretless.domains._box import Box
from regretless.domains._quadratic import Quadratic as Quadratic
from regretless.domains._simplex import L1Ball, Simplex
from regretless.domains._space import Space

__all__ = ["Ball", "Box", "Domain", "L1Ball", "Simplex", "Space"]
