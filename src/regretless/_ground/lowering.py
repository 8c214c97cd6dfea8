"""Teaches Numba what a struct is: a pointer to a block of 8-byte words, with fields and methods."""

import inspect
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import NativeValue, models, overload, register_model, unbox

from regretless._ground.jit import helper
from regretless._ground.spans import tagged

ARRAY_WORDS = 4  # an address and up to three dimensions
_WORD = ir.IntType(64)


class StructType(types.Type):
    """``owner`` supplies methods and constants; each field is a name, a type and a word offset."""

    def __init__(self, owner: type, fields: tuple[tuple[str, Any, int], ...]) -> None:
        self.owner = owner
        self.fields = {name: (kind, offset) for name, kind, offset in fields}
        children = [kind for _, kind, _ in fields if isinstance(kind, StructType)]
        ours = owner.__module__.startswith("regretless.")
        self.built_in: bool = ours and all(child.built_in for child in children)
        self._key = (owner, fields)
        super().__init__(f"{owner.__name__}[{','.join(child.name for child in children)}]")

    @property
    def key(self) -> Any:
        return self._key

    def __hash__(self) -> int:
        return hash(self.name)  # hashing the key would walk every child


class _Method(types.BoundFunction):
    def get_impl_key(self, signature: Any) -> Any:
        return self.typing_key.get_impl_key(signature)


@register_model(_Method)
@register_model(StructType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, struct: StructType) -> None:
        super().__init__(manager, struct, _WORD.as_pointer())


@unbox(StructType)
def _unbox(_struct: StructType, instance: Any, c: Any) -> Any:
    # An interned name kept in a global: building the string anew would double the cost of a call.
    name = cgutils.add_global_variable(c.builder.module, c.pyapi.pyobj, "address_name")
    name.linkage, name.initializer = "internal", c.pyapi.get_null_object()
    with c.builder.if_then(cgutils.is_null(c.builder, c.builder.load(name)), likely=False):
        text = c.context.insert_const_string(c.builder.module, "address")
        signature = ir.FunctionType(c.pyapi.pyobj, [c.pyapi.cstring])
        intern = c.pyapi._get_function(signature, "PyUnicode_InternFromString")
        c.builder.store(c.builder.call(intern, [text]), name)
    number = c.pyapi.object_getattr(instance, c.builder.load(name))
    address = c.pyapi.long_as_voidptr(number)
    c.pyapi.decref(number)
    return NativeValue(c.builder.bitcast(address, _WORD.as_pointer()))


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
        compiled = types.Dispatcher(helper(member))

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
