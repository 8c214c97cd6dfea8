"""The LLVM code of what ``lanes`` declares."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros as trailing_zeros
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from regretless._ground.compiler.spans import element, field_of, tagged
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


def _all_spread(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    pairs = zip(values, signature.args, strict=True)
    return [_spread(context, builder, *pair, _first_lanes(*signature.args)) for pair in pairs]


def _first_lanes(*given: Any) -> Any:
    return next((own for own in given if isinstance(own, Lanes)), None)


def _call(builder: Any, name: str, returned: Any, *values: Any) -> Any:
    kind = ir.FunctionType(returned, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _read(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.inttoptr(address, kind.as_pointer()), align=1)


def _fetch(builder: Any, pointer: Any) -> None:
    for_reading, keep_close, is_data = _INDEX(0), _INDEX(3), _INDEX(1)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, for_reading, keep_close, is_data)


def _define(operations: tuple[Any, ...], instruction: str) -> None:
    def typer(_context: Any) -> Any:
        return lambda left, right: _first_lanes(left, right)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*_all_spread(context, builder, signature, values))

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
        return tagged(builder, builder.load(address, align=4), field_of(array))

    return Lanes(array.dtype)(array, index), lower


@intrinsic
def load_some(_typing: Any, array: Any, index: Any, count: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        address = builder.bitcast(element(context, builder, signature, values), vector.as_pointer())
        counts = _spread(context, builder, values[2], types.int64, Lanes(types.int64))
        mask = builder.icmp_signed(">", counts, counts.type(list(range(WIDTH))))
        name = f"llvm.masked.load.v{WIDTH}f{array.dtype.bitwidth}.p0"
        loaded = _call(builder, name, vector, address, _INDEX(4), mask, vector(None))
        return tagged(builder, loaded, field_of(array))

    return Lanes(array.dtype)(array, index, types.int64), lower


@intrinsic
def load_at(_typing: Any, address: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _read(builder, values[0], context.get_value_type(signature.return_type))

    return Lanes(types.float64)(types.int64), lower


@intrinsic
def gather(_typing: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(signature.return_type)(ir.Undefined)
        for lane, address in enumerate(values):
            number = _read(builder, address, ir.DoubleType())
            vector = builder.insert_element(vector, number, _INDEX(lane))
        return vector

    return Lanes(types.float64)(*[types.int64] * WIDTH), lower


@intrinsic
def store(_typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = element(context, builder, signature, values)
        address = builder.bitcast(address, values[2].type.as_pointer())
        tagged(builder, builder.store(values[2], address, align=4), field_of(array))

    return (types.void(array, index, lanes), lower) if lanes == Lanes(array.dtype) else None


@intrinsic
def zeros_like(_typing: Any, array: Any) -> Any:
    def lower(context: Any, _builder: Any, signature: Any, _values: Any) -> Any:
        return context.get_value_type(signature.return_type)(None)

    return Lanes(array.dtype)(array), lower


@intrinsic
def choose(_typing: Any, left: Any, right: Any, if_greater: Any, otherwise: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, *choices = _all_spread(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered(">", a, b), *choices)

    given = left, right, if_greater, otherwise
    return _first_lanes(*given)(*given), lower


@intrinsic
def bits(_typing: Any, left: Any, right: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        both = _all_spread(context, builder, signature, values)
        marks = builder.bitcast(builder.fcmp_ordered(">", *both), ir.IntType(WIDTH))
        return builder.zext(marks, ir.IntType(64))

    return types.int64(left, right), lower


@intrinsic
def with_sign(_typing: Any, sizes: Any, signs: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        both = _all_spread(context, builder, signature, values)
        name = f"llvm.copysign.v{WIDTH}f{signature.return_type.dtype.bitwidth}"
        return _call(builder, name, both[0].type, *both)

    return _first_lanes(sizes, signs)(sizes, signs), lower


@intrinsic
def total(_typing: Any, lanes: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        sums = values[0]
        for order in ([2, 3, 0, 1], [1, 0, 3, 2]):
            turned = builder.shuffle_vector(sums, sums, ir.VectorType(_INDEX, WIDTH)(order))
            sums = builder.fadd(sums, turned)
        return builder.extract_element(sums, _INDEX(0))

    return lanes.dtype(lanes), lower


@intrinsic
def pick(_typing: Any, lanes: Any, lane: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return lanes.dtype(lanes, types.int64), lower


@intrinsic
def with_first(_typing: Any, lanes: Any, number: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.insert_element(*values, _INDEX(0))

    return lanes(lanes, lanes.dtype), lower


@intrinsic
def like(_typing: Any, lanes: Any, array: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convert = builder.fpext if array.dtype == types.float64 else builder.fptrunc
        return convert(values[0], context.get_value_type(signature.return_type))

    return Lanes(array.dtype)(lanes, array), lower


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
        _fetch(builder, builder.bitcast(address, cgutils.voidptr_t))

    return types.void(array, index), lower


@intrinsic
def prefetch_at(_typing: Any, address: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> None:
        _fetch(builder, builder.inttoptr(values[0], cgutils.voidptr_t))

    return types.void(types.int64), lower


@intrinsic
def word_at(_typing: Any, address: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return _read(builder, values[0], ir.IntType(64))

    return types.int64(types.int64), lower


@intrinsic
def byte_at(_typing: Any, address: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.zext(_read(builder, values[0], ir.IntType(8)), ir.IntType(64))

    return types.int64(types.int64), lower


@intrinsic
def put_word(_typing: Any, address: Any, word: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> None:
        builder.store(values[1], builder.inttoptr(values[0], values[1].type.as_pointer()))

    return types.void(types.int64, types.int64), lower
