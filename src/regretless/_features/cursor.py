"""Numbers and names in raw bytes, for kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._ground.jit import helper, kernel, rare
from regretless._ground.lanes import trailing_zeros, word_at
from regretless._ground.struct import Floats, Integers, Struct

Bytes = NDArray[np.uint8]

_FEED, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _COLON, _BAR, _A, _E, _N = b"\n +-.0:|aen"
_LOWER = 32  # the bit that makes a letter lower case
_POWERS = np.array([float(10**power) for power in range(309)])
_TENS = 10 ** np.arange(9)
_WORTH_A_KERNEL = 1 << 20  # bytes; loading one takes a millisecond
_ONES = 0x0101010101010101


@helper
def digit(byte: int) -> np.uint64:
    """Over 9 for any other byte."""
    return np.uint64(np.int64(byte) - _ZERO)


@helper
def _first_marked(marks: int) -> Any:
    """The first of a word's eight bytes whose top bit is set, or 8."""
    return np.int64(trailing_zeros(marks & (_ONES << 7))) >> 3


@helper
def _below(word: int, limit: int) -> int:
    """Marks the bytes below ``limit``. A borrow can mark others, but only after the first."""
    return (word - _ONES * limit) & ~word


@helper
def leading_digits(word: int) -> tuple[int, int]:
    """The value of the digits that a word starts with, and how many they are.

    Taking eight bytes at once spares a mispredicted branch at the end of every number.
    """
    word ^= _ONES * _ZERO
    count = _first_marked((word + _ONES * (128 - 10)) | word)
    word = (word << (32 - 4 * count)) << (32 - 4 * count)
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF
    return (word * 10_000 + (word >> 32)) & 0xFFFFFFFF, count


def count(data: bytes, byte: bytes) -> int:
    """As ``bytes.count``, but many times faster, and without the GIL."""
    if len(data) < _WORTH_A_KERNEL:
        return data.count(byte)
    return _count(np.frombuffer(data, np.uint8), ord(byte))


@kernel
def _count(text: Bytes, byte: int) -> int:
    whole = len(text) - len(text) % 128
    total: Any = 0
    for start in range(0, whole, 128):
        matches = np.uint8(0)  # a byte, so that a vector holds many
        for at in range(128):
            matches = np.uint8(matches + (text[np.uint64(start + at)] == np.uint8(byte)))
        total += matches
    for at in range(whole, len(text)):
        total += text[at] == byte
    return total


class Cursor(Struct):
    """The text gets a last line feed, which stops every loop that walks it, and 8 spare bytes."""

    text: Bytes
    _text_address: int
    _powers: Floats
    _tens: Integers

    def __init__(self, data: bytes) -> None:
        self.text = np.frombuffer(data + b"\n\0\0\0\0\0\0\0\0", np.uint8)
        self._text_address, self._powers, self._tens = self.text.ctypes.data, _POWERS, _TENS

    def skip_spaces(self, at: int) -> int:
        text = self.text
        while text[at] <= _SPACE and text[at] != _FEED:
            at += 1
        return at

    def word(self, at: int) -> int:
        """Eight bytes. The look at the last is optimised away, unless bounds are being checked."""
        return word_at(self._text_address + at) + 0 * self.text[at + 7]

    def number(self, at: int) -> tuple[float, int]:
        """A number and its end: NaN for ``nan``, and infinity for what is no finite number."""
        text = self.text
        first = at + (text[at] == _MINUS)
        digits, count = leading_digits(self.word(first))
        end, places = first + count, 0
        if text[end] == _POINT:
            fraction, places = leading_digits(self.word(end + 1))
            digits, end = digits * self._tens[places] + fraction, end + 1 + places
        if (count == 0) | (count == 8) | (digit(text[end]) <= 9) | (text[end] | _LOWER == _E):
            return self.any_number(at)
        return (1 - 2 * (first - at)) * digits / self._powers[places], end

    @rare
    def any_number(self, at: int) -> tuple[float, int]:
        text = self.text
        sign = -1.0 if text[at] == _MINUS else 1.0
        at += (text[at] == _MINUS) | (text[at] == _PLUS)
        first, digits, power = at, 0, 0
        while digit(text[at]) <= 9:
            fits = digits < 10**17
            digits = digits * 10 + (text[at] - _ZERO) if fits else digits
            power, at = power + (not fits), at + 1
        if text[at] == _POINT:
            first, at = first + 1, at + 1
            while digit(text[at]) <= 9:
                fits = digits < 10**17
                digits = digits * 10 + (text[at] - _ZERO) if fits else digits
                power, at = power - fits, at + 1
        if at == first:
            is_nan = text[at] | _LOWER == _N and text[at + 1] | _LOWER == _A
            return (np.nan, at + 3) if is_nan and text[at + 2] | _LOWER == _N else (np.inf, at)
        if text[at] | _LOWER == _E:
            way = -1 if text[at + 1] == _MINUS else 1
            at += 1 + ((text[at + 1] == _MINUS) | (text[at + 1] == _PLUS))
            first, exponent = at, 0
            while digit(text[at]) <= 9:
                exponent, at = min(exponent * 10 + (text[at] - _ZERO), 10**9), at + 1
            if at == first:
                return np.inf, at
            power += way * exponent
        if digits < 1 << 53 and -22 <= power <= 0:  # both are exact, so this rounds correctly
            return sign * digits / self._powers[-power], at
        return sign * self.scale(digits, power), at

    def scale(self, digits: int, power: int) -> float:
        """``digits * 10^power``, within two units in the last place."""
        powers, high = self._powers, float(digits)
        low = float(digits - int(high))
        if digits == 0 or power < -400:
            return 0.0
        if power > 308:
            return np.inf
        if power >= 0:
            return high * powers[power] + low * powers[power]
        divisor = powers[min(-power, 308)]
        rough = high / divisor
        rough += (high - rough * divisor + low) / divisor  # a fused multiply-add finds what is left
        return rough / powers[max(-power - 308, 0)]

    def end_of_name(self, at: int) -> int:
        size = 8
        while size == 8:
            word = self.word(at)
            colons, bars = _below(word ^ (_ONES * _COLON), 1), _below(word ^ (_ONES * _BAR), 1)
            size = _first_marked(_below(word, _SPACE + 1) | colons | bars)
            at += size
        return at
