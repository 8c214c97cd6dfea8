"""One thread's pass over rows with a fixed linear model: the loss, its slope and its curvature."""

import math

import numpy as np

from regretless._ground import lanes
from regretless._ground.jit import helper, kernel
from regretless._ground.struct import Floats, Integers, Struct
from regretless._rows import Rows
from regretless.losses import Loss

_TILE = 32  # rows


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

    def four(self, table: Floats, i: int, j: int) -> lanes.Lanes:
        """Row ``i``'s features from dense column ``j`` on, and 0 beyond the last."""
        count = len(self.centre) - j
        values = lanes.load_in_turn(table, i, j, len(self.centre))
        values = lanes.choose(values, -math.inf, values, lanes.load_some(self.filler, (j,), count))
        centred = values - lanes.load_some(self.centre, (j,), count)
        return centred * lanes.load_some(self.gain, (j,), count)


class Walker(Struct):
    """It takes a tile of rows through each step at once, so that their losses can be vectorised."""

    loss: Loss
    features: Features
    model: Floats
    blur: float
    slope: Floats
    # For each place in the tile, sums of the losses, the planes' heights and the slopes' sizes.
    values: Floats
    heights: Floats
    sizes: Floats
    heads: Floats  # (tile, dense features)
    targets: Floats
    weights: Floats
    scores: Floats  # (outputs, tile)
    planes: Floats
    bends: Floats

    def __init__(self, features: Features, loss: Loss) -> None:
        self.loss, self.features, outputs = loss, features, features.shape[0]
        self.model, self.slope = np.zeros(features.shape), np.zeros(features.shape)
        self.sums, self.bends = np.zeros((3, _TILE)), np.zeros((outputs, outputs))
        self.values, self.heights, self.sizes = self.sums[0], self.sums[1], self.sums[2]
        self.heads = np.zeros((_TILE, len(features.centre) + lanes.WIDTH - 1))
        self.targets, self.weights = np.zeros(_TILE), np.zeros(_TILE)
        self.scores, self.planes = np.zeros((outputs, _TILE)), np.zeros((outputs, _TILE))

    def aim(self, point: Floats, blur: float) -> "Walker":
        self.model[:], self.blur = point.reshape(self.model.shape), blur
        self.slope.fill(0)
        self.sums.fill(0)
        return self

    def score(self, rows: Rows, i: int, t: int) -> None:
        """Put row ``i`` in place ``t`` of the tile."""
        features, model, columns = self.features, self.model, len(self.features.centre)
        for j in range(0, columns, lanes.WIDTH):
            lanes.store(self.heads, (t, j), features.four(rows.dense, i, j))
        for k in range(self.loss.outputs(self.scores)):
            sums = lanes.zeros_like(model)
            for j in range(0, columns, lanes.WIDTH):
                weights = lanes.load_some(model, (k, features.lead + j), columns - j)
                sums += weights * lanes.load(self.heads, (t, j))
            score = features.anchor[k] + (model[k, 0] if features.lead else 0.0)
            for e in rows.span(i):
                score += model[k, features.places[rows.slots[e]]] * rows.values[e]
            self.scores[k, t] = score + lanes.total(sums)

    def pad(self, count: int) -> None:
        """Fill the tile with weightless copies of its first row."""
        for t in range(count, _TILE):
            self.targets[t], self.weights[t] = self.targets[0], 0.0
            for k in range(self.loss.outputs(self.scores)):
                self.scores[k, t] = self.scores[k, 0]

    def assess(self) -> None:
        """Add up the tile's losses, and leave their weighted slopes."""
        loss, scores, planes = self.loss, self.scores, self.planes
        for t in range(_TILE):
            target, weight = self.targets[t], self.weights[t]
            below = weight * loss.minorant(scores, t, target, self.blur, planes)
            self.values[t] += weight * loss.total(scores, t, target) if loss.is_sharp else below
            self.heights[t] += below
            for k in range(loss.outputs(scores)):
                planes[k, t] *= weight
                self.sizes[t] += abs(planes[k, t])

    def add_slopes(self, rows: Rows, top: int, count: int) -> None:
        features, planes, slope = self.features, self.planes, self.slope
        for k in range(self.loss.outputs(self.scores)):
            for j in range(0, len(features.centre), lanes.WIDTH):
                sums = lanes.zeros_like(slope)
                for t in range(count):
                    sums += planes[k, t] * lanes.load(self.heads, (t, j))
                for lane in range(min(lanes.WIDTH, len(features.centre) - j)):
                    slope[k, features.lead + j + lane] += lanes.pick(sums, lane)
            for t in range(count if features.lead else 0):
                slope[k, 0] += planes[k, t]
            for t in range(count if len(features.places) else 0):
                for e in rows.span(top + t):
                    slope[k, features.places[rows.slots[e]]] += planes[k, t] * rows.values[e]

    def differentiate(self, target: float) -> None:
        """The slopes' derivatives, by differences, so that a loss need not supply them.

        The row is in column 0, and column 1 is the same nudged.
        """
        loss, scores, planes, blur = self.loss, self.scores, self.planes, self.blur
        loss.minorant(scores, 0, target, blur, planes)
        for k in range(loss.outputs(scores)):
            scores[k, 1] = scores[k, 0]
        for k in range(loss.outputs(scores)):
            size = abs(scores[k, 0]) + (abs(target) if loss.in_target_units else 1.0)
            nudge = max(1e-3 * blur, 1e-11 * size) if blur > 0 else 1e-6 * (size or 1.0)
            scores[k, 1] += nudge
            loss.minorant(scores, 1, target, blur, planes)
            for other in range(loss.outputs(scores)):
                self.bends[k, other] = (planes[other, 1] - planes[other, 0]) / nudge
            scores[k, 1] = scores[k, 0]


@kernel
def measure(
    walker: Walker, rows: Rows, targets: Floats, weights: Floats, first: int, last: int
) -> None:
    """Add some rows to the walker's sums and slope."""
    for top in range(first, last, _TILE):
        count = min(_TILE, last - top)
        for t in range(count):
            i = np.uint64(top + t)
            walker.targets[t], walker.weights[t] = targets[i], weights[i] if len(weights) else 1.0
            walker.score(rows, top + t, t)
        walker.pad(count)
        walker.assess()
        walker.add_slopes(rows, top, count)


@kernel
def bend(
    walker: Walker, rows: Rows, targets: Floats, weights: Floats, first: int, stride: int,
    tile: Floats, bends: Floats, tails: Floats, hits: Floats,
) -> None:  # fmt: skip
    """Fill a tile with some rows' heads and bends, and add their slots' products to ``tails``."""
    head, places, outputs = len(tile), walker.features.places, walker.loss.outputs(walker.scores)
    lead = walker.features.lead
    for t in range(bends.shape[1]):
        i, pair = first + t * stride, 0
        weight = weights[i] if len(weights) else 1.0
        walker.score(rows, i, 0)
        walker.differentiate(targets[i])
        bends[0, t] = max(weight * walker.bends[0, 0], 0.0)  # below 0 it is rounding
        for k in range(outputs):
            for other in range(k + 1, outputs):
                both = walker.bends[k, other] + walker.bends[other, k]
                bends[pair, t], pair = max(-weight * both / 2, 0.0), pair + 1
        for j in range(head):
            tile[j, t] = 1.0 if j < lead else walker.heads[0, j - lead]
        for e in rows.span(i):
            place, value = places[rows.slots[e]], rows.values[e]
            hits[place] += 1
            for j in range(head):
                _add(tails, place - head, j, value * tile[j, t], bends, t, outputs)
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
