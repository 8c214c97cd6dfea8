"""A struct's arrays, as kernels index them.

LLVM vectorises only what it can prove. So a span has no negative indices, and its loads and
stores say which field they touch: two fields never overlap.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model


class Span(types.Array):
    def __init__(self, dtype: Any, ndim: int, field: str) -> None:
        self.field = field
        super().__init__(dtype, ndim, "C", name=f"{field}[{dtype}, {ndim}]")

    @property
    def key(self) -> Any:
        return self.dtype, self.ndim, self.field


register_model(Span)(models.ArrayModel)


def field_of(array: Any) -> str | None:
    """None for a kernel's own argument, which may overlap anything."""
    return array.field if isinstance(array, Span) else None


def tagged(builder: Any, access: Any, field: str | None) -> Any:
    """Mark a load or store as belonging to one field."""
    if field is None:
        return access
    module, zero = builder.module, ir.IntType(64)(0)
    kind = module.add_metadata([field, module.add_metadata(["regretless"]), zero])
    access.set_metadata("tbaa", module.add_metadata([kind, kind, zero]))
    return access


def element(context: Any, builder: Any, signature: Any, values: Any, check: bool = True) -> Any:
    """The address of ``array[index]``, for arguments that start with those two."""
    kind, index_kind = signature.args[:2]
    pairs = [(values[1], index_kind)]
    if isinstance(index_kind, types.BaseTuple):
        pairs = list(zip(cgutils.unpack_tuple(builder, values[1]), index_kind, strict=True))
    if len(pairs) != kind.ndim:
        raise TypeError(f"kernels index {kind} by one integer for each axis")
    index = [context.cast(builder, value, given, types.intp) for value, given in pairs]
    array = context.make_array(kind)(context, builder, values[0])
    check = check and context.enable_boundscheck
    return cgutils.get_item_pointer(context, builder, kind, array, index, boundscheck=check)


@lower_builtin(operator.getitem, Span, types.Integer)
@lower_builtin(operator.getitem, Span, types.BaseTuple)
def _get(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    value = builder.load(element(context, builder, signature, values))
    span = signature.args[0]
    return context.data_model_manager[span.dtype].from_data(
        builder, tagged(builder, value, span.field)
    )


@lower_builtin(operator.setitem, Span, types.Integer, types.Any)
@lower_builtin(operator.setitem, Span, types.BaseTuple, types.Any)
def _set(context: Any, builder: Any, signature: Any, values: Any) -> None:
    span, _, given = signature.args
    value = context.cast(builder, values[2], given, span.dtype)
    value = context.get_value_as_data(builder, span.dtype, value)
    tagged(builder, builder.store(value, element(context, builder, signature, values)), span.field)
