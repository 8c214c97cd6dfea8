"""Python objects that kernels use in place.

A ``Struct`` keeps its numbers, and the addresses of its arrays and children, in one block of
memory. A kernel receives only that block's address, so a call costs the same however much state
there is, and ``self.rows += 1`` in a kernel is seen from Python. Any method that a kernel calls is
compiled for the class at hand. Unlike a jitclass, a struct can be cached on disk.
"""

import ctypes
import dataclasses
import math
import struct as packing
from functools import cache
from typing import Any, ClassVar, Self, get_origin, get_type_hints

import numba
import numpy as np
from numpy.typing import NDArray

from regretless._ground.errors import InputError
from regretless._ground.lowering import ARRAY_WORDS, StructType
from regretless._ground.spans import Span

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Integers = NDArray[np.int64]
Slots = NDArray[np.uint32]
Mask = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]

_SCALARS = {float: numba.float64, int: numba.int64, bool: numba.boolean}
_NO_BYTES: Any = ctypes.c_char * 0
_PACKERS = [packing.Struct(f"{1 + axes}q").pack_into for axes in range(ARRAY_WORDS)]


class Unshared(np.ndarray):
    """An array from ``aligned_zeros`` that no one else holds, so ``restore`` need not copy it."""


class _Scalar:
    """A number that lives in its struct's block."""

    def __init__(self, kind: type, offset: int) -> None:
        self.kind, self.offset = kind, offset
        self.view = "_reals" if kind is float else "_words"

    def __get__(self, struct: "Struct", _owner: type) -> Any:
        return self.kind(struct.__dict__[self.view][self.offset])

    def __set__(self, struct: "Struct", value: Any) -> None:
        struct.__dict__[self.view][self.offset] = self.kind(value)


class _Field:
    """An array or a child, whose address and shape its struct's block must follow.

    Having no ``__get__``, it costs nothing to read.
    """

    def __init__(self, name: str, offset: int) -> None:
        self.name, self.offset = name, offset

    def __set__(self, struct: "Struct", value: Any) -> None:
        own = struct.__dict__
        own[self.name] = value
        if not isinstance(value, np.ndarray):
            child = own["_parts"][self.name] = _as_struct(value)
            own["_words"][self.offset] = child.address
            return
        flags = value.flags
        if not (flags.c_contiguous and flags.aligned and value.ndim < ARRAY_WORDS):
            raise TypeError(f"{type(struct).__name__}.{self.name} must be a C-ordered array")
        if not value.size:
            address = 0
        elif flags.writeable:  # a third of the time that ``ctypes.data`` takes
            address = ctypes.addressof(_NO_BYTES.from_buffer(value))
        else:
            address = value.ctypes.data
        _PACKERS[value.ndim](own["_words"], 8 * self.offset, address, *value.shape)


