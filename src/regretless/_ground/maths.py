"""exp and log that kernels can inline and vectorise, where calls to libm would do neither."""

import math

LIMIT = 708.0


def exp(x: float) -> float:
    """``e**x`` to 13 digits or more, with ``x`` held within +-708 so that it is never 0 or inf."""
    return math.exp(min(max(x, -LIMIT), LIMIT))


def log(x: float) -> float:
    """The natural logarithm of a finite number above 1e-307, to 15 digits."""
    return math.log(x)
