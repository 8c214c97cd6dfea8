"""Teaches Numba what a struct is: a pointer to a block of 8-byte words, with fields and methods."""

import inspect
from functools import cache
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import models, overload, register_model

from regretless._ground.compiler.callables import helper_type
from regretless._ground.compiler.spans import Span, tagged
from regretless._ground.kinds import Kind

NUMBERS = {float: types.float64, int: types.int64, bool: types.boolean}
_WORD = ir.IntType(64)


class StructType(types.Type):
    def __init__(self, kind: Kind) -> None:
        self.owner, self._kind = kind.owner, kind
        self.fields = {
            name: (self._type_of(name, own), offset) for name, own, offset in kind.fields
        }
        children = [own.name for own, _ in self.fields.values() if isinstance(own, StructType)]
        super().__init__(f"{kind.owner.__name__}[{','.join(children)}]")

    def _type_of(self, name: str, own: Any) -> Any:
        if isinstance(own, tuple):
            return Span(numba.from_dtype(own[0]), own[1], f"{self.owner.__name__}.{name}")
        return struct_type(own) if isinstance(own, Kind) else NUMBERS[own]

    @property
    def key(self) -> Any:
        return self._kind


struct_type = cache(StructType)


class _Method(types.BoundFunction):
    def get_impl_key(self, signature: Any) -> Any:
        return self.typing_key.get_impl_key(signature)


@register_model(_Method)
@register_model(StructType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, struct: StructType) -> None:
        super().__init__(manager, struct, _WORD.as_pointer())


@infer_getattr
class _Attributes(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        if name in struct.fields:
            return struct.fields[name][0]
        member = getattr(struct.owner, name, None)
        if isinstance(member, bool | int | float):
            return self.context.resolve_value_type(member)
        if not inspect.isfunction(member):
            return None
        compiled = helper_type(member)

        class Template(AbstractTemplate):
            key = compiled

            def generic(self, arguments: Any, keywords: Any) -> Any:
                # Without ``unliteral``, each constant argument would compile the method anew.
                kinds = (struct, *map(types.unliteral, arguments))
                return compiled.get_call_type(self.context, kinds, keywords).as_method()

        return _Method(Template, struct)


def _word(builder: Any, block: Any, offset: int, kind: Any = _WORD) -> Any:
    return builder.bitcast(builder.gep(block, [_WORD(offset)]), kind.as_pointer())


def _load_fixed(builder: Any, block: Any, offset: int, kind: Any = _WORD) -> Any:
    """An address or a size. No kernel writes those, so LLVM may keep them in registers."""
    return tagged(builder, builder.load(_word(builder, block, offset, kind)), "layout")


@lower_getattr_generic(StructType)
def _get(context: Any, builder: Any, struct: StructType, block: Any, name: str) -> Any:
    if name not in struct.fields:
        constant = getattr(struct.owner, name)
        return context.get_constant(context.typing_context.resolve_value_type(constant), constant)
    kind, offset = struct.fields[name]
    if isinstance(kind, StructType):
        return _load_fixed(builder, block, offset, _WORD.as_pointer())
    if not isinstance(kind, types.Array):
        value = builder.load(_word(builder, block, offset, context.get_data_type(kind)))
        tagged(builder, value, f"{struct.owner.__name__}.{name}")
        return context.data_model_manager[kind].from_data(builder, value)
    array = context.make_array(kind)(context, builder)
    shape = [_load_fixed(builder, block, offset + 1 + axis) for axis in range(kind.ndim)]
    strides = [_WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for size in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], size))
    data = _load_fixed(builder, block, offset, array.data.type)
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
    )
    return array._getvalue()


@lower_setattr_generic(StructType)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (struct, given), (block, value) = signature.args, arguments
    kind, offset = struct.fields[name]
    word = _word(builder, block, offset, context.get_data_type(kind))
    data = context.get_value_as_data(builder, kind, context.cast(builder, value, given, kind))
    tagged(builder, builder.store(data, word), f"{struct.owner.__name__}.{name}")


@overload(float)
def _float_of_bool(value: Any) -> Any:
    """Numba lacks ``float(True)``, which is the natural way to write an indicator."""

    def convert(value: Any) -> Any:
        return 1.0 * value

    return convert if isinstance(value, types.Boolean) else None
