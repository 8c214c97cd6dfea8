"""The LLVM code of ``exp`` and ``log``."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from regretless._ground.maths import LIMIT, exp, log

_DOUBLE, _WORD = ir.DoubleType(), ir.IntType(64)
_ROUNDER = 1.5 * 2**52  # adding this leaves a rounded integer in the low bits
_ROOT_OF_HALF = 0x3FE6A09E667F3BCD  # as bits


@type_callable(log)
@type_callable(exp)
def _type(_context: Any) -> Any:
    return lambda x: types.float64 if isinstance(x, types.Float) else None


def _series(builder: Any, coefficients: list[float], power: Any) -> Any:
    """A polynomial by Estrin's scheme: in pairs, for a short chain of dependent steps."""
    terms = list(map(_DOUBLE, coefficients))
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        joined = [builder.fadd(builder.fmul(high, power), low) for low, high in pairs]
        terms, power = joined + terms[len(terms) & ~1 :], builder.fmul(power, power)
    return terms[0]


@lower_builtin(exp, types.Float)
def _lower_exp(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    def times_plus(a: Any, b: Any, c: Any) -> Any:
        return builder.fadd(builder.fmul(a, b), c)

    x = context.cast(builder, values[0], signature.args[0], types.float64)
    for comparison, limit in ((">", _DOUBLE(LIMIT)), ("<", _DOUBLE(-LIMIT))):
        x = builder.select(builder.fcmp_ordered(comparison, x, limit), limit, x)
    # e**x = 2**n * e**r with |r| <= ln(2) / 2, where 13 terms of the series suffice.
    shifted = times_plus(x, _DOUBLE(1 / math.log(2)), _DOUBLE(_ROUNDER + 1023))
    n = builder.fsub(shifted, _DOUBLE(_ROUNDER + 1023))
    power = times_plus(n, _DOUBLE(-math.log(2)), x)
    series = _series(builder, [1 / math.factorial(degree) for degree in range(13)], power)
    two_to_n = builder.shl(builder.bitcast(shifted, _WORD), _WORD(52))
    return builder.fmul(series, builder.bitcast(two_to_n, _DOUBLE))


@lower_builtin(log, types.Float)
def _lower_log(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    x = context.cast(builder, values[0], signature.args[0], types.float64)
    # x = 2**n * m with m within a factor sqrt(2) of 1, and ln(m) = 2 * atanh((m - 1) / (m + 1)).
    bits = builder.bitcast(x, _WORD)
    n = builder.ashr(builder.sub(bits, _WORD(_ROOT_OF_HALF)), _WORD(52))
    m = builder.bitcast(builder.sub(bits, builder.shl(n, _WORD(52))), _DOUBLE)
    s = builder.fdiv(builder.fsub(m, _DOUBLE(1)), builder.fadd(m, _DOUBLE(1)))
    series = _series(builder, [2 / odd for odd in range(1, 21, 2)], builder.fmul(s, s))
    whole = builder.fmul(builder.sitofp(n, _DOUBLE), _DOUBLE(math.log(2)))
    whole = builder.fadd(whole, builder.fsub(x, x))  # which keeps a NaN
    return builder.fadd(builder.fmul(series, s), whole)
