"""Four-lane SIMD values, prefetch and raw loads, for loops that LLVM does not vectorise itself.

Lanes support ``+ - * /`` with each other and with numbers. They exist only inside kernels.
"""

from typing import Any

from regretless._ground.jit import instruction

WIDTH = 4


@instruction
def load(array: Any, index: Any) -> Any:
    """The four elements that start at ``array[index]``."""


@instruction
def store(array: Any, index: Any, lanes: Any) -> Any:
    """Write four elements, starting at ``array[index]``."""


@instruction
def zeros_like(array: Any) -> Any:
    """Four zeros of the array's element type."""


@instruction
def larger(left: Any, right: Any) -> Any:
    """The larger in each lane."""


@instruction
def rough_inverse_root(lanes: Any) -> Any:
    """``1 / sqrt(x)`` within 3.5% for float32 lanes, and finite at 0, in two instructions."""


@instruction
def prefetch(array: Any, index: Any) -> Any:
    """Start bringing ``array[index]`` into the cache. An index out of range is harmless."""


@instruction
def word_at(address: int) -> Any:
    """The eight bytes at an address, aligned or not, as a signed integer."""


@instruction
def trailing_zeros(word: int) -> Any:
    """How many of a word's lowest bits are 0."""


@instruction
def put_word(address: int, word: int) -> Any:
    """Write eight bytes at an address."""
