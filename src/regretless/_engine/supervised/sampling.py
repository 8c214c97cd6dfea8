"""Thinning: costly statistics take every row at first, and a share once they have settled."""

from regretless._ground.jit import helper


@helper
def sample_weight(row: int, settled: int, most: int) -> float:
    """How many rows this one stands for, or 0 to skip it.

    Every row counts until ``settled``, then 1 in 2, 1 in 4, down to 1 in ``most``. The choice
    depends on the row's number alone, so chunking cannot change it, and is scrambled, so a cycle
    in the data cannot line up with it.
    """
    stride = most
    while stride > 1 and row < settled * (stride >> 1):
        stride >>= 1
    return float(stride) if scrambled(row) & (stride - 1) == 0 else 0.0


@helper
def scrambled(row: int) -> int:
    """24 bits that look random."""
    word = row * 0x5851F42D4C957F2D
    return ((word ^ (word >> 29)) * 0x2545F4914F6CDD1D >> 40) & 0xFFFFFF
