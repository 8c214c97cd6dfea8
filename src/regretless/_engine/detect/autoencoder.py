"""A small autoencoder, trained a row at a time by the library's AdaGrad."""

import math

import numpy as np

from regretless._engine.detect.affine import Affine
from regretless._engine.detect.models import Autoencoder
from regretless._ground.jit import kernel, rare
from regretless._ground.struct import Floats, Integers, Struct
from regretless.rules import AdaGrad

_EPOCHS, _MOST_STEPS = 60, 30_000


class Layer(Struct):
    """An affine map, followed by ``x / sqrt(1 + x**2)`` if it ``bends``."""

    map: Affine
    _outputs: int
    _bends: bool
    _input: Floats
    _slopes: Floats  # of the loss, by output
    _back: Floats  # the same, by input
    _squares: Floats  # AdaGrad's sums; the last row is the bias's

    def __init__(self, inputs: int, outputs: int, bends: bool) -> None:
        self.map, self._outputs, self._bends = Affine(inputs, outputs), outputs, bends
        self._input, self._back = np.zeros((2, inputs))
        self._slopes, self._squares = np.zeros(outputs), np.zeros((inputs + 1, outputs))

    def reset(self, random: np.random.Generator) -> None:
        shape = len(self._input), self._outputs
        self.map.assign(random.normal(0, shape[0] ** -0.5, shape), random.normal(0, 0.3, shape[1]))
        self._squares[:] = 0.0

    @rare
    def forward(self) -> None:
        out = self.map._out
        self.map.apply(self._input)
        for k in range(self._outputs if self._bends else 0):
            out[k] /= math.sqrt(1 + out[k] * out[k])

    def feed(self, after: Layer) -> None:
        for k in range(self._outputs):
            after._input[k] = self.map._out[k]
        after.forward()

    @rare
    def backward(self, rule: AdaGrad) -> None:
        """Pass ``_slopes`` back, and take a step."""
        out, slopes, squares, inputs = self.map._out, self._slopes, self._squares, len(self._input)
        for k in range(self._outputs):
            flatness = max(1 - out[k] * out[k], 0.0) if self._bends else 1.0
            slopes[k] *= flatness * math.sqrt(flatness)
            squares[inputs, k] += slopes[k] * slopes[k]
            self.map.bias[k] -= slopes[k] * rule.step_size(0, 0.0, 0.0, squares[inputs, k])
        for j in range(inputs):
            self._back[j] = 0.0
            for k in range(self._outputs):
                self._back[j] += slopes[k] * self.map.weights[j, k]
            for k in range(self._outputs):
                slope = slopes[k] * self._input[j]
                squares[j, k] += slope * slope
                self.map.weights[j, k] -= slope * rule.step_size(0, 0.0, 0.0, squares[j, k])

    def learn_from(self, after: Layer, rule: AdaGrad) -> None:
        for k in range(self._outputs):
            self._slopes[k] = after._back[k]
        self.backward(rule)


class Network(Struct):
    """Point, hidden layer, code, hidden layer, point. With no settings it has no weights."""

    first: Layer
    code: Layer
    third: Layer
    last: Layer
    _rule: AdaGrad

    def __init__(self, width: int, settings: Autoencoder | None) -> None:
        code = (settings.code or min(max(width // 3, 1), 8)) if settings else 0
        width, hidden = (width, settings.hidden) if settings else (0, 0)
        self.first, self.code = Layer(width, hidden, True), Layer(hidden, code, False)
        self.third, self.last = Layer(code, hidden, True), Layer(hidden, width, False)
        self._rule = AdaGrad(settings.step if settings else None)

    def distance(self, point: Floats) -> float:
        for j in range(len(point)):
            self.first._input[j] = point[j]
        return self.error()

    @rare
    def error(self) -> float:
        """Reconstruct the first layer's input, and return the length of the error."""
        self.first.forward()
        self.first.feed(self.code)
        self.code.feed(self.third)
        self.third.feed(self.last)
        errors, total = self.last._slopes, 0.0
        for j in range(len(errors)):
            errors[j] = self.last.map._out[j] - self.first._input[j]
            total += errors[j] * errors[j]
        return math.sqrt(total)

    def fit(self, points: Floats, random: np.random.Generator) -> None:
        for layer in (self.first, self.code, self.third, self.last):
            layer.reset(random)
        order = random.integers(len(points), size=min(_EPOCHS * len(points), _MOST_STEPS))
        _run(self, points, order, np.empty((0, points.shape[1])))

    def reconstruct(self, points: Floats) -> Floats:
        rebuilt = np.empty(points.shape)
        _run(self, points, np.arange(len(points)), rebuilt)
        return rebuilt


@kernel
def _run(network: Network, points: Floats, order: Integers, rebuilt: Floats) -> None:
    """Reconstruct rows into ``rebuilt`` or, if that is empty, learn from them."""
    for step in range(len(order)):
        for j in range(points.shape[1]):
            network.first._input[j] = points[order[step], j]
        network.error()
        if len(rebuilt):
            for j in range(points.shape[1]):
                rebuilt[step, j] = network.last.map._out[j]
        else:
            network.last.backward(network._rule)
            network.third.learn_from(network.last, network._rule)
            network.code.learn_from(network.third, network._rule)
            network.first.learn_from(network.code, network._rule)
