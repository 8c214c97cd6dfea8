"""The one way to compile a function. Numba itself is imported only if there is compiling to do."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from regretless._ground import machine_code

_PLAIN = (int, float, bool, Any)  # annotations that settle an argument's type


class Kernel:
    """Compiled once for each kind of struct and array that it is given."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        code, hints = function.__code__, function.__annotations__
        named = map(hints.get, code.co_varnames[: code.co_argcount])
        self._plain = [hint if hint in _PLAIN else None for hint in named]
        self._entries: dict[tuple[Any, ...], machine_code.Entries] = {}

    def __call__(self, *arguments: Any) -> Any:
        entries, passed = self.resolve(arguments)
        return entries.releasing(*passed)

    def resolve(self, arguments: tuple[Any, ...]) -> tuple[machine_code.Entries, list[Any]]:
        """The machine code for these arguments, and the arguments as it takes them."""
        kinds: list[Any] = self._plain.copy()
        passed = list(arguments)
        for place, own in enumerate(arguments):
            if kinds[place]:
                continue
            if isinstance(own, np.ndarray):
                kinds[place] = own.dtype, own.ndim, own.flags.c_contiguous
            else:
                kinds[place], passed[place] = own._kind, own._address
        if (entries := self._entries.get(key := tuple(kinds))) is None:
            entries = self._entries[key] = machine_code.entries_of(self._function, key)
        return entries, passed


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk.

    It takes structs, arrays, and what is annotated ``int``, ``float``, ``bool`` or ``Any``.
    That last arrives as the object's address. The GIL is released unless there is one, and
    an error that the kernel leaves set is raised.
    """
    return cast(Function, Kernel(function))


def bind(function: Callable[..., Any], *arguments: object) -> Callable[..., Any]:
    """A kernel with its structs and arrays fixed, for calls too short to release the GIL for."""
    entries, passed = cast(Kernel, function).resolve(arguments)
    bound = partial(entries.holding, *passed)
    bound.__dict__["owners"] = arguments  # of the memory at those addresses
    return bound


class _ForKernels:
    """A function that only kernels call. Numba asks for its type when it meets one."""

    def __init__(self, function: Callable[..., Any], maker: str) -> None:
        self._function, self._maker = function, maker

    @cached_property
    def _numba_type_(self) -> Any:
        from regretless._ground.compiler import callables

        return getattr(callables, self._maker)(self._function)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call. It is inlined unless marked ``rare``."""
    return cast(Function, _ForKernels(function, "helper_type"))


def instruction[Function: Callable[..., Any]](declaration: Function) -> Function:
    """Declare a function that ``compiler.instructions`` defines under the same name."""
    return cast(Function, _ForKernels(declaration, "instruction_type"))


def external[Function: Callable[..., Any]](declaration: Function) -> Function:
    """Declare a function of Python's C API. A pointer is an ``int``, and a C int a ``bool``."""
    return cast(Function, _ForKernels(declaration, "external_type"))


def rare[Function: Callable[..., Any]](function: Function) -> Function:
    """Mark a method as off the hot path, so that it is called and not inlined."""
    function.__dict__["rare"] = True
    return function


def sums_in_any_order[Function: Callable[..., Any]](function: Function) -> Function:
    """Let the compiler reorder a function's sums, which it must do to vectorise a dot product."""
    function.__dict__["sums_in_any_order"] = True
    return function
