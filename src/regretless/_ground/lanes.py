"""Four-lane SIMD values, prefetch and raw loads, for loops that LLVM does not vectorise itself.

Lanes support ``+ - * /`` with each other and with numbers. They exist only inside kernels.
"""

from typing import Any

from regretless._ground.jit import helper, instruction

WIDTH = 4
Lanes = Any


@instruction
def load(array: Any, index: Any) -> Lanes:
    """The four elements that start at ``array[index]``."""


@instruction
def load_some(array: Any, index: Any, count: int) -> Lanes:
    """The same, but only the first ``count`` are read. The others are 0."""


@instruction
def load_at(address: int) -> Lanes:
    """Four float64 that start at an address."""


@instruction
def gather(first: int, second: int, third: int, fourth: int) -> Lanes:
    """The float64 at each of four addresses."""


@instruction
def store(array: Any, index: Any, lanes: Lanes) -> Any:
    """Write four elements, starting at ``array[index]``."""


@instruction
def zeros_like(array: Any) -> Lanes:
    """Four zeros of the array's element type."""


@instruction
def choose(left: Any, right: Any, if_greater: Any, otherwise: Any) -> Lanes:
    """In each lane, ``if_greater if left > right else otherwise``. Any may be a number."""


@instruction
def bits(left: Any, right: Any) -> Any:
    """A bit for each lane, set where ``left > right``."""


@helper
def larger(left: Any, right: Any) -> Lanes:
    return choose(left, right, left, right)


@helper
def smaller(left: Any, right: Any) -> Lanes:
    return choose(right, left, left, right)


@helper
def within(values: Lanes, low: Any, high: Any) -> Lanes:
    return smaller(high, larger(low, values))


@instruction
def with_sign(sizes: Any, signs: Any) -> Lanes:
    """``math.copysign`` in each lane."""


@instruction
def total(lanes: Lanes) -> Any:
    """The sum of the four."""


@instruction
def pick(lanes: Lanes, lane: int) -> Any:
    """The number in one lane."""


@instruction
def with_first(lanes: Lanes, number: float) -> Lanes:
    """The same, with another number in the first lane."""


@instruction
def like(lanes: Lanes, array: Any) -> Lanes:
    """Converted to the array's element type."""


@instruction
def rough_inverse_root(lanes: Lanes) -> Any:
    """``1 / sqrt(x)`` within 3.5% for float32 lanes, and finite at 0, in two instructions."""


@instruction
def prefetch(array: Any, index: Any) -> Any:
    """Start bringing ``array[index]`` into the cache. An index out of range is harmless."""


@instruction
def prefetch_at(address: int) -> Any:
    """``prefetch``, by address."""


@instruction
def word_at(address: int) -> Any:
    """The eight bytes at an address, aligned or not, as a signed integer."""


@instruction
def byte_at(address: int) -> Any:
    """The byte at an address, from 0 to 255."""


@instruction
def trailing_zeros(word: int) -> Any:
    """How many of a word's lowest bits are 0."""


@instruction
def put_word(address: int, word: int) -> Any:
    """Write eight bytes at an address."""
