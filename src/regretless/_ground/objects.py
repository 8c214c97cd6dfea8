"""Python objects as kernels see them: by address, through the C interfaces of Python and NumPy."""

from typing import Any

from regretless._ground.jit import external, kernel
from regretless._ground.lanes import put_word, word_at

#: What a struct keeps of an array: its address, and up to three dimensions.
ARRAY_WORDS = 4
_HEAD = object.__basicsize__  # it ends with the object's type
#: Byte offsets in NumPy's ``PyArrayObject``.
ARRAY_DATA, _AXES, ARRAY_SHAPE, ARRAY_STRIDES, _BASE, _DTYPE, _FLAGS = range(_HEAD, _HEAD + 56, 8)
_C_ORDERED_AND_ALIGNED = 0x101


@external
def PyBytes_AsString(data: Any) -> int: ...


@kernel
def note_array(at: int, array: Any, example: Any) -> bool:
    """Write down an array's address and shape, if it is C-ordered and of the example's kind."""
    if word_at(array + _HEAD - 8) != word_at(example + _HEAD - 8):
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
