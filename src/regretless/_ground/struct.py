"""Python objects that kernels use in place.

A ``Struct`` keeps its numbers, and the addresses of its arrays and children, in one block of
memory. A kernel receives only that block's address, so a call costs the same however much state
there is, and ``self.rows += 1`` in a kernel is seen from Python. Any method that a kernel calls is
compiled for the class at hand. Unlike a jitclass, a struct can be cached on disk.
"""

import dataclasses
import math
import struct as packing
from annotationlib import get_annotations
from array import array as Words
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar, Self, get_origin

import numpy as np
from numpy.typing import NDArray

from regretless._ground.errors import InputError
from regretless._ground.jit import bind
from regretless._ground.kinds import Kind
from regretless._ground.objects import ARRAY_WORDS, address_of, note_array

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Integers = NDArray[np.int64]
Slots = NDArray[np.uint32]
Mask = NDArray[np.bool_]
type Arrays = dict[str, NDArray[Any]]

_PACKINGS = {float: packing.Struct("d"), int: packing.Struct("q"), bool: packing.Struct("?")}


class Unshared(np.ndarray):
    """An array from ``aligned_zeros`` that no one else holds, so ``restore`` need not copy it."""


class _Number:
    """A number that lives in its struct's block."""

    def __init__(self, kind: type, offset: int) -> None:
        self.kind, self.offset = kind, 8 * offset
        self._pack, self._unpack = _PACKINGS[kind].pack_into, _PACKINGS[kind].unpack_from

    def __get__(self, struct: Struct, _owner: type) -> Any:
        return self._unpack(struct._words, self.offset)[0]

    def __set__(self, struct: Struct, value: Any) -> None:
        self._pack(struct._words, self.offset, self.kind(value))


class _Array:
    """An array, whose address and shape the block follows. With no ``__get__``, it is free to read.

    The first array that a field is given settles its type and axes, for every struct of the class.
    """

    _note: Callable[[int, object, object], bool] = staticmethod(lambda *_: False)

    def __init__(self, name: str, offset: int) -> None:
        self.name, self.offset = name, 8 * offset
        self.example: Any = None

    def __set__(self, struct: Struct, value: Any) -> None:
        if not self._note(struct._address + self.offset, value, self.example):
            self._set_carefully(struct, value)
        struct.__dict__[self.name] = value

    def _set_carefully(self, struct: Struct, value: Any) -> None:
        if self.example is None and value.ndim < ARRAY_WORDS:
            self._note, self.example = _noter(), np.empty((0,) * value.ndim, value.dtype)
        is_alike = isinstance(value, np.ndarray) and self.kind == (value.dtype, value.ndim)
        if not (is_alike and self._note(struct._address + self.offset, value, value)):
            name = f"{type(struct).__name__}.{self.name}"
            raise TypeError(f"{name} must be a C-ordered array of one type and number of axes")

    @property
    def kind(self) -> tuple[Any, int]:
        return self.example.dtype, self.example.ndim


@cache
def _noter() -> Callable[..., bool]:
    return bind(note_array)


class _Child:
    """A struct, or a part, of which the block points to a snapshot."""

    def __init__(self, name: str, offset: int) -> None:
        self.name, self.key, self.offset = name, f"{name} as a struct", 8 * offset

    def __set__(self, struct: Struct, value: Any) -> None:
        child = value if isinstance(value, Struct) else _snapshot(value)
        own = struct.__dict__
        own[self.name], own[self.key] = value, child
        struct._words[self.offset >> 3] = child._address


class _KindOnFirstUse:
    def __get__(self, struct: Struct, owner: type[Struct]) -> Kind:
        own = struct.__dict__
        kind = own["_kind"] = _kind_of(owner, *[own[key]._kind for key in owner._children])  # type: ignore[arg-type]
        if not owner._children:
            owner._kind = kind  # type: ignore[assignment]
        return kind


