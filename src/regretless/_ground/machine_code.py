"""A kernel's machine code: kept on disk, and loaded without Numba, which is slow to import."""

import ctypes
import hashlib
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple

import llvmlite
import llvmlite.binding as llvm
import platformdirs

from regretless._ground.files import replacing
from regretless._ground.kinds import Kind

log = logging.getLogger("regretless")

_PACKAGE = Path(__file__).parent.parent
#: Kernels, and all that they call, live on floors 1 to 3.
_COMPILED = ("_ground", "_part", "_rows", "losses", "domains", "rules", "_engine", "_features")
_UNUSED_SECONDS = 30 * 86_400
_METH_FASTCALL = 0x80
_lock = RLock()


class Entries(NamedTuple):
    """One kernel as two built-in functions, which differ in what they do with the GIL."""

    releasing: Callable[..., Any]
    holding: Callable[..., Any]


class _PyMethodDef(ctypes.Structure):
    _fields_ = (
        *(("name", ctypes.c_char_p), ("address", ctypes.c_void_p)),
        *(("flags", ctypes.c_int), ("doc", ctypes.c_char_p)),
    )


_definitions: dict[str, _PyMethodDef] = {}  # by symbol; Python does not copy them
_new_function = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))


def entries_of(function: Callable[..., Any], kinds: tuple[Any, ...]) -> Entries:
    """Load a kernel for these kinds of argument, compiling it first unless that has been done."""
    place = function.__module__.partition(".")[2].partition(".")[0]
    is_ours = function.__module__.startswith("regretless.") and place in _COMPILED
    is_ours &= all(own.is_built_in for own in kinds if isinstance(own, Kind))
    with _lock:
        # Users' own parts can change under the same name, so they are never kept.
        identity = (function.__module__, function.__name__, kinds) if is_ours else len(_definitions)
        symbol = f"{function.__name__}_{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}"
        if symbol not in _definitions:
            _load(symbol, _code(function, kinds, symbol, is_ours))
    definition = ctypes.addressof(_definitions[symbol])
    return Entries(*(_new_function(definition, releases, None) for releases in (True, None)))


def _code(function: Callable[..., Any], kinds: tuple[Any, ...], symbol: str, kept: bool) -> bytes:
    path = cache_folder() / f"{symbol}.kernel"
    if kept:
        with suppress(OSError):
            code = path.read_bytes()
            if code[-32:] == hashlib.sha256(code[:-32]).digest():  # LLVM aborts on a damaged file
                return code[:-32]
        _announce_compiling()
    from regretless._ground.compiler.entry import compile_kernel

    code = compile_kernel(function, kinds, symbol, stands_alone=kept)
    if kept:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                file.write(code + hashlib.sha256(code).digest())
            prune_cache(path.parent.parent)
        except OSError:
            _announce_no_cache()
    return code


def _load(symbol: str, code: bytes) -> None:
    _engine().add_object_file(llvm.ObjectFileRef.from_data(code))
    _engine().finalize_object()
    address = _engine().get_function_address(symbol)
    _definitions[symbol] = _PyMethodDef(symbol.encode(), address, _METH_FASTCALL, None)
    # Never freed: at exit, this module may be cleared before the functions that point into it.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object((_definitions[symbol], _engine())))


@cache
def _engine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    # llvmlite's memory manager keeps a file's code and constants together, as the code assumes.
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine, use_lmm=True)


def _sources() -> Iterator[str]:
    for name in _COMPILED:
        yield from filter(os.path.exists, [f"{_PACKAGE / name}.py"])
        for folder, _, files in os.walk(_PACKAGE / name):
            yield from (f"{folder}/{file}" for file in files if file.endswith(".py"))


@cache
def cache_folder() -> Path:
    """It is named after the processor, Numba's settings and every source that a kernel may call."""
    processor = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    versions = llvmlite.__version__, sys.version, sys.platform
    digest = hashlib.sha256(repr((processor, settings, versions)).encode())
    for source in sorted(_sources()):
        with open(source, "rb", buffering=0) as file:  # noqa: PTH123
            digest.update(file.read())
    root = os.environ.get("REGRETLESS_CACHE_DIR") or os.environ.get("NUMBA_CACHE_DIR")
    folder = Path(root or platformdirs.user_cache_dir("regretless"), digest.hexdigest()[:16])
    with suppress(OSError):
        os.utime(folder)  # so that other versions see that it is in use
    return folder


@cache
def prune_cache(root: Path) -> None:
    """Remove folders unused for 30 days. The root may be shared, so only kernels go."""
    for folder in root.glob("[0-9a-f]" * 16):
        with suppress(OSError):
            if not folder.is_symlink() and time.time() - folder.stat().st_mtime > _UNUSED_SECONDS:
                for file in folder.glob("*.kernel"):
                    file.unlink()
                folder.rmdir()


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
