"""A matrix times a vector: the inner loop of every model of normality."""

import numpy as np

from regretless._ground import lanes
from regretless._ground.struct import Floats, Integers, Struct

_BLOCK = 4 * lanes.WIDTH  # outputs whose sums stay in registers
_WORTH_SIFTING = 24  # inputs


class Affine(Struct):
    """``_out = x @ weights + bias``, with the outputs padded to whole blocks."""

    weights: Floats
    bias: Floats
    _out: Floats
    _used: Integers

    def __init__(self, inputs: int, outputs: int) -> None:
        padded = -(-outputs // _BLOCK) * _BLOCK
        self.weights, self.bias = np.zeros((inputs, padded)), np.zeros(padded)
        self._out, self._used = np.zeros(padded), np.arange(inputs)

    def assign(self, weights: Floats, bias: Floats, padding: float = 0.0) -> None:
        """Set the first outputs. The others become the constant ``padding``."""
        self.weights[:], self.bias[:] = 0.0, padding
        self.weights[:, : len(bias)], self.bias[: len(bias)] = weights, bias

    def apply(self, x: Floats) -> None:
        weights, bias, out = self.weights, self.bias, self._out
        used, count = self._used, len(self._used)
        if count >= _WORTH_SIFTING:  # sparse rows and flags are mostly zeros
            count = 0
            for j in range(len(used)):
                used[count] = j
                count += x[j] != 0
        for k in range(0, len(out), _BLOCK):
            a, b = lanes.load(bias, k), lanes.load(bias, k + 4)
            c, d = lanes.load(bias, k + 8), lanes.load(bias, k + 12)
            for place in range(count):
                j = used[place]
                a += x[j] * lanes.load(weights, (j, k))
                b += x[j] * lanes.load(weights, (j, k + 4))
                c += x[j] * lanes.load(weights, (j, k + 8))
                d += x[j] * lanes.load(weights, (j, k + 12))
            lanes.store(out, k, a)
            lanes.store(out, k + 4, b)
            lanes.store(out, k + 8, c)
            lanes.store(out, k + 12, d)
