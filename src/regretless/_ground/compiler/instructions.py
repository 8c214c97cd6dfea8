"""The LLVM code of what ``lanes`` declares."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros as trailing_zeros
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from regretless._ground.compiler.spans import element, tagged
from regretless._ground.lanes import WIDTH

_INDEX = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes[{dtype}]")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


def _spread(context: Any, builder: Any, value: Any, given: Any, lanes: Lanes) -> Any:
    if isinstance(given, Lanes):
        return value
    vector = context.get_value_type(lanes)(ir.Undefined)
    number = context.cast(builder, value, given, lanes.dtype)
    for lane in range(WIDTH):
        vector = builder.insert_element(vector, number, _INDEX(lane))
    return vector


def _define(operations: tuple[Any, ...], instruction: str) -> None:
    def typer(_context: Any) -> Any:
        return lambda left, right: next((x for x in (left, right) if isinstance(x, Lanes)), None)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = (
            _spread(context, builder, value, given, signature.return_type)
            for value, given in zip(values, signature.args, strict=True)
        )
        return getattr(builder, instruction)(left, right)

    for operation in operations:
        type_callable(operation)(typer)
        for operands in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
            lower_builtin(operation, *operands)(lower)


_define((operator.add, operator.iadd), "fadd")
_define((operator.sub, operator.isub), "fsub")
_define((operator.mul, operator.imul), "fmul")
_define((operator.truediv,), "fdiv")


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = context.get_value_type(signature.return_type).as_pointer()
        address = builder.bitcast(element(context, builder, signature, values), pointer)
        return tagged(builder, builder.load(address, align=4), array.field)

    return Lanes(array.dtype)(array, index), lower


@intrinsic
def store(_typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = element(context, builder, signature, values)
        address = builder.bitcast(address, values[2].type.as_pointer())
        tagged(builder, builder.store(values[2], address, align=4), array.field)

    return (types.void(array, index, lanes), lower) if lanes == Lanes(array.dtype) else None


@intrinsic
def zeros_like(_typing: Any, array: Any) -> Any:
    def lower(context: Any, _builder: Any, signature: Any, _values: Any) -> Any:
        return context.get_value_type(signature.return_type)(None)

    return Lanes(array.dtype)(array), lower


@intrinsic
def larger(_typing: Any, left: Any, right: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values), *values)

    return left(left, right), lower


@intrinsic
def rough_inverse_root(_typing: Any, lanes: Any) -> Any:
    """A float's bits are nearly its logarithm, so halving and negating them does the job."""

    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        bits = ir.VectorType(ir.IntType(32), WIDTH)
        halved = builder.lshr(builder.bitcast(values[0], bits), bits([1] * WIDTH))
        return builder.bitcast(builder.sub(bits([0x5F37642F] * WIDTH), halved), values[0].type)

    return (lanes(lanes), lower) if lanes == Lanes(types.float32) else None


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = element(context, builder, signature, values, check=False)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, keep_close, is_data = _INDEX(0), _INDEX(3), _INDEX(1)
        pointer = builder.bitcast(address, cgutils.voidptr_t)
        builder.call(function, [pointer, for_reading, keep_close, is_data])

    return types.void(array, index), lower


@intrinsic
def word_at(_typing: Any, address: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.load(builder.inttoptr(values[0], ir.IntType(64).as_pointer()), align=1)

    return types.int64(types.int64), lower


@intrinsic
def put_word(_typing: Any, address: Any, word: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> None:
        builder.store(values[1], builder.inttoptr(values[0], values[1].type.as_pointer()))

    return types.void(types.int64, types.int64), lower