class Struct:
    """State for kernels, declared by annotations: numbers, C-ordered arrays, structs and parts.

    No two fields may share memory that a kernel writes. Numbers start at zero. A field whose name
    starts with ``_`` is a setting or scratch space; all others are learnt state, which ``state``,
    ``restore`` and ``inherit`` carry.
    """

    _fields: ClassVar[dict[str, _Number | _Array | _Child]]
    _children: ClassVar[list[str]]
    _state_names: ClassVar[list[str]]
    _blank: ClassVar[bytes]
    _words: Words[int]
    _address: int
    _kind = _KindOnFirstUse()

    def __init_subclass__(cls) -> None:
        bases = [base for base in reversed(cls.__mro__) if base is not Struct]
        hints = {name: hint for base in bases for name, hint in get_annotations(base).items()}
        cls._fields, cls._kind, size = {}, _KindOnFirstUse(), 0
        for name, hint in hints.items():
            if hint in _PACKINGS:
                cls._fields[name], size = _Number(hint, size), size + 1
            elif get_origin(hint) is NDArray:
                cls._fields[name], size = _Array(name, size), size + ARRAY_WORDS
            elif get_origin(hint) is not ClassVar:
                cls._fields[name], size = _Child(name, size), size + 1
        for name, field in cls._fields.items():
            setattr(cls, name, field)
        cls._children = [own.key for own in cls._fields.values() if isinstance(own, _Child)]
        cls._state_names = [name for name in cls._fields if name[0] != "_"]
        cls._blank = bytes(8 * size + 8)

    def __new__(cls, *_arguments: Any, **_keywords: Any) -> Self:
        self = object.__new__(cls)
        self._words = words = Words("q", cls._blank)
        self._address = words.buffer_info()[0]
        return self

    def alike(self) -> Self:
        """A struct with the same numbers, which shares this one's arrays and children."""
        twin = type(self).__new__(type(self))
        twin._words[:] = self._words
        twin.__dict__.update(self.__dict__ | twin.__dict__)
        return twin

    def copy(self) -> Self:
        """A struct with arrays and children of its own."""
        twin = self.alike()
        for name in self._fields:
            if isinstance(value := self.__dict__.get(name), np.ndarray | Struct):
                setattr(twin, name, value.copy())
        return twin

    def __reduce__(self) -> Any:
        raise TypeError("a struct holds addresses; copy it with state() and restore()")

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
            saved, is_array = arrays[prefix + name], type(value) is np.ndarray
            wanted = (value.shape, value.dtype) if is_array else ((), type(value))
            if (saved.shape, saved.dtype) != wanted:
                raise InputError(f"its array {prefix}{name} has the wrong shape or type")
            if type(saved) is Unshared:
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
        """Copy in a number, or an array that is no larger."""
        if (own := self.__dict__.get(name)) is None:
            setattr(self, name, value)
        else:
            own[... if own.shape == value.shape else tuple(map(slice, value.shape))] = value


@cache
def _kind_of(struct: type[Struct], *children: Kind) -> Kind:
    remaining = iter(children)
    fields = (
        (name, next(remaining) if isinstance(own, _Child) else own.kind, own.offset >> 3)
        for name, own in struct._fields.items()
    )
    return Kind(getattr(struct, "methods", struct), tuple(fields))


def _snapshot(part: Any) -> Struct:
    """Of a dataclass of numbers, with NaN for ``None``."""
    snapshot = _snapshot_class(type(part))()  # type: ignore[arg-type]
    for name in snapshot._fields:
        setting = getattr(part, name)
        setattr(snapshot, name, math.nan if setting is None else setting)
    return snapshot


@cache
def _snapshot_class(part: type) -> type[Struct]:
    fields = {field.name: float for field in dataclasses.fields(part)}
    return type(part.__name__, (Struct,), {"__annotations__": fields, "methods": part})


def zeros(count: int, shape: Any, dtype: type = float) -> list[NDArray[Any]]:
    """Several arrays, sooner than by unpacking one."""
    return [np.zeros(shape, dtype) for _ in range(count)]


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> NDArray[Any]:
    """Zeros that start on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -address_of(raw) % 64
    return raw[start : start + size].view(dtype).reshape(shape)
