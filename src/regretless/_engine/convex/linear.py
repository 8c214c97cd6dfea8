"""The total loss of a linear model over blocks of rows, for the hindsight solver."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from itertools import combinations

import numpy as np

from regretless._engine.convex.best_fixed import Objective, Pass
from regretless._engine.convex.walker import Features, Stretch, Walker, bend, measure
from regretless._ground.struct import Floats
from regretless._ground.threads import Beside
from regretless.losses import Loss

_TILE_CELLS = 1 << 17  # its products then stay in the L2 cache
_SAMPLE_ROWS, _SAMPLE_ROWS_A_WEIGHT = 4096, 40
_LONGEST_STRIDE = 23  # a better Hessian saves passes, and this one costs a fraction of a pass
_WORTH_A_THREAD = 1 << 19  # multiplications
_FEWEST_SAMPLED = 20  # rows of each slot, for a sample to speak for it


class LinearObjective(Objective):
    """A point is the weights, shaped (outputs, features) and flattened."""

    def __init__(
        self,
        stretches: Callable[[], Iterable[Stretch]],
        features: Features,
        rows: float,
        loss: Loss,
        l2: float = 0.0,
    ) -> None:
        self.stretches, self.features, self.rows, self.loss = stretches, features, rows, loss
        self.dim, self.strong_convexity = math.prod(features.shape), l2 * rows
        self.is_sharp, self.is_quadratic = loss.is_sharp, loss.is_squared_error
        self.is_smooth = not loss.is_sharp or loss.constants(1.0, 1.0).smoothness < np.inf
        self._walkers = [Walker(features, loss)]  # and a second, once it is worth a thread
        self._count = 0  # of the rows, once a pass has been made

    def measure(self, point: Floats, blur: float) -> Pass:
        walkers, self._count = self._walkers, 0
        for walker in walkers:
            walker.aim(point, blur)
        for stretch in self.stretches():
            count, entries = len(stretch), stretch.tails.starts[-1] - stretch.tails.starts[0]
            cells = count * (self.features.head + 12) + 4 * entries // stretch.step
            if cells * self.features.shape[0] <= _WORTH_A_THREAD:
                measure(walkers[0], stretch, 0, count)
            else:
                if len(walkers) < 2:
                    walkers.append(Walker(self.features, self.loss).aim(point, blur))
                with Beside(partial(measure, walkers[1], stretch, count // 2, count)) as second:
                    measure(walkers[0], stretch, 0, count // 2)
                    second.result()
            self._count += count
        sums, slope = walkers[0].totals()
        for more, more_slope in map(Walker.totals, walkers[1:]):
            sums, slope = sums + more, slope + more_slope
        (value, height, steepness), l2 = sums.tolist(), self.strong_convexity
        penalty = l2 * float(point @ point) / 2
        scale = value / steepness if steepness else 0.0
        return Pass(value + penalty, height + penalty, slope.ravel() + l2 * point, scale)

    def curvature(self, point: Floats, blur: float, roughly: bool) -> Floats:
        stride = self._count // (_SAMPLE_ROWS + _SAMPLE_ROWS_A_WEIGHT * self.dim)
        stride = min(max(stride, 1), _LONGEST_STRIDE)
        outputs, width = self.features.shape
        pairs = list(combinations(range(outputs), 2))
        stride = stride if roughly else 1
        grams, hits = self._grams(point, blur, stride, max(len(pairs), 1))
        if stride > 1 and (hits[self.features.head :] < _FEWEST_SAMPLED).any():
            return self.curvature(point, blur, False)
        hessian = np.zeros((outputs, width) * 2) if pairs else grams[0]
        # A loss of several scores depends only on their differences. Building that in, pair by
        # pair, keeps the errors of differencing from making the matrix indefinite.
        for (k, other), gram in zip(pairs, grams, strict=False):
            hessian[[k, other], :, [k, other]] += gram
            hessian[[k, other], :, [other, k]] -= gram
        hessian = stride * hessian.reshape(self.dim, -1)
        hessian.flat[:: self.dim + 1] += self.strong_convexity
        return hessian

    def _grams(self, point: Floats, blur: float, stride: int, count: int) -> tuple[Floats, Floats]:
        """For each pair of outputs, ``features' diag(bend) features`` over every so many rows."""
        walker, head, width = (
            self._walkers[0].aim(point, blur),
            self.features.head,
            self.features.shape[1],
        )
        grams, tails = np.zeros((count, width, width)), np.zeros((width - head, width, count))
        size, hits = max(_TILE_CELLS // (head + count), 64), np.zeros(width)
        for sample in (stretch.every(stride) for stretch in self.stretches()):
            for first in range(0, len(sample), size):
                rows = min(size, len(sample) - first)
                tile, bends = np.empty((head, rows)), np.empty((count, rows))
                bend(walker, sample, first, tile, bends, tails, hits)
                for gram, roots in zip(grams, np.sqrt(bends), strict=True):
                    rooted = tile * roots
                    gram[:head, :head] += rooted @ rooted.T  # BLAS halves the work for this
        if width > head:  # the tails are a lower triangle
            grams[:, head:] = tails.transpose(2, 0, 1)
            grams = np.where(np.tri(width, dtype=bool), grams, grams.swapaxes(1, 2))
        return grams, hits

    def scales(self) -> Floats:
        features, squares = self.features, np.zeros(self.features.shape[1])
        for stretch in self.stretches():
            rows, weights = stretch.tails, np.zeros(len(stretch.targets))
            weights[:: stretch.step] = (
                stretch.weights[:: stretch.step] if len(stretch.weights) else 1
            )
            table, own = stretch.table[:], weights[:: stretch.step]
            dense = np.where(np.isnan(table), features.filler, table) - features.centre
            squares[: features.lead] += own.sum()
            squares[features.lead : features.head] += own @ (dense * features.gain) ** 2
            if len(features.places):
                entries = slice(rows.starts[0], rows.starts[-1])
                own = np.repeat(weights, np.diff(rows.starts)) * rows.values[entries] ** 2
                squares += np.bincount(features.places[rows.slots[entries]], own, len(squares))
        # The domain's edge curves every weight alike, so the rarest need no larger steps.
        floor = 30 * (np.median(squares) or squares.mean() or 1.0)
        return np.tile(squares + floor, features.shape[0])
