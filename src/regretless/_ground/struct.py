"""Python objects that kernels use in place.

A ``Struct`` keeps its numbers, and the addresses of its arrays and children, in one block of
memory. A kernel receives only that block's address, so a call costs the same however much state
there is, and ``self.rows += 1`` in a kernel is seen from Python. Any method that a kernel calls is
compiled for the class at hand. Unlike a jitclass, a struct can be cached on disk.
"""

import dataclasses
import math
from collections.abc import Iterator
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


class _Scalar:
    """A number that lives in its struct's block."""

    def __init__(self, kind: type, offset: int) -> None:
        self.kind, self.offset = kind, offset
        self.view = "_reals" if kind is float else "_words"

    def __get__(self, struct: "Struct", _owner: type) -> Any:
        return self.kind(struct.__dict__[self.view][self.offset])

    def __set__(self, struct: "Struct", value: Any) -> None:
        struct.__dict__[self.view][self.offset] = self.kind(value)


class Struct:
    """State for kernels, declared by annotations: numbers, C-ordered arrays, structs and parts.

    No two fields may share memory that a kernel writes. Numbers start at zero. A field whose name
    starts with ``_`` is a setting or scratch space; all others are learnt state, which ``state``,
    ``restore`` and ``inherit`` carry.
    """

    _offsets: ClassVar[dict[str, int]]
    _scalars: ClassVar[dict[str, type]]
    _block_words: ClassVar[int]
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

    def __new__(cls, *_arguments: Any, **_keywords: Any) -> Self:
        self = super().__new__(cls)
        block = np.zeros(cls._block_words + 1, np.int64)
        self.__dict__.update(
            _words=block.data, _reals=block.view(float).data, _parts={}, address=block.ctypes.data
        )
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in self._scalars or name not in self._offsets:
            return
        offset = self._offsets[name]
        if isinstance(value, np.ndarray):
            if not (value.flags.c_contiguous and value.flags.aligned and value.ndim < ARRAY_WORDS):
                raise TypeError(f"{type(self).__name__}.{name} must be a C-ordered array")
            for word, number in enumerate((value.ctypes.data, *value.shape), offset):
                self._words[word] = number
        else:
            child = self.__dict__["_parts"][name] = _as_struct(value)
            self._words[offset] = child.address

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
        if "_type" not in self.__dict__:
            parts = self.__dict__["_parts"]
            kinds = tuple(
                parts[name]._numba_type_ if name in parts else _array_kind(getattr(self, name))
                for name in self._offsets
                if name not in self._scalars
            )
            self.__dict__["_type"] = _struct_type(type(self), kinds)  # type: ignore[arg-type]
        return self.__dict__["_type"]

    def _learnt(self) -> Iterator[tuple[str, Any]]:
        return ((name, getattr(self, name)) for name in self._offsets if name[0] != "_")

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
            getattr(self, name)[tuple(slice(size) for size in value.shape)] = value


def _array_kind(array: NDArray[Any]) -> tuple[np.dtype[Any], int]:
    return array.dtype, array.ndim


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
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)
