"""The total loss of a linear model over blocks of rows, for the hindsight solver."""

import math
from collections.abc import Callable, Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from regretless._engine.convex.best_fixed import Objective, Pass
from regretless._ground.jit import helper, kernel, sums_in_any_order
from regretless._ground.struct import Floats, Integers, Struct
from regretless._ground.threads import in_halves
from regretless._rows import Rows
from regretless.losses import Loss

_TILE_CELLS = 1 << 17  # its products then stay in the L2 cache
_SAMPLE_ROWS, _SAMPLE_ROWS_A_WEIGHT = 4096, 40
_FEWEST_SAMPLED = 20  # rows of each slot, for a sample to speak for it


class Stretch(NamedTuple):
    """Encoded rows that all have a target, with their weights, or none if all are 1."""

    rows: Rows
    targets: Floats
    weights: Floats


class Features(Struct):
    """A row's features: a 1 if ``lead``, then ``(dense - centre) * gain``, then its slots'.

    A gap counts as ``filler``. Slot ``s`` is feature ``places[s]``. Scores start from ``anchor``.
    """

    lead: int
    centre: Floats
    gain: Floats
    filler: Floats
    places: Integers
    anchor: Floats

    def __init__(self, lead: int, filler: Floats, slots: Integers, outputs: int) -> None:
        """``slots`` are those in use, in rising order."""
        self.lead, self.filler, self.anchor = lead, filler, np.zeros(outputs)
        self.centre, self.gain = np.zeros(len(filler)), np.ones(len(filler))
        self.head, self.slots = lead + len(filler), slots
        self.shape = (outputs, self.head + len(slots))
        self.places = np.zeros(slots[-1] + 1 if len(slots) else 0, np.int64)
        self.places[slots] = np.arange(self.head, self.shape[1])

    def dense(self, table: Floats, i: int, j: int) -> float:
        value = self.filler[j] if math.isnan(table[i, j]) else table[i, j]
        return (value - self.centre[j]) * self.gain[j]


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
        self._walkers = [_Walker(features, loss) for _ in range(2)]
        self._count = 0  # of the rows, once a pass has been made

    def measure(self, point: Floats, blur: float) -> Pass:
        slope, sums, self._count = np.zeros(self.features.shape), np.zeros(3), 0
        walkers = [walker.aim(point, blur) for walker in self._walkers]
        for stretch in self.stretches():

            def half(first: int, last: int, stretch: Stretch = stretch) -> None:
                _measure(walkers[first > 0], *stretch, first, last)

            count, self._count = len(stretch.targets), self._count + len(stretch.targets)
            in_halves(half, count, count * len(slope) * (self.features.head + 16))
        for walker in walkers:
            slope, sums = slope + walker.slope, sums + walker.sums
        (value, height, steepness), l2 = sums.tolist(), self.strong_convexity
        penalty = l2 * float(point @ point) / 2
        scale = value / steepness if steepness else 0.0
        return Pass(value + penalty, height + penalty, slope.ravel() + l2 * point, scale)

    def curvature(self, point: Floats, blur: float, roughly: bool) -> Floats:
        stride = max(self._count // (_SAMPLE_ROWS + _SAMPLE_ROWS_A_WEIGHT * self.dim), 1)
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
        return stride * hessian.reshape(self.dim, -1) + self.strong_convexity * np.eye(self.dim)

    def _grams(self, point: Floats, blur: float, stride: int, count: int) -> tuple[Floats, Floats]:
        """For each pair of outputs, ``features' diag(bend) features`` over every so many rows."""
        walker, head, width = (
            self._walkers[0].aim(point, blur),
            self.features.head,
            self.features.shape[1],
        )
        grams, tails = np.zeros((count, width, width)), np.zeros((width - head, width, count))
        size, hits = max(_TILE_CELLS // (head + count), 64), np.zeros(width)
        for stretch in self.stretches():
            for first in range(0, len(stretch.targets), size * stride):
                rows = len(range(first, len(stretch.targets), stride)[:size])
                tile, bends = np.empty((head, rows)), np.empty((count, rows))
                _bend(walker, *stretch, first, stride, tile, bends, tails, hits)
                for gram, roots in zip(grams, np.sqrt(bends), strict=True):
                    rooted = tile * roots
                    gram[:head, :head] += rooted @ rooted.T  # BLAS halves the work for this
        grams[:, head:] = tails.transpose(2, 0, 1)
        return np.tril(grams) + np.tril(grams, -1).swapaxes(1, 2), hits

    def scales(self) -> Floats:
        features, squares = self.features, np.zeros(self.features.shape[1])
        for rows, targets, weights in self.stretches():
            weights = weights if len(weights) else np.ones(len(targets))
            dense = np.where(np.isnan(rows.dense), features.filler, rows.dense) - features.centre
            squares[: features.lead] += weights.sum()
            squares[features.lead : features.head] += weights @ (dense * features.gain) ** 2
            entries = slice(rows.starts[0], rows.starts[-1])
            own = np.repeat(weights, np.diff(rows.starts)) * rows.values[entries] ** 2
            squares += np.bincount(features.places[rows.slots[entries]], own, len(squares))
        # The domain's edge curves every weight alike, so the rarest need no larger steps.
        floor = 30 * (np.median(squares) or squares.mean() or 1.0)
        return np.tile(squares + floor, features.shape[0])


class _Walker(Struct):
    """One thread's sums. Column 0 of ``scores`` and ``planes`` is a row's own, and 1 is nudged."""

    loss: Loss
    features: Features
    model: Floats
    blur: float
    slope: Floats
    sums: Floats  # of the losses, of the planes' heights, and of the slopes' sizes
    row: Floats
    scores: Floats
    planes: Floats
    bends: Floats

    def __init__(self, features: Features, loss: Loss) -> None:
        self.loss, self.features, outputs = loss, features, features.shape[0]
        (self.model, self.slope), self.sums = np.zeros((2, *features.shape)), np.zeros(3)
        self.row, self.bends = np.ones(self.features.head), np.zeros((outputs, outputs))
        self.scores, self.planes = np.zeros((2, outputs, 2))

    def aim(self, point: Floats, blur: float) -> "_Walker":
        self.model[:], self.blur = point.reshape(self.model.shape), blur
        self.slope[:], self.sums[:] = 0, 0
        return self

    @sums_in_any_order
    def score(self, rows: Rows, i: int) -> None:
        features, row, lead = self.features, self.row, np.uint64(self.features.lead)
        for j in range(len(features.centre)):
            row[lead + np.uint64(j)] = features.dense(rows.dense, i, j)
        for k in range(self.loss.outputs(self.scores)):
            score = features.anchor[k]
            for j in range(len(row)):
                score += self.model[k, j] * row[j]
            for e in rows.span(i):
                score += self.model[k, features.places[rows.slots[e]]] * rows.values[e]
            self.scores[k, 0] = self.scores[k, 1] = score

    def differentiate(self, target: float) -> None:
        """The slopes' derivatives, by differences, so that a loss need not supply them."""
        loss, scores, planes, blur = self.loss, self.scores, self.planes, self.blur
        loss.minorant(scores, 0, target, blur, planes)
        for k in range(loss.outputs(scores)):
            size = abs(scores[k, 0]) + (abs(target) if loss.in_target_units else 1.0)
            nudge = max(1e-3 * blur, 1e-11 * size) if blur > 0 else 1e-6 * (size or 1.0)
            scores[k, 1] += nudge
            loss.minorant(scores, 1, target, blur, planes)
            for other in range(loss.outputs(scores)):
                self.bends[k, other] = (planes[other, 1] - planes[other, 0]) / nudge
            scores[k, 1] = scores[k, 0]


@kernel
def _measure(
    walker: _Walker, rows: Rows, targets: Floats, weights: Floats, first: int, last: int
) -> None:
    loss, scores, places = walker.loss, walker.scores, walker.features.places
    value, height, steepness = 0.0, 0.0, 0.0
    for i in range(first, last):
        target, weight = targets[i], weights[i] if len(weights) else 1.0
        walker.score(rows, i)
        below = weight * loss.minorant(scores, 0, target, walker.blur, walker.planes)
        value += weight * loss.total(scores, 0, target) if loss.is_sharp else below
        height += below
        for k in range(loss.outputs(scores)):
            slope = weight * walker.planes[k, 0]
            steepness += abs(slope)
            for j in range(len(walker.row)):
                walker.slope[k, j] += slope * walker.row[j]
            for e in rows.span(i):
                walker.slope[k, places[rows.slots[e]]] += slope * rows.values[e]
    walker.sums[0] += value
    walker.sums[1] += height
    walker.sums[2] += steepness


@kernel
def _bend(
    walker: _Walker, rows: Rows, targets: Floats, weights: Floats, first: int, stride: int,
    tile: Floats, bends: Floats, tails: Floats, hits: Floats,
) -> None:  # fmt: skip
    """Fill a tile with some rows' heads and bends, and add their slots' products to ``tails``."""
    head, places, outputs = len(tile), walker.features.places, walker.loss.outputs(walker.scores)
    for t in range(bends.shape[1]):
        i, pair = first + t * stride, 0
        weight = weights[i] if len(weights) else 1.0
        walker.score(rows, i)
        walker.differentiate(targets[i])
        bends[0, t] = max(weight * walker.bends[0, 0], 0.0)  # below 0 it is rounding
        for k in range(outputs):
            for other in range(k + 1, outputs):
                both = walker.bends[k, other] + walker.bends[other, k]
                bends[pair, t], pair = max(-weight * both / 2, 0.0), pair + 1
        for j in range(head):
            tile[j, t] = walker.row[j]
        for e in rows.span(i):
            place, value = places[rows.slots[e]], rows.values[e]
            hits[place] += 1
            for j in range(head):
                _add(tails, place - head, j, value * walker.row[j], bends, t, outputs)
            for f in rows.span(i):
                if places[rows.slots[f]] <= place:
                    product = value * rows.values[f]
                    _add(tails, place - head, places[rows.slots[f]], product, bends, t, outputs)


@helper
def _add(
    tails: Floats, a: int, b: int, product: float, bends: Floats, t: int, outputs: int
) -> None:
    for pair in range(1 if outputs == 1 else len(bends)):
        tails[np.uint64(a), np.uint64(b), pair] += product * bends[pair, np.uint64(t)]
