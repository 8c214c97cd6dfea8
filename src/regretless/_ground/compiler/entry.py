"""A kernel as an object file with one symbol, which Python can call as a built-in function."""

from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock

from regretless._ground.compiler import maths  # noqa: F401  (it registers itself)
from regretless._ground.compiler.callables import dispatcher_of
from regretless._ground.compiler.structs import NUMBERS, struct_type
from regretless._ground.kinds import Kind
from regretless._ground.objects import ARRAY_DATA, ARRAY_SHAPE, ARRAY_STRIDES

_WORD = ir.IntType(64)


@global_compiler_lock
def compile_kernel(
    function: Callable[..., Any], kinds: tuple[Any, ...], symbol: str, stands_alone: bool
) -> bytes:
    """Code that ``stands_alone`` needs nothing of Numba's to run."""
    dispatcher, signature = dispatcher_of(function), tuple(map(_type_of, kinds))
    dispatcher.compile(signature)
    compiled = dispatcher.overloads[signature]
    context, generator = compiled.target_context, compiled.target_context.codegen()
    module = llvm.parse_assembly(str(_entry(context, compiled, kinds, symbol)))
    module.link_in(compiled.library._get_module_for_linking(), preserve=True)
    for own in (*module.functions, *module.global_variables):
        if not own.is_declaration and own.name != symbol:
            own.linkage = "internal"
    # Numba leaves off the vectoriser that joins short unrolled loops.
    passes, builder = generator._module_pass_manager(slp_vectorize=True)
    passes.run(module, builder)
    for own in (*module.functions, *module.global_variables) if stands_alone else ():
        if own.name.startswith(("numba_", "numba.dynamic", "NRT_")):
            raise TypeError(f"{function.__name__} would need {own.name} from Numba to run")
    # Numba's large code model would spend an instruction on the address of every constant.
    machine = llvm.Target.from_triple(module.triple).create_target_machine(
        *generator.magic_tuple()[1:], opt=3, reloc="pic", codemodel="small", jit=True
    )
    return machine.emit_object(module)


def _type_of(kind: Any) -> Any:
    if isinstance(kind, Kind):
        return struct_type(kind)
    if isinstance(kind, tuple):
        element, axes, is_contiguous = kind
        return types.Array(numba.from_dtype(element), axes, "C" if is_contiguous else "A")
    return types.int64 if kind is Any else NUMBERS[kind]


def _entry(context: Any, compiled: Any, kinds: tuple[Any, ...], symbol: str) -> Any:
    """A ``METH_FASTCALL`` function. It keeps the GIL if its ``self`` is None."""
    module, signature = context.create_module(symbol), compiled.signature
    pointer = context.get_value_type(types.pyobject)
    entry = ir.Function(
        module, ir.FunctionType(pointer, [pointer, pointer.as_pointer(), _WORD]), symbol
    )
    builder, (own, given, count) = ir.IRBuilder(entry.append_basic_block()), entry.args
    api = context.get_python_api(builder)

    def fail_if(condition: Any, explain: Callable[[], object]) -> None:
        with builder.if_then(condition, likely=False):
            explain()
            builder.ret(pointer(None))

    miscounted = builder.icmp_signed("!=", count, _WORD(len(kinds)))
    fail_if(miscounted, lambda: api.err_set_string("PyExc_TypeError", "wrong number of arguments"))
    values = [
        _unbox(context, builder, kind, builder.load(builder.gep(given, [_WORD(place)])))
        for place, kind in enumerate(kinds)
    ]
    fail_if(cgutils.is_not_null(builder, api.err_occurred()), lambda: None)
    releases = builder.icmp_unsigned("!=", own, api.borrow_none())
    releases = cgutils.false_bit if Any in kinds else releases
    thread = cgutils.alloca_once_value(builder, api.voidptr(None))
    with builder.if_then(releases):
        builder.store(api.save_thread(), thread)
    callee = context.declare_function(module, compiled.fndesc)
    status, result = context.call_conv.call_function(
        builder, callee, signature.return_type, signature.args, values
    )
    with builder.if_then(releases):
        api.restore_thread(builder.load(thread))
    # Kernels cannot raise, so this is a bounds check, if those are on, or a range with no step.
    fail_if(status.is_error, lambda: api.err_set_string("PyExc_IndexError", "index out of range"))
    if Any in kinds:
        fail_if(cgutils.is_not_null(builder, api.err_occurred()), lambda: None)
    builder.ret(api.from_native_value(signature.return_type, result))
    return module


def _unbox(context: Any, builder: Any, kind: Any, given: Any) -> Any:
    api, wanted = context.get_python_api(builder), _type_of(kind)
    if isinstance(kind, Kind):  # it is passed as its address
        return builder.bitcast(api.long_as_voidptr(given), _WORD.as_pointer())
    if kind is Any:
        return builder.ptrtoint(given, _WORD)
    if kind is int:
        return api.long_as_longlong(given)
    if kind is float:
        return api.float_as_double(given)
    if kind is bool:
        return cgutils.as_bool_bit(builder, api.object_istrue(given))

    def word(start: Any, offset: int) -> Any:
        return builder.load(builder.inttoptr(builder.add(start, _WORD(offset)), _WORD.as_pointer()))

    array, start = context.make_array(wanted)(context, builder), builder.ptrtoint(given, _WORD)
    shape, strides = (
        [word(word(start, field), 8 * axis) for axis in range(wanted.ndim)]
        for field in (ARRAY_SHAPE, ARRAY_STRIDES)
    )
    data, size = builder.inttoptr(word(start, ARRAY_DATA), array.data.type), _WORD(kind[0].itemsize)
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None
    )
    return array._getvalue()
