"""One thread's pass over rows with a fixed linear model: the loss, its slope and its curvature."""

import math

import numpy as np

from regretless._ground import lanes
from regretless._ground.jit import helper, kernel
from regretless._ground.layout import TILE, Strided
from regretless._ground.struct import Floats, Integers, Struct
from regretless._rows import Rows, no_rows
from regretless.losses import Loss

_NO_WEIGHTS = np.empty(0)


class Stretch(Struct):
    """Rows that all have a target, with their weights, or none if all are 1.

    Row ``i`` of the ``table`` has the tail, target and weight that are number ``i * step``.
    """

    table: Strided
    tails: Rows
    targets: Floats
    weights: Floats
    step: int

    def __init__(
        self, rows: Rows | Strided, targets: Floats, weights: Floats = _NO_WEIGHTS
    ) -> None:
        self.table = Strided.of(rows.dense if isinstance(rows, Rows) else rows)
        self.tails = rows if isinstance(rows, Rows) else no_rows()
        self.targets, self.weights, self.step = targets, weights, 1

    def __len__(self) -> int:
        return len(self.table)

    def every(self, step: int) -> Stretch:
        """A sample of these rows, where they lie."""
        if step == 1:
            return self
        sample = self.alike()
        sample.table, sample.step = self.table.part(slice(None, None, step)), self.step * step
        return sample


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

    def read_tile(self, table: Strided, top: int, heads: Floats) -> None:
        for j in range(len(self.centre)):
            place = self.lead + j
            table.read_tile(top, j, heads, place)
            for t in range(0, TILE, lanes.WIDTH):
                values = lanes.load(heads, (place, t))
                values = lanes.choose(values, -math.inf, values, self.filler[j])
                lanes.store(heads, (place, t), (values - self.centre[j]) * self.gain[j])


class Walker(Struct):
    """It takes a tile of rows through each step at once, so that their losses can be vectorised."""

    loss: Loss
    features: Features
    model: Floats
    blur: float
    slope: Floats  # of the slots; that of the lead and the dense columns is in ``head_slopes``
    head_slopes: Floats  # (outputs, head, lanes)
    # For each place in the tile, sums of the losses, the planes' heights and the slopes' sizes.
    values: Floats
    heights: Floats
    sizes: Floats
    heads: Floats  # (head, tile)
    targets: Floats
    weights: Floats
    scores: Floats  # (outputs, tile)
    planes: Floats
    pair: Floats  # (outputs, 2): one row's scores, and the same nudged
    pair_planes: Floats
    bends: Floats

    def __init__(self, features: Features, loss: Loss) -> None:
        self.loss, self.features, outputs = loss, features, features.shape[0]
        self.model, self.slope = np.zeros(features.shape), np.zeros(features.shape)
        self.head_slopes = np.zeros((outputs, features.head, lanes.WIDTH))
        self._sums, self.heads = np.zeros((3, TILE)), np.ones((features.head, TILE))
        self.values, self.heights, self.sizes = self._sums[0], self._sums[1], self._sums[2]
        self.targets, self.weights = np.zeros(TILE), np.zeros(TILE)
        self.scores, self.planes = np.zeros((outputs, TILE)), np.zeros((outputs, TILE))
        self.pair, self.pair_planes = np.zeros((outputs, 2)), np.zeros((outputs, 2))
        self.bends = np.zeros((outputs, outputs))

    def aim(self, point: Floats, blur: float) -> Walker:
        self.model[:], self.blur = point.reshape(self.model.shape), blur
        for sums in (self.slope, self.head_slopes, self._sums):
            sums.fill(0)
        return self

    def totals(self) -> tuple[Floats, Floats]:
        """The three sums and the slope, since ``aim``."""
        self.slope[:, : self.features.head] = np.add.reduce(self.head_slopes, 2)
        return np.add.reduce(self._sums, 1), self.slope

    def score(self, stretch: Stretch, top: int, count: int) -> None:
        """Take a tile of rows. Any beyond ``count`` are weightless copies of the last."""
        features, model, tails, step = self.features, self.model, stretch.tails, stretch.step
        for t in range(TILE):
            i = (top + min(t, count - 1)) * step
            self.targets[t] = stretch.targets[i]
            self.weights[t] = (stretch.weights[i] if len(stretch.weights) else 1.0) * (t < count)
        features.read_tile(stretch.table, top, self.heads)
        for k in range(self.loss.outputs(self.scores)):
            for t in range(0, TILE, 2 * lanes.WIDTH):
                left = right = lanes.zeros_like(model) + features.anchor[k]
                for j in range(len(self.heads)):
                    left += model[k, j] * lanes.load(self.heads, (j, t))
                    right += model[k, j] * lanes.load(self.heads, (j, t + lanes.WIDTH))
                lanes.store(self.scores, (k, t), left)
                lanes.store(self.scores, (k, t + lanes.WIDTH), right)
            for t in range(count if len(features.places) else 0):
                score = 0.0
                for e in tails.span((top + t) * step):
                    score += model[k, features.places[tails.slots[e]]] * tails.values[e]
                self.scores[k, t] += score
            for t in range(count, TILE):
                self.scores[k, t] = self.scores[k, count - 1]

    def assess(self) -> None:
        """Add up the tile's losses, and leave their weighted slopes."""
        for first in range(0, TILE, lanes.WIDTH):
            for lane in range(lanes.WIDTH):  # unrolled, and then joined into vector instructions
                self.assess_one(first + lane)
        for t in range(0, TILE, lanes.WIDTH):
            weights = lanes.load(self.weights, (t,))
            sizes = lanes.load(self.sizes, (t,))
            for k in range(self.loss.outputs(self.scores)):
                slopes = weights * lanes.load(self.planes, (k, t))
                lanes.store(self.planes, (k, t), slopes)
                sizes += lanes.with_sign(slopes, 1.0)
            lanes.store(self.sizes, (t,), sizes)

    def assess_one(self, t: int) -> None:
        loss, target, weight = self.loss, self.targets[t], self.weights[t]
        below = weight * loss.minorant(self.scores, t, target, self.blur, self.planes)
        self.values[t] += weight * loss.total(self.scores, t, target) if loss.is_sharp else below
        self.heights[t] += below

    def add_slopes(self, stretch: Stretch, top: int, count: int) -> None:
        planes, places, tails = self.planes, self.features.places, stretch.tails
        for k in range(self.loss.outputs(self.scores)):
            for j in range(len(self.heads)):
                sums = lanes.load(self.head_slopes, (k, j, 0))
                for t in range(0, TILE, lanes.WIDTH):
                    sums += lanes.load(planes, (k, t)) * lanes.load(self.heads, (j, t))
                lanes.store(self.head_slopes, (k, j, 0), sums)
            for t in range(count if len(places) else 0):
                for e in tails.span((top + t) * stretch.step):
                    self.slope[k, places[tails.slots[e]]] += planes[k, t] * tails.values[e]

    def differentiate(self, t: int) -> None:
        """The slopes' derivatives, by differences, so that a loss need not supply them."""
        loss, scores, planes, blur = self.loss, self.pair, self.pair_planes, self.blur
        target = self.targets[t]
        for k in range(loss.outputs(scores)):
            scores[k, 0] = scores[k, 1] = self.scores[k, t]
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
def measure(walker: Walker, stretch: Stretch, first: int, last: int) -> None:
    """Add some rows to the walker's sums and slope."""
    for top in range(first, last, TILE):
        count = min(TILE, last - top)
        walker.score(stretch, top, count)
        walker.assess()
        walker.add_slopes(stretch, top, count)


