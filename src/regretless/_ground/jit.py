"""The one way to compile a function, and the disk cache behind it."""

import hashlib
import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
import numba
import platformdirs
from numba.core import caching, codegen, compiler

Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger("regretless")

# Kernels allocate nothing, so reference counting is off: it would cost an atomic add per array
# per call. Of the fast-math flags only fused multiply-add is on; the others erase NaN checks.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}
_PACKAGE = Path(__file__).parent.parent
_UNUSED_SECONDS = 30 * 86_400
_COMPILED = (
    "_ground",
    "_part.py",
    "_rows.py",
    "losses",
    "domains",
    "rules",
    "_engine",
    "_features",
)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = numba.njit(
        function, nogil=True, fastmath={"contract"}, pipeline_class=_KernelCompiler, **_OPTIONS
    )
    if _is_compiled_source(Path(function.__code__.co_filename)):
        dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


@cache
def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It is inlined unless marked ``rare``."""
    flags = {"contract", "reassoc"} if hasattr(function, "sums_in_any_order") else {"contract"}
    options = {"forceinline": not hasattr(function, "rare"), "no_cpython_wrapper": True}
    compiled = numba.njit(
        function, fastmath=flags, pipeline_class=_HelperCompiler, **options, **_OPTIONS
    )
    return cast(Function, compiled)


def rare(function: Function) -> Function:
    """Mark a method as off the hot path, so that it is called and not inlined."""
    function.__dict__["rare"] = True
    return function


def sums_in_any_order(function: Function) -> Function:
    """Let the compiler reorder a function's sums, which it must do to vectorise a dot product."""
    function.__dict__["sums_in_any_order"] = True
    return function


def entry_point(function: Callable[..., Any], *examples: object) -> Callable[..., Any]:
    """A kernel for arguments of just these types, which skips Numba's dispatch on them."""
    signature = tuple(getattr(own, "_numba_type_", None) or numba.typeof(own) for own in examples)
    compiled = cast(Any, function).overloads.get(signature)
    return compiled.entry_point if compiled else cast(Any, function).compile(signature)


def bind(function: Callable[..., Any], *arguments: object) -> Callable[[], Any]:
    """An ``entry_point`` with its arguments fixed."""
    return partial(entry_point(function, *arguments), *arguments)


class _KernelLibrary(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """One full round, which also joins short unrolled loops into vector instructions.

        Numba's own adds a round to prune reference counts, and leaves that vectoriser off.
        """
        passes, builder = self._codegen._module_pass_manager(slp_vectorize=True)
        passes.run(self._final_module, builder)

    def _get_module_for_linking(self) -> Any:
        """Just its names. Nothing links to a kernel, and its bitcode is slow to load."""
        module = self._final_module
        symbols = (*module.functions, *module.global_variables)
        names = [own.name for own in symbols if not own.is_declaration]
        return llvm.parse_assembly("\n".join(f'@"{name}" = global i8 0' for name in names))


class _KernelCompiler(compiler.Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _HelperLibrary(codegen.JITCodeLibrary):
    """LLVM code that is only ever linked into a kernel, and optimised there."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _HelperCompiler(compiler.Compiler):
    """Numba would optimise and assemble a helper once more for each level of calls above it."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context = self.state.targetctx
        self.state.flags.no_compile = True
        self.state.library = _HelperLibrary(context.codegen(), function.__qualname__)
        result = super().compile_extra(function)
        handle = [result].append  # never called; Numba files code under a unique built-in method
        context.insert_user_function(handle, result.fndesc, [result.library])
        return result._replace(entry_point=handle)


def _is_compiled_source(path: Path) -> bool:
    """Kernels, and all that they call, live on floors 1 to 3."""
    return _PACKAGE in path.parents and path.relative_to(_PACKAGE).parts[0] in _COMPILED


@cache
def cache_folder() -> Path:
    """Where compiled kernels are kept.

    Numba's own key misses an edit to a callee in another file, so the folder is named after every
    source that a kernel may call. Bounds checks change the code and are not in that key either.
    """
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for source in sorted(filter(_is_compiled_source, _PACKAGE.rglob("*.py"))):
        digest.update(source.read_bytes())
    root = os.environ.get("REGRETLESS_CACHE_DIR") or os.environ.get("NUMBA_CACHE_DIR")
    folder = Path(root or platformdirs.user_cache_dir("regretless"), digest.hexdigest()[:16])
    with suppress(OSError):
        os.utime(folder)  # so that other versions see that it is in use
    return folder


@cache
def prune_cache(root: Path) -> None:
    """Remove folders unused for 30 days. The root may be shared, so only Numba's files go."""
    for folder in root.glob("[0-9a-f]" * 16):
        with suppress(OSError):
            if not folder.is_symlink() and time.time() - folder.stat().st_mtime > _UNUSED_SECONDS:
                for file in folder.glob("*.nb[ic]*"):
                    file.unlink()
                folder.rmdir()


class _Locator(caching._CacheLocator):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._py_file = function.__code__.co_filename

    def get_cache_path(self) -> str:
        return str(cache_folder())

    def get_source_stamp(self) -> int:
        return 0  # the folder's name covers the sources

    def get_disambiguator(self) -> str:
        return "kernel"

    @classmethod
    def from_function(cls, function: Callable[..., Any], _file: str) -> "_Locator":
        return cls(function)


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class _KernelCache(caching.FunctionCache):
    """Numba's cache, except that it skips users' own parts and survives a read-only disk."""

    _impl_class = _Storage

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if not _is_built_in(sig):
            return None
        try:
            # The public method first imports all of Numba's typing rules, which takes longer
            # than a small job, and which finished machine code does not need.
            compiled = self._load_overload(sig, target_context)
        except OSError:
            compiled = None
        if compiled is None:
            _announce_compiling()
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        if _is_built_in(sig):
            try:
                super().save_overload(sig, data)
                prune_cache(cache_folder().parent)
            except OSError:
                _announce_no_cache()


def _is_built_in(signature: Any) -> bool:
    return all(getattr(argument, "built_in", True) for argument in signature)


@cache
def _announce_compiling() -> None:
    log.warning("Compiling for this machine, which takes a few seconds. Later runs skip this.")


@cache
def _announce_no_cache() -> None:
    log.warning(
        "Cannot keep compiled code in %s, so each run will compile. "
        "Set REGRETLESS_CACHE_DIR to a writable folder.",
        cache_folder().parent,
    )
