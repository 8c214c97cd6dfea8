"""How many rows are enough, and how far a training risk may be from the truth."""

import math

from regretless._ground.errors import InputError
from regretless._jobs.arguments import positive, whole


def _log_size(hypotheses: int | None, parameters: int | None, bits: int) -> float:
    if (hypotheses is None) == (parameters is None):
        raise InputError("give the class's size as either hypotheses or parameters")
    if parameters is not None:
        return whole("parameters", parameters) * whole("bits", bits) * math.log(2)
    return math.log(whole("hypotheses", hypotheses))


def sample_size(
    hypotheses: int | None = None,
    epsilon: float = 0.05,
    delta: float = 0.05,
    *,
    parameters: int | None = None,
    bits: int = 32,
    realisable: bool = False,
) -> int:
    """Independent rows that suffice for the best fit in a finite class to be nearly the best.

    With probability ``1 - delta`` its risk is within ``epsilon`` of the class's least, for a loss
    between 0 and 1. The count is ``2 ln(2 |H| / delta) / epsilon**2``. Fewer may do.

    Parameters
    ----------
    hypotheses, parameters, bits
        The class's size ``|H|``, or else its number of parameters of so many bits each.
    realisable
        The loss is 0-1 and some hypothesis never errs, so ``ln(|H| / delta) / epsilon`` suffices.

    Examples
    --------
    >>> sample_size(1000, epsilon=0.1), sample_size(parameters=10, epsilon=0.1)
    (2120, 45100)
    """
    nats = _log_size(hypotheses, parameters, bits) - math.log(positive("delta", delta, below=1))
    epsilon = positive("epsilon", epsilon)
    return math.ceil(nats / epsilon if realisable else 2 * (nats + math.log(2)) / epsilon**2)


def deviation(
    rows: int,
    hypotheses: int | None = None,
    delta: float = 0.05,
    *,
    parameters: int | None = None,
    bits: int = 32,
) -> float:
    """With probability ``1 - delta``, no hypothesis's risk is further from its training risk.

    It is ``sqrt(ln(2 |H| / delta) / (2 rows))``, under the terms of ``sample_size``.
    """
    nats = _log_size(hypotheses, parameters, bits) + math.log(2 / positive("delta", delta, below=1))
    return math.sqrt(nats / (2 * whole("rows", rows)))


def is_vacuous(
    rows: int,
    hypotheses: int | None = None,
    delta: float = 0.05,
    *,
    parameters: int | None = None,
    bits: int = 32,
) -> bool:
    """Whether ``deviation`` is 1 or more, and so says nothing of a loss between 0 and 1."""
    return deviation(rows, hypotheses, delta, parameters=parameters, bits=bits) >= 1


def linear_deviation(
    rows: int,
    radius: float,
    norm: float,
    lipschitz: float,
    loss_at_most: float,
    delta: float = 0.05,
) -> float:
    """With probability ``1 - delta``, no linear model's risk is further above its training risk.

    It holds after any number of epochs, for weights no longer than ``radius``, rows no longer than
    ``norm``, and a loss between 0 and ``loss_at_most`` that is ``lipschitz`` in the score.
    """
    reach = positive("radius", radius) * positive("norm", norm) * positive("lipschitz", lipschitz)
    margin = math.sqrt(-math.log(positive("delta", delta, below=1)) / 2)
    total = 2 * reach + positive("loss_at_most", loss_at_most) * margin
    return total / math.sqrt(whole("rows", rows))
