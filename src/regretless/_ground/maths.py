"""An exponential that kernels can inline and vectorise, where a call to libm would do neither."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

_DOUBLE, _WORD = ir.DoubleType(), ir.IntType(64)
_ROUNDER = 1.5 * 2**52  # adding this leaves a rounded integer in the low bits
_LIMIT = 708.0


def exp(x: float) -> float:
    """``e**x`` to 13 digits or more, with ``x`` held within +-708 so that it is never 0 or inf."""
    return math.exp(min(max(x, -_LIMIT), _LIMIT))


@type_callable(exp)
def _type(_context: Any) -> Any:
    return lambda x: types.float64 if isinstance(x, types.Float) else None


@lower_builtin(exp, types.Float)
def _lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    def times_plus(a: Any, b: Any, c: Any) -> Any:
        return builder.fadd(builder.fmul(a, b), c)

    x = context.cast(builder, values[0], signature.args[0], types.float64)
    for comparison, limit in ((">", _DOUBLE(_LIMIT)), ("<", _DOUBLE(-_LIMIT))):
        x = builder.select(builder.fcmp_ordered(comparison, x, limit), limit, x)
    # e**x = 2**n * e**r with |r| <= ln(2) / 2, where 13 terms of the series suffice.
    shifted = times_plus(x, _DOUBLE(1 / math.log(2)), _DOUBLE(_ROUNDER + 1023))
    n = builder.fsub(shifted, _DOUBLE(_ROUNDER + 1023))
    power = times_plus(n, _DOUBLE(-math.log(2)), x)
    terms = [_DOUBLE(1 / math.factorial(degree)) for degree in range(13)]
    while len(terms) > 1:  # Estrin's scheme: in pairs, for a short chain of dependent steps
        pairs = zip(terms[::2], terms[1::2], strict=False)
        terms = [times_plus(high, power, low) for low, high in pairs] + terms[len(terms) & ~1 :]
        power = builder.fmul(power, power)
    two_to_n = builder.shl(builder.bitcast(shifted, _WORD), _WORD(52))
    return builder.fmul(terms[0], builder.bitcast(two_to_n, _DOUBLE))
