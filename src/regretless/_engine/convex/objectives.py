"""Total losses for the hindsight solver: of a linear model over blocks, or of a table of rounds."""

from collections.abc import Callable, Iterable
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from regretless._engine.convex.best_fixed import Objective, Pass
from regretless._engine.convex.rounds import Rounds
from regretless._ground.jit import kernel
from regretless._ground.struct import Floats, Struct
from regretless.losses import Loss

_CELLS = 1 << 17  # in a slice of a block: its products then stay in the L2 cache


class Design(NamedTuple):
    """A block of rows, whose scores are ``offsets + features @ weights``."""

    features: Any  # an array or a CSR matrix
    targets: Floats
    offsets: Floats  # shaped (rows, outputs)
    weights: Floats  # of the rows


class LinearObjective(Objective):
    """A point is a linear model's weights, shaped (outputs, features) and flattened."""

    def __init__(
        self,
        blocks: Callable[[], Iterable[Design]],
        shape: tuple[int, int],
        rows: float,
        loss: Loss,
        l2: float = 0.0,
    ) -> None:
        self.blocks, self.shape, self.dim, self.rows = blocks, shape, shape[0] * shape[1], rows
        self.strong_convexity, self.expander = l2 * rows, _Expander(loss, shape[0])
        self.is_sharp, self.is_quadratic = loss.is_sharp, loss.is_squared_error
        self.is_smooth = not loss.is_sharp or loss.constants(1.0, 1.0).smoothness < np.inf

    def measure(self, point: Floats, blur: float, curved: bool) -> Pass:
        model, (outputs, width) = point.reshape(self.shape), self.shape
        slope, hessian = np.zeros(self.shape), np.zeros((outputs, width * curved) * 2)
        sums = np.zeros(3)
        for features, targets, offsets, weights in self.slices():
            scores = np.ascontiguousarray(features @ model.T + offsets)
            slopes = np.empty(scores.shape)
            bends = np.empty((outputs, outputs, len(targets) * curved))
            sums += _expand(self.expander, scores, targets, weights, blur, slopes, bends)
            slope += (features.T @ slopes).T
            if curved:
                _add_curvature(hessian, features, bends)
        (value, height, steepness), l2 = sums.tolist(), self.strong_convexity
        penalty = l2 * float(point @ point) / 2
        matrix = hessian.reshape(self.dim, -1) + l2 * np.eye(self.dim) if curved else None
        scale = value / steepness if steepness else 0.0
        return Pass(value + penalty, height + penalty, slope.ravel() + l2 * point, matrix, scale)

    def scales(self) -> Floats:
        squares = np.zeros(self.shape[1])
        for features, _, _, weights in self.slices():
            squares += (features * features).T @ weights
        # The domain's edge curves every weight alike, so the rarest need no larger steps.
        return np.tile(squares + 30 * (np.median(squares) or squares.mean() or 1.0), self.shape[0])

    def slices(self) -> Iterable[Design]:
        for block in self.blocks():
            if not isinstance(block.features, np.ndarray):
                yield block
                continue
            size = max(_CELLS // max(self.shape[1], 1), 256)
            for start in range(0, len(block.targets), size):
                yield Design(*(part[start : start + size] for part in block))


def _add_curvature(hessian: Floats, features: Any, bends: Floats) -> None:
    if len(bends) == 1:
        hessian[0, :, 0] += _gram(features, bends[0, 0])
    # A loss of several scores depends only on their differences. Building that in, pair by pair,
    # keeps the errors of differencing from making the matrix indefinite.
    for k, other in combinations(range(len(bends)), 2):
        pair = _gram(features, -(bends[k, other] + bends[other, k]) / 2)
        hessian[[k, other], :, [k, other]] += pair
        hessian[[k, other], :, [other, k]] -= pair


def _gram(features: Any, bend: Floats) -> Floats:
    """``features.T @ diag(bend) @ features``. A negative bend is rounding, and counts as 0."""
    roots = np.sqrt(bend.clip(0))[:, None]
    if isinstance(features, np.ndarray):
        rooted = features * roots
        return rooted.T @ rooted  # BLAS halves the work for a matrix times itself
    rooted = features.multiply(roots).tocsr()
    return (rooted.T @ rooted).toarray()


class _Expander(Struct):
    """Column 0 of each array is for a row's own scores, and column 1 for nudged ones."""

    loss: Loss
    scores: Floats
    slopes: Floats

    def __init__(self, loss: Loss, outputs: int) -> None:
        self.loss, (self.scores, self.slopes) = loss, np.zeros((2, outputs, 2))


@kernel
def _expand(
    expander: _Expander,
    scores: Floats,
    targets: Floats,
    weights: Floats,
    blur: float,
    slopes: Floats,
    bends: Floats,
) -> tuple[float, float, float]:
    """Each row's slopes, and their derivatives by differences, so a loss need not supply them.

    Returns the sums of the losses, of the planes' heights, and of the slopes' sizes.
    """
    loss, own, planes = expander.loss, expander.scores, expander.slopes
    outputs, value, height, steepness = loss.outputs(own), 0.0, 0.0, 0.0
    for i in range(len(targets)):
        target, weight = targets[i], weights[i]
        for k in range(outputs):
            own[k, 0] = own[k, 1] = scores[i, k]
        below = weight * loss.minorant(own, 0, target, blur, planes)
        value += weight * loss.total(own, 0, target) if loss.is_sharp else below
        height += below
        for k in range(outputs):
            slopes[i, k] = weight * planes[k, 0]
            steepness += abs(slopes[i, k])
        for k in range(outputs if bends.shape[2] else 0):
            size = abs(own[k, 0]) + (abs(target) if loss.in_target_units else 1.0)
            nudge = max(1e-3 * blur, 1e-11 * size) if blur > 0 else 1e-6 * (size or 1.0)
            own[k, 1] += nudge
            loss.minorant(own, 1, target, blur, planes)
            for other in range(outputs):
                bends[k, other, i] = weight * (planes[other, 1] - planes[other, 0]) / nudge
            own[k, 1] = own[k, 0]
    return value, height, steepness


class VectorObjective(Objective):
    """The total of a table of rounds under a ``VectorLoss``."""

    def __init__(self, rounds: Rounds) -> None:
        self.rounds, (self.rows, self.dim) = rounds, rounds.table.shape
        self.strong_convexity = rounds.convexity * self.rows

    def measure(self, point: Floats, blur: float, curved: bool) -> Pass:
        rounds = self.rounds
        value, slope = rounds.total(point)
        hessian = rounds.loss.hessian(point, rounds.table) if curved else None
        if hessian is not None:
            hessian = hessian + rounds.l2 * self.rows * np.eye(self.dim)
        return Pass(value, value, slope, hessian)


def objective_of(rounds: Rounds) -> Objective:
    """The total loss of a table of rounds."""
    if not isinstance(rounds.loss, Loss):
        return VectorObjective(rounds)
    rows, dim = rounds.table.shape
    block = Design(rounds.table, rounds.targets, np.zeros((rows, 1)), np.ones(rows))
    return LinearObjective(lambda: [block], (1, dim), rows, rounds.loss, rounds.l2)
