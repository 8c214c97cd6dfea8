"""Each key's Bayesian regression on the standardised columns, under four priors at once."""

import numpy as np

from regretless._engine.scaler import Scaler
from regretless._engine.supervised.regrouping import Regrouping
from regretless._ground import lanes
from regretless._ground.jit import helper, rare
from regretless._ground.struct import Floats, Singles, Struct, zeros
from regretless._rows import Shape

#: A key has an intercept, and slopes for this many numeric columns.
MOST_SLOPES = 20
# How far keys may differ, as prior variances in units of the noise: one guess to a lane.
_INTERCEPT_PRIORS = (0.05, 2.0, 3.0, 50.0)
_SLOPE_PRIORS = (0.001, 0.03, 0.6, 12.0)
GUESSES = lanes.WIDTH
_SLACK = 0.15  # how far a column's mean may move, in deviations, or its deviation, as a share


class Corrections(Struct):
    """Kalman filters, in coordinates that stand still while the columns' statistics move a little.

    When those have moved more, as they keep doing if the rows are sorted, every key is restated.
    """

    weights: Singles  # (keys, outputs, features * lanes)
    explained: Singles  # the prior covariance less the present one, as a lower triangle
    centres: Floats  # the scaler's means and gains when the keys were last restated
    gains: Floats
    _features: int
    _priors: Singles
    _values: Singles
    _pulls: Singles  # the covariance times the values

    def __init__(self, shape: Shape) -> None:
        self._features = size = 1 + min(shape.dense, MOST_SLOPES)
        self.weights = np.zeros((shape.groups, shape.outputs, size * GUESSES), np.float32)
        even = size + size % 2  # a spare feature is always 0
        triangle = even * (even + 1) // 2 * GUESSES
        self.explained = np.zeros((shape.groups, shape.outputs, triangle), np.float32)
        self.centres, self.gains = zeros(2, size - 1)
        self._priors = np.array([_INTERCEPT_PRIORS] + [_SLOPE_PRIORS] * (even - 1), np.float32)
        self._values = np.zeros(size + GUESSES, np.float32)
        self._pulls = np.zeros_like(self._priors)

    def read(self, scaler: Scaler) -> None:
        """Take the row that the scaler has read."""
        self._values[0] = 1
        for j in range(0, len(self.gains), lanes.WIDTH):
            count = len(self.gains) - j
            moved = scaler.four(scaler.mean, j) - lanes.load_some(self.centres, (j,), count)
            values = (lanes.load(scaler._deviations, (j,)) + moved) * lanes.load_some(
                self.gains, (j,), count
            )
            lanes.store(self._values, (1 + j,), lanes.like(values, self._values))

    def expect(self, group: int) -> None:
        for place in range(0, self.explained.shape[2], 16):
            lanes.prefetch(self.explained, (group, 0, place))

    def score(self, group: int, k: int) -> lanes.Lanes:
        shift = lanes.zeros_like(self.weights)
        for j in range(self._features if group >= 0 else 0):
            shift += lanes.load(self.weights, (group, k, j * GUESSES)) * self._values[j]
        return shift

    def learn(
        self, group: int, k: int, slopes: lanes.Lanes, precisions: lanes.Lanes, share: float
    ) -> None:
        """Once a row hardly changes a key's covariance, it does so only as ``share`` of them."""
        values, pulls, variance = self._values, self._pulls, lanes.zeros_like(self._pulls)
        self.find_pulls(group, k)
        for a in range(self._features):
            variance += lanes.load(pulls, (a, 0)) * values[a]
        step = slopes / (1 + precisions * variance)
        for a in range(self._features):
            at = (group, k, a * GUESSES)
            lanes.store(
                self.weights, at, lanes.load(self.weights, at) - lanes.load(pulls, (a, 0)) * step
            )
        rows = 1.0 if lanes.bits(precisions * variance, 1 / 32) else share
        if rows:
            # Forgetting a little keeps the covariance positive in float32, and follows drift.
            self.explain(
                group, k, rows * precisions / (1 + rows * precisions * variance), 1 - 4e-6 * rows
            )

    def find_pulls(self, group: int, k: int) -> None:
        """Two rows of the triangle at a time, since the loops are short and so cost most."""
        values, pulls, explained = self._values, self._pulls, self.explained
        for a in range(0, self._features, 2):
            upper, lower = _place(a, 0), _place(a + 1, 0)
            first = lanes.load(self._priors, (a, 0)) * values[a]
            second = lanes.load(self._priors, (a + 1, 0)) * values[a + 1]
            for b in range(a):
                above = lanes.load(explained, (group, k, upper + b * GUESSES))
                below = lanes.load(explained, (group, k, lower + b * GUESSES))
                first, second = first - above * values[b], second - below * values[b]
                both = above * values[a] + below * values[a + 1]
                lanes.store(pulls, (b, 0), lanes.load(pulls, (b, 0)) - both)
            between = lanes.load(explained, (group, k, lower + a * GUESSES))
            first -= lanes.load(explained, (group, k, upper + a * GUESSES)) * values[a]
            second -= lanes.load(explained, (group, k, lower + (a + 1) * GUESSES)) * values[a + 1]
            lanes.store(pulls, (a, 0), first - between * values[a + 1])
            lanes.store(pulls, (a + 1, 0), second - between * values[a])

    def explain(self, group: int, k: int, strength: lanes.Lanes, keep: float) -> None:
        pulls = self._pulls
        for a in range(0, self._features, 2):
            first = lanes.load(pulls, (a, 0)) * strength
            second = lanes.load(pulls, (a + 1, 0)) * strength
            upper, lower = _place(a, 0), _place(a + 1, 0)
            for b in range(a + 1):
                pull = lanes.load(pulls, (b, 0))
                self.add(group, k, upper + b * GUESSES, first * pull, keep)
                self.add(group, k, lower + b * GUESSES, second * pull, keep)
            self.add(group, k, _place(a + 1, a + 1), second * lanes.load(pulls, (a + 1, 0)), keep)

    def add(self, group: int, k: int, place: int, change: lanes.Lanes, keep: float) -> None:
        at = (group, k, place)
        lanes.store(self.explained, at, (lanes.load(self.explained, at) + change) * keep)

    @rare
    def follow(self, scaler: Scaler) -> None:
        """Restate the keys for each column whose statistics have moved far. Then ``read`` again."""
        for j in range(len(self.gains)):
            offset = (scaler.mean[j] - self.centres[j]) * self.gains[j]
            ratio = self.gains[j] / (scaler.gain[j] + 1e-300)
            if abs(offset) < _SLACK and abs(ratio - 1) < _SLACK:
                continue
            # A column that has just been given new units has nothing worth carrying over.
            is_carried = 1e-3 < ratio < 1e3 and abs(offset) < 1e3
            for group in range(len(self.weights) if is_carried else 0):
                for k in range(self.weights.shape[1] if self.explained[group, 0, 0] != 0 else 0):
                    self.restate(group, k, 1 + j, ratio, offset)
            self.centres[j], self.gains[j] = scaler.mean[j], scaler.gain[j]

    def covariance(self, group: int, k: int, a: int, b: int) -> lanes.Lanes:
        prior = lanes.load(self._priors, (a, 0)) * float(a == b)
        return prior - lanes.load(self.explained, (group, k, _place(a, b)))

    def set_covariance(self, group: int, k: int, a: int, b: int, value: lanes.Lanes) -> None:
        prior = lanes.load(self._priors, (a, 0)) * float(a == b)
        lanes.store(self.explained, (group, k, _place(a, b)), prior - value)

    def restate(self, group: int, k: int, j: int, ratio: float, offset: float) -> None:
        """For a feature whose old value is ``ratio`` times its new one, plus ``offset``."""
        weights, at = self.weights, (group, k, j * GUESSES)
        slope = lanes.load(weights, at)
        lanes.store(weights, (group, k, 0), lanes.load(weights, (group, k, 0)) + offset * slope)
        own, shared = self.covariance(group, k, j, j), self.covariance(group, k, 0, j)
        for b in range(self._features):
            with_slope = self.covariance(group, k, j, b) if b else 2 * shared + offset * own
            self.set_covariance(
                group, k, 0, b, self.covariance(group, k, 0, b) + offset * with_slope
            )
        # The prior on the slope is per deviation, so in a wider column it says more than it did.
        precision = max(1 - 1 / (ratio * ratio), 0.0) / lanes.load(self._priors, (j, 0))
        strength = precision / (1 + precision * (ratio * ratio) * own)
        lanes.store(weights, at, ratio * slope)
        for b in range(self._features):
            scaled = self.covariance(group, k, j, b) * (ratio * ratio if b == j else ratio)
            self.set_covariance(group, k, j, b, scaled)
            lanes.store(self._pulls, (b, 0), scaled)
            step, own_weight = scaled * strength * ratio * slope, (group, k, b * GUESSES)
            lanes.store(weights, own_weight, lanes.load(weights, own_weight) - step)
        self.explain(group, k, strength, 1.0)

    def features_of(self, scaler: Scaler, dense: Floats) -> Floats:
        """Those of many rows at once, with nothing clipped."""
        own = slice(len(self.gains))
        deviations = np.nan_to_num(
            (dense[:, own] - scaler.centres()[own]) * scaler.inverse_unit[own]
        )
        values = (deviations + scaler.mean[own] - self.centres) * self.gains
        return np.column_stack([np.ones(len(dense)), values])

    def by_guess(self) -> tuple[Singles, Singles]:
        """Views of the weights and of the triangles, with the guesses on an axis of their own."""
        size, shape = self._features, (*self.weights.shape[:2], -1, GUESSES)
        triangles = self.explained.reshape(shape)[:, :, : size * (size + 1) // 2]
        return self.weights.reshape(shape), triangles

    def regroup(self, outputs: Regrouping) -> None:
        self.weights = outputs.apply(self.weights, 1)
        self.explained = outputs.apply(self.explained, 1, signed=False)


@helper
def _place(a: int, b: int) -> int:
    """In a lower triangle."""
    return (max(a, b) * (max(a, b) + 1) // 2 + min(a, b)) * GUESSES
