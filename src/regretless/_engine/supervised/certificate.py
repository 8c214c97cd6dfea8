"""How much better the best fixed model could have done, from one pass's sums.

The proof needs only convexity and the scores played, so it covers every learner.
docs/guarantees.md gives the formulas.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless._engine.supervised.evidence import Evidence
from regretless._engine.supervised.ledger import LIVE
from regretless._engine.supervised.linear_loop import Stream
from regretless._ground.struct import Floats
from regretless.domains import Domain
from regretless.losses import Loss


class StandardBall(NamedTuple):
    """Models ``score = anchor + b + v @ ((dense - centre) / spread) + w @ tail``.

    ``(b, v, w)`` has length at most ``radius``. A column whose spread is 0 has no weight.
    """

    anchor: Floats
    centre: Floats
    spread: Floats
    radius: float


class Certificate(NamedTuple):
    regret: float  # an upper bound, summed over rows
    exact: bool
    comparators: Domain | StandardBall


def certify(stream: Stream, loss: Loss, domain: Domain, intercept: bool) -> Certificate:
    """The tightest bound available: against ``domain`` if possible, else against a ball."""
    evidence, total = stream.evidence, stream.ledger.total(LIVE)
    with np.errstate(all="ignore"):
        best = None if evidence.too_wide else _least_squared_error(evidence, domain, intercept)
        if best is not None:
            return Certificate(total - best, True, domain)
        comparators: Domain | StandardBall
        if domain.bounded:
            comparators, gain = domain, _gain_in_domain(stream, domain, intercept)
        else:
            comparators = ball = _standard_ball(stream, loss)
            gain = _gain_in_ball(stream, ball)
    bound = evidence.played + gain
    # Losses are never negative, so the regret is also at most the loss itself.
    return Certificate(bound if bound < total else total, False, comparators)


def _gain_in_domain(stream: Stream, domain: Domain, intercept: bool) -> float:
    evidence = stream.evidence
    dense = evidence.dense + np.outer(evidence.slopes, np.nan_to_num(evidence.origin))
    parts = (evidence.slopes * intercept, dense, evidence.tail)
    return domain.support(-np.concatenate([part.ravel() for part in parts]))


def _standard_ball(stream: Stream, loss: Loss) -> StandardBall:
    """A ball around the best constant that holds the steady model twice over."""
    learner, ledger = stream.learner, stream.ledger
    model, centre, spread = learner.head_model(), learner.scaler.centres(), learner.scaler.spreads()
    anchor = np.array([loss.link(ledger.running_mean(k)) for k in range(len(ledger.observed))])
    offset = model.at_centre + (centre - model.centre) @ model.dense_weights - anchor
    parts = (offset, model.dense_weights * spread[:, None], learner.tail_weights(slice(None)))
    radius = max(2 * _length(*parts), 0.0 if loss.in_target_units else 1.0)
    return StandardBall(anchor, centre, spread, float(f"{radius:.2g}"))


def _gain_in_ball(stream: Stream, ball: StandardBall) -> float:
    evidence, varies = stream.evidence, ball.spread > 0
    centred = evidence.dense + np.outer(evidence.slopes, evidence.origin - ball.centre)
    parts = (evidence.slopes, centred[:, varies] / ball.spread[varies], evidence.tail)
    return ball.radius * _length(*parts) - float(ball.anchor @ evidence.slopes)


def _length(*parts: Floats) -> float:
    return math.sqrt(sum(np.einsum("ij,ij", *[np.atleast_2d(part)] * 2) for part in parts))


def _least_squared_error(evidence: Evidence, domain: Domain, intercept: bool) -> float | None:
    """The loss of the best model in ``domain``, or None if rounding has spoilt the sums."""
    gram, moment = evidence.gram.symmetric(0), evidence.gram.moment[0]
    sums = np.block([[gram, moment[:, None]], [moment, evidence.target_squares]])
    head, lengths = evidence.gram._head, np.sqrt(np.diag(sums))
    underflowed = ((lengths[1:head] < 1e-140) & (evidence.dense[0] != 0)).any()
    if underflowed or not np.isfinite(sums).all():
        return None
    # A square root of the sums stands in for the table [1, features, target] itself.
    used = lengths > 0
    values, vectors = np.linalg.eigh(sums[used][:, used] / np.outer(lengths[used], lengths[used]))
    kept = values > 1e-15 * len(values)
    table = np.zeros((kept.sum(), len(sums)))
    table[:, used] = np.sqrt(values[kept, None]) * vectors.T[kept] * lengths[used]
    if domain.bounded or not intercept:  # otherwise the intercept absorbs the shifts
        table[:, 1:head] += table[:, :1] * np.nan_to_num(evidence.origin)
        table[:, -1] += table[:, 0] * evidence.target_origin
    features, target = table[:, (0 if intercept else 1) : -1], table[:, -1]
    if not features.size:
        return float(target @ target)
    residual = features @ domain.least_squares(features, target) - target
    return float(residual @ residual)
