"""The step that ends every multiplicative update."""

from regretless._ground.jit import helper
from regretless._ground.struct import Floats

#: A share too small to matter, which keeps a weight from underflowing to 0 for good.
LEAST_SHARE = 1e-250


@helper
def fixed_share(weights: Floats, count: int, share: float) -> None:
    """Normalise ``weights[:count]``, and hand the fraction ``share`` out equally.

    From Herbster and Warmuth (1998). A constant ``count`` lets the compiler unroll the loops.
    """
    total = 0.0
    for k in range(count):
        total += weights[k]
    keep = (1 - share) / total
    for k in range(count):
        weights[k] = keep * weights[k] + share / count
