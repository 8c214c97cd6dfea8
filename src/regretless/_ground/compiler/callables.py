"""Numba's types for the functions that kernels call."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba import types
from numba.core import codegen, compiler
from numba.core.registry import cpu_target

from regretless._ground.compiler import instructions

# Kernels allocate nothing, so reference counting is off: it would cost an atomic add per array
# per call. Of the fast-math flags only fused multiply-add is on; the others erase NaN checks.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_rewrites": True}
_OPTIONS |= {"no_cfunc_wrapper": True, "no_cpython_wrapper": True}
_C_TYPES = {
    int: types.int64,
    Any: types.int64,
    float: types.float64,
    bool: types.intc,
    None: types.void,
}


@cache
def dispatcher_of(function: Callable[..., Any]) -> Any:
    flags = {"contract", "reassoc"} if hasattr(function, "sums_in_any_order") else {"contract"}
    options = _OPTIONS | {"forceinline": not hasattr(function, "rare")}
    return numba.njit(function, fastmath=flags, pipeline_class=_Compiler, **options)


def helper_type(function: Callable[..., Any]) -> Any:
    return types.Dispatcher(dispatcher_of(function))


def instruction_type(declaration: Callable[..., Any]) -> Any:
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(getattr(instructions, declaration.__name__))


def external_type(declaration: Callable[..., Any]) -> Any:
    *given, returned = map(_C_TYPES.__getitem__, declaration.__annotations__.values())
    return types.ExternalFunction(declaration.__name__, returned(*given))


class _Library(codegen.JITCodeLibrary):
    """LLVM code that is only ever linked into a kernel, and optimised there."""

    def add_ir_module(self, module: Any) -> None:
        """Integers wrap around, as hashes need. Numba would let LLVM assume that none overflows."""
        for block in (block for function in module.functions for block in function.blocks):
            for step in block.instructions:
                if "nsw" in step.flags:
                    step.flags.remove("nsw")
                    step._clear_string_cache()
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Compiler(compiler.Compiler):
    """Numba would optimise and assemble a helper once more for each level of calls above it."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context = self.state.targetctx
        self.state.flags.no_compile = True
        self.state.library = _Library(context.codegen(), function.__qualname__)
        result = super().compile_extra(function)
        handle = [result].append  # never called; Numba files code under a unique built-in method
        context.insert_user_function(handle, result.fndesc, [result.library])
        return result._replace(entry_point=handle)
