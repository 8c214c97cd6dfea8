"""The best fixed mixture of some columns, in hindsight."""

import numpy as np

from regretless._ground.jit import kernel
from regretless._ground.struct import Floats, Struct
from regretless.domains import Simplex
from regretless.losses import Loss

_MOST_STEPS = 300


class _Assessment(Struct):
    """Each row's quadratic model of the loss, about its score."""

    loss: Loss
    targets: Floats
    slopes: Floats
    curvatures: Floats

    def __init__(self, loss: Loss, targets: Floats) -> None:
        self.loss, self.targets = loss, targets
        self.slopes, self.curvatures = np.zeros((2, len(targets)))


@kernel
def _assess(job: _Assessment, scores: Floats, noise: float) -> float:
    loss, total = job.loss, 0.0
    for i in range(len(scores)):
        score, target = scores[i], job.targets[i]
        total += loss.value(score, target)
        job.curvatures[i] = curvature = loss.stiffness(score, target, noise)
        job.slopes[i] = (
            loss.slope(score, target) if loss.is_log_loss else curvature * (score - target)
        )
    return total


def _step(weights: Floats, slope: Floats, matrix: Floats) -> Floats:
    """The least point of a quadratic. A slight ridge lets two columns be the same."""
    size = float(np.median(matrix.diagonal())) or float(matrix.max()) or 1.0
    matrix = matrix / size
    matrix += np.diag(1e-11 * matrix.diagonal() + 1e-14)
    return Simplex().newton_point(weights, slope / size, matrix)


def least_quadratic(gram: Floats) -> Floats:
    """The mixture ``u`` with the least ``u @ gram @ u``."""
    weights = (np.arange(len(gram)) == gram.diagonal().argmin()).astype(float)
    for _ in range(3):  # the later steps undo the ridge
        weights = _step(weights, gram @ weights, gram)
    return weights


def best_mixture(columns: Floats, targets: Floats, loss: Loss) -> tuple[Floats, float]:
    """The best weights found, and their summed loss.

    Log loss takes damped Newton steps. Others take reweighted least squares, with any kink
    smoothed less and less.
    """
    # A common level would swamp the differences between columns.
    centred = columns if loss.is_log_loss else columns - targets[:, None]
    job, weights = _Assessment(loss, targets), Simplex().centre(columns.shape[1])
    noise = float(np.median(np.abs(centred).min(axis=1))) or float(np.abs(centred).mean())
    value, floor = _assess(job, columns @ weights, noise), 1e-6 * noise
    best, tolerance = (weights, value), 1e-14 if loss.is_log_loss else 1e-8
    for _ in range(_MOST_STEPS):
        matrix = (centred.T * job.curvatures) @ centred
        move = _step(weights, job.slopes @ centred, matrix) - weights
        noise, before = max(noise / 2, floor), value
        for _ in range(40):
            value = _assess(job, columns @ (weights + move), noise)
            if value <= before or not loss.is_log_loss:
                break
            move /= 2
        weights = weights + move
        best = (weights, value) if value < best[1] else best
        settled = loss.is_log_loss or noise == floor
        if settled and abs(before - value) <= tolerance * abs(value):
            break
    return best
