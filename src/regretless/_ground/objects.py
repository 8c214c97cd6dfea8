"""Python objects as kernels see them: by address, through the C interfaces of Python and NumPy."""

# mypy: disable-error-code=empty-body

import ctypes
from typing import Any

from numpy.typing import NDArray

from regretless._ground.jit import external, helper, kernel
from regretless._ground.lanes import put_word, word_at

#: What a struct keeps of an array: its address, and up to three dimensions.
ARRAY_WORDS = 4
_HEAD = object.__basicsize__  # it ends with the object's type
#: Byte offsets in NumPy's ``PyArrayObject``.
ARRAY_DATA, _AXES, ARRAY_SHAPE, ARRAY_STRIDES, _BASE, _DTYPE, _FLAGS = range(_HEAD, _HEAD + 56, 8)
_C_ORDERED_AND_ALIGNED = 0x101
_read_pointer = ctypes.c_void_p.from_address


@external
def PyBytes_AsString(data: Any) -> int: ...


@external
def PyDict_GetItem(mapping: Any, key: Any) -> int: ...


@external
def PyDict_Next(mapping: Any, position: int, key: int, value: int) -> bool: ...


@external
def PyErr_Occurred() -> int: ...


@external
def PyFloat_AsDouble(number: Any) -> float: ...


@external
def PyLong_AsLongLong(number: Any) -> int: ...


@external
def PyObject_CallOneArg(function: Any, argument: Any) -> int: ...


@external
def PyObject_Str(value: Any) -> int: ...


@external
def PyUnicode_AsUTF8AndSize(text: Any, size: int) -> int: ...


@external
def Py_DecRef(value_or_null: Any) -> None: ...


@helper
def type_of(value: Any) -> int:
    return word_at(value + _HEAD - 8)


@kernel
def note_array(at: int, array: Any, example: Any) -> bool:
    """Write down an array's address and shape, if it is C-ordered and of the example's kind."""
    if type_of(array) != type_of(example):
        return False
    axes = word_at(array + _AXES) & 0xFF
    if axes != word_at(example + _AXES) & 0xFF or word_at(array + _DTYPE) != word_at(
        example + _DTYPE
    ):
        return False
    if ~word_at(array + _FLAGS) & _C_ORDERED_AND_ALIGNED:
        return False
    put_word(at, word_at(array + ARRAY_DATA))
    for axis in range(axes):
        put_word(at + 8 + 8 * axis, word_at(word_at(array + ARRAY_SHAPE) + 8 * axis))
    return True


def address_of(array: NDArray[Any]) -> int:
    """As ``array.ctypes.data``, in a quarter of the time."""
    return _read_pointer(id(array) + ARRAY_DATA).value or 0