class Struct:
    """State for kernels, declared by annotations: numbers, C-ordered arrays, structs and parts.

    No two fields may share memory that a kernel writes. Numbers start at zero. A field whose name
    starts with ``_`` is a setting or scratch space; all others are learnt state, which ``state``,
    ``restore`` and ``inherit`` carry.
    """

    _offsets: ClassVar[dict[str, int]]
    _scalars: ClassVar[dict[str, type]]
    _block_words: ClassVar[int]
    _fields: ClassVar[list[str]]
    _state_names: ClassVar[list[str]]
    _words: memoryview
    address: int

    def __init_subclass__(cls) -> None:
        cls._offsets, cls._scalars, cls._block_words = {}, {}, 0
        for name, hint in get_type_hints(cls).items():
            if name in Struct.__annotations__ or get_origin(hint) is ClassVar:
                continue
            cls._offsets[name] = cls._block_words
            cls._block_words += 1 if hint in _SCALARS else ARRAY_WORDS
            if hint in _SCALARS:
                cls._scalars[name] = hint
                setattr(cls, name, _Scalar(hint, cls._offsets[name]))
            else:
                setattr(cls, name, _Field(name, cls._offsets[name]))
        cls._fields = [name for name in cls._offsets if name not in cls._scalars]
        cls._state_names = [name for name in cls._offsets if name[0] != "_"]

    def __new__(cls, *_arguments: Any, **_keywords: Any) -> Self:
        self = super().__new__(cls)
        block = memoryview(bytearray(8 * cls._block_words + 8))
        address = ctypes.addressof(_NO_BYTES.from_buffer(block))
        self.__dict__.update(
            _words=block.cast("q"), _reals=block.cast("d"), _parts={}, address=address
        )
        return self

    def alike(self) -> Self:
        """A struct with the same numbers, which shares this one's arrays and children."""
        twin = type(self).__new__(type(self))
        twin._words[:] = self._words
        twin.__dict__.update(self.__dict__ | twin.__dict__, _parts=dict(self.__dict__["_parts"]))
        return twin

    def __reduce__(self) -> Any:
        raise TypeError("a struct holds addresses; copy it with state() and restore()")

    @property
    def _numba_type_(self) -> StructType:
        own = self.__dict__
        if "_type" not in own:
            parts = own["_parts"]
            kinds = [
                parts[name]._numba_type_ if name in parts else (own[name].dtype, own[name].ndim)
                for name in self._fields
            ]
            own["_type"] = _struct_type(type(self), tuple(kinds))  # type: ignore[arg-type]
        return own["_type"]

    def _learnt(self) -> list[tuple[str, Any]]:
        return [(name, getattr(self, name)) for name in self._state_names]

    def state(self, prefix: str = "") -> Arrays:
        """The learnt fields by dotted name. Arrays are shared, not copied."""
        arrays: Arrays = {}
        for name, value in self._learnt():
            if isinstance(value, Struct):
                arrays |= value.state(f"{prefix}{name}.")
            else:
                arrays[prefix + name] = np.asarray(value)
        return arrays

    def restore(self, arrays: Arrays, prefix: str = "") -> None:
        """Take over a saved ``state``. Kernels check no bounds, so every shape must match."""
        for name, value in self._learnt():
            if isinstance(value, Struct):
                value.restore(arrays, f"{prefix}{name}.")
                continue
            saved, expected = arrays[prefix + name], np.asarray(value)
            if (saved.shape, saved.dtype) != (expected.shape, expected.dtype):
                raise InputError(f"its array {prefix}{name} has the wrong shape or type")
            if isinstance(saved, Unshared):
                setattr(self, name, saved.view(np.ndarray))
            else:
                self._take(name, saved)

    def inherit(self, old: Self) -> None:
        """Take over the state of a struct whose arrays are no larger along any axis."""
        for name, value in self._learnt():
            if isinstance(value, Struct):
                value.inherit(getattr(old, name))
            else:
                self._take(name, getattr(old, name))

    def _take(self, name: str, value: Any) -> None:
        if name in self._scalars:
            setattr(self, name, value)
        else:
            getattr(self, name)[tuple(map(slice, value.shape))] = value


@cache
def _struct_type(struct: type[Struct], kinds: tuple[Any, ...]) -> StructType:
    """``kinds`` has an entry for each field that is not a number."""
    fields, remaining = [], iter(kinds)
    for name, offset in struct._offsets.items():
        kind = _SCALARS[struct._scalars[name]] if name in struct._scalars else next(remaining)
        if isinstance(kind, tuple):
            kind = Span(numba.from_dtype(kind[0]), kind[1], f"{struct.__name__}.{name}")
        fields.append((name, kind, offset))
    return StructType(getattr(struct, "methods", struct), tuple(fields))


def _as_struct(value: Any) -> Struct:
    """A struct as it is, or a snapshot of a dataclass of numbers, with NaN for ``None``."""
    if isinstance(value, Struct):
        return value
    snapshot = _snapshot_class(type(value))()  # type: ignore[arg-type]
    for name in snapshot._offsets:
        setting = getattr(value, name)
        setattr(snapshot, name, math.nan if setting is None else setting)
    return snapshot


@cache
def _snapshot_class(part: type) -> type[Struct]:
    fields = {field.name: float for field in dataclasses.fields(part)}
    return type(part.__name__, (Struct,), {"__annotations__": fields, "methods": part})


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> NDArray[Any]:
    """Zeros that start on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -ctypes.addressof(_NO_BYTES.from_buffer(raw)) % 64
    return raw[start : start + size].view(dtype).reshape(shape)