@kernel
def bend(
    walker: Walker, stretch: Stretch, first: int, heads: Floats, bends: Floats, tails: Floats,
    hits: Floats,
) -> None:  # fmt: skip
    """Fill in the heads and bends of rows from ``first`` on, and add their slots' products."""
    head, places, outputs = len(heads), walker.features.places, walker.loss.outputs(walker.scores)
    rows = stretch.tails
    for i in range(bends.shape[1]):
        t, pair = i % TILE, 0
        if t == 0:
            walker.score(stretch, first + i, min(TILE, bends.shape[1] - i))
        walker.differentiate(t)
        bends[0, i] = max(walker.weights[t] * walker.bends[0, 0], 0.0)  # below 0 it is rounding
        for k in range(outputs):
            for other in range(k + 1, outputs):
                both = walker.bends[k, other] + walker.bends[other, k]
                bends[pair, i], pair = max(-walker.weights[t] * both / 2, 0.0), pair + 1
        for j in range(head):
            heads[j, i] = walker.heads[j, t]
        for e in rows.span((first + i) * stretch.step) if len(places) else range(0):
            place, value = places[rows.slots[e]], rows.values[e]
            hits[place] += 1
            for j in range(head):
                _add(tails, place - head, j, value * walker.heads[j, t], bends, i, outputs)
            for f in range(rows.starts[(first + i) * stretch.step], e + 1):
                high, low = max(place, places[rows.slots[f]]), min(place, places[rows.slots[f]])
                _add(tails, high - head, low, value * rows.values[f], bends, i, outputs)


@helper
def _add(
    tails: Floats, a: int, b: int, product: float, bends: Floats, i: int, outputs: int
) -> None:
    for pair in range(1 if outputs == 1 else len(bends)):
        tails[np.uint64(a), np.uint64(b), pair] += product * bends[pair, np.uint64(i)]
